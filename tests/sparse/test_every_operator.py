"""Every operator either gives on sparse tensors what it gives on their dense twins, or refuses them."""

import itertools

import pytest

import rushlight as rl
from rushlight._core.sparse_layout import SparseError
from rushlight._dispatch.arguments import default_value
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._transforms.sparse.registration import RULES
from rushlight.schema import Kind
from tests.support.depth import by_depth
from tests.support.operator_calls import BUILT_IN, REFUSALS, one_call_each, sparse_calls
from tests.support.sparse import FORMS, assert_twins, twins

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# With entries, with none, and with no elements.
CASES = [((5, 4), 0.5), ((5, 4), 0), ((0, 4), 0.5), ((3, 0), 0.5)]


def tagged(tag):
    return [
        each
        for each in BUILT_IN
        if tag in each.tags and each.schema.kind in (Kind.FUNCTIONAL, Kind.INPLACE) and each.schema.returns
    ]


def compare(operator, sparse, dense, leaves, refusals=SparseError):
    """Whether the operator took the sparse arguments. Each side gets copies, which it may write."""
    try:
        expected = tensors_in(dispatch(operator, *map_tensors(rl.clone, dense)))
    except REFUSALS:
        with pytest.raises(REFUSALS):
            dispatch(operator, *map_tensors(rl.clone, sparse))
        return False
    try:
        found = tensors_in(dispatch(operator, *map_tensors(rl.clone, sparse)))
    except refusals:
        return False
    for ours, theirs in zip(found, expected, strict=True):
        try:
            assert_twins(ours, theirs, leaves)
        except NotImplementedError as error:
            assert "derivative of" in str(error)  # noqa: PT017
    return True


def pointwise_calls(operator, form, shape, density):
    """The recorded call, with some of its tensors sparse and the others dense."""
    recorded = one_call_each()[operator]
    places = [place for place, each in enumerate(recorded) if isinstance(each, rl.Tensor)]
    for chosen in {tuple(places), *((place,) for place in places)}:
        sparse, dense, leaves = list(recorded), list(recorded), []
        for place in places:
            dtype = {rl.float32: rl.float64, rl.complex64: rl.complex128}.get(
                recorded[place].dtype, recorded[place].dtype
            )
            pair = twins(form, shape, place, density, dtype)
            full = pair.dense + 0.4 if dtype.is_floating_point else (pair.dense + (pair.dense == 0)).to(dtype)
            sparse[place], dense[place] = (pair.sparse, pair.dense) if place in chosen else (full, full)
            leaves.append(pair.leaf)
        yield sparse, dense, leaves, len(chosen) == len(places)


@pytest.mark.parametrize("operator", tagged(rl.Tag.pointwise), ids=str)
def test_pointwise_operators(operator):
    for form, (shape, density) in itertools.product(FORMS, by_depth(CASES[:3], CASES)):
        for sparse, dense, leaves, is_all_sparse in pointwise_calls(operator, form, shape, density):
            if not compare(operator, sparse, dense, leaves) and is_all_sparse:
                assert not keeps_zero(operator, dense), f"it refuses {form}, although it keeps zero"


def keeps_zero(operator, arguments):
    try:
        results = dispatch(operator, *map_tensors(lambda each: each.new_zeros(2, 2), arguments))
        dispatch(operator, *map_tensors(lambda each: each.detach().clone(), arguments))
    except REFUSALS:
        return False
    return not any(each.any() for each in tensors_in(results))


def reduction_calls(operator, ndim):
    """Each choice of dimensions that the schema takes."""
    choices = {"keepdim": [False, True], "ord": [2, 1, 0, 3.5, -1, rl.inf, -rl.inf]}
    for argument in operator.schema.arguments[1:]:
        lists = [dims for count in range(ndim + 1) for dims in itertools.combinations(range(-1, ndim - 1), count)]
        if argument.name == "dim":
            choices["dim"] = (lists if argument.type.is_list else [*range(ndim)]) + [None] * argument.type.is_optional
    recorded = zip(operator.schema.arguments[1:], one_call_each()[operator][1:], strict=True)
    return itertools.product(
        *(choices.get(each.name, [default_value(each) if each.default else old]) for each, old in recorded)
    )


@pytest.mark.parametrize("operator", tagged(rl.Tag.reduction), ids=str)
@pytest.mark.parametrize("form", FORMS)
def test_reductions(operator, form):
    for shape, density in CASES + [((3, 4, 2), 0.5)] * (form not in ("csr", "csc")):
        sparse, dense, leaf = twins(form, shape, density=density)
        for others in reduction_calls(operator, len(shape)):
            # A norm of negative order has no gradient at zero.
            leaves = [] if others and others[0] in (-1, -rl.inf) and "norm" in str(operator) else [leaf]
            took = compare(operator, (sparse, *others), (dense, *others), leaves)
            assert took or not operator._traits.combines or not dense.numel(), (shape, others)


@pytest.mark.parametrize("form", FORMS)
def test_all_other_operators_on_their_recorded_calls(form):
    """Each float tensor in turn is sparse, with duplicates and zeros."""
    taken, own = set(), sparse_calls()
    for operator, recorded in one_call_each().items():
        is_random = (
            rl.Tag.nondeterministic_seeded in operator.tags or "empty" in operator._name or "resize" in operator._name
        )
        if {rl.Tag.pointwise, rl.Tag.reduction} & set(operator.tags) or is_random or operator in own:
            continue
        floats = [
            each for each in tensors_in(recorded) if each.is_floating_point() and each.ndim and not each.is_nested
        ]
        for chosen in [*([each] for each in floats[:3]), floats] if floats else []:
            if any(each.ndim != 2 if form in ("csr", "csc") else each.ndim < 1 + (form == "hybrid") for each in chosen):
                continue
            pairs = {id(each): twins(form, tuple(each.shape), dtype=each.dtype) for each in chosen}
            sparse, dense = (
                map_tensors(
                    lambda each, side=side, pairs=pairs: pairs[id(each)][side] if id(each) in pairs else each, recorded
                )
                for side in range(2)
            )
            with rl.set_grad_enabled(operator.schema.kind is not Kind.OUT):
                try:
                    taken |= (
                        {operator}
                        if compare(operator, sparse, dense, [each.leaf for each in pairs.values()], REFUSALS)
                        else set()
                    )
                except BaseException as error:
                    error.add_note(str(operator))
                    raise
    assert len(taken & RULES.keys()) > 15
