"""The functions of `special` that probability needs: entropy's terms, and the normal and gamma CDFs."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import extras
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Promotion, Tensor, Values, pointwise
from rushlight._operators.pointwise.exponential import log_slope
from rushlight._operators.pointwise.special import _from_libm, from_scipy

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
    scalar="ndtr(self)",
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
    if special := extras.quicker_scipy("special", self.size):
        return special.ndtri(self)
    from statistics import NormalDist

    inside, ends = NormalDist().inv_cdf, {0.0: -math.inf, 1.0: math.inf}
    return _from_libm(lambda p: inside(p) if 0 < p < 1 else ends.get(p, math.nan), self)


@pointwise(
    "special_log_ndtr(Tensor self) -> Tensor",
    derivative={"self": lambda grad, self: grad * (2 / _ROOT_TWO_PI) / aten.special_erfcx(-self / math.sqrt(2))},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    inplace=False,
)
def log_ndtr(self: Array) -> Values:
    """The logarithm of `ndtr`, accurate far into both tails."""
    return from_scipy("log_ndtr", self)


def _igamma_backward(
    grad: Tensor, self: Tensor, other: Tensor, needs: tuple[bool, bool]
) -> tuple[Tensor | None, Tensor]:
    shape, x = self.to(grad.dtype), other.to(grad.dtype)
    for_x = grad * (aten.xlogy(shape - 1, x) - x - shape.lgamma()).exp()
    return -for_x.masked_fill(x == 0, 0) * aten._standard_gamma_grad(shape, x) if needs[0] else None, for_x


@pointwise("igamma(Tensor self, Tensor other) -> Tensor", derivative={"self, other": _igamma_backward}, dtypes=FLOATS)
def igamma(self: Array, other: Array) -> Values:
    """The regularized lower incomplete gamma function: the CDF at `other` of a gamma distribution of shape `input`."""
    return from_scipy("gammainc", self, other)


@pointwise(
    "igammac(Tensor self, Tensor other) -> Tensor",
    derivative={"self, other": lambda grad, self, other, needs: _igamma_backward(-grad, self, other, needs)},
    dtypes=FLOATS,
)
def igammac(self: Array, other: Array) -> Values:
    """`1 - igamma(input, other)`, accurate where it is small."""
    # SciPy's complement is many times slower, so it is left for where the subtraction would lose digits.
    shapes, points = (each.astype(np.float64) for each in np.broadcast_arrays(self, other))
    result = np.asarray(1 - from_scipy("gammainc", shapes, points))
    is_small = result < (0.125 if self.dtype == np.float64 else 1e-6)
    result[is_small] = from_scipy("gammaincc", shapes[is_small], points[is_small])
    return result
