"""Where the steps of a batch of sequences go when they are packed. This is index arithmetic, done on the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rushlight._api.construction import from_numpy
from rushlight._core.tensor import Tensor

Indices = NDArray[np.int64]

# Quicksort leaves runs of up to this many elements to a stable sort.
_SHORT_RUN = 16


def on_host(values: Tensor | Sequence[int]) -> Indices:
    return np.array(values.tolist() if isinstance(values, Tensor) else values, np.int64)


def starts_of(counts: Indices) -> Indices:
    """Where each of several runs begins when they lie end to end."""
    return np.cumsum(counts) - counts


def runs(counts: Indices) -> tuple[Indices, Indices]:
    """For each element of runs that lie end to end: which run it is in, and its place there."""
    run = np.arange(len(counts), dtype=np.int64).repeat(counts)
    return run, np.arange(len(run), dtype=np.int64) - starts_of(counts)[run]


def transposed(counts: Indices) -> Indices:
    """How many of the counts exceed 0, 1, 2 and so on. It turns lengths into batch sizes, and those into lengths."""
    return np.bincount(counts)[:0:-1].cumsum(dtype=np.int64)[::-1].copy()


def inverse(permutation: Indices) -> Indices:
    inverted = np.empty_like(permutation)
    inverted[permutation] = np.arange(len(permutation))
    return inverted


def index_for(tensor: Tensor, indices: Indices) -> Tensor:
    """The indices as a tensor on the device of the one that they index."""
    return from_numpy(indices).to(tensor.device)


def checked_batch_sizes(batch_sizes: Tensor, rows: int) -> Indices:
    """Those of a packed sequence, which its user may have put together by hand."""
    sizes = on_host(batch_sizes)
    if sizes.ndim != 1 or not sizes.size or sizes[-1] <= 0 or (sizes[1:] > sizes[:-1]).any() or sizes.sum() != rows:
        raise RuntimeError(
            f"expected a PackedSequence whose batch_sizes are positive, never rise, and sum to its {rows} rows, "
            f"but got {batch_sizes}"
        )
    return sizes


class Packing(NamedTuple):
    """For each packed row: the sequence that it comes from, and its step."""

    batch_sizes: Indices
    sequence: Indices
    step: Indices

    @classmethod
    def of(cls, batch_sizes: Indices, order: Indices | None) -> Packing:
        """`order` lists the sequences from the longest to the shortest, unless they stand so already."""
        step, rank = runs(batch_sizes)
        return cls(batch_sizes, rank if order is None else order[rank], step)

    def rows_end_to_end(self, lengths: Indices) -> Indices:
        """Where each packed row is when the sequences lie end to end."""
        return starts_of(lengths)[self.sequence] + self.step


def longest_first(lengths: Indices) -> Indices:
    """The order in which sequences are packed.

    It decides which row meets which of dropout's draws, so ties must fall as they do in PyTorch on Linux.
    That sorts by introsort: quicksort to a limited depth, and then a stable sort.
    """
    keys, order = lengths.tolist(), list(range(len(lengths)))
    pending = [(0, len(order), 2 * (len(order).bit_length() - 1))]
    while pending:
        start, stop, depth = pending.pop()
        if stop - start > _SHORT_RUN and depth:
            cut = _partition(order, keys, start, stop)
            pending += [(start, cut, depth - 1), (cut, stop, depth - 1)]
    return np.array(sorted(order, key=lambda index: -keys[index]), np.int64)


def _partition(order: list[int], keys: Sequence[int], start: int, stop: int) -> int:
    """Hoare's partition, with large keys first, around the median of three."""
    left, middle, right = start + 1, (start + stop) // 2, stop - 1
    # Of samples with equal keys, the later one counts as the larger.
    median = sorted((left, middle, right), key=lambda place: keys[order[place]])[1]
    order[start], order[median] = order[median], order[start]
    pivot = keys[order[start]]
    while True:
        while keys[order[left]] > pivot:
            left += 1
        while keys[order[right]] < pivot:
            right -= 1
        if left >= right:
            return left
        order[left], order[right] = order[right], order[left]
        left, right = left + 1, right - 1
