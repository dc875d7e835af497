"""Windows that taper a frame of a signal. A periodic one is a symmetric one with its last point left off.

Each is worked out in float64, and rounded once.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rushlight._operators.creation.options import OPTIONS
from rushlight._operators.declare import CONSTANT, Tensor, composite, dtype
from rushlight._operators.spectral.frequencies import counted, sample_type


def _positions(length: int, periodic: bool, span: float, options: tuple[Any, ...]) -> Tensor:
    """Where each point lies, in a window that runs from 0 to `span`. A lone point is in the middle."""
    points = counted(length, options)
    return points.fill_(span / 2) if length == 1 else points.div_((length - (not periodic)) / span)


@composite(
    f"hann_window.periodic(int window_length, bool periodic, *, {OPTIONS}) -> Tensor", derivative=CONSTANT, factory=True
)
def hann_window(window_length: int, periodic: bool, dtype: dtype | None, *options: Any) -> Tensor:
    """One period of a raised cosine, from 0 up to 1 and back. Unless `periodic` is False, the last 0 is left off."""
    dtype = sample_type(window_length, dtype)
    return _positions(window_length, periodic, math.pi, options).sin_().square_().to(dtype)


@composite(f"hann_window(int window_length, *, {OPTIONS}) -> Tensor", derivative=CONSTANT, factory=True)
def periodic_hann_window(window_length: int, *options: Any) -> Tensor:
    """One period of a raised cosine, from 0 up to 1 and back. Unless `periodic` is False, the last 0 is left off."""
    return hann_window(window_length, True, *options)


@composite(
    f"hamming_window(int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, *, {OPTIONS}) -> Tensor",
    derivative=CONSTANT,
    factory=True,
)
def hamming_window(
    window_length: int, periodic: bool, alpha: float, beta: float, dtype: dtype | None, *options: Any
) -> Tensor:
    """One period of `alpha - beta * cos`. Unless `periodic` is False, the last point is left off."""
    dtype = sample_type(window_length, dtype)
    cosines = _positions(window_length, periodic, 2 * math.pi, options).cos_()
    return (cosines.fill_(1) if window_length == 1 else cosines.mul_(-beta).add_(alpha)).to(dtype)


@composite(
    f"blackman_window(int window_length, bool periodic=True, *, {OPTIONS}) -> Tensor", derivative=CONSTANT, factory=True
)
def blackman_window(window_length: int, periodic: bool, dtype: dtype | None, *options: Any) -> Tensor:
    """As `hann_window`, with a second harmonic that lowers the side lobes."""
    dtype = sample_type(window_length, dtype)
    hann = _positions(window_length, periodic, math.pi, options).sin_().square_()
    return hann.mul(0.64).add_(0.36).mul_(hann).to(dtype)  # 0.42 - 0.5 cos(a) + 0.08 cos(2a)


@composite(
    f"bartlett_window(int window_length, bool periodic=True, *, {OPTIONS}) -> Tensor", derivative=CONSTANT, factory=True
)
def bartlett_window(window_length: int, periodic: bool, dtype: dtype | None, *options: Any) -> Tensor:
    """A triangle, from 0 up to 1 and back. Unless `periodic` is False, the last 0 is left off."""
    dtype = sample_type(window_length, dtype)
    rising = _positions(window_length, periodic, 2, options)
    return rising.clamp_(max=2 - rising).to(dtype)


@composite(
    f"kaiser_window(int window_length, bool periodic=True, float beta=12.0, *, {OPTIONS}) -> Tensor",
    derivative=CONSTANT,
    factory=True,
)
def kaiser_window(window_length: int, periodic: bool, beta: float, dtype: dtype | None, *options: Any) -> Tensor:
    """A bell made of the Bessel function I0, which is narrower for a larger `beta`."""
    dtype = sample_type(window_length, dtype)
    fractions = _positions(window_length, periodic, 1, options)
    return fractions.mul_(1 - fractions).sqrt_().mul_(2 * beta).i0_().div_(np.i0(beta).item()).to(dtype)
