"""Every operator gives the unsharded values and gradients under each placement. The table drives it all."""

import contextlib
import functools
import itertools
import warnings

import pytest

import rushlight as rl
import rushlight.distributed as dist
from rushlight._dispatch.call import map_tensors, split_keywords, tensors_in, written_tensors
from rushlight.distributed.tensor import DTensor, Shard, _dispatch
from rushlight.schema import Kind
from rushlight.testing import assert_close
from tests.support.depth import IS_THOROUGH
from tests.support.operator_calls import REFUSALS, nested_calls, one_call_each, sparse_calls
from tests.support.ranks import on_ranks
from tests.support.sharding import gathered, placements_for, spread

KINDS = {
    "pointwise": lambda operator: rl.Tag.pointwise in operator.tags,
    "reduction": lambda operator: rl.Tag.reduction in operator.tags,
    "product": lambda operator: operator._traits.contracts,
    "view": lambda operator: operator.is_view or (operator._replaces_memory and operator._traits.view),
    "other": lambda operator: not operator._replaces_memory and "empty" not in operator.schema.name,
}


@functools.cache
def dense_calls():
    not_dense = nested_calls() | sparse_calls()
    calls = {
        operator: call for operator, call in one_call_each().items() if tensors_in(call) and operator not in not_dense
    }
    for tensor in tensors_in(list(calls.values())):
        dist.broadcast(tensor, 0)  # some were never initialized
    return calls


@functools.cache
def operators_of(kind):
    return [each for each in dense_calls() if kind == next((name for name in KINDS if KINDS[name](each)), None)]


def stretched(tensor):
    """Each size of 2 made 5, which neither two ranks nor three share evenly. No two floats are alike."""
    for dim in (dim for dim, size in enumerate(tensor.shape) if size == 2):
        tensor = tensor.index_select(dim, rl.tensor([0, 1, 1, 0, 1]))
    return tensor.double() * (1 - rl.rand(tensor.shape) / 20) if tensor.is_floating_point() else tensor


def variants(operator):
    """A call on larger tensors, that along each dimension, and the known one. The operator may refuse some."""
    known, names = dense_calls()[operator], [each.name for each in operator.schema.arguments]
    if IS_THOROUGH or dist.get_world_size() == 2:  # of three ranks, the known call leaves one an empty shard
        yield (larger := map_tensors(stretched, known))
        for dim, keepdim in itertools.product([0, 1] * ("dim" in names), [False] + [True] * ("keepdim" in names)):
            is_list = operator.schema.arguments[names.index("dim")].type.is_list
            changes = {"dim": (dim,) if is_list else dim, "keepdim": keepdim}
            yield tuple(changes.get(*each) for each in zip(names, larger, strict=True))
    yield known


def accepted_calls(operator):
    """Each with its unsharded outcome. Unless thorough, the known call is there only for want of another."""
    calls = []
    for arguments in list(variants(operator)):
        with contextlib.suppress(*REFUSALS):
            if IS_THOROUGH or not calls or arguments is not dense_calls()[operator]:
                calls.append((arguments, outcome(operator, arguments, None)))
    return calls


def outcome(operator, arguments, placements):
    """The results, the arguments that were written, and the gradients."""
    rl.manual_seed(0)
    is_differentiable = operator.schema.kind in (Kind.FUNCTIONAL, Kind.INPLACE)
    marked = map_tensors(
        lambda t: t.detach().clone().requires_grad_(is_differentiable and t.is_floating_point()), arguments
    )
    remaining = iter(placements or ())
    leaves = map_tensors(lambda each: spread(each, next(remaining)), marked) if placements else marked
    given = map_tensors(lambda each: each.clone() if operator.schema.kind is Kind.INPLACE else each, leaves)
    args, kwargs = split_keywords(operator, given)
    results = gathered(operator(*args, **kwargs))
    ends, grads = [each for each in tensors_in(results) if each.requires_grad], None
    with contextlib.suppress(*REFUSALS):  # then the unsharded call must lack gradients too
        if inputs := ends and [each for each in tensors_in(leaves) if each.requires_grad]:
            weights = [rl.randn(each.shape, dtype=each.dtype) for each in ends]
            grads = rl.autograd.grad(ends, inputs, weights, allow_unused=True)
    assert not placements or all(isinstance(each, DTensor) for each in tensors_in(grads))
    return tensors_in(results) or results, gathered(written_tensors(operator, given)), gathered(grads)


def choices(tensors):
    """Each placement for each tensor: in all combinations if thorough, else alike and in step."""
    options = [placements_for(each) for each in tensors]
    if IS_THOROUGH and len(tensors) <= 3:
        return itertools.product(*options)
    steps = itertools.product(range(max(map(len, options))), (0, 1))
    return {tuple(each[(first + i * step) % len(each)] for i, each in enumerate(options)): 0 for first, step in steps}


def spacing(kind, operator):
    """Unless thorough, a sample stands for operators that share a rule or have none, and for a third rank."""
    if IS_THOROUGH:
        return 1
    step = 7 if kind in ("other", "pointwise") or operator.schema.kind is Kind.OUT else 1
    return step * (3 if dist.get_world_size() == 3 else 1)


@pytest.mark.parametrize("kind", KINDS)
@on_ranks(2, 3)
def test_each_placement_gives_the_unsharded_result(kind):
    operators = [each for index, each in enumerate(operators_of(kind)) if index % spacing(kind, each) == 0]
    faults, compared = {}, set()
    for operator in operators:
        for arguments, expected in accepted_calls(operator):
            for placements in choices(tensors_in(arguments)):
                compared.add(operator)
                try:
                    assert_close(
                        outcome(operator, arguments, placements), expected, equal_nan=True, atol=1e-4, rtol=1e-4
                    )
                except Exception as error:
                    faults.setdefault(operator, f"{operator} under {placements}: {error!r}"[:330])
    assert not faults, "\n".join(faults.values())
    assert compared == set(operators), [str(each) for each in set(operators) - compared]


@on_ranks(2)
def test_a_pointwise_operator_gathers_nothing():
    faults = []
    for operator in operators_of("pointwise"):
        if operator.schema.kind is Kind.OUT or rl.Tag.nondeterministic_seeded in operator.tags:
            continue
        arguments = dense_calls()[operator]
        if {each.shape for each in tensors_in(arguments)} == {(2, 2)}:
            _dispatch._warned.clear()
            args, kwargs = split_keywords(operator, map_tensors(lambda each: spread(each, Shard(1)), arguments))
            with warnings.catch_warnings(record=True, action="always") as said:
                results = tensors_in(operator(*args, **kwargs))
            if any("gathers" in str(each.message) for each in said) or any(
                not isinstance(each, DTensor) or each.placements != (Shard(1),) for each in results
            ):
                faults.append(str(operator))
    assert not faults, faults
