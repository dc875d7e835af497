"""Small questions and checks that programs make in passing."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType

from rushlight._api.construction import tensor
from rushlight._core import dtypes
from rushlight._core.device import device as Device
from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor, checked_tensor

_Message = Callable[[], object] | None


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


def _check_with(error_type: type[Exception], cond: bool, message: _Message = None) -> None:
    """Raise `error_type`, with what `message` returns, unless `cond` holds."""
    if not cond:
        raise error_type("expected cond to be True, but got False" if message is None else str(message()))


def _check(cond: bool, message: _Message = None) -> None:
    """`_check_with` for a RuntimeError."""
    _check_with(RuntimeError, cond, message)


_check_index = functools.partial(_check_with, IndexError)
_check_value = functools.partial(_check_with, ValueError)
_check_type = functools.partial(_check_with, TypeError)
_check_not_implemented = functools.partial(_check_with, NotImplementedError)


def _check_is_size(i: int, message: _Message = None, *, max: int | None = None) -> None:
    """`_check` that `i` is at least 0, and at most `max`."""
    _check(i >= 0 and (max is None or i <= max), message)


def _check_tensor_all_with(error_type: type[Exception], cond: Tensor, message: _Message = None) -> None:
    """`_check_with` that every element of a mask is True. A tensor with no data passes."""
    if checked_tensor("_check_tensor_all", cond).dtype is not dtypes.bool_:
        raise TypeError(f"_check_tensor_all(): expected a tensor of dtype torch.bool, but got {cond.dtype}")
    _check_with(error_type, cond.is_meta or bool(cond.all()), message)


_check_tensor_all = functools.partial(_check_tensor_all_with, RuntimeError)


def get_device_module(device: Device | str | None = None) -> ModuleType:
    """The module for a type of device, such as `rushlight.cpu`. With no accelerator, that is the default."""
    name = "cpu" if device is None else (device.type if isinstance(device, Device) else device.partition(":")[0])
    module = getattr(sys.modules["rushlight"], name, None)
    if not isinstance(module, ModuleType) or not hasattr(module, "device_count"):
        raise RuntimeError(f"get_device_module(): the device {name!r} has no module")
    return module


def _assert_async(input: Tensor, assert_msg: str = "expected a tensor that is not zero") -> None:
    """Raise `RuntimeError` unless the tensor's one element is nonzero."""
    _check(input.is_meta or bool(input), lambda: assert_msg)


def _shape_as_tensor(input: Tensor) -> Tensor:
    """The shape, as a vector on the CPU."""
    return tensor(list(input.shape), dtype=dtypes.int64, device="cpu")
