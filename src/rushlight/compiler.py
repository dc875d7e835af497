"""`compile`, which fuses a function's tensor work and never changes its results. See docs/compile.md."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rushlight import _native
from rushlight._core.keys import modes
from rushlight._core.lazy import lazy_exports

if TYPE_CHECKING:
    from rushlight._compiler.explaining import Explanation


def compile(
    model: Any = None, *, fullgraph: bool = False, mode: str | None = None, disable: bool = False, **options: Any
) -> Any:
    """A function or module that does what `model` does, with its pointwise operators and reductions fused.

    Its Python still runs at every call. With `fullgraph=True` or `mode="reduce-overhead"` that runs once, and the
    tensor work is replayed; a function for which that could change a result warns, and runs in the default way.
    The result passes for `model`, and has its attributes. With no `model` it gives a decorator. Other options have no
    effect.
    """
    if not (model is None or callable(model)):
        raise TypeError(f"compile(): expected a module or a function, but got {type(model).__name__}")
    if model is None:
        return functools.partial(compile, fullgraph=fullgraph, mode=mode, disable=disable)
    if disable or not _native.kernels() or isinstance(model, type):
        return model
    from rushlight._compiler.wrappers import compiled

    return compiled(model, replays=fullgraph or mode == "reduce-overhead")


def explain(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Call `f`, as `compile` would by default, and give the groups that were fused and why the other calls were not."""
    from rushlight._compiler.explaining import explanation_of

    if not callable(f):
        raise TypeError(f"explain(): expected a module or a function, but got {type(f).__name__}")
    if not _native.kernels():
        raise RuntimeError("explain(): nothing is fused, as the native kernels are not in use")
    return explanation_of(f, args, kwargs)


def is_compiling() -> bool:
    """True only while a call is recorded for replaying. Libraries then avoid branches on their tensors' values."""
    return getattr(modes.deferral, "is_for_replay", False)


is_dynamo_compiling = is_compiling

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, {})
