"""What a function can read besides its arguments, and whether that is still as it was when it was traced.

That is what its closure, its defaults and the globals that it names lead to, through containers, modules and the
attributes of plain objects. The tensors found there are inputs of the graph, and are looked up again for each run.
"""

from __future__ import annotations

import functools
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from rushlight._core.tensor import Tensor
from rushlight.graph._refusal import is_ours
from rushlight.nn.modules._tree import REGISTRIES
from rushlight.nn.modules.module import Module

_MOST_ITEMS = 1024  # a larger container is taken to be data, and only its length is watched
_DEEPEST_OBJECT = 3
_MISSING = object()
_COMPARED_BY_CONTENT = (np.ndarray, set)


class Cell:
    """A variable of a closure, as a container of one item."""

    def __init__(self, cell: CellType) -> None:
        self._cell = cell

    def __getitem__(self, key: object) -> Any:
        return self._cell.cell_contents

    def __setitem__(self, key: object, value: Any) -> None:
        self._cell.cell_contents = value


class Slot(NamedTuple):
    holder: Any
    key: Any
    path: str

    def read(self) -> Any:
        try:
            return self.holder.get(self.key, _MISSING) if isinstance(self.holder, dict) else self.holder[self.key]
        except (IndexError, ValueError):  # the latter from a cell that is not yet set
            return _MISSING


def essence(value: Any) -> Any:
    """What two values have in common if either may stand for the other. An object is known by its identity."""
    if isinstance(value, np.ndarray | np.generic):
        return value.shape, value.dtype, value.tobytes()
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, float | complex | slice):  # 0.0 equals -0.0, and NaN nothing
        return type(value), repr(value)
    if isinstance(value, tuple):
        return type(value), *map(essence, value)
    if isinstance(value, int | str | bytes | range | MethodType):
        return type(value), value
    return id(value)


class Surroundings:
    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.tensors: list[Slot] = []
        self._others: list[tuple[Slot, Any, Any]] = []  # with the value, whose identity must not be reused
        self._lengths: list[tuple[Any, int, str]] = []
        self._contents: list[tuple[Any, Any]] = []
        self._seen: set[object] = set()
        self._pending: deque[tuple[Slot, int, object]] = deque()
        self._follow(0, **roots)
        while self._pending:
            self._visit(*self._pending.popleft())

    def are_unchanged(self) -> bool:
        return next(self.changes(), None) is None

    def changes(self) -> Iterator[str]:
        """Where something other than a tensor has changed."""
        yield from (path for container, length, path in self._lengths if len(container) != length)
        for slot, value, was in self._others:
            now = slot.read()
            if (now is not value or isinstance(now, _COMPARED_BY_CONTENT)) and essence(now) != was:
                yield slot.path

    def ignore(self, paths: set[str]) -> None:
        self._lengths = [each for each in self._lengths if each[2] not in paths]
        self._others = [each for each in self._others if each[0].path not in paths]

    def restore(self) -> None:
        """Put back what each container and variable held."""
        for container, held in self._contents:
            if isinstance(container, dict):
                container.update(held)
                for key in container.keys() - held.keys():
                    del container[key]
            elif isinstance(container, Slot):
                container.holder[container.key] = held
            else:
                container.clear()
                container.extend(held)

    def settle(self) -> None:
        """Give up the means to `restore`, which keep old tensors alive."""
        self._contents, self._seen = [], set()

    def _visit(self, slot: Slot, depth: int, namespace: object) -> None:
        """`depth` counts the plain objects on the way. `namespace` is set if the slot is one of its globals."""
        value = slot.read()
        if value is not _MISSING and (namespace or type(slot.holder) is Cell):
            self._contents.append((slot, value))
        if isinstance(value, Tensor):
            self.tensors.append(slot)
            return
        self._others.append((slot, value, essence(value)))
        if id(value) in self._seen or isinstance(value, type | ModuleType):
            return
        self._seen.add(id(value))
        if isinstance(value, dict | list | tuple | deque):
            self._open(value, slot.path, depth, are_attributes=False)
        elif isinstance(value, FunctionType):
            self._open_function(value, depth, follows_globals=namespace is None or namespace is value.__globals__)
        elif isinstance(value, MethodType):
            self._follow(depth, self=value.__self__, function=value.__func__)
        elif isinstance(value, functools.partial):
            self._follow(depth, function=value.func, args=value.args, keywords=value.keywords)
        elif isinstance(value, Module):
            self._open(vars(value), slot.path, 0, are_attributes=True)
            self._follow(0, forward=type(value).forward)
        elif is_ours(type(value).__module__):
            self._follow(depth, function=getattr(value, "__dict__", {}).get("__wrapped__"))
        elif depth < _DEEPEST_OBJECT and _is_plain_object(value):
            self._open(vars(value), slot.path, depth + 1, are_attributes=True)

    def _follow(self, depth: int, /, **named: Any) -> None:
        self._pending += [(Slot(named, name, name), depth, None) for name in named]

    def _open(self, container: Any, path: str, depth: int, are_attributes: bool) -> None:
        self._lengths.append((container, len(container), path))
        if len(container) > _MOST_ITEMS:
            return
        if not isinstance(container, tuple):
            self._contents.append((container, dict(container) if isinstance(container, dict) else list(container)))
        owner, _, last = path.rpartition(".")
        prefix = f"{owner}." if last in REGISTRIES else f"{path}." if are_attributes else None
        for key in container if isinstance(container, dict) else range(len(container)):
            self._pending.append(
                (Slot(container, key, f"{prefix}{key}" if prefix else f"{path}[{key!r}]"), depth, None)
            )

    def _open_function(self, function: FunctionType, depth: int, follows_globals: bool) -> None:
        code, namespace = function.__code__, function.__globals__
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        self._pending += [(Slot(Cell(cell), None, name), depth, None) for name, cell in cells]
        if is_ours(namespace.get("__name__")):
            return
        self._follow(depth, defaults=function.__defaults__, keywords=function.__kwdefaults__)
        names = [name for name in dict.fromkeys(_names_in(code)) if name in namespace] if follows_globals else []
        self._pending += [(Slot(namespace, name, name), depth, namespace) for name in names]


def _names_in(code: CodeType) -> Iterator[str]:
    """The globals that it reads or sets, in its inner functions too."""
    import dis

    yield from (each.argval for each in dis.get_instructions(code) if each.opname.endswith("_GLOBAL"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_plain_object(value: Any) -> bool:
    """Not the standard library's machinery, such as a logger, which changes all the time and means nothing here."""
    package = type(value).__module__.partition(".")[0]
    return hasattr(value, "__dict__") and (package not in sys.stdlib_module_names or package in ("argparse", "types"))
