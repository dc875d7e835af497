"""The graph of pending work. See Note [Deferring].

A storage holds its pending Value, and a Value those that it reads. All references the other way are weak, so work that
nothing can ask for any more is dropped.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from rushlight._compiler.fusion.operations import Operation
from rushlight._core.layout import Layout
from rushlight._core.storage import Storage


class Value:
    """What a storage holds at one time, or the part that one call wrote. It is pending until it has a `storage`."""

    __slots__ = (
        "__weakref__",
        "home",
        "inputs",
        "is_whole",
        "numbers",
        "offset",
        "operation",
        "readers",
        "small_steps",
        "storage",
        "under",
    )

    def __init__(self, operation: Operation, numbers: Sequence[Any], small_steps: int) -> None:
        self.operation, self.numbers = operation, numbers
        self.small_steps = small_steps  # how many operations on small tensors in a row lead to it
        self.inputs: list[tuple[Value, int]] = []  # each with the offset at which it is read
        self.readers: list[weakref.ref[Value]] = []
        self.offset, self.is_whole = 0, True  # where it lies in its storage, and whether it fills that
        self.storage: Storage | None = None
        self.home: weakref.ref[Storage] | None = None  # the storage that it is pending in, until a write replaces it
        self.under: Value | None = None  # what it is to overwrite, if its storage has memory

    @staticmethod
    def stored_in(storage: Storage) -> Value:
        value = object.__new__(Value)
        value.storage, value.readers, storage.readers = storage, [], weakref.ref(value)
        return value

    @property
    def is_held(self) -> bool:
        """Whether it is pending in a storage that is still there."""
        return self.home is not None and self.home() is not None

    def lies_at(self, offset: int, layout: Layout) -> bool:
        own = self.operation.layout
        return offset == self.offset and (layout is own or layout.same_geometry(own))

    def serves(self, offset: int, layout: Layout) -> bool:
        """Whether all that a tensor with this place in its storage holds is among its elements."""
        return (self.is_whole and layout.dtype is self.operation.layout.dtype) or self.lies_at(offset, layout)

    def dependents(self) -> Iterator[Value]:
        """The held values that must be computed before this one may be overwritten."""
        seen, waiting = set(), [self]
        for value in waiting:
            for reference in value.readers:
                if (reader := reference()) is not None and reader.storage is None and reader not in seen:
                    seen.add(reader)
                    if reader.is_held:
                        yield reader
                    else:
                        waiting.append(reader)

    def store(self, result: Storage | None) -> Storage:
        """It has been computed: into `result`, or with None in place."""
        storage = None if self.home is None else self.home()
        if storage is None:
            assert result is not None
            storage = result
        elif result is not None:
            storage.adopt(result)
        self.storage, storage.pending, storage.readers = storage, None, weakref.ref(self)
        self.inputs, self.home, self.under = [], None, None
        return storage
