"""What the optimizers share whose update of an element depends on the rest of its parameter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import enable_grad, no_grad
from rushlight.optim._elementwise import Settings, State, as_factor
from rushlight.optim.optimizer import Optimizer


class WholeTensorOptimizer(Optimizer):
    """Subclasses give `_update`, which fills an empty state itself."""

    @no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters that have a gradient. `closure`, if given, first finds the loss, which is returned."""
        with enable_grad():
            loss = None if closure is None else closure()
        for group in self.param_groups:
            settings = {name: as_factor(value) for name, value in group.items()}
            for parameter in group["params"]:
                if parameter.grad is None:
                    continue
                if parameter.is_complex():
                    raise RuntimeError(f"{type(self).__name__} does not take complex parameters")
                self._update(parameter, parameter.grad.to_dense(), self.state[parameter], settings)
        return loss

    def _update(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        raise NotImplementedError
