"""Views of some of a tensor's elements."""

from __future__ import annotations

import itertools

from rushlight._autograd.views import restride
from rushlight._core.layout import strided
from rushlight._core.shapes import replaced, without, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.declare import Layout, Shape, composite, pieces, view

_MOST_PIECES = 2**28


def _existing_dim(self: Layout, dim: int, error: type[Exception] = IndexError) -> int:
    if not self.ndim:
        raise error("expected a tensor with at least 1 dimension, but got a 0-dim tensor")
    return wrap_dim(dim, self.ndim)


@view("select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)", scatter=True, dims="dim")
def select(self: Layout, dim: int, index: int) -> tuple[Layout, int]:
    """A view of the elements at `index` along `dim`, without that dimension."""
    dim = _existing_dim(self, dim)
    size = self.shape[dim]
    if not -size <= index < size:
        raise IndexError(f"index {index} is out of bounds for dimension {dim} with size {size}")
    return strided(replaced(self.shape, dim), replaced(self.strides, dim), self.dtype), index % size * self.strides[dim]


@view(
    "slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor(a)",
    scatter=True,
    expose="",
    dims="dim",
)
def slice_(self: Layout, dim: int, start: int | None, end: int | None, step: int) -> tuple[Layout, int]:
    """A view of `start:end:step` along `dim`, as Python slices a list. The step may be negative."""
    dim = _existing_dim(self, dim)
    if step == 0:
        raise RuntimeError("the step of a slice cannot be zero")
    # `range(size)[start:end:step]` would do, but it takes no symbolic sizes.
    size, stride = self.shape[dim], self.strides[dim]
    first, last = (0, size) if step > 0 else (size - 1, -1)
    lowest, highest = (first, last) if step > 0 else (last, first)

    def clamped(bound: int) -> int:
        return max(bound + size, lowest) if bound < 0 else min(bound, highest)

    start, end = first if start is None else clamped(start), last if end is None else clamped(end)
    length = max(-((start - end) // step), 0)
    step = step if length > 1 or abs(stride * step) < 2**56 else 1
    layout = strided(replaced(self.shape, dim, length), replaced(self.strides, dim, stride * step), self.dtype)
    return layout, max(start, 0) * stride


@composite(
    "slice_inverse(Tensor(a) self, Tensor src, int dim=0, SymInt? start=None, SymInt? end=None, "
    "SymInt step=1) -> Tensor(a)",
    dims="dim",
)
def slice_inverse(self: Tensor, src: Tensor, dim: int, start: int | None, end: int | None, step: int) -> Tensor:
    """The tensor that `input` is a slice of, as a view of `input`. `src` says how that tensor lies."""
    return restride(self, src._layout_, src._offset_ - self._offset_)


@view("diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)", scatter=True, dims="dim1 dim2")
def diagonal(self: Layout, offset: int, dim1: int, dim2: int) -> tuple[Layout, int]:
    """A view of a diagonal of the planes `dim1` by `dim2`, `offset` above the main one, as a last dimension."""
    rows, columns = wrap_dim(dim1, self.ndim), wrap_dim(dim2, self.ndim)
    if rows == columns:
        raise RuntimeError(f"expected two different dimensions, but got {dim1} and {dim2}")
    row, column = max(-offset, 0), max(offset, 0)
    size = max(0, min(self.shape[rows] - row, self.shape[columns] - column))
    shape = (*without(self.shape, rows, columns), size)
    steps = (*without(self.strides, rows, columns), self.strides[rows] + self.strides[columns])
    return strided(shape, steps, self.dtype), row * self.strides[rows] + column * self.strides[columns] if size else 0


def piece_count(count: int) -> int:
    """An expanded or empty tensor can be cut into more views than there is memory to describe."""
    if count > _MOST_PIECES:
        raise RuntimeError(f"can't allocate memory for {count} views")
    return count


def _join(grads: list[Tensor], dim: int) -> Tensor:
    return aten.cat(grads, dim)


@pieces(
    "split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]",
    piece=slice_,
    derivative={"self": _join},
    dims="dim",
)
def split(self: Layout, split_size: int, dim: int) -> list[Shape]:
    """Views of `split_size` elements each along `dim`, the last perhaps fewer; or of the sizes in a list."""
    size = self.shape[_existing_dim(self, dim, RuntimeError)]
    if split_size < 0 or (split_size == 0 and size):
        raise RuntimeError(f"expected a positive split_size for a dimension of size {size}, but got {split_size}")
    count = piece_count(-(-size // split_size) if size else 1)
    return [(dim, index * split_size, (index + 1) * split_size, 1) for index in range(count)]


@pieces(
    "split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]",
    piece=slice_,
    derivative={"self": _join},
    dims="dim",
)
def split_with_sizes(self: Layout, split_sizes: Shape, dim: int) -> list[Shape]:
    """Views of the given sizes along `dim`, which they must add up to."""
    size = self.shape[_existing_dim(self, dim, RuntimeError)]
    if sum(split_sizes) != size or min(split_sizes, default=0) < 0:
        raise RuntimeError(f"expected sizes of at least 0 that sum to {size}, but got {list(split_sizes)}")
    ends = itertools.accumulate(split_sizes)
    return [(dim, end - length, end, 1) for length, end in zip(split_sizes, ends, strict=True)]


@pieces(
    "unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]",
    piece=select,
    derivative={"self": lambda grads, dim: aten.stack(grads, dim)},
    dims="dim",
)
def unbind(self: Layout, dim: int) -> list[Shape]:
    """A view for each index along `dim`, without that dimension."""
    return [(dim, index) for index in range(piece_count(self.shape[_existing_dim(self, dim)]))]
