"""NAdam."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight.optim._elementwise import (
    ElementwiseOptimizer,
    Settings,
    State,
    add_quotient_,
    as_factor,
    average_,
    average_square_,
    check_at_least_zero,
    count_step,
    tally,
    with_weight_decay,
    zero_state,
)
from rushlight.optim.optimizer import ParamsT

__all__ = ["NAdam"]


class NAdam(ElementwiseOptimizer):
    """Adam with Nesterov momentum, which warms up from half of `betas[0]` at a pace set by `momentum_decay`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            momentum_decay=momentum_decay,
            decoupled_weight_decay=decoupled_weight_decay,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
        )
        check_at_least_zero(self.defaults, "momentum_decay")

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        return {"step": tally(0), "mu_product": tally(1)} | zero_state(parameter, "exp_avg", "exp_avg_sq")

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        step, lr, (beta1, beta2) = count_step(state), settings["lr"], settings["betas"]
        grad = with_weight_decay(parameter, grad, settings)
        mean = average_(state["exp_avg"], grad, beta1)
        scale = (average_square_(state["exp_avg_sq"], grad, beta2) / (1 - beta2**step)).sqrt_() + settings["eps"]
        momentum, next_momentum = (
            beta1 * (1 - 0.96 ** (at * settings["momentum_decay"]) / 2) for at in (step, step + 1)
        )
        product = as_factor(state["mu_product"].mul_(momentum))
        add_quotient_(parameter, grad, scale, -lr * (1 - momentum) / (1 - product))
        add_quotient_(parameter, mean, scale, -lr * next_momentum / (1 - product * next_momentum))
