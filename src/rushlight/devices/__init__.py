"""Plug in a device by writing three methods. See docs/devices.md."""

from rushlight._dispatch.plugged import FallbackWarning
from rushlight.devices._backend import Backend
from rushlight.devices._registry import fallback_counts, register, set_fallback, unregister

__all__ = ["Backend", "FallbackWarning", "fallback_counts", "register", "set_fallback", "unregister"]
