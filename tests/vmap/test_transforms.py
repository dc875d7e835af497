"""`vmap` beside autograd and the other transforms, and the functions that are built on it."""

import itertools

import numpy as np
import pytest
import torch

import rushlight as rl
from rushlight import func, nn
from rushlight._transforms.vmap import routing
from rushlight.testing import assert_close
from tests.support.ragged import randn
from tests.support.vmap import looped

F = nn.functional


def with_views_and_writes(x, w):
    h = (w * 2).expand(3, 3).clone()
    h[1] += x.sin()
    h.t()[0].mul_(x)
    return (h @ w.cos() @ x).tanh() * x


TRANSFORMS = {
    "vmap": lambda f, over: lambda x, w: over(f, (0, None))(rl.stack([x, x * w[0]]), w).prod(0),
    "vmap of the weight": lambda f, over: lambda x, w: over(f, (None, 1))(x, rl.stack([w, w.cos()], 1)).prod(0),
    "grad": lambda f, over: func.grad(lambda x, w: f(x, w).square().sum()),
    "grad of the weight": lambda f, over: lambda x, w: func.grad(lambda x, w: f(x, w).sum(), 1)(x, w)[0],
    "jvp": lambda f, over: lambda x, w: func.jvp(f, (x, w), (x.cos(), w.sin()))[1],
    "functionalize": lambda f, over: func.functionalize(f),
}


@pytest.mark.parametrize(
    "names", [each for each in itertools.product(TRANSFORMS, repeat=3) if "vmap" in str(each)], ids=str
)
def test_transforms_nest_in_any_order(names):
    def run(over):
        function, inputs = with_views_and_writes, [(randn(*shape) / 3).requires_grad_() for shape in ((3,), (3, 3))]
        for name in names:
            function = TRANSFORMS[name](function, over)
        result = function(*inputs)
        return result, rl.autograd.grad(result.sum(), inputs)

    assert_close(run(rl.vmap), run(looped))


class Recurrent(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.layer = kind(4, 3, num_layers=2, bidirectional=True)

    def forward(self, x):
        return self.layer(x)[0]


MODELS = {
    "cnn": lambda: nn.Sequential(
        nn.Unflatten(1, (1, 5)), nn.Conv2d(1, 4, 3, padding=1), nn.GroupNorm(2, 4), nn.ReLU(), nn.MaxPool2d(2),
        nn.ConvTranspose2d(4, 2, 2, groups=2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2, 3),
    ),
    "transformer": lambda: nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0, batch_first=True),
    "lstm": lambda: Recurrent(nn.LSTM),
    "gru": lambda: Recurrent(nn.GRU),
}  # fmt: skip


@pytest.mark.parametrize("name", MODELS)
def test_per_sample_gradients_ensembles_and_training_need_no_loop(name, monkeypatch):
    monkeypatch.setattr(routing, "on_each_example", lambda operator, *others: pytest.fail(f"{operator} loops"))
    models, x, y = [MODELS[name]().double() for _ in range(3)], randn(3, 2, 5, 4), rl.tensor([[0, 1], [2, 1], [0, 0]])
    weights = dict(models[0].named_parameters())

    def loss(weights, x, y):
        return F.cross_entropy(func.functional_call(models[0], weights, x).flatten(1), y)

    each = [func.grad(loss)(weights, *pair) for pair in zip(x, y, strict=True)]
    per_sample = rl.vmap(func.grad(loss), (None, 0, 0))(weights, x, y)
    assert_close(per_sample, {key: rl.stack([grads[key] for grads in each]) for key in weights})
    total = rl.autograd.grad(rl.vmap(loss, (None, 0, 0))(weights, x, y).sum(), list(weights.values()))
    assert_close(total, [per_sample[key].sum(0) for key in weights])
    ensemble = rl.vmap(func.grad(loss), (0, None, None))(func.stack_module_state(models)[0], x[0], y[0])
    assert_close(
        {key: value[2] for key, value in ensemble.items()},
        func.grad(loss)(dict(models[2].named_parameters()), x[0], y[0]),
    )


def test_training_through_vmap_makes_no_gradient_for_each_example():
    weight = rl.ones(2**10, 2**10, requires_grad=True)  # A gradient for each would take 256 GB.
    rl.vmap(lambda row: F.linear(row, weight)[0] + F.embedding(row[0].long(), weight)[0])(
        rl.ones(1, 2**10).expand(2**16, -1)[:, :]
    ).sum().backward()
    assert weight.grad[:2, :2].tolist() == [[2**16, 2**16], [2**16, 0]]


@pytest.mark.parametrize("name", ["jacrev", "jacfwd", "hessian"])
@pytest.mark.parametrize("argnums", [0, (1, 0)])
def test_jacobians_agree_with_pytorch(name, argnums):
    def run(t):
        def function(x, others):
            return {"a": (others["w"] @ x).sin() * others["s"], "b": x.prod()}

        x, w = (t.tensor(randn(*shape).tolist()) for shape in ((4, 3), (2, 3)))
        found = t.vmap(getattr(t.func, name)(function, argnums), (0, None))(x, {"w": w, "s": t.tensor(2.0)})
        return t.utils._pytree.tree_map(lambda each: each.numpy(), found)

    np.testing.assert_equal(*(torch.utils._pytree.tree_map(lambda each: each.round(3), run(t)) for t in (rl, torch)))


def test_jacobians_take_chunks_and_aux_and_control_flow():
    def function(x):
        return (x.cumprod(0) if x[0] > 0 else x), x.sum()

    x = rl.tensor([1.0, 2, 3])
    for jacobian in (func.jacrev(function, has_aux=True, chunk_size=2), func.jacfwd(function, has_aux=True)):
        assert [each.tolist() for each in jacobian(x)] == [[[1, 0, 0], [2, 1, 0], [6, 3, 2]], 6]


def test_a_linearized_function_is_called_once():
    calls, x, w = [], randn(3), randn(3, 3)
    output, push = func.linearize(lambda *both: calls.append(0) or with_views_and_writes(*both), x, w)
    for tangents in ((x, w), (x.cos(), w.T)):
        assert_close((output, push(*tangents)), func.jvp(with_views_and_writes, (x, w), tangents))
    assert len(calls) == 1


class NumpySquare(rl.autograd.Function):
    @staticmethod
    def forward(x, scale):
        return rl.from_numpy(x.numpy() ** 2) * scale

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx, grad):
        x, scale = ctx.saved_tensors
        return 2 * x * scale * grad, (x * x * grad).sum()

    @staticmethod
    def vmap(info, in_dims, x, scale):
        return NumpySquare.apply(x.movedim(in_dims[0], -1), scale), -1


class Square(NumpySquare):
    generate_vmap_rule, vmap = True, rl.autograd.Function.vmap
    forward = staticmethod(lambda x, scale: x * x * scale)


@pytest.mark.parametrize("function", [NumpySquare, Square])
def test_a_custom_function_is_mapped_with_its_backward(function):
    x, scale = randn(4, 3).requires_grad_(), randn().requires_grad_()
    assert_close(
        rl.vmap(func.grad(lambda *both: function.apply(*both).sum(), 1), (0, None))(x, scale), x.square().sum(1)
    )
    assert rl.autograd.gradcheck(rl.vmap(function.apply, (1, None)), (x, scale), check_batched_grad=True)


def test_batches_of_gradients_run_at_once_or_else_in_a_loop():
    class Doubled(rl.autograd.Function):
        forward = staticmethod(lambda ctx, x: 2 * x)
        backward = staticmethod(lambda ctx, grad: calls.append(0) or through(grad) * 2)

    for through, count in ((rl.clone, 1), (lambda grad: rl.tensor(grad.tolist()), 4)):  # noqa: B007
        calls = []
        assert_close(rl.autograd.functional.jacobian(Doubled.apply, rl.ones(3), vectorize=True), 2 * rl.eye(3))
        assert len(calls) == count
    for strategy in ("forward-mode", "reverse-mode"):
        found = rl.autograd.functional.hessian(
            lambda x: x.prod(), rl.tensor([2.0, 3]), vectorize=True, outer_jacobian_strategy=strategy
        )
        assert found.tolist() == [[0, 1], [1, 0]]


def test_a_users_operator_loops_until_it_has_a_rule_which_opcheck_checks():
    @rl.library.custom_op("vmap_tests::running", mutates_args=())
    def running(x: rl.Tensor) -> rl.Tensor:
        return rl.from_numpy(x.numpy().cumsum(-1))

    x = randn(2, 3, 4)
    assert_close(rl.vmap(running, 2)(x), x.cumsum(1).movedim(2, 0))
    running.register_vmap(lambda info, in_dims, x: (running(x.movedim(in_dims[0], -1)), -1))
    with pytest.raises(rl.library.OpCheckError, match="a wrong batching rule"):
        rl.library.opcheck(running, (x,))
    running.register_vmap(lambda info, in_dims, x: (running(x.movedim(in_dims[0], 0)), 0))
    assert rl.library.opcheck(running, (x,))["test_vmap"] == "SUCCESS"
    assert_close(rl.vmap(rl.vmap(running))(x), x.cumsum(2))


@pytest.mark.parametrize("inside", [False, True])
def test_it_combines_with_checkpoint_autocast_and_tracing(inside):
    layer, x = nn.Linear(3, 3), rl.randn(4, 3, requires_grad=True)

    def checkpointed(function):
        return lambda x: rl.utils.checkpoint.checkpoint(function, x, use_reentrant=False)

    for wrap in (checkpointed, rl.autocast("cpu"), rl.graph.recompute):
        mapped = rl.vmap(wrap(layer)) if inside else wrap(rl.vmap(layer))
        found, expected = (
            [y, *rl.autograd.grad(y.square().sum(), (x, layer.weight))] for y in (mapped(x), wrap(layer)(x))
        )
        assert_close(found, expected, rtol=0.03, atol=0.03)
