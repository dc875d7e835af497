"""Adam."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import is_grad_enabled
from rushlight.optim._elementwise import (
    ElementwiseOptimizer,
    Settings,
    State,
    add_quotient_,
    average_,
    average_square_,
    count_step,
    with_weight_decay,
    zero_state,
)
from rushlight.optim.optimizer import ParamsT

__all__ = ["Adam"]


class Adam(ElementwiseOptimizer):
    """Steps against a moving average of the gradient, scaled by the root of one of its square.

    - `params`: tensors, or dicts with "params" and settings of their own.
    - `lr`: the size of a step.
    - `betas`: how much of each average is kept at each step.
    - `eps`: what is added to the root, so that no step is infinite.
    - `weight_decay`: the multiple of each parameter that is added to its gradient.
    - `amsgrad`: whether the root is that of the largest average so far.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] | tuple[Tensor, Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            betas=tuple(betas),
            eps=eps,
            weight_decay=weight_decay,
            amsgrad=amsgrad,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=decoupled_weight_decay,
        )

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        return zero_state(parameter, "exp_avg", "exp_avg_sq", *(["max_exp_avg_sq"] if settings["amsgrad"] else []))

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        step, lr, (beta1, beta2), eps = count_step(state), settings["lr"], settings["betas"], settings["eps"]
        mean, mean_square = state["exp_avg"], state["exp_avg_sq"]
        if not (settings["amsgrad"] or is_grad_enabled()):  # one kernel does all that follows, but has no derivative
            decay = float(settings["weight_decay"])
            if decay and not settings["decoupled_weight_decay"]:
                grad, decay = grad.add(parameter, alpha=decay), 0.0
            aten._adamw_step_(parameter, grad, mean, mean_square, step, float(lr), beta1, beta2, decay, float(eps))
            return
        grad = with_weight_decay(parameter, grad, settings)
        average_(mean, grad, beta1)
        average_square_(mean_square, grad, beta2)
        if settings["amsgrad"]:
            mean_square = state["max_exp_avg_sq"].clamp_min_(mean_square)
        add_quotient_(parameter, mean, mean_square.sqrt() / (1 - beta2**step) ** 0.5 + eps, -lr / (1 - beta1**step))
