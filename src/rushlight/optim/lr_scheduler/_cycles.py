"""Schedules that take the rate up and down again, and the momentum the other way. They step after every batch."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from rushlight.optim.lr_scheduler._base import (
    LRScheduler,
    checked_optimizer,
    for_each_group,
    load_state_of,
    set_rates,
    state_of,
    warn_outside_step,
)
from rushlight.optim.lr_scheduler._cosine import cosine_between
from rushlight.optim.optimizer import Optimizer

_PerGroup = float | Sequence[float]


class _Cycle(LRScheduler):
    def _prepare_momentum(
        self, optimizer: Optimizer, base: _PerGroup, peak: _PerGroup, is_new: bool
    ) -> tuple[list[float], list[float]]:
        """Each group's least and greatest momentum, which a new schedule also writes into the groups."""
        if "momentum" not in optimizer.defaults and "betas" not in optimizer.defaults:
            raise ValueError(f"{type(optimizer).__name__} has no momentum or betas to cycle: pass cycle_momentum=False")
        self.use_beta1 = "betas" in optimizer.defaults
        bases, peaks = for_each_group(optimizer, "base_momentum", base), for_each_group(optimizer, "max_momentum", peak)
        if is_new:
            for group, least, greatest in zip(optimizer.param_groups, bases, peaks, strict=True):
                group.update(max_momentum=greatest, base_momentum=least)
        return bases, peaks

    def _set_momentum(self, group: dict[str, Any], momentum: float) -> None:
        if self.use_beta1:
            group["betas"] = (momentum, *group["betas"][1:])
        else:
            group["momentum"] = momentum


class CyclicLR(_Cycle):
    """Takes the rate from `base_lr` to `max_lr` and back in straight lines, again and again.

    The height of the triangle stays the same in mode "triangular", halves each cycle in "triangular2", and shrinks
    by `gamma` each step in "exp_range". Or `scale_fn` gives it, from the count that `scale_mode` names: "cycle" or
    "iterations".
    """

    _derived = ("_scale_fn_ref",)

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: _PerGroup,
        max_lr: _PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: _PerGroup = 0.8,
        max_momentum: _PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        base_lrs = for_each_group(checked_optimizer(optimizer), "base_lr", base_lr)
        self.max_lrs = for_each_group(optimizer, "max_lr", max_lr)
        if scale_fn is None:
            if mode not in ("triangular", "triangular2", "exp_range"):
                raise ValueError(f"invalid mode: expected 'triangular', 'triangular2' or 'exp_range', but got {mode!r}")
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        self.total_size = float(step_size_up + (step_size_up if step_size_down is None else step_size_down))
        self.step_ratio = step_size_up / self.total_size
        self.mode, self.gamma, self._scale_fn_custom, self.scale_mode = mode, gamma, scale_fn, scale_mode
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self.base_momentums, self.max_momentums = self._prepare_momentum(
                optimizer, base_momentum, max_momentum, last_epoch == -1
            )
        if last_epoch == -1:
            set_rates(optimizer, base_lrs)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs  # and not what an earlier scheduler left as "initial_lr"

    def scale_fn(self, x: float) -> float:
        """The height of the triangle in cycle `x`, or at step `x`, as a part of the full height."""
        return self._scale_fn_ref(x) if self._scale_fn_custom is None else self._scale_fn_custom(x)

    @property
    def _scale_fn_ref(self) -> Callable[[float], float]:
        if self.mode == "exp_range":
            return functools.partial(self._exp_range_scale_fn, self.gamma)
        return self._triangular2_scale_fn if self.mode == "triangular2" else self._triangular_scale_fn

    @staticmethod
    def _triangular_scale_fn(cycle: float) -> float:
        return 1.0

    @staticmethod
    def _triangular2_scale_fn(cycle: float) -> float:
        return math.pow(0.5, cycle - 1)

    @staticmethod
    def _exp_range_scale_fn(gamma: float, step: float) -> float:
        return math.pow(gamma, step)

    def get_lr(self) -> list[Any]:
        """Each group's rate at this step. With `cycle_momentum`, this also sets the momentum."""
        warn_outside_step(self)
        cycles, part = divmod(self.last_epoch / self.total_size, 1)
        height = part / self.step_ratio if part <= self.step_ratio else (1 - part) / (1 - self.step_ratio)
        height *= self.scale_fn(int(cycles) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            for group, base, peak in zip(
                self.optimizer.param_groups, self.base_momentums, self.max_momentums, strict=True
            ):
                self._set_momentum(group, _line_between(peak, base, height))
        return [_line_between(base, peak, height) for base, peak in zip(self.base_lrs, self.max_lrs, strict=True)]

    def state_dict(self) -> dict[str, Any]:
        """Every attribute but the optimizer. A `scale_fn` is left out, unless it is an object with attributes."""
        return {**super().state_dict(), "_scale_fn_custom": state_of(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from what `state_dict` gave, with the `scale_fn` that this scheduler has."""
        load_state_of(self._scale_fn_custom, state_dict.get("_scale_fn_custom"))
        super().load_state_dict({**state_dict, "_scale_fn_custom": self._scale_fn_custom})


class OneCycleLR(_Cycle):
    """Takes the rate up to `max_lr` in the first `pct_start` of training, and far below its start in the rest.

    It starts at `max_lr / div_factor` and ends at that over `final_div_factor`. With `three_phase` it comes back to
    its start as quickly as it rose, and goes on down from there. Training lasts `total_steps`, or else
    `epochs * steps_per_epoch`.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: _PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: _PerGroup = 0.85,
        max_momentum: _PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        max_lrs = for_each_group(checked_optimizer(optimizer), "max_lr", max_lr)
        counts: list[Any] = [epochs, steps_per_epoch] if total_steps is None else [total_steps]
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError(f"expected positive integers for total_steps, or for epochs and steps_per_epoch: {counts}")
        if not (isinstance(pct_start, float) and 0 <= pct_start <= 1):
            raise ValueError(f"invalid pct_start: expected a float in [0, 1], but got {pct_start}")
        if anneal_strategy not in _CURVES:
            raise ValueError(f"invalid anneal_strategy: expected 'cos' or 'linear', but got {anneal_strategy!r}")
        self.total_steps: int = math.prod(counts)
        self._schedule_phases = _phases(self.total_steps, pct_start, three_phase)
        self._anneal_func_type, self.cycle_momentum = anneal_strategy, cycle_momentum
        if cycle_momentum:
            self._prepare_momentum(optimizer, base_momentum, max_momentum, last_epoch == -1)
        if last_epoch == -1:
            for group, peak in zip(optimizer.param_groups, max_lrs, strict=True):
                group.update(initial_lr=peak / div_factor, max_lr=peak, min_lr=peak / div_factor / final_div_factor)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        """Each group's rate at this step. With `cycle_momentum`, this also sets the momentum."""
        warn_outside_step(self)
        step, start = self.last_epoch, 0.0
        if step > self.total_steps:
            raise ValueError(f"Tried to step {step} times, but the schedule has only {self.total_steps} steps")
        for phase in self._schedule_phases:
            if step <= phase["end_step"] or phase is self._schedule_phases[-1]:
                break
            start = phase["end_step"]
        length = phase["end_step"] - start
        curve, progress = _CURVES[self._anneal_func_type], (step - start) / length if length else 1.0

        def annealed(group: dict[str, Any], setting: str) -> Any:
            return curve(group[phase[f"start_{setting}"]], group[phase[f"end_{setting}"]], progress)

        if self.cycle_momentum:
            for group in self.optimizer.param_groups:
                self._set_momentum(group, annealed(group, "momentum"))
        return [annealed(group, "lr") for group in self.optimizer.param_groups]


def _phases(total_steps: int, pct_start: float, three_phase: bool) -> list[dict[str, Any]]:
    """For each phase its last step, and the keys under which a group has the values that it runs between."""
    rise = pct_start * total_steps - 1
    corners = [
        (0, "initial_lr", "max_momentum"),
        (rise, "max_lr", "base_momentum"),
        *([(2 * rise, "initial_lr", "max_momentum")] if three_phase else []),
        (total_steps - 1, "min_lr", "max_momentum"),
    ]
    return [
        {"end_step": end, "start_lr": lr, "end_lr": end_lr, "start_momentum": momentum, "end_momentum": end_momentum}
        for (_, lr, momentum), (end, end_lr, end_momentum) in itertools.pairwise(corners)
    ]


def _line_between(start: Any, end: Any, progress: float) -> Any:
    return start + (end - start) * progress


_CURVES = {"cos": cosine_between, "linear": _line_between}
