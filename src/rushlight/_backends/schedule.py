"""A plan's work as data: kernels by name, their operands' geometry, and the buffers between them."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from rushlight import _native
from rushlight._backends.templates import Deferred, Words
from rushlight._core.generator import default_generator
from rushlight._core.layout import Layout
from rushlight._core.storage import Storage

# It takes memory and numbers, and returns the results' storages. See Note [Plans].
Launch = Callable[..., Any]


class Role(enum.IntEnum):
    """Where an operand's memory comes from: `Role` in native/runtime/launch.cpp."""

    READ = 0
    WRITE = 1
    ITEM = 2
    NUMBER = 3
    BUFFER = 4
    ABSENT = 5
    BOUNDED = 6


class Operand(NamedTuple):
    role: Role
    source: str | int  # an argument's name, or a buffer's number
    layout: Layout
    start: int = 0  # an index in a list of tensors, or a byte of a buffer
    advance: int = 0  # what each repeat of the step adds to `start`


class Step(NamedTuple):
    kernel: str
    constants: tuple[int, ...]
    operands: tuple[Operand, ...]
    repeats: int = 1


class Schedule:
    """Steps that run in order. A kernel may decline, so only the last step may write an argument.

    To write the argument `generator` is to advance its state.
    """

    def __init__(self) -> None:
        self.buffers: list[Layout] = []
        self.steps: list[Step] = []
        self.results: list[Operand] = []

    def new_buffer(self, layout: Layout) -> Operand:
        self.buffers.append(layout)
        return Operand(Role.BUFFER, len(self.buffers) - 1, layout)

    def launch(self, positions: dict[str, int], fallback: Launch | tuple[Any, ...]) -> Deferred | None:
        """The CPU's launch, or None if its kernels cannot take these steps. See `make_launch` for the fallback."""
        if self.obstacle():
            return None
        if not any(each.source == "generator" for step in self.steps for each in step.operands):
            return Deferred(_native.runtime.make_launch, (self._words(positions), fallback))
        end = positions[""]
        words = self._words({**positions, "generator": end, "": end + 2})
        launch = Deferred(_native.runtime.make_launch, (words, fallback))
        return Deferred(functools.partial, (_with_generator_state, launch, positions["generator"]))

    def obstacle(self) -> str | None:
        """Why the CPU's kernels cannot take these steps, if they cannot."""
        kernels, runtime = _native.kernels(), _native.runtime
        if not kernels:
            return "the native kernels are not in use"
        for step in self.steps:
            if step.kernel not in kernels:
                return f"there is no native kernel {step.kernel!r}"
            if len(step.operands) > runtime.MAX_OPERANDS or len(self.buffers) > runtime.MAX_BUFFERS:
                return "it has too many operands"
            for each in step.operands:
                if not each.layout.numel or each.layout.ndim > runtime.MAX_DIMS:
                    return f"an operand is empty, or has more than {runtime.MAX_DIMS} dimensions"
        return None

    def _words(self, positions: dict[str, int]) -> Words:
        words: list[Any] = [positions[""], len(self.buffers), len(self.results), len(self.steps)]
        words += [layout.high for layout in self.buffers] + [each.source for each in self.results]
        for kernel, constants, operands, repeats in self.steps:
            words += [_native.kernels()[kernel], repeats, len(constants), len(operands), *constants]
            for role, source, layout, start, advance in operands:
                place = positions[source] if isinstance(source, str) else source
                words += [role, place, start, advance, layout.dtype._code, layout.ndim, *layout.shape, *layout.strides]
        return Words(words)


def _with_generator_state(launch: Launch, position: int, *arguments: Any) -> Any:
    generator = arguments[position] or default_generator
    with generator._lock:
        return launch(*arguments, Storage.borrow(generator._current_state()), 0)
