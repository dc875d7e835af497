"""Magnitudes, signs and conjugates."""

from __future__ import annotations

import numpy as np

from rushlight._operators import aten
from rushlight._operators.declare import NUMBERS, Array, Promotion, Tensor, Values, pointwise


@pointwise(
    "abs(Tensor self) -> Tensor",
    scalar="fabs(self)",
    derivative={"self": lambda grad, self: grad * self.sgn()},
    promotion=Promotion.TO_REAL,
    dtypes=NUMBERS,
    aliases="absolute __abs__",
)
def abs_(self: Array) -> Values:
    """The absolute value."""
    return np.abs(self)


def _sgn_backward(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
    if not self.is_complex():
        return aten.zeros_like(grad)
    size = self.abs()
    return ((grad - result * result * grad.conj()) / (2 * size)).masked_fill(size == 0, 0)


@pointwise(
    "sgn(Tensor self) -> Tensor",
    scalar="self > 0 ? 1 : self < 0 ? -1 : 0",
    derivative={"self": _sgn_backward},
    holomorphic=False,
)
def sgn(self: Array) -> Values:
    """The sign: -1, 0 or 1, and for a complex number its direction."""
    if self.dtype.kind == "c":
        return np.where(self == 0, 0, self / np.abs(self))
    return (self > 0).astype(np.int8) - (self < 0)


@pointwise(
    "conj_physical(Tensor self) -> Tensor", derivative={"self": lambda grad: grad.conj_physical()}, holomorphic=False
)
def conj_physical(self: Array) -> Values:
    """The complex conjugate, computed and not as a view."""
    return self.conj()
