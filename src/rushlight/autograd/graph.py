"""The backward graph's nodes, hooks on several tensors, and control over what nodes save."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from rushlight._autograd.edges import GradientEdge, get_gradient_edge
from rushlight._autograd.graph import Node
from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.lazy import claim
from rushlight._core.tensor import Tensor
from rushlight.autograd._multi_grad import register_multi_grad_hook

__all__ = [
    "GradientEdge",
    "Node",
    "allow_mutation_on_saved_tensors",
    "disable_saved_tensors_hooks",
    "get_gradient_edge",
    "increment_version",
    "register_multi_grad_hook",
    "save_on_cpu",
    "saved_tensors_hooks",
]


_objection: ContextVar[str | None] = ContextVar("objection to saved-tensor hooks", default=None)

claim(__name__, GradientEdge, get_gradient_edge)


class saved_tensors_hooks:
    """Within this block, nodes keep `pack_hook(tensor)`, and get the tensor back from `unpack_hook` of that."""

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        if (message := _objection.get()) is not None:
            raise RuntimeError(message)
        _set_hooks((*modes.saved_tensor_hooks, (self.pack_hook, self.unpack_hook)))

    def __exit__(self, *exception: object) -> None:
        _set_hooks(modes.saved_tensor_hooks[:-1])


class save_on_cpu(saved_tensors_hooks):
    """Within this block, nodes keep their tensors on the CPU, and move them back for the backward pass."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        super().__init__(lambda tensor: (tensor.device, tensor.cpu()), lambda kept: kept[1].to(kept[0]))


def allow_mutation_on_saved_tensors() -> saved_tensors_hooks:
    """Within this block, nodes keep copies of their tensors, so those may be written before the backward pass."""
    return saved_tensors_hooks(lambda tensor: tensor.clone(), lambda copy: copy)


@contextlib.contextmanager
def disable_saved_tensors_hooks(error_message: str) -> Iterator[None]:
    """Saved-tensor hooks raise this message, if some are on already or are turned on within the block."""
    if modes.saved_tensor_hooks:
        raise RuntimeError(error_message)
    token = _objection.set(error_message)
    try:
        yield
    finally:
        _objection.reset(token)


def _set_hooks(stack: tuple[Any, ...]) -> None:
    modes.saved_tensor_hooks = stack
    modes.keys = modes.keys | keys.SAVE_HOOKS if stack else modes.keys & ~keys.SAVE_HOOKS


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Tell autograd of a write that it could not see, such as one through NumPy."""
    for each in [tensor] if isinstance(tensor, Tensor) else tensor:
        if not each.is_inference():
            each._counter_[0] += 1
