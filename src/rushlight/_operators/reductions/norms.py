"""Vector norms, and `norm`, which also takes the names of two matrix norms."""

from __future__ import annotations

import math

import numpy as np

from rushlight._backends.reduction import Dims, reduced_axes, reduced_shape
from rushlight._core.promotion import promote_types
from rushlight._core.shapes import without, wrap_dim
from rushlight._operators import aten
from rushlight._operators.declare import (
    INEXACT,
    Array,
    Layout,
    Number,
    Shape,
    Tag,
    Tensor,
    Values,
    composite,
    dtype,
    in_float32,
    reduction,
)
from rushlight._operators.reductions.extremes import shared_among
from rushlight._operators.reductions.sums import reduced_count, sum_, with_kept_dims


def _check_dtypes(given: dtype, asked: dtype | None) -> None:
    if given not in INEXACT:
        raise RuntimeError(f"expected a floating-point or complex tensor, but got {given}")
    if asked and (asked._category != given._category or promote_types(given, asked) is not asked):
        raise RuntimeError(f"expected a dtype of the same kind as {given} and no narrower, but got {asked}")


def _check_norm(self: Layout, ord: Number, axes: Shape, dtype: dtype | None) -> None:
    _check_dtypes(self.dtype, dtype)
    if isinstance(ord, complex):
        raise RuntimeError(f"expected a real order, but got {ord}")
    if (ord < 0 or ord == math.inf) and not reduced_count(self.shape, axes):
        raise RuntimeError(
            f"expected a non-zero size in each reduced dimension for order {ord}, but got shape {list(self.shape)}"
        )


def _norm_backward(grad: Tensor, self: Tensor, result: Tensor, ord: float, dim: Dims, dtype: dtype | None) -> Tensor:
    if ord == 0:
        return aten.zeros_like(self)
    self, norm = self.to(dtype or self.dtype), with_kept_dims(result, self.shape, dim)
    if math.isinf(ord):
        return self.sgn() * shared_among((self.abs() == norm) | (self != self), grad, dim)
    grad = with_kept_dims(grad, self.shape, dim)
    if ord == 1:
        return grad * self.sgn()
    # At zero the gradient is 0 by convention, and has no derivative. Masking after the division leaves that NaN.
    ratio = (self / norm).masked_fill(norm == 0, 0)
    if ord == 2:
        return grad * ratio
    return grad * (ratio.sgn() * ratio.abs().masked_fill(ratio == 0, 1).pow(ord - 1))


@reduction(
    "linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, "
    "ScalarType? dtype=None) -> Tensor",
    result=dtype.to_real,
    dtypes=INEXACT,
    check=_check_norm,
    native=lambda ord: "norm" if ord == 2 else None,
    derivative={"self": _norm_backward},
    holomorphic=False,
)
def vector_norm(self: Array, axes: Shape, ord: float) -> Values:
    """The `ord`-norm over `dim`, or of everything. Order 0 counts the nonzero elements."""
    sizes = np.abs(self)
    if math.isinf(ord):
        return sizes.max(axes) if ord > 0 else sizes.min(axes)
    if ord == 0:
        return (sizes != 0).sum(axes)
    if ord == 1 or reduced_count(self.shape, axes) == 1:
        return sum_(sizes, axes)
    powers = sizes.astype(np.float64, copy=False)
    powers **= float(ord)
    return sum_(powers, axes) ** (1 / ord)


@composite(
    "norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p=None, int[1]? dim=None, bool keepdim=False, *, "
    "ScalarType? dtype=None) -> Tensor",
    tags=[Tag.reduction],
    out="dtype_out",
    dims="dim",
)
@composite(
    "norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False) -> Tensor",
    tags=[Tag.reduction],
    out="out",
    dims="dim",
)
@composite("norm.Scalar(Tensor self, Scalar p=2) -> Tensor", tags=[Tag.reduction])
def norm(self: Tensor, p: Number | None, dim: Dims = None, keepdim: bool = False, dtype: dtype | None = None) -> Tensor:
    """The `p`-norm over `dim`, or of everything. `p` is a number, by default 2, or "fro" or "nuc"."""
    return aten.linalg_vector_norm(self, 2 if p is None else p, dim, keepdim, dtype=dtype)


@composite("norm.ScalarOpt_dtype(Tensor self, Scalar? p, *, ScalarType dtype) -> Tensor", tags=[Tag.reduction])
def norm_in_dtype(self: Tensor, p: Number | None, dtype: dtype) -> Tensor:
    """The `p`-norm of everything, calculated in `dtype`."""
    return norm(self, p, dtype=dtype)


@composite(
    "norm.str(Tensor self, str p, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    tags=[Tag.reduction],
    out=True,
    dims="dim",
)
def named_norm(self: Tensor, p: str, dim: Shape | None, keepdim: bool, dtype: dtype | None) -> Tensor:
    """The Frobenius norm, "fro", or the sum of the singular values, "nuc", of the matrices in `dim`."""
    if p not in ("fro", "nuc"):
        raise RuntimeError(f"norm(): expected p to be a number, 'fro' or 'nuc', but got {p!r}")
    if p == "fro" and len(dim or ()) <= 2:
        return norm(self, 2, dim, keepdim, dtype)
    axes = reduced_axes(dim, self.ndim)
    if len(axes) != 2:
        raise RuntimeError(f"norm(): expected 2 dimensions for p={p!r}, but got {list(axes)}")
    _check_dtypes(self.dtype, dtype)
    singular_values = aten.linalg_svdvals(self.to(dtype or self.dtype).movedim(axes, (-2, -1)))
    total = singular_values.sum(-1)
    return total.view(reduced_shape(self.shape, dim, keepdim)) if keepdim else total


@composite("dist(Tensor self, Tensor other, Scalar p=2) -> Tensor")
@in_float32
def dist(self: Tensor, other: Tensor, p: Number) -> Tensor:
    """The `p`-norm of `input - other`."""
    return aten.linalg_vector_norm(self - other, p)


@composite("renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor", inplace=True, out=True, dims="dim")
@in_float32
def renorm(self: Tensor, p: Number, dim: int, maxnorm: Number) -> Tensor:
    """Scale down each slice along `dim` whose `p`-norm is above `maxnorm`, so that it has that norm."""
    if self.ndim < 2 or p.imag or maxnorm.imag or not (p.real > 0 and maxnorm.real >= 0):
        raise RuntimeError(
            "renorm(): expected at least 2 dimensions, p > 0 and maxnorm >= 0, "
            f"but got shape {list(self.shape)}, {p} and {maxnorm}"
        )
    norms = aten.linalg_vector_norm(self, p, without(range(self.ndim), wrap_dim(dim, self.ndim)), True)
    is_long = norms > maxnorm
    return (self * aten.where(is_long, maxnorm / (norms.where(is_long, 1) + 1e-7), 1)).contiguous()
