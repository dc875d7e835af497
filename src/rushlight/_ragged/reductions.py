"""The rule for operators tagged `reduction`, and the segment kernels that stand in for it along ragged dimensions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.ragged import Integers, ragged_dims, running_total
from rushlight._core.ragged_layout import positions_within
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.injection import call_with
from rushlight._dispatch.table import Function, Operator, ops
from rushlight._kernels.reduction import reduced_axes, reduces_nothing
from rushlight._operators import aten
from rushlight._operators.nested.views import untied
from rushlight._ragged.components import refuse_batch_dim
from rushlight._ragged.elementwise import table_on
from rushlight._ragged.rows import Rows, flat

# Each takes `rows`, `offsets` and the arguments that it names, and may give NotImplemented.
_on_segments: dict[Operator, Function] = {}


def reduce(operator: Operator, *arguments: Any) -> Any:
    named = dict(zip((each.name for each in operator.schema.arguments), arguments, strict=True))
    self, dim, keepdim = arguments[0], named.get("dim"), named.get("keepdim", False)
    if not isinstance(self, Tensor) or not self.is_nested or len(tensors_in(arguments)) > 1:
        return NotImplemented

    def on(tensor: Tensor, dims: list[int] | None) -> Any:
        own = dims and (dims[0] if isinstance(dim, int) else tuple(dims))
        changed = {**named, next(iter(named)): tensor, "keepdim": False, "dim": own or dim}
        return dispatch(operator, *(changed[name] for name in named))

    if reduces_nothing(operator, dim):
        rows = Rows(self)
        return map_tensors(rows.restore, on(rows.of(self), None))
    axes, ragged = reduced_axes(dim, self.ndim), set(ragged_dims(self.shape))
    if dim in (None, ()):
        return map_tensors(lambda each: untied(each.view((1,) * self.ndim)) if keepdim else each, on(flat(self), None))
    if 0 in axes:
        if not ragged <= set(axes):
            refuse_batch_dim(operator)
        return _over_the_batch(self, axes, keepdim, on)
    if ragged.isdisjoint(axes):
        rows = Rows(self, apart=axes)
        result = on(rows.of(self), [rows.dim(axis) for axis in axes])
    else:
        rows = Rows(self, innermost=axes)
        values, lengths = rows.of(self), rows.segment_lengths()
        offsets = table_on(self.device, running_total(lengths))
        kernel = _on_segments.get(operator)
        result = call_with(kernel, {**named, "rows": values, "offsets": offsets}) if kernel else NotImplemented
        if result is NotImplemented:
            if len(axes) > 1 and any(each.type.base == "str" for each in operator.schema.arguments):
                return NotImplemented  # a matrix norm needs its two dimensions
            result = _by_length(values, lengths, lambda batch: on(batch, [1]))
    return map_tensors(lambda each: rows.restore(each, axes, keepdim), result)


def _over_the_batch(self: Tensor, axes: tuple[int, ...], keepdim: bool, on: Function) -> Any:
    rows = Rows(self, apart=[dim for dim in range(self.ndim) if dim not in axes])
    shape = [1 if dim in axes else size for dim, size in enumerate(self.shape)]
    result = on(rows.of(self), [0, *(rows.dim(dim) for dim in axes if dim not in rows.merged)])
    return map_tensors(lambda each: untied(each.view(shape)) if keepdim else each, result)


def _by_length(rows: Tensor, lengths: Integers, reduce_batch: Callable[[Tensor], Any]) -> Any:
    """Segments of one length make a dense batch, so the operator runs once for each length that occurs."""
    order = np.argsort(lengths, kind="stable")
    ordered, tail = lengths[order], rows.shape[1:]
    sorted_rows = rows.index_select(
        0, table_on(rows.device, running_total(lengths)[order].repeat(ordered) + positions_within(ordered))
    )
    distinct, counts = (each.tolist() for each in np.unique(ordered, return_counts=True)) if len(order) else ([1], [0])
    batches = sorted_rows.split_with_sizes([length * count for length, count in zip(distinct, counts, strict=True)])
    results = [
        reduce_batch(batch.view(count, length, *tail))
        for batch, length, count in zip(batches, distinct, counts, strict=True)
    ]
    restoring = table_on(rows.device, np.argsort(order))
    columns = iter(
        [aten.cat(parts).index_select(0, restoring) for parts in zip(*map(tensors_in, results), strict=True)]
    )
    return map_tensors(lambda _: next(columns), results[0])


def _serves(*operators: Operator) -> Callable[[Function], Function]:
    def register(kernel: Function) -> Function:
        _on_segments.update(dict.fromkeys(operators, kernel))
        return kernel

    return register


@_serves(ops.aten.sum.dim_IntList)
def _sum(rows: Tensor, offsets: Tensor, dtype: dtypes.dtype | None = None) -> Tensor:
    total = aten._segment_reduce(rows if dtype is None else rows.to(dtype), offsets, "sum")
    return total if dtype is None else total.to(dtype)


@_serves(ops.aten.mean.dim)
def _mean(rows: Tensor, offsets: Tensor, dtype: dtypes.dtype | None = None) -> Tensor:
    return aten._segment_reduce(rows if dtype is None else rows.to(dtype), offsets, "mean")


_serves(ops.aten.amax.default)(lambda rows, offsets: aten._segment_reduce(rows, offsets, "amax"))
_serves(ops.aten.amin.default)(lambda rows, offsets: aten._segment_reduce(rows, offsets, "amin"))
_serves(ops.aten.max.dim)(lambda rows, offsets: tuple(aten._segment_extreme(rows, offsets, True)))
_serves(ops.aten.min.dim)(lambda rows, offsets: tuple(aten._segment_extreme(rows, offsets, False)))
_serves(ops.aten.argmax.default)(lambda rows, offsets: aten._segment_extreme(rows.detach(), offsets, True)[1])
_serves(ops.aten.argmin.default)(lambda rows, offsets: aten._segment_extreme(rows.detach(), offsets, False)[1])


def _lengths(rows: Tensor, offsets: Tensor) -> Tensor:
    return offsets.diff().view(-1, *[1] * (rows.ndim - 1))


@_serves(ops.aten.logsumexp.default)
def _logsumexp(rows: Tensor, offsets: Tensor) -> Any:
    if not rows.is_floating_point() or rows.is_meta or not offsets.diff().all():
        return NotImplemented
    wide = rows.to(dtypes.arithmetic_type(rows.dtype))
    shift = aten._segment_reduce(wide.detach(), offsets, "amax")
    shift.masked_fill_(shift.abs() == math.inf, 0)
    return (_sum((wide - aten._segment_spread(shift, offsets, len(rows))).exp(), offsets).log() + shift).to(rows.dtype)


def _moments(rows: Tensor, offsets: Tensor, correction: float | None, takes_root: bool) -> Any:
    if not rows.is_floating_point() or isinstance(correction, complex):
        return NotImplemented
    wide = rows.double()  # where squares of single precision cannot overflow
    mean = _mean(wide, offsets)
    freedom = (_lengths(rows, offsets).double() - (1 if correction is None else correction)).clamp(min=0)
    spread = _sum((wide - aten._segment_spread(mean, offsets, len(rows))).square(), offsets) / freedom
    if takes_root:  # as for a dense tensor, no spread has a gradient of zero
        spread = spread.masked_fill(spread == 0, 1).sqrt().masked_fill(spread == 0, 0)
    return spread.to(rows.dtype), mean.to(rows.dtype)


def _first(results: Any) -> Any:
    return results if results is NotImplemented else results[0]


_serves(ops.aten.var_mean.correction)(lambda rows, offsets, correction: _moments(rows, offsets, correction, False))
_serves(ops.aten.std_mean.correction)(lambda rows, offsets, correction: _moments(rows, offsets, correction, True))
_serves(ops.aten.var.correction)(lambda rows, offsets, correction: _first(_moments(rows, offsets, correction, False)))
_serves(ops.aten.std.correction)(lambda rows, offsets, correction: _first(_moments(rows, offsets, correction, True)))
