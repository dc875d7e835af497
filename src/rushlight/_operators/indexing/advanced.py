"""Indexing by tensors of integers, or by masks, as `x[i, j]` does it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from rushlight._backends.schedule import Schedule
from rushlight._core import dtypes, strides
from rushlight._core.layout import contiguous, strided
from rushlight._core.shapes import broadcast, expands_to
from rushlight._operators import aten
from rushlight._operators.declare import (
    Array,
    Layout,
    NativeCall,
    Shape,
    Tag,
    Tensor,
    Values,
    composite,
    primitive,
    update,
)
from rushlight._operators.indexing.pairing import (
    Grouped,
    expanded,
    gather_call,
    grouped,
    joint_index_call,
    listed,
    scatter_call,
    unexpanded,
)
from rushlight._operators.indexing.places import INDEX_TYPES, Coordinates, check_bounds, ramp, reduce_into

Indices = Sequence[Tensor | None]


def _whole_dims(ndim: int, indexed: Collection[int]) -> tuple[list[int], int]:
    """The dimensions that are not indexed, and how many of them come before the indices' shape in the result.

    That shape takes the place of the indexed dimensions if they are together, and otherwise goes in front.
    """
    are_together = max(indexed) - min(indexed) < len(indexed)
    return [dim for dim in range(ndim) if dim not in indexed], min(indexed) if are_together else 0


def _index_rule(self: Layout, indices: Sequence[Layout | None]) -> Layout:
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    if len(indices) > self.ndim or not given:
        raise IndexError(f"expected 1 to {self.ndim} indices for shape {list(self.shape)}, but got {len(indices)}")
    if any(index.dtype not in INDEX_TYPES for index in given.values()):
        raise IndexError("tensors used as indices must be long, int, byte or bool tensors")
    try:
        picked = broadcast(*(index.shape for index in given.values()))
    except RuntimeError as error:
        raise IndexError(f"shape mismatch between the indexing tensors: {error}") from None
    others, place = _whole_dims(self.ndim, given)

    def spliced(outer: Shape, inner: Shape) -> Shape:
        return (*(outer[dim] for dim in others[:place]), *inner, *(outer[dim] for dim in others[place:]))

    shape = spliced(self.shape, picked)
    operands = [strided(shape, spliced(self.strides, (0,) * len(picked)), self.dtype)]
    for index in given.values():
        operands.append(
            strided(shape, spliced((0,) * self.ndim, strides.broadcast_strides(index, picked)), index.dtype)
        )
    return strides.elementwise(shape, operands, self.dtype)


def _subscript(self: Array, indices: Sequence[Array | None]) -> tuple[Any, ...] | None:
    """What NumPy is given, once every index has been checked. None if it would pick no elements."""
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    if not all(index.size for index in given.values()) or (not self.size and all(self.shape[dim] for dim in given)):
        return None
    for dim, index in given.items():
        check_bounds(index, dim, self.shape[dim], IndexError, wraps=True)
    return tuple(given.get(dim, slice(None)) for dim in range(len(indices)))


def _coordinates(shape: Shape, indices: Sequence[Array | None]) -> Coordinates:
    """For each dimension, the positions that are picked, laid out as the result of indexing is."""
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    others, place = _whole_dims(len(shape), given)
    picked = broadcast(*(index.shape for index in given.values()))
    sizes = tuple(shape[dim] for dim in others)
    result, after = (*sizes[:place], *picked, *sizes[place:]), (1,) * (len(others) - place)
    found = {dim: ramp(result, axis if axis < place else axis + len(picked)) for axis, dim in enumerate(others)}
    for dim, index in given.items():
        positions = index.astype(np.int64, copy=False).reshape(index.shape + after)
        found[dim] = np.where(positions < 0, positions + shape[dim], positions)
    return [found[dim] for dim in range(len(shape))]


def _gcd(first: int, second: int) -> int:
    """Unlike `math.gcd`, this takes symbolic sizes."""
    return _gcd(second, first % second) if second else first


def _jointly(
    self: Layout, indices: Sequence[Layout | None], move: Callable[[Grouped, Grouped, int, int], NativeCall | None]
) -> Schedule | None:
    """See the indexed dimensions as one, which steps through all the memory that they span, under one index.

    `move` gets that table and that index, and where the indices' shape starts and stops in the result's.
    """
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    if not self.numel or any(self.strides[dim] < 0 for dim in given):
        return None
    others, place = _whole_dims(self.ndim, given)
    picked = broadcast(*(index.shape for index in given.values()))
    unit = functools.reduce(_gcd, [self.strides[dim] for dim in given])
    steps = {dim: self.strides[dim] // (unit or 1) for dim in given}
    sizes, table_strides = [self.shape[dim] for dim in others], [self.strides[dim] for dim in others]
    sizes.insert(place, 1 + sum((self.shape[dim] - 1) * step for dim, step in steps.items()))
    table_strides.insert(place, unit)
    table = grouped(strided(tuple(sizes), tuple(table_strides), self.dtype), place, place + 1)
    call = move(table, listed(contiguous(picked, dtypes.int64)), place, place + len(picked))
    return call.schedule(index=joint_index_call(self.shape, indices, picked, steps)) if call else None


def _native_index(self: Layout, indices: Sequence[Layout | None], result: Layout) -> Schedule | None:
    return _jointly(self, indices, lambda table, index, *span: gather_call(table, index, grouped(result, *span)))


@primitive(
    "_index(Tensor self, Tensor?[] indices) -> Tensor",
    rule=_index_rule,
    native=_native_index,
    widens=False,
    derivative={
        "self": lambda grad, self_shape, indices: aten._index_put_(grad.new_zeros(self_shape), indices, grad, True),
        "indices": None,
    },
    single_step=True,
    holomorphic=False,
    node="IndexBackward0",
)
def _index(self: Array, indices: Sequence[Array | None]) -> Values:
    """`index` with integers alone, whose result's shape is known without the data."""
    if (subscript := _subscript(self, indices)) is None:
        return None
    if self.flags.c_contiguous and sum(index is not None for index in indices) == 1 and indices[-1] is not None:
        return self.take(subscript[-1], len(indices) - 1)  # quicker, and already in the result's order
    return self[subscript]


def _index_put_rule(self: Layout, indices: Sequence[Layout | None], values: Layout) -> None:
    shape = _index_rule(self, indices).shape
    if not expands_to(values.shape, shape):
        raise RuntimeError(f"shape mismatch: values of shape {list(values.shape)} cannot be broadcast to {list(shape)}")
    if values.dtype is not self.dtype:
        raise RuntimeError(f"expected values of the destination's dtype, {self.dtype}, but got {values.dtype}")


def _native_put(self: Layout, indices: Sequence[Layout | None], values: Layout, accumulate: bool) -> Schedule | None:
    values = expanded(values, _index_rule(self, indices).shape)

    def move(table: Grouped, index: Grouped, start: int, stop: int) -> NativeCall | None:
        return scatter_call(table, index, "values", unexpanded(values, start, stop), adds=accumulate)

    return _jointly(self, indices, move)


@update(
    "_index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor",
    rule=_index_put_rule,
    native=_native_put,
    derivative={
        "self": lambda grad, indices, accumulate: (
            grad if accumulate else aten._index_put(grad, indices, grad.new_zeros(()))
        ),
        "indices": None,
        "values": lambda grad, indices: aten._index(grad, indices),
    },
    linear=True,
    holomorphic=False,
    node="IndexPutBackward0",
)
def _index_put(self: Array, indices: Sequence[Array | None], values: Array, accumulate: bool) -> None:
    """`index_put` with integers alone."""
    if (subscript := _subscript(self, indices)) is None:
        return
    if accumulate:
        reduce_into(self, _coordinates(self.shape, indices), values)
    else:
        self[subscript] = values


def _without_masks(self: Tensor, indices: Indices, count: int | None = None) -> list[Tensor | None]:
    """A mask stands for the coordinates of its true elements, one index for each of its dimensions.

    Indices on the CPU serve a tensor on any device. A mask with no data is taken to have `count` true elements.
    """
    integers: list[Tensor | None] = []
    for index in indices:
        if index is None or index._layout_.dtype not in dtypes.MASK_TYPES:
            integers.append(index)
        elif index.shape == self.shape[len(integers) : len(integers) + index.ndim]:
            if count is not None and index.is_meta:
                integers += [index.new_empty(count, dtype=dtypes.int64)] * index.ndim
            else:
                integers += aten.nonzero(index).unbind(1)
        else:
            raise IndexError(
                f"the shape of the mask {list(index.shape)} does not match the indexed tensor's "
                f"{list(self.shape)} from dimension {len(integers)}"
            )
    if self.is_cpu:
        return integers
    return [index.to(self.device) if index is not None and index.is_cpu else index for index in integers]


@composite("index.Tensor(Tensor self, Tensor?[] indices) -> Tensor", tags=[Tag.dynamic_output_shape], expose="")
def index(self: Tensor, indices: Indices) -> Tensor:
    """The elements that `input[indices]` picks. None leaves a dimension whole."""
    return aten._index(self, _without_masks(self, indices))


def _count_that_fits(self: Tensor, indices: Indices, values: Tensor) -> int:
    """How many elements a mask with no data must pick for `values` to fit. The result's shape does not depend on it."""
    for count in values.shape:
        layouts = [None if each is None else each._layout_ for each in _without_masks(self, indices, count)]
        with contextlib.suppress(IndexError):
            if expands_to(values.shape, _index_rule(self._layout_, layouts).shape):
                return count
    return 1


def _lone_mask(indices: Indices) -> Tensor | None:
    given = [index for index in indices if index is not None]
    return given[0] if len(given) == 1 and given[0]._layout_.dtype is dtypes.bool_ else None


@composite(
    "index_put_(Tensor(a!) self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor(a!)",
    expose="function method",
)
def index_put_(self: Tensor, indices: Indices, values: Tensor, accumulate: bool) -> Tensor:
    """Write `values`, or with `accumulate` add them, at `indices`."""
    if values.numel() == 1 and not accumulate and (mask := _lone_mask(indices)) is not None:
        # As for `masked_fill_`, the value is converted. That does the write, if the mask is as large as the tensor.
        values = values.reshape(()).to(self.dtype)
        if len(indices) == 1 and (mask.shape, mask.device) == (self.shape, self.device):
            return self.masked_fill_(mask, values)
    count = _count_that_fits(self, indices, values) if self.is_meta else None
    return aten._index_put_(self, _without_masks(self, indices, count), values, accumulate)


@composite(
    "index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor",
)
def index_put(self: Tensor, indices: Indices, values: Tensor, accumulate: bool) -> Tensor:
    """A copy with `values` written, or with `accumulate` added, at `indices`."""
    return index_put_(self.clone(), indices, values, accumulate)
