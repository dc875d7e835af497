"""Sparse tensors joined, and slices of one picked by index."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from rushlight._core import dtypes
from rushlight._core.shapes import replaced, without, wrap_dim
from rushlight._core.sparse_layout import SparseError
from rushlight._core.tensor import Tensor, array_of
from rushlight._dispatch.table import Operator, ops
from rushlight._operators import aten
from rushlight._operators.sparse.entries import Entries, check_same_split, entries_of, is_sparse
from rushlight._operators.sparse.pattern import Pattern
from rushlight._transforms.sparse.registration import rule, would_be_dense


@rule(ops.aten.cat.default)
def _cat(operator: Operator, tensors: Sequence[Tensor], dim: int) -> Tensor:
    if not all(map(is_sparse, tensors)):
        raise would_be_dense("some of the tensors are")
    first, dim = tensors[0], wrap_dim(dim, tensors[0].ndim)
    for each in tensors:
        if not each.ndim or each.ndim != first.ndim or without(each.shape, dim) != without(first.shape, dim):
            raise RuntimeError(
                f"sizes must match except in dimension {dim}, but got {list(first.shape)} and {list(each.shape)}"
            )
    # Duplicates are summed in their own dtype.
    is_mixed = len({each.dtype for each in tensors}) > 1
    parts = [entries_of(each).coalesced() if is_mixed else entries_of(each) for each in tensors]
    for part in parts:
        check_same_split(parts[0].pattern, part.pattern)
    *starts, total = itertools.accumulate((each.shape[dim] for each in tensors), initial=0)
    coordinates, shape = np.concatenate([each.pattern.coordinates for each in parts], 1), parts[0].pattern.shape
    values = [each.values for each in parts]
    if dim < len(shape):
        coordinates[dim] += np.repeat(starts, [each.pattern.count for each in parts])
        shape = replaced(shape, dim, total)
    else:
        later = (0, 0) * (first.ndim - 1 - dim)
        gaps = [(start, total - start - each.shape[dim]) for start, each in zip(starts, tensors, strict=True)]
        values = [aten.constant_pad_nd(each, (*later, *gap)) for each, gap in zip(values, gaps, strict=True)]
    is_coalesced = dim == 0 < len(shape) and all(each.pattern.is_coalesced for each in parts)
    return Entries(Pattern.at(coordinates, shape, is_coalesced), aten.cat(values)).to_tensor(first.layout)


@rule(ops.aten.index_select.default)
def _index_select(operator: Operator, self: Tensor, dim: int, index: Tensor) -> Tensor:
    if is_sparse(index) or index.ndim > 1 or index.dtype not in (dtypes.int32, dtypes.int64) or not self.ndim:
        raise IndexError(
            f"expected a dense vector of integers for a dimension, but got {index.dtype} of shape {list(index.shape)}"
        )
    dim, entries = wrap_dim(dim, self.ndim), entries_of(self)
    places, size = array_of(index.to(dtypes.int64, copy=True)).reshape(-1), self.shape[dim]
    if (strays := places[(places < -size) | (places >= size)]).size:
        raise IndexError(f"index {strays[0]} is out of range for dimension {dim} with size {size}")
    if dim < entries.pattern.ndim:
        return entries.picked(dim, places % max(size, 1)).to_tensor(self.layout)
    values = entries.values.index_select(dim - entries.pattern.ndim + 1, index % max(size, 1))
    return Entries(entries.pattern, values).to_tensor(self.layout)


@rule(ops.aten.index.Tensor)
def _index(operator: Operator, self: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    *skipped, index = indices
    if (
        any(each is not None for each in skipped)
        or index is None
        or index.ndim != 1
        or index.dtype in dtypes.MASK_TYPES
    ):
        raise SparseError("a sparse tensor takes only one vector of integers as an index")
    return self.index_select(len(skipped), index)
