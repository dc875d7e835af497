"""Student's t-distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.tensor import Tensor
from rushlight.distributions import constraints
from rushlight.distributions.chi2 import Chi2
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import _standard_normal, broadcast_all

__all__ = ["StudentT"]


class StudentT(Distribution):
    """A bell around `loc` whose tails are the heavier, the fewer its degrees of freedom `df`."""

    arg_constraints = {"df": constraints.positive, "loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True

    def __init__(
        self,
        df: Tensor | float,
        loc: Tensor | float = 0.0,
        scale: Tensor | float = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        self.df, self.loc, self.scale = broadcast_all(df, loc, scale)
        self._chi2 = Chi2(self.df, validate_args=False)
        super().__init__(self.df.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc.masked_fill(self.df <= 1, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        is_infinite = self.df <= 2
        finite = self.scale.square() * self.df / (self.df - 2).masked_fill(is_infinite, 1)
        return finite.masked_fill(is_infinite, math.inf).masked_fill(self.df <= 1, math.nan)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(StudentT, _instance, batch_shape, **self._spread(batch_shape, "df loc scale _chi2"))

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        normal = _standard_normal(self._extended_shape(sample_shape), self.df.dtype, self.df.device)
        return self.loc + self.scale * (normal * (self._chi2.rsample(sample_shape) / self.df).rsqrt())

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return (
            -(self.df + 1) / 2 * (((value - self.loc) / self.scale).square() / self.df).log1p() - self._log_normalizer()
        )

    def entropy(self) -> Tensor:
        half = (self.df + 1) / 2
        return self._log_normalizer() + half * (half.digamma() - (self.df / 2).digamma())

    def _log_normalizer(self) -> Tensor:
        return self.scale.log() + (math.pi * self.df).log() / 2 + (self.df / 2).lgamma() - ((self.df + 1) / 2).lgamma()
