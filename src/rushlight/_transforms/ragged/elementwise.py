"""Kernels for what treats each element alone: pointwise operators, copies and factories."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._core import dtypes, formats, keys, strides
from rushlight._core.caches import new_table, remember
from rushlight._core.layout import Layout, contiguous, strided
from rushlight._core.ragged import (
    Integers,
    Ragged,
    RaggedError,
    RangeStarts,
    Sizes,
    Starts,
    check_counts_agree,
    check_lengths_agree,
    first_ragged,
)
from rushlight._core.ragged_layout import RaggedLayout, order_in_memory, packed, ragged_strided
from rushlight._core.ragged_strides import Placed, as_batch, collapsed, expanded, head_length, reshaped
from rushlight._core.shapes import Shape, broadcast
from rushlight._core.tensor import Tensor, adopt, relaid
from rushlight._dispatch.call import map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator, ops
from rushlight._operators import aten
from rushlight._transforms.ragged.registration import broadcasting, nested_kernel
from rushlight._transforms.ragged.rows import inverted

_plans: dict[object, _Plan] = new_table()


class _Operand(NamedTuple):
    spread: Layout  # The layout is broadcast as far as the rows need, and has its dimensions in the plan's order.
    rows: Placed | None  # None if it must be copied to be seen as rows


class _Plan(NamedTuple):
    """Pointwise operands as dense rows: their dimensions in memory order, merged up to the last ragged one."""

    shape: Sizes  # the shape, in memory order
    restoring: Shape  # the permutation that undoes that order
    operands: dict[Layout, _Operand]  # 0-d tensors are left as they are
    is_range: bool  # Its only operand with dimensions has `RangeStarts`, and so will its result.


def broadcast_shape(layouts: Sequence[Layout]) -> Sizes:
    ndim = max(each.ndim for each in layouts)
    nested = [each for each in layouts if each.is_nested]
    for layout in nested:
        if layout.ndim != ndim:
            raise RuntimeError(
                f"a ragged batch of shape {list(layout.shape)} cannot broadcast to {ndim} dimensions, "
                "since dimension 0 must stay first"
            )
        check_counts_agree(nested[0].shape[0], layout.shape[0])
    for dim in range(-ndim, 0):
        sizes = [each.shape[dim] for each in layouts if each.ndim >= -dim and each.shape[dim] != 1]
        if (ragged := first_ragged(sizes)) is not None:
            for size in sizes:
                if not isinstance(size, Ragged):
                    raise RaggedError(f"the ragged dimension {dim + ndim} meets a regular one of size {size}")
                check_lengths_agree(ragged, size, dim + ndim)
    shape = broadcast(*(each.shape for each in layouts))
    if nested and shape[0] != nested[0].shape[0]:
        raise RuntimeError(f"a ragged batch of one cannot broadcast to {shape[0]} components; expand() it first")
    return shape


def _rows_of(layout: Layout) -> Placed | None:
    assert isinstance(layout, RaggedLayout)
    return collapsed(layout, head_length(layout.shape))


def _plain_plan(layouts: tuple[Any, ...]) -> _Plan | None:
    """For the usual operands: batches of one length that lie as rows, and dense ones that broadcast against a row."""
    nested = [each for each in layouts if each.is_nested]
    head, ndim = nested[0].shape[:2], nested[0].ndim
    for each in layouts:
        if not each.is_nested:
            if each.ndim > ndim - 2:
                return None
        elif (
            each.ragged != (1,)
            or each.shape[:2] != head
            or each.ndim != ndim
            or type(each.starts) is not Starts
            or not each.rows
            or each.strides[1] < max(map(abs, each.strides[1:]))
        ):
            return None
    try:
        tail = broadcast(*[each.shape[2:] if each.is_nested else each.shape for each in layouts])
    except RuntimeError:
        return None
    return _Plan((*head, *tail), tuple(range(ndim)), {each: _Operand(each, (each.rows, 0)) for each in nested}, False)


def _make_plan(layouts: tuple[Any, ...]) -> _Plan:
    shape = broadcast_shape(layouts)
    shaped = [each for each in dict.fromkeys(layouts) if each.ndim]
    order = order_in_memory(shape, [expanded(each, shape).strides for each in shaped])
    head = head_length(tuple(shape[dim] for dim in order))
    operands = {}
    for layout in shaped:
        own = (1,) * (len(shape) - layout.ndim) + layout.shape
        wanted = tuple(shape[dim] if dim in order[:head] else own[dim] for dim in range(len(shape)))
        spread = expanded(layout, wanted).permuted(order)
        operands[layout] = _Operand(spread, _rows_of(spread))
    return _Plan(
        tuple(shape[dim] for dim in order),
        inverted(order),
        operands,
        [type(each.strides[0]) for each in shaped] == [RangeStarts],
    )


def _at(tensor: Tensor, place: Placed | None) -> Tensor:
    assert place is not None
    return relaid(tensor, place[0], place[1] * tensor.itemsize)


def on_elements(operator: Operator, *arguments: object) -> Any:
    """The rule for operators tagged `pointwise`: the dense kernel, once, on the packed rows."""
    tensors = tensors_in(arguments)
    key = tuple([each._layout_ for each in tensors])
    plan = _plans.get(key)
    if plan is None:
        # A scattered operand with a lazy sign or conjugate arrives as a dense copy.
        if any(each.keys == keys.SCATTERED for each in key) or not any(each.is_nested for each in key):
            raise RaggedError("an operand is scattered")
        plan = remember(_plans, key, _plain_plan(key) or _make_plan(key))
    copies: dict[int, Tensor] = {}

    def rows(tensor: Tensor) -> Tensor:
        operand = plan.operands.get(tensor._layout_)
        if operand is None:
            return tensor
        if operand.rows is not None:
            return _at(tensor, operand.rows)
        layout = contiguous(operand.spread.shape, tensor.dtype)
        copy = copies[id(tensor)] = copy_(allocate(layout, tensor), relaid(tensor, operand.spread))
        return _at(copy, _rows_of(layout))

    def restored(result: Tensor) -> Tensor:
        if (place := reshaped(result._layout_, plan.shape)) is None:
            return restored(result.contiguous())
        result = _at(result, place)
        if not plan.is_range and plan.restoring == tuple(range(len(plan.shape))):
            return result
        layout = result._layout_.permuted(plan.restoring)
        if plan.is_range and layout.is_contiguous:
            starts: Any = layout.strides[0]
            layout = ragged_strided(
                layout.shape, (RangeStarts.of(starts._values, starts._kind), *layout.strides[1:]), layout.dtype
            )
        return relaid(result, layout)

    if not operator.schema.is_mutable:
        return map_tensors(restored, dispatch(operator, *map_tensors(rows, arguments)))
    written, shape = written_tensors(operator, arguments), [plan.shape[dim] for dim in plan.restoring]
    for tensor in written:
        if list(tensor.shape) != shape:
            raise RuntimeError(f"output with shape {list(tensor.shape)} doesn't match the broadcast shape {shape}")
    as_rows = {id(each): rows(each) for each in tensors}
    results = dispatch(operator, *map_tensors(lambda each: as_rows[id(each)], arguments))
    for tensor in written:
        if id(tensor) in copies:
            copy_(relaid(tensor, plan.operands[tensor._layout_].spread), copies[id(tensor)])
    return results if all(each.type.is_written for each in operator.schema.returns) else map_tensors(restored, results)


def allocate(layout: Layout, like: Tensor) -> Tensor:
    return relaid(aten.empty((layout.high // layout.dtype.itemsize,), dtype=layout.dtype, device=like.device), layout)


def span_of(tensor: Tensor) -> tuple[Tensor, int]:
    """The stretch of storage that a tensor reaches, in one dimension, and where in it the tensor's offset is."""
    layout, itemsize = tensor._layout_, tensor.itemsize
    flat = contiguous(((layout.high - layout.low) // itemsize,), layout.dtype)
    return relaid(tensor, flat, layout.low), -layout.low // itemsize


def table_on(place: Any, table: Integers) -> Tensor:
    """Integers from a layout, for a segment kernel on this device. The array is not to be used again."""
    tensor = adopt(table)
    return tensor if place.type == "cpu" else tensor.to(place)


@nested_kernel(ops.aten.copy_.default)
def copy_(self: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    """Every other kernel moves elements with this one, so it takes any layouts."""
    shape = self._layout_.shape
    if src._keys_ & keys.SCATTERED and src._layout_.shape != shape:
        return self.copy_(src.clone())
    if not self._layout_.keys and src.is_nested:
        raise RaggedError(
            f"a ragged source of shape {list(src.shape)} cannot be copied to a dense tensor of shape {list(shape)}"
        )
    if src.dtype is not self.dtype or src.device != self.device:
        src = _converted(src, self)
    if src.is_nested:
        check_counts_agree(shape[0], len(src))
    if not self.numel():
        expanded(src._layout_, shape)  # This call checks the shapes.
        return self
    into: Any = self._layout_
    source: Any = src._layout_
    if into.is_nested and shape == source.shape and into.rows and source.rows and not into.may_overlap:
        relaid(self, into.rows).copy_(relaid(src, source.rows))
        return self
    writes, reads = _in_order_of_writing(self._layout_, src._layout_)
    if not writes.may_overlap and (target := _rows_of(writes)) and (origin := _rows_of(reads)):
        _at(self, target).copy_(_at(src, origin))
        return self
    (destination, first_written), (memory, first_read) = span_of(self), span_of(src)
    starts = (writes.starts._values + first_written, reads.starts._values + first_read)
    table = np.column_stack([*starts, writes.sizes, writes.steps, reads.steps])[writes.numels > 0]
    aten._segment_copy_(destination, memory, table_on(self.device, table))
    return self


def _in_order_of_writing(destination: Layout, source: Layout) -> tuple[RaggedLayout, RaggedLayout]:
    """Both as batches of one shape, with their dimensions as they lie in the destination."""
    shape = destination.shape
    writes = as_batch(destination, formats.strided)
    reads = as_batch(expanded(source, shape), formats.strided)
    return as_batch(writes.permuted(writes.order), writes.kind), as_batch(reads.permuted(writes.order), writes.kind)


def _converted(tensor: Tensor, like: Tensor) -> Tensor:
    if not tensor._layout_.keys:
        return tensor.to(like.device, like.dtype)
    tensor = tensor if tensor._layout_.is_dense else tensor.clone()
    return relaid(span_of(tensor)[0].to(like.device, like.dtype), tensor._layout_.with_dtype(like.dtype))


@nested_kernel(ops.aten.fill_.Scalar, ops.aten.fill_.Tensor)
def fill_(self: Tensor, value: Any) -> Tensor:
    return copy_(self, self.new_empty(()).fill_(value))


@nested_kernel(ops.aten._to_copy.default)
def _to_copy(self: Tensor, dtype: dtypes.dtype | None, memory_format: formats.memory_format | None) -> Tensor:
    layout = strides.like(self._layout_, dtype, _without_channels_last(memory_format))
    if self._layout_.is_dense and layout.strides == self._layout_.strides:
        return relaid(aten._to_copy(span_of(self)[0], dtype=dtype), layout)
    return copy_(allocate(layout, self), self)


@nested_kernel(ops.aten.clone.default)
def clone(self: Tensor, memory_format: formats.memory_format | None) -> Tensor:
    return _to_copy(self, None, memory_format)


def _without_channels_last(memory_format: formats.memory_format | None) -> formats.memory_format | None:
    if memory_format in (formats.channels_last, formats.channels_last_3d):
        raise RuntimeError(f"a ragged batch cannot be made in the memory format {memory_format}")
    return memory_format


def _new_layout(size: Sizes, stride: Sizes | None, dtype: dtypes.dtype | None) -> Layout:
    dtype = dtype or dtypes.get_default_dtype()
    layout = packed(size, tuple(range(len(size))), dtype) if stride is None else strided(size, stride, dtype)
    if layout.low:
        raise RuntimeError(f"expected strides of at least 0, but got {list(layout.strides)}")
    return layout


@nested_kernel(ops.aten.empty_strided.default)
def empty_strided(size: Sizes, stride: Sizes | None, dtype: Any, layout: Any, device: Any, pin_memory: Any) -> Tensor:
    made = _new_layout(size, stride, dtype)
    return relaid(aten.empty((made.high // made.dtype.itemsize,), dtype=made.dtype, device=device), made)


@nested_kernel(ops.aten.empty.memory_format)
def empty(size: Sizes, *options: Any) -> Tensor:
    _without_channels_last(options[-1])
    return empty_strided(size, None, *options[:-1])


@nested_kernel(ops.aten._filled.default)
def _filled(size: Sizes, stride: Sizes | None, value: Any, dtype: Any, device: Any) -> Tensor:
    made = _new_layout(size, stride, dtype)
    return relaid(aten._filled((made.high // made.dtype.itemsize,), None, value, dtype=dtype, device=device), made)


broadcasting.update((ops.aten.copy_.default, ops.aten.expand.default))
