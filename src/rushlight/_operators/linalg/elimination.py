"""Gaussian elimination with pivots: the LU factorization, and LDL for symmetric matrices. Both are SciPy's."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.shapes import broadcast
from rushlight._operators import aten
from rushlight._operators.declare import CONSTANT, Array, Layout, Tensor, Values, composite, primitive
from rushlight._operators.linalg.matrices import (
    by_columns,
    check_matrices,
    check_status,
    lapack_dtype,
    scipy_routine,
    status_layout,
)

_ZERO_PIVOT = "pivot {} is zero, so the matrix is singular and a solve with these factors would divide by zero"


def _factors_rule(A: Layout, *, square: bool) -> tuple[Layout, Layout, Layout]:
    batch, rows, columns = check_matrices(A, square=square)
    return (
        by_columns(A.shape, lapack_dtype(A)),
        contiguous((*batch, min(rows, columns)), dtypes.int32),
        status_layout(A),
    )


def factor_each(matrices: Array, routine: str, **options: Any) -> tuple[Array, Array, Array]:
    """The packed factors, pivots and status of each matrix, as SciPy gives them."""
    batch, count = matrices.shape[:-2], min(matrices.shape[-2:])
    packed, pivots, info = np.empty_like(matrices), np.empty((*batch, count), np.int32), np.zeros(batch, np.int32)
    if matrices.size:
        factor = scipy_routine(routine, matrices)
        for place in np.ndindex(batch):
            packed[place], pivots[place], info[place] = factor(matrices[place], **options)
        has_nan = np.isnan(matrices).any((-2, -1))  # LAPACK may pass over it, and give finite factors.
        packed[has_nan], info[has_nan] = np.nan, 0
    return packed, pivots, info


def _lu_rule(A: Layout, pivot: bool) -> tuple[Layout, ...]:
    if not pivot:
        raise RuntimeError("LU without pivoting is not implemented on the CPU")
    return _factors_rule(A, square=False)


def _row_order_rule(pivots: Layout, rows: int) -> Layout:
    if pivots.dtype is not dtypes.int32 or not pivots.ndim or pivots.shape[-1] > rows:
        raise RuntimeError(
            f"expected up to {rows} pivots of dtype int32 for each matrix, as lu_factor gives them, "
            f"but got {pivots.dtype} of shape {list(pivots.shape)}"
        )
    return contiguous((*pivots.shape[:-1], rows), dtypes.int64)


@primitive(
    "_lu_row_order(Tensor pivots, int rows) -> Tensor", rule=_row_order_rule, derivative=CONSTANT, leading="pivots"
)
def _row_order(pivots: Array, rows: int, result: Layout) -> Values:
    """The row of the matrix that each row of `L @ U` is. Pivot `i` names the row, from 1, that was swapped with `i`."""
    if pivots.size and not 1 <= pivots.min() <= pivots.max() <= rows:
        raise RuntimeError(f"expected pivots from 1 to {rows}, but got some from {pivots.min()} to {pivots.max()}")
    if not pivots.size:
        return np.arange(rows)
    partners = pivots.reshape(-1, pivots.shape[-1]) - 1
    order, each = np.tile(np.arange(rows), (len(partners), 1)), np.arange(len(partners))
    for row, partner in enumerate(partners.T):
        order[each, partner], order[:, row] = order[:, row].copy(), order[each, partner]
    return order.reshape(result.shape)


def _rows_in(order: Tensor, matrices: Tensor) -> Tensor:
    shape = (*broadcast(order.shape[:-1], matrices.shape[:-2]), *matrices.shape[-2:])
    return matrices.expand(shape).gather(-2, order.unsqueeze(-1).expand(shape))


def _solve_lower_adjoint(LU: Tensor, B: Tensor) -> Tensor:
    return aten.linalg_solve_triangular(LU.mH, B, upper=True, unitriangular=True)


def _lu_backward(grad: Tensor, LU: Tensor, pivots: Tensor) -> Tensor:
    """The leading square decides the triangles. The rest of a wide or a tall matrix is solved against one of them."""
    rows, count = LU.shape[-2], pivots.shape[-1]
    square, grad_square = LU[..., :count, :count], grad[..., :count, :count]
    grad_right, grad_below = grad[..., :count, count:], grad[..., count:, :count]
    for_lower = square.tril(-1).mH @ grad_square.tril(-1) + grad_square - grad_right @ LU[..., :count, count:].mH
    for_upper = grad_square.triu() @ square.triu().mH - LU[..., count:, :count].mH @ grad_below
    left = aten.cat([_solve_lower_adjoint(square, for_lower.tril(-1) + for_upper.triu()), grad_below], -2)
    permuted = aten.linalg_solve_triangular(square.mH, left, upper=False, left=False)
    if grad_right.shape[-1] and rows == count:
        permuted = aten.cat([permuted, _solve_lower_adjoint(square, grad_right)], -1)
    return _rows_in(aten._lu_row_order(pivots, rows).argsort(-1), permuted)


@primitive(
    "linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) "
    "-> (Tensor LU, Tensor pivots, Tensor info)",
    rule=_lu_rule,
    derivative={"A": _lu_backward},
    differentiable="LU",
    holomorphic=False,
    out=True,
    autocast="float32",
    leading="A",
)
def linalg_lu_factor_ex(A: Array, check_errors: bool) -> Values:
    """As `lu_factor`, with `info` in place of an error: 0, or the first pivot that is zero, counted from 1."""
    packed, pivots, info = factor_each(A, "getrf")
    if check_errors:
        check_status(info, _ZERO_PIVOT)
    return packed, pivots + 1, info


@composite("linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)", out=True, autocast="float32")
def linalg_lu_factor(A: Tensor, pivot: bool) -> tuple[Tensor, ...]:
    """Both triangles of `A = P @ L @ U` in one matrix, and the swaps of rows that make `P`, for `lu_solve`.

    Raises `LinAlgError` if `A` is singular.
    """
    return tuple(aten.linalg_lu_factor_ex(A, pivot=pivot, check_errors=True))[:2]


@composite(
    "lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) "
    "-> (Tensor P, Tensor L, Tensor U)",
    out=True,
)
def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool, unpack_pivots: bool) -> tuple[Tensor, ...]:
    """The three factors, from what `linalg.lu_factor` gives. Those that are not asked for are empty."""
    batch, rows, columns = check_matrices(LU_data._layout_, name="lu_unpack")
    count, P, L, U = min(rows, columns), *(LU_data.new_empty(0) for _ in range(3))
    if unpack_pivots:
        if LU_pivots.shape != (*batch, count):
            raise ValueError(
                f"lu_unpack(): expected pivots of shape {[*batch, count]}, but got {list(LU_pivots.shape)}"
            )
        order = aten._lu_row_order(LU_pivots, rows)
        P = LU_data.new_zeros((*batch, rows, rows)).scatter(-2, order.unsqueeze(-2), 1)
    if unpack_data:
        L = LU_data[..., :count].tril(-1) + aten.eye(rows, count, dtype=LU_data.dtype, device=LU_data.device)
        U = LU_data[..., :count, :].triu()
    return P, L, U


@composite("linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)", out=True, autocast="float32")
def linalg_lu(A: Tensor, pivot: bool) -> tuple[Tensor, ...]:
    """The factors of `A = P @ L @ U`: a permutation, a lower triangle with ones on its diagonal, and an upper one."""
    packed, pivots, _ = aten.linalg_lu_factor_ex(A, pivot=pivot)
    return lu_unpack(packed, pivots, True, True)


@composite(
    "linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> Tensor",
    out=True,
    autocast="float32",
)
def linalg_lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, left: bool, adjoint: bool) -> Tensor:
    """`solve` for a matrix that `lu_factor` has factored, or for its `adjoint`. `B` is matrices."""
    _, size, _ = check_matrices(LU._layout_, square=True, name="lu_solve")
    if pivots.shape != LU.shape[:-1] or B.ndim < 2 or B.shape[-2 if left else -1] != size or B.dtype is not LU.dtype:
        raise RuntimeError(
            f"lu_solve(): expected pivots and B to go with factors of {LU.dtype} and shape {list(LU.shape)}, "
            f"but got pivots of shape {list(pivots.shape)}, and B of {B.dtype} and shape {list(B.shape)}"
        )
    if not left:
        return linalg_lu_solve(LU, pivots, B.mH, True, not adjoint).mH.resolve_conj().contiguous()
    order = aten._lu_row_order(pivots, size)
    if adjoint:
        halfway = aten.linalg_solve_triangular(LU.mH, B, upper=False)
        return _rows_in(order.argsort(-1), _solve_lower_adjoint(LU, halfway))
    halfway = aten.linalg_solve_triangular(LU, _rows_in(order, B), upper=False, unitriangular=True)
    return aten.linalg_solve_triangular(LU, halfway, upper=True)


@composite("lu_solve(Tensor self, Tensor LU_data, Tensor LU_pivots) -> Tensor", out=True, autocast="float32")
def lu_solve(self: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    """`linalg.lu_solve`, with the right-hand sides first."""
    return aten.linalg_lu_solve(LU_data, LU_pivots, self)


def _symmetry(matrices: Array, hermitian: bool) -> str:
    """How the names of LAPACK's routines begin."""
    return "he" if hermitian and matrices.dtype.kind == "c" else "sy"


@primitive(
    "linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False) "
    "-> (Tensor LD, Tensor pivots, Tensor info)",
    rule=lambda self: _factors_rule(self, square=True),
    out=True,
    leading="self",
)
def linalg_ldl_factor_ex(self: Array, hermitian: bool, check_errors: bool) -> Values:
    """As `ldl_factor`, with `info` in place of an error: 0, or the first pivot that is zero, counted from 1."""
    packed, pivots, info = factor_each(
        np.tril(self), f"{_symmetry(self, hermitian)}trf", lower=True, lwork=64 * self.shape[-1] + 1
    )
    if check_errors:
        check_status(info, _ZERO_PIVOT)
    return packed, pivots, info


@composite("linalg_ldl_factor(Tensor self, *, bool hermitian=False) -> (Tensor LD, Tensor pivots)", out=True)
def linalg_ldl_factor(self: Tensor, hermitian: bool) -> tuple[Tensor, ...]:
    """The factors of symmetric or `hermitian` matrices that may be indefinite, packed for `ldl_solve`.

    Only the lower triangle is read. There is no derivative.
    """
    return tuple(aten.linalg_ldl_factor_ex(self, hermitian=hermitian, check_errors=True))[:2]


def _ldl_solve_rule(LD: Layout, pivots: Layout, B: Layout) -> Layout:
    batch, size, _ = check_matrices(LD, square=True)
    if pivots.shape != LD.shape[:-1] or pivots.dtype not in (dtypes.int32, dtypes.int64) or B.shape[-2:-1] != (size,):
        raise RuntimeError(
            f"expected integer pivots and matrices B to go with factors of shape {list(LD.shape)}, "
            f"but got {pivots.dtype} of shape {list(pivots.shape)}, and B of shape {list(B.shape)}"
        )
    return by_columns((*broadcast(batch, B.shape[:-2]), *B.shape[-2:]), lapack_dtype(LD, B))


def _check_ldl_pivots(pivots: Array) -> None:
    """LAPACK trusts them. A block of two rows has two negative pivots, so each run of those has an even length."""
    is_negative = pivots < 0
    is_unpaired = is_negative.cumsum(-1) % 2 == 1
    is_in_range = (np.abs(pivots) >= 1) & (np.abs(pivots) <= pivots.shape[-1])
    if not is_in_range.all() or is_unpaired[..., -1].any() or (is_unpaired & ~is_negative).any():
        raise RuntimeError("expected pivots as ldl_factor gives them")


def _ldl_solve_backward(grad: Tensor, LD: Tensor, pivots: Tensor, hermitian: bool) -> Tensor:
    if hermitian:
        return aten.linalg_ldl_solve(LD, pivots, grad, hermitian=True)
    return aten.linalg_ldl_solve(LD, pivots, grad.conj()).conj()


@primitive(
    "linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor",
    rule=_ldl_solve_rule,
    derivative={"B": _ldl_solve_backward, "pivots": None},
    holomorphic=False,
    out=True,
)
def linalg_ldl_solve(LD: Array, pivots: Array, B: Array, hermitian: bool, result: Layout) -> Values:
    """`solve` for a matrix that `ldl_factor` has factored. Only `B` has a derivative."""
    if not result.numel:
        return None
    _check_ldl_pivots(pivots)
    batch, solve = result.shape[:-2], scipy_routine(f"{_symmetry(LD, hermitian)}trs", LD)
    LD, pivots = np.broadcast_to(LD, batch + LD.shape[-2:]), np.broadcast_to(pivots, batch + pivots.shape[-1:])
    solutions = np.broadcast_to(B, result.shape).copy()
    for place in np.ndindex(batch):
        solutions[place], _ = solve(LD[place], pivots[place].astype(np.int32), solutions[place], lower=True)
    return solutions
