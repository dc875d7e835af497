"""The multivariate normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.shapes import Size, broadcast
from rushlight._core.tensor import Tensor, checked_tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions._factored import FactoredMatrix, half_log_det, solve
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import (
    _by_columns,
    _only_one_given,
)
from rushlight.distributions.utils import lazy_property as lazy_property

__all__ = ["MultivariateNormal"]


class MultivariateNormal(FactoredMatrix, Distribution):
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
        self._factor(name, matrix)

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
        loc = self.loc.expand(*batch_shape, -1)
        return self._expanded(
            MultivariateNormal, _instance, batch_shape, loc=loc, **self._expanded_matrices(batch_shape)
        )

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        return self.loc + _by_columns(aten.matmul, self._unbroadcasted_scale_tril, noise)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return -0.5 * self._squared_distance(value) - self._log_normalizer()

    def entropy(self) -> Tensor:
        return (self._log_normalizer() + self._event_shape[0] / 2).expand(self._batch_shape)

    def _squared_distance(self, value: Tensor) -> Tensor:
        """From the mean, in standard deviations."""
        return _by_columns(solve, self._unbroadcasted_scale_tril, value - self.loc).square().sum(-1)

    def _log_normalizer(self) -> Tensor:
        return half_log_det(self._unbroadcasted_scale_tril) + self._event_shape[0] * math.log(math.tau) / 2
