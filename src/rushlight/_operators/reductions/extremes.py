"""The largest and smallest elements, and where they are."""

from __future__ import annotations

import numpy as np

from rushlight._backends.reduction import Dims
from rushlight._core import dtypes
from rushlight._core.shapes import without
from rushlight._operators.declare import (
    CONSTANT,
    ORDERED,
    REALS,
    Array,
    Shape,
    Tag,
    Tensor,
    Values,
    composite,
    reduction,
)
from rushlight._operators.reductions.sums import reduced_count, with_kept_dims


def as_rows(values: Array, axes: Shape) -> Array:
    """`values` with the `axes` joined into one, which comes last."""
    kept = without(range(values.ndim), *axes)
    return values.transpose(*kept, *axes).reshape(*without(values.shape, *axes), reduced_count(values.shape, axes))


def picked(rows: Array, indices: Values) -> Values:
    """Each row's element at its index, and the indices."""
    return np.take_along_axis(rows, indices[..., None], -1), indices


def shared_among(wins: Tensor, grad: Tensor, dim: Dims) -> Tensor:
    """The gradient of a reduction, in equal parts for the elements where `wins` holds."""
    return with_kept_dims(grad, wins.shape, dim) / wins.sum(dim, keepdim=True) * wins


def _shared_by_ties(grad: Tensor, self: Tensor, result: Tensor, dim: Dims) -> Tensor:
    return shared_among(self == with_kept_dims(result, self.shape, dim), grad, dim)


def shared_by_equals(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
    """The gradient of one element picked from them all. Here NaNs tie with each other."""
    return shared_among((self == result) | ((self != self) & (result != result)), grad, None)


def sent_to_indices(grad: Tensor, indices: Tensor, self_shape: Shape, dim: int) -> Tensor:
    """The gradient of the elements picked along `dim`."""
    places, grad = with_kept_dims(indices, self_shape, dim), with_kept_dims(grad, self_shape, dim)
    return grad.new_zeros(self_shape).scatter_(dim, places, grad)


@reduction(
    "amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor",
    dtypes=ORDERED,
    identity=False,
    native="largest",
    derivative={"self": _shared_by_ties},
    combines="max",
)
def amax(self: Array, axes: Shape) -> Values:
    """The largest element over `dim`. Ties share the gradient."""
    return self.max(axes)


@reduction(
    "amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor",
    dtypes=ORDERED,
    identity=False,
    native="smallest",
    derivative={"self": _shared_by_ties},
    combines="min",
)
def amin(self: Array, axes: Shape) -> Values:
    """The smallest element over `dim`. Ties share the gradient."""
    return self.min(axes)


@reduction(
    "argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
    result=lambda _: dtypes.int64,
    dtypes=REALS,
    identity=False,
    native="argmax",
    derivative=CONSTANT,
)
def argmax(self: Array, axes: Shape) -> Values:
    """The index of the first largest element along `dim`, or in the flattened tensor."""
    return as_rows(self, axes).argmax(-1)


@reduction(
    "argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
    result=lambda _: dtypes.int64,
    dtypes=REALS,
    identity=False,
    native="argmin",
    derivative=CONSTANT,
)
def argmin(self: Array, axes: Shape) -> Values:
    """The index of the first smallest element along `dim`, or in the flattened tensor."""
    return as_rows(self, axes).argmin(-1)


@composite(
    "aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)",
    tags=[Tag.reduction],
    out=True,
    dims="dim",
)
def aminmax(self: Tensor, dim: int | None, keepdim: bool) -> tuple[Tensor, Tensor]:
    """The smallest and the largest element along `dim`, or of all."""
    dims = () if dim is None else (dim,)
    return self.amin(dims, keepdim), self.amax(dims, keepdim)


@reduction(
    "max(Tensor self) -> Tensor",
    dtypes=ORDERED,
    identity=False,
    native="largest",
    derivative={"self": shared_by_equals},
    node="MaxBackward1",
    out="unary_out",
    combines="max",
)
def max_(self: Array) -> Values:
    """The largest element. Ties share the gradient."""
    return self.max()


@reduction(
    "max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
    dtypes=ORDERED,
    identity=False,
    derivative={"self": sent_to_indices},
    differentiable="values",
    native="argmax",
    out="dim_max",
)
def max_along(self: Array, axes: Shape) -> Values:
    """The first largest element along `dim`, and its index."""
    return picked(as_rows(self, axes), argmax(self, axes))


@reduction(
    "min(Tensor self) -> Tensor",
    dtypes=ORDERED,
    identity=False,
    native="smallest",
    derivative={"self": shared_by_equals},
    node="MinBackward1",
    out="unary_out",
    combines="min",
)
def min_(self: Array) -> Values:
    """The smallest element. Ties share the gradient."""
    return self.min()


@reduction(
    "min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
    dtypes=ORDERED,
    identity=False,
    derivative={"self": sent_to_indices},
    differentiable="values",
    native="argmin",
    out="dim_min",
)
def min_along(self: Array, axes: Shape) -> Values:
    """The first smallest element along `dim`, and its index."""
    return picked(as_rows(self, axes), argmin(self, axes))
