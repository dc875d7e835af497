"""Batches of distributions, taken as one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Generic, Self, TypeVar

from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor
from rushlight.distributions import constraints
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import (
    _sum_rightmost,
)

__all__ = ["Independent"]

_Base = TypeVar("_Base", bound=Distribution)


class Independent(Distribution, Generic[_Base]):
    """Another distribution, with its last batch dimensions counted as part of the event: `log_prob` sums over them."""

    arg_constraints: dict[str, constraints.Constraint] = {}

    def __init__(
        self, base_distribution: _Base, reinterpreted_batch_ndims: int, validate_args: bool | None = None
    ) -> None:
        batch_shape = base_distribution.batch_shape
        if not 0 <= reinterpreted_batch_ndims <= len(batch_shape):
            raise ValueError(
                f"expected reinterpreted_batch_ndims to be from 0 to {len(batch_shape)}, the number of batch "
                f"dimensions, but got {reinterpreted_batch_ndims}"
            )
        self.base_dist, self.reinterpreted_batch_ndims = base_distribution, reinterpreted_batch_ndims
        kept = len(batch_shape) - reinterpreted_batch_ndims
        super().__init__(batch_shape[:kept], batch_shape[kept:] + base_distribution.event_shape, validate_args)

    @property
    def has_rsample(self) -> bool:  # type: ignore[override]
        return self.base_dist.has_rsample

    @property
    def has_enumerate_support(self) -> bool:  # type: ignore[override]
        return self.base_dist.has_enumerate_support and not self.reinterpreted_batch_ndims

    @constraints.dependent_property
    def support(self) -> constraints.Constraint | None:
        support, ndim = self.base_dist.support, self.reinterpreted_batch_ndims
        return constraints.independent(support, ndim) if support and ndim else support

    @property
    def mean(self) -> Tensor:
        return self.base_dist.mean

    @property
    def mode(self) -> Tensor:
        return self.base_dist.mode

    @property
    def variance(self) -> Tensor:
        return self.base_dist.variance

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        ndim = self.reinterpreted_batch_ndims
        base = self.base_dist.expand(Size((*batch_shape, *self._event_shape[:ndim])))
        return self._expanded(Independent, _instance, batch_shape, base_dist=base, reinterpreted_batch_ndims=ndim)

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return _sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.reinterpreted_batch_ndims:
            raise NotImplementedError("Independent cannot enumerate every combination of its base's events")
        return self.base_dist.enumerate_support(expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"
