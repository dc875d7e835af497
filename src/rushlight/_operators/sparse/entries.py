"""A sparse tensor taken apart: the form in which operators work on it. See Note [Sparse tensors]."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rushlight._core import formats
from rushlight._core.ragged import Integers
from rushlight._core.shapes import Shape, replaced
from rushlight._core.sparse_layout import SparseError, check_kind
from rushlight._core.tensor import Tensor, adopt, lies_in
from rushlight._dispatch.precision import wants_gradient
from rushlight._dispatch.table import ops
from rushlight._operators import aten
from rushlight._operators.nested.views import untied
from rushlight._operators.segments.offsets import ranges
from rushlight._operators.sparse.pattern import Pattern
from rushlight._operators.sparse.storage import Indices, storage_of


class Entries(NamedTuple):
    """The values have a row for each entry of the pattern, and then the dense dimensions. Duplicates add up."""

    pattern: Pattern
    values: Tensor

    @property
    def shape(self) -> Shape:
        return *self.pattern.shape, *self.values._layout_.shape[1:]

    def coalesced(self) -> Entries:
        pattern, places, firsts = self.pattern.merged()
        if places is None or firsts is None:
            return Entries(pattern, self.values)
        if pattern.count == self.pattern.count:
            return Entries(pattern, rows_of(self.values, firsts))
        return Entries(pattern, _summed(self.values, places, (pattern.count,)))

    def along(self, dims: Sequence[int]) -> Entries:
        """With these sparse dimensions, in this order. Those that are left out are summed over."""
        return Entries(self.pattern.along(dims), self.values)

    def taken(self, entries: Integers) -> Entries:
        return Entries(self.pattern.taken(entries), rows_of(self.values, entries))

    def at(self, pattern: Pattern) -> Tensor:
        """The tensor's values at the entries of another pattern."""
        own, (wanted, places, _) = self.coalesced(), pattern.merged()
        if own.pattern is wanted:
            return own.values if places is None else rows_of(own.values, places)
        with_zero = aten.cat([own.values, own.values.new_zeros((1, *own.values.shape[1:]))])
        return rows_of(with_zero, own.pattern.find(pattern))

    def picked(self, dim: int, index: Integers) -> Entries:
        """`index_select` along a sparse dimension."""
        lines, order, offsets = self.pattern.grouped((dim,))
        found = lines.find(Pattern.with_keys(index, lines.shape, False))
        lengths = offsets.take(found + 1, mode="clip") - offsets[found]
        entries = order[ranges(offsets[found], lengths)]
        coordinates = self.pattern.coordinates.take(entries, 1)
        coordinates[dim] = np.repeat(np.arange(len(index)), lengths)
        shape = replaced(self.pattern.shape, dim, len(index))
        return Entries(
            Pattern.at(coordinates, shape, self.pattern.is_coalesced and not dim), rows_of(self.values, entries)
        )

    def unsqueezed(self, dim: int, is_sparse: bool) -> Entries:
        if is_sparse:
            shape = self.pattern.shape
            return Entries(self.pattern.reshaped((*shape[:dim], 1, *shape[dim:])), self.values)
        return Entries(self.pattern, self.values.unsqueeze(dim - self.pattern.ndim + 1))

    def broadcast_to(self, shape: Shape) -> Entries:
        """New leading dimensions are sparse."""
        entries = self
        while len(entries.shape) < len(shape):
            entries = entries.unsqueezed(0, is_sparse=True)
        for dim, size in enumerate(entries.pattern.shape):
            if size != shape[dim]:
                entries = entries.picked(dim, np.zeros(shape[dim], np.int64))
        if entries.shape == shape:
            return entries
        return Entries(entries.pattern, entries.values.expand(entries.pattern.count, *shape[entries.pattern.ndim :]))

    def broadcast_within(self, pattern: Pattern, shape: Shape) -> Entries:
        """As `broadcast_to`, but it may leave out what another pattern lacks, and so costs only its entries."""
        own = self
        while len(own.shape) < len(shape):
            own = own.unsqueezed(0, is_sparse=True)
        if own.pattern.ndim != pattern.ndim or own.pattern.shape == pattern.shape:
            return own.broadcast_to(shape)
        own, wanted = own.coalesced(), pattern.merged().pattern
        varies = np.array(own.pattern.shape)[:, None] != 1
        found = own.pattern.find(Pattern.at(wanted.coordinates * varies, own.pattern.shape))
        kept = np.flatnonzero(found < own.pattern.count)
        return Entries(wanted.taken(kept), rows_of(own.values, found[kept])).broadcast_to(shape)

    def to_dense(self) -> Tensor:
        return _summed(self.values, self.pattern.keys, self.pattern.shape)

    def in_layout(self, kind: formats.layout) -> Entries:
        """As a tensor of this layout stores them."""
        check_kind(kind)
        if kind is formats.sparse_coo:
            return self
        if self.pattern.ndim != 2:
            raise SparseError(
                f"expected 2 sparse dimensions for the layout {kind}, but got {self.pattern.ndim}. "
                "For a batch of matrices, use sparse_coo."
            )
        return (self.along((1, 0)) if kind is formats.sparse_csc else self).coalesced()

    def view(self, kind: formats.layout, indices: Indices | None = None) -> Tensor:
        """A sparse view of the values, which are in this layout's order already."""
        return aten._sparse_view(self.values, self.pattern, indices, kind)

    def to_tensor(self, kind: formats.layout, *inputs: Tensor) -> Tensor:
        """A sparse tensor that is no view. The values are copied if they are still those of one of the inputs."""
        return self.in_layout(kind).stored_as(kind, *inputs)

    def stored_as(self, kind: formats.layout, *inputs: Tensor) -> Tensor:
        """As `to_tensor`, for entries that are in this layout's order already."""
        pattern, values = self
        is_shared = any(lies_in(values, each) for each in inputs) or values._layout_.may_overlap
        return untied(Entries(pattern, values.clone() if is_shared else values).view(kind))


def is_sparse(tensor: object) -> bool:
    """Whether it has any of the sparse layouts."""
    return isinstance(tensor, Tensor) and not tensor._layout_.has_strides


def fitting(kind: formats.layout, pattern: Pattern) -> formats.layout:
    """An operand's layout for a result, unless only COO can hold that."""
    return kind if pattern.ndim == 2 else formats.sparse_coo


def stored_entries(tensor: Tensor) -> Entries:
    """The pattern, which for CSC is the transpose's, and a view of the values."""
    storage = storage_of(tensor)
    pattern = storage.indices.pattern()
    if storage.revision != storage.indices.revision and wants_gradient(tensor) and not tensor.is_leaf:
        raise RuntimeError(
            "the indices of a sparse tensor that has a history have been modified by an inplace operation, so its "
            "gradient cannot be traced. Make a new tensor from them."
        )
    values = aten._sparse_values(tensor, pattern)
    # Taking the values undoes the step that made a view of them. A gradient that passed both would lose its duplicates.
    if values._base is not None and tensor._base is not None and (last := tensor._steps_) is not None:
        values._steps_ = last.previous if last.operator is ops.aten._sparse_view.default else values._steps_
    return Entries(pattern, values)


def entries_of(tensor: Tensor) -> Entries:
    entries = stored_entries(tensor)
    return entries.along((1, 0)) if tensor._layout_.kind is formats.sparse_csc else entries


def rows_of(values: Tensor, places: Integers) -> Tensor:
    return values.index_select(0, adopt(places))


def _summed(values: Tensor, places: Integers, shape: Shape) -> Tensor:
    """Zeros of this shape, to which each row of the values is added at its place, in order and rounded once."""
    count, *dense = values._layout_.shape
    rows = values.reshape(count, math.prod(dense))
    return aten._unsafe_view(aten._embedding_backward(rows, adopt(places), math.prod(shape), -1), (*shape, *dense))


def values_at(tensor: Tensor, pattern: Pattern, shape: Shape) -> Tensor:
    """A tensor of any layout, broadcast to `shape`, at a pattern's entries. Its gradient is no larger than it is."""
    if is_sparse(tensor):
        entries = entries_of(tensor).broadcast_within(pattern, shape)
        check_same_split(entries.pattern, pattern)
        return entries.at(pattern)
    for _ in range(len(shape) - tensor.ndim):
        tensor = tensor.unsqueeze(0)
    varying = [dim for dim in range(pattern.ndim) if tensor.shape[dim] != 1]
    if len(varying) < pattern.ndim:
        tensor = tensor.squeeze(tuple(dim for dim in range(pattern.ndim) if dim not in varying))
    if len(varying) == 1:
        tensor = rows_of(tensor, pattern.coordinates[varying[0]])
    elif varying:
        tensor = aten.index(tensor, [adopt(pattern.coordinates[dim]) for dim in varying])
    wanted = (pattern.count, *shape[pattern.ndim :])
    return tensor if varying and tensor._layout_.shape == wanted else tensor.expand(wanted)


def write_at(dense: Tensor, pattern: Pattern, values: Tensor) -> Tensor:
    """The pattern must have no duplicates."""
    if pattern.ndim == 1:
        return dense.index_copy_(0, adopt(pattern.keys), values)
    if pattern.ndim:
        return dense.index_put_([adopt(each) for each in pattern.coordinates], values)
    return dense.copy_(values[0]) if pattern.count else dense


def check_same_split(first: Pattern, second: Pattern) -> None:
    if first.ndim != second.ndim:
        raise SparseError(f"expected tensors with as many sparse dimensions, but got {first.ndim} and {second.ndim}")


def dense_stand_in(tensor: Tensor) -> Tensor:
    """Zeros with its shape and dtype that take no memory, for a dense operator to check its arguments on."""
    return aten.zeros((), dtype=tensor.dtype, device="cpu").expand(tensor._layout_.shape)
