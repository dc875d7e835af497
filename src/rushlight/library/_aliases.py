"""Which tensors really share memory, whatever a schema says."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core.tensor import Tensor


def shares_memory(tensor: Tensor, others: Sequence[Tensor]) -> bool:
    """By address too, since a kernel may pass memory through NumPy and so give it a second storage."""
    own = tensor._storage_
    start = tensor.data_ptr() if own.address else 0  # which stays 0 for an empty tensor, and for one with no data
    for other in others:
        storage = other._storage_
        if storage is own or (start and storage.address and 0 <= start - storage.address < storage.nbytes):
            return True
    return False


def overlap_each_other(tensors: Sequence[Tensor]) -> bool:
    filled = [each for each in tensors if each.numel()]
    return any(shares_memory(each, filled[:index] + filled[index + 1 :]) for index, each in enumerate(filled))
