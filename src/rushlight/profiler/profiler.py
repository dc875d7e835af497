"""The profiler that follows a schedule, so that a long run records only a few of its steps."""

from __future__ import annotations

import contextlib
import enum
import json
import os
import platform
import time
from collections.abc import Callable, Iterable
from typing import Any, Self

from rushlight._core.errors import warn
from rushlight._profiler.reports import EventList, Path
from rushlight.autograd import profiler as one_stretch


class ProfilerActivity(enum.Enum):
    """What to record. Only `CPU` has events; the others are accepted."""

    CPU, XPU, MTIA, CUDA, HPU, PrivateUse1 = range(6)


class ProfilerAction(enum.Enum):
    """What a schedule does in a step."""

    NONE, WARMUP, RECORD, RECORD_AND_SAVE = range(4)


_RECORDING = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)


def supported_activities() -> set[ProfilerActivity]:
    """The activities that have events."""
    return {ProfilerActivity.CPU}


def kineto_available() -> bool:
    """True: libraries ask this to learn whether `profile`, with its schedules, can be used."""
    return True


def schedule(
    *, wait: int, warmup: int, active: int, repeat: int = 0, skip_first: int = 0, skip_first_wait: int = 0
) -> Callable[[int], ProfilerAction]:
    """After `skip_first` steps, cycles that pass over `wait` and `warmup` steps and then record `active` ones.

    There are `repeat` cycles, or with 0 no end to them. With `skip_first_wait` the first does not wait.
    """
    if min(wait, warmup, repeat, skip_first) < 0 or active < 1:
        raise AssertionError("schedule(): expected at least one active step, and no negative count")

    def action_of(step: int) -> ProfilerAction:
        cycle, place = divmod(step - skip_first + (wait if skip_first_wait else 0), wait + warmup + active)
        if step < skip_first or 0 < repeat <= cycle or place < wait:
            return ProfilerAction.NONE
        if place < wait + warmup:
            return ProfilerAction.WARMUP
        return ProfilerAction.RECORD if place < wait + warmup + active - 1 else ProfilerAction.RECORD_AND_SAVE

    return action_of


def _default_schedule_fn(step: int) -> ProfilerAction:
    """Lightning uses this by PyTorch's name."""
    return ProfilerAction.RECORD


def tensorboard_trace_handler(
    dir_name: Path, worker_name: str | None = None, use_gzip: bool = False, use_python_export: bool = False
) -> Callable[[profile], None]:
    """An `on_trace_ready` that writes each cycle's trace to a new file in the folder."""

    def export(profiler: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        name = f"{worker_name or f'{platform.node()}_{os.getpid()}'}.{time.time_ns()}.pt.trace.json"
        profiler.export_chrome_trace(os.path.join(dir_name, f"{name}.gz" if use_gzip else name))

    return export


class profile:
    """Records the operators that this thread runs, forward and backward, in a `with` block.

    With a `schedule`, call `step()` after each step of the program. `on_trace_ready(profile)` is called at the end of
    each cycle, whose events replace those of the last unless `acc_events`. Options for accelerators are accepted.
    """

    def __init__(
        self,
        *,
        activities: Iterable[Any] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[..., Any] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        acc_events: bool = False,
        **options: Any,
    ) -> None:
        self.activities = supported_activities() if activities is None else list(activities)
        if self.activities and ProfilerActivity.CPU not in self.activities:
            warn("profile(): rushlight records only the CPU's activity, and does so although it was not asked for")
        self.schedule, self.on_trace_ready = schedule or _default_schedule_fn, on_trace_ready
        self.record_steps, self.step_num = schedule is not None, 0
        self.current_action = ProfilerAction.NONE
        self.profiler = one_stretch.profile(
            record_shapes=record_shapes,
            profile_memory=profile_memory,
            with_stack=with_stack,
            with_flops=with_flops,
            acc_events=acc_events,
        )
        self._metadata: dict[str, Any] = {}
        self._step_label = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin, as a `with` block does."""
        if self.current_action in _RECORDING:
            raise RuntimeError("this profiler is already running")
        self._go_over_to(self.schedule(self.step_num))

    def step(self) -> None:
        """Say that the next step begins."""
        self.step_num += 1
        self._go_over_to(self.schedule(self.step_num))

    def stop(self) -> None:
        """End, and with that any cycle that is being recorded."""
        self._go_over_to(ProfilerAction.NONE)

    def _go_over_to(self, action: ProfilerAction) -> None:
        self._step_label.close()
        goes_on = self.current_action is ProfilerAction.RECORD and action in _RECORDING
        if self.current_action in _RECORDING and not goes_on:
            self.current_action = ProfilerAction.NONE
            self.profiler.__exit__()
            if self.on_trace_ready is not None:
                self.on_trace_ready(self)
        self.current_action = action
        if action in _RECORDING and not goes_on:
            self.profiler.__enter__()
        if self.record_steps:
            self._step_label.enter_context(one_stretch.record_function(f"ProfilerStep#{self.step_num}"))

    def events(self) -> EventList:
        """Each event of the last cycle, in the order in which they began."""
        return self.profiler.function_events

    def key_averages(
        self, group_by_input_shape: bool = False, group_by_stack_n: int = 0, group_by_overload_name: bool = False
    ) -> EventList:
        """One sum for each name, or for each name with its shapes, its innermost callers or its overload."""
        return self.profiler.key_averages(group_by_input_shape, group_by_stack_n, group_by_overload_name)

    def export_chrome_trace(self, path: Path) -> None:
        """Write the JSON that Perfetto and chrome://tracing open. A name that ends in .gz is compressed."""
        self.events().export_chrome_trace(path, self._metadata)

    def export_stacks(self, path: Path, metric: str = "self_cpu_time_total") -> None:
        """Write the stacks that `with_stack` recorded, as flame graphs take them."""
        self.profiler.export_stacks(path, metric)

    def add_metadata(self, key: str, value: str) -> None:
        """Put a text at the top level of the trace."""
        self._metadata[key] = value

    def add_metadata_json(self, key: str, value: str) -> None:
        """Put a value, given as JSON, at the top level of the trace."""
        self._metadata[key] = json.loads(value)

    preset_metadata_json = add_metadata_json
