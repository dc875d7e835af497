"""Products with a sparse matrix, as operators on its values.

Each one's derivatives are these operators again. The kernels take a coalesced pattern as its offsets and columns.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.tensor import adopt
from rushlight._operators import aten
from rushlight._operators.declare import (
    CONSTANT,
    NUMBERS,
    Array,
    Layout,
    NativeCall,
    Number,
    Tensor,
    Values,
    composite,
    primitive,
    require,
)
from rushlight._operators.segments.offsets import Segments, segment_count
from rushlight._operators.sparse.entries import Entries
from rushlight._operators.sparse.pattern import Pattern


def row_count(indices: Sequence[Layout], *values: Layout) -> int:
    if len(indices) != 2:
        raise RuntimeError(f"expected offsets and columns, but got {len(indices)} tensors")
    offsets, columns = indices
    if columns.ndim != 1 or columns.dtype not in (dtypes.int32, dtypes.int64):
        raise RuntimeError(f"expected a vector of columns, but got {columns.dtype} of shape {list(columns.shape)}")
    if any(each.shape != columns.shape for each in values):
        raise RuntimeError(f"expected a value for each of {columns.numel} entries")
    return segment_count(columns, offsets)


def with_rows(call: NativeCall, indices: Sequence[Layout]) -> NativeCall | None:
    """The list `indices` has offsets and columns, in turn. The kernels take only 32-bit columns."""
    if any(each.dtype is not dtypes.int32 for each in indices[1::2]):
        return None
    for item, layout in enumerate(indices):
        call.read("indices", layout, packing="all", as_=layout.dtype, item=item)
    return call


def checked_rows(offsets: Array, columns: Array, width: int) -> Segments:
    if columns.size and not 0 <= columns.min() <= columns.max() < width:
        raise RuntimeError(f"sparse index out of range: expected columns from 0 to {width - 1}")
    return Segments(offsets, len(columns))


def compressed_rows(pattern: Pattern) -> tuple[Tensor, Tensor]:
    return pattern.derived("tensors", lambda: (adopt(pattern.offsets), adopt(pattern.columns)))


def _times_dense_rule(indices: Sequence[Layout], values: Layout, dense: Layout) -> Layout:
    if dense.ndim != 2:
        raise RuntimeError(f"expected a matrix, but got shape {list(dense.shape)}")
    return contiguous((row_count(indices, values), dense.shape[1]), require(NUMBERS, values, dense))


def _native_times_dense(indices: Sequence[Layout], values: Layout, dense: Layout, result: Layout) -> NativeCall | None:
    call = with_rows(NativeCall("sparse_times_dense", result.dtype), indices)
    return call and call.read("values", values, as_=call.wide).read("dense", dense).result(result)


@primitive(
    "_csr_mm(Tensor[] indices, Tensor values, Tensor dense) -> Tensor",
    rule=_times_dense_rule,
    native=_native_times_dense,
    derivative=CONSTANT,
)
def _csr_mm(indices: Sequence[Array], values: Array, dense: Array) -> Values:
    """A matrix of compressed rows times a dense one."""
    offsets, columns = indices
    return checked_rows(offsets, columns, len(dense)).reduce(np.add, values[:, None] * dense[columns])


def _sampled_rule(indices: Sequence[Layout], left: Layout, right: Layout) -> Layout:
    if right.ndim != 2 or left.shape != (row_count(indices), right.shape[1]):
        raise RuntimeError(f"expected rows of one length, but got shapes {list(left.shape)} and {list(right.shape)}")
    return contiguous(indices[1].shape, require(NUMBERS, left, right))


def _native_sampled(indices: Sequence[Layout], left: Layout, right: Layout, result: Layout) -> NativeCall | None:
    call = with_rows(NativeCall("sampled_product", result.dtype), indices)
    return call and call.read("left", left).read("right", right).result(result)


@primitive(
    "_csr_sampled_mm(Tensor[] indices, Tensor left, Tensor right) -> Tensor",
    rule=_sampled_rule,
    native=_native_sampled,
    derivative=CONSTANT,
)
def _csr_sampled_mm(indices: Sequence[Array], left: Array, right: Array) -> Values:
    """`left @ right.T` at each entry."""
    offsets, columns = indices
    return (checked_rows(offsets, columns, len(right)).spread(left) * right[columns]).sum(1)


def times_dense(matrix: Entries, dense: Tensor) -> Tensor:
    pattern, values = matrix.coalesced()
    return aten._sparse_times_dense(values, dense, pattern)


@composite(
    "_sparse_times_dense(Tensor values, Tensor dense, Any pattern) -> Tensor",
    derivative={
        "values": lambda grad, dense, pattern: aten._sampled_product(grad, dense, pattern),
        "dense": lambda grad, values, pattern: times_dense(Entries(pattern, values).along((1, 0)), grad),
    },
    single_step=True,
    node="SparseAddmmBackward0",
)
def _sparse_times_dense(values: Tensor, dense: Tensor, pattern: Pattern) -> Tensor:
    """The matrix with this coalesced pattern and these values, times a dense one."""
    return aten._csr_mm(compressed_rows(pattern), values, dense)


@composite(
    "_sampled_product(Tensor left, Tensor right, Any pattern) -> Tensor",
    derivative={
        "left": lambda grad, right, pattern: times_dense(Entries(pattern, grad), right),
        "right": lambda grad, left, pattern: times_dense(Entries(pattern, grad).along((1, 0)), left),
    },
    single_step=True,
    node="SparseSampledAddmmBackward0",
)
def _sampled_product(left: Tensor, right: Tensor, pattern: Pattern) -> Tensor:
    """`left @ right.T` at each entry of a coalesced pattern."""
    return aten._csr_sampled_mm(compressed_rows(pattern), left, right)


@composite("_sparse_addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor")
def _sparse_addmm(self: Tensor, mat1: Tensor, mat2: Tensor, beta: Number, alpha: Number) -> Tensor:
    """`addmm`, under the name by which subclasses of Tensor register for `sparse.addmm`."""
    return self.addmm(mat1, mat2, beta=beta, alpha=alpha)
