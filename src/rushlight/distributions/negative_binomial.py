"""The negative binomial distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import no_grad
from rushlight.distributions import constraints
from rushlight.distributions._odds import BinaryOdds
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.gamma import Gamma
from rushlight.distributions.utils import _expanded_odds

__all__ = ["NegativeBinomial"]


class NegativeBinomial(BinaryOdds, Distribution):
    """The successes before `total_count` failures, in trials that each succeed with the probability `probs`."""

    arg_constraints = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer

    def __init__(
        self,
        total_count: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        (self.total_count,) = self._set_odds(probs, logits, total_count)
        super().__init__(self._param.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean / (-self.logits).sigmoid()

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(
            NegativeBinomial,
            _instance,
            batch_shape,
            total_count=self.total_count.expand(batch_shape),
            **_expanded_odds(self, batch_shape),
        )

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        with no_grad():
            return aten.poisson(Gamma(self.total_count, (-self.logits).exp(), validate_args=False).sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        is_certain = self.total_count + value == 0
        failures = self.total_count.masked_fill(is_certain, 1)
        ways = (failures + value).lgamma() - (value + 1).type_as(failures).lgamma() - failures.lgamma()
        return ways + self._log_chance(value, self.total_count)
