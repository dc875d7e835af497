"""One row from each segment, and the way back."""

from __future__ import annotations

import numpy as np

from rushlight._backends.native import destination_operand
from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import (
    INEXACT,
    ORDERED,
    Array,
    Layout,
    NativeCall,
    Shape,
    Tensor,
    Values,
    composite,
    dtype,
    primitive,
    require,
)
from rushlight._operators.reductions.sums import accumulator, widen_integers
from rushlight._operators.segments.offsets import Segments, as_matrix, ranges, segment_call, segment_count


def _reduced(rows: Layout, offsets: Layout, element_type: dtype) -> Layout:
    return contiguous((segment_count(rows, offsets), *rows.shape[1:]), element_type)


def _column(ndim: int) -> Shape:
    """The shape in which a number for each row broadcasts against rows of `ndim` dimensions."""
    return (-1,) + (1,) * (ndim - 1)


def _native_reduction(name: str, rows: Layout, offsets: Layout, result: Layout) -> NativeCall:
    return segment_call(f"segment_{name}", offsets, rows=rows).result(result, as_matrix(result))


def _sum_backward(grad: Tensor, rows_shape: Shape, offsets: Tensor, mean: bool) -> Tensor:
    if mean:
        lengths = (offsets[1:] - offsets[:-1]).clamp(min=1).to(dtypes.arithmetic_type(grad.dtype))
        grad = (grad / lengths.view(_column(grad.ndim))).to(grad.dtype)
    return aten._segment_spread(grad, offsets, rows_shape[0])


@primitive(
    "_segment_sum(Tensor rows, Tensor offsets, bool mean) -> Tensor",
    rule=lambda rows, offsets, mean: _reduced(
        rows, offsets, require(INEXACT, rows) if mean else widen_integers(rows.dtype)
    ),
    native=lambda rows, offsets, mean, result: _native_reduction("mean" if mean else "sum", rows, offsets, result),
    derivative={"rows": _sum_backward, "offsets": None},
    linear=True,
    columns="rows",
)
def _segment_sum(rows: Array, offsets: Array, mean: bool) -> Values:
    """The sum, or the mean, of each segment's rows."""
    segments = Segments(offsets, len(rows))
    totals = segments.reduce(np.add, rows, accumulator(rows))
    return totals / segments.lengths.reshape(_column(rows.ndim)) if mean else totals


def _spread_rule(values: Layout, offsets: Layout, total: int) -> Layout:
    count = segment_count(values, offsets)
    if values.shape[0] != count:
        raise RuntimeError(f"expected a row for each of {count} components, but got shape {list(values.shape)}")
    return contiguous((total, *values.shape[1:]), values.dtype)


def _native_spread(values: Layout, offsets: Layout, result: Layout) -> NativeCall:
    call = NativeCall(f"segment_spread:{values.dtype.itemsize}", None).read("offsets", offsets)
    return call.read("values", values, as_matrix(values), "none").result(result, as_matrix(result))


@primitive(
    "_segment_spread(Tensor values, Tensor offsets, SymInt total) -> Tensor",
    rule=_spread_rule,
    native=_native_spread,
    widens=False,
    derivative={"values": lambda grad, offsets: aten._segment_sum(grad, offsets, False), "offsets": None},
    linear=True,
    columns="values",
)
def _segment_spread(values: Array, offsets: Array, total: int) -> Values:
    """Each row of `values`, repeated over its segment of `total` rows."""
    return Segments(offsets, total).spread(values)


def _shared_by_ties(grad: Tensor, rows: Tensor, offsets: Tensor, result: Tensor) -> Tensor:
    wins = (rows == aten._segment_spread(result, offsets, len(rows))).to(dtypes.arithmetic_type(rows.dtype))
    return aten._segment_spread(grad / aten._segment_sum(wins, offsets, False), offsets, len(rows)) * wins


@primitive(
    "_segment_bound(Tensor rows, Tensor offsets, bool largest) -> Tensor",
    rule=lambda rows, offsets: _reduced(rows, offsets, require(ORDERED, rows)),
    native=lambda rows, offsets, largest, result: _native_reduction(
        "largest" if largest else "smallest", rows, offsets, result
    ),
    derivative={"rows": _shared_by_ties, "offsets": None},
    columns="rows",
)
def _segment_bound(rows: Array, offsets: Array, largest: bool) -> Values:
    """The largest, or the smallest, of each segment's rows. Ties share the gradient."""
    segments = Segments(offsets, len(rows))
    if not segments.lengths.all():
        raise IndexError(
            f"expected a non-zero size in the reduced dimension, but component {segments.lengths.argmin()} is empty"
        )
    return segments.reduce(np.maximum if largest else np.minimum, rows)


@composite("_reduce_segments(Tensor rows, Tensor offsets, str reduction) -> Tensor")
def _reduce_segments(rows: Tensor, offsets: Tensor, reduction: str) -> Tensor:
    """The "sum", "mean", "amax" or "amin" of each segment's rows."""
    # They are two operators so that a sum saves neither its input nor its result.
    if reduction in ("sum", "mean"):
        return aten._segment_sum(rows, offsets, reduction == "mean")
    if reduction in ("amax", "amin"):
        return aten._segment_bound(rows, offsets, reduction == "amax")
    raise ValueError(f"_reduce_segments(): expected 'sum', 'mean', 'amax' or 'amin', but got {reduction!r}")


def _extreme_rule(rows: Layout, offsets: Layout) -> tuple[Layout, Layout]:
    return _reduced(rows, offsets, require(ORDERED, rows)), _reduced(rows, offsets, dtypes.int64)


def _native_extreme(rows: Layout, offsets: Layout, largest: bool, result: tuple[Layout, Layout]) -> NativeCall:
    call = _native_reduction("argmax" if largest else "argmin", rows, offsets, result[0])
    return call.add(destination_operand("", contiguous(as_matrix(result[1]), dtypes.int64)))


def _sent_to_indices(grad: Tensor, rows_shape: Shape, offsets: Tensor, indices: Tensor) -> Tensor:
    return grad.new_zeros(rows_shape).scatter_(0, indices + offsets[:-1].view(_column(grad.ndim)), grad)


@primitive(
    "_segment_extreme(Tensor rows, Tensor offsets, bool largest) -> (Tensor values, Tensor indices)",
    rule=_extreme_rule,
    native=_native_extreme,
    derivative={"rows": _sent_to_indices, "offsets": None},
    differentiable="values",
    columns="rows",
)
def _segment_extreme(rows: Array, offsets: Array, largest: bool) -> Values:
    """The first largest, or smallest, of each segment's rows, and its index within the segment."""
    segments, column = Segments(offsets, len(rows)), _column(rows.ndim)
    wins = (rows == segments.spread(_segment_bound(rows, offsets, largest))) | (rows != rows)
    indices = segments.reduce(np.minimum, np.where(wins, ranges(0, segments.lengths).reshape(column), len(rows)))
    return np.take_along_axis(rows, indices + segments.starts.reshape(column), 0), indices
