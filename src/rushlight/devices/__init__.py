"""Plug in a device by writing three methods. See docs/devices.md."""

from typing import TYPE_CHECKING

from rushlight._backends.plugin import FallbackWarning
from rushlight._core.lazy import lazy_exports
from rushlight.devices._backend import Backend
from rushlight.devices._registry import fallback_counts, register, set_fallback, unregister

if TYPE_CHECKING:
    from rushlight._compat.device_mount import mount_in_torch

__all__ = ["Backend", "FallbackWarning", "fallback_counts", "mount_in_torch", "register", "set_fallback", "unregister"]

__getattr__, __dir__ = lazy_exports(__name__, {})
