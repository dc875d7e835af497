"""Runs scalar expressions on each element: pointwise operators, and the steps of many others."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight import dtype
from rushlight.devices.opencl._operands import (
    Number,
    Operand,
    bits_type,
    program,
    real_argument,
    real_type,
    type_code,
    walking,
)
from rushlight.devices.opencl._queue import Program

OPERAND_NAME = re.compile(r"\b[a-z_]\w*\b(?!\()")
_LITERAL = re.compile(r"(?<![\w.])(\d+\.?\d*(?:e[-+]?\d+)?|INFINITY|NAN)")


def evaluate(real: dtype, /, *assignments: tuple[Operand, str], **inputs: Operand | Number) -> None:
    """Write each expression of the `inputs` to its operand, calculating in `real`. All are read first."""
    targets, expressions = zip(*assignments, strict=True)
    first: Operand = targets[0]
    type_code(first.queue, real)
    tensors = {name: each.expanded(first.shape) for name, each in inputs.items() if isinstance(each, Operand)}
    numbers = {name: real_argument(each, real) for name, each in inputs.items() if not isinstance(each, Operand)}
    operands = [*targets, *tensors.values()]
    order = sorted(range(len(first.shape)), key=lambda dim: -abs(first.strides[dim]))  # that of the target's memory
    if order != sorted(order):
        operands = [each.permuted(order) for each in operands]
    kernel = _program(real, expressions, tuple(tensors), tuple(numbers))
    first.queue.launch(kernel, first.numel, [*walking(*operands), *numbers.values()])


@functools.cache
def _program(real: dtype, expressions: Sequence[str], tensors: Sequence[str], numbers: Sequence[str]) -> Program:
    # Arguments have names such as `min` and `step`, which OpenCL C has taken.
    names = {name: f"x{place}" for place, name in enumerate((*tensors, *numbers))}
    targets = {f"out{place}": _in_opencl(each, names, real) for place, each in enumerate(expressions)}
    parameters = [f"TENSOR({each})" for each in targets] + [f"TENSOR(in_{names[each]})" for each in tensors]
    return program(
        "elementwise",
        "elementwise",
        real,
        PARAMETERS=", ".join([*parameters, *(f"real {names[each]}" for each in numbers)]),
        LOADS=" ".join(f"const real {names[each]} = LOAD(in_{names[each]}, element);" for each in tensors),
        STORES=" ".join(f"STORE({target}, element, {value});" for target, value in targets.items()),
    )


def _in_opencl(expression: str, names: dict[str, str], real: dtype) -> str:
    """Every literal gets the calculation's type, so that no overload is ambiguous and no float is widened."""

    def typed(literal: re.Match[str]) -> str:
        is_float = real is rushlight.float32 and literal[0][0].isdigit()
        return f"{float(literal[0])!r}f" if is_float else f"(real){literal[0]}"

    source = _LITERAL.sub(typed, OPERAND_NAME.sub(lambda name: names[name[0]], expression))
    return source if real.is_floating_point else source.replace("fabs(", "(real)abs(")


def copy(target: Operand, source: Operand) -> None:
    """Write `source`, broadcast and converted."""
    if target.dtype is source.dtype:
        target, source = target.as_bits(), source.as_bits()
    evaluate(real_type(source.dtype), (target, "source"), source=source)


def fill(target: Operand, value: Number) -> None:
    """The CPU converts the number, and refuses one that does not fit."""
    element: Any = rushlight.empty((), dtype=target.dtype, device="cpu").fill_(value)
    evaluate(rushlight.int64, (target.as_bits(), "bits"), bits=element.view(bits_type(target.dtype)).item())


def converted(source: Operand, element_type: dtype) -> Operand:
    if source.dtype is element_type:
        return source
    result = source.new(source.shape, element_type)
    copy(result, source)
    return result


def loadable_as(source: Operand, element_type: dtype) -> Operand:
    """An operand that loads as if it had been converted. A load does that itself, unless the dtype is a narrow one."""
    is_exact = source.dtype is rushlight.bool or real_type(element_type) is element_type
    return source if is_exact else converted(source, element_type)
