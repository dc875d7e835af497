"""Kernels declared as a rule, a reference and perhaps a native call."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import numpy as np

from rushlight._backends.native import NativeCall
from rushlight._backends.planned import Facts, Planned
from rushlight._backends.reference import reference_launch, run_quietly
from rushlight._backends.schedule import Launch, Schedule
from rushlight._core import keys, slow_log
from rushlight._core.keys import with_keys
from rushlight._core.tensor import Tensor, adopt, array_of, make_tensor
from rushlight._dispatch.call import Call, Rest, Stage, map_tensors, tensors_in
from rushlight._dispatch.injection import call_with, parameters_of
from rushlight._dispatch.precision import all_widened
from rushlight._dispatch.table import Function, Operator


class Primitive(Planned):
    """`rule`, `native` and `reference` each take, by name, the arguments that they need.

    The rule sees layouts, checks them, and returns those of the results. The other two may also ask
    for these, as `result`. `native` sees layouts, and returns a NativeCall, a Schedule, or None to
    decline. The reference sees ndarrays, with half precision as it is stored unless it `widens`.
    """

    def __init__(self, reference: Function, rule: Function, native: Function | None, widens: bool = True) -> None:
        self.reference, self.rule, self.native, self.widens = reference, rule, native, widens

    def reads(self) -> Container[str]:
        return parameters_of(self.rule)

    def result_layouts(self, operator: Operator, facts: Facts) -> Any:
        return call_with(self.rule, facts)

    def schedule(self, operator: Operator, facts: Facts) -> Schedule | None:
        native = self.native_call(operator, facts)
        return native.schedule() if isinstance(native, NativeCall) else native

    def native_call(self, operator: Operator, facts: Facts) -> NativeCall | Schedule | None:
        return self.native and call_with(self.native, facts)

    def reference_launch(self, operator: Operator, facts: Facts) -> Launch:
        return reference_launch(operator, facts, lambda values: call_with(self.reference, values), widens=self.widens)

    def __str__(self) -> str:
        return f"{self.reference.__module__}.{self.reference.__name__}" + (", and native" if self.native else "")


class Fused(Primitive):
    """A native shortcut for a composite, which is its reference and sees tensors, with float32 for half precision."""

    def reference_launch(self, operator: Operator, facts: Facts) -> Launch:
        def run_composite(values: Facts) -> Any:
            with with_keys(on=keys.IN_KERNEL):
                results = self.reference(*(all_widened(values[each.name]) for each in operator.schema.arguments))
                return map_tensors(lambda tensor: array_of(tensor.resolve_conj().resolve_neg()), results)

        return reference_launch(operator, facts, run_composite, wrap=make_tensor)


class DataDependent(Stage):
    """A reference kernel whose results' shapes only it can tell. Arrays become tensors; other results pass."""

    is_last = True

    def __init__(self, reference: Function) -> None:
        self.reference = reference

    def emit(self, call: Call, rest: Rest) -> None:
        types, returns = {each.name: each.type for each in call.schema.arguments}, call.schema.returns
        values = []
        for name in parameters_of(self.reference, types):
            is_plain = not (types[name].is_list or types[name].is_optional)
            as_arrays = f"array_of(${name})" if is_plain else f"map_tensors(array_of, ${name})"
            values.append(as_arrays if types[name].is_tensor else f"${name}")
        if slow_log.IS_ON:
            call.use(log_reference=_log_reference)
            call.add(f"log_reference(operator, {call.arguments})")
        call.use(array_of, map_tensors, run_quietly, owned=_owned, reference=self.reference)
        if any(each.type.is_tensor for each in returns):
            results = f"run_quietly(operator, reference, {', '.join(values)})"
            call.add(f"result = tuple(map(owned, {results}))" if len(returns) > 1 else f"result = owned({results})")
        else:  # The kernel only reads, so NumPy has nothing to warn of.
            call.add(f"result = reference({', '.join(values)})")

    def __str__(self) -> str:
        return f"{self.reference.__module__}.{self.reference.__name__}"


def _log_reference(operator: Operator, *arguments: object) -> None:
    for tensor in tensors_in(arguments):
        if tensor._layout_.numel >= slow_log.LEAST_ELEMENTS:
            way = "runs its reference kernel, since its result depends on the values"
            slow_log.log(operator, way, f"shape {list(tensor._layout_.shape)}")


def _owned(values: object) -> Tensor:
    array = np.asarray(values)
    return adopt(array if array.flags.owndata else array.copy())
