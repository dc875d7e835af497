"""Operators that work along one dimension and treat every line along it alike, such as `softmax` and `sort`."""

from __future__ import annotations

import functools
from typing import Any

from rushlight._core import dtypes
from rushlight._core.ragged import Ragged, RaggedError, running_total
from rushlight._core.shapes import wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import by_name, map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Function, Operator, ops
from rushlight._operators import aten
from rushlight._operators.reductions.sums import widen_integers
from rushlight._transforms.ragged.components import on_each_component
from rushlight._transforms.ragged.elementwise import table_on
from rushlight._transforms.ragged.lines import at_indices, with_padding
from rushlight._transforms.ragged.registration import nested_composite
from rushlight._transforms.ragged.rows import Rows


def along_dims(operator: Operator, *arguments: Any) -> Any:
    """The rule for operators that are declared `along` a dimension. NotImplemented if the components must run apart."""
    if (result := along_regular_dims(operator, *arguments)) is not NotImplemented:
        return result
    named = by_name(operator, arguments)
    first, dim = arguments[0], named[operator._traits.dims[0]]
    if not isinstance(first, Tensor) or not isinstance(dim, int) or first.ndim < 2:
        return NotImplemented
    if not (dim := wrap_dim(dim, first.ndim)) or not len(first):
        return NotImplemented
    if isinstance(named.get("index"), Tensor):
        return at_indices(operator, named, dim)
    return with_padding(operator, named, dim) if operator._traits.padding else NotImplemented


def along_regular_dims(operator: Operator, *arguments: Any) -> Any:
    """The operator once, on the packed rows. NotImplemented if it works along the batch or a ragged dimension."""
    place = next(index for index, each in enumerate(operator.schema.arguments) if each.name in operator._traits.dims)
    tensors, given = tensors_in(arguments), arguments[place]
    nested = [each for each in tensors if each.is_nested]
    if not nested or given in (None, ()) or not tensors[0].is_nested:
        return NotImplemented
    dims = [wrap_dim(dim, nested[0].ndim) for dim in (given if isinstance(given, tuple) else [given])]
    if any(dim == 0 or isinstance(nested[0].shape[dim], Ragged) for dim in dims):
        return NotImplemented
    rows = Rows(nested[0], apart=dims)
    if not all(rows.fits(each) if each.is_nested else each.ndim <= 1 for each in tensors):
        return NotImplemented
    lowered = list(map_tensors(lambda each: rows.of(each) if each.is_nested else each, arguments))
    lowered[place] = tuple(map(rows.dim, dims)) if isinstance(given, tuple) else rows.dim(dims[0])
    result = dispatch(operator, *lowered)
    ndim = nested[0].ndim - len(rows.merged) + 1
    keeps_rank = all(each.ndim == ndim for each in tensors_in(result))
    return map_tensors(rows.restore, result) if keeps_rank else NotImplemented


def _along_any_dim(operator: Operator, on_segments: Function, self: Tensor, dim: int, *others: object) -> Any:
    dim = wrap_dim(dim, self.ndim)
    if not isinstance(self.shape[dim], Ragged):
        return (along_regular_dims if dim else on_each_component)(operator, self, dim, *others)
    rows = Rows(self, innermost=(dim,))
    offsets = table_on(self.device, running_total(rows.segment_lengths()))
    return rows.restore(on_segments(rows.of(self), offsets, *others))


def _cumsum(rows: Tensor, offsets: Tensor, dtype: dtypes.dtype | None) -> Tensor:
    return aten._segment_cumsum(rows.to(dtype or widen_integers(rows.dtype)), offsets, False)


@nested_composite(ops.aten.cumprod.default)
def cumprod(self: Tensor, dim: int, dtype: dtypes.dtype | None) -> Any:
    if not (dtype or self.dtype).is_floating_point:
        raise RaggedError("the segment kernel takes only floating-point numbers")
    return _along_any_dim(
        ops.aten.cumprod.default,
        lambda rows, offsets, _: aten._segment_cumprod(rows.to(dtype=dtype), offsets),
        self,
        dim,
        dtype,
    )


for _operator, _on_segments in (
    (ops.aten._softmax.default, lambda rows, offsets: aten._segment_softmax(rows, offsets, False)),
    (ops.aten._log_softmax.default, lambda rows, offsets: aten._segment_softmax(rows, offsets, True)),
    (ops.aten.cumsum.default, _cumsum),
):
    nested_composite(_operator)(functools.partial(_along_any_dim, _operator, _on_segments))
