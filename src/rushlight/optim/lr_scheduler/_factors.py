"""Schedules that multiply the present rate by a factor at each epoch, so that several on one optimizer compound."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from rushlight.optim.lr_scheduler._base import LRScheduler, rates, warn_outside_step
from rushlight.optim.optimizer import Optimizer


class _FactorSchedule(LRScheduler):
    def get_lr(self) -> list[Any]:
        """Each group's present rate, times this epoch's factor."""
        warn_outside_step(self)
        factor = self._factor(self.last_epoch)
        return [rate * factor for rate in rates(self.optimizer)]

    def _get_closed_form_lr(self) -> list[Any]:
        return [rate * self._product(self.last_epoch) for rate in self.base_lrs]

    def _factor(self, epoch: int) -> float:
        """The ratio of this epoch's rate to the one before."""
        raise NotImplementedError

    def _product(self, epoch: int) -> float:
        """The ratio of this epoch's rate to the initial one."""
        raise NotImplementedError


class StepLR(_FactorSchedule):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return self.gamma if epoch and epoch % self.step_size == 0 else 1

    def _product(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)


class MultiStepLR(_FactorSchedule):
    """Multiplies the rate by `gamma` at each of the epochs in `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return self.gamma ** self.milestones[epoch] if epoch in self.milestones else 1

    def _product(self, epoch: int) -> float:
        return self.gamma ** sum(count for milestone, count in self.milestones.items() if milestone <= epoch)


class ExponentialLR(_FactorSchedule):
    """Multiplies the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return 1 if self._is_initial else self.gamma

    def _product(self, epoch: int) -> float:
        return self.gamma**epoch


class ConstantLR(_FactorSchedule):
    """Holds the rate at `factor` times its value for the first `total_iters` epochs."""

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(f"invalid factor: expected a number in [0, 1], but got {factor}")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        if epoch == 0:
            return self._product(0)
        return 1 / self.factor if epoch == self.total_iters else 1

    def _product(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1


class LinearLR(_FactorSchedule):
    """Scales the rate by a factor that goes evenly from `start_factor` to `end_factor` in `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 < start_factor <= 1:
            raise ValueError(f"invalid start_factor: expected a number in (0, 1], but got {start_factor}")
        if not 0 <= end_factor <= 1:
            raise ValueError(f"invalid end_factor: expected a number in [0, 1], but got {end_factor}")
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        if epoch == 0:
            return self.start_factor
        if self._is_initial or epoch > self.total_iters:
            return 1
        span = self.end_factor - self.start_factor
        return 1 + span / (self.total_iters * self.start_factor + (epoch - 1) * span)

    def _product(self, epoch: int) -> float:
        return self.start_factor + (self.end_factor - self.start_factor) * _progress(epoch, self.total_iters)


class PolynomialLR(_FactorSchedule):
    """Brings the rate to zero in `total_iters` epochs, as the part of them that is left to the `power`."""

    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        if self._is_initial or epoch > self.total_iters:
            return 1
        return float(((1 - epoch / self.total_iters) / (1 - (epoch - 1) / self.total_iters)) ** self.power)

    def _product(self, epoch: int) -> float:
        return float((1 - _progress(epoch, self.total_iters)) ** self.power)


def _progress(epoch: int, total: int) -> float:
    return min(epoch, total) / total if epoch else 0
