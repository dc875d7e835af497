"""The rule for operators tagged `reduction`: the dense operator on packed rows, or on segments of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._backends.reduction import reduced_axes, reduces_nothing
from rushlight._core.ragged import Integers, ragged_dims, running_total
from rushlight._core.ragged_layout import positions_within
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import by_name, map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Function, Operator
from rushlight._operators import aten
from rushlight._operators.nested.views import untied
from rushlight._transforms.ragged.components import refuse_batch_dim
from rushlight._transforms.ragged.elementwise import table_on
from rushlight._transforms.ragged.rows import Rows, flat
from rushlight._transforms.ragged.segment_reductions import reduce_segments


def reduce(operator: Operator, *arguments: object) -> Any:
    named = by_name(operator, arguments)
    self, dim, keepdim = arguments[0], named.get("dim"), named.get("keepdim", False)
    if not isinstance(self, Tensor) or not self.is_nested or len(tensors_in(arguments)) > 1:
        return NotImplemented
    if operator._dim_arguments not in ([], ["dim"]):  # The declaration does not say what the operator reduces.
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
        result = reduce_segments(operator, values, lengths, named)
        if result is NotImplemented:
            if len(axes) > 1 and any(each.type.base == "str" for each in operator.schema.arguments):
                return NotImplemented  # A matrix norm needs its two dimensions.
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
    places = running_total(lengths)[order].repeat(ordered) + positions_within(ordered)
    distinct, counts = np.unique(ordered, return_counts=True) if len(order) else np.array([[1], [0]])
    pieces = rows.index_select(0, table_on(rows.device, places)).split_with_sizes((distinct * counts).tolist())
    shapes = np.column_stack([counts, distinct]).tolist()
    results = [reduce_batch(piece.view(*shape, *tail)) for piece, shape in zip(pieces, shapes, strict=True)]
    restoring = table_on(rows.device, np.argsort(order))
    columns = (aten.cat(parts).index_select(0, restoring) for parts in zip(*map(tensors_in, results), strict=True))
    return map_tensors(lambda _: next(columns), results[0])
