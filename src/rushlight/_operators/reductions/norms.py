"""Vector norms."""

from __future__ import annotations

import math

import numpy as np

from rushlight._kernels.reduction import Dims, reduced_axes
from rushlight._operators import aten
from rushlight._operators.declare import INEXACT, Array, Shape, Tensor, Values, dtype, reduction
from rushlight._operators.reductions.sums import sum_, with_kept_dims


def _norm_backward(grad: Tensor, self: Tensor, result: Tensor, ord: float, dim: Dims) -> Tensor:
    grad, norm = with_kept_dims(grad, self.shape, dim), with_kept_dims(result, self.shape, dim)
    if ord == 0:
        return aten.zeros_like(self)
    if ord == 1:
        return grad * self.sgn()
    if math.isinf(ord):
        wins = (self.abs() == norm) | (self != self)
        return self.sgn() * (grad / wins.sum(reduced_axes(dim, self.ndim), keepdim=True) * wins)
    ratio = (self / norm).masked_fill(norm == 0, 0)
    return grad * (ratio if ord == 2 else (ratio.sgn() * ratio.abs().pow(ord - 1)).masked_fill(ratio == 0, 0))


@reduction(
    "linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, "
    "ScalarType? dtype=None) -> Tensor",
    result=dtype.to_real,
    dtypes=INEXACT,
    native=lambda ord: "norm" if ord == 2 else None,
    derivative={"self": _norm_backward},
)
def vector_norm(self: Array, axes: Shape, ord: float) -> Values:
    """The `ord`-norm over `dim`, or of everything."""
    sizes = np.abs(self)
    if math.isinf(ord):
        return sizes.max(axes, initial=0) if ord > 0 else sizes.min(axes)
    return (sizes != 0).sum(axes) if ord == 0 else sum_(sizes**ord, axes) ** (1 / ord)
