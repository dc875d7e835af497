"""Events, and their sums. Times are in microseconds, and memory is in bytes."""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple


class DeviceType(enum.IntEnum):
    """Where an event was timed. Here that is always on the CPU."""

    CPU = 0
    CUDA = 1


class Interval(NamedTuple):
    start: float
    end: float

    def elapsed_us(self) -> float:
        return self.end - self.start


class Timed:
    """What an event shares with a sum of events. A figure called `self` leaves out the events within."""

    key: str
    count: int
    cpu_time_total: float
    self_cpu_time_total: float
    cpu_memory_usage = self_cpu_memory_usage = flops = 0
    input_shapes: Sequence[Any] = ()
    stack: Sequence[str] = ()
    overload_name = ""

    # Programs that also run on accelerators read these, and sort by them.
    device_type = DeviceType.CPU
    device_time = device_time_total = self_device_time_total = device_memory_usage = self_device_memory_usage = 0

    @property
    def cpu_time(self) -> float:
        """The mean time of a call."""
        return self.cpu_time_total / max(self.count, 1)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.key}: {self.count} x {self.cpu_time:.1f} us>"


class FunctionEvent(Timed):
    """One call of an operator, one node of a backward pass, or one labelled block.

    `marks` names the slow ways that it took, such as "reference kernel" and "new plan".
    """

    count = 1
    marks: tuple[str, ...] = ()
    began = ended = _nested_ns = 0

    def __init__(self, name: str, category: str, thread: int, parent: FunctionEvent | None) -> None:
        self.name = self.key = name
        self.category, self.thread, self.cpu_parent = category, thread, parent
        self.cpu_children: list[FunctionEvent] = []

    @property
    def is_user_annotation(self) -> bool:
        return self.category == "user_annotation"

    @property
    def time_range(self) -> Interval:
        return Interval(self.began / 1000, self.ended / 1000)

    def end(self, now: int) -> None:
        self.ended, elapsed = now, now - self.began
        self.cpu_time_total, self.self_cpu_time_total = elapsed / 1000, (elapsed - self._nested_ns) / 1000
        self.cpu_memory_usage += self.self_cpu_memory_usage
        if (parent := self.cpu_parent) is not None:
            parent._nested_ns += elapsed
            parent.cpu_memory_usage += self.cpu_memory_usage

    def outlive_parent(self, now: int) -> None:
        """Pass to the grandparent. The time so far has been spent within both, and must count once."""
        assert self.cpu_parent is not None
        self.cpu_parent._nested_ns += now - self.began
        self.cpu_parent = self.cpu_parent.cpu_parent
        if self.cpu_parent is not None:
            self.cpu_parent._nested_ns -= now - self.began


class FunctionEventAvg(Timed):
    """The sum of events that are alike. `marks` counts the calls that took each slow way."""

    def __init__(self, key: str = "Total") -> None:
        self.key, self.count, self.cpu_time_total, self.self_cpu_time_total = key, 0, 0, 0
        self.marks: Counter[str] = Counter()

    def add(self, other: FunctionEvent | FunctionEventAvg) -> None:
        self.count += other.count
        self.cpu_time_total += other.cpu_time_total
        self.self_cpu_time_total += other.self_cpu_time_total
        self.cpu_memory_usage += other.cpu_memory_usage
        self.self_cpu_memory_usage += other.self_cpu_memory_usage
        self.flops += other.flops
        if other.marks:
            self.marks.update(other.marks)


class Sums:
    """Adds events up by name, and if asked also by shapes, by the innermost lines that called, and by overload."""

    def __init__(self, by_shapes: bool = False, by_lines: int = 0, by_overload: bool = False) -> None:
        self._by_shapes, self._by_lines, self._by_overload = by_shapes, by_lines, by_overload
        self.groups: dict[Hashable, FunctionEventAvg] = {}

    def add(self, event: FunctionEvent | FunctionEventAvg) -> None:
        name = "ProfilerStep*" if event.key.startswith("ProfilerStep#") else event.key
        shapes, stack = event.input_shapes if self._by_shapes else (), event.stack[: self._by_lines]
        overload = event.overload_name if self._by_overload else ""
        if (group := self.groups.get(key := (name, str(shapes), *stack, overload))) is None:
            group = self.groups[key] = FunctionEventAvg(name)
            group.input_shapes, group.stack, group.overload_name = shapes, stack, overload
        group.add(event)
