"""Automatic differentiation, in reverse and forward mode."""

from typing import TYPE_CHECKING

from rushlight._autograd.anomaly import detect_anomaly, set_detect_anomaly
from rushlight._autograd.backward import backward, grad
from rushlight._core.lazy import claim, lazy_exports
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
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "_gradcheck": "GradcheckError gradcheck gradgradcheck",
            "forward_ad": "",
            "function": "Function",
            "functional": "",
            "graph": "",
            "profiler": "",
            "variable": "Variable",
        },
    )

claim(__name__, backward, detect_anomaly, grad, set_detect_anomaly)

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
