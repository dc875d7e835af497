"""Tensors as Python numbers, lists, text and NumPy arrays, and the short forms of `to`."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from typing import Any

from rushlight._core import dtypes, formats, keys
from rushlight._core.device import cpu
from rushlight._core.levels import listeners
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, array_of, is_wrapper
from rushlight._operators import aten


def with_strides(tensor: Tensor) -> Tensor:
    """The tensor, or a strided view of a sparse gradient. Other sparse tensors have no such view."""
    if tensor._layout_.has_strides:
        return tensor
    if not (view := aten.alias(tensor))._layout_.has_strides:
        raise TypeError(f"a {tensor.layout} tensor has no one array. Call to_dense(), or take its values and indices.")
    return view


def values_of(tensor: Tensor) -> Array:
    """The tensor's values, on its own memory unless they have to be worked out."""
    if tensor._keys_ & keys.NESTED:
        raise RuntimeError("a nested tensor has no one array; convert its unbind(), values() or to_padded_tensor()")
    tensor = with_strides(tensor)
    if tensor._keys_ & keys.DEVICES:
        tensor = tensor.detach().to(cpu)
    return array_of(
        up_to_date(tensor.detach().clone() if tensor._keys_ & (keys.LAZY_BITS | keys.SCATTERED) else tensor)
    )


def reason_to_copy(tensor: Tensor) -> str:
    """Why a write to the array from `values_of` would not reach what the tensor stands for, or nothing."""
    if tensor._keys_ & keys.LAZY_BITS:
        return "it is lazily conjugated or negated"
    if tensor._keys_ & (keys.SCATTERED | keys.SNAPSHOT):
        return "it is a part of a ragged batch or a distributed tensor that no strides describe"
    return ""


def up_to_date(tensor: Tensor) -> Tensor:
    """The tensor, with the writes that a transform has held back now in its memory."""
    if keys.modes.levels:
        for level in listeners():
            level.before_reading(tensor._storage_)
    return tensor


def _only_element(tensor: Tensor) -> Any:
    if tensor._layout_.numel != 1:
        raise ValueError(
            f"only one element tensors can be converted to Python scalars, but got shape {list(tensor.shape)}"
        )
    return tensor.item()


def _real_element(tensor: Tensor) -> Any:
    value = _only_element(tensor)
    if value.imag:
        raise RuntimeError(f"value {value} cannot be converted to a real number without loss")
    return value.real


class ConversionMethods(Tensor):
    __slots__ = ()

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        if not self.is_nested and not is_wrapper(self):
            return values_of(self).tolist()
        return [each.tolist() for each in self.detach().unbind()] if self.ndim else self.item()

    def numpy(self, *, force: builtins.bool = False) -> Array:
        """An ndarray on the same memory. With `force`, of any tensor, as a copy if it must be."""
        if force:
            return values_of(self)
        if self.requires_grad and not keys.modes.keys & keys.NOT_RECORDING:
            raise RuntimeError(
                "numpy(): the tensor requires grad, which NumPy would lose. Use tensor.detach().numpy()."
            )
        if self._keys_ & keys.LAZY_BITS:
            raise RuntimeError(
                "numpy(): the tensor's memory does not hold its values. Call resolve_conj() or resolve_neg() first, "
                "or pass force=True."
            )
        if not self.is_cpu:
            raise TypeError(f"numpy(): the tensor is on {self.device}; move it with cpu() first")
        array = values_of(self)
        if reason_to_copy(self):
            array.flags.writeable = False
        return array

    def __bool__(self) -> builtins.bool:
        if self._layout_.numel != 1:
            raise RuntimeError(
                f"the Boolean value of a tensor with {self._layout_.numel} elements is ambiguous; use any() or all()"
            )
        return builtins.bool(self.item())

    def __int__(self) -> builtins.int:
        return builtins.int(_real_element(self))

    def __float__(self) -> builtins.float:
        return builtins.float(_real_element(self))

    def __complex__(self) -> complex:
        return complex(_only_element(self))

    def __index__(self) -> builtins.int:
        if self._layout_.numel != 1 or self._layout_.is_differentiable:
            raise TypeError("only integer tensors of a single element can be converted to an index")
        return builtins.int(self.item())

    def __iter__(self) -> Iterator[Tensor]:
        if not self._layout_.ndim:
            raise TypeError("iteration over a 0-d tensor")
        return iter(self.unbind())

    def __reversed__(self) -> Tensor:
        return aten.slice(self, 0, None, None, -1).clone() if self._layout_.ndim else self

    def __contains__(self, element: object) -> builtins.bool:
        matches = self == element
        if not isinstance(matches, Tensor):
            raise RuntimeError(f"expected a Tensor or a number to look for, but got {type(element).__name__}")
        return builtins.bool(matches.any())

    def __repr__(self, *, tensor_contents: str | None = None) -> str:
        """A subclass may give `tensor_contents`, which is printed in place of the elements."""
        from rushlight._api.printing import describe

        return describe(self, contents=tensor_contents)

    def __format__(self, format_spec: str) -> str:
        if self._layout_.ndim or self.is_meta:
            return object.__format__(self, format_spec)
        return format(self.item(), format_spec)

    def type(self, dtype: object = None, non_blocking: builtins.bool = False) -> Any:
        """The tensor converted to a dtype or tensor type. With no argument, a name such as "torch.FloatTensor"."""
        from rushlight._api.typed_tensors import dtype_named, type_name

        kind = self.device.type if self._layout_.has_strides else "sparse"
        return type_name(self.dtype, kind) if dtype is None else self.to(dtype_named(dtype, kind))

    def get_device(self) -> builtins.int:
        """The index of the device, or -1 if it has none."""
        return -1 if self.device.index is None else self.device.index

    def cpu(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """The tensor on the CPU."""
        return self.to(cpu, memory_format=memory_format)

    def bool(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.bool)`."""
        return self.to(dtypes.bool_, memory_format=memory_format)

    def byte(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.uint8)`."""
        return self.to(dtypes.uint8, memory_format=memory_format)

    def char(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.int8)`."""
        return self.to(dtypes.int8, memory_format=memory_format)

    def short(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.int16)`."""
        return self.to(dtypes.int16, memory_format=memory_format)

    def int(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.int32)`."""
        return self.to(dtypes.int32, memory_format=memory_format)

    def long(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.int64)`."""
        return self.to(dtypes.int64, memory_format=memory_format)

    def half(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.float16)`."""
        return self.to(dtypes.float16, memory_format=memory_format)

    def bfloat16(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.bfloat16)`."""
        return self.to(dtypes.bfloat16, memory_format=memory_format)

    def float(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.float32)`."""
        return self.to(dtypes.float32, memory_format=memory_format)

    def double(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.float64)`."""
        return self.to(dtypes.float64, memory_format=memory_format)

    def cfloat(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.complex64)`."""
        return self.to(dtypes.complex64, memory_format=memory_format)

    def cdouble(self, memory_format: formats.memory_format | None = None) -> Tensor:
        """`to(torch.complex128)`."""
        return self.to(dtypes.complex128, memory_format=memory_format)
