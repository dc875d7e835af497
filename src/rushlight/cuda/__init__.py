"""There is no CUDA device. See Note [Truthful answers]."""

import sys as _sys

from rushlight._unavailable import NO_ACCELERATOR, always, no_effect, refusals
from rushlight.cuda import amp as amp
from rushlight.cuda import nvtx as nvtx

is_available = is_initialized = is_bf16_supported = is_tf32_supported = is_current_stream_capturing = always(False)
device_count = memory_allocated = memory_reserved = max_memory_allocated = max_memory_reserved = always(0)
manual_seed = manual_seed_all = seed = seed_all = set_rng_state_all = no_effect
synchronize = empty_cache = ipc_collect = reset_peak_memory_stats = reset_max_memory_allocated = no_effect
memory = random = _sys.modules[__name__]  # PyTorch's files


class OutOfMemoryError(RuntimeError):
    """What an accelerator raises when it is full. Programs catch it, and rushlight never raises it."""


def get_rng_state_all() -> list[object]:
    """The state of each device's generator: an empty list."""
    return []


def get_arch_list() -> list[str]:
    """The architectures that kernels were built for: an empty list."""
    return []


def memory_stats(device: object = None) -> dict[str, int]:
    """The counts of a device's allocator: an empty dict."""
    return {}


__getattr__ = refusals(
    __name__,
    NO_ACCELERATOR,
    """CUDAGraph Event Stream current_device current_stream default_stream device get_device_capability get_device_name
    get_device_properties get_rng_state graph init mem_get_info memory_summary set_device set_rng_state
    stream BFloat16Tensor BoolTensor ByteTensor DoubleTensor FloatTensor HalfTensor IntTensor LongTensor""",
)
