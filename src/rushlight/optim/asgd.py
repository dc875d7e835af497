"""Averaged stochastic gradient descent."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight.optim._elementwise import (
    ElementwiseOptimizer,
    Settings,
    State,
    add_scaled_,
    as_factor,
    count_step,
    tally,
    with_weight_decay,
    zero_state,
)
from rushlight.optim.optimizer import ParamsT

__all__ = ["ASGD"]


class ASGD(ElementwiseOptimizer):
    """Descends at a rate that decays, and from step `t0` on keeps the mean of the parameters in its state, as `ax`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            lambd=lambd,
            alpha=alpha,
            t0=t0,
            weight_decay=weight_decay,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            capturable=capturable,
        )

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        return {"step": tally(0), "eta": tally(0).add_(settings["lr"]), "mu": tally(1)} | zero_state(parameter, "ax")

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        step, rate, share = count_step(state), as_factor(state["eta"]), as_factor(state["mu"])
        lr, decay = settings["lr"], settings["lambd"]
        grad = with_weight_decay(parameter, grad, settings)
        add_scaled_(parameter.mul_(1 - decay * rate), grad, -rate)
        state["ax"].lerp_(parameter, share)
        state["eta"].fill_(lr / (1 + decay * lr * step) ** settings["alpha"])
        state["mu"].fill_(1 / max(1, step - settings["t0"]))
