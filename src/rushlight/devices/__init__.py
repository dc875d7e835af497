"""Plug in a device by writing three methods. See docs/devices.md."""

from typing import TYPE_CHECKING

from rushlight._backends.expression import Expression
from rushlight._backends.plugin import FallbackWarning
from rushlight._core.lazy import lazy_exports
from rushlight.devices._backend import Backend
from rushlight.devices._plans import PointwisePlan, empty_results, plan_pointwise
from rushlight.devices._registry import fallback_counts, register, set_fallback, unregister

if TYPE_CHECKING:
    from rushlight._compat.device_mount import mount_in_torch

__all__ = [
    "Backend",
    "Expression",
    "FallbackWarning",
    "PointwisePlan",
    "empty_results",
    "fallback_counts",
    "mount_in_torch",
    "plan_pointwise",
    "register",
    "set_fallback",
    "unregister",
]

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, {})
