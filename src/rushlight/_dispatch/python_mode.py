"""`__torch_dispatch__`: modes and subclasses that take every operator below autograd."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Self

from rushlight._core import keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.storage import UntypedStorage
from rushlight._core.subclasses import as_user_code
from rushlight._core.tensor import Tensor, is_wrapper
from rushlight._dispatch import layers
from rushlight._dispatch.arguments import default_value
from rushlight._dispatch.call import Call, Direct, Opaque, Rest, Stage, written_tensors
from rushlight._dispatch.inference import infer
from rushlight._dispatch.overrides import contenders
from rushlight._dispatch.table import DispatchKey, Operator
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
    modes.keys = modes.keys | keys.PYTHON if stack else modes.keys & ~keys.PYTHON


def call_handlers(operator: Operator, *arguments: object) -> Any:
    """The innermost mode, and if there is none or it declines, the subclasses."""
    if not modes.keys & keys.PYTHON:
        return _call_subclasses(operator, arguments)
    stack, types = modes.dispatch_modes, tuple(map(type, contenders(arguments, keys.DISPATCHER)))
    _set_modes(stack[:-1])
    try:
        result = _ask(stack[-1], operator, types, arguments)
        return _call_subclasses(operator, arguments, stack[-1]) if result is NotImplemented else result
    finally:
        _set_modes(stack)


def _call_subclasses(operator: Operator, arguments: Sequence[Any], *declined: TorchDispatchMode) -> Any:
    writes_wrapper = any(map(is_wrapper, written_tensors(operator, arguments)))
    if writes_wrapper and operator.schema.kind is Kind.OUT and operator._traits.functional:
        # Only the result can tell what shape `out` is to have, so it is worked out first, and then copied.
        write_out: Any = operator._kernels[DispatchKey.CompositeExplicitAutograd]
        return write_out(*arguments)
    twin = _layout_to_come(operator, arguments) if writes_wrapper and operator._replaces_memory else None
    found = contenders(arguments, keys.DISPATCHER)
    for contender in found:
        result = _ask(contender, operator, tuple(map(type, found)), arguments)
        if result is NotImplemented:
            continue
        if twin is not None:
            wrapper = arguments[0]
            wrapper._storage_.grow(twin._storage_.nbytes)
            wrapper._layout_, wrapper._offset_ = twin._layout_, twin._offset_
        return result
    names = ", ".join(type(each).__name__ for each in (*declined, *found))
    raise TypeError(f"{operator}: no implementation found: __torch_dispatch__ returned NotImplemented for {names}")


def _ask(handler: Any, operator: Operator, types: tuple[type, ...], arguments: Sequence[Any]) -> Any:
    with with_keys(off=keys.FUNCTION_MODE):  # Function modes have had their turn.
        return as_user_code(handler.__torch_dispatch__, operator, types, *as_written(operator, arguments))


def as_written(operator: Operator, arguments: Sequence[object]) -> tuple[tuple[Any, ...], dict[str, Any]]:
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


def _is_same(value: object, default: object) -> bool:
    return type(value) is type(default) and bool(value == default)


def _layout_to_come(operator: Operator, arguments: Sequence[object]) -> Tensor:
    """A wrapper rearranges or resizes what it wraps, and its own layout must follow: it becomes this twin's."""
    if any(isinstance(each, UntypedStorage) for each in arguments):
        raise RuntimeError(f"{operator._name.lstrip('_')}(): a wrapper subclass has no storage of its own to replace")
    twin: Tensor = infer(operator, arguments)
    return twin


class Handlers(Stage):
    is_last = True

    def emit(self, call: Call, rest: Rest) -> None:
        Opaque(functools.partial(call_handlers, call.operator)).emit(call, rest)


class WholeComposites(Stage):
    """Some composites must reach a subclass whole, because their parts would pass it by.

    `zeros_like` and its kind come down to a call with no tensor, and `resize_` and its kind to one on a storage.
    """

    def select(self, operator: Operator, key_set: int) -> Stage | None:
        if operator._traits.is_factory and operator.schema.kind is Kind.FUNCTIONAL:
            return Handlers()
        rebinds = operator._replaces_memory and not operator._traits.view and len(operator.schema.arguments) > 1
        if not rebinds or key_set & keys.AUTOGRAD:
            return None
        writes = layers.installed["InplaceOrView"].stage_for(operator, key_set)
        stages = [*filter(None, [writes]), (DispatchKey.Python.name, Handlers())]
        return Direct(Rest(Call(operator, key_set), stages).function())
