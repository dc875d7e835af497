"""What the distributions of an absolute value share."""

from __future__ import annotations

import math
from typing import cast

from rushlight._api.construction import as_tensor
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions.transformed_distribution import TransformedDistribution


class Half(TransformedDistribution):
    """The absolute value of a draw from a distribution that is symmetric around 0."""

    arg_constraints = {"scale": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True

    @property
    def scale(self) -> Tensor:
        """The scale of the symmetric distribution."""
        return cast("Tensor", self.base_dist.scale)

    @property
    def mode(self) -> Tensor:
        return aten.zeros_like(self.scale)

    def log_prob(self, value: Tensor) -> Tensor:
        value = as_tensor(value, device=self.scale.device)
        self._check(value)
        return aten.where(value >= 0, self.base_dist.log_prob(value) + math.log(2), -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        return cast("Tensor", 2 * self.base_dist.cdf(value) - 1)

    def icdf(self, prob: Tensor) -> Tensor:
        return cast("Tensor", self.base_dist.icdf((prob + 1) / 2))

    def entropy(self) -> Tensor:
        return cast("Tensor", self.base_dist.entropy() - math.log(2))
