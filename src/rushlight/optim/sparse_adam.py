"""Adam for tables of which a step reads only some rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import enable_grad
from rushlight.optim._elementwise import ElementwiseOptimizer, Settings, State, count_step, zero_state
from rushlight.optim.optimizer import ParamsT

__all__ = ["SparseAdam"]


class SparseAdam(ElementwiseOptimizer):
    """Adam on only the rows that a sparse gradient has. The others, and their averages, stay as they are."""

    _rule_skips_rows = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, lr=lr, betas=tuple(betas), eps=eps, maximize=maximize)
        if not all(each._layout_.has_strides for group in self.param_groups for each in group["params"]):
            raise ValueError("SparseAdam requires dense parameters; only their gradients are sparse")

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters that have a gradient. If one of those is dense, none is updated."""
        with enable_grad():
            loss = None if closure is None else closure()
        grads = (each.grad for group in self.param_groups for each in group["params"])
        if any(grad is not None and grad._layout_.has_strides for grad in grads):
            raise RuntimeError(
                "SparseAdam does not support dense gradients. Use Adam, or an embedding with sparse=True."
            )
        super().step()
        return loss

    def _from_sparse(self, grad: Tensor, settings: Settings) -> Tensor:
        return grad.to_sparse().coalesce()

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        return zero_state(parameter, "exp_avg", "exp_avg_sq")

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        step, (beta1, beta2) = count_step(state), settings["betas"]
        eps = settings["eps"] / math.sqrt(1 - beta2**step)  # As in PyTorch, it is added before the bias is corrected.
        averages = state["exp_avg"], state["exp_avg_sq"]
        aten._adamw_step_(parameter, grad, *averages, step, float(settings["lr"]), beta1, beta2, 0.0, eps)
