"""The KL divergences that have a closed form of their own. `_cross_entropies` has those that follow from moments."""

from __future__ import annotations

import math
from typing import Any, cast

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.distributions._factored import solve
from rushlight.distributions._odds import BinaryOdds
from rushlight.distributions.bernoulli import Bernoulli
from rushlight.distributions.binomial import Binomial
from rushlight.distributions.categorical import Categorical
from rushlight.distributions.cauchy import Cauchy
from rushlight.distributions.dirichlet import Dirichlet
from rushlight.distributions.exp_family import ExponentialFamily
from rushlight.distributions.geometric import Geometric
from rushlight.distributions.half_normal import HalfNormal
from rushlight.distributions.independent import Independent
from rushlight.distributions.kl import _no_rule, kl_divergence, register_kl
from rushlight.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from rushlight.distributions.multivariate_normal import MultivariateNormal
from rushlight.distributions.normal import Normal
from rushlight.distributions.one_hot_categorical import OneHotCategorical
from rushlight.distributions.poisson import Poisson
from rushlight.distributions.transformed_distribution import TransformedDistribution
from rushlight.distributions.utils import _sum_rightmost


@register_kl(Normal, Normal)
def _normal_normal(p: Normal, q: Normal) -> Tensor:
    ratio = p.scale / q.scale
    return 0.5 * (ratio.square() + ((p.loc - q.loc) / q.scale).square() - 1) - ratio.log()


def _terms(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    """`p * log_ratio`, which is 0 wherever `p` is, and otherwise infinite where `q` is 0. No gradient is NaN."""
    return (p * log_ratio.masked_fill((p == 0) | (q == 0), 0)).masked_fill((p != 0) & (q == 0), math.inf)


@register_kl(Bernoulli, Bernoulli)
def _bernoulli_bernoulli(p: BinaryOdds, q: BinaryOdds) -> Tensor:
    ones = _terms(p.probs, q.probs, aten.log_sigmoid(p.logits) - aten.log_sigmoid(q.logits))
    return ones + _terms(1 - p.probs, 1 - q.probs, aten.log_sigmoid(-p.logits) - aten.log_sigmoid(-q.logits))


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categorical_categorical(p: Categorical | OneHotCategorical, q: Categorical | OneHotCategorical) -> Tensor:
    return _terms(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(Binomial, Binomial)
def _binomial_binomial(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError("no KL divergence is known to a Binomial of more trials")
    return (p.total_count * _bernoulli_bernoulli(p, q)).masked_fill(p.total_count > q.total_count, math.inf)


@register_kl(Geometric, Geometric)
def _geometric_geometric(p: Geometric, q: Geometric) -> Tensor:
    return _bernoulli_bernoulli(p, q) / p.probs


@register_kl(Poisson, Poisson)
def _poisson_poisson(p: Poisson, q: Poisson) -> Tensor:
    return p.rate.xlogy(p.rate) - p.rate.xlogy(q.rate) + q.rate - p.rate


@register_kl(Bernoulli, Poisson)
def _bernoulli_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - p.probs.xlogy(q.rate) - p.entropy()


@register_kl(Dirichlet, Dirichlet)
def _dirichlet_dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    normalizers = q._log_normalizer(q.concentration) - p._log_normalizer(p.concentration)
    return normalizers + ((p.concentration - q.concentration) * p._mean_log()).sum(-1)


@register_kl(Cauchy, Cauchy)
def _cauchy_cauchy(p: Cauchy, q: Cauchy) -> Tensor:
    return (((p.scale - q.scale).square() + (p.loc - q.loc).square()) / (4 * p.scale * q.scale)).log1p()


@register_kl(HalfNormal, HalfNormal)
def _half_normals(p: HalfNormal, q: HalfNormal) -> Tensor:
    return _normal_normal(p.base_dist, q.base_dist)


def _trace_over(p: Any, q: Any) -> Tensor:
    """The trace of `p`'s covariance times `q`'s precision, without either matrix where it has a low rank."""
    is_low_rank = isinstance(p, LowRankMultivariateNormal)
    factor = p._unbroadcasted_cov_factor if is_low_rank else p._unbroadcasted_scale_tril
    if isinstance(q, LowRankMultivariateNormal):
        correction = q._correction()
        trace = (factor.square().sum(-1) / q._unbroadcasted_cov_diag).sum(-1) - (correction @ factor).square().sum(
            (-2, -1)
        )
        precisions = q._unbroadcasted_cov_diag.reciprocal() - correction.square().sum(-2)
    else:
        trace = solve(q._unbroadcasted_scale_tril, factor).square().sum((-2, -1))
        precisions = q.precision_matrix.diagonal(0, -2, -1) if is_low_rank else trace.new_zeros(())
    return cast("Tensor", trace + (p._unbroadcasted_cov_diag * precisions).sum(-1) if is_low_rank else trace)


@register_kl(MultivariateNormal, MultivariateNormal)
@register_kl(MultivariateNormal, LowRankMultivariateNormal)
@register_kl(LowRankMultivariateNormal, MultivariateNormal)
@register_kl(LowRankMultivariateNormal, LowRankMultivariateNormal)
def _multivariate_normals(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"expected distributions of one event shape, but got {p.event_shape} and {q.event_shape}")
    spread = _trace_over(p, q) + q._squared_distance(p.loc) - p.event_shape[0]
    return spread / 2 + q._log_normalizer() - p._log_normalizer()


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed_alike(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.transforms != q.transforms or p.event_shape != q.event_shape:
        raise _no_rule(p, q)
    return kl_divergence(p.base_dist, q.base_dist)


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
