"""The saved-tensor hooks of one checkpointed call, which drop each tensor and make them all again when one is needed.

The tensors of two calls are matched by the order in which they were saved. Each backward pass has its own call, and
what that made is freed with the pass, so a graph that is retained stays small and threads share nothing.
"""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from rushlight._autograd.anomaly import DeliberateStop, callers_lines
from rushlight._autograd.engine import Run
from rushlight._autograd.mapping import drawing_again
from rushlight._core import autocast_state
from rushlight._core.device import get_default_device
from rushlight._core.keys import NO_SUBCLASSES, NOT_RECORDING, modes, with_keys
from rushlight._core.mapped import open_levels
from rushlight._core.tensor import Tensor
from rushlight._dispatch.overrides import set_function_modes
from rushlight.autograd.graph import saved_tensors_hooks
from rushlight.random import fork_rng, get_rng_state, set_rng_state
from rushlight.utils._checkpoint_arguments import Arguments, overwritten

Context = contextlib.AbstractContextManager[Any]


class CheckpointError(RuntimeError):
    """A checkpointed function did something else when it was run again."""

    __module__ = "rushlight.utils.checkpoint"


class Options(NamedTuple):
    stops_early: bool
    checks_metadata: bool
    notes_lines: bool
    preserves_rng_state: bool


class _Description(NamedTuple):
    """What is remembered of a saved tensor, to compare the calls by."""

    metadata: tuple[Any, ...]
    lines: str

    def __str__(self) -> str:
        shape, dtype, device = self.metadata
        return f"{dtype} of shape {shape} on {device}"


class _Slot:
    """What a node keeps in place of a tensor. When the node frees it, the tensor that was made for it goes too."""

    __slots__ = ("__weakref__",)


class _Remade(NamedTuple):
    tensor: Tensor
    version: int  # when it was saved
    description: _Description


class _ThreadState:
    """What a function's results depend on in its thread. `backward` is called elsewhere, and turns overrides off."""

    def __init__(self, has_rng_state: bool) -> None:
        self._keys, self._function_modes, self._device = modes.keys, modes.function_modes, get_default_device()
        self._autocast = autocast_state.state.settings
        self._rng_state = get_rng_state() if has_rng_state else None

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        present = modes.function_modes
        with fork_rng(enabled=self._rng_state is not None):
            if self._rng_state is not None:
                set_rng_state(self._rng_state)
            set_function_modes(self._function_modes)
            try:
                with (
                    with_keys(on=self._keys & NO_SUBCLASSES, off=NO_SUBCLASSES | NOT_RECORDING),
                    self._device,
                    autocast_state.using(self._autocast),
                ):
                    yield
            finally:
                set_function_modes(present)


class Recomputation:
    def __init__(
        self, function: Callable[..., object], arguments: Arguments, context: Context, options: Options
    ) -> None:
        self._function, self._arguments, self._context, self._options = function, arguments, context, options
        self._thread_state = _ThreadState(options.preserves_rng_state)
        self._vmap_levels = open_levels()
        self._is_in_first_call = True
        self._slots: list[weakref.ref[_Slot]] = []
        self._descriptions: list[_Description] = []
        self._remade: weakref.WeakKeyDictionary[Run, weakref.WeakKeyDictionary[_Slot, _Remade]]
        self._remade = weakref.WeakKeyDictionary()

    def end_first_call(self) -> None:
        self._is_in_first_call = False
        self._arguments.end_first_call()

    def pack(self, tensor: Tensor) -> _Slot:
        self._slots.append(weakref.ref(slot := _Slot()))
        self._descriptions.append(self._describe(tensor))
        return slot

    def unpack(self, slot: _Slot) -> Tensor:
        run = Run.current()
        remade = None if run is None else self._remade.get(run)
        if remade is None or slot not in remade:
            remade = self._remake()
            if run is not None:
                self._remade[run] = remade
        # A node of a graph that is retained keeps its slot, so it does not free the tensor.
        tensor, version, _ = remade.pop(slot) if run is not None and run.keeps_graph else remade[slot]
        if tensor._version != version:
            raise overwritten("a tensor that its function saved", tensor)
        return tensor

    def _describe(self, tensor: Tensor) -> _Description:
        lines = callers_lines() if self._options.notes_lines else ""
        return _Description((list(tensor.shape), tensor.dtype, tensor.device), lines)

    def _remake(self) -> weakref.WeakKeyDictionary[_Slot, _Remade]:
        saved = self._call_again()
        if len(saved) != len(self._slots):
            raise self._mismatch(f"{len(self._slots)} tensors at first, and {len(saved)}", saved)
        remade: weakref.WeakKeyDictionary[_Slot, _Remade] = weakref.WeakKeyDictionary()
        for reference, first, again in zip(self._slots, self._descriptions, saved, strict=True):
            if (slot := reference()) is None:
                continue
            if self._options.checks_metadata and first.metadata != again.description.metadata:
                raise self._mismatch(
                    f"a tensor with different metadata: {first} at first, and {again.description}", saved
                )
            remade[slot] = again
        return remade

    def _call_again(self) -> list[_Remade]:
        saved: list[_Remade] = []
        # A function that takes a gradient needs its tensors before its first call has saved them all.
        limit = len(self._slots) if self._options.stops_early or self._is_in_first_call else None

        def keep(tensor: Tensor) -> Tensor:
            saved.append(_Remade(kept := tensor.detach(), tensor._version, self._describe(tensor)))
            if limit is not None and len(saved) >= limit:
                raise DeliberateStop
            return kept  # the function may take gradients itself

        def call() -> None:
            with contextlib.suppress(DeliberateStop), saved_tensors_hooks(keep, lambda kept: kept):
                self._function(*args, **kwargs)

        with drawing_again(self._vmap_levels), self._thread_state.restored():
            args, kwargs = self._arguments.restored()
            if isinstance(self._context, contextlib.ContextDecorator):
                self._context(call)()  # one that was made from a generator can be used again only in this way
            else:
                with self._context:
                    call()
        return saved[:limit]

    def _mismatch(self, difference: str, saved: Sequence[_Remade]) -> CheckpointError:
        message = f"checkpoint(): the function saved {difference} when run again."
        if not self._options.notes_lines:
            return CheckpointError(f"{message} Pass debug=True to see the lines that saved each tensor.")
        pairs = itertools.zip_longest(self._descriptions, [each.description for each in saved])
        for index, pair in enumerate(pairs):
            for call, each in zip(("at first", "when run again"), pair, strict=True):
                message += f"\nTensor {index} {call}: " + (f"{each}, saved at\n{each.lines}" if each else "none\n")
        return CheckpointError(message)
