"""A function's plans, and which of them fits a call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rushlight._autograd.views import current_edge
from rushlight._compiler.guards import Guards, guard_key
from rushlight._compiler.joint import Arguments, Joint
from rushlight._compiler.plan import Plan
from rushlight._core import autocast_state, dtypes, keys
from rushlight._core.device import get_default_device
from rushlight._core.keys import modes
from rushlight._core.shapes import Shape
from rushlight._core.tensor import Tensor

_MOST_PLANS = 64


class Entry:
    """A plan, and all that it took for granted."""

    def __init__(self, function: Callable[..., Any], arguments: Arguments, recomputes: bool) -> None:
        self.key = key_of(arguments)
        self._held = [each for each in arguments.leaves if not isinstance(each, Tensor)]  # the key has their ids
        joint = Joint(function, arguments, Guards)
        self.plan = Plan(joint, recomputes)
        self._facts = self._facts_of([*arguments.tensors, *joint.found, *joint.met])

    def inputs_for(self, arguments: Arguments) -> list[Tensor] | None:
        """None unless the plan still holds."""
        joint = self.plan.joint
        inputs = [*arguments.tensors, *(slot.read() for slot in joint.guards.tensors), *joint.met]
        fits = all(isinstance(each, Tensor) for each in inputs) and self._facts_of(inputs) == self._facts
        return inputs if fits and joint.guards.are_unchanged() else None

    def _facts_of(self, inputs: Sequence[Tensor]) -> list[Any]:
        firsts: dict[int, int] = {}
        facts: list[Any] = [(facts_of(each), firsts.setdefault(id(each), i)) for i, each in enumerate(inputs)]
        # Those that lay together are read through the first of them.
        outer = list(enumerate(inputs))[self.plan.joint.argument_count :]
        owners: dict[int, int] = {}
        facts += [owners.setdefault(id(each._storage_), index) for index, each in outer]
        facts += [each._offset_ - inputs[owners[id(each._storage_)]]._offset_ for _, each in outer]
        if self.plan.is_placed:
            facts += [(each._offset_, each._storage_.nbytes) for each in inputs]
        return facts


class TensorFacts(NamedTuple):
    shape: Shape
    strides: Shape
    dtype: dtypes.dtype
    others: tuple[Any, ...]


def facts_of(tensor: Tensor) -> TensorFacts:
    layout, edge = tensor._layout_, current_edge(tensor)
    history = None if edge is None or edge.layout is None else edge.is_leaf
    bits = tensor._keys_ & (keys.LAZY_BITS | keys.HOOKED)
    return TensorFacts(layout.shape, layout.strides, layout.dtype, (layout.kind, tensor.device, bits, history))


def key_of(arguments: Arguments) -> tuple[Any, ...]:
    autocast = modes.keys & keys.AUTOCAST and autocast_state.state.settings.dtype
    settings = modes.keys & keys.NOT_RECORDING, autocast, dtypes.get_default_dtype(), get_default_device()
    leaves = [facts_of(each) if isinstance(each, Tensor) else guard_key(each) for each in arguments.leaves]
    return settings, leaves, arguments.spec


class Plans:
    def __init__(self, function: Callable[..., Any], recomputes: bool) -> None:
        self._function, self._recomputes = function, recomputes
        self._entries: list[Entry] = []  # the last used comes first

    def find(self, arguments: Arguments) -> tuple[Entry, list[Tensor]]:
        key, entries = key_of(arguments), self._entries
        for entry in entries:
            if entry.key == key and (inputs := entry.inputs_for(arguments)) is not None:
                break
        else:
            entry = Entry(self._function, arguments, self._recomputes)
            joint = entry.plan.joint
            inputs, joint.found = [*arguments.tensors, *joint.found, *joint.met], []
        if not entries or entries[0] is not entry:
            self._entries = [entry, *(each for each in entries if each is not entry)][:_MOST_PLANS]
        return entry, inputs
