"""There is no accelerator. See Note [Truthful answers]."""

from rushlight._unavailable import NO_ACCELERATOR, always, no_effect, refusals

is_available = always(False)
current_accelerator = always(None)
device_count = always(0)
memory_allocated = memory_reserved = max_memory_allocated = max_memory_reserved = always(0)
synchronize = empty_cache = reset_peak_memory_stats = reset_accumulated_memory_stats = no_effect

__getattr__ = refusals(__name__, NO_ACCELERATOR, "current_device_index current_stream set_device_index set_stream")
