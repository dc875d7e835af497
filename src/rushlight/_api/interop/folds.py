"""The methods that apply a ufunc again and again: `reduce`, `accumulate`, `reduceat` and `at`.

The common ones are operators. Any other runs in NumPy, unless it has a gradient to keep; then it runs
as the ufunc's operator, a step at a time.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from rushlight._api.interop.counterparts import counterpart_of
from rushlight._api.interop.elementwise import evaluate
from rushlight._api.interop.fallback import as_tensors, on_arrays
from rushlight._api.interop.operands import (
    Operand,
    Out,
    apart_from,
    as_constant,
    as_mask,
    as_operands,
    deliver,
    has_dtype,
    is_tracked,
    numpy_dtype,
    stand_in,
)
from rushlight._core import dtypes
from rushlight._core.shapes import Shape, expands_to, without
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor
from rushlight._operators import aten

ABSENT: Any = object()  # To NumPy, `initial=None` is not the same as no `initial`.


def _prod(tensor: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    for dim in sorted(dims, reverse=True):
        tensor = tensor.prod(dim, keepdim)
    return tensor


_REDUCTIONS: dict[np.ufunc, Callable[[Tensor, Shape, bool], Tensor]] = {
    np.add: lambda x, dims, keepdim: x.sum(dims, keepdim),
    np.multiply: _prod,
    np.maximum: lambda x, dims, keepdim: x.amax(dims, keepdim),
    np.minimum: lambda x, dims, keepdim: x.amin(dims, keepdim),
    np.logical_and: lambda x, dims, keepdim: x.all(dims, keepdim),
    np.logical_or: lambda x, dims, keepdim: x.any(dims, keepdim),
    np.logaddexp: lambda x, dims, keepdim: x.logsumexp(dims, keepdim),
}
_SCANS: dict[np.ufunc, Callable[[Tensor, int], Tensor]] = {
    np.add: lambda x, dim: x.cumsum(dim),
    np.multiply: lambda x, dim: x.cumprod(dim),
    np.maximum: lambda x, dim: x.cummax(dim).values,
    np.minimum: lambda x, dim: x.cummin(dim).values,
}


def dims_of(tensor: Tensor, axis: Any) -> Shape:
    """The dimensions that NumPy's `axis` names. Unlike a `dim`, an empty one names none."""
    return tuple(range(tensor.ndim)) if axis is None else normalize_axis_tuple(axis, tensor.ndim)


def reduce(
    ufunc: np.ufunc,
    tensor: Tensor,
    axis: object = 0,
    dtype: object = None,
    out: Out = None,
    keepdims: bool = False,
    initial: object = ABSENT,
    where: object = True,
) -> Any:
    mask = as_mask(where, [tensor])
    options = {"axis": axis} if initial is ABSENT else {"axis": axis, "initial": initial}
    trial = {name: stand_in(value) for name, value in options.items()}
    loop = _loop_dtype(ufunc.reduce, tensor, dtype, out, where=mask is None or np.ones((), bool), **trial)
    if mask is not None and not expands_to(mask.shape, tensor.shape):
        raise ValueError(f"`where` of shape {list(mask.shape)} does not broadcast to {list(tensor.shape)}")

    if has_dtype(loop):
        values = _as_input(tensor, loop, out)
        dims = dims_of(tensor, axis if tensor.ndim else None)
        start = None if initial is ABSENT or initial is None else as_constant(initial, values.dtype, values)
        if ufunc in _REDUCTIONS and (tensor.numel() or ufunc.identity is not None):
            with contextlib.suppress(NotImplementedError):
                return deliver(_reduce_at_once(ufunc, values, dims, bool(keepdims), start, mask), out)
        if _goes_by_steps(ufunc, values, start):
            total = _reduce_by_steps(ufunc, values, dims, start, mask)
            kept = [1 if dim in dims else size for dim, size in enumerate(tensor.shape)]
            return deliver(total.reshape(kept) if keepdims else total, out)
    options |= {"dtype": loop, "keepdims": keepdims, "where": True if mask is None else mask}
    return deliver(as_tensors(ufunc.reduce, [tensor], options), out)


def _reduce_at_once(
    ufunc: np.ufunc, values: Tensor, dims: Shape, keepdim: bool, start: Tensor | None, mask: Tensor | None
) -> Tensor:
    if mask is not None:
        # The ufuncs with no identity are the extremes, to which a second `start` makes no difference.
        neutral = start if ufunc.identity is None else ufunc.identity
        values = aten.where(mask, values, as_constant(neutral, values.dtype, values))
    total = _REDUCTIONS[ufunc](values, dims, keepdim).to(values.dtype) if dims else values.clone()
    return total if start is None else _step(ufunc, start, total)


def _reduce_by_steps(ufunc: np.ufunc, values: Tensor, dims: Shape, start: Tensor | None, mask: Tensor | None) -> Tensor:
    def rows_of(tensor: Tensor) -> list[Tensor]:
        return list(tensor.permute(*dims, *kept).unsqueeze(0).flatten(0, len(dims)).unbind())

    kept = without(range(values.ndim), *dims)
    rows = rows_of(values) if values.ndim else [values]
    masks = [None] * len(rows) if mask is None else rows_of(mask.expand(values.shape)) if values.ndim else [mask]
    if start is None and ufunc.identity is not None:
        start = as_constant(ufunc.identity, values.dtype, values)
    if start is None and not rows:  # The result is empty too, or NumPy would have refused.
        return values.sum(dims)
    total = rows.pop(0) if start is None else start.expand(without(values.shape, *dims))
    for row, is_used in zip(rows, masks, strict=False):
        total = _step(ufunc, total, row, is_used)
    return total.clone()


def accumulate(ufunc: np.ufunc, tensor: Tensor, axis: object = 0, dtype: object = None, out: Out = None) -> Any:
    loop = _loop_dtype(ufunc.accumulate, tensor, dtype, out, axis=axis)
    if has_dtype(loop):
        values, (dim,) = _as_input(tensor, loop, out), dims_of(tensor, axis)
        if ufunc in _SCANS:
            with contextlib.suppress(NotImplementedError):
                return deliver(_SCANS[ufunc](values, dim).to(values.dtype), out)
        if _goes_by_steps(ufunc, values):
            totals: list[Tensor] = []
            for row in values.unbind(dim):
                totals.append(_step(ufunc, totals[-1], row) if totals else row)
            return deliver(aten.stack(totals, dim) if totals else values.clone(), out)
    return deliver(as_tensors(ufunc.accumulate, [tensor], {"axis": axis, "dtype": loop}), out)


def reduceat(
    ufunc: np.ufunc, tensor: Tensor, indices: object, axis: object = 0, dtype: object = None, out: Out = None
) -> Any:
    loop = _loop_dtype(ufunc.accumulate, tensor, dtype, out, axis=axis)
    result = as_tensors(ufunc.reduceat, [tensor, indices], {"axis": axis, "dtype": loop})  # NumPy checks the indices.
    if has_dtype(loop) and _goes_by_steps(ufunc, values := _as_input(tensor, loop, out)):
        (dim,), starts = dims_of(tensor, axis), np.asarray(indices, np.int64).tolist()
        ends = [*starts[1:], tensor.shape[dim]]
        runs = [values.narrow(dim, start, max(end - start, 1)) for start, end in zip(starts, ends, strict=False)]
        totals = [reduce(ufunc, run, dim, loop, keepdims=True) if run.shape[dim] > 1 else run for run in runs]
        result = aten.cat(totals or [values.narrow(dim, 0, 0)], dim)
    return deliver(result, out)


def at(ufunc: np.ufunc, target: Tensor, index: Any, *others: Operand) -> None:
    """Gathers the distinct elements that `index` names, updates them, and writes them back once."""
    ufunc.at(np.ones(1, numpy_dtype(target.dtype)), [], *(np.ones(0, _dtype_of(each)) for each in others))
    target = target if target.ndim else target.unsqueeze(0)
    places = on_arrays(_places, [target.shape, index], {})
    distinct, slots = np.unique(places.ravel(), return_inverse=True)
    coordinates = tuple(as_operands(np.unravel_index(distinct, target.shape), [target]))
    for other in others:
        if isinstance(other, Tensor) and not expands_to(other.shape, places.shape):
            raise ValueError(f"values of shape {list(other.shape)} do not broadcast to {list(places.shape)}")
    others = tuple(each.expand(places.shape).flatten() if isinstance(each, Tensor) else each for each in others)

    values = target[coordinates]
    if _goes_by_steps(ufunc, values, *others):
        values = _update_by_steps(ufunc, values, slots, [apart_from([target], each) for each in others])
    else:

        def update(array: Array, *operands: Any) -> Array:
            ufunc.at(array := array.copy(), slots, *operands)
            return array

        update.__name__ = f"{ufunc.__name__}.at"
        values = as_tensors(update, [values, *others], {})
    target[coordinates] = values


def _dtype_of(operand: Operand) -> Any:
    return numpy_dtype(operand.dtype) if isinstance(operand, Tensor) else np.result_type(operand)


def _places(shape: Sequence[int], index: Any) -> Array:
    """Where in the flattened tensor each element is that NumPy's `index` picks."""
    grids = np.indices(shape, sparse=True)
    return np.asarray(np.ravel_multi_index([np.broadcast_to(grid, shape)[index] for grid in grids], shape))


def _update_by_steps(ufunc: np.ufunc, values: Tensor, slots: Array, others: Sequence[Operand]) -> Tensor:
    if ufunc is np.add:
        (index,), addends = as_operands([slots], [values]), as_constant(others[0], values.dtype, values)
        return values.index_add(0, index, addends.expand(len(slots)))
    # Each step makes the next update of every element that still has one to come.
    by_slot, counts = np.argsort(slots, kind="stable"), np.bincount(slots)
    firsts = np.cumsum(counts) - counts
    for step in range(counts.max(initial=0)):
        due = np.flatnonzero(counts > step)
        index, turns = as_operands([due, by_slot[firsts[due] + step]], [values])
        operands = [each[turns] if isinstance(each, Tensor) else each for each in others]
        values = values.index_put((index,), evaluate(ufunc, [values[index], *operands]).to(values.dtype))
    return values


def _loop_dtype(
    method: Callable[..., Any], tensor: Tensor, dtype: object, out: Out, **options: object
) -> np.dtype[Any]:
    """The dtype in which NumPy would fold the tensor. If it would refuse the call, it does so here."""
    with np.errstate(all="ignore"):
        loop: np.dtype[Any] = np.asarray(method(stand_in(tensor), dtype=numpy_dtype(dtype), **options)).dtype
    if dtype is None and isinstance(out, Tensor | np.ndarray) and loop.kind != "b":
        return np.promote_types(loop, numpy_dtype(out.dtype))
    return loop


def _as_input(tensor: Tensor, loop: np.dtype[Any], out: Out) -> Tensor:
    values: Tensor = apart_from([out], tensor) if is_tracked(tensor) else tensor
    return values.to(dtypes.from_numpy(loop))


def _goes_by_steps(ufunc: np.ufunc, values: Tensor, *others: object) -> bool:
    is_differentiable = values.is_floating_point() or values.is_complex()
    return is_differentiable and is_tracked(values, *others) and counterpart_of(ufunc) is not None


def _step(ufunc: np.ufunc, total: Tensor, row: Tensor, mask: Tensor | None = None) -> Tensor:
    stepped: Tensor = evaluate(ufunc, [total, row], mask).to(total.dtype)
    return stepped if mask is None else aten.where(mask, stepped, total)
