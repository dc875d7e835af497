"""The generalized Pareto distribution."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Self

from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import _uniform_like, broadcast_all

__all__ = ["GeneralizedPareto"]


def _scaled(function: Callable[[Tensor], Tensor], shape: Tensor, x: Tensor, slope: float) -> Tensor:
    """`function(shape * x) / shape`, for a function that is `z + slope * z ** 2` near 0."""
    product = shape * aten.where((shape == 0) & x.isinf(), 0, x)
    is_small = product.abs() < finfo(product.dtype).eps ** 0.5
    far = function(product.masked_fill(is_small, 1)) / aten.where(is_small, 1, shape)
    return aten.where(is_small, x * (1 + slope * product), far)


class GeneralizedPareto(Distribution):
    """Excesses over `loc`: exponential at a `concentration` of 0, with a heavy tail above 0, and bounded below it."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive, "concentration": constraints.real}
    has_rsample = True

    def __init__(
        self,
        loc: Tensor | float,
        scale: Tensor | float,
        concentration: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        self.loc, self.scale, self.concentration = broadcast_all(loc, scale, concentration)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> constraints.Constraint:
        upper = aten.where(self.concentration < 0, self.loc - self.scale / self.concentration, math.inf)
        return constraints.interval(self.loc, upper)

    @property
    def mean(self) -> Tensor:
        is_infinite = self.concentration >= 1
        return (self.loc + self.scale / (1 - self.concentration.masked_fill(is_infinite, 0))).masked_fill(
            is_infinite, math.nan
        )

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        is_infinite = self.concentration >= 0.5
        shape = self.concentration.masked_fill(is_infinite, 0)
        return ((self.scale / (1 - shape)).square() / (1 - 2 * shape)).masked_fill(is_infinite, math.nan)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(
            GeneralizedPareto, _instance, batch_shape, **self._spread(batch_shape, "loc scale concentration")
        )

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        return self.icdf(_uniform_like(self.loc, self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        return (1 + self.concentration) * self.log_survival_function(value) - self.scale.log()

    def log_survival_function(self, value: Tensor) -> Tensor:
        """The logarithm of `1 - cdf(value)`."""
        self._check(value)
        excess = (value - self.loc) / self.scale
        return -_scaled(aten.log1p, self.concentration, excess, -0.5)

    def log_cdf(self, value: Tensor) -> Tensor:
        """The logarithm of `cdf(value)`."""
        return self.cdf(value).log()

    def cdf(self, value: Tensor) -> Tensor:
        return -self.log_survival_function(value).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        wait = -(-value).log1p()
        return self.loc + self.scale * _scaled(aten.expm1, self.concentration, wait, 0.5)

    def entropy(self) -> Tensor:
        return self.scale.log() + self.concentration + 1
