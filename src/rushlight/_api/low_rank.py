"""Randomized factorizations of low rank, by the subspace iteration of Halko, Martinsson and Tropp (2011)."""

from __future__ import annotations

from rushlight._core.ragged import RaggedError
from rushlight._core.tensor import Tensor
from rushlight._operators import aten


def _check_dense(name: str, A: Tensor) -> None:
    if A.is_nested:
        raise RaggedError(f"{name}(): it takes no ragged batch. Call it on each of unbind().")


def svd_lowrank(A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None) -> tuple[Tensor, ...]:
    """`U, S, V` of rank `q`, such that `U @ diag(S) @ V.mH` is near `A - M`. More iterations bring it nearer."""
    _check_dense("svd_lowrank", A)
    matrix = A if M is None else A - M
    is_wide = matrix.size(-2) < matrix.size(-1)
    tall = matrix.mH if is_wide else matrix
    probe = aten.randn((tall.size(-1), 6 if q is None else q), dtype=tall.dtype, device=tall.device)
    basis = aten.linalg_qr(tall @ probe)[0]
    for _ in range(2 if niter is None else niter):
        basis = aten.linalg_qr(tall @ aten.linalg_qr(tall.mH @ basis)[0])[0]
    left, values, right = aten.linalg_svd(basis.mH @ tall, full_matrices=False)
    left, right = basis @ left, right.mH
    return (right, values, left) if is_wide else (left, values, right)


def pca_lowrank(A: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, ...]:
    """`svd_lowrank` of the rows less their mean. The columns of `V` are the first `q` principal directions."""
    _check_dense("pca_lowrank", A)
    most = min(A.shape[-2:])
    if not 0 <= (q := min(6, most) if q is None else q) <= most or niter < 0:
        raise ValueError(f"pca_lowrank(): expected q from 0 to {most} and niter of at least 0, but got {q} and {niter}")
    return svd_lowrank(A, q, niter, A.mean(-2, keepdim=True) if center else None)
