"""NumPy's arguments as tensors and numbers, and results on their way to `out=`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._api.construction import as_tensor, tensor
from rushlight._core import dtypes, keys
from rushlight._core.keys import NO_GRAD, modes
from rushlight._core.limits import Number
from rushlight._core.shapes import expands_to
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor
from rushlight._operators import aten

Operand = Tensor | Number
Out = Tensor | Array | None


def is_tracked(*values: object) -> bool:
    """Whether autograd, in either mode, may follow what is made of these values."""
    if keys.modes.keys & keys.FORWARD_AD:
        return True
    return not modes.keys & NO_GRAD and any(isinstance(value, Tensor) and value.requires_grad for value in values)


def fits_a_tensor(value: object) -> bool:
    """False for NumPy's values that a tensor cannot stand for: strings, dates, masked arrays and the like."""
    if not isinstance(value, np.ndarray | np.generic):
        return True
    return (isinstance(value, np.generic) or type(value) in (np.ndarray, np.memmap)) and has_dtype(value.dtype)


def has_dtype(numpy_type: np.dtype[Any]) -> bool:
    try:
        dtypes.from_numpy(numpy_type)
    except TypeError:
        return False
    return True


def numpy_dtype(given: object) -> Any:
    """A `dtype=` argument, which may be one of ours, as NumPy takes it."""
    return dtypes.to_numpy(given) if isinstance(given, dtypes.dtype) else given


def tensor_dtype(given: object) -> dtypes.dtype:
    return dtypes.from_numpy(np.dtype(numpy_dtype(given)))


def as_operands(values: Sequence[object], beside: Sequence[object] = ()) -> list[Any]:
    """Arrays and lists as tensors, on the device of the tensors among or `beside` them, and scalars as Python's."""
    tensors = [each for each in (*values, *beside) if isinstance(each, Tensor)]
    # No version counts NumPy's writes, so an array that backward may read has to be copied.
    convert = tensor if is_tracked(*tensors) else as_tensor

    def as_operand(value: object) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray | list | tuple | range):
            return convert(np.asarray(value), device=tensors[0].device)
        return value

    return [as_operand(value) for value in values]


def as_mask(where: object, beside: Sequence[object]) -> Tensor | None:
    """A `where=` argument as a tensor, or None if it leaves nothing out."""
    if where is True:
        return None
    mask: Tensor = as_operands([where if isinstance(where, Tensor | np.ndarray) else np.array(where, bool)], beside)[0]
    if mask.dtype is not dtypes.bool_:
        raise TypeError(f"expected `where` to be a mask of dtype bool, but got {mask.dtype}")
    return mask


def as_constant(value: object, dtype: dtypes.dtype, beside: Tensor) -> Tensor:
    """An operand as a tensor of `dtype`. A number that does not fit is refused, as NumPy refuses it."""
    if isinstance(value, Tensor):
        return value.to(dtype)
    return as_tensor(np.array(value, dtypes.to_numpy(dtype)), device=beside.device)


def stand_in(value: object) -> Any:
    """For a tensor, an array of at most one element, on which NumPy can check a call and show its result's dtype."""
    if not isinstance(value, Tensor):
        return value
    return np.ones([int(size != 0) for size in value.shape], dtypes.to_numpy(value.dtype))


def apart_from(outs: Sequence[Out], operand: object) -> Any:
    """The operand, or a clone if backward may read it after one of `outs` has overwritten it."""
    if isinstance(operand, Tensor) and any(
        isinstance(out, Tensor) and out._counter_ is operand._counter_ for out in outs
    ):
        return operand.clone()
    return operand


def check_out(result: Tensor, out: Out, casting: Any, broadcasts: bool = False) -> None:
    if out is None:
        return
    if not isinstance(out, Tensor | np.ndarray):
        raise TypeError(f"expected `out` to be a tensor or an array, but got {type(out).__name__}")
    if not (result.shape == out.shape or (broadcasts and expands_to(result.shape, out.shape))):
        raise ValueError(f"expected `out` to have the result's shape {list(result.shape)}, but got {list(out.shape)}")
    if not np.can_cast(numpy_dtype(result.dtype), numpy_dtype(out.dtype), casting):
        raise TypeError(f"cannot cast the result from {result.dtype} to {out.dtype} with casting rule {casting!r}")


def write(result: Tensor, out: Out, mask: Tensor | None = None) -> Any:
    """`out`, with the result in it wherever `mask` holds. With no `out`, the rest is zero."""
    if isinstance(out, np.ndarray):
        np.copyto(out, np.asarray(result), "unsafe", True if mask is None else np.asarray(mask))
        return out
    if mask is not None:
        rest = result.new_zeros(()) if out is None else out
        result = aten.where(mask, result.to(rest.dtype), rest)
    return result if out is None else out.copy_(result)


def deliver(result: Tensor, out: Out, casting: str = "unsafe") -> Any:
    """The result, in `out` if there is one."""
    check_out(result, out, casting)
    return write(result, out)


def dims_in_order(tensor: Tensor, order: str | None) -> list[int]:
    """The dimensions, from the slowest to the fastest, in one of NumPy's orders."""
    dims, letter = list(range(tensor.ndim)), str(order or "C").upper()
    if letter == "K":
        strides = tensor.stride()
        return sorted(dims, key=lambda dim: -abs(strides[dim]))
    if letter not in ("C", "F", "A"):
        raise ValueError(f"order must be one of 'C', 'F', 'A' or 'K', but got {order!r}")
    if letter == "A" and not tensor.is_contiguous() and tensor.permute(dims[::-1]).is_contiguous():
        letter = "F"
    return dims[::-1] if letter == "F" else dims
