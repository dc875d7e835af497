"""Moving a module's tensors to another device, dtype or memory format."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any, Self

from rushlight._core import dtypes, formats
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import no_grad
from rushlight.nn.modules._tree import Tree
from rushlight.nn.parameter import is_lazy

_Conversion = Callable[[Tensor], Tensor]


class Convertible(Tree):
    def _apply(self, fn: _Conversion, recurse: builtins.bool = True) -> Self:
        """Convert every tensor. Parameters stay the same objects, so optimizers and ties still hold."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        with no_grad():
            for parameter in self._parameters.values():
                if parameter is not None:
                    _convert_in_place(parameter, fn)
        for name, buffer in self._buffers.items():
            if buffer is not None:
                self._buffers[name] = _convert_in_place(buffer, fn) if is_lazy(buffer) else fn(buffer)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Move or convert the parameters and buffers: `to(device, dtype)`, `to(dtype)` or `to(tensor)`.

        Integer buffers keep their dtype, and `memory_format=` is for tensors of 4 or 5 dimensions alone.
        """
        if "tensor" in kwargs:
            args = (kwargs.pop("tensor"), *args)
        if args and isinstance(args[0], Tensor):
            args = (args[0].device, args[0].dtype, *args[1:])
        elif args and isinstance(args[0], dtypes.dtype):
            args = (None, *args)
        return self._apply(_to(*args, **kwargs))

    def to_empty(self, *, device: Any, recurse: builtins.bool = True) -> Self:
        """Give the parameters and buffers uninitialised memory on `device`, as a model made on "meta" needs."""
        return self._apply(lambda tensor: aten.empty_like(tensor, device=device), recurse=recurse)

    def cpu(self) -> Self:
        """Move the parameters and buffers to the CPU."""
        return self._apply(lambda tensor: tensor.cpu())

    def cuda(self, device: Any = None) -> Self:
        """Move the parameters and buffers to a CUDA device, which raises, as there is none."""
        return self._apply(lambda tensor: tensor.cuda(device))

    def share_memory(self) -> Self:
        """Move the parameters, their gradients and the buffers to memory that other processes see too."""
        return self._apply(lambda tensor: tensor.share_memory_())

    def type(self, dst_type: Any) -> Self:
        """Convert every parameter and buffer, integer ones too."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def _to_floating(self, dtype: dtypes.dtype) -> Self:
        return self._apply(lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)

    def float(self) -> Self:
        """Convert the floating-point parameters and buffers to float32."""
        return self._to_floating(dtypes.float32)

    def double(self) -> Self:
        """Convert the floating-point parameters and buffers to float64."""
        return self._to_floating(dtypes.float64)

    def half(self) -> Self:
        """Convert the floating-point parameters and buffers to float16."""
        return self._to_floating(dtypes.float16)

    def bfloat16(self) -> Self:
        """Convert the floating-point parameters and buffers to bfloat16."""
        return self._to_floating(dtypes.bfloat16)


def _convert_in_place(tensor: Tensor, convert: _Conversion) -> Tensor:
    grad = tensor.grad
    converted = convert(tensor.data if is_lazy(tensor) else tensor)
    if converted is not tensor:
        tensor.data = converted
    if grad is not None and (converted := convert(grad)) is not grad:
        grad.data = converted
    return tensor


def _to(
    device: Any = None,
    dtype: dtypes.dtype | None = None,
    non_blocking: bool = False,
    copy: bool | None = None,
    *,
    memory_format: formats.memory_format | None = None,
) -> _Conversion:
    if copy is not None:
        raise RuntimeError("Module.to() works in place, and takes no copy argument")
    if dtype is not None and not (isinstance(dtype, dtypes.dtype) and (dtype.is_floating_point or dtype.is_complex)):
        raise TypeError(f"Module.to(): expected a floating-point or complex dtype, but got {dtype}")

    def convert(tensor: Tensor) -> Tensor:
        own_dtype = dtype if tensor.is_floating_point() or tensor.is_complex() else None
        return tensor.to(
            device, own_dtype, non_blocking, memory_format=memory_format if tensor.ndim in (4, 5) else None
        )

    return convert
