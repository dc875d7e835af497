"""Labels for a profile, and the profiler that records one stretch of a program. `rushlight.profiler` adds schedules."""

from __future__ import annotations

import contextlib
from typing import Any, Self

from rushlight._core.lazy import claim
from rushlight._core.spans import span
from rushlight._profiler.collector import Collector
from rushlight._profiler.events import FunctionEvent, FunctionEventAvg
from rushlight._profiler.reports import EventList, Path

__all__ = ["EventList", "FunctionEvent", "FunctionEventAvg", "emit_itt", "emit_nvtx", "profile", "record_function"]


class record_function(contextlib.ContextDecorator):
    """Labels a block or a function, which a profile then shows as one event around those within it."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args
        self._spans: list[span] = []

    def _recreate_cm(self) -> record_function:
        return record_function(self.name, self.args)  # Several threads may be in a decorated function.

    def __enter__(self) -> Self:
        self._spans.append(span(str(self.name)))
        self._spans[-1].__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._spans:
            self._spans.pop().__exit__()


class emit_nvtx(contextlib.ContextDecorator):
    """A block that does nothing, as there is no external profiler to mark operators for."""

    def __init__(self, enabled: bool = True, record_shapes: bool = False) -> None:
        self.enabled, self.record_shapes = enabled, record_shapes

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass


emit_itt = emit_nvtx


class profile:
    """Records the operators that this thread runs in a `with` block. Options for accelerators are accepted.

    `profile_memory` counts the bytes of the CPU tensors that each event makes, less those that are freed during it.
    """

    def __init__(
        self,
        enabled: bool = True,
        *,
        record_shapes: bool = False,
        with_flops: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        acc_events: bool = False,
        **options: Any,
    ) -> None:
        self.enabled, self.acc_events = enabled, acc_events
        self._events = EventList()
        self._is_running = False
        self._collector = Collector(
            lambda event: self._events.append(event),
            record_shapes=record_shapes,
            profile_memory=profile_memory,
            with_stack=with_stack,
            with_flops=with_flops,
        )

    def __enter__(self) -> Any:
        if not self.enabled:
            return None
        if self._is_running:
            raise RuntimeError("this profiler is already running")
        self._events, self._is_running = EventList(self._events if self.acc_events else ()), True
        self._collector.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._is_running:
            return
        self._collector.stop()
        self._is_running = False
        self._events.sort(key=lambda each: each.began)
        for event in self._events:
            event.cpu_children.clear()
            if event.cpu_parent is not None:
                event.cpu_parent.cpu_children.append(event)

    @property
    def function_events(self) -> EventList:
        """Each event, in the order in which they began."""
        if self._is_running:
            raise RuntimeError("the profiler is still running, and has its events once it has stopped")
        return self._events

    @property
    def self_cpu_time_total(self) -> float:
        """The microseconds of all events, each counted once."""
        return self.function_events.self_cpu_time_total

    def key_averages(
        self, group_by_input_shape: bool = False, group_by_stack_n: int = 0, group_by_overload_name: bool = False
    ) -> EventList:
        """See `EventList.key_averages`."""
        return self.function_events.key_averages(group_by_input_shape, group_by_stack_n, group_by_overload_name)

    def total_average(self) -> FunctionEventAvg:
        """The sum of all events."""
        return self.function_events.total_average()

    def table(self, *args: Any, **kwargs: Any) -> str:
        """See `EventList.table`."""
        return self.function_events.table(*args, **kwargs)

    def export_chrome_trace(self, path: Path) -> None:
        """See `EventList.export_chrome_trace`."""
        self.function_events.export_chrome_trace(path)

    def export_stacks(self, path: Path, metric: str = "self_cpu_time_total") -> None:
        """See `EventList.export_stacks`."""
        self.function_events.export_stacks(path, metric)

    def __str__(self) -> str:
        return "<a running profiler>" if self._is_running else self.table()


claim(__name__, EventList, FunctionEvent, FunctionEventAvg)
