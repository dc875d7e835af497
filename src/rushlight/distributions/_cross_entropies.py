"""KL divergences between families of single numbers, as the cross-entropy less the entropy.

The cross-entropy with each `q` needs only a few means under `p`, so one rule for `q` serves many families of `p`.
The pairs are those that PyTorch knows, since libraries estimate the others by sampling.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, cast, get_type_hints

from rushlight._api.construction import as_tensor
from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions.bernoulli import Bernoulli
from rushlight.distributions.beta import Beta
from rushlight.distributions.binomial import Binomial
from rushlight.distributions.continuous_bernoulli import ContinuousBernoulli
from rushlight.distributions.distribution import Distribution
from rushlight.distributions.exponential import Exponential
from rushlight.distributions.gamma import Gamma
from rushlight.distributions.gumbel import Gumbel
from rushlight.distributions.kl import register_kl
from rushlight.distributions.laplace import Laplace
from rushlight.distributions.normal import Normal
from rushlight.distributions.pareto import Pareto
from rushlight.distributions.poisson import Poisson
from rushlight.distributions.uniform import Uniform
from rushlight.distributions.utils import _EULER, _log_beta


def _bounds(p: Any) -> tuple[Any, Any]:
    return getattr(p.support, "lower_bound", -math.inf), getattr(p.support, "upper_bound", math.inf)


def _finite(moment: Tensor) -> Tensor:
    """An infinite moment is kept out of the arithmetic, where it would make the whole batch's gradient NaN."""
    return moment.masked_fill(moment.isinf(), 0)


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    """For a uniform number. Below 0 it means nothing, and the divergence is infinite."""
    low, high = low.clamp(min=0), high.clamp(min=finfo(high.dtype).tiny)
    return (high.xlogy(high) - low.xlogy(low)) / (high - low) - 1


def _times_mean(rate: Tensor, p: Distribution) -> Tensor:
    return (rate * _finite(p.mean)).masked_fill(p.mean.isinf(), math.inf)


def _mean_log(p: Any) -> Tensor:
    """The mean of `log(x)`."""
    if isinstance(p, Uniform):
        return _mean_log_between(p.low, p.high)
    if isinstance(p, Beta):
        return p._dirichlet._mean_log()[..., 0]
    if isinstance(p, Pareto):
        return p.scale.log() + 1 / p.alpha
    return cast("Tensor", (p.concentration.digamma() if isinstance(p, Gamma) else -_EULER) - p.rate.log())


def _mean_log_of_rest(p: Uniform | Beta) -> Tensor:
    """The mean of `log(1 - x)`."""
    return _mean_log_between(1 - p.high, 1 - p.low) if isinstance(p, Uniform) else p._dirichlet._mean_log()[..., 1]


def _log_mean_decay(p: Any, scale: Tensor) -> Tensor:
    """The logarithm of the mean of `exp(-x / scale)`."""
    if isinstance(p, Normal):
        return (p.scale / scale).square() / 2 - p.loc / scale
    if isinstance(p, Gumbel):
        return (1 + p.scale / scale).lgamma() - p.loc / scale
    if isinstance(p, Uniform):
        return (-(-p._width / scale).expm1() * scale / p._width).log() - p.low / scale
    return cast("Tensor", -(p.concentration if isinstance(p, Gamma) else 1) * (1 / (p.rate * scale)).log1p())


def _mean_distance(p: Normal | Laplace, point: Tensor) -> Tensor:
    """The mean of `abs(x - point)`."""
    offset = (p.loc - point) / p.scale
    if isinstance(p, Laplace):
        return p.scale * (offset.abs() + (-offset.abs()).exp())
    return p.scale * (math.sqrt(2 / math.pi) * (-offset.square() / 2).exp() + offset * (offset / math.sqrt(2)).erf())


def _from(*families: type, infinite: Sequence[type] = ()) -> Callable[[Callable[[Any, Any], Any]], None]:
    """Registers a cross-entropy, for the family that its `q` is annotated with, from each of `families`.

    The `infinite` families always have draws that `q` cannot give.
    """

    def register(cross_entropy: Callable[[Any, Any], Any]) -> None:
        def divergence(p: Any, q: Any) -> Tensor:
            (low, high), (least, most) = _bounds(p), _bounds(q)
            finite: Tensor = cross_entropy(p, q) - p.entropy()
            return finite.masked_fill(as_tensor((low < least) | (high > most), device=finite.device), math.inf)

        family_of_q = get_type_hints(cross_entropy)["q"]
        for family in families:
            register_kl(family, family_of_q)(divergence)
        for family in infinite:
            register_kl(family, family_of_q)(_infinite)

    return register


@register_kl(Poisson, Bernoulli)
@register_kl(Poisson, Binomial)
def _infinite(p: Distribution, q: Distribution) -> Tensor:
    return aten.full_like(p.mean + q.mean, math.inf)


_UNBOUNDED = (Normal, Laplace, Gumbel)
_POSITIVE = (Exponential, Gamma, Pareto)


@_from(Beta, ContinuousBernoulli, Gumbel, Laplace, Uniform, *_POSITIVE)
def _with_normal(p: Any, q: Normal) -> Any:
    mean_square = _finite(p.variance) + (_finite(p.mean) - q.loc).square()
    return (mean_square / (2 * q.variance) + q.entropy() - 0.5).masked_fill(p.variance.isinf(), math.inf)


@_from(Beta, ContinuousBernoulli, Uniform, *_POSITIVE, infinite=_UNBOUNDED)
def _with_exponential(p: Any, q: Exponential) -> Any:
    return _times_mean(q.rate, p) - q.rate.log()


@_from(Beta, Uniform, *_POSITIVE, infinite=_UNBOUNDED)
def _with_gamma(p: Any, q: Gamma) -> Any:
    return _times_mean(q.rate, p) - (q.concentration - 1) * _mean_log(p) + q._log_normalizer(*q._natural_params)


@_from(Beta, Uniform, infinite=_UNBOUNDED + _POSITIVE)
def _with_beta(p: Any, q: Beta) -> Any:
    a, b = q.concentration1, q.concentration0
    return _log_beta(a, b) - (a - 1) * _mean_log(p) - (b - 1) * _mean_log_of_rest(p)


@_from(Beta, ContinuousBernoulli, Uniform, infinite=_UNBOUNDED + _POSITIVE)
def _with_continuous_bernoulli(p: Any, q: ContinuousBernoulli) -> Any:
    return q._log_normalizer(q.logits) - q.logits * p.mean


@_from(Beta, ContinuousBernoulli, Uniform, infinite=_UNBOUNDED + _POSITIVE)
def _with_uniform(p: Any, q: Uniform) -> Any:
    return q.entropy()


@_from(Pareto, Uniform, infinite=(*_UNBOUNDED, Beta, ContinuousBernoulli, Exponential, Gamma))
def _with_pareto(p: Any, q: Pareto) -> Any:
    return (q.alpha + 1) * _mean_log(p) - q.alpha * q.scale.log() - q.alpha.log()


@_from(Exponential, Gamma, Gumbel, Normal, Uniform)
def _with_gumbel(p: Any, q: Gumbel) -> Any:
    return q.scale.log() + (p.mean - q.loc) / q.scale + (q.loc / q.scale + _log_mean_decay(p, q.scale)).exp()


@_from(Laplace, Normal)
def _with_laplace(p: Any, q: Laplace) -> Any:
    return (2 * q.scale).log() + _mean_distance(p, q.loc) / q.scale
