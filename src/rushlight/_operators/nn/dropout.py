"""Dropout."""

from __future__ import annotations

import math

from rushlight._dispatch.precision import widened
from rushlight._operators import aten
from rushlight._operators.declare import Tag, Tensor, composite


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
