"""Runs an operator to see whether what its schema, tags and rules claim is true."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rushlight._autograd.mapping import over_examples
from rushlight._backends.meta import derived_meta, has_derived_meta
from rushlight._backends.reduction import reduced_axes, reduced_shape
from rushlight._core import dtypes, formats, keys
from rushlight._core.device import device, get_default_device, meta
from rushlight._core.generator import Generator, default_generator
from rushlight._core.layout import contiguous
from rushlight._core.shapes import broadcast
from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor, make_tensor, without_data
from rushlight._dispatch.binding import canonical_arguments
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import DispatchKey, Operator, Tag, ops
from rushlight.autograd import no_grad
from rushlight.library._aliases import overlap_each_other, shares_memory
from rushlight.library._gradient_check import has_right_gradient
from rushlight.library._library import find_operator
from rushlight.schema import Aliasing, Kind
from rushlight.testing import assert_close, noncontiguous_like

Arguments = tuple[Any, ...]


class OpCheckError(AssertionError, RuntimeError):
    """An operator does not do what is declared of it."""


def opcheck(
    op: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any] | None = None,
    *,
    test_utils: str | Sequence[str] | None = None,
    raise_exception: bool = True,
    atol: float | None = None,
    rtol: float | None = None,
) -> dict[str, Any]:
    """Check an operator on copies of these arguments, and on contiguous and non-contiguous twins of them.

    The checks are "test_schema" (writes and aliases), "test_layouts", "test_tags", "test_autograd_registration"
    (gradients, for the arguments that require them) "test_faketensor" (the meta kernel) and, if it has a batching
    rule, "test_vmap"; `test_utils` picks some. The result has "SUCCESS" or an OpCheckError for each, and unless
    `raise_exception` is False those are raised. `rtol` and `atol` say how far results that should be equal may differ.
    """
    operator = find_operator(op)
    if (rtol is None) != (atol is None):
        raise ValueError("opcheck(): expected both rtol and atol, or neither")
    case = _Case(operator, canonical_arguments(operator, args, kwargs or {}), rtol, atol)
    checks: dict[str, Callable[[], Iterator[str]]] = {
        "test_schema": case.schema_faults,
        "test_layouts": case.layout_faults,
        "test_tags": case.tag_faults,
        "test_autograd_registration": case.gradient_faults,
        "test_faketensor": case.meta_faults,
    }
    if DispatchKey.Vmap in operator._kernels:
        checks["test_vmap"] = case.batching_faults
    chosen = list(checks) if test_utils is None else [test_utils] if isinstance(test_utils, str) else test_utils
    if unknown := set(chosen) - checks.keys():
        raise ValueError(f"opcheck(): there is no check {min(unknown)!r}; they are {', '.join(checks)}")
    faults = {name: list(dict.fromkeys(checks[name]())) for name in chosen}

    def error(found: list[str]) -> OpCheckError:
        return OpCheckError("\n  ".join([f"opcheck() of {operator.schema}:", *found]))

    if raise_exception and any(faults.values()):
        raise error([fault for found in faults.values() for fault in found])
    return {name: error(found) if found else "SUCCESS" for name, found in faults.items()}


def _exact_copy(tensor: Tensor) -> Tensor:
    """The same layout and offset, on a copy of the whole storage."""
    if not tensor._layout_.has_strides:
        return tensor.clone()
    whole = make_tensor(
        tensor._storage_, 0, contiguous((tensor._storage_.nbytes,), dtypes.uint8), tensor._keys_ & keys.BACKENDS
    )
    return make_tensor(
        whole.clone()._storage_, tensor._offset_, tensor._layout_, tensor._keys_ & keys.OF_MEMORY & ~keys.FOREIGN
    )


def _contiguous_copy(tensor: Tensor) -> Tensor:
    return tensor.detach().clone(memory_format=formats.contiguous_format)


def _differs(one: Any, other: Any, rtol: float | None, atol: float | None) -> bool:
    """With no tolerances, whether two results differ by more than the rounding of a different order of work."""
    if isinstance(one, tuple | list) and isinstance(other, tuple | list):
        return len(one) != len(other) or any(_differs(*pair, rtol, atol) for pair in zip(one, other, strict=True))
    if not isinstance(one, Tensor | float | complex):
        return bool(one != other)
    if rtol is None and isinstance(one, Tensor) and one._layout_.is_differentiable:
        rtol = atol = {2: 5e-2, 4: 1e-3, 8: 1e-7}[one.dtype.to_real().itemsize]
    try:
        assert_close(one, other, rtol=rtol, atol=atol, equal_nan=True)
    except (AssertionError, TypeError):
        return True
    return False


def _marks(tensor: Tensor) -> tuple[object, ...]:
    """What a write can change besides the values."""
    return tensor._layout_, tensor._offset_, id(tensor._storage_), tensor._counter_ and tensor._version


class _Case:
    def __init__(self, operator: Operator, arguments: Arguments, rtol: float | None, atol: float | None) -> None:
        self.tolerances = rtol, atol
        self.operator, self.schema, self.given = operator, operator.schema, arguments
        self.named = dict(zip((each.name for each in self.schema.arguments), arguments, strict=True))
        self.is_random = Tag.nondeterministic_seeded in operator.tags
        # Some operators are about memory itself, and some make a tensor whose values their arguments do not decide.
        is_placed = "storage_offset" in self.named or (operator.is_view and bool({"src", "stride"} & self.named.keys()))
        self.reads_layout = is_placed or operator._replaces_memory
        self.is_factory = operator._traits.is_factory and operator.schema.kind is not Kind.OUT
        copies = self.copies(_exact_copy)
        self.expected = self.run(copies)
        self.expected_writes = self.written(copies)

    def written(self, arguments: Arguments) -> Arguments:
        return tuple(
            value for each, value in zip(self.schema.arguments, arguments, strict=True) if each.type.is_written
        )

    def copies(self, copy: Callable[[Tensor], Tensor]) -> Arguments:
        with no_grad():
            made: Arguments = map_tensors(
                lambda each: each if each._layout_.number_type else copy(each.detach()), self.given
            )
        return made

    def run(self, arguments: Arguments) -> Any:
        """Every run draws the same random numbers, and leaves the generators as they were."""
        generators = [default_generator, *(each for each in arguments if isinstance(each, Generator))]
        states = [each.get_state() for each in generators]
        self.marks = {id(each): _marks(each) for each in tensors_in(arguments)}
        try:
            return dispatch(self.operator, *arguments)
        finally:
            self.drew = any(
                _differs(each.get_state(), state, 0, 0) for each, state in zip(generators, states, strict=True)
            )
            for each, state in zip(generators, states, strict=True):
                each.set_state(state)

    def twin_runs(self) -> Iterator[tuple[str, Arguments, Any]]:
        for name, copy in (
            ("the given", _exact_copy),
            ("contiguous", _contiguous_copy),
            ("non-contiguous", noncontiguous_like),
        ):
            if copy is _exact_copy or not self.reads_layout:
                arguments = self.copies(copy)
                try:
                    yield name, arguments, self.run(arguments)
                except (RuntimeError, ValueError) as error:
                    yield name, arguments, error

    def schema_faults(self) -> Iterator[str]:
        for twin, arguments, result in self.twin_runs():
            if not isinstance(result, Exception):
                yield from self._write_faults(arguments)
                yield from self._alias_faults(twin, arguments, result)

    def _write_faults(self, arguments: Arguments) -> Iterator[str]:
        for argument, before, after in zip(self.schema.arguments, self.given, arguments, strict=True):
            pairs = zip(tensors_in(before), tensors_in(after), strict=True)
            if not argument.type.is_written and any(
                _differs(old, new, 0, 0) or _marks(new) != self.marks[id(new)] for old, new in pairs
            ):
                yield f"undeclared write: it modified `{argument.name}`, which is not marked as `Tensor(a!)`"

    def _alias_faults(self, twin: str, arguments: Arguments, result: Any) -> Iterator[str]:
        results = (result,) if len(self.schema.returns) == 1 else result or ()
        if not any(each.type.alias for each in self.schema.returns) and overlap_each_other(tensors_in(results)):
            yield "undeclared alias: its results share memory with each other"
        for index, (declared, value) in enumerate(zip(self.schema.returns, results, strict=True)):
            source = self.schema.aliased_argument(declared)
            joined = set(source.type.alias.after if source and source.type.alias else ())
            for argument, given in zip(self.schema.arguments, arguments, strict=True):
                shared = [shares_memory(each, tensors_in(given)) for each in tensors_in(value) if each.numel()]
                may_share = argument is source or (argument.type.alias and joined & set(argument.type.alias.sets))
                if any(shared) and not may_share:
                    yield f"undeclared alias: result {index} shares memory with `{argument.name}`"
                elif argument is source and not all(shared) and self.schema.aliasing is not Aliasing.SOMETIMES:
                    yield f"a declared view that copied: on {twin} arguments, result {index} has memory of its own"

    def layout_faults(self) -> Iterator[str]:
        may_refuse = (
            self.operator._traits.view is not None or self.operator.is_view or Tag.view_copy in self.operator.tags
        )
        for twin, arguments, result in self.twin_runs():
            if isinstance(result, Exception):
                if not may_refuse:
                    yield f"the result depends on layout: on {twin} arguments of equal values it raised {result!r}"
            elif not (self.is_random or self.is_factory or self.reads_layout) and _differs(
                (result, self.written(arguments)), (self.expected, self.expected_writes), *self.tolerances
            ):
                yield f"the result depends on layout: on {twin} arguments of equal values it is different"

    def tag_faults(self) -> Iterator[str]:
        self.run(self.copies(_exact_copy))
        if self.drew and not self.is_random:
            yield "a missing tag: it draws random numbers, so it needs Tag.nondeterministic_seeded"
        if Tag.pointwise in self.operator.tags and not self._is_pointwise():
            yield "a false pointwise tag: its result is not, element by element, a function of its broadcast arguments"
        if Tag.reduction in self.operator.tags and not self._is_reduction():
            yield "a false reduction tag: its result is not one value for each slice of the input along `dim`"

    def _partial_run(self, select: Callable[[Tensor], Tensor]) -> Any:
        """The operator on part of each input. `out=` arguments are resized."""
        pairs = zip(self.schema.arguments, self.copies(_contiguous_copy), strict=True)
        arguments = [
            map_tensors((lambda out: out.new_empty(0)) if each.is_out else select, value) for each, value in pairs
        ]
        try:
            return tuple(tensors_in(self.run(tuple(arguments))))
        except (RuntimeError, IndexError, ValueError):
            return None

    def _is_pointwise(self) -> bool:
        inputs = tensors_in([self.named[each.name] for each in self.schema.arguments if not each.is_out])
        results = tensors_in(self.expected)
        try:
            shape = broadcast(*(each.shape for each in inputs))
        except RuntimeError:
            return False
        if any(each.shape != shape for each in results):
            return False
        if math.prod(shape) < 2 or self.is_random or self.named.get("memory_format"):
            return True

        def agrees_on(chosen: slice) -> bool:
            def some(tensor: Tensor) -> Tensor:
                return tensor.to_dense().expand(shape).flatten()[chosen].clone() if tensor.ndim else tensor

            part = self._partial_run(some)
            return part is not None and not _differs(part, tuple(map(some, results)), *self.tolerances)

        # Every other element backwards, which may happen to keep an extreme or a symmetry; so also the first alone.
        return agrees_on(slice(None, None, -2)) and agrees_on(slice(1))

    def _is_reduction(self) -> bool:
        source, dim, keeps = tensors_in(self.given)[0], self.named.get("dim"), self.named.get("keepdim", False)
        results = tensors_in(self.expected)
        # An empty list of dimensions means all to most operators, and none to a few.
        if dim == () and all(each.shape == source.shape for each in results):
            return True
        if any(each.shape != reduced_shape(tuple(source.shape), dim, keeps) for each in results):
            return False
        axes = reduced_axes(dim, source.ndim)
        kept = [axis for axis in range(source.ndim) if axis not in axes]
        axis = max(kept, key=source.size, default=None)
        if axis is None or source.size(axis) < 2:
            return True
        part = self._partial_run(lambda each: each.narrow(axis, -1, 1) if each.shape == source.shape else each)
        return part is not None and not _differs(
            part, tuple(each.narrow(axis if keeps else kept.index(axis), -1, 1) for each in results), *self.tolerances
        )

    def gradient_faults(self) -> Iterator[str]:
        if self.schema.kind is Kind.OUT or self.operator._traits.derivative == {}:
            return
        has_marks = any(each.requires_grad for each in tensors_in(self.given))
        for index, argument in enumerate(self.schema.arguments):
            for position, tensor in enumerate(tensors_in(self.given[index])):
                is_checked = tensor.requires_grad if has_marks else self.operator._traits.context is not None
                if (
                    is_checked
                    and tensor._layout_.is_differentiable
                    and not tensor.is_meta
                    and not has_right_gradient(self.run, self.given, index, position)
                ):
                    yield f"a wrong gradient: that for `{argument.name}` disagrees with finite differences"

    def batching_faults(self) -> Iterator[str]:
        """The examples are each tensor and its mirror image, in one argument at a time and then in all."""
        count = len(tensors_in(self.given))
        for places in [*([place] for place in range(count)), range(count)] * (not self.is_random and count > 0):
            batches = [
                ops.aten.stack([each, each.flip(list(range(each.ndim)))])
                for place, each in enumerate(tensors_in(self.copies(_contiguous_copy)))
                if place in places
            ]

            def run(*examples: Tensor, places: Sequence[int] = places) -> list[Tensor]:
                own, tensors = dict(zip(places, examples, strict=True)), itertools.count()
                arguments = map_tensors(
                    lambda given: own.get(next(tensors), given).clone(), self.copies(_contiguous_copy)
                )
                return tensors_in([dispatch(self.operator, *arguments), self.written(arguments)])

            try:
                expected = tuple(
                    map(
                        ops.aten.stack,
                        zip(*map(run, *batches), strict=True),
                    )
                )
            except (RuntimeError, ValueError, IndexError):  # The mirror image is no valid argument.
                continue
            try:
                if _differs(over_examples(run, batches), expected, *self.tolerances):
                    yield f"a wrong batching rule: with the tensors {list(places)} mapped, it differs from a loop"
            except (RuntimeError, ValueError, IndexError, TypeError) as error:
                yield f"a wrong batching rule: with the tensors {list(places)} mapped, it raised {error!r}"

    def meta_faults(self) -> Iterator[str]:
        def fact(tensor: Tensor) -> str:
            pairs = zip(tensor.shape, tensor.stride(), strict=True)
            strides = [stride if size > 1 and tensor.numel() else "any" for size, stride in pairs]
            return f"{tensor.dtype} of shape {list(tensor.shape)} and strides {strides}"

        def facts(result: Any) -> list[str]:
            return [fact(each) for each in tensors_in(result)]

        names_memory = any(isinstance(each, device | UntypedStorage) for each in self.given)
        if names_memory or {Tag.dynamic_output_shape, Tag.data_dependent_output} & set(self.operator.tags):
            return
        is_sparse = not all(each._layout_.has_strides for each in tensors_in([self.given, self.expected]))
        if is_sparse or any(each.type.base == "Any" for each in self.schema.arguments):
            return  # neither has a twin with no data
        # A user's operator need not have a rule.
        kernel = self.operator._kernels.get(DispatchKey.Meta)
        has_rule = self.operator.namespace == "aten" or (kernel and getattr(kernel, "func", None) is not derived_meta)
        if not has_rule and has_derived_meta(self.operator):
            return  # that one says only what the tags do
        arguments = self.copies(without_data)
        try:
            with get_default_device() if any(each.is_meta for each in tensors_in(arguments)) else meta:
                predicted = self.run(arguments)
        except Exception as error:
            if has_rule:
                yield f"the meta rule disagrees: it raised {error!r}"
            return
        if facts(predicted) != facts(self.expected):
            given, found = (", ".join(facts(each)) for each in (predicted, self.expected))
            yield f"the meta rule disagrees: it gives {given}, but the kernel {found}"
        elif has_rule and not all(each.is_meta for each in tensors_in(predicted)):
            yield "the meta rule disagrees: its result is not on the meta device"
        elif (faults := list(self._alias_faults("meta", arguments, predicted))) and not any(self.schema_faults()):
            yield f"the meta rule disagrees: {faults[0]}"
