"""Powers, exponentials and logarithms."""

from __future__ import annotations

import numpy as np

from rushlight._operators import aten
from rushlight._operators.declare import (
    NUMBERS,
    Array,
    Number,
    Promotion,
    Tensor,
    Values,
    pointwise,
)


@pointwise(
    "exp(Tensor self) -> Tensor",
    scalar="exp(self)",
    derivative={"self": lambda grad, result: grad * result},
    promotion=Promotion.TO_FLOAT,
)
def exp(self: Array) -> Values:
    """e to the power of each element."""
    return np.exp(self)


@pointwise(
    "log(Tensor self) -> Tensor",
    scalar="log(self)",
    derivative={"self": lambda grad, self: grad / self},
    promotion=Promotion.TO_FLOAT,
)
def log(self: Array) -> Values:
    """The natural logarithm."""
    return np.log(self)


@pointwise(
    "sqrt(Tensor self) -> Tensor",
    scalar="sqrt(self)",
    derivative={"self": lambda grad, result: grad / (2 * result)},
    promotion=Promotion.TO_FLOAT,
)
def sqrt(self: Array) -> Values:
    """The square root."""
    return np.sqrt(self)


@pointwise(
    "rsqrt(Tensor self) -> Tensor",
    scalar="1 / sqrt(self)",
    derivative={"self": lambda grad, result: -0.5 * grad * (result * result * result)},
    promotion=Promotion.TO_FLOAT,
)
def rsqrt(self: Array) -> Values:
    """The reciprocal of the square root."""
    return np.reciprocal(np.sqrt(self))


def _pow_backward_base(grad: Tensor, self: Tensor, exponent: Tensor | Number) -> Tensor:
    if isinstance(exponent, Tensor):
        return aten.where(exponent == 0, 0, grad * (exponent * self.pow(exponent - 1)))
    return (
        aten.zeros_like(grad)
        if exponent == 0
        else grad * (exponent * (self if exponent == 2 else self.pow(exponent - 1)))
    )


def _pow_backward_exponent(grad: Tensor, self: Tensor | Number, exponent: Tensor, result: Tensor) -> Tensor:
    base = self.to(result.dtype) if isinstance(self, Tensor) else result.new_full((), self)
    return grad * aten.where((base == 0) & (exponent.real >= 0), 0, result * base.log())


@pointwise(
    "pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor",
    scalar="pow(self, exponent)",
    derivative={"self": _pow_backward_base, "exponent": _pow_backward_exponent},
    numbers={"Tensor_Scalar": "exponent", "Scalar": "self"},
    dtypes=NUMBERS,
    inplace="Tensor",
    aliases="__pow__",
)
def pow_(self: Array, exponent: Array) -> Values:
    """`input` to the power of `exponent`."""
    if self.dtype.kind != "i":
        return np.power(self, exponent)
    inverse_is_whole = np.abs(self) == 1
    return np.where((exponent >= 0) | inverse_is_whole, np.power(self, np.abs(exponent)), 0)


@pointwise(
    "square(Tensor self) -> Tensor",
    scalar="self * self",
    derivative={"self": lambda grad, self: grad * (2 * self)},
    dtypes=NUMBERS,
    node="PowBackward0",
)
def square(self: Array) -> Values:
    """`input * input`."""
    return self * self
