"""The name under which tensors once had to be wrapped for autograd."""

from __future__ import annotations

from typing import Any

from rushlight._core.errors import warn
from rushlight._core.tensor import Tensor

__all__ = ["Variable"]


class _EveryTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_EveryTensor):
    """`Variable(data, requires_grad)` is `data.detach().requires_grad_(requires_grad)`. Every tensor counts as one."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = False, volatile: bool = False) -> Any:
        if not isinstance(data, Tensor | None):
            raise TypeError(f"Variable(): expected a Tensor, but got {type(data).__name__}")
        if volatile and requires_grad:
            raise ValueError("Variable(): it can't be volatile and require grad at the same time")
        if volatile:
            warn("Variable(): volatile has no effect; use no_grad() instead")
        return (Tensor() if data is None else data).detach().requires_grad_(requires_grad)
