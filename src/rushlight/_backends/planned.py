"""A kernel whose checks and choices depend only on layouts, and so are made once and remembered.

Note [Plans]
A plan is the results' layouts and a launch. A launch takes, in the schema's order, a storage and a
byte offset for each tensor, each list of tensors, and each number or generator; it returns the
results' storages. The CPU makes it from a Schedule where its kernels accept that, and otherwise runs the reference.

Plans are keyed by the tensors' layouts and the other arguments. Numbers, such as a learning rate,
change from call to call, so only their types count, unless the rule asks for them by name.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Container
from typing import Any, NamedTuple

from rushlight._backends.planner import Planner
from rushlight._backends.schedule import Launch, Schedule
from rushlight._backends.templates import Deferred
from rushlight._core import keys, slow_log
from rushlight._core.errors import NAMEABLE, name_error
from rushlight._core.layout import Layout
from rushlight._core.storage import MetaStorage
from rushlight._dispatch.call import Call, Rest, Stage, backend_of, tensors_in
from rushlight._dispatch.source import as_tuple
from rushlight._dispatch.table import Operator
from rushlight.schema import Argument

# Each argument by name, with layouts in place of tensors. Once the rule has run, also `result`.
Facts = dict[str, Any]

_TENSOR_FACTS = {"offset": "_offset_", "nbytes": "_storage_.nbytes"}


def varies(argument: Argument) -> bool:
    """Whether the launch receives the argument's value at each call."""
    return argument.type.base in ("Scalar", "float", "Generator") and not argument.type.is_list


@functools.cache
def launch_positions(operator: Operator) -> dict[str, int]:
    """Where each argument starts among those of a launch. The name "" gives their number."""
    positions, position = {}, 0
    for argument in operator.schema.arguments:
        if argument.type.is_tensor or varies(argument):
            positions[argument.name] = position
            position += 2 if argument.type.is_tensor and not argument.type.is_list else 1
    return {**positions, "": position}


class _Part(NamedTuple):
    """A part of a key: the fact that it gives, the source that finds it in a call, and how to decode it."""

    fact: str
    source: str
    decode: Callable[[Any], Any] | None = None
    is_exact: bool = False


def _key_parts(operator: Operator, argument: Argument, reads: Container[str]) -> list[_Part]:
    name, variable, type_ = argument.name, f"${argument.name}", argument.type
    if type_.is_tensor and type_.is_list:
        return [_Part(name, f"layouts_of({variable})")]
    if type_.is_tensor:
        layout = f"None if {variable} is None else {variable}._layout_" if type_.is_optional else f"{variable}._layout_"
        asked = [(f"{name}_{fact}", path) for fact, path in _TENSOR_FACTS.items() if f"{name}_{fact}" in reads]
        return [_Part(name, layout), *(_Part(fact, f"{variable}.{path}") for fact, path in asked)]
    if type_.base in ("Device", "Generator"):
        return []
    if not varies(argument):
        return [_Part(name, variable, is_exact=type_.base != "SymInt" or name in operator._traits.dims)]
    kind = _Part(name, f"type({variable})", lambda kind: kind())  # The rule sees a zero of that type, or None.
    if name in reads or f"{name}_" in reads:
        # The type counts too, since 1, 1.0 and True are equal. Only a factory takes its size from a number.
        return [kind, _Part(name, variable, is_exact=not operator._traits.is_factory)]
    return [kind] if type_.base == "Scalar" or type_.is_optional else []


def layouts_of(tensors: Any) -> tuple[Layout | None, ...] | None:
    return tensors and tuple([None if tensor is None else tensor._layout_ for tensor in tensors])


class KeyForm:
    """How an operator's calls are keyed. A plan sees only the facts that its key gives, so it holds for every call."""

    def __init__(self, operator: Operator, reads: Container[str]) -> None:
        arguments = operator.schema.arguments
        self.operator, self._parts = (
            operator,
            [part for each in arguments for part in _key_parts(operator, each, reads)],
        )
        self._unkeyed = {each.name: 0.0 if each.type.base == "float" else None for each in arguments}
        self.exact = [part.is_exact for part in self._parts]
        # A lone layout needs no tuple around it.
        self._is_bare = len(self._parts) == 1 and self._parts[0].source.endswith("._layout_")
        self.source = self._parts[0].source if self._is_bare else as_tuple(part.source for part in self._parts)

    def facts(self, key: Any) -> Facts:
        facts: Facts = self._unkeyed.copy()
        for part, value in zip(self._parts, (key,) if self._is_bare else key, strict=True):
            facts[part.fact] = part.decode(value) if part.decode else value
        return facts


class Memoised(Stage):
    """A stage that looks up `plan(form, key, backend)` by the key of the call."""

    is_last = True

    def reads(self) -> Container[str]:
        """The numbers, and facts such as `self_offset`, on which plans depend."""
        return ()

    def plan(self, form: KeyForm, key: object, backend: int) -> Any:
        raise NotImplementedError

    def emit_lookup(self, call: Call, targets: str) -> KeyForm:
        form, planner = _planner_for(self, call.operator, backend_of(call.keys))
        call.use(layouts_of, plans=planner.plans, make_plan=planner.make_plan)
        call.add(f"key = {form.source}", f"{targets} = plans.get(key) or make_plan(key)")
        return form


@functools.cache
def _planner_for(stage: Memoised, operator: Operator, backend: int) -> tuple[KeyForm, Planner[Any]]:
    form = KeyForm(operator, stage.reads())

    def plan(key: object) -> Any:
        try:
            return stage.plan(form, key, backend)
        except NAMEABLE as error:
            name_error(error, operator._name)
            raise

    return form, Planner(plan, form.exact)


class Planned(Memoised):
    """See Note [Plans]. The same object serves the meta device, where the launch makes empty storages."""

    def result_layouts(self, operator: Operator, facts: Facts) -> Any:
        """Check the arguments, and give a layout for each result. None if the results are arguments.

        It may add to the facts what the other two methods need.
        """
        raise NotImplementedError

    def schedule(self, operator: Operator, facts: Facts) -> Schedule | None:
        raise NotImplementedError

    def reference_launch(self, operator: Operator, facts: Facts) -> Launch:
        raise NotImplementedError

    def plan(self, form: KeyForm, key: object, backend: int) -> tuple[Any, Deferred]:
        facts = form.facts(key)
        given = len(facts)
        layouts = self.result_layouts(form.operator, facts)
        if backend == keys.META:
            return layouts, Deferred(functools.partial, (_meta_storages, layouts))
        recipe = (self, form, key, layouts, tuple(facts.items())[given:])
        schedule = self.schedule(form.operator, {**facts, "result": layouts})
        launch = schedule and schedule.launch(launch_positions(form.operator), (_reference_launch, *recipe))
        return layouts, launch or Deferred(_reference_launch, recipe)

    def emit(self, call: Call, rest: Rest) -> None:
        if call.keys & keys.META and call.keys & keys.BACKENDS != keys.META:
            call.use(check_devices)
            call.add(f"check_devices(operator, {call.arguments})")
        self.emit_lookup(call, "layout, launch")
        self.emit_launch(call)

    def emit_launch(self, call: Call) -> None:
        """The lines that call `launch`, and make the results with `layout`."""
        launch = f"launch({', '.join(filter(None, map(_launch_part, call.schema.arguments)))})"
        returns = call.schema.returns
        if all(each.type.is_written for each in returns):
            call.add(launch)
            call.return_written()
        elif len(returns) == 1:
            call.make_tensor("result", launch, "0", "layout")
            # Where a factory takes tensors, they chose the backend, and the result may be wanted on another.
            for each in (each for each in call.schema.arguments if each.type.base == "Device" and call.tensors):
                call.add(f"result = result.to(${each.name})")
        else:
            call.add(f"storages = {launch}")
            for index in range(len(returns)):
                call.make_tensor(f"result{index}", f"storages[{index}]", "0", f"layout[{index}]")
            call.add(f"result = {as_tuple(f'result{index}' for index in range(len(returns)))}")


def _launch_part(argument: Argument) -> str:
    name, type_ = f"${argument.name}", argument.type
    if not type_.is_tensor or type_.is_list:
        return name if type_.is_tensor or varies(argument) else ""
    if type_.is_optional:
        return f"None if {name} is None else {name}._storage_, {name} is not None and {name}._offset_"
    return f"{name}._storage_, {name}._offset_"


def _reference_launch(stage: Planned, form: KeyForm, key: Any, layouts: Any, added: Any) -> Launch:
    facts = form.facts(key)
    facts.update(added, result=layouts)
    if slow_log.IS_ON:
        _log_reference(stage, form.operator, facts)
    return stage.reference_launch(form.operator, facts)


def _log_reference(stage: Planned, operator: Operator, facts: Facts) -> None:
    values = (each for value in facts.values() for each in (value if isinstance(value, tuple) else [value]))
    layouts = [each for each in values if isinstance(each, Layout)]
    largest = max(layouts, key=lambda each: each.numel, default=None)
    if largest is None or largest.numel < slow_log.LEAST_ELEMENTS or operator._traits.only_allocates:
        return
    if schedule := stage.schedule(operator, facts):
        reason = schedule.obstacle() or "its native kernel declined a number or an index"
    else:
        types = ", ".join(dict.fromkeys(each.dtype._name for each in layouts))
        reason = f"no native kernel takes these arguments of {types}"
    slow_log.log(operator, f"runs its reference kernel, since {reason}", f"shape {list(largest.shape)}")


def _meta_storages(layouts: Any, *arguments: object) -> Any:
    if isinstance(layouts, Layout):
        return MetaStorage(layouts.high)
    return layouts and tuple(map(_meta_storages, layouts))


def check_devices(operator: Operator, *arguments: object) -> None:
    """A CPU tensor may join others only as a source that is 0-d, or that a write copies from."""
    named = list(zip(operator.schema.arguments, arguments, strict=True))
    written = tensors_in([value for argument, value in named if argument.type.is_written])
    strays = [tensor for tensor in written or tensors_in(arguments) if not tensor.is_meta and (written or tensor.ndim)]
    if strays:
        # A meta tensor has nothing to copy.
        error = NotImplementedError if operator._traits.only_moves else RuntimeError
        raise error(f"{operator._name}(): expected all tensors on one device, but got meta and {strays[0].device}")
