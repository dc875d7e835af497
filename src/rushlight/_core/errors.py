"""Puts the operator's name on errors that were raised by code which does not know it."""

from __future__ import annotations

NAMEABLE = (RuntimeError, IndexError, ValueError, TypeError, OverflowError)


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
        is_generated = frame.f_code.co_filename.startswith("<rushlight ")
        if not is_generated and frame.f_globals.get("__name__", "").partition(".")[0] not in ("rushlight", "numpy"):
            return
    name_error(error, name)
