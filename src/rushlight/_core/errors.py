"""Makes errors and warnings speak of the user's call, although the code that raised them does not know it."""

from __future__ import annotations

import functools
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FrameType
from typing import TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., object])

NAMEABLE = (RuntimeError, IndexError, ValueError, TypeError, OverflowError)

_OUR_FILES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<rushlight ")


def is_our_frame(frame: FrameType) -> bool:
    """Whether the frame runs this package's code, written or generated."""
    return frame.f_code.co_filename.startswith(_OUR_FILES)


def users_frames(frames: Iterable[tuple[FrameType, int]] | None = None) -> Iterator[tuple[FrameType, int]]:
    """The frames that are not ours, each with its line number. By default those of the stack, from the innermost."""
    import traceback

    return (each for each in frames or traceback.walk_stack(sys._getframe()) if not is_our_frame(each[0]))


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the program that called rushlight."""
    level, frame = 1, sys._getframe()
    while frame.f_back and is_our_frame(frame):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def name_error(error: Exception, name: str, is_helper: bool = False) -> None:
    """Begin the message with `name`, unless it has one. A helper's or private name gives way to its caller's."""
    if not (error.args and isinstance(error.args[0], str)):
        return
    message = vars(error).pop("_unnamed", error.args[0])
    if "(): " not in message:
        error.args = (f"{name.lstrip('_').removesuffix('__')}(): {message}", *error.args[1:])
        if is_helper or name.startswith("_"):
            vars(error)["_unnamed"] = message


def name_own_error(error: Exception, name: str) -> None:
    """As `name_error`, but what a user's kernel, mode or hook raised is left as it is."""
    trace = error.__traceback__
    while trace is not None:
        frame, trace = trace.tb_frame, trace.tb_next
        if not is_our_frame(frame) and frame.f_globals.get("__name__", "").partition(".")[0] != "numpy":
            return
    name_error(error, name)


def naming(kind: type[Exception], name: str) -> Callable[[_Function], _Function]:
    """For a public function that is no operator: its errors of that kind begin with its name, as an operator's do."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def named(*args: object, **kwargs: object) -> object:
            try:
                return function(*args, **kwargs)
            except kind as error:
                name_own_error(error, name)
                raise

        return cast("_Function", named)

    return decorate


def renumber_dimension(error: IndexError, originals: Mapping[int, int]) -> None:
    """An error names a dimension of a view that indexing made. Name the one of the tensor that was indexed."""

    def original(match: re.Match[str]) -> str:
        return str(originals.get(int(match[0]), match[0]))

    error.args = (re.sub(r"(?<=dimension )\d+", original, str(error), count=1),)
