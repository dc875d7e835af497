"""The multivariate normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.shapes import Size, broadcast
from rushlight._core.tensor import Tensor, checked_tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import (
    _by_columns,
    _only_one_given,
    lazy_property,
)

__all__ = ["MultivariateNormal"]

_MATRICES = ("covariance_matrix", "precision_matrix", "scale_tril")


class MultivariateNormal(Distribution):
    """Normal vectors with the mean `loc`, and a covariance that is given in one of three ways.

    `precision_matrix` is its inverse, and `scale_tril` its lower Cholesky factor, which is the cheapest to give.
    """

    arg_constraints = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if checked_tensor("MultivariateNormal", loc).ndim < 1:
            raise ValueError("expected loc to be a vector or a batch of them, but it is a scalar")
        name, matrix = _only_one_given(
            covariance_matrix=covariance_matrix, precision_matrix=precision_matrix, scale_tril=scale_tril
        )
        event_shape = loc.shape[-1:]
        if checked_tensor("MultivariateNormal", matrix).shape[-2:] != event_shape * 2:
            raise ValueError(f"expected the shape of {name} to end in {list(event_shape * 2)}, but got {matrix.shape}")
        batch_shape = Size(broadcast(loc.shape[:-1], matrix.shape[:-2]))
        self.loc = loc.expand(*batch_shape, -1)
        setattr(self, name, matrix.expand(*batch_shape, -1, -1))
        super().__init__(batch_shape, event_shape, validate_args)
        # All the work is done on this factor, once for each matrix that was given and not for each in the batch.
        self._unbroadcasted_scale_tril: Tensor = matrix
        if covariance_matrix is not None:
            self._unbroadcasted_scale_tril = aten.linalg_cholesky(matrix)
        elif precision_matrix is not None:
            # Factoring in reverse order gives the precision as `U @ U.mT`, and our factor is the inverse of `U.mT`.
            self._unbroadcasted_scale_tril = _inverse(aten.linalg_cholesky(matrix.flip(-2, -1)).flip(-2, -1).mT)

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

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_scale_tril.square().sum(-1).expand(self.loc.shape)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        known = {name: vars(self)[name].expand(*batch_shape, -1, -1) for name in _MATRICES if name in vars(self)}
        known.update(loc=self.loc.expand(*batch_shape, -1), _unbroadcasted_scale_tril=self._unbroadcasted_scale_tril)
        return self._expanded(MultivariateNormal, _instance, batch_shape, **known)

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        return self.loc + _by_columns(aten.matmul, self._unbroadcasted_scale_tril, noise)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return -0.5 * self._squared_distance(value) - self._log_normalizer()

    def entropy(self) -> Tensor:
        return (self._log_normalizer() + self._event_shape[0] / 2).expand(self._batch_shape)

    def _squared_distance(self, value: Tensor) -> Tensor:
        """From the mean, in standard deviations."""
        return _by_columns(_solve, self._unbroadcasted_scale_tril, value - self.loc).square().sum(-1)

    def _log_normalizer(self) -> Tensor:
        log_scale = self._unbroadcasted_scale_tril.diagonal(0, -2, -1).log().sum(-1)
        return log_scale + self._event_shape[0] * math.log(math.tau) / 2


def _solve(lower: Tensor, columns: Tensor) -> Tensor:
    return aten.linalg_solve_triangular(lower, columns, upper=False)


def _inverse(lower: Tensor) -> Tensor:
    return _solve(lower, aten.eye(lower.shape[-1], dtype=lower.dtype, device=lower.device))
