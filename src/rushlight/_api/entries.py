"""The operators as public functions."""

from __future__ import annotations

from typing import TypeVar, cast

from rushlight._dispatch.entry import make_entry
from rushlight._dispatch.table import Function
from rushlight._operators import _index, aten, overloads_of, public_names

_Entry = TypeVar("_Entry", bound=Function)

FUNCTIONS = public_names(_index.FUNCTIONS)


def function_named(name: str) -> Function:
    """One object where there can be, since overrides know a function by its identity, whoever calls it."""
    if FUNCTIONS[name] == name:
        return cast("Function", getattr(aten, name))
    return make_entry(name, overloads_of(FUNCTIONS[name]))


def renamed(function: _Entry, module: str) -> _Entry:
    """An operator's function as a module has it: `aten.fft_rfft` for "rushlight.fft" is called `rfft`."""
    name = function.__name__.removeprefix(module.rpartition(".")[2] + "_")
    entry = make_entry(name, overloads_of(function.__name__))
    entry.__module__ = module
    return cast("_Entry", entry)
