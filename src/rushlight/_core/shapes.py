"""Arithmetic on shapes and dimension numbers."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, overload

from rushlight._core.ragged import (
    Ragged,
    check_lengths_agree,
    count_elements,
    first_ragged,
    is_all_ones,
    plain,
)

Shape = tuple[int, ...]


class Size(tuple[int, ...]):
    """A tensor's shape: a tuple of ints. A nested tensor's also has ragged sizes."""

    __slots__ = ()
    __module__ = "rushlight"

    def __new__(cls, sizes: Iterable[SupportsIndex] = ()) -> Size:
        listed = [size if isinstance(size, Ragged) else operator.index(size) for size in sizes]
        if first_ragged(listed) is None:
            return tuple.__new__(cls, listed)
        return tuple.__new__(RaggedShape, [size._shown() if type(size) is Ragged else size for size in listed])

    def numel(self) -> int:
        """The number of elements in a tensor of this shape."""
        return math.prod(self)

    @overload
    def __getitem__(self, index: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Size: ...
    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return tuple.__new__(Size, item) if type(item) is tuple else item

    def __add__(self, other: tuple[Any, ...]) -> Size:
        return Size((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: tuple[Any, ...]) -> Size:
        # Any tuple may stand on the left, and only one of ints gives a shape.
        is_shape = isinstance(other, tuple) and all(type(size) is int or isinstance(size, Ragged) for size in other)
        return Size((*other, *self)) if is_shape else NotImplemented

    def __mul__(self, count: SupportsIndex) -> Size:
        return Size(tuple(self) * count)

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


class RaggedShape(Size):
    """A shape with a ragged size. As a whole it equals only one that is ragged alike, so comparing never raises."""

    __slots__ = ()
    __hash__ = Size.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple) and tuple(map(plain, self)) == tuple(map(plain, other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return Size(item) if type(item) is tuple else item

    def numel(self) -> int:
        return count_elements(tuple(map(plain, self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Size, (tuple(self),)


def wrap_dim(dim: int, ndim: int) -> int:
    """`dim` counted from the front. A 0-d tensor accepts 0 and -1, as if it had one dimension."""
    count = ndim or 1
    if not -count <= dim < count:
        raise IndexError(f"Dimension out of range (expected to be in range of [{-count}, {count - 1}], but got {dim})")
    return dim % count


def wrap_dims(dims: Iterable[int], ndim: int) -> tuple[int, ...]:
    wrapped = tuple(wrap_dim(dim, ndim) for dim in dims)
    if len(set(wrapped)) != len(wrapped):
        raise RuntimeError(f"expected each dim at most once, but got {list(wrapped)}")
    return wrapped


def broadcast(*shapes: Sequence[int]) -> Shape:
    result: list[Any] = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for dim, given in enumerate(shape, len(result) - len(shape)):
            size: Any = given if type(given) is int else plain(given)
            if result[dim] == 1 or (size != 1 and is_all_ones(result[dim])):
                result[dim] = size
            elif size not in (1, result[dim]) and not is_all_ones(size):
                if isinstance(size, Ragged) and isinstance(result[dim], Ragged):
                    check_lengths_agree(result[dim], size, dim)
                listed = " and ".join(str(list(each)) for each in shapes)
                raise RuntimeError(
                    f"shapes {listed} do not broadcast: size {result[dim]} must match size {size} at dimension {dim}"
                )
    return tuple(result)


def expands_to(shape: Sequence[int], target: Sequence[int]) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(plain(size) in (1, plain(wanted)) for size, wanted in pairs)


def infer_size(shape: Shape, numel: int) -> Shape:
    """`shape`, with its -1 replaced so that it holds `numel` elements."""
    if shape.count(-1) > 1 or min(shape, default=0) < -1:
        raise RuntimeError(f"expected sizes of at least 0 and at most one -1, but got shape {list(shape)}")
    known = abs(math.prod(shape))
    if -1 in shape and known == numel == 0:
        raise RuntimeError(f"the -1 in shape {list(shape)} is ambiguous for a tensor of 0 elements")
    inferred = tuple(numel // (known or 1) if size == -1 else size for size in shape)
    if math.prod(inferred) != numel:
        raise RuntimeError(f"shape '{list(shape)}' is invalid for input of size {numel}")
    return inferred


def without(values: Sequence[int], *dims: int) -> Shape:
    return tuple(value for dim, value in enumerate(values) if dim not in dims)


def replaced(values: Shape, dim: int, *new: int) -> Shape:
    return (*values[:dim], *new, *values[dim + 1 :])
