"""Schedules that fall along half a wave of a cosine."""

from __future__ import annotations

import math
from typing import Any

from rushlight.optim.lr_scheduler._base import LRScheduler, rates, warn_outside_step
from rushlight.optim.optimizer import Optimizer


def cosine_between(start: Any, end: Any, progress: float) -> Any:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


class CosineAnnealingLR(LRScheduler):
    """Brings the rate down to `eta_min` in `T_max` epochs, and after that up again.

    Each epoch scales the present rate's height above `eta_min`, so this compounds with other schedulers.
    """

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        """Each group's present rate, moved one epoch along the wave."""
        warn_outside_step(self)
        epoch, present = self.last_epoch, rates(self.optimizer)
        if self._is_initial:
            return present
        if self._step_count == 1 and epoch > 0:
            return self._get_closed_form_lr()
        height, last_height = (cosine_between(1, 0, each / self.T_max) for each in (epoch, epoch - 1))
        if (epoch - 1) % (2 * self.T_max) == self.T_max:  # no factor leads up from the bottom
            return [rate + (base - self.eta_min) * height for rate, base in zip(present, self.base_lrs, strict=True)]
        return [self.eta_min + (rate - self.eta_min) * (height / last_height) for rate in present]

    def _get_closed_form_lr(self) -> list[Any]:
        return [cosine_between(base, self.eta_min, self.last_epoch / self.T_max) for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Brings the rate down to `eta_min` in `T_0` epochs and starts again, each time for `T_mult` times as long."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        for name, value in (("T_0", T_0), ("T_mult", T_mult)):
            if not (isinstance(value, int) and value >= 1):
                raise ValueError(f"invalid {name}: expected a positive integer, but got {value}")
        if not isinstance(eta_min, int | float):
            raise ValueError(f"invalid eta_min: expected a number, but got {type(eta_min).__name__}")
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        self.T_i = T_0  # the length of the present period
        self.T_cur: float = last_epoch  # the epochs since it began
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        """Each group's rate at this point of the present period."""
        warn_outside_step(self)
        return [cosine_between(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Go on to the next epoch, or to the one given, which may be a fraction such as `epoch + batch / batches`."""
        if epoch is None and self.last_epoch < 0:
            epoch = 0
        if epoch is None:
            epoch = self.last_epoch + 1
            self.T_cur += 1
            if self.T_cur >= self.T_i:
                self.T_cur, self.T_i = self.T_cur % self.T_i, self.T_i * self.T_mult
        elif not 0 <= epoch < math.inf:
            raise ValueError(f"invalid epoch: expected a finite number, at least 0, but got {epoch}")
        elif self.T_mult == 1:
            self.T_cur = epoch % self.T_0
        else:
            self.T_cur, self.T_i = epoch, self.T_0
            while self.T_cur >= self.T_i:
                self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        self._update_lr(math.floor(epoch))
