"""The continuous Bernoulli distribution (Loaiza-Ganem and Cunningham, 2019)."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Self

from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions._odds import BinaryOdds
from rushlight.distributions.distribution import _NO_SHAPE
from rushlight.distributions.exp_family import ExponentialFamily
from rushlight.distributions.utils import _expanded_odds, _uniform_like, clamp_probs, lazy_property, logits_to_probs

__all__ = ["ContinuousBernoulli"]

# Where the logits are smaller than this, the closed forms cancel, and series stand in for them.
_SMALL_LOGITS = 0.25


class ContinuousBernoulli(BinaryOdds, ExponentialFamily):
    """Numbers from 0 to 1, with a density in proportion to `exp(logits * x)`. `lims` has no effect."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.unit_interval
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        self._set_odds(probs, logits)
        super().__init__(self._param.shape, validate_args=validate_args)
        if probs is not None:
            self.probs = self._param = clamp_probs(self._param)

    @lazy_property
    def probs(self) -> Tensor:
        """The density at 1, as a share of the sum of those at both ends."""
        return clamp_probs(logits_to_probs(self.logits, is_binary=True))

    @property
    def mean(self) -> Tensor:
        return 0.5 + _near_zero(self.logits, lambda t: 0.5 / (t / 2).tanh() - 1 / t, derivative=1)

    @property
    def variance(self) -> Tensor:
        return _near_zero(
            self.logits, lambda t: t.square().reciprocal() - (0.5 / (t / 2).sinh()).square(), derivative=2
        )

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(ContinuousBernoulli, _instance, batch_shape, **_expanded_odds(self, batch_shape))

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        return self.icdf(_uniform_like(self._param, self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return self.logits * value - self._log_normalizer(self.logits)

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        value = value.clamp(0, 1)
        return value * (self._log_normalizer(self.logits * value) - self._log_normalizer(self.logits)).exp()

    def icdf(self, value: Tensor) -> Tensor:
        is_flat = self.logits.abs() < finfo(self.logits.dtype).eps ** 0.5
        logits = self.logits.masked_fill(is_flat, 1)
        # A rising density is a falling one in a mirror, where nothing overflows.
        is_rising = logits > 0
        falling = (aten.where(is_rising, 1 - value, value) * (-logits.abs()).expm1()).log1p() / -logits.abs()
        quantile = aten.where(is_rising, 1 - falling, falling).clamp(0, 1)
        return aten.where(is_flat, value + self.logits * value * (1 - value) / 2, quantile)

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.logits) - self.logits * self.mean

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return x / 2 + _near_zero(x, lambda t: t.abs() / 2 + (-(-t.abs()).expm1() / t.abs()).log(), derivative=0)


def _near_zero(logits: Tensor, closed_form: Callable[[Tensor], Tensor], derivative: int) -> Tensor:
    """A derivative of `log(sinh(t / 2) / (t / 2))`: its closed form, or for small `t` its series."""
    is_small = logits.abs() < _SMALL_LOGITS
    small = logits.masked_fill(~is_small, 0)
    terms = {2: 1 / 24, 4: -1 / 2880, 6: 1 / 181440, 8: -1 / 9676800, 10: 1 / 479001600}.items()
    series = sum(weight * math.perm(power, derivative) * small ** (power - derivative) for power, weight in terms)
    return aten.where(is_small, series, closed_form(logits.masked_fill(is_small, 1)))
