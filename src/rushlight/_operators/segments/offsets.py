"""Checks of offsets and tables, and the index arithmetic that keeps reference kernels free of loops."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from rushlight._core import dtypes
from rushlight._operators.declare import Array, Layout, NativeCall, Shape


def segment_count(rows: Layout, offsets: Layout) -> int:
    """How many segments `offsets` cuts `rows` into. See Note [Segments]."""
    if offsets.dtype is not dtypes.int64 or offsets.ndim != 1 or not offsets.numel:
        raise RuntimeError(f"expected int64 offsets of shape [B + 1], but got {offsets.dtype}, {list(offsets.shape)}")
    if not rows.ndim:
        raise RuntimeError("expected a tensor of rows, but got one with no dimensions")
    return offsets.numel - 1


def as_matrix(rows: Layout) -> Shape:
    return rows.shape[0], rows.numel // (rows.shape[0] or 1)


def segment_call(name: str, offsets: Layout, *constants: int, **inputs: Layout) -> NativeCall:
    """A kernel that takes the offsets, and then each of the `inputs` as a matrix. A lone column is contiguous."""
    call = NativeCall(name, next(iter(inputs.values())).dtype, *constants).read("offsets", offsets, as_=dtypes.int64)
    for argument, layout in inputs.items():
        shape = as_matrix(layout)
        call.read(argument, layout, shape, "all" if shape[1] == 1 else "rows")
    return call


def ranges(starts: Array | int, lengths: Array) -> Array:
    """For each start, so many consecutive numbers, all in one array."""
    numbers: Array = np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return numbers


def alike(*sizes: Array) -> Iterator[tuple[Array, Shape]]:
    """The places at which each combination of sizes occurs, and that combination. They can share a dense call."""
    order = np.lexsort(sizes)
    ordered = np.stack(sizes, 1)[order]
    changes = np.flatnonzero((ordered[1:] != ordered[:-1]).any(1)) + 1
    for members in np.split(order, changes) if order.size else ():
        yield members, tuple(int(each[members[0]]) for each in sizes)


class Segments:
    """Offsets that are known to cut `total` rows."""

    def __init__(self, offsets: Array, total: int) -> None:
        if (falls := np.flatnonzero(offsets[1:] < offsets[:-1])).size:
            start, end = offsets[falls[0] : falls[0] + 2]
            raise RuntimeError(f"expected offsets that never fall, but component {falls[0]} runs from {start} to {end}")
        if offsets[0] != 0 or offsets[-1] != total:
            raise RuntimeError(f"expected offsets from 0 to {total}, but they run from {offsets[0]} to {offsets[-1]}")
        self.starts, self.lengths = offsets[:-1], np.diff(offsets)

    def reduce(self, operation: np.ufunc, rows: Array, accumulator: type | None = None) -> Array:
        """A row for each segment, of zeros for an empty one."""
        result = np.zeros((len(self.starts), *rows.shape[1:]), accumulator or rows.dtype)
        filled = self.lengths > 0
        result[filled] = operation.reduceat(rows, self.starts[filled], 0, accumulator)
        return result

    def spread(self, values: Array) -> Array:
        return np.repeat(values, self.lengths, 0)

    def rows_of(self, members: Array) -> Array:
        return ranges(self.starts[members], self.lengths[members])


def check_buffers(**buffers: Layout) -> None:
    for name, layout in buffers.items():
        if layout.ndim != 1:
            raise RuntimeError(f"expected a 1-D `{name}`, but got shape {list(layout.shape)}")


def refuse_rows(is_faulty: Array | np.bool_, fault: str) -> None:
    if is_faulty.any():
        raise RuntimeError(f"row {is_faulty.argmax()} of the table {fault}")


def check_blocks(name: str, buffer: Array, starts: Array, sizes: Array, strides: Array) -> None:
    """That each strided block lies within `buffer`. An empty one may be anywhere."""
    refuse_rows((sizes < 0).any(1), "has a negative size")
    # Floats cannot wrap round, and are exact as far as any buffer goes.
    reaches = (sizes - 1.0) * strides
    lowest, highest = starts + reaches.clip(max=0).sum(1), starts + reaches.clip(min=0).sum(1)
    is_outside = (starts < 0) | (starts >= len(buffer)) | (lowest < 0) | (highest >= len(buffer))
    refuse_rows(is_outside & (sizes > 0).all(1), f"reaches outside the {len(buffer)} elements of `{name}`")
