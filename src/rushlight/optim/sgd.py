"""Stochastic gradient descent."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight.optim._elementwise import (
    ElementwiseOptimizer,
    Settings,
    State,
    add_scaled_,
    plus_scaled,
    with_weight_decay,
)
from rushlight.optim.optimizer import ParamsT

__all__ = ["SGD"]


class SGD(ElementwiseOptimizer):
    """Steps against the gradient, or against a running sum of gradients that decays by `momentum`.

    - `params`: tensors, or dicts with "params" and settings of their own.
    - `lr`: the size of a step.
    - `dampening`: the share of each gradient that is left out of the sum.
    - `weight_decay`: the multiple of each parameter that is added to its gradient.
    - `nesterov`: whether the step is the gradient plus `momentum` times the sum, and not the sum.
    """

    _rule_takes_complex = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum requires a momentum and zero dampening")
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            dampening=dampening,
            weight_decay=weight_decay,
            nesterov=nesterov,
            maximize=maximize,
            foreach=foreach,
            differentiable=differentiable,
            fused=fused,
        )

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        return {}  # the running sum starts as the first gradient, which is not damped

    def _from_sparse(self, grad: Tensor, settings: Settings) -> Tensor:
        return grad

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        grad = with_weight_decay(parameter, grad, settings)
        if momentum := settings["momentum"]:
            if (velocity := state.get("momentum_buffer")) is None:
                velocity = state["momentum_buffer"] = grad.clone()
            else:
                add_scaled_(velocity.mul_(momentum), grad, 1 - settings["dampening"])
            grad = plus_scaled(grad, velocity, momentum) if settings["nesterov"] else velocity
        add_scaled_(parameter, grad, -settings["lr"])
