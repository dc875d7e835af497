"""Ready-made parametrizations."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.modules.module import Module
from rushlight.nn.utils import _weights
from rushlight.nn.utils.parametrize import register_parametrization

__all__ = ["spectral_norm", "weight_norm"]

_Module = TypeVar("_Module", bound=Module)

_WARM_UP_ITERATIONS = 15


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return _weights.with_norms(weight_v, weight_g, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return _weights.norm_of_slices(weight, self.dim), weight


def _rename_older_keys(name: str, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
    for index, key in enumerate((f"{prefix}{name}_g", f"{prefix}{name}_v")):
        if key in state_dict:
            state_dict[f"{prefix}parametrizations.{name}.original{index}"] = state_dict.pop(key)


def weight_norm(module: _Module, name: str = "weight", dim: int | None = 0) -> _Module:
    """Train the norm and the direction of each slice along `dim`, or with None of the whole, apart.

    The module also loads what was saved under `nn.utils.weight_norm`.
    """
    _weights.weight_of(module, name)
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(functools.partial(_rename_older_keys, name))
    return module


class _SpectralNorm(Module):
    def __init__(self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        super().__init__()
        if not -weight.ndim <= dim < weight.ndim:
            raise IndexError(f"spectral_norm(): dim {dim} is out of range for a weight of shape {list(weight.shape)}")
        _weights.check_iterations(n_power_iterations)
        self.dim, self.eps = dim % weight.ndim, eps
        if weight.ndim > 1:
            self.n_power_iterations = n_power_iterations
            matrix = _weights.as_matrix(weight, dim)
            for name, vector in zip(("_u", "_v"), _weights.random_singular_vectors(matrix, eps), strict=True):
                self.register_buffer(name, vector)
            _weights.power_iterate(matrix, self._u, self._v, _WARM_UP_ITERATIONS, eps)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return F.normalize(weight, dim=0, eps=self.eps)
        matrix = _weights.as_matrix(weight, self.dim)
        if self.training:
            _weights.power_iterate(matrix, self._u, self._v, self.n_power_iterations, self.eps)
        return weight / _weights.singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: _Module, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> _Module:
    """Divide the weight by its largest singular value, whose estimate improves each time that training reads it.

    The weight is taken as a matrix whose rows run along `dim`, by default that of the outputs.
    """
    norm = _SpectralNorm(_weights.weight_of(module, name), n_power_iterations, _weights.output_dim(module, dim), eps)
    return register_parametrization(module, name, norm)
