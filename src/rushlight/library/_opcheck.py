"""Runs an operator to see whether what its schema, tags and rules claim is true."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rushlight._core import dtypes, formats, keys
from rushlight._core.device import device
from rushlight._core.generator import Generator, default_generator
from rushlight._core.layout import contiguous
from rushlight._core.shapes import broadcast
from rushlight._core.storage import MetaStorage, UntypedStorage
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.entry import canonical_arguments
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator, Tag
from rushlight._kernels.reduction import reduced_axes, reduced_shape
from rushlight._operators import aten
from rushlight.autograd import enable_grad, grad, no_grad
from rushlight.library._library import find_operator
from rushlight.schema import Aliasing, Kind
from rushlight.testing import assert_close, noncontiguous_like

Arguments = tuple[Any, ...]

_STEP = 1e-6
_WIDER = {**dict.fromkeys([*dtypes.HALVES, dtypes.float32], dtypes.float64), dtypes.complex64: dtypes.complex128}


class OpCheckError(AssertionError, RuntimeError):
    """An operator does not do what is declared of it."""


def opcheck(
    op: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any] | None = None,
    *,
    test_utils: str | Sequence[str] | None = None,
    raise_exception: bool = True,
) -> dict[str, Any]:
    """Check an operator on copies of these arguments, and on contiguous and non-contiguous twins of them.

    The checks are "test_schema" (writes and aliases), "test_layouts", "test_tags", "test_autograd_registration"
    (gradients, for the arguments that require them) and "test_faketensor" (the meta kernel); `test_utils` picks
    some. The result has "SUCCESS" or an OpCheckError for each, and unless `raise_exception` is False those are raised.
    """
    operator = find_operator(op)
    case = _Case(operator, canonical_arguments(operator, args, kwargs or {}))
    checks: dict[str, Callable[[], Iterator[str]]] = {
        "test_schema": case.schema_faults,
        "test_layouts": case.layout_faults,
        "test_tags": case.tag_faults,
        "test_autograd_registration": case.gradient_faults,
        "test_faketensor": case.meta_faults,
    }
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
    whole = make_tensor(
        tensor._storage, 0, contiguous((tensor._storage.nbytes,), dtypes.uint8), tensor._keys & keys.BACKENDS
    )
    return make_tensor(
        whole.clone()._storage, tensor._offset, tensor._layout, tensor._keys & keys.OF_MEMORY & ~keys.FOREIGN
    )


def _contiguous_copy(tensor: Tensor) -> Tensor:
    return tensor.detach().clone(memory_format=formats.contiguous_format)


def _differs(first: Any, second: Any, is_exact: bool = False) -> bool:
    """Whether two results differ by more than the rounding of a different order of work."""
    for one, other in zip(*(each if isinstance(each, tuple) else (each,) for each in (first, second)), strict=True):
        tolerance = 0.0
        if isinstance(one, tuple):
            if len(one) != len(other) or _differs(one, other, is_exact):
                return True
            continue
        if isinstance(one, Tensor) and one._layout.is_differentiable and not is_exact:
            tolerance = {2: 5e-2, 4: 1e-3, 8: 1e-7}[one.dtype.to_real().itemsize]
        try:
            assert_close(one, other, rtol=tolerance, atol=tolerance, equal_nan=True)
        except AssertionError:
            return True
    return False


class _Case:
    def __init__(self, operator: Operator, arguments: Arguments) -> None:
        self.operator, self.schema, self.given = operator, operator.schema, arguments
        self.named = dict(zip((each.name for each in self.schema.arguments), arguments, strict=True))
        self.is_random = Tag.nondeterministic_seeded in operator.tags
        # Some operators are about memory itself, and some make a tensor whose values their arguments do not decide.
        is_placed = "storage_offset" in self.named or (operator.is_view and bool({"src", "stride"} & self.named.keys()))
        self.reads_layout = is_placed or operator._replaces_memory
        self.is_factory = "pin_memory" in self.named and not operator.is_view
        self.expected = self.run(self.copies(_exact_copy))

    def copies(self, copy: Callable[[Tensor], Tensor]) -> Arguments:
        with no_grad():
            made: Arguments = map_tensors(
                lambda each: each if each._layout.number_type else copy(each.detach()), self.given
            )
        return made

    def run(self, arguments: Arguments) -> Any:
        """Every run draws the same random numbers, and leaves the generators as they were."""
        generators = [default_generator, *(each for each in arguments if isinstance(each, Generator))]
        states = [each.get_state() for each in generators]
        try:
            return dispatch(self.operator, *arguments)
        finally:
            self.drew = any(_differs(each.get_state(), state) for each, state in zip(generators, states, strict=True))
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
                yield from self._alias_faults(
                    twin, arguments, (result,) if len(self.schema.returns) == 1 else result or ()
                )

    def _write_faults(self, arguments: Arguments) -> Iterator[str]:
        for argument, before, after in zip(self.schema.arguments, self.given, arguments, strict=True):
            pairs = zip(tensors_in(before), tensors_in(after), strict=True)
            if not argument.type.is_written and any(_differs(*pair, is_exact=True) for pair in pairs):
                yield f"undeclared write: it modified `{argument.name}`, which is not marked as `Tensor(a!)`"

    def _alias_faults(self, twin: str, arguments: Arguments, results: Sequence[Any]) -> Iterator[str]:
        for index, (declared, value) in enumerate(zip(self.schema.returns, results, strict=True)):
            source = self.schema.aliased_argument(declared)
            joined = set(source.type.alias.after if source and source.type.alias else ())
            for argument, given in zip(self.schema.arguments, arguments, strict=True):
                storages = [each._storage for each in tensors_in(given)]
                shared = [_shares_memory(each, storages) for each in tensors_in(value) if each.numel()]
                may_share = argument is source or (argument.type.alias and joined & set(argument.type.alias.sets))
                if any(shared) and not may_share:
                    yield f"undeclared alias: result {index} shares memory with `{argument.name}`"
                elif argument is source and not all(shared) and self.schema.aliasing is not Aliasing.SOMETIMES:
                    yield f"a declared view that copied: on {twin} arguments, result {index} has memory of its own"

    def layout_faults(self) -> Iterator[str]:
        may_refuse = self.operator._view is not None or self.operator.is_view or Tag.view_copy in self.operator.tags
        for twin, _, result in self.twin_runs():
            if isinstance(result, Exception):
                if not may_refuse:
                    yield f"the result depends on layout: on {twin} arguments of equal values it raised {result!r}"
            elif not (self.is_random or self.is_factory or self.reads_layout) and _differs(result, self.expected):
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

        def some(tensor: Tensor) -> Tensor:  # every other element, backwards
            return tensor.expand(shape).flatten()[::-2].clone() if tensor.ndim else tensor

        part = self._partial_run(some)
        return part is not None and not _differs(part, tuple(map(some, results)))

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
            part, tuple(each.narrow(axis if keeps else kept.index(axis), -1, 1) for each in results)
        )

    def gradient_faults(self) -> Iterator[str]:
        """Compares the derivative along one random direction with finite differences, in double precision."""
        if self.schema.kind is Kind.OUT or self.operator._derivative == {}:
            return
        has_marks = any(each.requires_grad for each in tensors_in(self.given))
        for index, argument in enumerate(self.schema.arguments):
            for position, tensor in enumerate(tensors_in(self.given[index])):
                is_checked = tensor.requires_grad if has_marks else self.operator._context is not None
                if is_checked and tensor._layout.is_differentiable and not self._has_right_gradient(index, position):
                    yield f"a wrong gradient: that for `{argument.name}` disagrees with finite differences"

    @enable_grad()
    def _has_right_gradient(self, index: int, position: int) -> bool:
        def widened(tensor: Tensor) -> Tensor:
            return tensor.to(None, _WIDER.get(tensor.dtype), copy=True)

        def random_like(tensor: Tensor, seed: int) -> Tensor:
            return aten.empty(tensor.shape, dtype=tensor.dtype).normal_(generator=Generator().manual_seed(seed))

        def score(distance: Tensor) -> tuple[Tensor, bool]:
            arguments = tuple(
                _WIDER.get(each, each) if isinstance(each, dtypes.dtype) else each for each in self.copies(widened)
            )
            varied = tensors_in(arguments[index])[position]
            moved = varied + distance * random_like(varied, 0)
            results = tensors_in(self.run(map_tensors(lambda each: moved if each is varied else each, arguments)))
            inexact = [each for each in results if each._layout.is_differentiable]
            terms = [(each * random_like(each, seed)).sum().real for seed, each in enumerate(inexact, 1)]
            return sum(terms, distance * 0), all(each.dtype.to_real() is dtypes.float64 for each in inexact)

        origin = aten.zeros((), dtype=dtypes.float64, requires_grad=True)
        try:
            here, is_precise = score(origin)
            (slope,) = grad(here, origin)
        except NotImplementedError:  # it says that it has no derivative, which is no lie
            return True
        with contextlib.suppress(RuntimeError), no_grad():  # a step may leave the operator's domain
            ahead, behind = (float(score(origin + step)[0] - here) / step for step in (_STEP, -_STEP))
            is_smooth = math.isclose(ahead, behind, rel_tol=1e-4, abs_tol=1e-4)
            return not (is_precise and is_smooth) or math.isclose(
                float(slope), (ahead + behind) / 2, rel_tol=1e-3, abs_tol=1e-4
            )
        return True

    def meta_faults(self) -> Iterator[str]:
        def without_data(tensor: Tensor) -> Tensor:
            bits = tensor._keys & (keys.CONJUGATE | keys.NEGATIVE)
            return make_tensor(MetaStorage(tensor._storage.nbytes), tensor._offset, tensor._layout, keys.META | bits)

        def fact(tensor: Tensor) -> str:
            pairs = zip(tensor.shape, tensor.stride(), strict=True)
            strides = [stride if size > 1 and tensor.numel() else "any" for size, stride in pairs]
            return f"{tensor.dtype} of shape {list(tensor.shape)} and strides {strides}"

        def facts(result: Any) -> list[str]:
            return [fact(each) for each in tensors_in(result)]

        names_memory = any(isinstance(each, device | UntypedStorage) for each in self.given)
        if names_memory or {Tag.dynamic_output_shape, Tag.data_dependent_output} & set(self.operator.tags):
            return
        try:
            predicted = facts(self.run(self.copies(without_data)))
        except NotImplementedError as error:
            if self.operator.namespace == "aten":
                yield f"the meta rule disagrees: it raised {error!r}"
            return  # a user's operator need not have one
        if predicted != facts(self.expected):
            found = ", ".join(facts(self.expected))
            yield f"the meta rule disagrees: it gives {', '.join(predicted)}, but the kernel {found}"


def _shares_memory(tensor: Tensor, storages: list[Any]) -> bool:
    """By address, since a kernel may pass memory through NumPy and so give it a second storage."""
    start = tensor.data_ptr()
    return any(each is tensor._storage or each.address <= start < each.address + each.nbytes for each in storages)
