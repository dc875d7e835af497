"""Hooks on every module at once, and the handle that takes any module hook away."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from rushlight.autograd import _graph

Hook = Callable[..., Any]


class RemovableHandle(_graph.RemovableHandle):
    """Stands for a new key, `id`, of `hooks_dict`. `remove()` takes it from there, and from each `extra_dict`."""

    __module__ = "rushlight.utils.hooks"

    def __init__(self, hooks_dict: dict[int, Any], *, extra_dict: Any = None) -> None:
        self._hooks = hooks_dict
        self._extras = (extra_dict,) if isinstance(extra_dict, dict) else tuple(extra_dict or ())
        self.id = _graph.next_sequence()
        while self.id in hooks_dict:  # an unpickled module has the keys of another process
            self.id = _graph.next_sequence()

    def remove(self) -> None:
        for hooks in (self._hooks, *self._extras):
            hooks.pop(self.id, None)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._hooks, self.id, self._extras

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._hooks, self.id = state[:2]
        self._extras = state[2] if len(state) > 2 else ()


def add_hook(hooks: Any, hook: object, *options: dict[int, bool], prepend: bool = False) -> RemovableHandle:
    """Put `hook` last in `hooks`, or first, and turn it on in each of the `options`."""
    handle = RemovableHandle(hooks, extra_dict=options)
    hooks[handle.id] = hook
    for option in options:
        option[handle.id] = True
    if prepend:
        hooks.move_to_end(handle.id, last=False)
    return handle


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
