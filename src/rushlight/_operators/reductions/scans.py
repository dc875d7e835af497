"""Running sums, products and extremes, and `prod`, whose gradient is made of running products."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._backends.reduction import converted
from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.shapes import wrap_dim
from rushlight._operators import aten
from rushlight._operators.declare import (
    FLOATS,
    INEXACT,
    ORDERED,
    Array,
    Layout,
    NativeCall,
    Shape,
    Tensor,
    Values,
    dtype,
    pointwise,
    primitive,
    reduction,
    require,
)
from rushlight._operators.reductions.sums import accumulator, widen_integers, with_kept_dims


def _scan_rule(self: Layout, dim: int, dtype: dtype | None) -> Layout:
    wrap_dim(dim, self.ndim)
    if dtype is dtypes.bool_:
        raise NotImplementedError(f"not implemented for {dtype}")
    return contiguous(self.shape, dtype or widen_integers(self.dtype))


def _backwards(tensor: Tensor, dim: int) -> Tensor:
    return aten.slice(tensor, dim, None, None, -1) if tensor.ndim else tensor


def _accumulated(operation: np.ufunc, values: Array, dim: int) -> Values:
    totals: Array = np.array(values, accumulator(values), order="C")
    return operation.accumulate(totals, dim, out=totals) if totals.ndim else totals


def _around(layout: Layout, dim: int) -> tuple[int, int, int]:
    dim %= layout.ndim
    return math.prod(layout.shape[:dim]), layout.shape[dim], math.prod(layout.shape[dim + 1 :])


def _native_scan(kernel: str) -> Callable[..., NativeCall | None]:
    def native(self: Layout, dim: int, result: Any) -> NativeCall | None:
        values, *indices = [result] if isinstance(result, Layout) else result
        if not self.ndim or values.dtype is not self.dtype:
            return None
        shape, is_narrow = _around(self, dim), self.dtype._category == dtypes.INTEGRAL and self.dtype.itemsize < 8
        call = (
            NativeCall(kernel, dtypes.int64 if is_narrow else self.dtype)
            .read("self", self, shape)
            .result(values, shape)
        )
        return call.result(indices[0], shape, as_=dtypes.int64) if indices else call

    return native


@primitive(
    "cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor",
    rule=_scan_rule,
    native=_native_scan("cumsum"),
    derivative={"self": lambda grad, dim: _backwards(_backwards(grad, dim).cumsum(dim), dim).contiguous()},
    inplace=True,
    out=True,
    casts_out=True,
    along="dim",
)
def cumsum(self: Array, dim: int, dtype: dtype | None) -> Values:
    """The running sum along `dim`. Integers and masks are summed as int64."""
    return _accumulated(np.add, converted(self, dtype), dim)


def _preceding(values: Tensor, dim: int, first: float) -> Tensor:
    """For each element, the one before it along `dim`."""
    if not values.ndim or values.shape[dim] < 2:
        return values.new_full(values.shape, first)
    front = values.new_full(values.narrow(dim, 0, 1).shape, first)
    return aten.cat([front, values.narrow(dim, 0, values.shape[dim] - 1)], dim)


def _carried_back(grad: Tensor, factors: Tensor, dim: int) -> Tensor:
    """The transpose of `_linear_recurrence`: s[i] = grad[i] + factors[i + 1] * s[i + 1]."""
    return aten._linear_recurrence(grad.flip(dim), _preceding(factors.flip(dim), dim, 0), dim).flip(dim)


def _recurrence_rule(self: Layout, factors: Layout, dim: int) -> Layout:
    if factors.shape != self.shape:
        raise RuntimeError(f"expected factors of shape {list(self.shape)}, but got {list(factors.shape)}")
    return _scan_rule(self, dim, require(INEXACT, self, factors))


def _recurrence_backward(grad: Tensor, factors: Tensor, result: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    carried = _carried_back(grad, factors, dim)
    return carried, carried * _preceding(result, dim, 0)


def _solve_recurrence(terms: Array, factors: Array) -> None:
    """In place, along the first axis. Neighbours are joined in pairs, which halves the problem."""
    if len(terms) > 1:
        terms[1::2] += factors[1::2] * terms[:-1:2]
        _solve_recurrence(terms[1::2], factors[1::2] * factors[:-1:2])
        terms[2::2] += factors[2::2] * terms[1:-1:2]


def _native_recurrence(self: Layout, factors: Layout, dim: int, result: Layout) -> NativeCall | None:
    if not self.ndim or factors.shape != self.shape or factors.dtype.is_complex:
        return None
    shape = _around(self, dim)
    call = NativeCall("linear_recurrence", self.dtype).read("self", self, shape)
    return call.read("factors", factors, shape).result(result, shape)


@primitive(
    "_linear_recurrence(Tensor self, Tensor factors, int dim) -> Tensor",
    native=_native_recurrence,
    rule=_recurrence_rule,
    derivative={"self, factors": _recurrence_backward},
    along="dim",
)
def _linear_recurrence(self: Array, factors: Array, dim: int) -> Values:
    """The solution of y[i] = input[i] + factors[i] * y[i - 1] along `dim`."""
    terms: Array = self.astype(accumulator(self))
    if terms.ndim:
        _solve_recurrence(terms.swapaxes(0, dim), factors.astype(terms.dtype).swapaxes(0, dim))
    return terms


def _other_factor(own: Tensor, other: Tensor) -> Tensor:
    return other.masked_fill((own == 0) & (other.abs() == math.inf), 0)


@pointwise(
    "_partial_product(Tensor self, Tensor other) -> Tensor",
    scalar="(self == 0) & (fabs(other) == INFINITY) | (other == 0) & (fabs(self) == INFINITY) ? 0 : self * other",
    derivative={
        "self": lambda grad, self, other: grad * _other_factor(self, other),
        "other": lambda grad, self, other: grad * _other_factor(other, self),
    },
    dtypes=INEXACT,
)
def partial_product(self: Array, other: Array) -> Values:
    """The product of two partial products. That one has overflowed does not matter if the other is zero."""
    return np.where((self == 0) & np.isinf(other) | (other == 0) & np.isinf(self), 0, self * other)


# Dividing the result by each element would be quicker, but wrong at zeros. These hold everywhere, to any order.
def _cumprod_backward(grad: Tensor, self: Tensor, result: Tensor, dim: int) -> Tensor:
    return aten._partial_product(_preceding(result, dim, 1), _carried_back(grad, self.to(grad.dtype), dim))


def _prod_backward(grad: Tensor, self: Tensor, dim: int | None = None) -> Tensor:
    factors, along = (self.reshape(-1), 0) if dim is None else (self, dim)
    before = _preceding(factors.cumprod(along, dtype=grad.dtype), along, 1)
    after = _preceding(factors.flip(along).cumprod(along, dtype=grad.dtype), along, 1).flip(along)
    return with_kept_dims(grad, self.shape, dim) * aten._partial_product(before, after).reshape(self.shape)


@primitive(
    "cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor",
    rule=_scan_rule,
    native=_native_scan("cumprod"),
    derivative={"self": _cumprod_backward},
    inplace=True,
    out=True,
    casts_out=True,
    along="dim",
    padding=lambda: 1,
)
def cumprod(self: Array, dim: int, dtype: dtype | None) -> Values:
    """The running product along `dim`. Integers and masks are multiplied as int64."""
    return _accumulated(np.multiply, converted(self, dtype), dim)


@reduction(
    "prod(Tensor self, *, ScalarType? dtype=None) -> Tensor",
    result=widen_integers,
    native="product",
    derivative={"self": _prod_backward},
    casts_out=True,
    combines="product",
    autocast="float32",
)
@reduction(
    "prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    result=widen_integers,
    native="product",
    derivative={"self": _prod_backward},
    node="ProdBackward1",
    out="int_out",
    casts_out=True,
    combines="product",
    autocast="float32",
)
def prod(self: Array, axes: Shape) -> Values:
    """The product along `dim`, or of everything. Integers and masks are multiplied as int64."""
    return self.prod(axes, accumulator(self))


def _logcumsumexp_backward(grad: Tensor, self: Tensor, dim: int) -> Tensor:
    """No exponent here is positive, so nothing overflows. A sum that is still empty passes no gradient."""
    result = self.logcumsumexp(dim)  # The saved one may have been rounded to half precision.
    is_empty = result == -math.inf
    totals = result.masked_fill(is_empty, 0)
    kept = (_preceding(result, dim, -math.inf) - totals).exp()
    return (self - totals).exp() * _carried_back(grad, kept, dim)


@primitive(
    "logcumsumexp(Tensor self, int dim) -> Tensor",
    rule=lambda self, dim: _scan_rule(self, dim, require(FLOATS, self)),
    derivative={"self": _logcumsumexp_backward},
    out=True,
    along="dim",
    padding=lambda: 1,
)
def logcumsumexp(self: Array, dim: int) -> Values:
    """The logarithm of the running sum of exponentials along `dim`, without overflow."""
    return _accumulated(np.logaddexp, self, dim)


def _extreme_rule(self: Layout, dim: int) -> tuple[Layout, Layout]:
    wrap_dim(dim, self.ndim)
    return contiguous(self.shape, require(ORDERED, self)), contiguous(self.shape, dtypes.int64)


def _running_extreme(better: np.ufunc, values: Array, dim: int) -> Values:
    if not values.ndim:
        return values, 0
    rows = values.swapaxes(dim, -1)
    best = better.accumulate(rows, -1)
    takes_over = (rows == best) | (rows != rows)
    indices = np.maximum.accumulate(takes_over * np.arange(rows.shape[-1]), -1)
    return best.swapaxes(dim, -1), indices.swapaxes(dim, -1)


def _extreme_backward(grad: Tensor, indices: Tensor, dim: int) -> Tensor:
    return grad.new_zeros(grad.shape).scatter_add_(dim, indices, grad)


@primitive(
    "cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)",
    native=_native_scan("cummax"),
    rule=_extreme_rule,
    derivative={"self": _extreme_backward},
    differentiable="values",
    out=True,
    along="dim",
    padding=lambda: 1,
)
def cummax(self: Array, dim: int) -> Values:
    """The largest element so far along `dim`, and the last index at which it occurred."""
    return _running_extreme(np.maximum, self, dim)


@primitive(
    "cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)",
    native=_native_scan("cummin"),
    rule=_extreme_rule,
    derivative={"self": _extreme_backward},
    differentiable="values",
    out=True,
    along="dim",
    padding=lambda: 1,
)
def cummin(self: Array, dim: int) -> Values:
    """The smallest element so far along `dim`, and the last index at which it occurred."""
    return _running_extreme(np.minimum, self, dim)
