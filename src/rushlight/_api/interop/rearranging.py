"""NumPy's functions that reshape, pick and order, on tensors. Each has NumPy's signature."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from rushlight._api.interop.fallback import as_tensors
from rushlight._api.interop.operands import Out, as_operands, deliver, dims_in_order, is_tracked, stand_in
from rushlight._core import dtypes, formats
from rushlight._core.tensor import Tensor
from rushlight._operators import aten

__all__ = [
    *("argsort", "diagonal", "imag", "ndim", "nonzero", "ravel", "real", "repeat"),
    *("reshape", "shape", "size", "squeeze", "swapaxes", "take", "transpose"),
]


def along(a: Tensor, axis: int | None) -> tuple[Tensor, int]:
    """The tensor and dimension that a function of one `axis` works on. None means all the elements in order."""
    a = a.reshape(-1) if axis is None or not a.ndim else a
    return a, normalize_axis_index(0 if axis is None else axis, a.ndim)


def shape(a: Tensor) -> tuple[int, ...]:
    return tuple(a.shape)


def ndim(a: Tensor) -> int:
    return a.ndim


def size(a: Tensor, axis: Any = None) -> int:
    return a.numel() if axis is None else math.prod(a.shape[dim] for dim in normalize_axis_tuple(axis, a.ndim))


def real(val: Tensor) -> Tensor:
    return val.real


def imag(val: Tensor) -> Tensor:
    return val.imag if val.is_complex() else aten.zeros_like(val)


def reshape(
    a: Tensor, shape: Any = None, order: str | None = "C", *, newshape: Any = None, copy: bool | None = None
) -> Tensor:
    if order in ("K", "k"):
        raise ValueError("order 'K' is not permitted for reshaping")
    shape = newshape if shape is None else shape
    sizes = list(shape) if np.iterable(shape) else [shape]
    # A vector has one order of dimensions, but `order` still says how the result is filled.
    is_fortran = order in ("F", "f") or dims_in_order(a, order) != dims_in_order(a, "C")
    if is_fortran:
        a, sizes = transpose(a), sizes[::-1]
    if copy:
        a = a.clone(memory_format=formats.contiguous_format)
    try:
        reshaped = a.reshape(sizes) if copy is None else a.view(sizes)
    except RuntimeError as error:
        raise ValueError(*error.args) from None
    if copy is False and reshaped._storage_ is not a._storage_:
        raise ValueError("no strides give this part of a ragged batch that shape, but got copy=False")
    return transpose(reshaped) if is_fortran else reshaped


def ravel(a: Tensor, order: str | None = "C") -> Any:
    """Libraries call this to turn anything into an array, so it gives one unless that would lose a gradient."""
    if not is_tracked(a):
        return np.ravel(np.asarray(a), order)  # type: ignore[arg-type]
    return (a if order == "C" else a.permute(dims_in_order(a, order))).ravel()


def transpose(a: Tensor, axes: Any = None) -> Tensor:
    dims = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    if len(dims) != a.ndim:
        raise ValueError(f"axes don't match array: expected {a.ndim}, but got {len(dims)}")
    return a.permute(tuple(dims))


def swapaxes(a: Tensor, axis1: int, axis2: int) -> Tensor:
    return a.transpose(normalize_axis_index(axis1, a.ndim), normalize_axis_index(axis2, a.ndim))


def squeeze(a: Tensor, axis: Any = None) -> Tensor:
    if axis is None or (not a.ndim and axis in (0, -1)):
        return a.squeeze()
    dims = normalize_axis_tuple(axis, a.ndim)
    if any(a.shape[dim] != 1 for dim in dims):
        raise ValueError(f"cannot squeeze out axis {axis} of shape {list(a.shape)}, whose size is not one")
    return a.squeeze(dims)


def diagonal(a: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    np.diagonal(stand_in(a), offset, axis1, axis2)
    return a.diagonal(offset, axis1, axis2)


def repeat(a: Tensor, repeats: object, axis: int | None = None) -> Tensor:
    a, dim = along(a, axis)
    counts = _as_integers(repeats, a)
    if counts.ndim > 1 or counts.numel() not in (1, a.shape[dim]) or (counts < 0).any():
        raise ValueError(f"expected one count, or {a.shape[dim]}, and none negative, but got {repeats}")
    return a.repeat_interleave(int(counts), dim) if counts.numel() == 1 else a.repeat_interleave(counts, dim)


def take(a: Tensor, indices: object, axis: int | None = None, out: Out = None, mode: str = "raise") -> Any:
    a, dim = along(a, axis)
    index, length = _as_integers(indices, a), a.shape[dim]
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"expected mode to be 'raise', 'wrap' or 'clip', but got {mode!r}")
    if mode != "raise" and length:
        index = index % length if mode == "wrap" else index.clamp(0, length - 1)
    taken = a[(*[slice(None)] * dim, index.reshape(-1))]
    return deliver(taken.reshape((*a.shape[:dim], *index.shape, *a.shape[dim + 1 :])), out, "same_kind")


def _as_integers(values: object, beside: Tensor) -> Tensor:
    integers: Tensor = as_operands([values if isinstance(values, Tensor) else np.asarray(values)], [beside])[0]
    if integers.dtype._category > dtypes.INTEGRAL and integers.numel():
        raise TypeError(f"expected integers, but got {integers.dtype}")
    return integers.long()


def nonzero(a: Tensor) -> Any:
    np.nonzero(stand_in(a))
    return a.nonzero(as_tuple=True)


def argsort(a: Tensor, axis: int | None = -1, *args: Any, **kwargs: Any) -> Any:
    """Our sort is stable, which serves for every `kind`."""
    np.argsort(stand_in(a), axis, *args, **kwargs)
    a, dim = along(a, axis)
    return as_tensors(np.argsort, [a, dim, *args], kwargs) if a.is_complex() else a.argsort(dim)
