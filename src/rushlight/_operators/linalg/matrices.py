"""What the decompositions and solvers share: their checks, their layouts, and their way of calling NumPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes, extras
from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import INEXACT, Array, Layout, Shape, Tensor, composite, dtype, primitive, require

# The dtypes that LAPACK has routines for.
FULL_PRECISION = INEXACT - {dtypes.float16, dtypes.bfloat16}


class LinAlgError(RuntimeError):
    """A matrix lacks a property that the operation needs, such as being invertible or positive-definite."""

    __module__ = "rushlight.linalg"


def check_matrices(layout: Layout, *, square: bool = False, name: str = "") -> tuple[Shape, int, int]:
    """The shape of the batch, and the numbers of rows and columns. A composite gives its `name` for the error."""
    if layout.ndim < 2 or (square and layout.shape[-2] != layout.shape[-1]):
        expected = "square matrices" if layout.ndim > 1 else "a tensor of at least 2 dimensions"
        raise RuntimeError(f"{name and f'{name}(): '}expected {expected}, but got shape {list(layout.shape)}")
    return layout.shape[:-2], layout.shape[-2], layout.shape[-1]


def check_inexact(layout: Layout, *, name: str = "") -> dtype:
    if layout.dtype not in INEXACT:
        raise RuntimeError(
            f"{name and f'{name}(): '}expected a floating point or complex dtype, but got {layout.dtype}"
        )
    return layout.dtype


def lapack_dtype(first: Layout, *others: Layout) -> dtype:
    """The dtype that the operands must share."""
    check_inexact(first)
    return require(FULL_PRECISION, first, *others)


def by_columns(shape: Sequence[int], element_type: dtype) -> Layout:
    """Matrices stored column after column, as LAPACK leaves them and PyTorch returns them."""
    batch = len(shape) - 2
    return contiguous((*shape[:-2], shape[-1], shape[-2]), element_type).permuted((*range(batch), batch + 1, batch))


def square_rule(A: Layout) -> Layout:
    check_matrices(A, square=True)
    return by_columns(A.shape, lapack_dtype(A))


def lapack(failure: str, routine: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call a function of `routines`. `failure` says what it means if that gives up."""
    try:
        return routine(*arguments, **options)
    except np.linalg.LinAlgError:
        raise LinAlgError(failure) from None


def scipy_routine(name: str, like: Array) -> Any:
    """One of LAPACK's routines that NumPy does not offer, for a single matrix of this dtype."""
    return extras.scipy("linalg", f"LAPACK's {name}").get_lapack_funcs(name, dtype=like.dtype)


def status_layout(A: Layout) -> Layout:
    """The `info` of the `_ex` forms: for each matrix 0, or the step at which the algorithm failed."""
    return contiguous(A.shape[:-2], dtypes.int32)


def check_status(info: Array, failure: str) -> None:
    """`failure` has a place for the step."""
    if info.any():
        first = np.flatnonzero(info)[0]
        raise LinAlgError(f"{f'(batch element {first}) ' if info.ndim else ''}{failure.format(info.flat[first])}")


def only_where(is_fit: Array, routine: Callable[[Array], Any], matrices: Array) -> Any:
    """The result or results of `routine`, with NaN for the matrices that are not fit for it. It never sees those."""
    if is_fit.all():
        return routine(matrices)

    def masked(values: Array) -> Array:
        return np.where(is_fit.reshape(is_fit.shape + (1,) * (values.ndim - is_fit.ndim)), values, np.nan)

    results = routine(np.where(is_fit[..., None, None], matrices, np.eye(*matrices.shape[-2:], dtype=matrices.dtype)))
    return tuple(map(masked, results)) if isinstance(results, tuple) else masked(results)


def where_finite(routine: Callable[[Array], Any], matrices: Array) -> Any:
    """LAPACK's iterations may print, spin or crash on a matrix that is not finite."""
    return only_where(np.asarray(np.isfinite(matrices).all((-2, -1))), routine, matrices)


def in_double(array: Array) -> Array:
    return array.astype(np.result_type(array.dtype, np.float64), copy=False)


def diagonal_of(matrices: Tensor) -> Tensor:
    return matrices.diagonal(0, -2, -1)


def with_diagonal(matrices: Tensor, values: Tensor) -> Tensor:
    return matrices.diagonal_scatter(values.expand(matrices.shape[:-1]), 0, -2, -1)


def over_gaps(matrices: Tensor, values: Tensor) -> Tensor:
    """Each element (i, j) divided by `values[j] - values[i]`. The diagonal stays as it is."""
    return matrices / with_diagonal(values.unsqueeze(-2) - values.unsqueeze(-1), values.new_ones(()))


@primitive("_linalg_check_phases(Tensor self, str name) -> ()", rule=lambda: None, leading="self")
def _check_phases(self: Array, name: str) -> None:
    """Refuse a gradient that depends on the phases of complex vectors V, given the matrices `V.mH @ grad`."""
    turning = np.abs(np.diagonal(self, 0, -2, -1).imag)
    if (turning > 0.01 + 0.001 * np.abs(self).max((-2, -1), initial=0)[..., None]).any():
        raise RuntimeError(
            f"{name}(): each complex vector is defined only up to a factor e^(i phi), but the loss depends on "
            "that factor, so its gradient is ill-defined"
        )


def check_phases(projected: Tensor, name: str) -> None:
    if projected.is_complex():
        aten._linalg_check_phases(projected.detach(), name)


@composite("linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor(a)", dims="dim1 dim2")
def linalg_diagonal(A: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    """As `diagonal`, but by default of the last two dimensions."""
    return A.diagonal(offset, dim1, dim2)
