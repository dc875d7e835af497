"""Where each frequency lies in a spectrum."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.shapes import Shape
from rushlight._operators.creation.options import OPTIONS
from rushlight._operators.declare import CONSTANT, Layout, Tensor, Values, composite, dtype, primitive


def samples_layout(points: int, dtype: dtype | None, size: int | None = None) -> Layout:
    """The layout of a real vector that describes a signal of so many `points`, by default with an element for each."""
    if points < 0:
        raise RuntimeError(f"expected a number of points that is not negative, but got {points}")
    if dtype and not dtype.is_floating_point:
        error = NotImplementedError if dtype.is_complex else RuntimeError
        raise error(f"expected a floating-point dtype, but got {dtype}")
    return contiguous((points if size is None else size,), dtype or dtypes.get_default_dtype())


@primitive(
    f"fft_fftfreq(int n, float d=1.0, *, {OPTIONS}) -> Tensor",
    rule=lambda n, dtype: samples_layout(n, dtype),
    derivative=CONSTANT,
    out=True,
    factory=True,
)
def fftfreq(n: int, d: float) -> Values:
    """The frequencies of `fft` for `n` points that are `d` apart: zero, the positive ones, then the negative ones."""
    return np.roll(np.arange(n) - n // 2, -(n // 2)) / (n * d)


@primitive(
    f"fft_rfftfreq(int n, float d=1.0, *, {OPTIONS}) -> Tensor",
    rule=lambda n, dtype: samples_layout(n, dtype, n // 2 + 1),
    derivative=CONSTANT,
    out=True,
    factory=True,
)
def rfftfreq(n: int, d: float) -> Values:
    """The frequencies of `rfft` for `n` points that are `d` apart."""
    return np.arange(n // 2 + 1) / (n * d)


def _rolled_by_half(name: str, tensor: Tensor, dim: Shape | None, sign: int) -> Tensor:
    dims = tuple(range(tensor.ndim)) if dim is None else dim
    if not dims:
        raise RuntimeError(f"{name}(): expected at least one dimension to shift, but got none")
    return tensor.roll([sign * (tensor.size(each) // 2) for each in dims], dims)


@composite("fft_fftshift(Tensor self, int[1]? dim=None) -> Tensor", dims="dim")
def fftshift(self: Tensor, dim: Shape | None) -> Tensor:
    """A spectrum with its frequencies in rising order along each of `dim`, by default all: zero is in the middle."""
    return _rolled_by_half("fftshift", self, dim, 1)


@composite("fft_ifftshift(Tensor self, int[1]? dim=None) -> Tensor", dims="dim")
def ifftshift(self: Tensor, dim: Shape | None) -> Tensor:
    """The inverse of `fftshift`."""
    return _rolled_by_half("ifftshift", self, dim, -1)
