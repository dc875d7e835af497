"""The meta kernel that follows from a user's schema and tags, for an operator that was given none."""

from __future__ import annotations

import functools
from typing import Any

from rushlight._backends.reduction import reduced_shape
from rushlight._core.device import cpu
from rushlight._core.shapes import broadcast
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import Call, Opaque, Rest, Stage, map_tensors, returned_arguments, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator, Tag, ops
from rushlight.schema import Kind


def has_derived_meta(operator: Operator) -> bool:
    schema, tags = operator.schema, set(operator.tags)
    if (
        operator.namespace == "aten"
        or operator.is_view
        or schema.kind is Kind.OUT
        or not tags <= {Tag.pointwise, Tag.reduction}
    ):
        return False
    return all(each.type.is_written for each in schema.returns) if schema.is_mutable else bool(tags)


def derived_meta(operator: Operator, *arguments: Any) -> Any:
    schema = operator.schema
    named = dict(zip((each.name for each in schema.arguments), arguments, strict=True))
    if schema.is_mutable:
        written = [named[each.name] for each in returned_arguments(schema)]
        return written[0] if len(written) == 1 else written
    inputs = tensors_in(arguments)
    if Tag.pointwise in operator.tags:
        shape = broadcast(*(each.shape for each in inputs))
    else:
        shape = reduced_shape(tuple(inputs[0].shape), named.get("dim"), named.get("keepdim", False))

    def one_element(tensor: Tensor) -> Tensor:
        return tensor if tensor._layout_.number_type else tensor.new_ones((1,) * tensor.ndim, device=cpu)

    # A tag gives the shape, but only the kernel knows the dtype.
    with cpu:
        sample = dispatch(operator, *map_tensors(one_element, arguments))
    return map_tensors(lambda each: ops.aten.empty(shape, dtype=each.dtype, device="meta"), sample)


class _DerivedMeta(Stage):
    is_last = True

    def applies(self, operator: Operator, key_set: int) -> bool:
        return has_derived_meta(operator)

    def emit(self, call: Call, rest: Rest) -> None:
        Opaque(functools.partial(derived_meta, call.operator)).emit(call, rest)

    def __str__(self) -> str:
        return derived_meta.__name__


RULES = _DerivedMeta()
