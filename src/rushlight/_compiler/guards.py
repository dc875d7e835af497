"""What a function can read besides its arguments, and whether that is still as it was when it was traced.

That is what its closure, its defaults and the globals that it names lead to, through containers, modules and the
attributes of plain objects. Of classes, tensors and our own objects, only attributes that its code names count.
The tensors found there are inputs of the graph, and are looked up again for each run.
"""

from __future__ import annotations

import functools
import random
import sys
from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping, Sequence
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from rushlight import _native
from rushlight._core.tensor import Tensor

_REGISTRIES = ("_parameters", "_buffers", "_modules")  # Paths leave these out, as programs do.
_MISSING, _ANYTHING = object(), object()
_COMPARED_BY_CONTENT = (np.ndarray, set, random.Random, np.random.Generator, np.random.RandomState)
_CALLED_UNNAMED = {"forward", "backward", "setup_context", "__call__", "__getitem__", "__getattr__", "__iter__"}


class Cell:
    """A variable of a closure, as a container of one item."""

    def __init__(self, cell: CellType) -> None:
        self._cell = cell

    def __getitem__(self, key: object) -> Any:
        return self._cell.cell_contents

    def __setitem__(self, key: object, value: Any) -> None:
        self._cell.cell_contents = value


class Attributes:
    """Those of an object that are in no dict, as a container."""

    def __init__(self, owner: object) -> None:
        self._owner = owner

    def __getitem__(self, name: str) -> Any:
        return getattr(self._owner, name, _MISSING)


class _Length:
    """That of a container, as a container of one item."""

    def __init__(self, container: Any) -> None:
        self._container = container

    def __getitem__(self, key: object) -> int:
        return len(self._container)


class Slot(NamedTuple):
    holder: Any
    key: Any
    path: str

    def read(self) -> Any:
        try:
            return dict.get(self.holder, self.key, _MISSING) if isinstance(self.holder, dict) else self.holder[self.key]
        except (LookupError, ValueError):  # the latter from a cell that is not yet set
            return _MISSING


def guard_key(value: Any) -> Any:
    """What two values have in common if either may stand for the other. An object is known by its identity."""
    if isinstance(value, np.ndarray | np.generic):
        return value.shape, value.dtype, hash(value.tobytes())
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return id(value), hash(value.getstate())
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return id(value), repr(getattr(value, "bit_generator", value).__getstate__())
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, float | complex | slice):  # 0.0 equals -0.0, and NaN nothing
        return type(value), repr(value)
    if isinstance(value, tuple):
        return type(value), *map(guard_key, value)
    if isinstance(value, int | str | bytes | range | MethodType):
        return type(value), value
    return id(value)


class _Snapshot:
    """Tells within microseconds that nothing has changed. It may also fail where a value was replaced by its equal."""

    def __init__(self, outlines: Sequence[tuple[Any, Any, str]], others: Sequence[tuple[Slot, Any, Any]]) -> None:
        found = {(id(slot.holder), slot.key): slot.read() for slot, _, _ in others}
        plain = [
            each for each, _, _ in outlines if type(each) in (dict, list) or (type(each) is OrderedDict and not each)
        ]
        empty_sets = [value for value in found.values() if type(value) is set and not value]
        self._containers = (*plain, *empty_sets)
        self._expected = tuple(_expected_in(each, found) for each in self._containers)
        covered = {id(each) for each in self._containers}
        self._outlines = [
            (each, was) for each, was, _ in outlines if id(each) not in covered and type(each) is not tuple
        ]
        rest = [slot for slot, _, _ in others if id(slot.holder) not in covered and type(slot.holder) is not tuple]
        self._slots = [(slot, slot.read()) for slot in rest]
        by_content = [
            each for each in found.values() if isinstance(each, _COMPARED_BY_CONTENT) and id(each) not in covered
        ]
        self._contents = [(each, guard_key(each)) for each in by_content]

    def holds(self) -> bool:
        return (
            _native.runtime.same_items(self._containers, self._expected, _ANYTHING)
            and all(slot.read() is value for slot, value in self._slots)
            and all(_outline(each) == was for each, was in self._outlines)
            and all(guard_key(each) == was for each, was in self._contents)
        )


def _expected_in(container: Any, found: Mapping[tuple[int, Any], Any]) -> tuple[Any, ...]:
    if isinstance(container, dict):
        return tuple(each for key in container for each in (key, found.get((id(container), key), _ANYTHING)))
    return tuple(found.get((id(container), index), _ANYTHING) for index in range(len(container)))


class Guards:
    most_items = 1024  # A larger container is taken to be data, and only its length is watched.
    deepest_object = 3

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.tensors: list[Slot] = []
        self._others: list[tuple[Slot, Any, Any]] = []  # with the value, whose identity must not be reused
        self._outlines: list[tuple[Any, Any, str]] = []
        self._names = set(_CALLED_UNNAMED)  # of the attributes that are mentioned
        self._by_name: list[tuple[Any, set[str], str, int]] = []  # holders, with the names that are not yet watched
        self._contents: list[tuple[Any, Any]] = []
        self._seen: set[object] = set()
        self._pending: deque[tuple[Slot, int, object]] = deque()
        self._snapshot: _Snapshot | None = None
        self._follow(0, **roots)
        self._walk()

    def _walk(self) -> None:
        while True:
            while self._pending:
                self._visit(*self._pending.popleft())
            for holder, unwatched, path, depth in self._by_name:
                for name in sorted(unwatched & self._names):
                    unwatched.remove(name)
                    self._pending.append((Slot(holder, name, f"{path}.{name}"), depth, None))
            if not self._pending:
                return

    def are_unchanged(self) -> bool:
        if self._snapshot is not None and self._snapshot.holds():
            return True
        if next(self.changes(), None) is not None:
            return False
        self._snapshot = _Snapshot(self._outlines, self._others) if _native.is_built else None
        return True

    def changes(self) -> Iterator[str]:
        """Where something other than a tensor has changed."""
        yield from (path for container, was, path in self._outlines if _outline(container) != was)
        for slot, value, was in self._others:
            now = slot.read()
            if (now is not value or isinstance(now, _COMPARED_BY_CONTENT)) and guard_key(now) != was:
                yield slot.path

    def accept_changes(self) -> None:
        """What the function itself has set for the first time is watched from now on. What else it changed is not."""
        paths = set(self.changes())
        new = [slot for slot, value, _ in self._others if slot.path in paths and (value is None or value is _MISSING)]
        for container, was, path in self._outlines:
            if path in paths and isinstance(was, tuple):
                new += [Slot(container, key, f"{path}.{key}") for key in container if key not in was]
        self._outlines = [each for each in self._outlines if each[2] not in paths]
        self._others = [each for each in self._others if each[0].path not in paths]
        self._others += [(slot, slot.read(), guard_key(slot.read())) for slot in new]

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
        self._contents, self._by_name, self._seen = [], [], set()

    def _visit(self, slot: Slot, depth: int, namespace: object) -> None:
        """`depth` counts the plain objects on the way. `namespace` is set if the slot is one of its globals."""
        value = slot.read()
        if value is not _MISSING and (namespace or type(slot.holder) is Cell):
            self._contents.append((slot, value))
        if isinstance(value, Tensor):
            self.tensors.append(slot)
            self._by_name.append((vars(value), set(vars(value)), slot.path, depth))
            if value.requires_grad and value.is_leaf:
                self._by_name.append((Attributes(value), {"grad"}, slot.path, depth))
            return
        self._others.append((slot, value, guard_key(value)))
        if id(value) in self._seen or isinstance(value, ModuleType):
            return
        self._seen.add(id(value))
        if isinstance(value, dict | list | tuple | deque):
            self._open(value, slot.path, depth, are_attributes=False)
            if is_plain_class(type(value)) and type(value).__module__ != "collections":
                self._open_object(value, slot.path, depth)
        elif isinstance(value, FunctionType):
            self._open_function(value, depth, follows_globals=namespace is None or namespace is value.__globals__)
        elif isinstance(value, type):
            self._open_class(value, depth)
        elif isinstance(value, staticmethod | classmethod | property):
            self._follow(depth, function=value.fget if isinstance(value, property) else value.__func__)
        elif isinstance(value, MethodType):
            self._follow(depth, self=value.__self__, function=value.__func__)
        elif isinstance(value, functools.partial):
            self._follow(depth, function=value.func, args=value.args, keywords=value.keywords)
        elif isinstance(hooks := getattr(type(value), "_global_hooks", None), dict):  # It is a module of `nn`.
            self._open(vars(value), slot.path, 0, are_attributes=True)
            self._open_class(type(value), 0)
            if id(hooks) not in self._seen:
                self._follow(0, **{"the global module hooks": hooks})
        else:
            self._visit_object(value, slot, depth)

    def _visit_object(self, value: Any, slot: Slot, depth: int) -> None:
        if is_ours(module := type(value).__module__) and not module.startswith("rushlight.distributions"):
            attributes = getattr(value, "__dict__", {})
            self._follow(depth, function=attributes.get("__wrapped__"))
            self._by_name.append((attributes, set(attributes), slot.path, depth))
        elif depth < self.deepest_object and is_plain_class(type(value)):
            self._open_object(value, slot.path, depth + 1)

    def _open_object(self, value: Any, path: str, depth: int) -> None:
        if hasattr(value, "__dict__"):
            self._open(vars(value), path, depth, are_attributes=True)
        slotted = [vars(each) for each in type(value).__mro__ if "__slots__" in vars(each)]
        names = [name for each in slotted for name in each if isinstance(each[name], MemberDescriptorType)]
        self._pending += [(Slot(Attributes(value), name, f"{path}.{name}"), depth, None) for name in names]
        self._open_class(type(value), depth)

    def _open_class(self, kind: type, depth: int) -> None:
        for each in kind.__mro__:
            members = vars(each)
            if (each, "members") not in self._seen and is_plain_class(each) and not is_ours(each.__module__):
                self._seen.add((each, "members"))
                self._by_name.append((members, set(members), each.__name__, depth))

    def _follow(self, depth: int, /, **named: Any) -> None:
        self._pending += [(Slot(named, name, name), depth, None) for name in named]

    def _open(self, container: Any, path: str, depth: int, are_attributes: bool) -> None:
        if len(_keys_of(container)) > self.most_items:
            self._others.append(
                (length := Slot(_Length(container), None, path), len(container), guard_key(length.read()))
            )
            return
        self._watch_outline(container, path)
        if not isinstance(container, tuple):
            self._contents.append(
                (container, dict(dict.items(container)) if isinstance(container, dict) else list(container))
            )
        owner, _, last = path.rpartition(".")
        prefix = f"{owner}." if last in _REGISTRIES else f"{path}." if are_attributes else None
        for key in _keys_of(container):
            self._pending.append(
                (Slot(container, key, f"{prefix}{key}" if prefix else f"{path}[{key!r}]"), depth, None)
            )

    def _watch_outline(self, container: Any, path: str) -> None:
        self._outlines.append((container, _outline(container), path))

    def _open_function(self, function: FunctionType, depth: int, follows_globals: bool) -> None:
        code, namespace = function.__code__, function.__globals__
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        slots = [Slot(Cell(cell), None, name) for name, cell in cells]
        if is_ours(namespace.get("__name__")) or code.co_filename.startswith("<rushlight "):
            # It may wrap the user's function. The rest are its caches.
            self._pending += [(slot, depth, None) for slot in slots if callable(slot.read())]
            return
        self._pending += [(slot, depth, None) for slot in slots]
        self._follow(depth, defaults=function.__defaults__, keywords=function.__kwdefaults__)
        self._open_code(code, namespace, depth, follows_globals)

    def _open_code(self, code: CodeType, namespace: dict[str, Any], depth: int, follows_globals: bool) -> None:
        self._names.update(name for each in codes_in(code) for name in each.co_names)
        names = [name for name in dict.fromkeys(globals_in(code)) if name in namespace] if follows_globals else []
        self._pending += [(Slot(namespace, name, name), depth, namespace) for name in names]


def _outline(container: Any) -> object:
    return _keys_of(container) if isinstance(container, dict) else len(container)


def _keys_of(container: Any) -> Sequence[Any]:
    """A subclass's own methods may do anything, such as import what they list."""
    if isinstance(container, dict):
        return tuple(container if type(container) is OrderedDict else dict.keys(container))
    return range(len(container))


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """It, and its inner functions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def globals_in(code: CodeType) -> Iterator[str]:
    import dis

    instructions = (each for inner in codes_in(code) for each in dis.get_instructions(inner))
    return (each.argval for each in instructions if each.opname.endswith("_GLOBAL"))


def is_plain_class(kind: type) -> bool:
    """Not the standard library's machinery, such as a logger, which changes all the time and means nothing here."""
    package = kind.__module__.partition(".")[0]
    return package not in sys.stdlib_module_names or kind.__module__ in ("argparse", "collections", "types", "__main__")


def is_ours(module: object) -> bool:
    return str(module).partition(".")[0] == "rushlight"
