"""Adagrad."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.optim._elementwise import (
    ElementwiseOptimizer,
    Settings,
    State,
    add_quotient_,
    check_at_least_zero,
    count_step,
    tally,
    with_weight_decay,
)
from rushlight.optim.optimizer import ParamsT

__all__ = ["Adagrad"]


class Adagrad(ElementwiseOptimizer):
    """Steps against the gradient over the root of the sum of all its squares so far."""

    _rule_skips_rows = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            lr_decay=lr_decay,
            eps=eps,
            weight_decay=weight_decay,
            initial_accumulator_value=initial_accumulator_value,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            fused=fused,
        )
        check_at_least_zero(self.defaults, "lr_decay", "initial_accumulator_value")
        for group in self.param_groups:  # now, so that there are sums to share before the first step
            self.state.update({parameter: self._initial_state(parameter, group) for parameter in group["params"]})

    def share_memory(self) -> None:
        """Move the sums to shared memory, so that several processes add to the same ones."""
        for state in self.state.values():
            state["sum"].share_memory_()

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        start = settings["initial_accumulator_value"]
        return {
            "step": tally(0),
            "sum": aten.zeros_like(parameter).add_(start * (1 + 1j if parameter.is_complex() else 1)),
        }

    def _from_sparse(self, grad: Tensor, settings: Settings) -> Tensor:
        return grad.to_dense() if settings["weight_decay"] or settings["differentiable"] else grad

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        lr = settings["lr"] / (1 + (count_step(state) - 1) * settings["lr_decay"])
        grad = with_weight_decay(parameter, grad, settings)
        add_quotient_(parameter, grad, state["sum"].addcmul_(grad, grad).sqrt() + settings["eps"], -lr)
