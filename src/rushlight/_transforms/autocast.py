"""The layer that casts an operator's arguments as its declaration's `autocast` policy says.

It sees composites whole, and is off within every built-in operator. So one with no policy keeps its arguments'
precision, whatever it is written in.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rushlight._core import dtypes, keys
from rushlight._core.autocast_state import state
from rushlight._core.dtypes import dtype
from rushlight._core.keys import modes, with_keys
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import Boxed, by_name, map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.injection import call_with
from rushlight._dispatch.table import Function, Operator

_ELIGIBLE = frozenset({dtypes.float32, *dtypes.HALVES})


_SEES_EVERY_CAST = keys.INTERCEPTORS | keys.RECORDING


def is_eligible(tensor: Tensor) -> bool:
    return tensor._layout_.dtype in _ELIGIBLE and bool(tensor._keys_ & keys.CPU)


def cast(tensor: Tensor, target: dtype) -> Tensor:
    if tensor._layout_.dtype is target or not is_eligible(tensor):
        return tensor
    is_weight = tensor.requires_grad and tensor.is_leaf and not tensor._keys_ & (keys.VIEW | keys.INFERENCE)
    if not (is_weight and state.outer and state.settings.is_cache_enabled) or modes.keys & _SEES_EVERY_CAST:
        return tensor.to(target)
    # A cast is of no use after the optimizer's step, or with gradients if it was made without them.
    conditions = (
        tensor._version,
        tensor._storage_,
        tensor._offset_,
        tensor._layout_,
        target,
        modes.keys & keys.NOT_RECORDING,
    )
    cached = state.casts.get(id(tensor))
    if cached is None or cached[1] != conditions:
        cached = state.casts[id(tensor)] = tensor, conditions, tensor.to(target)
        if (edge := cached[2]._edge_) is not None:
            edge.layout = tensor._layout_  # The gradients of its uses are then summed in the weight's dtype.
    return cached[2]


def call_with_casts(operator: Operator, target: dtype, *arguments: object) -> Any:
    with with_keys(off=keys.AUTOCAST):
        return dispatch(operator, *map_tensors(lambda tensor: cast(tensor, target), arguments))


def follow_policy(operator: Operator, rest: Function, *arguments: object) -> Any:
    policy = operator._traits.autocast
    if callable(policy):
        policy = call_with(policy, by_name(operator, arguments))
    if isinstance(policy, Mapping):
        targets = {"lower": state.settings.dtype, "float32": dtypes.float32}
        with with_keys(off=keys.AUTOCAST):
            named = by_name(operator, arguments)
            named |= {name: cast(named[name], targets[own]) for name, own in policy.items() if named[name] is not None}
            return dispatch(operator, *named.values())
    if policy == "lower":
        return call_with_casts(operator, state.settings.dtype, *arguments)
    if policy == "float32" or (policy and len({each.dtype for each in tensors_in(arguments) if is_eligible(each)}) > 1):
        return call_with_casts(operator, dtypes.float32, *arguments)
    with with_keys(off=keys.AUTOCAST):
        return rest(*arguments)


RULES = Boxed(follow_policy, lambda operator: operator.namespace == "aten")
