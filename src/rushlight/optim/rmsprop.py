"""RMSprop."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight.optim._elementwise import (
    ElementwiseOptimizer,
    Settings,
    State,
    add_quotient_,
    add_scaled_,
    average_,
    average_square_,
    check_at_least_zero,
    count_step,
    with_weight_decay,
    zero_state,
)
from rushlight.optim.optimizer import ParamsT

__all__ = ["RMSprop"]


class RMSprop(ElementwiseOptimizer):
    """Steps against the gradient over its moving root mean square, or over its moving deviation if `centered`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            alpha=alpha,
            eps=eps,
            centered=centered,
            weight_decay=weight_decay,
            capturable=capturable,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
        )
        check_at_least_zero(self.defaults, "alpha")

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        wanted = {"square_avg": True, "momentum_buffer": settings["momentum"] > 0, "grad_avg": settings["centered"]}
        return zero_state(parameter, *(name for name in wanted if wanted[name]))

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        count_step(state)
        grad = with_weight_decay(parameter, grad, settings)
        spread = average_square_(state["square_avg"], grad, settings["alpha"])
        if settings["centered"]:
            mean = average_(state["grad_avg"], grad, settings["alpha"])
            spread = spread.addcmul(mean, mean, value=-1)
        scale = spread.sqrt() + settings["eps"]
        if settings["momentum"] > 0:
            velocity = state["momentum_buffer"].mul_(settings["momentum"]).addcdiv_(grad, scale)
            add_scaled_(parameter, velocity, -settings["lr"])
        else:
            add_quotient_(parameter, grad, scale, -settings["lr"])
