"""A recorded call as a function of tensors: it runs the launches, and makes again what the call returned."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from rushlight._compiler.replay.recording import PLAIN, Recorder
from rushlight._core import keys
from rushlight._core.layout import Layout
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor, new

_MAY_HAVE_HISTORY = keys.AUTOGRAD | keys.VIEW


class Inputs:
    """The tensors that a call is given, and all about them that its launches take for granted."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self.storages: list[Any] = []
        self.starts: list[int] = []  # In each storage, offsets count from that of its first tensor.
        self.facts: list[Any] = []
        places: dict[object, int] = {}
        firsts: dict[int, int] = {}
        for tensor in tensors:
            storage, layout, offset = tensor._storage_, tensor._layout_, tensor._offset_
            if (place := places.setdefault(storage, len(places))) == len(self.storages):
                self.storages.append(storage)
                self.starts.append(offset)
            identity = firsts.setdefault(id(tensor), len(self.facts))
            history = tensor._keys_ & _MAY_HAVE_HISTORY and has_history(tensor)
            shift = offset - self.starts[place]
            self.facts.append(
                (layout.shape, layout.strides, layout.dtype, tensor._keys_, place, shift, identity, history)
            )


def has_history(tensor: Tensor) -> bool:
    """Whether a backward pass that reaches it would do more than give it a gradient."""
    if tensor._base is not None:
        return tensor._base._edge_ is not None
    return tensor._edge_ is not None and not (tensor._edge_.is_leaf and tensor._edge_.extras is None)


def is_plain(tensor: Tensor) -> bool:
    return not tensor._keys_ & ~PLAIN and type(tensor._storage_) is Storage


class _Made(NamedTuple):
    """How to make a tensor. `storage` counts through the outputs, and `counter` and `base` through the tensors.

    If the tensor at `base` is itself a view, its base is meant.
    """

    storage: int
    offset: int
    shift: int | None  # the input whose storage it shares, and moves with
    layout: Layout
    keys: int
    counter: int | None  # None if it has its own
    version: int | None
    base: int | None
    view_state: tuple[Any, ...]


class Recording:
    """The `results` must be plain, and have no history unless they are inputs."""

    def __init__(
        self, recorder: Recorder, tensors: Sequence[Tensor], inputs: Inputs, results: Sequence[Tensor]
    ) -> None:
        self.facts, self._starts = inputs.facts, inputs.starts
        self._sizes = [each.nbytes for each in inputs.storages] if recorder.is_placed else None
        self._serials, self._outputs = [each.serial for each in inputs.storages], list[int]()
        self._places = {id(each): place for place, each in reversed(list(enumerate(tensors)))}
        self._viewers = {id(each._base): place for place, each in enumerate(tensors) if each._base is not None}
        self._counters = {id(each._counter_): place for place, each in enumerate(tensors) if each._counter_}
        self._made: list[_Made] = []
        self._results = [self._place(each, recorder, len(tensors)) for each in results]
        self._needs_tensors = any(
            place < len(tensors) for each in self._made for place in (each.counter, each.base) if place is not None
        )
        self._needs_tensors |= any(place < len(tensors) for place in self._results)
        for serial in recorder.outer.keys() - self._serials:
            recorder.refuse("it reads a tensor that the guards cannot reach", recorder.outer[serial])
        if not recorder.refusal:
            self._program = recorder.program(self._serials, self._outputs)
            self._written = [place for place, serial in enumerate(self._serials) if serial in self._program.written]
            self.has_effects = bool(self._written) or recorder.draws
        del self._places, self._viewers, self._counters

    def _place(self, tensor: Tensor, recorder: Recorder, input_count: int) -> int:
        if id(tensor) not in self._places:
            base = self._viewers.get(id(tensor._base))
            if base is None and tensor._base is not None:
                base = self._place(tensor._base, recorder, input_count)
            serial, offset = recorder.place(tensor._storage_, tensor._offset_)
            if serial not in self._outputs:
                self._outputs.append(serial)
            self._made.append(
                _Made(
                    self._outputs.index(serial),
                    offset,
                    self._serials.index(serial) if serial in self._serials else None,
                    tensor._layout_,
                    tensor._keys_,
                    self._counters.get(id(tensor._counter_)),
                    tensor._counter_[0] if tensor._counter_ else None,
                    base,
                    () if base is None else (tensor._creation_, tensor._steps_),
                )
            )
            self._places[id(tensor)] = place = input_count + len(self._made) - 1
            if tensor._counter_:
                self._counters.setdefault(id(tensor._counter_), place)
        return self._places[id(tensor)]

    def fits(self, inputs: Inputs) -> bool:
        if inputs.facts != self.facts:
            return False
        return self._sizes is None or (inputs.starts, [each.nbytes for each in inputs.storages]) == (
            self._starts,
            self._sizes,
        )

    def can_write(self, inputs: Inputs) -> bool:
        """Fusion took it that no two storages overlap, and a write to read-only memory must first move that."""
        return not any(inputs.storages[place].is_shared or inputs.storages[place].readonly for place in self._written)

    def run(self, tensors: list[Any], inputs: Inputs) -> list[Tensor]:
        """It empties both arguments, so that an input which nothing else holds can go after its last use."""
        shifts = [now - was for now, was in zip(inputs.starts, self._starts, strict=True)]
        known: list[Any] = tensors[:] if self._needs_tensors else [None] * len(tensors)
        tensors.clear()
        outputs = self._program(inputs.storages, shifts)
        for storage, offset, shift, layout, key_set, counter, version, base, view_state in self._made:
            made = new(Tensor)
            made._storage_, made._offset_ = outputs[storage], offset if shift is None else offset + shifts[shift]
            made._layout_, made._keys_, made._edge_ = layout, key_set, None
            made._counter_ = known[counter]._counter_ if counter is not None else None if version is None else [version]  # type: ignore[assignment]
            made._base = None if base is None else known[base] if known[base]._base is None else known[base]._base
            if base is not None:
                made._synced_, (made._creation_, made._steps_) = -1, view_state
            known.append(made)
        return [known[place] for place in self._results]
