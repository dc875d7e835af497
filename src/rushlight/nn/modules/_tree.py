"""A module's members, and the tree that its children make."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self, cast

from rushlight._core.tensor import Tensor
from rushlight.nn.modules._global_hooks import global_hooks, registered
from rushlight.nn.parameter import Parameter

if TYPE_CHECKING:
    from rushlight.nn.modules.module import Module

REGISTRIES = ("_parameters", "_buffers", "_modules")


class Tree:
    """Members live in the three registries alone, so code that edits those directly is obeyed."""

    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _non_persistent_buffers_set: set[str]
    if TYPE_CHECKING:  # The name `Module` is not here at run time.
        _modules: dict[str, Module | None]

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. None keeps its place, but is not listed."""
        _check_name(self, "_parameters", name)
        if isinstance(param, Parameter) and not param.is_leaf:
            raise ValueError(f"cannot assign a non-leaf tensor to the parameter {name!r}; compute it in forward()")
        store(self, "_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add state that is not trained. Unless `persistent`, it is left out of the state dict."""
        _check_name(self, "_buffers", name)
        store(self, "_buffers", name, tensor)
        (self._non_persistent_buffers_set.discard if persistent else self._non_persistent_buffers_set.add)(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a child."""
        _check_name(self, "_modules", name)
        store(self, "_modules", name, module)

    def register_module(self, name: str, module: Module | None) -> None:
        """Another name for `add_module`."""
        self.add_module(name, module)

    def __getattr__(self, name: str) -> Any:
        state = self.__dict__
        for registry in REGISTRIES:
            if registry in state and name in state[registry]:
                return state[registry][name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        state, current = self.__dict__, None
        for registry in REGISTRIES:
            if registry in state and name in state[registry]:
                current = registry
        if current is None and not isinstance(value, (Tensor, Tree)):
            return super().__setattr__(name, value)

        is_buffer = isinstance(value, Tensor) and getattr(value, "_is_buffer", False)
        if isinstance(value, Parameter) or current == "_parameters":
            home = "_parameters"
        elif isinstance(value, Tree) or current == "_modules":
            home = "_modules"
        elif is_buffer or current == "_buffers":
            home = "_buffers"
        else:
            return super().__setattr__(name, value)
        if home != current and (current or name in state):
            Tree.__delattr__(self, name)

        if home == "_parameters":
            return self.register_parameter(name, value)
        if home == "_modules":
            return store(self, home, name, value)
        persistent = value.persistent if is_buffer else name not in self._non_persistent_buffers_set
        return self.register_buffer(name, value, persistent)

    def __delattr__(self, name: str) -> None:
        for registry in REGISTRIES:
            if name in vars(self).get(registry, ()):
                del vars(self)[registry][name]
                return self._non_persistent_buffers_set.discard(name)
        return super().__delattr__(name)

    def __dir__(self) -> list[str]:
        names = {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())

    # Walking. A member that appears twice, as a tied weight does, is given once unless `remove_duplicate` is off.

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The modules directly under this one, with their names."""
        return _distinct(self._modules.items())

    def children(self) -> Iterator[Module]:
        """The modules directly under this one."""
        return (child for _, child in self.named_children())

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all its descendants, with their dotted names."""
        module, memo = cast("Module", self), set() if memo is None else memo
        if module not in memo:
            if remove_duplicate:
                memo.add(module)
            yield prefix, module
            for name, child in self._modules.items():
                if child is not None:
                    yield from child.named_modules(memo, _joined(prefix, name), remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """This module and all its descendants."""
        named = self.named_modules() if remove_duplicate else self.named_modules(remove_duplicate=False)
        return (module for _, module in named)

    def _named_members(
        self,
        get_members_fn: Callable[[Any], Iterable[tuple[str, Any]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        owners = self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
        members = ((_joined(path, name), member) for path, owner in owners for name, member in get_members_fn(owner))
        return _distinct(members) if remove_duplicate else (pair for pair in members if pair[1] is not None)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters, with their dotted names."""
        return self._named_members(lambda owner: owner._parameters.items(), prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The tensors to train: this module's own, and with `recurse` those of its descendants."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers, with their dotted names."""
        return self._named_members(lambda owner: owner._buffers.items(), prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The state that is not trained: this module's own, and with `recurse` that of its descendants."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every descendant, children first, and then on this module."""
        for child in self.children():
            child.apply(fn)
        fn(cast("Module", self))
        return self

    # Members by dotted name.

    def get_submodule(self, target: str) -> Module:
        """The descendant with this dotted name. The empty name is this module's."""
        module = self
        for name in target.split(".") if target else ():
            module = getattr(module, name)
            if not isinstance(module, Tree):
                raise AttributeError(f"{name!r} in {target!r} is not a Module")
        return cast("Module", module)

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Put `module` at this dotted name. If `strict`, one must be there already."""
        if not target or not isinstance(module, Tree):
            raise ValueError(
                f"set_submodule(): expected a name and a Module, but got {target!r} and a {type(module).__name__}"
            )
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            self.get_submodule(target)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter with this dotted name."""
        path, _, name = target.rpartition(".")
        if not isinstance(parameter := getattr(self.get_submodule(path), name), Parameter):
            raise AttributeError(f"{target!r} is not a parameter of {type(self).__name__}")
        return parameter

    def get_buffer(self, target: str) -> Tensor:
        """The buffer with this dotted name."""
        path, _, name = target.rpartition(".")
        if name not in (buffers := self.get_submodule(path)._buffers):
            raise AttributeError(f"{target!r} is not a buffer of {type(self).__name__}")
        return cast("Tensor", buffers[name])


_KINDS = {"_parameters": (Parameter, "Parameter"), "_buffers": (Tensor, "Tensor"), "_modules": (Tree, "Module")}


# These are no methods, since a subclass may well have an attribute of the same name.


def _registry(module: Tree, registry: str, name: str) -> dict[str, Any]:
    if registry not in vars(module):
        raise AttributeError(f"cannot assign {name!r} before Module.__init__() is called")
    members: dict[str, Any] = vars(module)[registry]
    return members


def _check_name(module: Tree, registry: str, name: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"expected a member's name to be a string, but got {type(name).__name__}")
    if not name or "." in name:
        raise KeyError(f"a member's name can neither be empty nor have a '.', but got {name!r}")
    if name not in _registry(module, registry, name) and hasattr(module, name):
        raise KeyError(f"attribute {name!r} already exists")


def store(module: Tree, registry: str, name: str, member: Any) -> None:
    kind, noun = _KINDS[registry]
    if not (member is None or isinstance(member, kind)):
        raise TypeError(f"cannot assign a {type(member).__name__} to {name!r}: expected a {noun} or None")
    members = _registry(module, registry, name)
    if global_hooks and not (member is None and kind is Parameter):
        for hook in registered(registry):
            if (replaced := hook.function(module, name, member)) is not None:
                member = replaced
    members[name] = member


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _distinct(members: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = {id(None): None}  # the members are held, or one that the caller drops could pass its id on
    for name, member in members:
        if id(member) not in seen:
            seen[id(member)] = member
            yield name, member
