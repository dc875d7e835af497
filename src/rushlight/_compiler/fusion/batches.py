"""Computes pending values. The part of the graph that they need is a key, under which its steps are kept."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rushlight._compiler.fusion.grouping import Step, steps_for
from rushlight._compiler.fusion.nodes import ONE, Entry, Status
from rushlight._compiler.fusion.values import Value
from rushlight._core.caches import TYPICAL_BYTES, by_signature, new_table
from rushlight._core.storage import Storage

_steps: dict[object, Sequence[Step]] = new_table()


class Batch:
    """The `required` values are computed. So is any other that is held, unless it is as cheap to compute later."""

    def __init__(self, required: Iterable[Value], optional: Iterable[Value] = ()) -> None:
        self._places: dict[Value, int] = {}
        self._values: list[Value] = []
        self._entries: list[Entry] = []
        self._statuses: list[Status] = []
        self._storages: dict[int, Any] = {}
        self._starts: list[int] = []  # Offsets count from these, so that a window which moves finds the same steps.
        self._numbers: list[Any] = []
        self._writes: list[Value] = []
        for value in required:
            self._statuses[self._add(value)] = Status.REQUIRED
        for value in optional:
            self._add(value)
        for write in self._writes:  # Adding to the batch may add to this list.
            assert write.under is not None
            for value in list(write.under.dependents()):
                self._statuses[self._add(value)] = Status.REQUIRED
        for place, value in enumerate(self._values):
            if not self._statuses[place] and value.storage is None and len(value.readers) > 1:
                self._statuses[place] = Status.HELD if self._is_read_outside(value) else Status.DROPPED

    def _is_read_outside(self, value: Value) -> bool:
        readers = (reference() for reference in value.readers)
        return any(each is not None and each.storage is None and each not in self._places for each in readers)

    def _add(self, value: Value, offset: int = 0) -> int:
        """The value's place, which comes after those of all that it needs."""
        if (place := self._places.get(value)) is not None:
            return place
        entry, status, starts = None, Status.DROPPED, self._starts
        if value.storage is not None:
            self._storages[len(starts)] = value.storage
        else:
            reads, ones, target = [], [], None
            for source, read_at in value.inputs:
                place = self._add(source, read_at)
                reads.append((place, read_at - starts[place]))
            offset = value.offset
            if value.home is not None and value.home() is not None:
                status = Status.HELD
                if value.under is not None:
                    place = self._add(value.under, offset)
                    target = (place, offset - starts[place])
                    self._writes.append(value)
            for number in value.numbers:
                self._numbers.append(number)
                ones.append(number == ONE)
            entry = (value.operation, tuple(reads), tuple(ones), target)
        self._places[value] = place = len(starts)
        starts.append(offset)
        self._values.append(value)
        self._entries.append(entry)
        self._statuses.append(status)
        return place

    def run(self, launch: Callable[[Step, list[Any]], Any], adopted: Callable[[Storage, Storage], None]) -> None:
        key = (tuple(self._entries), tuple(self._statuses))
        steps = _steps.get(key)
        if steps is None:
            steps = by_signature.remember(_steps, key, steps_for(*key), TYPICAL_BYTES * len(self._entries))
        # Each value and each buffer goes as soon as nothing more needs it.
        members = {place: self._values[place] for step in steps for place, _ in step.computes}
        self._values, self._places = [], {}
        storages, starts, numbers = self._storages, self._starts, [*self._numbers, ONE]
        try:
            for step in steps:
                arguments: list[Any] = list(step.arguments)
                for position, place, offset, is_relative in step.tensors:
                    arguments[position] = storages[place]
                    arguments[position + 1] = starts[place] + offset if is_relative else offset
                for position, index in step.numbers:
                    arguments[position] = numbers[index]
                results = launch(step, arguments)
                storages.update(zip(step.results, results if type(results) is tuple else (results,), strict=False))
                for place, result_place in step.computes:
                    result = None if result_place is None else storages[result_place]
                    stored = members.pop(place).store(result)
                    if result_place is not None and stored is not result:
                        adopted(stored, storages[result_place])
                        storages[result_place] = stored
                for place in step.releases:
                    del storages[place]
        finally:
            # An interrupted write may have been made, and must not be made twice.
            for write in self._writes:
                if write.storage is None:
                    write.store(None)
