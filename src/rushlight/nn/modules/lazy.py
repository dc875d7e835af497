"""Modules that learn their sizes from their first input."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import no_grad
from rushlight.nn.parameter import UninitializedParameter, is_lazy

if TYPE_CHECKING:
    from rushlight.nn.modules.module import Module as _Base
else:
    _Base = object

__all__ = ["LazyModuleMixin"]


class LazyModuleMixin(_Base):
    """List it before a module's other bases, and define `initialize_parameters`, which takes what `forward` does.

    That is called before the first forward pass, to `materialize` the uninitialized parameters and buffers.
    The module then turns into a `cls_to_become`, if there is one.
    """

    cls_to_become: ClassVar[type[Any] | None] = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self._register_load_state_dict_pre_hook(self._lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(self._infer_parameters, with_kwargs=True)

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Materialize and fill the uninitialized parameters and buffers, to suit these inputs."""
        raise NotImplementedError(f"{type(self).__name__} does not define initialize_parameters()")

    def has_uninitialized_params(self) -> bool:
        """Whether any of the module's own parameters or buffers has no shape yet."""
        return bool(self._uninitialized())

    def _uninitialized(self) -> dict[str, Any]:
        members = itertools.chain(self._parameters.items(), self._buffers.items())
        return {name: member for name, member in members if is_lazy(member)}

    def _defer(self, device: Any, dtype: Any, **wanted: bool) -> None:
        for name in itertools.compress(wanted, wanted.values()):
            self.register_parameter(name, UninitializedParameter(device=device, dtype=dtype))

    def _materialize(self, **shapes: Sequence[int]) -> None:
        """Shape and reset what is uninitialized, and keep what a state dict has filled."""
        waiting = self._uninitialized()
        if not waiting:
            return
        loaded = {name: each.clone() for name, each in self._persistent_tensors().items() if name not in waiting}
        for name, member in waiting.items():
            member.materialize(shapes[name])
        self.reset_parameters()
        for name, value in loaded.items():
            getattr(self, name).copy_(value)

    def _lazy_load_hook(self, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        for name, member in self._uninitialized().items():
            if isinstance(value := state_dict.get(prefix + name), Tensor) and not is_lazy(value):
                member.materialize(value.shape)

    def _infer_parameters(self, module: Any, args: Sequence[Any], kwargs: dict[str, Any] | None = None) -> None:
        with no_grad():
            module.initialize_parameters(*args, **kwargs or {})
        if module.has_uninitialized_params():
            raise RuntimeError(f"{module._get_name()} has not been fully initialized: {list(module._uninitialized())}")
        vars(module).pop("_initialize_hook").remove()
        vars(module).pop("_load_hook").remove()
        if module.cls_to_become is not None:
            module.__class__ = module.cls_to_become
