"""Sums and products."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._operators.declare import (
    INEXACT,
    NUMBERS,
    Array,
    Layout,
    Number,
    Tag,
    Tensor,
    Values,
    composite,
    dtype,
    pointwise,
    require,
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
    single_step=True,
    numbers={"Scalar": "other"},
    check=_check_alpha,
    wraps_numbers=True,
    aliases="__add__",
    modular=True,
)
def add(self: Array, other: Array, alpha: Array) -> Values:
    """`input + alpha * other`."""
    return self + (other if alpha == 1 else alpha * other)


@pointwise(
    "sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    scalar="self - alpha * other",
    derivative={"self": lambda grad: grad, "other": lambda grad, alpha: grad * -alpha},
    single_step=True,
    numbers={"Scalar": "other"},
    check=_check_subtraction,
    wraps_numbers=True,
    aliases="subtract __sub__",
    modular=True,
)
def sub(self: Array, other: Array, alpha: Array) -> Values:
    """`input - alpha * other`."""
    return self - (other if alpha == 1 else alpha * other)


@pointwise(
    "rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    scalar="other - alpha * self",
    derivative={"self": lambda grad, alpha: grad * -alpha, "other": lambda grad: grad},
    single_step=True,
    numbers={"Scalar": "other"},
    promotes="other self",  # the first has the most say in the result's strides
    check=_check_subtraction,
    inplace=False,
    out=False,
    expose="function",
    aliases="__rsub__",
    node="RsubBackward1",
    modular=True,
)
def rsub(self: Array, other: Array, alpha: Array) -> Values:
    """`other - alpha * input`."""
    return sub(other, self, alpha)


@pointwise(
    "mul.Tensor(Tensor self, Tensor other) -> Tensor",
    scalar="self * other",
    linear_in="self other",
    derivative={"self": lambda grad, other: grad * other, "other": lambda grad, self: grad * self},
    single_step=True,
    numbers={"Scalar": "other"},
    wraps_numbers=True,
    aliases="multiply __mul__",
    modular=True,
)
def mul(self: Array, other: Array) -> Values:
    """`input * other`."""
    return self * other


@pointwise(
    "neg(Tensor self) -> Tensor",
    scalar="-self",
    linear_in="self",
    derivative={"self": lambda grad: -grad},
    single_step=True,
    dtypes=NUMBERS,
    aliases="negative __neg__",
    casts_out=False,
)
def neg(self: Array) -> Values:
    """`-input`."""
    return -self


@composite("positive(Tensor(a) self) -> Tensor(a)", aliases="__pos__", tags=[Tag.pointwise])
def positive(self: Tensor) -> Tensor:
    """`+input`, which is the tensor itself."""
    if self.dtype is dtypes.bool_:
        raise RuntimeError("positive(): expected a tensor of numbers, but got a bool tensor")
    return self


@pointwise(
    "addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor",
    scalar="self + value * tensor1 * tensor2",
    derivative={
        "self": lambda grad: grad,
        "tensor1": lambda grad, tensor2, value: grad * _scaled(tensor2, value),
        "tensor2": lambda grad, tensor1, value: grad * _scaled(tensor1, value),
    },
    dtypes=NUMBERS,
    modular=True,
)
def addcmul(self: Array, tensor1: Array, tensor2: Array, value: Array) -> Values:
    """`input + value * tensor1 * tensor2`."""
    return self + value * tensor1 * tensor2


def _check_addcdiv(tensor1: Layout, tensor2: Layout) -> None:
    if tensor1.dtype not in INEXACT and tensor2.dtype not in INEXACT:
        raise RuntimeError(
            f"expected a floating-point or complex dividend or divisor, but got {tensor1.dtype} and {tensor2.dtype}"
        )


@pointwise(
    "addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor",
    scalar="self + value * tensor1 / tensor2",
    derivative={
        "self": lambda grad: grad,
        "tensor1": lambda grad, tensor2, value: grad * (value / tensor2),
        "tensor2": lambda grad, tensor1, tensor2, value: -grad * (_scaled(tensor1, value) / tensor2.square()),
    },
    dtypes=INEXACT,
    check=_check_addcdiv,
)
def addcdiv(self: Array, tensor1: Array, tensor2: Array, value: Array) -> Values:
    """`input + value * tensor1 / tensor2`."""
    return self + value * tensor1 / tensor2


def _check_lerp(self: Layout, end: Layout, weight: Layout | Number) -> None:
    require(INEXACT, self, end, weight if isinstance(weight, Layout) and weight.ndim else None)
    if isinstance(weight, complex) and not self.dtype.is_complex:
        raise RuntimeError(f"expected a real weight for tensors of {self.dtype}, but got a complex one")


@pointwise(
    "lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor",
    scalar="fabs(weight) < 0.5 ? self + weight * (end - self) : end - (end - self) * (1 - weight)",
    derivative={
        "self": lambda grad, weight: grad * (1 - weight),
        "end": lambda grad, weight: grad * weight,
        "weight": lambda grad, self, end: grad * (end - self),
    },
    numbers={"Scalar": "weight"},
    dtypes=INEXACT,
    check=_check_lerp,
    out="Tensor_out",
)
def lerp(self: Array, end: Array, weight: Array) -> Values:
    """`input + weight * (end - input)`, measured from the nearer end so that weights of 0 and 1 are exact."""
    span = end - self
    return np.where(np.abs(weight) < 0.5, self + weight * span, end - span * (1 - weight))


# The factor once came before the tensors that it scales, as in `p.add_(-lr, grad)`, and many programs still say so.
@composite("add.deprecated(Tensor self, Scalar alpha, Tensor other) -> Tensor", inplace=True)
def add_factor_first(self: Tensor, alpha: Number, other: Tensor) -> Tensor:
    return self.add(other, alpha=alpha)


@composite("sub.deprecated(Tensor self, Scalar alpha, Tensor other) -> Tensor", inplace=True)
def sub_factor_first(self: Tensor, alpha: Number, other: Tensor) -> Tensor:
    return self.sub(other, alpha=alpha)


@composite("addcmul.deprecated(Tensor self, Scalar value, Tensor tensor1, Tensor tensor2) -> Tensor", inplace=True)
def addcmul_factor_first(self: Tensor, value: Number, tensor1: Tensor, tensor2: Tensor) -> Tensor:
    return self.addcmul(tensor1, tensor2, value=value)


@composite("addcdiv.deprecated(Tensor self, Scalar value, Tensor tensor1, Tensor tensor2) -> Tensor", inplace=True)
def addcdiv_factor_first(self: Tensor, value: Number, tensor1: Tensor, tensor2: Tensor) -> Tensor:
    return self.addcdiv(tensor1, tensor2, value=value)
