"""The protocols by which NumPy and other array libraries take a tensor. `_interop` is loaded at their first use."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import keys
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor
from rushlight._dispatch.entry import Overloads, generate, make_special_method
from rushlight._dispatch.table import Function, Operator


class NumpyMethods(Tensor):
    __slots__ = ()

    # For the libraries that still choose by it whose operator runs.
    __array_priority__ = 1000

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """An ndarray, on the same memory unless `copy` is True or the values have to be worked out."""
        if self._keys & keys.LAZY_BITS:
            if copy is False:
                raise ValueError("a lazily conjugated or negated tensor has to be copied, but got copy=False")
            return np.asarray(self.clone().numpy(), dtype)
        return np.array(self.numpy(), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        """Runs a ufunc as the operator that it stands for, or else in NumPy. Either way it gives tensors."""
        from rushlight._interop.ufuncs import apply_ufunc

        return apply_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, func: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        """Runs a NumPy function that mirrors a method on tensors, and any other on arrays."""
        from rushlight._interop.functions import apply_function

        return apply_function(func, types, args, kwargs)

    def __dlpack__(
        self,
        *,
        stream: Any = -1,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A DLPack capsule on the tensor's memory, or on a copy if its strides are negative."""
        from rushlight._interop.dlpack import export

        return export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        """DLPack's code for the kind of device, and the device's index."""
        from rushlight._interop.dlpack import device_of

        return device_of(self)


def make_augmented_assignment(name: str, overloads: Sequence[Operator]) -> Function:
    """`__iadd__` or the like, which also takes an array.

    The other special methods decline an array, whose reflected method then calls the ufunc. Were these to
    decline, `tensor += array` would bind a new tensor and leave the old one as it was.
    """
    lenient = functools.cache(lambda: make_special_method(name, overloads, is_reflected=False))

    def otherwise(tensor: Tensor, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            from rushlight._interop.operands import as_operands, fits_a_tensor

            if not fits_a_tensor(other):
                raise TypeError(f"{name}(): a tensor cannot hold a {type(other).__name__} of dtype {other.dtype}")
            (other,) = as_operands([other], [tensor])
        return lenient()(tensor, other)

    method = generate(name, Overloads(name, overloads, False, {}).bindings(2, ()), ["a0", "a1"], otherwise, otherwise)
    method.__qualname__, method.__doc__ = f"Tensor.{name}", overloads[0].__doc__
    return method
