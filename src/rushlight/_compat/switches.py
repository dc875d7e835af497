"""The parts of `torch._C` that turn layers of the dispatcher off, or ask whether they are on."""

import contextlib
import enum
from collections.abc import Iterator

from rushlight._core import keys
from rushlight._core.keys import modes, with_keys
from rushlight._dispatch.overrides import set_function_modes


def DisableTorchFunctionSubclass() -> with_keys:
    """For `with`: instances of subclasses count as plain tensors. Modes are still shown each call."""
    return with_keys(on=keys.NO_SUBCLASSES)


@contextlib.contextmanager
def DisableTorchFunction() -> Iterator[None]:
    """For `with`: no `__torch_function__` is called, of a class or of a mode that is already on."""
    stack = modes.function_modes
    with with_keys(on=keys.NO_SUBCLASSES, off=keys.FUNCTION_MODE):
        set_function_modes(())
        try:
            yield
        finally:
            set_function_modes(stack)


def _DisableTorchDispatch() -> with_keys:
    """For `with`: no `__torch_dispatch__` is called, so operators run on the tensors' own memory."""
    return with_keys(on=keys.NO_DISPATCH)


class DispatchKey(enum.Flag):
    """The keys that libraries exclude by hand, from within their autocast kernels."""

    AutocastCPU, AutocastCUDA, AutocastXPU = 1, 2, 4


def DispatchKeySet(key: DispatchKey) -> DispatchKey:
    """A set of one key, which `|` joins with others."""
    return key


def _ExcludeDispatchKeyGuard(excluded: DispatchKey) -> with_keys:
    """For `with`: calls do not pass these keys."""
    return with_keys(off=keys.AUTOCAST if DispatchKey.AutocastCPU in excluded else 0)


def _are_functorch_transforms_active() -> bool:
    """Whether a transform of `func` is running."""
    return bool(modes.levels)


def _len_torch_dispatch_stack() -> int:
    """How many `TorchDispatchMode`s are on."""
    return len(modes.dispatch_modes)
