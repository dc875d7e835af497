"""The parts of `rushlight`'s namespace that are made when they are first asked for."""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any

from rushlight._dispatch.entry import make_entry
from rushlight._dispatch.table import packets
from rushlight._operators.declare import forms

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


def _submodules() -> list[str]:
    entries = os.listdir(os.path.dirname(os.path.dirname(__file__)))
    return [
        name for entry in entries if (name := entry.removesuffix(".py")).isidentifier() and not name.startswith("_")
    ]
