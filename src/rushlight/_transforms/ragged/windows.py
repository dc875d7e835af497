"""Convolution and pooling along one ragged dimension.

The components are laid in one long signal, each behind its own padding and at a multiple of the stride. The dense
operator runs once on that, and the windows that straddle two components are left out of its result.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.ragged import Integers, Ragged, RaggedError, ragged_dims, running_total
from rushlight._core.ragged_layout import positions_within
from rushlight._core.shapes import Shape, replaced
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import tensors_in
from rushlight._dispatch.table import ops
from rushlight._operators import aten
from rushlight._operators.segments.offsets import ranges
from rushlight._transforms.ragged.elementwise import table_on
from rushlight._transforms.ragged.lines import spread_out
from rushlight._transforms.ragged.registration import nested_composite
from rushlight._transforms.ragged.rows import Lines


class _Strip:
    """A batch that is ragged in one of its last `rank` dimensions, which among those is `axis`."""

    def __init__(self, input: Tensor, rank: int) -> None:
        shape = input._layout_.shape
        dims = ragged_dims(shape)
        if len(dims) != 1 or not 0 < len(shape) - rank <= dims[0] or not len(input):
            raise RaggedError("expected one ragged dimension, among those that the windows move along")
        self.input, self.dim, self.axis = input, dims[0], dims[0] - len(shape) + rank
        self.lines = Lines(input, self.dim)
        self.lengths: Integers = self.lines.lengths(shape[self.dim])

    def count_windows(self, span: int, stride: int, padding: int, ceil_mode: bool = False) -> Integers:
        """What the dense operator would refuse is left to the components, which say why."""
        if min(span, stride) < 1 or padding < 0 or self.lengths.min() < 1:
            raise RaggedError("expected positive sizes")
        counts = (self.lengths + 2 * padding - span + (stride - 1) * ceil_mode) // stride + 1
        counts -= ceil_mode & ((counts - 1) * stride >= self.lengths + padding)
        if counts.min() < 1:
            raise RaggedError("a component is smaller than a window")
        return counts

    def signal(self, starts: Integers, total: int, value: float) -> Tensor:
        """A batch of one, whose channels are innermost in memory if they were."""
        return (
            spread_out(self.lines.of(self.input), starts, self.lengths, total, value).unsqueeze(0).movedim(1, self.dim)
        )

    def padded(self, counts: Integers, span: int, stride: int, padding: int, value: float) -> tuple[Tensor, Integers]:
        """The signal, and the first window of each component."""
        room = np.maximum((counts - 1) * stride + span, padding + self.lengths)
        firsts = running_total(-(-room // stride))
        return self.signal(firsts[:-1] * stride + padding, firsts[-1] * stride, value), firsts[:-1]

    def rows(self, result: Tensor, firsts: Integers, counts: Integers) -> Tensor:
        return result.movedim(self.dim, 1).squeeze(0).index_select(0, table_on(result.device, ranges(firsts, counts)))

    def restore(self, rows: Tensor, counts: Integers) -> Tensor:
        return self.lines.restore(rows, Ragged.of(counts, self.input.layout))

    def column(self, values: Any, counts: Integers | None = None) -> Tensor:
        """A value for each row, or with `counts` for each component, to broadcast against the rows."""
        values = values if counts is None else values.repeat(counts)
        return table_on(self.input.device, values.reshape(-1, *[1] * (self.input.ndim - 2)))


def _for_each_axis(rank: int, *lists: Shape) -> list[Shape]:
    if any(len(each) not in (1, rank) for each in lists):
        raise RaggedError("expected one value, or one for each dimension")
    return [each * (rank // len(each)) for each in lists]


@nested_composite(ops.aten.convolution.default)
def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    transposed: bool,
    output_padding: Shape,
    groups: int,
) -> Tensor:
    rank = input.ndim - 2
    if any(each.is_nested for each in tensors_in((weight, bias))) or weight.ndim != input.ndim or rank < 1:
        raise RaggedError("expected dense filters of the input's rank")
    strip = _Strip(input, rank)
    stride, padding, dilation, output_padding = _for_each_axis(rank, stride, padding, dilation, output_padding)
    axis = strip.axis
    span, step, margin = dilation[axis] * (weight.size(strip.dim) - 1) + 1, stride[axis], padding[axis]
    if transposed:
        reach = (strip.lengths - 1) * step + span + output_padding[axis]
        counts = reach - 2 * margin
        if min(span, step, counts.min(), strip.lengths.min()) < 1 or margin < 0:
            raise RaggedError("expected positive sizes")
        starts = running_total(np.maximum(-(-reach // step), strip.lengths))
        signal, firsts = strip.signal(starts[:-1], starts[-1], 0), starts[:-1] * step + margin
    else:
        counts = strip.count_windows(span, step, margin)
        signal, firsts = strip.padded(counts, span, step, margin, 0)
    geometry = stride, replaced(padding, axis, 0), dilation, transposed, output_padding, groups
    return strip.restore(strip.rows(aten.convolution(signal, weight, bias, *geometry), firsts, counts), counts)


def _pooled_strip(self: Tensor, kernel_size: Shape, padding: Shape) -> _Strip:
    strip = _Strip(self, len(kernel_size))
    if 2 * padding[strip.axis] > kernel_size[strip.axis] or not self.is_floating_point():
        raise RaggedError("expected floating-point values, and padding of at most half a window")
    return strip


@nested_composite(ops.aten._max_pool.default)
def _max_pool(
    self: Tensor, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil_mode: bool
) -> tuple[Tensor, Tensor]:
    strip = _pooled_strip(self, kernel_size, padding)
    axis = strip.axis
    geometry = dilation[axis] * (kernel_size[axis] - 1) + 1, stride[axis], padding[axis]
    counts = strip.count_windows(*geometry, ceil_mode)
    signal, firsts = strip.padded(counts, *geometry, -math.inf)
    results = aten._max_pool(signal, kernel_size, stride, replaced(padding, axis, 0), dilation, ceil_mode)
    values, indices = (strip.rows(each, firsts, counts) for each in results)
    if not values.is_meta and values.isneginf().any():
        raise RaggedError("a maximum may have been taken from the padding")
    # An index counts through the spatial dimensions, of which the ragged one is now the component's own.
    inner = math.prod(self._layout_.shape[strip.dim + 1 :])
    indices = indices - strip.column((firsts * stride[axis] + padding[axis]) * inner, counts)
    if axis:
        outer = indices // (signal.size(strip.dim) * inner)
        indices -= outer * strip.column((signal.size(strip.dim) - strip.lengths) * inner, counts)
    return strip.restore(values, counts), strip.restore(indices, counts)


@nested_composite(ops.aten._max_pool_values.default)
def _max_pool_values(*arguments: Any) -> Tensor:
    return _max_pool(*arguments)[0]


@nested_composite(ops.aten._avg_pool.default)
def _avg_pool(
    self: Tensor,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Tensor:
    strip = _pooled_strip(self, kernel_size, padding)
    span, step, margin = kernel_size[strip.axis], stride[strip.axis], padding[strip.axis]
    counts = strip.count_windows(span, step, margin, ceil_mode)
    signal, firsts = strip.padded(counts, span, step, margin, 0)
    signal = signal.to(dtypes.arithmetic_type(self.dtype))
    options = ceil_mode, count_include_pad, divisor_override
    rows = strip.rows(
        aten._avg_pool(signal, kernel_size, stride, replaced(padding, strip.axis, 0), *options), firsts, counts
    )
    # The dense operator has divided by whole windows, but one at a component's end may count fewer elements.
    starts, counted = positions_within(counts) * step - margin, margin * count_include_pad
    sizes = np.minimum(starts + span, strip.lengths.repeat(counts) + counted) - np.maximum(starts, -counted)
    if divisor_override is None and (sizes != span).any():
        rows = rows * strip.column(span / sizes).to(rows.dtype)
    return strip.restore(rows.to(self.dtype), counts)


@nested_composite(ops.aten._adaptive_max_pool.default)
def _adaptive_max_pool(self: Tensor, output_size: Shape) -> tuple[Tensor, Tensor]:
    if set(output_size) != {1} or self.ndim <= len(output_size) or not self.is_floating_point():
        raise RaggedError("each component has windows of its own size")
    shape = (*self.shape[: -len(output_size)], *output_size)
    values, indices = self.flatten(-len(output_size)).max(-1)
    return aten._unsafe_view(values, shape), aten._unsafe_view(indices, shape)
