"""The questions that programs ask of an accelerator, answered for the CPU, and the memory that it keeps."""

from rushlight import _native
from rushlight._unavailable import always, no_effect

is_available = is_initialized = always(True)
device_count = always(1)
current_device = always("cpu")
synchronize = set_device = no_effect


def empty_cache() -> None:
    """Give the system the memory that freed tensors and kernels' scratch space left for reuse.

    Live tensors are untouched. The next ones cost page faults again, so call this between jobs and not at each step.
    """
    if _native.is_built:
        _native.runtime.empty_cache()
