"""The error for what no graph can stand for."""

from __future__ import annotations

import linecache

from rushlight._core.errors import users_frames


class TraceError(RuntimeError):
    """The function does something that a graph of operators cannot repeat."""

    __module__ = "rushlight.graph"


def refusal(event: str, cure: str) -> TraceError:
    """It names the innermost line that is not rushlight's own."""
    for frame, number in users_frames():
        file = frame.f_code.co_filename
        text = linecache.getline(file, number).strip()
        return TraceError(f'{event}. {cure}\n  File "{file}", line {number}\n    {text}'.rstrip())
    return TraceError(f"{event}. {cure}")
