"""Indexing by tensors of integers, or by masks, as `x[i, j]` does it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes, strides
from rushlight._core.layout import strided
from rushlight._core.shapes import broadcast, expands_to
from rushlight._operators import aten
from rushlight._operators.declare import (
    CONSTANT,
    Array,
    Layout,
    Shape,
    Tag,
    Tensor,
    Values,
    composite,
    primitive,
    update,
)

Indices = Sequence[Tensor | None]

_MASK_TYPES = (dtypes.bool_, dtypes.uint8)


def _index_rule(self: Layout, indices: Sequence[Layout | None]) -> Layout:
    """The indexed dimensions give way to the indices' shape: in their place if they are together, else in front."""
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    if len(indices) > self.ndim or not given:
        raise IndexError(f"expected 1 to {self.ndim} indices for shape {list(self.shape)}, but got {len(indices)}")
    if any(index.dtype not in (dtypes.int64, dtypes.int32) for index in given.values()):
        raise IndexError("tensors used as indices must be long, int, byte or bool tensors")
    try:
        picked = broadcast(*(index.shape for index in given.values()))
    except RuntimeError as error:
        raise IndexError(f"shape mismatch between the indexing tensors: {error}") from None
    others = [dim for dim in range(self.ndim) if dim not in given]
    place = min(given) if max(given) - min(given) < len(given) else 0

    def spliced(outer: Shape, inner: Shape) -> Shape:
        return (*(outer[dim] for dim in others[:place]), *inner, *(outer[dim] for dim in others[place:]))

    shape = spliced(self.shape, picked)
    operands = [strided(shape, spliced(self.strides, (0,) * len(picked)), self.dtype)]
    for index in given.values():
        operands.append(
            strided(shape, spliced((0,) * self.ndim, strides.broadcast_strides(index, picked)), index.dtype)
        )
    return strides.elementwise(shape, operands, self.dtype)


def _subscript(self: Array, indices: Sequence[Array | None]) -> tuple[Any, ...]:
    is_used = all(index.size for index in indices if index is not None)
    for dim, index in enumerate(indices):
        if index is not None and is_used:
            for extreme in (index.min(), index.max()):
                if not -self.shape[dim] <= extreme < self.shape[dim]:
                    raise IndexError(
                        f"index {extreme} is out of bounds for dimension {dim} with size {self.shape[dim]}"
                    )
    return tuple(slice(None) if index is None else index for index in indices)


@primitive(
    "_index(Tensor self, Tensor?[] indices) -> Tensor",
    rule=_index_rule,
    derivative={
        "self": lambda grad, self_shape, indices: aten._index_put_(grad.new_zeros(self_shape), indices, grad, True),
        "indices": None,
    },
    holomorphic=False,
    node="IndexBackward0",
)
def _index(self: Array, indices: Sequence[Array | None]) -> Values:
    """`index` with integers alone, whose result's shape is known without the data."""
    return self[_subscript(self, indices)]


def _index_put_rule(self: Layout, indices: Sequence[Layout | None], values: Layout) -> None:
    shape = _index_rule(self, indices).shape
    if not expands_to(values.shape, shape):
        raise RuntimeError(f"shape mismatch: values of shape {list(values.shape)} cannot be broadcast to {list(shape)}")
    if values.dtype is not self.dtype:
        raise RuntimeError(f"expected values of the destination's dtype, {self.dtype}, but got {values.dtype}")


@update(
    "_index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor",
    rule=_index_put_rule,
    derivative={
        "self": lambda grad, indices, accumulate: (
            grad if accumulate else aten._index_put(grad, indices, grad.new_zeros(()))
        ),
        "indices": None,
        "values": lambda grad, indices: aten._index(grad, indices),
    },
    holomorphic=False,
    node="IndexPutBackward0",
)
def _index_put(self: Array, indices: Sequence[Array | None], values: Array, accumulate: bool) -> None:
    """`index_put` with integers alone."""
    subscript = _subscript(self, indices)
    if accumulate:
        np.add.at(self, subscript, values.astype(self.dtype, copy=False))
    else:
        self[subscript] = values


def _without_masks(self: Tensor, indices: Indices) -> list[Tensor | None]:
    """A mask stands for the coordinates of its true elements, one index for each of its dimensions."""
    integers: list[Tensor | None] = []
    for index in indices:
        if index is None or index._layout.dtype not in _MASK_TYPES:
            integers.append(index)
        elif index.shape == self.shape[len(integers) : len(integers) + index.ndim]:
            integers += index.nonzero().unbind(1)
        else:
            raise IndexError(
                f"the shape of the mask {list(index.shape)} does not match the indexed tensor's "
                f"{list(self.shape)} from dimension {len(integers)}"
            )
    return integers


@composite("index.Tensor(Tensor self, Tensor?[] indices) -> Tensor", tags=[Tag.dynamic_output_shape], expose="")
def index(self: Tensor, indices: Indices) -> Tensor:
    """The elements that `input[indices]` picks. None leaves a dimension whole."""
    return aten._index(self, _without_masks(self, indices))


@composite("index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor")
def index_put(self: Tensor, indices: Indices, values: Tensor, accumulate: bool) -> Tensor:
    """A copy with `values` written, or with `accumulate` added, at `indices`."""
    return aten._index_put(self, _without_masks(self, indices), values, accumulate)


@composite(
    "index_put_(Tensor(a!) self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor(a!)",
    expose="function method",
)
def index_put_(self: Tensor, indices: Indices, values: Tensor, accumulate: bool) -> Tensor:
    """Write `values`, or with `accumulate` add them, at `indices`."""
    return aten._index_put_(self, _without_masks(self, indices), values, accumulate)


@primitive("nonzero(Tensor self) -> Tensor", rule=None, derivative=CONSTANT, tags=[Tag.dynamic_output_shape], out=True)
def nonzero(self: Array) -> Values:
    """The coordinates of the nonzero elements, one row for each."""
    return np.argwhere(self)
