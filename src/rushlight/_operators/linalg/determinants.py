"""Determinants.

The usual formula for their derivative, `det(A) * inv(A).mT`, fails at singular matrices, where the
determinant is as smooth as anywhere. So the first two derivatives are operators that need no inverse.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import Array, Layout, Tensor, Values, composite, primitive
from rushlight._operators.linalg import routines
from rushlight._operators.linalg.matrices import diagonal_of, in_double, square_rule, where_finite
from rushlight._operators.linalg.singular import decompose
from rushlight._operators.linalg.solvers import inverse_or_nan


def _determinant_rule(A: Layout) -> Layout:
    return contiguous(A.shape[:-2], square_rule(A).dtype)


def _as_matrices(numbers: Tensor) -> Tensor:
    return numbers[..., None, None]


@primitive(
    "linalg_det(Tensor A) -> Tensor",
    rule=_determinant_rule,
    derivative={"A": lambda grad, A: _as_matrices(grad) * aten._linalg_cofactors(A)},
    out=True,
    leading="A",
)
def linalg_det(A: Array) -> Values:
    """The determinant of each matrix."""
    return routines.det(A)


@composite("det(Tensor self) -> Tensor")
def det(self: Tensor) -> Tensor:
    """The determinant of each matrix, as `linalg.det`."""
    return aten.linalg_det(self)


def _products_of_others(values: Array) -> Array:
    """For each of the values, none of them negative, the product of the rest of its row."""
    logs = np.log(values)
    sums = np.zeros_like(logs)
    sums[..., 1:] += logs[..., :-1].cumsum(-1)
    sums[..., :-1] += logs[..., :0:-1].cumsum(-1)[..., ::-1]
    return np.exp(sums)


def _through_svd(of_diagonal: Callable[[Array, Array, Array], Array], matrices: Array) -> Array:
    """A derivative of the determinant, from `of_diagonal(U, S, Vh)`, which gives that at `diag(S)`."""

    def rotated(finite: Array) -> Array:
        U, S, Vh = decompose(finite)
        phase = routines.det(U) * routines.det(Vh)
        result: Array = phase[..., None, None] * (U.conj() @ of_diagonal(U, S, Vh) @ Vh.conj())
        return result

    derivative: Array = where_finite(rotated, matrices)
    return derivative


@primitive(
    "_linalg_cofactors(Tensor A) -> Tensor",
    rule=square_rule,
    derivative={"A": lambda grad, A: aten._linalg_cofactors_along(A, grad)},
    leading="A",
)
def _cofactors(A: Array) -> Values:
    """The signed minors of each matrix, which are the derivative of its determinant."""
    A = in_double(A)
    determinants = routines.det(A)
    cofactors = determinants[..., None, None] * inverse_or_nan(A).mT
    if (is_singular := determinants == 0).any():
        identity = np.eye(A.shape[-1])
        cofactors[is_singular] = _through_svd(
            lambda U, S, Vh: _products_of_others(S)[..., None] * identity, A[is_singular]
        )
    return cofactors


def _third_derivative(grad: Tensor, A: Tensor, direction: Tensor) -> Tensor:
    def trace(matrices: Tensor) -> Tensor:
        return _as_matrices(diagonal_of(matrices).sum(-1))

    inverse = aten._linalg_inv_or_nan(A)
    P, Q = inverse @ direction, inverse @ grad
    terms = (P @ Q + Q @ P - trace(P) * Q - trace(Q) * P) @ inverse + (trace(P) * trace(Q) - trace(P @ Q)) * inverse
    return _as_matrices(aten.linalg_det(A)) * terms.mT


@primitive(
    "_linalg_cofactors_along(Tensor A, Tensor direction) -> Tensor",
    rule=square_rule,
    derivative={"A": _third_derivative, "direction": lambda grad, A: aten._linalg_cofactors_along(A, grad)},
    leading="A direction",
)
def _cofactors_along(A: Array, direction: Array) -> Values:
    """The rate at which the cofactors of `A` change as it moves in `direction`."""
    on_diagonal = np.eye(A.shape[-1], dtype=bool)

    def of_diagonal(U: Array, S: Array, Vh: Array) -> Values:
        step = U.conj().mT @ direction @ Vh.conj().mT
        without_pair = np.where(on_diagonal, 0, _products_of_others(np.where(on_diagonal, 1, S[..., None, :])))
        return np.where(on_diagonal, without_pair @ np.diagonal(step, 0, -2, -1)[..., None], -without_pair * step.mT)

    return _through_svd(of_diagonal, in_double(A))


def _slogdet_rule(A: Layout) -> tuple[Layout, Layout]:
    sign = _determinant_rule(A)
    return sign, sign.with_dtype(sign.dtype.to_real())


def _slogdet_backward(optional_grads: Sequence[Tensor | None], A: Tensor, sign: Tensor) -> Tensor:
    grad_sign, weight = optional_grads
    if grad_sign is not None and A.is_complex():
        turning = 1j * (grad_sign * sign.conj()).imag
        weight = turning if weight is None else weight + turning
    return aten.zeros_like(A) if weight is None else _as_matrices(weight) * aten._linalg_inv_or_nan(A).mH


@primitive(
    "linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)",
    rule=_slogdet_rule,
    derivative={"A": _slogdet_backward},
    out=True,
    leading="A",
)
def linalg_slogdet(A: Array) -> Values:
    """The sign or phase of each determinant, and the logarithm of its size: 0 and `-inf` for a singular matrix."""
    sign, logarithm = routines.slogdet(A)
    return sign if A.dtype.kind == "c" else np.where(np.isnan(logarithm), 0, sign), logarithm


@composite("slogdet(Tensor self) -> (Tensor sign, Tensor logabsdet)", out=True)
def slogdet(self: Tensor) -> tuple[Tensor, ...]:
    """The sign of each determinant and the logarithm of its size, as `linalg.slogdet`."""
    return tuple(aten.linalg_slogdet(self))


@composite("logdet(Tensor self) -> Tensor")
def logdet(self: Tensor) -> Tensor:
    """The logarithm of each determinant, which is NaN if that is real and negative."""
    sign, logarithm = slogdet(self)
    return sign.log() + logarithm if self.is_complex() else logarithm.masked_fill(sign < 0, math.nan)
