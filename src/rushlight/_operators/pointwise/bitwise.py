"""Operations on the bits of integers, and on masks."""

from __future__ import annotations

import numpy as np

from rushlight._operators.declare import BITS, CONSTANT, INTEGERS, Array, Promotion, Values, pointwise


@pointwise(
    "bitwise_not(Tensor self) -> Tensor",
    scalar="~self",
    derivative=CONSTANT,
    dtypes=BITS,
    aliases="__invert__",
    casts_out=False,
)
def bitwise_not(self: Array) -> Values:
    """Each bit flipped; for a mask, its opposite."""
    return ~self


def _binary(name: str, symbol: str, function: np.ufunc) -> None:
    def combine(self: Array, other: Array) -> Values:
        return function(self, other)

    combine.__doc__ = f"`input {symbol} other`, bit by bit."
    pointwise(
        f"bitwise_{name}.Tensor(Tensor self, Tensor other) -> Tensor",
        scalar=f"self {symbol} other",
        derivative=CONSTANT,
        numbers={"Scalar": "other", "Scalar_Tensor": "self"},
        dtypes=BITS,
        out="Tensor_out",
        aliases=f"__{name}__",
        modular=True,
    )(combine)


_binary("and", "&", np.bitwise_and)
_binary("or", "|", np.bitwise_or)
_binary("xor", "^", np.bitwise_xor)


def _shift(direction: str, symbol: str, function: np.ufunc) -> None:
    def shift(self: Array, other: Array) -> Values:
        return function(self, other)

    shift.__doc__ = (
        f"`input {symbol} other`. A count that is negative, or the dtype's width or more, shifts every bit out."
    )
    pointwise(
        f"bitwise_{direction}_shift.Tensor(Tensor self, Tensor other) -> Tensor",
        scalar=f"shift_{direction}(self, other)",
        derivative=CONSTANT,
        numbers={"Tensor_Scalar": "other", "Scalar_Tensor": "self"},
        dtypes=INTEGERS,
        out="Tensor_out",
        aliases=f"__{direction[0]}shift__",
        modular=direction == "left",
    )(shift)


_shift("left", "<<", np.left_shift)
_shift("right", ">>", np.right_shift)


@pointwise("logical_not(Tensor self) -> Tensor", scalar="self == 0", derivative=CONSTANT, promotion=Promotion.TO_BOOL)
def logical_not(self: Array) -> Values:
    """Where `input` is zero, as a mask."""
    return np.logical_not(self)


def _logical(name: str, symbol: str, function: np.ufunc, how_many: str) -> None:
    def combine(self: Array, other: Array) -> Values:
        return function(self, other)

    combine.__doc__ = f"Where {how_many} of `input` and `other` are nonzero, as a mask."
    pointwise(
        f"logical_{name}(Tensor self, Tensor other) -> Tensor",
        scalar=f"(self != 0) {symbol} (other != 0)",
        derivative=CONSTANT,
        promotion=Promotion.TO_BOOL,
    )(combine)


_logical("and", "&", np.logical_and, "both")
_logical("or", "|", np.logical_or, "one or both")
_logical("xor", "^", np.logical_xor, "one but not both")
