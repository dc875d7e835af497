"""A distribution seen through invertible functions."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, Self

from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import no_grad
from rushlight.distributions import constraints
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.independent import Independent
from rushlight.distributions.transforms import ComposeTransform, Transform
from rushlight.distributions.transforms._base import _with_event_dim
from rushlight.distributions.utils import _sum_rightmost

__all__ = ["TransformedDistribution"]


class TransformedDistribution(Distribution):
    """Draws from `base_distribution`, passed through each of `transforms` in turn."""

    arg_constraints: dict[str, constraints.Constraint] = {}

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else transforms
        if not isinstance(self.transforms, list) or not all(isinstance(each, Transform) for each in self.transforms):
            raise ValueError(f"expected a Transform or a list of them, but got {transforms!r}")
        base, whole = base_distribution, ComposeTransform(self.transforms)
        base_shape, base_event_dim = base._extended_shape(), len(base.event_shape)
        if len(base_shape) < whole.domain.event_dim:
            raise ValueError(
                f"the transforms need {whole.domain.event_dim} dimensions, but a draw has shape {base_shape}"
            )
        shape = whole.forward_shape(base_shape)
        if (needed := whole.inverse_shape(shape)) != base_shape:
            base = base.expand(Size(needed[: len(needed) - base_event_dim]))
        if whole.domain.event_dim > base_event_dim:
            base = Independent(base, whole.domain.event_dim - base_event_dim)
        self.base_dist: Any = base
        batch_dim = len(shape) - whole.codomain.event_dim - max(base_event_dim - whole.domain.event_dim, 0)
        super().__init__(Size(shape[:batch_dim]), Size(shape[batch_dim:]), validate_args)

    @constraints.dependent_property(is_discrete=False)
    def support(self) -> constraints.Constraint:
        if not self.transforms:
            return self.base_dist.support  # type: ignore[no-any-return]
        return _with_event_dim(self.transforms[-1].codomain, len(self._event_shape))

    @property
    def has_rsample(self) -> bool:  # type: ignore[override]
        return bool(self.base_dist.has_rsample)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded_with(TransformedDistribution, _instance, batch_shape)

    def _expanded_with(
        self, cls: type, instance: Self | None, batch_shape: Sequence[int], parameters: str = ""
    ) -> Self:
        """What `cls.expand` returns, if these are its own parameters."""
        shape = ComposeTransform(self.transforms).inverse_shape(Size((*batch_shape, *self._event_shape)))
        base = self.base_dist.expand(Size(shape[: len(shape) - len(self.base_dist.event_shape)]))
        own = self._spread(batch_shape, parameters)
        return self._expanded(cls, instance, batch_shape, base_dist=base, transforms=self.transforms, **own)

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        with no_grad():
            return self._forwards(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        return self._forwards(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        event_dim, log_stretch = len(self._event_shape), []
        for transform in reversed(self.transforms):
            earlier = transform.inv(value)
            event_dim += transform.domain.event_dim - transform.codomain.event_dim
            log_stretch.append(
                _sum_rightmost(transform.log_abs_det_jacobian(earlier, value), event_dim - transform.domain.event_dim)
            )
            value = earlier
        of_base = _sum_rightmost(self.base_dist.log_prob(value), event_dim - len(self.base_dist.event_shape))
        return functools.reduce(aten.sub, log_stretch, of_base)

    def cdf(self, value: Tensor) -> Tensor:
        for transform in reversed(self.transforms):
            value = transform.inv(value)
        if self._validate_args:
            self.base_dist._validate_sample(value)
        return self._monotonize_cdf(self.base_dist.cdf(value))

    def icdf(self, value: Tensor) -> Tensor:
        return self._forwards(self.base_dist.icdf(self._monotonize_cdf(value)))

    def _forwards(self, value: Tensor) -> Tensor:
        for transform in self.transforms:
            value = transform(value)
        return value

    def _monotonize_cdf(self, value: Tensor) -> Tensor:
        """A level, or its complement where the transforms together decrease."""
        sign = math.prod(transform.sign for transform in self.transforms)
        return value if isinstance(sign, int) and sign == 1 else sign * value + (1 - sign) / 2
