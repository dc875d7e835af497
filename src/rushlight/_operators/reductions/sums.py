"""Sums and means, and what the other reductions share."""

from __future__ import annotations

import math

import numpy as np

from rushlight._backends.reduction import Dims, reduced_axes, reduced_shape
from rushlight._core import dtypes
from rushlight._core.shapes import expands_to
from rushlight._operators import aten
from rushlight._operators.declare import (
    FLOATS,
    INEXACT,
    Array,
    Shape,
    Tag,
    Tensor,
    Values,
    composite,
    dtype,
    reduction,
)


def widen_integers(element_type: dtype) -> dtype:
    return dtypes.int64 if element_type._category < dtypes.FLOATING else element_type


def with_kept_dims(reduced: Tensor, self_shape: Shape, dim: Dims) -> Tensor:
    """A reduction's result, or its gradient, shaped to broadcast against the input."""
    return reduced.reshape(reduced_shape(self_shape, dim, keepdim=True)) if reduced._layout_.ndim else reduced


def reduced_count(self_shape: Shape, dim: Dims) -> int:
    return math.prod(self_shape[axis] for axis in reduced_axes(dim, len(self_shape)))


def accumulator(values: Array) -> type:
    """The NumPy type in which to add up `values`."""
    return {"f": np.float64, "c": np.complex128}.get(values.dtype.kind, np.int64)


def sum_backward(grad: Tensor, self_shape: Shape, dim: Dims = None) -> Tensor:
    return with_kept_dims(grad, self_shape, dim).expand(self_shape)


@reduction(
    "sum.dim_IntList(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    result=widen_integers,
    native="sum",
    derivative={"self": sum_backward},
    single_step=True,
    node="SumBackward1",
    out="IntList_out",
    casts_out=True,
    combines="sum",
)
@reduction(
    "sum(Tensor self, *, ScalarType? dtype=None) -> Tensor",
    result=widen_integers,
    native="sum",
    derivative={"self": sum_backward},
    single_step=True,
    casts_out=True,
    combines="sum",
)
def sum_(self: Array, axes: Shape) -> Values:
    """The sum over `dim`, or of everything. Integers and masks are summed as int64."""
    # NumPy sums pairwise along one axis only, so a float32 sum across rows would drift.
    return self.sum(axes, accumulator(self))


def mean_backward(grad: Tensor, self_shape: Shape, dim: Dims = None) -> Tensor:
    return sum_backward(grad / reduced_count(self_shape, dim), self_shape, dim)


@reduction(
    "mean.dim(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    dtypes=INEXACT,
    native="mean",
    derivative={"self": mean_backward},
    single_step=True,
    node="MeanBackward1",
    out="out",
    casts_out=True,
    combines="avg",
)
@reduction(
    "mean(Tensor self, *, ScalarType? dtype=None) -> Tensor",
    dtypes=INEXACT,
    native="mean",
    derivative={"self": mean_backward},
    single_step=True,
    out="dtype_out",
    casts_out=True,
    combines="avg",
)
def mean(self: Array, axes: Shape) -> Values:
    """The mean over `dim`, or of everything."""
    return sum_(self, axes) / reduced_count(self.shape, axes)


def nansum_backward(grad: Tensor, self: Tensor, dim: Dims) -> Tensor:
    return with_kept_dims(grad, self.shape, dim) * (self == self)


@reduction(
    "_nansum(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor",
    dtypes=FLOATS,
    native="nansum",
    derivative={"self": nansum_backward},
    out=False,
    combines="sum",
)
def sum_of_numbers(self: Array, axes: Shape) -> Values:
    """As `nansum`, in the input's own floating-point dtype."""
    return self.sum(axes, np.float64, where=self == self)


@composite(
    "nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    derivative={"self": nansum_backward},
    tags=[Tag.reduction],
    out=True,
    casts_out=True,
    combines="sum",
    dims="dim",
)
def nansum(self: Tensor, dim: Dims, keepdim: bool, dtype: dtype | None) -> Tensor:
    """The sum over `dim`, or of everything, with NaN taken as zero."""
    if self.is_complex():
        raise NotImplementedError(f"nansum(): not implemented for {self.dtype}")
    if self.is_floating_point() and dtype in (None, self.dtype):
        return aten._nansum(self, dim, keepdim)
    numbers = self.nan_to_num(0, math.inf, -math.inf) if self.is_floating_point() else self
    return numbers.sum(dim, keepdim, dtype=dtype)


@composite(
    "nanmean(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    tags=[Tag.reduction],
    out=True,
    casts_out=True,
    dims="dim",
)
def nanmean(self: Tensor, dim: Dims, keepdim: bool, dtype: dtype | None) -> Tensor:
    """The mean over `dim`, or of everything, of the elements that are not NaN."""
    result_type = dtype or self.dtype
    if not self.is_floating_point() or result_type not in INEXACT:
        raise RuntimeError(f"nanmean(): expected floating-point dtypes, but got {self.dtype} and dtype={dtype}")
    total = self.nansum(dim, keepdim, dtype=dtypes.arithmetic_type(result_type))
    return (total / (self == self).sum(dim, keepdim)).to(result_type)


def _logsumexp_backward(grad: Tensor, self: Tensor, dim: Dims) -> Tensor:
    """A softmax, made again from the input: a large result has lost the digits that tell the elements apart."""
    if not self.numel():
        return self.new_zeros(self.shape)
    powers = (self - _shift(self.detach(), dim)).exp()
    total = powers.sum(dim, True)
    # A sum of nothing but impossible events passes no gradient.
    return powers * (with_kept_dims(grad, self.shape, dim) / total.masked_fill(total == 0, 1))


def _shift(values: Tensor, dim: Dims) -> Tensor:
    """What to subtract from the exponents, so that the largest is zero."""
    largest = values.real.amax(() if dim is None else dim, keepdim=True)
    return largest.masked_fill_(largest.abs() == math.inf, 0)


@composite(
    "logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor",
    derivative={"self": _logsumexp_backward},
    tags=[Tag.reduction],
    out=True,
    casts_out=True,
    dims="dim",
)
def logsumexp(self: Tensor, dim: Shape, keepdim: bool) -> Tensor:
    """The logarithm of the sum of the exponentials over `dim`, without their overflow."""
    result_type = self.dtype if self.dtype in INEXACT else dtypes.get_default_dtype()
    values = self.to(dtypes.arithmetic_type(result_type))
    if not self.numel():
        return values.sum(dim, keepdim).log().to(result_type)
    shift = _shift(values, dim)
    total = (values - shift).exp_().sum(dim, keepdim)
    return total.log_().add_(shift.view(total.shape)).to(result_type)


@composite("sum_to_size(Tensor(a) self, SymInt[] size) -> Tensor(a?)", expose="method")
def sum_to_size(self: Tensor, size: Shape) -> Tensor:
    """The sum over the dimensions along which a tensor of shape `size` would broadcast to this one."""
    shape = self._layout_.shape
    if not expands_to(size, shape):
        raise RuntimeError(f"sum_to_size(): size {list(size)} is not expandable to size {list(shape)}")
    added = len(shape) - len(size)
    dims = [dim for dim, length in enumerate(shape) if dim < added or size[dim - added] != length]
    if size and not dims:
        return self
    return self.sum(dims) if len(dims) == added else self.sum(dims, True).view(size)
