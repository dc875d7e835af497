"""Hooks on every module at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from rushlight._autograd.graph import RemovableHandle, add_hook

Hook = Callable[..., Any]


def check_one_kind(is_full: bool, was_full: bool | None) -> None:
    if was_full not in (None, is_full):
        raise RuntimeError("full backward hooks cannot be mixed with those of the older kind; use only full ones")


class Registered(NamedTuple):
    """A hook, with the name of the module's own table that it goes with."""

    table: str
    function: Hook
    with_kwargs: bool = False
    always_call: bool = False
    is_full: bool = True


# One table for all kinds, so that a call asks only once whether there are any.
global_hooks: dict[int, Registered] = {}


def registered(table: str) -> list[Registered]:
    return [hook for hook in global_hooks.values() if hook.table == table]


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    """As `Module.register_forward_pre_hook`, for every module. It runs before a module's own."""
    return add_hook(global_hooks, Registered("_forward_pre_hooks", hook))


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """As `Module.register_forward_hook`, for every module. It runs before a module's own."""
    return add_hook(global_hooks, Registered("_forward_hooks", hook, with_kwargs, always_call))


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    """As `Module.register_full_backward_pre_hook`, for every module. It runs before a module's own."""
    return add_hook(global_hooks, Registered("_backward_pre_hooks", hook))


def _add_backward_hook(hook: Hook, is_full: bool) -> RemovableHandle:
    for other in registered("_backward_hooks"):
        check_one_kind(is_full, other.is_full)
    return add_hook(global_hooks, Registered("_backward_hooks", hook, is_full=is_full))


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    """As `Module.register_full_backward_hook`, for every module. It runs before a module's own."""
    return _add_backward_hook(hook, is_full=True)


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    """As `Module.register_backward_hook`, for every module."""
    return _add_backward_hook(hook, is_full=False)


def register_module_parameter_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, parameter)` whenever a module is given a parameter. It may return another."""
    return add_hook(global_hooks, Registered("_parameters", hook))


def register_module_buffer_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, buffer)` whenever a module is given a buffer. It may return another."""
    return add_hook(global_hooks, Registered("_buffers", hook))


def register_module_module_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, child)` whenever a module is given a child. It may return another."""
    return add_hook(global_hooks, Registered("_modules", hook))
