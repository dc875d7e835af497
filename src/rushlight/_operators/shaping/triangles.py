"""The parts of a matrix on one side of a diagonal."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators.creation.options import OPTIONS
from rushlight._operators.declare import CONSTANT, Array, Layout, NativeCall, Values, dtype, primitive, require


def _matrix_rule(self: Layout) -> Layout:
    if self.ndim < 2:
        raise RuntimeError(f"expected a tensor with at least 2 dimensions, but got shape {list(self.shape)}")
    return contiguous(self.shape, self.dtype)


def _native_triangle(self: Layout, diagonal: int, result: Layout, is_upper: bool) -> NativeCall | None:
    if abs(diagonal) >= 2**62:
        return None
    shape = (math.prod(self.shape[:-2]), *self.shape[-2:])
    call = NativeCall("triangle", None, self.dtype.itemsize, diagonal, is_upper)
    return call.read("self", self, shape).result(result, shape)


def _within(diagonal: int, matrix: Array) -> int:
    return min(max(diagonal, -matrix.shape[-2] - 1), matrix.shape[-1] + 1)


@primitive(
    "tril(Tensor self, SymInt diagonal=0) -> Tensor",
    native=lambda self, diagonal, result: _native_triangle(self, diagonal, result, is_upper=False),
    rule=_matrix_rule,
    widens=False,
    derivative={"self": lambda grad, diagonal: grad.tril(diagonal)},
    inplace=True,
    out=True,
    leading="self",
)
def tril(self: Array, diagonal: int) -> Values:
    """Each matrix with zeros above `diagonal`."""
    return np.tril(self, _within(diagonal, self)) if self.size else None


@primitive(
    "triu(Tensor self, SymInt diagonal=0) -> Tensor",
    native=lambda self, diagonal, result: _native_triangle(self, diagonal, result, is_upper=True),
    rule=_matrix_rule,
    widens=False,
    derivative={"self": lambda grad, diagonal: grad.triu(diagonal)},
    inplace=True,
    out=True,
    leading="self",
)
def triu(self: Array, diagonal: int) -> Values:
    """Each matrix with zeros below `diagonal`."""
    return np.triu(self, _within(diagonal, self)) if self.size else None


def _count_below(row: int, col: int, offset: int) -> int:
    """How many elements lie on and below a diagonal: an endless triangle, less what is outside the matrix."""

    def triangle(side: int) -> int:
        return max(side, 0) * (side + 1) // 2

    return triangle(row + offset) - triangle(offset) - triangle(row + offset - col) + triangle(offset - col)


def _indices_rule(row: int, col: int, count: int, dtype: dtype | None) -> Layout:
    if min(row, col) < 0:
        raise RuntimeError(f"expected row and col of at least 0, but got {row} and {col}")
    layout = contiguous((2, count), dtype or dtypes.int64)
    require((dtypes.int32, dtypes.int64), layout)
    return layout


def _runs(rows: Array, starts: Array, lengths: Array, result: Layout) -> Values:
    """The indices of a run of columns in each of `rows`."""
    element_type = dtypes.to_numpy(result.dtype)
    indices: Array = np.array([rows, starts - (np.cumsum(lengths) - lengths)], element_type).repeat(lengths, 1)
    indices[1] += np.arange(result.shape[1], dtype=element_type)
    return indices


@primitive(
    f"tril_indices(int row, int col, int offset=0, *, {OPTIONS}) -> Tensor",
    rule=lambda row, col, offset, dtype: _indices_rule(row, col, _count_below(row, col, offset), dtype),
    derivative=CONSTANT,
    factory=True,
)
def tril_indices(row: int, col: int, offset: int, result: Layout) -> Values:
    """The rows, and under them the columns, of a matrix's elements on and below the diagonal `offset`."""
    if not result.numel:
        return None
    rows = np.arange(max(-offset, 0), row)
    return _runs(rows, np.zeros_like(rows), np.minimum(rows + min(offset, col) + 1, col), result)


@primitive(
    f"triu_indices(int row, int col, int offset=0, *, {OPTIONS}) -> Tensor",
    rule=lambda row, col, offset, dtype: _indices_rule(row, col, _count_below(col, row, -offset), dtype),
    derivative=CONSTANT,
    factory=True,
)
def triu_indices(row: int, col: int, offset: int, result: Layout) -> Values:
    """The rows, and under them the columns, of a matrix's elements on and above the diagonal `offset`."""
    if not result.numel:
        return None
    rows = np.arange(min(row, col - offset))
    starts = np.maximum(rows + offset, 0)
    return _runs(rows, starts, col - starts, result)
