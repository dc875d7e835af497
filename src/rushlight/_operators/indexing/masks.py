"""Elements chosen by a mask, and where a tensor is nonzero."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rushlight._backends.reference import BLOCK_ELEMENTS
from rushlight._core import dtypes, formats
from rushlight._core.layout import contiguous
from rushlight._core.shapes import broadcast, expands_to
from rushlight._operators import aten
from rushlight._operators.declare import (
    ALL,
    CONSTANT,
    Array,
    Layout,
    Shape,
    Tag,
    Tensor,
    Values,
    composite,
    primitive,
    require,
    update,
)


@primitive(
    "nonzero(Tensor self) -> Tensor",
    rule=None,
    derivative=CONSTANT,
    tags=[Tag.dynamic_output_shape],
    out=True,
    expose="",  # the function also takes `as_tuple`, which changes the type of its result
)
def nonzero(self: Array) -> Values:
    """The coordinates of the nonzero elements, one row for each."""
    # NumPy searches a flat mask many times faster than it does anything else.
    mask = (self if self.dtype == bool else self != 0).ravel()
    coordinates, done = np.empty((np.count_nonzero(mask), self.ndim), np.int64), 0
    for start in range(0, mask.size, BLOCK_ELEMENTS):
        places = np.flatnonzero(mask[start : start + BLOCK_ELEMENTS]) + start
        rows, done = coordinates[done : done + len(places)], done + len(places)
        for dim in reversed(range(1, self.ndim)):
            quotients = places // self.shape[dim]
            rows[:, dim], places = places - quotients * self.shape[dim], quotients
        rows[:, :1] = places[:, None]
    return coordinates


@composite("nonzero_numpy(Tensor self) -> Tensor[]", tags=[Tag.dynamic_output_shape], expose="")
def nonzero_numpy(self: Tensor) -> Sequence[Tensor]:
    """The coordinates of the nonzero elements, one tensor for each dimension. A 0-d tensor counts as a vector."""
    return aten.nonzero(self if self.ndim else self.unsqueeze(0)).unbind(1)


@composite("argwhere(Tensor self) -> Tensor", tags=[Tag.dynamic_output_shape])
def argwhere(self: Tensor) -> Tensor:
    """The coordinates of the nonzero elements, one row for each."""
    return aten.nonzero(self)


def _check_mask(self: Layout, mask: Layout) -> None:
    if mask.dtype is not dtypes.bool_:
        raise RuntimeError(f"expected a mask of dtype bool, but got {mask.dtype}")
    if not expands_to(mask.shape, self.shape):
        raise RuntimeError(f"expected a mask that broadcasts to {list(self.shape)}, but got {list(mask.shape)}")


def _chosen(self: Array, mask: Array) -> Array:
    chosen: Array = self[np.broadcast_to(mask, self.shape)]
    return chosen


@primitive(
    "masked_select(Tensor self, Tensor mask) -> Tensor",
    rule=None,
    derivative={
        "self": lambda grad, self_shape, mask: grad.new_zeros(broadcast(self_shape, mask.shape)).masked_scatter_(
            mask, grad
        ),
        "mask": None,
    },
    holomorphic=False,
    tags=[Tag.dynamic_output_shape],
    out=True,
)
def masked_select(self: Array, mask: Array) -> Values:
    """A vector of the elements where `mask` holds. The two are broadcast together."""
    if mask.dtype != bool:
        raise RuntimeError(f"expected a mask of dtype bool, but got {dtypes.from_numpy(mask.dtype)}")
    return _chosen(np.broadcast_to(self, broadcast(self.shape, mask.shape)), mask)


def _check_masked_scatter(self: Layout, mask: Layout, source: Layout) -> None:
    _check_mask(self, mask)
    require(ALL, self, source)


def _check_count(wanted: int, available: int) -> None:
    if wanted > available:
        raise RuntimeError(f"expected a source with an element for each of {wanted} places, but it has {available}")


@update(
    "_masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor",
    rule=_check_masked_scatter,
    memory_format=formats.contiguous_format,
    derivative={
        "self": lambda grad, mask: grad.masked_fill(mask, 0),
        "mask": None,
        "source": lambda grad, mask, source_shape: aten.masked_scatter_backward(grad, mask, source_shape),
    },
    holomorphic=False,
    node="MaskedScatterBackward0",
)
def _masked_scatter(self: Array, mask: Array, source: Array) -> None:
    """`masked_scatter` with a mask that is no larger than the input."""
    mask = np.broadcast_to(mask, self.shape)
    count = int(np.count_nonzero(mask))
    _check_count(count, source.size)
    self[mask] = source.reshape(-1)[:count] if source.flags.c_contiguous else source.flat[:count]


@composite("masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor")
def masked_scatter(self: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """A copy with the elements of `source`, in order, where `mask` holds. It is broadcast with the mask."""
    return aten._masked_scatter(self.expand(broadcast(self.shape, mask.shape)), mask, source)


@composite("masked_scatter_(Tensor(a!) self, Tensor mask, Tensor source) -> Tensor(a!)")
def masked_scatter_(self: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Write the elements of `source`, in order, where `mask` holds."""
    return aten._masked_scatter_(self, mask, source)


def _backward_rule(grad_output: Layout, mask: Layout, sizes: Shape) -> Layout:
    _check_mask(grad_output, mask)
    return contiguous(sizes, grad_output.dtype)


@primitive(
    "masked_scatter_backward(Tensor grad_output, Tensor mask, SymInt[] sizes) -> Tensor",
    rule=_backward_rule,
    widens=False,
    derivative={
        "grad_output": lambda grad, grad_output_shape, mask: grad.new_zeros(grad_output_shape).masked_scatter_(
            mask, grad
        ),
        "mask": None,
    },
    holomorphic=False,
    expose="",
)
def masked_scatter_backward(grad_output: Array, mask: Array, sizes: Shape) -> Values:
    """The elements where `mask` holds, then zeros, in a shape that does not depend on the data."""
    chosen, padded = _chosen(grad_output, mask), np.zeros(sizes, grad_output.dtype)
    _check_count(chosen.size, padded.size)
    padded.reshape(-1)[: chosen.size] = chosen
    return padded


def _nonzero_static_rule(self: Layout, size: int) -> Layout:
    if size < 0:
        raise RuntimeError(f"expected a size of at least 0, but got {size}")
    return contiguous((size, self.ndim), dtypes.int64)


@primitive(
    "nonzero_static(Tensor self, *, SymInt size, int fill_value=-1) -> Tensor",
    rule=_nonzero_static_rule,
    derivative=CONSTANT,
    out=True,
)
def nonzero_static(self: Array, size: int, fill_value: int) -> Values:
    """The first `size` rows of `nonzero`, and then rows of `fill_value`. Its shape does not depend on the values."""
    found = nonzero(self)[:size]
    return np.concatenate([found, np.full((size - len(found), self.ndim), fill_value)])
