"""Refuses a call that mixes our tensors with PyTorch's own.

Both libraries speak `__torch_function__`, and neither sees the other turn it off. So each would hand the call back to
the other until the stack ran out.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from rushlight._core.keys import modes


def _mixed(func: object, cause: str) -> TypeError:
    return TypeError(
        f"{getattr(func, '__name__', func)}(): {cause}. Convert the tensor with `from_dlpack`, or start the program "
        "with `rushlight run`, so that every `import torch` gives rushlight"
    )


def refuse_foreign_tensor(func: object, value: object) -> None:
    """`value` has a `__torch_function__`, and is no tensor of ours. A mere wrapper lacks the other members."""
    if hasattr(type(value), "__torch_dispatch__") and hasattr(type(value), "untyped_storage"):
        raise _mixed(func, "rushlight's function was given one of PyTorch's own tensors")


@contextlib.contextmanager
def refusing_foreign_function(func: object, args: Sequence[object]) -> Iterator[None]:
    """For a hook that is about to call `func` with hooks off. No function of ours would show it that call again."""
    outer, call = modes.unhooked_call, (func, modes.function_modes, *map(id, args))
    if call == outer:
        raise _mixed(func, "PyTorch's own function was given one of rushlight's tensors")
    modes.unhooked_call = call
    try:
        yield
    finally:
        modes.unhooked_call = outer
