"""The few names of `torch._C` that subclasses of Tensor rely on."""

import contextlib as _contextlib
from collections.abc import Iterator as _Iterator

from rushlight._core import keys as _keys
from rushlight._core.subclasses import disabled_torch_function as _disabled_torch_function_impl
from rushlight._dispatch.overrides import set_function_modes as _set_function_modes

__all__ = [
    "DisableTorchFunction",
    "DisableTorchFunctionSubclass",
    "_DisableTorchDispatch",
    "_disabled_torch_function_impl",
]


def DisableTorchFunctionSubclass() -> _keys.with_keys:
    """For `with`: instances of subclasses count as plain tensors. Modes are still shown each call."""
    return _keys.with_keys(on=_keys.NO_SUBCLASSES)


@_contextlib.contextmanager
def DisableTorchFunction() -> _Iterator[None]:
    """For `with`: no `__torch_function__` is called, of a class or of a mode that is already on."""
    stack = _keys.modes.function_modes
    with _keys.with_keys(on=_keys.NO_SUBCLASSES, off=_keys.FUNCTION_MODE):
        _set_function_modes(())
        try:
            yield
        finally:
            _set_function_modes(stack)


def _DisableTorchDispatch() -> _keys.with_keys:
    """For `with`: no `__torch_dispatch__` is called, so operators run on the tensors' own memory."""
    return _keys.with_keys(on=_keys.NO_DISPATCH)
