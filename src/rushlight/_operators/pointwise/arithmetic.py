"""Sums, products and quotients."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._operators.declare import (
    INEXACT,
    NUMBERS,
    Array,
    Layout,
    Number,
    Promotion,
    Tensor,
    Values,
    composite,
    dtype,
    pointwise,
)


def _check_alpha(common: dtype, alpha: Number) -> None:
    is_too_high = dtypes.OF_PYTHON_TYPE[type(alpha)]._category > max(common._category, dtypes.INTEGRAL)
    if is_too_high or (isinstance(alpha, bool) and common is not dtypes.bool_):
        raise RuntimeError(f"alpha cannot be a {type(alpha).__name__} for operands of dtype {common}")


def _check_subtraction(self: Layout | Number, other: Layout | Number, common: dtype, alpha: Number) -> None:
    if any(
        each.dtype is dtypes.bool_ if isinstance(each, Layout) else isinstance(each, bool) for each in (self, other)
    ):
        raise NotImplementedError(
            "subtraction with a bool tensor is not supported; use ^, logical_xor(), or ~ to invert"
        )
    _check_alpha(common, alpha)


def _scaled(grad: Tensor, alpha: Number) -> Tensor:
    return grad if alpha == 1 else grad * alpha


@pointwise(
    "add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    scalar="self + alpha * other",
    derivative={"self": lambda grad: grad, "other": _scaled},
    numbers={"Scalar": "other"},
    check=_check_alpha,
    aliases="__add__",
)
def add(self: Array, other: Array, alpha: Array) -> Values:
    """`input + alpha * other`."""
    return self + (other if alpha == 1 else alpha * other)


@pointwise(
    "sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    scalar="self - alpha * other",
    derivative={"self": lambda grad: grad, "other": lambda grad, alpha: grad * -alpha},
    numbers={"Scalar": "other"},
    check=_check_subtraction,
    aliases="subtract __sub__",
)
def sub(self: Array, other: Array, alpha: Array) -> Values:
    """`input - alpha * other`."""
    return self - (other if alpha == 1 else alpha * other)


@pointwise(
    "rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    scalar="other - alpha * self",
    derivative={"self": lambda grad, alpha: grad * -alpha, "other": lambda grad: grad},
    numbers={"Scalar": "other"},
    check=_check_subtraction,
    inplace=False,
    expose="function",
    aliases="__rsub__",
    node="RsubBackward1",
)
def rsub(self: Array, other: Array, alpha: Array) -> Values:
    """`other - alpha * input`."""
    return sub(other, self, alpha)


@pointwise(
    "mul.Tensor(Tensor self, Tensor other) -> Tensor",
    scalar="self * other",
    derivative={"self": lambda grad, other: grad * other, "other": lambda grad, self: grad * self},
    numbers={"Scalar": "other"},
    aliases="multiply __mul__",
)
def mul(self: Array, other: Array) -> Values:
    """`input * other`."""
    return self * other


@pointwise(
    "div.Tensor(Tensor self, Tensor other) -> Tensor",
    scalar="self / other",
    derivative={
        "self": lambda grad, other: grad / other,
        "other": lambda grad, self, other: -grad * (self / other / other),
    },
    numbers={"Scalar": "other"},
    promotion=Promotion.TO_FLOAT,
    aliases="divide __truediv__",
)
def div(self: Array, other: Array) -> Values:
    """`input / other`, or with a `rounding_mode` of "trunc" or "floor" that quotient rounded."""
    return self / other


@composite(
    "__rtruediv__(Tensor self, Scalar other) -> Tensor", "__rtruediv__.Tensor(Tensor self, Tensor other) -> Tensor"
)
def divide_reflected(self: Tensor, other: Tensor | Number) -> Tensor:
    """`other / self`, rounded as PyTorch rounds it."""
    return self.reciprocal() * other


@pointwise(
    "neg(Tensor self) -> Tensor",
    scalar="-self",
    derivative={"self": lambda grad: -grad},
    dtypes=NUMBERS,
    aliases="negative __neg__",
)
def neg(self: Array) -> Values:
    """`-input`."""
    return -self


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
