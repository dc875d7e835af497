"""Magnitudes and signs, and the parts of complex numbers."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes
from rushlight._operators import aten
from rushlight._operators.declare import (
    FLOATS,
    NUMBERS,
    ORDERED,
    Array,
    Layout,
    Promotion,
    Tag,
    Tensor,
    Values,
    composite,
    pointwise,
    require,
)
from rushlight._operators.declare.forms import no_gradient


@pointwise(
    "abs(Tensor self) -> Tensor",
    scalar="fabs(self)",
    derivative={"self": lambda grad, self: grad * self.sgn()},
    promotion=Promotion.TO_REAL,
    dtypes=NUMBERS,
    aliases="absolute __abs__",
    single_step=True,
)
def abs_(self: Array) -> Values:
    """The absolute value."""
    return np.abs(self)


_SIGN = "self > 0 ? 1 : self < 0 ? -1 : 0"


@pointwise(
    "sign(Tensor self) -> Tensor", scalar=_SIGN, derivative={"self": no_gradient}, dtypes=ORDERED, casts_out=False
)
def sign(self: Array) -> Values:
    """The sign: -1, 0 or 1. That of NaN is 0."""
    return (self > 0).astype(np.int8) - (self < 0)


def _sgn_backward(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
    if not self.is_complex():
        return no_gradient(grad)
    size = self.abs()
    return ((grad - result * result * grad.conj()) / (2 * size)).masked_fill(size == 0, 0)


@pointwise(
    "sgn(Tensor self) -> Tensor", scalar=_SIGN, derivative={"self": _sgn_backward}, holomorphic=False, casts_out=False
)
def sgn(self: Array) -> Values:
    """The sign: -1, 0 or 1, and for a complex number its direction."""
    if self.dtype.kind != "c":
        return sign(self)
    size = np.abs(self)
    return np.where(size == 0, 0, complex_(self.real / size, self.imag / size))


@pointwise(
    "copysign.Tensor(Tensor self, Tensor other) -> Tensor",
    scalar="copysign(self, other)",
    derivative={"self": lambda grad, self, result: grad * (self.sign() * result.sign()), "other": no_gradient},
    numbers={"Scalar": "other"},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def copysign(self: Array, other: Array) -> Values:
    """The magnitude of `input` with the sign of `other`."""
    return np.copysign(self, other)


def _angle_backward(grad: Tensor, self: Tensor) -> Tensor:
    if not self.is_complex():
        return no_gradient(grad)
    is_zero = self == 0
    return (grad * 1j / self.masked_fill(is_zero, 1).conj()).masked_fill(is_zero, 0)


@pointwise(
    "angle(Tensor self) -> Tensor",
    scalar=f"self != self ? self : self < 0 ? {math.pi} : 0",
    derivative={"self": _angle_backward},
    promotion=Promotion.TO_FLOAT | Promotion.TO_REAL,
    inplace=False,
)
def angle(self: Array) -> Values:
    """The angle from the positive real axis, in radians."""
    return np.angle(self if self.dtype.kind == "c" else self + 0)  # the sum turns -0.0 into 0.0


def _check_parts(first: Layout, second: Layout) -> None:
    require((dtypes.float32, dtypes.float64), first, second)


@pointwise(
    "complex(Tensor real, Tensor imag) -> Tensor",
    derivative={"real": lambda grad: grad.real, "imag": lambda grad: grad.imag},
    holomorphic=False,
    promotion=Promotion.TO_COMPLEX,
    check=lambda real, imag: _check_parts(real, imag),
    inplace=False,
    casts_out=False,
)
def complex_(real: Array, imag: Array) -> Values:
    """The complex numbers with these parts, which are both float32 or both float64."""
    result = np.empty(np.broadcast_shapes(real.shape, imag.shape), np.result_type(real, np.complex64))
    result.real, result.imag = real, imag  # arithmetic would mix an infinite part into the other
    return result


@pointwise(
    "polar(Tensor abs, Tensor angle) -> Tensor",
    derivative={
        "abs": lambda grad, angle: grad.real * angle.cos() + grad.imag * angle.sin(),
        "angle": lambda grad, result: grad.imag * result.real - grad.real * result.imag,
    },
    holomorphic=False,
    promotion=Promotion.TO_COMPLEX,
    check=lambda abs_, angle: _check_parts(abs_, angle),
    inplace=False,
    casts_out=False,
    autocast="float32",
)
def polar(abs_: Array, angle: Array) -> Values:
    """The complex numbers with these magnitudes and angles, which are both float32 or both float64."""
    return complex_(abs_ * np.cos(angle), abs_ * np.sin(angle))


@pointwise(
    "_conj_physical(Tensor self) -> Tensor",
    derivative={"self": lambda grad: grad.conj_physical()},
    holomorphic=False,
    out=True,
    casts_out=False,
)
def conjugate(self: Array) -> Values:
    """The complex conjugate, always in new memory."""
    return self.conj()


@composite("conj_physical(Tensor(a) self) -> Tensor(a?)", tags=[Tag.pointwise], inplace=True)
def conj_physical(self: Tensor) -> Tensor:
    """The complex conjugate, computed and not as a view. A real tensor is its own."""
    return aten._conj_physical(self) if self.is_complex() else self


@composite("conj_physical.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)", tags=[Tag.pointwise])
def conj_physical_out(self: Tensor, out: Tensor) -> Tensor:
    """The complex conjugate, written to `out`."""
    return aten._conj_physical(self, out=out)
