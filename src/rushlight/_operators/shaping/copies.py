"""Copies, fills and conversions."""

from __future__ import annotations

from rushlight._backends.native import copy_call, fill_call
from rushlight._backends.reference import store
from rushlight._core import dtypes, formats, keys, strides
from rushlight._core.device import backend_key, device
from rushlight._core.limits import check_fits
from rushlight._core.shapes import expands_to
from rushlight._operators import aten
from rushlight._operators.declare import (
    Array,
    Layout,
    NativeCall,
    Number,
    Tag,
    Tensor,
    Values,
    composite,
    dtype,
    primitive,
    update,
)
from rushlight._operators.declare.forms import no_gradient


def _native_copy(self: Layout, result: Layout) -> NativeCall:
    return copy_call("self", self, "", result)


@primitive(
    "clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor",
    rule=lambda self, memory_format: strides.like(self, None, memory_format),
    native=_native_copy,
    derivative={"self": lambda grad: grad},
    linear_in="self",
    single_step=True,
    holomorphic=False,
    moves=True,
    tags=[Tag.pointwise],
)
@primitive(
    "_to_copy(Tensor self, *, ScalarType? dtype=None, MemoryFormat? memory_format=None) -> Tensor",
    rule=lambda self, dtype, memory_format: strides.like(self, dtype, memory_format),
    native=_native_copy,
    derivative={"self": lambda grad: grad},
    linear_in="self",
    single_step=True,
    holomorphic=False,
    moves=True,
    tags=[Tag.pointwise],
)
def clone(self: Array) -> Values:
    """A copy, in the same order in memory unless `memory_format` says otherwise."""
    return self


def _on_device(grad: Tensor, place: device) -> Tensor:
    return grad if grad._storage_.device is place else grad.to(place)


def _check_copy(self: Layout, src: Layout) -> None:
    if not expands_to(src.shape, self.shape):
        raise RuntimeError(f"a source of shape {list(src.shape)} must match, or broadcast to, shape {list(self.shape)}")


@update(
    "copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor",
    rule=_check_copy,
    native=lambda self, src: copy_call("src", src, "self", self),
    derivative={"self": no_gradient, "src": lambda grad, src_device: _on_device(grad, src_device)},
    linear=True,
    holomorphic=False,
    node="CopyBackwards",
    moves=True,
    tags=[Tag.pointwise],
    expose="",
)
def copy(self: Array, src: Array) -> None:
    """Write `src`, broadcast and converted, over the elements."""
    store(self, src)


def _check_fill(value: Layout) -> None:
    if value.ndim:
        raise RuntimeError(f"expected a 0-dimensional value, but got shape {list(value.shape)}")


@update(
    "fill.Scalar(Tensor self, Scalar value) -> Tensor",
    rule=lambda: None,
    native=lambda self, value: None if self.may_overlap else fill_call("value", value, "self", self),
    derivative={"self": no_gradient},
    idempotent=True,
    overwrites=True,
    node="FillBackward2",
    moves=True,
    tags=[Tag.pointwise],
    expose="function",
)
def fill(self: Array, value: Number) -> None:
    """Set every element to `value`."""
    check_fits(value, dtypes.from_numpy(self.dtype))
    store(self, value)


@update(
    "fill.Tensor(Tensor self, Tensor value) -> Tensor",
    rule=_check_fill,
    native=lambda self, value: None if self.may_overlap else copy_call("value", value, "self", self),
    derivative={"self": no_gradient, "value": lambda grad, value_device: _on_device(grad, value_device)},
    idempotent=True,
    overwrites=True,
    node="FillBackward3",
    moves=True,
    tags=[Tag.pointwise],
    expose="function",
)
def fill_with_tensor(self: Array, value: Array) -> None:
    """Set every element to `value`."""
    store(self, value)


@composite("zero_(Tensor(a!) self) -> Tensor(a!)", expose="function method")
def zero_(self: Tensor) -> Tensor:
    """Set every element to zero."""
    return self.fill_(0)


@composite(
    "to.dtype_layout(Tensor(a) self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
    "bool? pin_memory=None, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a?)",
    expose="method",
)
def to(
    self: Tensor,
    dtype: dtype | None,
    layout: formats.layout | None,
    device: device | None,
    pin_memory: bool | None,
    non_blocking: bool,
    copy: bool,
    memory_format: formats.memory_format | None,
) -> Tensor:
    """The tensor with another dtype, device or memory format: itself if it has them already, unless `copy`."""
    if device is not None and backend_key(device) != self._keys_ & keys.BACKENDS:
        moved = aten.empty_like(self, dtype=dtype, device=device, memory_format=memory_format).copy_(self)
        if moved._counter_ is not None:
            moved._counter_[0] = 0  # The copy that fills a new tensor is no write to it.
        return moved
    has_format = (
        memory_format in (None, formats.preserve_format) or strides.suggested_format(self._layout_) is memory_format
    )
    if dtype in (None, self._layout_.dtype) and has_format and not copy:
        return self
    return aten._to_copy(self, dtype=dtype, memory_format=memory_format)


@composite(
    "to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, "
    "MemoryFormat? memory_format=None) -> Tensor(a?)",
    "to.other(Tensor(a) self, Tensor other, bool non_blocking=False, bool copy=False, "
    "MemoryFormat? memory_format=None) -> Tensor(a?)",
    expose="method",
)
def to_like(
    self: Tensor, target: dtype | Tensor, non_blocking: bool, copy: bool, memory_format: formats.memory_format | None
) -> Tensor:
    """`to`, given a dtype, or a tensor whose dtype and device to take."""
    element_type, place = (target.dtype, target.device) if isinstance(target, Tensor) else (target, None)
    return to(self, element_type, None, place, None, non_blocking, copy, memory_format)


@composite(
    "to.device(Tensor(a) self, Device? device, ScalarType? dtype=None, bool non_blocking=False, bool copy=False, "
    "MemoryFormat? memory_format=None) -> Tensor(a?)",
    expose="method",
)
def to_device(
    self: Tensor,
    device: device | None,
    dtype: dtype | None,
    non_blocking: bool,
    copy: bool,
    memory_format: formats.memory_format | None,
) -> Tensor:
    """`to`, given a device first."""
    return to(self, dtype, None, device, None, non_blocking, copy, memory_format)


@composite("type_as(Tensor(a) self, Tensor other) -> Tensor(a?)", expose="method")
def type_as(self: Tensor, other: Tensor) -> Tensor:
    """The tensor with the dtype and device of `other`."""
    return self.to(other)


@composite("_pin_memory(Tensor self, Device? device=None) -> Tensor")
def _pin_memory(self: Tensor, device: object) -> Tensor:
    """A copy, since no memory is pinned. Subclasses of Tensor register for it."""
    return self.clone()
