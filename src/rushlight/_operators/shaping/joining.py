"""Tensors joined into one."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence

import numpy as np

from rushlight._backends.native import copy_step
from rushlight._backends.schedule import Operand, Role, Schedule
from rushlight._core import dtypes, formats, strides
from rushlight._core.layout import contiguous, strided
from rushlight._core.promotion import promote_types
from rushlight._core.shapes import replaced, without, wrap_dim
from rushlight._operators import aten
from rushlight._operators.declare import CONSTANT, Array, Layout, Tensor, Values, composite, primitive

# A tensor of this shape may be joined to any other, and is passed over.
_NOTHING = (0,)


def _cat_rule(tensors: Sequence[Layout], dim: int) -> Layout:
    if not tensors:
        raise ValueError("expected a non-empty list of tensors")
    element_type = functools.reduce(promote_types, (each.dtype for each in tensors))
    parts = [each for each in tensors if each.shape != _NOTHING]
    if not parts:
        return strides.in_format(_NOTHING, None, element_type)
    if not all(each.ndim for each in parts):
        raise RuntimeError("a zero-dimensional tensor cannot be concatenated; use stack()")
    first, dim = parts[0].shape, wrap_dim(dim, parts[0].ndim)
    for each in parts:
        if each.ndim != len(first) or without(each.shape, dim) != without(first, dim):
            raise RuntimeError(
                f"sizes must match except in dimension {dim}, but got {list(first)} and {list(each.shape)}"
            )
    suggested = {strides.suggested_format(each) for each in tensors}
    memory_format = suggested.pop() if len(suggested) == 1 else formats.contiguous_format
    return strides.in_format(replaced(first, dim, sum(each.shape[dim] for each in parts)), memory_format, element_type)


def _native_cat(tensors: Sequence[Layout], dim: int, result: Layout) -> Schedule:
    """A copy for each part. A run of parts that lie alike is one step, so a long list makes a short plan."""
    schedule = Schedule()
    whole = schedule.new_buffer(result)
    schedule.results.append(whole)
    index = offset = 0
    for _, run in itertools.groupby(tensors, lambda part: (part.shape, part.strides, part.dtype)):
        part, *others = run
        count = 1 + len(others)
        if part.numel:
            length = part.shape[dim] * result.strides[dim] * result.dtype.itemsize
            place = whole._replace(
                layout=strided(part.shape, result.strides, result.dtype), start=offset, advance=length
            )
            schedule.steps.append(
                copy_step(Operand(Role.ITEM, "tensors", part, index, 1), place)._replace(repeats=count)
            )
            offset += count * length
        index += count
    return schedule


def _cat_backward(grad: Tensor, tensors_shape: Sequence[Sequence[int]], dim: int) -> list[Tensor]:
    grads, start = [], 0
    for shape in tensors_shape:
        length = 0 if shape == _NOTHING else shape[dim]
        grads.append(grad.new_zeros(0) if shape == _NOTHING else aten.slice(grad, dim, start, start + length))
        start += length
    return grads


@primitive(
    "cat(Tensor[] tensors, int dim=0) -> Tensor",
    moves=True,
    rule=_cat_rule,
    native=_native_cat,
    derivative={"tensors": _cat_backward},
    linear=True,
    holomorphic=False,
    out=True,
    aliases="concat concatenate",
    along="dim",
)
def cat(tensors: Sequence[Array], dim: int, result: Layout) -> Values:
    """The tensors joined along `dim`, which is the only dimension in which they may differ."""
    return np.concatenate([each for each in tensors if each.shape != _NOTHING], dim) if result.numel else None


def _some(name: str, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if not tensors:
        raise RuntimeError(f"{name}(): expected a non-empty list of tensors")
    return tensors


@composite("stack(Tensor[] tensors, int dim=0) -> Tensor", out=True, dims="dim")
def stack(tensors: Sequence[Tensor], dim: int) -> Tensor:
    """Tensors of one shape joined along a new dimension."""
    shape = _some("stack", tensors)[0]._layout_.shape
    layouts = set(map(operator.attrgetter("_layout_"), tensors))  # Many tensors have few layouts.
    if any(each.shape != shape for each in layouts):
        index = next(index for index, each in enumerate(tensors) if each._layout_.shape != shape)
        raise RuntimeError(
            f"stack(): expected tensors of equal size, but got {list(shape)} at entry 0 and "
            f"{list(tensors[index].shape)} at entry {index}"
        )
    dim = wrap_dim(dim, len(shape) + 1)
    if dim < len(shape) < 4 and all(each.has_strides and not each.keys for each in layouts) and all(shape):
        # Joined along a dimension that they have, they lie as they should. That spares a view of each.
        return aten._unsafe_view(aten.cat(tensors, dim), (*shape[:dim], len(tensors), *shape[dim:]))
    return aten.cat([tensor.unsqueeze(dim) for tensor in tensors], dim)


@composite("hstack(Tensor[] tensors) -> Tensor", out=True)
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """The tensors joined side by side: along dimension 1, or end to end if they are vectors."""
    parts = aten.atleast_1d(_some("hstack", tensors))
    return aten.cat(parts, 1 if parts[0].ndim > 1 else 0)


@composite("vstack(Tensor[] tensors) -> Tensor", out=True, aliases="row_stack")
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """The tensors joined along dimension 0, where a vector is one row."""
    return aten.cat(aten.atleast_2d(_some("vstack", tensors)))


@composite("dstack(Tensor[] tensors) -> Tensor", out=True)
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """The tensors joined along dimension 2, which `atleast_3d` gives to those that lack it."""
    return aten.cat(aten.atleast_3d(_some("dstack", tensors)), 2)


@composite("column_stack(Tensor[] tensors) -> Tensor", out=True)
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """The tensors joined along dimension 1, where a vector is one column."""
    parts = [each if each.ndim > 1 else each.view(each.numel(), 1) for each in _some("column_stack", tensors)]
    return aten.cat(parts, 1)


@composite("cartesian_prod(Tensor(a)[] tensors) -> Tensor(a?)", expose="")
def cartesian_prod(tensors: Sequence[Tensor]) -> Tensor:
    """A row for each way to take one element from each vector. A lone vector is returned as it is."""
    if any(tensor.ndim != 1 for tensor in _some("cartesian_prod", tensors)):
        raise RuntimeError(
            f"cartesian_prod(): expected vectors, but got shapes {[list(each.shape) for each in tensors]}"
        )
    if len(tensors) == 1:
        return tensors[0]
    return aten._unsafe_view(aten.stack(aten.meshgrid(tensors), -1), (-1, len(tensors)))


def _choices_rule(count: int, r: int, with_replacement: bool) -> Layout:
    return contiguous((math.comb(max(count + (r - 1 if with_replacement else 0), 0), r), r), dtypes.int64)


@primitive(
    "_choices(int count, int r, bool with_replacement, *, Device? device=None) -> Tensor",
    rule=_choices_rule,
    derivative=CONSTANT,
)
def _choices(count: int, r: int, with_replacement: bool, result: Layout) -> Values:
    """`combinations` of the integers below `count`."""
    if not result.numel:
        return None
    gap = 0 if with_replacement else 1
    columns = [np.arange(count - gap * (r - 1))]
    for later in reversed(range(r - 1)):
        # Each row so far goes on with every number that leaves room for the later ones.
        stop = count - gap * later
        lengths = stop - gap - columns[-1]
        ends = np.cumsum(lengths)
        columns = [*(each.repeat(lengths) for each in columns), np.arange(ends[-1]) + (stop - ends).repeat(lengths)]
    return np.stack(columns, 1)


@composite("combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor", expose="function")
def combinations(self: Tensor, r: int, with_replacement: bool) -> Tensor:
    """A row for each way to choose `r` of a vector's elements, in the order of `itertools.combinations`."""
    if self.ndim != 1 or r < 0:
        raise RuntimeError(f"combinations(): expected a vector and r >= 0, but got shape {list(self.shape)} and r={r}")
    return self[aten._choices(len(self), r, with_replacement, device=self.device)] if r else self.new_empty(0)
