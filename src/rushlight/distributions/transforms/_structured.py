"""Transforms onto probability vectors and onto kinds of matrices."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions.transforms._base import _Stateless
from rushlight.distributions.transforms._elementwise import _clipped_sigmoid, _log_sech_squared
from rushlight.distributions.utils import tril_matrix_to_vec, vec_to_tril_matrix


def _with_last(shape: Any, dims: int, resize: Callable[..., tuple[int, ...]]) -> Any:
    """`shape`, with its last `dims` sizes replaced by what `resize` makes of them."""
    if len(shape) < dims:
        raise ValueError(f"expected at least {dims} dimensions, but got shape {list(shape)}")
    return shape[:-dims] + resize(*shape[-dims:])


def _exclusive_cumsum(values: Tensor) -> Tensor:
    return aten.constant_pad_nd(values.cumsum(-1), (1, 0))


class SoftmaxTransform(_Stateless):
    """`softmax` along the last dimension. It is no bijection, but suits optimization."""

    domain, codomain = constraints.real_vector, constraints.simplex

    def forward_shape(self, shape: Any) -> Any:
        return _with_last(shape, 1, lambda size: (size,))

    inverse_shape = forward_shape

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()


class StickBreakingTransform(_Stateless):
    """A bijection onto probability vectors that are one longer: each number takes a share of what is left."""

    domain, codomain = constraints.real_vector, constraints.simplex
    bijective = True

    def forward_shape(self, shape: Any) -> Any:
        return _with_last(shape, 1, lambda size: (size + 1,))

    def inverse_shape(self, shape: Any) -> Any:
        return _with_last(shape, 1, lambda size: (size - 1,))

    def _offsets(self, x: Tensor) -> Tensor:
        """They make zeros give equal probabilities."""
        return aten.arange(x.shape[-1], 0, -1, dtype=x.dtype, device=x.device).log()

    def _call(self, x: Tensor) -> Tensor:
        shares = _clipped_sigmoid(x - self._offsets(x))
        left = aten.constant_pad_nd((1 - shares).cumprod(-1), (1, 0), 1)
        return aten.constant_pad_nd(shares, (0, 1), 1) * left

    def _inverse(self, y: Tensor) -> Tensor:
        taken, left = y[..., :-1], y[..., 1:].flip(-1).cumsum(-1).flip(-1)
        return taken.log() - left.clamp(min=finfo(y.dtype).tiny).log() + self._offsets(taken)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (aten.log_sigmoid(self._offsets(x) - x) + y[..., :-1].log()).sum(-1)


class LowerCholeskyTransform(_Stateless):
    """A matrix's lower triangle, with the exponential of its diagonal."""

    domain, codomain = constraints.independent(constraints.real, 2), constraints.lower_cholesky

    def _call(self, x: Tensor) -> Tensor:
        return x.tril(-1) + x.diagonal(0, -2, -1).exp().diag_embed()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril(-1) + y.diagonal(0, -2, -1).log().diag_embed()


class PositiveDefiniteTransform(_Stateless):
    """`L @ L.mT` for the `L` that `LowerCholeskyTransform` gives."""

    domain, codomain = constraints.independent(constraints.real, 2), constraints.positive_definite

    def _call(self, x: Tensor) -> Tensor:
        lower = LowerCholeskyTransform()(x)
        return lower @ lower.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(aten.linalg_cholesky(y))


def _triangle_of(count: int) -> tuple[int, int]:
    size = (1 + math.isqrt(1 + 8 * count)) // 2
    if size * (size - 1) // 2 != count:
        raise ValueError(f"{count} elements do not fill the part of a matrix below its diagonal")
    return size, size


def _count_in(rows: int, columns: int) -> tuple[int]:
    if rows != columns:
        raise ValueError(f"expected square matrices, but got {rows} by {columns}")
    return (rows * (rows - 1) // 2,)


class CorrCholeskyTransform(_Stateless):
    """A bijection onto the Cholesky factors of correlation matrices.

    In each row, `tanh` of a number is the signed share that its element takes of what is left of the unit length.
    """

    domain, codomain = constraints.real_vector, constraints.corr_cholesky
    bijective = True

    def forward_shape(self, shape: Any) -> Any:
        return _with_last(shape, 1, _triangle_of)

    def inverse_shape(self, shape: Any) -> Any:
        return _with_last(shape, 2, _count_in)

    def _log_lengths_left(self, x: Tensor) -> Tensor:
        return _exclusive_cumsum(vec_to_tril_matrix(_log_sech_squared(x), -1))[..., :-1] / 2

    def _call(self, x: Tensor) -> Tensor:
        shares = vec_to_tril_matrix(x.tanh(), -1)
        return (shares + aten.eye(shares.shape[-1], dtype=x.dtype, device=x.device)) * self._log_lengths_left(x).exp()

    def _inverse(self, y: Tensor) -> Tensor:
        # Against what follows it in its row, an entry is the sinh of its preimage. A tanh would round to 1.
        following = _exclusive_cumsum(y.square().flip(-1))[..., :-1].flip(-1)
        return (tril_matrix_to_vec(y, -1) * tril_matrix_to_vec(following, -1).rsqrt()).asinh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (tril_matrix_to_vec(self._log_lengths_left(x), -1) + _log_sech_squared(x)).sum(-1)
