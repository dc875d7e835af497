"""What the distributions share that take either `probs` or `logits`."""

from __future__ import annotations

from typing import Any, cast

from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions.categorical import Categorical
from rushlight.distributions.utils import (
    _only_one_given,
    broadcast_all,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)


class BinaryOdds:
    """For the chance of one outcome of two. Whichever form was not given is worked out when it is first read."""

    _param: Tensor

    def _set_odds(
        self, probs: Tensor | float | None, logits: Tensor | float | None, *others: Tensor | float
    ) -> list[Tensor]:
        """Gives the `others`, broadcast with the odds and in their dtype."""
        name, given = _only_one_given(probs=probs, logits=logits)
        self._param, *spread = broadcast_all(given, *others)
        setattr(self, name, self._param)
        return [each.type_as(self._param) for each in spread]

    @lazy_property
    def probs(self) -> Tensor:
        """The probability of a success, or of a 1."""
        return logits_to_probs(self.logits, is_binary=True)

    @lazy_property
    def logits(self) -> Tensor:
        """The log-odds of a success, or of a 1."""
        return probs_to_logits(self.probs, is_binary=True)

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and of `logits`."""
        return self._param.shape

    def _log_chance(self, successes: Tensor, failures: Tensor) -> Tensor:
        """The log-probability of one sequence of trials. An outcome that did not occur adds 0, even if it cannot."""
        terms = ((successes, self.logits), (failures, -self.logits))
        first, second = (
            count * aten.log_sigmoid(odds.masked_fill((count == 0) & odds.isinf(), 0)) for count, odds in terms
        )
        return first + second

    def _new(self, *args: Any, **kwargs: Any) -> Tensor:
        return self._param.new(*args, **kwargs)


class CategoricalOdds:
    """For a distribution that keeps its odds in a `Categorical`."""

    _categorical: Categorical

    @property
    def probs(self) -> Tensor:
        """The probability of each category."""
        return self._categorical.probs

    @property
    def logits(self) -> Tensor:
        """The logarithm of the probability of each category."""
        return self._categorical.logits

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and of `logits`."""
        return self._categorical.param_shape

    @property
    def _param(self) -> Tensor:
        return self._categorical._param


class RelaxedOdds:
    """For a continuous stand-in for a discrete draw, which keeps its parameters in its `base_dist`."""

    base_dist: Any

    @property
    def temperature(self) -> Tensor:
        """How far the draws are from the discrete ones."""
        return cast("Tensor", self.base_dist.temperature)

    @property
    def probs(self) -> Tensor:
        """The probabilities of the discrete draw."""
        return cast("Tensor", self.base_dist.probs)

    @property
    def logits(self) -> Tensor:
        """The logits of the discrete draw."""
        return cast("Tensor", self.base_dist.logits)
