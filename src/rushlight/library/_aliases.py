"""Which tensors really share memory, whatever a schema says."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.tensor import Tensor, elements_of


def shares_memory(tensor: Tensor, others: Sequence[Tensor]) -> bool:
    """By address too, since a kernel may pass memory through NumPy and so give it a second storage."""
    tensor = elements_of(tensor)
    own = tensor._storage_
    start = tensor.data_ptr() if own.address else 0  # which stays 0 for an empty tensor, and for one with no data
    for storage in (each for other in others for each in _storages_of(other)):
        if storage is own or (start and storage.address and 0 <= start - storage.address < storage.nbytes):
            return True
    return False


def _storages_of(tensor: Tensor) -> list[Any]:
    storage: Any = tensor._storage_
    return [storage] if tensor._layout_.has_strides else [each._storage_ for each in storage.parts()]


def overlap_each_other(tensors: Sequence[Tensor]) -> bool:
    filled = [each for each in tensors if each.numel()]
    return any(shares_memory(each, filled[:index] + filled[index + 1 :]) for index, each in enumerate(filled))
