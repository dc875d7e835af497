"""Dispatch modes: Python objects that see every operator that a thread runs, below autograd."""

from __future__ import annotations

import functools
from typing import Any, Self

from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._dispatch.call import Call, Opaque, Rest, Stage, split_keywords
from rushlight._dispatch.table import DispatchKey, Operator, set_fallback


class TorchDispatchMode:
    """Subclass it and define `__torch_dispatch__`. Within `with mode:` it is called for each operator."""

    def __torch_dispatch__(
        self, func: Operator, types: tuple[type, ...], args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_dispatch__")

    def __enter__(self) -> Self:
        _set_modes((*modes.dispatch_modes, self))
        return self

    def __exit__(self, *exception: object) -> None:
        _set_modes(modes.dispatch_modes[:-1])


def _set_modes(stack: tuple[TorchDispatchMode, ...]) -> None:
    modes.dispatch_modes = stack
    modes.keys = modes.keys & ~keys.PYTHON | keys.PYTHON * bool(stack)


def call_mode(operator: Operator, *arguments: Any) -> Any:
    args, kwargs = split_keywords(operator, arguments)
    stack = modes.dispatch_modes
    _set_modes(stack[:-1])
    try:
        return stack[-1].__torch_dispatch__(operator, (), args, kwargs)
    finally:
        _set_modes(stack)


class InnermostMode(Stage):
    is_last = True

    def emit(self, call: Call, rest: Rest) -> None:
        Opaque(functools.partial(call_mode, call.operator)).emit(call, rest)


set_fallback(DispatchKey.Python, InnermostMode())
