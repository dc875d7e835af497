"""A layout's bytes as runs, for memory that is reached one stretch at a time."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from rushlight._core.layout import Layout, strided

# Moving this many needless bytes costs less than another call.
_WIDEST_GAP = 1024


class Runs(NamedTuple):
    """Stretches of `length` bytes that hold all the elements, and that repeat along `dims`, the innermost first."""

    length: int
    dims: tuple[int, ...]
    has_gaps: bool  # whether a run holds more than the elements

    def starts(self, layout: Layout, offset: int) -> Iterator[int]:
        steps = [(abs(layout.strides[dim]) * layout.dtype.itemsize, layout.shape[dim]) for dim in reversed(self.dims)]
        places = itertools.product(*(range(0, step * size, step) for step, size in steps))
        return (sum(place, offset + layout.low) for place in places)

    def packed(self, layout: Layout) -> Layout:
        """The layout with its runs side by side. An element's gap is kept, so that kernels walk it as before."""
        strides, step = list(layout.strides), self.length // layout.dtype.itemsize + 1
        for dim in self.dims:
            strides[dim] = step if strides[dim] > 0 else -step
            step *= layout.shape[dim]
        return strided(layout.shape, tuple(strides), layout.dtype) if self.dims else layout


@functools.lru_cache(maxsize=1024)
def runs_of(layout: Layout) -> Runs:
    if layout.is_dense:
        return Runs(layout.high, (), has_gaps=False)
    steps = [abs(stride) * layout.dtype.itemsize for stride in layout.strides]
    dims = sorted((dim for dim, size in enumerate(layout.shape) if size > 1 and steps[dim]), key=steps.__getitem__)
    length, has_gaps = layout.dtype.itemsize, False
    while dims and steps[dims[0]] - length <= _WIDEST_GAP:
        dim = dims.pop(0)
        has_gaps |= steps[dim] > length
        length += (layout.shape[dim] - 1) * steps[dim]
    if length * math.prod(layout.shape[dim] for dim in dims) > layout.high - layout.low:  # The runs overlap.
        return Runs(layout.high - layout.low, (), has_gaps=True)
    return Runs(length, tuple(dims), has_gaps)
