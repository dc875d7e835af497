"""Which backend stands behind each device name."""

from __future__ import annotations

from collections import Counter
from typing import Literal, get_args

from rushlight._core.device import BUILT_IN, Plugin, device, plugin_for, plugins
from rushlight._core.locks import RLock
from rushlight.devices._backend import Backend
from rushlight.library import Library
from rushlight.library._library import KEYS_BY_NAME

Fallback = Literal["warn", "silent", "error"]

_GROUP = "rushlight.devices"
_SHIPPED = {"opencl": "rushlight.devices.opencl:OpenCLBackend"}

_libraries: dict[str, Library] = {}
_discovering = RLock()  # several threads may name a device at once, and only one may register it


def register(name: str, backend: Backend | type[Backend]) -> None:
    """Make `name`, and "name:0", "name:1" and so on, a device. `backend` is an instance, or a class to make one of."""
    if not isinstance(name, str) or not name.isidentifier():
        raise ValueError(f"register(): expected a name that is an identifier, but got {name!r}")
    if name in (*BUILT_IN, *plugins, *KEYS_BY_NAME):
        cure = "; unregister it first" if name in plugins else ""
        raise ValueError(f"register(): the name {name!r} is taken{cure}")
    instance = backend() if isinstance(backend, type) else backend
    if not isinstance(instance, Backend):
        raise TypeError(f"register(): expected a rushlight.devices.Backend, but got {type(instance).__name__}")
    plugins[name], _libraries[name] = Plugin(instance), Library("aten", "IMPL", name)
    try:
        instance.register_kernels(_libraries[name])
    except BaseException:
        unregister(name)
        raise


def unregister(name: str) -> None:
    """Take the device away. Its tensors can still be moved to the CPU."""
    if name not in plugins:
        raise ValueError(f"unregister(): no device {name!r} is registered")
    del plugins[name]
    _libraries.pop(name)._destroy()


def set_fallback(name: str | device, mode: Fallback) -> None:
    """Say what happens when an operator has no kernel for the device, and would run on the CPU.

    "warn", the default, warns once for each operator. "silent" does not, and "error" refuses to run it.
    The mode holds for all indices.
    """
    if mode not in get_args(Fallback):
        raise ValueError(f"set_fallback(): expected a mode among {get_args(Fallback)}, but got {mode!r}")
    _plugin_of(name, "set_fallback").fallback = mode


def fallback_counts(name: str | device) -> Counter[str]:
    """How often each operator has run on the CPU for this device: see its `most_common()`, or `clear()` it."""
    return _plugin_of(name, "fallback_counts").fallback_counts


def _plugin_of(name: str | device, caller: str) -> Plugin:
    kind = device(name).type
    if kind in BUILT_IN:
        raise ValueError(f"{caller}(): expected a plugged-in device, but {kind} is built in and has no fallback")
    return plugin_for(kind)


def discover(name: str) -> list[str]:
    """Register the device `name` if an installed package offers it. Gives the names that are on offer."""
    from importlib.metadata import EntryPoint, entry_points

    offered = {key: EntryPoint(key, value, _GROUP) for key, value in _SHIPPED.items()}
    offered |= {each.name: each for each in entry_points(group=_GROUP)}
    if name in offered:
        backend = offered[name].load()
        with _discovering:
            if name not in plugins:  # unless importing it did that, or another thread
                register(name, backend)
    return sorted(offered)
