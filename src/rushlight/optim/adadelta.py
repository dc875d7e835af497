"""Adadelta."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight.optim._elementwise import (
    ElementwiseOptimizer,
    Settings,
    State,
    add_scaled_,
    average_square_,
    count_step,
    with_weight_decay,
    zero_state,
)
from rushlight.optim.optimizer import ParamsT

__all__ = ["Adadelta"]


class Adadelta(ElementwiseOptimizer):
    """Steps against the gradient, scaled by the ratio of the moving root mean squares of steps and gradients."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 <= rho <= 1:
            raise ValueError(f"invalid rho: expected a number in [0, 1], but got {rho}")
        super().__init__(
            params,
            lr=lr,
            rho=rho,
            eps=eps,
            weight_decay=weight_decay,
            maximize=maximize,
            capturable=capturable,
            foreach=foreach,
            differentiable=differentiable,
        )

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        return zero_state(parameter, "square_avg", "acc_delta")

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        count_step(state)
        rho, eps = settings["rho"], settings["eps"]
        grad = with_weight_decay(parameter, grad, settings)
        grad_scale = (average_square_(state["square_avg"], grad, rho) + eps).sqrt_()
        change = (state["acc_delta"] + eps).sqrt_() / grad_scale * grad
        average_square_(state["acc_delta"], change, rho)
        add_scaled_(parameter, change, -settings["lr"])
