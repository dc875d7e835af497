"""The layer for lazily conjugated and negated tensors. Views keep the bits; kernels never see them."""

from __future__ import annotations

from typing import Any

from rushlight._core import keys
from rushlight._core.keys import with_keys
from rushlight._core.tensor import Tensor, untracked_alias
from rushlight._dispatch.call import Boxed, map_tensors, written_tensors
from rushlight._dispatch.table import Function, Operator


def resolve_lazy_bits(operator: Operator, rest: Function, *arguments: object) -> Any:
    stand_ins: dict[int, tuple[Tensor, Tensor]] = {}

    def resolve(tensor: Tensor) -> Tensor:
        if not tensor._keys_ & keys.LAZY_BITS:
            return tensor
        return stand_ins.setdefault(id(tensor), (tensor, _apply(_bare(tensor), tensor._keys_)))[1]

    with with_keys(on=keys.IN_KERNEL):
        resolved = map_tensors(resolve, arguments)
    result = rest(*resolved)

    for tensor in written_tensors(operator, arguments):
        if id(tensor) in stand_ins:
            with with_keys(on=keys.IN_KERNEL):
                values = _apply(stand_ins[id(tensor)][1], tensor._keys_)
                if operator._traits.may_write_overlapping and tensor._layout_.may_overlap:
                    _bare(tensor).fill_(values[(0,) * values.ndim])
                else:
                    _bare(tensor).copy_(values)
    originals = {id(stand_in): tensor for tensor, stand_in in stand_ins.values()}
    return map_tensors(lambda tensor: originals.get(id(tensor), tensor), result)


def _bare(tensor: Tensor) -> Tensor:
    alias = untracked_alias(tensor)
    alias._keys_ &= ~keys.LAZY_BITS
    return alias


def _apply(tensor: Tensor, bits: int) -> Tensor:
    """Do in a new tensor what the bits say. Doing it twice gives the original."""
    if bits & keys.CONJUGATE:
        tensor = tensor.conj_physical()
    return tensor.neg() if bits & keys.NEGATIVE else tensor


RULES = Boxed(resolve_lazy_bits, lambda operator: not (operator.is_view or operator._replaces_memory))
