"""The binomial distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions._odds import BinaryOdds
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import _expanded_odds

__all__ = ["Binomial"]


class Binomial(BinaryOdds, Distribution):
    """The successes in `total_count` trials, each of which succeeds with the probability `probs`."""

    arg_constraints = {
        "total_count": constraints.nonnegative_integer,
        "probs": constraints.unit_interval,
        "logits": constraints.real,
    }
    has_enumerate_support = True

    def __init__(
        self,
        total_count: Tensor | int = 1,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        (self.total_count,) = self._set_odds(probs, logits, total_count)
        super().__init__(self._param.shape, validate_args=validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> Tensor:
        return ((self.total_count + 1) * self.probs).floor().clamp(max=self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(
            Binomial,
            _instance,
            batch_shape,
            total_count=self.total_count.expand(batch_shape),
            **_expanded_odds(self, batch_shape),
        )

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return aten.binomial(self.total_count.expand(shape), self.probs.expand(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        failures = self.total_count - value
        ways = (self.total_count + 1).lgamma() - (value + 1).type_as(failures).lgamma() - (failures + 1).lgamma()
        return ways + self._log_chance(value, failures)

    def entropy(self) -> Tensor:
        log_probs = self.log_prob(self.enumerate_support(False))
        return -(log_probs.exp() * log_probs.clamp(min=finfo(log_probs.dtype).min)).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        most = int(self.total_count.max())
        if self.total_count.min() != most:
            raise NotImplementedError("Binomial cannot enumerate a batch whose total counts differ")
        return self._over_batch(aten.arange(most + 1, dtype=self._param.dtype, device=self._param.device), expand)
