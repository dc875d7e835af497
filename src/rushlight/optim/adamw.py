"""AdamW."""

from __future__ import annotations

from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.optim.adam import Adam
from rushlight.optim.optimizer import ParamsT

__all__ = ["AdamW"]


class AdamW(Adam):
    """Adam, with weight decay that shrinks the parameters directly and not through the gradient.

    - `params`: tensors, or dicts with "params" and settings of their own.
    - `lr`: the size of a step.
    - `betas`: how much of each average is kept at each step.
    - `eps`: what is added to the root, so that no step is infinite.
    - `weight_decay`: each step shrinks the parameters by `lr` times this.
    - `amsgrad`: whether the root is that of the largest average so far.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] | tuple[Tensor, Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr,
            betas,
            eps,
            weight_decay,
            amsgrad,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=True,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The decay stays decoupled even if the state was an Adam's."""
        super().__setstate__(state)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True
