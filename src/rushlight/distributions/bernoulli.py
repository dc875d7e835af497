"""The Bernoulli distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions._odds import BinaryOdds
from rushlight.distributions.distribution import _NO_SHAPE
from rushlight.distributions.exp_family import ExponentialFamily
from rushlight.distributions.utils import (
    _expanded_odds,
    broadcast_all,
)
from rushlight.distributions.utils import lazy_property as lazy_property
from rushlight.distributions.utils import logits_to_probs as logits_to_probs
from rushlight.distributions.utils import probs_to_logits as probs_to_logits

__all__ = ["Bernoulli"]

_NO_REDUCTION = 0


class Bernoulli(BinaryOdds, ExponentialFamily):
    """Gives 1 with the probability `probs`, or with the log-odds `logits`, and otherwise 0."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.boolean
    has_enumerate_support = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_odds(probs, logits)
        super().__init__(self._param.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return (self.probs > 0.5).type_as(self.probs).masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(Bernoulli, _instance, batch_shape, **_expanded_odds(self, batch_shape))

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        return self.probs.detach().expand(self._extended_shape(sample_shape)).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        logits, value = broadcast_all(self.logits, value)
        value = value if value.is_floating_point() else value.type_as(logits)
        return -aten.binary_cross_entropy_with_logits(logits, value, reduction=_NO_REDUCTION)

    def entropy(self) -> Tensor:
        return aten.binary_cross_entropy_with_logits(self.logits, self.probs, reduction=_NO_REDUCTION)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._over_batch(self._param.new_tensor([0, 1]), expand)

    @property
    def _natural_params(self) -> tuple[Tensor]:
        return (self.logits,)

    def _log_normalizer(self, logits: Tensor) -> Tensor:
        return aten.softplus(logits)
