"""The error functions and the gamma family, none of which NumPy has. They are calculated in float64."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from rushlight._core import dtypes, extras
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Promotion, Tag, Tensor, Values, composite, in_float32, pointwise

_ERF_SLOPE = 2 / math.sqrt(math.pi)

# Chebyshev interpolants of erfinv(x) / x, highest power first, within 3e-8. With w = -log(1 - x * x),
# the first is in w - 3 up to w = 6.25, and the second in sqrt(w) - 4 beyond.
_ERFINV_MIDDLE = (
    *(2.35752598e-12, 6.64436001e-10, -5.49539842e-09, -1.9188178e-08, 4.48224677e-07, -1.76933116e-06),
    *(-1.27061457e-05, 0.000195107589, -0.000836200889, -0.00573817228, 0.241630413, 1.62354201),
)
_ERFINV_TAIL = (
    *(-1.87748988e-07, 8.85322899e-07, 5.95256397e-07, -1.08713631e-05, 2.60308348e-05, -3.2508722e-05),
    *(4.63069613e-05, -0.000115755183, 0.000326283824, -0.000870348109, 0.00125872359, 1.00949344, 3.83978384),
)

# The asymptotic series of the gamma family reach float64's precision with these Bernoulli numbers,
# once the recurrence has moved the argument this far to the right.
_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
_SHIFT = 12


def _from_libm(function: Callable[[float], float], values: Array) -> Array:
    return np.asarray(np.frompyfunc(function, 1, 1)(values), values.dtype)


def from_scipy(name: str, *arguments: object) -> Values:
    return getattr(extras.scipy("special", f"the special function {name}"), name)(*arguments)


@pointwise(
    "special_erfcx(Tensor self) -> Tensor",
    derivative={"self": lambda grad, self, result: grad * (2 * self * result - _ERF_SLOPE)},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    inplace=False,
)
def erfcx(self: Array) -> Values:
    """`exp(input ** 2) * erfc(input)`, which does not vanish."""
    return from_scipy("erfcx", self)


@pointwise(
    "erfc(Tensor self) -> Tensor",
    scalar="erfc(self)",
    derivative={"self": lambda grad, self: grad * (-_ERF_SLOPE * (-self.square()).exp())},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def erfc(self: Array) -> Values:
    """`1 - erf(input)`, accurate where it is small."""
    return _from_libm(math.erfc, self)


@pointwise(
    "erfinv(Tensor self) -> Tensor",
    scalar="erfinv(self)",
    derivative={"self": lambda grad, result: grad * (result.square().exp() / _ERF_SLOPE)},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def erfinv(self: Array) -> Values:
    """The inverse of the error function."""
    x = np.abs(self.astype(np.float64))
    w = np.asarray(-np.log((1 - x) * (1 + x)))
    pieces = [lambda w: np.polyval(_ERFINV_MIDDLE, w - 3), lambda w: np.polyval(_ERFINV_TAIL, np.sqrt(w) - 4)]
    y = x * np.piecewise(w, [w < 6.25], pieces)
    if self.dtype == np.float64:  # one step of Halley's method gives the remaining digits
        excess = np.where(x < 0.5, _from_libm(math.erf, y) - x, 1 - x - _from_libm(math.erfc, y))
        step = excess * np.exp(y * y) / _ERF_SLOPE
        y = y - step / (1 + y * step)
    return np.copysign(np.where(x == 1, np.inf, y), self)


def _log_gamma_of_positive(x: Array) -> Values:
    is_small = x < _SHIFT
    z = np.where(is_small, x + _SHIFT, x)
    skipped = np.where(is_small, math.prod(x + step for step in range(_SHIFT)), 1)
    series = np.polyval([number / (k * (k - 1)) for k, number in reversed(_BERNOULLI.items())], 1 / (z * z)) / z
    stirling = (z - 0.5) * (np.log(z) - 1) + (math.log(2 * math.pi) - 1) / 2 + series
    return np.where((x == 1) | (x == 2), 0, stirling - np.log(skipped))


@pointwise(
    "lgamma(Tensor self) -> Tensor",
    scalar="lgamma(self)",
    derivative={"self": lambda grad, self: grad * self.digamma()},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def lgamma(self: Array) -> Values:
    """The logarithm of the gamma function's absolute value."""
    x = self.astype(np.float64)
    result = _log_gamma_of_positive(np.where(x < 0, 1 - x, x))
    if (x < 0).any():
        sine = np.abs(np.sin(np.pi * (x - np.rint(x))))
        result = np.where(x < 0, math.log(math.pi) - np.log(sine) - result, result)
    return np.where(np.isinf(x), np.inf, result)


def _polygamma_of_positive(n: int, x: Array) -> Values:
    """A multiple of the Hurwitz zeta function, summed by the Euler-Maclaurin formula."""
    z = x + _SHIFT
    weights = [number * (math.comb(n + k - 1, n) / k) for k, number in reversed(_BERNOULLI.items())]
    zeta = (1 / z) ** (n + 1) * (0.5 + np.polyval(weights, 1 / (z * z)) / z) + ((1 / z) ** n / n if n else -np.log(z))
    for step in reversed(range(_SHIFT)):
        zeta += (1 / (x + step)) ** (n + 1)
    return (-1) ** (n + 1) * float(math.factorial(n)) * zeta


def _cotangent_derivative(n: int, x: Array) -> Values:
    """The nth derivative of `pi * cot(pi * x)`, which is a polynomial in the cotangent."""
    offset = x - np.rint(x)
    cotangent = np.where(
        np.abs(offset) < 0.25, 1 / np.tan(np.pi * offset), np.tan(np.pi * (np.copysign(0.5, offset) - offset))
    )
    polynomial = np.array([np.pi, 0])
    for _ in range(n):
        polynomial = np.convolve(np.polyder(polynomial), [-np.pi, 0, -np.pi])
    return np.polyval(polynomial, cotangent)


def _check_order(n: int) -> None:
    if not 0 <= n <= 170:  # beyond that, n! overflows
        raise RuntimeError(f"expected n to be from 0 to 170, but got {n}")


@pointwise(
    "_polygamma(Tensor self, int n) -> Tensor",
    derivative={"self": lambda grad, self, n: grad * self.polygamma(n + 1)},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    check=_check_order,
    inplace=True,
)
def polygamma_kernel(self: Array, n: int) -> Values:
    """`polygamma`, with the tensor first."""
    x = self.astype(np.float64)
    result = _polygamma_of_positive(n, np.where(x < 0, 1 - x, x))
    if (x < 0).any():
        result = np.where(x < 0, (-1) ** n * result - _cotangent_derivative(n, x), result)
    if n == 0:
        return np.where(x == 0, -1 / x, np.where((x < 0) & (x == np.rint(x)), np.nan, result))
    return np.where((x <= 0) & (x - np.rint(x) == 0), (-1) ** (n + 1) * np.inf, result)


@composite("polygamma(int n, Tensor self) -> Tensor", tags=[Tag.pointwise], out=True)
def polygamma(n: int, self: Tensor) -> Tensor:
    """The nth derivative of `digamma`."""
    return aten._polygamma(self, n)


@composite("polygamma_(Tensor(a!) self, int n) -> Tensor(a!)", tags=[Tag.pointwise])
def polygamma_(self: Tensor, n: int) -> Tensor:
    """In-place version of `polygamma`."""
    return aten._polygamma_(self, n)


@pointwise(
    "digamma(Tensor self) -> Tensor",
    scalar="digamma(self)",
    derivative={"self": lambda grad, self: grad * self.polygamma(1)},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def digamma(self: Array) -> Values:
    """The derivative of `lgamma`."""
    return polygamma_kernel(self, 0)


@composite("mvlgamma(Tensor self, int p) -> Tensor", tags=[Tag.pointwise], inplace=True, out=True)
@in_float32
def mvlgamma(self: Tensor, p: int) -> Tensor:
    """The logarithm of the multivariate gamma function of dimension `p`, for inputs above `(p - 1) / 2`."""
    if p < 1 or self.dtype is dtypes.bool_:
        raise RuntimeError(f"mvlgamma(): expected numbers and p >= 1, but got {self.dtype} and p={p}")
    terms = ((self - step / 2).lgamma() for step in range(1, p))
    return (sum(terms, self.lgamma()) + p * (p - 1) / 4 * math.log(math.pi)).contiguous()


@pointwise(
    "special_zeta(Tensor self, Tensor other) -> Tensor",
    derivative={"other": lambda grad, self, other: grad * -self * aten.special_zeta(self + 1, other)},
    numbers={"self_scalar": "self", "other_scalar": "other"},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    inplace=False,
)
def zeta(self: Array, other: Array) -> Values:
    """The Hurwitz zeta function: the sum over `k >= 0` of `(k + other) ** -input`. Only `other` has a derivative."""
    return from_scipy("zeta", self, other)
