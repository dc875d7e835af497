"""Messages of any size, on an MPI that counts in 32 bits.

Bytes that are too many, or too far on, become one item of a datatype made for them. Two ranks need not agree on
that, since both describe a run of bytes. A reduction takes no such datatype, so it is made in parts.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rushlight._core.storage import Array
from rushlight.distributed._job import mpi

# Half of what an int holds, since libraries add and round counts.
MOST_BYTES = 2**30


class Requests(list[Any]):
    """Several requests that are tested as one."""

    def Test(self, status: object) -> bool:
        return bool(mpi().Request.Testall(self))


def parts_of(array: Array) -> list[Array]:
    step = MOST_BYTES // array.itemsize
    return [array[start : start + step] for start in range(0, max(array.size, 1), step)]


class Messages(contextlib.ExitStack):
    """Describes buffers to MPI. Its block may end once the operation has begun, as MPI then holds the datatypes."""

    def _run(self, start: int, length: int) -> tuple[int, int, Any]:
        """A count, a displacement and a datatype."""
        byte = mpi().BYTE
        if start + length <= MOST_BYTES or not length:
            return length, start if length else 0, byte
        places = range(start, start + length, MOST_BYTES)
        made = byte.Create_hindexed([min(MOST_BYTES, start + length - place) for place in places], list(places))
        self.callback(made.Commit().Free)
        return 1, 0, made

    def whole(self, array: Array, ranks: int = 1) -> list[Any]:
        """All of an array, which holds an equal part for each of so many `ranks`."""
        count, _, datatype = self._run(0, array.nbytes // ranks)
        return [array.view(np.uint8), count, datatype]

    def pieces(self, array: Array, counts: Sequence[int], starts: Sequence[int] | None = None) -> list[Any]:
        """For `Ialltoallw`: so many elements for each rank, by default one piece after another."""
        places = zip(starts or itertools.accumulate(counts, initial=0), counts, strict=False)
        runs: Iterator[Any] = (self._run(start * array.itemsize, count * array.itemsize) for start, count in places)
        return [array.view(np.uint8), *map(list, zip(*runs, strict=True))]
