"""Makes modules and names from the rows of `table`, when they are first asked for.

Note [Truthful answers]
A program that only mentions an accelerator or a compiler must run, and one that depends on it must stop.
So a question gets its true answer (`always`), a hint that cannot change a result is accepted (`no_effect`,
`no_scope`, `unchanged`), and all else can be imported but raises when it is used (`refused`).
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from rushlight._compat.stand_ins.answers import Row, refusal
from rushlight._compat.stand_ins.table import MODULES, NAMES
from rushlight._core import lazy

_PREFIX = "rushlight."


def _path_of(module: str) -> str:
    return module.removeprefix("rushlight").removeprefix(".")


def _row_of(module: str) -> Row:
    return MODULES.get(_path_of(module)) or NAMES.get(_path_of(module)) or Row()


def _load(path: str) -> ModuleType:
    return lazy.load(f"{_PREFIX}{path}".removesuffix("."))


class StandIns(lazy.ExtraNames):
    """The import system's finder and loader for the table's modules, and the source of the table's names."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_PREFIX) or _path_of(name) not in MODULES:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        find, names = lazy.lazy_exports(module.__name__, {})
        vars(module).update(__doc__=_row_of(module.__name__).doc, __getattr__=find, __dir__=names)

    def submodules(self, module: str) -> list[str]:
        splits = (path.rpartition(".") for path in MODULES)
        return [name for parent, _, name in splits if parent == _path_of(module)]

    def names(self, module: str) -> list[str]:
        row = _row_of(module)
        listed = " ".join([*row.members, *row.borrowed.values(), row.refused]).split()
        forwarded = dir(_load(row.same_as)) if row.same_as else []
        return [*(word.partition("=")[0] for word in listed), *forwarded, *self.submodules(module)]

    def find(self, module: str, name: str) -> Any:
        row = _row_of(module)
        if name in self.submodules(module):
            vars(sys.modules[module]).setdefault("__path__", [])  # Only a package can have a submodule.
            return lazy.load(f"{module}.{name}")
        for names, member in row.members.items():
            if name in names.split():
                return member
        for home, names in row.borrowed.items():
            for word in names.split():
                if word.partition("=")[0] == name:
                    return getattr(_load(home), word.rpartition("=")[2])
        if name in row.refused.split():
            return refusal(f"{module}.{name}", row.reason)
        if row.same_as and not name.startswith("__"):
            return getattr(_load(row.same_as), name)
        reason = f": {row.reason}" if row.reason and "." in module else ""
        raise AttributeError(f"module {module!r} has no attribute {name!r}{reason}")


def install() -> None:
    lazy.extra_names = stand_ins = StandIns()
    sys.meta_path.insert(0, stand_ins)
