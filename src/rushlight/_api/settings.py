"""The settings that programs make before they start.

Kernels here are always deterministic, multiply at full precision and share one pool of threads, which meets
whatever the settings for those ask. So they are kept for a program to read back, and the only one that changes
anything is the request for determinism, under which new tensors are never left uninitialised.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from rushlight import _native
from rushlight._api.typed_tensors import dtype_named
from rushlight._core import dtypes, formats, strides
from rushlight._core.device import backend_key
from rushlight._core.device import device as Device
from rushlight._core.errors import warn
from rushlight._core.keys import modes
from rushlight._core.limits import iinfo
from rushlight._core.shapes import Shape
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import DispatchKey, Operator, declare_kernel, ops
from rushlight._operators import aten

if TYPE_CHECKING:
    from rushlight._dispatch.table import Kernel

_PRECISIONS = ("highest", "high", "medium")
_DEBUG_MODES = ("default", "warn", "error")

_is_deterministic = _only_warns = _warns_always = False
_matmul_precision = "highest"
_interop_threads = 1
_usual_kernels: dict[Operator, Kernel] = {}


def set_default_device(device: Device | str | None) -> None:
    """Set the device of this thread's new tensors that name no other, outside any `with device(...)`."""
    place = Device("cpu" if device is None else device)
    backend_key(place)  # This call raises if there is no such device.

    def rebased(stack: Any) -> Any:
        """Each `with` block has an entry (device, rest). Below them all lies the default, as (device,)."""
        return (stack[0], rebased(stack[1])) if stack and len(stack) == 2 else (place,)

    modes.default_device = rebased(modes.default_device)


def set_default_tensor_type(t: object, /) -> None:
    """`set_default_dtype`, for a type such as `DoubleTensor` or its name."""
    dtypes.set_default_dtype(dtype_named(t))


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Ask for the same results from run to run, which rushlight's kernels give anyway.

    With `mode`, `empty` and its kin also fill their result on the CPU, with NaN or the largest integer.
    """
    global _is_deterministic, _only_warns
    if not (isinstance(mode, bool) and isinstance(warn_only, bool)):
        raise TypeError(f"use_deterministic_algorithms(): expected bools, but got {mode!r} and {warn_only!r}")
    if mode != _is_deterministic:
        _fill_new_tensors(mode)
    _is_deterministic, _only_warns = mode, warn_only


def _fill_new_tensors(is_on: bool) -> None:
    """The kernels are exchanged, so that an allocation never pays for a test of the setting."""
    filling: dict[Operator, Kernel] = {
        ops.aten.empty.memory_format: _filled_empty,
        ops.aten.empty_strided.default: _filled_strided,
    }
    for operator, kernel in filling.items():
        usual = _usual_kernels.setdefault(operator, operator._built_in_kernels[DispatchKey.CPU])
        declare_kernel(operator, DispatchKey.CPU, kernel if is_on else usual)


def _filled_empty(size: Shape, dtype: dtypes.dtype | None, *options: Any) -> Tensor:
    memory_format: formats.memory_format | None = options[-1]
    layout = strides.in_format(size, memory_format, dtype or dtypes.get_default_dtype())
    return _filled_strided(size, layout.strides, dtype)


def _filled_strided(size: Shape, stride: Shape, dtype: dtypes.dtype | None, *options: object) -> Tensor:
    dtype = dtype or dtypes.get_default_dtype()
    if dtype.is_floating_point or dtype.is_complex:
        value = math.nan
    else:
        value = True if dtype is dtypes.bool_ else iinfo(dtype).max
    filled: Tensor = aten._filled(size, stride, value, dtype=dtype, device="cpu")
    return filled


def are_deterministic_algorithms_enabled() -> bool:
    """The `mode` that `use_deterministic_algorithms` was last given."""
    return _is_deterministic


def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    """`use_deterministic_algorithms`, as 0 or "default", 1 or "warn", and 2 or "error"."""
    level = _DEBUG_MODES.index(debug_mode) if debug_mode in _DEBUG_MODES else debug_mode
    if level not in (0, 1, 2):
        raise RuntimeError(
            f"set_deterministic_debug_mode(): expected 0, 1, 2 or one of {_DEBUG_MODES}, but got {level!r}"
        )
    use_deterministic_algorithms(level != 0, warn_only=level == 1)


def get_deterministic_debug_mode() -> int:
    """0 if determinism was not asked for, 1 if it was with `warn_only`, and otherwise 2."""
    return (1 if _only_warns else 2) if _is_deterministic else 0


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """The `warn_only` that `use_deterministic_algorithms` was last given."""
    return _only_warns


def set_float32_matmul_precision(precision: str) -> None:
    """Allow float32 products less precision: "highest", "high" or "medium". rushlight always keeps the highest."""
    global _matmul_precision
    if precision in _PRECISIONS:
        _matmul_precision = precision
    else:
        warn(f"set_float32_matmul_precision(): {precision!r} is none of {_PRECISIONS}, so nothing was set")


def get_float32_matmul_precision() -> str:
    """What `set_float32_matmul_precision` was last given."""
    return _matmul_precision


def set_num_interop_threads(count: int, /) -> None:
    """Allow this many operators to run at once. rushlight runs each in the thread that calls it."""
    global _interop_threads
    if type(count) is not int or count < 1:
        raise RuntimeError(f"set_num_interop_threads(): expected a positive int, but got {count!r}")
    _interop_threads = count


def get_num_interop_threads() -> int:
    """What `set_num_interop_threads` was last given, or 1."""
    return _interop_threads


def set_warn_always(b: bool, /) -> None:
    """Ask that no warning be given only once. Here Python's filters alone decide that."""
    global _warns_always
    _warns_always = b


def is_warn_always_enabled() -> bool:
    """What `set_warn_always` was last given."""
    return _warns_always


def set_flush_denormal(mode: bool, /) -> bool:
    """Treat denormal numbers as zero, on this thread and in the kernels that it calls. False if that cannot be done."""
    return _native.is_built and _native.runtime.flush_denormals(bool(mode))
