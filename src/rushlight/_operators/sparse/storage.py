"""What a sparse tensor has in place of a run of bytes.

Note [Index tensors]
Operators work from a Pattern, whose arrays no user can reach. The index tensors that a user gave, or has asked for, are
other memory, and may be written by any means, NumPy's too. So once they exist, each use of the pattern first compares
them with what they held, and if they have changed it checks them and makes a new one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from rushlight._core import formats
from rushlight._core.device import cpu
from rushlight._core.keys import below_layers
from rushlight._core.ragged import Integers
from rushlight._core.shapes import Shape
from rushlight._core.sparse_layout import SparseError, sparse_layout
from rushlight._core.tensor import Tensor, adopt, array_of, make_tensor, untracked_alias
from rushlight._operators import aten
from rushlight._operators.sparse.pattern import Pattern


class Indices:
    """One tensor of coordinates, or compressed indices and plain ones. For CSC they are those of the transpose."""

    def __init__(self, shape: Shape, is_compressed: bool, is_coalesced: bool) -> None:
        self.shape, self.is_compressed, self.is_coalesced = shape, is_compressed, is_coalesced
        self.revision = 0  # how often they were found changed
        self._pattern: Pattern | None = None  # None until what was seen has passed the checks
        self._tensors: Sequence[Tensor] = ()
        self._seen: Sequence[Tensor] = ()

    @staticmethod
    def of(pattern: Pattern, is_compressed: bool) -> Indices:
        made = Indices(pattern.shape, is_compressed, pattern.is_coalesced)
        made._pattern = pattern
        return made

    @staticmethod
    def on(tensors: Sequence[Tensor], shape: Shape, is_coalesced: bool) -> Indices:
        made = Indices(shape, len(tensors) == 2, is_coalesced or tensors[-1].shape[-1] < 2)
        made._tensors = [untracked_alias(each, Tensor) for each in tensors]
        made._seen = _copies(tensors)
        return made

    def pattern(self) -> Pattern:
        if self._tensors and self._has_changed():
            self._pattern, self._seen, self.revision = None, _copies(self._tensors), self.revision + 1
        if self._pattern is None and self.is_compressed:
            self._pattern = _checked_compressed(array_of(self._seen[0]), array_of(self._seen[1]), self.shape)
        elif self._pattern is None:
            self._pattern = checked_coordinates(array_of(self._seen[0]), self.shape, self.is_coalesced)
        return self._pattern

    def _has_changed(self) -> bool:
        with below_layers():
            return not all(map(array_of, map(aten._same_indices, self._tensors, self._seen)))

    def arrays(self) -> Sequence[Integers]:
        """What the index tensors hold or would hold, right or wrong, to be read only."""
        if self._tensors:
            return [array_of(each) for each in self._tensors]
        assert self._pattern is not None
        if not self.is_compressed:
            return [self._pattern.coordinates]
        return [
            each.astype(self._pattern.index_type, copy=False) for each in (self._pattern.offsets, self._pattern.columns)
        ]

    def tensors(self) -> Sequence[Tensor]:
        if not self._tensors:
            self._seen = [adopt(each) for each in self.arrays()]
            self._tensors = _copies(self._seen)
        return self._tensors

    def claim(self, is_coalesced: bool) -> None:
        """Say whether coordinates are coalesced. A false claim is refused."""
        self._pattern = checked_coordinates(self.arrays()[0].copy(), self.shape, is_coalesced)
        self.is_coalesced = is_coalesced


def _copies(tensors: Sequence[Tensor]) -> list[Tensor]:
    with below_layers():
        return [untracked_alias(each, Tensor).clone(memory_format=formats.contiguous_format) for each in tensors]


def _check_range(what: str, indices: Integers, size: int) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < size:
        entry = ((indices < 0) | (indices >= size)).argmax()
        raise RuntimeError(
            f"sparse index out of range: entry {entry} has the index {indices[entry]} in {what}, whose size is {size}"
        )


def checked_coordinates(coordinates: Integers, shape: Shape, is_coalesced: bool) -> Pattern:
    for dim, (indices, size) in enumerate(zip(coordinates, shape, strict=True)):
        _check_range(f"dimension {dim}", indices, size)
    pattern = Pattern.at(coordinates, shape, is_coalesced)
    if is_coalesced and not (rises := pattern.keys[1:] > pattern.keys[:-1]).all():
        raise RuntimeError(
            f"sparse indices out of order: the tensor is marked as coalesced, but entry {rises.argmin() + 1} does not "
            "come after the one before it. Make the tensor without that mark, and call coalesce()."
        )
    return pattern


def _checked_compressed(offsets: Integers, plain: Integers, shape: Shape) -> Pattern:
    if offsets[0] != 0 or offsets[-1] != len(plain):
        raise RuntimeError(
            f"sparse index out of range: expected compressed indices from 0 to the {len(plain)} entries, "
            f"but they run from {offsets[0]} to {offsets[-1]}"
        )
    if (falls := offsets[1:] < offsets[:-1]).any():
        raise RuntimeError(
            f"sparse indices out of order: compressed index {falls.argmax() + 1} is below the one before it"
        )
    _check_range("the dimension that is not compressed", plain, shape[1])
    is_in_order = np.ones(len(plain) + 1, bool)
    is_in_order[1:-1] = plain[1:] > plain[:-1]
    is_in_order[offsets] = True
    if not is_in_order.all():
        raise RuntimeError(
            f"sparse indices out of order: those of each row or column must be sorted and distinct, but entry "
            f"{is_in_order.argmin()} is not. For any order, make a sparse_coo_tensor and convert it."
        )
    return Pattern.compressed(offsets, plain, shape, plain.dtype)


class SparseStorage:
    """Indices and values. Aliases with no history, such as `detach` gives, share it, and so see it get others."""

    __slots__ = ("__weakref__", "indices", "is_filled", "is_part", "revision", "values")
    device, readonly, address, nbytes = cpu, False, 0, 0

    def __init__(self, indices: Indices, values: Tensor) -> None:
        self.hold(indices, values)
        self.is_part = False  # It was taken from another sparse tensor, which could not follow it to other indices.

    def hold(self, indices: Indices, values: Tensor) -> None:
        self.indices, self.values = indices, untracked_alias(values, Tensor)
        self.revision = indices.revision  # the one that the tensor's history is about
        self.is_filled = False  # see Note [Sparse gradients of dense tensors]

    def parts(self) -> list[Tensor]:
        """The tensors whose memory a user can reach."""
        return [self.values, *self.indices._tensors]

    @property
    def memory(self) -> NoReturn:
        raise SparseError("a sparse tensor has no one run of memory. Call to_dense(), or take its values and indices.")

    def __deepcopy__(self, memo: object) -> SparseStorage:
        with below_layers():
            return SparseStorage(Indices.of(self.indices.pattern(), self.indices.is_compressed), self.values.clone())


def storage_of(tensor: Tensor) -> SparseStorage:
    storage: Any = tensor._storage_
    if type(storage) is not SparseStorage:
        raise SparseError(f"expected a sparse tensor, but got one with the layout {tensor.layout}")
    return storage


def tensor_on(storage: SparseStorage, kind: formats.layout) -> Tensor:
    shape = storage.indices.shape[:: -1 if kind is formats.sparse_csc else 1]
    return make_tensor(storage, 0, sparse_layout((*shape, *storage.values.shape[1:]), storage.values.dtype, kind))
