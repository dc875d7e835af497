"""Times a statement on a chosen number of threads, with a warm-up, and sets the results side by side.

>>> import rushlight as torch
>>> from rushlight.utils.benchmark import Timer
>>> Timer("x @ x", globals={"x": torch.ones(8, 8)}).timeit(10).median < 1
True
"""

from __future__ import annotations

import builtins
import contextlib
import dataclasses
import statistics
import sys
import textwrap
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from time import perf_counter as timer
from typing import Any

import numpy as np

from rushlight._core.text_tables import table
from rushlight._native.threads import get_num_threads, set_num_threads

__all__ = ["Compare", "Measurement", "TaskSpec", "Timer", "select_unit", "set_torch_threads", "timer"]

_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_MOST_SPREAD = 0.1  # of the median, between the quartiles

# Called after each block, with the number of runs in it and its seconds.
_Callback = Callable[[int, float], object]


def select_unit(t: float) -> tuple[str, float]:
    """The unit in which so many seconds read best, and its length."""
    return next(((name, size) for name, size in _UNITS.items() if t >= size), ("ns", 1e-9))


@contextlib.contextmanager
def set_torch_threads(n: int) -> Iterator[None]:
    """For `with`: the kernels use `n` threads."""
    before = get_num_threads()
    set_num_threads(n)
    try:
        yield
    finally:
        set_num_threads(before)


@dataclasses.dataclass(frozen=True)
class TaskSpec:
    """What was timed. In a comparison `label` names the table, `sub_label` the row and `description` the column."""

    stmt: str
    setup: str
    global_setup: str = ""
    label: str | None = None
    sub_label: str | None = None
    description: str | None = None
    env: str | None = None
    num_threads: int = 1

    @property
    def title(self) -> str:
        return ": ".join(filter(None, (self.label or self.stmt, self.sub_label)))


@dataclasses.dataclass(repr=False)
class Measurement:
    """The seconds of some blocks, each of `number_per_run` runs. It also has the attributes of its `task_spec`."""

    number_per_run: int
    raw_times: list[float]
    task_spec: TaskSpec
    metadata: dict[Any, Any] | None = None

    def __getattr__(self, name: str) -> Any:
        if name == "title" or name in TaskSpec.__dataclass_fields__:
            return getattr(self.task_spec, name)
        raise AttributeError(f"'Measurement' object has no attribute {name!r}")

    @property
    def times(self) -> list[float]:
        """The seconds of one run, from each block."""
        return [each / self.number_per_run for each in self.raw_times]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.times)

    @property
    def median(self) -> float:
        return statistics.median(self.times)

    @property
    def iqr(self) -> float:
        """The distance between the quartiles."""
        return float(np.subtract(*np.percentile(self.times, [75, 25])))

    @property
    def has_warnings(self) -> bool:
        return not self.meets_confidence()

    def meets_confidence(self, threshold: float = _MOST_SPREAD) -> bool:
        """Whether the quartiles lie within this fraction of the median of each other."""
        return self.iqr <= threshold * self.median

    @staticmethod
    def merge(measurements: Iterable[Measurement]) -> list[Measurement]:
        """One measurement for each task."""
        times: dict[TaskSpec, list[float]] = defaultdict(list)
        for each in measurements:
            times[each.task_spec] += each.times
        return [Measurement(1, merged, task) for task, merged in times.items()]

    def __repr__(self) -> str:
        unit, size = select_unit(self.median)
        counts = f"{len(self.raw_times)} x {self.number_per_run} runs, {self.num_threads} thread(s)"
        lines = [self.title, self.description, f"  Median: {self.median / size:.2f} {unit}"]
        lines += [f"  IQR:    {self.iqr / size:.2f} {unit}"] if len(self.raw_times) > 1 else []
        lines += [
            f"  {counts}",
            "  WARNING: the times vary much, so the machine may be busy." if self.has_warnings else "",
        ]
        return "\n".join(filter(None, lines))


class Timer:
    """Times `stmt`, after `setup`. Both see `globals`, and the library under the name `torch`."""

    def __init__(
        self,
        stmt: str = "pass",
        setup: str = "pass",
        global_setup: str = "",
        timer: Callable[[], float] = timer,
        globals: dict[str, Any] | None = None,
        label: str | None = None,
        sub_label: str | None = None,
        description: str | None = None,
        env: str | None = None,
        num_threads: int = 1,
        language: object = "py",
    ) -> None:
        if language not in ("py", "python") or global_setup:
            raise NotImplementedError("Timer: rushlight times Python, and no C++")
        if not isinstance(stmt, str):
            raise ValueError(f"Timer: expected stmt to be a str, but got {type(stmt).__name__}")
        stmt, setup = (textwrap.dedent(each).strip("\n") for each in (stmt, setup))
        self._timer = timeit.Timer(stmt, setup, timer, {"torch": sys.modules["rushlight"], **(globals or {})})
        self._task = TaskSpec(stmt, setup, global_setup, label, sub_label, description, env, num_threads)

    def timeit(self, number: int = 1000000) -> Measurement:
        """One block of `number` runs."""
        with set_torch_threads(self._task.num_threads):
            self._timer.timeit(max(number // 100, 2))
            return Measurement(number, [self._timer.timeit(number)], self._task)

    def blocked_autorange(self, callback: _Callback | None = None, min_run_time: float = 0.2) -> Measurement:
        """Blocks that are long enough to time well, for `min_run_time` seconds in all."""
        return self._blocks(lambda so_far: sum(so_far.raw_times) >= min_run_time, min_run_time, callback)

    def adaptive_autorange(
        self,
        threshold: float = _MOST_SPREAD,
        *,
        min_run_time: float = 0.01,
        max_run_time: float = 10.0,
        callback: _Callback | None = None,
    ) -> Measurement:
        """Blocks until the measurement `meets_confidence(threshold)`, within the two limits on its seconds."""

        def is_enough(so_far: Measurement) -> bool:
            spent, is_steady = sum(so_far.raw_times), len(so_far.raw_times) > 3 and so_far.meets_confidence(threshold)
            return spent >= (min_run_time if is_steady else max_run_time)

        return self._blocks(is_enough, 0.05, callback)

    def _blocks(
        self, is_enough: Callable[[Measurement], bool], about: float, callback: _Callback | None
    ) -> Measurement:
        with set_torch_threads(self._task.num_threads):
            self._timer.timeit(1)  # A first call makes its plans.
            number = 1
            while self._timer.timeit(number) < about / 100 and number < 10**9:
                number *= 10
            result = Measurement(number, [], self._task)
            while not result.raw_times or not is_enough(result):
                result.raw_times.append(self._timer.timeit(number))
                if callback is not None:
                    callback(number, result.raw_times[-1])
        return result


class Compare:
    """Measurements as a table for each label."""

    def __init__(self, results: Iterable[Measurement]) -> None:
        self._results, self._figures = list(results), ".1f"

    def extend_results(self, results: Iterable[Measurement]) -> None:
        self._results += results

    def trim_significant_figures(self) -> None:
        """Show three figures of each time."""
        self._figures = ".3g"

    def colorize(self, rowwise: bool = False) -> None:
        """Accepted. The table is plain text."""

    def highlight_warnings(self) -> None:
        """Accepted. A time that varies much is always marked with a question mark."""

    def print(self) -> None:
        builtins.print(self)

    def __str__(self) -> str:
        by_label = defaultdict(list)
        for each in Measurement.merge(self._results):
            by_label[each.label or ""].append(each)
        return "\n\n".join(self._table(label, results) for label, results in by_label.items())

    def _table(self, label: str, results: list[Measurement]) -> str:
        unit, size = select_unit(min(each.median for each in results))
        rows: dict[str, dict[str, str]] = defaultdict(dict)
        for each in results:
            name = ", ".join(filter(None, (each.sub_label or each.stmt, each.env, f"{each.num_threads} thread(s)")))
            time = f"{float(format(each.median / size, self._figures)):,g}"
            rows[name][each.description or ""] = f"{time}?" if each.has_warnings else time
        columns = list(dict.fromkeys(each.description or "" for each in results))
        cells = [[name, *(row.get(column, "") for column in columns)] for name, row in rows.items()]
        return table([f"{label} ({unit})".strip(), *columns], cells)
