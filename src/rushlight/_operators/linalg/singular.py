"""The singular value decomposition, and what rests on it: rank, pseudo-inverse and least squares."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.limits import finfo
from rushlight._core.shapes import broadcast
from rushlight._operators import aten
from rushlight._operators.declare import CONSTANT, Array, Layout, Tag, Tensor, Values, composite, primitive
from rushlight._operators.linalg import routines
from rushlight._operators.linalg.matrices import (
    LinAlgError,
    by_columns,
    check_inexact,
    check_matrices,
    check_phases,
    diagonal_of,
    lapack,
    lapack_dtype,
    over_gaps,
    where_finite,
    with_diagonal,
)

Tolerance = Tensor | float | None

_SVD_DRIVERS = ("gelsd", "gelss")
_DRIVERS = ("gels", "gelsy", *_SVD_DRIVERS)


def decompose(matrices: Array, **options: bool) -> Any:
    """`numpy.linalg.svd`, which here refuses NaN and turns a matrix with an infinity into NaN."""
    if np.isnan(matrices).any():
        raise LinAlgError("the algorithm failed to converge, because a matrix contains NaN")
    return where_finite(
        functools.partial(lapack, "the algorithm failed to converge", routines.svd, **options), matrices
    )


def _values_rule(A: Layout, driver: str | None = None) -> Layout:
    batch, rows, columns = check_matrices(A)
    if driver is not None:
        raise RuntimeError(f"expected no driver, which only CUDA has a choice of, but got {driver!r}")
    return contiguous((*batch, min(rows, columns)), lapack_dtype(A).to_real())


def _svd_rule(A: Layout, full_matrices: bool, driver: str | None) -> tuple[Layout, ...]:
    values = _values_rule(A, driver)
    *batch, rows, columns = A.shape
    left, right = (rows, columns) if full_matrices else (values.shape[-1],) * 2
    return by_columns((*batch, rows, left), A.dtype), values, by_columns((*batch, right, columns), A.dtype)


def _svd_backward(optional_grads: Sequence[Tensor | None], U: Tensor, S: Tensor, Vh: Tensor) -> Tensor:
    grad_u, grad_s, grad_vh = optional_grads
    count = S.shape[-1]
    U, V = U[..., :count], Vh.mH[..., :count]
    if grad_s is not None and grad_u is None and grad_vh is None:  # finite even where values repeat
        return (U * grad_s.unsqueeze(-2)) @ V.mH

    grad_u = aten.zeros_like(U) if grad_u is None else grad_u[..., :count]
    grad_v = aten.zeros_like(V) if grad_vh is None else grad_vh.mH[..., :count]
    left, right = U.mH @ grad_u, V.mH @ grad_v
    check_phases(left + right, "linalg_svd")
    across, down = S.unsqueeze(-2), S.unsqueeze(-1)
    # Dividing by the sum and the difference in turn avoids the squares, which may overflow or cancel.
    sums = with_diagonal(across + down, S.new_ones(()))
    rotations = over_gaps(((left - left.mH) * across + down * (right - right.mH)) / sums, S)
    stretches = aten.zeros_like(S) if grad_s is None else grad_s
    if U.is_complex():
        stretches = stretches + 0.5j * diagonal_of(left - right).imag / S
    inner = with_diagonal(rotations, stretches)
    # The vectors of the longer side can also turn out of the space that they span.
    if U.shape[-2] > count:
        return (U @ inner + (grad_u - U @ left) / across) @ V.mH
    if V.shape[-2] > count:
        return U @ (inner @ V.mH + (grad_v - V @ right).mH / down)
    return U @ inner @ V.mH


@primitive(
    "linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)",
    rule=_svd_rule,
    derivative={"A": _svd_backward},
    out="U",
    autocast="float32",
    leading="A",
)
def linalg_svd(A: Array, full_matrices: bool) -> Values:
    """The factors of `A = U @ diag(S) @ Vh`, with `S` descending. With `full_matrices`, `U` and `Vh` are square.

    The vectors are unique only up to sign or phase. They have a gradient only where the singular
    values are distinct, and those beyond the first `min(m, n)` have none.
    """
    return decompose(A, full_matrices=full_matrices)


def _svdvals_backward(grad: Tensor, A: Tensor) -> Tensor:
    return _svd_backward((None, grad, None), *aten.linalg_svd(A, False))


@primitive(
    "linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor",
    rule=_values_rule,
    derivative={"A": _svdvals_backward},
    holomorphic=False,
    out=True,
    autocast="float32",
    leading="A",
)
def linalg_svdvals(A: Array) -> Values:
    """The singular values of each matrix, in descending order."""
    return decompose(A, compute_uv=False)


@composite(
    "svd(Tensor self, bool some=True, bool compute_uv=True) -> (Tensor U, Tensor S, Tensor V)",
    out="U",
    autocast="float32",
)
def svd(self: Tensor, some: bool, compute_uv: bool) -> tuple[Tensor, ...]:
    """As `linalg.svd`, but reduced by default and with `V` for `Vh`. Without `compute_uv`, `U` and `V` are zero."""
    if compute_uv:
        U, S, Vh = aten.linalg_svd(self, not some)
        return U, S, Vh.mH
    batch, rows, columns = check_matrices(self._layout_, name="svd")
    return self.new_zeros((*batch, rows, rows)), aten.linalg_svdvals(self), self.new_zeros((*batch, columns, columns))


def _default_rtol(matrices: Tensor) -> float:
    return finfo(matrices.dtype).eps * max(matrices.shape[-2:])


def _cutoff(sizes: Tensor, matrices: Tensor, atol: Tolerance, rtol: Tolerance, name: str) -> Tensor:
    """For each matrix, the size up to which its singular values, `sizes`, count as zero."""

    def per_matrix(tolerance: Tensor | float) -> Tensor:
        if not isinstance(tolerance, Tensor):
            return sizes.new_full((1,), tolerance, dtype=dtypes.float64)
        if tolerance.is_complex():
            raise RuntimeError(f"{name}(): expected real tolerances, but got one of {tolerance.dtype}")
        return tolerance.to(dtypes.float64).unsqueeze(-1)

    absolute = per_matrix(0.0 if atol is None else atol)
    relative = per_matrix(_default_rtol(matrices)) * (absolute <= 0) if rtol is None else per_matrix(rtol)
    largest = sizes.amax(-1, keepdim=True) if sizes.shape[-1] else sizes
    return aten.maximum(absolute, relative * largest)


@composite(
    "linalg_matrix_rank.atol_rtol_tensor(Tensor self, *, Tensor? atol=None, Tensor? rtol=None, "
    "bool hermitian=False) -> Tensor",
    "linalg_matrix_rank.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, "
    "bool hermitian=False) -> Tensor",
    derivative=CONSTANT,
    out=True,
    autocast="float32",
)
def linalg_matrix_rank(self: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool) -> Tensor:
    """How many singular values exceed both `atol` and `rtol` times the largest.

    Unless `atol` is positive, `rtol` defaults to the dtype's epsilon times the longer side. Of a
    `hermitian` matrix only the lower triangle is read.
    """
    sizes = aten.linalg_eigvalsh(self).abs() if hermitian else aten.linalg_svdvals(self)
    return (sizes > _cutoff(sizes, self, atol, rtol, "linalg_matrix_rank")).sum(-1)


@composite(
    "linalg_matrix_rank.tol_tensor(Tensor self, Tensor tol, bool hermitian=False) -> Tensor",
    "linalg_matrix_rank(Tensor self, float tol, bool hermitian=False) -> Tensor",
    out="out_tol_tensor",
    autocast="float32",
)
def _matrix_rank_above(self: Tensor, tol: Any, hermitian: bool) -> Tensor:
    """How many singular values exceed `tol`."""
    zero: Any = tol.new_zeros(()) if isinstance(tol, Tensor) else 0.0
    return aten.linalg_matrix_rank(self, atol=tol, rtol=zero, hermitian=hermitian)


def _pinv_backward(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
    """The derivative at constant rank, bracketed so that no product is square in the longer side."""
    if self.shape[-2] < self.shape[-1]:
        return _pinv_backward(grad.mH, self.mH, result.mH).mH
    out_of_range, into_kernel = grad.mH @ (result @ result.mH), result @ grad.mH
    inner = into_kernel - into_kernel @ (result @ self) - grad @ result.mH
    return result.mH @ inner + out_of_range - self @ (result @ out_of_range)


@composite(
    "linalg_pinv.atol_rtol_tensor(Tensor self, *, Tensor? atol=None, Tensor? rtol=None, "
    "bool hermitian=False) -> Tensor",
    "linalg_pinv.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor",
    derivative={"self": _pinv_backward, "atol": None, "rtol": None},
    holomorphic=False,
    out=True,
)
def linalg_pinv(self: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool) -> Tensor:
    """The Moore-Penrose pseudo-inverse. Singular values count as zero just as in `matrix_rank`."""
    if hermitian:
        values, U = aten.linalg_eigh(self)
        Vh = U.mH
    else:
        U, values, Vh = aten.linalg_svd(self, False)
    sizes = values.abs()
    inverted = aten.where(sizes <= _cutoff(sizes, self, atol, rtol, "linalg_pinv"), 0.0, values.reciprocal())
    result: Tensor = (Vh.mH * inverted.unsqueeze(-2)) @ U.mH
    return result


@composite(
    "linalg_pinv.rcond_tensor(Tensor self, Tensor rcond, bool hermitian=False) -> Tensor",
    "linalg_pinv(Tensor self, float rcond, bool hermitian=False) -> Tensor",
    out="out_rcond_tensor",
)
def _pinv_with_rcond(self: Tensor, rcond: Any, hermitian: bool) -> Tensor:
    """The pseudo-inverse, with `rcond` as another name for `rtol`."""
    return aten.linalg_pinv(self, rtol=rcond, hermitian=hermitian)


@composite("pinverse(Tensor self, float rcond=1e-15) -> Tensor", autocast="float32")
def pinverse(self: Tensor, rcond: float) -> Tensor:
    """The pseudo-inverse, in which singular values up to `rcond` times the largest count as zero."""
    return aten.linalg_pinv(self, rtol=rcond)


def _lstsq_rule(A: Layout, B: Layout, driver: str) -> tuple[Layout, ...]:
    values = _values_rule(A)
    if driver not in _SVD_DRIVERS:
        values = contiguous((*A.shape[:-2], 0), values.dtype)
    if A.shape[-2] != B.shape[-2]:
        raise RuntimeError(f"expected as many rows in each operand, but got {A.shape[-2]} and {B.shape[-2]}")
    shape = (*broadcast(A.shape[:-2], B.shape[:-2]), A.shape[-1], B.shape[-1])
    return by_columns(shape, lapack_dtype(A, B)), contiguous(A.shape[:-2], dtypes.int64), values


def _lstsq_backward(
    grad: Tensor, A: Tensor, B: Tensor, rcond: float, needs: tuple[bool, bool]
) -> tuple[Tensor | None, Tensor | None]:
    inverse = aten.linalg_pinv(A, rtol=rcond)
    return _pinv_backward(grad @ B.mH, A, inverse) if needs[0] else None, inverse.mH @ grad if needs[1] else None


@primitive(
    "_linalg_lstsq(Tensor A, Tensor B, float rcond, str driver) -> (Tensor solution, Tensor rank, "
    "Tensor singular_values)",
    rule=_lstsq_rule,
    derivative={"A, B": _lstsq_backward},
    differentiable="solution",
    holomorphic=False,
    node="LinalgLstsqBackward0",
    leading="A B",
)
def _lstsq(A: Array, B: Array, rcond: float, driver: str) -> Values:
    """The least-squares solutions of least norm, with the ranks of `A` and, from some drivers, its singular values."""
    if not np.isfinite(A).all():
        raise LinAlgError("expected finite matrices, but got NaN or infinity")
    solve = routines.lstsq if A.shape[:-2] == B.shape[:-2] else routines.lstsq_by_svd
    options = {"rcond": rcond, "finds_values": driver in _SVD_DRIVERS}
    solution, rank, values = lapack("the algorithm failed to converge", solve, A, B, **options)
    if driver == "gels" and ((rank > 0) & (rank < min(A.shape[-2:]))).any():
        raise LinAlgError("the driver 'gels' expects full rank, but a matrix does not have full rank")
    return solution, rank, values


@composite(
    "linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None) -> (Tensor solution, "
    "Tensor residuals, Tensor rank, Tensor singular_values)",
    tags=(Tag.dynamic_output_shape,),
    out=True,
    autocast="float32",
)
def linalg_lstsq(self: Tensor, b: Tensor, rcond: float | None, driver: str | None) -> tuple[Tensor, ...]:
    """The `X` of least norm among those that minimise `input @ X - b`.

    Singular values up to `rcond` times the largest count as zero. The `driver` decides which other
    results are not empty: "gelsy", the default, gives `rank`; "gels", which assumes full rank, `residuals`;
    "gelsd" and "gelss" all three. There are residuals only if all the matrices are tall and of full rank.
    """
    _, rows, columns = check_matrices(self._layout_, name="linalg_lstsq")
    element_type = check_inexact(self._layout_, name="linalg_lstsq")
    are_vectors = b.shape == self.shape[:-1]
    if b.ndim != self.ndim and not are_vectors:
        raise RuntimeError(
            f"linalg_lstsq(): expected b to have {self.ndim} dimensions, or the shape {list(self.shape[:-1])}, "
            f"but got shape {list(b.shape)}"
        )
    driver = "gelsy" if driver is None else driver.lower()
    if driver not in _DRIVERS:
        raise RuntimeError(f"linalg_lstsq(): expected a driver among {', '.join(_DRIVERS)}, but got {driver!r}")
    if driver == "gels":
        rcond = 0.0
    elif rcond is None or rcond < 0:
        rcond = _default_rtol(self) if rcond is None else finfo(element_type).eps

    B = b.unsqueeze(-1) if are_vectors else b
    solution, rank, values = aten._linalg_lstsq(self, B, rcond, driver)
    has_residuals = rows > columns and driver != "gelsy" and (driver == "gels" or bool((rank == columns).all()))
    # Residuals that are empty still belong to the graph.
    errors = self @ solution - B if has_residuals else solution[..., :0].reshape(1, 0)
    return (
        solution.squeeze(-1) if are_vectors else solution,
        (errors * errors.conj()).real.sum(-2),
        rank.new_empty(0) if driver == "gels" else rank,
        values if driver in _SVD_DRIVERS else values.new_empty(0),
    )
