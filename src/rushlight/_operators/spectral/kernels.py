"""The three discrete Fourier transforms on which the others rest. They are NumPy's, or SciPy's."""

from __future__ import annotations

import enum
from typing import Any, Literal

import numpy as np

from rushlight._core import dtypes, extras
from rushlight._core.layout import contiguous
from rushlight._core.shapes import Shape, replaced, wrap_dims
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, INEXACT, Array, Layout, Tensor, Values, primitive, require


class Scale(enum.IntEnum):
    """What a transform of n points is divided by: the values of `normalization`."""

    ONE, ROOT_N, N = range(3)


def _numpy_norm(normalization: int, forward: bool) -> Literal["backward", "ortho", "forward"]:
    """NumPy names the direction that is divided by n."""
    if normalization == Scale.ROOT_N:
        return "ortho"
    return "forward" if forward == (normalization == Scale.N) else "backward"


def _fft(signals: Array) -> Any:
    """SciPy transforms several signals at once, in the lanes of a vector."""
    return extras.quicker_scipy("fft", signals.size) or np.fft


def _check(self: Layout, dim: Shape, normalization: int) -> None:
    if not (dim and self.ndim and all(self.shape[each] for each in wrap_dims(dim, self.ndim))):
        raise RuntimeError(f"expected points to transform, but got dims {list(dim)} of shape {list(self.shape)}")
    if normalization not in list(Scale):
        raise RuntimeError(f"expected a normalization of 0, 1 or 2, but got {normalization}")


def resized(tensor: Tensor, dim: int, size: int) -> Tensor:
    """`tensor`, cut short or padded with zeros to have `size` along `dim`."""
    missing = size - tensor.size(dim)
    if missing > 0:
        return aten.constant_pad_nd(tensor, (0, 0) * (tensor.ndim - 1 - dim % tensor.ndim) + (0, missing))
    return tensor.narrow(dim, 0, size) if missing else tensor


def _c2c_rule(self: Layout, dim: Shape, normalization: int) -> Layout:
    _check(self, dim, normalization)
    return contiguous(self.shape, require(INEXACT - FLOATS, self))


@primitive(
    "_fft_c2c(Tensor self, SymInt[] dim, int normalization, bool forward) -> Tensor",
    rule=_c2c_rule,
    derivative={"self": lambda grad, dim, normalization, forward: aten._fft_c2c(grad, dim, normalization, not forward)},
    holomorphic=False,  # the rule is the adjoint already
    node="FftC2CBackward0",
    out=True,
    along="dim",
)
def _fft_c2c(self: Array, dim: Shape, normalization: int, forward: bool) -> Values:
    """The transform of a complex signal, or its inverse."""
    return (_fft(self).fftn if forward else _fft(self).ifftn)(self, axes=dim, norm=_numpy_norm(normalization, forward))


def _r2c_rule(self: Layout, dim: Shape, normalization: int, onesided: bool) -> Layout:
    _check(self, dim, normalization)
    last = dim[-1] % self.ndim
    shape = replaced(self.shape, last, self.shape[last] // 2 + 1) if onesided else self.shape
    return contiguous(shape, require(FLOATS - dtypes.HALVES, self).to_complex())


def _r2c_backward(grad: Tensor, self_shape: Shape, dim: Shape, normalization: int) -> Tensor:
    return aten._fft_c2c(resized(grad, dim[-1], self_shape[dim[-1]]), dim, normalization, False).real


@primitive(
    "_fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor",
    rule=_r2c_rule,
    derivative={"self": _r2c_backward},
    holomorphic=False,
    node="FftR2CBackward0",
    out=True,
    along="dim",
)
def _fft_r2c(self: Array, dim: Shape, normalization: int, onesided: bool) -> Values:
    """The transform of a real signal. If `onesided`, the negative frequencies of the last of `dim` are left out."""
    return (_fft(self).rfftn if onesided else _fft(self).fftn)(self, axes=dim, norm=_numpy_norm(normalization, True))


def _c2r_rule(self: Layout, dim: Shape, normalization: int, last_dim_size: int) -> Layout:
    _check(self, dim, normalization)
    last = dim[-1] % self.ndim
    if last_dim_size < 1 or self.shape[last] != last_dim_size // 2 + 1:
        raise RuntimeError(f"{self.shape[last]} frequencies do not make a signal of {last_dim_size} points")
    return contiguous(replaced(self.shape, last, last_dim_size), require(INEXACT - FLOATS, self).to_real())


def _c2r_backward(grad: Tensor, dim: Shape, normalization: int, last_dim_size: int) -> Tensor:
    spectrum = aten._fft_r2c(grad, dim, normalization, True)
    # Each frequency also stands for its negative, except the two that are their own: zero and Nyquist's.
    spectrum.narrow(dim[-1], 1, (last_dim_size - 1) // 2).mul_(2)
    return spectrum


@primitive(
    "_fft_c2r(Tensor self, int[] dim, int normalization, SymInt last_dim_size) -> Tensor",
    rule=_c2r_rule,
    derivative={"self": _c2r_backward},
    holomorphic=False,
    node="FftC2RBackward0",
    out=True,
    along="dim",
)
def _fft_c2r(self: Array, dim: Shape, normalization: int, result: Layout) -> Values:
    """The real signal that has a one-sided spectrum."""
    return _fft(self).irfftn(self, [result.shape[each] for each in dim], dim, _numpy_norm(normalization, False))
