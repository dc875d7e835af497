"""The stand-ins that need a definition of their own. See Note [Truthful answers]."""

import contextlib
import enum
from typing import Any, Self, TypeVar

from rushlight._core.dtypes import dtype
from rushlight._core.lazy import claim
from rushlight._core.tensor import Tensor
from rushlight._core.unavailable import NO_PROFILER, refuse
from rushlight._operators import aten

_Value = TypeVar("_Value")


class OutOfMemoryError(RuntimeError):
    """What an accelerator raises when it is full. Programs catch it, and rushlight never raises it."""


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


def _softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input_dtype: dtype) -> Tensor:
    """The gradient of `softmax`, from its result. Some models call it in a `Function` of their own."""
    return aten._softmax_backward_data(grad_output, output, dim).to(input_dtype)


class record_function(contextlib.ContextDecorator):
    """Labels a block or a function. Nothing reads the label, as there is no profiler."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class emit_nvtx(contextlib.ContextDecorator):
    """A block that does nothing, as there is no external profiler to mark operators for."""

    def __init__(self, enabled: bool = True, record_shapes: bool = False) -> None:
        self.enabled, self.record_shapes = enabled, record_shapes

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass


def profile(enabled: bool = True, **options: Any) -> contextlib.AbstractContextManager[None]:
    """A block that does nothing unless `enabled`, which is not available."""
    if enabled:
        refuse("rushlight.autograd.profiler.profile", NO_PROFILER)
    return contextlib.nullcontext()


claim("rushlight.cuda", OutOfMemoryError)
claim("rushlight.nn.attention", SDPBackend)
claim("rushlight.jit", annotate)
claim("rushlight.autograd.profiler", record_function, emit_nvtx, profile)
