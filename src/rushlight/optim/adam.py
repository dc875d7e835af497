"""Adam."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core import dtypes
from rushlight._core.device import cpu
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.optim.optimizer import Optimizer, Parameters, _check_at_least_zero


class Adam(Optimizer):
    """Steps against a moving average of the gradient, scaled by the root of one of its square.

    Each parameter is updated by one fused kernel, whatever `foreach` and `fused` say.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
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
        _check_at_least_zero(lr=lr, eps=eps, weight_decay=weight_decay)
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"invalid betas: expected two numbers in [0, 1), but got {betas}")
        if fused and (foreach or differentiable):
            raise RuntimeError("`fused` cannot be True together with `foreach` or `differentiable`")
        settings = {
            "lr": lr,
            "betas": tuple(betas),
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
        }
        flags = {"foreach": foreach, "capturable": capturable, "differentiable": differentiable, "fused": fused}
        super().__init__(params, {**settings, **flags, "decoupled_weight_decay": decoupled_weight_decay})

    def _update(self, parameter: Tensor, grad: Tensor, group: dict[str, Any]) -> None:
        state = self.state[parameter]
        if not state:
            state["step"] = aten.zeros((), dtype=dtypes.float32, device=cpu)
            for name in ("exp_avg", "exp_avg_sq", *["max_exp_avg_sq"] * group["amsgrad"]):
                state[name] = aten.zeros_like(parameter)
        elif not isinstance(state["step"], Tensor):  # older checkpoints count in an int
            state["step"] = aten.full((), state["step"], dtype=dtypes.float32, device=cpu)
        step = state["step"].add_(1).item()
        decay = float(group["weight_decay"])
        if decay and not group["decoupled_weight_decay"]:
            grad, decay = grad.add(parameter, alpha=decay), 0.0

        tensors = [parameter, grad, state["exp_avg"], state["exp_avg_sq"]]
        if group["amsgrad"]:
            tensors.append(state["max_exp_avg_sq"])
        if parameter.is_complex():
            tensors = [aten.view_as_real(tensor.resolve_conj()) for tensor in tensors]
        update: Any = _amsgrad_step if group["amsgrad"] else aten._adamw_step_
        update(*tensors, step, float(group["lr"]), *map(float, group["betas"]), decay, float(group["eps"]))


def _amsgrad_step(*arguments: Any) -> None:
    parameter, grad, mean, mean_square, largest, step, lr, beta1, beta2, decay, eps = arguments
    mean.add_(grad - mean, alpha=1 - beta1)
    largest.copy_(largest.maximum(mean_square.mul_(beta2).add_(grad * grad, alpha=1 - beta2)))
    change = mean / (largest.sqrt() / math.sqrt(1 - beta2**step) + eps)
    parameter.mul_(1 - lr * decay).add_(change, alpha=-lr / (1 - beta1**step))
