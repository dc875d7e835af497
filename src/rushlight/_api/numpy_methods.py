"""The protocols by which NumPy and other array libraries take a tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, adopt


class NumpyMethods(Tensor):
    __slots__ = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __array_wrap__(self, array: Array, context: Any = None, return_scalar: bool = False) -> Tensor:
        return adopt(np.array(array, subok=False))

    # NumPy's scalars and arrays then leave `a * tensor` to the tensor.
    __array_priority__ = 1000
