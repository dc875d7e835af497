"""The base class of exponential families."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rushlight import autograd
from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import enable_grad, inference_mode, is_grad_enabled
from rushlight.distributions.distribution import Distribution
from rushlight.distributions.utils import _sum_rightmost

__all__ = ["ExponentialFamily"]


class ExponentialFamily(Distribution):
    """A distribution whose density is `exp(dot(statistics(x), natural) - normalizer(natural) + carrier(x))`.

    A subclass that gives `_natural_params`, `_log_normalizer` and `_mean_carrier_measure` gets its entropy, and its
    divergence from others of its class. Both follow from the gradient of the normalizer, which is the mean of the
    statistics.
    """

    @property
    def _natural_params(self) -> Sequence[Tensor]:
        raise self._lacks("_natural_params")

    @property
    def _log_normalizer(self) -> Callable[..., Tensor]:
        raise self._lacks("_log_normalizer")

    @property
    def _mean_carrier_measure(self) -> float | Tensor:
        raise self._lacks("_mean_carrier_measure")

    def entropy(self) -> Tensor:
        return self._cross_entropy(self) - self._mean_carrier_measure

    def _cross_entropy(self, other: ExponentialFamily) -> Tensor:
        """The mean under this distribution of minus `other`'s log-density, without the carrier's part."""
        natural = other._natural_params
        total = other._log_normalizer(*natural)
        for statistic, parameter in zip(self._mean_statistics(), natural, strict=True):
            total = total - _sum_rightmost(statistic * parameter, statistic.ndim - len(self.batch_shape))
        return total

    def _mean_statistics(self) -> Sequence[Tensor]:
        natural = self._natural_params
        is_recorded = is_grad_enabled() and any(each.requires_grad for each in natural)
        with inference_mode(False), enable_grad():
            # Copies, so that the derivatives are partial ones even if one parameter was computed from another.
            copies = [each.clone().requires_grad_() for each in natural]
            return tuple(autograd.grad(self._log_normalizer(*copies).sum(), copies, create_graph=is_recorded))
