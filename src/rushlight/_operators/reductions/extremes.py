"""The largest and smallest elements, and where they are."""

from __future__ import annotations

from rushlight._core import dtypes
from rushlight._kernels.reduction import Dims, reduced_axes
from rushlight._operators.declare import CONSTANT, ORDERED, REALS, Array, Shape, Tensor, Values, reduction
from rushlight._operators.reductions.sums import with_kept_dims


def _shared_by_ties(grad: Tensor, self: Tensor, result: Tensor, dim: Dims = None) -> Tensor:
    shape = self._layout.shape
    wins = self == with_kept_dims(result, shape, dim)
    return with_kept_dims(grad, shape, dim) / wins.sum(reduced_axes(dim, len(shape)), keepdim=True) * wins


@reduction(
    "amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor",
    dtypes=ORDERED,
    identity=False,
    native="largest",
    derivative={"self": _shared_by_ties},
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
)
def amin(self: Array, axes: Shape) -> Values:
    """The smallest element over `dim`. Ties share the gradient."""
    return self.min(axes)


@reduction(
    "argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
    result=lambda _: dtypes.int64,
    dtypes=REALS,
    identity=False,
    derivative=CONSTANT,
)
def argmax(self: Array, axes: Shape) -> Values:
    """The index of the first largest element along `dim`, or in the flattened tensor."""
    return self.argmax(axes[0] if len(axes) == 1 else None)


@reduction(
    "argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
    result=lambda _: dtypes.int64,
    dtypes=REALS,
    identity=False,
    derivative=CONSTANT,
)
def argmin(self: Array, axes: Shape) -> Values:
    """The index of the first smallest element along `dim`, or in the flattened tensor."""
    return self.argmin(axes[0] if len(axes) == 1 else None)
