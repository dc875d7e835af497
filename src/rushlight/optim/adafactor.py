"""Adafactor."""

from __future__ import annotations

from rushlight._core import dtypes
from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight.optim._elementwise import (
    Settings,
    State,
    check_at_least_zero,
    check_rate,
    count_step,
    dtype_for_squares,
    tally,
)
from rushlight.optim._whole import WholeTensorOptimizer
from rushlight.optim.optimizer import ParamsT

__all__ = ["Adafactor"]


class Adafactor(WholeTensorOptimizer):
    """As RMSprop, with steps relative to a parameter's size. Of a matrix's squared gradients it keeps only the means of
    the rows and of the columns.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        defaults = {"lr": lr, "beta2_decay": beta2_decay, "eps": eps, "d": d, "weight_decay": weight_decay}
        check_rate(lr)
        check_at_least_zero(defaults, "weight_decay")
        if not (beta2_decay <= 0 and d >= 1 and min(eps[0] or 0, eps[1]) >= 0):
            raise ValueError(f"expected beta2_decay <= 0, d >= 1 and eps >= 0, but got {beta2_decay}, {d} and {eps}")
        super().__init__(params, {**defaults, "foreach": foreach, "maximize": maximize})

    def _state_dtype(self, parameter: Tensor) -> dtypes.dtype:
        return dtype_for_squares(parameter)

    def _update(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        grad = (-grad if settings["maximize"] else grad).to(self._state_dtype(parameter))
        squares, lr, (least, least_size) = grad.square(), settings["lr"], settings["eps"]
        least = finfo(grad.dtype).eps if least is None else least
        seen = (
            {"row_var": squares.mean(-1, True), "col_var": squares.mean(-2, True)}
            if grad.ndim > 1
            else {"variance": squares}
        )
        if not state:
            state.update({"step": tally(0)} | {name: each.new_zeros(each.shape) for name, each in seen.items()})
        step = count_step(state)
        for name, each in seen.items():
            state[name].lerp_(each, step ** settings["beta2_decay"])
        if grad.ndim > 1:
            variance = state["row_var"] * state["col_var"] / state["row_var"].mean(-2, True).clamp(min=least)
        else:
            variance = state["variance"]
        update = grad * variance.clamp(min=least * least).rsqrt()
        size = max(least_size, _root_mean_square(parameter)) * min(lr, step**-0.5)
        clipping = max(1.0, _root_mean_square(update) / settings["d"])
        parameter.mul_(1 - lr * settings["weight_decay"]).add_(update, alpha=-size / clipping)


def _root_mean_square(tensor: Tensor) -> float:
    return float(tensor.to(dtypes.arithmetic_type(tensor.dtype)).norm().item() / max(tensor.numel(), 1) ** 0.5)
