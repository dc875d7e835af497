"""The function that is being generated for one operator and key set, and the stages that write it.

A stage adds its lines, calls `rest()` to let the stages below add theirs, and adds some more. After
`rest()` the variable `result` holds what the operator returns.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.tensor import Tensor, inlined_construction, is_wrapper, new, untracked_alias
from rushlight._dispatch.source import Source, as_tuple
from rushlight._dispatch.table import Function, Operator
from rushlight.schema import Argument, Return, Schema, Type


class Stage:
    """One step of a call: a layer, or the kernel at the bottom."""

    is_last = False
    subsumes = ""  # A layer whose work it does by itself, if that one comes just before it.

    def applies(self, operator: Operator, key_set: int) -> bool:
        return True

    def select(self, operator: Operator, key_set: int) -> Stage | None:
        """The stage for this operator and key set, or None to send the call on."""
        return self if self.applies(operator, key_set) else None

    def emit(self, call: Call, rest: Rest) -> None:
        raise NotImplementedError

    def __str__(self) -> str:
        return type(self).__name__


class Fallthrough(Stage):
    """Registered for a key, it sends calls on to the next one."""

    def applies(self, operator: Operator, key_set: int) -> bool:
        return False


class Call(Source):
    def __init__(self, operator: Operator, key_set: int) -> None:
        self.operator, self.keys, self.schema = operator, key_set, operator.schema
        self.tensors = [argument for argument in self.schema.arguments if argument.type.is_tensor]
        self.written = [argument for argument in self.tensors if argument.type.is_written]
        variables = [f"${argument.name}" for argument in self.schema.arguments]
        self.arguments = ", ".join(variables)
        name = f"{operator._name}${operator._overload}".rstrip("$")
        super().__init__(name, variables, f"{operator} [{keys.describe(key_set)}]")
        self.use(operator=operator)

    def key_set(self, key_set: int) -> str:
        """A constant key set, with a comment that spells it out."""
        return f"{key_set}  # {keys.describe(key_set)}"

    @contextmanager
    def each_tensor(self, expression: str, type_: Type) -> Iterator[str]:
        """Under this block, the name given stands for each tensor that the value holds."""
        name = "item" if type_.is_list else expression
        with (
            self.when(f"{expression} is not None", only_if=type_.is_optional),
            self.block(f"for index, item in enumerate({expression}):", only_if=type_.is_list),
            self.when("item is not None", only_if=type_.has_optional_items),
        ):
            yield name

    def results(self) -> list[tuple[str, Return]]:
        """An expression for each of the operator's results."""
        returns = self.schema.returns
        return [("result" if len(returns) == 1 else f"result[{index}]", each) for index, each in enumerate(returns)]

    def make_tensor(self, name: str, storage: str, offset: str, layout: str, view_of: str = "") -> None:
        """`make_tensor`, written out, with what the key set settles decided now."""
        self.use(Tensor, new=new)
        if view_of and len(self.tensors) > 1:
            key_set, counter = f"{view_of}._keys_ & {self.key_set(keys.SHARED_BY_VIEWS)}", f"{view_of}._counter_"
        elif view_of:
            key_set = self.key_set(self.keys & keys.SHARED_BY_VIEWS & ~keys.RAGGED)
            if self.keys & keys.RAGGED:
                key_set = f"{layout}.keys | {key_set}"
            counter = "None" if self.keys & keys.INFERENCE else f"{view_of}._counter_"
        elif self.keys & keys.INFERENCE_MODE:
            key_set, counter = self.key_set(backend_of(self.keys) | keys.INFERENCE), "None"
        else:
            key_set, counter = self.key_set(backend_of(self.keys)), "[0]"
        self.add(*inlined_construction(name, storage, offset, layout, key_set, counter))

    def return_written(self) -> None:
        """Set `result` for an operator that returns the arguments that it wrote, or nothing."""
        names = [f"${argument.name}" for argument in returned_arguments(self.schema)]
        self.add(f"result = {names[0] if len(names) == 1 else as_tuple(names) if names else None}")


class Rest:
    """The stages below the one that is being written."""

    def __init__(self, call: Call, stages: list[tuple[str, Stage]]) -> None:
        self._call, self._stages = call, stages

    def __call__(self) -> None:
        (key_name, stage), *below = self._stages
        self._call.add(f"# {key_name}")
        stage.emit(self._call, Rest(self._call, below))

    def function(self) -> Function:
        """The same stages as a function of their own."""
        if isinstance(first := self._stages[0][1], Direct):
            return first.kernel
        call = Call(self._call.operator, self._call.keys)
        Rest(call, self._stages)()
        call.add("return result")
        return call.compile()


class Direct(Stage):
    """A function that takes the call above the backends. What lies below is its own business."""

    is_last = True

    def __init__(self, kernel: Function) -> None:
        self.kernel = kernel

    def emit(self, call: Call, rest: Rest) -> None:
        call.use(kernel=self.kernel)
        call.add(f"result = kernel({call.arguments})")


class Boxed(Stage):
    """A layer that is an ordinary function, `handler(operator, rest, *arguments)`, for all operators."""

    def __init__(self, handler: Function, applies: Callable[[Operator], bool] = lambda operator: True) -> None:
        self._handler, self._applies = handler, applies

    def applies(self, operator: Operator, key_set: int) -> bool:
        return self._applies(operator)

    def emit(self, call: Call, rest: Rest) -> None:
        call.use(handler=self._handler, rest=rest.function())
        call.add(f"result = handler(operator, rest, {call.arguments})")

    def __str__(self) -> str:
        return self._handler.__name__


class Opaque(Stage):
    """A kernel that is a function of tensors. The operators that it calls leave no trace in autograd."""

    is_last = True

    def __init__(self, kernel: Function) -> None:
        self.kernel = kernel

    def emit(self, call: Call, rest: Rest) -> None:
        returns = call.schema.returns
        call.use(check_count, fresh, kernel=self.kernel, modes=modes)
        call.add("previous = modes.keys", f"modes.keys = previous | {call.key_set(keys.IN_KERNEL)}")
        call.add("try:", f"    result = kernel({call.arguments})", "finally:", "    modes.keys = previous")
        if len(returns) > 1:
            call.add("check_count(operator, result)")
        settled = [self._settled(call.schema, *each) for each in call.results()]
        call.add(f"result = {settled[0] if len(settled) == 1 else as_tuple(settled) if settled else None}")

    @staticmethod
    def _settled(schema: Schema, value: str, declared: Return) -> str:
        """Source for one result as the schema says it is, whatever the kernel returned."""
        source = schema.aliased_argument(declared)
        if source and declared.type.is_written:
            return f"${source.name}"
        if not declared.type.is_tensor:
            return value
        viewed = f"${source.name}" if source and not source.type.is_list else "None"
        made = f"fresh(operator, {'item' if declared.type.is_list else value}, {viewed})"
        made = f"tuple([{made} for item in {value}])" if declared.type.is_list else made
        return f"(None if {value} is None else {made})" if declared.type.is_optional else made

    def function(self, operator: Operator) -> Function:
        """The kernel alone, with no layer above it."""
        return Rest(Call(operator, keys.CPU), [("kernel", self)]).function()

    def __str__(self) -> str:
        return name_of(self.kernel)


def name_of(kernel: object) -> str:
    return str(getattr(kernel.func if isinstance(kernel, functools.partial) else kernel, "__qualname__", kernel))


def check_count(operator: Operator, results: object) -> None:
    count = len(operator.schema.returns)
    if not isinstance(results, tuple | list) or len(results) != count:
        raise RuntimeError(f"the kernel of {operator} must return {count} results, as its schema says")


def fresh(operator: Operator, result: object, viewed: Tensor | None) -> Tensor:
    """The layers above give a result its history, so it must be an object that nothing else holds."""
    if not isinstance(result, Tensor):
        raise RuntimeError(f"the kernel of {operator} returned a {type(result).__name__} where its schema has a Tensor")
    alias = untracked_alias(result)
    if viewed is not None:
        alias._counter_ = None if viewed._keys_ & keys.INFERENCE else viewed._counter_  # type: ignore[assignment]
        if is_wrapper(alias):
            alias._storage_ = viewed._storage_
        alias._keys_ = alias._keys_ & ~keys.INFERENCE | viewed._keys_ & keys.INFERENCE
    return alias


def returned_arguments(schema: Schema) -> list[Argument]:
    return [argument for each in schema.returns if each.type.is_written and (argument := schema.aliased_argument(each))]


def split_keywords(operator: Operator, arguments: Sequence[object]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """A call's arguments as the schema has them: the positional ones, and the keyword-only ones by name."""
    named = list(zip(operator.schema.arguments, arguments, strict=True))
    args = tuple(value for argument, value in named if not argument.is_keyword_only)
    return args, {argument.name: value for argument, value in named if argument.is_keyword_only}


def flat_tuple(values: Iterable[tuple[str, Type]]) -> str:
    """Source for one tuple of these values, with the items of those that are lists."""
    return as_tuple(f"*{value}" if type_.is_list else value for value, type_ in values)


def backend_of(key_set: int) -> int:
    plugged = key_set & keys.DEVICES
    return keys.META if key_set & keys.META else plugged & -plugged or keys.CPU


def tensors_in(values: object) -> list[Tensor]:
    """The tensors among a call's arguments or results, lists included."""
    if isinstance(values, Tensor):
        return [values]
    found = []
    for value in values if isinstance(values, (tuple, list)) else ():
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (tuple, list)):
            found += tensors_in(value)
    return found


def written_tensors(operator: Operator, arguments: Sequence[object]) -> list[Tensor]:
    """The tensors that the schema says a call may write."""
    pairs = zip(operator.schema.arguments, arguments, strict=True)
    return tensors_in([value for argument, value in pairs if argument.type.is_written])


def by_name(operator: Operator, arguments: Sequence[object]) -> dict[str, Any]:
    return dict(zip(operator._argument_names, arguments, strict=True))


def map_tensors(function: Callable[[Tensor], Any], value: object) -> Any:
    if isinstance(value, Tensor):
        return function(value)
    return tuple([map_tensors(function, item) for item in value]) if isinstance(value, (tuple, list)) else value
