"""The one rule for reductions, and softmax, which groups entries in the same way.

To a sum, a product, an extreme or a norm, one zero is as good as many. So each group of entries is padded with zeros to
a power of two, unless it is full, and the operator's own dense kernel reduces all the groups of one width at once.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from rushlight._backends.reduction import reduced_axes, reduces_nothing
from rushlight._core import dtypes
from rushlight._core.ragged import Integers, running_total
from rushlight._core.shapes import Shape, without, wrap_dim
from rushlight._core.tensor import Tensor, adopt
from rushlight._dispatch.call import by_name
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Function, Operator, ops
from rushlight._operators import aten
from rushlight._operators.segments.offsets import ranges
from rushlight._operators.sparse.entries import Entries, dense_stand_in, entries_of, fitting, rows_of
from rushlight._operators.sparse.pattern import Grouping
from rushlight._transforms.sparse.registration import rule


class _Padding(NamedTuple):
    slots: Integers  # each entry's place among the padded rows
    blocks: list[tuple[int, int]]  # how many groups have each width, and that width
    ranks: Integers  # each group's place among those of the blocks


def _padding(grouping: Grouping, capacity: int) -> _Padding:
    lengths = np.diff(grouping.offsets)
    widths = np.minimum(1 << np.frexp(lengths)[1].astype(np.int64), capacity)
    order = np.argsort(widths, kind="stable")
    ranks = _inverse(order)
    slots = np.empty_like(grouping.order)
    slots[grouping.order] = ranges(running_total(widths[order])[ranks], lengths)
    distinct, counts = np.unique(widths, return_counts=True)
    return _Padding(slots, list(zip(counts.tolist(), distinct.tolist(), strict=True)) or [(0, 1)], ranks)


def _inverse(order: Integers) -> Integers:
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


def _axes(operator: Operator, named: dict[str, Any]) -> Shape:
    dim = named.get("dim")
    return () if reduces_nothing(operator, dim) else reduced_axes(dim, named["self"].ndim)


@rule(ops.aten.linalg_vector_norm.default)
def reduce(operator: Operator, *arguments: Any) -> Any:
    """The result is dense if no sparse dimension is left."""
    named = by_name(operator, arguments)
    self, axes, keeps_dims = named["self"], _axes(operator, named), named.get("keepdim", False)
    if not self.numel() or not self.ndim:
        return dispatch(operator, self.to_dense(), *arguments[1:])

    def run(values: Tensor, dims: Shape) -> Any:
        changes = {"self": values, "dim": dims[0] if isinstance(named.get("dim"), int) else dims, "keepdim": False}
        return dispatch(operator, *(changes.get(name, value) for name, value in named.items()))

    pattern, values = entries_of(self).coalesced()
    kept = tuple(dim for dim in range(pattern.ndim) if dim not in axes)
    dense_axes, inner = [dim - pattern.ndim for dim in axes if dim >= pattern.ndim], values.shape[1:]
    if len(axes) == self.ndim:
        flat = values.flatten()
        flat = flat if flat.numel() == self.numel() else aten.cat([flat, flat.new_zeros(1)])
        total = dispatch(operator, flat, *arguments[1:]) if named.get("dim") in (None, ()) else run(flat, (0,))
        return aten._unsafe_view(total, (1,) * self.ndim) if keeps_dims else total
    if len(kept) == pattern.ndim and dense_axes:
        result = Entries(pattern, run(values, tuple(dim + 1 for dim in dense_axes)))
    else:
        grouping, capacity = pattern.grouped(kept), math.prod(without(pattern.shape, *kept))
        slots, blocks, ranks = pattern.derived(("padding", *kept), lambda: _padding(grouping, capacity))
        sizes = [count * width for count, width in blocks]
        padded = values.new_zeros((sum(sizes), *inner)).index_copy_(0, adopt(slots), values)
        dims = (1, *(dim + 2 for dim in dense_axes))
        parts = [run(part.view(*block, *inner), dims) for part, block in zip(padded.split(sizes), blocks, strict=True)]
        result = Entries(grouping.groups, rows_of(aten.cat(parts), ranks))
    for dim in axes if keeps_dims else ():
        result = result.unsqueezed(dim, is_sparse=dim < pattern.ndim)
    if not result.pattern.ndim:
        return result.to_dense()
    return result.to_tensor(fitting(self.layout, result.pattern))


def _average(operator: Operator, *arguments: Any) -> Any:
    named = by_name(operator, arguments)
    self, axes = named["self"], _axes(operator, named)
    one = aten.zeros((1,) * self.ndim, dtype=self.dtype, device="cpu")
    element_type = dispatch(operator, one, *arguments[1:]).dtype
    if not self.numel():
        return dispatch(operator, self.to_dense(), *arguments[1:])
    wide = dtypes.arithmetic_type(element_type)
    total = self.to(element_type).sum(axes, named.get("keepdim", False), dtype=wide)
    return (total / math.prod(self.shape[dim] for dim in axes)).to(element_type)


# The rule for a reduction, by how its declaration says that its parts combine.
BY_COMBINATION: dict[str | None, Function] = {
    "sum": reduce,
    "product": reduce,
    "max": reduce,
    "min": reduce,
    "avg": _average,
}


def softmax(tensor: Tensor, dim: int, log: bool) -> Tensor:
    """Over the entries alone, as if the other elements were minus infinity."""
    pattern, values = entries_of(tensor).coalesced()
    dim = wrap_dim(dim, tensor.ndim)
    if dim >= pattern.ndim:
        values = (aten.log_softmax if log else aten.softmax)(values, dim - pattern.ndim + 1 if tensor.ndim else 0)
    else:
        _, order, offsets = pattern.grouped(without(range(pattern.ndim), dim))
        values = rows_of(aten._segment_softmax(rows_of(values, order), adopt(offsets), log), _inverse(order))
    return Entries(pattern, values).to_tensor(tensor.layout)


@rule(ops.aten.equal.default)
def _equal(operator: Operator, self: Tensor, other: Tensor) -> bool:
    return self.shape == other.shape and not (self != other).any()


@rule(ops.aten.item.default)
def _item(operator: Operator, self: Tensor) -> Any:
    return (self.to_dense() if self.numel() == 1 else dense_stand_in(self)).item()
