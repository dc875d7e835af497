"""Trading time for memory: a function's backward pass runs it again, instead of keeping what it saved."""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from rushlight._core.device import get_default_device
from rushlight._core.keys import NO_SUBCLASSES, modes, with_keys
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import tensors_in
from rushlight._dispatch.overrides import set_function_modes
from rushlight.autograd.grad_mode import enable_grad, is_grad_enabled
from rushlight.autograd.graph import saved_tensors_hooks
from rushlight.random import fork_rng, get_rng_state, set_rng_state

__all__ = ["CheckpointError", "checkpoint", "checkpoint_sequential"]

_T = TypeVar("_T")
_Context = contextlib.AbstractContextManager[Any]


class CheckpointError(RuntimeError):
    """A checkpointed function did something else when it was run again."""


class _Slot:
    """What a node keeps in place of a tensor. The second run fills it, and the node frees it as it would the tensor."""

    def __init__(self, tensor: Tensor) -> None:
        self.kind = (list(tensor.shape), tensor.dtype)
        self.tensor: Tensor | None = None
        self.version = 0


class _Surroundings:
    """What a function's results depend on in its thread. `backward` is called elsewhere, and turns overrides off."""

    def __init__(self) -> None:
        self._keys, self._function_modes, self._device = modes.keys, modes.function_modes, get_default_device()

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        present = modes.function_modes
        set_function_modes(self._function_modes)
        try:
            with with_keys(on=self._keys & NO_SUBCLASSES, off=NO_SUBCLASSES), self._device, enable_grad():
                yield
        finally:
            set_function_modes(present)


class _Replay:
    """The hooks of one call: `pack` drops each tensor, and the first `unpack` makes them all again."""

    def __init__(self, run: Callable[[], object], inputs: list[Tensor], context: _Context, keeps_rng: bool) -> None:
        self._run, self._context, self._surroundings = run, context, _Surroundings()
        self._inputs = [(each, each._version) for each in inputs if not each.is_inference()]
        self._rng_state = get_rng_state() if keeps_rng else None
        self._slots: list[weakref.ref[_Slot]] = []

    def pack(self, tensor: Tensor) -> _Slot:
        self._slots.append(weakref.ref(slot := _Slot(tensor)))
        return slot

    def unpack(self, slot: _Slot) -> Tensor:
        if slot.tensor is None:
            self._fill_slots()
        assert slot.tensor is not None
        _check_unchanged("a tensor that its function saved", slot.tensor, slot.version)
        return slot.tensor

    def _fill_slots(self) -> None:
        for tensor, version in self._inputs:
            _check_unchanged("one of its inputs", tensor, version)
        saved = self._run_again()
        if len(saved) != len(self._slots):
            raise CheckpointError(
                f"checkpoint(): the function saved {len(self._slots)} tensors at first, and {len(saved)} when run again"
            )
        filled = [(slot, *each) for each, kept in zip(saved, self._slots, strict=True) if (slot := kept())]
        for slot, tensor, _ in filled:
            if slot.kind != (kind := (list(tensor.shape), tensor.dtype)):
                raise CheckpointError(
                    f"checkpoint(): the function saved {slot.kind} at first, and {kind} when run again"
                )
        for slot, tensor, version in filled:
            slot.tensor, slot.version = tensor, version

    def _run_again(self) -> list[tuple[Tensor, int]]:
        """What the function saves, with the version of each at the time."""
        saved: list[tuple[Tensor, int]] = []

        def keep(tensor: Tensor) -> Tensor:
            saved.append((kept := tensor.detach(), tensor._version))
            return kept  # the function may take gradients itself

        with fork_rng(enabled=self._rng_state is not None), self._surroundings.restored(), self._context:
            if self._rng_state is not None:
                set_rng_state(self._rng_state)
            with saved_tensors_hooks(keep, lambda kept: kept):
                self._run()
        return saved


def _check_unchanged(role: str, tensor: Tensor, version: int) -> None:
    if tensor._version != version:
        raise RuntimeError(
            f"checkpoint(): {role} ({tensor.dtype}, shape {list(tensor.shape)}) is needed for gradient computation, "
            "but has been modified by an inplace operation. Write to a clone, or use the out-of-place operator."
        )


def checkpoint(
    function: Callable[..., _T],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], tuple[_Context, _Context]] | None = None,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> _T:
    """`function(*args, **kwargs)`, keeping only the arguments for the backward pass, which calls it again.

    That call draws the same random numbers if `preserve_rng_state`. `context_fn` gives a context manager for each
    of the two calls. The other options choose among PyTorch's ways to do this. Here there is one, which records the
    graph as `use_reentrant=False` does, runs the function to its end, and checks the shapes of what it saves.
    """
    first, second = (contextlib.nullcontext(),) * 2 if context_fn is None else context_fn()
    run = functools.partial(function, *args, **kwargs)
    if not is_grad_enabled() or modes.is_tracing:  # a graph has its own plan
        with first:
            return run()
    replay = _Replay(run, tensors_in([*args, *kwargs.values()]), second, preserve_rng_state)
    with first, saved_tensors_hooks(replay.pack, replay.unpack):
        return run()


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
        input = checkpoint(apply, start, start + length, input, preserve_rng_state=preserve_rng_state)
    return apply(last, len(steps), input)
