"""The multivariate normal distribution whose covariance is diagonal, plus a part of low rank."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.shapes import Size, broadcast
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions._factored import half_log_det, solve
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import _by_columns, lazy_property

__all__ = ["LowRankMultivariateNormal"]


class LowRankMultivariateNormal(Distribution):
    """Normal vectors with the covariance `cov_factor @ cov_factor.mT + diag(cov_diag)`, which is never formed."""

    arg_constraints = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }
    support = constraints.real_vector
    has_rsample = True

    def __init__(self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None) -> None:
        event_shape = loc.shape[-1:]
        if not event_shape or cov_factor.shape[-2:-1] != event_shape or cov_diag.shape[-1:] != event_shape:
            shapes = [list(each.shape) for each in (loc, cov_factor, cov_diag)]
            raise ValueError(f"expected shapes [..., n], [..., n, rank] and [..., n], but got {shapes}")
        try:
            batch_shape = Size(broadcast(loc.shape[:-1], cov_factor.shape[:-2], cov_diag.shape[:-1]))
        except RuntimeError as error:
            raise ValueError(f"the batches of loc, cov_factor and cov_diag do not broadcast: {error}") from None
        self.loc, self.cov_diag = loc.expand(*batch_shape, -1), cov_diag.expand(*batch_shape, -1)
        self.cov_factor = cov_factor.expand(*batch_shape, -1, -1)
        super().__init__(batch_shape, event_shape, validate_args)
        self._unbroadcasted_cov_factor, self._unbroadcasted_cov_diag = cov_factor, cov_diag
        # By Woodbury's identity, this small matrix gives the covariance's inverse and determinant.
        self._capacitance_tril = aten.linalg_cholesky(
            _plus_identity(cov_factor.mT @ (cov_factor / cov_diag.unsqueeze(-1)))
        )

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The lower triangular `L` for which `L @ L.mT` is the covariance."""
        deviations = self._unbroadcasted_cov_diag.sqrt().unsqueeze(-1)
        whitened = self._unbroadcasted_cov_factor / deviations
        return (deviations * aten.linalg_cholesky(_plus_identity(whitened @ whitened.mT))).expand(
            *self._batch_shape, -1, -1
        )

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each pair of elements."""
        factor = self._unbroadcasted_cov_factor
        return (factor @ factor.mT + self._unbroadcasted_cov_diag.diag_embed()).expand(*self._batch_shape, -1, -1)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        correction = self._correction()
        whole = self._unbroadcasted_cov_diag.reciprocal().diag_embed() - correction.mT @ correction
        return whole.expand(*self._batch_shape, -1, -1)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return (self._unbroadcasted_cov_factor.square().sum(-1) + self._unbroadcasted_cov_diag).expand(self.loc.shape)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        own = {
            name: vars(self)[name]
            for name in ("_unbroadcasted_cov_factor", "_unbroadcasted_cov_diag", "_capacitance_tril")
        }
        own |= self._spread((*batch_shape, -1), "loc cov_diag") | self._spread((*batch_shape, -1, -1), "cov_factor")
        return self._expanded(LowRankMultivariateNormal, _instance, batch_shape, **own)

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        shape = self._extended_shape(sample_shape)
        shared = _by_columns(
            aten.matmul,
            self._unbroadcasted_cov_factor,
            self.loc.new_empty((*shape[:-1], self.cov_factor.shape[-1])).normal_(),
        )
        return self.loc + shared + self._unbroadcasted_cov_diag.sqrt() * self.loc.new_empty(shape).normal_()

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return -0.5 * self._squared_distance(value) - self._log_normalizer()

    def entropy(self) -> Tensor:
        return (self._log_normalizer() + self._event_shape[0] / 2).expand(self._batch_shape)

    def _correction(self) -> Tensor:
        """The `C` for which the precision is `diag(1 / cov_diag) - C.mT @ C`."""
        return solve(
            self._capacitance_tril, (self._unbroadcasted_cov_factor / self._unbroadcasted_cov_diag.unsqueeze(-1)).mT
        )

    def _squared_distance(self, value: Tensor) -> Tensor:
        offset = value - self.loc
        along_factors = _by_columns(aten.matmul, self._correction(), offset)
        return (offset.square() / self._unbroadcasted_cov_diag).sum(-1) - along_factors.square().sum(-1)

    def _log_normalizer(self) -> Tensor:
        return half_log_det(self._capacitance_tril) + (math.tau * self._unbroadcasted_cov_diag).log().sum(-1) / 2


def _plus_identity(matrices: Tensor) -> Tensor:
    return matrices + aten.eye(matrices.shape[-1], dtype=matrices.dtype, device=matrices.device)
