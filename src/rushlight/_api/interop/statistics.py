"""NumPy's reductions and running totals, and `clip` and `round`, on tensors. Each has NumPy's signature."""

from __future__ import annotations

import builtins
import contextlib
from typing import Any

import numpy as np

from rushlight._api.interop.fallback import as_tensors
from rushlight._api.interop.folds import ABSENT, accumulate, dims_of, reduce
from rushlight._api.interop.operands import (
    Out,
    apart_from,
    as_constant,
    as_mask,
    as_operands,
    check_out,
    deliver,
    stand_in,
    tensor_dtype,
    write,
)
from rushlight._api.interop.rearranging import along, diagonal
from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._operators import aten

__all__ = [
    *("all", "amax", "amin", "any", "argmax", "argmin", "around", "clip", "cumprod", "cumsum"),
    *("max", "mean", "min", "prod", "ptp", "round", "std", "sum", "trace", "var"),
]


def sum(a: Tensor, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
    return reduce(np.add, a, axis, *args, **kwargs)


def prod(a: Tensor, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
    return reduce(np.multiply, a, axis, *args, **kwargs)


def max(a: Tensor, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
    return reduce(np.maximum, a, axis, None, *args, **kwargs)


def min(a: Tensor, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
    return reduce(np.minimum, a, axis, None, *args, **kwargs)


def all(a: Tensor, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
    return reduce(np.logical_and, a, axis, bool, *args, **kwargs)


def any(a: Tensor, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
    return reduce(np.logical_or, a, axis, bool, *args, **kwargs)


def ptp(a: Tensor, axis: object = None, out: Out = None, keepdims: bool = False) -> Any:
    a = apart_from([out], a)
    return deliver(np.subtract(max(a, axis, keepdims=keepdims), min(a, axis, keepdims=keepdims)), out, "same_kind")


def trace(a: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: object = None, out: Out = None) -> Any:
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype, out)


def cumsum(a: Tensor, axis: int | None = None, dtype: object = None, out: Out = None) -> Any:
    return accumulate(np.add, *along(a, axis), dtype, out)


def cumprod(a: Tensor, axis: int | None = None, dtype: object = None, out: Out = None) -> Any:
    return accumulate(np.multiply, *along(a, axis), dtype, out)


def argmax(a: Tensor, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Any:
    return deliver(_place_of_extreme(np.argmax, a, axis, keepdims), out)


def argmin(a: Tensor, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Any:
    return deliver(_place_of_extreme(np.argmin, a, axis, keepdims), out)


def _place_of_extreme(function: Any, a: Tensor, axis: int | None, keepdims: bool) -> Any:
    function(stand_in(a), axis)
    with contextlib.suppress(NotImplementedError):  # NumPy also orders masks and complex numbers
        return getattr(a, function.__name__)(axis, bool(keepdims))
    return as_tensors(function, [a, axis], {"keepdims": keepdims})


def mean(
    a: Tensor,
    axis: object = None,
    dtype: object = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: object = True,
) -> Any:
    dims, values = dims_of(a, axis), a.to(_mean_dtype(a, dtype))
    if where is True and dims and _is_inexact(values):
        return deliver(values.mean(dims, bool(keepdims)), out)
    total = sum(values, dims, dtypes.arithmetic_type(values.dtype), None, keepdims, where=where)
    return deliver((total / _count(a, dims, keepdims, where)).to(values.dtype), out)


def var(a: Tensor, axis: Any = None, dtype: Any = None, out: Out = None, *args: Any, **kwargs: Any) -> Any:
    return deliver(_spread(False, apart_from([out], a), axis, dtype, *args, **kwargs), out)


def std(a: Tensor, axis: Any = None, dtype: Any = None, out: Out = None, *args: Any, **kwargs: Any) -> Any:
    return deliver(_spread(True, apart_from([out], a), axis, dtype, *args, **kwargs), out)


def _spread(
    is_root: bool,
    a: Tensor,
    axis: object,
    dtype: object,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: object = True,
    correction: float | None = None,
    **given: object,
) -> Any:
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously")
    dims, correction = dims_of(a, axis), ddof if correction is None else correction
    result_type = _mean_dtype(a, dtype) if dtype is not None else _mean_dtype(a, None).to_real()
    if result_type._category < dtypes.FLOATING:  # NumPy then rounds at each stage
        options = {"ddof": correction, "keepdims": keepdims, "where": where, **given}
        return as_tensors(np.std if is_root else np.var, [a, dims, dtypes.to_numpy(result_type)], options)
    values = a.to(result_type.to_complex() if a.is_complex() else result_type)
    (centre,) = as_operands([given.get("mean")], [a])
    if where is True and centre is None and dims:
        return (values.std if is_root else values.var)(dims, correction=correction, keepdim=bool(keepdims)).to(
            result_type
        )

    values, mask = values.to(dtypes.arithmetic_type(values.dtype)), as_mask(where, [a])
    deviations = values - (mean(values, dims, keepdims=True, where=where) if centre is None else centre)
    # The mask comes before the squares, so that a NaN which is left out stays out of the gradient.
    if mask is not None:
        deviations = aten.where(mask, deviations, 0)
    total = sum((deviations * deviations.conj()).real, dims, keepdims=keepdims)
    variance = total / (_count(a, dims, keepdims, where) - correction).clamp(min=0)
    if is_root:  # The root has a gradient of zero where it is zero, as `Tensor.std` has.
        is_zero = variance == 0
        variance = variance.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0)
    return variance.to(result_type)


def _is_inexact(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def _mean_dtype(a: Tensor, dtype: object) -> dtypes.dtype:
    return tensor_dtype(dtype) if dtype is not None else a.dtype if _is_inexact(a) else dtypes.float64


def _count(a: Tensor, dims: object, keepdims: bool, where: object) -> Tensor:
    count: Tensor = sum(aten.ones_like(a, dtype=dtypes.bool_), dims, keepdims=keepdims, where=where)
    return count.double()


def clip(a: Any, a_min: Any = ABSENT, a_max: Any = ABSENT, out: Out = None, **options: Any) -> Any:
    by_keyword = {name: options.pop(name) for name in ("min", "max") if name in options}
    if (a_min is ABSENT) != (a_max is ABSENT):
        raise TypeError("clip(): expected both a_min and a_max, or neither")
    if a_min is ABSENT:
        a_min, a_max = by_keyword.get("min"), by_keyword.get("max")
    elif by_keyword:
        raise ValueError("clip(): `min` and `max` cannot be given beside a_min and a_max")
    operands = [apart_from([out], each) for each in as_operands([a, a_min, a_max], [out])]
    dtype = tensor_dtype(np.clip(*map(stand_in, operands)).dtype)
    beside = next(each for each in (*operands, out) if isinstance(each, Tensor))
    values = as_constant(operands[0], dtype, beside)
    low, high = (each if each is None else as_constant(_within(dtype, each), dtype, beside) for each in operands[1:])
    if options or dtype.is_complex or dtype is dtypes.bool_ or (low is None and high is None):
        raised: Any = values if low is None else np.maximum(values, low)
        return np.minimum(raised, raised if high is None else high, **{"out": out, **options})
    clamped = values.clamp(low, high)
    check_out(clamped, out, "same_kind", broadcasts=True)
    return write(clamped, out)


def _within(dtype: dtypes.dtype, bound: object) -> Any:
    """An integer bound may lie beyond what the dtype holds."""
    if not isinstance(bound, int) or dtype._category != dtypes.INTEGRAL:
        return bound
    limits = np.iinfo(dtypes.to_numpy(dtype))
    return builtins.min(builtins.max(bound, limits.min), limits.max)


def round(a: Tensor, decimals: int = 0, out: Out = None) -> Any:
    if a.is_complex():
        return deliver(aten.complex(round(a.real, decimals), round(a.imag, decimals)), out, "same_kind")
    if a.is_floating_point():
        return deliver(a.round(decimals=decimals), out, "same_kind")
    return deliver(as_tensors(np.round, [a.clone(), decimals], {}), out, "same_kind")


amax, amin, around = max, min, round
