"""Powers and roots."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.limits import check_fits
from rushlight._core.promotion import common_type
from rushlight._core.tensor import wrap_number
from rushlight._operators import aten
from rushlight._operators.declare import (
    CONSTANT,
    FLOATS,
    INEXACT,
    NUMBERS,
    Array,
    Number,
    Promotion,
    Tag,
    Tensor,
    Values,
    composite,
    pointwise,
)


@pointwise(
    "sqrt(Tensor self) -> Tensor",
    scalar="sqrt(self)",
    derivative={"self": lambda grad, result: grad / (2 * result)},
    promotion=Promotion.TO_FLOAT,
)
def sqrt(self: Array) -> Values:
    """The square root."""
    return np.sqrt(self)


@pointwise(
    "rsqrt(Tensor self) -> Tensor",
    scalar="1 / sqrt(self)",
    derivative={"self": lambda grad, result: -0.5 * grad * (result * result * result)},
    promotion=Promotion.TO_FLOAT,
)
def rsqrt(self: Array) -> Values:
    """The reciprocal of the square root."""
    return np.reciprocal(np.sqrt(self))


def _pow_backward_base(grad: Tensor, self: Tensor, exponent: Tensor | Number) -> Tensor:
    if isinstance(exponent, Tensor):
        exponent = exponent if exponent.dtype in INEXACT else exponent.to(grad.dtype)
        return aten.where(exponent == 0, 0, grad * (exponent * self.pow(exponent - 1)))
    if exponent == 0:
        return aten.zeros_like(grad)
    return grad * (exponent * (self if exponent == 2 else self.pow(exponent - 1)))


def _pow_backward_exponent(grad: Tensor, self: Tensor | Number, exponent: Tensor) -> Tensor:
    result = aten.pow(self, exponent)  # The saved one may have overflowed in half precision.
    base = self.to(result.dtype) if isinstance(self, Tensor) else result.new_full((), self)
    return grad * aten.where((base == 0) & (exponent.real >= 0), 0, result * base.log())


@pointwise(
    "pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor",
    scalar="pow(self, exponent)",
    derivative={"self": _pow_backward_base, "exponent": _pow_backward_exponent},
    numbers={"Scalar": "self"},
    dtypes=NUMBERS,
    inplace="Tensor",
    aliases="__pow__",
    modular=True,
)
def pow_(self: Array, exponent: Array) -> Values:
    """`input` to the power of `exponent`."""
    if self.dtype.kind != "i":
        return np.power(self, exponent)
    # Only 1 and -1 have a whole inverse, and for them only the exponent's parity counts.
    power = np.power(self, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent >= 0) | (np.abs(self) == 1), power, 0)


@pointwise(
    "square(Tensor self) -> Tensor",
    scalar="self * self",
    derivative={"self": lambda grad, self: grad * (2 * self)},
    promotion=Promotion.TO_NUMBER,
    node="PowBackward0",
)
def square(self: Array) -> Values:
    """`input * input`."""
    return self * self


@pointwise(
    "_cube(Tensor self) -> Tensor",
    scalar="self * self * self",
    derivative={"self": lambda grad, self: grad * (3 * self.square())},
    dtypes=NUMBERS,
)
def cube(self: Array) -> Values:
    """`input * input * input`."""
    return self * self * self


# A general power costs a logarithm and an exponential. These exponents need neither.
_QUICK_POWERS: dict[Number, Callable[[Tensor], Tensor]] = {
    0: lambda base: aten.ones_like(base),
    1: lambda base: base.clone(),
    2: lambda base: base.square(),
    3: lambda base: aten._cube(base),
    0.5: lambda base: base.sqrt(),
    -0.5: lambda base: base.rsqrt(),
    -1: lambda base: base.reciprocal(),
}


@composite(
    "pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor",
    derivative={"self": _pow_backward_base},
    tags=[Tag.pointwise],
    inplace="Scalar",
    out=True,
)
def pow_number(self: Tensor, exponent: Number) -> Tensor:
    """`input` to the power of a number."""
    if not self._layout_.is_differentiable or isinstance(exponent, complex):
        common = common_type([self._layout_, exponent])
        if common not in INEXACT:
            if exponent.real < 0:
                raise RuntimeError(f"pow(): integers cannot be raised to a negative integer power, such as {exponent}")
            check_fits(exponent, common)
        self = self.to(common)
    quick = _QUICK_POWERS.get(exponent)
    return quick(self) if quick else self.pow(wrap_number(exponent))


@composite(
    "float_power.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor",
    "float_power.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor",
    "float_power.Scalar(Scalar self, Tensor exponent) -> Tensor",
    tags=[Tag.pointwise],
    out=True,
    casts_out=False,
)
def float_power(self: Any, exponent: Any) -> Tensor:
    """`pow` in float64, or in complex128 if either operand is complex."""
    operands = (self, exponent)
    is_complex = any(each.is_complex() if isinstance(each, Tensor) else isinstance(each, complex) for each in operands)
    wide = dtypes.complex128 if is_complex else dtypes.float64
    self, exponent = (each.to(wide) if isinstance(each, Tensor) else each for each in operands)
    return aten.pow(self, exponent)


@composite(
    "float_power_.Tensor(Tensor(a!) self, Tensor exponent) -> Tensor(a!)",
    "float_power_.Scalar(Tensor(a!) self, Scalar exponent) -> Tensor(a!)",
    tags=[Tag.pointwise],
)
def float_power_(self: Tensor, exponent: Any) -> Tensor:
    """In-place version of `float_power`, for a tensor that has its dtype already."""
    if self.dtype not in (dtypes.float64, dtypes.complex128):
        raise RuntimeError(f"float_power_(): expected float64 or complex128, but got {self.dtype}")
    return self.pow_(exponent)


# Beyond this exponent every number overflows or vanishes.
_WIDEST_EXPONENT = 4096


@pointwise(
    "ldexp.Tensor(Tensor self, Tensor other) -> Tensor",
    derivative={
        "self": lambda grad, other: grad.ldexp(other),
        "other": lambda grad, self, other: (grad * self * math.log(2)).ldexp(other),
    },
    promotion=Promotion.TO_FLOAT,
    keeps_order=False,
)
def ldexp(self: Array, other: Array) -> Values:
    """`input * 2 ** other`, which is exact for a whole exponent."""
    if self.dtype.kind == "c":
        return self * np.exp2(other)
    if ((whole := other.astype(np.int32)) == other).all() and (np.abs(other) <= _WIDEST_EXPONENT).all():
        return np.ldexp(self, whole)
    whole = np.where(np.isfinite(other), np.clip(np.trunc(other), -_WIDEST_EXPONENT, _WIDEST_EXPONENT), 0)
    return np.ldexp(self, whole.astype(np.int32)) * np.exp2(np.where(np.isfinite(other), np.modf(other)[0], other))


@pointwise(
    "_mantissa(Tensor self) -> Tensor",
    scalar="mantissa(self)",
    derivative={"self": lambda grad, self: grad.ldexp(-aten._binary_exponent(self))},
    dtypes=FLOATS,
)
def _mantissa(self: Array) -> Values:
    """The mantissa that `frexp` gives."""
    return np.frexp(self)[0]


@pointwise(
    "_binary_exponent(Tensor self) -> Tensor", scalar="binary_exponent(self)", derivative=CONSTANT, dtypes=FLOATS
)
def _binary_exponent(self: Array) -> Values:
    """The exponent that `frexp` gives, in the input's dtype."""
    return np.frexp(self)[1]


@composite("frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)", out="Tensor_out")
def frexp(self: Tensor) -> tuple[Tensor, Tensor]:
    """A mantissa whose size is in [0.5, 1), and an int32 exponent, of which `ldexp` gives the input back."""
    return aten._mantissa(self), aten._binary_exponent(self).int()
