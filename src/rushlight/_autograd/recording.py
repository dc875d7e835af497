"""The Autograd layer: the lines that give an operator's results their node."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._autograd.anomaly import note_origin
from rushlight._autograd.derivative import Capture, Derivative, derivative_of, is_wanted
from rushlight._autograd.graph import DEAD_END, Node, attach_ports, next_sequence, port_of, set_edge
from rushlight._autograd.mapping import shared_edge
from rushlight._autograd.saved import NEEDS_CARE, copy_with_tangents, save, save_carefully, save_chosen, with_edge
from rushlight._autograd.views import check_writable, current_edge, follow_beyond, rebase, rebase_layout
from rushlight._core import keys
from rushlight._core.mapped import all_levels
from rushlight._core.subclasses import as_user_code
from rushlight._core.tensor import Tensor, new
from rushlight._dispatch.call import Call, Rest, Stage, flat_tuple, tensors_in
from rushlight._dispatch.source import as_tuple
from rushlight._dispatch.table import Operator, Tag
from rushlight.schema import Argument, Kind


class Autograd(Stage):
    def applies(self, operator: Operator, key_set: int) -> bool:
        if operator.schema.kind is Kind.OUT:
            return True
        derivative = derivative_of(operator)
        return bool(derivative.inputs and (derivative.outputs or derivative.written))

    def emit(self, call: Call, rest: Rest) -> None:
        if call.schema.kind is Kind.OUT:
            call.use(refuse_out)
            call.add(f"refuse_out(operator, {call.arguments})")
            return rest()

        derivative = derivative_of(call.operator)
        call.use(current_edge, check_writable, new=new, next_sequence=next_sequence)
        call.use(save=save_carefully if call.keys & NEEDS_CARE else save)
        if call.keys & keys.MAPPED:  # See Note [Gradients of shared tensors].
            call.use(all_levels, shared_edge, tensors_in)
            call.add(f"levels = all_levels(tensors_in(({call.arguments},)))")
        for argument in derivative.inputs:
            call.add(f"${argument.name}$edge = {_edge_of(call, argument)}")
        records = " or ".join(map(is_wanted, derivative.inputs))
        if call.keys & keys.VIEW and len(derivative.inputs) > 1:
            # A dead end makes the result require grad, but nothing is saved or worked out for its sake.
            call.use(DEAD_END=DEAD_END)
            call.add(f"requires_grad = {records}")
            records = "requires_grad"
            for edge in (f"${each.name}$edge" for each in derivative.inputs if not each.type.is_list):
                call.add(f"if {edge} is DEAD_END: {edge} = None")
        of_arguments: list[Capture] = []
        if call.operator._traits.context is None:
            of_arguments = [capture for capture in derivative.captures.values() if capture.result is None]

        # What a write would spoil is checked and saved before it.
        if derivative.written:
            if not derivative.has_ports:
                records = f"({records}) and ${derivative.written[0].name}._layout_.is_differentiable"
            call.add(f"records = {records}")
            with call.when(records := "records"):
                for argument in derivative.written:
                    with call.each_tensor(f"${argument.name}", argument.type) as tensor:
                        call.add(f"check_writable({tensor})")
                _emit_captures(call, derivative, of_arguments)
        elif not derivative.has_ports:
            records = f"({records}) and {call.results()[derivative.outputs[0]][0]}._layout_.is_differentiable"

        rest()

        call.add("# Autograd")
        with call.when(records):
            if not derivative.written:
                _emit_captures(call, derivative, of_arguments)
            _emit_node(call, derivative)
        return None


def _edge_of(call: Call, argument: Argument) -> str:
    name = f"${argument.name}"
    tensor = "item" if argument.type.is_list else name
    edge = f"{tensor}._edge_"
    if call.keys & keys.VIEW:
        edge = f"{edge} if {tensor}._base is None else current_edge({tensor})"
    if call.keys & keys.MAPPED:
        edge = f"shared_edge({edge}, {tensor}, levels)"
    if argument.type.has_optional_items or (argument.type.is_optional and not argument.type.is_list):
        edge = f"None if {tensor} is None else {edge}"
    return f"[{edge} for item in {name} or ()]" if argument.type.is_list else edge


def _emit_captures(call: Call, derivative: Derivative, captures: list[Capture]) -> None:
    for capture in captures:
        if capture.argument is not None:
            value = f"${capture.argument.name}"
        elif capture.result is not None:
            value = call.results()[capture.result][0]
        else:
            value = as_tuple(f"${argument.name}" for argument in call.schema.arguments if not argument.type.is_tensor)
        if capture.type.is_tensor:
            value = _kept_form(call, derivative, capture, value)
        call.add(f"${capture.name}$kept = {value}")


def _kept_form(call: Call, derivative: Derivative, capture: Capture, value: str) -> str:
    tensor = "item" if capture.type.is_list else value
    if capture.attribute:
        kept = f"{tensor}.{capture.attribute}"
    elif capture.result is not None:
        call.use(with_edge)
        kept = f"save(with_edge({tensor}, None))" if derivative.written else f"save({tensor})"
    elif capture.argument in derivative.written:
        call.use(copy_with_tangents)
        kept = f"save(copy_with_tangents({tensor}))" if call.keys & keys.FORWARD_AD else f"save({tensor}.clone())"
    elif capture.argument not in derivative.inputs and call.keys & keys.VIEW:
        call.use(refreshed)
        kept = f"save(refreshed({tensor}))"
    else:
        kept = f"save({tensor})"

    if capture.type.is_list:
        kept = f"{value} and [None if item is None else {kept} for item in {value}]"
    conditions = [f"{value} is not None"] if capture.type.is_optional and not capture.type.is_list else []
    if capture.is_saved_tensor and not all(argument in capture.users for argument in derivative.inputs):
        conditions.append(f"({' or '.join(map(is_wanted, capture.users))})")
    return f"({kept}) if {' and '.join(conditions)} else None" if conditions else kept


def _emit_node(call: Call, derivative: Derivative) -> None:
    _emit_captures(call, derivative, [each for each in derivative.captures.values() if each.result is not None])
    if derivative.outputs:
        targets = [call.results()[index] for index in derivative.outputs]
        listed = [(expression, result.type) for expression, result in targets]
    else:
        listed = [(f"${argument.name}", argument.type) for argument in derivative.written]
    outputs = flat_tuple(listed)
    output = listed[0][0]

    if call.operator._traits.context is not None:
        call.use(keep_context)
        call.add(f"$context$kept = keep_context(operator, ({call.arguments},), result, {outputs})")
    kept = [f"${name}$kept" for name in derivative.captures]
    if derivative.fills_zeros:
        kept.append(f"[item._layout_ for item in {outputs}]")
    kept += [f"len(${each.name}$edge)" for each in derivative.inputs if each.type.is_list]
    node_class = call.constant(f"${derivative.node_class.__name__}$", derivative.node_class)
    call.add(
        f"node = new({node_class})",
        f"node.edges = {flat_tuple((f'${each.name}$edge', each.type) for each in derivative.inputs)}",
        f"node.saved = {as_tuple(kept)}",
        f"node.layout = {'None' if derivative.has_ports else f'{output}._layout_'}",
        "node.sequence = next_sequence()",
        "node.extras = None",
    )
    if call.keys & keys.ANOMALY:
        call.use(note_origin)
        call.add("note_origin(node)")

    call.use(attach_ports, rebase, rebase_all, rebase_layout)
    if not derivative.written and derivative.has_ports:
        call.add(f"attach_ports(node, {outputs})")
    elif not derivative.written:
        call.add(f"{output}._edge_ = node", f"{output}._keys_ |= {call.key_set(keys.AUTOGRAD)}")
        if (
            call.operator.is_view
            and call.operator._traits.view
            and call.operator._traits.view.is_absolute
            and call.keys & keys.VIEW
        ):
            call.use(follow_beyond)
            call.add("follow_beyond(result, $self)")
    elif Tag.inplace_view in call.operator.tags:
        stays_within = call.operator._traits.view is not None and not call.operator._traits.view.is_absolute
        call.add(f"rebase_layout({output}, node, {stays_within})")
    elif not derivative.has_ports and derivative.written == derivative.inputs[:1] and listed[0][1].is_written:
        call.add(f"rebase({output}, node)")
    else:
        call.add(f"rebase_all(operator, node, {outputs}, {as_tuple(f'${each.name}' for each in derivative.written)})")


def keep_context(
    operator: Operator, arguments: Sequence[object], result: object, outputs: Sequence[Tensor]
) -> tuple[Any, ...]:
    assert operator._traits.context is not None
    state, tensors = as_user_code(operator._traits.context, arguments, result)
    return state, save_chosen(tensors, outputs), len(outputs)


def refreshed(tensor: Tensor) -> Tensor:
    current_edge(tensor)
    return tensor


class Unrecorded(Node):
    """The history of a tensor that was written by an operator whose derivative does not cover that write."""

    __slots__ = ()

    def backward(self, grad: Any, edges: Any, run: Any) -> Sequence[Any]:
        raise NotImplementedError(f"the derivative of what {self.saved} writes in place is not implemented")


def rebase_all(operator: Operator, node: Node, outputs: Sequence[Tensor], written: Sequence[object]) -> None:
    """Record an operator that writes other arguments than its first: results get the node, and writes a stop."""
    tensors = tensors_in(written)
    for index, output in enumerate(outputs):
        if output._layout_.is_differentiable and not any(output is tensor for tensor in tensors):
            set_edge(output, node if node.layout is not None else port_of(node, index, len(outputs), output._layout_))
    for tensor in tensors:
        if tensor._layout_.is_differentiable:
            stop = Unrecorded((None, *node.edges), tensor._layout_)
            stop.saved = operator
            rebase(tensor, stop)


def refuse_out(operator: Operator, *arguments: object) -> None:
    functional = operator._traits.functional
    is_constant = functional is not None and functional._traits.derivative == {}
    named = zip(operator.schema.arguments, arguments, strict=True)
    watched = [value for argument, value in named if argument.is_out or not is_constant]
    if any(current_edge(tensor) is not None for tensor in tensors_in(watched)):
        raise RuntimeError(
            f"{operator._name}(): functions with out=... arguments don't support automatic differentiation, "
            "but one of the arguments requires grad. Leave out `out=`, or call it under no_grad()."
        )
