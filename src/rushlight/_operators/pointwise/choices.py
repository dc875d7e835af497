"""Choices between elements: by a mask, by size, or within bounds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rushlight._core import dtypes
from rushlight._core.limits import finfo
from rushlight._operators import aten
from rushlight._operators.declare import (
    ALL,
    INEXACT,
    ORDERED,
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
from rushlight._operators.declare.forms import no_gradient

Bound = Tensor | Number | None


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
    single_step=True,
    numbers={"ScalarSelf": "self", "ScalarOther": "other", "Scalar": "self other"},
    promotes="self other",
    check=_check_condition,
    never_wraps=ALL - dtypes.HALVES,
    inplace=False,
    casts_out=False,
    modular=True,
)
def where(condition: Array, self: Array, other: Array) -> Values:
    """`input` where `condition` holds, and `other` elsewhere."""
    return np.where(condition, self, other)


@composite("where(Tensor condition) -> Tensor[]", tags=[Tag.dynamic_output_shape], expose="function")
def where_nonzero(condition: Tensor) -> Sequence[Tensor]:
    """The indices of the nonzero elements, a tensor for each dimension."""
    return aten.nonzero_numpy(condition)


def _check_masked_fill(self: Layout, mask: Layout, value: Layout | Number) -> None:
    if mask.dtype is not dtypes.bool_:
        raise RuntimeError(f"expected a boolean mask, but got {mask.dtype}")
    if isinstance(value, Layout) and value.ndim:
        raise RuntimeError(f"expected a 0-dimensional value, but got shape {list(value.shape)}")
    if isinstance(value, Layout) and value.dtype.is_complex and not self.dtype.is_complex:
        raise RuntimeError(f"a value of {value.dtype} cannot be converted to type {self.dtype} without overflow")


@pointwise(
    "masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor",
    scalar="mask != 0 ? value : self",
    derivative={
        "self": lambda grad, mask: grad.masked_fill(mask, 0),
        "mask": None,
        "value": lambda grad, mask: aten.where(mask, grad, 0),
    },
    single_step=True,
    numbers={"Scalar": "value"},
    promotes="self",
    check=_check_masked_fill,
    keeps_order=False,
    out=False,
    modular=True,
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


@composite("max.other(Tensor self, Tensor other) -> Tensor", tags=[Tag.pointwise], out="out", rank=-1)
def max_other(self: Tensor, other: Tensor) -> Tensor:
    """The largest element; with `dim`, the largest along it and their indices; with a second tensor, `maximum`."""
    return self.maximum(other)


@composite("min.other(Tensor self, Tensor other) -> Tensor", tags=[Tag.pointwise], out="out", rank=-1)
def min_other(self: Tensor, other: Tensor) -> Tensor:
    """The smallest element; with `dim`, the smallest along it and their indices; with a second tensor, `minimum`."""
    return self.minimum(other)


@pointwise(
    "fmax(Tensor self, Tensor other) -> Tensor",
    scalar="(self >= other) | (other != other) ? self : other",
    derivative={
        "self": lambda grad, self, other: aten.where((self >= other) | other.isnan(), grad, 0),
        "other": lambda grad, self, other: aten.where((self >= other) | other.isnan(), 0, grad),
    },
    dtypes=ORDERED,
    inplace=False,
)
def fmax(self: Array, other: Array) -> Values:
    """The larger of each pair. NaN loses."""
    return np.fmax(self, other)


@pointwise(
    "fmin(Tensor self, Tensor other) -> Tensor",
    scalar="(self <= other) | (other != other) ? self : other",
    derivative={
        "self": lambda grad, self, other: aten.where((self <= other) | other.isnan(), grad, 0),
        "other": lambda grad, self, other: aten.where((self <= other) | other.isnan(), 0, grad),
    },
    dtypes=ORDERED,
    inplace=False,
)
def fmin(self: Array, other: Array) -> Values:
    """The smaller of each pair. NaN loses."""
    return np.fmin(self, other)


_AT_LEAST = "(self < min) | (min != min) ? min : self"
_AT_MOST = "(self > max) | (max != max) ? max : self"


def _check_bounds(common: dtype, min: Layout | Number | None = None, max: Layout | Number | None = None) -> None:
    bounds = [each for each in (min, max) if each is not None]
    if not bounds:
        raise RuntimeError("expected at least one of min and max, but both are None")
    if common is dtypes.bool_ and (len(bounds) > 1 or not isinstance(bounds[0], Layout)):
        raise NotImplementedError(f"not implemented for {common}, except with one bound that is a tensor")


def _clamp_backward(grad: Tensor, self: Tensor, min: Bound, max: Bound) -> Tensor:
    if min is not None:
        grad = aten.where(self >= min, grad, 0)
    return grad if max is None else aten.where(self <= max, grad, 0)


@pointwise(
    "clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor",
    scalar={
        "min": _AT_LEAST,
        "max": _AT_MOST,
        "min max": f"(({_AT_LEAST}) > max) | (max != max) ? max : {_AT_LEAST}",
    },
    derivative={
        "self": _clamp_backward,
        "min": lambda grad, self, min, max: aten.where(
            self < min if max is None else (self < min) & (min < max), grad, 0
        ),
        "max": lambda grad, self, min, max: aten.where(
            self > max if min is None else (self > max) | (max < min), grad, 0
        ),
    },
    numbers={"": "min max"},
    dtypes=ORDERED,
    check=_check_bounds,
    never_wraps=ALL,
    out="Tensor_out",
    aliases="clip",
    node="ClampBackward1",
)
def clamp(self: Array, min: Array | None, max: Array | None) -> Values:
    """Each element raised to `min` and then lowered to `max`. Either may be None. NaN wins."""
    raised = self if min is None else np.maximum(min, self)
    return raised if max is None else np.minimum(max, raised)


@pointwise(
    "clamp_min.Tensor(Tensor self, Tensor min) -> Tensor",
    scalar=_AT_LEAST,
    derivative={
        "self": lambda grad, self, min: _clamp_backward(grad, self, min, None),
        "min": lambda grad, self, min: aten.where(self < min, grad, 0),
    },
    numbers={"": "min"},
    dtypes=ORDERED,
    check=_check_bounds,
    never_wraps=ALL,
    out="Tensor_out",
)
def clamp_min(self: Array, min: Array) -> Values:
    """Each element raised to `min`."""
    return clamp(self, min, None)


@pointwise(
    "clamp_max.Tensor(Tensor self, Tensor max) -> Tensor",
    scalar=_AT_MOST,
    derivative={
        "self": lambda grad, self, max: _clamp_backward(grad, self, None, max),
        "max": lambda grad, self, max: aten.where(self > max, grad, 0),
    },
    numbers={"": "max"},
    dtypes=ORDERED,
    check=_check_bounds,
    never_wraps=ALL,
    out="Tensor_out",
)
def clamp_max(self: Array, max: Array) -> Values:
    """Each element lowered to `max`."""
    return clamp(self, None, max)


@pointwise(
    "heaviside(Tensor self, Tensor values) -> Tensor",
    scalar="self == 0 ? values : self > 0 ? 1 : 0",
    derivative={"self": no_gradient, "values": lambda grad, self: aten.where(self == 0, grad, 0)},
    dtypes=ORDERED,
    check=lambda self, values: require(ORDERED, self, values),
    casts_out=False,
)
def heaviside(self: Array, values: Array) -> Values:
    """The step function: 0 below zero, 1 above it, and `values` at it."""
    return np.where(self == 0, values, self > 0)


@composite(
    "nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor",
    tags=[Tag.pointwise],
    inplace=True,
    out=True,
    casts_out=False,
)
def nan_to_num(self: Tensor, nan: float | None, posinf: float | None, neginf: float | None) -> Tensor:
    """Numbers in place of NaN and the infinities: by default zero, and the dtype's largest and smallest."""
    if self.dtype not in INEXACT:
        return self.clone()
    largest = finfo(self.dtype).max
    return aten._nan_to_num(
        self, 0.0 if nan is None else nan, largest if posinf is None else posinf, -largest if neginf is None else neginf
    )


@pointwise(
    "_nan_to_num(Tensor self, float nan, float posinf, float neginf) -> Tensor",
    scalar="self != self ? nan : self == INFINITY ? posinf : self == -INFINITY ? neginf : self",
    derivative={"self": lambda grad, self: grad * self.isfinite()},
    promotes="self nan posinf neginf",
    dtypes=INEXACT,
)
def replace_nonfinite(self: Array, nan: Array, posinf: Array, neginf: Array) -> Values:
    """`nan_to_num`, once its defaults are known."""
    if np.isfinite(self).all():
        return self.copy()
    return np.nan_to_num(self, nan=nan.real.item(), posinf=posinf.real.item(), neginf=neginf.real.item())
