"""Rectified Adam."""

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
    count_step,
    with_weight_decay,
    zero_state,
)
from rushlight.optim.optimizer import ParamsT

__all__ = ["RAdam"]


class RAdam(ElementwiseOptimizer):
    """Adam, which trusts the average of squares only as far as the number of gradients in it allows."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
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
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            decoupled_weight_decay=decoupled_weight_decay,
            differentiable=differentiable,
        )

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        return zero_state(parameter, "exp_avg", "exp_avg_sq")

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        step, (beta1, beta2) = count_step(state), settings["betas"]
        grad = with_weight_decay(parameter, grad, settings)
        mean, mean_square = average_(state["exp_avg"], grad, beta1), average_square_(state["exp_avg_sq"], grad, beta2)
        lr, filled = settings["lr"] / (1 - beta1**step), 1 - beta2**step
        # The length of the plain average that would be as noisy as the moving one: in the limit, and by now.
        longest = 2 / (1 - beta2) - 1
        length = longest - 2 * step * beta2**step / filled
        if length > 5:
            trust = (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)
            add_quotient_(parameter, mean, mean_square.sqrt() + settings["eps"], -lr * (trust * filled) ** 0.5)
        else:
            add_scaled_(parameter, mean, -lr)
