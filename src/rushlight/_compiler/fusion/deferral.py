"""Puts a thread's launches off, and computes them when their results are needed. See Note [Deferring]."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

from rushlight._backends.schedule import Launch
from rushlight._compiler.fusion.batches import Batch
from rushlight._compiler.fusion.grouping import Step
from rushlight._compiler.fusion.nodes import ONE
from rushlight._compiler.fusion.operations import describe
from rushlight._compiler.fusion.sealed import is_sealed
from rushlight._compiler.fusion.values import Value
from rushlight._core.caches import remember
from rushlight._core.keys import modes
from rushlight._core.locks import RLock
from rushlight._core.spans import span
from rushlight._core.storage import Storage
from rushlight._transforms.deferring import LEAST_ELEMENTS, Site

# Planning a fused group costs as much as several plain passes over this many elements. Smaller shapes that are new may
# never come again, so they fuse from the function's second call, or once a loop has come by often enough.
_ELEMENTS_TO_FUSE_AT_ONCE, _ELEMENTS_TO_FUSE_IN_A_LOOP = 2**21, 2**23

_MOST_SMALL_STEPS = 8
_MOST_VALUES = 100

# Pending values keep their inputs alive. So much may be kept, or this many times the largest input if that is more.
_MOST_KEPT_BYTES, _MOST_KEPT_INPUTS = 2**25, 8

# Any thread may come upon a pending value.
_lock = RLock()
_is_computing = False


class _Sighting(NamedTuple):
    call: int
    elements: int  # in all of that call's sightings


class Deferral:
    """Subclasses watch what is launched."""

    least_elements = LEAST_ELEMENTS
    waits_for_repeats = fuses_reductions = True

    def __init__(self) -> None:
        self.calls = 0
        self.call: Any = None  # the function and its arguments, and once that is asked whether it is sealed
        self.is_used = False  # whether anything has been deferred
        self.values: list[weakref.ref[Value]] = []
        self._writes: list[Storage] = []  # A write may be all that holds its storage.
        self._kept_bytes, self._most_kept_bytes = 0, _MOST_KEPT_BYTES

    def intercept(self, site: Site, key: object, layout: Any, launch: Launch) -> Launch:
        """What the Deferring layer calls in place of `launch`."""
        return functools.partial(self._take, site, key, layout, launch)

    def _take(self, site: Site, key: object, layout: Any, launch: Launch, *arguments: Any) -> Any:
        operation: Any = site.operations.get(key)
        if operation is None or type(operation) is _Sighting:
            if sighting := self._sight(operation, layout, arguments):
                remember(site.operations, key, sighting)
                return self.launch_unfused(site, launch, arguments, "its shapes are new")
            operation = remember(site.operations, key, describe(site, key, launch))
        if isinstance(operation, str):
            return self.launch_unfused(site, launch, arguments, operation)

        # This runs for each operator, with cold caches, so it is written in plain loops.
        numbers = []
        for number in operation.numbers:
            numbers.append(given := arguments[number.position])
            if given != ONE and not number.takes(given):
                return self.launch_unfused(site, launch, arguments, "a number is too large or too small for the dtype")
        with _lock:
            small_steps, is_shared = -1, False
            for position in operation.positions:
                if type(storage := arguments[position]) is not Storage:
                    return launch(*arguments)  # It has no memory, and says so.
                if storage.pending is None:
                    is_shared |= storage.is_shared
                elif storage.pending.small_steps > small_steps:
                    small_steps = storage.pending.small_steps
            is_shared = is_shared and not self._is_sealed()
            is_small = operation.size < self.least_elements
            if is_small and not 0 <= small_steps < _MOST_SMALL_STEPS:
                reason = "its operands are small"
            elif operation.reduction and not self.fuses_reductions:
                reason = "reductions are not to fuse"
            elif is_shared and small_steps < 0:
                reason = "an operand shares its memory with an array, which could change it"
            else:
                value = Value(operation, numbers, small_steps + 1 if is_small else 0)
                result = self._defer(value, arguments)
                if is_shared:
                    self.compute([value])
                elif len(self.values) > _MOST_VALUES or self._kept_bytes > self._most_kept_bytes:
                    del value
                    self._relieve()
                return result
        return self.launch_unfused(site, launch, arguments, reason)

    def _sight(self, last: _Sighting | None, layout: Any, arguments: tuple[Any, ...]) -> _Sighting | None:
        """Note a call whose shapes are new. None if it is to fuse all the same."""
        if not self.waits_for_repeats:
            return None
        storages = [each for each in arguments if type(each) is Storage]
        size = max([layout.numel if layout else 0, *(each.nbytes // 4 for each in storages)])
        if size >= _ELEMENTS_TO_FUSE_AT_ONCE or any(each.pending for each in storages):
            return None
        if last is not None and (last.call != self.calls or last.elements >= _ELEMENTS_TO_FUSE_IN_A_LOOP):
            return None
        return _Sighting(self.calls, size + (last.elements if last else 0))

    def _is_sealed(self) -> bool:
        """Whether the running function surely cannot reach the arrays that share its tensors' memory."""
        if type(self.call) is tuple:
            self.call = is_sealed(*self.call)
        return self.call is True

    def _defer(self, value: Value, arguments: tuple[Any, ...]) -> Storage | None:
        operation = value.operation
        layout, destination = operation.layout, operation.destination
        for position, read in operation.tensors:
            if (pending := arguments[position].pending) and not pending.serves(arguments[position + 1], read):
                self.compute([pending])
        if destination is None:
            home = Storage.promise(layout.high)
        else:
            home, value.offset = arguments[destination : destination + 2]
            value.is_whole = not value.offset and layout.is_dense and layout.high == home.nbytes
            if home.pending and not (value.is_whole or home.pending.lies_at(value.offset, layout)):
                self.compute([home.pending])

        reference = weakref.ref(value)
        for position, _ in operation.tensors:
            storage = arguments[position]
            source = storage.pending or self._contents(storage)
            value.inputs.append((source, arguments[position + 1]))
            source.readers.append(reference)
        if home.pending is not None:
            value.under, home.pending.home = home.pending.under, None
        elif destination is not None:
            value.under = self._contents(home)
            self._writes.append(home)
        value.home, home.pending = weakref.ref(home), value
        self.values.append(reference)
        self.is_used = True
        return home if destination is None else None

    def _contents(self, storage: Storage) -> Value:
        """What is in the storage's memory now."""
        value: Value | None = storage.readers and storage.readers()
        if value is None:
            value = Value.stored_in(storage)
        if not value.readers:
            self._kept_bytes += storage.nbytes
            self._most_kept_bytes = max(self._most_kept_bytes, _MOST_KEPT_INPUTS * storage.nbytes)
        elif not len(value.readers) & 255:  # A weight may be read at every step of a long run.
            value.readers = [each for each in value.readers if each() is not None]
        return value

    def _relieve(self) -> None:
        """Bound the graph, and the memory that it keeps. Much of it may have been computed or dropped already."""
        pending = [value for each in self.values if (value := each()) is not None and value.storage is None]
        kept = {each.storage for value in pending for each, _ in value.inputs if each.storage is not None}
        self._kept_bytes = sum(each.nbytes for each in kept)
        self.values = [weakref.ref(each) for each in pending]
        self._writes = [each for each in self._writes if each.pending is not None]
        if len(pending) > _MOST_VALUES * 3 // 4 or self._kept_bytes > self._most_kept_bytes * 3 // 4:
            del pending, kept
            self.finish()

    def finish(self, results: Iterable[Storage] | None = None) -> None:
        """Compute all that is held. Given the `results`, other values that are cheap to compute may stay pending."""
        with _lock:
            held = [value for each in self.values if (value := each()) is not None and value.is_held]
            required = held if results is None else [each.pending for each in results if each.pending is not None]
            batch = Batch(required, held)
            self.values, self._writes, self._kept_bytes, self._most_kept_bytes = [], [], 0, _MOST_KEPT_BYTES
            del held, required
            self._run(batch)

    def compute(self, values: Iterable[Value]) -> None:
        self._run(Batch(values))

    def _run(self, batch: Batch) -> None:
        global _is_computing
        _is_computing = True
        try:
            batch.run(self.launch_fused, self.note_adoption)
        finally:
            _is_computing = False

    # What subclasses watch.

    def launch_fused(self, step: Step, arguments: list[Any]) -> Any:
        if modes.collector is None:
            return step.launch(*arguments)
        with span(f"deferred: {', '.join(dict.fromkeys(each.operator._name for each in step.operations))}", "cpu_op"):
            return step.launch(*arguments)

    def launch_unfused(self, site: Site, launch: Launch, arguments: tuple[Any, ...], reason: str) -> Any:
        return launch(*arguments)

    def note_adoption(self, promised: Storage, result: Storage) -> None:
        """A promised storage has taken the memory of a launch's result."""

    def note_placing(self) -> None:
        """An operator has named a place in a storage, and not in a tensor."""

    def refuse(self, reason: str) -> None:
        """Something has happened that is no launch, and that a replay would have to repeat."""

    def note_access(self, storage: Storage) -> None:
        """Something is about to touch a storage's bytes. It is told of all such only under `Storage.watch_accesses`."""


_OUTSIDE = Deferral()


def settle(storage: Storage, may_write: bool = False) -> None:
    """Do the work that must be done before the storage's bytes are read, or written."""
    deferral: Deferral = modes.deferral or _OUTSIDE
    with _lock:
        if _is_computing:
            return
        deferral.note_access(storage)
        if storage.pending is not None:
            deferral.compute([storage.pending])
        if may_write and storage.readers is not None:
            if (value := storage.readers()) is not None and (dependents := list(value.dependents())):
                deferral.compute(dependents)
            storage.readers = None


Storage.set_settler(settle)
