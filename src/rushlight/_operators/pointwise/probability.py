"""The functions of `special` that probability needs: entropy's terms, and the normal distribution's."""

from __future__ import annotations

import math

import numpy as np

from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Promotion, Values, pointwise
from rushlight._operators.pointwise.exponential import log_slope
from rushlight._operators.pointwise.special import _from_libm

_ROOT_TWO_PI = math.sqrt(2 * math.pi)


@pointwise(
    "special_entr(Tensor self) -> Tensor",
    derivative={"self": lambda grad, self: grad * -(1 + self.log())},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    inplace=False,
)
def entr(self: Array) -> Values:
    """`-input * log(input)`, which is 0 at 0, and minus infinity below."""
    return np.where(self < 0, -np.inf, np.where(self == 0, 0, -self * np.log(self)))


@pointwise(
    "special_xlog1py(Tensor self, Tensor other) -> Tensor",
    derivative={
        "self": lambda grad, self, other: aten.special_xlog1py(grad, other).masked_fill((self == 0) & (other <= -1), 0),
        "other": lambda grad, self, other: log_slope(grad * self, self, 1 + other),
    },
    numbers={"self_scalar": "self", "other_scalar": "other"},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    inplace=False,
)
def xlog1py(self: Array, other: Array) -> Values:
    """`input * log1p(other)`, but zero where `input` is zero and `other` is not NaN."""
    return np.where((self == 0) & ~np.isnan(other), 0, self * np.log1p(other))


@pointwise(
    "special_ndtr(Tensor self) -> Tensor",
    derivative={"self": lambda grad, self: grad * (-self.square() / 2).exp() / _ROOT_TWO_PI},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    inplace=False,
)
def ndtr(self: Array) -> Values:
    """The standard normal distribution's probability of a value below `input`."""
    return _from_libm(lambda x: math.erfc(-x / math.sqrt(2)) / 2, self)


@pointwise(
    "special_ndtri(Tensor self) -> Tensor",
    derivative={"self": lambda grad, result: grad * _ROOT_TWO_PI * (result.square() / 2).exp()},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    inplace=False,
)
def ndtri(self: Array) -> Values:
    """The inverse of `ndtr`."""
    from statistics import NormalDist

    inside, ends = NormalDist().inv_cdf, {0.0: -math.inf, 1.0: math.inf}
    return _from_libm(lambda p: inside(p) if 0 < p < 1 else ends.get(p, math.nan), self)
