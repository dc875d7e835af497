"""Whether any, or all, of the elements hold."""

from __future__ import annotations

from rushlight._core import dtypes
from rushlight._operators.declare import (
    CONSTANT,
    Array,
    Shape,
    Tag,
    Tensor,
    Values,
    composite,
    dtype,
    primitive,
    reduction,
)


def _mask_type(element_type: dtype) -> dtype:
    return element_type if element_type is dtypes.uint8 else dtypes.bool_


@reduction(
    "any(Tensor self) -> Tensor",
    "any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor",
    "any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor",
    result=_mask_type,
    derivative=CONSTANT,
)
def any_(self: Array, axes: Shape) -> Values:
    """Whether any element over `dim` is nonzero."""
    return self.any(axes)


@reduction(
    "all(Tensor self) -> Tensor",
    "all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor",
    "all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor",
    result=_mask_type,
    derivative=CONSTANT,
)
def all_(self: Array, axes: Shape) -> Values:
    """Whether every element over `dim` is nonzero."""
    return self.all(axes)


@composite("equal(Tensor self, Tensor other) -> bool", tags=[Tag.data_dependent_output])
def equal(self: Tensor, other: Tensor) -> bool:
    """Whether two tensors have the same shape and elements."""
    return self.shape == other.shape and bool((self == other).all())


@primitive(
    "item(Tensor self) -> Scalar", rule=None, tags=[Tag.data_dependent_output], derivative=CONSTANT, expose="method"
)
def item(self: Array) -> Values:
    """The tensor's one element, as a Python number."""
    if self.size != 1:
        raise RuntimeError(f"a tensor with {self.size} elements cannot be converted to a Python number")
    return self.item()
