"""Ints that record the arithmetic done on them, so that it can be done again on other values.

A symbolic int also has the value of the example at hand. A comparison answers by that value, and records a guard:
the recording holds for the inputs on which every guard comes out the same.
"""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable
from typing import Any, Self, TypeAlias

# `Op` in native/runtime/templates.cpp.
ADD, SUBTRACT, MULTIPLY, FLOOR_DIVIDE, EQUAL, UNEQUAL, LESS, AT_MOST, INTEGER, WORDS, TUPLE, CALL = range(12)

_ARITHMETIC = {ADD: operator.add, SUBTRACT: operator.sub, MULTIPLY: operator.mul, FLOOR_DIVIDE: operator.floordiv}

Int: TypeAlias = "int | SymbolicInt"


class Tape:
    """Instructions on registers. The inputs come first, each result takes the next, and constants lie below 0."""

    def __init__(self, most_registers: int) -> None:
        self.instructions: dict[tuple[int, int, int], SymbolicInt | None] = {}  # A guard has no result.
        self.constants: dict[int, int] = {}
        self._count, self._most_registers = 0, most_registers

    def new(self, value: int, least: int | None) -> SymbolicInt:
        self._check_room()
        self._count += 1
        return SymbolicInt(self, self._count - 1, value, least)

    def register_of(self, number: Int) -> int:
        if isinstance(number, SymbolicInt):
            return number.register
        self._check_room()
        return self.constants.setdefault(int(number), ~len(self.constants))

    def _check_room(self) -> None:
        if self._count + len(self.constants) >= self._most_registers:
            raise OverflowError("the tape is full")

    def calculate(self, op: int, left: Int, right: Int) -> Int:
        if op in (ADD, MULTIPLY) and not isinstance(left, SymbolicInt):
            left, right = right, left
        if not isinstance(right, SymbolicInt):
            if right == (0 if op in (ADD, SUBTRACT) else 1):
                return left
            if op == MULTIPLY and right == 0:
                return 0
        instruction = (op, self.register_of(left), self.register_of(right))
        result = self.instructions.get(instruction)
        if result is None:
            value = _ARITHMETIC[op](_value(left), _value(right))
            result = self.instructions[instruction] = self.new(value, _least_result(op, left, right))
        return result

    def is_less(self, left: Int, right: Int) -> bool:
        if left is right or _is_surely_less(right, left, or_equal=True):
            return False
        if _is_surely_less(left, right):
            return True
        holds = _value(left) < _value(right)
        self._guard(*((LESS, left, right) if holds else (AT_MOST, right, left)))
        return holds

    def is_equal(self, left: Int, right: Int) -> bool:
        if left is right or _is_surely_less(left, right) or _is_surely_less(right, left):
            return left is right
        holds = _value(left) == _value(right)
        self._guard(EQUAL if holds else UNEQUAL, left, right)
        return holds

    def _guard(self, op: int, left: Int, right: Int) -> None:
        self.instructions[op, self.register_of(left), self.register_of(right)] = None


def _value(number: Int) -> int:
    return number.value if isinstance(number, SymbolicInt) else number


def _least(number: Int) -> int | None:
    return number.least if isinstance(number, SymbolicInt) else number


def _is_surely_less(left: Int, right: Int, or_equal: bool = False) -> bool:
    least = _least(right)
    if isinstance(left, SymbolicInt) or least is None:
        return False
    return left <= least if or_equal else left < least


def _least_result(op: int, left: Int, right: Int) -> int | None:
    first, second = _least(left), _least(right)
    if first is None or second is None:
        return None
    if op == ADD or (op == MULTIPLY and min(first, second) >= 0):
        return int(_ARITHMETIC[op](first, second))
    if op == SUBTRACT and not isinstance(right, SymbolicInt):
        return first - second
    return 0 if op == FLOOR_DIVIDE and min(first, second) >= 0 else None


def _on_ints(function: Callable[[Tape, Any, Any], Any], reflected: bool = False) -> Callable[[SymbolicInt, Any], Any]:
    def method(self: SymbolicInt, other: object) -> Any:
        if not isinstance(other, numbers.Integral):
            if isinstance(other, numbers.Number):
                raise TypeError("a symbolic int has arithmetic with ints only")
            return NotImplemented
        if not isinstance(other, SymbolicInt):
            other = operator.index(other)
        return function(self.tape, other, self) if reflected else function(self.tape, self, other)

    return method


def _both_ways(function: Callable[[Tape, Any, Any], Any]) -> tuple[Callable[[SymbolicInt, Any], Any], ...]:
    return _on_ints(function), _on_ints(function, reflected=True)


class SymbolicInt:
    """It passes for an int, but is no subclass, since C code would then read its value and leave no guard.

    It cannot be hashed, so no cache can keep it beyond its tape. `least` is a lower bound for all valid inputs.
    """

    __slots__ = ("least", "register", "tape", "value")
    __class__ = int  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, tape: Tape, register: int, value: int, least: int | None) -> None:
        self.tape, self.register, self.value, self.least = tape, register, value, least

    __add__, __radd__ = _both_ways(lambda tape, a, b: tape.calculate(ADD, a, b))
    __sub__, __rsub__ = _both_ways(lambda tape, a, b: tape.calculate(SUBTRACT, a, b))
    __mul__, __rmul__ = _both_ways(lambda tape, a, b: tape.calculate(MULTIPLY, a, b))
    __floordiv__, __rfloordiv__ = _both_ways(lambda tape, a, b: tape.calculate(FLOOR_DIVIDE, a, b))
    __mod__, __rmod__ = _both_ways(lambda tape, a, b: a - a // b * b)
    __divmod__, __rdivmod__ = _both_ways(lambda tape, a, b: (a // b, a % b))
    __lt__, __gt__ = _both_ways(Tape.is_less)
    __ge__, __le__ = _both_ways(lambda tape, a, b: not tape.is_less(a, b))
    __eq__ = _on_ints(Tape.is_equal)

    def __neg__(self) -> Int:
        return self.tape.calculate(SUBTRACT, 0, self)

    def __abs__(self) -> Int:
        return -self if self.tape.is_less(self, 0) else self

    def __bool__(self) -> bool:
        return not self.tape.is_equal(self, 0)

    def __ceil__(self) -> Self:
        return self

    real, imag = property(__ceil__), 0

    def __index__(self) -> int:
        """What needs the value itself makes the recording hold for this value only."""
        self.tape.is_equal(self, self.value)
        return self.value

    def __repr__(self) -> str:
        return repr(self.__index__())
