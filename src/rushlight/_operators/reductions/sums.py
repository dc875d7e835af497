"""Sums and means."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes
from rushlight._core.shapes import expands_to
from rushlight._kernels.reduction import Dims, reduced_axes, reduced_shape
from rushlight._operators.declare import INEXACT, Array, Shape, Tensor, Values, composite, dtype, reduction


def widen_integers(element_type: dtype) -> dtype:
    return dtypes.int64 if element_type._category < dtypes.FLOATING else element_type


def with_kept_dims(reduced: Tensor, self_shape: Shape, dim: Dims) -> Tensor:
    """A reduction's result, or its gradient, shaped to broadcast against the input."""
    return reduced.reshape(reduced_shape(self_shape, dim, keepdim=True)) if reduced._layout.ndim else reduced


def reduced_count(self_shape: Shape, dim: Dims) -> int:
    return math.prod(self_shape[axis] for axis in reduced_axes(dim, len(self_shape)))


def sum_backward(grad: Tensor, self_shape: Shape, dim: Dims = None) -> Tensor:
    return with_kept_dims(grad, self_shape, dim).expand(self_shape)


@reduction(
    "sum(Tensor self, *, ScalarType? dtype=None) -> Tensor",
    result=widen_integers,
    native="sum",
    derivative={"self": sum_backward},
)
@reduction(
    "sum.dim_IntList(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    result=widen_integers,
    native="sum",
    derivative={"self": sum_backward},
    node="SumBackward1",
    out="IntList_out",
)
def sum_(self: Array, axes: Shape) -> Values:
    """The sum over `dim`, or of everything. Integers and masks are summed as int64."""
    # NumPy sums pairwise along one axis only, so a float32 sum across rows would drift.
    return self.sum(axes, dtype={"f": np.float64, "c": np.complex128}.get(self.dtype.kind, np.int64))


def _mean_backward(grad: Tensor, self_shape: Shape, dim: Dims = None) -> Tensor:
    return sum_backward(grad / reduced_count(self_shape, dim), self_shape, dim)


@reduction(
    "mean(Tensor self, *, ScalarType? dtype=None) -> Tensor",
    dtypes=INEXACT,
    native="mean",
    derivative={"self": _mean_backward},
    out="dtype_out",
)
@reduction(
    "mean.dim(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    dtypes=INEXACT,
    native="mean",
    derivative={"self": _mean_backward},
    node="MeanBackward1",
    out="out",
)
def mean(self: Array, axes: Shape) -> Values:
    """The mean over `dim`, or of everything."""
    return sum_(self, axes) / math.prod(self.shape[axis] for axis in axes)


@composite("sum_to_size(Tensor(a) self, SymInt[] size) -> Tensor(a?)", expose="method")
def sum_to_size(self: Tensor, size: Shape) -> Tensor:
    """The sum over the dimensions along which a tensor of shape `size` would broadcast to this one."""
    shape = self._layout.shape
    if not expands_to(size, shape):
        raise RuntimeError(f"sum_to_size(): size {list(size)} is not expandable to size {list(shape)}")
    added = len(shape) - len(size)
    dims = [dim for dim, length in enumerate(shape) if dim < added or size[dim - added] != length]
    if not dims:
        return self
    return self.sum(dims) if len(dims) == added else self.sum(dims, True).view(size)
