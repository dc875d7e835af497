"""Small questions and checks that programs make in passing."""

from __future__ import annotations

from collections.abc import Callable

from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor, checked_tensor


def typename(obj: object, /) -> str:
    """A tensor's `type()`, or the full name of a class, a function, or another object's class."""
    if isinstance(obj, Tensor):
        return str(obj.type())
    named = getattr(obj, "__qualname__", type(obj).__qualname__)
    module = getattr(obj, "__module__", None)
    return named if module in (None, "builtins") else f"{module}.{named}"


def is_storage(obj: object, /) -> bool:
    """Whether `obj` is a storage."""
    return isinstance(obj, UntypedStorage)


def get_device(input: Tensor) -> int:
    """The index of the tensor's device, or -1 for the CPU."""
    return checked_tensor("get_device", input).get_device()


def _assert(condition: object, message: str) -> None:
    """Raise `AssertionError` unless `condition` holds."""
    if not condition:
        raise AssertionError(message)


def _check(cond: bool, message: Callable[[], str] | None = None) -> None:
    """Raise `RuntimeError`, with what `message` returns, unless `cond` holds."""
    if not cond:
        raise RuntimeError("expected cond to be True, but got False" if message is None else message())
