"""Making a module without filling its parameters."""

from __future__ import annotations

import inspect
from typing import Any, TypeVar

from rushlight.nn.modules.module import Module

_Made = TypeVar("_Made", bound=Module)


def skip_init(module_cls: type[_Made], *args: Any, **kwargs: Any) -> _Made:
    """`module_cls(*args, **kwargs)` with uninitialised memory, and with no random numbers drawn."""
    if not (issubclass(module_cls, Module) and "device" in inspect.signature(module_cls).parameters):
        raise RuntimeError(f"skip_init(): expected a class of Module that takes device=, but got {module_cls}")
    device = kwargs.pop("device", None) or "cpu"
    return module_cls(*args, **kwargs, device="meta").to_empty(device=device)
