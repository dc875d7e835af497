"""Products of vectors that are not matrix products: outer, Kronecker, cross and conjugated ones."""

from __future__ import annotations

import functools

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.promotion import promote_types
from rushlight._core.shapes import broadcast, expands_to, wrap_dim
from rushlight._dispatch.precision import widened
from rushlight._operators import aten
from rushlight._operators.declare import (
    INEXACT,
    NUMBERS,
    Array,
    Layout,
    Number,
    Tensor,
    Values,
    composite,
    primitive,
    require,
)
from rushlight._operators.linalg.products import scaled


def _check_vectors(name: str, left: Tensor, right: Tensor) -> None:
    if left.ndim != 1 or right.ndim != 1:
        raise RuntimeError(f"{name}(): expected two vectors, but got shapes {list(left.shape)} and {list(right.shape)}")


@composite("outer(Tensor self, Tensor vec2) -> Tensor", out=True, aliases="ger")
def outer(self: Tensor, vec2: Tensor) -> Tensor:
    """The matrix of the products of each element of one vector with each of another."""
    _check_vectors("outer", self, vec2)
    return self.unsqueeze(1) * vec2


@composite(
    "addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor", inplace=True, out=True
)
def addr(self: Tensor, vec1: Tensor, vec2: Tensor, beta: Number, alpha: Number) -> Tensor:
    """`beta * input + alpha * outer(vec1, vec2)`. With a `beta` of 0, NaN in `input` does not reach the result."""
    _check_vectors("addr", vec1, vec2)
    shape = [*vec1.shape, *vec2.shape]
    if not expands_to(self.shape, shape):
        raise RuntimeError(f"addr(): the term to add, of shape {list(self.shape)}, does not broadcast to {shape}")
    common = functools.reduce(promote_types, (self.dtype, vec1.dtype, vec2.dtype))
    if common is dtypes.bool_ and isinstance(beta, int) and isinstance(alpha, int):
        beta, alpha = bool(beta), bool(alpha)
    for name, factor in (("beta", beta), ("alpha", alpha)):
        category = dtypes.of_number(type(factor))._category
        if category > common._category or category == dtypes.BOOLEAN != common._category:
            raise RuntimeError(f"addr(): {name} cannot be a {type(factor).__name__} for a result of {common}")
    wide = dtypes.arithmetic_type(common)
    addend = self.to(wide)
    # Masking, rather than leaving the term out, keeps `input` in the graph.
    addend = scaled(addend, beta) if beta else addend.masked_fill(self.new_ones((), dtype=dtypes.bool_), 0)
    return (addend + scaled(vec1.to(wide), alpha).outer(vec2.to(wide))).to(common)


@composite("kron(Tensor self, Tensor other) -> Tensor", out=True)
def kron(self: Tensor, other: Tensor) -> Tensor:
    """The Kronecker product: a block for each element of `input`, which is that element times `other`."""
    ndim = max(self.ndim, other.ndim)
    blocks, block = ((1,) * (ndim - each.ndim) + each._layout_.shape for each in (self, other))
    left = self.view([size for count in blocks for size in (count, 1)])
    right = other.view([size for length in block for size in (1, length)])
    shape = [count * length for count, length in zip(blocks, block, strict=True)]
    return aten._unsafe_view((left * right).contiguous(), shape)


@composite("vdot(Tensor self, Tensor other) -> Tensor", out=True)
def vdot(self: Tensor, other: Tensor) -> Tensor:
    """The dot product of two vectors, of which the first is conjugated."""
    _check_vectors("vdot", self, other)
    return self.conj().dot(other)


@composite("linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor", out=True, dims="dim", autocast="lower")
def vecdot(x: Tensor, y: Tensor, dim: int) -> Tensor:
    """The dot products of the vectors along `dim`, with `x` conjugated. The two broadcast."""
    if x.dtype is not y.dtype or x.dtype not in INEXACT:
        raise RuntimeError(f"vecdot(): expected one floating-point or complex dtype, but got {x.dtype} and {y.dtype}")
    if x.ndim == y.ndim == 1 and dim in (0, -1):
        return x.vdot(y)
    return (widened(x).conj() * y).sum(dim).to(x.dtype)


def _cross_rule(self: Layout, other: Layout, dim: int) -> Layout:
    shapes = f"{list(self.shape)} and {list(other.shape)}"
    if self.ndim != other.ndim:
        raise RuntimeError(f"expected the same number of dimensions, but got shapes {shapes}")
    if not self.ndim:
        raise IndexError(f"expected tensors with a dimension {dim}, but they have none")
    if self.shape[wrap_dim(dim, self.ndim)] != 3 or other.shape[dim] != 3:
        raise RuntimeError(f"expected dimension {dim} to have length 3, but got shapes {shapes}")
    return contiguous(broadcast(self.shape, other.shape), require(NUMBERS, self, other))


@primitive(
    "linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor",
    rule=_cross_rule,
    derivative={
        "self": lambda grad, other, dim: aten.linalg_cross(other, grad, dim=dim),
        "other": lambda grad, self, dim: aten.linalg_cross(grad, self, dim=dim),
    },
    out=True,
    along="dim",
)
def linalg_cross(self: Array, other: Array, dim: int) -> Values:
    """The cross products of the vectors of length 3 along `dim`. The other dimensions broadcast."""
    return np.cross(self, other, axis=dim)


@composite("cross(Tensor self, Tensor other, int? dim=None) -> Tensor", out=True, dims="dim")
def cross(self: Tensor, other: Tensor, dim: int | None) -> Tensor:
    """`linalg.cross`, but by default along the first dimension of length 3."""
    if dim is None and 3 not in self.shape:
        raise RuntimeError(f"cross(): expected a dimension of length 3, but got shape {list(self.shape)}")
    return aten.linalg_cross(self, other, dim=self.shape.index(3) if dim is None else dim)
