"""Loads the parts of the package at their first use, so that start-up stays short.

Note [Loading]
A first use may be interrupted by Ctrl-C, may race with another thread's, or may be under way when the process
forks. Python forgets a module that did not finish, and runs it again at the next import, so running a module a
second time must do no harm. A forked child forgets the modules that other threads were running in the same way.
Threads take turns to load, because Python's locks for single modules can deadlock between a package and its files.
"""

from __future__ import annotations

import importlib
import sys
from _thread import get_ident
from collections.abc import Callable, Mapping
from importlib import _bootstrap
from types import ModuleType
from typing import Any, Generic, TypeVar

from rushlight._core import forking
from rushlight._core.locks import RLock

_Value = TypeVar("_Value")

_PACKAGE = __name__.partition(".")[0]

_loading = RLock()
_was_interrupted = False


def load(name: str) -> ModuleType:
    """Import the module with this full name. See Note [Loading]."""
    global _was_interrupted
    try:
        if _is_importing():  # The thread whose turn it is may be waiting for that import, so this one cannot wait.
            module = importlib.import_module(name)
        else:
            with _loading:
                module = importlib.import_module(name)
    except BaseException:
        _was_interrupted = True
        raise
    if _was_interrupted:
        _reattach_files()
    return module


def _imports_under_way() -> dict[str, int]:
    """The thread that is importing each module. Python has no public way to ask."""
    locks = {name: reference() for name, reference in vars(_bootstrap)["_module_locks"].copy().items()}
    return {name: lock.owner for name, lock in locks.items() if lock is not None and lock.owner is not None}


def _is_importing() -> bool:
    """Whether this thread is in the middle of importing one of our modules."""
    return any(owner == get_ident() and name.startswith(_PACKAGE) for name, owner in _imports_under_way().items())


def _reattach_files() -> None:
    """A package that ran again lacks, as attributes, the files that its first run had finished."""
    for name, module in sys.modules.copy().items():
        package, _, file = name.rpartition(".")
        if name.startswith(f"{_PACKAGE}.") and package in sys.modules and file not in vars(sys.modules[package]):
            setattr(sys.modules[package], file, module)


def _forget_abandoned_imports() -> None:
    """The threads that were importing do not exist in a forked child, which would wait for them for ever."""
    global _was_interrupted
    for name, owner in _imports_under_way().items():
        if owner != get_ident():
            del vars(_bootstrap)["_module_locks"][name]
            if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
                del sys.modules[name]
                _was_interrupted = True


forking.call_in_child(_forget_abandoned_imports)


class _PrefersMembers(ModuleType):
    """A package in which a function has its file's name. Importing a file would put that in the function's place."""

    def __setattr__(self, name: str, value: object) -> None:
        is_file = isinstance(value, ModuleType) and value.__name__ == f"{self.__name__}.{name}"
        super().__setattr__(name, vars(value)[name] if is_file and callable(vars(value).get(name)) else value)


class ExtraNames:
    """Names that a module has besides its own. The stand-ins for PyTorch's names come in through this."""

    def submodules(self, module: str) -> list[str]:
        return []

    def names(self, module: str) -> list[str]:
        return []

    def find(self, module: str, name: str) -> Any:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")


extra_names = ExtraNames()


def lazy_exports(package: str, files: Mapping[str, str]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of `package`. `files` gives the names in each file, between spaces.

    The files that lie in the package itself are attributes too, as they would be if they had been imported.
    """
    homes = {name: file for file, names in files.items() for name in names.split()}
    submodules = [file for file in files if "." not in file]
    if not homes.keys().isdisjoint(files):
        sys.modules[package].__class__ = _PrefersMembers

    def find(name: str) -> Any:
        if name == "__all__":
            own = [key for key, value in vars(sys.modules[package]).items() if _is_defined_in(package, value)]
            listed = {*own, *homes, *submodules, *extra_names.names(package)}
            return sorted(each for each in listed if not each.startswith("_"))
        if name in homes:
            found = getattr(load(f"{package}.{homes[name]}"), name)
        elif name in submodules:
            found = load(f"{package}.{name}")
        else:
            return vars(sys.modules[package]).setdefault(name, extra_names.find(package, name))
        setattr(sys.modules[package], name, found)
        return found

    return find, lambda: sorted({*vars(sys.modules[package]), *homes, *submodules, *extra_names.names(package)})


def _is_defined_in(module: str, value: object) -> bool:
    return callable(value) and value.__module__ == module


def claim(module: str, *members: object) -> None:
    """Make `module` the home of public functions and classes, so that pickles never name a private file."""
    for member in members:
        member.__module__ = module


class cached_property(Generic[_Value]):
    """As in `functools`, where until Python 3.12 it takes a lock that a forked child may never get."""

    def __init__(self, method: Callable[[Any], _Value]) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: _Value = vars(instance).setdefault(self._method.__name__, self._method(instance))
        return value
