"""Takes a thread's events as they happen."""

from __future__ import annotations

import functools
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter_ns
from typing import Any

from rushlight._core import forking, keys
from rushlight._core.errors import users_frames
from rushlight._core.keys import modes
from rushlight._core.tensor import Tensor, elements_of
from rushlight._dispatch.call import by_name, tensors_in
from rushlight._dispatch.contractions import declared_flops
from rushlight._dispatch.table import Function, Operator
from rushlight._profiler.events import FunctionEvent

_MOST_FRAMES = 32


class Collector:
    """Hands each event to `take` when it ends. One that starts within another has the thread until it stops."""

    def __init__(
        self,
        take: Callable[[FunctionEvent], None],
        *,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
    ) -> None:
        self._take, self._record_shapes, self._profile_memory = take, record_shapes, profile_memory
        self._with_stack, self._with_flops = with_stack, with_flops
        self._open: list[FunctionEvent] = []
        self._storages: dict[int, weakref.ref[Any]] = {}  # those that events have made, while they live

    def start(self) -> None:
        self._outer, self._thread = modes.collector, threading.get_native_id()
        _use(self)

    def stop(self) -> None:
        if self._thread != threading.get_native_id():
            raise RuntimeError("a profiler must be stopped on the thread that started it")
        while self._open:
            self.close(self._open[-1])
        self._storages.clear()
        if modes.collector is self:
            _use(self._outer)
        for each in _running():
            if each._outer is self:
                each._outer = self._outer

    def open(self, name: str, category: str) -> FunctionEvent:
        event = FunctionEvent(name, category, self._thread, self._open[-1] if self._open else None)
        if self._with_stack:
            frames = itertools.islice(users_frames(), _MOST_FRAMES)
            event.stack = [f"{frame.f_code.co_filename}({line}): {frame.f_code.co_name}" for frame, line in frames]
        self._open.append(event)
        event.began = perf_counter_ns()
        return event

    def close(self, event: FunctionEvent) -> None:
        ended = perf_counter_ns()
        if event.ended:  # It was still open when the profiler stopped.
            return
        if self._open[-1] is event:
            self._open.pop()
        else:  # A label may end before one that began within it.
            place = self._open.index(event)
            self._open[place + 1].outlive_parent(ended)
            del self._open[place]
        event.end(ended)
        self._take(event)

    def mark(self, way: str) -> None:
        if self._open and way not in (event := self._open[-1]).marks:
            event.marks += (way,)

    def call(self, name: str, operator: Operator, function: Function, arguments: tuple[Any, ...]) -> Any:
        event = self.open(name, "cpu_op")
        try:
            result = function(*arguments)
            event.overload_name = operator._overload
            if self._profile_memory:
                self._count_new_storages(event, arguments, result)
            if self._record_shapes:
                event.input_shapes = [_shape_of(each) for each in arguments]
            if self._with_flops and not any(each._keys_ & keys.OF_LAYOUT for each in tensors_in(arguments)):
                event.flops = declared_flops(operator, by_name(operator, arguments) | {"result": result})
            return result
        finally:
            self.close(event)

    def _count_new_storages(self, event: FunctionEvent, arguments: Sequence[object], result: object) -> None:
        given = {id(each) for each in _host_storages(arguments)}
        for storage in _host_storages(result):
            if id(storage) not in given and id(storage) not in self._storages:
                freed = functools.partial(self._count_freed, id(storage), storage.nbytes)
                self._storages[id(storage)] = weakref.ref(storage, freed)
                event.self_cpu_memory_usage += storage.nbytes

    def _count_freed(self, key: int, nbytes: int, reference: object) -> None:
        self._storages.pop(key, None)
        for event in self._open[-1:]:
            event.self_cpu_memory_usage -= nbytes


def is_collecting() -> bool:
    return modes.collector is not None


def stop_innermost() -> None:
    modes.collector.stop()


def _use(collector: Collector | None) -> None:
    modes.collector = collector
    modes.keys = modes.keys | keys.PROFILING if collector else modes.keys & ~keys.PROFILING


def _running() -> Iterator[Collector]:
    collector = modes.collector
    while collector is not None:
        yield collector
        collector = collector._outer


def _host_storages(values: object) -> list[Any]:
    tensors = (each for each in tensors_in(values) if not each._keys_ & (keys.SPARSE | keys.DISPATCHER | keys.MAPPED))
    return [elements_of(each)._storage_ for each in tensors if each._keys_ & keys.CPU]


def _shape_of(value: object) -> list[Any]:
    """A ragged size is -1, since each batch has its own."""
    if isinstance(value, Tensor):
        return [size if type(size) is int else -1 for size in value._layout_.shape]
    return [_shape_of(each) for each in tensors_in(value)]


# Nothing could read the events of a loader's worker.
forking.call_in_child(lambda: _use(None))
