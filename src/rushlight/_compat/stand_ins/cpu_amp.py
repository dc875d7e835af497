"""The older spellings of `amp` for the CPU."""

from typing import Any

from rushlight import amp
from rushlight._core import dtypes
from rushlight._core.lazy import claim


def autocast(enabled: bool = True, dtype: dtypes.dtype = dtypes.bfloat16, cache_enabled: bool = True) -> amp.autocast:
    """`amp.autocast("cpu", ...)`."""
    return amp.autocast("cpu", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """`amp.GradScaler("cpu", ...)`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cpu", *args, **kwargs)


def is_autocast_cpu_enabled() -> bool:
    """`is_autocast_enabled("cpu")`."""
    return amp.is_autocast_enabled("cpu")


def get_autocast_cpu_dtype() -> dtypes.dtype:
    """`get_autocast_dtype("cpu")`."""
    return amp.get_autocast_dtype("cpu")


def get_autocast_gpu_dtype() -> dtypes.dtype:
    """`get_autocast_dtype("cuda")`."""
    return amp.get_autocast_dtype("cuda")


claim("rushlight.cpu.amp", autocast, GradScaler)
