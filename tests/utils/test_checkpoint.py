"""Checkpointing changes when tensors are made, and nothing else."""

import contextlib
import weakref

import pytest
import torch.utils.checkpoint  # noqa: F401  (PyTorch does not load it by itself)

import rushlight as rl
from rushlight.utils.checkpoint import CheckpointError, checkpoint
from tests.support.oracle import agree


def make_model(t):
    nn = t.nn
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.ReLU(True), nn.Linear(4, 3), nn.Tanh())


@pytest.mark.parametrize("use_reentrant", [False, True])
@pytest.mark.parametrize("preserve_rng_state", [False, True])
def test_gradients_statistics_and_random_numbers_are_pytorchs(use_reentrant, preserve_rng_state):
    def program(t):
        model, x = make_model(t), t.randn(5, 3, requires_grad=True)
        options = {"use_reentrant": use_reentrant, "preserve_rng_state": preserve_rng_state}
        y = t.utils.checkpoint.checkpoint(model, x, **options)
        y.backward(t.randn(5, 3))
        return y, x.grad, [each.grad for each in model.parameters()], list(model.buffers()), t.rand(1)

    agree(program)


@pytest.mark.parametrize("segments", [1, 2, 4])
def test_segments(segments):
    def program(t):
        model, x = make_model(t), t.randn(5, 3, requires_grad=True)
        model[3].inplace = False
        t.utils.checkpoint.checkpoint_sequential(model, segments, x, use_reentrant=False).backward(t.randn(5, 3))
        return x.grad, list(model.buffers())

    agree(program)


def test_nesting_keywords_second_derivatives_and_a_second_backward():
    def program(t):
        def call(function, *args, **kwargs):
            return t.utils.checkpoint.checkpoint(function, *args, use_reentrant=False, **kwargs)

        x = t.randn(4, requires_grad=True)
        y = call(lambda x, power: {"y": call(t.sin, x.exp()) ** power}, x, power=3)["y"].sum()
        (slope,) = t.autograd.grad(y, x, create_graph=True)
        return slope, t.autograd.grad(slope.sum() + y, x)

    agree(program)


def test_what_the_function_saves_is_freed_in_both_passes():
    made = []

    def function(x):
        hidden = x.numpy(force=True) + 1
        made.append(weakref.ref(hidden))
        return x * rl.from_numpy(hidden)

    x = rl.ones(2, requires_grad=True)
    y = checkpoint(function, x).sum()
    assert [each() for each in made] == [None]
    y.backward()
    assert ([each() for each in made], x.grad.tolist()) == ([None, None], [2, 2])


def test_each_call_has_its_context():
    entered = []

    @contextlib.contextmanager
    def context(name):
        entered.append(name)
        yield

    checkpoint(rl.exp, rl.ones((), requires_grad=True), context_fn=lambda: (context(1), context(2))).backward()
    assert entered == [1, 2]


@pytest.mark.parametrize("written", ["input", "weight", "result"])
def test_a_write_that_would_change_the_gradient_is_refused(written):
    tensors = {"input": rl.ones(2), "weight": rl.ones(2, requires_grad=True)}

    def function(x):
        result = ((x + 1) * tensors["weight"].square()).exp()
        return result.add_(1) if written == "result" else result

    y = checkpoint(function, tensors["input"]).sum()
    with rl.no_grad():
        tensors.get(written, rl.ones(1)).add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


@pytest.mark.parametrize("second", [lambda x: x.exp().exp(), lambda x: x[1:].exp()], ids=["count", "shape"])
def test_a_function_that_changes_is_refused(second):
    functions = [second, rl.exp]
    y = checkpoint(lambda x: functions.pop()(x), rl.ones(2, requires_grad=True))
    with pytest.raises(CheckpointError, match="when run again"):
        y.sum().backward()


def test_the_second_run_has_the_overrides_of_the_first():
    class Shifted(rl.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            result = super().__torch_function__(func, types, args, kwargs)
            return result + 1 if func is rl.neg else result

    class Doubling(rl.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            return result * 2 if func is rl.neg else result

    x = Shifted(rl.tensor([0.25])).requires_grad_()
    with Doubling():
        y = checkpoint(lambda x: rl.neg(x).sin(), x)
    rl.testing.assert_close(rl.autograd.grad(y, x)[0], -2 * rl.tensor([1.5]).cos())
