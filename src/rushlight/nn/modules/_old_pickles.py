"""Gives a module that an old release of PyTorch pickled the attributes that its class has gained since."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from rushlight.nn.modules._tree import REGISTRIES, Tree


class AddedLater:
    """The attributes that old pickles of a class lack. The class keeps it as `_added_later`, and subclasses add theirs.

    Each has the value that keeps the old behaviour, or a function that finds that value from the module.
    """

    def __init__(self, **values: Callable[[Any], object] | float | str | None) -> None:
        self.values = values


def add_missing_attributes(module: Tree) -> None:
    state = vars(module)
    for kind in type(module).__mro__:
        if "_added_later" not in vars(kind):
            continue
        for name, value in vars(kind)["_added_later"].values.items():
            if name not in state and not any(name in state[registry] for registry in REGISTRIES):
                with contextlib.suppress(AttributeError):  # a subclass may have skipped its parent's constructor
                    state[name] = value(module) if callable(value) else value
