"""Reading and writing by tensors of indices. See programs/index.cl."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import rushlight
from rushlight.devices.opencl._elementwise import converted, copy, evaluate, fill
from rushlight.devices.opencl._kernels import Kernels, OutOfRange, aten
from rushlight.devices.opencl._operands import (
    Declined,
    Number,
    Operand,
    Shape,
    fitted,
    longs,
    program,
    real_type,
    replaced,
    row_major,
    walking,
)

kernels = Kernels()


def _located(table: Operand, indices: Mapping[int, Operand], wraps: bool = False) -> Operand:
    """How far into `table` the indices of its dimensions point, together. If it `wraps`, they may be negative."""
    shape = tuple(rushlight.broadcast_shapes(*(index.shape for index in indices.values())))
    count = rushlight.Size(shape).numel()
    words = table.new((count + 1,), rushlight.int64)
    fill(words, 0)
    places, kernel = words.strided(shape, row_major(shape)), program("index", "locate", rushlight.int64)
    for dim, index in indices.items():
        size = table.shape[dim]
        table.queue.launch(kernel, count, [*walking(places, index), *longs(-size * wraps, size, table.strides[dim])])
    table.queue.read(words.buffer, count * 8, has_failed := memoryview(bytearray(8)))
    if any(has_failed):
        raise OutOfRange
    return places


class _Picks(NamedTuple):
    """Some elements of a table. Each is as far beyond its element of `starts` as its element of `places` says."""

    starts: Operand
    places: Operand
    repeating: Sequence[int]  # the dimensions along which two may be the same

    def read(self, result: Operand) -> None:
        arguments = walking(result.as_bits(), self.starts.as_bits(), self.places)
        result.queue.launch(program("index", "gather", rushlight.int64), result.numel, arguments)

    def write(self, values: Operand, accumulate: bool) -> None:
        shape = self.starts.shape
        target, values = (self.starts, values) if accumulate else (self.starts.as_bits(), values.as_bits())
        operands = [each.expanded(shape).moved_last(self.repeating) for each in (target, values, self.places)]
        length = rushlight.Size(shape[dim] for dim in self.repeating).numel()
        arguments = [*walking(*operands), *longs(length, accumulate)]
        kernel = program("index", "scatter", real_type(target.dtype))
        target.queue.launch(kernel, target.numel // (length or 1), arguments)


def _slices(table: Operand, indices: Mapping[int, Operand], wraps: bool = False) -> _Picks:
    """`table[indices]`. Their shape takes the place of the indexed dimensions if those are together, or goes first."""
    places = _located(table, indices, wraps)
    first = min(indices) if max(indices) - min(indices) < len(indices) else 0
    whole = table.permuted([dim for dim in range(len(table.shape)) if dim not in indices])
    rank = len(places.shape)
    shape = (*whole.shape[:first], *places.shape, *whole.shape[first:])
    starts = whole.unsqueezed(first, rank).expanded(shape)
    return _Picks(starts, places.unsqueezed(rank, len(whole.shape) - first), range(first, first + rank))


def _along(table: Operand, dim: int, index: Operand) -> _Picks:
    """For each element of `index`, the one at its own coordinates but for that along `dim`."""
    table, index = table.at_least_1d(), index.at_least_1d()
    dim %= len(table.shape)
    starts = table.strided(index.shape, replaced(table.strides, dim, 0))
    return _Picks(starts, _located(table, {dim: index}), [dim])


def _given(indices: Sequence[Operand | None]) -> dict[int, Operand]:
    return {dim: index for dim, index in enumerate(indices) if index is not None}


def _summable(table: Operand) -> Operand:
    """Sums in half precision would be rounded at every step."""
    if table.dtype.is_floating_point and table.dtype.itemsize == 2:
        raise Declined
    return table


@kernels(aten._index.default)
def index(self: Operand, indices: Sequence[Operand | None], result: Operand) -> None:
    _slices(self, _given(indices), wraps=True).read(result)


@kernels(aten._index_put_.default)
def index_put_(self: Operand, indices: Sequence[Operand | None], values: Operand, accumulate: bool) -> None:
    _slices(_summable(self) if accumulate else self, _given(indices), wraps=True).write(values, accumulate)


@kernels(aten.index_select.default)
def index_select(self: Operand, dim: int, index: Operand, result: Operand) -> None:
    table = self.at_least_1d()
    _slices(table, {dim % len(table.shape): index.at_least_1d()}).read(result.at_least_1d())


@kernels(aten.index_add_.default)
def index_add_(self: Operand, dim: int, index: Operand, source: Operand, alpha: Number) -> None:
    table, scaled = _summable(self).at_least_1d(), source
    if alpha != 1:
        scaled = source.new(source.shape, source.dtype)
        evaluate(real_type(self.dtype), (scaled, "self * other"), self=source, other=fitted(alpha, self.dtype))
    _slices(table, {dim % len(table.shape): index.at_least_1d()}).write(scaled, accumulate=True)


@kernels(aten.gather.default)
def gather(self: Operand, dim: int, index: Operand, result: Operand) -> None:
    if index.numel:
        _along(self, dim, index).read(result.at_least_1d())


def _corner(source: Operand, shape: Shape) -> Operand:
    return source.strided(shape or (1,), source.at_least_1d().strides)


@kernels(aten.scatter_.src)
def scatter_(self: Operand, dim: int, index: Operand, src: Operand) -> None:
    if index.numel:
        _along(self, dim, index).write(_corner(src, index.shape), accumulate=False)


@kernels(aten.scatter_.value)
def scatter_value_(self: Operand, dim: int, index: Operand, value: Number) -> None:
    fill(element := self.new((), self.dtype), value)
    if index.numel:
        _along(self, dim, index).write(element, accumulate=False)


@kernels(aten.scatter_add_.default)
def scatter_add_(self: Operand, dim: int, index: Operand, src: Operand) -> None:
    if index.numel:
        _along(_summable(self), dim, index).write(_corner(src, index.shape), accumulate=True)


@kernels(aten.embedding.default)
def embedding(weight: Operand, indices: Operand, result: Operand) -> None:
    _slices(weight, {0: indices}).read(result)


@kernels(aten._embedding_backward.default)
def embedding_backward(grad_output: Operand, indices: Operand, padding_idx: int, result: Operand) -> None:
    real = real_type(result.dtype)
    sums = result if real is result.dtype else result.new(result.shape, real)
    fill(sums, 0)
    _slices(sums, {0: indices}).write(grad_output, accumulate=True)
    if 0 <= padding_idx < sums.shape[0]:
        fill(sums.narrowed(0, padding_idx, 1), 0)
    if sums is not result:
        copy(result, sums)


@kernels(aten._class_indices.default)
def class_indices(target: Operand, classes: int, ignore_index: int, result: Operand) -> None:
    labels = converted(target, rushlight.int64)
    evaluate(rushlight.int64, (result, "label == ignored ? 0 : label"), label=labels, ignored=ignore_index)
    _located(result.strided((classes,), (0,)), {0: result})
