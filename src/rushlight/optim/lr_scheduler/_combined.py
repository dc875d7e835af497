"""Schedules that are made of others."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import Any

from rushlight.optim.lr_scheduler._base import LRScheduler, rates, set_rates
from rushlight.optim.lr_scheduler._plateau import ReduceLROnPlateau
from rushlight.optim.optimizer import Optimizer


class _Combination(LRScheduler):
    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name} expects at least one scheduler")
        for index, scheduler in enumerate(schedulers):
            if not hasattr(scheduler, "optimizer"):
                raise TypeError(f"{name} expects schedulers, but number {index} is a {type(scheduler).__name__}")
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError(f"{name} cannot step a ReduceLROnPlateau, which needs a metric")
        self.optimizer = schedulers[0].optimizer if optimizer is None else optimizer
        if any(scheduler.optimizer is not self.optimizer for scheduler in schedulers):
            raise ValueError(f"{name} expects all its schedulers to belong to the same optimizer")
        self._schedulers = schedulers

    def state_dict(self) -> dict[str, Any]:
        """Every attribute but the optimizer, with the state dict of each scheduler in its place."""
        return {**super().state_dict(), "_schedulers": [scheduler.state_dict() for scheduler in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from what `state_dict` gave, and have each scheduler do so."""
        states = state_dict["_schedulers"]
        if len(states) != len(self._schedulers):
            raise ValueError(f"expected the state of {len(self._schedulers)} schedulers, but got that of {len(states)}")
        for scheduler, state in zip(self._schedulers, states, strict=True):
            scheduler.load_state_dict(state)
        super().load_state_dict({**state_dict, "_schedulers": self._schedulers})


class SequentialLR(_Combination):
    """Runs one scheduler after another. At each of the `milestones` the next begins, from its own epoch 0."""

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int], last_epoch: int = -1
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(f"expected {len(schedulers) - 1} milestones between the schedulers, but got {milestones}")
        self._milestones, self.last_epoch = milestones, last_epoch + 1
        # Each scheduler took its first step when it was made, but only the first one's should count.
        set_rates(optimizer, rates(optimizer, "initial_lr"))
        self.recursive_undo()
        schedulers[0]._initial_step()
        self._last_lr = schedulers[0].get_last_lr()

    def recursive_undo(self, sched: LRScheduler | None = None) -> None:
        """Count one epoch less in every scheduler within `sched`, or within this one."""
        scheduler = self if sched is None else sched
        if isinstance(scheduler, _Combination):
            for each in scheduler._schedulers:
                self.recursive_undo(each)
        else:
            scheduler.last_epoch -= 1

    def step(self) -> None:  # type: ignore[override]
        """Go on to the next epoch, with the scheduler whose turn it is."""
        self.last_epoch += 1
        turn = bisect.bisect_right(self._milestones, self.last_epoch)
        scheduler = self._schedulers[turn]
        if turn and self._milestones[turn - 1] == self.last_epoch:
            _begin(scheduler)
        else:
            scheduler.step()
        self._last_lr = scheduler.get_last_lr()


class ChainedScheduler(_Combination):
    """Steps several schedulers at every epoch, so that their effects compound."""

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        super().__init__(schedulers, optimizer)
        self._last_lr = rates(self.optimizer)

    def step(self) -> None:  # type: ignore[override]
        """Step each scheduler, in order."""
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = rates(self.optimizer)


def _begin(scheduler: LRScheduler) -> None:
    """Give the optimizer the rates of this scheduler's epoch 0, whatever it has now."""
    if not isinstance(scheduler, _Combination):
        scheduler._update_lr(0)
        return
    first, *others = scheduler._schedulers
    _begin(first)
    if isinstance(scheduler, ChainedScheduler):
        for other in others:
            _compound_first_epoch(other)
    scheduler._last_lr = rates(scheduler.optimizer)


def _compound_first_epoch(scheduler: LRScheduler) -> None:
    """As `_begin`, but on top of the present rates, as when the scheduler was made."""
    if isinstance(scheduler, _Combination):
        for each in scheduler._schedulers if isinstance(scheduler, ChainedScheduler) else scheduler._schedulers[:1]:
            _compound_first_epoch(each)
    else:
        scheduler.last_epoch = -1
        scheduler._initial_step()
