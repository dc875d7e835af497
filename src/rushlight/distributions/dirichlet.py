"""The Dirichlet distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from rushlight._core.tensor import Tensor, checked_tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions.distribution import _NO_SHAPE
from rushlight.distributions.exp_family import ExponentialFamily

__all__ = ["Dirichlet"]


class Dirichlet(ExponentialFamily):
    """Probability vectors, with a density in proportion to the product of `x ** (concentration - 1)`."""

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if checked_tensor("Dirichlet", concentration).ndim < 1:
            raise ValueError("expected concentration to be a vector or a batch of them, but it is a scalar")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, True)

    @property
    def mode(self) -> Tensor:
        excess = (self.concentration - 1).clamp(min=0)
        corner = aten.one_hot(self.concentration.argmax(-1), self._event_shape[0]).type_as(excess)
        is_in_a_corner = (self.concentration < 1).all(-1, True)
        return aten.where(is_in_a_corner, corner, excess / excess.sum(-1, True).masked_fill(is_in_a_corner, 1))

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.mean) / (self.concentration.sum(-1, True) + 1)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        concentration = self.concentration.expand(*batch_shape, -1)
        return self._expanded(Dirichlet, _instance, batch_shape, concentration=concentration)

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        return aten._sample_dirichlet(self.concentration.expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return (self.concentration - 1).xlogy(value).sum(-1) - self._log_normalizer(self.concentration)

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.concentration) - ((self.concentration - 1) * self._mean_log()).sum(-1)

    def _mean_log(self) -> Tensor:
        return self.concentration.digamma() - self.concentration.sum(-1, True).digamma()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.concentration,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return x.lgamma().sum(-1) - x.sum(-1).lgamma()
