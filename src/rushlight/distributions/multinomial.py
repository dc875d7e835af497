"""The multinomial distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions._odds import CategoricalOdds
from rushlight.distributions.binomial import Binomial
from rushlight.distributions.categorical import Categorical
from rushlight.distributions.distribution import _NO_SHAPE, Distribution

__all__ = ["Multinomial"]


class Multinomial(CategoricalOdds, Distribution):
    """How often each category comes up in `total_count` draws. `log_prob` takes counts of any total up to that."""

    arg_constraints = Categorical.arg_constraints

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError(
                f"Multinomial takes one int as its total_count, and not a {type(total_count).__name__}"
            )
        self.total_count, self._categorical = total_count, Categorical(probs, logits, validate_args=False)
        super().__init__(self._categorical.batch_shape, self.param_shape[-1:], validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> constraints.Constraint:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        categorical = self._categorical.expand(batch_shape)
        return self._expanded(
            Multinomial, _instance, batch_shape, total_count=self.total_count, _categorical=categorical
        )

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        draws = self._categorical.sample((self.total_count, *sample_shape)).movedim(0, -1)
        counts = draws.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add_(-1, draws, aten.ones_like(draws)).type_as(self.probs)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        counts = value if value.is_floating_point() else value.type_as(self.logits)
        powers = counts * self.logits.masked_fill((counts == 0) & self.logits.isinf(), 0)
        return (counts.sum(-1) + 1).lgamma() + (powers - (counts + 1).lgamma()).sum(-1)

    def entropy(self) -> Tensor:
        marginals = Binomial(self.total_count, self.probs, validate_args=False)
        counts = marginals.enumerate_support(expand=False)
        mean_log_factorials = (marginals.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        return self.total_count * self._categorical.entropy() - math.lgamma(self.total_count + 1) + mean_log_factorials
