"""The Bernoulli distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions.distribution import _NO_SHAPE
from rushlight.distributions.exp_family import ExponentialFamily
from rushlight.distributions.utils import (
    _expanded_odds,
    _only_one_given,
    broadcast_all,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)

__all__ = ["Bernoulli"]

_NO_REDUCTION = 0


class Bernoulli(ExponentialFamily):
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
        name, given = _only_one_given(probs=probs, logits=logits)
        (self._param,) = broadcast_all(given)
        setattr(self, name, self._param)
        super().__init__(self._param.shape, validate_args=validate_args)

    @lazy_property
    def probs(self) -> Tensor:
        """The probability of a 1."""
        return logits_to_probs(self.logits, is_binary=True)

    @lazy_property
    def logits(self) -> Tensor:
        """The log-odds of a 1."""
        return probs_to_logits(self.probs, is_binary=True)

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and of `logits`."""
        return self._param.shape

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
        if self._validate_args:
            self._validate_sample(value)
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
