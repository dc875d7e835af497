"""The Kullback-Leibler divergence between distributions."""

from __future__ import annotations

import itertools
import sys
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from rushlight._core.tensor import Tensor
from rushlight.distributions.distribution import Distribution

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


def __getattr__(name: str) -> type[Distribution]:
    """Programs import the classes from here too. Those import this module, so they are found late."""
    found = vars(sys.modules[__package__]).get(name)
    if isinstance(found, type) and issubclass(found, Distribution):
        return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
