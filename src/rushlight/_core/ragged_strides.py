"""The views of a ragged batch that dense rules cannot work out, as arithmetic on all the components at once.

Each gives a layout and how many elements later it starts.
"""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np

from rushlight._core import formats, strides
from rushlight._core.caches import new_table, remember
from rushlight._core.layout import Layout, contiguous, strided
from rushlight._core.ragged import (
    Integers,
    Ragged,
    RaggedError,
    Sizes,
    Starts,
    check_lengths_agree,
    count_elements,
    each_of,
    first_ragged,
    product_of,
    ragged_dims,
    running_total,
    shortest,
)
from rushlight._core.ragged_layout import RaggedLayout, as_table, nested_strides, ragged_strided
from rushlight._core.shapes import replaced, wrap_dim

Placed = tuple[Layout, int]

_reshapings: dict[object, Placed | None] = new_table()


def placed(shape: Sizes, steps: Sizes, starts: Integers, like: RaggedLayout) -> Placed:
    """Components that begin at `starts`, counted from the first that has elements: only its start is a real place."""
    filled = np.flatnonzero(product_of(shape[1:], shape[0]))
    shift = int(starts[filled[0]]) if len(filled) else 0
    return ragged_strided(shape, (Starts.of(starts - shift, like.starts._kind), *steps), like.dtype), shift


def shifted(layout: Layout, shift: Any) -> Placed:
    if not isinstance(layout, RaggedLayout) or not isinstance(shift, Ragged):
        return layout, shift
    return placed(layout.shape, layout.strides[1:], layout.starts._values + shift._values, layout)


def as_batch(layout: Layout, kind: formats.layout) -> RaggedLayout:
    """A dense layout, with dimension 0 described as a ragged batch's is."""
    if isinstance(layout, RaggedLayout):
        return layout
    starts = Starts.of(np.arange(layout.shape[0]) * layout.strides[0], kind)
    return ragged_strided(layout.shape, (starts, *layout.strides[1:]), layout.dtype)


def component(layout: RaggedLayout, index: int) -> Placed:
    """One component as a dense tensor, in a time that does not depend on how many there are."""
    shape, steps = (
        tuple([each if type(each) is int else each._values.item(index) for each in sizes[1:]])
        for sizes in (layout.shape, layout.strides)
    )
    return strided(shape, steps, layout.dtype), layout.starts._values.item(index) if all(shape) else 0


def sliced(layout: Layout, dim: int, start: Any, length: Any, step: int) -> Placed:
    """`length` elements along `dim`, which the caller knows to be there. The result is ragged there if `length` is."""
    some = first_ragged((layout.strides[0], start, length))
    shape = replaced(layout.shape, dim, length)
    if some is None:
        stride = layout.strides[dim]
        return strided(shape, replaced(layout.strides, dim, stride * step), layout.dtype), start * stride
    batch = as_batch(layout, some._kind)
    stride = batch.strides[dim]
    if dim:
        return shifted(ragged_strided(shape, replaced(batch.strides, dim, stride * step), batch.dtype), start * stride)
    picked = start + np.arange(length) * step
    sizes, steps = picked_from(shape[1:], picked), picked_from(batch.strides[1:], picked)
    return placed((length, *sizes), steps, stride._values[picked], batch)


def picked_from(sizes: Sizes, components: Integers) -> Sizes:
    return tuple(
        Ragged.of(each._values[components], each._kind) if isinstance(each, Ragged) else each for each in sizes
    )


def expanded(layout: Layout, size: Sizes) -> Layout:
    """`expand`, where the layout, the shape or both may be ragged."""
    if size == layout.shape:
        return layout
    added = len(size) - layout.ndim
    if added and isinstance(layout, RaggedLayout):
        raise RaggedError(
            f"a ragged batch of shape {list(layout.shape)} cannot expand to {list(size)}: dimension 0 must stay first"
        )
    if added < 0:
        raise RuntimeError(
            f"expected at least {layout.ndim} sizes for shape {list(layout.shape)}, but got {list(size)}"
        )
    shape = list(size)
    steps: list[Any] = []
    for dim, (old, stride) in enumerate(zip((1,) * added + layout.shape, (0,) * added + layout.strides, strict=True)):
        if size[dim] == -1 and dim >= added:
            shape[dim] = old
        if isinstance(old, Ragged) and isinstance(shape[dim], Ragged):
            check_lengths_agree(old, shape[dim], dim)
        elif old not in (1, shape[dim]):
            error = RaggedError if first_ragged((old, shape[dim])) is not None else RuntimeError
            raise error(
                f"shape {list(layout.shape)} cannot expand to {list(size)}: the sizes must match at dimension {dim}"
            )
        steps.append(stride if shape[dim] == old else 0)
    if not isinstance(layout, RaggedLayout):
        if (some := first_ragged(shape)) is None:
            return strided(tuple(shape), tuple(steps), layout.dtype)
        if isinstance(shape[0], Ragged):
            shape[0]._refuse()
        steps[0] = Starts.of(np.arange(shape[0]) * steps[0], some._kind)
    elif shape[0] != layout.count:  # A batch of one is being repeated.
        first = np.zeros(max(shape[0], 0), np.int64)
        if any(isinstance(new, Ragged) and new != old for old, new in zip(layout.shape, shape, strict=True)):
            raise RaggedError(f"a ragged batch of shape {list(layout.shape)} cannot expand to {list(size)}")
        shape[1:], steps[1:] = picked_from(tuple(shape[1:]), first), picked_from(tuple(steps[1:]), first)
        steps[0] = Starts.of(layout.starts._values[first], layout.starts._kind)
    return ragged_strided(tuple(shape), tuple(steps), layout.dtype)


def head_length(shape: Sizes) -> int:
    """How many dimensions there are up to the last ragged one."""
    return max(ragged_dims(shape), default=0) + 1


def collapsed(layout: RaggedLayout, head: int) -> Placed | None:
    """The packed rows: a dense layout whose dimension 0 runs through the first `head` dimensions of all components."""
    if head == 2 and layout.ragged == (1,) and layout.numel:
        size, starts = layout.shape[1], layout.starts._values
        if layout.rows:
            return layout.rows, 0
        if size._shortest > 1 and not starts[0] and first_ragged(layout.strides[1:]) is None:
            return None
    counts, tail = product_of(layout.shape[1:head], layout.count), layout.shape[head:]
    shape = (int(counts.sum()), *tail)
    if not layout.numel:
        return contiguous(shape, layout.dtype), 0
    filled = counts > 0
    sizes, steps, starts = layout.sizes[filled], layout.steps[filled], layout.starts._values[filled]
    long = np.flatnonzero(sizes[0, : head - 1] > 1)
    step = steps[0, long[-1]] if len(long) else starts[1] - starts[0] if len(starts) > 1 else math.prod(tail)
    wanted = np.empty_like(steps)
    wanted[:, head - 1 :], reach = steps[0, head - 1 :], np.full(len(starts), step)
    for dim in reversed(range(head - 1)):
        wanted[:, dim], reach = reach, reach * sizes[:, dim]
    if ((steps != wanted) & (sizes > 1)).any() or (starts - starts[0] != running_total(reach)[:-1]).any():
        return None
    return strided(shape, (int(step), *steps[0, head - 1 :].tolist()), layout.dtype), int(starts[0])


def reshaped(layout: Layout, shape: Sizes) -> Placed | None:
    """The same elements, in the same order, in another shape. None unless strides allow that for every component."""
    key = (layout, shape)
    try:
        return _reshapings[key]
    except KeyError:
        pass
    return remember(_reshapings, key, _reshaped(layout, shape))


def _reshaped(layout: Layout, shape: Sizes) -> Placed | None:
    if layout.is_contiguous:
        return contiguous(shape, layout.dtype), 0
    is_ragged = first_ragged(shape) is not None
    if not isinstance(layout, RaggedLayout):
        found = _spread(layout, shape) if is_ragged else strides.reshaped(layout, shape)
        return None if found is None else (found, 0)
    if not is_ragged and (rows := collapsed(layout, head_length(layout.shape))):
        found = strides.reshaped(rows[0], shape)
        return None if found is None else (found, rows[1])
    if shape[:1] != (layout.count,):
        return None
    steps = _regular_reshaping(layout, shape)
    if steps is None and np.array_equal(product_of(shape[1:], layout.count), layout.numels):
        steps = _reshaping_of_each(layout, shape)
    return steps and (ragged_strided(shape, steps, layout.dtype), 0)


def _spread(rows: Layout, shape: Sizes) -> Layout | None:
    """The inverse of `collapsed`."""
    head = head_length(shape)
    seen = strides.reshaped(rows, (count_elements(shape[:head]), *shape[head:]))
    if seen is None:
        return None
    steps = (*nested_strides(shape[:head], range(head), seen.strides[0]), *seen.strides[1:])
    return ragged_strided(shape, steps, rows.dtype)


def _regular_reshaping(layout: RaggedLayout, shape: Sizes) -> Sizes | None:
    """The strides, if only regular dimensions change and they allow it."""
    old, most = layout.shape, min(layout.ndim, len(shape))
    first = next((dim for dim in range(most) if old[dim] != shape[dim]), most)
    kept = next((back for back in range(most - first) if old[-1 - back] != shape[-1 - back]), most - first)
    before, after = slice(first, layout.ndim - kept), shape[first : len(shape) - kept]
    is_regular = first_ragged((*old[before], *layout.strides[before], *after)) is None
    if not is_regular or math.prod(old[before]) != math.prod(after):
        return None
    middle = strides.reshaped(strided(old[before], layout.strides[before], layout.dtype), after)
    return None if middle is None else (*layout.strides[:first], *middle.strides, *layout.strides[before.stop :])


def _reshaping_of_each(layout: RaggedLayout, shape: Sizes) -> Sizes | None:
    """The dense rule, for all components at once: a new dimension must begin wherever an even run of elements ends."""
    sizes, filled = as_table(shape[1:], layout.count), layout.numels > 0
    within = np.ones_like(sizes)  # how many elements one step along each new dimension passes
    within[:, :-1] = sizes[:, :0:-1].cumprod(1)[:, ::-1]
    steps = within
    passed = next_step = np.ones(layout.count, np.int64)
    for size, step in zip(layout.sizes.T[::-1], layout.steps.T[::-1], strict=True):
        matters = filled & (size > 1)
        new_run = matters & (step != next_step)
        if (new_run & (within != passed[:, None]).all(1)).any():
            return None
        in_run = new_run[:, None] & (within >= passed[:, None])
        steps = np.where(in_run, step[:, None] * (within // passed[:, None]), steps)
        passed, next_step = np.where(matters, passed * size, passed), np.where(matters, step * size, next_step)
    return (layout.starts, *strides_from(steps, sizes, layout.starts._kind))


def strides_from(steps: Integers, sizes: Integers, kind: formats.layout) -> Sizes:
    """A table of strides as a layout has them: an int wherever one value serves every component that cares."""
    matters = (sizes > 1) & sizes.all(1, keepdims=True)
    columns = [(column, np.unique(column[cares])) for column, cares in zip(steps.T, matters.T, strict=True)]
    return tuple(
        Ragged.of(column, kind) if len(used) > 1 else int(used[0]) if len(used) else 1 for column, used in columns
    )


def selected(layout: RaggedLayout, dim: int, index: Any) -> Placed:
    dim = wrap_dim(dim, layout.ndim)
    size = layout.shape[dim]
    if not isinstance(size, Ragged) and not isinstance(index, Ragged):
        if not -size <= index < size:
            raise IndexError(f"index {index} is out of bounds for dimension {dim} with size {size}")
        if dim == 0:
            return component(layout, index)
        place = index % size
    elif dim == 0:
        index._refuse()
    else:
        sizes, indices = each_of(size, layout.count), each_of(index, layout.count)
        if len(strays := np.flatnonzero((indices < -sizes) | (indices >= sizes))):
            raise IndexError(
                f"index {indices[strays[0]]} is out of bounds for dimension {dim} of component {strays[0]}, "
                f"which has size {sizes[strays[0]]}"
            )
        place = index % size
    rest = ragged_strided(replaced(layout.shape, dim), replaced(layout.strides, dim), layout.dtype)
    return shifted(rest, place * layout.strides[dim])


def refuse_ragged_bound(size: Ragged) -> NoReturn:
    """No RaggedError, since the components one by one would have no batch to join."""
    raise RuntimeError(
        f"dimension 0 lists the components, so it cannot be sliced by the ragged size {size}. "
        "To give each the start of one table, add a dimension for them, as in table[None, :length]."
    )


def check_window(layout: Layout, dim: int, start: object, length: object, step: int) -> None:
    bounds = (layout.shape[dim], start, length)
    some = first_ragged(bounds)
    if some is not None and dim == 0:
        refuse_ragged_bound(some)
    sizes, starts, lengths = (each_of(each, 1 if some is None else layout.shape[0]) for each in bounds)
    if step == 1 and min(shortest(start), shortest(length)) >= 0 and not np.count_nonzero(sizes - starts < lengths):
        return
    ends = np.stack([starts, starts + (lengths - 1) * step])
    if len(strays := np.flatnonzero((lengths < 0) | ((lengths > 0) & ((ends < 0) | (ends >= sizes)).any(0)))):
        at, where = strays[0], "" if some is None else f" of component {strays[0]}"
        raise RuntimeError(
            f"start ({starts[at]}) + length ({lengths[at]}) exceeds the size ({sizes[at]}) of dimension {dim}{where}"
        )
