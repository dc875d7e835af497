"""Brings each kind of indexing to the one form that the native kernels take.

They pair `table[o, index[o, k, i], i]` with `values[o, k, i]`, so each operand is seen in three dimensions:
those before the indexed one, that one, and those after it. The index and the values may broadcast.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rushlight._backends.schedule import Operand, Role
from rushlight._core import dtypes, strides
from rushlight._core.layout import contiguous, strided
from rushlight._operators.declare import Layout, NativeCall, Shape

# The dtypes that the kernels add in, and that a launch can turn a number into.
_ARITHMETIC = (dtypes.float32, dtypes.float64, dtypes.int64)
_WORTH_COPYING = 4  # a table is copied into form only if it is at most so many times the size of what is picked
_WORTH_WIDENING = 16


class Grouped(NamedTuple):
    """A layout, and the three sizes that its dimensions merge into."""

    layout: Layout
    shape: Shape


def grouped(layout: Layout, start: int, stop: int) -> Grouped:
    """With the dimensions from `start` to `stop` in the middle."""
    shape = layout.shape
    return Grouped(layout, (math.prod(shape[:start]), math.prod(shape[start:stop]), math.prod(shape[stop:])))


def unexpanded(layout: Layout, start: int, stop: int) -> Grouped:
    """As `grouped`, but an outer or inner group that only repeats has size 1, so that no copy spells it out."""
    shape = list(layout.shape)
    for group in (range(start), range(stop, layout.ndim)):
        if all(shape[dim] == 1 or not layout.strides[dim] for dim in group):
            shape[group.start : group.stop] = [1] * len(group)
    return grouped(strided(tuple(shape), layout.strides, layout.dtype), start, stop)


def listed(index: Layout) -> Grouped:
    """An index that names whole slices."""
    return grouped(index, 0, index.ndim)


def expanded(layout: Layout, shape: Shape) -> Layout:
    return strided(shape, strides.broadcast_strides(layout, shape), layout.dtype)


def with_index(call: NativeCall, name: str, index: Grouped) -> NativeCall:
    return call.read(name, *index, "all", dtypes.int64)


def gather_call(
    table: Grouped, index: Grouped, result: Grouped, names: tuple[str, str] = ("self", "index")
) -> NativeCall | None:
    if not (table.layout.numel and result.layout.numel):
        return None
    if table.layout.numel > _WORTH_COPYING * result.layout.numel and strides.reshaped(*table) is None:
        return None
    call = NativeCall(f"gather:{table.layout.dtype.itemsize}", None).read(names[0], *table, "none")
    return with_index(call, names[1], index).result(*result, "none")


def scatter_call(
    table: Grouped, index: Grouped, name: str, values: Grouped | None, *, adds: bool = False
) -> NativeCall | None:
    """Write or add to `self` the argument `name`, which is a number if there are no `values`."""
    element_type = table.layout.dtype
    is_narrow = element_type._category == dtypes.INTEGRAL and element_type.itemsize < 8
    if adds and values and not is_narrow:
        return combining_call("scatter_add", table, index, name, values)
    if not (table.layout.numel and index.layout.numel) or not (values or element_type in _ARITHMETIC):
        return None
    kernel = "scatter_add_narrow" if adds else "scatter"
    call = NativeCall(f"{kernel}:{element_type.itemsize}", None).write("self", *table, "none")
    with_index(call, "index", index)
    return call.read(name, *values, "none") if values else call.add(number_operand(name, element_type))


def combining_call(
    kernel: str, table: Grouped, index: Grouped, name: str, values: Grouped | None, *constants: int
) -> NativeCall | None:
    """Combine the argument `name`, which is a number if there are no `values`, into `self`.

    A narrow table passes through a wide copy, unless the values are few.
    """
    element_type = table.layout.dtype
    wide = dtypes.arithmetic_type(element_type) if element_type._category >= dtypes.FLOATING else dtypes.int64
    if not (table.layout.numel and index.layout.numel) or wide not in _ARITHMETIC or element_type is dtypes.uint64:
        return None
    if wide is not element_type and table.layout.numel > _WORTH_WIDENING * (values or index).layout.numel:
        return None
    if not (values or element_type in _ARITHMETIC or element_type.is_floating_point):
        return None
    call = NativeCall(kernel, wide, *constants)
    (call.write if wide is element_type else call.update)("self", *table, "none")
    with_index(call, "index", index)
    return call.read(name, *values, "none") if values else call.add(number_operand(name, element_type))


def number_operand(name: str, element_type: dtypes.dtype) -> Operand:
    return Operand(
        Role.BOUNDED if element_type in dtypes.HALVES else Role.NUMBER, name, contiguous((1, 1, 1), element_type)
    )


def joint_index_call(
    shape: Shape, indices: Sequence[Layout | None], picked: Shape, steps: Mapping[int, int]
) -> NativeCall:
    """Work out one index from the tensors in the list `indices`.

    `steps` gives, for each dimension that has an index, what one place along it adds to the joint index.
    """
    flat = (math.prod(picked),)
    call = NativeCall("joint_index", None, *(each for dim, step in steps.items() for each in (shape[dim], step)))
    call.result(contiguous(flat, dtypes.int64))
    for dim, index in enumerate(indices):
        if index is not None:
            call.read("indices", expanded(index, picked), flat, "all", dtypes.int64, item=dim)
    return call
