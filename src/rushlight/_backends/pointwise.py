"""The one rule for pointwise operators: broadcast, promote, and loop."""

from __future__ import annotations

import enum
import functools
from collections.abc import Container, Mapping
from typing import Any, NamedTuple

import numpy as np

from rushlight._backends.expression import Expression
from rushlight._backends.native import RESULT, NativeCall, destination_operand, elementwise
from rushlight._backends.planned import Facts, varies
from rushlight._backends.primitive import Primitive
from rushlight._backends.reference import BLOCK_ELEMENTS, Filled, Values, in_blocks, reference_launch, store, widened
from rushlight._backends.schedule import Launch, Operand, Role
from rushlight._core import dtypes, strides
from rushlight._core.dtypes import dtype
from rushlight._core.layout import Layout, contiguous
from rushlight._core.limits import Number, check_fits, iinfo
from rushlight._core.promotion import can_cast, common_type
from rushlight._core.shapes import broadcast
from rushlight._core.storage import Array, Storage, as_array
from rushlight._dispatch.injection import call_with
from rushlight._dispatch.table import DispatchKey, Function, Operator, all_operators
from rushlight.schema import Argument, Kind

# The loops of these take only operands of their own dtype, masks, and single int64 numbers.
_NARROW_INTEGERS = (dtypes.int32, dtypes.int16, dtypes.int8, dtypes.uint8)
_LOOP_TYPES = (dtypes.float32, dtypes.float64, dtypes.int64, *_NARROW_INTEGERS)


class Promotion(enum.Flag):
    """How the dtype of the calculation, and of the result, follow from the operands' common dtype."""

    COMMON = 0
    TO_NUMBER = enum.auto()  # Masks are calculated as int64.
    TO_FLOAT = enum.auto()  # Integers are calculated as the default floating-point dtype.
    TO_BOOL = enum.auto()  # The result is a mask.
    TO_REAL = enum.auto()  # A complex calculation gives a real result.
    TO_COMPLEX = enum.auto()  # A real calculation gives a complex result.


class Loop(NamedTuple):
    """A scalar expression, and the operands in the order that its kernel takes them."""

    expression: Expression
    operands: tuple[str, ...]
    is_predicate: bool

    @property
    def places(self) -> dict[str, str]:
        return {name: f"x{place}" for place, name in enumerate(self.operands)}


@functools.cache
def kernel_name(loop: Loop) -> str:
    """The native kernel is found by the text of its expression, so it is never stale."""
    kind = "predicate" if loop.is_predicate else "value"
    return f"{kind}/{len(loop.operands)} {loop.expression.source(name=loop.places.__getitem__)}"


class Pointwise(Primitive):
    """The reference sees its operands as arrays of one dtype; numbers among them are 0-d."""

    def __init__(
        self,
        reference: Function,
        accepted: Container[dtype],
        promotion: Promotion,
        promoted: str | None,
        check: Function | None,
        never_wraps: Container[dtype] = (),
        keeps_order: bool = True,
        modular: bool = False,
    ) -> None:
        self.reference, self.accepted, self.promotion, self.check = reference, accepted, promotion, check
        self.promoted, self.never_wraps, self.keeps_order, self.native = promoted, never_wraps, keeps_order, None
        self.modular = modular

    def reads(self) -> Container[str]:
        return ()

    def result_layouts(self, operator: Operator, facts: Facts) -> Layout | None:
        promoted = self._promoted(operator, facts)
        common = common_type(promoted.values())
        if Promotion.TO_FLOAT in self.promotion and common._category < dtypes.FLOATING:
            common = dtypes.get_default_dtype()
        elif Promotion.TO_NUMBER in self.promotion and common is dtypes.bool_:
            common = dtypes.int64
        facts["common"] = common
        if self.check:
            call_with(self.check, facts)
        if common not in self.accepted:
            raise NotImplementedError(f"not implemented for {common}")
        result_type = self._result_type(common)

        # PyTorch lays the result out after converting the operands, and treats a number as a 0-d tensor.
        layouts = [value for name, value in facts.items() if name not in promoted and isinstance(value, Layout)]
        converted = [_as_converted(value, common) for value in promoted.values()]
        layouts = layouts + converted if next(iter(facts)) not in promoted else converted + layouts
        shape = broadcast(*(layout.shape for layout in layouts))
        if operator.schema.kind is not Kind.INPLACE:
            return strides.elementwise(shape, layouts if self.keeps_order else [], result_type)

        target: Layout = facts[operator.schema.arguments[0].name]
        if shape != target.shape:
            raise RuntimeError(
                f"output with shape {list(target.shape)} doesn't match the broadcast shape {list(shape)}"
            )
        if not can_cast(result_type, target.dtype):
            raise RuntimeError(f"result type {result_type} can't be cast to the desired output type {target.dtype}")
        if Promotion.TO_REAL in self.promotion and target.dtype.is_complex:
            raise RuntimeError(f"the result is real, so it cannot replace a tensor of {target.dtype}")
        return None

    def _result_type(self, common: dtype) -> dtype:
        if Promotion.TO_BOOL in self.promotion:
            return dtypes.bool_
        if Promotion.TO_COMPLEX in self.promotion:
            return common.to_complex()
        return common.to_real() if Promotion.TO_REAL in self.promotion else common

    def _promoted(self, operator: Operator, facts: Facts) -> dict[str, Any]:
        """By default the operands that decide the dtype are those that the first overload takes as tensors."""
        if self.promoted is None:
            self.promoted = " ".join(
                each.name for each in operator._declared_as.schema.arguments if each.type.is_tensor
            )
        return {name: facts[name] for name in self.promoted.split() if facts.get(name) is not None}

    def reference_launch(self, operator: Operator, facts: Facts) -> Launch:
        common, promoted = facts["common"], self._promoted(operator, facts)
        numbers = [each.name for each in _operands(operator) if varies(each) and facts[each.name] is not None]
        written = operator.schema.arguments[0].name if operator.schema.kind is Kind.INPLACE else None
        is_predicate = self.promotion is Promotion.TO_BOOL
        foreign = [name for name, value in promoted.items() if isinstance(value, Layout) and value.dtype is not common]

        tensors = [each.name for each in _operands(operator) if isinstance(facts[each.name], Layout)]
        layout: Layout = facts[written] if written else facts["result"]

        def evaluate(values: Facts) -> Any:
            for name in tensors:
                values[name] = widened(values[name])
            if common._category == dtypes.INTEGRAL and not all(_holds(common, values[n]) for n in numbers + foreign):
                return self._beyond_range(values, [*numbers, *promoted], common)
            for name in numbers + foreign:
                values[name] = (_as_compared if is_predicate else _as_operand)(values[name], common)
            return call_with(self.reference, values)

        def run(values: Facts) -> Any:
            destination = values[written] if written else None
            for name in numbers:
                if name not in promoted or common in self.never_wraps:
                    check_fits(values[name], common)
                values[name] = _as_array(values[name], is_predicate)
            if layout.numel <= BLOCK_ELEMENTS:
                return evaluate(values) if destination is None else store(destination, evaluate(values))
            # An error about integers may come from any block, and must find the destination as it was.
            if destination is not None and common._category >= dtypes.FLOATING:
                return in_blocks(evaluate, values, tensors, destination)
            dense = layout if layout.is_dense else strides.like(layout)
            in_blocks(evaluate, values, tensors, result := as_array(storage := Storage.allocate(dense.high), 0, dense))
            return Filled(storage) if destination is None else store(destination, result)

        return reference_launch(operator, facts, run, widens=False)

    def _beyond_range(self, values: Facts, names: list[str], common: dtype) -> Values:
        """The result on integers, where a number or a 0-d operand lies outside the range of their dtype."""
        is_predicate = self.promotion is Promotion.TO_BOOL
        stray = next(values[name] for name in names if not _holds(common, values[name]))
        wide: Any = np.int64
        if not all(_holds(dtypes.int64, values[name]) for name in names) or common is dtypes.uint64:
            if not (is_predicate or self.modular):
                raise RuntimeError(f"value {stray} cannot be converted to type {common} without overflow")
            wide = object if is_predicate else dtypes.to_numpy(common)
        result = np.asarray(call_with(self.reference, values | {name: values[name].astype(wide) for name in names}))
        if not (is_predicate or self.modular or _holds(common, result)):
            raise RuntimeError(f"with the value {stray}, the result cannot be converted to {common} without overflow")
        return result

    def walk(self, operator: Operator, facts: Facts) -> tuple[Loop, list[Operand]] | None:
        """What any backend needs: the loop, and its inputs and then its destination as one walk over the elements."""
        text = _expression_for(operator, facts)
        written = RESULT if facts["result"] else operator.schema.arguments[0].name
        destination: Layout = facts["result"] or facts[written]
        if text is None or destination.dtype.is_complex:
            return None
        loop, number = self.loop(operator, text), contiguous((), dtypes.arithmetic_type(facts["common"]))
        inputs = [
            Operand(Role.READ, name, facts[name])
            if isinstance(facts[name], Layout)
            else Operand(Role.NUMBER, name, number)
            for name in loop.operands
        ]
        return loop, elementwise(destination.shape, [*inputs, destination_operand(written, destination)])

    def native_call(self, operator: Operator, facts: Facts) -> NativeCall | None:
        if facts["common"].is_complex:
            return self._on_parts(operator, facts)
        if (walk := self.walk(operator, facts)) is None:
            return None
        (loop, operands), common, promoted = walk, facts["common"], self._promoted(operator, facts)
        if _is_on_masks(loop, common, facts):
            loop, common = _on_bytes(loop), dtypes.uint8
        if common in _NARROW_INTEGERS:
            operands = [
                each._replace(layout=each.layout.with_dtype(dtypes.int64)) if each.role is Role.NUMBER else each
                for each in operands
            ]
            if not all(_suits_narrow_loop(each, common) for each in operands):
                return None
        if not all(self._loads_exactly(facts[name], common) for name in loop.operands):
            return None
        if common in dtypes.HALVES:
            operands = [self._beside_half(each, each.source in promoted, common) for each in operands]
        return NativeCall(kernel_name(loop), common).add(*operands)

    def _on_parts(self, operator: Operator, facts: Facts) -> NativeCall | None:
        """A weighted sum of complex tensors is that of their real parts, and that of their imaginary ones."""
        text, common = _expression_for(operator, facts), facts["common"]
        tensors = {name: value for name, value in facts.items() if isinstance(value, Layout)}
        if text is None or not Expression.parse(text).is_linear_in(tensors):
            return None
        if any(each.dtype is not common or each.strides[-1:] != (1,) for each in tensors.values()):
            return None
        parts = {name: strides.as_parts(each) for name, each in tensors.items()}
        return self.native_call(operator, facts | parts | {"common": common.to_real()})

    def _loads_exactly(self, value: Layout | Number, common: dtype) -> bool:
        """The loops do not round a tensor to half precision, which comparisons need: see `_as_compared`."""
        if not isinstance(value, Layout):
            return isinstance(value, int if common._category == dtypes.INTEGRAL else int | float)
        is_rounded = common in dtypes.HALVES and self.promotion is Promotion.TO_BOOL and value.dtype is not common
        return not is_rounded and not value.dtype.is_complex

    def _beside_half(self, operand: Operand, is_promoted: bool, half: dtype) -> Operand:
        """A number is rounded to half precision only to be compared. Otherwise it may have to lie in its range."""
        if operand.role is not Role.NUMBER:
            return operand
        if self.promotion is Promotion.TO_BOOL:
            return operand._replace(layout=operand.layout.with_dtype(half))
        if is_promoted and half not in self.never_wraps:
            return operand
        return operand._replace(role=Role.BOUNDED, layout=operand.layout.with_dtype(half))

    def loop(self, operator: Operator, text: str) -> Loop:
        expression = Expression.parse(text)
        names = expression.names()
        operands = tuple(each.name for each in _operands(operator) if each.name in names)
        return Loop(expression, operands, self.promotion is Promotion.TO_BOOL)

    def loop_types(self, loop: Loop) -> set[dtype]:
        suits_integers = Promotion.TO_FLOAT not in self.promotion and loop.expression.suits_integers()
        return {each for each in _LOOP_TYPES if each in self.accepted and (each.is_floating_point or suits_integers)}

    def __str__(self) -> str:
        return f"{self.reference.__module__}.{self.reference.__name__}, pointwise"


def _operands(operator: Operator) -> list[Argument]:
    return [each for each in operator.schema.arguments if each.type.is_tensor or varies(each)]


def _expression_for(operator: Operator, facts: Facts) -> str | None:
    """The scalar expression for a call. Its str argument, or else the optional operands given, choose among several."""
    declared = operator._traits.scalar_expression
    if not isinstance(declared, Mapping):
        return declared
    given = " ".join(
        each.name for each in _operands(operator) if each.type.is_optional and facts[each.name] is not None
    )
    return declared.get(
        next((facts[each.name] for each in operator.schema.arguments if each.type.base == "str"), given)
    )


def _is_on_masks(loop: Loop, common: dtype, facts: Facts) -> bool:
    layouts = (facts[name] for name in loop.operands if isinstance(facts[name], Layout))
    return common is dtypes.bool_ and all(each.dtype is common for each in layouts)


def _on_bytes(loop: Loop) -> Loop:
    """An expression means on masks what it does on the integers 0 and 1, except for the complement."""
    if loop.expression.text != "~":
        return loop
    return Loop(
        Expression("operator", "==", (*loop.expression.operands, Expression("literal", "0"))), loop.operands, True
    )


def _suits_narrow_loop(operand: Operand, common: dtype) -> bool:
    layout = operand.layout
    is_one_number = layout.dtype is dtypes.int64 and operand.role is not Role.WRITE and not any(layout.strides)
    return is_one_number or layout.dtype in (common, dtypes.bool_)


def _as_converted(value: object, common: dtype) -> Layout:
    if not isinstance(value, Layout):
        return contiguous((), common)
    return value if value.dtype is common else strides.like(value, common)


def _as_array(number: object, is_compared: bool) -> Array:
    if isinstance(number, int) and not -(2**63) <= number < 2**64 and not is_compared:
        raise OverflowError(f"the integer {number} does not fit 64 bits")
    return np.array(number)


def _holds(integer_type: dtype, array: Array) -> bool:
    if not array.size or np.can_cast(array.dtype, dtypes.to_numpy(integer_type)):
        return True
    limits = iinfo(integer_type)
    return limits.min <= int(array.min()) and int(array.max()) <= limits.max


def _converted(array: Array, element_type: dtype) -> Array:
    result = np.empty_like(array, dtypes.to_numpy(element_type))
    store(result, array)
    return widened(result)


def _as_operand(array: Array, common: dtype) -> Array:
    """An operand of another dtype keeps its precision beside half precision, which is calculated in float32."""
    return _converted(array, dtypes.arithmetic_type(common))


def _as_compared(array: Array, common: dtype) -> Array:
    """An operand is rounded to the dtype that it is compared in, so that `full(0.1) == 0.1` holds in any.

    One that would become infinite or zero keeps its value, so that `0 < 1e-10` and `inf > 1e5` hold too.
    """
    if array.dtype == object:
        array = array.astype(np.float64)
    rounded = _converted(array, common)
    if not common.is_floating_point:
        return rounded
    is_lost = (np.isinf(rounded) | (rounded == 0)) & (rounded != array)
    return np.where(is_lost, array, rounded) if is_lost.any() else rounded


def all_loops() -> dict[str, tuple[Loop, set[dtype]]]:
    """Every loop that the build must generate, by its kernel's name, with the dtypes to generate it for."""
    loops: dict[str, tuple[Loop, set[dtype]]] = {}
    for operator in all_operators():
        kernel, declared = operator._kernels.get(DispatchKey.CPU), operator._traits.scalar_expression
        if isinstance(kernel, Pointwise) and declared:
            for text in declared.values() if isinstance(declared, Mapping) else [declared]:
                loop = kernel.loop(operator, text)
                loops.setdefault(kernel_name(loop), (loop, set()))[1].update(kernel.loop_types(loop))
    return loops
