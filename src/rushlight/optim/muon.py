"""Muon."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.optim._elementwise import Settings, State, check_at_least_zero, check_rate
from rushlight.optim._whole import WholeTensorOptimizer
from rushlight.optim.optimizer import ParamsT

__all__ = ["Muon"]


class Muon(WholeTensorOptimizer):
    """Steps a matrix along its momentum, whose singular values are first brought near to 1.

    `adjust_lr_fn` scales the rate by the matrix's shape: "original", the default, or "match_rms_adamw".
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        defaults = {"lr": lr, "weight_decay": weight_decay, "momentum": momentum, "nesterov": nesterov}
        check_rate(lr)
        check_at_least_zero(defaults, "weight_decay", "momentum")
        if adjust_lr_fn not in (None, "original", "match_rms_adamw"):
            raise ValueError(f"expected adjust_lr_fn to be 'original' or 'match_rms_adamw', but got {adjust_lr_fn!r}")
        iteration = {"ns_coefficients": ns_coefficients, "eps": eps, "ns_steps": ns_steps}
        super().__init__(params, {**defaults, **iteration, "adjust_lr_fn": adjust_lr_fn})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """As for any optimizer, but the parameters must be matrices."""
        super().add_param_group(param_group)
        if strays := [list(each.shape) for each in self.param_groups[-1]["params"] if each.ndim != 2]:
            self.param_groups.pop()
            raise ValueError(f"Muon takes only matrices, but got shapes {strays}. Give those to another optimizer.")

    def _update(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if not state:
            state["momentum_buffer"] = aten.zeros_like(grad)
        lr, momentum, (rows, columns) = settings["lr"], settings["momentum"], parameter.shape
        mean = state["momentum_buffer"].lerp_(grad, 1 - momentum)
        update = _orthogonalised(grad.lerp(mean, momentum) if settings["nesterov"] else mean, settings)
        matches_adamw = settings["adjust_lr_fn"] == "match_rms_adamw"
        scale = 0.2 * max(rows, columns) ** 0.5 if matches_adamw else max(1, rows / max(columns, 1)) ** 0.5
        parameter.mul_(1 - lr * settings["weight_decay"]).add_(update, alpha=-lr * scale)


def _orthogonalised(matrix: Tensor, settings: Settings) -> Tensor:
    """By the Newton-Schulz iteration, on the side that has the smaller Gram matrix. Rough digits serve."""
    is_tall, (linear, cubic, quintic) = matrix.size(0) > matrix.size(1), settings["ns_coefficients"]
    result = (matrix.T if is_tall else matrix).to(dtypes.bfloat16)
    result = result / result.norm().clamp(min=settings["eps"])
    for _ in range(settings["ns_steps"]):
        gram = result @ result.T
        result = result.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), result, beta=linear)
    return result.T if is_tall else result
