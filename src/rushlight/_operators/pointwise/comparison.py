"""Comparisons and other tests, whose results are masks."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._dispatch.precision import widened
from rushlight._dispatch.table import Function
from rushlight._operators.declare import (
    ALL,
    CONSTANT,
    INEXACT,
    ORDERED,
    Array,
    Promotion,
    Tag,
    Tensor,
    Values,
    composite,
    pointwise,
)


def _comparison(name: str, symbol: str, function: np.ufunc, aliases: str = "") -> None:
    def compare(self: Array, other: Array) -> Values:
        return function(self, other)

    compare.__doc__ = f"Where `input {symbol} other`, as a mask."
    pointwise(
        f"{name}.Tensor(Tensor self, Tensor other) -> Tensor",
        scalar=f"self {symbol} other",
        derivative=CONSTANT,
        numbers={"Scalar": "other"},
        promotion=Promotion.TO_BOOL,
        dtypes=ALL if symbol in ("==", "!=") else ORDERED,
        out="Tensor_out",
        aliases=f"__{name}__ {aliases}",
    )(compare)


_comparison("eq", "==", np.equal)
_comparison("ne", "!=", np.not_equal, "not_equal")
_comparison("lt", "<", np.less, "less")
_comparison("le", "<=", np.less_equal, "less_equal")
_comparison("gt", ">", np.greater, "greater")
_comparison("ge", ">=", np.greater_equal, "greater_equal")


def _test(name: str, scalar: str | None, function: Function, what: str, *, is_ordered: bool = False) -> None:
    if_negative, otherwise = function(-1), function(0)  # Of an integer, only the sign could matter.

    def test(self: Array) -> Values:
        if self.dtype.kind not in "biu":
            return function(self)
        return self < 0 if if_negative != otherwise and self.dtype.kind == "i" else otherwise

    test.__doc__ = f"Where `input` {what}, as a mask."
    pointwise(
        f"{name}(Tensor self) -> Tensor",
        scalar=scalar,
        derivative=CONSTANT,
        promotion=Promotion.TO_BOOL,
        dtypes=ORDERED if is_ordered else ALL,
        inplace=False,
        out=is_ordered,
        casts_out=False,
    )(test)


_test("isnan", "self != self", np.isnan, "is NaN, in either part if it is complex")
_test("isinf", "fabs(self) == INFINITY", np.isinf, "is infinite, in either part if it is complex")
_test("isfinite", "fabs(self) < INFINITY", np.isfinite, "is neither infinite nor NaN")
_test(
    "isreal",
    None,
    lambda x: np.imag(x) == 0 if np.iscomplexobj(x) else True,
    "has an imaginary part of zero, or none",
)
_test("isposinf", "self == INFINITY", np.isposinf, "is positive infinity", is_ordered=True)
_test("isneginf", "self == -INFINITY", np.isneginf, "is negative infinity", is_ordered=True)
_test("signbit", "copysign(1, self) < 0", np.signbit, "has its sign bit set, as -0.0 does", is_ordered=True)

_CLOSENESS = "(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False)"


@composite(f"isclose{_CLOSENESS} -> Tensor", tags=[Tag.pointwise])
def isclose(self: Tensor, other: Tensor, rtol: float, atol: float, equal_nan: bool) -> Tensor:
    """Where `abs(input - other) <= atol + rtol * abs(other)`. What is not finite is close only to its equal."""
    if self.dtype is not other.dtype:
        raise RuntimeError(f"isclose(): expected tensors of the same dtype, but got {self.dtype} and {other.dtype}")
    if not (rtol >= 0 and atol >= 0):
        raise RuntimeError(f"isclose(): expected rtol and atol to be at least zero, but got {rtol} and {atol}")
    self, other = widened(self.detach()), widened(other.detach())
    close = self == other
    if equal_nan:
        close = close | (self.isnan() & other.isnan())
    if rtol == atol == 0:
        return close
    if self.dtype not in INEXACT:
        self, other = self.to(dtypes.get_default_dtype()), other.to(dtypes.get_default_dtype())
    error = (self - other).abs()
    return close | (error.isfinite() & (error <= atol + (rtol * other).abs()))


@composite(f"allclose{_CLOSENESS} -> bool", tags=[Tag.data_dependent_output])
def allclose(self: Tensor, other: Tensor, rtol: float, atol: float, equal_nan: bool) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(self.isclose(other, rtol, atol, equal_nan).all())
