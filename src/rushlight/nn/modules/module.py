"""The base class of layers and models. Its members, state and conversions have a file each."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Self

from rushlight._api.gradients import clear_gradients
from rushlight._autograd.graph import RemovableHandle, add_hook
from rushlight.nn.modules._conversion import Convertible
from rushlight.nn.modules._global_hooks import (
    Hook,
    check_one_kind,
    global_hooks,
    register_module_backward_hook,
    register_module_buffer_registration_hook,
    register_module_forward_hook,
    register_module_forward_pre_hook,
    register_module_full_backward_hook,
    register_module_full_backward_pre_hook,
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from rushlight.nn.modules._old_pickles import add_missing_attributes
from rushlight.nn.modules._state import (  # noqa: F401  (Libraries and pickles find these here.)
    _EXTRA_STATE_KEY_SUFFIX,
    Stateful,
    _IncompatibleKeys,
    _WrappedHook,
)
from rushlight.nn.modules._tree import REGISTRIES

__all__ = [
    "Module",
    "register_module_backward_hook",
    "register_module_buffer_registration_hook",
    "register_module_forward_hook",
    "register_module_forward_pre_hook",
    "register_module_full_backward_hook",
    "register_module_full_backward_pre_hook",
    "register_module_module_registration_hook",
    "register_module_parameter_registration_hook",
]

# Note [Pickled modules]
# A pickled module is the path of its class and its `__dict__`. Either library loads the other's, so each
# module here has PyTorch's path, and PyTorch's attributes with the same kinds of value, and no others.
_HOOK_TABLES = (
    "_backward_pre_hooks",
    "_backward_hooks",
    "_forward_hooks",
    "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called",
    "_forward_pre_hooks",
    "_forward_pre_hooks_with_kwargs",
    "_state_dict_hooks",
    "_state_dict_pre_hooks",
    "_load_state_dict_pre_hooks",
    "_load_state_dict_post_hooks",
)


def _blank_state() -> dict[str, Any]:
    state: dict[str, Any] = {"training": True, "_non_persistent_buffers_set": set(), "_is_full_backward_hook": None}
    return state | {name: {} for name in REGISTRIES} | {name: OrderedDict() for name in _HOOK_TABLES}


def _call_with_hooks(module: Module, /, *args: Any, **kwargs: Any) -> Any:
    from rushlight.nn.modules._hooked_call import call_with_hooks

    return call_with_hooks(module, args, kwargs)


class Module(Stateful, Convertible):
    """A function with state. Assign parameters and other modules as attributes, and define `forward`."""

    call_super_init = False  # whether `__init__` goes on to the other bases of a subclass

    _global_hooks = global_hooks  # The guards of a traced function find them here.

    training: bool
    _forward_pre_hooks: OrderedDict[int, Hook]
    _forward_pre_hooks_with_kwargs: OrderedDict[int, bool]
    _forward_hooks: OrderedDict[int, Hook]
    _forward_hooks_with_kwargs: OrderedDict[int, bool]
    _forward_hooks_always_called: OrderedDict[int, bool]
    _backward_pre_hooks: OrderedDict[int, Hook]
    _backward_hooks: OrderedDict[int, Hook]
    _is_full_backward_hook: bool | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        vars(self).update(_blank_state())
        if self.call_super_init:
            super().__init__(*args, **kwargs)
        elif args or kwargs:
            raise TypeError(f"{type(self).__name__}() takes no arguments, but got {[*args, *kwargs]}")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled_call"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_blank_state() | state)  # an old pickle lacks the newer kinds of hook
        add_missing_attributes(self)

    # Calling.

    def _forward_unimplemented(self, *input: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f'Module [{type(self).__name__}] is missing the required "forward" function')

    forward: Callable[..., Any] = _forward_unimplemented

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        state = self.__dict__  # quicker to search than the attributes of a class that has `__getattr__`
        try:
            has_hooks = (
                state["_forward_hooks"]
                or state["_forward_pre_hooks"]
                or state["_backward_hooks"]
                or state["_backward_pre_hooks"]
                or global_hooks
                or "_compiled_call" in state
            )
        except KeyError:
            raise AttributeError(f"{type(self).__name__} was called before Module.__init__() was") from None
        if not has_hooks:
            return self.forward(*args, **kwargs)
        return state.get("_compiled_call", _call_with_hooks)(self, *args, **kwargs)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """From now on call the module as `rushlight.compile` would. A copy or a pickle of it is not compiled."""
        from rushlight import compiler

        vars(self)["_compiled_call"] = compiler.compile(_call_with_hooks, *args, **kwargs)

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args)` before each forward pass. It may return other arguments.

        With `with_kwargs` it is `hook(module, args, kwargs)`, and may return the pair.
        """
        options = [self._forward_pre_hooks_with_kwargs] if with_kwargs else []
        return add_hook(self._forward_pre_hooks, hook, *options, prepend=prepend)

    def register_forward_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args, output)` after each forward pass. It may return another output.

        With `with_kwargs`, those come after `args`. With `always_call`, it runs even if the pass raises.
        """
        options = [self._forward_hooks_with_kwargs] if with_kwargs else []
        if always_call:
            options.append(self._forward_hooks_always_called)
        return add_hook(self._forward_hooks, hook, *options, prepend=prepend)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_output)` once the outputs' gradients are known. It may return others."""
        return add_hook(self._backward_pre_hooks, hook, prepend=prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` once the positional inputs' gradients are known.

        It may return another `grad_input`.
        """
        return self._add_backward_hook(hook, prepend, is_full=True)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        """The older kind of `register_full_backward_hook`, whose `grad_input` is only that of the last operator."""
        return self._add_backward_hook(hook, prepend=False, is_full=False)

    def _add_backward_hook(self, hook: Hook, prepend: bool, is_full: bool) -> RemovableHandle:
        check_one_kind(is_full, self._is_full_backward_hook)
        self._is_full_backward_hook = is_full
        return add_hook(self._backward_hooks, hook, prepend=prepend)

    # Training.

    def train(self, mode: bool = True) -> Self:
        """Put this module and its descendants in training mode, or with False in evaluation mode."""
        if not isinstance(mode, bool):
            raise ValueError(f"train(): expected a bool, but got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """`train(False)`."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze, or unfreeze, every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's gradient, or fill it with zeros."""
        clear_gradients(self.parameters(), set_to_none)

    # Printing.

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """What to print about this module, beside its children."""
        return ""

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr() or "", self._child_lines()
        if "\n" not in extra and not children:
            return f"{self._get_name()}({extra})"
        body = "\n".join([extra, *children] if extra else children).replace("\n", "\n  ")
        return f"{self._get_name()}(\n  {body}\n)"
