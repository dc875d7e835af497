"""Limited-memory BFGS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import enable_grad, no_grad
from rushlight.optim._elementwise import check_rate
from rushlight.optim._line_search import LineSearch, Point
from rushlight.optim.optimizer import Optimizer, ParamsT

__all__ = ["LBFGS"]

_LEAST_CURVATURE = 1e-10


class LBFGS(Optimizer):
    """A quasi-Newton method, which estimates the curvature from its last `history_size` moves.

    It treats all the parameters as one vector, so it takes only one group. With `line_search_fn="strong_wolfe"`
    it searches for the length of each move, starting from `lr`.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        check_rate(lr)
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        super().__init__(params, defaults)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Set the one group of parameters. A second is refused."""
        if self.param_groups:
            raise ValueError("LBFGS takes only one parameter group, since it treats all parameters as one vector")
        super().add_param_group(param_group)

    @no_grad()
    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Make up to `max_iter` moves, and return the loss from before them.

        `closure` clears the gradients, finds the loss, calls its `backward` and returns it.
        """
        (group,) = self.param_groups
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(f"expected line_search_fn to be None or 'strong_wolfe', not {group['line_search_fn']!r}")
        state = self.state[group["params"][0]]
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)
        objective = _Objective(closure, group["params"], state)
        first_loss, grad = objective.evaluate()
        loss, tolerance = float(first_loss), group["tolerance_change"]

        for iteration in range(1, group["max_iter"] + 1):
            if _largest(grad) <= group["tolerance_grad"]:
                break
            direction, distance = _plan_move(state, grad, group)
            state.update(d=direction, t=distance, prev_flat_grad=grad, prev_loss=loss)
            slope = float(grad.dot(direction))
            if slope > -tolerance:
                break
            if group["line_search_fn"]:
                retries = group["max_eval"] - objective.evaluations
                distance, loss, grad, _ = objective.search(direction, Point(0, loss, grad, slope), distance, retries)
                state["t"] = distance
            else:
                objective.move(direction, distance)
                if iteration < group["max_iter"]:  # the next step begins by evaluating, perhaps on other data
                    new_loss, grad = objective.evaluate()
                    loss = float(new_loss)
            has_stalled = _largest(direction) * distance <= tolerance or abs(loss - state["prev_loss"]) < tolerance
            if has_stalled or objective.evaluations >= group["max_eval"]:
                break
        return first_loss


class _Objective:
    """The closure, as a function of one real vector that runs through all the parameters."""

    def __init__(self, closure: Callable[[], Any], parameters: list[Tensor], state: dict[str, Any]) -> None:
        self._closure, self._parameters, self._state = closure, parameters, state
        self.evaluations = 0

    def evaluate(self) -> tuple[Any, Tensor]:
        """What the closure returns, and the gradient."""
        with enable_grad():
            loss = self._closure()
        self.evaluations += 1
        self._state["func_evals"] += 1
        grads = [aten.zeros_like(each) if each.grad is None else each.grad.resolve_conj() for each in self._parameters]
        return loss, aten.cat([_as_real(grad).reshape(-1) for grad in grads])

    def move(self, direction: Tensor, distance: float) -> None:
        parts = [_as_real(parameter) for parameter in self._parameters]
        for part, change in zip(parts, direction.split([part.numel() for part in parts]), strict=True):
            part.add_(change.view_as(part), alpha=distance)

    def search(self, direction: Tensor, start: Point, distance: float, retries: int) -> Point:
        """Move to a point along `direction` that meets the strong Wolfe conditions, and return it."""
        origins = [parameter.clone() for parameter in self._parameters]

        def look(distance: float) -> Point:
            self.move(direction, distance)
            try:
                loss, grad = self.evaluate()
                return Point(distance, float(loss), grad, float(grad.dot(direction)))
            finally:
                for parameter, origin in zip(self._parameters, origins, strict=True):
                    parameter.copy_(origin)

        found = LineSearch(look, start, _largest(direction), retries).run(distance)
        self.move(direction, found.distance)
        return found


def _plan_move(state: dict[str, Any], grad: Tensor, group: dict[str, Any]) -> tuple[Tensor, float]:
    """The direction of the next move, and how far to go along it."""
    state["n_iter"] += 1
    if state["n_iter"] == 1:
        state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
        return -grad, float(group["lr"]) / max(1.0, float(grad.abs().sum()))
    _remember(state, state["d"] * state["t"], grad - state["prev_flat_grad"], group["history_size"])
    return _times_inverse_hessian(state, -grad), float(group["lr"])


def _remember(state: dict[str, Any], move: Tensor, grad_change: Tensor, history_size: int) -> None:
    curvature = grad_change.dot(move)
    if curvature > _LEAST_CURVATURE:  # any other move would leave the estimate without a minimum
        state["H_diag"] = curvature / grad_change.dot(grad_change)
        for name, newest in (("old_dirs", grad_change), ("old_stps", move), ("ro", 1 / curvature)):
            history = [*state[name], newest]
            state[name] = history[max(0, len(history) - history_size) :]


def _times_inverse_hessian(state: dict[str, Any], vector: Tensor) -> Tensor:
    """The two-loop recursion. It overwrites `vector`."""
    history = list(zip(state["old_stps"], state["old_dirs"], map(float, state["ro"]), strict=True))
    weights = []
    for move, grad_change, inverse_curvature in reversed(history):
        weights.append(float(move.dot(vector)) * inverse_curvature)
        vector.sub_(grad_change, alpha=weights[-1])
    vector.mul_(state["H_diag"])
    for move, grad_change, inverse_curvature in history:
        vector.add_(move, alpha=weights.pop() - float(grad_change.dot(vector)) * inverse_curvature)
    return vector


def _as_real(tensor: Tensor) -> Tensor:
    return aten.view_as_real(tensor) if tensor.is_complex() else tensor


def _largest(vector: Tensor) -> float:
    return float(vector.abs().max())
