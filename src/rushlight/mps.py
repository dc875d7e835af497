"""There is no MPS device. See Note [Truthful answers]."""

from rushlight._unavailable import NO_ACCELERATOR, always, no_effect, refusals

is_available = always(False)
device_count = current_allocated_memory = driver_allocated_memory = always(0)
manual_seed = seed = synchronize = empty_cache = no_effect

__getattr__ = refusals(__name__, NO_ACCELERATOR, "Event get_rng_state set_rng_state")
