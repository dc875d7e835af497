"""Softmax, running sums and running products down the rows of each segment."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import (
    FLOATS,
    NUMBERS,
    Array,
    Layout,
    NativeCall,
    Tensor,
    Values,
    dtype,
    fused,
    primitive,
    require,
)
from rushlight._operators.reductions.sums import accumulator
from rushlight._operators.segments.offsets import Segments, alike, as_matrix, segment_call, segment_count


def _like_rows(rows: Layout, offsets: Layout, element_type: dtype) -> Layout:
    segment_count(rows, offsets)
    return contiguous(rows.shape, element_type)


def _native_softmax(rows: Layout, offsets: Layout, log: bool, result: Layout) -> NativeCall:
    return segment_call("segment_softmax", offsets, log, rows=rows).result(result, as_matrix(result))


@primitive(
    "_segment_softmax(Tensor rows, Tensor offsets, bool log) -> Tensor",
    rule=lambda rows, offsets: _like_rows(rows, offsets, require(FLOATS, rows)),
    native=_native_softmax,
    derivative={
        "rows": lambda grad, result, offsets, log: aten._segment_softmax_backward(grad, result, offsets, log),
        "offsets": None,
    },
    columns="rows",
)
def _segment_softmax(rows: Array, offsets: Array, log: bool) -> Values:
    """`softmax`, or `log_softmax`, along the first dimension within each segment."""
    segments = Segments(offsets, len(rows))
    shifted = rows - segments.spread(segments.reduce(np.maximum, rows))
    powers = np.exp(shifted)
    totals = segments.reduce(np.add, powers, np.float64).astype(rows.dtype)
    return shifted - segments.spread(np.log(totals)) if log else powers / segments.spread(totals)


def _backward_rule(grad_output: Layout, output: Layout, offsets: Layout) -> Layout:
    if grad_output.shape != output.shape:
        raise RuntimeError(f"expected a gradient of shape {list(output.shape)}, but got {list(grad_output.shape)}")
    return _like_rows(output, offsets, require(FLOATS, grad_output, output))


def _native_backward(grad_output: Layout, output: Layout, offsets: Layout, log: bool, result: Layout) -> NativeCall:
    call = segment_call("segment_softmax_backward", offsets, log, grad_output=grad_output, output=output)
    return call.result(result, as_matrix(result))


@fused(
    "_segment_softmax_backward(Tensor grad_output, Tensor output, Tensor offsets, bool log) -> Tensor",
    rule=_backward_rule,
    native=_native_backward,
    columns="grad_output output",
)
def _segment_softmax_backward(grad_output: Tensor, output: Tensor, offsets: Tensor, log: bool) -> Tensor:
    """The gradient of `_segment_softmax`, from its result."""
    totals = aten._segment_sum(grad_output if log else grad_output * output, offsets, False)
    totals = aten._segment_spread(totals, offsets, len(output))
    return grad_output - output.exp() * totals if log else output * (grad_output - totals)


def _native_cumsum(rows: Layout, offsets: Layout, reverse: bool, result: Layout) -> NativeCall:
    return segment_call("segment_cumsum", offsets, reverse, rows=rows).result(result, as_matrix(result))


@primitive(
    "_segment_cumsum(Tensor rows, Tensor offsets, bool reverse) -> Tensor",
    rule=lambda rows, offsets: _like_rows(rows, offsets, require(NUMBERS, rows)),
    native=_native_cumsum,
    derivative={
        "rows": lambda grad, offsets, reverse: aten._segment_cumsum(grad, offsets, not reverse),
        "offsets": None,
    },
    linear=True,
    columns="rows",
)
def _segment_cumsum(rows: Array, offsets: Array, reverse: bool) -> Values:
    """The running sum of each segment's rows, from its first or its last, in their own dtype."""
    segments, result = Segments(offsets, len(rows)), np.empty(rows.shape, rows.dtype)
    # Differences of one long running sum would let a segment's rounding, or its NaN, into those that follow.
    for members, (length,) in alike(segments.lengths):
        places = segments.starts[members, None] + np.arange(length)[:: -1 if reverse else 1]
        result[places] = rows[places].cumsum(1, accumulator(rows))
    return result


@primitive(
    "_segment_cumprod(Tensor rows, Tensor offsets) -> Tensor",
    rule=lambda rows, offsets: _like_rows(rows, offsets, require(FLOATS, rows)),
    native=lambda rows, offsets, result: segment_call("segment_cumprod", offsets, rows=rows).result(
        result, as_matrix(result)
    ),
    derivative={
        "rows": lambda grad, rows, result, offsets: aten._segment_cumprod_backward(grad, rows, result, offsets),
        "offsets": None,
    },
    columns="rows",
)
def _segment_cumprod(rows: Array, offsets: Array) -> Values:
    """The running product of each segment's rows."""
    segments, result = Segments(offsets, len(rows)), np.empty(rows.shape, rows.dtype)
    for members, (length,) in alike(segments.lengths):
        places = segments.starts[members, None] + np.arange(length)
        result[places] = rows[places].cumprod(1, accumulator(rows))
    return result


def _native_cumprod_backward(
    grad_output: Layout, rows: Layout, output: Layout, offsets: Layout, result: Layout
) -> NativeCall:
    call = segment_call("segment_cumprod_backward", offsets, grad_output=grad_output, rows=rows, output=output)
    return call.result(result, as_matrix(result))


@fused(
    "_segment_cumprod_backward(Tensor grad_output, Tensor rows, Tensor output, Tensor offsets) -> Tensor",
    rule=lambda grad_output, rows, output, offsets: _backward_rule(
        _backward_rule(grad_output, rows, offsets), output, offsets
    ),
    native=_native_cumprod_backward,
    columns="grad_output rows output",
)
def _segment_cumprod_backward(grad_output: Tensor, rows: Tensor, output: Tensor, offsets: Tensor) -> Tensor:
    """The gradient of `_segment_cumprod`. Steps that double in length carry it back through all segments at once."""
    first, last = (
        aten._segment_cumsum(aten.ones_like(rows, dtype=dtypes.int64), offsets, each) == 1 for each in (False, True)
    )
    carried, factors = grad_output, rows.roll(-1, 0).masked_fill(last, 0)
    for step in (1 << power for power in range(len(rows).bit_length())):
        carried = carried + aten._partial_product(factors, carried.roll(-step, 0).masked_fill(last, 0))
        last = last | last.roll(-step, 0)
        factors = aten._partial_product(factors.masked_fill(last, 0), factors.roll(-step, 0).masked_fill(last, 0))
    return aten._partial_product(output.roll(1, 0).masked_fill(first, 1), carried)
