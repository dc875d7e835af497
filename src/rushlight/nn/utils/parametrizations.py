"""Ready-made parametrizations."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.nn import functional as F
from rushlight.nn.modules.module import Module
from rushlight.nn.utils import _weights
from rushlight.nn.utils.parametrize import register_parametrization

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]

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


def _identity(like: Tensor, rows: int, columns: int) -> Tensor:
    return aten.eye(rows, columns, dtype=like.dtype, device=like.device)


class _Orthogonal(Module):
    """The original's lower triangle, or a wide one's upper, gives a rotation of `base`, if there is one."""

    base: Tensor

    def __init__(self, weight: Tensor, orthogonal_map: str, use_trivialization: bool) -> None:
        super().__init__()
        if orthogonal_map == "householder" and weight.is_complex():
            raise ValueError("orthogonal(): the householder map does not take complex tensors")
        self.shape, self.orthogonal_map = weight.shape, orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def _as_tall(self, matrices: Tensor) -> Tensor:
        return matrices.mT if self.shape[-2] < self.shape[-1] else matrices

    def forward(self, X: Tensor) -> Tensor:
        X = self._as_tall(X)
        rows, columns = X.shape[-2:]
        if self.orthogonal_map == "householder":
            vectors, signs = X.tril(-1), X.diagonal(0, -2, -1).int()
            Q = aten.linalg_householder_product(vectors, 2 / (1 + vectors.square().sum(-2))) * signs.unsqueeze(-2)
        else:
            lower, eye = F.pad(X.tril(), (0, rows - columns)), _identity(X, rows, rows)
            skew = lower - lower.mH
            is_cayley = self.orthogonal_map == "cayley"
            Q = (aten.linalg_solve(eye - skew / 2, eye + skew / 2) if is_cayley else skew.matrix_exp())[..., :columns]
        return self._as_tall(self.base @ Q if hasattr(self, "base") else Q)

    def right_inverse(self, Q: Tensor) -> Tensor:
        if Q.shape != self.shape:
            raise ValueError(f"expected matrices of shape {list(self.shape)}, but got {list(Q.shape)}")
        Q = self._as_tall(Q)
        rows, columns = Q.shape[-2:]
        if hasattr(self, "base"):
            is_rotation = rows == columns and (Q.mH @ Q).allclose(
                _identity(Q, rows, rows), atol=10 * rows * finfo(Q.dtype).eps
            )
            others = aten.randn((*Q.shape[:-1], rows - columns), dtype=Q.dtype, device=Q.device)
            basis, triangle = aten.linalg_qr(aten.cat([Q, others], -1))
            self.base = Q.clone() if is_rotation else basis * triangle.diagonal(0, -2, -1).sgn().unsqueeze(-2)
            return self._as_tall(-_identity(Q, rows, columns).expand_as(Q)).contiguous()
        if self.orthogonal_map != "householder":
            raise NotImplementedError(f"without a trivialization, the {self.orthogonal_map} map cannot be assigned to")
        packed, tau = Q.geqrf()
        signs = packed.diagonal(0, -2, -1).sign()
        return self._as_tall(packed.diagonal_scatter(aten.where(tau == 0, -signs, signs), 0, -2, -1))


def orthogonal(
    module: _Module, name: str = "weight", orthogonal_map: str | None = None, *, use_trivialization: bool = True
) -> _Module:
    """Keep the columns of the weight's matrices orthonormal, or the rows of wide ones.

    `orthogonal_map` is "matrix_exp", "cayley" or "householder": by default the first for square or complex matrices,
    and the last for others. With `use_trivialization` it rotates a stored basis, and any weight can be assigned.
    """
    weight = _weights.weight_of(module, name)
    if weight.ndim < 2 or orthogonal_map not in (None, "matrix_exp", "cayley", "householder"):
        raise ValueError(
            "orthogonal(): expected matrices, and the map 'matrix_exp', 'cayley' or 'householder', "
            f"but got shape {list(weight.shape)} and {orthogonal_map!r}"
        )
    default = "matrix_exp" if weight.size(-2) == weight.size(-1) or weight.is_complex() else "householder"
    return register_parametrization(
        module, name, _Orthogonal(weight, orthogonal_map or default, use_trivialization), unsafe=True
    )
