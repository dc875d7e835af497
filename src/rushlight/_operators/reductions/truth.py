"""Whether any, or all, of the elements hold, and how many."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators.declare import (
    CONSTANT,
    ORDERED,
    Array,
    Layout,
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
    "any(Tensor self) -> Tensor", result=_mask_type, derivative=CONSTANT, out="all_out", casts_out=True, combines="max"
)
@reduction(
    "any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor",
    "any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor",
    result=_mask_type,
    derivative=CONSTANT,
    out="out",
    casts_out=True,
    combines="max",
)
def any_(self: Array, axes: Shape) -> Values:
    """Whether any element over `dim` is nonzero. An empty `dim` reduces nothing."""
    return self.any(axes)


@reduction(
    "all(Tensor self) -> Tensor", result=_mask_type, derivative=CONSTANT, out="all_out", casts_out=True, combines="min"
)
@reduction(
    "all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor",
    "all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor",
    result=_mask_type,
    derivative=CONSTANT,
    out="out",
    casts_out=True,
    combines="min",
)
def all_(self: Array, axes: Shape) -> Values:
    """Whether every element over `dim` is nonzero. An empty `dim` reduces nothing."""
    return self.all(axes)


@reduction(
    "count_nonzero(Tensor self, int? dim=None) -> Tensor",
    "count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor",
    result=lambda _: dtypes.int64,
    derivative=CONSTANT,
    combines="sum",
)
def count_nonzero(self: Array, axes: Shape) -> Values:
    """How many elements over `dim`, or in all, are nonzero."""
    return np.count_nonzero(self, None if len(axes) == self.ndim else axes)


def _check_hash_mode(mode: int) -> None:
    if mode:
        raise RuntimeError(f"expected mode 0, which is exclusive or, but got {mode}")


@reduction(
    "hash_tensor(Tensor self, int[1] dim=[], *, bool keepdim=False, int mode=0) -> Tensor",
    result=lambda _: dtypes.uint64,
    dtypes=ORDERED,
    identity=False,
    check=_check_hash_mode,
    derivative=CONSTANT,
)
def hash_tensor(self: Array, axes: Shape) -> Values:
    """The exclusive or, over `dim`, of the elements' bits as float64 or int64."""
    return np.bitwise_xor.reduce(self.astype(np.float64 if self.dtype.kind == "f" else np.int64).view(np.uint64), axes)


def _checked_rule(self: Layout) -> Layout:
    return contiguous(self.shape, self.dtype)


@primitive(
    "_checked(Tensor self, Tensor condition, str message) -> Tensor",
    rule=_checked_rule,
    derivative={"self": lambda grad: grad, "condition": None},
)
def _checked(self: Array, condition: Array, message: str) -> Values:
    """A copy of `input` if all of `condition` holds. With it a composite refuses bad values without reading them."""
    if not condition.all():
        raise RuntimeError(message)
    return self.copy()


@composite("equal(Tensor self, Tensor other) -> bool", tags=[Tag.data_dependent_output])
def equal(self: Tensor, other: Tensor) -> bool:
    """Whether two tensors have the same shape and elements."""
    if self.shape != other.shape:
        return False
    if not (self._layout_.keys or other._layout_.keys) and self.numel() > 2**16 and len(self) >= 64:
        first = len(self) // 64  # Tensors that differ mostly do so from the start.
        if not (self.narrow(0, 0, first) == other.narrow(0, 0, first)).all():
            return False
    return bool((self == other).all())


@primitive(
    "item(Tensor self) -> Scalar", rule=None, tags=[Tag.data_dependent_output], derivative=CONSTANT, expose="method"
)
def item(self: Array) -> Values:
    """The tensor's one element, as a Python number."""
    if self.size != 1:
        raise RuntimeError(f"a tensor with {self.size} elements cannot be converted to a Python number")
    return self.item()


@composite("is_nonzero(Tensor self) -> bool", tags=[Tag.data_dependent_output])
def is_nonzero(self: Tensor) -> bool:
    """Whether the only element is not zero."""
    return bool(self)
