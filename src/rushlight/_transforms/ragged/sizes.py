"""Ragged sizes where dense code has a number: in `arange`, as an operand, and as a 1 that broadcasts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.limits import iinfo
from rushlight._core.ragged import (
    Ragged,
    RaggedError,
    RangeStarts,
    each_of,
    first_ragged,
    is_all_ones,
    running_total,
)
from rushlight._core.ragged_layout import positions_within, ragged_strided
from rushlight._core.shapes import wrap_dim, wrap_dims
from rushlight._core.tensor import Tensor, adopt, relaid
from rushlight._dispatch.call import by_name, map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Function, Operator, Tag, ops
from rushlight._operators import aten
from rushlight._operators.nested.views import with_shape
from rushlight._transforms.ragged.components import on_each_component, refuse_batch_dim
from rushlight._transforms.ragged.elementwise import table_on
from rushlight._transforms.ragged.registration import special_case
from rushlight._transforms.ragged.views import window_of


def with_lengths_as_numbers(operator: Operator, *arguments: Any) -> Any:
    """For a call in which a `Scalar` is a ragged size. It stands for each component's length."""
    named = by_name(operator, arguments)
    if operator.overloadpacket is ops.aten.arange and "out" not in named:
        return _arange(named.get("start", 0), named["end"], named.get("step", 1), named["dtype"], named["device"])
    tensors = tensors_in(arguments)
    if Tag.pointwise not in operator.tags or not tensors:
        return on_each_component(operator, *arguments)
    like = max(tensors, key=Tensor.dim)
    columns = {name: _column(operator, each, like) for name, each in named.items() if isinstance(each, Ragged)}
    try:
        return operator.overloadpacket(**named | columns)
    except (TypeError, RuntimeError):  # No overload takes such a tensor there.
        return on_each_component(operator, *arguments)


def _column(operator: Operator, size: Ragged, like: Tensor) -> Tensor:
    count = len(size._values)
    if not like.ndim or (len(like) != count and (len(like) != 1 or like.ndim == 1)):
        raise RaggedError(
            f"{operator._name}(): the size {size} has a length for each of {count} components, so expected a tensor "
            f"whose dimension 0 lists them, but got shape {list(like.shape)}"
        )
    column = table_on(like.device, size._values.reshape(count, *[1] * (like.ndim - 1)).copy())
    # Like a Python int, it does not widen an integer tensor.
    fits = like.dtype._category == dtypes.INTEGRAL and np.abs(size._values).max(initial=0) <= iinfo(like.dtype).max
    return column.to(like.dtype) if fits else column


def _arange(start: Any, end: Any, step: Any, dtype: dtypes.dtype | None, device: Any) -> Tensor:
    some = first_ragged((start, end, step))
    assert some is not None
    if not all(isinstance(each, int | Ragged) for each in (start, end, step)):
        raise RaggedError(f"arange(): beside the ragged size {some}, expected integers")
    starts, ends, steps = (each_of(each, len(some._values)) for each in (start, end, step))
    if ((steps == 0) | ((ends - starts) * steps < 0)).any():
        raise RuntimeError(f"arange(): expected a nonzero step from {start} towards {end}, but got {step}")
    counts = -((starts - ends) // steps)
    numbers = starts.repeat(counts) + positions_within(counts) * steps.repeat(counts)
    values = aten.empty(len(numbers), dtype=dtype or dtypes.int64, device=device).copy_(adopt(numbers))
    places = RangeStarts.of(running_total(counts)[:-1], some._kind)
    return relaid(values, ragged_strided((len(counts), Ragged.of(counts, some._kind)), (places, 1), values.dtype))


@special_case(ops.aten.unsqueeze.default)
def unsqueeze(self: Tensor, dim: int) -> Any:
    """`arange(length)[None]` gives positions a batch dimension, which ragged ones have already."""
    if isinstance(self._layout_.strides[0], RangeStarts) and not wrap_dim(dim, self.ndim + 1):
        return with_shape(self, self._layout_.shape)
    return NotImplemented


def unless_ambiguous(operator: Operator, route: Function, first: Any, *others: object) -> Any:
    """To dense code, `arange(length)` has its positions along dimension 0, where a batch has its components."""
    if isinstance(first, Tensor) and first.is_nested and isinstance(first._layout_.strides[0], RangeStarts):
        named = by_name(operator, (first, *others))
        unclear = 1 if operator is ops.aten.unsqueeze.default else 0
        if any(named[name] in (unclear, (unclear,)) for name in operator._dim_arguments):
            raise RaggedError(
                f"{operator._name}(): arange() of a ragged size is a batch [B, T], so dimension 0 does not have the "
                "positions. Count from the end, as in [..., None], or first take [None] to treat it as a batch."
            )
    return route(first, *others)


@special_case(ops.aten.squeeze_.dim, ops.aten.squeeze_.dims)
def squeeze_(self: Tensor, dim: int | Sequence[int]) -> Any:
    if squeeze(self, dim) is not NotImplemented:
        raise RuntimeError("squeeze_(): a ragged dimension cannot be removed in place. Use squeeze().")
    return NotImplemented


@special_case(ops.aten.stack.default)
def stack(tensors: Sequence[Tensor], dim: int) -> Any:
    if not wrap_dim(dim, tensors[0].ndim + 1) and any(each.is_nested for each in tensors):
        refuse_batch_dim(ops.aten.stack.default)
    return NotImplemented


def with_regular_ones(tensor: Tensor, dims: Sequence[int] | None = None) -> Tensor:
    """A view in which each ragged dimension, or each of `dims`, is regular if its lengths are all 1."""
    for dim in range(tensor.ndim) if dims is None else dims:
        if is_all_ones(tensor._layout_.shape[dim]):
            tensor = window_of(tensor, dim, 0, 1)
    return tensor


@special_case(ops.aten.squeeze.dim, ops.aten.squeeze.dims)
def squeeze(self: Tensor, dim: int | Sequence[int]) -> Any:
    regular = with_regular_ones(self, wrap_dims((dim,) if isinstance(dim, int) else dim, self.ndim))
    return NotImplemented if regular is self else regular.squeeze(dim)


def broadcasting_ones(rule: Function, operator: Operator, *arguments: Any) -> Any:
    """What is left to try when a call that broadcasts cannot run on its operands as they are. Then comes `rule`."""
    written = set(map(id, written_tensors(operator, arguments)))
    regular = map_tensors(lambda each: each if id(each) in written else with_regular_ones(each), arguments)
    if any(new is not old for new, old in zip(tensors_in(regular), tensors_in(arguments), strict=True)):
        return dispatch(operator, *regular)
    return rule(*arguments)
