"""The base class of schedulers.

A scheduler's attributes are its state dict, so their names are PyTorch's, the private ones too.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import TYPE_CHECKING, Any, ClassVar

from rushlight._core.tensor import Tensor
from rushlight.optim.optimizer import Optimizer

Rate = float | Tensor


class LRScheduler:
    """Sets the learning rate of each of an optimizer's groups, now and at every `step`. Subclasses define `get_lr`.

    `last_epoch` is the number of the last epoch that has run. Any but -1 resumes a schedule, on an optimizer whose
    groups have the "initial_lr" that the first scheduler gave them.
    """

    if TYPE_CHECKING:
        last_epoch: Any  # an int, but for schedules that are stepped to fractions of an epoch
        _derived: ClassVar[tuple[str, ...]]
    _get_lr_called_within_step = False
    _is_initial = False
    _derived = ()  # properties here, which PyTorch's class needs from a pickle

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = checked_optimizer(optimizer)
        for index, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", _snapshot(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"param 'initial_lr' is not specified in param_groups[{index}]: "
                    "to resume with last_epoch, load the optimizer's state dict first"
                )
        self.base_lrs = rates(optimizer, "initial_lr")
        self.last_epoch = last_epoch
        self._initial_step()

    def get_lr(self) -> list[Any]:
        """Each group's rate for epoch `last_epoch`. This is for `step` to call; `get_last_lr` reads the rates."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr()")

    def get_last_lr(self) -> list[Any]:
        """The rate that this scheduler last gave each group."""
        return self._last_lr

    def step(self, epoch: int | None = None) -> None:
        """Go on to the next epoch. Naming one is deprecated, and ignores other schedulers' changes."""
        if self._step_count == 1 and not self.optimizer._opt_called:
            warnings.warn(
                "`lr_scheduler.step()` before `optimizer.step()` skips the schedule's first rate: swap the two calls",
                stacklevel=2,
            )
        if epoch is not None:
            warn_of_epoch_argument()
        self._step_count += 1
        self._update_lr(epoch)

    def state_dict(self) -> dict[str, Any]:
        """Every attribute but the optimizer."""
        return {name: value for name, value in vars(self).items() if name not in ("optimizer", *self._derived)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from what `state_dict` gave. The present rates are in the optimizer's state dict, so load that too."""
        vars(self).update(state_dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {name: getattr(self, name) for name in self._derived}

    def _initial_step(self) -> None:
        self._step_count: int = 0
        self._is_initial = True
        try:
            self.step()
        finally:
            self._is_initial = False

    def _update_lr(self, epoch: float | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._get_lr_called_within_step = True
        try:
            values = self.get_lr() if epoch is None else self._get_closed_form_lr()
        finally:
            self._get_lr_called_within_step = False
        set_rates(self.optimizer, values)
        self._last_lr: list[Any] = rates(self.optimizer)

    def _get_closed_form_lr(self) -> list[Any]:
        """The rates for a jump to `last_epoch`. A schedule that works from the present rates needs another formula."""
        return self.get_lr()


class _LRScheduler(LRScheduler):
    """The older name of `LRScheduler`."""


def checked_optimizer(optimizer: Optimizer) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"expected an Optimizer to schedule, but got {type(optimizer).__name__}")
    return optimizer


def _snapshot(rate: Rate) -> Rate:
    return rate.clone() if isinstance(rate, Tensor) else rate


def rates(optimizer: Optimizer, name: str = "lr") -> list[Any]:
    """Each group's rate as it is now. Tensors are copied, since `set_rate` writes them."""
    return [_snapshot(group[name]) for group in optimizer.param_groups]


def set_rate(group: dict[str, Any], rate: Rate) -> None:
    """A rate that is a tensor stays the same object, for whoever else holds it."""
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(rate.reshape(()) if isinstance(rate, Tensor) else rate)
    else:
        group["lr"] = rate


def set_rates(optimizer: Optimizer, values: Iterable[Rate]) -> None:
    values, groups = list(values), optimizer.param_groups
    if len(values) != len(groups):
        raise ValueError(f"the schedule has {len(values)} rates, but the optimizer has {len(groups)} parameter groups")
    for group, rate in zip(groups, values, strict=True):
        set_rate(group, rate)


def for_each_group(optimizer: Optimizer, name: str, given: Any) -> list[Any]:
    """An argument that is one value for all groups, or a list of one for each."""
    count = len(optimizer.param_groups)
    values = given if isinstance(given, list | tuple) else [given] * count
    if len(values) != count:
        raise ValueError(f"expected one {name} for each of the {count} parameter groups, but got {len(values)}")
    return [_snapshot(value) for value in values]


def state_of(function: Callable[..., Any] | None) -> dict[str, Any] | None:
    """What a state dict keeps of a user's function: nothing, unless it is an object with attributes."""
    return None if function is None or isinstance(function, FunctionType) else dict(getattr(function, "__dict__", {}))


def load_state_of(function: Callable[..., Any] | None, state: dict[str, Any] | None) -> None:
    if state:
        vars(function).update(state)


def warn_outside_step(scheduler: LRScheduler) -> None:
    if not scheduler._get_lr_called_within_step:
        warnings.warn("get_lr() is for step() to call; to read the present rates, use get_last_lr()", stacklevel=3)


def warn_of_epoch_argument() -> None:
    warnings.warn("the epoch parameter of `scheduler.step()` is deprecated: call it with none", stacklevel=3)
