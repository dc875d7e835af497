"""A kernel whose checks and choices depend only on layouts, and so are made once and remembered.

Note [Plans]
A plan is the results' layouts and a launch. A launch takes, in the schema's order, a storage and a
byte offset for each tensor, each list of tensors, and each number or generator; it returns the
results' storages. It is native where a native kernel accepts, and otherwise runs the reference.

Plans are keyed by the tensors' layouts and the other arguments. Numbers, such as a learning rate,
change from call to call, so only their types count, unless the rule asks for them by name.
"""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import Any

from rushlight._core import keys
from rushlight._core.caches import new_table, remember
from rushlight._core.errors import NAMEABLE, name_error
from rushlight._core.layout import Layout
from rushlight._core.storage import MetaStorage
from rushlight._dispatch.call import Call, Rest, Stage, backend_of, map_tensors, tensors_in
from rushlight._dispatch.source import as_tuple
from rushlight._dispatch.table import Operator
from rushlight.schema import Argument

Launch = Callable[..., Any]

# Each argument by name, with layouts in place of tensors. Once the rule has run, also `result`.
Facts = dict[str, Any]

_TENSOR_FACTS = {"offset": "_offset_", "nbytes": "_storage_.nbytes"}


def varies(argument: Argument) -> bool:
    """Whether the launch receives the argument's value at each call."""
    return argument.type.base in ("Scalar", "float", "Generator") and not argument.type.is_list


def launch_positions(operator: Operator) -> dict[str, int]:
    """Where each argument starts among those of a launch. The name "" gives their number."""
    positions, position = {}, 0
    for argument in operator.schema.arguments:
        if argument.type.is_tensor or varies(argument):
            positions[argument.name] = position
            position += 2 if argument.type.is_tensor and not argument.type.is_list else 1
    return {**positions, "": position}


class Memoised(Stage):
    """A stage that looks up `plan(operator, facts)` by the key of the call."""

    is_last = True

    def reads(self) -> Container[str]:
        """The numbers, and facts such as `self_offset`, on which plans depend."""
        return ()

    def plan(self, operator: Operator, facts: Facts, backend: int) -> Any:
        raise NotImplementedError

    def emit_lookup(self, call: Call, targets: str) -> None:
        operator, reads, table = call.operator, self.reads(), new_table()
        arguments, backend = call.schema.arguments, backend_of(call.keys)
        extras = [(each, fact) for each in call.tensors for fact in _TENSOR_FACTS if f"{each.name}_{fact}" in reads]

        def make_plan(key: object, *values: Any) -> Any:
            named = {argument.name: value for argument, value in zip(arguments, values, strict=True)}
            facts = {name: map_tensors(lambda tensor: tensor._layout_, value) for name, value in named.items()}
            for each, fact in extras:
                tensor = named[each.name]
                facts[f"{each.name}_{fact}"] = tensor._offset_ if fact == "offset" else tensor._storage_.nbytes
            try:
                return remember(table, key, self.plan(operator, facts, backend))
            except NAMEABLE as error:
                name_error(error, operator._name)
                raise

        parts = [part for argument in arguments if (part := _key_part(argument, reads))]
        parts += [f"${each.name}.{_TENSOR_FACTS[fact]}" for each, fact in extras]
        call.use(make_plan, layouts_of, plans=table)
        call.add(
            f"key = {parts[0] if len(parts) == 1 else as_tuple(parts)}",
            f"{targets} = plans.get(key) or make_plan(key, {call.arguments})",
        )


def _key_part(argument: Argument, reads: Container[str]) -> str:
    name, type_ = f"${argument.name}", argument.type
    if type_.is_tensor and type_.is_list:
        return f"layouts_of({name})"
    if type_.is_tensor:
        return f"{name} is not None and {name}._layout_" if type_.is_optional else f"{name}._layout_"
    if not varies(argument):
        return name
    if argument.name in reads or f"{argument.name}_" in reads:
        return f"type({name}), {name}"  # 1, 1.0 and True are equal
    return f"type({name})" if type_.base == "Scalar" or (type_.is_optional and type_.base == "float") else ""


def layouts_of(tensors: Any) -> tuple[Layout | None, ...] | None:
    return tensors and tuple([None if tensor is None else tensor._layout_ for tensor in tensors])


class Planned(Memoised):
    """See Note [Plans]. The same object serves the meta device, where the launch makes empty storages."""

    def result_layouts(self, operator: Operator, facts: Facts) -> Any:
        """Check the arguments, and give a layout for each result. None if the results are arguments."""
        raise NotImplementedError

    def make_launch(self, operator: Operator, facts: Facts) -> Launch:
        raise NotImplementedError

    def plan(self, operator: Operator, facts: Facts, backend: int) -> tuple[Any, Launch]:
        layouts = self.result_layouts(operator, facts)
        if backend == keys.META:
            return layouts, lambda *arguments: _meta_storages(layouts)
        return layouts, self.make_launch(operator, {**facts, "result": layouts})

    def emit(self, call: Call, rest: Rest) -> None:
        if call.keys & keys.META and call.keys & keys.BACKENDS != keys.META:
            call.use(check_devices)
            call.add(f"check_devices(operator, {call.arguments})")
        self.emit_lookup(call, "layout, launch")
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


def _meta_storages(layouts: Any) -> Any:
    if isinstance(layouts, Layout):
        return MetaStorage(layouts.high)
    return layouts and tuple(map(_meta_storages, layouts))


def check_devices(operator: Operator, *arguments: Any) -> None:
    """A CPU tensor may join others only as a source that is 0-d, or that a write copies from."""
    named = list(zip(operator.schema.arguments, arguments, strict=True))
    written = tensors_in([value for argument, value in named if argument.type.is_written])
    strays = [tensor for tensor in written or tensors_in(arguments) if not tensor.is_meta and (written or tensor.ndim)]
    if strays:
        error = NotImplementedError if operator._traits.only_moves else RuntimeError  # there is nothing to copy
        raise error(f"{operator._name}(): expected all tensors on one device, but got meta and {strays[0].device}")
