"""What libraries ask `torch._C._functorch` about `vmap`. Here a tensor is mapped, and never wrapped."""

import enum
from types import SimpleNamespace

from rushlight._core import keys
from rushlight._core.mapped import all_levels, open_levels, whole_of
from rushlight._core.tensor import Tensor

TransformType = enum.Enum("TransformType", "Torch Vmap Grad Jvp Functionalize")


def is_batchedtensor(tensor: Tensor) -> bool:
    return bool(tensor._keys_ & keys.MAPPED)


def is_functorch_wrapped_tensor(tensor: Tensor) -> bool:
    return is_batchedtensor(tensor) or bool(keys.modes.levels)


def get_unwrapped(tensor: Tensor) -> Tensor:
    """All the examples of the innermost `vmap`, with no history."""
    return whole_of(tensor, all_levels([tensor])[-1]).requires_grad_(tensor.requires_grad)


def get_interpreter_stack() -> list[SimpleNamespace] | None:
    return [SimpleNamespace(key=lambda: TransformType.Vmap) for _ in open_levels()] or None
