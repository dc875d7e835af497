"""The von Mises distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import _uniform_like, broadcast_all

__all__ = ["VonMises"]


class VonMises(Distribution):
    """Angles in radians around `loc`, with a density in proportion to `exp(concentration * cos(x - loc))`."""

    arg_constraints = {"loc": constraints.real, "concentration": constraints.positive}
    support = constraints.real

    def __init__(self, loc: Tensor | float, concentration: Tensor | float, validate_args: bool | None = None) -> None:
        self.loc, self.concentration = broadcast_all(loc, concentration)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        """The circular mean."""
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        """The circular variance."""
        return 1 - aten.special_i1e(self.concentration) / aten.special_i0e(self.concentration)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(VonMises, _instance, batch_shape, **self._spread(batch_shape, "loc concentration"))

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        """By the rejection method of Best and Fisher (1979), in float64."""
        kappa, shape = self.concentration.detach().double(), self._extended_shape(sample_shape)
        tau = 1 + (1 + 4 * kappa.square()).sqrt()
        rho = (tau - (2 * tau).sqrt()) / (2 * kappa)
        r = aten.where(kappa < 1e-5, 1 / kappa + kappa, (1 + rho.square()) / (2 * rho))
        angles, is_done = kappa.new_full(shape, math.nan), (~r.isfinite()).expand(shape)
        while not is_done.all():
            turn, level, side = _uniform_like(kappa, (3, *shape))
            cosine = (1 + r * (math.pi * turn).cos()) / (r + (math.pi * turn).cos())
            c = kappa * (r - cosine)
            is_accepted = (c * (2 - c) > level) | ((c / level).log() + 1 >= c)
            angles, is_done = (
                aten.where(is_accepted, (side - 0.5).sign() * cosine.acos(), angles),
                is_done | is_accepted,
            )
        return ((angles + math.pi + self.loc.detach()) % math.tau - math.pi).to(self.loc.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        # The scaled Bessel function takes the 1 out of the cosine, so a large concentration does not cancel.
        drop = 2 * ((value - self.loc) / 2).sin().square()
        return -self.concentration * drop - (math.tau * aten.special_i0e(self.concentration)).log()
