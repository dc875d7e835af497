"""The base class of layers and models."""

from __future__ import annotations

import builtins
import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self, cast

from rushlight._api.gradients import clear_gradients
from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd._graph import RemovableHandle
from rushlight.autograd.grad_mode import no_grad
from rushlight.nn.parameter import Parameter

_REGISTRIES = ("_parameters", "_buffers", "_modules")


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        return (
            f"_IncompatibleKeys(missing_keys={self[0]}, unexpected_keys={self[1]})"
            if any(self)
            else "<All keys matched successfully>"
        )


class _Hook(NamedTuple):
    function: Callable[..., Any]
    with_kwargs: bool


class Module:
    """A function with state. Assign parameters and other modules as attributes, and define `forward`."""

    training: bool
    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Module | None]
    _non_persistent_buffers_set: set[str]
    _forward_pre_hooks: dict[int, _Hook]
    _forward_hooks: dict[int, _Hook]

    def __init__(self) -> None:
        vars(self).update({name: {} for name in (*_REGISTRIES, "_forward_pre_hooks", "_forward_hooks")})
        vars(self).update(training=True, _non_persistent_buffers_set=set())

    def _forward_unimplemented(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f'Module [{type(self).__name__}] is missing the required "forward" function')

    forward: Callable[..., Any] = _forward_unimplemented

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not (self._forward_pre_hooks or self._forward_hooks):
            return self.forward(*args, **kwargs)
        for hook in tuple(self._forward_pre_hooks.values()):
            if hook.with_kwargs:
                if (replaced := hook.function(self, args, kwargs)) is not None:
                    if not (isinstance(replaced, tuple) and len(replaced) == 2):
                        raise RuntimeError(f"a forward pre-hook must return None or (args, kwargs), not {replaced!r}")
                    args, kwargs = replaced
            elif (replaced := hook.function(self, args)) is not None:
                args = replaced if isinstance(replaced, tuple) else (replaced,)
        result = self.forward(*args, **kwargs)
        for hook in tuple(self._forward_hooks.values()):
            inputs = (args, kwargs) if hook.with_kwargs else (args,)
            if (replaced := hook.function(self, *inputs, result)) is not None:
                result = replaced
        return result

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args)` before each forward pass. It may return other arguments."""
        return _add_hook(self._forward_pre_hooks, _Hook(hook, with_kwargs), prepend)

    def register_forward_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args, output)` after each forward pass. It may return another output."""
        return _add_hook(self._forward_hooks, _Hook(hook, with_kwargs), prepend)

    # Members. They live in the three registries alone, so code that edits those directly is obeyed.

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. None keeps its place, but is not listed."""
        self._register("_parameters", name, param, Parameter)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add state that is not trained. Unless `persistent`, it is left out of the state dict."""
        self._register("_buffers", name, tensor, Tensor)
        (self._non_persistent_buffers_set.discard if persistent else self._non_persistent_buffers_set.add)(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a child."""
        self._register("_modules", name, module, Module)

    register_module = add_module

    def _register(self, registry: str, name: str, member: Any, kind: builtins.type) -> None:
        if registry not in vars(self):
            raise AttributeError(f"cannot assign {name!r} before Module.__init__() is called")
        if not isinstance(name, str) or not (member is None or isinstance(member, kind)):
            raise TypeError(f"cannot assign a {type(member).__name__} to {name!r}: expected a {kind.__name__} or None")
        if not name or "." in name or (name not in vars(self)[registry] and hasattr(self, name)):
            raise KeyError(f"{name!r} is empty, has a '.', or is an attribute already")
        vars(self)[registry][name] = member

    def __getattr__(self, name: str) -> Any:
        state = self.__dict__
        for registry in _REGISTRIES:
            if registry in state and name in state[registry]:
                return state[registry][name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        state = vars(self)
        current = next((registry for registry in _REGISTRIES if name in state.get(registry, ())), None)
        is_module = isinstance(value, Module) and current != "_parameters"
        registry = "_parameters" if isinstance(value, Parameter) else "_modules" if is_module else current
        if registry is None:
            return object.__setattr__(self, name, value)
        if registry != current and (current or name in state):
            delattr(self, name)
        return self._register(
            registry, name, value, {"_parameters": Parameter, "_modules": Module}.get(registry, Tensor)
        )

    def __delattr__(self, name: str) -> None:
        for registry in _REGISTRIES:
            if name in vars(self).get(registry, ()):
                del vars(self)[registry][name]
                return self._non_persistent_buffers_set.discard(name)
        return object.__delattr__(self, name)

    def __dir__(self) -> list[str]:
        return sorted(
            name
            for name in {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
            if not name[0].isdigit()
        )

    # Walking the tree. A member that appears twice is given once.

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return _distinct(iter(self._modules.items()))

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all its descendants, with their dotted names."""
        memo = set() if memo is None else memo
        if self not in memo:
            if remove_duplicate:
                memo.add(self)
            yield prefix, self
            for name, child in self._modules.items():
                if child is not None:
                    yield from child.named_modules(memo, _joined(prefix, name), remove_duplicate)

    def modules(self) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    def _members(self, registry: str, prefix: str, recurse: bool, remove_duplicate: bool) -> Iterator[tuple[str, Any]]:
        owners = self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
        members = (
            (_joined(path, name), member) for path, owner in owners for name, member in vars(owner)[registry].items()
        )
        return _distinct(members) if remove_duplicate else (pair for pair in members if pair[1] is not None)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        return self._members("_parameters", prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return self._members("_buffers", prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def get_submodule(self, target: str) -> Module:
        """The descendant with this dotted name."""
        module = self
        for name in target.split(".") if target else ():
            module = getattr(module, name)
            if not isinstance(module, Module):
                raise AttributeError(f"{name!r} in {target!r} is not a Module")
        return module

    def _get_member(self, registry: str, target: str) -> Any:
        path, _, name = target.rpartition(".")
        members = vars(self.get_submodule(path))[registry]
        if name not in members:
            raise AttributeError(f"{target!r} is not among the {registry[1:]} of {type(self).__name__}")
        return members[name]

    def get_parameter(self, target: str) -> Parameter:
        """The parameter with this dotted name."""
        return cast("Parameter", self._get_member("_parameters", target))

    def get_buffer(self, target: str) -> Tensor:
        """The buffer with this dotted name."""
        return cast("Tensor", self._get_member("_buffers", target))

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every descendant, children first, and then on this module."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Modes and conversions.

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

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Convert every tensor. Parameters stay the same objects, so optimizers and ties still hold."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        with no_grad():
            for parameter in self.parameters(recurse=False):
                grad = parameter.grad
                parameter.data = fn(parameter)
                if grad is not None:
                    grad.data = fn(grad)
        self._buffers.update({name: fn(buffer) for name, buffer in self._buffers.items() if buffer is not None})
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Move or convert the parameters and buffers, as `Tensor.to` would. Integer buffers keep their dtype."""
        memory_format = kwargs.pop("memory_format", None)

        def convert(tensor: Tensor) -> Tensor:
            target = tensor.new_empty(0).to(*args, **kwargs)
            if not target._layout.is_differentiable and target.dtype is not tensor.dtype:
                raise TypeError(f"Module.to(): expected a floating-point or complex dtype, but got {target.dtype}")
            dtype = target.dtype if tensor._layout.is_differentiable else None
            return tensor.to(target.device, dtype, memory_format=memory_format if tensor.ndim in (4, 5) else None)

        return self._apply(convert)

    def to_empty(self, *, device: Any, recurse: bool = True) -> Self:
        """Give the parameters and buffers uninitialised memory on `device`, as a model made on "meta" needs."""
        return self._apply(lambda tensor: aten.empty_like(tensor, device=device), recurse)

    def _to_floating(self, dtype: dtypes.dtype) -> Self:
        return self._apply(lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)

    def type(self, dst_type: Any) -> Self:
        """Convert every parameter and buffer, integer ones too."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def cpu(self) -> Self:
        return self.to("cpu")

    def float(self) -> Self:
        return self._to_floating(dtypes.float32)

    def double(self) -> Self:
        return self._to_floating(dtypes.float64)

    def half(self) -> Self:
        return self._to_floating(dtypes.float16)

    def bfloat16(self) -> Self:
        return self._to_floating(dtypes.bfloat16)

    # State.

    def _own_state(self) -> Iterator[tuple[str, Tensor]]:
        members = itertools.chain(self._parameters.items(), self._buffers.items())
        return (
            (name, each) for name, each in members if each is not None and name not in self._non_persistent_buffers_set
        )

    def state_dict(
        self, *, destination: dict[str, Any] | None = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """The parameters and persistent buffers by dotted name. They share memory with the module's own."""
        state: dict[str, Any] = OrderedDict() if destination is None else destination
        state.update({prefix + name: each if keep_vars else each.detach() for name, each in self._own_state()})
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copy in what `state_dict` gave, or with `assign` take its tensors. If any does not fit, nothing changes."""
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"load_state_dict(): expected a dict-like state, but got {type(state_dict).__name__}")
        own = self.state_dict(keep_vars=True)
        keys = _IncompatibleKeys(
            [key for key in own if key not in state_dict], [key for key in state_dict if key not in own]
        )
        faults = [
            f"{kind} key(s) in state_dict: {', '.join(map(repr, names))}"
            for kind, names in zip(("Missing", "Unexpected"), keys, strict=True)
            if names and strict
        ]
        shared = [(key, tensor, state_dict[key]) for key, tensor in own.items() if key in state_dict]
        for key, tensor, value in shared:
            if not isinstance(value, Tensor) or value.shape != tensor.shape:
                got = list(value.shape) if isinstance(value, Tensor) else type(value).__name__
                faults.append(
                    f"size mismatch for {key}: expected a tensor of shape {list(tensor.shape)}, but got {got}"
                )
        if faults:
            raise RuntimeError("\n\t".join([f"Error(s) in loading state_dict for {type(self).__name__}:", *faults]))
        if assign:
            members = {key: _standing_in_for(tensor, value) for key, tensor, value in shared}
            for key, member in members.items():
                path, _, name = key.rpartition(".")
                setattr(self.get_submodule(path), name, member)
        else:
            with no_grad():
                for _, tensor, value in shared:
                    tensor.copy_(value)
        return keys

    # Printing.

    def extra_repr(self) -> str:
        """What to print about this module, beside its children."""
        return ""

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr().splitlines(), self._child_lines()
        if len(extra) <= 1 and not children:
            return f"{type(self).__name__}({''.join(extra)})"
        body = "\n".join([*extra, *children]).replace("\n", "\n  ")
        return f"{type(self).__name__}(\n  {body}\n)"


def _add_hook(hooks: dict[int, _Hook], hook: _Hook, prepend: bool) -> RemovableHandle:
    earlier = list(hooks) if prepend else []
    handle = RemovableHandle(hooks, hook)
    for key in earlier:
        hooks[key] = hooks.pop(key)
    return handle


def _standing_in_for(member: Tensor, value: Tensor) -> Tensor:
    if not isinstance(member, Parameter):
        return value
    wanted = member.requires_grad
    return value.requires_grad_(wanted) if isinstance(value, Parameter) else Parameter(value, wanted)


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _distinct(members: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = {id(None)}
    for name, member in members:
        if id(member) not in seen:
            seen.add(id(member))
            yield name, member
