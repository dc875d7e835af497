"""Whole numbers, fractions, and neighbouring floating-point numbers."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, REALS, Array, Values, dtype, pointwise
from rushlight._operators.declare.forms import no_gradient


def _rounding(name: str, function: np.ufunc, how: str, aliases: str = "") -> None:
    def to_whole(self: Array) -> Values:
        return function(self) if self.dtype.kind == "f" else self

    to_whole.__doc__ = f"Each element rounded {how}."
    pointwise(
        f"{name}(Tensor self) -> Tensor",
        scalar=f"{function.__name__}(self)",
        derivative={"self": no_gradient},
        dtypes=REALS,
        casts_out=False,
        aliases=aliases,
    )(to_whole)


_rounding("floor", np.floor, "down")
_rounding("ceil", np.ceil, "up")
_rounding("trunc", np.trunc, "towards zero", "fix")
_rounding("round", np.rint, "to the nearest whole number, or to `decimals` places. Ties go to the even digit")


@pointwise(
    "round.decimals(Tensor self, *, int decimals) -> Tensor",
    derivative={"self": no_gradient},
    dtypes=FLOATS,
    node="RoundBackward1",
    casts_out=False,
)
def round_to_places(self: Array, decimals: int) -> Values:
    """Each element rounded to `decimals` places, which count to the left of the point if negative."""
    scale = np.power(10.0, abs(decimals)).astype(self.dtype)
    return np.rint(self * scale) / scale if decimals >= 0 else np.rint(self / scale) * scale


@pointwise(
    "frac(Tensor self) -> Tensor",
    scalar="self - trunc(self)",
    derivative={"self": lambda grad: grad},
    dtypes=FLOATS,
    casts_out=False,
)
def frac(self: Array) -> Values:
    """The fractional part, which has the sign of `input`."""
    return self - np.trunc(self)


# It has no scalar expression, since a loop would step through half precision by the steps of float32.
@pointwise(
    "nextafter(Tensor self, Tensor other) -> Tensor",
    derivative={"self": lambda grad, self, other: aten.where(self != other, grad, 0), "other": no_gradient},
    dtypes=FLOATS,
)
def nextafter(self: Array, other: Array, common: dtype) -> Values:
    """The next floating-point number after `input`, in the direction of `other`."""
    stored = dtypes.to_numpy(common)
    return np.nextafter(self.astype(stored, copy=False), other.astype(stored, copy=False))
