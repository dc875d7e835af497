"""The ForwardAD layer. No operator has a forward rule of its own; there are general ones.

A view, or another linear operator, is applied to the tangents, and a product to those of each factor. A pointwise
Jacobian is diagonal, so the reverse rule is also the forward one. For the rest, the reverse rule is linear in the
gradient, and its own gradient is the product that is wanted.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._autograd.backward import grad
from rushlight._autograd.derivative import Derivative, Rule, derivative_of
from rushlight._autograd.engine import conform
from rushlight._autograd.views import Step
from rushlight._core import keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.tensor import Tensor, lies_in
from rushlight._dispatch.call import Boxed, map_tensors, tensors_in
from rushlight._dispatch.contractions import factors_of
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.precision import all_widened, has_half
from rushlight._dispatch.table import Function, Operator, Tag
from rushlight._transforms.forward_mode.duals import DualLevel
from rushlight.schema import Kind


def push_tangents(operator: Operator, rest: Function, *arguments: object) -> Any:
    if not (levels := DualLevel.active()):
        return rest(*arguments)
    level = levels[-1]

    def run() -> Any:
        return push_tangents(operator, rest, *arguments)  # The outer levels still need their tangents.

    with level.beneath():
        if operator.is_view or (operator._traits.view is not None and operator._replaces_memory):
            return _through_view(level, operator, run, arguments)
        named = {argument.name: value for argument, value in zip(operator.schema.arguments, arguments, strict=True)}
        derivative = derivative_of(operator)
        inputs = operator.schema.arguments if operator.schema.kind is Kind.OUT else derivative.inputs
        tangents = {each.name: map_tensors(level.tangent_of, named[each.name]) for each in inputs}
        tangents = {name: value for name, value in tangents.items() if tensors_in(value)}
        if not tangents:
            return run()
        if operator.schema.kind is Kind.OUT or (derivative.written and operator.schema.kind is not Kind.INPLACE):
            raise NotImplementedError(
                f"forward-mode AD does not support {operator}, which writes to other arguments than its first"
            )
        if operator._traits.is_linear:
            return _through_itself(level, derivative, run, named)
        if operator._traits.contracts and not derivative.written and _varies_a_factor(operator, tangents):
            return _through_factors(level, operator, run, named, tangents)
        return _through_rules(level, derivative, run, named, tangents)


def _through_view(level: DualLevel, operator: Operator, run: Function, arguments: tuple[Any, ...]) -> Any:
    source: Tensor = arguments[0]
    tangent, before = level.tangent_of(source), (source._layout_, source._offset_)
    result = run()
    if operator._traits.derivative != {} and level.has_entry(source):
        viewing = operator._traits.functional or operator
        for index, view in enumerate(tensors_in(result)):
            step = Step(None, viewing, arguments[1:], None if isinstance(result, Tensor) else index, *before)
            with with_keys(off=keys.NO_GRAD):
                level.share(view, None if tangent is None else step.apply(tangent, (view._layout_, view._offset_)))
    return result


def _through_itself(level: DualLevel, derivative: Derivative, run: Function, named: dict[str, Any]) -> Any:
    result = run()
    if not result._layout_.is_differentiable:
        return result

    def tangent_or_zeros(tensor: Tensor) -> Tensor:
        tangent = level.tangent_of(tensor)
        return tensor.new_zeros(()).expand(tensor.shape) if tangent is None else tangent

    tangents = {each.name: map_tensors(tangent_or_zeros, named[each.name]) for each in derivative.inputs}
    tangents |= {each.name: level.writable_tangent(named[each.name]) for each in derivative.written}
    pushed = dispatch(derivative.operator, *(named | tangents).values())
    if not derivative.written:
        level.give(result, pushed)
    return result


def _varies_a_factor(operator: Operator, tangents: dict[str, Any]) -> bool:
    """In half precision each term would be rounded, so that takes the general way."""
    return bool(tangents.keys() - {factors_of(operator).addend}) and not has_half(list(tangents.values()))


def _through_factors(
    level: DualLevel, operator: Operator, run: Function, named: dict[str, Any], tangents: dict[str, Any]
) -> Any:
    """A product is linear in each factor. The first term also carries the tangent of what is added."""
    result, (left, right, addend, _) = run(), factors_of(operator)
    without_addend = {} if addend is None else {"beta": 0} if "beta" in named else {addend: None}
    changes = {addend: tangents[addend]} if addend is not None and addend in tangents else without_addend
    terms = []
    for name in (left[0], right[0]):
        if name in tangents:
            terms.append(dispatch(operator, *(named | changes | {name: tangents[name]}).values()))
            changes = without_addend
    level.give(result, sum(terms[1:], terms[0]), is_fresh=True)
    return result


def _through_rules(
    level: DualLevel, derivative: Derivative, run: Function, named: dict[str, Any], tangents: dict[str, Any]
) -> Any:
    operator, original = derivative.operator, dict(named)
    # The rules must see the values from before a write, in every argument that shares its memory.
    written = [each._storage_ for each in tensors_in([named[argument.name] for argument in derivative.written])]
    for name in named.keys() & derivative.captures.keys():
        original[name] = map_tensors(lambda each: each.clone() if each._storage_ in written else each, named[name])
    # The tangents' graph may save the tangent that is about to be replaced.
    if written and not modes.keys & keys.NO_GRAD:
        tangents = {name: map_tensors(Tensor.clone, value) for name, value in tangents.items()}
    result = run()
    results = (result,) if len(operator.schema.returns) == 1 else result
    outputs = tensors_in([results[index] for index in derivative.outputs])
    if derivative.written and not outputs:
        raise NotImplementedError(f"forward-mode AD does not support {operator}")
    if not any(output._layout_.is_differentiable for output in outputs):
        return result

    rules = [rule for rule in derivative.rules if any(each.name in tangents for each in rule.inputs)]
    values = derivative.captured_values(original, results)
    if derivative.may_widen and has_half([*outputs, *values.values()]):  # See Note [Rounding once].
        values |= {
            name: all_widened(values[name]) for name, kept in derivative.captures.items() if kept.is_saved_tensor
        }
        tangents = {name: all_widened(value) for name, value in tangents.items()}
        wide_outputs = all_widened(outputs)
    else:
        wide_outputs = outputs
    is_real = not any(each.is_complex() for each in tensors_in([result, *named.values()]))
    is_holomorphic = operator._traits.is_holomorphic and all(each.is_complex() for each in outputs)
    is_diagonal = Tag.pointwise in operator.tags and not derivative.has_ports
    if is_diagonal and (is_real or is_holomorphic) and all(len(rule.inputs) == 1 for rule in rules):
        wide = [_like(tangents[rule.inputs[0].name], wide_outputs[0]) for rule in rules]
        terms = [_apply(rule, tangent, values, tangents)[0] for rule, tangent in zip(rules, wide, strict=True)]
        pushed: Sequence[Tensor | None] = [sum(terms[1:], terms[0])]
    else:
        pushed = _by_transposing(derivative, rules, wide_outputs, values, named, tangents)

    for output, tangent in zip(outputs, pushed, strict=True):
        if output._layout_.is_differentiable:
            tangent = output.new_zeros(()) if tangent is None else tangent
            if derivative.written:
                level.write(output, tangent)
            else:
                given = tensors_in(list(tangents.values()))
                level.give(
                    output, tangent, is_fresh=len(outputs) == 1 and not any(lies_in(tangent, each) for each in given)
                )
    return result


def _like(tangent: Tensor, output: Tensor) -> Tensor:
    return tangent if tangent._layout_ is output._layout_ else tangent.to(output.dtype).expand(output.shape)


def _apply(rule: Rule, gradient: object, values: dict[str, Any], tangents: dict[str, Any]) -> Sequence[Any]:
    needs = tuple(each.name in tangents for each in rule.inputs)
    grads = rule.function(gradient, *(needs if name == "needs" else values[name] for name in rule.parameters[1:]))
    return grads if len(rule.inputs) > 1 else [grads]


def _by_transposing(
    derivative: Derivative,
    rules: list[Rule],
    outputs: list[Tensor],
    values: dict[str, Any],
    named: dict[str, Any],
    tangents: dict[str, Any],
) -> Sequence[Tensor | None]:
    is_recorded = not modes.keys & keys.NO_GRAD and any(
        each.requires_grad for each in tensors_in([*named.values(), *tangents.values()])
    )
    conjugates = derivative.operator._traits.is_holomorphic and not derivative.has_ports and outputs[0].is_complex()
    pulled, weights = [], []
    # The graph made here is private and brief, so hooks and anomaly checks have no business with it.
    with with_keys(off=keys.NO_GRAD | keys.SAVE_HOOKS | keys.ANOMALY):
        probes = [each.new_zeros(each.shape).requires_grad_(each._layout_.is_differentiable) for each in outputs]
        gradient = probes if derivative.has_ports else probes[0].conj() if conjugates else probes[0]
        for rule in rules:
            for argument, grads in zip(rule.inputs, _apply(rule, gradient, values, tangents), strict=True):
                given = tangents.get(argument.name)
                pairs = (
                    zip(grads, given, strict=True) if given is not None and argument.type.is_list else [(grads, given)]
                )
                for each, tangent in pairs:
                    if each is not None and tangent is not None and each.requires_grad:
                        pulled.append(conform(each.conj() if conjugates else each, tangent._layout_, None))
                        weights.append(tangent)
        if derivative.operator._traits.context is not None and not pulled:
            raise NotImplementedError(
                f"forward-mode AD needs the backward of {derivative.operator} to be differentiable"
            )
        wanted = [probe for probe in probes if probe.requires_grad]
        found = iter(grad(pulled, wanted, weights, create_graph=is_recorded, allow_unused=True))
    return [next(found) if probe.requires_grad else None for probe in probes]


RULES = Boxed(push_tangents)
