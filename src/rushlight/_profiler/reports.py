"""A list of events, as a table, as a trace, and as stacks for a flame graph."""

from __future__ import annotations

import gzip
import json
import os
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from rushlight._core.text_tables import table
from rushlight._profiler.events import FunctionEventAvg, Sums

Path = str | os.PathLike[str]

_TIME_UNITS = {"s": 1e6, "ms": 1e3, "us": 1.0}
_BYTE_UNITS = {"GB": 2**30, "MB": 2**20, "KB": 2**10}


class EventList(list[Any]):
    """Events in the order in which they began, or their sums."""

    @property
    def self_cpu_time_total(self) -> float:
        """The microseconds that they took together, each counted once."""
        return float(sum(each.self_cpu_time_total for each in self))

    def key_averages(
        self, group_by_input_shapes: bool = False, group_by_stack_n: int = 0, group_by_overload_name: bool = False
    ) -> EventList:
        """One sum for each name, or for each name with its shapes, its innermost callers or its overload."""
        sums = Sums(group_by_input_shapes, group_by_stack_n, group_by_overload_name)
        for event in self:
            sums.add(event)
        return EventList(sums.groups.values())

    def total_average(self) -> FunctionEventAvg:
        """The sum of them all."""
        total = FunctionEventAvg()
        for event in self:
            total.add(event)
        return total

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        max_src_column_width: int | None = 75,
        max_name_column_width: int | None = 55,
        max_shapes_column_width: int | None = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
        time_unit: str | None = None,
    ) -> str:
        """A row for each, in falling order of the attribute `sort_by`. A `row_limit` of -1 shows them all."""
        if time_unit not in (None, *_TIME_UNITS):
            raise ValueError(f"table(): expected a time_unit among {list(_TIME_UNITS)}, but got {time_unit!r}")
        if not self:
            return ""
        total = self.self_cpu_time_total
        rows = [each for each in self if not (top_level_events_only and getattr(each, "cpu_parent", None))]
        if sort_by is not None:
            attribute = sort_by.replace("cuda", "device").replace("xpu", "device")
            rows.sort(key=lambda each: getattr(each, attribute), reverse=True)

        columns: dict[str, Callable[[Any], str]] = {
            "Name": lambda each: _shortened(each.key, max_name_column_width),
            "Overload": lambda each: each.overload_name,
            "Self CPU %": lambda each: f"{each.self_cpu_time_total / (total or 1):.2%}",
            "Self CPU": lambda each: _time(each.self_cpu_time_total, time_unit),
            "CPU total %": lambda each: f"{each.cpu_time_total / (total or 1):.2%}",
            "CPU total": lambda each: _time(each.cpu_time_total, time_unit),
            "CPU time avg": lambda each: _time(each.cpu_time, time_unit),
            "CPU Mem": lambda each: _bytes(each.cpu_memory_usage),
            "Self CPU Mem": lambda each: _bytes(each.self_cpu_memory_usage),
            "# of Calls": lambda each: str(each.count),
            "Input Shapes": lambda each: _shortened(str(each.input_shapes or ""), max_shapes_column_width),
            "Total MFLOPs": lambda each: f"{each.flops / 1e6:.3f}" if each.flops else "",
            "Source Location": lambda each: " < ".join(each.stack)[-(max_src_column_width or 0) :],
            "Slow ways": lambda each: ", ".join(f"{way} x{count}" for way, count in Counter(each.marks).items()),
        }
        rows = rows if row_limit < 0 else rows[:row_limit]
        cells = {heading: list(map(cell, rows)) for heading, cell in columns.items()}
        cells = {heading: column for heading, column in cells.items() if any(column) or heading == "Name"}
        text = table(list(cells), list(zip(*cells.values(), strict=True)))
        return "\n".join([*filter(None, [header]), text, f"Self CPU time total: {_time(total, time_unit)}\n"])

    def __str__(self) -> str:
        return self.table()

    def export_chrome_trace(self, path: Path, metadata: Mapping[str, Any] | None = None) -> None:
        """Write the JSON that Perfetto and chrome://tracing open. A name that ends in .gz is compressed."""
        events = [
            {
                "ph": "X",
                "cat": each.category,
                "name": each.name,
                "pid": os.getpid(),
                "tid": each.thread,
                "ts": (each.began - self[0].began) / 1000,
                "dur": each.cpu_time_total,
                "args": _details(each),
            }
            for each in self
        ]
        opener: Any = gzip.open if os.fspath(path).endswith(".gz") else open
        with opener(path, "wt", encoding="utf-8") as file:
            json.dump({**(metadata or {}), "displayTimeUnit": "ms", "traceEvents": events}, file)

    def export_stacks(self, path: Path, metric: str = "self_cpu_time_total") -> None:
        """Write a line for each event with a stack, as flame graphs take them."""
        with open(path, "w", encoding="utf-8") as file:
            for each in self:
                if each.stack and (amount := round(getattr(each, metric))) > 0:
                    frames = ("_".join(frame.replace(";", " ").split()) for frame in (*each.stack[::-1], each.name))
                    print(";".join(frames), amount, file=file)


def _details(event: Any) -> dict[str, Any]:
    details = {
        "Input Dims": event.input_shapes,
        "Bytes": event.cpu_memory_usage,
        "FLOPs": event.flops,
        "Slow ways": event.marks,
        "Call stack": event.stack,
    }
    return {name: value for name, value in details.items() if value}


def _shortened(text: str, width: int | None) -> str:
    return text if width is None or len(text) <= width else f"{text[: max(width - 3, 0)]}..."


def _time(microseconds: float, unit: str | None) -> str:
    unit = unit or next((name for name, size in _TIME_UNITS.items() if microseconds >= size), "us")
    return f"{microseconds / _TIME_UNITS[unit]:.3f}{unit}"


def _bytes(count: int) -> str:
    unit = next((name for name, size in _BYTE_UNITS.items() if abs(count) >= size), None)
    return f"{count / _BYTE_UNITS[unit]:.2f} {unit}" if unit else f"{count} B" if count else ""
