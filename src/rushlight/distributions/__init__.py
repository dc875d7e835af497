"""Probability distributions, which sample from PyTorch's random stream and have differentiable densities.

>>> import rushlight as torch
>>> from rushlight.distributions import Normal, kl_divergence
>>> kl_divergence(Normal(torch.tensor([0.0, 2.0]), 1.0), Normal(0.0, 1.0))
tensor([0., 2.])
"""

import typing as _typing

from rushlight._core.lazy import lazy_exports as _lazy_exports
from rushlight.distributions import constraints
from rushlight.distributions.bernoulli import Bernoulli
from rushlight.distributions.categorical import Categorical
from rushlight.distributions.distribution import Distribution
from rushlight.distributions.exp_family import ExponentialFamily
from rushlight.distributions.independent import Independent
from rushlight.distributions.kl import kl_divergence, register_kl
from rushlight.distributions.multivariate_normal import MultivariateNormal
from rushlight.distributions.normal import Normal
from rushlight.distributions.one_hot_categorical import OneHotCategorical, OneHotCategoricalStraightThrough
from rushlight.distributions.uniform import Uniform

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "ExponentialFamily",
    "Independent",
    "MultivariateNormal",
    "Normal",
    "OneHotCategorical",
    "OneHotCategoricalStraightThrough",
    "Uniform",
    "constraints",
    "kl_divergence",
    "register_kl",
]

if not _typing.TYPE_CHECKING:
    __getattr__, __dir__ = _lazy_exports(__name__, {})
