"""Between the strided layout and the sparse ones."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes, formats, keys
from rushlight._core.sparse_layout import SparseError, check_kind
from rushlight._core.tensor import array_of
from rushlight._core.unavailable import NO_BLOCKS
from rushlight._dispatch.precision import wants_gradient
from rushlight._operators import aten
from rushlight._operators.declare import Shape, Tag, Tensor, composite, dtype
from rushlight._operators.sparse.entries import Entries, entries_of, is_sparse, rows_of, values_at
from rushlight._operators.sparse.pattern import Pattern
from rushlight._operators.sparse.storage import checked_coordinates, storage_of

_DYNAMIC = [Tag.dynamic_output_shape]


def check_plain(name: str, tensor: Tensor) -> None:
    if tensor._keys_ & (keys.META | keys.DEVICES | keys.NESTED | keys.DISPATCHER):
        given = "a nested one" if tensor.is_nested else f"a {type(tensor).__name__} on {tensor.device}"
        raise SparseError(f"{name}(): a sparse tensor is made of plain tensors on the CPU, but got {given}")


def _nonzero_entries(dense: Tensor, sparse_dim: int) -> Entries:
    shape = dense._layout_.shape
    rows = dense.reshape(math.prod(shape[:sparse_dim]), *shape[sparse_dim:])
    is_stored = rows.detach() != 0
    places = np.flatnonzero(array_of(is_stored.flatten(1).any(1) if rows.ndim > 1 else is_stored))
    return Entries(Pattern.with_keys(places, shape[:sparse_dim]), rows_of(rows, places))


def _converted(name: str, self: Tensor, kind: formats.layout, sparse_dim: int | None) -> Tensor:
    check_kind(kind)
    if is_sparse(self):
        if sparse_dim not in (None, self.sparse_dim()):
            raise SparseError(f"{name}(): a sparse tensor keeps its {self.sparse_dim()} sparse dimensions")
        if self.layout is kind:
            return self
        entries = entries_of(self)
        return (entries.coalesced() if self.layout is formats.sparse_csc else entries).to_tensor(kind, self)
    check_plain(name, self)
    sparse_dim = self.ndim if sparse_dim is None else sparse_dim
    if not min(1, self.ndim) <= sparse_dim <= self.ndim:
        raise RuntimeError(f"{name}(): a tensor of shape {list(self.shape)} cannot have {sparse_dim} sparse dimensions")
    if kind is formats.sparse_csc and sparse_dim == 2:  # The transpose's entries need no sorting.
        return _nonzero_entries(self.transpose(0, 1), 2).stored_as(kind)
    return _nonzero_entries(self, sparse_dim).to_tensor(kind)


@composite("to_sparse.sparse_dim(Tensor(a) self, int sparse_dim) -> Tensor(a?)", expose="method", tags=_DYNAMIC)
def to_sparse_with_dims(self: Tensor, sparse_dim: int) -> Tensor:
    """A sparse tensor of the elements that are not zero, by default in COO. The last dimensions may stay dense."""
    return _converted("to_sparse", self, formats.sparse_coo, sparse_dim)


@composite(
    "to_sparse(Tensor(a) self, *, Layout? layout=None, int[2]? blocksize=None, int? dense_dim=None) -> Tensor(a?)",
    expose="method",
    aliases="to_sparse_coo",
    tags=_DYNAMIC,
)
def to_sparse(self: Tensor, layout: formats.layout | None, blocksize: Shape | None, dense_dim: int | None) -> Tensor:
    """A sparse tensor of the elements that are not zero, by default in COO. The last dimensions may stay dense."""
    if blocksize is not None:
        raise NotImplementedError(f"to_sparse(): {NO_BLOCKS}")
    return _converted(
        "to_sparse", self, layout or formats.sparse_coo, None if dense_dim is None else self.ndim - dense_dim
    )


@composite("to_sparse_csr(Tensor(a) self, int? dense_dim=None) -> Tensor(a?)", expose="method", tags=_DYNAMIC)
def to_sparse_csr(self: Tensor, dense_dim: int | None) -> Tensor:
    """The matrix with its rows compressed."""
    return to_sparse(self, formats.sparse_csr, None, dense_dim)


@composite("to_sparse_csc(Tensor(a) self, int? dense_dim=None) -> Tensor(a?)", expose="method", tags=_DYNAMIC)
def to_sparse_csc(self: Tensor, dense_dim: int | None) -> Tensor:
    """The matrix with its columns compressed."""
    return to_sparse(self, formats.sparse_csc, None, dense_dim)


@composite("to_dense(Tensor(a) self, ScalarType? dtype=None, *, bool? masked_grad=None) -> Tensor(a?)", expose="method")
def to_dense(self: Tensor, dtype: dtype | None, masked_grad: bool | None) -> Tensor:
    """A sparse tensor with all its zeros written out, and any other as it is."""
    if is_sparse(self) and masked_grad is False and wants_gradient(self):
        raise NotImplementedError(
            "to_dense(): only a sparse tensor's entries have a gradient, so masked_grad must hold"
        )
    dense = entries_of(self).to_dense() if is_sparse(self) else self
    return dense if dtype is None else dense.to(dtype)


@composite("coalesce(Tensor(a) self) -> Tensor(a?)", expose="method", tags=_DYNAMIC)
def coalesce(self: Tensor) -> Tensor:
    """A COO tensor with its entries in order and its duplicates summed: itself, if it is marked so."""
    if self.layout is not formats.sparse_coo:
        raise RuntimeError(f"coalesce(): expected a tensor with the layout torch.sparse_coo, but got {self.layout}")
    if self.is_coalesced():
        return self
    if storage_of(self).is_filled:
        return _nonzero_entries(entries_of(self).to_dense(), self.sparse_dim()).to_tensor(self.layout)
    return entries_of(self).coalesced().to_tensor(self.layout, self)


@composite("sparse_mask(Tensor self, Tensor mask) -> Tensor", expose="method")
def sparse_mask(self: Tensor, mask: Tensor) -> Tensor:
    """The elements at which the sparse tensor `mask` has entries, each once, in its layout."""
    if self.shape != mask.shape or not is_sparse(mask):
        raise RuntimeError(
            f"sparse_mask(): expected a sparse mask of shape {list(self.shape)}, "
            f"but got a {mask.layout} one of shape {list(mask.shape)}"
        )
    pattern = storage_of(mask).indices.pattern().merged().pattern
    pattern = pattern.along((1, 0)) if mask.layout is formats.sparse_csc else pattern
    return Entries(pattern, values_at(self, pattern, self._layout_.shape)).to_tensor(mask.layout, self)


@composite(
    "_embedding_sparse_backward(Tensor grad_output, Tensor indices, SymInt num_weights, SymInt padding_idx) -> Tensor",
    tags=_DYNAMIC,
)
def _embedding_sparse_backward(grad_output: Tensor, indices: Tensor, num_weights: int, padding_idx: int) -> Tensor:
    """The gradient of an embedding's table, with an entry for each index that is not padding."""
    check_plain("embedding", grad_output)
    check_plain("embedding", indices)
    rows = array_of(indices.to(dtypes.int64, copy=True)).reshape(1, -1)
    values = grad_output.reshape(rows.size, grad_output.size(-1))
    entries = Entries(checked_coordinates(rows, (num_weights,), False), values)
    if (rows == padding_idx).any():
        entries = entries.taken(np.flatnonzero(rows != padding_idx))
    if wants_gradient(values):  # See Note [Sparse gradients of dense tensors].
        return entries.to_dense()
    gradient = entries.to_tensor(formats.sparse_coo, grad_output)
    gradient._keys_ |= keys.MAY_DENSIFY
    return gradient


@composite(
    "_convert_indices_from_coo_to_csr(Tensor self, int size, *, bool out_int32=False) -> Tensor", expose="function"
)
def _convert_indices_from_coo_to_csr(self: Tensor, size: int, out_int32: bool) -> Tensor:
    """Where each of `size` rows starts among row indices that are in order, and then their number."""
    return aten.searchsorted(self, aten.arange(size + 1, dtype=self.dtype, device=self.device), out_int32=out_int32)


@composite(
    "_convert_indices_from_csr_to_coo(Tensor crow_indices, Tensor col_indices, *, bool out_int32=False, "
    "bool transpose=False) -> Tensor",
    expose="function",
)
def _convert_indices_from_csr_to_coo(
    crow_indices: Tensor, col_indices: Tensor, out_int32: bool, transpose: bool
) -> Tensor:
    """The row and the column of each entry of a CSR matrix, or with `transpose` the column and the row."""
    entries = aten.arange(len(col_indices), dtype=crow_indices.dtype, device=crow_indices.device)
    rows = aten.searchsorted(crow_indices[1:], entries, out_int32=out_int32, right=True)
    return aten.stack([rows, col_indices.type_as(rows)][:: -1 if transpose else 1])
