"""Orthogonal matrices as products of Householder reflections, the form in which LAPACK's QR leaves them."""

from __future__ import annotations

from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import Array, Layout, Tensor, Values, composite, primitive
from rushlight._operators.linalg import routines
from rushlight._operators.linalg.matrices import by_columns, check_matrices, lapack_dtype


def _geqrf_rule(self: Layout) -> tuple[Layout, Layout]:
    batch, rows, columns = check_matrices(self)
    return by_columns(self.shape, lapack_dtype(self)), contiguous((*batch, min(rows, columns)), self.dtype)


@primitive(
    "geqrf(Tensor self) -> (Tensor a, Tensor tau)", rule=_geqrf_rule, out="a", autocast="float32", leading="self"
)
def geqrf(self: Array) -> Values:
    """The QR factorization, packed: `R` in the upper triangle, and below it the reflections that `tau` scales."""
    transposed, tau = routines.qr(self, mode="raw")
    return transposed.mT, tau


def _check_reflections(name: str, packed: Tensor, tau: Tensor) -> None:
    batch, rows, columns = check_matrices(packed._layout_, name=name)
    if not tau.ndim or tau.shape[:-1] != batch or tau.shape[-1] > min(rows, columns) or tau.dtype is not packed.dtype:
        raise RuntimeError(
            f"{name}(): expected at most {min(rows, columns)} values of tau for each matrix of {packed.dtype} and "
            f"shape {list(packed.shape)}, but got {tau.dtype} of shape {list(tau.shape)}"
        )


def _identity_like(matrices: Tensor) -> Tensor:
    return aten.eye(*matrices.shape[-2:], dtype=matrices.dtype, device=matrices.device)


def _reflected(packed: Tensor, tau: Tensor, matrices: Tensor | None, adjoint: bool) -> Tensor:
    """`Q @ matrices`, where None stands for the first columns of the identity.

    All the reflections together are `I - V @ inverse(U) @ diag(tau) @ V.mH`, for a unit triangle `U`.
    """
    columns, scales = packed[..., : tau.shape[-1]], tau.unsqueeze(-1)
    V = columns.tril(-1) + _identity_like(columns)
    U = scales * (V.mH @ V)
    projected = V[..., : packed.shape[-1], :].mH if matrices is None else V.mH @ matrices
    if adjoint:
        weights = scales.conj() * aten.linalg_solve_triangular(U.mH, projected, upper=False, unitriangular=True)
    else:
        weights = aten.linalg_solve_triangular(U, scales * projected, upper=True, unitriangular=True)
    return (_identity_like(packed) if matrices is None else matrices) - V @ weights


@composite(
    "linalg_householder_product(Tensor input, Tensor tau) -> Tensor",
    "orgqr(Tensor self, Tensor input2) -> Tensor",
    out=True,
    autocast="float32",
)
def householder_product(input: Tensor, tau: Tensor) -> Tensor:
    """The first columns of the product of the reflections that `geqrf` packs into a tall or square matrix."""
    _check_reflections("householder_product", input, tau)
    if input.shape[-2] < input.shape[-1]:
        raise RuntimeError(f"householder_product(): expected no more columns than rows, but got {list(input.shape)}")
    return _reflected(input, tau, None, adjoint=False)


@composite(
    "ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor",
    out=True,
    autocast="float32",
)
def ormqr(self: Tensor, tau: Tensor, other: Tensor, left: bool, transpose: bool) -> Tensor:
    """`Q @ input3`, or if not `left` `input3 @ Q`, for the `Q` that `geqrf` gave or with `transpose` its adjoint."""
    _check_reflections("ormqr", self, tau)
    if (
        other.ndim != self.ndim
        or other.shape[:-2] != self.shape[:-2]
        or other.size(-2 if left else -1) != self.size(-2)
    ):
        raise RuntimeError(f"ormqr(): reflections of shape {list(self.shape)} cannot multiply {list(other.shape)}")
    if left:
        return _reflected(self, tau, other, adjoint=transpose)
    return _reflected(self, tau, other.mH, adjoint=not transpose).mH.resolve_conj()
