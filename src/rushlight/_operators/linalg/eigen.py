"""Eigenvalues and eigenvectors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import Array, Layout, Tensor, Values, composite, primitive, require
from rushlight._operators.linalg import routines
from rushlight._operators.linalg.matrices import (
    FULL_PRECISION,
    by_columns,
    check_matrices,
    check_phases,
    diagonal_of,
    lapack,
    lapack_dtype,
    over_gaps,
    where_finite,
    with_diagonal,
)

_NO_CONVERGENCE = "the algorithm failed to converge"


def _eigh_rule(self: Layout, UPLO: str) -> tuple[Layout, Layout]:
    check_matrices(self, square=True)
    if UPLO.upper() not in ("L", "U"):
        raise RuntimeError(f"expected UPLO to be 'L' or 'U', but got {UPLO!r}")
    return contiguous(self.shape[:-1], require(FULL_PRECISION, self).to_real()), by_columns(self.shape, self.dtype)


def _from_triangle(routine: Callable[..., Any], matrices: Array, side: str) -> Any:
    """What the other triangle holds does not matter, even if it is NaN."""
    triangle = np.tril(matrices) if side.upper() == "L" else np.triu(matrices)
    return where_finite(functools.partial(lapack, _NO_CONVERGENCE, routine, UPLO=side), triangle)


def _eigh_backward(optional_grads: Sequence[Tensor | None], eigenvalues: Tensor, eigenvectors: Tensor) -> Tensor:
    grad_values, grad_vectors = optional_grads
    grad_values = aten.zeros_like(eigenvalues) if grad_values is None else grad_values
    if grad_vectors is None:  # finite even where values repeat
        return (eigenvectors * grad_values.unsqueeze(-2)) @ eigenvectors.mH
    projected = eigenvectors.mH @ grad_vectors
    check_phases(projected, "linalg_eigh")
    inner = with_diagonal(over_gaps((projected - projected.mH) / 2, eigenvalues), grad_values)
    return eigenvectors @ inner @ eigenvectors.mH


@primitive(
    'linalg_eigh(Tensor self, str UPLO="L") -> (Tensor eigenvalues, Tensor eigenvectors)',
    rule=_eigh_rule,
    derivative={"self": _eigh_backward},
    out="eigvals",
    leading="self",
    autocast="float32",
)
def linalg_eigh(self: Array, UPLO: str) -> Values:
    """The eigenvalues of Hermitian matrices, in ascending order, and orthonormal eigenvectors as columns.

    Only the lower triangle is read, or the upper if `UPLO` is "U". The vectors are unique only up to
    sign or phase, and have a gradient only where the eigenvalues are distinct.
    """
    return _from_triangle(routines.eigh, self, UPLO)


@primitive(
    'linalg_eigvalsh(Tensor self, str UPLO="L") -> Tensor',
    rule=lambda self, UPLO: _eigh_rule(self, UPLO)[0],
    derivative={"self": lambda grad, self, UPLO: _eigh_backward((grad, None), *aten.linalg_eigh(self, UPLO))},
    holomorphic=False,
    out=True,
    autocast="float32",
    leading="self",
)
def linalg_eigvalsh(self: Array, UPLO: str) -> Values:
    """The eigenvalues of Hermitian matrices, in ascending order. `UPLO` is the triangle that is read."""
    return _from_triangle(routines.eigvalsh, self, UPLO)


def _eig_rule(self: Layout) -> tuple[Layout, Layout]:
    check_matrices(self, square=True)
    element_type = lapack_dtype(self).to_complex()
    return contiguous(self.shape[:-1], element_type), by_columns(self.shape, element_type)


def _eig_backward(optional_grads: Sequence[Tensor | None], eigenvalues: Tensor, eigenvectors: Tensor) -> Tensor:
    grad_values, grad_vectors = optional_grads
    grad_values = aten.zeros_like(eigenvalues) if grad_values is None else grad_values
    adjoint = eigenvectors.mH
    if grad_vectors is None:
        return aten.linalg_solve(adjoint, grad_values.unsqueeze(-1) * adjoint)
    projected = adjoint @ grad_vectors
    check_phases(projected, "linalg_eig")
    # The vectors keep their length, so the part of the gradient along each has no effect.
    projected = projected - (adjoint @ eigenvectors) * diagonal_of(projected).real.unsqueeze(-2)
    return aten.linalg_solve(adjoint, with_diagonal(over_gaps(projected, eigenvalues.conj()), grad_values) @ adjoint)


@primitive(
    "linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)",
    rule=_eig_rule,
    derivative={"self": _eig_backward},
    out=True,
    autocast="float32",
    leading="self",
)
def linalg_eig(self: Array) -> Values:
    """The eigenvalues of square matrices, in no particular order, and unit eigenvectors as columns. Both are complex.

    The vectors are unique only up to phase, and have a gradient only where the eigenvalues are distinct.
    """
    if not np.isfinite(self).all():
        raise RuntimeError("expected finite matrices, but got NaN or infinity")
    return lapack(_NO_CONVERGENCE, routines.eig, self)


@composite("linalg_eigvals(Tensor self) -> Tensor", out=True, autocast="float32")
def linalg_eigvals(self: Tensor) -> Tensor:
    """The eigenvalues of square matrices, as complex numbers in no particular order."""
    values: Tensor = aten.linalg_eig(self)[0]
    return values
