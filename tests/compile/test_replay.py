"""`fullgraph=True`: the Python runs once, and the launches are replayed, unless that could change a result."""

import functools
import itertools
import math
import os
import random
import sys
import threading
import time
import types
import warnings
from unittest import mock

import numpy as np
import pytest

import rushlight as rl
from rushlight import nn
from rushlight._compiler.replay.replayed import Replayed
from rushlight.testing import assert_close

F = nn.functional

pytestmark = [
    pytest.mark.skipif(not rl._native.kernels(), reason="only the native kernels are replayed"),
    pytest.mark.filterwarnings("error"),
]

settings = types.ModuleType("settings")
settings.scale = 1


def replayed(function):
    return rl.compile(function, fullgraph=True)


def runs_its_python(compiled, *arguments):
    """A trace function is no profiler, so it does not stop a recording."""
    files, previous = set(), sys.gettrace()
    sys.settrace(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        compiled(*arguments)
    finally:
        sys.settrace(previous)
    return __file__ in files


class Cache:
    def __init__(self):
        self.keys, self.length = rl.zeros(8, 4), rl.tensor([0])


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.out, self.drop = nn.Embedding(9, 4), nn.Linear(4, 9), nn.Dropout()

    def forward(self, token, cache):
        x = self.drop(self.embedding(token))
        cache.keys.index_copy_(0, cache.length, x)
        weights = (cache.keys @ x[0]).masked_fill(rl.arange(8) > cache.length, -rl.inf).softmax(0)
        cache.length.add_(1)
        return {"logits": self.out(rl.cat([(weights @ cache.keys)[:2], -x[0, 2:]])), "cache": cache}


@pytest.mark.parametrize("mode", [rl.no_grad, rl.inference_mode])
def test_a_decoder_with_a_static_cache(mode):
    model, tokens = Decoder(), rl.arange(6)
    compiled = rl.compile(model, mode="reduce-overhead")
    for is_training in (False, True, False):
        model.train(is_training)
        found = []
        for each in (model, compiled):
            rl.manual_seed(0)
            with mode():
                cache = Cache()
                steps = [each(token, cache) for token in tokens.split(1)]
            assert all(step["cache"] is cache for step in steps)
            found.append([[step["logits"] for step in steps], cache.keys, cache.length])
        assert_close(*found)
    with mode():
        assert not runs_its_python(compiled, tokens[:1], Cache())


def test_changes_of_state_are_seen():
    layer, factors, array = nn.Linear(2, 2).requires_grad_(False), [2], np.ones(2)

    def function(x):
        return layer(x) * factors[-1] * settings.scale * array[0] * len(os.environ.get("RUSHLIGHT_TEST_SCALE", "1"))

    changes = [
        lambda: factors.append(3),
        lambda: setattr(settings, "scale", 5),
        lambda: array.fill(7),
        lambda: layer.weight.add_(1),
        lambda: setattr(layer, "bias", nn.Parameter(rl.ones(2), False)),
        lambda: setattr(layer.weight, "data", rl.ones(2, 2).t()),
        lambda: layer.register_forward_hook(lambda module, inputs, result: -result),
        lambda: os.environ.update(RUSHLIGHT_TEST_SCALE="123"),
    ]
    compiled, x = replayed(function), rl.tensor([1.0, 2])
    try:
        for change in changes:
            change()
            for _ in range(20):
                assert_close(compiled(x), function(x))
            assert not runs_its_python(compiled, x)
    finally:
        os.environ.pop("RUSHLIGHT_TEST_SCALE", None)


def test_results_alias_as_they_did_and_writes_count():
    def function(x):
        y = x.mul_(2) + rl.tensor([1.0, 2, 3]).add_(1)
        return x, x[1:], y, y[0], rl.tensor([7.0])

    compiled = replayed(function)
    for start in range(3):
        whole = rl.arange(6.0)
        same, part, y, first, literal = compiled(x := whole[start : start + 3])
        assert (same is x, part._base is whole, first._base is y, x._version) == (True, True, True, 1)
        assert part.tolist() == [2 * start + 2, 2 * start + 4]
        first.zero_()
        assert (y.tolist(), y._version, literal.item()) == ([0, 2 * start + 5, 2 * start + 8], 1, 7)
        literal.zero_()


def test_inputs_that_share_memory():
    def function(a, b):
        a.add_(1)
        return a * b

    compiled, array = replayed(function), np.ones(3, np.float32)
    assert compiled(rl.ones(3), rl.ones(3)).tolist() == [2] * 3
    assert compiled(x := rl.ones(3), x).tolist() == compiled(x := rl.ones(3), x[:]).tolist() == [4] * 3
    assert compiled(*(rl.from_numpy(array.copy()) for _ in "ab")).tolist() == [2] * 3
    assert compiled(rl.from_numpy(array), rl.from_numpy(array)).tolist() == [4] * 3


@pytest.mark.parametrize("function", [lambda x: x.as_strided((2,), (1,), 0) + 0, lambda x: x + x.storage_offset()])
def test_a_place_in_the_storage(function):
    compiled, whole = replayed(function), rl.arange(6.0)
    assert all(rl.equal(compiled(whole[start : start + 2]), function(whole[start : start + 2])) for start in range(3))


def test_an_error_in_a_replay_names_the_line():
    compiled = replayed(lambda x, index: x.add_(1)[index] * 2)
    compiled(rl.ones(3), rl.tensor([0]))
    with pytest.raises(IndexError) as caught:
        compiled(rl.ones(3), rl.tensor([3]))
    assert "[index] * 2" in caught.value.__notes__[0]


def impure():
    log, counter, state = [], itertools.count(), types.SimpleNamespace(total=rl.zeros(2), calls=0)
    table = np.ones(100_000)

    def count(x):
        state.calls += 1
        return x * state.calls

    def keep(x):
        state.total = state.total + x
        return state.total

    return {
        "reads the values": lambda x: x * 2 if x.sum() > 2 else x,
        "reads the values of": lambda x: x[x > 1],
        "changes log": lambda x: log.append(1) or x * len(log),
        "changes state.calls": count,
        "changes state.total": keep,
        "counter": lambda x: x + next(counter),
        "table": lambda x: x + table[0],
        "calls print": lambda x: print(end="") or x + 1,
        "calls time": lambda x: x + (time.time() > 0),
        "random": lambda x: x + random.random(),
        "rand": lambda x: x + np.random.rand(),
        "generator": lambda x: rl.manual_seed(1) and x + rl.rand(2),
        "shape": lambda x: x.unsqueeze_(0) + 1,
        "new Normal": lambda x: rl.distributions.Normal(x, 1, False),
    }


@pytest.mark.parametrize("reason", impure())
def test_what_cannot_be_replayed_warns_once_and_works(reason):
    found = []
    for wrap in (lambda function: function, replayed):
        function = wrap(impure()[reason])
        random.seed(0), np.random.seed(0)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            results = [function(rl.full((2,), float(turn))) for turn in range(5)]
        found.append([getattr(each, "loc", each) for each in results])
    assert_close(*found)
    (message,) = (str(each.message) for each in said)
    assert reason in message
    assert f'File "{__file__}", line' in message


def test_a_table_that_is_made_once_does_not_stop_the_replay():
    state = types.SimpleNamespace(table=None)

    def function(x):
        if state.table is None:
            state.table = rl.arange(2.0)
        return x + state.table

    compiled = replayed(function)
    assert [compiled(rl.ones(2)).tolist() for _ in range(3)] == [[1, 2]] * 3
    assert not runs_its_python(compiled, rl.ones(2))


def test_ever_new_shapes_stop_the_recording(monkeypatch):
    monkeypatch.setattr(Replayed, "_record", mock_record := counted(Replayed._record))
    compiled = replayed(lambda x: x + 1)
    with pytest.warns(UserWarning, match="keep changing"):
        assert [compiled(rl.ones(size)).sum() for size in range(30)] == list(range(0, 60, 2))
    assert len(mock_record.calls) == 8


def counted(function):
    def counting(*arguments):
        counting.calls.append(None)
        return function(*arguments)

    counting.calls = []
    return counting


class Network(nn.Sequential):
    def forward(self, x):
        return super().forward(x).square().mean()


def test_training_with_first_and_second_derivatives():
    model = Network(nn.Linear(3, 5), nn.Tanh(), nn.Dropout(), nn.Linear(5, 1))
    compiled, x = replayed(model), rl.randn(4, 3, requires_grad=True)
    for create_graph in (False, False, False, True, False):
        found = []
        for each in (model, compiled):
            rl.manual_seed(0)
            grads = rl.autograd.grad(loss := each(x), [x, model[0].weight], create_graph=create_graph)
            second = rl.autograd.grad(grads[0].square().sum(), model[0].weight) if create_graph else ()
            found.append([loss, grads, second, rl.rand(1)])
        assert_close(*found)
    assert not runs_its_python(compiled, x)


def test_a_hook_in_the_backward_pass_is_kept():
    def function(x):
        (y := x * 2).register_hook(lambda grad: grad * settings.scale)
        return y.sum()

    compiled, x = replayed(function), rl.ones(1, requires_grad=True)
    with pytest.warns(UserWarning, match="hooks"):
        compiled(x)
    loss, settings.scale = compiled(x), 4
    assert rl.autograd.grad(loss, x)[0].item() == 8


def test_gradients_that_are_taken_inside_are_replayed():
    def step(x):
        leaf = x.detach().requires_grad_()
        return x - 0.1 * rl.autograd.grad(leaf.sin().sum(), leaf)[0]

    compiled = replayed(step)
    for x in rl.randn(3, 4):
        assert_close(compiled(x), step(x))
    assert not runs_its_python(compiled, x)


def test_under_a_transform_the_function_itself_runs():
    compiled, x = replayed(lambda x: x.sin().sum()), rl.randn(3, 4)
    compiled(x[0])
    assert_close(rl.vmap(rl.func.grad(compiled))(x), x.cos())


def test_the_gradient_of_one_result_with_respect_to_another():
    compiled, x = replayed(lambda x: (h := x * 2, (h * h).sum())), rl.ones(1, requires_grad=True)
    with pytest.warns(UserWarning, match="more than one"):
        assert [rl.autograd.grad(*compiled(x)[::-1])[0].item() for _ in range(3)] == [4] * 3


def test_a_backward_pass_through_the_callers_graph():
    w = rl.ones(1, requires_grad=True)
    compiled = replayed(lambda y: rl.autograd.grad(y.sum(), w)[0])
    with pytest.warns(UserWarning, match="history"):
        assert [compiled(w * factor).item() for factor in (1, 2, 3)] == [1, 2, 3]


@pytest.mark.parametrize("indices", [(0, 5, 1), (5, 0, 1)])
def test_an_error_that_the_function_catches(indices):
    def function(index):
        try:
            return rl.arange(2)[index]
        except IndexError:
            return index

    compiled = replayed(function)
    with warnings.catch_warnings(action="ignore"):
        assert [compiled(rl.tensor([each])).item() for each in indices] == list(indices)


def test_state_in_odd_places():
    class Base:
        factor = 1

    class Derived(Base):
        other = 1

    def helper():
        pass

    def function(x, name):
        import rushlight_test_settings

        factors = Derived.factor, getattr(Derived, name), getattr(weight, "factor", 1), getattr(helper, "factor", 1)
        return x * math.prod(factors) * local.factor * lookup("factor") * rushlight_test_settings.factor

    weight, local, table, module = (
        rl.ones(1),
        threading.local(),
        {"factor": 1},
        types.ModuleType("rushlight_test_settings"),
    )
    lookup, local.factor, module.factor, compiled = table.get, 1, 1, replayed(function)
    changes = [functools.partial(setattr, each, "factor", 2) for each in (Derived, weight, helper, local, module)]
    with mock.patch.dict(sys.modules, rushlight_test_settings=module):
        for change in [lambda: None, *changes, lambda: table.update(factor=2), lambda: setattr(Derived, "other", 2)]:
            change()
            assert [compiled(rl.ones(()), "other") for _ in range(20)] == [function(1, "other")] * 20
            assert not runs_its_python(compiled, rl.ones(()), "other")


def test_a_view_that_gets_its_history_from_a_write():
    compiled, weight = replayed(lambda x, w: (x * 2).view(1, 3).add_(w)), rl.ones(3, requires_grad=True)
    for _ in range(3):
        compiled(rl.ones(3), weight).sum().backward()
    assert weight.grad.tolist() == [3, 3, 3]
