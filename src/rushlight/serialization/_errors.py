"""How a damaged checkpoint is reported."""

from __future__ import annotations

import pickle
from typing import TypeVar

from rushlight._core.layout import MOST_DIMS

_Value = TypeVar("_Value")


class CorruptCheckpointError(RuntimeError, EOFError, pickle.UnpicklingError):
    """The file is damaged, or never was a checkpoint. PyTorch raises one base or another, by where the damage is."""

    verdict = "is cut short or corrupt"


class UnreadableError(CorruptCheckpointError):
    """The file may well be sound, but it has another format, or must be given to `load` in another way."""

    verdict = "cannot be read"


class PlacementError(RuntimeError):
    """A value cannot go to the device that the file or `map_location` names. The file is not at fault."""


class SourceChangeWarning(Warning):
    """PyTorch's warning that a saved class has been edited since. Programs filter it, and rushlight never gives it."""


def expect(value: object, kind: type[_Value], what: str) -> _Value:
    """A value from a file, once its type is known. Until then, even printing or hashing it could take for ever."""
    if not isinstance(value, kind):
        raise CorruptCheckpointError(f"expected {what} to be of type {kind.__name__}, but got {type(value).__name__}")
    return value


def expect_count(value: object, what: str) -> int:
    count = expect(value, int, what)
    if not 0 <= count < 2**63:
        raise CorruptCheckpointError(f"{what} is negative, or does not fit 64 bits")
    return int(count)


def expect_counts(values: object, what: str) -> tuple[int, ...]:
    """A number for each of some dimensions."""
    if not isinstance(values, tuple | list) or len(values) > MOST_DIMS:
        raise CorruptCheckpointError(f"expected {what} to be a tuple of at most {MOST_DIMS} numbers")
    return tuple(expect_count(each, f"one of {what}") for each in values)


def quoted(text: str | bytes) -> str:
    """Text from a file, made fit for a terminal."""
    return repr(text[:160]) + ("..." if len(text) > 160 else "")
