"""Windows that taper a frame of a signal. A periodic one is a symmetric one with its last point left off."""

from __future__ import annotations

import numpy as np

from rushlight._operators.creation.options import OPTIONS
from rushlight._operators.declare import CONSTANT, Array, Layout, Values, dtype, primitive
from rushlight._operators.spectral.frequencies import samples_layout


def _window_rule(window_length: int, dtype: dtype | None) -> Layout:
    return samples_layout(window_length, dtype)


def _fractions(length: int, periodic: bool) -> Array:
    """How far through the window each point is, from 0 to 1. A lone point is in the middle."""
    return np.array([0.5]) if length == 1 else np.arange(length) / (length - (not periodic))


@primitive(
    f"hann_window(int window_length, *, {OPTIONS}) -> Tensor",
    f"hann_window.periodic(int window_length, bool periodic, *, {OPTIONS}) -> Tensor",
    rule=_window_rule,
    derivative=CONSTANT,
    factory=True,
)
def hann_window(window_length: int, periodic: bool = True) -> Values:
    """One period of a raised cosine, from 0 up to 1 and back. Unless `periodic` is False, the last 0 is left off."""
    return np.sin(np.pi * _fractions(window_length, periodic)) ** 2


@primitive(
    f"hamming_window(int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, *, {OPTIONS}) -> Tensor",
    rule=_window_rule,
    derivative=CONSTANT,
    factory=True,
)
def hamming_window(window_length: int, periodic: bool, alpha: float, beta: float) -> Values:
    """One period of `alpha - beta * cos`. Unless `periodic` is False, the last point is left off."""
    return 1 if window_length == 1 else alpha - beta * np.cos(2 * np.pi * _fractions(window_length, periodic))


@primitive(
    f"blackman_window(int window_length, bool periodic=True, *, {OPTIONS}) -> Tensor",
    rule=_window_rule,
    derivative=CONSTANT,
    factory=True,
)
def blackman_window(window_length: int, periodic: bool) -> Values:
    """As `hann_window`, with a second harmonic that lowers the side lobes."""
    angles = 2 * np.pi * _fractions(window_length, periodic)
    return 0.42 - 0.5 * np.cos(angles) + 0.08 * np.cos(2 * angles)


@primitive(
    f"bartlett_window(int window_length, bool periodic=True, *, {OPTIONS}) -> Tensor",
    rule=_window_rule,
    derivative=CONSTANT,
    factory=True,
)
def bartlett_window(window_length: int, periodic: bool) -> Values:
    """A triangle, from 0 up to 1 and back. Unless `periodic` is False, the last 0 is left off."""
    return 1 - np.abs(2 * _fractions(window_length, periodic) - 1)


@primitive(
    f"kaiser_window(int window_length, bool periodic=True, float beta=12.0, *, {OPTIONS}) -> Tensor",
    rule=_window_rule,
    derivative=CONSTANT,
    factory=True,
)
def kaiser_window(window_length: int, periodic: bool, beta: float) -> Values:
    """A bell made of the Bessel function I0, which is narrower for a larger `beta`."""
    fractions = _fractions(window_length, periodic)
    return np.i0(2 * beta * np.sqrt(fractions * (1 - fractions))) / np.i0(beta)
