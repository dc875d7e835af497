"""The Laplace distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import broadcast_all

__all__ = ["Laplace"]


class Laplace(Distribution):
    """A density that falls by a factor of e for each `scale` of distance from `loc`."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    @property
    def stddev(self) -> Tensor:
        return math.sqrt(2) * self.scale

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(Laplace, _instance, batch_shape, **self._spread(batch_shape, "loc scale"))

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        signed = self.loc.new_empty(self._extended_shape(sample_shape)).uniform_(finfo(self.loc.dtype).eps - 1, 1)
        return self._quantile(signed)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return -(2 * self.scale).log() - (value - self.loc).abs() / self.scale

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        distance = (value - self.loc) / self.scale
        is_below = distance < 0
        tail = aten.where(is_below, distance, -distance).exp() / 2
        return aten.where(is_below, tail, 1 - tail)

    def icdf(self, value: Tensor) -> Tensor:
        return self._quantile(2 * value - 1)

    def entropy(self) -> Tensor:
        return 1 + (2 * self.scale).log()

    def _quantile(self, signed: Tensor) -> Tensor:
        """At a level from -1 to 1."""
        return self.loc - self.scale * signed.sign() * (-signed.abs()).log1p()
