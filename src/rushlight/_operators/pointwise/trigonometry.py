"""Circular and hyperbolic functions, and their inverses. `tanh` is with the activations."""

from __future__ import annotations

import math

import numpy as np

from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Promotion, Tensor, Values, pointwise


@pointwise(
    "sin(Tensor self) -> Tensor",
    scalar="sin(self)",
    derivative={"self": lambda grad, self: grad * self.cos()},
    promotion=Promotion.TO_FLOAT,
)
def sin(self: Array) -> Values:
    """The sine of an angle in radians."""
    return np.sin(self)


@pointwise(
    "cos(Tensor self) -> Tensor",
    scalar="cos(self)",
    derivative={"self": lambda grad, self: grad * -self.sin()},
    promotion=Promotion.TO_FLOAT,
)
def cos(self: Array) -> Values:
    """The cosine of an angle in radians."""
    return np.cos(self)


@pointwise(
    "tan(Tensor self) -> Tensor",
    scalar="tan(self)",
    derivative={"self": lambda grad, result: grad * (1 + result * result)},
    promotion=Promotion.TO_FLOAT,
)
def tan(self: Array) -> Values:
    """The tangent of an angle in radians."""
    return np.tan(self)


@pointwise(
    "asin(Tensor self) -> Tensor",
    scalar="asin(self)",
    derivative={"self": lambda grad, self: grad * (1 - self * self).rsqrt()},
    promotion=Promotion.TO_FLOAT,
    aliases="arcsin",
)
def asin(self: Array) -> Values:
    """The inverse sine, in radians."""
    return np.arcsin(self)


@pointwise(
    "acos(Tensor self) -> Tensor",
    scalar="acos(self)",
    derivative={"self": lambda grad, self: -grad * (1 - self * self).rsqrt()},
    promotion=Promotion.TO_FLOAT,
    aliases="arccos",
)
def acos(self: Array) -> Values:
    """The inverse cosine, in radians."""
    return np.arccos(self)


@pointwise(
    "atan(Tensor self) -> Tensor",
    scalar="atan(self)",
    derivative={"self": lambda grad, self: grad / (1 + self * self)},
    promotion=Promotion.TO_FLOAT,
    aliases="arctan",
)
def atan(self: Array) -> Values:
    """The inverse tangent, in radians."""
    return np.arctan(self)


@pointwise(
    "sinh(Tensor self) -> Tensor",
    scalar="sinh(self)",
    derivative={"self": lambda grad, self: grad * self.cosh()},
    promotion=Promotion.TO_FLOAT,
)
def sinh(self: Array) -> Values:
    """The hyperbolic sine."""
    return np.sinh(self)


@pointwise(
    "cosh(Tensor self) -> Tensor",
    scalar="cosh(self)",
    derivative={"self": lambda grad, self: grad * self.sinh()},
    promotion=Promotion.TO_FLOAT,
)
def cosh(self: Array) -> Values:
    """The hyperbolic cosine."""
    return np.cosh(self)


@pointwise(
    "asinh(Tensor self) -> Tensor",
    scalar="asinh(self)",
    derivative={"self": lambda grad, self: grad * (1 + self * self).rsqrt()},
    promotion=Promotion.TO_FLOAT,
    aliases="arcsinh",
)
def asinh(self: Array) -> Values:
    """The inverse hyperbolic sine."""
    return np.arcsinh(self)


def _acosh_backward(grad: Tensor, self: Tensor) -> Tensor:
    if self.is_complex():  # the root of the product would be on the other branch in the left half-plane
        return grad * ((self + 1).rsqrt() * (self - 1).rsqrt())
    return grad * (self * self - 1).rsqrt()


@pointwise(
    "acosh(Tensor self) -> Tensor",
    scalar="acosh(self)",
    derivative={"self": _acosh_backward},
    promotion=Promotion.TO_FLOAT,
    aliases="arccosh",
)
def acosh(self: Array) -> Values:
    """The inverse hyperbolic cosine."""
    return np.arccosh(self)


@pointwise(
    "atanh(Tensor self) -> Tensor",
    scalar="atanh(self)",
    derivative={"self": lambda grad, self: grad / (1 - self * self)},
    promotion=Promotion.TO_FLOAT,
    aliases="arctanh",
)
def atanh(self: Array) -> Values:
    """The inverse hyperbolic tangent."""
    return np.arctanh(self)


def _over_squared_radius(side: Tensor, other_side: Tensor) -> Tensor:
    squared = side * side + other_side * other_side
    return side / squared.masked_fill(squared == 0, math.inf)


@pointwise(
    "atan2(Tensor self, Tensor other) -> Tensor",
    scalar="atan2(self, other)",
    derivative={
        "self": lambda grad, self, other: grad * _over_squared_radius(other.to(grad.dtype), self.to(grad.dtype)),
        "other": lambda grad, self, other: -grad * _over_squared_radius(self.to(grad.dtype), other.to(grad.dtype)),
    },
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    aliases="arctan2",
)
def atan2(self: Array, other: Array) -> Values:
    """The angle of the point whose x is `other` and whose y is `input`, between -pi and pi."""
    return np.arctan2(self, other)


@pointwise(
    "hypot(Tensor self, Tensor other) -> Tensor",
    scalar="hypot(self, other)",
    derivative={
        "self": lambda grad, self, result: grad * (self / result),
        "other": lambda grad, other, result: grad * (other / result),
    },
    dtypes=FLOATS,
)
def hypot(self: Array, other: Array) -> Values:
    """`sqrt(input**2 + other**2)`, with no overflow on the way."""
    return np.hypot(self, other)


def _sinc_backward(grad: Tensor, self: Tensor) -> Tensor:
    # Near zero the closed form cancels to nothing, so its Taylor series stands in.
    turn = math.pi * self
    is_small = turn.abs() < 0.1
    near, far = aten.where(is_small, turn, 0), aten.where(is_small, 1, turn)
    square = near * near
    series = near * (-1 / 3 + square * (1 / 30 + square * (-1 / 840 + square / 45360)))
    return grad * (math.pi * aten.where(is_small, series, (far.cos() - far.sin() / far) / far))


@pointwise(
    "sinc(Tensor self) -> Tensor",
    scalar=f"self == 0 ? 1 : sin({math.pi} * self) / ({math.pi} * self)",
    derivative={"self": _sinc_backward},
    promotion=Promotion.TO_FLOAT,
)
def sinc(self: Array) -> Values:
    """`sin(pi * input) / (pi * input)`, and 1 at zero."""
    turn = math.pi * self
    return np.where(self == 0, 1, np.sin(turn) / turn)


_DEGREE, _RADIAN = math.pi / 180, 180 / math.pi


@pointwise(
    "deg2rad(Tensor self) -> Tensor",
    scalar=f"self * {_DEGREE}",
    derivative={"self": lambda grad: grad.deg2rad()},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def deg2rad(self: Array) -> Values:
    """Degrees as radians."""
    return self * _DEGREE


@pointwise(
    "rad2deg(Tensor self) -> Tensor",
    scalar=f"self * {_RADIAN}",
    derivative={"self": lambda grad: grad.rad2deg()},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def rad2deg(self: Array) -> Values:
    """Radians as degrees."""
    return self * _RADIAN
