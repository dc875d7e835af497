"""Adamax."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight.optim._elementwise import (
    ElementwiseOptimizer,
    Settings,
    State,
    add_quotient_,
    average_,
    count_step,
    with_weight_decay,
    zero_state,
)
from rushlight.optim.optimizer import ParamsT

__all__ = ["Adamax"]


class Adamax(ElementwiseOptimizer):
    """Adam, with a decaying maximum of the gradient's size in place of its root mean square."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            capturable=capturable,
        )

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        return zero_state(parameter, "exp_avg", "exp_inf")

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        step, (beta1, beta2) = count_step(state), settings["betas"]
        grad = with_weight_decay(parameter, grad, settings)
        mean = average_(state["exp_avg"], grad, beta1)
        largest = state["exp_inf"].mul_(beta2).clamp_min_(grad.abs() + settings["eps"])
        add_quotient_(parameter, mean, largest, -settings["lr"] / (1 - beta1**step))
