"""How a ragged batch reads its storage.

Note [Ragged layouts]
It is a layout like any other, in which a size or a stride may differ from component to component.
In place of the batch dimension's stride stand the components' starts. So `as_strided` can name any
ragged view, and autograd's handling of views and writes needs nothing more.

Picking one place in a ragged dimension, as `x[:, 0]` does, leaves no ragged size, but starts that
no stride can give. Such a tensor is *scattered*: dense to its user, and still a true view.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from rushlight._core import dtypes, formats, keys
from rushlight._core.caches import new_table, remember
from rushlight._core.layout import _MOST_BYTES, MOST_DIMS, Layout, contiguous, strided
from rushlight._core.lazy import cached_property
from rushlight._core.ragged import (
    Integers,
    Ragged,
    RaggedError,
    RangeStarts,
    Sizes,
    Starts,
    bytes_charged,
    check_counts_agree,
    count_elements,
    each_of,
    first_ragged,
    longest,
    plain,
    product_of,
    ragged_dims,
    running_total,
    shortest,
)
from rushlight._core.shapes import Shape, Size
from rushlight._core.strides import memory_order

_WIDEST_ELEMENT = 16

_interned: dict[object, RaggedLayout] = new_table()
_packed: dict[object, RaggedLayout] = new_table()

_Value = TypeVar("_Value")


def _lazy(method: Callable[[Any], _Value]) -> _Value:
    """`cached_property`, typed as the plain attribute that a dense layout has in its place."""
    return cast(_Value, cached_property(method))


class RaggedLayout(Layout):
    """What a dense layout works out at once, this one does when first asked, since it costs passes over the batch."""

    shape: Sizes
    strides: Sizes

    def __init__(self, shape: Sizes, strides: Sizes, dtype: dtypes.dtype) -> None:
        self.ragged = ragged_dims(shape)
        _check(shape, strides)
        dtypes.check_has_tensors(dtype)
        self.shape, self.strides, self.dtype, self.ndim = shape, strides, dtype, len(shape)
        self.number_type = None
        self.is_differentiable, self.is_half = dtype._category >= dtypes.FLOATING, dtype in dtypes.HALVES
        self.count: int = shape[0]
        self.starts: Starts = strides[0]
        self.is_nested = bool(self.ragged)
        self.keys = keys.NESTED if self.is_nested else keys.SCATTERED
        self.kind = self.starts._kind if self.is_nested else formats.strided

    @_lazy
    def size(self) -> Size:
        return Size(self.shape)

    @_lazy
    def rows(self) -> Layout | None:
        """The usual batch, as a dense layout that has the batch and the ragged dimension merged in dimension 0.

        That is one with a single ragged dimension, along which the components follow each other. Its dense layout
        answers most questions with no pass over the components.
        """
        shape, steps = self.shape, self.strides
        if len(self.ragged) != 1 or first_ragged(steps[1:]) is not None:
            return None
        size, step = shape[dim := self.ragged[0]], steps[dim]
        if self.starts != size._starts(step):
            return None
        return strided(
            (size._total, *shape[1:dim], *shape[dim + 1 :]), (step, *steps[1:dim], *steps[dim + 1 :]), self.dtype
        )

    @_lazy
    def sizes(self) -> Integers:
        """A row for each component, with its shape."""
        return as_table(self.shape[1:], self.count)

    @_lazy
    def steps(self) -> Integers:
        """A row for each component, with its strides."""
        return as_table(self.strides[1:], self.count)

    @_lazy
    def numels(self) -> Integers:
        return product_of(self.shape[1:], self.count)

    @_lazy
    def numel(self) -> int:
        return count_elements(self.shape)

    @_lazy
    def _spans(self) -> tuple[Integers, Integers]:
        """The first place that each component with elements reaches, and the one past its last."""
        filled = self.numels > 0
        reaches, starts = ((self.sizes - 1) * self.steps)[filled], self.starts._values[filled]
        return starts + np.minimum(reaches, 0).sum(1), starts + np.maximum(reaches, 0).sum(1) + 1

    @_lazy
    def low(self) -> int:
        return self.rows.low if self.rows else int(self._spans[0].min(initial=0)) * self.dtype.itemsize

    @_lazy
    def high(self) -> int:
        return self.rows.high if self.rows else int(self._spans[1].max(initial=0)) * self.dtype.itemsize

    @_lazy
    def order(self) -> Shape:
        """The dimensions from the outermost in memory to the innermost. The batch always comes first."""
        return order_in_memory(self.shape, [self.strides])

    @_lazy
    def is_contiguous(self) -> bool:
        if self.ragged == (1,) and self.rows and type(self.starts) is Starts:
            return self.rows.is_contiguous
        return self._is_packed(tuple(range(self.ndim)))

    @_lazy
    def is_dense(self) -> bool:
        if self.rows and not self.rows.is_dense:
            return False
        return self.is_contiguous or self._is_packed(self.order)

    def _is_packed(self, order: Shape) -> bool:
        """Never if the starts recall values that the components may leave unused, even at the end."""
        is_plain = self.is_nested and type(self.starts) in (Starts, RangeStarts)
        return is_plain and self.same_geometry(packed(self.shape, order, self.dtype))

    @_lazy
    def may_overlap(self) -> bool:
        if self.rows or self.is_dense:
            return bool(self.rows and self.rows.may_overlap)
        reach = np.zeros(self.count, np.int64)
        for dim in self.order[:0:-1]:
            sizes, steps = self.sizes[:, dim - 1], np.abs(self.steps[:, dim - 1])
            if ((sizes > 1) & (steps <= reach) & (self.numels > 0)).any():
                return True
            reach += (sizes - 1) * steps
        lows, highs = map(np.sort, self._spans)
        return bool((lows[1:] < highs[:-1]).any())

    def same_geometry(self, other: Layout) -> bool:
        if other is self:
            return True
        if not isinstance(other, RaggedLayout) or self.shape != other.shape or self.dtype is not other.dtype:
            return False
        if self.rows and other.rows:
            return self.rows.same_geometry(other.rows)
        steps_differ = ((self.steps != other.steps) & (self.sizes > 1)).any(1)
        starts_differ = self.starts._values != other.starts._values
        return not ((steps_differ | starts_differ) & (self.numels > 0)).any()

    def model(self) -> Layout:
        if not self.is_nested:
            return contiguous(self.shape, self.dtype)
        return self if self.is_dense else packed(self.shape, self.order, self.dtype)

    def repeated_dims(self) -> list[int]:
        return []

    def places(self) -> Integers:
        """As for a dense layout, but in one dimension: the components' elements in turn."""
        owners = np.flatnonzero(self.numels)
        places = self.starts._values[owners]
        for sizes, steps in zip(self.sizes.T, self.steps.T, strict=True):
            counts = sizes[owners]
            owners = np.repeat(owners, counts)
            places = np.repeat(places, counts) + positions_within(counts) * steps[owners]
        return places


def _check(shape: Sizes, strides: Sizes) -> None:
    starts = strides[0] if strides else None
    is_batch = isinstance(starts, Starts) and shape[0] == len(starts._values)
    if not is_batch or any(isinstance(each, Starts) for each in strides[1:]):
        raise RaggedError(f"dimension 0 of a ragged batch must stay first, so it cannot take the shape {list(shape)}")
    if len(shape) != len(strides) or len(shape) > MOST_DIMS:
        raise RuntimeError(f"expected at most {MOST_DIMS} sizes and a stride for each, but got {list(shape)}")
    capacity = _WIDEST_ELEMENT
    for size, stride in zip(shape, strides, strict=True):
        if type(stride) is not int or type(size) is not int:
            check_counts_agree(shape[0], *[len(each._values) for each in (size, stride) if isinstance(each, Ragged)])
        least, most = (size, size) if type(size) is int else (shortest(size), longest(size))
        if least < 0:
            raise RuntimeError(f"expected no negative dimension, but got shape {list(shape)}")
        capacity *= most or 1
    if capacity > _MOST_BYTES:
        raise RuntimeError(f"the storage size overflows for shape {list(shape)}")


def ragged_strided(shape: Sizes, strides: Sizes, dtype: dtypes.dtype) -> RaggedLayout:
    key = (shape, strides, dtype)
    layout = _interned.get(key)
    if layout is None:
        layout = RaggedLayout(tuple(map(plain, shape)), tuple(map(plain, strides)), dtype)
        remember(_interned, key, layout, bytes_charged(2 * layout.ndim * layout.count))
    return layout


def packed(shape: Sizes, order: Shape, dtype: dtypes.dtype) -> RaggedLayout:
    """The components one after another, each without gaps and with its dimensions in `order`, outermost first."""
    key = (shape, order, dtype)
    return _packed.get(key) or remember(_packed, key, ragged_strided(shape, nested_strides(shape, order, 1), dtype))


def nested_strides(shape: Sizes, order: Sequence[int], step: int) -> Sizes:
    """Strides by which each dimension, the batch too, holds the next in `order`, and the last has the stride `step`."""
    some = first_ragged(shape)
    if some is None or shape[0] != len(some._values):
        raise RaggedError(f"dimension 0 of a shape with ragged sizes must count the components, but got {list(shape)}")
    strides: list[object] = [0] * len(shape)
    reach: object = step
    for dim in order[:0:-1]:
        strides[dim] = reach
        if dim == order[1] and type(reach) is int and isinstance(shape[dim], Ragged):
            return shape[dim]._starts(reach), *strides[1:]
        reach = shape[dim] * reach
    return (Starts.of(running_total(each_of(reach, shape[0]))[:-1], some._kind), *strides[1:])


def order_in_memory(shape: Sizes, all_strides: Sequence[Sizes]) -> Shape:
    """The order, outermost first, that operands of one shape suggest. The largest components speak for all."""

    def largest(sizes: Sizes) -> Shape:
        return tuple(max(each._longest, -each._shortest) if isinstance(each, Ragged) else each for each in sizes[1:])

    return (0, *(dim + 1 for dim in reversed(memory_order(largest(shape), list(map(largest, all_strides))))))


def as_table(sizes: Sizes, count: int) -> Integers:
    table = np.empty((count, len(sizes)), np.int64)
    for column, size in enumerate(sizes):
        table[:, column] = each_of(size, count)
    return table


def positions_within(counts: Integers) -> Integers:
    """For runs of these lengths end to end, each element's place in its own run."""
    offsets = running_total(counts)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], counts)
