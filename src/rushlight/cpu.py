"""The memory that the CPU's allocator keeps."""

from typing import TYPE_CHECKING

from rushlight import _native
from rushlight._core.lazy import lazy_exports


def empty_cache() -> None:
    """Give the system the memory that freed tensors and kernels' scratch space left for reuse.

    Live tensors are untouched. The next ones cost page faults again, so call this between jobs and not at each step.
    """
    if _native.is_built:
        _native.runtime.empty_cache()


if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, {})
