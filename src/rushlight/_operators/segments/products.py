"""Many matrix products of unequal sizes, between flat buffers."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators.declare import NUMBERS, Array, Layout, NativeCall, Values, primitive, require
from rushlight._operators.segments.offsets import alike, check_blocks, check_buffers, ranges, refuse_rows


def _matmul_rule(left: Layout, right: Layout, table: Layout, size: int) -> Layout:
    check_buffers(left=left, right=right)
    if table.dtype is not dtypes.int64 or table.shape[1:] != (10,):
        raise RuntimeError(
            f"expected an int64 table of shape [P, 10], but got {table.dtype} of shape {list(table.shape)}"
        )
    return contiguous((size,), require(NUMBERS, left, right))


def _native_matmul(left: Layout, right: Layout, table: Layout, result: Layout) -> NativeCall:
    call = NativeCall("segment_matmul", result.dtype).read("table", table, as_=dtypes.int64)
    return call.read("left", left).read("right", right).result(result)


def _check_filled(starts: Array, counts: Array, size: int) -> None:
    """That the products tile the result, in any order. The counts are floats, which cannot wrap round."""
    order = np.argsort(starts, kind="stable")
    is_misplaced = np.empty(len(starts), bool)
    is_misplaced[order] = starts[order] != np.append(0, counts[order].cumsum())[:-1]
    refuse_rows(is_misplaced & (counts > 0), "overlaps another product, or leaves a gap before it")
    if counts.sum() != size:
        raise RuntimeError(f"expected products that fill {size} elements, but they have {counts.sum():.0f}")


def _matrices(buffer: Array, placements: Array, rows: int, columns: int) -> Array:
    """A stack of copies, one for each (offset, row stride, column stride)."""
    start, down, across = placements.T[..., None, None]
    matrices: Array = buffer[start + down * np.arange(rows)[:, None] + across * np.arange(columns)]
    return matrices


@primitive(
    "_segment_matmul(Tensor left, Tensor right, Tensor table, SymInt size) -> Tensor",
    rule=_matmul_rule,
    native=_native_matmul,
)
def _segment_matmul(left: Array, right: Array, table: Array, size: int) -> Values:
    """An [m, k] matrix in `left` times a [k, n] one in `right`, for each row of `table`.

    A row has m, k and n; the offset, row stride and column stride in `left`; those in `right`; and the
    offset of the product, which is contiguous. The products fill the `size` elements of the result exactly.
    """
    check_blocks("left", left, table[:, 3], table[:, 0:2], table[:, 4:6])
    check_blocks("right", right, table[:, 6], table[:, 1:3], table[:, 7:9])
    _check_filled(table[:, 9], table[:, 0].astype(np.float64) * table[:, 2], size)
    result, table = np.zeros(size, left.dtype), table[table[:, :3].all(1)]
    for members, (m, k, n) in alike(*table[:, :3].T):
        rows = table[members]
        products = _matrices(left, rows[:, 3:6], m, k) @ _matrices(right, rows[:, 6:9], k, n)
        result[ranges(rows[:, 9], rows[:, 0] * n)] = products.reshape(-1)
    return result
