"""A batch of pending values, as the planning of its steps sees it."""

from __future__ import annotations

import enum
from typing import NamedTuple

from rushlight._compiler.fusion.operations import Operation
from rushlight._core.layout import Layout

# Most sums have an `alpha` of 1. All such numbers share an operand, which is the last of a batch's.
ONE, ONE_INDEX = 1, -1

# A place among the batch's values, and a distance in bytes from where that value starts.
Reference = tuple[int, int]

# A pending value's operation, what it reads, which of its numbers are ONE, and what it writes. None for a stored one.
Entry = tuple[Operation, tuple[Reference, ...], tuple[bool, ...], Reference | None] | None


class Status(enum.IntEnum):
    DROPPED = 0  # Only other values of the batch can ask for it.
    HELD = 1  # So can a tensor, or a value outside the batch.
    REQUIRED = 2


class Read(NamedTuple):
    source: Node
    offset: int
    layout: Layout

    @property
    def is_plain(self) -> bool:
        """Whether it reads a pending source just as that lies."""
        return not self.offset and self.layout.same_geometry(self.source.operation.layout)

    @property
    def distinct_elements(self) -> int:
        layout = self.layout
        return min(layout.numel, (layout.high - layout.low) // layout.dtype.itemsize)


class Node:
    """A leaf is memory that was there before the batch, and has nothing but its place."""

    operation: Operation
    home: Layout  # how it lies in a buffer of its own

    def __init__(self, place: int) -> None:
        self.place, self.is_leaf = place, True
        self.reads: list[Read] = []
        self.numbers: list[int] = []
        self.target: Read | None = None  # the memory that it overwrites
        self.computes: int | None = None  # the place of the value that is complete when this has run


class MustStore(Exception):
    """A node cannot be computed where it is read."""

    def __init__(self, node: Node) -> None:
        self.node = node


class CannotShare(Exception):
    """The members of a group do not fit one nest of loops."""
