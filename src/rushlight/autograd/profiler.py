"""The older profiler's names. Labels are accepted, and profiling raises. See Note [Truthful answers]."""

import contextlib
from typing import Any

from rushlight._unavailable import NO_PROFILER, no_scope, refuse

record_function = emit_nvtx = emit_itt = no_scope


def profile(enabled: bool = True, **options: Any) -> contextlib.AbstractContextManager[None]:
    """A block that does nothing unless `enabled`, which is not available."""
    if enabled:
        refuse(f"{__name__}.profile", NO_PROFILER)
    return contextlib.nullcontext()
