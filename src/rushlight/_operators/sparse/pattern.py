"""Which elements of a sparse tensor are stored.

A pattern has been checked and never changes, so tensors share it, and whatever is worked out from it is kept.
An entry's *key* is its place in the row-major order of the sparse dimensions.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rushlight._core import dtypes
from rushlight._core.keys import below_layers
from rushlight._core.lazy import cached_property
from rushlight._core.ragged import Integers, running_total
from rushlight._core.shapes import Shape
from rushlight._core.tensor import adopt, array_of
from rushlight._dispatch.call import tensors_in
from rushlight._operators import aten
from rushlight._operators.sparse.keys import places_in

_Value = TypeVar("_Value")

_MERGING_GAIN = 8  # A step of a merge costs about this much less than a binary search.


class Merging(NamedTuple):
    """How a pattern's entries become those of its coalesced twin. The arrays are None if they are the same already."""

    pattern: Pattern
    places: Integers | None  # for each old entry, the new one that it adds to
    firsts: Integers | None  # for each new entry, the first of its old ones


class Grouping(NamedTuple):
    """A pattern's entries, grouped by their coordinates along some dimensions."""

    groups: Pattern  # coalesced, over those dimensions
    order: Integers  # the entries, group after group
    offsets: Integers  # where each group starts in that order, and where the last ends


class Pattern:
    """It is made from one of three forms, and finds the others when they are asked for.

    A coalesced one has its entries in the order of their keys, and no key twice.
    """

    def __init__(self, shape: Shape, count: int, is_coalesced: bool, **forms: Any) -> None:
        self.shape, self.ndim, self.count, self.is_coalesced = shape, len(shape), count, is_coalesced or count < 2
        self.index_type: Any = np.int64  # of the compressed indices that a user is shown
        self._derived: dict[Hashable, Any] = {}
        vars(self).update(forms)

    @staticmethod
    def at(coordinates: Integers, shape: Shape, is_coalesced: bool = False) -> Pattern:
        return Pattern(shape, coordinates.shape[1], is_coalesced, coordinates=coordinates)

    @staticmethod
    def with_keys(keys: Integers, shape: Shape, is_coalesced: bool = True) -> Pattern:
        return Pattern(shape, len(keys), is_coalesced, keys=keys)

    @staticmethod
    def compressed(offsets: Integers, columns: Integers, shape: Shape, index_type: Any = np.int64) -> Pattern:
        offsets, columns = offsets.astype(np.int64, copy=False), _narrowed(columns, shape[1])
        return Pattern(shape, len(columns), True, offsets=offsets, columns=columns, index_type=index_type)

    @cached_property
    def coordinates(self) -> Integers:
        """A row for each dimension, and a column for each entry."""
        with below_layers():
            coordinates = array_of(aten.empty(self.ndim, self.count, dtype=dtypes.int64, device="cpu"))
        if "keys" not in vars(self):
            coordinates[0], coordinates[1] = np.repeat(np.arange(self.shape[0]), np.diff(self.offsets)), self.columns
        elif self.ndim and self.count:
            coordinates[-1] = self.keys
            for dim in range(self.ndim - 1, 0, -1):
                np.floor_divide(coordinates[dim], self.shape[dim], out=coordinates[dim - 1])
                (coordinates[dim],) = _on_arrays(
                    aten.sub, coordinates[dim], coordinates[dim - 1], alpha=self.shape[dim]
                )
        return coordinates

    @cached_property
    def keys(self) -> Integers:
        return self._keys_along(range(self.ndim))

    @cached_property
    def offsets(self) -> Integers:
        """For a coalesced matrix: the entry at which each row starts, and then their number."""
        return running_total(np.bincount(self.coordinates[0], minlength=self.shape[0]))

    @cached_property
    def columns(self) -> Integers:
        return _narrowed(self.coordinates[1], self.shape[1])

    @cached_property
    def merging(self) -> Merging:
        """Only for a pattern that is not coalesced, or it would refer to itself."""
        if (self.keys[1:] > self.keys[:-1]).all():
            return Merging(Pattern.with_keys(self.keys, self.shape), None, None)
        ordered, order = _on_arrays(aten.sort, self.keys)
        keys, firsts, places = _on_arrays(aten._key_runs, ordered, order)
        count = places[order[-1]] + 1
        return Merging(Pattern.with_keys(keys[:count], self.shape), places, firsts[:count])

    def merged(self) -> Merging:
        return Merging(self, None, None) if self.is_coalesced else self.merging

    def derived(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """What `make` gave the first time. It must not refer to this pattern."""
        if key not in self._derived:
            self._derived[key] = make()
        return self._derived[key]  # type: ignore[no-any-return]

    def along(self, dims: Sequence[int]) -> Pattern:
        """The same entries, with only these dimensions and in this order."""
        dims = tuple(dims)
        if dims == tuple(range(self.ndim)):
            return self
        source, way_back = self._derived.get("source", (None, None))
        if dims == way_back and (found := source()) is not None:
            return found  # type: ignore[no-any-return]

        def make() -> Pattern:
            made = Pattern.with_keys(self._keys_along(dims), tuple(self.shape[dim] for dim in dims), False)
            if len(dims) == self.ndim:
                made._derived["source"] = weakref.ref(self), tuple(map(dims.index, range(self.ndim)))
            return made

        return self.derived(dims, make)

    def grouped(self, dims: Sequence[int]) -> Grouping:
        def make() -> Grouping:
            keys = self._keys_along(dims)
            keys, order = (
                (keys, np.arange(self.count)) if (keys[1:] >= keys[:-1]).all() else _on_arrays(aten.sort, keys)
            )
            starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: self.count])
            groups = Pattern.with_keys(keys[starts], tuple(self.shape[dim] for dim in dims))
            return Grouping(groups, order, np.append(starts, self.count))

        return self.derived(("grouped", *dims), make)

    def reshaped(self, shape: Shape) -> Pattern:
        assert math.prod(shape) == math.prod(self.shape)
        return self.derived(("shape", shape), lambda: Pattern.with_keys(self.keys, shape, self.is_coalesced))

    def taken(self, entries: Integers) -> Pattern:
        """Some of the entries, which are given in order."""
        return Pattern.with_keys(self.keys[entries], self.shape, self.is_coalesced)

    def equals(self, other: Pattern) -> bool:
        is_alike = (self.shape, self.is_coalesced) == (other.shape, other.is_coalesced)
        return self is other or (is_alike and np.array_equal(self.keys, other.keys))

    def find(self, other: Pattern) -> Integers:
        """For each entry of the other, its place in this coalesced pattern, or else the number of entries here."""
        if other.is_coalesced and other.count * _MERGING_GAIN > self.count:
            return _on_arrays(aten._merge_keys, self.keys, other.keys)[1]
        return places_in(self.keys, other.keys)

    def union(self, other: Pattern) -> Pattern:
        """Of two coalesced patterns. It is this one if the other adds nothing, and likewise for `intersection`."""
        if other is self:
            return self
        keys, places = _on_arrays(aten._merge_keys, self.keys, other.keys)
        added = np.count_nonzero(places == self.count)
        return Pattern.with_keys(keys[: self.count + added], self.shape) if added else self

    def intersection(self, other: Pattern) -> Pattern:
        if other is self or (is_shared := other.find(self) < other.count).all():
            return self
        return Pattern.with_keys(self.keys[is_shared], self.shape)

    def _keys_along(self, dims: Sequence[int]) -> Integers:
        keys = self.coordinates[dims[0]] if dims else np.zeros(self.count, np.int64)
        for dim in dims[1:]:
            (keys,) = _on_arrays(aten.add, self.coordinates[dim], keys, alpha=self.shape[dim])
        return keys


def _narrowed(columns: Integers, width: int) -> Integers:
    """Products are bound by the bytes that they read, so their kernels take 32-bit columns."""
    return columns.astype(np.int32 if width <= 2**31 else np.int64, copy=False)


def _on_arrays(operator: Callable[..., Any], *arrays: Integers, **options: int) -> list[Integers]:
    """An operator's results. Unlike NumPy's, they take memory that is in use already, and so cost no page faults."""
    with below_layers():
        return [array_of(each) for each in tensors_in(operator(*map(adopt, arrays), **options))]
