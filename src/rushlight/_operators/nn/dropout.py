"""Dropout, and the other layers that are random in training."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core.generator import Generator
from rushlight._core.layout import contiguous
from rushlight._dispatch.precision import widened
from rushlight._operators import aten
from rushlight._operators.creation import draws
from rushlight._operators.declare import (
    CONSTANT,
    FLOATS,
    Array,
    Tag,
    Tensor,
    Values,
    composite,
    in_float32,
    primitive,
    require,
)


def _noise(input: Tensor, p: float, train: bool, by_channel: bool = False) -> Tensor | None:
    """What to multiply by: 0, or what keeps the mean. None if nothing is dropped."""
    if not 0 <= p <= 1:
        raise RuntimeError(f"dropout(): the probability has to be between 0 and 1, but got {p}")
    if not (train and p and input.numel()):
        return None
    if p == 1:
        return input.new_zeros(())
    noise = _one_for_each_channel(input) if by_channel else aten.empty_like(input)
    return widened(noise.bernoulli_(1 - p)).div_(1 - p)


def _scaled(input: Tensor, noise: Tensor | None) -> Tensor:
    if noise is None:
        return input
    return (input * noise).to(input.dtype) if input._layout_.is_half else input * noise


def _one_for_each_channel(input: Tensor) -> Tensor:
    if input.ndim < 2:
        raise RuntimeError(f"feature_dropout(): expected an input [N, C, ...], but got shape {list(input.shape)}")
    return input.new_empty((*input.shape[:2], *[1] * (input.ndim - 2)))


@composite("dropout(Tensor(a) input, float p, bool train) -> Tensor(a?)", tags=[Tag.nondeterministic_seeded])
def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """If `train`, zero each element with probability `p` and scale the others by 1 / (1 - p)."""
    return _scaled(input, _noise(input, p, train))


@composite(
    "dropout_(Tensor(a!) self, float p, bool train) -> Tensor(a!)",
    tags=[Tag.nondeterministic_seeded],
    expose="function",
)
def dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    """In-place version of `dropout`."""
    noise = _noise(self, p, train)
    return self if noise is None else self.mul_(noise)


@composite("feature_dropout(Tensor(a) input, float p, bool train) -> Tensor(a?)", tags=[Tag.nondeterministic_seeded])
def feature_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """As `dropout`, for whole channels of an input [N, C, ...]."""
    return _scaled(input, _noise(input, p, train, by_channel=True))


@composite(
    "feature_dropout_(Tensor(a!) self, float p, bool train) -> Tensor(a!)",
    tags=[Tag.nondeterministic_seeded],
    expose="function",
)
def feature_dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    """In-place version of `feature_dropout`."""
    noise = _noise(self, p, train, by_channel=True)
    return self if noise is None else self.mul_(noise)


_SELU_FLOOR = -1.7580993408473766  # what `selu` tends to far below zero


def _alpha_dropout(input: Tensor, p: float, train: bool, by_channel: bool) -> Tensor:
    noise = _noise(input, p, train, by_channel)
    if noise is None or p == 1:
        return _scaled(input, noise)
    spread = math.sqrt((1 - p) * (1 + p * _SELU_FLOOR**2))
    return ((widened(input).masked_fill(noise == 0, _SELU_FLOOR) - p * _SELU_FLOOR) / spread).to(input.dtype)


@composite("alpha_dropout(Tensor(a) input, float p, bool train) -> Tensor(a?)", tags=[Tag.nondeterministic_seeded])
def alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """Dropout for `selu`: it drops to that function's lowest value, and then restores mean 0 and variance 1."""
    return _alpha_dropout(input, p, train, by_channel=False)


@composite(
    "feature_alpha_dropout(Tensor(a) input, float p, bool train) -> Tensor(a?)", tags=[Tag.nondeterministic_seeded]
)
def feature_alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """As `alpha_dropout`, for whole channels of an input [N, C, ...]."""
    return _alpha_dropout(input, p, train, by_channel=True)


@primitive(
    "_random_slopes(Tensor self, float lower, float upper, Generator? generator) -> Tensor",
    rule=lambda self: contiguous(self.shape, require(FLOATS, self)),
    derivative=CONSTANT,
    tags=draws.SEEDED,
    leading="self",
)
def _random_slopes(self: Array, lower: float, upper: float, generator: Generator | None) -> Values:
    """1 for each positive element, and a number drawn evenly for each other."""
    slopes, is_drawn = np.ones(self.shape), self <= 0
    slopes[is_drawn] = lower + (upper - lower) * draws.uniforms(generator, int(is_drawn.sum()), is_double=True)
    return slopes


@composite(
    "rrelu(Tensor self, Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False, "
    "Generator? generator=None) -> Tensor",
    tags=draws.SEEDED,
    inplace=True,
    expose="function",
)
@in_float32
def rrelu(self: Tensor, lower: float, upper: float, training: bool, generator: Generator | None) -> Tensor:
    """`leaky_relu` with a slope from `lower` to `upper` drawn for each element, or if not `training` their mean."""
    if not lower <= upper < math.inf or lower == -math.inf:
        raise RuntimeError(f"rrelu(): expected finite bounds with lower <= upper, but got {lower} and {upper}")
    if training:
        return self * aten._random_slopes(self, lower, upper, generator)
    return aten.leaky_relu(self, (lower + upper) / 2)
