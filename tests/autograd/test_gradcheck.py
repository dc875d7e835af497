"""Each argument of gradcheck has its effect. Where a test takes `t`, PyTorch gives the same verdict."""

import importlib
import inspect
import itertools

import pytest
import torch

import rushlight as rl
from rushlight.autograd import GradcheckError, gradcheck, gradgradcheck
from tests.support.subclasses import A, Wrapper, wrapper_class

pytestmark = pytest.mark.filterwarnings("ignore:Backwards compatibility", "ignore:`torch.jit.script`")

both_libraries = pytest.mark.parametrize("t", [rl, torch], ids=["rushlight", "torch"])
both_speeds = pytest.mark.parametrize("fast_mode", [False, True])


def function(t, **methods):
    methods = {name: staticmethod(method) for name, method in methods.items()}
    return type("Custom", (t.autograd.Function,), methods).apply


def point(t, *shape, dtype="float64"):
    t.manual_seed(sum(shape))
    return t.randn(shape, dtype=getattr(t, dtype), requires_grad=True)


def doubling(t, **rules):
    return function(t, **{"forward": lambda ctx, x: x * 2, "backward": lambda ctx, grad: grad * 2, **rules})


def passes(t, func, inputs, **options):
    return t.autograd.gradcheck(func, inputs, raise_exception=False, **options)


@pytest.mark.parametrize("check", [gradcheck, gradgradcheck])
def test_fast_mode_calls_the_function_a_few_times(check):
    calls = []
    assert check(lambda x: calls.append(1) or x.sin(), point(rl, 100_000), fast_mode=True)
    assert len(calls) <= 6


@pytest.mark.parametrize("index", [0, 137, 299])
def test_fast_mode_finds_one_wrong_element(index):
    def backward(ctx, grad):
        return (grad * 2).index_fill(0, rl.tensor(index), 0)

    with pytest.raises(GradcheckError, match="(?s)Jacobian mismatch.*fast_mode=False"):
        gradcheck(doubling(rl, backward=backward), point(rl, 300), fast_mode=True)


def test_fast_mode_allows_the_errors_that_the_whole_comparison_does():
    for size in range(1, 40):
        errors = 1 + rl.linspace(-3e-4, 3e-4, size, dtype=rl.float64)
        roughly = doubling(rl, backward=lambda ctx, grad, errors=errors: grad * 2 * errors)
        assert gradcheck(roughly, point(rl, size), fast_mode=True)


@both_speeds
def test_the_inputs_and_the_generator_are_left_as_they_were(fast_mode):
    x = point(rl, 3)
    values, state = x.tolist(), rl.get_rng_state()
    assert gradgradcheck(rl.exp, x, fast_mode=fast_mode)
    assert (x.tolist(), x._version, x.grad) == (values, 0, None)
    assert rl.equal(rl.get_rng_state(), state)


@both_libraries
@both_speeds
def test_several_inputs_and_outputs_of_every_kind(t, fast_mode):
    def func(x, count, z, unused, empty):
        return (x * z).exp(), x.t()[1:] * count, x.sum(), empty * 2, x.argmax()

    inputs = point(t, 2, 3), 3, point(t, 3, dtype="complex128"), point(t, 1), point(t, 0)
    assert passes(t, func, inputs, fast_mode=fast_mode, check_forward_ad=True, check_grad_dtypes=True)


@both_libraries
@both_speeds
@pytest.mark.parametrize(
    "backward",
    [
        lambda ctx, grad: grad * 3,
        lambda ctx, grad: grad.flip(0) * 2,
        lambda ctx, grad: grad / 0,
        lambda ctx, grad: None,
    ],
)
def test_a_wrong_backward_fails(t, fast_mode, backward):
    assert not passes(t, doubling(t, backward=backward), point(t, 4), fast_mode=fast_mode)


@both_libraries
@both_speeds
def test_a_backward_that_forgets_its_gradient_fails(t, fast_mode):
    constant = doubling(t, backward=lambda ctx, grad: t.full_like(grad, 2))
    assert not passes(t, constant, point(t, 1), fast_mode=fast_mode)


@both_libraries
@both_speeds
def test_the_modes_are_chosen_separately(t, fast_mode):
    wrong_jvp = doubling(t, jvp=lambda ctx, tangent: tangent)
    wrong_backward = doubling(t, backward=lambda ctx, grad: grad, jvp=lambda ctx, tangent: tangent * 2)
    x = point(t, 3)
    assert passes(t, wrong_jvp, x, fast_mode=fast_mode)
    assert not passes(t, wrong_jvp, x, fast_mode=fast_mode, check_forward_ad=True)
    assert not passes(t, wrong_backward, x, fast_mode=fast_mode, check_forward_ad=True)
    assert passes(t, wrong_backward, x, fast_mode=fast_mode, check_forward_ad=True, check_backward_ad=False)


def test_checking_neither_mode_warns():
    with pytest.warns(UserWarning, match="nothing is checked"):
        gradcheck(rl.sin, point(rl, 1), check_backward_ad=False)


@both_libraries
@both_speeds
def test_the_step_and_the_tolerances(t, fast_mode):
    x, nearly = point(t, 3), doubling(t, backward=lambda ctx, grad: grad * 2.02)
    assert not passes(t, nearly, x, fast_mode=fast_mode)
    assert passes(t, nearly, x, fast_mode=fast_mode, rtol=0.05)
    assert passes(t, nearly, x, fast_mode=fast_mode, atol=0.05)
    assert not passes(t, t.exp, x, fast_mode=fast_mode, eps=0.5)


@both_libraries
@both_speeds
def test_nondet_tol(t, fast_mode):
    counter = itertools.count()
    drifting = doubling(t, backward=lambda ctx, grad: grad * (2 + 1e-9 * next(counter)))
    with pytest.raises(RuntimeError, match="not reentrant"):
        t.autograd.gradcheck(drifting, point(t, 3), fast_mode=fast_mode)
    assert passes(t, drifting, point(t, 3), fast_mode=fast_mode, nondet_tol=1e-6)


def unmaterialized(t, forward, **rules):
    return function(t, forward=lambda ctx, *xs: ctx.set_materialize_grads(False) or forward(*xs), **rules)


@both_libraries
@both_speeds
def test_check_undefined_grad_with_one_output(t, fast_mode):
    x = point(t, 3)
    rules = {
        "careless": lambda ctx, grad: grad.mul(2),
        "wrong": lambda ctx, grad: t.ones_like(x) if grad is None else grad * 2,
        "careful": lambda ctx, grad: None if grad is None else grad * 2,
    }
    for name, backward in rules.items():
        double = unmaterialized(t, lambda x: x * 2, backward=backward)
        for func in (double, lambda x, double=double: double(x).sin()):
            assert passes(t, func, x, fast_mode=fast_mode, check_undefined_grad=False)
            if name == "careless" and t is torch:  # it lets the AttributeError through
                continue
            assert passes(t, func, x, fast_mode=fast_mode) == (name == "careful")


def test_check_undefined_grad_says_how_to_turn_it_off():
    careless = unmaterialized(rl, lambda x: x * 2, backward=lambda ctx, grad: grad * 2)
    with pytest.raises(GradcheckError, match="undefined output gradients.*TypeError.*check_undefined_grad=False"):
        gradcheck(careless, point(rl, 3))


def test_check_undefined_grad_stops_at_the_inputs():
    careless = unmaterialized(rl, lambda x: x * 2, backward=lambda ctx, grad: grad * 2)
    assert gradcheck(rl.sin, careless(point(rl, 3)))


@both_libraries
def test_check_undefined_grad_with_one_of_several_outputs(t):
    def backward(ctx, *grads):
        defined = [grad for grad in grads if grad is not None]
        return sum(defined) + (len(defined) == 2) if defined else None

    copies = unmaterialized(t, lambda x: (x * 1, x * 1, x * 1), backward=backward)
    assert passes(t, copies, point(t, 2), check_undefined_grad=False)
    assert not passes(t, copies, point(t, 2))


@both_libraries
@both_speeds
def test_check_undefined_grad_in_forward_mode(t, fast_mode):
    options = {"check_forward_ad": True, "check_backward_ad": False, "fast_mode": fast_mode}
    inputs = point(t, 2), point(t, 2)
    wrong = unmaterialized(t, t.add, jvp=lambda ctx, a, b: b * 2 if a is None else a if b is None else a + b)
    right = unmaterialized(t, t.add, jvp=lambda ctx, a, b: b * 1 if a is None else a * 1 if b is None else a + b)
    assert passes(t, wrong, inputs, check_undefined_grad=False, **options)
    assert not passes(t, wrong, inputs, **options)
    assert passes(t, right, inputs, **options)


def test_check_grad_dtypes():
    class Narrowing(Wrapper):
        """It declines the cast with which the engine gives a gradient its input's dtype."""

        @classmethod
        def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
            if func is rl.ops.aten._to_copy.default and args[0].dtype is rl.float32:
                return args[0]
            return super().__torch_dispatch__(func, types, args, kwargs)

    narrow = doubling(rl, backward=lambda ctx, grad: (grad * 2).float())
    x = Narrowing(rl.ones(2, dtype=rl.float64), requires_grad=True)
    assert gradcheck(narrow, x)
    with pytest.raises(GradcheckError, match="dtype mismatch"):
        gradcheck(narrow, x, check_grad_dtypes=True)


@both_libraries
@both_speeds
def test_gradgradcheck_chooses_its_modes(t, fast_mode):
    times_two = doubling(t, jvp=lambda ctx, tangent: tangent)  # the fault is in the gradient's own forward rule
    func, x = doubling(t, backward=lambda ctx, grad: times_two(grad), jvp=lambda ctx, tangent: tangent * 2), point(t, 3)
    options = {"fast_mode": fast_mode, "raise_exception": False, "check_undefined_grad": False}
    assert t.autograd.gradgradcheck(func, x, **options)
    assert not t.autograd.gradgradcheck(func, x, check_fwd_over_rev=True, check_rev_over_rev=False, **options)


@pytest.mark.parametrize("is_strided", [False, True])
def test_gradgradcheck_can_make_non_contiguous_gradients(is_strided):
    seen = []
    watched = doubling(rl, backward=lambda ctx, grad: seen.append(grad.is_contiguous()) or grad * 2)
    assert gradgradcheck(watched, point(rl, 2, 3), gen_non_contig_grad_outputs=is_strided)
    assert set(seen) == {not is_strided}


class Exclusive(Wrapper):
    """A wrapper that refuses to meet a plain tensor."""

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        assert not any(type(each) is rl.Tensor and each.ndim for each in args)
        return super().__torch_dispatch__(func, types, args, kwargs)


@both_speeds
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("wrap", [Wrapper, Exclusive, lambda x: wrapper_class(rl)(Wrapper(x)), A])
def test_subclasses(wrap, dtype, fast_mode):
    x = wrap(point(rl, 2, 2, dtype=dtype).detach()).requires_grad_()
    assert gradcheck(lambda x: (x @ x.t()).sin(), x, fast_mode=fast_mode, check_forward_ad=True)
    assert gradgradcheck(lambda x: (x * x).sin(), x, fast_mode=fast_mode)
    assert not passes(rl, lambda x: x * x.detach(), x, fast_mode=fast_mode)


@both_speeds
def test_a_function_may_wrap_a_plain_input(fast_mode):
    scale = Wrapper(rl.tensor([2.0, 3.0], dtype=rl.float64))
    assert gradcheck(lambda x: (x * scale).sin(), point(rl, 2), fast_mode=fast_mode)


def test_fast_mode_on_a_ragged_batch():
    batch = rl.nested.nested_tensor([point(rl, 2, 3), point(rl, 4, 3)], layout=rl.jagged, requires_grad=True)
    assert gradcheck(lambda x: x.softmax(1), batch, fast_mode=True, check_forward_ad=True)
    assert not passes(rl, lambda x: x * x.detach(), batch, fast_mode=True)


@pytest.mark.parametrize("name", ["gradcheck", "gradgradcheck"])
def test_it_takes_every_argument_that_pytorch_does(name):
    ours, theirs = (getattr(importlib.import_module(f"{t.__name__}.autograd.gradcheck"), name) for t in (rl, torch))
    defaults = [{key: each.default for key, each in inspect.signature(f).parameters.items()} for f in (ours, theirs)]
    assert defaults[1].items() <= defaults[0].items()
