"""`__torch_dispatch__`: modes and subclasses that take every operator below autograd."""

from __future__ import annotations

import functools
from typing import Any, Self

from rushlight._core import keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.tensor import Tensor, without_data
from rushlight._dispatch.binding import takes_requires_grad
from rushlight._dispatch.call import Call, Opaque, Rest, Stage, split_keywords
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.overrides import contenders
from rushlight._dispatch.table import DispatchKey, Function, Operator, routers, set_fallback
from rushlight.schema import Kind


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


def call_handlers(operator: Operator, *arguments: Any) -> Any:
    """The innermost mode, and if there is none or it declines, each subclass in turn."""
    args, kwargs = split_keywords(operator, arguments)
    found = contenders(arguments, "__torch_dispatch__")
    types, result = tuple(map(type, found)), NotImplemented
    with with_keys(on=keys.NO_SUBCLASSES, off=keys.FUNCTION_MODE):  # those have had their turn
        if modes.keys & keys.PYTHON:
            stack = modes.dispatch_modes
            _set_modes(stack[:-1])
            try:
                result = stack[-1].__torch_dispatch__(operator, types, args, kwargs)
            finally:
                _set_modes(stack)
        for contender in found:
            if result is NotImplemented:
                result = _call_subclass(contender, operator, types, args, kwargs)
    if result is NotImplemented:
        declined = ", ".join(type(each).__name__ for each in (*modes.dispatch_modes[-1:], *found))
        raise TypeError(
            f"{operator}: no implementation found: __torch_dispatch__ returned NotImplemented for {declined}"
        )
    return result


def _call_subclass(
    contender: Any, operator: Operator, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if not (operator._view and operator._replaces_memory):
        return contender.__torch_dispatch__(operator, types, args, kwargs)
    # A wrapper rearranges what it wraps, and its own layout must follow.
    tensor: Tensor = args[0]
    twin = without_data(tensor)
    result = contender.__torch_dispatch__(operator, types, args, kwargs)
    if result is not NotImplemented:
        with with_keys(off=keys.PYTHON):
            dispatch(operator, twin, *args[1:])
        tensor._layout, tensor._offset = twin._layout, twin._offset
    return result


class Handlers(Stage):
    is_last = True

    def emit(self, call: Call, rest: Rest) -> None:
        Opaque(functools.partial(call_handlers, call.operator)).emit(call, rest)


def _route_factories(operator: Operator, key_set: int) -> Function | None:
    """`zeros_like` and its kind would decompose into a call with no tensor, and so lose the subclass."""
    if key_set & keys.NO_DISPATCH or not takes_requires_grad(operator) or operator.schema.kind is not Kind.FUNCTIONAL:
        return None
    return Rest(Call(operator, key_set), [(DispatchKey.Python.name, Handlers())]).function()


set_fallback(DispatchKey.Python, Handlers())
routers[keys.DISPATCHER] = _route_factories
