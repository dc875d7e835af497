"""The factorizations that have a triangular factor: Cholesky and QR."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import Array, Layout, Tensor, Values, composite, primitive
from rushlight._operators.linalg.matrices import (
    LinAlgError,
    by_columns,
    check_matrices,
    diagonal_of,
    lapack,
    lapack_dtype,
    square_rule,
    with_diagonal,
)

_INDEFINITE = "the factorization could not be completed, because a matrix is not positive-definite"


def _mirrored(matrices: Tensor) -> Tensor:
    """The lower triangle, and its adjoint above the diagonal."""
    return matrices.tril() + matrices.tril(-1).mH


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
    lower = lapack(_INDEFINITE, np.linalg.cholesky, self.mT if upper else self)
    if not np.isfinite(np.diagonal(lower, 0, -2, -1)).all():  # some builds of LAPACK let NaN through
        raise LinAlgError(_INDEFINITE)
    return lower.mT if upper else lower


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
    factors = lapack("the factorization could not be completed", np.linalg.qr, A, mode)
    return (None, factors) if mode == "r" else factors
