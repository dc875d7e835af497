"""Schedules that a function of the epoch gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight.optim.lr_scheduler._base import (
    LRScheduler,
    checked_optimizer,
    for_each_group,
    load_state_of,
    rates,
    state_of,
    warn_outside_step,
)
from rushlight.optim.optimizer import Optimizer

_Function = Callable[[int], float]


class _FunctionSchedule(LRScheduler):
    def __init__(self, optimizer: Optimizer, lr_lambda: _Function | Sequence[_Function], last_epoch: int = -1) -> None:
        self.lr_lambdas = for_each_group(checked_optimizer(optimizer), "lr_lambda", lr_lambda)
        if not all(map(callable, self.lr_lambdas)):
            raise TypeError(f"expected lr_lambda to be a function of the epoch or a list of them, but got {lr_lambda}")
        super().__init__(optimizer, last_epoch)

    def state_dict(self) -> dict[str, Any]:
        """Every attribute but the optimizer. Functions are left out, and callable objects give their attributes."""
        return {**super().state_dict(), "lr_lambdas": [state_of(function) for function in self.lr_lambdas]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from what `state_dict` gave, with the functions that this scheduler has."""
        for function, state in list(zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=True)):
            load_state_of(function, state)
        super().load_state_dict({**state_dict, "lr_lambdas": self.lr_lambdas})

    def _scaled(self, values: list[Any]) -> list[Any]:
        return [rate * function(self.last_epoch) for rate, function in zip(values, self.lr_lambdas, strict=True)]


class LambdaLR(_FunctionSchedule):
    """Sets the rate to the initial one times `lr_lambda(epoch)`. A list gives a function for each group."""

    def get_lr(self) -> list[Any]:
        """Each group's initial rate, times its function of the epoch."""
        warn_outside_step(self)
        return self._scaled(self.base_lrs)


class MultiplicativeLR(_FunctionSchedule):
    """Multiplies the rate by `lr_lambda(epoch)` every epoch. A list gives a function for each group."""

    def get_lr(self) -> list[Any]:
        """Each group's present rate, times its function of the epoch."""
        warn_outside_step(self)
        return rates(self.optimizer) if self._is_initial else self._scaled(rates(self.optimizer))
