"""A continuous stand-in for a coin flip, through which gradients pass (Maddison, Mnih and Teh, 2017)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from rushlight._api.construction import as_tensor
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions._odds import BinaryOdds, RelaxedOdds
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.transformed_distribution import TransformedDistribution
from rushlight.distributions.transforms import SigmoidTransform
from rushlight.distributions.utils import _expanded_odds, _uniform_like, probs_to_logits

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]


class LogitRelaxedBernoulli(BinaryOdds, Distribution):
    """The logit of a draw from `RelaxedBernoulli`."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.real
    has_rsample = True

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        self._set_odds(probs, logits)
        super().__init__(self._param.shape, validate_args=validate_args)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(
            LogitRelaxedBernoulli,
            _instance,
            batch_shape,
            temperature=self.temperature,
            **_expanded_odds(self, batch_shape),
        )

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        noise = probs_to_logits(_uniform_like(self._param, self._extended_shape(sample_shape)), is_binary=True)
        return (noise + self.logits) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        noise = self.logits - value * self.temperature
        return as_tensor(self.temperature).log() + aten.log_sigmoid(noise) + aten.log_sigmoid(-noise)


class RelaxedBernoulli(RelaxedOdds, TransformedDistribution):
    """Numbers between 0 and 1, which become draws from `Bernoulli` as `temperature` falls to 0."""

    arg_constraints = LogitRelaxedBernoulli.arg_constraints
    support = constraints.unit_interval
    has_rsample = True

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(
            LogitRelaxedBernoulli(temperature, probs, logits, validate_args), SigmoidTransform(), validate_args
        )

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded_with(RelaxedBernoulli, _instance, batch_shape)
