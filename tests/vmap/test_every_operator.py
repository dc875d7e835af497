"""Every operator under `vmap`, against a loop: on PyTorch's samples, and on one call of each overload in the table."""

import pytest

import rushlight as rl
from rushlight._dispatch.call import map_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._transforms.vmap import routing
from rushlight.schema import Kind
from tests.nested.test_every_operator import REFUSALS, replacing
from tests.operators.differences import INVARIANTS, UNINITIALISED
from tests.support import opinfo
from tests.support.depth import by_depth
from tests.support.operator_calls import BUILT_IN, one_call_each
from tests.support.oracle import flatten, tensors_in
from tests.support.ragged import gradients
from tests.support.vmap import looped

MOST_SAMPLES = by_depth(2, 12)
SIZE = 2


def examples_of(tensor, dim):
    """The tensor and another that is as valid an argument, stacked along `dim`."""
    other = (
        tensor * 0.875 if tensor.is_floating_point() or tensor.is_complex() else tensor.flip(list(range(tensor.ndim)))
    )
    return rl.stack([tensor, other], dim).detach().requires_grad_(tensor.requires_grad)


def assert_same(ours, theirs):
    rl.testing.assert_close(ours, theirs, rtol=2e-4, atol=2e-5, equal_nan=True)


def check(run, tensors, with_gradients):
    """`run(replacements)` gives the results. Each tensor is mapped alone, and then all are, twice over."""
    choices = [([each], [place % 2 - 1]) for place, each in enumerate(tensors[:4])]
    for chosen, dims in [*choices, (tensors, [0] * len(tensors)), (tensors[:1], [0])]:

        def call(*examples, chosen=chosen):
            given = {id(each): each for each in tensors} | dict(zip(map(id, chosen), examples, strict=True))
            return run({key: each if each.requires_grad else each.clone() for key, each in given.items()})

        batches, dims = list(map(examples_of, chosen, dims)), tuple(dims)
        try:
            expected = looped(call, dims)(*batches)
        except REFUSALS:  # The other example is not valid, or has results of another shape.
            continue
        found = rl.vmap(call, dims, randomness="same")(*batches)
        assert_same(found, expected)
        if with_gradients and (leaves := [each for each in (*batches, *tensors) if each.requires_grad]):
            assert_same(gradients(found, leaves), gradients(expected, leaves))

    def nested(transform):
        """The first tensor is mapped by the outer level, and the last by the inner."""

        def outer(first):
            def inner(last):
                given = {id(each): each for each in tensors} | {id(tensors[-1]): last, id(tensors[0]): first}
                return run({key: each if each.requires_grad else each.clone() for key, each in given.items()})

            return transform(inner)(batches[1])

        return transform(outer)(batches[0])

    batches = [examples_of(each, 0) for each in (tensors[0], tensors[-1])]
    try:
        expected = nested(looped)
    except REFUSALS:
        return
    assert_same(found := nested(lambda function: rl.vmap(function, randomness="same")), expected)
    if with_gradients and (leaves := [each for each in (*batches, *tensors) if each.requires_grad]):
        assert_same(gradients(found, leaves), gradients(expected, leaves))


# They name places in a storage or give or take Python values, or their values are unset.
LEFT_OUT = {
    "as_strided",
    "as_strided_copy",
    "as_strided_scatter",
    "resize_",
    "resize_as_",
    "item",
    "narrow",
    "equal",
    "allclose",
    *UNINITIALISED,
}


@pytest.mark.parametrize("name", [name for name in opinfo.ENTRIES if not {name, name.split(".")[0]} & LEFT_OUT])
def test_a_public_operator_equals_the_loop(name):
    entry = opinfo.ENTRIES[name]
    function, dtypes = opinfo.our_function(entry), opinfo.supported_dtypes(entry)
    dtype = next((each for each in dtypes if "float64" in str(each)), dtypes[0])
    differentiates = entry.supports_autograd and dtype.is_floating_point
    for sample in opinfo.samples(entry, dtype, requires_grad=differentiates, most=MOST_SAMPLES):
        call = opinfo.both_calls(sample)[0]
        if name == "tensor_split" and len(tensors_in(call)) > 1:  # The cuts become Python values, which is refused.
            continue

        def run(replacements, call=call):
            return tensors_in(flatten(opinfo.run(function, replacing(call, replacements))))

        if tensors := list({id(each): each for each in tensors_in(call)}.values()):
            try:
                check(run, tensors, name not in INVARIANTS)
            except Exception as error:
                error.add_note(f"{name}{replacing(call, {id(each): list(each.shape) for each in tensors})}")
                raise


def is_mappable(operator, arguments):
    tensors = tensors_in(arguments)
    names = {each.name for each in operator.schema.arguments}
    is_about_memory = (
        operator._replaces_memory
        or operator._name.startswith(("empty", "new_empty", "narrow"))
        or "storage_offset" in names
    )
    gives_tensors = all(each.type.is_tensor for each in operator.schema.returns)
    return tensors and gives_tensors and not is_about_memory and not any(each._layout_.keys for each in tensors)


@pytest.mark.parametrize("operator", BUILT_IN, ids=str)
def test_an_overload_equals_the_loop(operator):
    arguments = one_call_each().get(operator, ())
    if not is_mappable(operator, arguments):
        pytest.skip("it takes no strided tensor, or is about memory")
    arguments = map_tensors(lambda each: each if each._layout_.number_type else each.detach().clone(), arguments)
    if any(each._layout_.keys for each in tensors_in(dispatch(operator, *map_tensors(rl.clone, arguments)))):
        pytest.skip("it gives a nested or sparse tensor")

    def run(replacements):
        rl.manual_seed(0)
        own = map_tensors(lambda each: replacements.get(id(each), each if each.numel() else each.clone()), arguments)
        results = dispatch(operator, *own)
        return tensors_in([results, own if operator.schema.is_mutable else ()])

    if tensors := [each for each in tensors_in(arguments) if each.numel() and not each._layout_.number_type]:
        check(run, tensors, False)


def test_few_operators_have_only_the_loop():
    functional = [
        each
        for each in BUILT_IN
        if each.schema.kind is Kind.FUNCTIONAL and any(argument.type.is_tensor for argument in each.schema.arguments)
    ]
    looping = [each for each in functional if not (routing.needs_no_rule(each) or routing.candidates(each))]
    assert len(looping) <= 0.05 * len(functional), looping
