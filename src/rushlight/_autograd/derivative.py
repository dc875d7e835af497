"""Reads an operator's declared derivative, and generates the class of its nodes.

Note [Derivatives]
A derivative maps argument names to rules. A rule's first parameter is the result's gradient, and
the names of the others say what the node must keep for it:

    an argument                 its value; a tensor is saved, and checked against later writes
    `result`, a result's name   that result; `result0`, `result1`, ... where they have no names
    `x_shape`, `x_dtype`,       only that fact of the argument or result x
    `x_layout`, `x_offset`,
    `x_device`
    `arguments`                 all the arguments that are not tensors, as a tuple
    `context`                   for a user's rule: the state and the saved tensors that `operator._traits.context` chose
    `needs`                     for a rule that serves several arguments, "input, weight": which are wanted

A parameter with a default is left out for an overload whose schema does not have it.

With several differentiable results the first parameter is a list. It has zeros for the unused ones,
or None if it is called `optional_grads`. A rule of None marks an argument as not differentiable; a
tensor that is not listed raises at backward. Rules need not undo broadcasting or promotion.
They are given float32 in place of half precision, unless the operator is declared `single_step`.
They may return their gradient, but must neither write it nor keep it.

Rules are written as for real numbers. For a holomorphic operator the complex gradient is the same
rule between two conjugations, which the node supplies; others declare `holomorphic=False`.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from rushlight._autograd.graph import Bundle, Edges, Node
from rushlight._autograd.saved import already_freed, restore, restore_chosen, restore_result
from rushlight._core.layout import Layout
from rushlight._core.lazy import cached_property
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import flat_tuple, map_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.injection import parameters_of
from rushlight._dispatch.precision import all_widened, has_half
from rushlight._dispatch.source import Source, as_tuple
from rushlight._dispatch.table import Function, Operator, Tag
from rushlight.schema import Argument, Type

_FACTS = {
    "shape": "_layout_.shape",
    "dtype": "_layout_.dtype",
    "layout": "_layout_",
    "offset": "_offset_",
    "device": "_storage_.device",
}


class Rule(NamedTuple):
    inputs: list[Argument]
    function: Function
    parameters: tuple[str, ...]


class Capture(NamedTuple):
    """Something that a node keeps."""

    name: str
    argument: Argument | None  # The captured value is this argument,
    result: int | None  # or else this result, or else the tuple of all arguments.
    type: Type
    attribute: str  # This is set if only an attribute of the tensor is kept.
    users: list[Argument]

    @property
    def is_saved_tensor(self) -> bool:
        return self.type.is_tensor and not self.attribute


class Derivative:
    def __init__(self, operator: Operator) -> None:
        self.operator, schema = operator, operator.schema
        by_name = {argument.name: argument for argument in schema.arguments}
        declared = operator._traits.derivative or {}
        self.rules = [
            Rule([by_name[name] for name in names.split(", ")], function, parameters_of(function, by_name))
            for names, function in declared.items()
            if function is not None
            and all(name in by_name and by_name[name].type.is_tensor for name in names.split(", "))
        ]
        listed = {name for names in declared for name in names.split(", ")}
        if operator._traits.derivative != {}:
            unlisted = [each for each in schema.arguments if each.type.is_tensor and each.name not in listed]
            self.rules += [Rule([each], self._missing_rule(each), ("grad",)) for each in unlisted]
        self.inputs = [each for each in schema.arguments if any(each in rule.inputs for rule in self.rules)]

        returns = (operator._traits.functional or operator).schema.returns
        self.result_names = [each.name or f"result{index}" for index, each in enumerate(returns)]
        chosen = (operator._traits.differentiable_results or " ".join(self.result_names)).split()
        self.outputs = [i for i, each in enumerate(returns) if each.type.is_tensor and self.result_names[i] in chosen]
        self.written = [each for each in self.inputs if each.type.is_written]
        if self.written and not self.outputs:
            self.has_ports = len(self.written) > 1 or self.written[0].type.is_list
        else:
            self.has_ports = len(self.outputs) > 1 or any(returns[index].type.is_list for index in self.outputs)

        self.captures: dict[str, Capture] = {}
        for rule in self.rules:
            for name in rule.parameters[1:]:
                if name != "needs":
                    self.captures.setdefault(name, self._capture(name, by_name)).users.extend(rule.inputs)

    def _capture(self, name: str, by_name: dict[str, Argument]) -> Capture:
        returns = (self.operator._traits.functional or self.operator).schema.returns
        subject, _, fact = name.rpartition("_")
        if self.operator._traits.context is not None:
            return Capture(name, None, None, Type("Scalar"), "", [])
        for source, attribute in [(name, ""), (subject, _FACTS.get(fact))]:
            if attribute is not None and source in by_name:
                return Capture(name, by_name[source], None, by_name[source].type, attribute, [])
            if attribute is not None and source in ("result", *self.result_names):
                index = 0 if source == "result" else self.result_names.index(source)
                return Capture(name, None, index, returns[index].type, attribute, [])
        if name != "arguments":
            raise TypeError(f"the derivative of {self.operator} asks for {name!r}, which its schema does not have")
        return Capture(name, None, None, Type("Scalar"), "", [])

    def _missing_rule(self, argument: Argument) -> Function:
        def missing(grad: object) -> None:
            raise NotImplementedError(f"the derivative of {self.operator} for `{argument.name}` is not implemented")

        return missing

    def captured_values(self, arguments: dict[str, Any], results: Sequence[object]) -> dict[str, Any]:
        """What the rules ask for, taken straight from a call and not from a node."""
        values = {}
        for name, capture in self.captures.items():
            if self.operator._traits.context is not None:
                value = self.operator._traits.context(
                    tuple(arguments.values()), results[0] if len(results) == 1 else results
                )
            elif capture.argument is not None:
                value = arguments[capture.argument.name]
            elif capture.result is not None:
                value = results[capture.result]
            else:
                value = tuple(
                    arguments[each.name] for each in self.operator.schema.arguments if not each.type.is_tensor
                )
            values[name] = map_tensors(attrgetter(capture.attribute), value) if capture.attribute else value
        return values

    @property
    def fills_zeros(self) -> bool:
        return self.has_ports and any(rule.parameters[0] == "grads" for rule in self.rules)

    @property
    def may_widen(self) -> bool:
        """A linear operator's rule is one step, and a user's rule is given what it saved."""
        return not (self.operator._traits.is_linear or self.operator._traits.context)

    @cached_property
    def node_class(self) -> type[Node]:
        words = self.operator._name.strip("_").split("_")
        name = self.operator._traits.node_name or "".join(map(str.capitalize, words)) + "Backward0"
        members: dict[str, Any] = {
            "backward": self._generate(),
            "keeps_no_gradient": self.operator._traits.context is None,
        }
        for capture in self.captures.values() if self.operator._traits.context is None else ():
            members[f"_saved_{capture.name.replace('_shape', '_sym_sizes')}"] = self._saved_attribute(capture)
        return type(name, (Node,), {"__slots__": (), "__module__": "rushlight.autograd", **members})

    def _saved_attribute(self, capture: Capture) -> property:
        """Shows what a node has kept, as its rules would get it."""

        @functools.cache
        def reader() -> Function:
            source = Source("saved", ["node"], f"{self.operator} saved {capture.name}")
            self._emit_unpacking(source, [capture])
            source.add(f"return ${capture.name}")
            return source.compile()

        return property(lambda node: reader()(node))

    @property
    def _saves_tensors(self) -> bool:
        return self.operator._traits.context is not None or any(each.is_saved_tensor for each in self.captures.values())

    def _emit_unpacking(self, source: Source, restored: Iterable[Capture]) -> None:
        source.use(already_freed, restore, restore_result)
        kept = [f"${name}" for name in self.captures] + (["layouts"] if self.fills_zeros else [])
        kept += [f"${each.name}$count" for each in self.inputs if each.type.is_list]
        if self._saves_tensors:
            source.add("saved = node.saved", "if saved is None: raise already_freed(node)")
        if kept:
            source.add(f"{as_tuple(kept)} = {'saved' if self._saves_tensors else 'node.saved'}")
        for capture in restored:
            if capture.is_saved_tensor:
                self._emit_restore(source, capture)

    def _generate(self) -> Function:
        source = Source("backward", ["node", "grad", "edges", "run"], f"{self.operator} backward")
        source.use(conjugated, with_zeros)
        self._emit_unpacking(source, self.captures.values())
        if self.operator._traits.context is not None:
            source.use(restore_chosen)
            source.add("$context = $context[0], restore_chosen($context[1], node, $context[2])")
        self._emit_edges(source)
        if self.operator._traits.view and self.operator._traits.view.picks:
            source.use(dispatch, operator=self.operator)
            with source.when(
                "node.extras is None and (total := run.total_for($self$edge, $self_shape, grad)) is not None"
            ):
                source.add("dispatch(operator, total, *$arguments).add_(grad)", "return (None,)")

        if self.has_ports:
            source.add("grad = with_zeros(grad, layouts)" if self.fills_zeros else "grad = grad.listed()")
        conjugates = self.operator._traits.is_holomorphic and not self.has_ports
        if conjugates:
            source.add("is_complex = node.layout.dtype.is_complex", "if is_complex: grad = grad.conj()")
        self._emit_widening(source)
        for rule in self.rules:
            self._emit_rule(source, rule)
        if self._saves_tensors:
            source.add("if not run.keeps_graph: node.saved = None")
        grads = flat_tuple((f"${each.name}$grad", each.type) for each in self.inputs)
        source.add(f"return conjugated({grads}) if is_complex else {grads}" if conjugates else f"return {grads}")
        return source.compile()

    def _emit_restore(self, source: Source, capture: Capture) -> None:
        name, label = f"${capture.name}", source.constant(f"${capture.name}$label", capture.name)
        if capture.result not in self.outputs:
            restored = f"restore({{}}, node, {label})"
        elif not self.has_ports:
            restored = f"restore_result({{}}, node, {label})"
        elif capture.type.is_list:
            restored = f"restore_result({{}}, node, {label}, index, len({name}))"
        else:
            restored = f"restore_result({{}}, node, {label}, {self.outputs.index(capture.result)}, {len(self.outputs)})"
        if capture.type.is_list:
            source.add(f"{name} = {name} and [item and {restored.format('item')} for index, item in enumerate({name})]")
        else:
            source.add(f"{name} = {name} and {restored.format(name)}")

    def _emit_edges(self, source: Source) -> None:
        if not any(each.type.is_list for each in self.inputs):
            source.add(f"{as_tuple(f'${each.name}$edge' for each in self.inputs)} = edges")
            return
        source.add("remaining = iter(edges)")
        for each in self.inputs:
            taken = f"[next(remaining) for _ in range(${each.name}$count)]" if each.type.is_list else "next(remaining)"
            source.add(f"${each.name}$edge = {taken}")

    def _emit_widening(self, source: Source) -> None:
        """See Note [Rounding once]. The engine rounds each gradient, after it has summed it over any broadcast."""
        saved = [capture for capture in self.captures.values() if capture.is_saved_tensor]
        single_step = self.operator._traits.single_step
        several_steps = [
            is_wanted(each)
            for rule in self.rules
            for each in rule.inputs
            if isinstance(single_step, str) and each.name not in single_step.split()
        ]
        if not self.may_widen or (single_step and not saved and not several_steps):
            return
        names = ["grad", *(f"${capture.name}" for capture in saved)]
        source.use(all_widened, has_half, is_summed)
        if self.has_ports or any(capture.type.is_list for capture in saved):
            condition = f"has_half({as_tuple(names)})"
        else:
            halves = [f"{name} is not None and {name}._layout_.is_half" for name in names[1:]]
            condition = " or ".join(["grad._layout_.is_half", *halves])
        if single_step:
            # A rule that is recorded may come down to several steps, and a sum over a broadcast is a second one.
            summed = ["is_summed(grad, edges)"] if Tag.pointwise in self.operator.tags else []
            condition = f"({condition}) and ({' or '.join(['run.creates_graph', *several_steps, *summed])})"
        with source.when(condition):
            source.add(f"{as_tuple(names)} = all_widened({as_tuple(names)})")

    def _emit_rule(self, source: Source, rule: Rule) -> None:
        wanted = [is_wanted(each) for each in rule.inputs]
        passed = ["grad", *(as_tuple(wanted) if name == "needs" else f"${name}" for name in rule.parameters[1:])]
        function = source.constant(f"${rule.inputs[0].name}$rule", rule.function)
        nothing = ", ".join(f"${each.name}$edge" if each.type.is_list else "None" for each in rule.inputs)
        targets = ", ".join(f"${each.name}$grad" for each in rule.inputs)
        source.add(f"{targets} = {function}({', '.join(passed)}) if {' or '.join(wanted)} else ({nothing})")


def is_wanted(argument: Argument) -> str:
    return f"any(${argument.name}$edge)" if argument.type.is_list else f"${argument.name}$edge is not None"


def is_summed(grad: Tensor, edges: Edges) -> bool:
    """Whether a pointwise operator broadcast or converted an input that wants a gradient."""
    own = (grad._layout_.shape, grad._layout_.dtype)
    return any(edge and edge.layout and (edge.layout.shape, edge.layout.dtype) != own for edge in edges)


def conjugated(grads: Sequence[Tensor | None]) -> list[Tensor | None]:
    return [None if grad is None else grad.conj().resolve_conj() for grad in grads]


def with_zeros(bundle: Bundle, layouts: Sequence[Layout]) -> list[Tensor]:
    some = next(iter(bundle.values()))
    return [
        bundle[i] if i in bundle else some.new_zeros(each.shape, dtype=each.dtype) for i, each in enumerate(layouts)
    ]


@functools.cache
def derivative_of(operator: Operator) -> Derivative:
    return Derivative(operator)
