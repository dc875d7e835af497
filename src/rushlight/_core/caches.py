"""Bounded memo tables, which can all be emptied when something that they assumed has changed."""

from typing import Any, TypeVar

_Value = TypeVar("_Value")

# A program whose shapes never repeat starts its tables afresh now and then, and its memory stays flat.
_MOST_ENTRIES = 1024

_tables: list[dict[Any, Any]] = []


def new_table() -> dict[Any, Any]:
    table: dict[Any, Any] = {}
    _tables.append(table)
    return table


def remember(table: dict[Any, _Value], key: object, value: _Value, limit: int = _MOST_ENTRIES) -> _Value:
    if len(table) >= limit:
        table.clear()
    table[key] = value
    return value


def clear_tables() -> None:
    for table in _tables:
        table.clear()
