"""Runs a planning function on symbolic sizes, and writes down what it did. See Note [Templates]."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from rushlight import _native
from rushlight._core import symbolic
from rushlight._core.layout import Layout, SymbolicLayout, strided
from rushlight._core.ragged import Ragged
from rushlight._core.symbolic import SymbolicInt, Tape


class Words(tuple[int, ...]):
    """Ints that a Deferred call gets as the bytes of 64-bit words."""

    __slots__ = ()


class Deferred(NamedTuple):
    """A part of a plan that is made by a call, once the sizes among the arguments are known."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def make(self) -> Any:
        return self.function(*map(_made, self.arguments))


def _made(argument: object) -> object:
    if isinstance(argument, Deferred):
        return argument.make()
    return _packed(argument) if isinstance(argument, Words) else argument


def _packed(numbers: Iterable[int]) -> bytes:
    listed = list(numbers)
    return struct.pack(f"{len(listed)}q", *listed)


class Template(NamedTuple):
    """native/runtime/templates.cpp reads these fields."""

    signature: bytes
    constants: bytes
    arithmetic: bytes
    statics: tuple[object, ...]
    assembly: bytes
    plan_bytes: int
    key: object  # The signature has the addresses of objects in it, so they must stay alive.


def trace(
    function: Callable[[Any], Any], key: object, exact: Sequence[bool], signature: bytes, plan_bytes: int
) -> Template | None:
    """The template for keys like `key`, or None if the function does with sizes what cannot be recorded."""
    tape = Tape(_native.runtime.MAX_REGISTERS)
    try:
        recording = Trace(tape, key, exact)
        recording.object_of(function(recording.key))
        constants, arithmetic = _packed(reversed(tape.constants)), _packed(itertools.chain(*tape.instructions))
    except Exception:  # The function has just run on the same values, so only the symbolic sizes can be the cause.
        return None
    finally:
        tape.instructions.clear()  # Their results refer to the tape, and a cycle would wait for the collector.
    statics, assembly = tuple(recording.statics), _packed(recording.assembly)
    return Template(signature, constants, arithmetic, statics, assembly, plan_bytes, key)


class Trace:
    """A key with symbolic sizes, and the instructions that assemble the objects of its plan.

    Object 0 is the key, each instruction makes the next one, and objects that never change lie below 0.
    """

    def __init__(self, tape: Tape, key: object, exact: Sequence[bool]) -> None:
        self.tape = tape
        self.key = tuple(map(self.abstracted, key, exact)) if type(key) is tuple else self.abstracted(key, False)
        self.statics: list[object] = []
        self.assembly: list[int] = []
        self._objects = {id(self.key): (0, self.key)}
        self._count = 1

    def abstracted(self, value: object, is_exact: bool) -> Any:
        """`Reading` in C++ walks a key in the same order, and takes the same ints as inputs."""
        if type(value) is int and not is_exact and abs(value) > 1:
            return self.tape.new(value, 2 if value > 0 else None)
        if isinstance(value, tuple):
            return tuple([self.abstracted(each, is_exact) for each in value])
        if isinstance(value, Ragged):
            raise TypeError("arithmetic on a ragged size cannot be recorded")
        if not isinstance(value, Layout) or not value.ndim:
            return value
        layout = SymbolicLayout(self.abstracted(value.shape, False), self.abstracted(value.strides, False), value.dtype)
        # The signature has these.
        layout.is_contiguous, layout.is_dense, layout.may_overlap = (
            value.is_contiguous,
            value.is_dense,
            value.may_overlap,
        )
        return layout

    def object_of(self, value: object) -> int:
        if id(value) not in self._objects:
            self._objects[id(value)] = self._assembled(value), value
        return self._objects[id(value)][0]

    def _assembled(self, value: object) -> int:
        if not _varies(value):
            self.statics.append(value)
            return -len(self.statics)
        if isinstance(value, SymbolicInt):
            return self._emit(symbolic.INTEGER, [value.register])
        if isinstance(value, Words):
            return self._emit(symbolic.WORDS, list(map(self.tape.register_of, value)))
        if isinstance(value, SymbolicLayout):
            value = Deferred(strided, (value.shape, value.strides, value.dtype))
        if isinstance(value, Deferred):
            return self._emit(symbolic.CALL, list(map(self.object_of, (value.function, *value.arguments))))
        if type(value) is not tuple:
            raise TypeError(f"a plan cannot hold sizes in a {type(value).__name__}")
        return self._emit(symbolic.TUPLE, list(map(self.object_of, value)))

    def _emit(self, op: int, operands: list[int]) -> int:
        if self._count == _native.runtime.MAX_OBJECTS:
            raise OverflowError("the plan has too many parts")
        self.assembly += [op, len(operands), *operands]
        self._count += 1
        return self._count - 1


def _varies(value: object) -> bool:
    if isinstance(value, SymbolicInt | SymbolicLayout | Deferred | Words):
        return True
    if isinstance(value, dict):
        value = tuple(value.items())
    return isinstance(value, tuple | list) and any(map(_varies, value))
