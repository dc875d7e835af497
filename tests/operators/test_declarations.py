"""What every built-in operator declares is true. The operator table drives it all, so no names are listed."""

import contextlib
import functools
import itertools
from collections import defaultdict

import pytest
import torch

import rushlight as rl
from rushlight._core import keys
from rushlight._dispatch.arguments import default_value
from rushlight._dispatch.call import map_tensors, split_keywords, tensors_in
from rushlight._dispatch.fusion import dispatch, fuse
from rushlight._dispatch.table import all_operators
from rushlight.schema import Aliasing, Kind
from tests.support import opinfo

BUILT_IN = [each for each in all_operators() if each.namespace == "aten"]
REFUSALS = (RuntimeError, ValueError, IndexError, TypeError, ZeroDivisionError)
CALLS_EACH = 2


class Recorder:
    """Stands in for the fused functions, and so sees the arguments of every operator, composites included."""

    def __init__(self):
        self.calls = defaultdict(list)
        self._fused = functools.cache(fuse)
        self._is_copying = False

    def __enter__(self):
        bits = [(0, bit) for bit in (keys.AUTOGRAD, keys.VIEW, keys.NO_GRAD, keys.IN_KERNEL)]
        for operator, chosen in itertools.product(BUILT_IN, itertools.product(*bits)):
            self._install(operator, keys.CPU + sum(chosen))
        return self

    def __exit__(self, *exception):
        for operator in BUILT_IN:
            operator._fused.clear()

    def _install(self, operator, key_set):
        operator._fused[key_set] = functools.partial(self._record, operator, key_set)

    def _record(self, operator, key_set, *arguments):
        function = self._fused(operator, key_set)
        self._install(operator, key_set)
        if self._is_copying or len(self.calls[operator]) >= CALLS_EACH or not is_telling(arguments):
            return function(*arguments)
        self._is_copying = True
        kept = map_tensors(lambda each: each if each._layout.number_type else each.data.clone(), arguments)
        self._is_copying = False
        result = function(*arguments)
        self.calls[operator].append(kept)
        return result


def is_telling(arguments):
    sizes = [each.numel() for each in tensors_in(arguments)]
    return all(sizes) and max(sizes, default=4) >= 4


def segment_calls():
    """Offsets and tables must fit their operands, so no guess finds them."""
    aten, offsets, flat = rl.ops.aten, rl.tensor([0, 1, 4]), rl.arange(6.0)
    rows = rl.linspace(-1, 1, 16).view(4, 2, 2).requires_grad_()
    attended = aten._segment_attention(rows, rows, rows, offsets, offsets, 0.5, True)
    scanned = aten._segment_cumsum(aten._segment_softmax(attended, offsets, False), offsets, True)
    reduced = aten._segment_reduce(scanned, offsets, "mean") + aten._segment_reduce(scanned, offsets, "amax")
    (reduced + aten._segment_extreme(rows, offsets, True).values).sum().backward()
    aten._segment_copy_(rl.zeros(8), flat, rl.tensor([[1, 0, 2, 3, 3, 1, 1, 2]]))
    aten._segment_matmul(flat, flat, rl.tensor([[2, 3, 2, 0, 3, 1, 0, 2, 1, 0]]), 4)


def nested_calls():
    """No guess is a nested tensor, or the offsets of one."""
    aten, buffer = rl.ops.aten, rl.arange(6.0)
    batch = aten._nested_view_from_jagged(buffer, offsets := rl.tensor([0, 2, 6]))
    readers = (aten.values, aten._nested_get_values, aten.offsets, aten.lengths)
    return {each.default: [(batch,)] for each in readers} | {
        aten.to_padded_tensor.default: [(batch, 0.0, None)],
        aten._nested_view_from_jagged.default: [(buffer, offsets, None, None, 1, None, None)],
        aten._nested_view_from_buffer.default: [(buffer, *map(rl.tensor, ([[2], [3]], [[1], [1]], [0, 3])))],
    }


def calls_from_samples():
    with Recorder() as recorder:
        for entry in opinfo.ENTRIES.values():
            dtype = opinfo.supported_dtypes(entry)[0]
            for sample in opinfo.samples(
                entry, dtype, requires_grad=entry.supports_autograd and dtype.is_floating_point, most=6
            ):
                with contextlib.suppress(*REFUSALS):
                    results = tensors_in(opinfo.run(opinfo.our_function(entry), opinfo.both_calls(sample)[0]))
                    rl.autograd.backward([each.abs().sum() for each in results if each.requires_grad])
        rl.nn.functional.fold(rl.randn(1, 8, 4), (3, 3), 2)
        rl.nn.functional.affine_grid(rl.randn(1, 2, 3), (1, 1, 2, 2))
        for layer in (rl.nn.LSTM(2, 2), rl.nn.GRU(2, 2)):
            layer(rl.randn(2, 2, 2))[0].sum().backward()
        segment_calls()
    return {operator: found for operator, found in recorder.calls.items() if found}


def guesses(argument, known):
    """Values to try for an argument: what a relative of the operator was given, and then some by its type."""
    type_ = argument.type
    if argument.is_out and type_.is_list:
        return [tuple(rl.empty(0) for _ in range(count)) for count in range(1, 11)]
    if argument.is_out:
        return [rl.empty(0, dtype=dtype) for dtype in (rl.float32, rl.int64, rl.bool, rl.complex64, rl.int32)]
    if type_.is_tensor:
        matrix = rl.tensor([[0.9, 0.2], [0.3, 0.7]])
        made = [matrix, (matrix > 0.5).long(), matrix > 0.5, matrix[0], rl.tensor([1, 0]), rl.tensor(0.5), rl.tensor(1)]
        made += [matrix[None], matrix[None, None], matrix[None, None, None], matrix * 1j]
    else:
        by_type = {
            "bool": [False],
            "float": [0.5],
            "Scalar": [1, 0.5],
            "ScalarType": [rl.float32],
            "str": ["none", "sum", "trunc", "add", "fro", "ij"],
        }
        made = (
            [rl.ones(8).untyped_storage()]
            if type_.base == "Storage"
            else by_type.get(type_.base, [0, 1, 2] * ("nt" in type_.base))
        )
    made = [(each,) * length for length in (type_.length or 1, 2) for each in made] if type_.is_list else made
    return [*known, *([default_value(argument)] if argument.default else [None] * type_.is_optional), *made]


def invented_call(operator, calls):
    relatives = [operator._functional, operator._declared_as, *operator.overloadpacket._operators]
    relatives += operator._functional.overloadpacket._operators if operator._functional else []
    known = defaultdict(list)
    for relative in filter(calls.__contains__, relatives):
        for argument, value in zip(relative.schema.arguments, calls[relative][-1], strict=True):
            known[argument.name, argument.type._replace(alias=None)].append(value)
    if operator.schema.kind is Kind.INPLACE and operator._functional in calls:  # a result has the shape to hold one
        first, result = operator.schema.arguments[0], dispatch(operator._functional, *calls[operator._functional][-1])
        known[first.name, first.type._replace(alias=None)].append(result.detach())
    options = [
        guesses(each, known[each.name, each.type._replace(alias=None)][-2:]) for each in operator.schema.arguments
    ]
    # Try the combinations that depart least from the first guesses.
    for changes in range(4 * all(options)):
        for places in itertools.combinations(range(len(options)), changes):
            for others in itertools.islice(itertools.product(*(options[place][1:] for place in places)), 150):
                arguments = tuple(
                    dict(zip(places, others, strict=True)).get(index, each[0]) for index, each in enumerate(options)
                )
                with contextlib.suppress(*REFUSALS):
                    dispatch(operator, *map_tensors(rl.clone, arguments))
                    return arguments
    return None


def test_opcheck_passes_on_every_built_in_operator():
    calls, faults = calls_from_samples() | nested_calls(), []
    for operator in sorted(BUILT_IN, key=lambda each: each._functional is not None):
        if operator not in calls and (invented := invented_call(operator, calls)) is not None:
            calls[operator] = [invented]
        if operator not in calls:
            faults.append(f"found no arguments for {operator.schema}")
        for arguments in calls.get(operator, ()):
            is_differentiable = operator.schema.kind is not Kind.OUT and {rl.Tag.pointwise, rl.Tag.reduction} & set(
                operator.tags
            )
            marked = map_tensors(
                lambda each, on=is_differentiable or operator.is_view: each.detach().requires_grad_(
                    bool(on) and each.is_floating_point()
                ),
                arguments,
            )
            try:
                rl.library.opcheck(operator, *split_keywords(operator, marked))
            except (AssertionError, *REFUSALS) as error:
                # `_unsafe_view` hides its alias on purpose.
                if not (operator._view and not operator.is_view and "undeclared alias" in str(error)):
                    faults.append(f"{operator}: {error!r}")
    assert not faults, "\n".join(dict.fromkeys(faults))


def test_a_tensor_with_no_data_is_not_taken_for_a_number():
    assert rl.where(rl.ones(2, dtype=rl.bool, device="meta"), rl.ones((), device="meta"), 0).shape == (2,)


def shared_with_pytorch():
    for operator in BUILT_IN:
        packet = getattr(torch.ops.aten, operator.schema.name, None)
        if (overload := operator.schema.overload or "default") in getattr(packet, "overloads", list)():
            yield operator, getattr(packet, overload)


def test_is_view_agrees_with_pytorch_except_where_we_declare_an_alias_that_it_hides():
    pairs = [(ours, theirs) for ours, theirs in shared_with_pytorch() if ours.is_view != theirs.is_view]
    assert [str(ours) for ours, _ in pairs if ours.aliasing is not Aliasing.SOMETIMES] == []


@pytest.mark.parametrize("tag", ["reduction", "view_copy"])
def test_what_pytorch_tags_is_tagged(tag):
    tagged = [ours for ours, theirs in shared_with_pytorch() if getattr(torch.Tag, tag) in theirs.tags]
    tagged = [each for each in tagged if "scatter" not in each.schema.name]  # it calls slice_scatter a view_copy
    assert tagged
    assert [str(each) for each in tagged if rl.Tag[tag] not in each.tags] == []


@pytest.mark.parametrize("name", ["arange", "xlogy", "rand", "randn", "randint", "randperm"])
def test_irregular_overload_names_are_pytorchs(name):
    ours, theirs = (getattr(library.ops.aten, name).overloads() for library in (rl, torch))
    assert sorted(ours) == sorted(theirs)
