"""Averages of a model's weights over the course of training: plain, or exponential."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rushlight._api.construction import tensor
from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import no_grad
from rushlight.nn.modules.batchnorm import _BatchNorm
from rushlight.nn.modules.module import Module
from rushlight.optim.lr_scheduler import LRScheduler
from rushlight.optim.optimizer import Optimizer

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

# Each takes the average, the latest value, and how many were averaged before. The second writes the averages.
_Average = Callable[[Tensor, Tensor, Any], Tensor]
_MultiAverage = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]


def _mean(average: Tensor, latest: Tensor, count: Tensor | int) -> Tensor:
    return average + (latest - average) / (count + 1)


def get_swa_avg_fn() -> _Average:
    """An `avg_fn` that gives every update the same weight."""
    return _mean


def get_ema_avg_fn(decay: float = 0.999) -> _Average:
    """An `avg_fn` under which the weight of an update falls by `decay` at each later one."""
    if not 0 <= decay <= 1:
        raise ValueError(f"expected a decay between 0 and 1, but got {decay}")
    return lambda average, latest, count: decay * average + (1 - decay) * latest


def _for_lists(function: _Average) -> _MultiAverage:
    def update(averages: Sequence[Tensor], latest: Sequence[Tensor], count: Tensor | int) -> None:
        with no_grad():
            for average, each in zip(averages, latest, strict=True):
                average.copy_(function(average, each, count))

    return update


def get_swa_multi_avg_fn() -> _MultiAverage:
    """`get_swa_avg_fn` as a `multi_avg_fn`."""
    return _for_lists(_mean)


def get_ema_multi_avg_fn(decay: float = 0.999) -> _MultiAverage:
    """`get_ema_avg_fn` as a `multi_avg_fn`."""
    return _for_lists(get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of `model`, as `module`, whose parameters are the average of those given to `update_parameters`.

    The average is the mean, unless `avg_fn` or `multi_avg_fn` gives another. Buffers are averaged too with
    `use_buffers`, and otherwise copied.
    """

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: _Average | None = None,
        multi_avg_fn: _MultiAverage | None = None,
        use_buffers: bool = False,
    ) -> None:
        if avg_fn is not None and multi_avg_fn is not None:
            raise AssertionError("AveragedModel(): expected at most one of avg_fn and multi_avg_fn, but got both")
        super().__init__()
        self.module = copy.deepcopy(model) if device is None else copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", tensor(0, device=device))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def _averaged_in(self, model: Module) -> list[Tensor]:
        return [each.detach() for each in (*model.parameters(), *(model.buffers() if self.use_buffers else ()))]

    def update_parameters(self, model: Module) -> None:
        """Take the model's present values into the average."""
        averages = self._averaged_in(self.module)
        latest = [each.to(own.device) for own, each in zip(averages, self._averaged_in(model), strict=True)]
        copies: list[tuple[Tensor, Tensor]] = []
        if not self.use_buffers:
            copies += zip(self.module.buffers(), model.buffers(), strict=True)
        if self.n_averaged == 0:
            copies += zip(averages, latest, strict=True)
        else:
            (self.multi_avg_fn or _for_lists(self.avg_fn or _mean))(averages, latest, self.n_averaged)
        for own, each in copies:
            own.detach().copy_(each.detach())
        self.n_averaged.add_(1)


def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Make each batch norm's running statistics the mean of those of the loader's batches, or of their first fields."""
    momenta = {each: each.momentum for each in model.modules() if isinstance(each, _BatchNorm)}
    if not momenta:
        return
    was_training = model.training
    try:
        for norm in momenta:
            norm.reset_running_stats()
            norm.momentum = None
        model.train()
        with no_grad():
            for batch in loader:
                input = batch[0] if isinstance(batch, list | tuple) else batch
                model(input if device is None else input.to(device))
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum
        model.train(was_training)


class SWALR(LRScheduler):
    """Moves each group's rate to `swa_lr` in `anneal_epochs` steps, along a "cos" or "linear" path, and holds it."""

    _derived = ("anneal_func",)

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | Sequence[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        groups = optimizer.param_groups
        rates = swa_lr if isinstance(swa_lr, Sequence) else [swa_lr] * len(groups)
        if len(rates) != len(groups):
            raise ValueError(f"SWALR(): expected a swa_lr for each of {len(groups)} groups, but got {len(rates)}")
        if anneal_strategy not in ("cos", "linear") or not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(
                "SWALR(): expected the strategy 'cos' or 'linear' and a whole number of epochs, "
                f"but got {anneal_strategy!r} and {anneal_epochs}"
            )
        for group, rate in zip(groups, rates, strict=True):
            group["swa_lr"] = rate
        self.anneal_epochs, self._anneal_strategy = anneal_epochs, anneal_strategy
        super().__init__(optimizer, last_epoch)

    @property
    def anneal_func(self) -> Callable[[float], float]:
        """The part of the way that the rate has gone, from the part of `anneal_epochs` that has passed."""
        return self._cosine_anneal if self._anneal_strategy == "cos" else self._linear_anneal

    @staticmethod
    def _cosine_anneal(passed: float) -> float:
        return math.sin(math.pi * passed / 2) ** 2

    @staticmethod
    def _linear_anneal(passed: float) -> float:
        return passed

    def _way_left(self, steps: int) -> float:
        return 1 - self.anneal_func(min(max(steps, 0) / self.anneal_epochs, 1) if self.anneal_epochs else 1)

    def get_lr(self) -> list[Any]:
        before, now = self._way_left(self._step_count - 2), self._way_left(self._step_count - 1)
        shrinking = now / before if now else 0
        return [each["swa_lr"] + (each["lr"] - each["swa_lr"]) * shrinking for each in self.optimizer.param_groups]
