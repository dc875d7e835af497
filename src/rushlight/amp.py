"""Mixed precision is accepted, and everything stays in the precision that it has. See Note [Truthful answers]."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Self, TypeVar

from rushlight._core import dtypes
from rushlight._unavailable import always, no_effect, unchanged, warn

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]

_T = TypeVar("_T")

is_autocast_available = is_autocast_enabled = always(False)
custom_fwd = custom_bwd = unchanged
autocast_mode = grad_scaler = sys.modules[__name__]  # PyTorch's files


class autocast(contextlib.ContextDecorator):
    """A context manager and decorator under which operators keep full precision. It warns if it is `enabled`."""

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"autocast(): expected device_type to be a str such as 'cpu', but got {device_type!r}")
        if enabled:
            warn("autocast has no effect in rushlight: operators keep full precision")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class GradScaler:
    """A scaler whose scale is always 1, as full precision needs no other. It warns if it is `enabled`."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled:
            warn("GradScaler is disabled in rushlight: operators keep full precision, so gradients are not scaled")

    def scale(self, outputs: _T) -> _T:
        """`outputs`, as they are."""
        return outputs

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """`optimizer.step(...)`."""
        return optimizer.step(*args, **kwargs)

    def state_dict(self) -> dict[str, Any]:
        """An empty dict, as there is no state."""
        return {}

    unscale_ = update = load_state_dict = no_effect
    is_enabled = always(False)
    get_scale = always(1.0)
