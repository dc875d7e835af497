"""The context managers of `torch._C` that turn overrides off."""

import contextlib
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
