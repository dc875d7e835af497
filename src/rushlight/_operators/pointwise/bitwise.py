"""Operations on the bits of integers, and on masks."""

from __future__ import annotations

import numpy as np

from rushlight._operators.declare import BITS, CONSTANT, Array, Values, pointwise


@pointwise("bitwise_not(Tensor self) -> Tensor", scalar="~self", derivative=CONSTANT, dtypes=BITS, aliases="__invert__")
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
    )(combine)


_binary("and", "&", np.bitwise_and)
_binary("or", "|", np.bitwise_or)
_binary("xor", "^", np.bitwise_xor)
