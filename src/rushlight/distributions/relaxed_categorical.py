"""A continuous stand-in for a one-hot draw, through which gradients pass: the Gumbel-softmax."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._api.construction import as_tensor
from rushlight._core.tensor import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._odds import CategoricalOdds, RelaxedOdds
from rushlight.distributions.categorical import Categorical
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.transformed_distribution import TransformedDistribution
from rushlight.distributions.transforms import ExpTransform
from rushlight.distributions.utils import _uniform_like, clamp_probs

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]


class ExpRelaxedCategorical(CategoricalOdds, Distribution):
    """The logarithm of a draw from `RelaxedOneHotCategorical`."""

    arg_constraints = Categorical.arg_constraints
    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature, self._categorical = temperature, Categorical(probs, logits, validate_args=False)
        super().__init__(self._categorical.batch_shape, self.param_shape[-1:], validate_args)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        own = {"temperature": self.temperature, **self._spread(batch_shape, "_categorical")}
        return self._expanded(ExpRelaxedCategorical, _instance, batch_shape, **own)

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        gumbels = -(-clamp_probs(_uniform_like(self.logits, self._extended_shape(sample_shape))).log()).log()
        return ((self.logits + gumbels) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        count, temperature = self._event_shape[0], as_tensor(self.temperature)
        return (
            (self.logits - value * temperature).log_softmax(-1).sum(-1)
            + math.lgamma(count)
            + (count - 1) * temperature.log()
        )


class RelaxedOneHotCategorical(RelaxedOdds, TransformedDistribution):
    """Probability vectors, which become draws from `OneHotCategorical` as `temperature` falls to 0."""

    arg_constraints = Categorical.arg_constraints
    support = constraints.simplex
    has_rsample = True

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(
            ExpRelaxedCategorical(temperature, probs, logits, validate_args), ExpTransform(), validate_args
        )

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded_with(RelaxedOneHotCategorical, _instance, batch_shape)
