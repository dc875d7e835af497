"""Mixed precision: `autocast` chooses each operator's dtype, and `GradScaler` keeps small gradients alive."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar

from rushlight._core import dtypes
from rushlight._core.autocast_state import Settings, state, using
from rushlight._core.errors import warn
from rushlight._core.lazy import lazy_exports
from rushlight._core.limits import finfo
from rushlight._core.pytree import tree_map
from rushlight._core.tensor import Tensor
from rushlight._transforms.autocast import is_eligible
from rushlight.autograd.grad_mode import no_grad

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]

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


class autocast(contextlib.ContextDecorator):
    """A context manager and decorator under which products and convolutions run in `dtype`, by default bfloat16.

    Losses and other operators that need precision run in float32, and the rest in the dtypes that they are given.
    With `cache_enabled`, each weight is cast only once within the outermost block.
    Only the CPU has autocast. For another `device_type` this warns if it is `enabled`, and changes nothing.
    """

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"autocast(): expected device_type to be a str such as 'cpu', but got {device_type!r}")
        self.device, self.fast_dtype = device_type, dtype or get_autocast_dtype(device_type)
        self._enabled = bool(enabled) and is_autocast_available(device_type) and self.fast_dtype in dtypes.HALVES
        self._cache_enabled = state.settings.is_cache_enabled if cache_enabled is None else cache_enabled
        if enabled and not is_autocast_available(device_type):
            warn(f"autocast has no effect on {device_type!r} in rushlight: operators keep full precision")
        elif enabled and not self._enabled:
            warn(f"autocast is disabled, since it casts to bfloat16 or float16 and not to {dtype}")

    def __enter__(self) -> Self:
        own = Settings(self._enabled, self.fast_dtype, self._cache_enabled)
        state.enter(own if is_autocast_available(self.device) else state.settings)
        return self

    def __exit__(self, *exception: object) -> None:
        state.leave()


def is_autocast_available(device_type: str = "cpu") -> bool:
    """Whether `autocast` has an effect on this type of device."""
    return device_type == "cpu"


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether this thread is under `autocast`. As in PyTorch, the default asks about CUDA."""
    return is_autocast_available(device_type) and state.settings.is_enabled


def set_autocast_enabled(device_type: str | bool, enabled: bool = False) -> None:
    """Turn autocast on or off in this thread, until the innermost `autocast` block ends."""
    if device_type == "cpu":
        state.set(state.settings._replace(is_enabled=enabled))


def get_autocast_dtype(device_type: str) -> dtypes.dtype:
    """The dtype that autocast lowers to in this thread."""
    return state.settings.dtype if is_autocast_available(device_type) else dtypes.float16


def set_autocast_dtype(device_type: str, dtype: dtypes.dtype) -> None:
    """Set the dtype that autocast lowers to in this thread, until the innermost `autocast` block ends."""
    if not isinstance(dtype, dtypes.dtype) or not dtype.is_floating_point:
        raise TypeError(f"set_autocast_dtype(): expected a floating-point dtype, but got {dtype!r}")
    if is_autocast_available(device_type):
        state.settings = state.settings._replace(dtype=dtype)


def is_autocast_cache_enabled() -> bool:
    """Whether autocast keeps the weights that it has cast."""
    return state.settings.is_cache_enabled


def set_autocast_cache_enabled(enabled: bool) -> None:
    """Set whether autocast keeps the weights that it has cast."""
    state.settings = state.settings._replace(is_cache_enabled=enabled)


def clear_autocast_cache() -> None:
    """Drop the weights that autocast has cast. Only a write that has no version, as through `.data`, needs this."""
    state.casts.clear()


def custom_fwd(
    fwd: Any = None, *, device_type: str = "cuda", cast_inputs: dtypes.dtype | None = None, fn: Any = None
) -> Any:
    """Decorates a custom Function's `forward`, so that `custom_bwd` can give `backward` the same autocast.

    With `cast_inputs`, a call under autocast gets its floating-point tensors in that dtype, and runs without autocast.
    `fn` is an older name of `fwd`.
    """
    if (fwd := fwd or fn) is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)
    if not is_autocast_available(device_type):
        return fwd

    def cast(value: object) -> object:
        return value.to(cast_inputs) if isinstance(value, Tensor) and is_eligible(value) else value

    @functools.wraps(fwd)
    def forward(*args: Any, **kwargs: Any) -> Any:
        casts = cast_inputs is not None and state.settings.is_enabled
        args[0]._autocast = settings = state.settings._replace(is_enabled=False) if casts else state.settings
        if not casts:
            return fwd(*args, **kwargs)
        with using(settings):
            return fwd(*tree_map(cast, args), **tree_map(cast, kwargs))

    return forward


def custom_bwd(bwd: Any = None, *, device_type: str = "cuda", fn: Any = None) -> Any:
    """Decorates a custom Function's `backward`, which then runs under the autocast that `forward` ran under."""
    if (bwd := bwd or fn) is None:
        return functools.partial(custom_bwd, device_type=device_type)
    if not is_autocast_available(device_type):
        return bwd

    @functools.wraps(bwd)
    def backward(ctx: Any, *grads: Any) -> Any:
        with using(getattr(ctx, "_autocast", state.settings)):
            return bwd(ctx, *grads)

    return backward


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
        self._unscaled: dict[int, list[Tensor]] = {}  # by each optimizer's id, the gradients that await its step
        self._outdated: set[int] = set()  # those of them that a later `scale` may have given scaled gradients again
        self._were_finite: dict[int, bool] = {}  # by the id of each optimizer that was looked at since `update`

    def scale(self, outputs: _T) -> _T:
        """A tensor, or each in an iterable of them, times the scale."""
        if not self._enabled:
            return outputs
        self._has_scaled = True
        self._outdated.update(self._unscaled)
        scaled: _T = self._scaled(outputs)
        return scaled

    def _scaled(self, outputs: Any) -> Any:
        if isinstance(outputs, Tensor):
            return outputs * outputs.new_full((), self._scale, dtype=dtypes.float32)
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError(f"scale(): expected a tensor or an iterable of them, but got {type(outputs).__name__}")
        scaled = map(self._scaled, outputs)
        return type(outputs)(scaled) if isinstance(outputs, list | tuple) else scaled

    def unscale_(self, optimizer: Any) -> None:
        """Divide the optimizer's gradients by the scale, as for clipping. That happens only once before each step."""
        self._unscale(optimizer)
        if id(optimizer) in self._outdated:
            raise RuntimeError(
                "unscale_(): these gradients were unscaled before the last scale(), so they may mix scaled and "
                "unscaled terms. Call it once for each step, after the last backward()."
            )

    @no_grad()
    def _unscale(self, optimizer: Any) -> None:
        if not (self._enabled and self._has_scaled):
            return
        grads = [each.grad for group in optimizer.param_groups for each in group["params"] if each.grad is not None]
        if (done := self._unscaled.get(key := id(optimizer))) is not None:
            were_replaced = key in self._outdated and set(map(id, done)).isdisjoint(map(id, grads))
            if not were_replaced:
                return
        self._unscaled[key] = grads
        self._outdated.discard(key)
        for grad in grads:
            grad.div_(self._scale)
        self._were_finite[key] = not any((grad.isnan() | grad.isinf()).any() for grad in grads)

    def _forget(self, optimizer: Any) -> None:
        self._unscaled.pop(id(optimizer), None)
        self._outdated.discard(id(optimizer))

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients, and if they are finite return `optimizer.step(...)`."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if args and callable(args[0]):
            args = (self._unscaling(optimizer, args[0]), *args[1:])
        elif kwargs.get("closure") is not None:
            kwargs["closure"] = self._unscaling(optimizer, kwargs["closure"])
        self._unscale(optimizer)
        try:
            return optimizer.step(*args, **kwargs) if self._were_finite.get(id(optimizer), True) else None
        finally:
            self._forget(optimizer)

    def _unscaling(self, optimizer: Any, closure: Callable[[], Any]) -> Callable[[], Any]:
        """A closure makes new gradients within the step, which are scaled only if it calls `scale`."""

        def unscaling() -> Any:
            had_scaled, self._has_scaled = self._has_scaled, False
            self._forget(optimizer)
            loss = closure()
            self._unscale(optimizer)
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
        self._has_scaled, self._unscaled, self._outdated, self._were_finite = False, {}, set(), {}

    def is_enabled(self) -> bool:
        """Whether it scales at all."""
        return self._enabled

    def get_scale(self) -> float:
        """The present scale."""
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        """What the scale is multiplied by after `growth_interval` good steps."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Change `growth_factor`."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """What the scale is multiplied by after a skipped step."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Change `backoff_factor`."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """How many good steps in a row make the scale grow."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Change `growth_interval`."""
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """The scale and the settings, or if it is disabled an empty dict."""
        return {key: getattr(self, name) for key, name in _STATE.items()} if self._enabled else {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from what `state_dict` gave. That of a disabled scaler changes nothing."""
        if self._enabled and state_dict:
            vars(self).update({name: state_dict[key] for key, name in _STATE.items()})


if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, {})
