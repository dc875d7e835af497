"""Views of sparse tensors.

What keeps every entry is a true view: the same values under another pattern. What picks along a sparse dimension must
copy the values, so its result refuses writes, which would be lost.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rushlight._core import formats, keys
from rushlight._core.shapes import Shape, replaced, without, wrap_dim, wrap_dims
from rushlight._core.sparse_layout import SparseError
from rushlight._core.tensor import Tensor, elements_of
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import DispatchKey, Operator, declare_kernel, ops
from rushlight._operators.sparse.entries import Entries, dense_stand_in, entries_of, rows_of, stored_entries
from rushlight._operators.sparse.pattern import Pattern
from rushlight._operators.sparse.storage import Indices, storage_of
from rushlight._operators.sparse.views import check_coalesced
from rushlight._transforms.sparse.registration import rule

_COO = formats.sparse_coo
_TRANSPOSED = {formats.sparse_csr: formats.sparse_csc, formats.sparse_csc: formats.sparse_csr}

declare_kernel(ops.aten.detach.default, DispatchKey.SparseCPU, lambda self: self)


def _part(entries: Entries, kind: formats.layout, indices: Indices | None = None) -> Tensor:
    view = entries.view(kind, indices)
    storage_of(view).is_part = True
    return view


def _with_values(self: Tensor, values: Tensor) -> Tensor:
    """The same indices, and a view of the values."""
    indices = storage_of(self).indices
    return _part(Entries(indices.pattern(), values), self.layout, indices)


def _snapshot(entries: Entries, kind: formats.layout) -> Tensor:
    made = entries.to_tensor(kind) if entries.pattern.ndim else entries.to_dense()
    elements_of(made)._keys_ |= keys.SNAPSHOT
    return made


@rule(ops.aten.values.default)
def _values(operator: Operator, self: Tensor) -> Tensor:
    check_coalesced("values", self)
    return stored_entries(self).values


@rule(ops.aten.alias.default, ops.aten.view_as_real.default, ops.aten.view_as_complex.default)
def _of_values(operator: Operator, self: Tensor) -> Tensor:
    if operator is ops.aten.view_as_complex.default and not self.dense_dim():
        raise SparseError("expected the last dimension to be a dense one")
    return _with_values(self, dispatch(operator, stored_entries(self).values))


@rule(ops.aten.conj.default)
def _conj(operator: Operator, self: Tensor) -> Tensor:
    """As in PyTorch, a sparse tensor is conjugated at once."""
    return self.conj_physical()


@rule(ops.aten.permute.default)
def _permute(operator: Operator, self: Tensor, dims: Sequence[int]) -> Tensor:
    dense_stand_in(self).permute(dims)
    dims, (pattern, values) = wrap_dims(dims, self.ndim), stored_entries(self)
    sparse_dims, dense_dims = dims[: pattern.ndim], dims[pattern.ndim :]
    if any(dim < pattern.ndim for dim in dense_dims):
        raise SparseError("a sparse dimension cannot change places with a dense one. Call to_dense() first.")
    values = values.permute(0, *(dim - pattern.ndim + 1 for dim in dense_dims)) if len(dense_dims) > 1 else values
    if sparse_dims == tuple(range(pattern.ndim)):
        return _with_values(self, values)
    if self.layout is _COO:
        return _part(Entries(pattern.along(sparse_dims), values), _COO)
    return _part(Entries(pattern, values), _TRANSPOSED[self.layout], storage_of(self).indices)


@rule(ops.aten.transpose.int)
def _transpose(operator: Operator, self: Tensor, dim0: int, dim1: int) -> Tensor:
    first, second = wrap_dim(dim0, self.ndim), wrap_dim(dim1, self.ndim)
    return _permute(operator, self, [{first: second, second: first}.get(dim, dim) for dim in range(self.ndim)])


@rule(ops.aten.t.default)
def _t(operator: Operator, self: Tensor) -> Tensor:
    dense_stand_in(self).t()
    return _transpose(operator, self, 0, -1)


@rule(ops.aten.unsqueeze.default)
def _unsqueeze(operator: Operator, self: Tensor, dim: int) -> Tensor:
    dim, entries = wrap_dim(dim, self.ndim + 1), entries_of(self)
    return _part(entries.unsqueezed(dim, is_sparse=dim <= entries.pattern.ndim), _COO)


@rule(ops.aten.squeeze.default, ops.aten.squeeze.dim, ops.aten.squeeze.dims)
def _squeeze(operator: Operator, self: Tensor, dim: int | Shape | None = None) -> Tensor:
    named = range(self.ndim) if dim is None else wrap_dims((dim,) if isinstance(dim, int) else dim, self.ndim)
    dims, (pattern, values) = [each for each in named if self.ndim and self.shape[each] == 1], entries_of(self)
    values = values.squeeze(tuple(each - pattern.ndim + 1 for each in dims if each >= pattern.ndim))
    if all(each >= pattern.ndim for each in dims):
        return _with_values(self, values)
    return _part(Entries(pattern.reshaped(without(pattern.shape, *dims)), values), _COO)


@rule(ops.aten.select.int)
def _select(operator: Operator, self: Tensor, dim: int, index: int) -> Tensor:
    dense_stand_in(self).select(dim, index)
    dim, entries = wrap_dim(dim, self.ndim), entries_of(self)
    if dim >= entries.pattern.ndim:
        return _with_values(self, entries.values.select(dim - entries.pattern.ndim + 1, index))
    pattern, values = entries.picked(dim, np.array([index % self.shape[dim]]))
    return _snapshot(Entries(pattern.reshaped(without(pattern.shape, dim)), values), _COO)


@rule(ops.aten.slice.Tensor)
def _slice(operator: Operator, self: Tensor, dim: int, start: int | None, end: int | None, step: int) -> Tensor:
    dispatch(operator, dense_stand_in(self), dim, start, end, step)
    dim, (pattern, values) = wrap_dim(dim, self.ndim), entries_of(self)
    if dim >= pattern.ndim:
        return _with_values(self, dispatch(operator, values, dim - pattern.ndim + 1, start, end, step))
    kept = range(self.shape[dim])[start:end:step]
    if kept == range(self.shape[dim]):
        return _with_values(self, values)
    places, remainders = np.divmod(pattern.coordinates[dim] - kept.start, kept.step if len(kept) > 1 else 1)
    entries = np.flatnonzero((remainders == 0) & (places >= 0) & (places < len(kept)))
    coordinates = pattern.coordinates.take(entries, 1)
    coordinates[dim] = places[entries]
    sliced = Pattern.at(coordinates, replaced(pattern.shape, dim, len(kept)), pattern.is_coalesced and step > 0)
    return _snapshot(Entries(sliced, rows_of(values, entries)), self.layout)


@rule(ops.aten.unbind.int, ops.aten.split.Tensor, ops.aten.split_with_sizes.default)
def _pieces(operator: Operator, self: Tensor, *arguments: object) -> tuple[Tensor, ...]:
    rules = operator._traits.view
    assert rules is not None and rules.pieces is not None  # noqa: PT018
    single, pieces = rules.pieces(self._layout_, *arguments)
    return tuple(dispatch(single, self, *each) for each in pieces)
