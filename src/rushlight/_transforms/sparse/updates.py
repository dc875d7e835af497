"""Writes to sparse tensors, and of sparse tensors to dense ones.

A write that keeps the pattern goes through the view of the values, like any other. One that changes the pattern gives
the tensor new indices and values, and the views that were taken before keep the old.
"""

from __future__ import annotations

from typing import Any

from rushlight._autograd.graph import set_edge
from rushlight._autograd.views import check_writable, current_edge, move
from rushlight._autograd.writes import check_inference, check_snapshot
from rushlight._core import formats, keys
from rushlight._core.keys import modes
from rushlight._core.promotion import can_cast
from rushlight._core.shapes import Shape, expands_to
from rushlight._core.sparse_layout import SparseError
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.precision import wants_gradient
from rushlight._dispatch.table import Operator, Tag, ops
from rushlight._operators import aten
from rushlight._operators.sparse.entries import Entries, entries_of, is_sparse, stored_entries, values_at, write_at
from rushlight._operators.sparse.pattern import Pattern
from rushlight._operators.sparse.storage import storage_of
from rushlight._transforms.sparse.factories import no_entries
from rushlight._transforms.sparse.registration import rule, would_be_dense


def in_place(operator: Operator, self: Tensor, *others: object) -> Any:
    functional, written = operator._traits.functional, written_tensors(operator, (self, *others))
    if Tag.pointwise in operator.tags and not any(map(is_sparse, written)):
        return dispatch(operator, self, *map_tensors(aten.to_dense, others))
    if Tag.nondeterministic_seeded in operator.tags:
        raise would_be_dense("every element is drawn")
    if functional is None:
        raise SparseError("it cannot write to a sparse tensor")
    if "self" in operator._traits.linear_in and not any(map(is_sparse, others)):
        (pattern, values), shape = entries_of(self), self._layout_.shape
        if values._base is not None and values._base._layout_.has_strides:
            values._synced_ = -1  # What the operator saves then has its history from the base, entry by entry.
        for each in tensors_in(others):
            _check_source(self, each)
        dispatch(
            operator, values, *map_tensors(lambda each: values_at(each, pattern, shape) if each.ndim else each, others)
        )
        return self

    # If gradients are being recorded, the operator may save its input, which is about to change.
    def kept(tensor: Tensor) -> Tensor:
        return tensor.clone() if tensor is self and not modes.keys & keys.NOT_RECORDING else tensor

    result = dispatch(functional, *map_tensors(kept, (self, *others)))
    if operator._replaces_memory:
        return _replace(operator, self, result.clone())
    if result.shape != self.shape:
        raise RuntimeError(f"output with shape {list(self.shape)} doesn't match the result's {list(result.shape)}")
    if not can_cast(result.dtype, self.dtype):
        raise RuntimeError(f"result type {result.dtype} can't be cast to the desired output type {self.dtype}")
    return _copy(operator, self, result)


def _check_source(self: Tensor, source: Tensor) -> None:
    if not expands_to(source.shape, self.shape):
        raise RuntimeError(
            f"a source of shape {list(source.shape)} must match, or broadcast to, shape {list(self.shape)}"
        )


@rule(ops.aten.copy_.default)
def _copy(operator: Operator, self: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
    _check_source(self, source)
    if not is_sparse(self):
        return self.copy_(source.to_dense())
    if not is_sparse(source):
        raise would_be_dense("a dense tensor is written")
    pattern, values = entries_of(source.to(self.dtype)).broadcast_to(self._layout_.shape).in_layout(self.layout)
    # Through the values that the tensor was made of, duplicates could get different gradients. The source has only one.
    splits_gradient = not pattern.is_coalesced and self._base is not None and wants_gradient(values)
    own = storage_of(self).indices.pattern()
    if not splits_gradient and pattern.equals(own):
        stored_entries(self).values.copy_(values)
        return self
    merged = own.merged().pattern
    if merged.count == own.count and merged.equals(pattern.merged().pattern):  # The same elements, in another order.
        stored_entries(self).values.copy_(Entries(pattern, values).at(own))
        return self
    return _replace(operator, self, Entries(pattern, values.clone()).view(self.layout))


@rule(ops.aten.add_.Tensor, ops.aten.sub_.Tensor)
def _add(operator: Operator, self: Tensor, other: Tensor, alpha: object) -> Any:
    """To a dense tensor it costs only the entries."""
    if is_sparse(self):
        return in_place(operator, self, other, alpha)
    _check_source(self, other)
    pattern, values = entries_of(other).broadcast_to(shape := self._layout_.shape).coalesced()
    picked = values_at(self, pattern, shape)
    picked = picked.clone() if picked._is_view() or picked.is_inference() else picked
    return write_at(self, pattern, dispatch(operator, picked, values, alpha))


@rule(ops.aten.zero_.default)
def _zero(operator: Operator, self: Tensor) -> Tensor:
    if storage_of(self).is_part or (self.requires_grad and not modes.keys & keys.NOT_RECORDING):
        return self.fill_(0)  # The entries stay, so that the whole tensor sees the write, and so does autograd.
    return _replace(operator, self, aten.zeros_like(self))


@rule(ops.aten.resize_.default)
def _resize(operator: Operator, self: Tensor, size: Shape, memory_format: formats.memory_format | None) -> Tensor:
    """For `out=`, which is about to be written."""
    if not modes.keys & keys.IN_KERNEL and size != self.shape:
        raise SparseError("use sparse_resize_() for a sparse tensor")
    return (
        self if size == self.shape else _replace(operator, self, no_entries(size, len(size), self.dtype, self.layout))
    )


@rule(ops.aten.sparse_resize_.default, ops.aten.sparse_resize_and_clear_.default)
def _sparse_resize(operator: Operator, self: Tensor, size: Shape, sparse_dim: int, dense_dim: int) -> Tensor:
    if min(sparse_dim, dense_dim) < 0 or sparse_dim + dense_dim != len(size):
        raise RuntimeError(f"{sparse_dim} sparse and {dense_dim} dense dimensions do not make the shape {list(size)}")
    if operator is ops.aten.sparse_resize_and_clear_.default or not self._nnz():
        return _replace(operator, self, no_entries(size, sparse_dim, self.dtype, self.layout))
    pattern, values = entries_of(self)
    if (sparse_dim, len(size)) != (pattern.ndim, self.ndim) or any(map(int.__lt__, size, self.shape)):
        raise RuntimeError(f"a tensor with entries can only grow, but got {list(size)} for {list(self.shape)}")
    gaps = [gap for dim in range(self.ndim - 1, sparse_dim - 1, -1) for gap in (0, size[dim] - self.shape[dim])]
    grown = Pattern.at(pattern.coordinates, size[:sparse_dim], pattern.is_coalesced)
    return _replace(operator, self, Entries(grown, aten.constant_pad_nd(values, gaps)).to_tensor(self.layout, self))


def _replace(operator: Operator, self: Tensor, new: Tensor) -> Tensor:
    """Give a tensor the indices, values and history of one whose values nothing else holds."""
    old, storage, is_recorded = storage_of(self), storage_of(new), not modes.keys & keys.NOT_RECORDING
    check_snapshot(operator, old.values)
    if not modes.keys & keys.INFERENCE_MODE:
        check_inference(operator, self)
    if is_recorded and self.is_leaf and self.requires_grad:
        check_writable(self)
    if old.is_part and not operator._replaces_memory:
        raise RuntimeError(
            "this is a view of another sparse tensor, and the write changes which elements are stored, so it would not "
            "reach that tensor. Write to a clone."
        )
    if modes.keys & keys.FORWARD_AD:
        raise SparseError("forward-mode AD does not follow a write that changes which elements are stored")
    if self._base is None and self._layout_.shape == new._layout_.shape and self.layout is new.layout:
        old.hold(storage.indices, storage.values)
    else:
        # Whatever holds the old storage keeps the old values, so it must not see a write.
        current_edge(self)
        self._base, self._keys_ = None, self._keys_ & ~keys.VIEW
        self._counter_ = self._counter_ and list(self._counter_[:1])
        move(self, storage, 0, new._layout_)
    if self._counter_ is not None:
        self._counter_[0] += 1
    if is_recorded and (new.requires_grad or self.requires_grad):
        set_edge(self, current_edge(new))
    return self
