"""`__torch_dispatch__`: modes and subclasses that take every operator below autograd."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Self

from rushlight._core import keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.tensor import Tensor, is_wrapper, without_data
from rushlight._dispatch.arguments import default_value
from rushlight._dispatch.binding import takes_requires_grad
from rushlight._dispatch.call import Call, Opaque, Rest, Stage, map_tensors, written_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.overrides import contenders
from rushlight._dispatch.table import DispatchKey, Function, Operator, routers, set_fallback
from rushlight.schema import Kind


class TorchDispatchMode:
    """Subclass it and define `__torch_dispatch__`. Within `with mode:` it is called for each operator."""

    __module__ = "rushlight.utils._python_dispatch"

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
    args, kwargs = _as_written(operator, arguments)
    found = contenders(arguments, keys.DISPATCHER)
    types, layouts = tuple(map(type, found)), _layouts_to_come(operator, arguments) if found else []
    stack = modes.dispatch_modes if modes.keys & keys.PYTHON else ()
    if stack:
        _set_modes(stack[:-1])
    try:
        with with_keys(off=keys.FUNCTION_MODE):  # those have had their turn
            for handler in (*stack[-1:], *found):
                result = handler.__torch_dispatch__(operator, types, args, kwargs)
                if result is not NotImplemented:
                    for tensor, twin in layouts:
                        tensor._storage.grow(twin._storage.nbytes)
                        tensor._layout, tensor._offset = twin._layout, twin._offset
                    return result
    finally:
        if stack:
            _set_modes(stack)
    declined = ", ".join(type(each).__name__ for each in (*stack[-1:], *found))
    raise TypeError(f"{operator}: no implementation found: __torch_dispatch__ returned NotImplemented for {declined}")


def _as_written(operator: Operator, arguments: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The call as PyTorch shows it: with lists for lists, and without the defaults that can be left out."""
    args: list[Any] = []
    kwargs, needed = {}, 0
    for argument, value in zip(operator.schema.arguments, arguments, strict=True):
        is_given = not argument.default or not _is_same(value, default_value(argument))
        shown = list(value) if type(value) is tuple else value
        if not argument.is_keyword_only:
            args.append(shown)
            needed = len(args) if is_given else needed
        elif is_given:
            kwargs[argument.name] = shown
    return tuple(args[:needed]), kwargs


def _is_same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and bool(value == default)


def _layouts_to_come(operator: Operator, arguments: Sequence[Any]) -> list[tuple[Tensor, Tensor]]:
    """A wrapper rearranges or resizes what it wraps, and its own layout must follow: here, that of a twin."""
    if not (operator._replaces_memory or operator.schema.kind is Kind.OUT):
        return []
    written = written_tensors(operator, arguments)
    if not any(map(is_wrapper, written)):
        return []
    twins = map_tensors(without_data, arguments)
    try:
        with with_keys(on=keys.NO_DISPATCH):
            dispatch(operator, *twins)
    except NotImplementedError:  # the shape depends on the elements
        return []
    return [pair for pair in zip(written, written_tensors(operator, twins), strict=True) if is_wrapper(pair[0])]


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
