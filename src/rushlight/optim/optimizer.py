"""The base class of optimizers."""

from __future__ import annotations

import copy
import functools
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from rushlight._api.gradients import clear_gradients
from rushlight._autograd.graph import RemovableHandle, add_hook
from rushlight._core import dtypes
from rushlight._core.keys import modes
from rushlight._core.lazy import cached_property, lazy_exports
from rushlight._core.spans import span
from rushlight._core.tensor import Tensor

__all__ = ["Optimizer", "register_optimizer_step_post_hook", "register_optimizer_step_pre_hook"]

ParamsT = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[dict[str, Any]]
StateDict = dict[str, Any]
_Hook = Callable[..., Any]

_before_any_step: dict[int, _Hook] = {}
_after_any_step: dict[int, _Hook] = {}


class _RequiredParameter:
    def __repr__(self) -> str:
        return "<required parameter>"


# As a default, it says that each group must give the setting itself.
required = _RequiredParameter()


def register_optimizer_step_pre_hook(hook: _Hook) -> RemovableHandle:
    """As `Optimizer.register_step_pre_hook`, for all optimizers. It runs before their own hooks."""
    return add_hook(_before_any_step, hook)


def register_optimizer_step_post_hook(hook: _Hook) -> RemovableHandle:
    """As `Optimizer.register_step_post_hook`, for all optimizers. It runs after their own hooks."""
    return add_hook(_after_any_step, hook)


class Optimizer:
    """Holds groups of parameters with their settings, and state for each parameter. Subclasses define `step`."""

    _opt_called = False  # whether it has stepped, which schedulers ask
    _is_within_hooks = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if getattr(cls.step, "_runs_hooks", None) is not cls.step:
            cls.step = _with_hooks(cls.step)  # type: ignore[method-assign]

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("an optimizer expects an iterable of tensors or of dicts, but got one tensor")
        groups: list[Any] = list(params)
        if not groups:
            raise ValueError("optimizer got an empty parameter list")
        self.defaults = defaults
        self.state: defaultdict[Tensor, Any] = defaultdict(dict)
        self.param_groups: list[dict[str, Any]] = []
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add parameters, under "params", with any settings that differ from the defaults."""
        if not isinstance(param_group, dict):
            raise TypeError(f"expected a parameter group to be a dict, but got {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("an optimizer's parameters must come in an ordered collection, and a set is not one")
        entries: list[Any] = [given] if isinstance(given, Tensor) else list(given)
        names = [entry[0] for entry in entries if isinstance(entry, tuple)]
        parameters = [entry[1] if isinstance(entry, tuple) else entry for entry in entries]
        _check_new_parameters(self, parameters)
        is_named = bool(names) or "param_names" in param_group
        if 0 < len(names) < len(entries) or any(("param_names" in group) != is_named for group in self.param_groups):
            raise ValueError("an optimizer's parameters must all have names, or none may")
        inherited = {name: value for name, value in self.defaults.items() if name not in param_group}
        if missing := [name for name, value in inherited.items() if value is required]:
            raise ValueError(f"a parameter group must give {', '.join(missing)}, since the optimizer has no default")
        param_group["params"] = parameters
        if names:
            param_group["param_names"] = names
        param_group.update(inherited)
        self.param_groups.append(param_group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's gradient, or fill it with zeros."""
        clear_gradients(_parameters(self), set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters that have a gradient. `closure`, if given, first finds the loss, which is returned."""
        raise NotImplementedError(f"{type(self).__name__} must define step()")

    def state_dict(self) -> StateDict:
        """The settings and the state, with each parameter given by its position. The state is not copied."""
        for hook in list(self._hooks["before saving"].values()):
            hook(self)
        positions = {parameter: index for index, parameter in enumerate(_parameters(self))}
        groups = [
            {**_settings(group), "params": [positions[each] for each in group["params"]]} for group in self.param_groups
        ]
        if any(isinstance(key, Tensor) and key not in positions for key in self.state):
            raise KeyError("the optimizer has state for a tensor that is in none of its parameter groups")
        state = {positions.get(key, key): value for key, value in self.state.items()}
        return _through_hooks(self, "after saving", {"state": state, "param_groups": groups})

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from a copy of what `state_dict` gave, on each parameter's device and in its dtype."""
        state_dict = _through_hooks(self, "before loading", dict(state_dict))
        saved_groups = copy.deepcopy(state_dict["param_groups"])
        sizes, saved_sizes = ([len(group["params"]) for group in each] for each in (self.param_groups, saved_groups))
        if saved_sizes != sizes:
            raise ValueError(f"expected a state dict with parameter groups of sizes {sizes}, but got {saved_sizes}")
        keys = (key for group in saved_groups for key in group["params"])
        parameters = dict(zip(keys, _parameters(self), strict=True))
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, saved in state_dict["state"].items():
            if (parameter := parameters.get(key)) is None:
                state[key] = saved
            else:
                state[parameter] = _restored(saved, parameter, self._state_dtype(parameter))
        for saved, group in zip(saved_groups, self.param_groups, strict=True):
            # What an older checkpoint lacks keeps its present value.
            kept = [name for name in (*self.defaults, "param_names") if name in group and name not in saved]
            saved.update({name: group[name] for name in ("params", *kept)})
        self.__setstate__({"state": state, "param_groups": saved_groups})
        for hook in list(self._hooks["after loading"].values()):
            hook(self)

    def _state_dtype(self, parameter: Tensor) -> dtypes.dtype:
        return parameter.dtype

    def register_step_pre_hook(self, hook: _Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` before each step. It may return other `(args, kwargs)`."""
        return add_hook(self._hooks["before a step"], hook)

    def register_step_post_hook(self, hook: _Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` after each step."""
        return add_hook(self._hooks["after a step"], hook)

    def register_state_dict_pre_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` before a state dict is made."""
        return add_hook(self._hooks["before saving"], hook, prepend=prepend)

    def register_state_dict_post_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` on each new state dict. It may change it, or return another."""
        return add_hook(self._hooks["after saving"], hook, prepend=prepend)

    def register_load_state_dict_pre_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` on a shallow copy of what is to be loaded. It may return another."""
        return add_hook(self._hooks["before loading"], hook, prepend=prepend)

    def register_load_state_dict_post_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` after a state dict is loaded."""
        return add_hook(self._hooks["after loading"], hook, prepend=prepend)

    @cached_property
    def _hooks(self) -> defaultdict[str, dict[int, _Hook]]:
        # Made on demand, because neither a copy nor a subclass that wraps another optimizer passes through `__init__`.
        return defaultdict(dict)

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickling and `load_state_dict` both end here, so this is where a subclass brings old state up to date."""
        vars(self).update(state)

    def __repr__(self) -> str:
        lines = []
        for index, group in enumerate(self.param_groups):
            settings = [f"    {name}: {group[name]}" for name in sorted(_settings(group))]
            lines.append("\n".join([f"\nParameter Group {index}", *settings, ""]))
        return f"{type(self).__name__} ({''.join(lines)})"


def _with_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    """A subclass's `step`, between the hooks. They run once, even if it calls its parent's `step`."""

    @functools.wraps(step)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        optimizer: Optimizer = args[0]
        optimizer._opt_called = True
        is_watched = optimizer._hooks or _before_any_step or _after_any_step or modes.collector
        if optimizer._is_within_hooks or not is_watched:
            return step(*args, **kwargs)
        optimizer._is_within_hooks = True
        try:
            for hook in [*_before_any_step.values(), *optimizer._hooks["before a step"].values()]:
                if (changed := hook(optimizer, args, kwargs)) is not None:
                    if not (isinstance(changed, tuple) and len(changed) == 2):
                        raise RuntimeError(f"expected a step pre-hook to return None or (args, kwargs), not {changed}")
                    args, kwargs = changed
            with span(f"Optimizer.step#{type(optimizer).__name__}.step"):
                loss = step(*args, **kwargs)
            for hook in [*optimizer._hooks["after a step"].values(), *_after_any_step.values()]:
                hook(optimizer, args, kwargs)
            return loss
        finally:
            optimizer._is_within_hooks = False

    vars(hooked)["_runs_hooks"] = hooked  # not a flag, which `functools.wraps` would hand on to another wrapper
    return hooked


def _through_hooks(optimizer: Optimizer, moment: str, state_dict: StateDict) -> StateDict:
    for hook in list(optimizer._hooks[moment].values()):
        if (changed := hook(optimizer, state_dict)) is not None:
            state_dict = changed
    return state_dict


def _parameters(optimizer: Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _settings(group: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in group.items() if name != "params"}


def _check_new_parameters(optimizer: Optimizer, parameters: list[Any]) -> None:
    for parameter in parameters:
        if not isinstance(parameter, Tensor):
            raise TypeError(f"optimizer can only optimize Tensors, but got a {type(parameter).__name__}")
        if not (parameter.is_leaf or parameter.retains_grad or optimizer.defaults.get("differentiable")):
            raise ValueError("can't optimize a non-leaf Tensor")
    distinct = set(parameters)
    if not distinct.isdisjoint(_parameters(optimizer)):
        raise ValueError("some parameters appear in more than one parameter group")
    if len(distinct) < len(parameters):
        warnings.warn("a parameter group has duplicate parameters, which each step will update twice", stacklevel=3)


def _restored(value: Any, parameter: Tensor, dtype: dtypes.dtype, name: object = None) -> Any:
    """A copy of any nesting of saved state, fit for this parameter. A count of steps stays exact."""
    if isinstance(value, Tensor):
        if name == "step":
            return value.clone()
        return value.to(parameter.device, dtype if parameter.is_floating_point() else value.dtype, copy=True)
    if isinstance(value, dict):
        return {key: _restored(item, parameter, dtype, key) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_restored(item, parameter, dtype) for item in value)
    return copy.deepcopy(value)


if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, {})
