"""Tensors on the memory of whatever has some: `frombuffer` and `asarray`."""

from __future__ import annotations

import operator
import os
from typing import Any

import numpy as np

from rushlight._api.construction import obstacle_to_sharing, offers_array, tensor
from rushlight._api.interop.dlpack import from_dlpack, is_capsule
from rushlight._core import dtypes
from rushlight._core.device import device as Device
from rushlight._core.device import get_default_device
from rushlight._core.dtypes import dtype as DType
from rushlight._core.storage import Array, UntypedStorage
from rushlight._core.tensor import Tensor, share
from rushlight._operators import aten


def frombuffer(
    buffer: object, *, dtype: DType, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """A vector on the memory of `bytes`, an `mmap` or the like: `count` elements, or all, from byte `offset`.

    A read-only buffer is copied at the first write, or at once if the elements are not aligned.
    """
    elements = _elements("frombuffer", buffer, dtype, operator.index(count), operator.index(offset))
    if not (obstacle := obstacle_to_sharing(elements)):
        return share(elements).requires_grad_(requires_grad)
    if elements.flags.writeable:
        raise ValueError(f"frombuffer(): the buffer cannot be shared, because at offset {offset} {obstacle}")
    return tensor(elements, device="cpu", requires_grad=requires_grad)


def _elements(name: str, buffer: object, dtype: DType, count: int = -1, offset: int = 0) -> Array:
    if not isinstance(dtype, DType):
        raise TypeError(f"{name}(): expected dtype to be a rushlight dtype, but got {dtype!r}")
    view = _view_of(buffer)
    if view is None:
        raise ValueError(f"{name}(): expected an object with the buffer protocol, but got {type(buffer).__name__}")
    if not view.c_contiguous:
        raise RuntimeError(f"{name}(): expected a contiguous buffer")
    if not (view.nbytes and count):
        raise ValueError(f"{name}(): expected at least one element, but got {view.nbytes} bytes and count={count}")
    if not 0 <= offset < view.nbytes:
        raise ValueError(f"{name}(): expected an offset within the buffer's {view.nbytes} bytes, but got {offset}")
    available, rest = divmod(view.nbytes - offset, dtype.itemsize)
    if count > available or (count < 0 and rest):
        wanted = f"{count} elements" if count > 0 else "a whole number of elements"
        raise ValueError(f"{name}(): the {view.nbytes - offset} bytes after the offset do not hold {wanted} of {dtype}")
    # The view is kept, which stops the owner from closing or resizing the buffer under the tensor.
    return np.frombuffer(view, dtypes.to_numpy(dtype), max(count, -1), offset)


def _view_of(value: Any) -> memoryview | None:
    try:
        return memoryview(value)
    except TypeError:
        return None


def asarray(
    obj: object,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """A tensor from a tensor, an array, a DLPack capsule, a buffer or storage, a sequence or a number.

    It shares the memory where it can. `copy=True` always copies, and `copy=False` raises where it cannot share.
    A buffer's bytes are read as `dtype`. A tensor keeps its history, unless `requires_grad` is False.
    """
    source = _shareable(obj, dtype, must_share=copy is False)
    if isinstance(source, Tensor):
        made = source.detach() if requires_grad is False and source.requires_grad else source
        made = made.to(device or (None if isinstance(obj, Tensor) else get_default_device()), dtype, copy=bool(copy))
        if copy is False and (made.dtype, made.device) != (source.dtype, source.device):
            raise ValueError(
                f"asarray(): can't alias {source.dtype} on {source.device} as {made.dtype} on {made.device}"
            )
    elif copy is False:
        cause = obstacle_to_sharing(source) if isinstance(source, np.ndarray) else "it has no memory to share"
        error = RuntimeError if isinstance(obj, np.generic) else ValueError
        raise error(f"asarray(): can't alias the {type(obj).__name__}, because {cause}; leave out copy=False")
    else:
        made = tensor(source, dtype=dtype, device=device)
    return made.requires_grad_() if requires_grad else made


def _shareable(value: object, dtype: DType | None, must_share: bool) -> Any:
    """A tensor on the value's own memory if there can be one, and otherwise what `tensor` should copy."""
    if isinstance(value, Tensor | np.generic):
        return value
    if is_capsule(value) or (hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)):
        return from_dlpack(value)
    if isinstance(value, UntypedStorage):
        if value.device.type != "cpu":
            raise ValueError(f"asarray(): expected a storage on the CPU, but got one on {value.device}")
        dtype = dtype or dtypes.uint8
        if not len(value):
            return tensor([], dtype=dtype, device="cpu")
        value = value._bytes().data
    if offers_array(value):  # Its owner, such as a data frame, does not expect others to write its memory.
        if not must_share:
            return value
        value = np.asarray(value, copy=False)
    if not isinstance(value, np.ndarray) and (view := _view_of(value)) is not None:
        is_typed = dtype is None and view.format not in ("B", "b", "c")
        value = np.asarray(view) if is_typed else _elements("asarray", view, dtype or dtypes.get_default_dtype())
    return share(value) if isinstance(value, np.ndarray) and not obstacle_to_sharing(value) else value


def from_file(
    filename: str | os.PathLike[str],
    shared: bool | None = None,
    size: int = 0,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """A vector of the first `size` elements of a file, mapped into memory. Writes reach the file only if `shared`."""
    made = aten.empty(0, dtype=dtype, device="cpu")
    made.set_(UntypedStorage.from_file(filename, bool(shared), size * made.itemsize))
    return made.to(device).requires_grad_(requires_grad)
