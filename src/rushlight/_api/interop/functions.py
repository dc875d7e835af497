"""`__array_function__`: NumPy's functions that mirror a method give tensors, and the rest see arrays."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from rushlight._api.interop import rearranging, statistics
from rushlight._api.interop.fallback import on_arrays
from rushlight._api.interop.operands import fits_a_tensor
from rushlight._core.tensor import Tensor
from rushlight._dispatch.overrides import is_overridden, override
from rushlight._dispatch.table import Function

_MIRRORS: dict[Function, Function] = {
    getattr(np, name): getattr(module, name) for module in (rearranging, statistics) for name in module.__all__
}
# NumPy's wrappers pass this on for an argument that was not given.
_NO_VALUE = inspect.signature(np.sum).parameters["keepdims"].default
_WRITE_THEIR_FIRST = frozenset({np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask})


def apply_function(
    function: Function, types: Collection[type], args: Sequence[object], kwargs: Mapping[str, object]
) -> Any:
    are_known = all(issubclass(each, Tensor | np.ndarray) for each in types)
    if function in _MIRRORS and are_known and all(map(fits_a_tensor, (*args, *kwargs.values()))):
        subjects = [*args, *kwargs.values()] if function is np.clip else [_argument(function, args, kwargs, 0)]
        if any(isinstance(each, Tensor) for each in subjects):
            return _mirror(function, args, {name: each for name, each in kwargs.items() if each is not _NO_VALUE})

    def call_again(*converted: object, **named: object) -> Any:
        """Other types in the call then have their turn, unless the tensors were not found and would come back."""
        pairs = zip((*converted, *named.values()), (*args, *kwargs.values()), strict=True)
        is_unchanged = all(new is old for new, old in pairs)
        return (getattr(function, "_implementation", function) if is_unchanged else function)(*converted, **named)

    written = _argument(function, args, kwargs, "out")
    first = [_argument(function, args, kwargs, 0)] if _writes_its_first(function, args, kwargs) else []
    return on_arrays(call_again, args, kwargs, [*first, *(written if isinstance(written, tuple) else [written])])


def _writes_its_first(function: Function, args: Sequence[object], kwargs: Mapping[str, object]) -> bool:
    if function is np.nan_to_num:
        return not [*args[1:], kwargs.get("copy", True)][0]
    return function in _WRITE_THEIR_FIRST or bool(_argument(function, args, kwargs, "overwrite_input"))


def _mirror(function: Function, args: Sequence[object], kwargs: dict[str, Any]) -> Any:
    if not is_overridden((*args, *kwargs.values())):
        return _MIRRORS[function](*args, **kwargs)
    names = _positional_names(function)
    count = names.index("out") if "out" in names else len(args)  # Overrides know a destination by its keyword.
    return override(function, tuple(args[:count]), dict(zip(names[count:], args[count:], strict=False)) | kwargs)


def _argument(function: Function, args: Sequence[object], kwargs: Mapping[str, object], which: int | str) -> Any:
    """One argument of a call, known by its place or its name, however it was passed."""
    names = _positional_names(function)
    named = {**dict(zip(names, args, strict=False)), **kwargs}
    if isinstance(which, str):
        return named.get(which)
    return args[which] if which < len(args) else named.get(names[which]) if names else None


@functools.cache
def _positional_names(function: Function) -> list[str]:
    with contextlib.suppress(ValueError):  # Older versions of NumPy have no signature for a function written in C.
        parameters = inspect.signature(function).parameters.values()
        return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return []
