"""Runs scalar expressions on each element: pointwise operators, and the steps of many others."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import rushlight
from rushlight import dtype
from rushlight.devices import Expression
from rushlight.devices.opencl._operands import (
    Number,
    Operand,
    bits_type,
    joined,
    program,
    real_argument,
    real_type,
    type_code,
    walk_arguments,
)
from rushlight.devices.opencl._queue import Program


def evaluate(real: dtype, /, *assignments: tuple[Operand, str], **inputs: Operand | Number) -> None:
    """Write each expression of the `inputs` to its operand, calculating in `real`. All are read first."""
    targets, texts = zip(*assignments, strict=True)
    first: Operand = targets[0]
    tensors = {name: each.expanded(first.shape) for name, each in inputs.items() if isinstance(each, Operand)}
    numbers = {name: each for name, each in inputs.items() if not isinstance(each, Operand)}
    order = sorted(range(len(first.shape)), key=lambda dim: -abs(first.strides[dim]))  # that of the target's memory
    operands = joined(*(each.permuted(order) for each in (*targets, *tensors.values())))
    tensors = dict(zip(tensors, operands[len(targets) :], strict=True))
    evaluate_in_order(real, operands[: len(targets)], tuple(map(Expression.parse, texts)), tensors, numbers)


def evaluate_in_order(
    real: dtype,
    targets: Sequence[Operand],
    expressions: tuple[Expression, ...],
    tensors: Mapping[str, Operand],
    numbers: Mapping[str, Number],
    on_masks: bool = False,
) -> None:
    """`evaluate` for operands of one shape, which are walked as they are."""
    first = targets[0]
    type_code(first.queue, real)
    arguments = [
        *walk_arguments(*targets, *tensors.values()),
        *(real_argument(each, real) for each in numbers.values()),
    ]
    first.queue.launch(_program(real, expressions, tuple(tensors), tuple(numbers), on_masks), first.numel, arguments)


@functools.cache
def _program(
    real: dtype, expressions: Sequence[Expression], tensors: Sequence[str], numbers: Sequence[str], on_masks: bool
) -> Program:
    # Arguments have names such as `min` and `step`, which OpenCL C has taken.
    names = {name: f"x{place}" for place, name in enumerate((*tensors, *numbers))}
    targets = {f"out{place}": _in_opencl(each, names, real, on_masks) for place, each in enumerate(expressions)}
    parameters = [f"TENSOR({each})" for each in targets] + [f"TENSOR(in_{names[each]})" for each in tensors]
    return program(
        "elementwise",
        "elementwise",
        real,
        PARAMETERS=", ".join([*parameters, *(f"real {names[each]}" for each in numbers)]),
        LOADS=" ".join(f"const real {names[each]} = LOAD(in_{names[each]}, element);" for each in tensors),
        STORES=" ".join(f"STORE({target}, element, {value});" for target, value in targets.items()),
    )


def _in_opencl(expression: Expression, names: dict[str, str], real: dtype, on_masks: bool) -> str:
    def literal(text: str) -> str:
        """Every literal gets the calculation's type, so that no overload is ambiguous and no float is widened."""
        return f"{float(text)!r}f" if real is rushlight.float32 and text[0].isdigit() else f"(real){text}"

    return expression.source(
        name=lambda name: names[name],
        literal=literal,
        function=lambda name: "(real)abs" if name == "fabs" and not real.is_floating_point else name,
        operator=lambda symbol: "!" if symbol == "~" and on_masks else symbol,
    )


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
