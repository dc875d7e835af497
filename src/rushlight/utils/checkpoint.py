"""Trading time for memory: a function's backward pass runs it again, instead of keeping what it saved."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from rushlight._core.keys import modes
from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import is_grad_enabled
from rushlight.autograd.graph import saved_tensors_hooks
from rushlight.utils._checkpoint_arguments import Arguments
from rushlight.utils._recomputation import CheckpointError, Context, Options, Recomputation

__all__ = [
    "CheckpointError",
    "checkpoint",
    "checkpoint_sequential",
    "noop_context_fn",
    "set_checkpoint_debug_enabled",
    "set_checkpoint_early_stop",
]

_T = TypeVar("_T")


class _Overrides(threading.local):
    """What this thread's checkpoints use in place of their own options, where it is not None."""

    early_stop: bool | None = None
    debug: bool | None = None


_overrides = _Overrides()


@contextlib.contextmanager
def set_checkpoint_early_stop(enable: bool) -> Iterator[None]:
    """Each `checkpoint` called within this block takes `enable` as its `early_stop`."""
    previous, _overrides.early_stop = _overrides.early_stop, enable
    try:
        yield
    finally:
        _overrides.early_stop = previous


@contextlib.contextmanager
def set_checkpoint_debug_enabled(enabled: bool | None) -> Iterator[None]:
    """Each `checkpoint` called within this block takes `enabled` as its `debug`, unless that is None."""
    previous, _overrides.debug = _overrides.debug, enabled
    try:
        yield
    finally:
        _overrides.debug = previous


def get_device_states(*args: object) -> tuple[list[int], list[Tensor]]:
    """The accelerators that these tensors are on, and their generators' states. All devices draw from the CPU's."""
    return [], []


def set_device_states(devices: Sequence[int], states: Sequence[Tensor], *, device_type: str | None = None) -> None:
    """Restore what `get_device_states` gave, which is nothing."""
    if devices or states:
        raise ValueError("set_device_states(): no device has a generator of its own; use set_rng_state()")


def noop_context_fn() -> tuple[Context, Context]:
    """The `context_fn` whose two contexts do nothing."""
    return contextlib.nullcontext(), contextlib.nullcontext()


def checkpoint(
    function: Callable[..., _T],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], tuple[Context, Context]] | None = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> _T:
    """`function(*args, **kwargs)`, keeping only the arguments for each backward pass, which calls it again.

    That call draws the same random numbers if `preserve_rng_state`. `context_fn` gives a context manager for the first
    call and one for the later ones. The shapes, dtypes and devices of what the calls save must agree, unless
    `determinism_check` is "none". With `debug`, the error also shows the lines that saved each tensor.

    With `use_reentrant=False` a later call ends as soon as it has made all that is needed, if `early_stop`.
    Otherwise it runs to its end, and the function may write to its arguments, which costs a brief copy of them.
    """
    is_reentrant = use_reentrant is None or bool(use_reentrant)
    if determinism_check not in ("default", "none") and not is_reentrant:
        raise ValueError(
            f"checkpoint(): expected determinism_check to be 'default' or 'none', but got {determinism_check!r}"
        )
    first_context, later_context = (context_fn or noop_context_fn)()
    if not is_grad_enabled() or modes.is_tracing:  # a graph has its own plan
        with first_context:
            return function(*args, **kwargs)

    options = Options(
        stops_early=not is_reentrant and (early_stop if _overrides.early_stop is None else _overrides.early_stop),
        checks_metadata=determinism_check != "none",
        notes_lines=debug if _overrides.debug is None else _overrides.debug,
        preserves_rng_state=preserve_rng_state,
    )
    arguments = Arguments(args, kwargs, may_be_written=is_reentrant)
    recomputation = Recomputation(function, arguments, later_context, options)
    with first_context, saved_tensors_hooks(recomputation.pack, recomputation.unpack):
        result = function(*args, **kwargs)
    recomputation.end_first_call()
    return result


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
) -> Any:
    """Apply `functions` in turn, as `segments` runs. The last takes what is left over, and is not checkpointed."""
    steps = list(functions)
    if not 1 <= segments <= len(steps):
        raise ValueError(f"checkpoint_sequential(): expected from 1 to {len(steps)} segments, but got {segments}")

    def apply(start: int, stop: int, value: Any) -> Any:
        return functools.reduce(lambda value, step: step(value), steps[start:stop], value)

    length = len(steps) // segments
    last = length * (segments - 1)
    for start in range(0, last, length):
        input = checkpoint(
            apply, start, start + length, input, use_reentrant=use_reentrant, preserve_rng_state=preserve_rng_state
        )
    return apply(last, len(steps), input)
