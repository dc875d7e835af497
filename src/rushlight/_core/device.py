"""Where a tensor's memory is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.locks import RLock

BUILT_IN = {"cpu": keys.CPU, "meta": keys.META}


class device:
    """A kind of device and, optionally, which one: `device("cpu")`, `device("meta", 0)`.

    As a context manager it sets the device of new tensors that name no other.
    """

    __slots__ = ("_index", "_type")
    __module__ = "rushlight"

    def __init__(self, type: str | device, index: int | None = None) -> None:
        if not isinstance(type, str | device):
            raise TypeError(f"device(): expected a str or a device, but got {type!r}")
        name, colon, number = str(type).partition(":")
        if not name.isidentifier() or (colon and (not number.isdecimal() or index is not None)):
            raise RuntimeError(f"device(): expected a name such as 'cpu' or 'cpu:0', but got {type!r}")
        if index is not None and index < 0:
            raise RuntimeError(f"device(): expected an index of at least 0, but got {index}")
        self._type, self._index = name, int(number) if colon else index

    @property
    def type(self) -> str:
        return self._type

    @property
    def index(self) -> int | None:
        return self._index

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and (self._type, self._index) == (other._type, other._index)

    def __hash__(self) -> int:
        return hash((self._type, self._index))

    def __str__(self) -> str:
        return self._type if self._index is None else f"{self._type}:{self._index}"

    def __repr__(self) -> str:
        return f"device(type={self._type!r}" + (")" if self._index is None else f", index={self._index})")

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (self._type, self._index)

    def __enter__(self) -> device:
        modes.default_device = (self, modes.default_device)
        return self

    def __exit__(self, *exception: object) -> None:
        modes.default_device = modes.default_device[1]


cpu, meta = device("cpu"), device("meta")


def get_default_device() -> device:
    """The device of new tensors that name no other."""
    innermost: device = modes.default_device[0] if modes.default_device else cpu
    return innermost


class Plugin:
    """A registered backend, and how its calls fall back to the CPU."""

    def __init__(self, backend: Any) -> None:
        self.backend, self.fallback = backend, "warn"
        self.fallback_counts: Counter[str] = Counter()
        self.warned: set[object] = set()
        self._at_index: dict[int, Any] = {}

    def backend_at(self, index: int) -> Any:
        return self._at_index.get(index) or self._at_index.setdefault(index, self.backend.at_index(index))


plugins: dict[str, Plugin] = {}

# Registers the device of a name if an installed package offers it, and lists those on offer. The package sets this.
discover: Callable[[str], list[str]] = lambda name: []  # noqa: E731

# A device keeps its bit for good, so a tensor's keys stay true whatever is registered later.
_device_keys: dict[tuple[str, int], int] = {}
_devices = {keys.CPU: cpu, keys.META: meta}
_numbering = RLock()


def plugin_for(name: str) -> Plugin:
    if name not in plugins:
        offered = discover(name)
        if name not in plugins:
            known = ", ".join(dict.fromkeys((*BUILT_IN, *plugins, *offered)))
            raise RuntimeError(f"there is no device {name!r} in rushlight; the devices are {known}")
    return plugins[name]


def backend_key(place: device | None) -> int:
    place = place or get_default_device()
    if place._type in BUILT_IN:
        return BUILT_IN[place._type]
    plugin_for(place._type)
    name = (place._type, place._index or 0)
    if name not in _device_keys:
        with _numbering:
            bit = _device_keys.get(name) or keys.FIRST_DEVICE << len(_device_keys)
            _devices[bit], keys.NAMES[bit], _device_keys[name] = device(*name), f"{name[0]}:{name[1]}", bit
    return _device_keys[name]


def device_with_key(bit: int) -> device:
    return _devices[bit]


def canonical(place: device | None) -> device:
    """The device that a tensor made on `place` reports: a plugged-in one always has an index."""
    return _devices[backend_key(place)]
