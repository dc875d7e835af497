"""What a plan computes, in the terms that fusion needs. It follows from the tags and the scalar expression."""

from __future__ import annotations

import functools
import math
import struct
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from rushlight import _native
from rushlight._backends import reduction
from rushlight._backends.expression import Expression
from rushlight._backends.planned import Facts, launch_positions, varies
from rushlight._backends.pointwise import Loop, Pointwise, kernel_name
from rushlight._backends.schedule import Launch, Operand, Role
from rushlight._core import dtypes
from rushlight._core.dtypes import dtype
from rushlight._core.layout import Layout
from rushlight._core.lazy import cached_property
from rushlight._core.limits import finfo
from rushlight._dispatch.injection import call_with
from rushlight._dispatch.table import Operator
from rushlight._transforms.deferring import Site, may_fuse

Combiner = Literal["sum", "max", "min"]

_COMBINERS: dict[str, Combiner] = {"sum": "sum", "mean": "sum", "norm": "sum", "largest": "max", "smallest": "min"}
_ONE = Expression("literal", "1")
_MOST_DIMS = 7  # A reduction that is split into parts has one more.


class Reduction(NamedTuple):
    combiner: Combiner
    dims: tuple[int, ...]
    divisor: int = 1
    squares: bool = False
    takes_root: bool = False
    parts: int = 0  # If set, the result has a first dimension with this many partial results.


class Number(NamedTuple):
    """A number among a launch's arguments. The loop takes it as `dtype`, and its size must lie within the bounds."""

    position: int
    dtype: dtype
    least: float
    most: float

    def takes(self, number: Any) -> bool:
        if self.dtype is dtypes.int64:
            return bool(-self.most <= number < self.most)
        if self.dtype in dtypes.HALVES and abs(number) <= self.most:
            # Rounding by way of float32 would differ where that lands on a tie.
            single = struct.pack("<f", number)
            if single[0] == single[1] & 0x0F == 0 and struct.unpack("<f", single)[0] != number:
                return False
        return bool(self.least <= abs(number) <= self.most or number in (0, math.inf, -math.inf))


@dataclass(frozen=True, eq=False)
class Operation:
    """With neither a `loop` nor a `reduction` it is a copy, which passes through `arithmetic` if that is set."""

    operator: Operator
    launch: Launch | None  # It computes this alone.
    layout: Layout  # of the result, or of the argument that it writes
    tensors: tuple[tuple[int, Layout], ...]  # each with its position among the launch's arguments
    numbers: tuple[Number, ...] = ()
    operands: tuple[int, ...] = (0,)  # in the loop's order, counting through the tensors and then the numbers
    destination: int | None = None  # the position of the argument that it writes
    arithmetic: dtype | None = None
    loop: str | None = None
    reduction: Reduction | None = None

    @cached_property
    def positions(self) -> tuple[int, ...]:
        """Those of all its storages."""
        return (*(position for position, _ in self.tensors), *([] if self.destination is None else [self.destination]))

    @cached_property
    def size(self) -> int:
        """The elements that it passes over."""
        return self.tensors[0][1].numel if self.reduction else self.layout.numel


def loop_address(name: str, arithmetic: dtype) -> int | None:
    return _native.kernels().get(f"loop {name}:{arithmetic._name}")


def describe(site: Site, key: object, launch: Launch) -> Operation | str:
    """The operation, or why it cannot fuse."""
    operator, facts = site.form.operator, site.form.facts(key)
    if not may_fuse(operator):
        return "it is neither pointwise nor a reduction"
    facts["result"] = site.kernel.result_layouts(operator, facts)
    layouts = [each for each in facts.values() if isinstance(each, Layout)]
    if any(not each.numel or each.ndim > _MOST_DIMS or each.dtype.is_complex for each in layouts):
        return f"an operand is empty or complex, or has more than {_MOST_DIMS} dimensions"
    if isinstance(site.kernel, reduction.Reduction):
        return _reducing(site.kernel, operator, facts, launch)
    if isinstance(site.kernel, Pointwise) and facts["common"] is dtypes.bool_:
        return _on_masks(site.kernel, operator, facts, launch)
    schedule = site.kernel.schedule(operator, facts)
    if schedule is not None and len(schedule.steps) == 1 and not schedule.obstacle():
        (step,) = schedule.steps
        name, _, suffix = step.kernel.rpartition(":")
        arithmetic = next((each for each in dtypes.ALL if each._name == suffix), None)
        if name in ("copy", "convert"):
            return _elementwise(operator, facts, launch, step.operands[:-1], None, arithmetic)
        if arithmetic and loop_address(name, arithmetic):
            return _elementwise(operator, facts, launch, step.operands[:-1], name, arithmetic)
    return "it has no native loop for these dtypes"


def _elementwise(
    operator: Operator, facts: Facts, launch: Launch, operands: Any, loop: str | None, arithmetic: dtype | None
) -> Operation | str:
    positions, first = launch_positions(operator), operator.schema.arguments[0].name
    layout: Layout = facts["result"] or facts[first]
    if layout.may_overlap or (facts["result"] and not layout.is_dense):
        return "its result has gaps, or overlaps itself"
    tensors = [each for each in operands if each.role is Role.READ]
    numbers = [each for each in operands if each.role is not Role.READ]
    names = [each.source for each in tensors + numbers]
    used = {*names, *([] if facts["result"] else [first])}
    has_all = all(
        each.name in used or facts[each.name] is None for each in operator.schema.arguments if _is_passed(each)
    )
    return Operation(
        operator,
        launch if has_all else None,
        layout,
        tuple((positions[each.source], facts[each.source]) for each in tensors),
        tuple(_number(positions[each.source], each) for each in numbers),
        tuple(names.index(each.source) for each in operands),
        None if facts["result"] else positions[first],
        arithmetic,
        loop,
    )


def _is_passed(argument: Any) -> bool:
    return bool(argument.type.is_tensor or varies(argument))


def _number(position: int, operand: Operand) -> Number:
    element_type = operand.layout.dtype
    if not element_type.is_floating_point:
        return Number(position, dtypes.int64, 0, 2**63)
    taken = dtypes.float32 if operand.role is Role.BOUNDED else element_type
    return Number(position, taken, finfo(taken).tiny, finfo(element_type).max)


def _on_masks(kernel: Pointwise, operator: Operator, facts: Facts, launch: Launch) -> Operation | str:
    """Masks are 0 and 1 in float32. There is no arithmetic on its bits, but there are the logical operators."""
    if (walk := kernel.walk(operator, facts)) is not None:
        loop, operands = walk
        for each in (loop, Loop(_as_logic(loop.expression), loop.operands, is_predicate=True)):
            if loop_address(kernel_name(each), dtypes.float32) and all(one.role is Role.READ for one in operands[:-1]):
                return _elementwise(operator, facts, launch, operands[:-1], kernel_name(each), dtypes.float32)
    return "it has no native loop for masks"


def _as_logic(expression: Expression) -> Expression:
    zero = Expression("literal", "0")
    if expression.kind == "name":
        return Expression("operator", "!=", (expression, zero))
    if expression.text == "~":
        return Expression("operator", "==", (*expression.operands, zero))
    return expression._replace(operands=tuple(map(_as_logic, expression.operands)))


def _reducing(kernel: reduction.Reduction, operator: Operator, facts: Facts, launch: Launch) -> Operation | str:
    name = call_with(kernel.kernel_name, facts) if callable(kernel.kernel_name) else kernel.kernel_name
    layout, dims = facts["self"], facts["axes"]
    counts = name == "sum" and layout.dtype is dtypes.bool_ and not facts["result"].is_half
    if name not in _COMBINERS or not (
        counts or (layout.dtype.is_floating_point and kernel.native_call(operator, facts))
    ):
        return "only a sum, a mean, a norm or an extreme of floating-point values can fuse, or a count of a mask"
    divisor = math.prod(layout.shape[dim] for dim in dims) if name == "mean" else 1
    takes_numbers = any(map(varies, operator.schema.arguments))
    return Operation(
        operator,
        None if takes_numbers else launch,
        facts["result"],
        ((launch_positions(operator)["self"], layout),),
        arithmetic=dtypes.float64 if counts else dtypes.arithmetic_type(layout.dtype),
        reduction=Reduction(_COMBINERS[name], dims, divisor, squares=name == "norm", takes_root=name == "norm"),
    )


@functools.cache
def as_arithmetic(loop: str, ones: frozenset[str]) -> Expression | None:
    """A loop's expression, where the operands in `ones` are 1, if a chain would round it just as the loop does."""

    def simplified(node: Expression) -> Expression:
        operands = tuple(map(simplified, node.operands))
        if node.text == "*" and _ONE in operands:
            return operands[operands[0] == _ONE]
        return _ONE if node.kind == "name" and node.text in ones else node._replace(operands=operands)

    def has_link(node: Expression) -> bool:
        if node.text in ("+", "-") and any(each.text == "*" for each in node.operands):
            return False  # The loop may round a product and a sum once.
        return node.kind == "name" or node == _ONE or node.text in ("+", "-", "*", "/", "sqrt")

    kind, _, text = loop.partition(" ")
    expression = simplified(Expression.parse(text))
    return expression if kind.startswith("value") and all(map(has_link, expression.nodes())) else None
