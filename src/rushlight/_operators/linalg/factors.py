"""The factorizations that have a triangular factor: Cholesky and QR."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import Array, Layout, Tensor, Values, composite, primitive
from rushlight._operators.linalg import routines
from rushlight._operators.linalg.matrices import (
    by_columns,
    check_matrices,
    check_status,
    diagonal_of,
    lapack,
    lapack_dtype,
    square_rule,
    status_layout,
    with_diagonal,
)

_INDEFINITE = "the factorization could not be completed, because the leading minor of order {} is not positive-definite"


def _mirrored(matrices: Tensor) -> Tensor:
    """The lower triangle, and its adjoint above the diagonal."""
    return matrices.tril() + matrices.tril(-1).mH


def _whole_factor(matrices: Array) -> Array | None:
    try:
        lower: Array = routines.cholesky(matrices)
    except np.linalg.LinAlgError:
        return None
    return lower if np.isfinite(np.diagonal(lower, 0, -2, -1)).all() else None  # some builds of LAPACK let NaN through


def _factor_as_far_as_possible(matrices: Array) -> tuple[Array, Array]:
    """The lower factors, and 0 or the order of the first minor that has none. From that row on, a factor is zero."""
    info = np.zeros(matrices.shape[:-2], np.int32)
    if (lower := _whole_factor(matrices)) is not None:
        return lower, info
    lower, size = np.zeros_like(matrices), matrices.shape[-1]
    for place in np.ndindex(info.shape):
        good, bad, order = 0, size + 1, size
        while order > good:  # NumPy does not say where it failed, so the order is found by bisection.
            if (corner := _whole_factor(matrices[place][:order, :order])) is None:
                bad = order
            else:
                good, lower[place][:order, :order] = order, corner
            order = (good + bad) // 2
        info[place] = 0 if good == size else bad
    return lower, info


def _cholesky_backward(grad: Tensor, result: Tensor, upper: bool) -> Tensor:
    grad, lower = (grad.mH, result.mH) if upper else (grad, result)
    half_solved = aten.linalg_solve_triangular(lower.mH, _mirrored(lower.mH @ grad) / 2, upper=True)
    return aten.linalg_solve_triangular(lower, half_solved, upper=False, left=False)


@primitive(
    "linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor",
    rule=lambda self: square_rule(self),
    derivative={"self": _cholesky_backward},
    holomorphic=False,
    out=True,
    autocast="float32",
    leading="self",
)
def linalg_cholesky(self: Array, upper: bool) -> Values:
    """The lower triangular `L` with `L @ L.mH == input`, or if `upper` its adjoint. Only that triangle is read.

    Raises `LinAlgError` unless every matrix is positive-definite.
    """
    return linalg_cholesky_ex(self, upper, check_errors=True)[0]


@primitive(
    "linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False) -> (Tensor L, Tensor info)",
    rule=lambda self: (square_rule(self), status_layout(self)),
    derivative={"self": _cholesky_backward},
    differentiable="L",
    holomorphic=False,
    out="L",
    autocast="float32",
    leading="self",
)
def linalg_cholesky_ex(self: Array, upper: bool, check_errors: bool) -> Values:
    """As `cholesky`, with `info` in place of an error: 0, or the order of the first minor that is not positive."""
    lower, info = _factor_as_far_as_possible(self.mT if upper else self)
    if check_errors:
        check_status(info, _INDEFINITE)
    return lower.mT if upper else lower, info


@composite("cholesky(Tensor self, bool upper=False) -> Tensor", out=True, autocast="float32")
def cholesky(self: Tensor, upper: bool) -> Tensor:
    """The older spelling of `linalg.cholesky`."""
    return aten.linalg_cholesky(self, upper=upper)


@composite("cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor", out=True, autocast="float32")
def cholesky_solve(self: Tensor, input2: Tensor, upper: bool) -> Tensor:
    """The solution `X` of `A @ X = input`, where `input2` is the Cholesky factor of `A`."""
    lower = input2.mH if upper else input2
    return aten.linalg_solve_triangular(lower.mH, aten.linalg_solve_triangular(lower, self, upper=False), upper=True)


@composite("cholesky_inverse(Tensor self, bool upper=False) -> Tensor", out=True, autocast="float32")
def cholesky_inverse(self: Tensor, upper: bool) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `input`."""
    _, size, _ = check_matrices(self._layout_)
    return cholesky_solve(aten.eye(size, dtype=self.dtype, device=self.device), self, upper)


def _qr_rule(A: Layout, mode: str) -> tuple[Layout, Layout]:
    batch, rows, columns = check_matrices(A)
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"expected the mode 'reduced', 'complete' or 'r', but got {mode!r}")
    element_type, inner = lapack_dtype(A), rows if mode == "complete" else min(rows, columns)
    Q = contiguous((0,), element_type) if mode == "r" else by_columns((*batch, rows, inner), element_type)
    return Q, by_columns((*batch, inner, columns), element_type)


def _qr_backward(grads: Sequence[Tensor], Q: Tensor, R: Tensor, mode: str) -> Tensor:
    grad_q, grad_r = grads
    rows, columns = R.shape[-2:]
    if mode == "r" or rows > columns:
        reason = "does not compute Q" if mode == "r" else "gives a tall matrix columns of Q that are not unique"
        raise RuntimeError(f"linalg_qr(): not differentiable in mode {mode!r}, which {reason}; use mode='reduced'")
    if rows < columns:  # the leading square decides Q, and the rest of R is Q.mH times the rest of A
        grad_rest = grad_r[..., rows:]
        grad_q = grad_q + Q @ (R[..., rows:] @ grad_rest.mH)
        return aten.cat([_qr_backward((grad_q, grad_r[..., :rows]), Q, R[..., :rows], mode), Q @ grad_rest], -1)
    inner = R @ grad_r.mH - grad_q.mH @ Q
    hermitian = with_diagonal(_mirrored(inner), diagonal_of(inner).real)
    return aten.linalg_solve_triangular(R.mH, grad_q + Q @ hermitian, upper=False, left=False)


@primitive(
    "linalg_qr(Tensor A, str mode='reduced') -> (Tensor Q, Tensor R)",
    rule=_qr_rule,
    derivative={"A": _qr_backward},
    out=True,
    autocast="float32",
    leading="A",
)
def linalg_qr(A: Array, mode: str) -> Values:
    """The factors of `A = Q @ R`, where `Q` has orthonormal columns and `R` is upper triangular.

    `Q` has `min(m, n)` columns if `mode` is "reduced", is square if "complete", and is empty if "r".
    """
    factors = lapack("the factorization could not be completed", routines.qr, A, mode=mode)
    return (None, factors) if mode == "r" else factors


@composite("qr(Tensor self, bool some=True) -> (Tensor Q, Tensor R)", out="Q", autocast="float32")
def qr(self: Tensor, some: bool) -> tuple[Tensor, ...]:
    """The older spelling of `linalg.qr`: reduced, or if not `some` complete."""
    return tuple(aten.linalg_qr(self, "reduced" if some else "complete"))
