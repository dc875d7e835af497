"""Views of ragged batches: the reshape rule, shared memory and shared versions."""

import math
import random

import pytest

import rushlight as rl
from tests.support.ragged import assert_close, assert_equals_loop, components, gradients, pattern

VIEWS = {
    "component": lambda x: x[1],
    "components": lambda x: x[::2],
    "first row": lambda x: x[:, 0],
    "last rows": lambda x: x[:, -2:],
    "narrow": lambda x: x.narrow(1, 1, 1),
    "column": lambda x: x[..., 1],
    "transpose": lambda x: x.mT,
    "permute": lambda x: x.permute(0, 2, 1),
    "view": lambda x: x.view(3, -1, 2, 2),
    "unflatten": lambda x: x.unflatten(-1, (2, 2)),
    "diagonal": lambda x: x.diagonal(0, 1, 2),
    "windows": lambda x: x.unfold(1, 2, 2),
    "expand": lambda x: x.unsqueeze(1).expand(-1, 2, -1, -1),
    "chunk of the batch": lambda x: x.chunk(2)[1],
    "ragged chunk": lambda x: x.chunk(2, 1)[1],
    "regular chunk": lambda x: x.chunk(2, 2)[1],
    "unbind": lambda x: x.unbind()[2],
    "regular unbind": lambda x: x.unbind(2)[2],
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_shares_memory_and_version(name, nest):
    batch = nest(components(4))
    view = VIEWS[name](batch)
    version = batch._version
    view.fill_(7)
    assert view._version == batch._version == version + 1
    assert (batch == 7).sum() == view.numel() // (2 if name == "expand" else 1)
    batch.zero_()
    assert not view.any()


@pytest.mark.parametrize("name", VIEWS)
def test_a_write_to_a_view_of_a_saved_tensor_is_noticed(name, nest):
    batch = nest(components(4, requires_grad=True))
    total = batch.sin().sum()
    with rl.no_grad():
        VIEWS[name](batch).zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        total.backward()


SAVING = {
    "exp": rl.exp,
    "softmax": lambda x: x.softmax(-1),
    "ragged softmax": lambda x: x.softmax(1),
    "inner softmax": lambda x: x.mT.contiguous().softmax(-1),
    "amax": lambda x: x.amax(1, keepdim=True),
    "logsumexp": lambda x: x.logsumexp(1),
    "norm": lambda x: x.norm(dim=-1),
    "linear": lambda x: x @ rl.ones(4, 2, dtype=rl.float64),
    "product": lambda x: x @ x.mT,
    "layer_norm": lambda x: rl.layer_norm(x, (4,)),
    "attention": lambda x: rl.nn.functional.scaled_dot_product_attention(x, x, x),
    "cumprod": lambda x: x.cumprod(1),
}


@pytest.mark.parametrize("victim", ["input", "result"])
@pytest.mark.parametrize("name", SAVING)
def test_a_write_after_an_operator_raises_or_does_no_harm(name, victim, nest):
    parts = components(4, requires_grad=True)
    batch = nest(parts)
    result = SAVING[name](batch)
    expected = rl.autograd.grad(result, parts, upstream := result.detach().cos(), retain_graph=True)
    (batch if victim == "input" else result).detach().mul_(2)
    try:
        assert_close(rl.autograd.grad(result, parts, upstream), expected)
    except RuntimeError as error:
        assert "modified by an inplace operation" in str(error)  # noqa: PT017


def test_a_write_to_a_saved_result_raises(nest):
    result = nest(components(4, requires_grad=True)).exp()
    result[0].add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((3, -1), (3, None)),
        ((3, -1, 2), (3, None, 2)),
        ((3, 2, -1), (3, 2, None)),
        ((3, -1, 2, -1), (3, None, 2, 2)),
        ((-1, -1, 4), (3, None, 4)),
        ((3, "length", -1, 1), (3, None, 4, 1)),
        ((-1, "length", 2, 2), (3, None, 2, 2)),
        ((-1, 4), (10, 4)),
        ((-1, 2), (20, 2)),
        ((-1,), (40,)),
    ],
)
def test_the_reshape_rule(size, expected, nest):
    parts = components(4, requires_grad=True)
    batch = nest(parts)
    size = [batch.size(1) if each == "length" else each for each in size]
    for result in (batch.reshape(size), batch.contiguous().view(size)):
        assert pattern(result) == expected
        assert_close(result.flatten(), rl.cat(parts).flatten())
        assert_close(gradients([result], parts), gradients(parts, parts))


@pytest.mark.parametrize(
    ("size", "message"),
    [
        ((2, -1), "dimension 0 of a ragged batch must stay 3"),
        ((10, 4), "dimension 0 of a ragged batch must stay 3"),
        ((-1, 8), "would mix components"),
        ((3, -1, 3), "invalid for component 1"),
        ((3, 2, -1, -1), "at most one -1"),
        ((3, -2), "at least 0"),
    ],
)
def test_shapes_that_break_the_rule(size, message, nest):
    with pytest.raises(RuntimeError, match=rf"^reshape\(\): .*{message}"):
        nest(components(4)).reshape(size)


def test_packed_rows_become_a_batch_again(nest):
    batch = nest(components(4))
    assert batch.reshape(-1, 4).view(batch.shape).equal(batch)


@pytest.mark.parametrize("mode", [rl.enable_grad, rl.no_grad, rl.inference_mode])
def test_reshape_is_a_view_only_if_every_component_allows_one(mode):
    with mode():
        for lengths, is_view in [((1, 1), True), ((1, 2), False)]:
            batch = rl.nested.as_nested_tensor(components(4, lengths=lengths)).mT
            batch.reshape(2, -1).zero_()
            assert bool(batch.any()) is not is_view
    with pytest.raises(RuntimeError, match="Use reshape"):
        batch.view(2, -1)


def test_reshaping_agrees_with_the_dense_rule_on_every_layout():
    draw = random.Random(0)
    for _ in range(300):
        length = rl.nested.nested_tensor([rl.empty(draw.randint(0, 3)) for _ in range(2)]).size(1)
        batch = rl.empty(2, *draw.sample([length, 2, 3, 1], 4))
        batch.view(-1).copy_(rl.arange(batch.numel()))
        batch = batch.permute(0, *draw.sample(range(1, 5), 4))[..., :: draw.choice((1, 1, -1, 2))]
        factors = draw.sample(batch.shape[1:], 4) if draw.random() < 0.5 else batch.shape[1:]
        cut = draw.randint(0, 4)
        result = batch.reshape(2, math.prod(factors[:cut]), math.prod(factors[cut:]))
        parts = [old.reshape(new.shape) for old, new in zip(batch.unbind(), result.unbind(), strict=True)]
        assert_close(result.unbind(), parts)
        assert (result._base is not None) == all(each._base is batch._base for each in parts)


def test_a_write_to_a_reshaped_copy_has_its_own_gradient(nest):
    parts = components(4, requires_grad=True)
    batch = nest(parts)
    result = batch.mT.contiguous().mT.reshape(3, -1).mul_(2)
    assert_equals_loop(result, [each.reshape(1, -1) * 2 for each in parts], parts)


def test_a_ragged_dimension_is_kept_unless_it_is_named(nest):
    batch = nest([[[1]]])
    assert (pattern(batch.squeeze()), pattern(batch.squeeze((1, 2)))) == ((1, None), (1,))
    assert [each.tolist() for each in nest([[1, 2, 3], [4]]).chunk(3, 1)] == [[[1], [4]], [[2], []], [[3], []]]
    with pytest.raises(RuntimeError, match="dimension 1 is ragged"):
        batch.unbind(1)


def test_an_index_past_a_components_end_names_it(nest):
    with pytest.raises(IndexError, match="dimension 1 of component 2, which has size 2"):
        nest(components(4))[:, 2]


def test_a_copy_that_stands_for_a_view_refuses_writes(nest):
    batch = nest(components(4))
    for copy in (batch[:, 0].T, batch[:, 1:].values()):
        with pytest.raises(RuntimeError, match="would not reach the whole"):
            copy.zero_()


def test_an_overlapping_source_is_read_first(nest):
    batch = nest([[1, 2, 3], [4, 5]])
    batch[:, 1:] = batch[:, :-1]
    assert batch.tolist() == [[1, 1, 2], [4, 4]]
    assert batch.add_(batch[:, ::-1]).tolist() == [[3, 2, 3], [8, 8]]


def test_the_layout_changes_in_place(nest):
    parts = components(4, requires_grad=True)
    batch = nest(parts).transpose_(1, 2).unsqueeze_(1)
    assert_equals_loop(batch, [each.T[None, None] for each in parts], parts)
