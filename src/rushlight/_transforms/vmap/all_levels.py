"""The two most frequent rules, which serve all the levels in one call, as further leading dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core import keys
from rushlight._core.layout import contiguous, strided
from rushlight._core.mapped import VmapLevel, levels_of, put_on, root_of, whole_of
from rushlight._core.tensor import Tensor, relaid
from rushlight._dispatch.call import map_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator


def at_all_levels(operator: Operator, arguments: Sequence[object], levels: Sequence[VmapLevel], ndim: int) -> Any:
    """For an operator that broadcasts its mapped operands' leading dimensions, once each example has `ndim`."""
    result = dispatch(
        operator,
        *[
            _whole(each, levels, ndim) if isinstance(each, Tensor) and each._keys_ & keys.MAPPED else each
            for each in arguments
        ],
    )
    if operator._is_mutable:
        return result
    return map_tensors(lambda each: _mapped(each, levels), result)


def _whole(tensor: Tensor, levels: Sequence[VmapLevel], ndim: int) -> Tensor:
    layout, steps = tensor._layout_, levels_of(tensor)
    itemsize, shape, strides = layout.dtype.itemsize, [], []
    for level in levels:
        step = steps.get(level, 0)
        if step < 0 or step % itemsize:
            whole_of(tensor, level)  # It has the checks.
        shape.append(level.size if level in steps else 1)
        strides.append(step // itemsize)
    added = ndim - layout.ndim
    whole = relaid(
        tensor,
        strided(
            (*shape, *[1] * added, *layout.shape), (*strides, *[strides[-1]] * added, *layout.strides), layout.dtype
        ),
    )
    return put_on(whole, root_of(tensor), {})


def _mapped(whole: Tensor, levels: Sequence[VmapLevel]) -> Tensor:
    """Each example must lie without gaps, as it would alone."""
    layout, count = whole._layout_, len(levels)
    example = strided(layout.shape[count:], layout.strides[count:], layout.dtype)
    if not layout.numel:
        example = contiguous(example.shape, example.dtype)
    elif not example.is_dense:
        return _mapped(whole.contiguous(), levels)
    itemsize = layout.dtype.itemsize
    return put_on(
        relaid(whole, example),
        whole._storage_,
        {level: layout.strides[dim] * itemsize for dim, level in enumerate(levels)},
    )
