"""The categorical distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core import dtypes
from rushlight._core.limits import finfo
from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor, checked_tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import (
    _by_columns,
    _expanded_odds,
    _only_one_given,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)

__all__ = ["Categorical"]


class Categorical(Distribution):
    """Gives an index along the last dimension of `probs` or of `logits`. Neither need be normalized."""

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}
    has_enumerate_support = True

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        name, given = _only_one_given(probs=probs, logits=logits)
        if checked_tensor("Categorical", given).ndim < 1:
            raise ValueError(f"expected {name} to have a dimension of categories, but it is a scalar")
        self._param: Tensor = given / given.sum(-1, True) if logits is None else given - given.logsumexp(-1, True)
        setattr(self, name, self._param)
        self._num_events = given.shape[-1]
        super().__init__(given.shape[:-1], validate_args=validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self._num_events - 1)

    @lazy_property
    def probs(self) -> Tensor:
        """The probability of each category."""
        return logits_to_probs(self.logits)

    @lazy_property
    def logits(self) -> Tensor:
        """The logarithm of the probability of each category."""
        return probs_to_logits(self.probs)

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and of `logits`."""
        return self._param.shape

    @property
    def mean(self) -> Tensor:
        """NaN, since categories are not numbers."""
        return self._param.new_full(self._batch_shape, math.nan)

    variance = mean

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        odds = _expanded_odds(self, (*batch_shape, self._num_events))
        return self._expanded(Categorical, _instance, batch_shape, _num_events=self._num_events, **odds)

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        shape, rows = self._extended_shape(sample_shape), self.probs.detach().reshape(-1, self._num_events)
        if not shape.numel():
            return rows.new_empty(shape, dtype=dtypes.int64)
        return rows.multinomial(math.prod(sample_shape), replacement=True).t().reshape(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        # Samples go along the last dimension: gathering from expanded logits would give each a whole row of gradient.
        indices = value.long().unsqueeze(-1)
        return _by_columns(lambda rows, columns: rows.gather(-1, columns), self.logits.unsqueeze(-2), indices).squeeze(
            -1
        )

    def entropy(self) -> Tensor:
        finite_logits = self.logits.clamp(min=finfo(self.logits.dtype).min)  # so that 0 * log(0) is 0
        return -(self.probs * finite_logits).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._over_batch(aten.arange(self._num_events, device=self._param.device), expand)
