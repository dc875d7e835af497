"""What `vmap` itself promises: its arguments, views and writes, randomness, ragged batches and errors."""

import pytest

import rushlight as rl
from rushlight import func, nn
from rushlight.testing import assert_close
from tests.support.ragged import components, pattern, randn
from tests.support.vmap import looped

F = nn.functional


@pytest.mark.parametrize("chunk_size", [None, 1, 2])
def test_dims_may_be_pytrees(chunk_size):
    x, w = randn(2, 3), randn(2)

    def function(parts, factor, *, shift):
        return parts["x"] * parts["w"] * factor + shift, {"w": parts["w"], "n": factor}, parts["w"]

    mapped = rl.vmap(function, ({"w": None, "x": -1}, None), (-1, None, 0), chunk_size=chunk_size)
    assert_close(mapped({"x": x, "w": w}, 2, shift=1), (x * w[:, None] * 2 + 1, {"w": w, "n": 2}, w.expand(3, 2)))


def test_there_may_be_no_example():
    assert rl.vmap(lambda x: (x @ x.T).sum(0).softmax(0))(rl.ones(0, 2, 3)).shape == (0, 2)


def test_a_0d_example_gives_way_in_promotion():
    for tensor, numbers in [
        (rl.ones(2), randn(3)),
        (rl.ones(2).half() / 1024, rl.full((3,), 1e5)),
        (rl.ones(2).byte(), rl.arange(255, 258)),
    ]:
        for function in (rl.mul, rl.lt):
            assert_close(rl.vmap(function, (None, 0))(tensor, numbers), looped(function, (None, 0))(tensor, numbers))


def test_views_and_writes_reach_the_callers_tensor():
    leaf, weight = randn(2, 3).requires_grad_(), randn(2).requires_grad_()
    x = leaf.clone()
    tails = rl.vmap(lambda column: column.mul_(weight)[1:], 1)(x)
    tails.mul_(2)
    expected = leaf * (weight * rl.tensor([1, 2]))[:, None]
    assert_close(*([each, *rl.autograd.grad(each.sin().sum(), (leaf, weight))] for each in (x, expected)))


def test_a_result_may_be_written_afterwards():
    x = randn(2, 3).requires_grad_()
    assert_close(rl.autograd.grad(rl.vmap(rl.sin)(x).mul_(3).sum(), x)[0], 3 * x.cos())


def test_all_views_of_a_fresh_tensor_see_it_filled():
    def function(x):
        made = rl.tensor([[1.0, 2], [3, 4]], dtype=x.dtype)
        views = made.T, made[0], made.detach(), made.data, made.view(-1)[1:]
        views[1].copy_(x)
        rl.add(x, 1, out=made[1])
        return *views, made

    assert_close(rl.vmap(function)(randn(3, 2)), looped(function)(randn(3, 2)))


DRAWS = {
    "a factory": lambda x: rl.randn(50),
    "like": rl.rand_like,
    "in place": lambda x: x.clone().normal_(),
    "dropout": F.dropout,
    "parameters": lambda x: rl.bernoulli(x / 2) + rl.normal(x, x),
    "a permutation": lambda x: rl.randperm(50),
    "multinomial": lambda x: x.multinomial(30),
    "a shared multinomial": lambda x: rl.ones(50).multinomial(30),
}


@pytest.mark.parametrize("name", DRAWS)
def test_each_level_draws_as_its_randomness_says(name):
    with pytest.raises(RuntimeError, match="randomness='different'"):
        rl.vmap(DRAWS[name])(rl.ones(2, 50))
    for outer in ("same", "different"):
        for inner in ("same", "different"):
            drawn = rl.vmap(rl.vmap(DRAWS[name], randomness=inner), randomness=outer)(rl.ones(2, 2, 50))
            assert [drawn[0].equal(drawn[1]), drawn[:, 0].equal(drawn[:, 1])] == [outer == "same", inner == "same"]
    assert (rl.vmap(DRAWS[name], randomness="same", chunk_size=1)(rl.ones(2, 50)).diff(dim=0) == 0).all()


def test_the_components_of_a_ragged_batch_are_examples():
    parts, scales = components(2, lengths=(3, 1, 3, 0), requires_grad=True), randn(4)
    batch = rl.nested.as_nested_tensor(parts)

    def function(part, scale):
        return part.cumsum(0) * len(part), part.T @ part * scale, rl.cat([part, part])

    found, expected = rl.vmap(function)(batch, scales), list(zip(*map(function, parts, scales), strict=True))
    assert list(map(pattern, found)) == [(4, None, 2), (4, 2, 2), (4, None, 2)]
    assert_close([each.unbind() for each in found], expected)
    assert_close(*(rl.autograd.grad(total, parts) for total in (found[1].sum(), sum(expected[1]).sum())))
    rl.vmap(lambda part: part[:1].zero_().sum())(batch := batch.detach())
    assert [each[:1].count_nonzero().item() for each in batch] == [0] * 4


def test_batch_norm_needs_statistics_of_its_own_or_none():
    layer, x = nn.BatchNorm1d(2), rl.randn(3, 4, 2)
    with pytest.raises(RuntimeError, match="replace_all_batch_norm_modules_"):
        rl.vmap(layer)(x)
    parameters, buffers = func.stack_module_state([layer] * 3)
    rl.vmap(lambda state, x: func.functional_call(layer, state, x))((parameters, buffers), x)
    assert_close(buffers["running_mean"], x.mean(1) / 10)
    assert_close(rl.vmap(func.replace_all_batch_norm_modules_(layer))(x), looped(layer)(x))


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda x: x if x.sum() > 0 else -x, "torch.where"),
        (lambda x: x * x[0].item(), "torch.where"),
        (lambda x: x.tolist(), "torch.where"),
        (lambda x: x[x > 1], "Keep one shape"),
        (lambda x, outside=rl.zeros(2): outside.add_(x), "made outside the function"),  # noqa: B008
        (lambda x: x.requires_grad_().sum().backward(), "func.grad"),
    ],
)
def test_what_cannot_be_mapped_says_what_to_write(function, advice):
    with pytest.raises(RuntimeError, match=advice):
        rl.vmap(function)(rl.tensor([[0.0, 1], [2, 3]]))


def test_a_tensor_that_escapes_is_refused():
    kept = []
    rl.vmap(lambda x: kept.extend([x, rl.ones(2) * 2]) or x)(rl.ones(3))
    with pytest.raises(RuntimeError, match="escaped"):
        kept[0] + 1
    assert "mapped(" in str(kept[0])
    assert kept[1].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("options", "args"),
    [
        ({}, (rl.ones(2), rl.ones(3))),
        ({}, (rl.ones(2), 1)),
        ({"in_dims": 1}, (rl.ones(2),) * 2),
        ({"in_dims": (0,)}, (rl.ones(2),) * 2),
        ({"out_dims": None}, (rl.ones(2),) * 2),
    ],
)
def test_wrong_dims_are_refused(options, args):
    with pytest.raises(ValueError, match="vmap"):
        rl.vmap(rl.add, **options)(*args)


def test_an_example_may_be_an_index():
    def function(table, row):
        table = table.clone()
        table[row, 1:] = table[:2, row]
        return table[row], table[row, row], table[[0, 2], row]

    for in_dims, table in (((None, 0), randn(3, 3)), (0, randn(2, 3, 3))):
        assert_close(
            rl.vmap(function, in_dims)(table, rl.tensor([2, -3])), looped(function, in_dims)(table, rl.tensor([2, -3]))
        )


def test_what_each_example_makes_for_itself_may_be_written_apart():
    made = rl.vmap(rl.zeros_like)(rl.ones(2, 2))
    made[0] += 1
    assert made.tolist() == [[1, 1], [0, 0]]


def test_aliases_that_no_operator_made_see_a_fill():
    class Own(rl.Tensor):
        pass

    def function(x):
        made, other = rl.zeros(2), rl.zeros(2)
        other.data = made
        aliases = nn.Parameter(made, False), made.as_subclass(Own), rl.empty(0).set_(made), other
        made += x
        return sum(aliases).as_subclass(rl.Tensor)

    assert rl.vmap(function)(rl.ones(3, 2)).eq(4).all()


@pytest.mark.parametrize("noisy", [lambda x: x * rl.rand_like(x), lambda x: x * rl.randn(40), F.dropout])
def test_a_checkpoint_draws_each_examples_numbers_again(noisy):
    x = rl.ones(3, 40, requires_grad=True)
    y = rl.vmap(lambda each: rl.utils.checkpoint.checkpoint(noisy, each, use_reentrant=False), randomness="different")(
        x
    )
    assert_close(rl.autograd.grad(y.sum(), x)[0], y)


def test_a_function_may_write_to_what_a_shared_weight_gave():
    class Added(rl.autograd.Function):
        forward = staticmethod(
            lambda ctx, total, x, factor: (ctx.mark_dirty(total), total.add_(x) if factor else total.add_(1), x * 3)[1:]
        )
        backward = staticmethod(lambda ctx, first, second: (first, None, None))

    for factor in (0, 1):
        weight = rl.ones(2, requires_grad=True)
        rl.vmap(lambda x, weight=weight, factor=factor: Added.apply(weight * 2, x, factor)[0])(
            rl.ones(3, 2)
        ).sum().backward()
        assert weight.grad.tolist() == [6, 6]


def test_backward_takes_anomaly_mode_and_no_example():
    layer = nn.LayerNorm(4)
    with rl.autograd.set_detect_anomaly(True):
        for count in (0, 2):
            assert rl.autograd.grad(rl.vmap(layer)(rl.randn(count, 4)).sum(), layer.bias)[0].tolist() == [count] * 4


def test_hooks_and_addresses_never_see_a_batch_of_gradients():
    x = rl.ones(3, requires_grad=True)
    (hidden := x * 2).retain_grad()
    rl.autograd.grad(hidden * 3, x, rl.eye(3), is_grads_batched=True)
    assert hidden.grad.tolist() == [3, 3, 3]
    with pytest.raises(RuntimeError, match="a value for each example"):
        rl.vmap(rl.Tensor.data_ptr, out_dims=None)(x)
