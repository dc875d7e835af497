"""`Tensor(...)` and its like, and copies of tensors for `copy` and `pickle`."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from rushlight._api.construction import from_data_or_sizes, tensor
from rushlight._api.conversion import up_to_date, values_of
from rushlight._api.subclassing import leaf_of
from rushlight._core import dtypes, keys
from rushlight._core.device import device as Device
from rushlight._core.dtypes import dtype as DType
from rushlight._core.layout import contiguous, strided
from rushlight._core.storage import MetaStorage, Storage, check_within
from rushlight._core.subclasses import copy_attributes, state_of
from rushlight._core.tensor import Tensor, is_wrapper, make_tensor


def _bytes(storage: object, start: int, end: int, key_set: int) -> Tensor:
    return make_tensor(storage, start, contiguous((end - start,), dtypes.uint8), key_set & keys.BACKENDS)


def _rebuild(
    kind: type[Tensor],
    memory: Any,
    dtype: DType,
    geometry: tuple[Sequence[int], Sequence[int], int],
    bits: int,
    requires_grad: bool,
    device: str | None = None,
) -> Tensor:
    """What a pickled tensor calls. Pickles hold this name and these arguments, so neither may change."""
    shape, strides, offset = geometry
    layout = strided(tuple(shape), tuple(strides), dtype)
    storage = MetaStorage(memory) if isinstance(memory, int) else Storage.borrow(np.frombuffer(memory, np.uint8).copy())
    check_within(layout, offset * dtype.itemsize, storage.nbytes)
    backend = keys.META if isinstance(memory, int) else keys.CPU
    if device is not None:
        moved = up_to_date(_bytes(storage, 0, storage.nbytes, backend).to(device))
        storage, backend = moved._storage_, moved._keys_ & keys.BACKENDS
    tensor_keys = backend | keys.CONJUGATE * (bits & 1) | keys.NEGATIVE * (bits >> 1 & 1)
    return leaf_of(make_tensor(storage, offset * dtype.itemsize, layout, tensor_keys), kind, requires_grad)


_rebuild.__module__ = "rushlight._api.construction"


def _rebuild_wrapper(
    kind: type[Tensor],
    dtype: DType,
    geometry: tuple[Sequence[int], Sequence[int], int],
    device: Device,
    requires_grad: bool,
) -> Tensor:
    """As `_rebuild`, for a wrapper subclass, whose elements are among its attributes."""
    return Tensor._make_wrapper_subclass(kind, *geometry, dtype=dtype, device=device, requires_grad=requires_grad)


def _copy_of_storage(tensor: Tensor) -> Any:
    storage = tensor._storage_
    if is_wrapper(tensor):
        return copy.copy(storage)
    if not tensor._layout_.has_strides:
        return copy.deepcopy(storage)
    return _bytes(storage, 0, storage.nbytes, tensor._keys_).clone()._storage_


class CopyingMethods(Tensor):
    __slots__ = ()

    def __new__(cls, *data_or_sizes: Any, device: Device | str | None = None) -> Self:
        """A tensor of the default dtype: from a sequence, or uninitialised from sizes. A tensor is aliased."""
        if len(data_or_sizes) == 1 and isinstance(data_or_sizes[0], Tensor):
            return data_or_sizes[0].as_subclass(cls)
        made = from_data_or_sizes("Tensor", data_or_sizes, dtypes.get_default_dtype(), device)
        return leaf_of(made, cls, False)

    def new(self, *data_or_sizes: object, device: Device | str | None = None) -> Tensor:
        """As `Tensor(...)`, with this tensor's dtype and device."""
        return from_data_or_sizes("new", data_or_sizes, self.dtype, device or self.device)

    def new_tensor(
        self,
        data: object,
        *,
        dtype: DType | None = None,
        device: Device | str | None = None,
        requires_grad: bool = False,
    ) -> Tensor:
        """A new leaf with a copy of `data`, by default with this tensor's dtype and device."""
        return tensor(data, dtype=dtype or self.dtype, device=device or self.device, requires_grad=requires_grad)

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        """Tensors that share a storage have copies that share one."""
        if not self.is_leaf:
            raise RuntimeError(
                "only leaf tensors, made by the user and not by operators, support deepcopy; detach() it first"
            )
        key = ("storage", id(self._storage_))
        if key not in memo:
            memo[key] = (self._storage_, _copy_of_storage(self))  # The original is kept, so that its id is not reused.
        tensor_keys = self._keys_ & keys.OF_MEMORY & ~(keys.FOREIGN | keys.SNAPSHOT)
        plain = make_tensor(memo[key][1], self._offset_, self._layout_, tensor_keys)
        memo[id(self)] = made = leaf_of(plain, type(self), self.requires_grad)
        made._grad = copy.deepcopy(self.grad, memo)
        copy_attributes(self, made, Tensor, lambda attributes: copy.deepcopy(attributes, memo))
        return made

    def __copy__(self) -> Self:
        made = leaf_of(self, type(self), self.requires_grad)
        copy_attributes(self, made, Tensor)
        return made

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        if is_wrapper(self):
            place = (self._layout_.shape, self._layout_.strides, self.storage_offset())
            description = (type(self), self._layout_.dtype, place, self.device, self.requires_grad)
            return _rebuild_wrapper, description, state_of(self, Tensor)
        layout = self._layout_
        if not layout.has_strides:
            from rushlight._api.sparse import parts_of, rebuild

            may_densify = bool(self._keys_ & keys.MAY_DENSIFY)
            return (
                rebuild,
                (type(self), layout.kind, parts_of(self), layout.shape, self.requires_grad, may_densify),
                state_of(self, Tensor),
            )
        start, end = (self._offset_ + layout.low, self._offset_ + layout.high) if layout.numel else (0, 0)
        memory = end - start if self.is_meta else values_of(_bytes(self._storage_, start, end, self._keys_)).tobytes()
        geometry = (layout.shape, layout.strides, -layout.low // layout.dtype.itemsize)
        lazy_bits = (1 if self.is_conj() else 0) | (2 if self.is_neg() else 0)
        where = (str(self.device),) if self._keys_ & keys.DEVICES else ()
        arguments = (type(self), memory, layout.dtype, geometry, lazy_bits, self.requires_grad, *where)
        return _rebuild, arguments, state_of(self, Tensor)
