"""A kernel for every operator that has a scalar expression."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import rushlight
from rushlight import Tensor, dtype
from rushlight.devices.opencl._elementwise import OPERAND_NAME, evaluate, loadable_as
from rushlight.devices.opencl._kernels import Kernels, Operator, aten, layouts_of_results
from rushlight.devices.opencl._operands import Declined, Number, Operand, fitted, real_type
from rushlight.schema import Kind

kernels = Kernels()

# Division, fractions, infinities and functions other than `fabs` mean something else on integers, or nothing.
_INEXACT = re.compile(r"[./%A-Z]|<<|>>|(?<!fabs)\b\(")
_PREDICATE = re.compile(r"[^?]*([<>]|[=!]=)[^?]*")


def _overloads(name: str) -> Iterator[Operator]:
    packet = getattr(aten, name)
    return (getattr(packet, overload) for overload in packet.overloads())


@functools.cache
def _functional_form(operator: Operator) -> Operator:
    def parameters(each: Operator) -> list[tuple[str, str]]:
        return [(argument.name, argument.type.base) for argument in each.schema.arguments]

    if operator.schema.kind is Kind.FUNCTIONAL:
        return operator
    return next(each for each in _overloads(operator.schema.name[:-1]) if parameters(each) == parameters(operator))


def _expression(operator: Operator, arguments: Mapping[str, Any]) -> str:
    """Among several, a str argument chooses, or else the optional operands that were given."""
    declared = operator.scalar_expression
    if isinstance(declared, str):
        return declared
    optional = [each.name for each in operator.schema.arguments if each.type.is_optional]
    given = " ".join(name for name in optional if arguments[name] is not None)
    choice = next((value for value in arguments.values() if isinstance(value, str)), given)
    if choice not in declared:
        raise Declined
    return str(declared[choice])


def _is_number(tensor: Tensor) -> bool:
    """Whether a tensor stands in for a Python number, which shows in that it yields to any dtype of its kind."""
    if tensor.ndim or tensor.dtype not in (rushlight.int64, rushlight.float64):
        return False
    narrow = rushlight.float16 if tensor.dtype.is_floating_point else rushlight.int8
    return rushlight.result_type(tensor, rushlight.empty((), dtype=narrow, device="meta")) is narrow


def _stand_ins(arguments: Mapping[str, Any], tensors: list[Tensor], numbers: set[str]) -> dict[str, Any]:
    """Arguments with the same results on `meta`, but free of the numbers' values, so that the answer is remembered."""
    stand_ins = {name: type(value)(1) if isinstance(value, Number) else value for name, value in arguments.items()}
    for name in numbers:
        promoted = rushlight.result_type(tensors[0], arguments[name])
        stand_ins[name] = rushlight.empty((), dtype=promoted, device="meta")
    return stand_ins


def _common_type(result_type: dtype, expression: str, operands: list[Any]) -> dtype:
    """The dtype that the operands are brought to. It is the result's, except that a comparison's is a mask."""
    if result_type is not rushlight.bool or not _PREDICATE.fullmatch(expression):
        return result_type
    if len(operands) > 2:
        raise Declined
    return rushlight.result_type(operands[0], operands[-1])


def _input(value: Tensor | Number, common: dtype, is_compared: bool) -> Operand | Number:
    if isinstance(value, Tensor):
        operand = Operand.of(value)  # It is loaded in the type of the calculation, and so keeps its precision.
        if not (is_compared and common.is_floating_point and common.itemsize == 2) or value.dtype is common:
            return loadable_as(operand, common) if common is rushlight.bool else operand
        compared, rounded = operand.new(operand.shape, rushlight.float32), loadable_as(operand, common)
        unless_lost = "(rounded == 0) | (fabs(rounded) == INFINITY) ? exact : rounded"
        evaluate(rushlight.float32, (compared, unless_lost), rounded=rounded, exact=operand)
        return compared
    number = fitted(value, common)
    if not (is_compared and common.is_floating_point):
        return number
    nearest: float = rushlight.tensor(number, dtype=common, device="cpu").item()
    if number and not nearest:
        raise Declined
    return nearest


def _run(operator: Operator, arguments: dict[str, Any]) -> Tensor:
    numbers = {name for name, value in arguments.items() if isinstance(value, Tensor) and _is_number(value)}
    tensors = [value for name, value in arguments.items() if isinstance(value, Tensor) and name not in numbers]
    if not tensors:
        raise Declined
    stand_ins = _stand_ins(arguments, tensors, numbers)
    (layout,) = layouts_of_results(operator, stand_ins)
    is_inplace = operator.schema.kind is Kind.INPLACE
    result_type = (layouts_of_results(_functional_form(operator), stand_ins)[0] if is_inplace else layout).dtype

    expression = _expression(operator, arguments)
    values = {name: arguments[name] for name in OPERAND_NAME.findall(expression)}
    common = _common_type(result_type, expression, list(values.values()))
    if not common.is_floating_point and _INEXACT.search(expression):
        raise Declined
    if common is rushlight.bool:
        expression = expression.replace("~", "!")
    real, is_compared = real_type(common), result_type is not common
    inputs = {
        name: _input(each.item() if name in numbers else each, common, is_compared) for name, each in values.items()
    }
    result = tensors[0] if is_inplace else layout.empty(tensors[0].device)
    evaluate(real, (Operand.of(result), expression), **inputs)
    return result


for _name in dir(aten):
    for _operator in _overloads(_name):
        if _operator.scalar_expression and _operator.schema.kind in (Kind.FUNCTIONAL, Kind.INPLACE):
            kernels.add(_operator, functools.partial(_run, _operator))
