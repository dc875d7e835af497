"""The stand-ins that need a definition of their own. See Note [Truthful answers]."""

import enum
from typing import Any, TypeVar

from rushlight import _native
from rushlight._core.device import device, get_default_device
from rushlight._core.dtypes import dtype
from rushlight._core.lazy import claim
from rushlight._core.tensor import Tensor
from rushlight._dispatch.precision import widened
from rushlight._operators import aten

_Value = TypeVar("_Value")


class OutOfMemoryError(RuntimeError):
    """What an accelerator raises when it is full. Programs catch it, and rushlight never raises it."""


class AcceleratorError(RuntimeError):
    """What an accelerator raises when it fails. Programs catch it, and rushlight never raises it."""


class SDPBackend(enum.Enum):
    """PyTorch's attention kernels, which all calculate the same."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


def annotate(the_type: object, the_value: _Value) -> _Value:
    """`the_value`."""
    return the_value


def get_cpu_capability() -> str:
    """The instruction set of the kernels in use: "AVX512", "AVX2", or else "DEFAULT"."""
    return next(
        (name for name in ("AVX512", "AVX2") if _native.active_instruction_set().startswith(name.lower())), "DEFAULT"
    )


def _parse_to(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """The device, dtype, `non_blocking` and memory format that these arguments of `Module.to` ask for."""
    if "tensor" in kwargs:
        args = (kwargs.pop("tensor"), *args)
    if args and isinstance(args[0], Tensor | dtype):
        args = (getattr(args[0], "device", None), getattr(args[0], "dtype", args[0]), *args[1:])
    named = dict(zip(("device", "dtype", "non_blocking"), args, strict=False)) | kwargs
    place = None if named.get("device") is None else device(named["device"])
    return place, named.get("dtype"), named.get("non_blocking", False), named.get("memory_format")


def _get_default_device() -> str:
    return get_default_device().type


def _softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input_dtype: dtype) -> Tensor:
    """The gradient of `softmax`, from its result. Some models call it in a `Function` of their own."""
    return aten._softmax_backward_data(widened(grad_output), widened(output), dim).to(input_dtype)


claim("rushlight.cuda", AcceleratorError, OutOfMemoryError)
claim("rushlight.nn.attention", SDPBackend)
claim("rushlight.jit", annotate)
