"""Padding, rolling, repeating and triangles, as copies and gathers of the packed rows."""

from __future__ import annotations

import functools
import operator
from typing import Any

from rushlight._core import formats
from rushlight._core.ragged import Ragged, RaggedError, Sizes, each_of, first_ragged, running_total, shortest
from rushlight._core.ragged_layout import positions_within
from rushlight._core.shapes import replaced, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import Function, ops
from rushlight._operators import aten
from rushlight._operators.nested.conversion import integers_of
from rushlight._operators.nested.views import untied, with_shape
from rushlight._transforms.ragged.elementwise import table_on
from rushlight._transforms.ragged.lines import spread_out
from rushlight._transforms.ragged.registration import decomposed, nested_composite
from rushlight._transforms.ragged.rows import Lines, Rows, flat
from rushlight._transforms.ragged.views import window_of


@nested_composite(ops.aten.constant_pad_nd.default)
def constant_pad_nd(self: Tensor, pad: Sizes, value: Any) -> Tensor:
    if len(pad) % 2 or len(pad) > 2 * self.ndim or any(pad[2 * self.ndim - 2 :]) or first_ragged(pad) is not None:
        raise RaggedError("expected pairs of regular widths for the dimensions after the batch")
    result = self
    for dim, before, after in zip(range(self.ndim - 1, 0, -1), pad[::2], pad[1::2], strict=False):
        length = result._layout_.shape[dim] + min(before, 0) + min(after, 0)
        if shortest(length) < 0:
            raise RaggedError("more is cut off than a component has")
        if min(before, after) < 0:
            result = window_of(result, dim, max(-before, 0), length)
        if max(before, after) > 0:
            result = _with_margins(result, dim, max(before, 0), max(after, 0), value)
    return result if max(pad, default=0) > 0 else result.clone()


def _with_margins(self: Tensor, dim: int, before: int, after: int, value: Any) -> Tensor:
    size = self._layout_.shape[dim]
    if not isinstance(size, Ragged):
        rows = Rows(self, apart=(dim,))
        values = rows.of(self)
        return rows.restore(
            aten.constant_pad_nd(values, [*[0, 0] * (values.ndim - 1 - rows.dim(dim)), before, after], value)
        )
    lines = Lines(self, dim)
    lengths = lines.lengths(size)
    starts = running_total(lengths + before + after)
    return lines.restore(
        spread_out(lines.of(self), starts[:-1] + before, lengths, starts[-1], value), size + before + after
    )


@nested_composite(ops.aten.roll.default)
def roll(self: Tensor, shifts: Sizes, dims: Sizes) -> Tensor:
    dims = tuple(wrap_dim(dim, self.ndim) for dim in dims)
    if len(dims) != len(shifts) or 0 in dims or first_ragged([self._layout_.shape[dim] for dim in dims]) is None:
        raise RaggedError("it does not roll along a ragged dimension")
    for shift, dim in zip(shifts, dims, strict=True):
        lines, size = Lines(self, dim), self._layout_.shape[dim]
        lengths = lines.lengths(size)
        within = (positions_within(lengths) - lines.lengths(shift).repeat(lengths)) % lengths.repeat(lengths)
        places = table_on(self.device, running_total(lengths)[:-1].repeat(lengths) + within)
        self = lines.restore(lines.of(self).index_select(0, places), size)
    return self


@nested_composite(ops.aten.repeat.default)
def repeat(self: Tensor, repeats: Sizes) -> Tensor:
    if len(repeats) != self.ndim or repeats[0] != 1 or min(map(shortest, repeats)) < 0 or not self.is_nested:
        raise RaggedError("it does not repeat within each component")
    shape = self._layout_.shape
    for dim in reversed(range(1, self.ndim)):
        if repeats[dim] != 1:
            self = self.unsqueeze(dim).expand(*[-1] * dim, repeats[dim], *[-1] * (self.ndim - dim))
    return untied(
        with_shape(self.clone(memory_format=formats.contiguous_format), tuple(map(operator.mul, shape, repeats)))
    )


@nested_composite(ops.aten.repeat_interleave.self_int, ops.aten.repeat_interleave.self_Tensor)
def repeat_interleave(self: Tensor, repeats: Any, dim: int | None, output_size: int | None) -> Any:
    is_tensor = isinstance(repeats, Tensor)
    dim = None if dim is None else wrap_dim(dim, self.ndim)
    if dim == 0 and self.is_nested:
        picked = aten.arange(len(self), device=self.device).repeat_interleave(repeats, 0, output_size=output_size)
        return self.index_select(0, picked)
    if not dim or not is_tensor or repeats.ndim != 2 or output_size is not None:
        overloads = ops.aten.repeat_interleave
        return decomposed(overloads.self_Tensor if is_tensor else overloads.self_int, self, repeats, dim, output_size)
    lines, size = Lines(self, dim), self._layout_.shape[dim]
    if lines.outer or repeats._layout_.shape != (len(self), size):
        raise RuntimeError(
            f"repeat_interleave(): expected a count for each element along dimension {dim} of each component, as "
            f"[{len(self)}, {size}], and no other ragged dimension, but got shape {list(repeats.shape)}"
        )
    totals = Ragged.of(
        integers_of("repeat_interleave", "repeats", repeats.sum(1), 1), (self if self.is_nested else repeats).layout
    )
    return lines.restore(lines.of(self).repeat_interleave(flat(repeats), 0), totals)


def positions(self: Tensor, dim: int) -> Tensor:
    """Each element's place along `dim` in its component, in a shape that broadcasts against the batch."""
    count, size = len(self), self._layout_.shape[dim]
    places = table_on(self.device, positions_within(each_of(size, count)))
    return with_shape(places, replaced((count, *[1] * (self.ndim - 1)), wrap_dim(dim, self.ndim), size))


def _triangle(is_outside: Function, self: Tensor, diagonal: int) -> Tensor:
    if self.ndim < 3 or not self.is_nested:
        raise RaggedError("the batch is one side of the matrix")
    return aten.where(is_outside(positions(self, -1), positions(self, -2) + diagonal), self.new_zeros(()), self)


nested_composite(ops.aten.tril.default)(functools.partial(_triangle, operator.gt))
nested_composite(ops.aten.triu.default)(functools.partial(_triangle, operator.lt))
