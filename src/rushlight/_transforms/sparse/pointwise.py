"""The one rule for pointwise operators: those that keep zero run on the entries alone."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from rushlight._core import formats, keys
from rushlight._core.keys import below_layers, modes
from rushlight._core.shapes import broadcast
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import by_name, map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.precision import wants_gradient
from rushlight._dispatch.table import Operator
from rushlight._operators import aten
from rushlight._operators.sparse.entries import Entries, check_same_split, entries_of, fitting, is_sparse, values_at
from rushlight._operators.sparse.pattern import Pattern
from rushlight._transforms.sparse.registration import would_be_dense


def on_entries(operator: Operator, *arguments: Any) -> Any:
    """The result has the layout of the first sparse operand."""
    tensors = tensors_in(arguments)
    sparse, dense = [each for each in tensors if is_sparse(each)], [each for each in tensors if not is_sparse(each)]
    shape, kind = broadcast(*(each._layout_.shape for each in tensors)), sparse[0].layout
    named = by_name(operator, arguments)
    is_linear = len(sparse) == sum(is_sparse(named[name]) for name in operator._traits.linear_in)
    if not is_linear and all(shape) and not _keeps_zero(operator, arguments, dense):
        if any(each.ndim and each.shape == shape for each in dense):  # The result is no larger than that operand.
            return dispatch(operator, *map_tensors(aten.to_dense, arguments))
        raise would_be_dense("the elements that are not stored need not stay zero")

    def run(pattern: Pattern, values: Sequence[Tensor]) -> Any:
        stored = dict(zip(map(id, sparse), values, strict=True))
        given = {id(each): values_at(each, pattern, shape) for each in dense if each.ndim} | stored
        results = dispatch(operator, *map_tensors(lambda each: given.get(id(each), each), arguments))
        return map_tensors(lambda each: Entries(pattern, each).to_tensor(fitting(kind, pattern)), results)

    operands = [entries_of(each) for each in sparse]
    bound = next((each.pattern for each in operands if each.shape == shape), None) if is_linear else None
    operands = [each.broadcast_to(shape) if bound is None else each.broadcast_within(bound, shape) for each in operands]
    first, *others = operands
    if not others and (kind is not formats.sparse_coo or first.pattern.is_coalesced):
        return run(first.pattern, [first.values])
    if not others and is_linear and _adds_alike(sparse[0], result := run(first.pattern, [first.values])):
        return result
    for other in others:
        check_same_split(first.pattern, other.pattern)
    operands = [each.coalesced() for each in operands]
    pattern = functools.reduce(
        Pattern.intersection if is_linear else Pattern.union, (each.pattern for each in operands)
    )
    return run(pattern, [each.at(pattern) for each in operands])


def _keeps_zero(operator: Operator, arguments: Sequence[object], dense: Sequence[Tensor]) -> bool:
    """The operator is tried on a zero. That says nothing of a tensor's other elements, or of a derivative."""
    varies = modes.keys & keys.FORWARD_AD
    if any(each.ndim or wants_gradient(each) or (varies and not each._layout_.number_type) for each in dense):
        return False
    with below_layers():
        zeros = map_tensors(
            lambda each: aten.zeros(1, dtype=each.dtype, device="cpu") if is_sparse(each) else each, arguments
        )
        return not any(each.item() for each in tensors_in(dispatch(operator, *zeros)))


def _adds_alike(operand: Tensor, result: Tensor) -> bool:
    """Whether a linear operator's duplicates may be summed afterwards. Bools and integers have their own sums."""
    return result.dtype is operand.dtype or (operand._layout_.is_differentiable and result._layout_.is_differentiable)
