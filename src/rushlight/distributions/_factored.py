"""What the distributions share whose parameter is a positive-definite matrix."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions.utils import lazy_property

_MATRICES = ("covariance_matrix", "precision_matrix", "scale_tril")


def solve(lower: Tensor, columns: Tensor) -> Tensor:
    return aten.linalg_solve_triangular(lower, columns, upper=False)


def _inverse(lower: Tensor) -> Tensor:
    return solve(lower, aten.eye(lower.shape[-1], dtype=lower.dtype, device=lower.device))


def half_log_det(lower: Tensor) -> Tensor:
    return lower.diagonal(0, -2, -1).log().sum(-1)


class FactoredMatrix:
    """A covariance in its three forms. All work is done on its factor, once for each matrix that was given."""

    _unbroadcasted_scale_tril: Tensor
    _batch_shape: Size

    def _factor(self, name: str, matrix: Tensor) -> None:
        if name == "precision_matrix":
            # Factoring in reverse order gives the precision as `U @ U.mT`, and our factor is the inverse of `U.mT`.
            matrix = _inverse(aten.linalg_cholesky(matrix.flip(-2, -1)).flip(-2, -1).mT)
        self._unbroadcasted_scale_tril = aten.linalg_cholesky(matrix) if name == "covariance_matrix" else matrix

    def _expanded_matrices(self, batch_shape: Sequence[int]) -> dict[str, Tensor]:
        known = {name: vars(self)[name].expand(*batch_shape, -1, -1) for name in _MATRICES if name in vars(self)}
        return known | {"_unbroadcasted_scale_tril": self._unbroadcasted_scale_tril}

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The lower triangular `L` for which `L @ L.mT` is the covariance."""
        return self._unbroadcasted_scale_tril.expand(*self._batch_shape, -1, -1)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each pair of elements."""
        factor = self._unbroadcasted_scale_tril
        return (factor @ factor.mT).expand(*self._batch_shape, -1, -1)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        inverse = _inverse(self._unbroadcasted_scale_tril)
        return (inverse.mT @ inverse).expand(*self._batch_shape, -1, -1)
