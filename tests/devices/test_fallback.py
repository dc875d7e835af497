"""Operators that a device has no kernel for."""

import copy
import random
import threading
import warnings

import pytest

import rushlight as rl
from rushlight import nn
from rushlight.devices import FallbackWarning, fallback_counts, set_fallback
from rushlight.library import Library
from rushlight.nn import functional as F
from tests.support.devices import BytesOnly, registered

pytestmark = pytest.mark.usefixtures("toy")


def assert_as_on_the_cpu(program):
    def run(device):
        rl.manual_seed(0)
        return program(device)

    for found, expected in zip(run("toy"), run("cpu"), strict=True):
        assert found.device == rl.device("toy:0")
        rl.testing.assert_close(found.cpu(), expected)


def test_only_what_is_touched_moves(toy):
    table, row, column = rl.zeros(500, 1000, device="toy"), 4000, 2000
    assert toy.moved_by(lambda: table[7].exp()) == (row, row)
    assert toy.moved_by(lambda: table[7].add_(table[400])) == (2 * row, row)
    assert toy.moved_by(lambda: table[:, 7].sum()) == (column, 4)
    assert toy.moved_by(lambda: table[:, 7].add_(table[:, 9])) == (3 * column, 2 * column)  # the source is copied first
    assert toy.moved_by(lambda: table[::250].t() @ table[:2, :1]) == (2 * row + 8, row)
    assert toy.moved_by(lambda: table[:10] @ table[:10].t()) == (10 * row, 400)
    assert toy.moved_by(lambda: table.__setitem__(3, rl.ones(1000))) == (0, row)
    assert toy.moved_by(lambda: table[0].expand(500, 1000).amax(0)) == (row, row)


def test_random_layouts_are_read_and_written_in_their_own_places():
    def program(device):
        pick, base, seen = random.Random(0), rl.arange(12000.0, device=device), []

        def view(shape):
            strides = [pick.choice([0, 1, 2, 3, 40, 290, 300, 310, 900, 1201]) for _ in shape]
            made = base.as_strided(shape, strides, pick.randrange(99))
            return made[tuple(slice(None, None, pick.choice([1, -1])) for _ in shape)]

        for turn in range(150):
            shape = [pick.randint(1, 4) for _ in range(pick.randint(1, 3))]
            first, second = view(shape), view(shape)
            seen.append(first - second)
            if first._layout_.overlaps_itself():
                first.fill_(turn)
            else:
                first.sub_(second) if turn % 2 else first.copy_(second)
        return [base, *seen]

    assert_as_on_the_cpu(program)


def test_threads_that_write_between_each_others_elements_lose_nothing():
    class Slow(BytesOnly):
        def read(self, buffer, offset, into):
            super().read(buffer, offset, into)
            threading.Event().wait(0.001)

    def count(column):
        for _ in range(10):
            column.add_(1)

    with registered("slow", Slow()):
        table = rl.zeros(3, 2, device="slow")
        threads = [threading.Thread(target=count, args=(each,)) for each in table.unbind(1)]
        for each in threads:
            each.start()
        for each in threads:
            each.join()
        assert table.tolist() == [[10, 10]] * 3


def test_it_warns_once_for_each_operator_and_counts_every_call():
    set_fallback("toy", "warn")
    x = rl.ones(2, device="toy")
    with warnings.catch_warnings(record=True, action="always") as caught:
        x.exp().exp().exp().sin()
        x.clone().view(-1).normal_().double().tolist()
    assert [(each.category, each.filename) for each in caught] == [(FallbackWarning, __file__)] * 2
    assert str(caught[0].message) == "aten.exp.default has no kernel for toy, so it runs on the CPU"
    assert fallback_counts("toy").most_common() == [("aten.exp.default", 3), ("aten.sin.default", 1)]


def test_as_an_error_it_says_what_to_write():
    set_fallback("toy", "error")
    with pytest.raises(NotImplementedError, match="has one for CPU, Meta") as raised:
        rl.ones(2, device="toy").exp()
    line = str(raised.value).partition("To add one: ")[2]
    assert line == 'torch.library.impl("aten::exp", "toy", kernel)'
    with pytest.raises(ValueError, match="expected a mode"):
        set_fallback("toy", "off")


@pytest.fixture
def define():
    with Library("fallen", "DEF") as library:

        def define(schema, kernel):
            name = library.define(schema)
            library.impl(name, kernel, "CPU")
            return getattr(rl.ops.fallen, name)

        yield define


def test_a_users_view_stays_a_view(define):
    tail = define("tail(Tensor(a) x) -> Tensor(a)", lambda x: x.as_strided((2,), (1,), x.storage_offset() + 1))

    def program(device):
        base = rl.zeros(3, 400, device=device)
        tail(base[:, 5]).add_(1)
        assert tail(base[1])._base is base
        return [base]

    assert_as_on_the_cpu(program)


def test_a_users_writes_reach_tensors_that_overlap(define):
    def both(x, ys):
        x.add_(1)
        for y in ys:
            y.mul_(3)
        return x.sum() + rl.ones(())

    operator = define("both(Tensor(a!) x, Tensor(b!)[] ys) -> Tensor", both)

    def program(device):
        base = rl.arange(1200.0, device=device).view(3, 400)
        total = operator(base[:, :2], [base[1], base.view(rl.int16)[2, 3:4]])
        assert base._version == 3
        return base, total

    assert_as_on_the_cpu(program)


def test_a_users_out_is_resized_in_its_own_storage(define):
    twice = define("twice(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", lambda x, *, out: rl.mul(x, 2, out=out))

    def program(device):
        x, base, empty = rl.arange(3.0, device=device), rl.zeros(8, device=device), rl.empty(0, device=device)
        assert twice(x, out=empty) is empty
        return empty, twice(x, out=base[2:2]), base

    assert_as_on_the_cpu(program)


def test_a_cpu_tensor_of_no_dimensions_joins_in_and_gets_its_gradient_back():
    scale, x = rl.tensor(2.0, dtype=rl.float64, requires_grad=True), rl.ones(3, device="toy", requires_grad=True)
    result = scale * x + 1
    assert (result.dtype, result.device) == (rl.float32, x.device)
    result.sum().backward()
    assert (scale.grad.is_cpu, scale.grad.item(), x.grad.device, x.grad.tolist()) == (True, 3.0, x.device, [2.0] * 3)


@pytest.mark.parametrize(
    ("call", "names"),
    [
        (lambda x: x + rl.ones(2), "toy:0 and cpu"),
        (lambda x: rl.ones(()).add_(x[0]), "cpu and toy:0"),
        (lambda x: x[0] * rl.ones((), device="toy:1"), "toy:0 and toy:1"),
        (lambda x: rl.cat([rl.ones(2, device="meta"), x]), "meta and toy:0"),
        (lambda x: rl.exp(x, out=rl.ones(2)), "toy:0 and cpu"),
        (lambda x: F.linear(x, rl.ones(2, 2)), "toy:0 and cpu"),
        (lambda x: rl.nested.nested_tensor([x, x[:1]]) * rl.ones(1), "toy:0 and cpu"),
    ],
)
def test_mixed_devices_are_both_named(call, names):
    with pytest.raises(RuntimeError, match=f"expected all tensors on one device, but got {names}"):
        call(rl.ones(2, device="toy"))


def test_indices_may_be_on_the_cpu():
    def program(device):
        x, picks = rl.arange(6.0, device=device), rl.tensor([4, 1])
        x[picks] = 9
        x[rl.arange(6) > 4] = rl.tensor(3.0)
        return x, x[picks], x[[0, 2]], x[rl.arange(6) < 2], x.tensor_split(picks.flip(0))[1]

    assert_as_on_the_cpu(program)


OPTIMIZERS = sorted(name for name in rl.optim.__all__ if name[0].isupper() and name not in ("Optimizer", "SparseAdam"))


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizer_trains_and_resumes(name):
    def program(device):
        model = nn.Sequential(nn.Linear(3, 4, bias=False), nn.Dropout(0.2), nn.Tanh()).to(device)
        x, state = rl.randn(5, 3, device=device), None

        def loss():
            model.zero_grad()
            (value := model(x).square().mean()).backward()
            return value

        for _ in range(2):
            optimizer = getattr(rl.optim, name)(model.parameters(), lr=0.01)
            if state:
                optimizer.load_state_dict(state)
            optimizer.step(loss)
            state = copy.deepcopy(optimizer.state_dict())
        return list(model.parameters())

    assert_as_on_the_cpu(program)


def test_function_transforms():
    def function(x):
        y = x.clone()
        y.t()[0].mul_(x[1])
        return (y.t() * x).sin().sum()

    def program(device):
        x, func = rl.randn(2, 2, device=device), rl.func
        second = func.jvp(func.grad(function), (x,), (x.cos(),))
        return *second, func.grad(func.functionalize(function))(x), func.vjp(function, x)[1](x[0, 0])[0]

    assert_as_on_the_cpu(program)


def test_ragged_batches_through_modules():
    def program(device):
        layer, lstm = nn.TransformerEncoderLayer(4, 2, 8, 0.0, batch_first=True).to(device), nn.LSTM(4, 3).to(device)
        parts = [rl.randn(length, 4, device=device, requires_grad=True) for length in (2, 5, 3)]
        batch = layer(rl.nested.as_nested_tensor(parts))
        _, (hidden, _) = lstm(nn.utils.rnn.pack_sequence(parts, enforce_sorted=False))
        (batch.mean(1).square().sum() + batch[rl.tensor([2, 0])].amax() + hidden.sum()).backward()
        return batch.to_padded_tensor(0.0), hidden, *(each.grad for each in (*parts, *layer.parameters()))

    assert_as_on_the_cpu(program)
