"""Where each frequency lies in a spectrum."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.shapes import Shape
from rushlight._operators import aten
from rushlight._operators.creation.options import OPTIONS, as_keywords
from rushlight._operators.declare import CONSTANT, Tensor, composite, dtype


def sample_type(points: int, dtype: dtype | None) -> dtype:
    """The dtype of a real vector that describes a signal of so many `points`."""
    if points < 0:
        raise RuntimeError(f"expected a number of points that is not negative, but got {points}")
    if dtype and not dtype.is_floating_point:
        error = NotImplementedError if dtype.is_complex else RuntimeError
        raise error(f"expected a floating-point dtype, but got {dtype}")
    return dtype or dtypes.get_default_dtype()


def counted(count: int, options: tuple[Any, ...]) -> Tensor:
    """0, 1, 2 and so on in float64. The options are a factory's, after its dtype."""
    return aten.arange(count, **as_keywords(dtypes.float64, *options))


@composite(f"fft_fftfreq(int n, float d=1.0, *, {OPTIONS}) -> Tensor", derivative=CONSTANT, out=True, factory=True)
def fftfreq(n: int, d: float, dtype: dtype | None, *options: Any) -> Tensor:
    """The frequencies of `fft` for `n` points that are `d` apart: zero, the positive ones, then the negative ones."""
    dtype = sample_type(n, dtype)
    cycles = counted(n, options)
    cycles.narrow(0, n - n // 2, n // 2).sub_(n)
    return cycles.div_(n * d).to(dtype)


@composite(f"fft_rfftfreq(int n, float d=1.0, *, {OPTIONS}) -> Tensor", derivative=CONSTANT, out=True, factory=True)
def rfftfreq(n: int, d: float, dtype: dtype | None, *options: Any) -> Tensor:
    """The frequencies of `rfft` for `n` points that are `d` apart."""
    dtype = sample_type(n, dtype)
    return counted(n // 2 + 1, options).div_(n * d).to(dtype)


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
