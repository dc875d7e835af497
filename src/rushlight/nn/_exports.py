"""Lets a package load each of its files when one of that file's names is first asked for."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any


class _PrefersMembers(ModuleType):
    """A package in which a function has its file's name. Importing a file would put that in the function's place."""

    def __setattr__(self, name: str, value: Any) -> None:
        is_file = isinstance(value, ModuleType) and value.__name__ == f"{self.__name__}.{name}"
        super().__setattr__(name, vars(value)[name] if is_file and callable(vars(value).get(name)) else value)


def lazy_exports(package: str, files: Mapping[str, str]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of `package`. `files` gives the names in each file, between spaces.

    The files themselves are attributes too, as they would be if they had been imported.
    """
    homes = {name: file for file, names in files.items() for name in names.split()}
    if not homes.keys().isdisjoint(files):
        sys.modules[package].__class__ = _PrefersMembers

    def find(name: str) -> Any:
        if name == "__all__":
            return sorted({*homes, *(file for file in files if not file.startswith("_"))})
        if name not in homes and name not in files:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        file = importlib.import_module(f"{package}.{homes.get(name, name)}")
        found = getattr(file, name) if name in homes else file
        setattr(sys.modules[package], name, found)
        return found

    return find, lambda: sorted({*vars(sys.modules[package]), *homes, *files})
