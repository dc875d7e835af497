"""Weight normalisation by a forward pre-hook. `parametrizations.weight_norm` is the newer way."""

from __future__ import annotations

from typing import Any, TypeVar

from rushlight._core.tensor import Tensor
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import Parameter
from rushlight.nn.utils._weights import find_hook, norm_of_slices, weight_of, with_norms

_Module = TypeVar("_Module", bound=Module)


class WeightNorm:
    """The hook that works out the weight `name` from `name_g` and `name_v`."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    def compute_weight(self, module: Module) -> Tensor:
        return with_norms(getattr(module, f"{self.name}_v"), getattr(module, f"{self.name}_g"), self.dim)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))


def weight_norm(module: _Module, name: str = "weight", dim: int | None = 0) -> _Module:
    """Train the norm, `name_g`, and the direction, `name_v`, of each slice along `dim`, or with None of the whole."""
    if find_hook(module, WeightNorm, name) is not None:
        raise RuntimeError(f"weight_norm(): {name!r} is normalised already")
    hook, weight = WeightNorm(name, dim), weight_of(module, name).detach()
    module.register_parameter(f"{name}_g", Parameter(norm_of_slices(weight, hook.dim)))
    module.register_parameter(f"{name}_v", Parameter(weight))
    delattr(module, name)
    hook(module, ())
    module.register_forward_pre_hook(hook)
    return module


def remove_weight_norm(module: _Module, name: str = "weight") -> _Module:
    """Make `name` a plain parameter again, with its present value."""
    if (key := find_hook(module, WeightNorm, name)) is None:
        raise ValueError(f"weight_norm of {name!r} not found in {type(module).__name__}")
    hook: Any = module._forward_pre_hooks.pop(key)
    setattr(module, name, Parameter(hook.compute_weight(module)))
    delattr(module, f"{name}_g")
    delattr(module, f"{name}_v")
    return module
