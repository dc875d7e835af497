import contextlib
import copy
import dataclasses
import gc
import math
import pickle
import sys
import types
import weakref
from collections import Counter, UserDict

import numpy as np
import pytest

import rushlight as rl
from benchmarks.recomputation import HandWrittenBlock, saved_bytes
from rushlight.graph import TraceError, recompute
from rushlight.testing import assert_close
from rushlight.utils._python_dispatch import TorchDispatchMode
from rushlight.utils.checkpoint import checkpoint
from tests.support.subclasses import A

nn, F, aten = rl.nn, rl.nn.functional, rl.ops.aten


class Counting(TorchDispatchMode):
    def __init__(self):
        self.counts = Counter()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.counts[func.overloadpacket.__name__.removesuffix("_")] += 1
        return func(*args, **kwargs)


def leaf(*shape):
    return rl.randn(shape, requires_grad=True)


def outcome(function, arguments, leaves):
    rl.manual_seed(0)
    result = function(*arguments)
    weight = rl.randn_like(result)
    return result, rl.autograd.grad(result, leaves, weight, allow_unused=True), rl.rand(1)


def assert_alike(function, *arguments, leaves=None, recomputed=None):
    leaves = leaves or [each for each in arguments if isinstance(each, rl.Tensor) and each.requires_grad]
    recomputed, expected = recomputed or recompute(function), outcome(function, arguments, leaves)
    for _ in range(2):
        assert_close(outcome(recomputed, arguments, leaves), expected)


def test_a_block_written_by_hand_saves_much_less():
    block, x = HandWrittenBlock(32), leaf(4, 16, 32)
    assert_alike(block, x, leaves=[x, *block.parameters()])
    assert saved_bytes(recompute(block), x) <= 0.6 * saved_bytes(block, x)


@pytest.mark.parametrize(
    ("function", "elements"),
    [
        (lambda a, b, c: (a + b + c).cos().cos(), 64),  # the sum, which is neither an input nor what is read
        (lambda a, b, c: (a.sum(0) + b.sum(0)).exp().sin(), 8),
        (lambda a, b, c: rl.where(a > b, a, c), 16),  # a mask is a quarter of the size
        (lambda a, b, c: (a + b).sum(0)[:1].sin(), 1),  # the cosine, which the forward pass works out ahead
        (lambda a, b, c: a + b * 2 - c, 0),
    ],
)
def test_it_saves_the_least_that_will_do(function, elements):
    arguments = [leaf(8, 8) for _ in range(3)]
    assert_alike(function, *arguments)
    assert saved_bytes(recompute(function), *arguments) == 4 * elements


def test_products_and_random_operators_run_once():
    def function(x, weight):
        return (F.dropout((x @ weight).tanh()) + rl.rand_like(x)).sin()

    arguments, counts = (leaf(8, 8), leaf(8, 8)), []
    assert_alike(function, *arguments)
    for each in (function, recompute(function)):
        result = each(*arguments).sum()
        with Counting() as mode:
            result.backward()
        counts.append(mode.counts)
    assert [each["mm"] for each in counts] == [2, 2]
    assert not [name for name in counts[1] if "bernoulli" in name or "rand" in name or "uniform" in name]


@pytest.mark.filterwarnings("ignore:the function changes calls")
@pytest.mark.parametrize(("tags", "runs"), [([rl.Tag.pointwise], 2), ([], 1)])
def test_a_users_operator_is_recomputed_if_it_is_tagged(tags, runs):
    calls = []

    @rl.library.custom_op(f"graph_tests::cube{runs}", mutates_args=(), tags=tags)
    def cube(x: rl.Tensor) -> rl.Tensor:
        calls.append(x.numel())
        return rl.from_numpy(x.numpy() ** 3)

    cube.register_autograd(
        lambda ctx, grad: 3 * grad * ctx.saved_tensors[0] ** 2,
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(inputs[0]),
    )
    x, function = leaf(5), recompute(lambda x: cube(x).sin())
    assert_alike(lambda x: (x**3).sin(), x, recomputed=function)
    calls.clear()
    function(x).sum().backward()
    assert calls == [5] * runs


@pytest.mark.filterwarnings("ignore:the function changes traces")
def test_plans_are_kept_by_the_kind_of_input():
    traces = []

    @recompute
    def function(x, power=2):
        traces.append(1)
        return x**power

    calls = [(leaf(2),), (leaf(3),), (leaf(2).double(),), (leaf(2), 3), (leaf(2), 3.0), (leaf(4)[::2],)]
    for arguments in calls * 3:
        assert_close(function(*arguments), arguments[0] ** (arguments[1:] or (2,))[0])
    assert len(traces) == len(calls)


SCALE = 1.0


def test_a_plan_does_not_outlive_what_it_assumed(monkeypatch):
    weight, settings, table = leaf(3), types.SimpleNamespace(shifts=[0.0]), np.ones(3, np.float32)

    def function(x):
        return (x * weight * SCALE + settings.shifts[0]).sin() * rl.tensor(table)

    x, recomputed = leaf(3), recompute(function)
    for change in range(7):
        assert_alike(function, x, leaves=[x] + [weight] * weight.requires_grad, recomputed=recomputed)
        weight = {0: leaf(3), 1: leaf(3).exp().exp().detach(), 2: leaf(1)}.get(change, weight)
        settings.shifts[0] += change == 3
        table[0] += change == 4
        monkeypatch.setattr(sys.modules[__name__], "SCALE", SCALE + (change == 5))


class Reversal(rl.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, grad):
        return -SCALE * grad


@dataclasses.dataclass(slots=True)
class Slotted:
    gain: float = 1.0


class Base(nn.Module):
    shift = 0.0

    def forward(self, x):
        return x + self.shift


class Reader(Base):
    late = None

    def __init__(self):
        super().__init__()
        self.slotted, self.table = Slotted(), UserDict(gain=1.0)
        self.steps = nn.ModuleDict({"first": nn.Tanh(), "second": nn.Softplus()})
        self.weight, self.prior = nn.Parameter(rl.ones(3)), rl.distributions.Normal(rl.zeros(3), 1)
        self.weight.gain, self.weight.grad = 1.0, rl.ones(3)
        self.optimizer = rl.optim.SGD([self.weight], lr=1.0)

    @property
    def gain(self):
        self.late = self.late or 1.0
        gains = self.slotted.gain, self.table["gain"], self.weight.gain, self.optimizer.param_groups[0]["lr"], self.late
        return math.prod(gains) * self.weight.grad

    def forward(self, x):
        for step in self.steps.values():
            x = step(x)
        return self.prior.log_prob(Reversal.apply(super().forward(x))) * self.gain


CHANGES = """
patch.setitem(globals(), "SCALE", 2.0)
patch.setattr(Base, "shift", 2.0)
model.slotted.gain = 2.0
model.table["gain"] = 2.0
model.weight.gain = 2.0
model.weight.grad = rl.zeros(3)
model.late = 2.0
model.prior.loc = rl.ones(3)
model.optimizer.param_groups[0]["lr"] = 2.0
model.steps["first"] = model.steps.pop("first")
stack.enter_context(nn.modules.module.register_module_forward_hook(lambda m, _, y: y * (1 + (type(m) is nn.Tanh))))
"""


@pytest.mark.filterwarnings("ignore:the function changes self")
@pytest.mark.parametrize("change", CHANGES.strip().splitlines())
def test_whatever_a_module_reads_is_watched(change, monkeypatch):
    recomputed, x = recompute(model := Reader()), leaf(3)
    before = outcome(recomputed, [x], [x])
    with contextlib.ExitStack() as stack:
        exec(change, globals(), {"model": model, "patch": monkeypatch, "stack": stack})
        assert not outcome(model, [x], [x])[1][0].equal(before[1][0])
        assert_alike(model, x, recomputed=recomputed)


def test_what_was_not_saved_is_worked_out_a_layer_at_a_time():
    class Census(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            result = func(*args, **kwargs)
            live.update([result._storage_] * (result.shape == (16, 4) and not func.is_view))
            counts.append(len(live))
            return result

    def most_tensors_at_once(depth):
        model = nn.Sequential(*(layer for _ in range(depth) for layer in (nn.Linear(4, 4), nn.Softplus(), nn.GELU())))
        result = recompute(model)(leaf(16, 4)).sum()
        counts.clear()
        with Census():
            result.backward()
        return max(counts)

    live, counts = weakref.WeakSet(), []
    assert most_tensors_at_once(20) == most_tensors_at_once(3)


def test_an_unused_empty_result_sends_no_gradient():
    x = rl.zeros(2, requires_grad=True)
    recompute(lambda x: (x.sqrt()[:0].unsqueeze(0) * 2, x * 2))(x)[1].sum().backward()
    assert x.grad.tolist() == [2, 2]


@pytest.mark.filterwarnings("ignore:the function changes")
def test_layers_that_look_at_or_renew_their_tensors():
    table, normed = nn.Embedding(5, 3, max_norm=1.0), nn.utils.weight_norm(nn.Linear(3, 3))
    assert_alike(table, rl.tensor([1, 2]), leaves=[table.weight])
    assert_alike(normed, leaf(3), leaves=list(normed.parameters()))
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 1, 4, dropout=0, batch_first=True), 1)
    assert_alike(encoder, leaf(2, 3, 4), nn.Transformer.generate_square_subsequent_mask(3))
    assert_alike(lambda x: rl.distributions.Normal(x, 1.0).rsample(), leaf(3))


def test_a_module_stays_itself():
    def make():
        rl.manual_seed(0)
        return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.GELU(), nn.Dropout(), nn.Linear(4, 2))

    plain, inner, x = make(), make(), rl.randn(6, 4)
    models = [plain, wrapped := recompute(inner)]
    assert isinstance(wrapped, nn.Sequential)
    optimizers = [rl.optim.AdamW(each.parameters()) for each in models]
    for step in range(6):
        for model, optimizer in zip(models, optimizers, strict=True):
            model.train(step != 3)
            model[3].p = 0.5 if step < 4 else 0.1
            rl.manual_seed(step)
            optimizer.zero_grad()
            model(x).square().sum().backward()
            optimizer.step()
        assert_close(wrapped.state_dict(), plain.state_dict(), atol=5e-3, rtol=0)  # one bias has a gradient of noise
    inner.eval(), plain.eval()
    for other in (wrapped, copy.deepcopy(wrapped), pickle.loads(pickle.dumps(wrapped))):
        assert_close(other(x), inner(x))
        assert other(x).grad_fn.name() == "GraphBackward"
    assert_close(copy.deepcopy(wrapped[:1])(x), inner[0](x))


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.TransformerEncoderLayer(8, 2, 16, batch_first=True),
        lambda: nn.Sequential(nn.Conv1d(5, 4, 3), nn.GroupNorm(2, 4), nn.ReLU(inplace=True), nn.MaxPool1d(2)),
        lambda: nn.utils.parametrizations.weight_norm(nn.Linear(8, 3)),
        lambda: nn.LSTM(8, 4),
        lambda: nn.GRU(8, 4, bidirectional=True),
    ],
)
def test_layers(make):
    model, x = make(), leaf(3, 5, 8)
    wrapped = recompute(model)
    first = lambda result: result[0] if isinstance(result, tuple) else result  # noqa: E731
    assert_alike(lambda x: first(model(x)), x, leaves=[x, *model.parameters()], recomputed=lambda x: first(wrapped(x)))


def test_ragged_batches():
    block = HandWrittenBlock(8)
    wrapped = recompute(block)
    for lengths in ([2, 3], [4, 1], [2, 3]):
        x = rl.nested.nested_tensor([rl.randn(each, 8) for each in lengths], requires_grad=True)
        assert_alike(block, x, leaves=[x, *block.parameters()], recomputed=wrapped)


def test_hooks_see_all_that_is_saved_and_may_give_it_back_otherwise():
    weight, x = leaf(3, 4), leaf(4, 2).t()
    function = recompute(lambda x: (x.t().view(-1).sin().view(4, 2).t() @ weight.t()).exp())
    expected = outcome(function, [x], [x, weight])
    with rl.autograd.graph.saved_tensors_hooks(lambda each: each.tolist(), rl.tensor):
        assert_close(outcome(function, [x], [x, weight]), expected)


def test_inputs_that_share_a_history_and_their_hooks():
    x, seen = leaf(3), []

    def run(transform):
        y = x * 2
        y.register_hook(lambda grad: seen.append(grad) or grad * 3)
        return transform(lambda a, b: (a * b * y).sin())(x, y)

    assert_close(*(rl.autograd.grad(run(each).sum(), x) for each in (recompute, lambda function: function)))
    assert len(seen) == 2


def test_tensors_that_only_an_operator_meets():
    hidden = leaf(3)
    reference = weakref.ref(hidden)
    assert_alike(lambda x: (x * reference()).sin(), x := leaf(3), leaves=[x, hidden])


def test_parameters_that_share_a_storage():
    flat = rl.randn(7)
    first, second = (each.data.requires_grad_() for each in (flat[1:4], flat[4:]))
    assert_alike(lambda x: (x * first).sin() * second, x := leaf(3), leaves=[x, first, second])


def test_a_result_that_is_not_used_sends_no_gradient():
    x, other = rl.zeros(2, requires_grad=True), leaf(2)
    function = recompute(lambda x, other: (x * 2, x.sqrt() * other, x.nextafter(other)))
    function(x, other)[0].sum().backward()
    assert (x.grad.tolist(), other.grad) == ([2, 2], None)


def test_a_derivative_that_fails_does_so_when_it_is_needed():
    def function(x):
        y = x.exp()
        return x * 2, y.add_(1)

    good, bad = recompute(function)(leaf(2))
    good.sum().backward(retain_graph=True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        bad.sum().backward()


def test_writes_to_results_and_inputs():
    x = leaf(2, 3)
    function = recompute(lambda x: x.sin().view(-1))
    assert_alike(lambda x: x.sin().view(-1).mul_(2), x, recomputed=lambda x: function(x).mul_(2))
    for function in (lambda x: (x[0],), lambda x: x.sin().chunk(2)):
        with pytest.raises(RuntimeError, match="result of a traced function"):
            recompute(function)(x.clone())[0].mul_(2)
    result = recompute(rl.sin)(given := x.clone())
    given.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_a_second_backward_pass_and_a_second_derivative():
    x, function = leaf(3), recompute(lambda x: (x * 2).sin().sum())
    result = function(x)
    first = rl.autograd.grad(result, x, create_graph=True)[0]
    assert_close(rl.autograd.grad(result, x)[0], first)
    with pytest.raises(RuntimeError, match="second time"):
        result.backward()
    with pytest.raises(TraceError, match="only once"):
        first.sum().backward()


def test_it_nests_and_gives_way_to_other_transforms():
    inner, x = recompute(lambda x: F.dropout(x.sin())), leaf(8)
    assert_alike(lambda x: checkpoint(inner, inner(x)).cos(), x)
    assert_alike(inner, x, recomputed=lambda x: checkpoint(inner, x))
    assert_close(rl.func.jvp(recompute(rl.sin), (x.detach(),), (rl.ones(8),))[1], x.cos())
    with rl.no_grad():
        assert recompute(lambda x: x.sum().item())(rl.ones(2)) == 2


def test_a_table_that_is_made_on_first_use():
    class Waves(nn.Module):
        table = None

        def forward(self, x):
            if self.table is None:
                self.table = rl.arange(3.0).mul_(2)
            return (x * self.table).sin()

    model, x = Waves(), leaf(3)
    with pytest.warns(UserWarning, match="changes self"):
        result = recompute(model)(x)
    assert model.table.tolist() == [0, 2, 4]
    assert_close(result, model(x))


def test_a_plan_keeps_no_tensor_of_a_call():
    function, x = recompute(lambda x: x.sin().sin()), leaf(3)
    gc.disable()
    try:
        references = [weakref.ref(each._storage_) for each in (x, function(x))]
        del x
        assert [each() for each in references] == [None, None]
    finally:
        gc.enable()


def test_bad_input(monkeypatch):
    with pytest.raises(TypeError, match="function or a module"):
        recompute(3)
    with pytest.raises(ValueError, match="uninitialized"):
        recompute(nn.LazyLinear(2))
    with pytest.raises(TraceError, match="x is a A"):
        recompute(lambda x: x.sin())(A(leaf(2)))
    monkeypatch.setitem(sys.modules, "scipy.sparse", None)
    with pytest.raises(ImportError, match="pip install scipy"):
        recompute(rl.sin)(leaf(2))
