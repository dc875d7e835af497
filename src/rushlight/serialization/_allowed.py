"""The classes and functions that the user lets a checkpoint call under `weights_only`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rushlight.serialization._names import name_of

Entry = Callable[..., Any] | tuple[Callable[..., Any], str]

# A list for each call that added some, so that leaving a block takes back only what that block gave.
_grants: dict[object, list[tuple[str, Entry]]] = {}


def add_safe_globals(safe_globals: Iterable[Entry]) -> None:
    """Let `load` call these classes and functions under `weights_only`, with whatever arguments a file holds.

    A pair `(thing, "module.name")` gives the name that files have for it, if that is not its own.
    """
    _grants[object()] = _named(safe_globals)


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[Entry]) -> Iterator[None]:
    """As `add_safe_globals`, for the length of a `with` block."""
    key = object()
    _grants[key] = _named(safe_globals)
    try:
        yield
    finally:
        _grants.pop(key, None)


def get_safe_globals() -> list[Entry]:
    """What `add_safe_globals` and `safe_globals` allow at present."""
    return list(_entries().values())


def clear_safe_globals() -> None:
    """Take back all that was allowed."""
    _grants.clear()


def allowed_by_name() -> dict[str, Any]:
    return {name: entry[0] if isinstance(entry, tuple) else entry for name, entry in _entries().items()}


def _entries() -> dict[str, Entry]:
    return {name: entry for grant in list(_grants.values()) for name, entry in grant}


def _named(entries: Iterable[Entry]) -> list[tuple[str, Entry]]:
    return [(_name(entry), entry) for entry in entries]


def _name(entry: Any) -> str:
    match entry:
        case (_, str(name)):
            return name
        case object(__module__=str(module), __qualname__=str(qualified)):
            return str(name_of(entry) or f"{module}.{qualified}")
    raise TypeError(f"expected a safe global to be a class, a function, or one paired with its name, but got {entry!r}")
