"""The product of two sparse matrices: its pattern, and then its values.

A *term* is an entry of the left factor, times one of the right whose row is that entry's column. The sum over all terms
of left * right * product is linear in the values of each of the three, and `_term_sums` is its gradient for any one. So
that one operator gives the product's values, and every derivative of them.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.ragged import running_total
from rushlight._core.tensor import adopt, array_of
from rushlight._operators import aten
from rushlight._operators.declare import (
    CONSTANT,
    NUMBERS,
    Array,
    Layout,
    NativeCall,
    Tensor,
    Values,
    composite,
    primitive,
    require,
)
from rushlight._operators.segments.offsets import ranges
from rushlight._operators.sparse.pattern import Pattern
from rushlight._operators.sparse.products import checked_rows, compressed_rows, row_count, with_rows

LEFT, RIGHT, PRODUCT = range(3)


def _factors_rule(indices: Sequence[Layout], width: int, count: int) -> int:
    """The number of the product's rows. `indices` has offsets and columns, in turn."""
    if len(indices) != count or width < 0:
        raise RuntimeError(f"expected {count} tensors of indices and a width, but got {len(indices)} and {width}")
    rows = [row_count(pair) for pair in zip(indices[::2], indices[1::2], strict=False)]
    if count > 4 and (indices[4].shape, indices[4].dtype) != (indices[0].shape, dtypes.int64):
        raise RuntimeError("expected the product to have offsets like those of its left factor")
    return rows[0]


def _terms(indices: Sequence[Array], width: int) -> tuple[Array, Array, Array]:
    """For each term, its two entries and the key of the product's."""
    right = checked_rows(indices[2], indices[3], width)
    left = checked_rows(indices[0], indices[1], len(right.starts))
    lengths = right.lengths[indices[1]]
    firsts, seconds = np.repeat(np.arange(len(lengths)), lengths), ranges(right.starts[indices[1]], lengths)
    return firsts, seconds, left.spread(np.arange(len(left.starts)))[firsts] * width + indices[3][seconds]


def _native_pattern(name: str, indices: Sequence[Layout], width: int, result: Layout) -> NativeCall | None:
    call = with_rows(NativeCall(name, None, width), indices) if width <= 2**31 else None
    return call and call.result(result)


@primitive(
    "_csr_product_lengths(Tensor[] indices, SymInt width) -> Tensor",
    rule=lambda indices, width: contiguous((_factors_rule(indices, width, 4),), dtypes.int64),
    native=lambda indices, width, result: _native_pattern("product_lengths", indices, width, result),
    derivative=CONSTANT,
)
def _csr_product_lengths(indices: Sequence[Array], width: int) -> Values:
    """The number of entries in each row of the product of two matrices, given their offsets and columns."""
    return np.bincount(np.unique(_terms(indices, width)[2]) // max(width, 1), minlength=len(indices[0]) - 1)


def _columns_rule(indices: Sequence[Layout], width: int, count: int) -> Layout:
    _factors_rule(indices, width, 5)
    return contiguous((count,), dtypes.int32 if width <= 2**31 else dtypes.int64)


@primitive(
    "_csr_product_columns(Tensor[] indices, SymInt width, SymInt count) -> Tensor",
    rule=_columns_rule,
    native=lambda indices, width, result: _native_pattern("product_columns", indices, width, result),
    derivative=CONSTANT,
)
def _csr_product_columns(indices: Sequence[Array], width: int, count: int) -> Values:
    """The column of each of the product's `count` entries. Its offsets come after the factors' indices."""
    rows, columns = np.divmod(np.unique(_terms(indices, width)[2]), max(width, 1))
    if len(rows) != count or (running_total(np.bincount(rows, minlength=len(indices[4]) - 1)) != indices[4]).any():
        raise RuntimeError("the offsets are not those of the product")
    return columns


def _values_rule(indices: Sequence[Layout], one: Layout, other: Layout, width: int, wanted: int) -> Layout:
    _factors_rule(indices, width, 6)
    shapes = [each.shape for each in indices[1::2]]
    if wanted not in range(3) or [one.shape, other.shape] != shapes[:wanted] + shapes[wanted + 1 :]:
        raise RuntimeError("expected the values of the two matrices other than the one that is wanted")
    return contiguous(shapes[wanted], require(NUMBERS, one, other))


def _native_values(
    indices: Sequence[Layout], one: Layout, other: Layout, width: int, wanted: int, result: Layout
) -> NativeCall | None:
    call = with_rows(NativeCall("product_values", result.dtype, width, wanted), indices)
    return call and call.read("one", one).read("other", other).result(result)


@primitive(
    "_csr_term_sums(Tensor[] indices, Tensor one, Tensor other, SymInt width, int wanted) -> Tensor",
    rule=_values_rule,
    native=_native_values,
    derivative=CONSTANT,
)
def _csr_term_sums(indices: Sequence[Array], one: Array, other: Array, width: int, wanted: int) -> Values:
    """The kernel of `_term_sums`. It takes the offsets and columns of both factors, and then of the product."""
    *entries, keys = _terms(indices, width)
    product = checked_rows(indices[4], indices[5], width)
    stored = product.spread(np.arange(len(product.starts))) * width + indices[5]
    entries.append(np.searchsorted(stored, keys))
    entries = [each[np.append(stored, -1)[entries[PRODUCT]] == keys] for each in entries]
    sums, places = np.zeros(len(indices[2 * wanted + 1]), one.dtype), entries.pop(wanted)
    np.add.at(sums, places, one[entries[0]] * other[entries[1]])
    return sums


def _gradient_for(given: int, grad: Tensor, kept: Tensor, patterns: Sequence[Pattern], wanted: int) -> Tensor:
    """For the first or second of the two operands, from the other."""
    roles = [role for role in (LEFT, RIGHT, PRODUCT) if role != wanted]
    operands = (grad, kept) if wanted < roles[1 - given] else (kept, grad)
    return aten._term_sums(*operands, patterns, roles[given])


@composite(
    "_term_sums(Tensor one, Tensor other, Any patterns, int wanted) -> Tensor",
    derivative={
        "one": lambda grad, other, patterns, wanted: _gradient_for(0, grad, other, patterns, wanted),
        "other": lambda grad, one, patterns, wanted: _gradient_for(1, grad, one, patterns, wanted),
    },
    single_step=True,
    node="SparseSparseMatmulBackward0",
)
def _term_sums(one: Tensor, other: Tensor, patterns: Sequence[Pattern], wanted: int) -> Tensor:
    """Values for one of the patterns of two factors and their product, from those for the other two, in order."""
    indices = [each for pattern in patterns for each in compressed_rows(pattern)]
    return aten._csr_term_sums(indices, one, other, patterns[RIGHT].shape[1], wanted)


def product_pattern(left: Pattern, right: Pattern) -> Pattern:
    indices, width = [*compressed_rows(left), *compressed_rows(right)], right.shape[1]
    offsets = running_total(array_of(aten._csr_product_lengths(indices, width)))
    columns = aten._csr_product_columns([*indices, adopt(offsets)], width, int(offsets[-1]))
    return Pattern.compressed(offsets, array_of(columns), (left.shape[0], width), left.index_type)
