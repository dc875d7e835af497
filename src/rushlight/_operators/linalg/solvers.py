"""Inverses, and the solutions of square systems."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from rushlight._core import extras
from rushlight._core.layout import contiguous
from rushlight._core.promotion import can_cast
from rushlight._core.shapes import broadcast, wrap_dims
from rushlight._operators import aten
from rushlight._operators.declare import Array, Layout, Shape, Tensor, Values, composite, primitive, require
from rushlight._operators.linalg import routines
from rushlight._operators.linalg.elimination import factor_each
from rushlight._operators.linalg.matrices import (
    FULL_PRECISION,
    LinAlgError,
    by_columns,
    check_matrices,
    in_double,
    lapack,
    lapack_dtype,
    only_where,
    square_rule,
    status_layout,
)

_SINGULAR = "expected invertible matrices, but one is singular"

# Up to this size, a general solver's needless work on a triangle costs less than splitting it.
_SMALL_TRIANGLE = 48

_INVERSE_RULES = {"A": lambda grad, result: -(result.mT @ grad @ result.mT)}


def _lacks_nan(matrices: Array) -> Array:
    """LAPACK's choice of pivots can step round a NaN, and leave finite nonsense in part of the result."""
    return np.asarray(~np.isnan(matrices).any((-2, -1)))


@primitive(
    "linalg_inv(Tensor A) -> Tensor",
    rule=square_rule,
    derivative=_INVERSE_RULES,
    out=True,
    autocast="float32",
    leading="A",
)
def linalg_inv(A: Array) -> Values:
    """The inverse of each matrix. Raises `LinAlgError` if one is singular."""
    return only_where(_lacks_nan(A), functools.partial(lapack, _SINGULAR, routines.inv), A)


def _with_status(solve: Callable[[Array], Array], A: Array, check_errors: bool) -> tuple[Array, Array | int]:
    """What `solve` gives, with NaN for the singular matrices, and the first pivot of each that is zero."""
    try:
        return solve(A), 0
    except LinAlgError:
        if check_errors:
            raise
    is_singular = np.asarray(routines.slogdet(A)[0] == 0)
    info = np.zeros(is_singular.shape, np.int32)
    info[is_singular] = np.maximum(factor_each(in_double(A[is_singular]), "getrf")[2], 1)
    return solve(np.where(is_singular[..., None, None], np.nan, A)), info


@primitive(
    "linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)",
    rule=lambda A: (square_rule(A), status_layout(A)),
    derivative=_INVERSE_RULES,
    differentiable="inverse",
    out="inverse",
    autocast="float32",
    leading="A",
)
def linalg_inv_ex(A: Array, check_errors: bool) -> Values:
    """As `inv`, with `info` in place of an error: 0, or the first pivot that is zero. That inverse is NaN."""
    return _with_status(linalg_inv, A, check_errors)


@primitive("_linalg_inv_or_nan(Tensor A) -> Tensor", rule=square_rule, derivative=_INVERSE_RULES, leading="A")
def inverse_or_nan(A: Array) -> Values:
    """The inverse of each matrix, or NaN if it has none. One such matrix should not stop a backward pass."""
    try:
        return linalg_inv(A)
    except LinAlgError:
        return only_where(np.asarray(routines.slogdet(A)[0] != 0), linalg_inv, A)


@composite("inverse(Tensor self) -> Tensor", out=True, autocast="float32")
def inverse(self: Tensor) -> Tensor:
    """The inverse of each matrix, as `linalg.inv`."""
    return aten.linalg_inv(self)


def _solution_shape(A: Layout, B: Shape, left: bool) -> Shape:
    batch, size, _ = check_matrices(A, square=True)
    if len(B) < 2 or B[-2 if left else -1] != size:
        raise RuntimeError(
            f"expected B to be matrices of {size} {'rows' if left else 'columns'} to go with A of shape "
            f"{list(A.shape)}, but got shape {list(B)}"
        )
    return (*broadcast(batch, B[:-2]), *B[-2:])


def _solve_once_each(solver: Callable[[Array, Array], Array], A: Array, B: Array, left: bool) -> Array:
    """Solve `A @ X = B` or `X @ A = B`. Right-hand sides that share a matrix become columns of one system."""
    if not left:
        return _solve_once_each(solver, A.mT, B.mT, True).mT
    if A.ndim == B.ndim == 2:  # An array that is no view becomes the result without a copy.
        return solver(A, B)
    batch = broadcast(A.shape[:-2], B.shape[:-2])
    A = A.reshape((1,) * (len(batch) + 2 - A.ndim) + A.shape)
    shared = tuple(dim for dim, size in enumerate(batch) if A.shape[dim] != size)
    last = tuple(range(-len(shared), 0))
    A, B = A.squeeze(shared), np.moveaxis(np.broadcast_to(B, batch + B.shape[-2:]), shared, last)
    columns = B.reshape(*A.shape[:-1], math.prod(B.shape[A.ndim - 1 :]))
    return np.moveaxis(solver(A, columns).reshape(B.shape), last, shared)


def _eliminate(A: Array, B: Array) -> Array:
    solution: Array = only_where(_lacks_nan(A), lambda fit: lapack(_SINGULAR, routines.solve, fit, B), A)
    return solution


def _are_vectors(A: Shape, B: Shape) -> bool:
    return len(B) == 1 or A[:-1] == B


def _solve_rule(A: Layout, B: Layout, left: bool) -> Layout:
    element_type = lapack_dtype(A, B)
    if not _are_vectors(A.shape, B.shape):
        shape = _solution_shape(A, B.shape, left)
        return by_columns(shape, element_type) if left else contiguous(shape, element_type)
    if not left:
        raise RuntimeError(f"expected matrices for B with left=False, but shape {list(B.shape)} stands for vectors")
    return contiguous(_solution_shape(A, (*B.shape, 1), left)[:-1], element_type)


def _gradient_of_matrix(grad_b: Tensor, solution: Tensor, left: bool) -> Tensor:
    return -grad_b @ solution.mT if left else solution.mT @ -grad_b


def _solve_backward(
    grad: Tensor, A: Tensor, result: Tensor, left: bool, needs: tuple[bool, bool]
) -> tuple[Tensor | None, Tensor]:
    grad_b = aten.linalg_solve_ex(A.mT, grad, left=left)[0]
    if not needs[0]:
        return None, grad_b
    if result.ndim < A.ndim:
        return -grad_b.unsqueeze(-1) * result.unsqueeze(-2), grad_b
    return _gradient_of_matrix(grad_b, result, left), grad_b


@primitive(
    "linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor",
    rule=_solve_rule,
    derivative={"A, B": _solve_backward},
    out=True,
    autocast="float32",
)
def linalg_solve(A: Array, B: Array, left: bool) -> Values:
    """The `X` with `A @ X == B`, or if not `left` with `X @ A == B`. Raises `LinAlgError` if `A` is singular.

    Batches broadcast. `B` stands for vectors if it has one dimension, or the shape of `A` without the last.
    """
    if _are_vectors(A.shape, B.shape):
        return _solve_once_each(_eliminate, A, B[..., None], left)[..., 0]
    return _solve_once_each(_eliminate, A, B, left)


@primitive(
    "linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor result, Tensor info)",
    rule=lambda A, B, left: (_solve_rule(A, B, left), status_layout(A)),
    derivative={"A, B": _solve_backward},
    differentiable="result",
    out=True,
    autocast="float32",
)
def linalg_solve_ex(A: Array, B: Array, left: bool, check_errors: bool) -> Values:
    """As `solve`, with `info` in place of an error: 0, or the first pivot that is zero. That solution is NaN."""
    return _with_status(lambda matrices: linalg_solve(matrices, B, left), A, check_errors)


def _as_square(name: str, self: Tensor, leading: int) -> Tensor:
    rows, columns = math.prod(self.shape[:leading]), math.prod(self.shape[leading:])
    if rows != columns:
        raise RuntimeError(
            f"{name}(): expected as many elements in the first {leading} dimensions as in the others, "
            f"but got shape {list(self.shape)}"
        )
    return self.reshape(rows, columns)


@composite("linalg_tensorinv(Tensor self, int ind=2) -> Tensor", out=True, autocast="float32")
def linalg_tensorinv(self: Tensor, ind: int) -> Tensor:
    """The inverse under `tensordot`: the first `ind` dimensions count as rows, and the others as columns."""
    if ind <= 0:
        raise RuntimeError(f"tensorinv(): expected a positive ind, but got {ind}")
    return aten.linalg_inv(_as_square("tensorinv", self, ind)).reshape(self.shape[ind:] + self.shape[:ind])


@composite(
    "linalg_tensorsolve(Tensor self, Tensor other, int[]? dims=None) -> Tensor",
    out=True,
    dims="dims",
    autocast="float32",
)
def linalg_tensorsolve(self: Tensor, other: Tensor, dims: Shape | None) -> Tensor:
    """The `X` with `tensordot(input, X, X.ndim) == other`, after the input's `dims` have been moved to its end."""
    if dims:
        self = self.movedim(wrap_dims(dims, self.ndim), tuple(range(-len(dims), 0)))
    solution = aten.linalg_solve(_as_square("tensorsolve", self, other.ndim), other.reshape(-1))
    return solution.reshape(self.shape[other.ndim :])


def _triangular_rule(self: Layout, B: Layout, left: bool) -> Layout:
    shape = _solution_shape(self, B.shape, left)
    if not can_cast(B.dtype, require(FULL_PRECISION, self)):
        raise RuntimeError(f"expected B of a dtype that can be cast to {self.dtype}, but got {B.dtype}")
    return by_columns(shape, self.dtype)


def _triangular_backward(
    grad: Tensor, self: Tensor, result: Tensor, upper: bool, left: bool, unitriangular: bool, needs: tuple[bool, bool]
) -> tuple[Tensor | None, Tensor]:
    grad_b = aten.linalg_solve_triangular(self.mT, grad, upper=not upper, left=left, unitriangular=unitriangular)
    if not needs[0]:
        return None, grad_b
    whole = _gradient_of_matrix(grad_b, result, left)
    return whole.triu(int(unitriangular)) if upper else whole.tril(-int(unitriangular)), grad_b


def _back_substitute(upper: Array, B: Array) -> Array:
    """Solve upper triangular systems by halves, so that the work is quadratic and nearly all in matrix products."""
    size = upper.shape[-1]
    if size <= 1:
        return B / upper if size else B
    # Elimination finds nothing to do in an upper triangle, so a general solver substitutes too. But it
    # refuses zeros on the diagonal, and would spread an infinity to unknowns that do not depend on it.
    if size <= _SMALL_TRIANGLE and np.isfinite(upper).all() and np.diagonal(upper, 0, -2, -1).all():
        solution: Array = np.linalg.solve(upper, B)
        if np.isfinite(solution).all():
            return solution
    half = size // 2
    tail = _back_substitute(upper[..., half:, half:], B[..., half:, :])
    head = _back_substitute(upper[..., :half, :half], B[..., :half, :] - upper[..., :half, half:] @ tail)
    return np.concatenate([head, tail], -2)


def _substitute(triangle: Array, B: Array, is_upper: bool, is_unit: bool) -> Array:
    if B.size and (linalg := extras.quicker_scipy("linalg", triangle.shape[-1] ** 2)):
        solution = np.array(B, order="F") if B.ndim == 2 else B.mT.copy().mT  # BLAS works on columns, in place.
        for_matrix, for_vector = linalg.get_blas_funcs(("trsm", "trsv"), dtype=B.dtype)
        for place in np.ndindex(B.shape[:-2]):  # A matrix in rows is the transpose of one in columns, with no copy.
            is_turned = triangle[place].flags.c_contiguous
            matrix = triangle[place].T if is_turned else triangle[place]
            form = {"lower": is_upper == is_turned, "diag": is_unit}
            if B.shape[-1] == 1:
                solution[place][:, 0] = for_vector(matrix, B[place][:, 0], trans=is_turned, **form)
            else:
                solution[place] = for_matrix(1, matrix, solution[place], trans_a=is_turned, overwrite_b=True, **form)
        return solution
    if not is_upper:  # with the unknowns in reverse, a lower triangle is an upper one
        return _substitute(triangle[..., ::-1, ::-1], B[..., ::-1, :], True, is_unit)[..., ::-1, :]
    upper = np.triu(triangle)
    if is_unit:
        np.einsum("...ii->...i", upper)[...] = 1
    return _back_substitute(upper, B)


@primitive(
    "linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool unitriangular=False) -> Tensor",
    rule=_triangular_rule,
    derivative={"self, B": _triangular_backward},
    out=True,
    leading="self B",
)
def linalg_solve_triangular(self: Array, B: Array, upper: bool, left: bool, unitriangular: bool) -> Values:
    """As `solve`, but reading only the `upper` or the lower triangle, and if `unitriangular` taking its diagonal as 1.

    A zero on the diagonal gives infinities or NaN, and no error.
    """
    solver = functools.partial(_substitute, is_upper=upper == left, is_unit=unitriangular)
    return _solve_once_each(solver, self, B.astype(self.dtype, copy=False), left)


@composite(
    "triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False, bool unitriangular=False) "
    "-> (Tensor solution, Tensor cloned_coefficient)",
    out="X",
    autocast="float32",
)
def triangular_solve(
    self: Tensor, A: Tensor, upper: bool, transpose: bool, unitriangular: bool
) -> tuple[Tensor, Tensor]:
    """The older spelling of `linalg.solve_triangular`. It also gives a copy of `A` for each system."""
    triangle = A.mT if transpose else A
    solution = aten.linalg_solve_triangular(triangle, self, upper=upper != transpose, unitriangular=unitriangular)
    return solution, A.expand(*solution.shape[:-2], -1, -1).clone()
