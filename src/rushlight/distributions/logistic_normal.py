"""The logistic-normal distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self, cast

from rushlight._core.tensor import Tensor
from rushlight.distributions import constraints
from rushlight.distributions.normal import Normal
from rushlight.distributions.transformed_distribution import TransformedDistribution
from rushlight.distributions.transforms import StickBreakingTransform

__all__ = ["LogisticNormal"]


class LogisticNormal(TransformedDistribution):
    """Probability vectors that `StickBreakingTransform` makes of `Normal(loc, scale)`, and so one longer than `loc`."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.simplex
    has_rsample = True

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        normal = Normal(loc, scale, validate_args)
        super().__init__(normal if normal.batch_shape else normal.expand([1]), StickBreakingTransform(), validate_args)

    @property
    def loc(self) -> Tensor:
        """The mean of the normal vectors."""
        return cast("Tensor", self.base_dist.base_dist.loc)

    @property
    def scale(self) -> Tensor:
        """The standard deviations of the normal vectors."""
        return cast("Tensor", self.base_dist.base_dist.scale)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded_with(LogisticNormal, _instance, batch_shape)
