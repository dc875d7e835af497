"""How the rest of the package tells a profiler what it is doing. With none running, these do nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from rushlight._core.keys import modes

_Item = TypeVar("_Item")


class span:
    """A `with` block that a profiler shows under this name."""

    __slots__ = ("_category", "_collector", "_event", "_name")

    def __init__(self, name: str, category: str = "user_annotation") -> None:
        self._name, self._category = name, category

    def __enter__(self) -> None:
        self._collector = collector = modes.collector
        self._event: Any = collector and collector.open(self._name, self._category)

    def __exit__(self, *exception: object) -> None:
        if self._event is not None:
            self._collector.close(self._event)


def each_in_a_span(items: Iterable[_Item], name_of: Callable[[_Item], str | None]) -> Iterator[_Item]:
    """The items. What a loop does with one that has a name is a span."""
    for item in items:
        if (name := name_of(item)) is None:
            yield item
        else:
            with span(name, "cpu_op"):
                yield item


def mark(way: str) -> None:
    """Note on the running operator that it takes a slow way."""
    if (collector := modes.collector) is not None:
        collector.mark(way)
