"""The two ways in which a call is left to NumPy. Neither loses a gradient silently.

`on_arrays` gives NumPy's own result, and refuses a tensor that needs a gradient. `as_tensors` gives
tensors, and it is their backward that refuses.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from rushlight._api.conversion import values_of
from rushlight._api.interop.operands import fits_a_tensor, is_tracked
from rushlight._autograd.function import Function
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, adopt
from rushlight._dispatch.table import Function as AnyFunction


def on_arrays(
    function: AnyFunction, args: Sequence[object], kwargs: Mapping[str, object], written: Sequence[object] = ()
) -> Any:
    """Call `function` with an ndarray for each tensor. It may write to those of `written`."""
    # NumPy writes to copies, and `copy_` then makes the checks and counts the version.
    targets = [(each, np.array(each)) for each in written if isinstance(each, Tensor)]

    def as_array(tensor: Tensor) -> Array:
        copies = [copy for target, copy in targets if target is tensor]
        return copies[0] if copies else np.asarray(tensor)

    def as_given(result: object) -> Any:
        return next((target for target, copy in targets if copy is result), result)

    results = _call_with(as_array, function, args, kwargs)
    for target, copy in targets:
        target.copy_(adopt(copy))
    return tuple(map(as_given, results)) if type(results) is tuple else as_given(results)


def as_tensors(function: AnyFunction, args: Sequence[object], kwargs: Mapping[str, object]) -> Any:
    """NumPy's results as tensors, for a function that makes new arrays and writes to none."""
    inputs: list[Tensor] = []

    def as_array(tensor: Tensor) -> Array:
        inputs.append(tensor)
        return values_of(tensor.detach().cpu())

    returned = _call_with(as_array, function, args, kwargs)
    arrays = returned if isinstance(returned, tuple) else (returned,)
    if not all(isinstance(each, np.ndarray | np.generic) and fits_a_tensor(each) for each in arrays):
        if is_tracked(*inputs):
            _refuse(_name_of(function))
        return returned
    made = _WithoutDerivative.apply(_name_of(function), arrays, *inputs)
    return made if isinstance(returned, tuple) else made[0]


class _WithoutDerivative(Function):
    @staticmethod
    def forward(ctx: Any, name: str, arrays: Sequence[Array], *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.function_name = name
        return tuple(adopt(array).to(inputs[0].device) if inputs else adopt(array) for array in arrays)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> NoReturn:
        _refuse(ctx.function_name)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> NoReturn:
        _refuse(ctx.function_name)


def _refuse(name: str) -> NoReturn:
    raise NotImplementedError(
        f"the derivative of {name} is not implemented, because it ran in NumPy. "
        "detach() its inputs, or give it a derivative with an autograd.Function."
    )


def _name_of(function: AnyFunction) -> str:
    owner = getattr(function, "__self__", None)
    return f"{owner.__name__}.{function.__name__}" if isinstance(owner, np.ufunc) else function.__name__


def _call_with(
    as_array: Callable[[Tensor], Array], function: AnyFunction, args: Sequence[object], kwargs: Mapping[str, object]
) -> Any:
    def convert(value: object) -> Any:
        if isinstance(value, Tensor):
            return as_array(value)
        if not isinstance(value, list | tuple):
            return value
        items = [convert(item) for item in value]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        return items if isinstance(value, list) else tuple(items)

    return function(*map(convert, args), **{name: convert(value) for name, value in kwargs.items()})
