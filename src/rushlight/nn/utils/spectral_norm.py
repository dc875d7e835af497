"""Spectral normalisation by a forward pre-hook. `parametrizations.spectral_norm` is the newer way."""

from __future__ import annotations

from typing import Any, TypeVar

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import Parameter
from rushlight.nn.utils import _weights

_Module = TypeVar("_Module", bound=Module)


class SpectralNorm:
    """The hook that works out the weight `name` from `name_orig` and its singular vectors, `name_u` and `name_v`."""

    _version = 1  # before it, the weight was saved in place of `name_v`

    def __init__(self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        _weights.check_iterations(n_power_iterations)
        self.name, self.dim, self.n_power_iterations, self.eps = name, dim, n_power_iterations, eps

    def compute_weight(self, module: Module, do_power_iteration: bool) -> Tensor:
        weight: Tensor = getattr(module, f"{self.name}_orig")
        u, v = getattr(module, f"{self.name}_u"), getattr(module, f"{self.name}_v")
        matrix = _weights.as_matrix(weight, self.dim)
        if do_power_iteration:
            _weights.power_iterate(matrix.mH, v, u, self.n_power_iterations, self.eps)
        return weight / _weights.singular_value(matrix, u, v)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, do_power_iteration=module.training))


class SpectralNormStateDictHook:
    """Notes the version in a state dict's metadata."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, module: Module, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any]) -> None:
        local_metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = self.fn._version


class SpectralNormLoadStateDictPreHook:
    """For a state dict of the first version, finds the `name_v` that gives the weight which was saved."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        key = prefix + self.fn.name
        if f"{key}_v" in state_dict or not all(key + suffix in state_dict for suffix in ("", "_orig", "_u")):
            return
        original, u = state_dict[f"{key}_orig"].detach(), state_dict[f"{key}_u"]
        matrix = _weights.as_matrix(original, self.fn.dim)
        wanted = original.norm() / state_dict.pop(key).detach().norm()
        v = aten.linalg_pinv(matrix).mv(u)
        state_dict[f"{key}_v"] = v * (wanted / _weights.singular_value(matrix, u, v))


def spectral_norm(
    module: _Module, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> _Module:
    """Divide the weight by its largest singular value, whose estimate each forward pass in training improves.

    The weight is taken as a matrix whose rows run along `dim`, by default that of the outputs.
    """
    if _weights.find_hook(module, SpectralNorm, name) is not None:
        raise RuntimeError(f"spectral_norm(): {name!r} is normalised already")
    hook = SpectralNorm(name, n_power_iterations, _weights.output_dim(module, dim), eps)
    weight: Any = _weights.weight_of(module, name)
    u, v = _weights.random_singular_vectors(_weights.as_matrix(weight, hook.dim), eps)
    module.register_parameter(f"{name}_orig", weight)
    module.register_buffer(f"{name}_u", u)
    module.register_buffer(f"{name}_v", v)
    delattr(module, name)
    setattr(module, name, weight.data)  # so that initialisers still reach the parameter's memory
    module.register_forward_pre_hook(hook)
    module._register_state_dict_hook(SpectralNormStateDictHook(hook))
    module._register_load_state_dict_pre_hook(SpectralNormLoadStateDictPreHook(hook))
    return module


def remove_spectral_norm(module: _Module, name: str = "weight") -> _Module:
    """Make `name` a plain parameter again, with its present value."""
    if (key := _weights.find_hook(module, SpectralNorm, name)) is None:
        raise ValueError(f"spectral_norm of {name!r} not found in {type(module).__name__}")
    norm: Any = module._forward_pre_hooks.pop(key)
    setattr(module, name, Parameter(norm.compute_weight(module, do_power_iteration=False)))
    for suffix in ("_orig", "_u", "_v"):
        delattr(module, name + suffix)
    for hooks in (module._state_dict_hooks, module._load_state_dict_pre_hooks):
        for key, hook in list(hooks.items()):
            if getattr(getattr(hook, "hook", hook), "fn", None) is norm:
                del hooks[key]
    return module
