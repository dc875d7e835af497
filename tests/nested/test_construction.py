"""Making nested tensors, taking them apart, and showing and copying them."""

import copy
import pickle

import numpy as np
import pytest

import rushlight as rl
from tests.support.oracle import agree
from tests.support.ragged import assert_close, components, gradients, pattern, randn

from_jagged = rl.nested.nested_tensor_from_jagged


def test_nested_tensor_is_a_new_leaf_from_tensors_arrays_or_lists():
    part = rl.ones(2, requires_grad=True)
    batch = rl.nested.nested_tensor([part, np.zeros(1, np.float32), [2.0, 3, 4], []], requires_grad=True)
    assert (batch.tolist(), batch.dtype) == ([[1, 1], [0], [2, 3, 4], []], rl.float32)
    assert (batch.is_nested, batch.is_leaf, batch.requires_grad, batch._base) == (True, True, True, None)
    batch.detach().zero_()
    assert part.tolist() == [1, 1]
    assert rl.nested.nested_tensor([[], [1]]).dtype is rl.int64
    assert rl.nested.nested_tensor([[1], [2, 3]], dtype=rl.float16, device="meta").dtype is rl.float16


def test_as_nested_tensor_keeps_history_and_views_a_dense_batch():
    dense = randn(2, 3, 4).requires_grad_()
    batch = rl.nested.as_nested_tensor(dense)
    assert (pattern(batch), batch._base) == ((2, None, 4), dense)
    assert_close(gradients([batch], [dense]), gradients([dense], [dense]))
    assert rl.nested.as_nested_tensor(batch) is batch
    assert pattern(rl.nested.as_nested_tensor(batch, ragged_dims=2)) == (2, None, None)


@pytest.mark.parametrize(
    ("shapes", "given", "expected"),
    [
        ([(2, 3), (4, 3)], None, (2, None, 3)),
        ([(2, 3), (2, 4)], None, (2, 2, None)),
        ([(2, 3), (4, 5)], None, (2, None, None)),
        ([(2, 3), (2, 3)], None, (2, None, 3)),
        ([(2, 3)], -1, (1, 2, None)),
        ([(2, 3), (4, 3)], (1, 2), (2, None, None)),
        ([], None, (0, None)),
        ([], -1, (0, None)),
    ],
)
def test_which_dimensions_are_ragged(shapes, given, expected, nest):
    assert pattern(nest([rl.ones(shape) for shape in shapes], ragged_dims=given)) == expected


@pytest.mark.parametrize("layout", [rl.strided, rl.jagged], ids=str)
def test_results_report_the_layout_that_was_asked_for(layout, nest):
    batch = nest(components(4), layout=layout)
    assert {each.layout for each in (batch, batch + 1, batch.mT, batch @ batch.mT, batch[1:], batch.cumsum(1))} == {
        layout
    }
    assert {each.layout for each in (batch[0], batch[:, 0], batch.sum(1), batch.values())} == {rl.strided}
    other = rl.jagged if layout is rl.strided else rl.strided
    assert rl.nested.as_nested_tensor(batch, layout=other).layout is other


JAGGED = {
    "offsets": lambda t, values: t.nested.nested_tensor_from_jagged(values, t.tensor([0, 2, 2, 6])),
    "lengths": lambda t, values: t.nested.nested_tensor_from_jagged(values, lengths=t.tensor([1, 5])),
    "holes": lambda t, values: t.nested.nested_tensor_from_jagged(values, t.tensor([0, 3, 6]), t.tensor([2, 1])),
    "jagged_dim": lambda t, values: t.nested.nested_tensor_from_jagged(values, t.tensor([0, 1, 4]), jagged_dim=2),
    "holes and jagged_dim": lambda t, values: t.nested.nested_tensor_from_jagged(
        values, t.tensor([0, 2, 4]), t.tensor([1, 2]), jagged_dim=2
    ),
    "transposed": lambda t, values: t.nested.nested_tensor_from_jagged(values, t.tensor([0, 2, 6])).transpose(1, 2),
    "components": lambda t, values: t.nested.as_nested_tensor([values[:1], values[1:]], layout=t.jagged),
    "dense": lambda t, values: t.nested.as_nested_tensor(values.reshape(2, 3, 4), layout=t.jagged),
    "narrow": lambda t, values: t.nested.narrow(
        values.reshape(2, 3, 4), 1, t.tensor([0, 1]), t.tensor([1, 2]), layout=t.jagged
    ),
    "masked_select": lambda t, values: t.nested.masked_select(values, values % 3 == 0),
}


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("name", JAGGED)
def test_values_offsets_and_lengths_are_pytorchs(name, is_transposed):
    def program(t):
        values = t.arange(24.0).view(6, 4)
        batch = JAGGED[name](t, values.T.contiguous().T if is_transposed else values)
        return batch.values(), batch.offsets(), batch.lengths(), batch.unbind()

    agree(program)


def test_values_and_offsets_describe_any_batch(nest):
    parts = components(4, requires_grad=True)
    batch = nest(parts)
    assert_close(batch.values(), rl.cat(parts))
    assert_close(gradients([batch.values()], parts), gradients(parts, parts))
    assert (batch.offsets().tolist(), batch.lengths()) == ([0, 3, 8, 10], None)
    scores = batch @ batch.mT
    assert (scores.values().shape, scores.offsets().tolist()) == ((38,), [0, 9, 34, 38])


def test_a_batch_shares_its_values_and_not_its_offsets():
    values, offsets = rl.zeros(5), rl.tensor([0, 2, 5])
    batch = from_jagged(values, offsets, rl.tensor([1, 2]))
    offsets.zero_()
    batch.offsets().zero_()
    batch.add_(1)
    batch.values()[0] = 7
    assert (values.tolist(), batch.tolist(), values._version) == ([7, 0, 1, 1, 0], [[7], [1, 1]], 2)


def test_holes_are_no_part_of_a_batch(lay):
    grid = rl.tensor([[10.0, 11, 12], [20, 21, 22]], requires_grad=True)
    batch = lay(rl.nested.narrow(grid, 1, rl.tensor([0, 1]), rl.tensor([3, 2]), layout=rl.jagged))
    assert (batch.tolist(), batch.sum().item(), batch.numel()) == ([[10, 11, 12], [21, 22]], 76, 5)
    assert rl.autograd.grad(batch.sum(), grid)[0].tolist() == [[1, 1, 1], [0, 1, 1]]


def test_components_that_overlap_sum_their_gradients_and_refuse_writes():
    values = rl.ones(4, requires_grad=True)
    batch = from_jagged(values, rl.tensor([0, 1, 4]), rl.tensor([3, 3]))
    assert rl.autograd.grad(batch.sum(), values)[0].tolist() == [1, 2, 2, 1]
    with pytest.raises(RuntimeError, match="single memory location"):
        batch.detach().add_(1)


def test_the_private_views_of_buffers():
    buffer = rl.arange(12.0).requires_grad_()
    tables = map(rl.tensor, ([[2, 2], [1, 3]], [[1, 2], [3, 1]], [0, 8]))
    batch = rl._nested_view_from_buffer(buffer, *tables)
    assert (batch.tolist(), batch._base) == ([[[0, 2], [1, 3]], [[8, 9, 10]]], buffer)
    assert rl.autograd.grad(batch.sum(), buffer)[0].tolist() == [1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 0]
    assert rl._nested_get_values(rl._nested_view_from_jagged(buffer, rl.tensor([0, 5, 12])))._base is buffer


def test_padding(nest):
    parts = components(4, lengths=(3, 0, 2), requires_grad=True)
    padded, expected = nest(parts).to_padded_tensor(-1), rl.nn.utils.rnn.pad_sequence(parts, True, -1)
    assert_close([padded, *gradients([padded], parts)], [expected, *gradients([expected], parts)])
    assert rl.nested.to_padded_tensor(nest([[[1]], [[2, 3]]]), 0, (2, 2, 3)).tolist() == [
        [[1, 0, 0], [0, 0, 0]],
        [[2, 3, 0], [0, 0, 0]],
    ]
    with pytest.raises(RuntimeError, match=r"output_size of at least \[3, 3, 4\]"):
        nest(parts).to_padded_tensor(0, (3, 2, 4))


def jagged(offsets, lengths=None, **options):
    return lambda: from_jagged(rl.ones(5, 2), rl.tensor(offsets), lengths and rl.tensor(lengths), **options)


def made_of(*parts, **options):
    return lambda: rl.nested.nested_tensor(list(parts), **options)


BAD_INPUTS = {
    r"offsets\[2\] = 2 is below the one before": jagged([0, 3, 2, 5]),
    r"offsets\[0\] = -1 is below zero": jagged([-1, 5]),
    r"offsets\[1\] = 6 is past the 5 values": jagged([0, 6]),
    "component 1, of length 3 from offset 3": jagged([0, 3, 5], [1, 3]),
    "component 0, of length -1": jagged([0, 5], [-1]),
    "one offset more than there are components": jagged([0, 5], [1, 1]),
    "component 1 has a negative length": lambda: from_jagged(rl.ones(4), lengths=rl.tensor([2, -1, 3])),
    "1-D tensor of integers": jagged([0.0, 5.0]),
    "jagged_dim from 1 to their 2": jagged([0, 5], jagged_dim=3),
    "at least one of offsets and lengths": lambda: from_jagged(rl.ones(2)),
    "component 0 has 1 dimensions and component 1 has 2": made_of([1], [[1]]),
    "component 0 has shape": made_of(rl.tensor(1)),
    "dimension 2 is not among ragged_dims": made_of([[1]], [[1, 2]], ragged_dims=1),
    "dimensions after the batch": made_of([1], ragged_dims=0),
    "dimension 1 of component 1": lambda: rl.nested.narrow(rl.ones(2, 3), 1, rl.tensor([0, 2]), 2),
    "a length for each of 2 components": lambda: rl.nested.narrow(rl.ones(2, 3), 1, 0, rl.tensor([1, 1, 1])),
    "a mask of one rank": lambda: rl.nested.masked_select(rl.ones(2, 3), rl.tensor([True])),
    "expected a nested tensor": lambda: rl.ones(2).offsets(),
    "component 0 does not lie within the 4": lambda: rl._nested_view_from_buffer(
        rl.ones(4), *map(rl.tensor, ([[3]], [[2]], [0]))
    ),
}


@pytest.mark.parametrize("message", BAD_INPUTS)
def test_bad_input_is_explained(message):
    with pytest.raises(RuntimeError, match=rf"^\w+\(\): .*{message}"):
        BAD_INPUTS[message]()


def test_arguments_of_the_wrong_type():
    for call in (lambda: rl.nested.nested_tensor(rl.ones(2)), made_of([1], layout="jagged"), lambda: from_jagged([1])):
        with pytest.raises(TypeError):
            call()


def test_a_ragged_size_does_arithmetic_but_has_no_value(nest):
    length = nest(components(4)).size(1)
    assert rl.ones(3, 2 * length - 1).offsets().diff().tolist() == [5, 9, 3]
    assert length == nest(components(2)).shape[1] != length + 1
    for ask in (int, range, float, lambda size: size / 2):
        with pytest.raises(RuntimeError, match=r"ragged\(3, 5, 2\) is ragged"):
            ask(length)


def test_printing(nest):
    assert repr(nest([[1.0, 2], [3.0]])) == "nested_tensor([\n  tensor([1., 2.]),\n  tensor([3.])\n])"
    leaf = nest([[1.0]], layout=rl.jagged).requires_grad_()
    assert repr(leaf).endswith("], layout=torch.jagged, requires_grad=True)")
    assert repr(leaf * 2).endswith("grad_fn=<MulBackward0>)")
    assert repr(nest(components(4))[:0]) == "nested_tensor([], size=(0, ragged(), 4))"
    assert len(repr(from_jagged(rl.ones(2000), rl.arange(2001))).splitlines()) == 9
    with pytest.raises(RuntimeError, match="no one array"):
        leaf.detach().numpy()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["deep", "pickle"])
def test_copies_are_equal_and_apart(duplicate, nest):
    batch = nest(components(4, lengths=(3, 1, 2)), layout=rl.jagged)
    holed = from_jagged(randn(5), rl.tensor([1, 3, 5]), rl.tensor([1, 2]))
    for original in (batch, batch.mT[1:], batch @ batch.mT, batch[:0], batch[:, -1], holed, rl.nn.Parameter(batch)):
        expected, made = original.tolist(), duplicate(original)
        assert (type(made), made.layout, made.shape) == (type(original), original.layout, original.shape)
        assert (made.tolist(), made.requires_grad) == (expected, original.requires_grad)
        made.detach().zero_()
        assert original.tolist() == expected


def test_assert_close_compares_batches(nest):
    batch = nest(components(4))
    rl.testing.assert_close(batch, batch.contiguous() + 1e-9)
    with pytest.raises(AssertionError, match="Mismatched elements: 40 / 40"):
        rl.testing.assert_close(batch, batch + 1)
    with pytest.raises(AssertionError, match="'shape' do not match"):
        rl.testing.assert_close(batch, nest(components(4, lengths=(5, 3, 2))))
    assert (batch.equal(batch.clone()), batch.equal(batch[:2]), batch.allclose(batch + 1)) == (True, False, False)


def test_the_twin_is_equal_and_lies_otherwise():
    batch = rl.nested.nested_tensor(components(4), requires_grad=True)
    twin = rl.testing.noncontiguous_like(batch)
    assert (twin.tolist(), twin.is_contiguous(), twin.is_leaf, twin.requires_grad) == (
        batch.tolist(),
        False,
        True,
        True,
    )
