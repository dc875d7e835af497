import dataclasses
import random

import numpy as np
import pytest

import rushlight as rl
from rushlight.graph import TraceError, trace
from rushlight.schema import Kind
from rushlight.testing import assert_close

nn, F = rl.nn, rl.nn.functional


def program(x, weight, scale=2):
    y = x @ weight
    y[0].mul_(scale)
    x.add_(1)
    return {"sums": y.sum(1), "count": len(y)}


def test_the_printed_form():
    assert str(trace(program, rl.ones(2, 3), rl.ones(3, 4))).splitlines() == [
        "graph(x: float32[2, 3], weight: float32[3, 4]):",
        "    v0: float32[2, 4] = aten.mm.default(x, weight)",
        "    v1: float32[4] = aten.select.int(v0, 0, 0)",
        "    v2: float32[4] = aten.mul.Scalar(v1, 2)",
        "    v3: float32[2, 4] = aten.select_scatter.default(v0, v2, 0, 0)",
        "    v4: float32[2, 3] = aten.add.Scalar(x, 1)",
        "    v5: float32[2] = aten.sum.dim_IntList(v3, [1])",
        "    aten.copy_.default(x, v4)",
        "    return {'sums': v5, 'count': 2}",
    ]


def test_a_graph_runs_on_other_values_and_strides():
    graph = trace(program, rl.ones(2, 3), rl.ones(3, 4))
    assert all(each.schema.kind is Kind.FUNCTIONAL for each in graph.operators)
    for x in (rl.randn(2, 3), rl.randn(3, 2).t(), rl.randn(5, 3)[2:4]):
        weight, twin = rl.randn(3, 4), x.clone()
        assert_close(graph(x, weight), program(twin, weight))
        assert_close(x, twin)


def test_tracing_changes_nothing():
    model, x = nn.Sequential(nn.BatchNorm1d(3), nn.Dropout()), rl.randn(4, 3)
    before, stream = {name: each.clone() for name, each in model.state_dict().items()}, rl.get_rng_state()
    pending = (rl.ones(3, requires_grad=True) * model[0].running_var).sum()
    trace(lambda x: model(x.mul_(2)), kept := x.clone())
    assert_close((model.state_dict(), rl.get_rng_state(), kept), (before, stream, x))
    assert model[0].weight.grad is None
    pending.backward()


def test_tracing_computes_nothing():
    huge = rl.zeros(1).expand(10**6, 10**6).requires_grad_()
    assert "float32[1000000, 1000000] = aten.mm" in str(trace(lambda x: (x @ x).exp().sum(), huge))


def test_gradients_are_the_functions_own():
    class Doubled(rl.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, grad: 2 * grad)

    def function(x):
        with rl.no_grad():
            constant = x.exp()
        return (Doubled.apply(x) * x.detach() * constant).sum()

    x = rl.randn(3, requires_grad=True)
    for example in (x, x.detach()):
        assert_close(rl.autograd.grad(trace(function, example)(x), x), rl.autograd.grad(function(x), x))


def test_a_function_that_takes_gradients_can_be_traced():
    gradient = rl.func.grad(lambda x: x.sin().sum())
    graph, x = trace(gradient, rl.zeros(3)), rl.randn(3)
    assert rl.ops.aten.cos.default in graph.operators
    assert_close(graph(x), x.cos())


def test_a_module_is_read_as_it_is_now():
    model, x = nn.Linear(3, 2), rl.randn(4, 3)
    graph = trace(model, x)
    assert "self.weight: float32[2, 3]" in str(graph)
    nn.init.ones_(model.weight)
    model.bias = nn.Parameter(rl.ones(2))
    assert_close(graph(x), model(x))
    model.eval()
    with pytest.raises(TraceError, match="self.training has changed"):
        graph(x)


def test_each_run_starts_from_its_own_literals_and_draws():
    def function(x):
        total = rl.tensor([1.0, 2.0])
        total += x
        return total, rl.tensor([3.0]), rl.rand(2) * rl.arange(3).sum().item()

    graph, x = trace(function, rl.ones(2)), rl.ones(2)
    rl.manual_seed(0)
    expected = [function(x) for _ in range(2)]
    rl.manual_seed(0)
    for each in expected:
        assert_close(found := graph(x), each)
        found[1].zero_()


def test_out_arguments():
    def function(x):
        return rl.add(x, 1, out=rl.empty(0)) * rl.mul(x, 2, out=rl.empty(3))

    assert_close(trace(function, rl.zeros(3))(x := rl.randn(3)), function(x))


def test_as_strided_of_an_input_follows_its_offset():
    def function(x):
        return x.as_strided((2,), (2,), x.storage_offset() - 1) + 0

    data = rl.arange(9.0)
    graph = trace(function, data[1:3])
    assert [graph(data[start : start + 2]).tolist() for start in (1, 4)] == [[0, 2], [3, 5]]


OUTSIDE = rl.ones(2)
READERS = [
    lambda x: x if x.sum() > 0 else -x,
    lambda x: x * x.max().item(),
    lambda x: x * x.tolist()[0],
    lambda x: np.asarray(x),
    lambda x: x[x > 0],
    lambda x: x[: x.argmax()],
    lambda x: x * float(OUTSIDE[0]),
    lambda x: x * OUTSIDE.tolist()[0],
    lambda x: x if rl.rand(()) < 0.5 else -x,
    lambda x: rl.zeros(2).add_(x).tolist(),
]


@pytest.mark.parametrize("function", READERS)
def test_reading_data_is_refused_with_the_line(function):
    with pytest.raises(TraceError, match="depend on data") as caught:
        trace(function, rl.ones(2))
    assert f'test_trace.py", line {function.__code__.co_firstlineno}\n    lambda x: ' in str(caught.value)


@dataclasses.dataclass
class Box:
    content: object


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, _: rl.manual_seed(0), "generator's state"),
        (lambda x, _: x.clone().resize_(5), "resized"),
        (lambda x, _: x.unsqueeze_(0), "shape or the memory of x"),
        (lambda x, listed: listed.append(x), "changes a list or dict"),
        (lambda x, _: Box(x + 1), "returns a Box"),
        (lambda x, _: x.requires_grad_(), "requires_grad of x"),
    ],
)
def test_what_no_graph_can_repeat(function, message):
    with pytest.raises(TraceError, match=message):
        trace(function, x := rl.ones(2), [])
    assert x.shape == (2,)


def test_a_tensor_that_is_kept_is_refused_and_the_old_one_put_back():
    class Recurrent(nn.Module):
        def forward(self, x):
            self.state, self.steps = self.state + x, self.steps + 1
            self.history = [self.state]
            return self.state

    model = Recurrent()
    model.state, model.steps = (first := rl.zeros(2)), 0
    with pytest.raises(TraceError, match="keeps a tensor in self.state"):
        trace(model, rl.ones(2))
    assert (model.state is first, model.steps, hasattr(model, "history")) == (True, 0, False)


def test_other_effects_on_python_are_warned_of():
    calls = []
    with pytest.warns(UserWarning, match="changes calls, which happens only when it is traced"):
        graph = trace(lambda x: calls.append(1) or x + 1, rl.ones(1))
    assert (graph(rl.ones(1)).item(), calls) == (2, [1])
    for generator in (random.Random(0), np.random.default_rng(0), np.random.RandomState(0)):
        with pytest.warns(UserWarning, match="changes"):
            trace(lambda x, generator=generator: x * generator.random(), rl.ones(1))
    for draw in (random.random, np.random.rand):
        with pytest.warns(UserWarning, match="random numbers"):
            trace(lambda x, draw=draw: x * draw(), rl.ones(1))


def test_a_call_that_does_not_fit():
    graph = trace(program, x := rl.ones(2, 3), weight := rl.ones(3, 4), 2)
    for arguments, error, message in [
        ((x, weight), TypeError, "takes x, weight, scale"),
        ((x, weight, 3), TraceError, "another value of scale"),
        ((x[:1], weight, 2), TraceError, r"x of torch.float32 and \[2, 3\], but got torch.float32 and \[1, 3\]"),
        ((x, weight.double(), 2), TraceError, "float64"),
        ((x, None, 2), TraceError, "NoneType"),
    ]:
        with pytest.raises(error, match=message):
            graph(*arguments)
    with pytest.raises(TypeError, match="function or a module"):
        trace(x)


def test_a_write_to_an_input_that_another_shares_is_refused():
    graph, data = trace(lambda a, b: a.add_(1) + b, rl.ones(2), rl.ones(2)), rl.zeros(4)
    assert graph(data[:2], data[2:]).tolist() == [1, 1]
    with pytest.raises(TraceError, match="shares memory"):
        graph(data[:2], data[1:3])
    assert data.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    "effect", ["x.register_hook(abs)", "x.detach_()", "x.sum().backward()", "(x.detach() * weight).sum().backward()"]
)
def test_what_autograd_keeps_on_an_input_may_not_change(effect):
    x, weight = (rl.ones(2, requires_grad=True) for _ in range(2))
    with pytest.raises(TraceError, match="hooks, grad or requires_grad"):
        trace(lambda x: (eval(effect, {"x": x, "weight": weight}), x)[1], x)
    assert (x.grad, weight.grad) == (None, None)


@pytest.mark.parametrize("renewal", ["self.penalty = self.weight.square().sum()", "self.count = self.count + 1"])
def test_state_that_each_call_would_renew_is_refused(renewal):
    class Stateful(nn.Linear):
        def forward(self, x):
            exec(renewal, {"self": self})
            return x

    (model := Stateful(1, 1)).register_buffer("count", rl.zeros(()))
    with pytest.raises(TraceError, match="keeps a tensor in self"):
        trace(model, rl.ones(1))
    assert model.count == 0


def test_a_write_to_a_tensor_that_is_also_an_argument_is_refused():
    data = rl.ones(2)
    with pytest.raises(TraceError, match="shares memory"):
        trace(lambda x: data.add_(1) * x, data)(data)
