"""How a tensor reads its storage: shape, strides and dtype, as one immutable value.

Layouts are interned, so the identity of a call's layouts is a cheap key to all that was worked out
for the last call like it. The offset is kept apart, on the tensor, so that every row of a matrix has
the same layout. Equal layouts are nearly always one object, but nothing may rely on that.

native/runtime/layouts.cpp makes the ordinary dense layouts, by filling the same slots with the same values.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rushlight import _native
from rushlight._core import dtypes, formats
from rushlight._core.caches import remember
from rushlight._core.ragged import Ragged, first_ragged
from rushlight._core.shapes import Shape, Size
from rushlight._core.symbolic import SymbolicInt

if TYPE_CHECKING:
    from numpy.typing import NDArray

MOST_DIMS = 64  # NumPy's limit
_MOST_BYTES = 2**63 - 1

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

    # A RaggedLayout and a SparseLayout have their own. Without strides, the storage says where the elements are.
    keys, is_nested, kind, has_strides = 0, False, formats.strided, True

    def __init__(self, shape: Shape, strides: Shape, dtype: dtypes.dtype, number_type: type | None = None) -> None:
        self._describe(shape, strides, dtype)
        self.number_type = number_type  # It is set on a Python number that stands in for a tensor.
        capacity = dtype.itemsize * math.prod(size or 1 for size in shape)
        span = dtype.itemsize * (
            1 + sum(abs(step) * (size - 1) for size, step in zip(shape, strides, strict=True) if size)
        )
        if max(capacity, span, *map(abs, strides)) > _MOST_BYTES:
            raise RuntimeError(f"the storage size overflows for shape {list(shape)} and strides {list(strides)}")
        self._measure()

    def _describe(self, shape: Shape, strides: Shape, dtype: dtypes.dtype) -> None:
        if any(size < 0 for size in shape):
            raise RuntimeError(f"expected no negative dimension, but got shape {list(shape)}")
        if len(shape) > MOST_DIMS:
            raise RuntimeError(f"expected at most {MOST_DIMS} dimensions, but got {len(shape)}")
        dtypes.check_has_tensors(dtype)
        self.shape, self.strides, self.dtype, self.ndim = shape, strides, dtype, len(shape)
        self.size, self.number_type = tuple.__new__(Size, shape), None
        self.is_differentiable, self.is_half = dtype._category >= dtypes.FLOATING, dtype in dtypes.HALVES

    def _measure(self) -> None:
        shape, strides, dtype = self.shape, self.strides, self.dtype
        numel, low, high, is_contiguous = 1, 0, 1, True
        for size, stride in zip(reversed(shape), reversed(strides), strict=True):
            if size > 1:
                is_contiguous = is_contiguous and stride == numel
                if stride < 0:
                    low += (size - 1) * stride
                else:
                    high += (size - 1) * stride
            numel *= size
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


class SymbolicLayout(Layout):
    """A layout with symbolic sizes. It is measured only when asked, since that adds guards to the tape."""

    __slots__ = ()

    def __init__(self, shape: Shape, strides: Shape, dtype: dtypes.dtype) -> None:
        self._describe(shape, strides, dtype)

    def __getattr__(self, name: str) -> Any:
        if name == "numel":
            return math.prod(reversed(self.shape))
        self._measure()
        return object.__getattribute__(self, name)


def strided(shape: Shape, strides: Shape, dtype: dtypes.dtype, /) -> Layout:
    for size in (*strides, *shape):
        if isinstance(size, Ragged):
            from rushlight._core.ragged_layout import ragged_strided  # That module imports this one.

            return ragged_strided(shape, strides, dtype)
        if isinstance(size, SymbolicInt):
            return SymbolicLayout(tuple(shape), tuple(strides), dtype)
    key = (tuple(shape), tuple(strides), dtype)
    return _interned.get(key) or remember(_interned, key, Layout(*key))


def contiguous(shape: Sequence[int], dtype: dtypes.dtype, /) -> Layout:
    if first_ragged(shape) is not None:
        from rushlight._core.ragged_layout import packed

        return packed(tuple(shape), tuple(range(len(shape))), dtype)
    strides, step = [], 1
    for size in reversed(shape):
        strides.append(step)
        step *= size or 1
    return strided(tuple(shape), tuple(reversed(strides)), dtype)


if _native.is_built and not TYPE_CHECKING:
    _scalars = tuple(Layout((), (), each) for each in dtypes.ALL)
    strided, contiguous = _native.runtime.bind_layouts(_scalars, strided, contiguous)

NUMBER_LAYOUTS = {kind: Layout((), (), dtype, kind) for kind, dtype in dtypes.OF_PYTHON_TYPE.items()}
