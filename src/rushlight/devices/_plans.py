"""What the CPU works out about a call, for a device's kernel that would otherwise have to work it out again."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from rushlight._backends.expression import Expression
from rushlight._backends.planned import KeyForm, Memoised
from rushlight._backends.plugin import allocate_on
from rushlight._backends.pointwise import Pointwise
from rushlight._backends.schedule import Role
from rushlight._core import dtypes, keys
from rushlight._core.device import backend_key, canonical, device
from rushlight._core.limits import Number
from rushlight._core.shapes import Shape
from rushlight._core.tensor import Tensor
from rushlight._dispatch.binding import canonical_arguments
from rushlight._dispatch.call import Call, Rest, by_name, tensors_in
from rushlight._dispatch.inference import infer
from rushlight._dispatch.table import DispatchKey, Function, Operator


def empty_results(operator: Operator, arguments: Mapping[str, Any]) -> tuple[Tensor, ...]:
    """Check a call as the CPU would, and allocate its new results on the call's device, laid out as the CPU's are."""
    if operator.is_view:
        raise ValueError(f"empty_results(): {operator} is a view, so it has no new results and needs no kernel")
    named, place = _bound(operator, arguments)
    results, returns = infer(operator, tuple(named.values())), operator.schema.returns
    pairs = zip([results] if len(returns) == 1 else results or (), returns, strict=True)
    new = tensors_in([result for result, declared in pairs if not declared.type.is_written])
    return tuple(allocate_on(place, each._layout_) for each in new)


class PointwisePlan(NamedTuple):
    """For each index into `shape`, calculate `expression` in `dtype` and write it to `result`.

    `shape` has the fewest dimensions that walk all operands, with the innermost in the result's memory last. Each
    tensor is read from its own `storage_offset()` with the strides given here, which are 0 where it broadcasts.
    """

    expression: Expression
    dtype: dtypes.dtype
    is_predicate: bool
    shape: Shape
    tensors: dict[str, tuple[Tensor, Shape]]
    numbers: dict[str, Number]
    result: Tensor  # It is new, unless the operator is in-place.
    result_strides: Shape


def plan_pointwise(operator: Operator, arguments: Mapping[str, Any]) -> PointwisePlan | None:
    """Check, promote and broadcast a call of a pointwise operator. None if no scalar expression serves the call."""
    named, place = _bound(operator, arguments)
    find = _plan_finder(operator)
    (plan,) = find(*named.values()) if find else (None,)
    if plan is None:
        return None
    loop, common, layout, shape, (*all_strides, result_strides) = plan
    tensors, numbers = {}, {}
    for name, strides in zip(loop.operands, all_strides, strict=True):
        value = named[name]
        if strides is None or value._layout_.number_type or value.is_cpu:
            numbers[name] = value if strides is None else value.item()
        else:
            tensors[name] = value, strides
    result = allocate_on(place, layout) if layout else next(iter(named.values()))
    if not layout and (result.is_cpu or result._layout_.overlaps_itself()):
        raise RuntimeError(f"{operator._name}(): cannot write a tensor that is on the CPU, or that overlaps itself")
    return PointwisePlan(loop.expression, common, loop.is_predicate, shape, tensors, numbers, result, result_strides)


def _bound(operator: Operator, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], device]:
    """All the arguments by name, with their defaults, and the device of the call. A 0-d CPU tensor may join any."""
    named = by_name(operator, canonical_arguments(operator, (), dict(arguments)))
    places = {each.device for each in tensors_in(tuple(named.values())) if each.ndim or not each.is_cpu}
    places = {canonical(named["device"])} if named.get("device") else places
    if len(places) != 1 or not backend_key(place := next(iter(places))) & keys.DEVICES:
        found = " and ".join(sorted(map(str, places))) or "cpu"
        raise RuntimeError(f"{operator._name}(): expected all tensors on one plugged-in device, but got {found}")
    return named, place


@functools.lru_cache(maxsize=1024)
def _plan_finder(operator: Operator) -> Function | None:
    kernel = operator._kernels.get(DispatchKey.Meta)
    if not isinstance(kernel, Pointwise):
        return None
    return Rest(Call(operator, keys.CPU), [("plan", _WalkOnly(kernel))]).function()


class _WalkOnly(Memoised):
    """A stage whose result is the plan itself, without the CPU's launch."""

    def __init__(self, kernel: Pointwise) -> None:
        self._kernel = kernel

    def plan(self, form: KeyForm, key: Any, backend: int) -> Any:
        facts = form.facts(key)
        facts["result"] = self._kernel.result_layouts(form.operator, facts)
        if (walk := self._kernel.walk(form.operator, facts)) is None:
            return (None,)
        loop, operands = walk
        all_strides = tuple(None if each.role is Role.NUMBER else each.layout.strides for each in operands)
        return ((loop, facts["common"], facts["result"], operands[-1].layout.shape, all_strides),)

    def emit(self, call: Call, rest: Rest) -> None:
        self.emit_lookup(call, "result")
