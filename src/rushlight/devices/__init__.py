"""Plug in a device by writing three methods. See docs/devices.md."""

from typing import TYPE_CHECKING, Any

from rushlight._dispatch.plugged import FallbackWarning
from rushlight.devices._backend import Backend
from rushlight.devices._registry import fallback_counts, register, set_fallback, unregister

if TYPE_CHECKING:
    from rushlight.devices._in_torch import mount_in_torch

__all__ = ["Backend", "FallbackWarning", "fallback_counts", "mount_in_torch", "register", "set_fallback", "unregister"]


def __getattr__(name: str) -> Any:
    if name != "mount_in_torch":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rushlight.devices._in_torch import mount_in_torch

    return mount_in_torch
