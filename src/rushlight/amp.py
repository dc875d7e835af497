"""Mixed precision. `autocast` is accepted and keeps full precision: see Note [Truthful answers]."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, TypeVar

from rushlight._core import dtypes
from rushlight._core.errors import warn
from rushlight._core.lazy import lazy_exports
from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import no_grad

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]  # noqa: F822

_T = TypeVar("_T")

_LARGEST_SCALE = finfo(dtypes.float32).max

# For each key of a scaler's state dict, its attribute.
_STATE = {
    "scale": "_scale",
    "growth_factor": "_growth_factor",
    "backoff_factor": "_backoff_factor",
    "growth_interval": "_growth_interval",
    "_growth_tracker": "_growth_tracker",
}

__getattr__, __dir__ = lazy_exports(__name__, {})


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
    """Scales the loss up so that small gradients survive, and skips each step whose gradients are not finite.

    The scale shrinks by `backoff_factor` after a skipped step, and grows by `growth_factor` after `growth_interval`
    good ones in a row. For CUDA, MPS and XPU, which are absent, the scaler warns and is disabled: its scale is 1.
    """

    _enabled = False  # for pickles that have no attributes

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        self._enabled = enabled and str(device).partition(":")[0] not in ("cuda", "mps", "xpu")
        if enabled and not self._enabled:
            warn(f"GradScaler is disabled, as rushlight has no {device} device: gradients keep full precision unscaled")
        self._scale, self._growth_tracker = float(init_scale), 0
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval = growth_interval
        self._has_scaled = False
        self._unscaled: set[int] = set()  # the ids of the optimizers whose gradients await their step
        self._were_finite: dict[int, bool] = {}  # by the id of each optimizer that was looked at since `update`

    def scale(self, outputs: _T) -> _T:
        """A tensor, or each in an iterable of them, times the scale."""
        if not self._enabled:
            return outputs
        self._has_scaled = True
        scaled: _T = self._scaled(outputs)
        return scaled

    def _scaled(self, outputs: Any) -> Any:
        if isinstance(outputs, Tensor):
            return outputs * outputs.new_full((), self._scale, dtype=dtypes.float32)
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError(f"scale(): expected a tensor or an iterable of them, but got {type(outputs).__name__}")
        scaled = map(self._scaled, outputs)
        return type(outputs)(scaled) if isinstance(outputs, list | tuple) else scaled

    @no_grad()
    def unscale_(self, optimizer: Any) -> None:
        """Divide the optimizer's gradients by the scale, as for clipping. That happens only once before each step."""
        if not (self._enabled and self._has_scaled) or id(optimizer) in self._unscaled:
            return
        self._unscaled.add(id(optimizer))
        grads = [each.grad for group in optimizer.param_groups for each in group["params"] if each.grad is not None]
        for grad in grads:
            grad.div_(self._scale)
        self._were_finite[id(optimizer)] = all(grad.isfinite().all() for grad in grads)

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients, and if they are finite return `optimizer.step(...)`."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if args and callable(args[0]):
            args = (self._unscaling(optimizer, args[0]), *args[1:])
        elif kwargs.get("closure") is not None:
            kwargs["closure"] = self._unscaling(optimizer, kwargs["closure"])
        self.unscale_(optimizer)
        try:
            return optimizer.step(*args, **kwargs) if self._were_finite.get(id(optimizer), True) else None
        finally:
            self._unscaled.discard(id(optimizer))

    def _unscaling(self, optimizer: Any, closure: Callable[[], Any]) -> Callable[[], Any]:
        """A closure makes new gradients within the step, which are scaled only if it calls `scale`."""

        def unscaling() -> Any:
            had_scaled, self._has_scaled = self._has_scaled, False
            self._unscaled.discard(id(optimizer))
            loss = closure()
            self.unscale_(optimizer)
            self._has_scaled |= had_scaled
            return loss

        return unscaling

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """End an iteration: set the scale to `new_scale`, or adjust it by how the steps went."""
        if not self._enabled:
            return
        if new_scale is not None:
            self._scale = float(new_scale)
        elif not all(self._were_finite.values()):
            self._scale, self._growth_tracker = self._scale * self._backoff_factor, 0
        elif self._were_finite:
            self._growth_tracker += 1
            if self._growth_tracker >= self._growth_interval:
                self._growth_tracker = 0
                if self._scale * self._growth_factor <= _LARGEST_SCALE:
                    self._scale *= self._growth_factor
        self._has_scaled, self._unscaled, self._were_finite = False, set(), {}

    def is_enabled(self) -> bool:
        """Whether it scales at all."""
        return self._enabled

    def get_scale(self) -> float:
        """The present scale."""
        return self._scale if self._enabled else 1.0

    def state_dict(self) -> dict[str, Any]:
        """The scale and the settings, or if it is disabled an empty dict."""
        return {key: getattr(self, name) for key, name in _STATE.items()} if self._enabled else {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from what `state_dict` gave. That of a disabled scaler changes nothing."""
        if self._enabled and state_dict:
            vars(self).update({name: state_dict[key] for key, name in _STATE.items()})
