"""How a tensor reads its storage: shape, strides and dtype, as one immutable value.

Layouts are interned, so the identity of a call's layouts is a cheap key to all that was worked out
for the last call like it. The offset is kept apart, on the tensor, so that every row of a matrix has
the same layout. Equal layouts are nearly always one object, but nothing may rely on that.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rushlight._core import dtypes, formats
from rushlight._core.caches import remember
from rushlight._core.ragged import first_ragged
from rushlight._core.shapes import Shape, Size

if TYPE_CHECKING:
    from numpy.typing import NDArray

MOST_DIMS = 64  # NumPy's limit
_MOST_BYTES = 2**63 - 1
_MOST_INTERNED = 8192

_interned: dict[tuple[Shape, Shape, dtypes.dtype], Layout] = {}


class Layout:
    """Make one with `strided` or `contiguous`. Strides count elements, and may be negative."""

    __slots__ = (
        "dtype",
        "high",
        "is_contiguous",
        "is_dense",
        "is_differentiable",
        "is_half",
        "low",
        "may_overlap",
        "ndim",
        "number_type",
        "numel",
        "shape",
        "size",
        "strides",
    )

    # A RaggedLayout has its own.
    keys, is_nested, kind = 0, False, formats.strided

    def __init__(self, shape: Shape, strides: Shape, dtype: dtypes.dtype, number_type: type | None = None) -> None:
        self.shape, self.strides, self.dtype, self.ndim = shape, strides, dtype, len(shape)
        self.size = tuple.__new__(Size, shape)
        self.number_type = number_type  # set on a Python number that stands in for a tensor
        self.is_differentiable, self.is_half = dtype._category >= dtypes.FLOATING, dtype in dtypes.HALVES

        numel, capacity, low, high, is_contiguous = 1, dtype.itemsize, 0, 1, True
        for size, stride in zip(reversed(shape), reversed(strides), strict=True):
            if size < 0:
                raise RuntimeError(f"expected no negative dimension, but got shape {list(shape)}")
            if size > 1:
                is_contiguous = is_contiguous and stride == numel
                capacity *= size
                if stride < 0:
                    low += (size - 1) * stride
                else:
                    high += (size - 1) * stride
            numel *= size
        if max(capacity, (high - low) * dtype.itemsize, *map(abs, strides)) > _MOST_BYTES:
            raise RuntimeError(f"the storage size overflows for shape {list(shape)} and strides {list(strides)}")
        if len(shape) > MOST_DIMS:
            raise RuntimeError(f"expected at most {MOST_DIMS} dimensions, but got {len(shape)}")

        self.numel = numel
        self.is_contiguous = is_contiguous or not numel
        # The bytes that it spans, counted from the first element.
        self.low, self.high = (low * dtype.itemsize, high * dtype.itemsize) if numel else (0, 0)
        self.may_overlap = not self.is_contiguous and _may_overlap(shape, strides)
        # Whether it is a permutation of a contiguous layout.
        self.is_dense = self.is_contiguous or (not self.may_overlap and low == 0 and high == numel)

    def with_dtype(self, dtype: dtypes.dtype) -> Layout:
        return strided(self.shape, self.strides, dtype)

    def permuted(self, dims: Sequence[int]) -> Layout:
        return strided(tuple(self.shape[dim] for dim in dims), tuple(self.strides[dim] for dim in dims), self.dtype)

    def same_geometry(self, other: Layout) -> bool:
        """Whether each index means the same place in both. The stride of a size of 1 means nothing."""
        if self.shape != other.shape or self.dtype is not other.dtype:
            return False
        return all(n < 2 or a == b for n, a, b in zip(self.shape, self.strides, other.strides, strict=True))

    def model(self) -> Layout:
        """The layout whose order in memory a copy follows."""
        return self

    def repeated_dims(self) -> list[int]:
        return [dim for dim, size in enumerate(self.shape) if size > 1 and not self.strides[dim]]

    def overlaps_itself(self) -> bool:
        """Whether two indices share an element. Unlike `may_overlap`, this is exact."""
        if not self.may_overlap:
            return False
        if self.numel * self.dtype.itemsize > self.high - self.low:
            return True
        return len(np.unique(self.places())) < self.numel

    def places(self) -> NDArray[np.int64]:
        """Each element's distance from the first, in elements."""
        places = np.zeros((), np.int64)
        for size, stride in zip(self.shape, self.strides, strict=True):
            places = np.add.outer(places, np.arange(size) * stride)
        return places

    def __repr__(self) -> str:
        return f"Layout(shape={self.shape}, strides={self.strides}, dtype={self.dtype})"


def _may_overlap(shape: Shape, strides: Shape) -> bool:
    """False if each stride, from the smallest up, steps past all that the smaller ones reach."""
    reach = 0
    for stride, size in sorted(zip(map(abs, strides), shape, strict=True)):
        if size > 1 and stride <= reach:
            return True
        reach += (size - 1) * stride
    return False


def strided(shape: Shape, strides: Shape, dtype: dtypes.dtype) -> Layout:
    key = (shape, strides, dtype)
    return _interned.get(key) or _new_layout(shape, strides, dtype)


def _new_layout(shape: Shape, strides: Shape, dtype: dtypes.dtype) -> Layout:
    if first_ragged((*strides, *shape)) is not None:
        from rushlight._core.ragged_layout import ragged_strided  # which extends this module

        return ragged_strided(shape, strides, dtype)
    return remember(_interned, (shape, strides, dtype), Layout(tuple(shape), tuple(strides), dtype), _MOST_INTERNED)


def contiguous(shape: Sequence[int], dtype: dtypes.dtype) -> Layout:
    if first_ragged(shape) is not None:
        from rushlight._core.ragged_layout import packed

        return packed(tuple(shape), tuple(range(len(shape))), dtype)
    strides, step = [], 1
    for size in reversed(shape):
        strides.append(step)
        step *= size or 1
    return strided(tuple(shape), tuple(reversed(strides)), dtype)


NUMBER_LAYOUTS = {kind: Layout((), (), dtype, kind) for kind, dtype in dtypes.OF_PYTHON_TYPE.items()}
