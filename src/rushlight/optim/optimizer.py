"""The base class of optimizers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from rushlight._api.gradients import clear_gradients
from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import enable_grad, no_grad

Parameters = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[dict[str, Any]]
Closure = Callable[[], Any] | None


class Optimizer:
    """Holds groups of parameters with their settings, and state for each parameter. Subclasses define `step`."""

    def __init__(self, params: Parameters, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("an optimizer expects an iterable of tensors or of dicts, but got one tensor")
        groups: list[Any] = list(params)
        if not groups:
            raise ValueError("optimizer got an empty parameter list")
        self.defaults = defaults
        self.state: defaultdict[Tensor, dict[str, Any]] = defaultdict(dict)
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
        is_mixed = any(("param_names" in group) != bool(names) for group in self.param_groups)
        if is_mixed or 0 < len(names) < len(entries):
            raise ValueError("an optimizer's parameters must all have names, or none may")
        for parameter in parameters:
            if not isinstance(parameter, Tensor):
                raise TypeError(f"optimizer can only optimize Tensors, but got a {type(parameter).__name__}")
            if not (parameter.is_leaf or parameter.retains_grad):
                raise ValueError("can't optimize a non-leaf Tensor")
        if not set(parameters).isdisjoint(parameter for group in self.param_groups for parameter in group["params"]):
            raise ValueError("some parameters appear in more than one parameter group")
        param_group["params"] = parameters
        if names:
            param_group["param_names"] = names
        param_group.update({name: value for name, value in self.defaults.items() if name not in param_group})
        self.param_groups.append(param_group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's gradient, or fill it with zeros."""
        clear_gradients(self._parameters(), set_to_none)

    def step(self, closure: Closure = None) -> Any:
        """Update the parameters that have a gradient. `closure`, if given, first finds the loss, which is returned."""
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        with no_grad():
            for group in self.param_groups:
                for parameter in group["params"]:
                    if (grad := parameter.grad) is not None:
                        self._update(parameter, -grad if group.get("maximize") else grad, group)
        return loss

    def _update(self, parameter: Tensor, grad: Tensor, group: dict[str, Any]) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define step()")

    def state_dict(self) -> dict[str, Any]:
        """The settings and the state, with each parameter given by its position."""
        positions = {parameter: index for index, parameter in enumerate(self._parameters())}
        groups = [
            {**_settings(group), "params": [positions[each] for each in group["params"]]} for group in self.param_groups
        ]
        return {"state": {positions.get(key, key): value for key, value in self.state.items()}, "param_groups": groups}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from what `state_dict` gave."""
        saved_groups = state_dict["param_groups"]
        if [len(group["params"]) for group in saved_groups] != [len(group["params"]) for group in self.param_groups]:
            raise ValueError("the loaded state dict has parameter groups of other sizes than the optimizer's")
        parameters = dict(
            zip((key for group in saved_groups for key in group["params"]), self._parameters(), strict=True)
        )
        state: defaultdict[Tensor, dict[str, Any]] = defaultdict(dict)
        for key, saved in state_dict["state"].items():
            state[parameters[key]] = {name: _restored(name, value, parameters[key]) for name, value in saved.items()}
        self.state = state
        # A setting that an older checkpoint lacks keeps its present value.
        self.param_groups = [
            {**group, **saved, "params": group["params"]}
            for saved, group in zip(saved_groups, self.param_groups, strict=True)
        ]

    def _parameters(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def __repr__(self) -> str:
        lines = []
        for index, group in enumerate(self.param_groups):
            settings = [f"    {name}: {group[name]}" for name in sorted(_settings(group))]
            lines.append("\n".join([f"\nParameter Group {index}", *settings, ""]))
        return f"{type(self).__name__} ({''.join(lines)})"


def _settings(group: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in group.items() if name != "params"}


def _restored(name: str, value: Any, parameter: Tensor) -> Any:
    if not isinstance(value, Tensor):
        return value
    return value.clone() if name == "step" else value.to(parameter, copy=True)


def _check_at_least_zero(**settings: Any) -> None:
    for name, value in settings.items():
        if not value >= 0:
            raise ValueError(f"invalid {name}: expected at least 0, but got {value}")
