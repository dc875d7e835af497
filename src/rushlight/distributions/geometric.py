"""The geometric distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions._odds import BinaryOdds
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import _expanded_odds

__all__ = ["Geometric"]


class Geometric(BinaryOdds, Distribution):
    """The failures before the first success, in trials that each succeed with the probability `probs`."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.nonnegative_integer

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_odds(probs, logits)
        super().__init__(self._param.shape, validate_args=validate_args)
        if self._validate_args and probs is not None:
            self._require(constraints.positive, self.probs, "parameter probs")

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> Tensor:
        return aten.zeros_like(self.probs)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(Geometric, _instance, batch_shape, **_expanded_odds(self, batch_shape))

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        levels = self.probs.new_empty(self._extended_shape(sample_shape)).uniform_(finfo(self.probs.dtype).tiny, 1)
        return (levels.log() / (-self.probs.detach()).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        if vars(self).get("probs") is self._param:  # Its logits would have been clamped.
            return aten.special_xlog1py(value, -self.probs) + self.probs.log()
        return self._log_chance(aten.ones_like(value), value)

    def entropy(self) -> Tensor:
        return -self._log_chance(self.probs, 1 - self.probs) / self.probs
