"""The error for what no graph can stand for."""

from __future__ import annotations

import linecache

from rushlight._core.errors import users_frames


class TraceError(RuntimeError):
    """The function does something that a graph of operators cannot repeat."""

    __module__ = "rushlight.graph"


def refusal(event: str, cure: str) -> TraceError:
    return TraceError(f"{event}. {cure}{users_line()}")


def users_line() -> str:
    """The innermost line that is not rushlight's own, as a traceback shows it, to follow a sentence."""
    return next((shown_line(frame.f_code.co_filename, number) for frame, number in users_frames()), "")


def shown_line(file: str, number: int) -> str:
    return f'\n  File "{file}", line {number}\n    {linecache.getline(file, number).strip()}'.rstrip()
