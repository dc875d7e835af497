"""The older spellings of `amp`."""

from typing import Any

from rushlight import amp
from rushlight._core import dtypes
from rushlight._core.lazy import claim


def autocast(enabled: bool = True, dtype: dtypes.dtype = dtypes.float16, cache_enabled: bool = True) -> amp.autocast:
    """`amp.autocast("cuda", ...)`."""
    return amp.autocast("cuda", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """`amp.GradScaler("cuda", ...)`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cuda", *args, **kwargs)


claim("rushlight.cuda.amp", autocast, GradScaler)
