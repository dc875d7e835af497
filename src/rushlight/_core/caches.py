"""Memo tables that share a budget of bytes. The oldest entries make room for the new."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from itertools import repeat
from typing import Any, TypeVar

_Value = TypeVar("_Value")

Table = dict[Any, Any]

# About what an entry takes with its key and a layout or two.
TYPICAL_BYTES = 1024


class Cache:
    def __init__(self, budget: int) -> None:
        self.budget, self.nbytes = budget, 0
        self._batches: deque[tuple[Sequence[Table], Sequence[object], int]] = deque()

    def remember(self, table: Table, key: object, value: _Value, nbytes: int = TYPICAL_BYTES) -> _Value:
        table[key] = value
        self.account((table,), (key,), nbytes)
        return value

    def account(self, tables: Sequence[Table], keys: Sequence[object], nbytes: int) -> None:
        """Take charge of the entries `tables[i][keys[i]]`, which have `nbytes` together."""
        # One entry may be as large as the job that it serves. It must not push out all the others.
        nbytes = min(nbytes, self.budget // 8)
        self._batches.append((tables, keys, nbytes))
        self.nbytes += nbytes
        if self.nbytes > self.budget:
            self.shrink_to(self.budget)

    def shrink_to(self, limit: int) -> None:
        while self.nbytes > limit:
            try:
                tables, keys, nbytes = self._batches.popleft()
            except IndexError:  # Another thread has taken the last batch.
                return
            self.nbytes -= nbytes
            deque(map(dict.pop, tables, keys, repeat(None)), maxlen=0)


# All that is keyed by sizes: plans, and the layouts that Python interns.
by_sizes = Cache(8 * 2**20)
remember = by_sizes.remember

# A template costs as much to make as a thousand plans from it, so plans must not push templates out.
by_signature = Cache(8 * 2**20)

_tables: list[Table] = []

# How often the tables have been cleared.
clearings = 0


def new_table() -> Table:
    """A table that `clear_tables` empties."""
    table: Table = {}
    _tables.append(table)
    return table


def clear_tables() -> None:
    """Forget every plan, because something that plans assume has changed."""
    global clearings
    clearings += 1
    for table in _tables:
        table.clear()
    by_sizes.shrink_to(0)
    by_signature.shrink_to(0)
