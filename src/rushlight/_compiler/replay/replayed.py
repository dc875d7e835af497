"""A compiled function that is replayed: which recording fits a call, and when to make one. See Note [Replaying]."""

from __future__ import annotations

import enum
import inspect
import itertools
import sys
from _thread import get_ident
from collections.abc import Callable
from typing import Any, NamedTuple

from rushlight._autograd.graph import next_sequence
from rushlight._compiler.compiled import deferring, known_edges, resume_in_backward
from rushlight._compiler.fusion.deferral import settle
from rushlight._compiler.joint import Arguments
from rushlight._compiler.refusal import TraceError, shown_line
from rushlight._compiler.replay import gradients
from rushlight._compiler.replay.recording import Recorder
from rushlight._compiler.replay.results import Inputs, Recording, has_history, is_plain
from rushlight._compiler.replay.signatures import Signature
from rushlight._compiler.replay.watching import Was, Watch
from rushlight._core import autocast_state, caches, dtypes, formats, keys
from rushlight._core.device import device
from rushlight._core.errors import warn
from rushlight._core.keys import modes
from rushlight._core.pytree import tree_flatten
from rushlight._core.tensor import Tensor

# Under any other mode, something must see each operator.
_REPLAYED_UNDER = keys.NOT_RECORDING | keys.AUTOCAST | keys.DEFERRING

_IMMUTABLE = (type(None), int, float, complex, str, bytes, range, enum.Enum, dtypes.dtype, device, formats.layout)

# A recording costs as much as many calls. So many may be made at once, and each replay earns a part of another.
_MOST_RECORDINGS, _EARNED_BY_A_REPLAY = 8, 1 / 16

# A first call may fill a cache, or log something once.
_ATTEMPTS = 3


class _Given(NamedTuple):
    """Stands for one of the arguments' containers, among what a call returned."""

    place: int


class _Entry:
    """One recorded call, and all that it took for granted."""

    def __init__(self, key: object, signature: Signature, watch: Watch, result: object) -> None:
        self.key, self.watch = key, watch
        self._held = signature.others  # The key has their ids.
        self.facts: list[Any] = []
        self.recording: Recording | None = None  # None if the call needs a backward pass
        self.traced: gradients.Traced | None = None
        self.bumps: list[tuple[int, int]] = []  # an input, and how many writes its version counts
        given = {id(each): _Given(place) for place, each in enumerate(signature.containers)}
        leaves, self._spec = tree_flatten(
            result, lambda each: id(each) in given or (type(each) is not tuple and watch.has_seen(each))
        )
        self.leaves = [given.get(id(each), each) for each in leaves]

    def settle(self) -> None:
        """Let go of the first call's tensors."""
        self.leaves = [Tensor if isinstance(each, Tensor) else each for each in self.leaves]
        self.watch.settle()

    def tensors_for(self, signature: Signature) -> list[Tensor] | None:
        if not self.watch.are_unchanged():
            return None
        found = [slot.read() for slot in self.watch.tensors]
        return signature.tensors + found if all(map(isinstance, found, itertools.repeat(Tensor))) else None

    def replay(self, tensors: list[Tensor], inputs: Inputs, signature: Signature) -> Any:
        assert self.recording is not None
        for place, count in self.bumps:
            tensors[place]._counter_[0] += count
        results = iter(self.recording.run(tensors, inputs))
        return self._spec.unflatten(
            [
                next(results) if each is Tensor else signature.containers[each.place] if type(each) is _Given else each
                for each in self.leaves
            ]
        )


class Replayed:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._deferring = function, deferring(function)
        self._entries: list[_Entry] = []  # The last used comes first.
        self._failures: list[object] = []  # a key for each attempt
        self._credit: float = _MOST_RECORDINGS
        self._has_warned = False

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        if modes.keys & ~_REPLAYED_UNDER or modes.levels:
            return self._deferring(*args, **kwargs)
        signature = Signature(args, kwargs)
        key = (_settings(), get_ident(), caches.clearings, signature.parts)
        for entry in self._entries:
            if entry.key == key and (tensors := entry.tensors_for(signature)) is not None:
                inputs = Inputs(tensors)
                if entry.recording.fits(inputs) if entry.recording else inputs.facts == entry.facts:
                    self._note_use(entry)
                    if entry.recording is not None and entry.recording.can_write(inputs):
                        try:
                            return entry.replay(tensors, inputs, signature)
                        except Exception:  # The function itself may catch the error, if it can still run.
                            if entry.recording.has_effects:
                                raise
                    return self._call_traced(entry, tensors, args, kwargs)
        if sys.getprofile() is not None or self._failures.count(key) >= _ATTEMPTS:
            return self._deferring(*args, **kwargs)
        if self._credit < 1:
            self._warn("its shapes, numbers or other arguments keep changing")
            return self._deferring(*args, **kwargs)
        self._credit -= 1
        return self._record(key, signature, args, kwargs)

    def _note_use(self, entry: _Entry) -> None:
        self._credit = min(self._credit + _EARNED_BY_A_REPLAY, _MOST_RECORDINGS)
        if entry is not self._entries[0]:
            self._entries = [entry, *(each for each in self._entries if each is not entry)]

    def _call_traced(self, entry: _Entry, tensors: list[Tensor], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if entry.traced is not None:
            try:
                run = entry.traced.prepare(Arguments.of(args, kwargs), tensors, entry.watch)
            except TraceError as error:
                entry.traced = None
                self._warn(str(error))
            else:
                return run()
        return self._deferring(*args, **kwargs)

    def _record(self, key: object, signature: Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        recorder, since, settings = Recorder(), next_sequence(), _settings()
        roots = {f"an argument's {type(each).__name__} {place}": each for place, each in enumerate(signature.others)}
        words = tuple(each for each in signature.parts if type(each) is str)
        classes = {f"the class {id(each)}": each for each in map(type, signature.containers)}
        watch = Watch({"the function": self._function, "its words": words, **roots, **classes}, recorder)
        before = [*map(Was.of, signature.tensors)]
        for each in (*before, *watch.found):
            if is_plain(each.tensor):
                settle(each.tensor._storage_, may_write=True)
        with recorder, watch:
            result = self._function(*args, **kwargs)

        before += watch.found
        try:
            entry = _Entry(key, signature, watch, result)
        except RecursionError:
            recorder.refuse("it returns a container that holds itself", self._definition())
            entry = _Entry(key, signature, watch, None)
        if reason := _fault_in(before, entry.leaves, watch):
            recorder.refuse(reason, self._definition())
        if not Signature(args, kwargs).is_same_as(signature):
            recorder.refuse("it changes an object among its arguments", self._definition())
        if recorder.runs_backward and any(has_history(each.tensor) for each in before):
            recorder.refuse("it runs a backward pass, and an input has a history or hooks", self._definition())
        if _settings() != settings:
            recorder.refuse("it changes a setting, such as the grad mode", self._definition())
        changes = [] if recorder.refusal else list(watch.replaced())
        if changes:
            recorder.refuse(f"it changes {changes[0][0]}", self._definition())
        given = {id(each.tensor) for each in before}
        made = [each for each in entry.leaves if isinstance(each, Tensor) and id(each) not in given]
        with_history = [each for each in made if (known_edges(each) if id(each._base) not in given else each._edge_)]
        if not recorder.refusal:
            self._complete(entry, recorder, before, with_history, since)
        resume_in_backward(with_history)

        if not recorder.refusal:
            entry.settle()
            self._entries = [entry, *self._entries][:_MOST_RECORDINGS]
            return result
        is_filling_in = watch.has_imported or (bool(changes) and all(is_new for _, is_new in changes))
        may_pass = is_filling_in or recorder.refusal.startswith("it calls")
        self._failures = [*[key] * (1 if may_pass else _ATTEMPTS), *self._failures][: _ATTEMPTS * _MOST_RECORDINGS]
        if not is_filling_in or self._failures.count(key) >= _ATTEMPTS:
            self._warn(recorder.refusal)
        return result

    def _complete(
        self, entry: _Entry, recorder: Recorder, before: list[Was], with_history: list[Tensor], since: int
    ) -> None:
        tensors = [each.tensor for each in before]
        inputs = Inputs(tensors)
        entry.facts, entry.bumps = inputs.facts, _bumps(before)
        if not with_history:
            results = [each for each in entry.leaves if isinstance(each, Tensor)]
            entry.recording = Recording(recorder, tensors, inputs, results)
        elif reason := gradients.obstacle(with_history, since, bool(entry.bumps), recorder, inputs):
            recorder.refuse(reason, self._definition())
        else:
            entry.traced = gradients.Traced(self._function)

    def _definition(self) -> str:
        code = getattr(inspect.unwrap(getattr(self._function, "forward", self._function)), "__code__", None)
        return shown_line(code.co_filename, code.co_firstlineno) if code else "."

    def _warn(self, reason: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warn(f"compile(): the call is not replayed, and runs in the default way, because {reason}")


def _settings() -> tuple[Any, ...]:
    autocast = autocast_state.state.settings
    return modes.keys & ~keys.DEFERRING, autocast, dtypes.get_default_dtype(), modes.default_device


def _bumps(before: list[Was]) -> list[tuple[int, int]]:
    """Each version counter is taken by the first input that has it."""
    firsts = {id(each.tensor._counter_): place for place, each in reversed(list(enumerate(before)))}
    counts = ((place, before[place].tensor._counter_) for place in firsts.values())
    return [(place, now[0] - before[place].version) for place, now in counts if now and now[0] != before[place].version]


def _fault_in(before: list[Was], leaves: list[Any], watch: Watch) -> str:
    inputs = {id(each.tensor) for each in before}
    for each in before:
        if not is_plain(each.tensor):
            return "it meets a tensor that is ragged, sparse, conjugated, of a subclass or not on the CPU"
        if not each.is_intact:
            return "it changes the shape, memory, history, hooks or grad of a tensor that it was given"
    for each in leaves:
        if isinstance(each, Tensor):
            has_state = type(each) is not Tensor or each.__dict__ or getattr(each, "_grad", None) is not None
            if id(each) not in inputs and (has_state or not is_plain(each)):
                return "it returns a tensor that is not a plain one on the CPU, or that has attributes or a grad"
        elif not (isinstance(each, (*_IMMUTABLE, _Given)) or watch.has_seen(each)):
            return f"it returns a new {type(each).__name__}"
    return ""
