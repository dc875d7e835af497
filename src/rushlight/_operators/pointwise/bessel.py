"""Bessel's and Airy's functions, which are SciPy's. Only the modified ones of the first kind have native loops.

Each derivative is a sum of neighbouring orders, so it is finite wherever the function is smooth.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Promotion, Tag, Tensor, Values, composite, in_float32, pointwise
from rushlight._operators.declare.computing import Body
from rushlight._operators.pointwise.special import from_scipy

# For SciPy's function of each kind: the weights of the orders below and above in its derivative.
_NEIGHBOURS = {"jv": (0.5, -0.5), "yv": (0.5, -0.5), "iv": (0.5, 0.5), "kv": (-0.5, -0.5)}


def _value(x: Tensor, kind: str, order: int) -> Tensor:
    if kind == "iv" and abs(order) <= 1:
        return aten.special_i1(x) if order else x.i0()
    if kind == "ive" and abs(order) <= 1:
        return aten.special_i1e(x) if order else aten.special_i0e(x)
    return aten._bessel(x, kind, order)


def _slope(x: Tensor, kind: str, order: int) -> Tensor:
    below, above = _NEIGHBOURS[kind.removesuffix("e")]
    slope = below * _value(x, kind, order - 1) + above * _value(x, kind, order + 1)
    if kind == "ive":  # scaled by exp(-|x|)
        return slope - x.sign() * _value(x, kind, order)
    return slope + _value(x, kind, order) if kind == "kve" else slope  # scaled by exp(x)


def _check_kind(kind: str) -> None:
    if kind not in (*_NEIGHBOURS, "ive", "kve"):
        raise RuntimeError(f"expected SciPy's name for a kind of Bessel function, but got {kind!r}")


@pointwise(
    "_bessel(Tensor self, str kind='jv', int order=0) -> Tensor",
    derivative={"self": lambda grad, self, kind, order: grad * _slope(self, kind, order)},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    check=_check_kind,
)
def _bessel(self: Array, kind: str, order: int) -> Values:
    """A Bessel function of any whole order."""
    if abs(order) > 1:
        return from_scipy(kind, order, self)
    values = from_scipy(kind.replace("v", str(abs(order))), self)  # SciPy's functions of one order are much quicker.
    return -values if order == -1 and kind in ("jv", "yv") else values


def _of_order(name: str, kind: str, order: int, scalar: str | None = None) -> Callable[[Body], Body]:
    return pointwise(
        f"{name}(Tensor self) -> Tensor",
        scalar=scalar,
        derivative={"self": lambda grad, self: grad * _slope(self, kind, order)},
        promotion=Promotion.TO_FLOAT,
        dtypes=FLOATS,
        inplace=not name.startswith("special_"),
    )


@_of_order("special_bessel_j0", "jv", 0)
def bessel_j0(self: Array) -> Values:
    """The Bessel function of the first kind, of order 0."""
    return from_scipy("j0", self)


@_of_order("special_bessel_j1", "jv", 1)
def bessel_j1(self: Array) -> Values:
    """The Bessel function of the first kind, of order 1."""
    return from_scipy("j1", self)


@_of_order("special_bessel_y0", "yv", 0)
def bessel_y0(self: Array) -> Values:
    """The Bessel function of the second kind, of order 0."""
    return from_scipy("y0", self)


@_of_order("special_bessel_y1", "yv", 1)
def bessel_y1(self: Array) -> Values:
    """The Bessel function of the second kind, of order 1."""
    return from_scipy("y1", self)


@_of_order("i0", "iv", 0, "i0(self)")
@_of_order("special_modified_bessel_i0", "iv", 0, "i0(self)")
def i0(self: Array) -> Values:
    """The modified Bessel function of the first kind, of order 0."""
    return np.i0(self.astype(np.float64))


@_of_order("special_i1", "iv", 1, "i1(self)")
@_of_order("special_modified_bessel_i1", "iv", 1, "i1(self)")
def i1(self: Array) -> Values:
    """The modified Bessel function of the first kind, of order 1."""
    return from_scipy("i1", self)


@_of_order("special_i0e", "ive", 0, "i0e(self)")
def i0e(self: Array) -> Values:
    """`exp(-abs(input)) * i0(input)`, which does not overflow."""
    return from_scipy("i0e", self)


@_of_order("special_i1e", "ive", 1, "i1e(self)")
def i1e(self: Array) -> Values:
    """`exp(-abs(input)) * i1(input)`, which does not overflow."""
    return from_scipy("i1e", self)


@_of_order("special_modified_bessel_k0", "kv", 0)
def k0(self: Array) -> Values:
    """The modified Bessel function of the second kind, of order 0."""
    return from_scipy("k0", self)


@_of_order("special_modified_bessel_k1", "kv", 1)
def k1(self: Array) -> Values:
    """The modified Bessel function of the second kind, of order 1."""
    return from_scipy("k1", self)


@_of_order("special_scaled_modified_bessel_k0", "kve", 0)
def k0e(self: Array) -> Values:
    """`exp(input) * modified_bessel_k0(input)`, which does not vanish."""
    return from_scipy("k0e", self)


@_of_order("special_scaled_modified_bessel_k1", "kve", 1)
def k1e(self: Array) -> Values:
    """`exp(input) * modified_bessel_k1(input)`, which does not vanish."""
    return from_scipy("k1e", self)


@composite("special_spherical_bessel_j0(Tensor x) -> Tensor", tags=[Tag.pointwise], out=True)
@in_float32
def spherical_bessel_j0(x: Tensor) -> Tensor:
    """`sin(x) / x`, which is 1 at 0, and 0 at infinity."""
    return (x.masked_fill(x.isinf(), 0) / math.pi).sinc().masked_fill(x.isinf(), 0)


@pointwise(
    "special_airy_ai(Tensor x) -> Tensor",
    derivative={"x": lambda grad, x: grad * aten._airy_ai_slope(x)},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
    inplace=False,
)
def airy_ai(x: Array) -> Values:
    """The Airy function Ai."""
    return from_scipy("airy", x)[0]


@pointwise(
    "_airy_ai_slope(Tensor x) -> Tensor",
    derivative={"x": lambda grad, x: grad * x * aten.special_airy_ai(x)},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def _airy_ai_slope(x: Array) -> Values:
    """The derivative of `airy_ai`."""
    return from_scipy("airy", x)[1]
