"""Keeps the work that a pickle causes in proportion to its length.

A pickle can refer to a thing many times at two bytes a time. So a short one can nest a tuple in itself until hashing it
never ends, or have one list copied until memory is full. Whatever walks a value is paid for here first.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable
from typing import Any

from rushlight.serialization._errors import CorruptCheckpointError

_FREE_STEPS, _STEPS_PER_BYTE = 1 << 18, 8
_MOST_DEPTH = 1000  # Python hashes a tuple by recursion in C, with no check of its own


class Budget:
    """A step is about one element visited, or one word copied."""

    def __init__(self, pickle_bytes: int) -> None:
        self._steps = _FREE_STEPS + _STEPS_PER_BYTE * pickle_bytes
        self._depths: dict[int, int] = {}
        self._containers: list[object] = []  # kept, so that no id is used twice
        self._keys_by_hash: dict[int, list[object]] = {}

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise CorruptCheckpointError(
                "its pickle asks for far more work than its length explains, as a bomb does. "
                "If you trust the file, weights_only=False lifts this limit"
            )

    def walk(self, value: object) -> None:
        """Pay for hashing a value, or for copying a call's arguments. Both go through tuples, and no deeper."""
        pending = [value]
        while pending:
            each = pending.pop()
            if isinstance(each, int):
                self.spend(each.bit_length() // 64)
            elif isinstance(each, str | bytes | bytearray):
                self.spend(len(each) // 8)
            elif isinstance(each, tuple | frozenset):
                self.spend(len(each))
                pending.extend(each)
            elif isinstance(each, list | dict | set):
                self.spend(len(each))

    def admit_keys(self, keys: Iterable[Any]) -> None:
        """Pay for putting these in a dict or a set, where each is compared with all that have the same hash."""
        for key in keys:
            if (type(key) is str and len(key) < 256) or (type(key) is int and abs(key) < sys.hash_info.modulus):
                continue
            before = self._steps
            self.walk(key)
            try:
                rivals = self._keys_by_hash.setdefault(hash(key), [])
                self.spend(len(rivals) * (1 + before - self._steps))
                if key not in rivals:
                    rivals.append(key)
            except (TypeError, RecursionError):
                raise CorruptCheckpointError(f"its pickle has a {type(key).__name__} that cannot be a key") from None

    def nest(self, container: object, items: Iterable[object]) -> None:
        """Note that `container` holds `items`."""
        depth = 1 + max(map(self._depths.get, map(id, items), itertools.repeat(0)), default=0)
        if depth > _MOST_DEPTH:
            raise CorruptCheckpointError(f"its pickle nests values more than {_MOST_DEPTH} deep")
        if depth > self._depths.get(id(container), 0):
            self._depths[id(container)] = depth
            self._containers.append(container)


class Unlimited(Budget):
    """The budget of a file that the user trusts."""

    def spend(self, steps: int) -> None:
        pass

    def nest(self, container: object, items: Iterable[object]) -> None:
        pass
