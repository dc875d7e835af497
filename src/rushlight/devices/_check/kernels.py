"""Every kernel that a device has, against the CPU's."""

from __future__ import annotations

import contextlib
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rushlight._api.construction import tensor as tensor_of
from rushlight._backends.cpu_fallback import upload
from rushlight._core import dtypes as types
from rushlight._core.device import cpu, device
from rushlight._core.dtypes import dtype
from rushlight._core.layout import contiguous
from rushlight._core.tensor import Tensor, make_tensor, relaid, without_data
from rushlight._dispatch.call import map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch, own_kernel
from rushlight._dispatch.table import DeviceKey, Function, Operator, Tag, packets, set_kernel
from rushlight.autograd import no_grad
from rushlight.devices._check import findings, programs, samples
from rushlight.devices._check.findings import Finding, Outcome, on_host, require
from rushlight.devices._check.samples import LAYOUTS, Arguments

_GUESSES_PER_SCENE, _KEPT_PER_SCENE = 10, 2
_MOST_RECORDED = 4
_MOST_ELEMENTS = 2**16
_SAMPLES_PER_DTYPE = 4

_Kernels = dict[Operator, Function]


def check(place: device, dtypes: Sequence[dtype], only: str) -> Iterator[Finding]:
    key = DeviceKey(place.type)
    operators = sorted((each for packet in list(packets.values()) for each in packet._operators), key=str)
    kernels: _Kernels = {each: kernel for each in operators if callable(kernel := own_kernel(each, key))}
    chosen = [each for each in kernels if re.search(only, str(each))]
    recorded = _recorded_calls(place, kernels) if chosen else {}
    for operator in chosen:
        trial = _Trial(operator, kernels[operator], place, dtypes)
        with _replaced(key, kernels, {operator: trial.watched}):
            finding = trial.run(recorded[operator])
        yield finding


@contextlib.contextmanager
def _replaced(key: DeviceKey, kernels: _Kernels, replacements: _Kernels) -> Iterator[None]:
    try:
        for operator, replacement in replacements.items():
            set_kernel(operator, key, replacement)
        yield
    finally:
        for operator in replacements:
            set_kernel(operator, key, kernels[operator])


def _recorded_calls(place: device, kernels: _Kernels) -> dict[Operator, list[Arguments]]:
    """The calls that whole programs make, which no guess would find for the likes of a norm's backward pass."""
    calls: dict[Operator, dict[str, Arguments]] = {operator: {} for operator in kernels}

    def record(operator: Operator, *arguments: Any) -> Any:
        if len(calls[operator]) < _MOST_RECORDED:
            copies = map_tensors(on_host, tuple(cpu if isinstance(it, device) else it for it in arguments))
            calls[operator].setdefault(samples.described(copies), copies)
        return NotImplemented  # so the CPU runs it, and a wrong kernel spoils no other's arguments

    with _replaced(DeviceKey(place.type), kernels, {each: functools.partial(record, each) for each in kernels}):
        for program in programs.ALL.values():
            with contextlib.suppress(Exception):  # it is reported when the program is run for itself
                programs.results_of(program, place)
    return {operator: list(found.values()) for operator, found in calls.items()}


class _Trial:
    """One kernel, on all the arguments that can be found for it, until it first fails."""

    def __init__(self, operator: Operator, kernel: Function, place: device, dtypes: Sequence[dtype]) -> None:
        self._operator, self._kernel, self._place, self._dtypes = operator, kernel, place, dtypes
        self._passed = self._declined = 0
        self._was_declined = False
        self._refused: dict[dtype, None] = {}

    def watched(self, *arguments: Any) -> Any:
        result = self._kernel(*arguments)
        self._was_declined = result is NotImplemented
        return result

    def run(self, recorded: list[Arguments]) -> Finding:
        finding = functools.partial(Finding, "kernels", str(self._operator))
        for arguments in self._cases([*self._guesses(), *recorded]):
            pairs = zip(self._operator.schema.arguments, arguments, strict=True)
            call = ", ".join(f"{each.name}={samples.described(value)}" for each, value in pairs if value is not None)
            try:
                self._try(arguments)
            except Exception as error:
                return finding(Outcome.FAILED, f"{findings.explained(error)}\nwith {call}")
        notes = [f"declined {self._declined}"] if self._declined else []
        if self._refused:
            notes.append(f"skipped {', '.join(each._name for each in self._refused)}")
        if not self._passed:
            return finding(Outcome.SKIPPED, "; ".join(notes) or "found no arguments that the CPU takes")
        return finding(Outcome.PASSED, "; ".join([f"{self._passed} calls", *notes]))

    def _guesses(self) -> Iterator[Arguments]:
        guesser, seen = samples.Guesser(self._operator), set()
        for scene in samples.SCENES:
            kept = 0
            for turn in range(_GUESSES_PER_SCENE):
                guess = guesser.guess(scene, uses_defaults=not turn)
                if (text := samples.described(guess)) not in seen:
                    seen.add(text)
                    if not self._is_too_large(guess) and self._usual_dtype(guess):
                        kept += 1
                        yield guess
                if kept == _KEPT_PER_SCENE:
                    break

    def _is_too_large(self, guess: Arguments) -> bool:
        """Sizes that are guessed can multiply, as a padding and a window do, to gigabytes."""
        with contextlib.suppress(Exception):  # the CPU will judge what the meta device cannot
            results = tensors_in(self._call(map_tensors(without_data, guess)))
            return sum(map(Tensor.numel, results)) > _MOST_ELEMENTS
        return False

    def _usual_dtype(self, sample: Arguments) -> dtype | None:
        """The first of the dtypes in which the CPU takes these arguments."""
        for each in self._dtypes:
            with contextlib.suppress(Exception):
                self._call(self._copies(samples.converted(sample, each)))
                return each
        return None

    def _copies(self, arguments: Arguments, *layouts: str) -> Arguments:
        return samples.laid_out(self._operator, arguments, itertools.cycle(layouts or LAYOUTS[:1]))

    def _cases(self, found: list[Arguments]) -> Iterator[Arguments]:
        """Each sample in every layout, the plain ones first, and then a few of the samples in every dtype."""
        usual = [samples.converted(each, kind) for each in found if (kind := self._usual_dtype(each))]
        has_tensors = any(map(tensors_in, usual))
        for layout in LAYOUTS if has_tensors else LAYOUTS[:1]:
            yield from (self._copies(each, layout) for each in usual)
        for turn, each in enumerate(usual):
            if len(tensors_in(each)) > 1:
                yield self._copies(each, *LAYOUTS[turn % len(LAYOUTS) :], *LAYOUTS)
        few = found[:: max(len(found) // _SAMPLES_PER_DTYPE, 1)]
        for kind, (turn, each) in itertools.product(self._dtypes, enumerate(few)):
            yield self._copies(samples.converted(each, kind), LAYOUTS[turn % len(LAYOUTS)])
        if Tag.pointwise not in self._operator.tags:
            return
        for pair in itertools.permutations([each for each in self._dtypes if each in (types.float32, types.int64)], 2):
            yield from (self._copies(samples.converted(each, *pair)) for each in few)  # promotion
        largest = max(usual, key=lambda each: sum(map(Tensor.numel, tensors_in(each))), default=None)
        if largest and types.int64 not in largest:  # no integer stands for a NaN
            yield self._copies(samples.with_extremes(largest))

    def _call(self, arguments: Arguments) -> Any:
        with no_grad():
            return dispatch(self._operator, *arguments)

    def _try(self, arguments: Arguments) -> None:
        twins = tuple(self._place if isinstance(each, device) else each for each in arguments)
        twins = map_tensors(functools.partial(_twin, self._place), twins)
        try:
            expected = self._call(arguments)
        except Exception:
            return
        used = {each.dtype: None for each in tensors_in((arguments, expected))}
        self._was_declined = False
        try:
            found = self._call(twins)
        except Exception as error:
            if (refused := findings.refused_dtype(error, used)) is None:
                raise
            self._refused[refused] = None
            return
        if self._was_declined:
            self._declined += 1
        else:
            self._passed += 1
        tolerance = findings.tolerance_for(used) * (1 if Tag.pointwise in self._operator.tags else 10)
        self._compare_arguments(twins, arguments, tolerance)
        self._compare_results(found, expected, (twins, arguments), tolerance)

    def _comparison(self, tolerance: float) -> Callable[[str, Tensor, Tensor], None]:
        """A device may have random numbers of its own, and new memory may hold anything."""
        if self._operator._traits.only_allocates or Tag.nondeterministic_seeded in self._operator.tags:
            return functools.partial(findings.require_alike, place=self._place)
        return functools.partial(findings.require_same, place=self._place, tolerance=tolerance)

    def _compare_arguments(self, twins: Arguments, arguments: Arguments, tolerance: float) -> None:
        written = {id(each) for each in written_tensors(self._operator, arguments)}
        for argument, *values in zip(self._operator.schema.arguments, twins, arguments, strict=True):
            for twin, original in zip(*map(tensors_in, values), strict=True):
                ours, theirs = on_host(twin), original
                if id(original) not in written:
                    is_unchanged = twin._layout_ is original._layout_ and _memory(ours) == _memory(theirs)
                    require(is_unchanged, f"it changed `{argument.name}`, which its schema does not let it")
                    continue
                self._comparison(tolerance)(f"`{argument.name}`", twin, original)
                if not argument.is_out and not self._operator._replaces_memory:
                    is_contained = _memory(ours.copy_(theirs)) == _memory(theirs)
                    require(is_contained, f"it wrote outside the elements of `{argument.name}`")

    def _compare_results(self, found: Any, expected: Any, given: tuple[Arguments, Arguments], tolerance: float) -> None:
        if not tensors_in(expected):
            if isinstance(expected, bool | int | float | complex):
                require(type(found) is type(expected), f"it returned {found!r}, and the CPU {expected!r}")
                found, expected = tensor_of(found, device=cpu), tensor_of(expected, device=cpu)
                findings.require_same("the result", found, expected, expected.device, tolerance)
            return
        results = tensors_in(found), tensors_in(expected)
        require(len(results[0]) == len(results[1]), f"it returned {len(results[0])} tensors, not {len(results[1])}")
        for index, pair in enumerate(zip(*results, strict=True)):
            what = "the result" if len(results[0]) == 1 else f"result {index}"
            self._comparison(tolerance)(what, *pair)
            ours, theirs = (
                any(result._storage_ is each._storage_ for each in tensors_in(arguments))
                for result, arguments in zip(pair, given, strict=True)
            )
            require(ours == theirs, f"{what} {'shares' if ours else 'must share'} memory with an argument")


def _twin(place: device, tensor: Tensor) -> Tensor:
    """The same layout on a copy of the whole storage, made by `allocate` and `write` alone."""
    whole = make_tensor(tensor._storage_, 0, contiguous((tensor._storage_.nbytes,), types.uint8))
    return relaid(upload(whole, place), tensor._layout_, tensor._offset_)


def _memory(tensor: Tensor) -> bytes:
    return bytes(memoryview(tensor._storage_.memory)[: tensor._storage_.nbytes])
