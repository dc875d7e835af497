"""Tensors that hold one value, or nothing yet."""

from __future__ import annotations

from typing import Any

from rushlight._backends.native import fill_call
from rushlight._backends.schedule import Schedule
from rushlight._core import dtypes, formats, strides
from rushlight._core.layout import contiguous, strided
from rushlight._core.limits import check_fits
from rushlight._operators import aten
from rushlight._operators.creation.options import LIKE_OPTIONS, OPTIONS, as_keywords, inherited
from rushlight._operators.declare import CONSTANT, Layout, Number, Shape, Tensor, Values, composite, dtype, primitive


def _empty_rule(size: Shape, dtype: dtype | None, memory_format: formats.memory_format | None) -> Layout:
    return strides.in_format(size, memory_format, dtype or dtypes.get_default_dtype())


def _strided_rule(size: Shape, stride: Shape, dtype: dtype | None) -> Layout:
    if len(size) != len(stride) or min(stride, default=0) < 0:
        raise RuntimeError(f"expected a stride of at least 0 for each size, but got {list(size)} and {list(stride)}")
    return strided(size, stride, dtype or dtypes.get_default_dtype())


def _allocation(result: Layout) -> Schedule:
    schedule = Schedule()
    schedule.results.append(schedule.new_buffer(result))
    return schedule


@primitive(
    f"empty.memory_format(SymInt[] size, *, {LIKE_OPTIONS}) -> Tensor",
    rule=_empty_rule,
    native=_allocation,
    allocates=True,
    derivative=CONSTANT,
    out="out",
    factory=True,
)
@primitive(
    f"empty_strided(SymInt[] size, SymInt[] stride, *, {OPTIONS}) -> Tensor",
    rule=_strided_rule,
    native=_allocation,
    allocates=True,
    derivative=CONSTANT,
    factory=True,
)
def empty() -> None:
    """A tensor whose elements are whatever its memory held."""


@composite(
    f"empty_permuted(SymInt[] size, int[] physical_layout, *, {OPTIONS}) -> Tensor", derivative=CONSTANT, factory=True
)
def empty_permuted(size: Shape, physical_layout: Shape, *options: Any) -> Tensor:
    """As `empty`, with the dimensions in memory in the order `physical_layout`, from the outermost."""
    if sorted(physical_layout) != list(range(len(size))):
        raise RuntimeError(
            f"empty_permuted(): expected each of {len(size)} dimensions once, but got {list(physical_layout)}"
        )
    steps = contiguous(tuple(size[dim] for dim in physical_layout), dtypes.uint8).strides
    return aten.empty_strided(
        size, [steps[physical_layout.index(dim)] for dim in range(len(size))], **as_keywords(*options)
    )


@primitive(
    "_filled(SymInt[] size, SymInt[]? stride, Scalar value, *, ScalarType dtype, Device? device=None) -> Tensor",
    rule=lambda size, stride, dtype: contiguous(size, dtype) if stride is None else _strided_rule(size, stride, dtype),
    native=lambda value, result: fill_call("value", value, "", result),
    derivative=CONSTANT,
    factory=True,
)
def _filled(value: Number, result: Layout) -> Values:
    """What every factory of one value comes down to."""
    check_fits(value, result.dtype)
    return value


@composite(f"full(SymInt[] size, Scalar fill_value, *, {OPTIONS}) -> Tensor", out=True, factory=True)
def full(size: Shape, fill_value: Number, dtype: dtype | None, *options: Any) -> Tensor:
    """A tensor that holds `fill_value`, and by default has its dtype."""
    return aten._filled(size, None, fill_value, **as_keywords(dtype or dtypes.of_number(type(fill_value)), *options))


@composite(f"zeros(SymInt[] size, *, {OPTIONS}) -> Tensor", out=True, factory=True)
def zeros(size: Shape, dtype: dtype | None, *options: Any) -> Tensor:
    """A tensor of zeros."""
    return full(size, 0, dtype or dtypes.get_default_dtype(), *options)


@composite(f"ones(SymInt[] size, *, {OPTIONS}) -> Tensor", out=True, factory=True)
def ones(size: Shape, dtype: dtype | None, *options: Any) -> Tensor:
    """A tensor of ones."""
    return full(size, 1, dtype or dtypes.get_default_dtype(), *options)


@composite(f"scalar_tensor(Scalar s, *, {OPTIONS}) -> Tensor", factory=True)
def scalar_tensor(s: Number, dtype: dtype | None, *options: Any) -> Tensor:
    """A 0-d tensor, by default of the default dtype."""
    return full((), s, dtype or dtypes.get_default_dtype(), *options)


@composite(f"eye.m(SymInt n, SymInt m, *, {OPTIONS}) -> Tensor", derivative=CONSTANT, out=True, factory=True)
def eye(n: int, m: int, *options: Any) -> Tensor:
    """A matrix of `n` rows and `m` columns, by default square, with ones on its diagonal and zeros elsewhere."""
    result = zeros((n, m), *options)
    result.diagonal().fill_(1)
    return result


@composite(f"eye(SymInt n, *, {OPTIONS}) -> Tensor", derivative=CONSTANT, out=True, factory=True)
def square_eye(n: int, *options: Any) -> Tensor:
    """The identity matrix."""
    return eye(n, n, *options)


@composite(f"empty_like(Tensor self, *, {LIKE_OPTIONS}) -> Tensor", factory=True)
def empty_like(self: Tensor, *options: Any) -> Tensor:
    """An uninitialised tensor with the shape of `input`, and by default its dtype and order in memory."""
    layout = strides.like(self._layout_, None, options[-1])
    return aten.empty_strided(layout.shape, layout.strides, **inherited(self, *options))


@composite(f"full_like(Tensor self, Scalar fill_value, *, {LIKE_OPTIONS}) -> Tensor", factory=True)
def full_like(self: Tensor, fill_value: Number, *options: Any) -> Tensor:
    """A tensor that holds `fill_value`, with the shape of `input`, and by default its dtype and order in memory."""
    layout = strides.like(self._layout_, None, options[-1])
    return aten._filled(layout.shape, layout.strides, fill_value, **inherited(self, *options))


@composite(f"zeros_like(Tensor self, *, {LIKE_OPTIONS}) -> Tensor", factory=True)
def zeros_like(self: Tensor, *options: Any) -> Tensor:
    """Zeros with the shape of `input`, and by default its dtype and order in memory."""
    return full_like(self, 0, *options)


@composite(f"ones_like(Tensor self, *, {LIKE_OPTIONS}) -> Tensor", factory=True)
def ones_like(self: Tensor, *options: Any) -> Tensor:
    """Ones with the shape of `input`, and by default its dtype and order in memory."""
    return full_like(self, 1, *options)


@composite(f"new_empty(Tensor self, SymInt[] size, *, {OPTIONS}) -> Tensor", expose="method", factory=True)
def new_empty(self: Tensor, size: Shape, *options: Any) -> Tensor:
    """An uninitialised tensor, by default with this one's dtype and device."""
    return aten.empty(size, **inherited(self, *options))


@composite(
    f"new_empty_strided(Tensor self, SymInt[] size, SymInt[] stride, *, {OPTIONS}) -> Tensor",
    expose="method",
    factory=True,
)
def new_empty_strided(self: Tensor, size: Shape, stride: Shape, *options: Any) -> Tensor:
    """An uninitialised tensor with the given strides, by default with this one's dtype and device."""
    return aten.empty_strided(size, stride, **inherited(self, *options))


@composite(
    f"new_full(Tensor self, SymInt[] size, Scalar fill_value, *, {OPTIONS}) -> Tensor", expose="method", factory=True
)
def new_full(self: Tensor, size: Shape, fill_value: Number, *options: Any) -> Tensor:
    """A tensor that holds `fill_value`, by default with this one's dtype and device."""
    return aten._filled(size, None, fill_value, **inherited(self, *options))


@composite(f"new_zeros(Tensor self, SymInt[] size, *, {OPTIONS}) -> Tensor", expose="method", factory=True)
def new_zeros(self: Tensor, size: Shape, *options: Any) -> Tensor:
    """Zeros, by default with this tensor's dtype and device."""
    return new_full(self, size, 0, *options)


@composite(f"new_ones(Tensor self, SymInt[] size, *, {OPTIONS}) -> Tensor", expose="method", factory=True)
def new_ones(self: Tensor, size: Shape, *options: Any) -> Tensor:
    """Ones, by default with this tensor's dtype and device."""
    return new_full(self, size, 1, *options)
