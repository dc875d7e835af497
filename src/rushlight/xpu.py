"""There is no XPU device. See Note [Truthful answers]."""

from rushlight._unavailable import NO_ACCELERATOR, always, no_effect, refusals

is_available = always(False)
device_count = always(0)
manual_seed = manual_seed_all = synchronize = empty_cache = no_effect

__getattr__ = refusals(__name__, NO_ACCELERATOR, "current_device get_device_name set_device")
