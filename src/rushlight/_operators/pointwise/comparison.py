"""Comparisons, and choices between elements."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._operators import aten
from rushlight._operators.declare import (
    CONSTANT,
    ORDERED,
    Array,
    Layout,
    Number,
    Promotion,
    Tensor,
    Values,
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
        dtypes=dtypes.ALL if symbol in ("==", "!=") else ORDERED,
        out="Tensor_out",
        aliases=f"__{name}__ {aliases}",
    )(compare)


_comparison("eq", "==", np.equal)
_comparison("ne", "!=", np.not_equal, "not_equal")
_comparison("lt", "<", np.less, "less")
_comparison("le", "<=", np.less_equal, "less_equal")
_comparison("gt", ">", np.greater, "greater")
_comparison("ge", ">=", np.greater_equal, "greater_equal")


def _check_condition(condition: Layout) -> None:
    if condition.dtype not in (dtypes.bool_, dtypes.uint8):
        raise RuntimeError(f"expected condition to be a boolean tensor, but got {condition.dtype}")


@pointwise(
    "where.self(Tensor condition, Tensor self, Tensor other) -> Tensor",
    scalar="condition != 0 ? self : other",
    derivative={
        "condition": None,
        "self": lambda grad, condition: aten.where(condition, grad, 0),
        "other": lambda grad, condition: aten.where(condition, 0, grad),
    },
    numbers={"ScalarSelf": "self", "ScalarOther": "other", "Scalar": "self other"},
    promotes="self other",
    check=_check_condition,
    inplace=False,
)
def where(condition: Array, self: Array, other: Array) -> Values:
    """`input` where `condition` holds, and `other` elsewhere."""
    return np.where(condition, self, other)


def _check_masked_fill(mask: Layout, value: Layout | Number) -> None:
    if mask.dtype is not dtypes.bool_:
        raise RuntimeError(f"expected a boolean mask, but got {mask.dtype}")
    if isinstance(value, Layout) and value.ndim:
        raise RuntimeError(f"expected a 0-dimensional value, but got shape {list(value.shape)}")


@pointwise(
    "masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor",
    scalar="mask != 0 ? value : self",
    derivative={
        "self": lambda grad, mask: grad.masked_fill(mask, 0),
        "mask": None,
        "value": lambda grad, mask: aten.where(mask, grad, 0),
    },
    numbers={"Scalar": "value"},
    promotes="self",
    check=_check_masked_fill,
    out=False,
)
def masked_fill(self: Array, mask: Array, value: Array) -> Values:
    """`input` with `value` where `mask` holds."""
    return np.where(mask, value.astype(self.dtype), self)


def _split_ties(grad: Tensor, loses: Tensor, ties: Tensor) -> Tensor:
    return aten.where(ties, grad / 2, grad).masked_fill(loses, 0)


@pointwise(
    "maximum(Tensor self, Tensor other) -> Tensor",
    scalar="(self > other) | (self != self) ? self : other",
    derivative={
        "self": lambda grad, self, other: _split_ties(grad, self < other, self == other),
        "other": lambda grad, self, other: _split_ties(grad, self > other, self == other),
    },
    dtypes=ORDERED,
    inplace=False,
)
def maximum(self: Array, other: Array) -> Values:
    """The larger of each pair. NaN wins."""
    return np.maximum(self, other)


@pointwise(
    "minimum(Tensor self, Tensor other) -> Tensor",
    scalar="(self < other) | (self != self) ? self : other",
    derivative={
        "self": lambda grad, self, other: _split_ties(grad, self > other, self == other),
        "other": lambda grad, self, other: _split_ties(grad, self < other, self == other),
    },
    dtypes=ORDERED,
    inplace=False,
)
def minimum(self: Array, other: Array) -> Values:
    """The smaller of each pair. NaN wins."""
    return np.minimum(self, other)
