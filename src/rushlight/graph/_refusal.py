"""The error for what no graph can stand for."""

from __future__ import annotations

import linecache
import sys
import traceback


class TraceError(RuntimeError):
    """The function does something that a graph of operators cannot repeat."""

    __module__ = "rushlight.graph"


def refusal(event: str, cure: str) -> TraceError:
    """It names the innermost line that is not rushlight's own."""
    for frame, number in traceback.walk_stack(sys._getframe()):
        file = frame.f_code.co_filename
        if not file.startswith("<rushlight ") and not is_ours(frame.f_globals.get("__name__")):
            text = linecache.getline(file, number).strip()
            return TraceError(f'{event}. {cure}\n  File "{file}", line {number}\n    {text}'.rstrip())
    return TraceError(f"{event}. {cure}")


def is_ours(module: object) -> bool:
    return str(module).partition(".")[0] == "rushlight"
