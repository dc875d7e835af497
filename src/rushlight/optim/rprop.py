"""Resilient backpropagation."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.optim._elementwise import ElementwiseOptimizer, Settings, State, count_step, zero_state
from rushlight.optim.optimizer import ParamsT

__all__ = ["Rprop"]


class Rprop(ElementwiseOptimizer):
    """Steps by the gradient's sign alone. An element's step grows while that holds, and shrinks when it turns."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"invalid etas: expected a factor below 1 and one above, but got {etas}")
        super().__init__(
            params,
            lr=lr,
            etas=etas,
            step_sizes=step_sizes,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            capturable=capturable,
        )

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        sizes = aten.full_like(parameter, 1 + 1j if parameter.is_complex() else 1) * settings["lr"]
        return zero_state(parameter, "prev") | {"step_size": sizes}

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        count_step(state)
        (shrink, grow), agreement = settings["etas"], grad.sign() * state["prev"].sign()
        factors = aten.ones_like(grad).masked_fill_(agreement > 0, grow).masked_fill_(agreement < 0, shrink)
        sizes = state["step_size"].mul_(factors).clamp_(*settings["step_sizes"])
        grad = grad.masked_fill(agreement < 0, 0)  # After a turn an element rests for one step.
        parameter.addcmul_(grad.sign(), sizes, value=-1)
        state["prev"].copy_(grad)
