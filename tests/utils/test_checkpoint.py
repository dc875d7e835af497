"""Checkpointing changes when tensors are made, and nothing else."""

import contextlib
import functools
import weakref

import pytest
import torch.utils.checkpoint  # noqa: F401  (PyTorch does not load it by itself)

import rushlight as rl
from rushlight.utils.checkpoint import CheckpointError, checkpoint, checkpoint_sequential, set_checkpoint_debug_enabled
from tests.support.depth import by_depth
from tests.support.oracle import agree, both_refuse
from tests.support.view_interpreter import Interpreter, gradients
from tests.support.view_programs import program_from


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
        y = t.utils.checkpoint.checkpoint_sequential(model, segments, x, use_reentrant=False)
        y.backward(t.randn(5, 3))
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


@pytest.mark.parametrize("early_stop", [False, True])
def test_a_function_may_take_a_gradient(early_stop):
    def program(t):
        def slope(x):
            return t.autograd.grad(x.sin().sin().sum(), x, create_graph=True)[0].exp()

        def call(function, x):
            return t.utils.checkpoint.checkpoint(function, x, use_reentrant=False, early_stop=early_stop)

        x = t.randn(3, requires_grad=True)
        return [t.autograd.grad(y.sum(), x) for y in (call(slope, x), call(lambda x: call(slope, x.cos()).sin(), x))]

    agree(program)


@pytest.mark.parametrize("use_reentrant", [False, True])
@pytest.mark.parametrize("early_stop", [False, True])
@pytest.mark.parametrize("override", [None, False, True])
def test_each_backward_pass_calls_the_function_as_far_as_pytorch_does(use_reentrant, early_stop, override):
    def program(t):
        log, module = [], t.utils.checkpoint

        def function(x):
            log.append("start")
            y = x.sin().exp()
            log.append("end")
            return y + 1

        x = t.randn(2, requires_grad=True)
        with contextlib.nullcontext() if override is None else module.set_checkpoint_early_stop(override):
            y = module.checkpoint(function, x, use_reentrant=use_reentrant, early_stop=early_stop).sum()
        y.backward(retain_graph=True)
        y.backward()
        return log, x.grad

    agree(program)


def test_a_retained_graph_keeps_nothing_that_was_made_again():
    made, entered = [], []

    @contextlib.contextmanager
    def context(name):
        entered.append(name)
        yield

    def function(x):
        made.append(weakref.ref((y := x.exp())._storage_))
        return y.sin()

    x = rl.ones(2, requires_grad=True)
    x.register_hook(lambda grad: entered.append([each() for each in made]))
    y = checkpoint(function, x, use_reentrant=False, context_fn=lambda: (context(1), context(2))).sum()
    y.backward(retain_graph=True)
    y.backward(retain_graph=True)
    assert entered == [1, 2, [None] * 2, 2, [None] * 3]


def test_an_outer_checkpoint_drops_the_arguments_of_an_inner_one():
    made = []

    def outer(x):
        made.append(weakref.ref((y := x * 2)._storage_))
        return checkpoint(lambda a, b: a.sin() * (a is b), y, y, use_reentrant=False)

    x = rl.zeros(2, requires_grad=True)
    y = checkpoint(outer, x, use_reentrant=False)
    assert made[0]() is None
    assert rl.autograd.grad(y.sum(), x)[0].tolist() == [2, 2]


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_saved_tensor_hooks_see_only_the_arguments(use_reentrant):
    def program(t):
        packed, x = [], t.randn(2, requires_grad=True)
        with t.autograd.graph.saved_tensors_hooks(lambda each: packed.append(each.tolist()) or packed[-1], t.tensor):
            y = t.utils.checkpoint.checkpoint(lambda x, n: x.exp().sin() * n, x * 2, 3, use_reentrant=use_reentrant)
        y.sum().backward()
        return packed, x.grad

    agree(program)


WRITERS = {
    "positional": lambda call, x, w: call(lambda x: x.add_(1).mul_(w).sin(), x),
    "keyword": lambda call, x, w: call(lambda x: x.add_(1).mul_(w).sin(), x=x),
    "in a list": lambda call, x, w: call(lambda xs: xs[0].add_(1).mul_(w).sin(), [x]),
    "given twice": lambda call, x, w: call(lambda a, b: a.add_(w).sin() * b, x, x),
    "a view": lambda call, x, w: call(lambda x: x.add_(w).sin(), x[::2]),
    "nested": lambda call, x, w: call(lambda x: call(lambda x: x.mul_(w).sin(), x.add_(1)).exp(), x),
    "before a gradient": lambda call, x, w: call(
        lambda x: rl.autograd.grad(x.add_(w).sin().sum(), w, create_graph=True)[0], x
    ),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_reentrant_function_writes_to_its_argument_once(name, requires_grad):
    def outcome(call):
        source, weight = rl.arange(4.0, requires_grad=requires_grad), rl.tensor(0.5, requires_grad=True)
        x = source * 1
        total = WRITERS[name](call, x, weight).sum() + x.square().sum()
        leaves = [weight, source][: 1 + requires_grad]
        return [rl.autograd.grad(total, leaves, retain_graph=True) for _ in range(2)], x

    plain = outcome(lambda function, *args, **kwargs: function(*args, **kwargs))
    rl.testing.assert_close(outcome(functools.partial(checkpoint, use_reentrant=True)), plain)


def test_a_segment_may_start_with_a_write_if_it_is_reentrant():
    model = rl.nn.Sequential(rl.nn.Linear(3, 3), rl.nn.LeakyReLU(0.5, inplace=True), rl.nn.Linear(3, 1))
    x = rl.randn(8, 3, requires_grad=True)
    found = rl.autograd.grad(checkpoint_sequential(model, 3, x, use_reentrant=True).sum(), x)
    rl.testing.assert_close(found, rl.autograd.grad(model(x).sum(), x))


def test_a_write_to_an_argument_that_cannot_be_made_again_is_refused():
    def program(t):
        x = t.ones(2, requires_grad=True) * 1
        t.utils.checkpoint.checkpoint(lambda x: x.add_(1).sin(), x, use_reentrant=False).sum().backward()

    both_refuse(program)
    x = rl.ones(3, requires_grad=True) * 1
    y = checkpoint(lambda a, b: a.add_(1).sin() * b, x[:2], x[1:], use_reentrant=True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


@pytest.mark.parametrize("determinism_check", ["default", "none", "unknown"])
def test_determinism_check(determinism_check):
    def program(t):
        dtypes, x = [t.float64, t.float32], t.ones(2, requires_grad=True)
        options = {"use_reentrant": False, "determinism_check": determinism_check}
        try:
            t.utils.checkpoint.checkpoint(lambda x: x.to(dtypes.pop()).sin(), x, **options).sum().backward()
        except (t.utils.checkpoint.CheckpointError, ValueError) as error:
            return type(error).__name__
        return x.grad

    agree(program)


@pytest.mark.parametrize(("debug", "override"), [(True, None), (False, True), (True, False)])
def test_debug_shows_the_lines_that_saved_each_tensor(debug, override):
    sizes = [1, 2]

    def function(x):
        return x[: sizes.pop()].exp()  # the culprit

    with set_checkpoint_debug_enabled(override):
        y = checkpoint(function, rl.ones(2, requires_grad=True), use_reentrant=False, debug=debug)
    with pytest.raises(CheckpointError, match="debug=True" if override is False else "the culprit"):
        y.sum().backward()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("use_reentrant", [False, True])
def test_random_programs_of_views_writes_and_gradients(use_reentrant):
    def outcome(call, program, seed):
        ran = [line for line, _, seen in program.lines if not isinstance(seen, str)]
        fresh = [line for line in ran if "= values(" in line]
        # A hook or `backward` would have its effect in each call, and the last derivative frees the graph.
        effects = ("add_hook(", "'backward", "retain_grad(", "'grad', False)")
        body = [line for line in ran if line not in fresh and not any(each in line for each in effects)]
        outer = Interpreter(rl).names
        exec("\n".join(fresh), outer)
        given = {line.split()[0]: outer[line.split()[0]] for line in fresh}

        def function(**given):
            names = Interpreter(rl).names | given
            exec("\n".join(body), names)
            return [names[name] for name in program.tensors[-2:]] + names.get("found", [])

        results = call(function, **given)
        leaves = [outer[name] for name in program.leaves]
        return results, gradients(rl, results, leaves, seed, 2, "grad", False), given

    compared = 0
    for seed in range(by_depth(100, 400)):
        program = program_from(seed, hides_history=False, extends_autograd=True)
        try:
            expected = outcome(lambda function, **given: function(**given), program, seed)
        except RuntimeError:
            continue
        if use_reentrant or not any(each._version for each in expected[2].values()):
            found = outcome(functools.partial(checkpoint, use_reentrant=use_reentrant), program, seed)
            rl.testing.assert_close(found, expected, msg=program.text())
            compared += 1
    assert compared > by_depth(40, 160)


@pytest.mark.filterwarnings("error")
def test_stopping_early_is_no_anomaly():
    def slope(x):
        return rl.autograd.grad(x.sin().sin().sum(), x, create_graph=True)[0]

    x = rl.ones(2, requires_grad=True)
    with rl.autograd.detect_anomaly():
        found = rl.autograd.grad(checkpoint(slope, x, use_reentrant=False).sum(), x)
    rl.testing.assert_close(found, rl.autograd.grad(slope(x).sum(), x))
