"""The parts of `rushlight`'s namespace that are made when they are first asked for."""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any, TypeVar, cast

from rushlight._dispatch.entry import make_entry
from rushlight._dispatch.table import Function, packets
from rushlight._operators.declare import forms

_Entry = TypeVar("_Entry", bound=Function)

_LAZY_FUNCTIONS = {"set_printoptions": "rushlight._api.printing"}


def find(name: str) -> Any:
    found: Any
    if name in forms.functions:
        found = make_entry(name, packets["aten", forms.functions[name]]._operators)
    elif name in _LAZY_FUNCTIONS:
        found = getattr(importlib.import_module(_LAZY_FUNCTIONS[name]), name)
    elif name in _submodules():
        found = importlib.import_module(f"rushlight.{name}")
    elif name == "__all__":
        return [each for each in names() if not each.startswith("_")]
    else:
        raise AttributeError(f"module 'rushlight' has no attribute {name!r}")
    setattr(sys.modules["rushlight"], name, found)
    return found


def names() -> list[str]:
    return sorted({*vars(sys.modules["rushlight"]), *forms.functions, *_LAZY_FUNCTIONS, *_submodules()})


def renamed(function: _Entry, module: str) -> _Entry:
    """An operator's function as a module has it: `aten.fft_rfft` for "rushlight.fft" is called `rfft`."""
    name = function.__name__.removeprefix(module.rpartition(".")[2] + "_")
    entry = make_entry(name, packets["aten", function.__name__]._operators)
    entry.__module__ = module
    return cast("_Entry", entry)


def _submodules() -> list[str]:
    entries = os.listdir(os.path.dirname(os.path.dirname(__file__)))
    return [
        name for entry in entries if (name := entry.removesuffix(".py")).isidentifier() and not name.startswith("_")
    ]
