"""Mixtures of distributions of one class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from rushlight._core.shapes import Size, broadcast
from rushlight._core.tensor import Tensor
from rushlight.distributions import constraints
from rushlight.distributions.categorical import Categorical
from rushlight.distributions.distribution import _NO_SHAPE, Distribution

__all__ = ["MixtureSameFamily"]


class MixtureSameFamily(Distribution):
    """A draw from one of the components along the last batch dimension, which a `Categorical` chooses."""

    arg_constraints: dict[str, constraints.Constraint] = {}

    def __init__(
        self, mixture_distribution: Categorical, component_distribution: Distribution, validate_args: bool | None = None
    ) -> None:
        if not (isinstance(mixture_distribution, Categorical) and isinstance(component_distribution, Distribution)):
            raise ValueError("expected a Categorical to choose a component, and a Distribution of the components")
        choices, components = mixture_distribution.param_shape, component_distribution.batch_shape
        if choices[-1:] != components[-1:] or any(
            1 not in pair and pair[0] != pair[1] for pair in zip(choices[::-1], components[::-1], strict=False)
        ):
            raise ValueError(
                f"weights of shape {list(choices)} do not fit a batch of components of shape {list(components)}"
            )
        self._mixture_distribution, self._component_distribution = mixture_distribution, component_distribution
        self._num_component, self._event_ndims = choices[-1], len(component_distribution.event_shape)
        super().__init__(Size(broadcast(choices, components)[:-1]), component_distribution.event_shape, validate_args)

    @constraints.dependent_property
    def support(self) -> constraints.Constraint:
        return constraints.MixtureSameFamilyConstraint(self._component_distribution.support)

    @property
    def mixture_distribution(self) -> Categorical:
        """What chooses a component."""
        return self._mixture_distribution

    @property
    def component_distribution(self) -> Distribution:
        """The components, along the last batch dimension."""
        return self._component_distribution

    @property
    def mean(self) -> Tensor:
        return self._average(self._component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        components = self._component_distribution
        return self._average(components.variance + (components.mean - self._pad(self.mean)).square())

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(
            MixtureSameFamily,
            _instance,
            batch_shape,
            _mixture_distribution=self._mixture_distribution.expand(batch_shape),
            _component_distribution=self._component_distribution.expand(Size((*batch_shape, self._num_component))),
            _num_component=self._num_component,
            _event_ndims=self._event_ndims,
        )

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        # Each member of the batch makes its own choice, and has its own draws to choose from.
        mixture, components = self._mixture_distribution, self._component_distribution
        choices = _in_batch(mixture, self._batch_shape).sample(sample_shape)
        draws = _in_batch(components, Size((*self._batch_shape, self._num_component))).sample(sample_shape)
        places = choices.view(*choices.shape, *[1] * (1 + self._event_ndims))
        return draws.take_along_dim(places, choices.ndim).squeeze(choices.ndim)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        components, value = self._component_distribution, self._pad(value)
        return (components.log_prob(value) + self._mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, x: Tensor) -> Tensor:
        return (self._component_distribution.cdf(self._pad(x)) * self._mixture_distribution.probs).sum(-1)

    def __repr__(self) -> str:
        return f"MixtureSameFamily(\n  {self._mixture_distribution},\n  {self._component_distribution})"

    def _pad(self, x: Tensor) -> Tensor:
        """Events, with a dimension for the components before them."""
        return x.unsqueeze(-1 - self._event_ndims)

    def _average(self, values: Tensor) -> Tensor:
        weights = self._mixture_distribution.probs
        return (weights.view(*weights.shape, *[1] * self._event_ndims) * values).sum(-1 - self._event_ndims)


def _in_batch(distribution: Distribution, batch_shape: Size) -> Distribution:
    return distribution if distribution.batch_shape == batch_shape else distribution.expand(batch_shape)
