"""A module's state dict: making one, and loading one."""

from __future__ import annotations

import contextlib
import warnings
import weakref
from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from rushlight._autograd.graph import RemovableHandle, add_hook
from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import no_grad
from rushlight.nn.modules._global_hooks import Hook
from rushlight.nn.modules._tree import Tree
from rushlight.nn.parameter import Parameter, is_lazy

_EXTRA_STATE_KEY_SUFFIX = "_extra_state"

# What `load_state_dict` tells each module through its metadata.
_ASSIGN, _CHECK_ONLY = "assign_to_params_buffers", "check_only"


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


_IncompatibleKeys.__module__ = "rushlight.nn.modules.module"  # where PyTorch's pickles have it


class _WrappedHook:
    """A hook that may be called with its module first. It holds that weakly, since the module holds it."""

    __module__ = "rushlight.nn.modules.module"  # where PyTorch's pickles have it

    def __init__(self, hook: Hook, module: Stateful | None = None) -> None:
        self.__setstate__({"hook": hook, "with_module": module is not None, "module": module})

    def __call__(self, *args: Any) -> Any:
        return self.hook(self.module(), *args) if self.with_module else self.hook(*args)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "module": self.module()} if self.with_module else vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.hook, self.with_module = state["hook"], state["with_module"]
        if self.with_module:
            self.module = weakref.ref(state["module"])


class Stateful(Tree):
    _version = 1  # saved in the state dict's `_metadata`, so that a later class can tell an older layout

    _state_dict_pre_hooks: OrderedDict[int, Hook]
    _state_dict_hooks: OrderedDict[int, Hook]
    _load_state_dict_pre_hooks: OrderedDict[int, Hook]
    _load_state_dict_post_hooks: OrderedDict[int, Hook]

    def get_extra_state(self) -> Any:
        """Override it, with `set_extra_state`, to keep any picklable object in the state dict."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state()")

    def set_extra_state(self, state: Any) -> None:
        """Override it to take back what `get_extra_state` gave."""
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state()")

    def _persistent_tensors(self) -> dict[str, Tensor]:
        members = (*self._parameters.items(), *self._buffers.items())
        return {name: each for name, each in members if not (each is None or name in self._non_persistent_buffers_set)}

    # Saving.

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, prefix, keep_vars)` before this module's state is collected."""
        return add_hook(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, state_dict, prefix, local_metadata)` afterwards. It may edit the state in place."""
        with contextlib.suppress(AttributeError):
            hook._from_public_api = True  # type: ignore[attr-defined]
        return add_hook(self._state_dict_hooks, hook)

    def _register_state_dict_hook(self, hook: Hook) -> RemovableHandle:
        """The older kind of post-hook, which may also return another state dict."""
        return add_hook(self._state_dict_hooks, hook)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        """Add this module's own state, without its children's. Subclasses may override it."""
        for name, tensor in self._persistent_tensors().items():
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
        if _overrides(self, "get_extra_state"):
            destination[prefix + _EXTRA_STATE_KEY_SUFFIX] = self.get_extra_state()

    def state_dict(
        self, *args: Any, destination: dict[str, Any] | None = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """The parameters and persistent buffers by dotted name. They share memory with the module's own."""
        if args:  # the same three, by position
            defaults: tuple[Any, ...] = (destination, prefix, keep_vars)
            destination, prefix, keep_vars = args + defaults[len(args) :]
        state: Any = destination
        if state is None:
            state = OrderedDict()
            state._metadata = OrderedDict()
        metadata = {"version": self._version}
        if hasattr(state, "_metadata"):
            state._metadata[prefix[:-1]] = metadata

        for hook in tuple(self._state_dict_pre_hooks.values()):
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(state, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        for hook in tuple(self._state_dict_hooks.values()):
            if (replaced := hook(self, state, prefix, metadata)) is not None:
                if getattr(hook, "_from_public_api", False):
                    raise RuntimeError("a state_dict post-hook must edit the state in place, and return None")
                state = replaced
        return state  # type: ignore[no-any-return]

    # Loading.

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, ...)`, with the arguments of `_load_from_state_dict`, before this module is loaded."""
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def _register_load_state_dict_pre_hook(self, hook: Hook, with_module: bool = False) -> RemovableHandle:
        return add_hook(self._load_state_dict_pre_hooks, _WrappedHook(hook, self if with_module else None))

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, incompatible_keys)` after this module is loaded. It may edit the two lists of keys."""
        return add_hook(self._load_state_dict_post_hooks, hook)

    def _upgrade_state(self, state_dict: dict[str, Any], prefix: str, version: int | None) -> None:
        """Bring the state that an older `_version` saved up to date, and leave the module as it is."""

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Load this module's own state, without its children's, and add to the lists. Subclasses may override it."""
        self._upgrade_state(state_dict, prefix, local_metadata.get("version"))
        for hook in tuple(self._load_state_dict_pre_hooks.values()):
            hook(state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)

        own: dict[str, Any] = self._persistent_tensors()
        if _overrides(self, "set_extra_state"):
            own[_EXTRA_STATE_KEY_SUFFIX] = None
        for name, tensor in own.items():
            key = prefix + name
            if key not in state_dict:
                missing_keys += [key] if strict else []
            elif tensor is not None and (fault := _misfit(tensor, state_dict[key], _ASSIGN in local_metadata)):
                error_msgs.append(fault.format(key))
            elif _CHECK_ONLY in local_metadata:
                continue
            elif tensor is None:
                self.set_extra_state(state_dict[key])
            elif local_metadata.get(_ASSIGN):
                setattr(self, name, _standing_in_for(tensor, state_dict[key]))
            else:
                _copy_into(tensor, state_dict[key], key)

        for key in state_dict if strict else ():
            name, dot, _ = key[len(prefix) :].partition(".")
            if key.startswith(prefix) and name not in (self._modules if dot else own):
                unexpected_keys.append(key)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copy in what `state_dict` gave, or with `assign` take its tensors. If `strict`, the keys must all match.

        If the state does not fit, nothing changes. That cannot be known beforehand if a module has load hooks or its
        own `_load_from_state_dict`: then what fits is loaded before the error is raised.
        """
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"load_state_dict(): expected a dict-like state, but got {type(state_dict).__name__}")
        options = {_ASSIGN: True} if assign else {}
        if not any(module._loads_in_its_own_way() for module in self.modules()):
            _load(self, state_dict, strict, {**options, _CHECK_ONLY: True})
        return _load(self, state_dict, strict, options)

    def _loads_in_its_own_way(self) -> bool:
        has_hooks = self._load_state_dict_pre_hooks or self._load_state_dict_post_hooks
        return bool(has_hooks) or _overrides(self, "_load_from_state_dict")


def _overrides(module: Stateful, method: str) -> bool:
    return method in vars(module) or getattr(type(module), method) is not getattr(Stateful, method)


def _load(root: Stateful, state_dict: Mapping[str, Any], strict: bool, options: dict[str, bool]) -> _IncompatibleKeys:
    keys, faults = _IncompatibleKeys([], []), list[str]()
    metadata = getattr(state_dict, "_metadata", None) or {}

    def visit(module: Stateful, state: dict[str, Any], prefix: str) -> None:
        module._load_from_state_dict(state, prefix, {**metadata.get(prefix[:-1], {}), **options}, True, *keys, faults)
        parts: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in state.items():
            name, dot, _ = key[len(prefix) :].partition(".")
            if dot and key.startswith(prefix):
                parts[name][key] = value
        for name, child in module._modules.items():
            if child is not None:
                visit(child, parts[name], f"{prefix}{name}.")
        for hook in tuple(module._load_state_dict_post_hooks.values()):
            if hook(module, keys) is not None:
                raise AssertionError("a load_state_dict post-hook must edit the keys in place, and return None")

    copied: Any = OrderedDict(state_dict)  # for hooks to edit
    copied._metadata = metadata
    visit(root, copied, "")
    mismatches = [
        kind + " key(s) in state_dict: " + ", ".join(f'"{name}"' for name in names) + "."
        for kind, names in zip(("Missing", "Unexpected"), keys, strict=True)
        if names and strict
    ]
    if mismatches or faults:
        heading = f"Error(s) in loading state_dict for {type(root).__name__}:"
        raise RuntimeError("\n\t".join([heading, *mismatches, *faults]))
    return keys


def _misfit(member: Tensor, value: object, assigns: bool) -> str | None:
    """Why `value` cannot be loaded into `member`, with a field for its key."""
    if not isinstance(value, Tensor):
        return f"expected a tensor for {{}}, but got a {type(value).__name__}"
    if is_lazy(member) or is_lazy(value):
        return None if is_lazy(member) and is_lazy(value) else "{} is uninitialized on one side only"
    if value.shape != member.shape and (member.shape, value.shape) != ((), (1,)):  # how early PyTorch saved a scalar
        return f"size mismatch for {{}}: expected a tensor of shape {list(member.shape)}, but got {list(value.shape)}"
    if assigns and member.requires_grad and not (value.is_floating_point() or value.is_complex()):
        return f"{{}} requires a gradient, so it cannot be assigned a tensor of {value.dtype}"
    if not assigns and value.is_meta and not member.is_meta:
        return "{} is a meta tensor, which has no data to copy"
    return None


def _standing_in_for(member: Tensor, value: Tensor) -> Tensor:
    if is_lazy(member):
        return member
    value = value if value.ndim == member.ndim else value[0]
    if not isinstance(member, Parameter):
        return value.detach() if isinstance(value, Parameter) else value
    wanted = member.requires_grad
    return value.requires_grad_(wanted) if isinstance(value, Parameter) else Parameter(value, wanted)


@no_grad()
def _copy_into(member: Tensor, value: Tensor, key: str) -> None:
    if is_lazy(member):
        return
    if member.is_meta and not value.is_meta:
        warnings.warn(f"{key} is on the meta device, so nothing is copied into it; pass assign=True", stacklevel=1)
    member.copy_(value if value.ndim == member.ndim else value[0])
