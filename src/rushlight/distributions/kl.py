"""The Kullback-Leibler divergence between distributions."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions.bernoulli import Bernoulli
from rushlight.distributions.categorical import Categorical
from rushlight.distributions.distribution import Distribution
from rushlight.distributions.exp_family import ExponentialFamily
from rushlight.distributions.independent import Independent
from rushlight.distributions.multivariate_normal import MultivariateNormal, _solve
from rushlight.distributions.normal import Normal
from rushlight.distributions.one_hot_categorical import OneHotCategorical
from rushlight.distributions.uniform import Uniform
from rushlight.distributions.utils import _sum_rightmost

__all__ = ["kl_divergence", "register_kl"]

_Rule = TypeVar("_Rule", bound=Callable[[Any, Any], Tensor])

_KL_REGISTRY: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_Rule], _Rule]:
    """Decorates the function that `kl_divergence` is to call for these two classes and their subclasses."""
    if not (isinstance(type_p, type) and isinstance(type_q, type)):
        raise TypeError(f"register_kl(): expected two classes of distributions, but got {type_p!r} and {type_q!r}")

    def register(rule: _Rule) -> _Rule:
        _KL_REGISTRY[type_p, type_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean under `p` of `log p - log q`, for each pair in the broadcast batch, by the most specific rule."""
    p_types, q_types = type(p).__mro__, type(q).__mro__
    matches = [pair for pair in itertools.product(p_types, q_types) if pair in _KL_REGISTRY]
    if not matches:
        raise _no_rule(p, q)
    rule = _KL_REGISTRY[matches[0]]
    if rule is not _KL_REGISTRY[closest_to_q := min(matches, key=lambda pair: q_types.index(pair[1]))]:
        names = f"{matches[0][0].__name__}, {closest_to_q[1].__name__}"
        warnings.warn(f"Ambiguous kl_divergence: two rules fit, so register_kl({names})", RuntimeWarning, stacklevel=2)
    return rule(p, q)


def _no_rule(p: Distribution, q: Distribution) -> NotImplementedError:
    return NotImplementedError(
        f"no KL divergence is known from {type(p).__name__} to {type(q).__name__}: see register_kl"
    )


@register_kl(Normal, Normal)
def _normal_normal(p: Normal, q: Normal) -> Tensor:
    ratio = p.scale / q.scale
    return 0.5 * (ratio.square() + ((p.loc - q.loc) / q.scale).square() - 1) - ratio.log()


@register_kl(Uniform, Uniform)
def _uniform_uniform(p: Uniform, q: Uniform) -> Tensor:
    return (q._width / p._width).log().masked_fill((p.low < q.low) | (p.high > q.high), math.inf)


@register_kl(Uniform, Normal)
def _uniform_normal(p: Uniform, q: Normal) -> Tensor:
    mean_square = (p.variance + (p.mean - q.loc).square()) / q.variance
    return 0.5 * (mean_square - 1) + q.entropy() - p.entropy()


@register_kl(Normal, Uniform)
def _normal_uniform(p: Normal, q: Uniform) -> Tensor:
    return aten.full_like(p.loc + q.low, math.inf)


def _terms(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    """`p * log_ratio`, which is 0 wherever `p` is, and otherwise infinite where `q` is 0. No gradient is NaN."""
    return (p * log_ratio.masked_fill((p == 0) | (q == 0), 0)).masked_fill((p != 0) & (q == 0), math.inf)


@register_kl(Bernoulli, Bernoulli)
def _bernoulli_bernoulli(p: Bernoulli, q: Bernoulli) -> Tensor:
    ones = _terms(p.probs, q.probs, aten.log_sigmoid(p.logits) - aten.log_sigmoid(q.logits))
    return ones + _terms(1 - p.probs, 1 - q.probs, aten.log_sigmoid(-p.logits) - aten.log_sigmoid(-q.logits))


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categorical_categorical(p: Categorical | OneHotCategorical, q: Categorical | OneHotCategorical) -> Tensor:
    return _terms(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normals(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"expected distributions of one event shape, but got {p.event_shape} and {q.event_shape}")
    spread = _solve(q._unbroadcasted_scale_tril, p._unbroadcasted_scale_tril).square().sum((-2, -1))
    return 0.5 * (spread + q._squared_distance(p.loc) - p.event_shape[0]) + q._log_normalizer() - p._log_normalizer()


@register_kl(Independent, Independent)
def _independent_independent(p: Independent[Any], q: Independent[Any]) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("no KL divergence is known between Independents of different numbers of dimensions")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(ExponentialFamily, ExponentialFamily)
def _within_a_family(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise _no_rule(p, q)
    return p._cross_entropy(q) - p._cross_entropy(p)
