"""Notes the launches of one call, and writes the function that repeats them. See Note [Replaying]."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from rushlight._backends.schedule import Launch
from rushlight._compiler.fusion.deferral import Deferral, settle
from rushlight._compiler.fusion.grouping import Step
from rushlight._compiler.refusal import users_line
from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.layout import Layout
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._dispatch.source import Source
from rushlight._dispatch.table import Tag
from rushlight._transforms.deferring import Site

_BITS = keys.DEFERRING | keys.RECORDING

# The tensors whose every operator comes down to launches on their own storage.
PLAIN = keys.CPU | keys.AUTOGRAD | keys.VIEW | keys.INFERENCE | keys.FOREIGN


class Place(NamedTuple):
    """An offset in a storage, which is known by its serial number so that the tape does not keep it alive."""

    serial: int
    offset: int


class _Items(NamedTuple):
    """A list of tensors."""

    places: list[Place]
    layouts: list[Layout | None]


class _Call(NamedTuple):
    launch: Launch
    arguments: list[Any]
    results: list[int]
    writes: bool
    line: str


class Recorder(Deferral):
    """For `with`. `refusal` says why the launches would not do in place of the Python that made them."""

    least_elements, waits_for_repeats, is_for_replay = 0, False, True

    def __init__(self) -> None:
        super().__init__()
        self.refusal = ""
        self.is_placed = False  # whether it matters where in their storages the inputs lie
        self.draws = self.runs_backward = False
        self.first_serial = Storage.promise(0).serial
        self.outer: dict[int, str] = {}  # storages from before the call, each with the line that first used it
        self._calls: list[_Call] = []
        self._made: dict[int, int] = {}  # a promised storage goes by the serial of the result that it adopted
        self._literals: dict[int, Storage] = {}
        self._is_launching = False

    def __enter__(self) -> Self:
        self._outside, self._bits_outside = modes.deferral, modes.keys & _BITS
        modes.deferral, modes.keys = self, modes.keys | _BITS
        Storage.watch_accesses(True)
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.finish()
        finally:
            Storage.watch_accesses(False)
            modes.deferral, modes.keys = self._outside, modes.keys & ~_BITS | self._bits_outside

    def refuse(self, reason: str, line: str = "") -> None:
        self.refusal = self.refusal or reason + (line or users_line())

    def note_access(self, storage: Storage) -> None:
        is_literal = storage.serial >= self.first_serial and storage.pending is storage.readers is None
        if not self._is_launching and (not is_literal or storage.serial in self._made):
            self.refuse("it reads the values of a tensor into Python")

    def note_placing(self) -> None:
        self.is_placed = True

    def note_adoption(self, promised: Storage, result: Storage) -> None:
        self._made[promised.serial] = result.serial

    def launch_fused(self, step: Step, arguments: list[Any]) -> Any:
        return self._launch(step.launch, arguments, any(buffer is None for _, buffer in step.computes), "")

    def launch_unfused(self, site: Site, launch: Launch, arguments: tuple[Any, ...], reason: str) -> Any:
        self.draws |= Tag.nondeterministic_seeded in site.form.operator.tags
        return self._launch(launch, arguments, site.form.operator.schema.is_mutable, users_line())

    def _launch(self, launch: Launch, arguments: Sequence[Any], writes: bool, line: str) -> Any:
        # What a reference kernel calls is its own business, and happens again when it is replayed.
        was_launching, bits = self._is_launching, modes.keys & _BITS
        self._is_launching, modes.keys = True, modes.keys & ~_BITS
        try:
            for each in arguments:  # Work that is pending must come first on the tape.
                for storage in (item._storage_ for item in each if item is not None) if type(each) is tuple else [each]:
                    if type(storage) is Storage and storage.pending is not None:
                        settle(storage)
            noted = self._noted(arguments)
            results = launch(*arguments)
        except Exception:  # The function may catch it, which is a branch on data.
            self.refuse("an operator raises an error")
            raise
        finally:
            self._is_launching, modes.keys = was_launching, modes.keys | bits
        serials = [each.serial for each in (results if type(results) is tuple else [results]) if each is not None]
        self._made.update(zip(serials, serials, strict=True))
        self._calls.append(_Call(launch, noted, serials, writes, line))
        return results

    def _noted(self, arguments: Sequence[Any]) -> list[Any]:
        noted, remaining = [], iter(arguments)
        for each in remaining:
            if type(each) is Storage:
                each = self.place(each, next(remaining))
            elif type(each) in (tuple, list) and any(isinstance(item, Tensor) for item in each):
                places = [self.place(item._storage_, item._offset_) for item in each if item is not None]
                each = _Items(places, [None if item is None else item._layout_ for item in each])
            noted.append(each)
        return noted

    def place(self, storage: Storage, offset: int) -> Place:
        """A storage that was made during the call, and not by a launch, holds Python's data."""
        if (serial := storage.serial) < self.first_serial:
            self.outer[serial] = self.outer.get(serial) or users_line()
        elif serial not in self._made:
            if storage.is_shared:
                self.refuse("it makes a tensor that shares its memory with an array")
            was_launching, self._is_launching = self._is_launching, True
            self._made[serial], self._literals[serial] = serial, _copy(storage)
            self._is_launching = was_launching
        return Place(self._made.get(serial, serial), offset)

    def program(self, inputs: Sequence[int], outputs: Sequence[int]) -> Program:
        return Program(self._calls, self._literals, inputs, outputs)


class Program:
    """Takes a list of storages, which it empties, and how far each input has moved in its own. Gives the outputs."""

    def __init__(
        self, calls: Sequence[_Call], literals: dict[int, Storage], inputs: Sequence[int], outputs: Sequence[int]
    ) -> None:
        self._source = source = Source("replay", ["inputs", "shifts"], "replay")
        self._names = {serial: f"input{index}" for index, serial in enumerate(inputs)}
        self._shifts = {serial: f"shift{index}" for index, serial in enumerate(inputs)}
        self.written = {place.serial for call in calls if call.writes for place in _places(call)}
        self._lines: list[str] = []
        source.use(_copy, _tensors)
        source.add(f"[{', '.join(self._names.values())}] = inputs", f"[{', '.join(self._shifts.values())}] = shifts")
        source.add("inputs.clear()")
        for serial, literal in literals.items():
            self._names[serial] = name = self._constant(literal)
            if serial in self.written or serial in outputs:
                self._names[serial] = f"own_{name}"
                source.add(f"own_{name} = _copy({name})")

        last_uses = {
            serial: call for call in calls for serial in (*(each.serial for each in _places(call)), *call.results)
        }
        for index, call in enumerate(calls):
            self._names.update((serial, f"result{index}_{count}") for count, serial in enumerate(call.results))
            targets = "".join(f"{', '.join(self._names[each] for each in call.results)} = " for _ in call.results[:1])
            source.add(
                f"step = {index}",
                f"{targets}{self._constant(call.launch)}({', '.join(map(self._spelled, call.arguments))})",
            )
            used = dict.fromkeys([*(each.serial for each in _places(call)), *call.results])
            if dying := [
                each for each in used if last_uses[each] is call and each not in outputs and each not in literals
            ]:
                source.add(f"del {', '.join(self._names[each] for each in dying)}")
        source.add(f"return [{', '.join(self._names[each] for each in outputs)}]")
        self._function, self._lines = source.compile(), [call.line for call in calls]
        del self._source

    def _constant(self, value: object) -> str:
        self._source.use(**{(name := f"constant{len(self._lines)}"): value})
        self._lines.append(name)
        return name

    def _spelled(self, argument: object) -> str:
        if type(argument) is Place:
            shift = self._shifts.get(argument.serial)
            offset = f"{argument.offset}" if not shift else f"{shift} + {argument.offset}" if argument.offset else shift
            return f"{self._names[argument.serial]}, {offset}"
        if type(argument) is _Items:
            return f"_tensors({self._constant(argument.layouts)}, {', '.join(map(self._spelled, argument.places))})"
        return repr(argument) if argument is None or type(argument) is bool else self._constant(argument)

    def __call__(self, inputs: list[Storage], shifts: Sequence[int]) -> list[Storage]:
        try:
            outputs: list[Storage] = self._function(inputs, shifts)
        except Exception as error:
            trace = error.__traceback__ and error.__traceback__.tb_next
            if trace and (line := self._lines[trace.tb_frame.f_locals.get("step", 0)]):
                error.add_note(f"The operator was replayed, from a call at{line}")
            raise
        return outputs


def _places(call: _Call) -> list[Place]:
    groups = (each.places if type(each) is _Items else [each] for each in call.arguments)
    return [each for group in groups for each in group if type(each) is Place]


def _tensors(layouts: Sequence[Layout | None], *places: Any) -> tuple[Tensor | None, ...]:
    given = iter(places)
    return tuple([None if each is None else make_tensor(next(given), next(given), each) for each in layouts])


def _copy(storage: Storage) -> Storage:
    made = Storage.allocate(storage.nbytes)
    memoryview(made.memory)[:] = storage.memory
    return made
