"""The older profiler's names. Labels are accepted, and profiling raises. See Note [Truthful answers]."""

import contextlib
from typing import Any, Self

from rushlight._unavailable import NO_PROFILER, refuse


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


emit_itt = emit_nvtx


def profile(enabled: bool = True, **options: Any) -> contextlib.AbstractContextManager[None]:
    """A block that does nothing unless `enabled`, which is not available."""
    if enabled:
        refuse(f"{__name__}.profile", NO_PROFILER)
    return contextlib.nullcontext()
