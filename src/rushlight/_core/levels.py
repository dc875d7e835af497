"""The stack of the transforms that nest: `grad`, `jvp`, `vmap`, `functionalize` and tracing each open a level."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

from rushlight._core.keys import modes

if TYPE_CHECKING:
    from rushlight._core.tensor import Tensor


_Tensor = TypeVar("_Tensor", bound="Tensor")


class Level:
    """One use of a transform, on one thread. While it is open, the thread's key set has `bit`."""

    bit: ClassVar[int] = 0
    is_tracing = False  # Whether tensors have no values within it.

    def __enter__(self) -> Self:
        self._bit_outside = modes.keys & self.bit
        modes.levels = (*modes.levels, self)
        modes.keys |= self.bit
        return self

    def __exit__(self, *exception: object) -> None:
        modes.levels = tuple(level for level in modes.levels if level is not self)
        modes.keys = modes.keys & ~self.bit | self._bit_outside

    @classmethod
    def active(cls) -> list[Self]:
        """The levels of this kind that see operators now, from the outermost."""
        return [level for level in modes.levels if isinstance(level, cls) and level not in modes.suspended_levels]

    @contextmanager
    def beneath(self) -> Iterator[None]:
        """Within this block, of the levels of this kind only those outside this one see operators."""
        suspended, inner = modes.suspended_levels, modes.levels[modes.levels.index(self) :]
        modes.suspended_levels = (*suspended, *(level for level in inner if level.bit == self.bit))
        try:
            yield
        finally:
            modes.suspended_levels = suspended

    # What happens with no operator, and so passes no layer.

    def before_reading(self, storage: object) -> None:
        """A storage's memory is about to be read directly."""

    def after_literal(self, tensor: Tensor) -> None:
        """A tensor has been made from Python's data."""

    def after_alias(self, tensor: Tensor) -> None:
        """A tensor has been made on another's memory."""

    def before_reseeding(self) -> None:
        """A generator's state is about to be set."""


def note_alias(tensor: _Tensor) -> _Tensor:
    """For a tensor that a user gets on another's memory, by no operator."""
    for level in modes.levels:
        level.after_alias(tensor)
    return tensor


def listeners() -> list[Level]:
    """The levels whose layers are on, from the innermost."""
    return [level for level in reversed(modes.levels) if level.bit & modes.keys]
