"""Distributions whose samples each take a varying count of random numbers, and so are drawn one after another.

The algorithms are those that PyTorch's CPU kernels use, so the stream is the same: Marsaglia and Tsang's (2000)
for gamma, and Hörmann's transformed rejection (1993) for Poisson and binomial.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable

import numpy as np

from rushlight._core import dtypes
from rushlight._core.generator import _HAS_SPARE, Generator, default_generator
from rushlight._core.layout import contiguous
from rushlight._core.limits import finfo
from rushlight._core.shapes import broadcast
from rushlight._operators import aten
from rushlight._operators.creation import draws
from rushlight._operators.declare import (
    CONSTANT,
    FLOATS,
    Array,
    Layout,
    NativeCall,
    Tensor,
    Values,
    composite,
    primitive,
    require,
)
from rushlight._operators.declare.forms import no_gradient

# Below this mean, counting events one by one is quicker than rejection.
_FEW_EVENTS = 10


class _Stream:
    """A generator's numbers, one at a time. Python's own twister is the same one."""

    def __init__(self, generator: Generator) -> None:
        self._twister, self._spare = random.Random(0), generator._spare_normal
        self._twister.setstate((3, tuple(generator._current_state()[:_HAS_SPARE].tolist()), None))

    def hand_back(self, generator: Generator) -> None:
        generator._current_state()[:_HAS_SPARE], generator._spare_normal = self._twister.getstate()[1], self._spare

    def uniform(self) -> float:
        return ((self._twister.getrandbits(32) << 32 | self._twister.getrandbits(32)) & (2**53 - 1)) * 2.0**-53

    def normal(self) -> float:
        if (spare := self._spare) is not None:
            self._spare = None
            return spare
        angle, radius = 2 * math.pi * self.uniform(), math.sqrt(-2 * math.log1p(-self.uniform()))
        self._spare = radius * math.sin(angle)
        return radius * math.cos(angle)


def _draw_each(sample: Callable[..., float], generator: Generator | None, *parameters: Array) -> Array:
    generator, listed = generator or default_generator, [each.ravel().tolist() for each in parameters]
    with generator._lock:
        stream = _Stream(generator)
        values = [sample(stream, *each) for each in zip(*listed, strict=True)]
        stream.hand_back(generator)
    return np.reshape(values, parameters[0].shape)


def _log(number: float) -> float:
    return math.log(number) if number else -math.inf


def _gamma(stream: _Stream, shape: float) -> float:
    if not 0 < shape < math.inf:
        return shape if shape >= 0 else math.nan
    if shape < 1:
        return float((1 - stream.uniform()) ** (1 / shape) * _gamma(stream, shape + 1))
    d = shape - 1 / 3
    while True:
        x = stream.normal()
        if (v := (1 + x / math.sqrt(9 * d)) ** 3) <= 0:
            continue
        u = 1 - stream.uniform()
        if u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + d * (1 - v + math.log(v)):
            return d * v


def _poisson(stream: _Stream, rate: float) -> float:
    if rate in (0, math.inf):
        return rate
    if rate < _FEW_EVENTS:
        events, product = 0, stream.uniform()
        while product > math.exp(-rate):
            events, product = events + 1, product * stream.uniform()
        return events
    b = 0.931 + 2.53 * math.sqrt(rate)
    a, height = 0.02483 * b - 0.059, 1.1239 + 1.1328 / (b - 3.4)
    while True:
        u, v = stream.uniform() - 0.5, stream.uniform()
        if not (edge := 0.5 - abs(u)) or (k := math.floor((2 * a / edge + b) * u + rate + 0.43)) < 0:
            continue
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return float(k)
        is_hopeless = edge < 0.013 and v > edge
        if not is_hopeless and _log(v * height / (a / edge**2 + b)) <= k * math.log(rate) - rate - math.lgamma(k + 1):
            return float(k)


def _binomial(stream: _Stream, count: float, p: float) -> float:
    if count <= 0 or p <= 0:
        return 0
    if p > 0.5:
        return count - _binomial(stream, count, 1 - p)
    if not math.isfinite(count * p):
        return count * p
    if count * p < _FEW_EVENTS:
        successes, trials = -1, 0.0
        while trials <= count:
            successes, trials = successes + 1, trials + np.ceil(_log(stream.uniform()) / math.log1p(-p))
        return successes
    deviation, mode = math.sqrt(count * p * (1 - p)), math.floor((count + 1) * p)
    b = 1.15 + 2.53 * deviation
    a, height = 0.0248 * b + 0.01 * p - 0.0873, (2.83 + 5.1 / b) * deviation

    def log_mass(k: int) -> float:
        return k * math.log(p / (1 - p)) - math.lgamma(k + 1) - math.lgamma(count - k + 1)

    while True:
        u, v = stream.uniform() - 0.5, stream.uniform()
        if not (edge := 0.5 - abs(u)) or not 0 <= (k := math.floor((2 * a / edge + b) * u + count * p + 0.5)) <= count:
            continue
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return float(k)
        if _log(v * height / (a / edge**2 + b)) <= log_mass(k) - log_mass(mode):
            return float(k)


def _rule(self: Layout) -> Layout:
    return contiguous(self.shape, require(FLOATS, self))


def _native(name: str, result: Layout, **parameters: Layout) -> NativeCall | None:
    if any(each.shape != result.shape for each in parameters.values()):
        return None
    wide = dtypes.arithmetic_type(result.dtype)
    call = draws.with_state(f"{name}:{wide._name}")
    for argument, layout in parameters.items():
        call.read(argument, layout, (result.numel,), as_=wide)
    return call.result(result, (result.numel,), as_=wide)


@primitive(
    "_standard_gamma(Tensor self, Generator? generator=None) -> Tensor",
    rule=_rule,
    native=lambda self, result: None if result.is_half else _native("gamma", result, self=self),
    derivative={"self": lambda grad, self, result: grad * aten._standard_gamma_grad(self, result)},
    tags=draws.SEEDED,
    expose="function",
    leading="self",
)
def _standard_gamma(self: Array, generator: Generator | None, result: Layout) -> Values:
    """Numbers drawn from the gamma distributions of these shapes, at rate 1. None is 0, and gradients pass through."""
    return np.maximum(_draw_each(_gamma, generator, self), finfo(result.dtype).tiny)


def _dirichlet_backward(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
    slopes = aten._dirichlet_grad(result, self, self.sum(-1, keepdim=True))
    return slopes * (grad - (result * grad).sum(-1, keepdim=True))


@composite(
    "_sample_dirichlet(Tensor self, Generator? generator=None) -> Tensor",
    derivative={"self": _dirichlet_backward},
    tags=draws.SEEDED,
    expose="function",
)
def _sample_dirichlet(self: Tensor, generator: Generator | None) -> Tensor:
    """Probabilities drawn from the Dirichlet distributions of these concentrations. None is 0 or 1."""
    limits = finfo(require(FLOATS, self._layout_))
    weights = aten._standard_gamma(self.to(dtypes.float64), generator)
    return (weights / weights.sum(-1, keepdim=True)).to(self.dtype).clamp(limits.tiny, 1 - limits.eps / 2)


@primitive(
    "poisson(Tensor self, Generator? generator=None) -> Tensor",
    rule=_rule,
    native=lambda self, result: _native("poisson", result, self=self),
    derivative={"self": no_gradient},
    tags=draws.SEEDED,
    expose="function",
    leading="self",
)
def poisson(self: Array, generator: Generator | None) -> Values:
    """Counts drawn from the Poisson distributions of these rates."""
    if not (self >= 0).all():
        raise RuntimeError(f"expected every rate to be at least 0, but got {self.min()}")
    return _draw_each(_poisson, generator, self)


def _binomial_rule(count: Layout, prob: Layout) -> Layout:
    return contiguous(broadcast(count.shape, prob.shape), require(FLOATS, count, prob))


@primitive(
    "binomial(Tensor count, Tensor prob, Generator? generator=None) -> Tensor",
    rule=_binomial_rule,
    native=lambda count, prob, result: _native("binomial", result, count=count, prob=prob),
    derivative=CONSTANT,
    tags=draws.SEEDED,
)
def binomial(count: Array, prob: Array, generator: Generator | None) -> Values:
    """The successes in `count` trials, each of which succeeds with probability `prob`."""
    return _draw_each(_binomial, generator, *np.broadcast_arrays(count, prob))
