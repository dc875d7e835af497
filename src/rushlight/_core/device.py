"""Where a tensor's memory is."""

from __future__ import annotations

from typing import Any

from rushlight._core import keys
from rushlight._core.keys import modes

_BACKEND_KEYS = {"cpu": keys.CPU, "meta": keys.META}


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


def backend_key(place: device | None) -> int:
    name = (place or get_default_device())._type
    if name not in _BACKEND_KEYS:
        raise RuntimeError(f"there is no device {name!r} in rushlight; the devices are {', '.join(_BACKEND_KEYS)}")
    return _BACKEND_KEYS[name]
