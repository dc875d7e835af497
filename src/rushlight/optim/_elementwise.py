"""What the optimizers share that update each element from its own gradient and state: most of them.

Note [Update rules]
A rule, `_apply_rule`, is written once, in in-place operators on real tensors, and `step` makes it serve every case.
A complex parameter comes to it as pairs of reals. With `differentiable=True` it runs on copies, which are then written
back, so that a later step never overwrites what an earlier one saved for backward. Its settings are Python numbers,
unless a gradient is wanted for one: so it multiplies by them through the functions below, which take either.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.device import cpu
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import enable_grad, is_grad_enabled, no_grad
from rushlight.optim.optimizer import Optimizer, ParamsT

Factor = float | Tensor
Settings = dict[str, Any]
State = dict[str, Tensor]

_TALLIES = ("step", "mu_product", "eta", "mu")
_PLAIN_TYPES = frozenset({bool, int, float, list, tuple, type(None)})


class ElementwiseOptimizer(Optimizer):
    """Subclasses give `_initial_state` and `_apply_rule`: see Note [Update rules].

    `foreach`, `fused` and `capturable` choose among PyTorch's implementations of one rule, and change nothing here.
    """

    _rule_takes_complex = False
    _rule_skips_rows = False  # With a sparse gradient, the rule runs only where that has entries.

    def __init__(self, params: ParamsT, **defaults: Any) -> None:
        check_rate(defaults["lr"])
        check_at_least_zero(defaults, "eps", "weight_decay", "momentum")
        betas = defaults.get("betas", (0, 0))
        if len(betas) != 2 or not all(_is_one_number(beta) and 0 <= beta < 1 for beta in betas):
            raise ValueError(f"invalid betas: expected two numbers in [0, 1), but got {betas}")
        if defaults.get("fused") and (defaults["foreach"] or defaults["differentiable"]):
            raise RuntimeError("`fused` cannot be True together with `foreach` or `differentiable`")
        super().__init__(params, defaults)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters that have a gradient. `closure`, if given, first finds the loss, which is returned."""
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        is_recorded = self.defaults.get("differentiable")
        with enable_grad() if is_recorded else no_grad():
            for group in self.param_groups:
                settings = _with_factors(group)
                for parameter in group["params"]:
                    if (grad := parameter.grad) is None:
                        continue
                    if not grad._layout_.has_strides:
                        grad = self._from_sparse(grad, settings)
                    if settings["maximize"]:
                        grad = -grad
                    state = (known := self.state.get(parameter)) or self._initial_state(parameter, settings)
                    if is_widened := self._state_dtype(parameter) is not parameter._layout_.dtype:
                        state.update({name: each.float() for name, each in state.items() if _is_float16(each)})
                    if is_recorded:
                        self._apply_rule_to_copies(parameter, grad, state, settings)
                    elif not grad._layout_.has_strides and self._rule_skips_rows:
                        self._apply_rule_to_entries(parameter, grad, state, settings)
                    elif is_widened or (not self._rule_takes_complex and parameter.is_complex()):
                        self._apply_rule_to_parts(parameter, grad, state, settings)
                    else:
                        self._apply_rule(parameter, grad, state, settings)
                    if state and not known:
                        self.state[parameter].update(state)
        return loss

    def _state_dtype(self, parameter: Tensor) -> dtypes.dtype:
        """A rule that has an `eps` divides by squared gradients."""
        return dtype_for_squares(parameter) if "eps" in self.defaults else parameter._layout_.dtype

    def _initial_state(self, parameter: Tensor, settings: Settings) -> State:
        raise NotImplementedError

    def _apply_rule(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        raise NotImplementedError

    def _from_sparse(self, grad: Tensor, settings: Settings) -> Tensor:
        """The gradient in the form that the rule takes. Most rules move every element, even if its gradient is zero."""
        return grad.to_dense()

    def _apply_rule_to_entries(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        from rushlight._operators.sparse.entries import entries_of, values_at, write_at

        pattern, values = entries_of(grad).coalesced()
        wholes = {"": parameter} | {name: each for name, each in state.items() if name not in _TALLIES}
        parts = {name: values_at(each, pattern, parameter.shape).contiguous() for name, each in wholes.items()}
        self._apply_rule_to_parts(parts[""], values, state | parts, settings)
        for name, whole in wholes.items():
            write_at(whole, pattern, parts[name])

    def _apply_rule_to_parts(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if (wide := self._state_dtype(parameter)) is not parameter.dtype:
            self._apply_rule(moved := parameter.to(wide), grad.to(wide), state, settings)
            parameter.copy_(moved)
            return
        if parameter.is_complex() and not self._rule_takes_complex:
            parameter, grad = aten.view_as_real(parameter), aten.view_as_real(grad.resolve_conj())
            state = {name: aten.view_as_real(each) if _is_complex(each) else each for name, each in state.items()}
        self._apply_rule(parameter, grad, state, settings)

    def _apply_rule_to_copies(self, parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        moved = parameter.clone()
        copies = {name: each.clone() for name, each in state.items() if isinstance(each, Tensor)}
        self._apply_rule_to_parts(moved, grad.clone(), copies, settings)
        parameter.copy_(moved)
        for name, each in copies.items():
            state[name] = state[name].copy_(each) if isinstance(state.get(name), Tensor) else each.clone()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # An old pickle lacks the settings that came later, whose defaults keep the old behaviour.
        built_in = next(kind for kind in reversed(type(self).__mro__) if ElementwiseOptimizer in kind.__bases__)
        for name, parameter in inspect.signature(built_in).parameters.items():
            for group in self.param_groups if parameter.default is not parameter.empty else ():
                group.setdefault(name, parameter.default)
        for each in self.state.values():
            if isinstance(each, dict):  # older checkpoints count in Python numbers
                each.update({name: tally(each[name]) for name in _TALLIES if isinstance(each.get(name), int | float)})


def _with_factors(group: dict[str, Any]) -> Settings:
    betas = group.get("betas", ())
    if _PLAIN_TYPES.issuperset(map(type, (*group.values(), *betas))):
        return group
    return {**{name: as_factor(value) for name, value in group.items()}, "betas": [as_factor(beta) for beta in betas]}


def as_factor(value: Any) -> Any:
    """A scalar of ours or NumPy's as a Python number, unless its gradient is being recorded. Others as they are."""
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, Tensor) or value.numel() != 1:
        return value
    return value.reshape(()).clone() if value.requires_grad and is_grad_enabled() else value.item()


def _is_complex(value: object) -> bool:
    return isinstance(value, Tensor) and value.is_complex()


def dtype_for_squares(parameter: Tensor) -> dtypes.dtype:
    """In float16, both a small gradient's square and `eps` would be zero."""
    own = parameter._layout_.dtype
    return dtypes.float32 if own is dtypes.float16 else own


def _is_float16(value: object) -> bool:
    return isinstance(value, Tensor) and value.dtype is dtypes.float16


def _is_one_number(value: Factor) -> bool:
    return not isinstance(value, Tensor) or value.numel() == 1


def check_rate(lr: Factor) -> None:
    if not (_is_one_number(lr) and lr >= 0):
        raise ValueError(f"invalid learning rate: expected one number, at least 0, but got {lr}")


def check_at_least_zero(settings: Settings, *names: str) -> None:
    for name in names:
        if not settings.get(name, 0) >= 0:
            raise ValueError(f"invalid {name}: expected at least 0, but got {settings[name]}")


def tally(value: float) -> Tensor:
    """A number in the state. It is on the CPU, where reading it is cheap, and never in half precision."""
    is_double = dtypes.get_default_dtype() is dtypes.float64
    return aten.full((), value, dtype=dtypes.float64 if is_double else dtypes.float32, device=cpu)


def zero_state(parameter: Tensor, *names: str) -> State:
    """A count of steps, and zeros like the parameter under each name."""
    return {"step": tally(0), **{name: aten.zeros_like(parameter) for name in names}}


def count_step(state: State) -> Any:
    """The number of this step, from 1."""
    return state["step"].add_(1).item()


def with_weight_decay(parameter: Tensor, grad: Tensor, settings: Settings) -> Tensor:
    """The gradient with that of the penalty on weights. Decoupled decay shrinks the parameter instead."""
    if not (decay := settings["weight_decay"]) and not isinstance(decay, Tensor):  # a zero tensor still has a gradient
        return grad
    if not settings.get("decoupled_weight_decay"):
        return plus_scaled(grad, parameter, decay)
    parameter.mul_(1 - settings["lr"] * decay)
    return grad


def plus_scaled(tensor: Tensor, term: Tensor, factor: Factor) -> Tensor:
    """`tensor + factor * term`."""
    # The product saves `term`, which the rule may go on to write.
    return tensor + factor * term.clone() if isinstance(factor, Tensor) else tensor.add(term, alpha=factor)


def add_scaled_(tensor: Tensor, term: Tensor, factor: Factor) -> Tensor:
    """`tensor += factor * term`."""
    return tensor.add_(factor * term) if isinstance(factor, Tensor) else tensor.add_(term, alpha=factor)


def add_quotient_(tensor: Tensor, dividend: Tensor, divisor: Tensor, factor: Factor) -> Tensor:
    """`tensor += factor * dividend / divisor`."""
    if isinstance(factor, Tensor):
        return tensor.addcdiv_(factor * dividend, divisor)
    return tensor.addcdiv_(dividend, divisor, value=factor)


def average_(mean: Tensor, value: Tensor, decay: Any) -> Tensor:
    """Take `value` into a moving average."""
    return mean.lerp_(value, 1 - decay)


def average_square_(mean_square: Tensor, value: Tensor, decay: Factor) -> Tensor:
    """Take the square of `value` into a moving average."""
    if isinstance(decay, Tensor):
        return average_(mean_square, value * value, decay)
    return mean_square.mul_(decay).addcmul_(value, value, value=1 - decay)
