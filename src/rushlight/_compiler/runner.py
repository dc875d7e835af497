"""Runs a list of steps, dropping each value after its last use, and writing over it where an operator can.

On plain CPU tensors the second run is recorded, and later ones replay its launches. See Note [Replaying].
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from rushlight import _native
from rushlight._compiler.fusion.deferral import settle
from rushlight._compiler.replay.recording import Recorder
from rushlight._compiler.replay.results import Inputs, Recording, is_plain
from rushlight._compiler.steps import Step, Value, map_values
from rushlight._core import caches, keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch, fuse, keys_in
from rushlight._dispatch.table import DispatchKey, Operator, find_packet
from rushlight.schema import Kind, Type

_REPLAYED_UNDER = keys.NOT_RECORDING | keys.DEFERRING
_MOST_RECORDINGS = 4


class _ExactRecorder(Recorder):
    """A value that a backward pass computes again must have the same bits, and a fused sum adds in another order."""

    fuses_reductions = False


class Runner:
    def __init__(self, steps: Sequence[Step], wanted: Collection[Value]) -> None:
        last_use = {value: step for step in steps for value in (*step.inputs, *step.results)}
        last_of_memory = {value.owner: step for step in steps for value in step.inputs}
        ours = {value for step in steps for value in step.results} - {value.owner for value in wanted}
        self._calls = []
        self._is_replayable = bool(_native.kernels()) and all(step.operator.namespace == "aten" for step in steps)
        self._has_run = False
        self._recordings: list[tuple[object, Recording, list[Value]]] = []
        for step in steps:
            first = step.arguments[0] if step.arguments else None
            is_spare = type(first) is Value and first.owner is first and first in ours and last_of_memory[first] is step
            operator = (is_spare and _in_place_form(step)) or step.operator
            dying = {each for each in (*step.inputs, *step.results) if last_use[each] is step and each not in wanted}
            self._calls.append((_caller(operator, step), dying))

    def run(self, tensors: dict[Value, Tensor]) -> None:
        """Replace the given tensors by the wanted ones."""
        if not (self._has_run and self._is_replayable) or modes.keys & ~_REPLAYED_UNDER:
            self._has_run = True
            return self._run_steps(tensors)
        given = list(tensors.values())
        key, inputs = (tuple(tensors), modes.keys & keys.INFERENCE_MODE, caches.clearings), Inputs(given)
        for was, recording, wanted in self._recordings:
            if was == key and recording.fits(inputs):
                tensors.clear()
                return tensors.update(zip(wanted, recording.run(given, inputs), strict=True))
        if len(self._recordings) == _MOST_RECORDINGS or not all(map(is_plain, given)):
            del given, inputs
            return self._run_steps(tensors)
        for storage in inputs.storages:
            settle(storage, may_write=True)
        with _ExactRecorder() as recorder:
            self._run_steps(tensors)
        if not all(map(is_plain, tensors.values())):
            recorder.refuse("a result is not on the CPU")
        else:
            self._recordings.append((key, Recording(recorder, given, inputs, list(tensors.values())), list(tensors)))
        self._is_replayable = not recorder.refusal
        return None

    def _run_steps(self, tensors: dict[Value, Tensor]) -> None:
        with with_keys(on=keys.IN_KERNEL):
            for call, dying in self._calls:
                call(tensors)
                for value in dying:
                    del tensors[value]


def _caller(operator: Operator, step: Step) -> Callable[[dict[Value, Tensor]], None]:
    def call(tensors: dict[Value, Tensor]) -> None:
        arguments = map_values(tensors.__getitem__, step.arguments)
        results = results_of(step.operator, arguments, dispatch(operator, *arguments))
        tensors.update(zip(step.results, results, strict=True))

    places = [(index, each) for index, each in enumerate(step.arguments) if type(each) is Value]
    is_usual = [each.type for each in step.operator.schema.returns] == [Type("Tensor")] or step.operator._traits.view
    if not (is_usual and len(places) == len(step.inputs) > 0) or step.operator.schema.is_mutable:
        return call
    template, fixed_keys, (result,), fused = step.arguments, keys_in(step.arguments), step.results, operator._fused

    def call_quickly(tensors: dict[Value, Tensor]) -> None:
        """For one result, and no list of tensors."""
        arguments, key_set = [*template], modes.keys | fixed_keys
        for index, value in places:
            arguments[index] = tensor = tensors[value]
            key_set |= tensor._keys_
        tensors[result] = (fused.get(key_set) or fuse(operator, key_set))(*arguments)

    return call_quickly


def results_of(operator: Operator, arguments: Sequence[object], result: object) -> list[Tensor]:
    """The tensors that a call made, and then those that it wrote."""
    if not operator.schema.is_mutable:
        return tensors_in(result)
    written = written_tensors(operator, arguments)
    return [each for each in tensors_in(result) if not any(each is other for other in written)] + written


def _in_place_form(step: Step) -> Operator | None:
    """The operator that leaves this step's result in its first argument, if that lies as the result does."""
    operator, first = step.operator, step.arguments[0]
    packet = find_packet(operator.namespace, f"{operator._name}_")
    if packet is None or len(step.results) != 1:
        return None
    if (first.layout, first.offset) != (step.results[0].layout, step.results[0].offset) or not first.layout.is_dense:
        return None
    forms = (
        each for each in packet._operators if each._traits.functional is operator and each.schema.kind is Kind.INPLACE
    )
    # The other forms only copy a result.
    return next((each for each in forms if DispatchKey.CPU in each._kernels), None)
