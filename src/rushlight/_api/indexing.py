"""`tensor[index]` and `tensor[index] = value`, in terms of views and of indexing by tensors."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from rushlight._api import finding
from rushlight._api.construction import tensor as make_tensor
from rushlight._core import dtypes, keys
from rushlight._core.device import cpu
from rushlight._core.dtypes import MASK_TYPES
from rushlight._core.errors import renumber_dimension
from rushlight._core.keys import OVERRIDES, modes
from rushlight._core.subclasses import as_operator
from rushlight._core.tensor import Tensor
from rushlight._dispatch.arguments import NUMBER_TYPES, Mismatch, to_number
from rushlight._dispatch.fusion import fuse, keys_in
from rushlight._dispatch.overrides import PLAIN_TYPES, is_overridden, override
from rushlight._dispatch.table import ops
from rushlight._operators import aten

_BASIC_TYPES = frozenset({int, slice, type(None), type(...)})
_BOUND_TYPES = frozenset({int, type(None)})
_LONGEST_IMPLICIT_TUPLE = 32
_UNUSUAL = OVERRIDES | keys.REDEFINES


class IndexingMethods(Tensor):
    __slots__ = ()

    def __getitem__(self, index: Any) -> Tensor:
        if (self._keys_ | modes.keys) & _UNUSUAL:
            if is_overridden((self,)):
                return override(Tensor.__getitem__, (self, index), {})  # type: ignore[no-any-return]
            if self._keys_ & keys.REDEFINES and not modes.in_operator:
                return as_operator(Tensor.__getitem__, self, index)
        if type(index) is int:
            return _select(self, 0, index)
        view, indices = _apply_basic(self, index)
        if view is None:
            return override(Tensor.__getitem__, (self, index), {})  # type: ignore[no-any-return]
        if indices:
            try:
                return aten.index(view, indices)
            except IndexError as error:
                renumber_dimension(error, _original_dims(self, index))
                raise
        return aten.alias(self) if view is self else view

    def __setitem__(self, index: Any, value: Any) -> None:
        if (self._keys_ | modes.keys) & _UNUSUAL or type(value) not in PLAIN_TYPES:
            if is_overridden((self, value)):
                return override(Tensor.__setitem__, (self, index, value), {})  # type: ignore[no-any-return]
            if keys_in((self, value)) & keys.REDEFINES and not modes.in_operator:
                return as_operator(Tensor.__setitem__, self, index, value)
        view, indices = (_select(self, 0, index), None) if type(index) is int else _apply_basic(self, index)
        if view is None:
            return override(Tensor.__setitem__, (self, index, value), {})  # type: ignore[no-any-return]
        if not isinstance(value, Tensor):
            try:
                number = value if type(value) in NUMBER_TYPES else to_number(value)
            except Mismatch:
                raise TypeError(f"can't assign a {type(value).__name__} to a tensor; make it a tensor first") from None
            if self._layout_.dtype in dtypes.HALVES:
                # Here alone PyTorch lets a number overflow, and `scores[mask] = -1e9` relies on that.
                value = self.new_full((), number, dtype=dtypes.float64).to(self.dtype)
            elif indices:
                value = self.new_full((), number)
            else:
                view.fill_(number)
                return None
        # Leading sizes of 1 may exceed the destination's dimensions, as in NumPy.
        shape = value._layout_.shape
        if shape and shape[0] == 1 and not value._keys_ & keys.NESTED and (indices or len(shape) > view._layout_.ndim):
            value = value.view(shape[next((dim for dim, size in enumerate(shape) if size != 1), len(shape)) :])
        if indices:
            try:
                view.index_put_(indices, value)
            except IndexError as error:
                renumber_dimension(error, _original_dims(self, index))
                raise
        elif not shape and view._layout_.ndim:
            view.fill_(value)
        else:
            view.copy_(value)
        return None

    def __delitem__(self, index: object) -> None:
        raise TypeError("a tensor does not support deleting items")

    def nonzero(self, *, as_tuple: bool = False) -> Any:
        """The coordinates of the nonzero elements: a row for each, or with `as_tuple` a tensor for each dimension."""
        return finding.nonzero(self, as_tuple=True) if as_tuple else finding.nonzero(self)

    def unique(
        self, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
    ) -> Any:
        """The distinct elements, or slices along `dim`: see `rushlight.unique`."""
        return finding.unique(self, sorted, return_inverse, return_counts, dim)

    def unique_consecutive(
        self, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
    ) -> Any:
        """One of each run of equal elements, or slices along `dim`: see `rushlight.unique_consecutive`."""
        return finding.unique_consecutive(self, return_inverse, return_counts, dim)


def _select(tensor: Tensor, dim: int, index: int) -> Tensor:
    """The arguments' types are known here, so there is no need to pass through an entry."""
    key_set, select = tensor._keys_ | modes.keys, ops.aten.select.int
    view: Tensor = (select._fused.get(key_set) or fuse(select, key_set))(tensor, dim, index)
    return view


def _slice(tensor: Tensor, dim: int, start: Any, stop: Any, step: Any) -> Tensor:
    if type(step) is int and step and type(start) in _BOUND_TYPES and type(stop) in _BOUND_TYPES:
        key_set, slice_ = tensor._keys_ | modes.keys, ops.aten.slice.Tensor
        view: Tensor = (slice_._fused.get(key_set) or fuse(slice_, key_set))(tensor, dim, start, stop, step)
        return view
    if step == 0:
        raise ValueError("slice step cannot be zero")
    start, stop, step = (
        int(each) if type(each) is bool else each for each in (start, stop, step)
    )  # No schema takes a bool here.
    return aten.slice(tensor, dim, start, stop, step)


def _apply_basic(tensor: Tensor, index: object) -> tuple[Tensor | None, list[Tensor | None]]:
    """The view that the integers, slices and Nones pick, and the tensors that are left to index it.

    There is no view if the index has a part that overrides the call.
    """
    items = index if type(index) is tuple else (index,) if type(index) is slice else _as_items(index)
    used = 0
    for item in items:
        if type(item) is int or type(item) is slice:
            used += 1
        elif type(item) not in _BASIC_TYPES:
            if is_overridden(items):
                return None, []
            items = tuple(map(_canonical, items))
            used = sum(map(_dimensions_used, items))
            break
    spare = tensor._layout_.ndim - used
    if spare < 0:
        raise IndexError(f"too many indices for tensor of dimension {tensor._layout_.ndim}: got {used}")

    indices: list[Tensor | None] = []
    dim = covered = 0  # `covered` counts the dimensions that `indices` stands for
    shift = 0  # what turns a dimension of the view so far into that of the indexed tensor
    for item in items:
        if type(item) is int:
            try:
                tensor = _select(tensor, dim, item)
            except IndexError as error:
                renumber_dimension(error, {dim: dim + shift})
                raise
            shift += 1
        elif type(item) is slice:
            start, stop, step = item.start, item.stop, item.step
            if step is not None or start is not None or stop is not None or len(items) == 1:
                whole, tensor = tensor, _slice(tensor, dim, start, stop, 1 if step is None else step)
                if not dim and tensor._layout_.ndim > whole._layout_.ndim:  # A ragged bound has added the batch.
                    dim, shift = 1, shift - 1
            dim += 1
        elif item is None:
            tensor, dim, shift = tensor.unsqueeze(dim), dim + 1, shift - 1
        elif item is ...:
            dim += spare
        else:
            if isinstance(item, bool):  # A bool adds a dimension, whose one element is taken or not.
                tensor, item = tensor.unsqueeze(dim), aten.zeros(int(item), dtype=dtypes.int64, device=tensor.device)
                shift -= 1
            indices += [*[None] * (dim - covered), item]
            covered = dim = dim + _dimensions_used(item)
    return tensor, indices


def _original_dims(tensor: Tensor, index: object) -> dict[int, int]:
    """For each dimension of the view that `_apply_basic` gives, which of the tensor's it is."""
    items = [_canonical(item) for item in _as_items(index)]
    spare = tensor._layout_.ndim - sum(map(_dimensions_used, items))
    originals, dim, original = {}, 0, 0
    for item in items:
        if type(item) is int:
            original += 1
        elif item is None or isinstance(item, bool):
            dim += 1
        else:
            for _ in range(spare if item is ... else _dimensions_used(item)):
                originals[dim] = original
                dim, original = dim + 1, original + 1
    return originals


def _as_items(index: Any) -> tuple[Any, ...]:
    """A short list that holds more than numbers is taken as a tuple, as PyTorch still takes it."""
    is_short_list = isinstance(index, list) and len(index) < _LONGEST_IMPLICIT_TUPLE
    nested = (Tensor, list, tuple, np.ndarray, slice, type(None), type(...))
    if isinstance(index, tuple) or (is_short_list and any(isinstance(item, nested) for item in index)):
        return tuple(index)
    return (index,)


def _canonical(item: Any) -> Any:
    """One part of an index as a basic one, a bool, or a tensor with dimensions."""
    if type(item) in _BASIC_TYPES:
        return item
    if isinstance(item, bool):
        return item
    if isinstance(item, np.ndarray | list | tuple | range):
        item = make_tensor(item, device=cpu)  # The default device may be another than the indexed one.
        item = item if item.dtype in MASK_TYPES or (item.numel() and item._layout_.is_differentiable) else item.long()
    if isinstance(item, Tensor):
        if item.ndim or item._layout_.is_differentiable or (item._keys_ & keys.MAPPED and item.dtype not in MASK_TYPES):
            return item
        return bool(item) if item.dtype in MASK_TYPES else int(item)
    try:
        return operator.index(item)
    except TypeError:
        raise IndexError(
            "only integers, slices (`:`), ellipsis (`...`), None and long or bool tensors are valid indices, "
            f"but got {type(item).__name__}"
        ) from None


def _dimensions_used(item: object) -> int:
    if isinstance(item, Tensor):
        return item.ndim if item.dtype in MASK_TYPES else 1
    return type(item) in (int, slice)
