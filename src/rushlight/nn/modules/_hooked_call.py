"""A call of a module that has hooks."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rushlight._autograd.graph import Node
from rushlight._core.tensor import Tensor
from rushlight.autograd.function import Function
from rushlight.autograd.grad_mode import is_grad_enabled
from rushlight.nn.modules._global_hooks import Hook, Registered, registered

if TYPE_CHECKING:
    from rushlight.nn.modules.module import Module

_Grads = tuple[Tensor | None, ...]
_Relay = Callable[[_Grads], _Grads]


def call_with_hooks(module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    result, pending = None, None

    def run_forward_hook(hook: Registered) -> Any:
        replaced = hook.function(module, *((args, kwargs) if hook.with_kwargs else (args,)), result)
        return result if replaced is None else replaced

    try:
        backward = _BackwardHooks(module)
        for hook in _forward_pre_hooks(module):
            args, kwargs = _run_pre_hook(hook, module, args, kwargs)
        args = backward.watch_inputs(args)
        result = module.forward(*args, **kwargs)
        pending = iter(_forward_hooks(module))
        for hook in pending:
            result = run_forward_hook(hook)
    except Exception:
        for hook in pending or _forward_hooks(module):
            try:
                result = run_forward_hook(hook) if hook.always_call else result
            except Exception as error:
                warnings.warn(f"an always_call hook raised {error!r} while another error was passing", stacklevel=3)
        raise
    return backward.watch_result(result)


def _forward_pre_hooks(module: Module) -> list[Registered]:
    table, with_kwargs = "_forward_pre_hooks", module._forward_pre_hooks_with_kwargs
    own = (Registered(table, hook, key in with_kwargs) for key, hook in module._forward_pre_hooks.items())
    return [*registered(table), *own]


def _forward_hooks(module: Module) -> list[Registered]:
    table, with_kwargs, always = (
        "_forward_hooks",
        module._forward_hooks_with_kwargs,
        module._forward_hooks_always_called,
    )
    own = (Registered(table, hook, key in with_kwargs, key in always) for key, hook in module._forward_hooks.items())
    return [*registered(table), *own]


def _run_pre_hook(hook: Registered, module: Module, args: Any, kwargs: Any) -> tuple[Any, Any]:
    replaced = hook.function(module, args, kwargs) if hook.with_kwargs else hook.function(module, args)
    if replaced is None:
        return args, kwargs
    if not hook.with_kwargs:
        return replaced if isinstance(replaced, tuple) else (replaced,), kwargs
    if not (isinstance(replaced, tuple) and len(replaced) == 2):
        raise RuntimeError(f"a forward pre-hook must return None or (args, kwargs), not {replaced!r}")
    return replaced


class BackwardHookFunction(Function):
    """The identity. Its node is where all the gradients of a module's inputs, or of its outputs, meet.

    They pass through `relay`, with zeros for those that are missing.
    """

    @staticmethod
    def forward(relay: _Relay, *tensors: Any) -> Any:
        return tensors

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.relay, *tensors = inputs
        ctx.mark_non_differentiable(*(each for each in tensors if not each.requires_grad))

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return None, *ctx.relay(grads)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return tangents[1:]


class _Junction:
    """Where the tensors among some values are, so that hooks see a gradient, or None, for each value."""

    def __init__(self, values: Sequence[Any]) -> None:
        self.count = len(values)
        self.places = [place for place, value in enumerate(values) if isinstance(value, Tensor)]
        self.is_recorded = is_grad_enabled() and any(values[place].requires_grad for place in self.places)

    def join(self, values: Sequence[Any], relay: _Relay = tuple) -> tuple[tuple[Any, ...], Node]:
        tensors = BackwardHookFunction.apply(relay, *self.gather(values))
        return self.spread(tensors, values), next(each.grad_fn for each in tensors if each.requires_grad)

    def gather(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(values[place] for place in self.places)

    def spread(self, tensors: Sequence[Any], others: Sequence[Any] | None = None) -> tuple[Any, ...]:
        values = list(others or [None] * self.count)
        for place, tensor in zip(self.places, tensors, strict=True):
            values[place] = tensor
        return tuple(values)


class _BackwardHooks:
    """The backward hooks of one call. Nodes hold it, so it holds no tensor of the forward pass."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._before = [hook.function for hook in registered("_backward_pre_hooks")]
        self._before += module._backward_pre_hooks.values()
        after = [(hook.function, hook.is_full) for hook in registered("_backward_hooks")]
        after += [(hook, bool(module._is_full_backward_hook)) for hook in module._backward_hooks.values()]
        self._after = [hook for hook, is_full in after if is_full]
        self._on_last_node = [hook for hook, is_full in after if not is_full]
        self._grad_outputs: _Grads | None = None

    def watch_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        if self._after:
            self._inputs = _Junction(args)
            if self._inputs.is_recorded:
                args, _ = self._inputs.join(args, self._reached_inputs)
        return args

    def watch_result(self, result: Any) -> Any:
        if self._on_last_node:
            self._watch_last_node(result)
        if not (self._before or self._after):
            return result
        if not isinstance(result, Tensor | tuple):
            kind = type(result).__name__
            warnings.warn(f"backward hooks need a tensor or a tuple as output, but got a {kind}", stacklevel=4)
            return result
        values = result if isinstance(result, tuple) else (result,)
        self._outputs = _Junction(values)
        if not self._outputs.is_recorded:
            return result
        values, node = self._outputs.join(values)
        node.register_prehook(self._reached_outputs)
        return values[0] if isinstance(result, Tensor) else getattr(result, "_make", type(result))(values)

    def _watch_last_node(self, result: Any) -> None:
        while not isinstance(result, Tensor):
            is_mapping = isinstance(result, Mapping)
            result = next(each for each in result.values() if isinstance(each, Tensor)) if is_mapping else result[0]
        if (node := result.grad_fn) is not None:
            message = "a backward hook that is not full sees only a module's last operator; register a full one"
            warnings.warn(message, FutureWarning, stacklevel=5)
            for hook in self._on_last_node:
                node.register_hook(functools.partial(hook, self._module))

    def _reached_outputs(self, grads: _Grads) -> _Grads:
        self._grad_outputs = grads = self._through(self._before, self._outputs.spread(grads))
        if self._after and not self._inputs.is_recorded:  # the pass will never reach them
            replaced = self._through(self._after, (None,) * self._inputs.count, grads)
            self._grad_outputs = None
            if any(grad is not None for grad in replaced):
                raise RuntimeError("a backward hook returned a gradient, but no input of the module requires one")
        return self._outputs.gather(grads)

    def _reached_inputs(self, grads: _Grads) -> _Grads:
        grad_outputs, self._grad_outputs = self._grad_outputs, None
        if grad_outputs is None:  # a higher derivative, which came by another way than the outputs
            return grads
        return self._inputs.gather(self._through(self._after, self._inputs.spread(grads), grad_outputs))

    def _through(self, hooks: list[Hook], grads: _Grads, *more: _Grads) -> _Grads:
        for hook in hooks:
            if (replaced := hook(self._module, grads, *more)) is not None:
                if len(replaced) != len(grads):
                    raise RuntimeError(f"a backward hook returned {len(replaced)} gradients; expected {len(grads)}")
                grads = tuple(replaced)
        return grads
