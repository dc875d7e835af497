"""The name under which tensors once had to be wrapped for autograd."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._core.errors import warn
from rushlight._core.keys import modes
from rushlight._core.tensor import Tensor

__all__ = ["Variable"]


class _EveryTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class _Engine:
    def queue_callback(self, callback: Callable[[], object]) -> None:
        """From a hook or a `Function`: call this when the outermost backward pass has ended."""
        if modes.backward_pass is None:
            raise RuntimeError("queue_callback(): final callbacks can only be installed during a backward pass")
        modes.backward_pass.afterwards.append(callback)


class Variable(metaclass=_EveryTensor):
    """`Variable(data, requires_grad)` is `data.detach().requires_grad_(requires_grad)`. Every tensor counts as one."""

    _execution_engine = _Engine()

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = False, volatile: bool = False) -> Any:
        if not isinstance(data, Tensor | None):
            raise TypeError(f"Variable(): expected a Tensor, but got {type(data).__name__}")
        if volatile and requires_grad:
            raise ValueError("Variable(): it can't be volatile and require grad at the same time")
        if volatile:
            warn("Variable(): volatile has no effect; use no_grad() instead")
        return (Tensor() if data is None else data).detach().requires_grad_(requires_grad)
