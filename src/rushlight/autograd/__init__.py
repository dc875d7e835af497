"""Automatic differentiation, in reverse and forward mode. It knows no particular operator."""

import importlib
from typing import TYPE_CHECKING, Any

from rushlight.autograd import _recording, _writes  # noqa: F401  (each registers its layer)
from rushlight.autograd._anomaly import detect_anomaly, set_detect_anomaly
from rushlight.autograd._backward import backward, grad
from rushlight.autograd.grad_mode import (
    _force_original_view_tracking,
    enable_grad,
    inference_mode,
    no_grad,
    set_grad_enabled,
)

if TYPE_CHECKING:
    import rushlight.autograd.forward_ad as forward_ad
    import rushlight.autograd.function as function
    import rushlight.autograd.functional as functional
    import rushlight.autograd.graph as graph
    import rushlight.autograd.profiler as profiler
    from rushlight.autograd._gradcheck import GradcheckError, gradcheck, gradgradcheck
    from rushlight.autograd.function import Function
    from rushlight.autograd.variable import Variable
else:

    def __getattr__(name: str) -> Any:
        if name in ("forward_ad", "function", "functional", "graph", "profiler"):
            return importlib.import_module(f"{__name__}.{name}")
        if name in __all__:
            home = name.lower() if name in ("Function", "Variable") else "_gradcheck"
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Function",
    "GradcheckError",
    "Variable",
    "_force_original_view_tracking",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "forward_ad",
    "function",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "no_grad",
    "profiler",
    "set_detect_anomaly",
    "set_grad_enabled",
]
