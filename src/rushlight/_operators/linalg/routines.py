"""The functions of `numpy.linalg` that the operators use, by way of SciPy's LAPACK where that is quicker.

NumPy calculates in double precision whatever the dtype, and so takes twice the time and memory for float32. Its loop
over a batch is in C, though, so it keeps the small matrices. A failure raises NumPy's `LinAlgError` either way.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import extras
from rushlight._core.storage import Array
from rushlight._operators.linalg.matrices import in_double


def _in_place_of(numpy_function: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorates a function of `scipy.linalg` and single matrices. Any arrays after the first have the same batch."""

    def decorate(of_one: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(of_one)
        def routine(*arrays: Array, **options: Any) -> Any:
            *batch, rows, columns = arrays[0].shape
            linalg = all(each.size for each in arrays) and extras.quicker_scipy("linalg", rows * columns)
            if not linalg:
                return numpy_function(*arrays, **options)
            results = [of_one(linalg, *(each[place] for each in arrays), **options) for place in np.ndindex(*batch)]
            if not batch:
                return results[0]
            if isinstance(results[0], tuple):
                return tuple(_stacked(each, batch) for each in zip(*results, strict=True))
            return _stacked(results, batch)

        return routine

    return decorate


def _stacked(results: Any, batch: list[int]) -> Array:
    return np.stack(results).reshape(*batch, *np.shape(results[0]))


def _checked(*results: Any) -> Any:
    if results[-1]:
        raise np.linalg.LinAlgError
    return results[-2]


@_in_place_of(np.linalg.solve)
def solve(linalg: Any, A: Array, B: Array) -> Any:
    return _checked(*linalg.get_lapack_funcs("gesv", (A, B))(A, B))


@_in_place_of(np.linalg.inv)
def inv(linalg: Any, A: Array) -> Any:
    identity = np.eye(len(A), dtype=A.dtype, order="F")
    return _checked(*linalg.get_lapack_funcs("gesv", (A,))(A, identity, overwrite_b=True))


@_in_place_of(np.linalg.slogdet)
def slogdet(linalg: Any, A: Array) -> tuple[Array, Array]:
    """The two are in double precision, so that a determinant can be made from them."""
    packed, pivots, _ = linalg.get_lapack_funcs("getrf", (A,))(A)
    diagonal = in_double(packed.diagonal())
    swaps = np.count_nonzero(pivots != np.arange(len(A)))
    return np.asarray(np.sign(diagonal).prod() * (-1) ** swaps + 0), np.asarray(np.log(np.abs(diagonal)).sum())


@_in_place_of(np.linalg.det)
def det(linalg: Any, A: Array) -> Any:
    sign, logarithm = slogdet(A)
    return np.asarray(sign * np.exp(logarithm))


@_in_place_of(np.linalg.cholesky)
def cholesky(linalg: Any, A: Array) -> Any:
    """A matrix in rows is its transpose in columns, whose upper factor is the transpose of the one that is wanted."""
    return _checked(*linalg.get_lapack_funcs("potrf", (A,))(A.T, lower=False)).T


@_in_place_of(np.linalg.qr)
def qr(linalg: Any, A: Array, *, mode: str) -> Any:
    found = linalg.qr(A, mode={"reduced": "economic", "complete": "full"}.get(mode, mode), check_finite=False)
    if mode == "raw":
        return found[0][0].T, found[0][1]
    return found[0][: min(A.shape)] if mode == "r" else found


@_in_place_of(np.linalg.svd)
def svd(linalg: Any, A: Array, **options: bool) -> Any:
    return linalg.svd(A, **options, check_finite=False)


@_in_place_of(np.linalg.eigh)
def eigh(linalg: Any, A: Array, *, UPLO: str) -> Any:
    return linalg.eigh(A, lower=UPLO.upper() == "L", driver="evd", check_finite=False)


@_in_place_of(np.linalg.eigvalsh)
def eigvalsh(linalg: Any, A: Array, *, UPLO: str) -> Any:
    return linalg.eigvalsh(A, lower=UPLO.upper() == "L", check_finite=False)


@_in_place_of(np.linalg.eig)
def eig(linalg: Any, A: Array) -> Any:
    """SciPy 1.17 scales a matrix that is very large or small, and does not scale the eigenvalues back."""
    root = 2.0 ** (int(np.frexp(np.abs(A).max())[1]) // 2)  # Its square may overflow.
    values, vectors = linalg.eig(A / root / root, check_finite=False)
    return values * root * root, vectors


def lstsq_by_svd(A: Array, B: Array, *, rcond: float, finds_values: bool) -> tuple[Array, Array, Array]:
    """The solutions, ranks and singular values. Unlike `numpy.linalg.lstsq` it takes batches, which broadcast."""
    U, values, Vh = svd(in_double(A), full_matrices=False)
    is_kept = values > rcond * values[..., :1]
    coordinates = np.where(is_kept[..., None], U.conj().mT @ B / values[..., None], 0)
    return Vh.conj().mT @ coordinates, is_kept.sum(-1), values if finds_values else values[..., :0]


@_in_place_of(lstsq_by_svd)
def lstsq(linalg: Any, A: Array, B: Array, *, rcond: float, finds_values: bool) -> tuple[Array, Array, Array]:
    """Where no singular values are wanted, a pivoted QR factorization finds the rank in a fraction of the time."""
    driver = "gelsd" if finds_values else "gelsy"
    solution, _, rank, values = linalg.lstsq(A, B, rcond, check_finite=False, lapack_driver=driver)
    return solution, np.asarray(rank), values if finds_values else np.empty(0, A.real.dtype)
