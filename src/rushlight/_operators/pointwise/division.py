"""Quotients, remainders and common divisors."""

from __future__ import annotations

import numpy as np

from rushlight._core.promotion import common_type
from rushlight._operators import aten
from rushlight._operators.declare import (
    CONSTANT,
    FLOATS,
    INEXACT,
    INTEGERS,
    REALS,
    Array,
    Number,
    Promotion,
    Tag,
    Tensor,
    Values,
    composite,
    in_float32,
    pointwise,
)
from rushlight._operators.declare.forms import no_gradient


@pointwise(
    "div.Tensor(Tensor self, Tensor other) -> Tensor",
    scalar="self / other",
    linear_in="self",
    derivative={
        "self": lambda grad, other: grad / other,
        "other": lambda grad, self, other: -grad * (self / other / other),
    },
    single_step="self",
    numbers={"Scalar": "other"},
    promotion=Promotion.TO_FLOAT,
    wraps_numbers=True,
    aliases="divide __truediv__ __div__",
)
def div(self: Array, other: Array) -> Values:
    """`input / other`, or with a `rounding_mode` of "trunc" or "floor" that quotient rounded."""
    return self / other


@composite(
    "__rtruediv__(Tensor self, Scalar other) -> Tensor",
    "__rtruediv__.Tensor(Tensor self, Tensor other) -> Tensor",
    aliases="__rdiv__",
)
@in_float32
def divide_reflected(self: Tensor, other: Tensor | Number) -> Tensor:
    """`other / self`, as a product with the reciprocal, as PyTorch has it."""
    return self.reciprocal() * other


@pointwise(
    "reciprocal(Tensor self) -> Tensor",
    scalar="1 / self",
    derivative={"self": lambda grad, result: -grad * (result * result)},
    promotion=Promotion.TO_FLOAT,
    dtypes=INEXACT,
)
def reciprocal(self: Array) -> Values:
    """`1 / input`."""
    return np.reciprocal(self)


@composite(
    "true_divide.Tensor(Tensor self, Tensor other) -> Tensor",
    "true_divide.Scalar(Tensor self, Scalar other) -> Tensor",
    tags=[Tag.pointwise],
    inplace=True,
    out=True,
    wraps_numbers=True,
)
def true_divide(self: Tensor, other: Tensor | Number) -> Tensor:
    """`input / other`, never rounded to a whole number."""
    return self / other


@composite(
    "div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor",
    "div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor",
    tags=[Tag.pointwise],
    inplace=True,
    out="out_mode",
    wraps_numbers=True,
)
def divide_and_round(self: Tensor, other: Tensor | Number, rounding_mode: str | None) -> Tensor:
    """`input / other`, rounded towards zero if `rounding_mode` is "trunc" and down if it is "floor"."""
    if rounding_mode is None:
        return self / other
    if rounding_mode == "floor":
        return self // other
    if rounding_mode == "trunc":
        return aten._trunc_divide(self, other)
    raise RuntimeError(f"div(): expected rounding_mode to be None, 'trunc' or 'floor', but got {rounding_mode!r}")


# The remainder is exact, so the quotient of the rest is a whole number but for its rounding.
_FLOORED = (
    "(rint((self - fmod(self, other)) / other) - ((other < 0 ? -fmod(self, other) : fmod(self, other)) < 0 ? 1 : 0))"
)


def _check_divisor(self: Array, other: Array) -> None:
    if other.dtype.kind != "f" and self.size and not other.all():
        raise RuntimeError("ZeroDivisionError: integers cannot be divided by zero")


@pointwise(
    "floor_divide(Tensor self, Tensor other) -> Tensor",
    scalar=(f"other == 0 ? self / other : {_FLOORED} == 0 ? copysign(0, self / other) : {_FLOORED}"),
    derivative={"self": no_gradient, "other": no_gradient},
    numbers={"Scalar": "other"},
    dtypes=REALS,
    inplace="Tensor",
    wraps_numbers=True,
    aliases="__floordiv__",
    node="DivBackward2",
)
def floor_divide(self: Array, other: Array) -> Values:
    """`input // other`: the exact quotient, rounded down."""
    _check_divisor(self, other)
    return self // other


@composite(
    "_trunc_divide(Tensor self, Tensor other) -> Tensor",
    "_trunc_divide.Scalar(Tensor self, Scalar other) -> Tensor",
    derivative={"self": no_gradient, "other": no_gradient},
    tags=[Tag.pointwise],
    node="DivBackward2",
)
def trunc_divide(self: Tensor, other: Tensor | Number) -> Tensor:
    """The quotient, rounded towards zero. That of integers is exact."""
    if common_type([self._layout_, other._layout_ if isinstance(other, Tensor) else other]) in INEXACT:
        return aten._trunc_divide_floats(self, other)
    return aten._trunc_divide_integers(self, other)


@pointwise(
    "_trunc_divide_floats(Tensor self, Tensor other) -> Tensor",
    scalar="trunc(self / other)",
    derivative=CONSTANT,
    numbers={"Scalar": "other"},
    dtypes=FLOATS,
)
def trunc_divide_floats(self: Array, other: Array) -> Values:
    """The quotient of floating-point numbers, rounded towards zero."""
    return np.trunc(self / other)


@pointwise(
    "_trunc_divide_integers(Tensor self, Tensor other) -> Tensor",
    derivative=CONSTANT,
    numbers={"Scalar": "other"},
    dtypes=INTEGERS,
)
def trunc_divide_integers(self: Array, other: Array) -> Values:
    """The quotient of integers, rounded towards zero."""
    if max(-int(self.min(initial=0)), int(self.max(initial=0))) < 2**53:  # Doubles are exact, and quicker.
        _check_divisor(self, other)
        return (self / other).astype(np.int64)
    return (self - fmod(self, other)) // other


@pointwise(
    "fmod.Tensor(Tensor self, Tensor other) -> Tensor",
    scalar="fmod(self, other)",
    derivative={"self": lambda grad: grad, "other": lambda grad, self, other: -grad * aten._trunc_divide(self, other)},
    numbers={"Scalar": "other"},
    dtypes=REALS,
    out="Tensor_out",
)
def fmod(self: Array, other: Array) -> Values:
    """The remainder that has the sign of `input`, as in C."""
    _check_divisor(self, other)
    return np.fmod(self, other)


@pointwise(
    "remainder.Tensor(Tensor self, Tensor other) -> Tensor",
    scalar="(other < 0 ? -fmod(self, other) : fmod(self, other)) < 0 ? fmod(self, other) + other : fmod(self, other)",
    derivative={"self": lambda grad: grad, "other": lambda grad, self, other: -grad * (self // other)},
    numbers={"Scalar": "other", "Scalar_Tensor": "self"},
    dtypes=REALS,
    out="Tensor_out",
    aliases="__mod__",
)
def remainder(self: Array, other: Array) -> Values:
    """`input % other`: the remainder that has the sign of `other`, as in Python."""
    rest = fmod(self, other)
    return np.where((rest != 0) & ((rest < 0) != (other < 0)), rest + other, rest)


@pointwise("gcd(Tensor self, Tensor other) -> Tensor", derivative=CONSTANT, dtypes=INTEGERS)
def gcd(self: Array, other: Array) -> Values:
    """The greatest common divisor, which is zero for two zeros."""
    return np.gcd(self, other)


@pointwise("lcm(Tensor self, Tensor other) -> Tensor", derivative=CONSTANT, dtypes=INTEGERS)
def lcm(self: Array, other: Array) -> Values:
    """The least common multiple, which is zero if either is."""
    return np.abs(np.lcm(self, other))
