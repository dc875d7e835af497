"""The protocols by which NumPy and other array libraries take a tensor. `interop` is loaded at their first use."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._api.conversion import reason_to_copy
from rushlight._core import keys
from rushlight._core.storage import Array
from rushlight._core.subclasses import as_operator
from rushlight._core.tensor import Tensor


class NumpyMethods(Tensor):
    __slots__ = ()

    # For the libraries that still choose by it whose operator runs.
    __array_priority__ = 1000

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """An ndarray, on the same memory unless `copy` is True or the values have to be worked out."""
        if copy is False and (reason := reason_to_copy(self)):
            raise ValueError(f"the tensor has to be copied, because {reason}, but got copy=False")
        if self._keys_ & keys.LAZY_BITS:
            return np.asarray(self.clone().numpy(), dtype)
        return np.array(self.numpy(), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        """Runs a ufunc as the operator that it stands for, or else in NumPy. Either way it gives tensors."""
        from rushlight._api.interop.ufuncs import apply_ufunc

        return as_operator(apply_ufunc, ufunc, method, inputs, kwargs)

    def __array_function__(self, func: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        """Runs a NumPy function that mirrors a method on tensors, and any other on arrays."""
        from rushlight._api.interop.functions import apply_function

        return as_operator(apply_function, func, types, args, kwargs)

    def __dlpack__(
        self,
        *,
        stream: object = -1,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A DLPack capsule on the tensor's memory, or on a copy if its strides are negative."""
        from rushlight._api.interop.dlpack import export

        return as_operator(export, self, stream, max_version, dl_device, copy)

    @property
    def __arrow_c_array__(self) -> Callable[..., Any]:
        """Arrow's protocol, by which a ragged batch becomes a column of lists. A dense tensor is taken as an array."""
        if not self._layout_.is_nested:
            raise AttributeError("only a nested tensor has __arrow_c_array__")
        from rushlight._api.interop.arrow import to_capsules

        return functools.partial(to_capsules, self)

    def __dlpack_device__(self) -> tuple[int, int]:
        """DLPack's code for the kind of device, and the device's index."""
        from rushlight._api.interop.dlpack import device_of

        return device_of(self)


def as_update(name: str, target: Tensor, array: Array) -> Tensor:
    """The right-hand side of `tensor += array`. Were that declined, it would bind a new tensor and change none."""
    from rushlight._api.interop.operands import as_operands, fits_a_tensor

    if not fits_a_tensor(array):
        raise TypeError(f"{name}(): a tensor cannot hold a {type(array).__name__} of dtype {array.dtype}")
    operand: Tensor = as_operands([array], [target])[0]
    return operand
