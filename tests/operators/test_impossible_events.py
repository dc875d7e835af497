"""What has a probability of zero adds nothing and passes no gradient, where PyTorch gives NaN."""

import math

import pytest

import rushlight as rl

F, INF = rl.nn.functional, math.inf


def value_and_gradient(function, *values):
    x = rl.tensor(values, requires_grad=True)
    result = function(x).sum()
    return result.item(), rl.autograd.grad(result, x)[0].tolist()


SUMS = {
    "logsumexp": lambda x: x.logsumexp(0),
    "logcumsumexp": lambda x: x.logcumsumexp(0)[-1],
    "logaddexp": lambda x: rl.logaddexp(*x),
    "logaddexp2": lambda x: rl.logaddexp2(*x),
    "ragged": lambda x: rl.nested.nested_tensor_from_jagged(x, rl.tensor([0, 2])).logsumexp(1)[0],
}


@pytest.mark.parametrize("name", SUMS)
def test_a_sum_of_impossible_events_has_no_gradient(name):
    def in_a_larger_sum(x):
        return rl.stack([SUMS[name](x[:2]), x[2]]).logsumexp(0)

    assert value_and_gradient(in_a_larger_sum, -INF, -INF, 1.5) == (1.5, [0, 0, 1])
    assert value_and_gradient(SUMS[name], -INF, -INF) == (-INF, [0, 0])
    assert value_and_gradient(SUMS[name], -INF, 2.0) == (2, [0, 1])


def test_logsumexp_of_large_numbers_shares_its_gradient():
    assert value_and_gradient(SUMS["logsumexp"], 1e9, 1e9)[1] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("loss", "values", "gradient"),
    [
        (lambda x: F.cross_entropy(x, rl.tensor([0.0, 1.0])), [-INF, 3.0], [0, 0]),
        (lambda x: F.cross_entropy(x, rl.tensor(1), rl.tensor([0.0, 1.0]), label_smoothing=0.1), [-INF, 3.0], [0, 0]),
        (lambda x: F.kl_div(x, rl.tensor([0.0, 1.0]), reduction="sum"), [-INF, 0.0], [0, -1]),
        (lambda x: F.kl_div(x, rl.tensor([-INF, 0.0]), reduction="sum", log_target=True), [-INF, 0.0], [0, -1]),
        (lambda x: F.binary_cross_entropy_with_logits(x, rl.tensor([0.0, 1.0])), [-INF, INF], [0, 0]),
        (lambda x: F.binary_cross_entropy_with_logits(x, rl.eye(2)[1], pos_weight=rl.ones(2)), [-INF, INF], [0, 0]),
        (lambda x: F.multilabel_soft_margin_loss(x, rl.tensor([0.0, 1.0])), [-INF, INF], [0, 0]),
        (lambda x: rl.xlogy(rl.tensor([0.0, 2.0]), x), [0.0, 1.0], [0, 2]),
        (lambda x: rl.special.xlog1py(rl.tensor([0.0, 2.0]), x), [-1.0, 0.0], [0, 2]),
    ],
)
def test_an_impossible_class_costs_nothing(loss, values, gradient):
    assert value_and_gradient(loss, *values) == (0, gradient)


@pytest.mark.parametrize("need_weights", [True, False])
def test_a_query_that_sees_no_key_attends_to_nothing(need_weights):
    rl.manual_seed(0)
    layer, x = rl.nn.MultiheadAttention(4, 2, batch_first=True), rl.randn(1, 3, 4)
    padding, future = rl.tensor([[True, False, False]]), rl.ones(3, 3, dtype=rl.bool).triu(1)
    output, weights = layer(x, x, x, key_padding_mask=padding, attn_mask=future, need_weights=need_weights)
    assert output[0, 0].tolist() == layer.out_proj.bias.tolist()
    assert weights is None or not weights[0, 0].any()
    rest = x[:, 1:]
    expected = layer(rest, rest, rest, attn_mask=future[1:, 1:])[0]
    gradients = [rl.autograd.grad(each.sum(), list(layer.parameters())) for each in (output[:, 1:], expected)]
    rl.testing.assert_close(*gradients)
