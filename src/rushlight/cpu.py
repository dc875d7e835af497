"""The questions that programs ask of an accelerator, answered for the CPU."""

from rushlight._unavailable import always, no_effect

is_available = is_initialized = always(True)
device_count = always(1)
current_device = always("cpu")
synchronize = set_device = no_effect
