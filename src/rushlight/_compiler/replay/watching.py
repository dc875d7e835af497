"""What a recorded call's Python can read and do, found while it runs. See Note [Replaying]."""

from __future__ import annotations

import array
import contextvars
import gc
import os
import sys
import weakref
from collections.abc import Iterator, Mapping, MappingView
from types import BuiltinMethodType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

from rushlight._autograd.engine import Run
from rushlight._compiler.guards import Guards, Slot, is_ours
from rushlight._compiler.refusal import shown_line
from rushlight._compiler.replay.recording import Recorder
from rushlight._core.errors import is_our_frame
from rushlight._core.tensor import Tensor, untracked_alias

_MOST_SLOTS, _MOST_ARRAY_BYTES = 200_000, 2**16

# Their code is watched only for the built-ins that it calls. Its state is caches.
_LIBRARIES = frozenset([*sys.stdlib_module_names, "numpy", "scipy", "ml_dtypes", "typing_extensions"]) - {"__main__"}

# A built-in of these modules, or a method of one of their types, can change only what the guards watch.
_PURE_MODULES = frozenset(
    [
        "builtins",
        "math",
        "cmath",
        "_operator",
        "itertools",
        "_functools",
        "_collections",
        "collections",
        "_abc",
        "_weakref",
        "weakref",
        "_bisect",
        "_heapq",
        "_struct",
        "_string",
        "_sre",
        "re",
        "_contextvars",
        "_thread",
        "_typing",
        "types",
        "sys",
        "unicodedata",
        "numpy",
    ]
)
_IMPURE_NAMES = frozenset(["print", "input", "open", "breakpoint", "start_new_thread", "tofile", "dump"])

_IMPORTING = sys.modules["_frozen_importlib"]._find_and_load_unlocked.__code__
_STATEFUL_MODULES = ("os", "queue", "threading", "_thread")  # Their objects are watched as a program's own are.

# These tell a tensor's place in its storage.
_PLACING = (Tensor.storage_offset.__code__, Tensor.untyped_storage.__code__)


class _Current:
    """The value of a context variable, as a container of one item."""

    def __init__(self, variable: contextvars.ContextVar[Any]) -> None:
        self._variable = variable

    def __getitem__(self, key: object) -> Any:
        return self._variable.get(None)


class Was(NamedTuple):
    """An input as the call found it."""

    tensor: Tensor
    alias: Tensor
    version: int
    autograd: tuple[Any, ...]

    @staticmethod
    def of(tensor: Tensor) -> Was:
        return Was(
            tensor, untracked_alias(tensor), tensor._counter_[0] if tensor._counter_ else 0, _autograd_state(tensor)
        )

    @property
    def is_intact(self) -> bool:
        """Whether nothing but its elements has changed."""
        tensor, alias = self.tensor, self.alias
        places = [(each._storage_, each._offset_, each._layout_) for each in (tensor, alias)]
        return places[0] == places[1] and _autograd_state(tensor) == self.autograd


def _autograd_state(tensor: Tensor) -> tuple[Any, ...]:
    edge = (tensor if tensor._base is None else tensor._base)._edge_
    extras = edge and edge.extras
    hooks = (len(extras.on_gradient) + len(extras.after_accumulating), extras.retainer) if extras else (0, None)
    return edge, id(getattr(tensor, "_grad", None)), *hooks


class Watch(Guards):
    """For `with`. It guards the globals of the code that really runs, and objects to any depth."""

    most_items = deepest_object = _MOST_SLOTS

    def __init__(self, roots: Mapping[str, Any], recorder: Recorder) -> None:
        self._recorder, self._codes = recorder, set[CodeType]()
        self.found: list[Was] = []  # one for each of `tensors`
        self.has_imported = False
        self._outlined = 0  # how many of the holders that are watched by name
        super().__init__(roots)
        self._names.add("grad")
        self._walk()

    def __enter__(self) -> Self:
        self._caller, self._collects_garbage = sys._getframe(1), gc.isenabled()
        gc.disable()  # A collection runs finalizers and callbacks that are no part of the call.
        sys.setprofile(self._on_event)
        return self

    def __exit__(self, *exception: object) -> None:
        if sys.getprofile() != self._on_event:
            self._recorder.refuse("it sets a profiler")
        sys.setprofile(None)
        del self._caller
        if self._collects_garbage:
            gc.enable()

    def settle(self) -> None:
        super().settle()
        del self.found, self._recorder

    def has_seen(self, value: object) -> bool:
        """Whether the object was there before the call."""
        return id(value) in self._seen

    def replaced(self) -> Iterator[tuple[str, bool]]:
        """Where the call has changed something, and whether it only filled in what was missing, as caches do."""
        paths = {
            *self.changes(),
            *(slot.path for slot, was in zip(self.tensors, self.found, strict=True) if slot.read() is not was.tensor),
        }
        filled = {slot.path for slot, value, _ in self._others if value is None or value is False}
        filled |= {path for container, _, path in self._outlines if isinstance(container, Mapping)}
        return ((path, path in filled) for path in sorted(paths))

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if self._recorder.refusal:
            sys.setprofile(None)
        elif event == "call":
            if frame.f_code is _IMPORTING and frame.f_back and self._is_the_programs(frame.f_back):
                self.has_imported = True
                self._recorder.refuse("it imports a module")
            if (code := frame.f_code) not in self._codes and (is_our_frame(frame) or self._is_the_programs(frame)):
                self._codes.add(code)
                self._recorder.is_placed |= code in _PLACING
                self._recorder.runs_backward |= code is Run.start.__code__
                if not (is_our_frame(frame) or _is_a_librarys(frame)):
                    self._names.update([code.co_name, *(each for each in code.co_consts if type(each) is str)])
                    super()._open_code(code, frame.f_globals, 0, follows_globals=True)
                    self._open_unbound(code, frame.f_globals)
                    self._walk()
        elif event == "c_call" and not (is_our_frame(frame) or _is_pure(argument)) and self._is_the_programs(frame):
            while frame.f_back and _is_a_librarys(frame):
                frame = frame.f_back
            line = shown_line(frame.f_code.co_filename, frame.f_lineno)
            self._recorder.refuse(f"it calls {argument.__qualname__}(), which a replay would leave out", line)

    def _is_the_programs(self, frame: FrameType) -> bool:
        """Not if it runs for an import, or in a library that we called."""
        stack, each = [], frame
        while each is not self._caller and each.f_back is not None:
            stack.append(each)
            each = each.f_back
        if any(each.f_globals.get("__name__", "").startswith("importlib._bootstrap") for each in stack):
            return False
        caller = next((each for each in stack if not _is_a_librarys(each)), None)
        return caller is None or not is_our_frame(caller)

    def _open_unbound(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """The globals that the code may yet make, and the modules that it imports."""
        import dis

        package = str(namespace.get("__package__")).split(".")
        for each in dis.get_instructions(code):
            if each.opname == "STORE_GLOBAL" and each.argval not in namespace:
                self._pending.append((Slot(namespace, each.argval, each.argval), 0, None))
            elif each.opname == "IMPORT_NAME":
                relative = (".".join([*package[:depth], each.argval]).strip(".") for depth in range(len(package) + 1))
                names = {each.argval.partition(".")[0], *relative} & sys.modules.keys()
                self._follow(0, **{name: sys.modules[name] for name in names})

    def _walk(self) -> None:
        try:
            super()._walk()
            for holder, _, path, _ in self._by_name[self._outlined :]:  # A new attribute may hide an inherited one.
                if isinstance(holder, Mapping) and not is_ours(holder.get("__name__")):
                    self._watch_outline(holder, path)
            self._outlined = len(self._by_name)
        except Exception as error:  # Looking at an object may run its code, and must not end the program's call.
            self._pending.clear()
            self._recorder.refuse(f"the guards met {error!r}")

    def _open_code(self, code: CodeType, namespace: dict[str, Any], depth: int, follows_globals: bool) -> None:
        """Code is opened when it is entered."""

    def _visit(self, slot: Slot, depth: int, namespace: object) -> None:
        value = slot.read()
        is_large = isinstance(value, np.ndarray) and value.nbytes > _MOST_ARRAY_BYTES
        is_opaque = isinstance(value, bytearray | array.array | memoryview | MappingView) or _is_an_iterator(value)
        is_long = type(value) in (dict, list, tuple, set) and len(value) > self.most_items
        if is_large or is_opaque or is_long or len(self._others) > _MOST_SLOTS:
            return self._recorder.refuse(f"it can reach {slot.path}, which the guards cannot watch")
        if isinstance(value, Tensor):
            self.found.append(Was.of(value))
        elif type(value) is str:  # It may be given to `getattr`.
            self._names.add(value)
        elif type(value) is FunctionType and id(value) not in self._seen and not is_ours(value.__module__):
            self._open(vars(value), slot.path, depth, are_attributes=True)
        elif isinstance(value, ModuleType) and id(value) not in self._seen:
            self._seen.add(id(value))
            if value.__name__.partition(".")[0] not in _LIBRARIES or value in (os, np, sys.modules.get("numpy.random")):
                self._by_name.append((vars(value), set(vars(value)), value.__name__, depth))
        return super()._visit(slot, depth, namespace)

    def _visit_object(self, value: Any, slot: Slot, depth: int) -> None:
        module = type(value).__module__
        if isinstance(value, contextvars.ContextVar):
            self._pending.append((Slot(_Current(value), None, slot.path), depth, None))
        elif module in _STATEFUL_MODULES or (is_ours(module) and module.partition(".")[2][:1] not in ("", "_")):
            self._open_object(value, slot.path, depth)  # Our own code reads an optimizer's attributes, say.
        elif type(value) is weakref.ref:
            self._follow(depth, **{slot.path: value()})
        elif type(value) is BuiltinMethodType and not isinstance(value.__self__, ModuleType):
            self._follow(depth, **{slot.path: value.__self__})
        else:
            super()._visit_object(value, slot, depth)


def _is_an_iterator(value: object) -> bool:
    """One that is written in Python has attributes, which can be watched."""
    return hasattr(type(value), "__next__") and not hasattr(value, "__dict__")


def _is_a_librarys(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES


def _is_pure(function: Any) -> bool:
    owner = function.__self__
    if owner is None or isinstance(owner, ModuleType):
        module = owner.__name__ if owner else function.__module__ or "builtins"
    else:
        defining = (owner if isinstance(owner, type) else type(owner)).__mro__
        native = (each for each in defining if type(vars(each).get(function.__name__)).__name__.endswith("_descriptor"))
        module = next(native, type).__module__
    is_allowed = module.partition(".")[0] in _PURE_MODULES and not module.startswith("numpy.random")
    return (is_allowed or is_ours(module)) and function.__name__ not in _IMPURE_NAMES
