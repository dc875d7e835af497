"""Keeps half precision out of the steps of a calculation.

Note [Rounding once]
Half precision is only a way to store numbers: a public operator calculates in float32, and rounds its result.
A kernel does that by itself. What is written in several operators would round, overflow or vanish between them,
so a composite of that kind is wrapped in `in_float32`, and a node gives its rules float32 copies.
"""

from __future__ import annotations

import functools
from typing import Any, TypeVar, cast

from rushlight._core import dtypes
from rushlight._core.keys import AUTOCAST, modes
from rushlight._core.promotion import common_type
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.fusion import records_gradients
from rushlight._dispatch.table import Function

_Function = TypeVar("_Function", bound=Function)


def widened(tensor: Tensor) -> Tensor:
    """A tensor of half precision as float32, and any other as it is."""
    return tensor.to(dtypes.float32) if tensor._layout_.is_half else tensor


def all_widened(values: object) -> Any:
    return map_tensors(widened, values)


def wants_gradient(tensor: Tensor) -> bool:
    """A tensor that is only repeated needs float32 for its gradient alone, which is a sum over the repeats."""
    return records_gradients(tensor._keys_ | modes.keys) and tensor.requires_grad


def has_half(values: Any) -> bool:
    for value in values:
        if isinstance(value, Tensor):
            if value._layout_.is_half:
                return True
        elif type(value) in (tuple, list) and has_half(value):
            return True
    return False


def in_float32(function: _Function) -> _Function:
    """For a function of several steps, whose floating-point results have the common dtype of its tensors."""

    @functools.wraps(function)
    def rounding_once(*args: object, **kwargs: object) -> Any:
        if not has_half(args) and not (kwargs and has_half(kwargs.values())):
            return function(*args, **kwargs)
        layouts = [tensor._layout_ for tensor in tensors_in([*args, *kwargs.values()])]
        common = common_type(layout for layout in layouts if layout.is_differentiable)
        results = function(*all_widened(args), **{name: all_widened(value) for name, value in kwargs.items()})
        if common not in dtypes.HALVES:
            return results
        return map_tensors(lambda result: result.to(common) if result.is_floating_point() else result, results)

    return cast("_Function", rounding_once)


def loss_in_float32(function: _Function) -> _Function:
    """As `in_float32`, for a loss that is no operator. Under autocast its result stays in float32."""
    rounding_once = in_float32(function)

    @functools.wraps(function)
    def loss(*args: object, **kwargs: object) -> Any:
        return (function if modes.keys & AUTOCAST else rounding_once)(*args, **kwargs)

    return cast("_Function", loss)
