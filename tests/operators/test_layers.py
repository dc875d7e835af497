"""Activations, losses, norms and dropout, at the edges that PyTorch's samples leave out."""

from math import inf, nan

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse

F = rl.nn.functional

# Every bend of every activation, and where exponentials overflow. PyTorch's vector loops and their tails
# disagree about the gradient at NaN, so there are enough to leave no tail.
EXTREMES = [nan, -inf, inf, -800, 800, -30, 30, -3, 3, -1, 1, -0.5, 0.5, 0, 6, 1e30] * 4

IN_PLACE = [
    "celu",
    "elu",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "leaky_relu",
    "mish",
    "relu",
    "relu6",
    "selu",
    "silu",
]


def with_gradients(torch, function, *inputs):
    inputs = [each.requires_grad_() for each in inputs]
    result = function(*inputs)
    return result, torch.autograd.grad(result, inputs, torch.rand(result.shape, dtype=result.dtype) + 1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", [*IN_PLACE, "hardshrink", "logsigmoid", "softplus", "softshrink", "tanhshrink"])
def test_activation_at_its_bends_and_extremes(name, dtype):
    def program(torch):
        values = torch.tensor(EXTREMES, dtype=getattr(torch, dtype))
        return with_gradients(torch, getattr(torch.nn.functional, name), values)

    agree(program)


@pytest.mark.parametrize("name", IN_PLACE)
def test_activation_in_place(name):
    def activate(torch, x):
        hidden = x * 4
        assert getattr(torch.nn.functional, name)(hidden, inplace=True) is hidden
        return hidden

    agree(lambda torch: with_gradients(torch, lambda x: activate(torch, x), torch.randn(3, 5).t()))


@pytest.mark.parametrize("name", ["elu", "leaky_relu"])
def test_a_negative_slope_has_its_gradient_in_place_too(name):
    x = rl.tensor([-1.0, 2.0], requires_grad=True)
    in_place, pure = (rl.autograd.grad(getattr(F, name)(x * 1, -2, flag).sum(), x)[0] for flag in (True, False))
    assert in_place.tolist() == pure.tolist()


@pytest.mark.parametrize("name", ["elu", "logsigmoid", "mish", "silu", "softplus"])
def test_small_activations_keep_their_relative_precision(name):
    def program(torch):
        x = torch.tensor([-1e-10, -40, 40, 1e-10])
        result, (gradient,) = with_gradients(torch, getattr(torch.nn.functional, name), x)
        return result.abs().log(), gradient.abs().log()

    agree(program)


LOSSES = ["binary_cross_entropy", "binary_cross_entropy_with_logits", "huber_loss", "l1_loss", "mse_loss"]


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 2)])
@pytest.mark.parametrize("name", LOSSES)
def test_weighted_loss(name, shape, reduction):
    def program(torch):
        loss, weight = getattr(torch.nn.functional, name), torch.rand(shape)
        pair = torch.rand(shape), torch.rand(shape)
        return with_gradients(torch, lambda *pair: loss(*pair, weight=weight, reduction=reduction), *pair)

    agree(program)


@pytest.mark.parametrize("name", ["binary_cross_entropy_with_logits", "huber_loss", "mse_loss", "smooth_l1_loss"])
def test_loss_of_mixed_dtypes(name):
    agree(lambda torch: getattr(torch.nn.functional, name)(torch.rand(3), torch.rand(3).double()))


def test_certain_predictions_have_finite_losses():
    def program(torch):
        target = torch.tensor([0.0, 1, 0, 1, 1])
        return [
            with_gradients(torch, lambda x, loss=loss: loss(x, target, reduction="none"), torch.tensor(values))
            for loss, values in [
                (torch.nn.functional.binary_cross_entropy, [0.0, 0, 1, 1, 1e-30]),
                (torch.nn.functional.binary_cross_entropy_with_logits, [-1e30, -1e30, 1e30, 1e30, 0]),
            ]
        ]

    agree(program)


def test_a_floor_under_a_divisor_lets_the_gradient_through():
    def program(torch):
        functional, tiny = torch.nn.functional, torch.tensor([[0, 0], [1e-9, 2e-9]])
        return (
            with_gradients(torch, functional.cosine_similarity, tiny.clone(), torch.randn(2, 2)),
            with_gradients(torch, functional.gaussian_nll_loss, torch.randn(2, 2), torch.randn(2, 2), tiny),
        )

    agree(program)


def test_a_zero_vector_is_normalised_to_zero_in_half_precision_too():
    assert F.normalize(rl.zeros(1, 2, dtype=rl.float16)).tolist() == [[0, 0]]


def test_the_mean_of_many_rows_does_not_overflow_in_half_precision():
    rows = 70_000
    assert F.nll_loss(rl.full((rows, 2), -2.0, dtype=rl.float16), rl.zeros(rows, dtype=rl.int64)).item() == 2


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("older", [{"reduce": 0}, {"size_average": False}, {"reduction": "elementwise_mean"}])
def test_older_ways_to_name_a_reduction(older):
    agree(lambda torch: torch.nn.functional.l1_loss(torch.rand(3), torch.rand(3), **older))


def test_a_target_that_broadcasts_is_warned_of():
    with pytest.warns(UserWarning, match=r"\[2, 1\].*\[2\]"):
        assert F.mse_loss(rl.ones(2, 1), rl.zeros(2), reduction="sum").item() == 4


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", ["batch_norm", "instance_norm"])
def test_running_statistics(name, dtype):
    def program(torch):
        norm, mean, variance = getattr(torch.nn.functional, name), torch.zeros(3), torch.ones(3)
        x = (torch.randn(4, 3, 2, 5) * 3 + 2).to(getattr(torch, dtype)).to(memory_format=torch.channels_last)
        weight, bias = torch.rand(3), torch.rand(3)
        results = [norm(x, mean, variance, weight, bias, training, 0.3) for training in (True, True, False)]
        return results, mean, variance

    agree(program, strides=True)


def test_training_declares_its_write_to_the_statistics():
    x, mean = rl.ones(1, requires_grad=True), rl.zeros(1)
    y = x * mean
    F.batch_norm(rl.tensor([[10.0], [30.0]]), mean, rl.ones(1), training=True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", ["batch_norm", "instance_norm"])
def test_a_norm_can_be_used_twice_before_backward(name, training):
    x, mean, variance = rl.tensor([[[1.0, 3.0]]], requires_grad=True), rl.zeros(1), rl.ones(1)
    first, second = (getattr(F, name)(x, mean, variance, None, None, training) for _ in range(2))
    (first + second).sum().backward()
    assert x.grad.flatten().tolist() == pytest.approx([0 if training else 2] * 2, abs=1e-4)
    assert mean._version == variance._version == (2 if training else 0)


@pytest.mark.parametrize("variance", [rl.ones(3), rl.ones(2).double(), rl.ones(1).expand(2), None])
def test_a_refused_batch_leaves_the_statistics(variance):
    mean = rl.zeros(2)
    with pytest.raises((RuntimeError, ValueError)):
        F.batch_norm(rl.rand(4, 2), mean, variance, training=True)
    assert mean.tolist() == [0, 0]


def test_an_empty_batch_leaves_the_statistics():
    def program(torch):
        statistics = torch.zeros(2), torch.ones(2)
        return torch.nn.functional.batch_norm(torch.empty(0, 2), *statistics, training=True), statistics

    agree(program)


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize(("name", "rank"), [("dropout", 3), ("dropout1d", 2), ("dropout2d", 4), ("dropout3d", 4)])
def test_dropout_draws_what_pytorch_draws(name, rank, inplace):
    def program(torch):
        x = torch.ones((7, 5, 3, 2)[:rank]).transpose(0, 1)
        return getattr(torch.nn.functional, name)(x, 0.3, inplace=inplace), x, torch.rand(2)

    agree(program)


@pytest.mark.parametrize(
    "program",
    [
        lambda F, x: F.binary_cross_entropy(x + 1, x),
        lambda F, x: F.binary_cross_entropy(x, x * nan),
        lambda F, x: F.binary_cross_entropy(x, x.double()),
        lambda F, x: F.binary_cross_entropy(x, x[0]),
        lambda F, x: F.binary_cross_entropy(x[0], x[0], x),
        lambda F, x: F.binary_cross_entropy_with_logits(x, x.long()),
        lambda F, x: F.binary_cross_entropy_with_logits(x[0], x[0], pos_weight=x),
        lambda F, x: F.batch_norm(x, None, None),
        lambda F, x: F.batch_norm(x[:1], None, None, training=True),
        lambda F, x: F.batch_norm(x, None, None, training=True, eps=0),
        lambda F, x: F.batch_norm(x, x[0].clone().requires_grad_(), x[1].clone(), training=True),
        lambda F, x: F.celu(x, 0),
        lambda F, x: F.cosine_embedding_loss(x, x, x),
        lambda F, x: F.cosine_similarity(x.long(), x.long()),
        lambda F, x: F.dropout(x, 1.5),
        lambda F, x: F.dropout(x, nan),
        lambda F, x: F.dropout1d(x[0]),
        lambda F, x: F.elu(x.long()),
        lambda F, x: F.gaussian_nll_loss(x, x, -x),
        lambda F, x: F.glu(x),
        lambda F, x: F.group_norm(x[:1], 3),
        lambda F, x: F.hardtanh(x.byte()),
        lambda F, x: F.instance_norm(x),
        lambda F, x: F.kl_div(x, x.long(), reduction="sum"),
        lambda F, x: F.linear(x, x, x[0, :1].double()),
        lambda F, x: F.linear(x, x, x.new_ones(3, 2, 2)),
        lambda F, x: F.mse_loss(x.long(), x.long()),
        lambda F, x: F.mse_loss(x, x, weight=x[0]),
        lambda F, x: F.prelu(x, x[0].double()),
        lambda F, x: F.rms_norm(x, [1, 2, 3]),
        lambda F, x: F.smooth_l1_loss(x, x, beta=-1),
        lambda F, x: F.softshrink(x, nan),
    ],
)
def test_refusal(program):
    both_refuse(lambda torch: program(torch.nn.functional, torch.rand(2, 3)))


@pytest.mark.parametrize(
    "program",
    [
        lambda x: F.batch_norm(x, x.new_zeros(4), x.new_ones(4), training=True),
        lambda x: F.binary_cross_entropy(x, x, reduction="none"),
        lambda x: F.dropout1d(x),
        lambda x: F.gaussian_nll_loss(x, x, x, reduction="none"),
        lambda x: F.group_norm(x, 2),
        lambda x: F.normalize(x),
    ],
)
def test_values_are_not_read_on_the_meta_device(program):
    result = program(rl.empty(2, 4, 3, device="meta"))
    assert (result.shape, result.is_meta) == ((2, 4, 3), True)


@pytest.mark.parametrize("training", [True, False])
def test_batch_norm_with_a_strided_weight(training):
    weight, mean, variance = rl.rand(6, dtype=rl.float64)[::2], rl.zeros(3).double(), rl.ones(3).double()
    x = rl.randn(5, 3, dtype=rl.float64, requires_grad=True)
    assert rl.autograd.gradcheck(lambda x: F.batch_norm(x, mean, variance, weight, training=training), x)


def test_log_sigmoid_is_contiguous():
    agree(lambda t: t.nn.functional.logsigmoid(t.randn(2, 3).T), strides=True)
