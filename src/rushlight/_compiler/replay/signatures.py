"""A call's arguments, taken apart into tensors and a key for all the rest."""

from __future__ import annotations

import functools
from collections import OrderedDict
from typing import Any

from rushlight._compiler.guards import guard_key, is_ours, is_plain_class
from rushlight._core.tensor import Tensor

_BY_VALUE = frozenset([type(None), bool, int, str])
_MOST_PARTS = 10_000
_HEAP_TYPE = 1 << 9


class Signature:
    """Containers and plain objects count by what they hold, so that a new cache finds the old recording.

    Modules, functions and all else count by identity, and are left to the guards.
    """

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.parts: list[Any] = [len(args), *kwargs]
        self.tensors: list[Tensor] = []  # each followed by its grad, if it has one
        self.containers: list[Any] = []
        self.others: list[Any] = []
        places: dict[int, int] = {}
        parts, waiting = self.parts, [*args, *kwargs.values()]
        for value in waiting:
            kind = type(value)
            parts.append(kind)
            if kind in _BY_VALUE:
                parts.append(value)
            elif isinstance(value, Tensor):
                grad = getattr(value, "_grad", None)
                self.tensors += [value] if grad is None else [value, grad]
                parts.append((grad is None, *value.__dict__))
                waiting += value.__dict__.values()
            elif id(value) in places:
                parts.append(places[id(value)])
            elif len(waiting) < _MOST_PARTS and (items := _items_of(value)) is not None:
                if kind is not tuple:
                    places[id(value)] = len(self.containers)
                    self.containers.append(value)
                parts.append(tuple(map(guard_key, items)) if isinstance(items, dict) else (len(items),))
                waiting += items.values() if isinstance(items, dict) else items
            else:
                parts.append(guard_key(value))
                self.others.append(value)

    def is_same_as(self, other: Signature) -> bool:
        mine, theirs = ([*map(id, each.tensors), *map(id, each.containers)] for each in (self, other))
        return self.parts == other.parts and mine == theirs


def _items_of(value: Any) -> Any:
    kind = type(value)
    if kind in (tuple, list, dict, OrderedDict) or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        return value
    return (value.__dict__ or None) if _is_only_attributes(value.__class__) else None


@functools.lru_cache(maxsize=256)
def _is_only_attributes(kind: type) -> bool:
    """Whether all that an instance holds is in its `__dict__`, and it is data and no function."""
    is_python = all(each.__flags__ & _HEAP_TYPE and not vars(each).get("__slots__") for each in kind.__mro__[:-1])
    is_callable = any("__call__" in vars(each) for each in kind.__mro__)
    return bool(
        is_python and kind.__dictoffset__ and is_plain_class(kind) and not (is_callable or is_ours(kind.__module__))
    )
