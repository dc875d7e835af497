"""Whether a call can touch memory only through its tensors.

An array that shares a tensor's memory can be read or written with no check, so work on that memory is not put off. But
many compiled functions are only arithmetic, on tensors that came from NumPy. Their code shows that no array is in
reach.
"""

from __future__ import annotations

import builtins
import functools
import itertools
import math
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rushlight._compiler.guards import codes_in, globals_in, is_ours
from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor

_HARMLESS = (type(None), bool, int, float, str)
_BUILT_INS = {
    getattr(builtins, name)
    for name in ["abs", "enumerate", "float", "int", "len", "list", "max", "min", "range", "sum", "tuple", "zip"]
}

# Through these a function could get at an array, or at another tensor, or at code that is not its own.
_WAYS_OUT = [
    "numpy",
    "array",
    "dlpack",
    "buffer",
    "from_",
    "share",
    "storage",
    "ptr",
    "grad",
    "backward",
    "load",
    "hook",
    "default",
    "ops",
]
_UNDER = keys.NOT_RECORDING | keys.AUTOCAST | keys.DEFERRING | keys.RECORDING | keys.PROFILING


def is_sealed(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    reached: list[Any] = [function, *args, *kwargs.values()]
    seen, storages = set(), set()
    for value in reached:
        if id(value) in seen or type(value) in _HARMLESS:
            continue
        seen.add(id(value))
        if isinstance(value, Tensor):
            if value._keys_ & (keys.OF_CLASS | keys.NOT_HOST_ARRAY) or value.__dict__:
                return False
            storages.add(value._storage_)
        elif type(value) in (tuple, list):
            reached += value
        elif type(value) is FunctionType and not is_ours(value.__module__):
            if (names := _globals_of_closed(value.__code__)) is None:
                return False
            reached += [value.__globals__.get(name, getattr(builtins, name, ...)) for name in names]
            reached += [value.__defaults__, *(value.__kwdefaults__ or {}).values(), *vars(value).values()]
            reached += [_contents(cell) for cell in value.__closure__ or ()]
        elif not (value is math or (isinstance(value, ModuleType) and is_ours(value.__name__)) or _is_built_in(value)):
            return False
    return not modes.keys & ~_UNDER and not _overlap(storages)


def _is_built_in(value: object) -> bool:
    return any(value is each for each in _BUILT_INS)


def _contents(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # It is not set yet.
        return ...


@functools.lru_cache(maxsize=256)
def _globals_of_closed(code: CodeType) -> tuple[str, ...] | None:
    """The globals that the code reads, or None if it names a way out."""
    import dis

    codes = list(codes_in(code))
    names = [name for each in codes for name in each.co_names]
    imports = any("IMPORT" in line.opname for each in codes for line in dis.get_instructions(each))
    is_open = imports or any(name.startswith("_") or any(word in name for word in _WAYS_OUT) for name in names)
    return None if is_open else tuple(set(globals_in(code)))


def _overlap(storages: set[Storage]) -> bool:
    spans = sorted((each.address, each.address + each.nbytes) for each in storages if each.address)
    return any(end > start for (_, end), (start, _) in itertools.pairwise(spans))
