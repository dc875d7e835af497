"""Exponentials and logarithms."""

from __future__ import annotations

import math

import numpy as np

from rushlight._operators import aten
from rushlight._operators.declare import (
    FLOATS,
    INEXACT,
    Array,
    Promotion,
    Tensor,
    Values,
    pointwise,
)

_LN2, _LN10 = math.log(2), math.log(10)


@pointwise(
    "exp(Tensor self) -> Tensor",
    scalar="exp(self)",
    derivative={"self": lambda grad, result: grad * result},
    promotion=Promotion.TO_FLOAT,
    single_step=True,
)
def exp(self: Array) -> Values:
    """e to the power of each element."""
    return np.exp(self)


@pointwise(
    "log(Tensor self) -> Tensor",
    scalar="log(self)",
    derivative={"self": lambda grad, self: grad / self},
    promotion=Promotion.TO_FLOAT,
    single_step=True,
)
def log(self: Array) -> Values:
    """The natural logarithm."""
    return np.log(self)


@pointwise(
    "exp2(Tensor self) -> Tensor",
    scalar="exp2(self)",
    derivative={"self": lambda grad, result: grad * result * _LN2},
    promotion=Promotion.TO_FLOAT,
)
def exp2(self: Array) -> Values:
    """2 to the power of each element."""
    return np.exp2(self)


@pointwise(
    "expm1(Tensor self) -> Tensor",
    scalar="expm1(self)",
    derivative={"self": lambda grad, result: grad * (result + 1)},
    promotion=Promotion.TO_FLOAT,
)
def expm1(self: Array) -> Values:
    """`exp(input) - 1`, accurate near zero."""
    return np.expm1(self)


@pointwise(
    "log2(Tensor self) -> Tensor",
    scalar="log2(self)",
    derivative={"self": lambda grad, self: grad / (self * _LN2)},
    promotion=Promotion.TO_FLOAT,
)
def log2(self: Array) -> Values:
    """The logarithm to base 2."""
    return np.log2(self)


@pointwise(
    "log10(Tensor self) -> Tensor",
    scalar="log10(self)",
    derivative={"self": lambda grad, self: grad / (self * _LN10)},
    promotion=Promotion.TO_FLOAT,
)
def log10(self: Array) -> Values:
    """The logarithm to base 10."""
    return np.log10(self)


@pointwise(
    "log1p(Tensor self) -> Tensor",
    scalar="log1p(self)",
    derivative={"self": lambda grad, self: grad / (1 + self)},
    promotion=Promotion.TO_FLOAT,
)
def log1p(self: Array) -> Values:
    """`log(1 + input)`, accurate near zero."""
    if self.dtype.kind != "c":
        return np.log1p(self)
    x, y = self.real, self.imag  # NumPy's complex version loses the real part near zero
    near = np.log1p(x * (2 + x) + y * y) / 2 + 1j * np.arctan2(y, 1 + x)
    return np.where(np.abs(self) < 0.5, near, np.log(1 + self))


def _share(own: Tensor, other: Tensor, log_base: float = 1) -> Tensor:
    """The part that one of two exponentials has of their sum. An impossible event has none, even beside another."""
    lead = (own - other).masked_fill(own.real == -math.inf, -math.inf)
    return (lead if log_base == 1 else lead * log_base).sigmoid()


@pointwise(
    "logaddexp(Tensor self, Tensor other) -> Tensor",
    scalar=f"self == other ? self + {_LN2} : (self > other ? self : other) + log1p(exp(-fabs(self - other)))",
    derivative={
        "self": lambda grad, self, other: grad * _share(self, other),
        "other": lambda grad, self, other: grad * _share(other, self),
    },
    dtypes=INEXACT,
    inplace=False,
)
def logaddexp(self: Array, other: Array) -> Values:
    """`log(exp(input) + exp(other))`, with no overflow on the way."""
    if self.dtype.kind != "c":
        return np.logaddexp(self, other)
    is_first = self.real > other.real
    high, low = np.where(is_first, self, other), np.where(is_first, other, self)
    return np.where(low.real == -np.inf, high, high + log1p(np.exp(low - high)))


@pointwise(
    "logaddexp2(Tensor self, Tensor other) -> Tensor",
    scalar=f"self == other ? self + 1 : (self > other ? self : other) + log1p(exp2(-fabs(self - other))) / {_LN2}",
    derivative={
        "self": lambda grad, self, other: grad * _share(self, other, _LN2),
        "other": lambda grad, self, other: grad * _share(other, self, _LN2),
    },
    dtypes=FLOATS,
    inplace=False,
)
def logaddexp2(self: Array, other: Array) -> Values:
    """`log2(2**input + 2**other)`, with no overflow on the way."""
    return np.logaddexp2(self, other)


def log_slope(numerator: Tensor, weight: Tensor, argument: Tensor) -> Tensor:
    """`numerator / argument`, for the gradient of `weight * log(argument)`. Where both are zero there is none."""
    return numerator / argument.masked_fill((weight == 0) & (argument == 0), 1)


@pointwise(
    "_weighted_log(Tensor self, Tensor logarithm) -> Tensor",
    scalar="(self == 0) & (fabs(logarithm) == INFINITY) ? 0 : self * logarithm",
    derivative={
        "self": lambda grad, self, logarithm: grad * logarithm.masked_fill((self == 0) & logarithm.isinf(), 0),
        "logarithm": lambda grad, self: grad * self,
    },
    dtypes=FLOATS,
)
def weighted_log(self: Array, logarithm: Array) -> Values:
    """A probability times a logarithm. An event that cannot happen adds nothing, though its logarithm be infinite."""
    return np.where((self == 0) & np.isinf(logarithm), 0, self * logarithm)


@pointwise(
    "xlogy.Tensor(Tensor self, Tensor other) -> Tensor",
    scalar="(self == 0) & (other == other) ? 0 : self * log(other)",
    derivative={
        "self": lambda grad, self, other: grad.xlogy(other).masked_fill((self == 0) & (other <= 0), 0),
        "other": lambda grad, self, other: log_slope(grad * self, self, other),
    },
    numbers={"Scalar_Self": "self", "Scalar_Other": "other"},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    out="OutTensor",
)
def xlogy(self: Array, other: Array) -> Values:
    """`input * log(other)`, but zero where `input` is zero and `other` is not NaN."""
    return np.where((self == 0) & ~np.isnan(other), 0, self * np.log(other))


def _logit_backward(grad: Tensor, self: Tensor, eps: float | None) -> Tensor:
    margin, outside = (0.0, math.nan) if eps is None or eps < 0 else (eps, 0.0)
    return aten.where((self < margin) | (self > 1 - margin), outside, grad / (self * (1 - self)))


_PROBABILITY = "(eps < 0 ? self : self < eps ? eps : self > 1 - eps ? 1 - eps : self)"


@pointwise(
    "logit(Tensor self, float? eps=None) -> Tensor",
    scalar={"": "log(self / (1 - self))", "eps": f"log({_PROBABILITY} / (1 - {_PROBABILITY}))"},
    derivative={"self": _logit_backward},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def logit(self: Array, eps: Array | None) -> Values:
    """The inverse of `sigmoid`, `log(input / (1 - input))`. With `eps`, `input` is first kept that far from 0 and 1."""
    if eps is not None and eps >= 0:
        self = np.where(self < eps, eps, np.where(self > 1 - eps, 1 - eps, self))
    return np.log(self / (1 - self))
