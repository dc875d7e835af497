import gc
import importlib
import weakref

import pytest

import rushlight as rl
from rushlight.autograd import GradcheckError, gradcheck, gradgradcheck
from tests.support.oracle import agree, both_refuse


def function(t, **methods):
    return type("Custom", (t.autograd.Function,), {name: staticmethod(method) for name, method in methods.items()})


def scaled_exp(t):
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(output[0]), ctx.save_for_forward(output[0]), ctx.mark_non_differentiable(output[1])
        ctx.scale = inputs[1]

    return function(
        t,
        forward=lambda x, scale=2.0: ((x * scale).exp(), x.abs(), "note"),
        setup_context=setup_context,
        backward=lambda ctx, grad, *_: (grad * ctx.saved_tensors[0] * ctx.scale, None),
        jvp=lambda ctx, tangent, _: (tangent * ctx.saved_tensors[0] * ctx.scale, None, None),
    )


def test_setup_context_several_outputs_and_second_derivatives():
    def program(t):
        x = t.randn(3, requires_grad=True)
        y, size, note = scaled_exp(t).apply(x)
        (first,) = t.autograd.grad(y.sum(), x, create_graph=True)
        return y, size.requires_grad, note, y.grad_fn.name(), y.grad_fn.scale, first, t.autograd.grad(first.sum(), x)

    agree(program)
    x = rl.randn(3, dtype=rl.float64, requires_grad=True)
    assert gradcheck(lambda x: scaled_exp(rl).apply(x, 0.5), x, check_forward_ad=True)
    assert gradgradcheck(lambda x: scaled_exp(rl).apply(x, 0.5)[0], x)


@pytest.mark.parametrize(("part", "weight_grad"), [(None, 40), (slice(1, 3), 20)])
def test_mark_dirty_on_any_input_and_through_a_view(part, weight_grad):
    def forward(ctx, weight, x):
        ctx.mark_dirty(x), ctx.save_for_backward(weight)
        return x.add_(weight * weight)

    add_square = function(rl, forward=forward, backward=lambda ctx, grad: (2 * ctx.saved_tensors[0] * grad, grad))
    x, weight = rl.randn(4, requires_grad=True), rl.tensor(2.0, requires_grad=True)
    base = x * 3
    target = base[part] if part else base
    assert add_square.apply(weight, target) is target
    grads = rl.autograd.grad(base, [x, weight], rl.arange(1.0, 5.0))
    assert [each.tolist() for each in grads] == [[3, 6, 9, 12], weight_grad]


@pytest.mark.parametrize("materializes", [False, True])
def test_missing_gradients_and_needs_input_grad(materializes):
    def program(t):
        seen = []

        def backward(ctx, *grads):
            seen.append((grads, ctx.needs_input_grad))
            return grads[0], None

        pair = function(
            t, forward=lambda ctx, x, c: ctx.set_materialize_grads(materializes) or (x * 1, x * c), backward=backward
        )
        pair.apply(t.ones(2, requires_grad=True), t.ones(2))[0].sum().backward()
        return seen

    agree(program)


@pytest.mark.parametrize(
    "methods",
    [
        {"forward": lambda ctx, x: x * 1, "backward": lambda ctx, grad: (grad, grad)},
        {"forward": lambda ctx, x: x * 1, "backward": lambda ctx, grad: grad[:1]},
        {"forward": lambda ctx, x: x * 1},
        {"forward": lambda ctx, x: ctx.mark_dirty(x) or x * 1, "backward": lambda ctx, grad: grad},
        {"forward": lambda ctx, x: ctx.save_for_backward(3) or x * 1, "backward": lambda ctx, grad: grad},
    ],
)
def test_misuse_is_refused(methods):
    both_refuse(lambda t: function(t, **methods).apply(t.ones(2, requires_grad=True) * 1).sum().backward())


def test_once_differentiable_refuses_a_second_derivative():
    once = rl.autograd.function.once_differentiable(lambda ctx, grad: grad * 2 * ctx.saved_tensors[0])
    square = function(rl, forward=lambda ctx, x: ctx.save_for_backward(x) or x * x, backward=once)
    x = rl.ones((), requires_grad=True)
    (first,) = rl.autograd.grad(square.apply(x), x, create_graph=True)
    with pytest.raises(RuntimeError, match="once_differentiable"):
        rl.autograd.grad(first + x, x)


def test_a_saved_output_makes_no_cycle():
    gc.disable()
    try:
        node = weakref.ref(scaled_exp(rl).apply(rl.ones(2, requires_grad=True))[0].grad_fn)
        assert node() is None
    finally:
        gc.enable()


def test_gradcheck_catches_wrong_rules():
    x = rl.randn(3, dtype=rl.complex128, requires_grad=True)
    forgets_conjugate = function(rl, forward=lambda ctx, x: x * 1j, backward=lambda ctx, grad: grad * 1j)
    wrong_jvp = function(
        rl, forward=lambda ctx, x: x * 2, backward=lambda ctx, grad: grad * 2, jvp=lambda ctx, tangent: tangent
    )
    with pytest.raises(GradcheckError, match="reverse mode"):
        gradcheck(forgets_conjugate.apply, x)
    assert gradcheck(wrong_jvp.apply, x)
    assert not gradcheck(wrong_jvp.apply, x, check_forward_ad=True, raise_exception=False)
    detached = function(
        rl,
        forward=lambda ctx, x: ctx.save_for_backward(x) or x * x,
        backward=lambda ctx, grad: grad * 2 * ctx.saved_tensors[0].detach().conj(),
    )
    assert not gradgradcheck(detached.apply, x, raise_exception=False)
    assert gradgradcheck(lambda x: (x * x.conj()).exp(), x, check_fwd_over_rev=True)


@pytest.mark.parametrize("name", ["vjp", "jvp", "jacobian", "hessian", "vhp", "hvp"])
@pytest.mark.parametrize("create_graph", [False, True])
def test_functional(name, create_graph):
    def program(t):
        def scalar(a, b, unused):
            return (a.exp() * b.square()).sum()

        inputs = (t.randn(2, 3, requires_grad=True), t.randn(3), t.randn(1))
        vectors = (
            ()
            if name in ("jacobian", "hessian")
            else (t.tensor(2.0) if name == "vjp" else tuple(map(t.randn_like, inputs)),)
        )
        return getattr(t.autograd.functional, name)(scalar, inputs, *vectors, create_graph=create_graph)

    agree(program)


def zeroing(t, is_constant):
    def forward(ctx, x):
        ctx.mark_dirty(x), ctx.mark_non_differentiable(*[x] * is_constant)
        return x.zero_()

    return function(t, forward=forward, jvp=lambda ctx, tangent: None)


def test_an_input_overwritten_with_a_constant_has_no_derivative_there():
    def overwritten(x):
        y = x * 2
        assert not zeroing(rl, True).apply(y[:1]).requires_grad
        return y

    assert gradcheck(overwritten, rl.randn(3, dtype=rl.float64, requires_grad=True), check_forward_ad=True)


def test_jvp_must_return_the_tangent_of_what_was_written():
    def program(t):
        with t.autograd.forward_ad.dual_level():
            zeroing(t, False).apply(t.autograd.forward_ad.make_dual(t.ones(2), t.ones(2)))

    both_refuse(program)


def test_a_written_view_of_integers_may_be_one_of_several_outputs():
    def forward(ctx, count, x):
        ctx.mark_dirty(count)
        return count.add_(1), x * 2

    agree(lambda t: function(t, forward=forward).apply(t.arange(4)[:2], t.ones(2, requires_grad=True)))


def test_gradients_that_a_hook_removed_arrive_as_zeros():
    def program(t):
        x = t.ones(2, requires_grad=True)
        first, _ = function(t, forward=lambda ctx, x: (x * 2, x * 3), backward=lambda ctx, g, h: g + h).apply(x)
        first.grad_fn.register_prehook(lambda grads: (None, None))
        first.sum().backward()
        return x.grad

    agree(program)


def test_gradcheck_is_both_a_module_and_a_function():
    assert importlib.import_module("rushlight.autograd.gradcheck").GradcheckError is GradcheckError
    assert rl.autograd.gradcheck(rl.sin, rl.randn(2, dtype=rl.float64, requires_grad=True), eps=1e-6)


def test_a_tensor_that_is_returned_twice_is_one_result():
    def program(t):
        seen = []

        def forward(ctx, x):
            ctx.save_for_backward(y := x.exp())
            return y, "note", y

        def backward(ctx, first, _, second):
            seen.append((first, second))
            return (first + second) * ctx.saved_tensors[0]

        x = t.randn(2, requires_grad=True)
        a, _, b = function(t, forward=forward, backward=backward).apply(x)
        (slope,) = t.autograd.grad((a * a + b).sum(), x, create_graph=True)
        c, d = function(t, forward=lambda ctx, x: (y := x * 2, y), backward=lambda ctx, g, h: 2 * (g + h)).apply(x)
        c.mul_(3)
        return a is b, a._is_view(), a.output_nr, t.autograd.grad((slope + d).sum(), x), seen

    agree(program)


@pytest.mark.parametrize("mode", ["enable_grad", "no_grad", "inference_mode"])
@pytest.mark.parametrize("requires_grad", [False, True])
def test_an_input_that_is_returned_as_it_is(mode, requires_grad):
    def program(t):
        x = t.ones(2, requires_grad=requires_grad)
        with getattr(t, mode)():
            a, b = function(t, forward=lambda ctx, x: (x, x)).apply(x)
        return a is b, a is x, a._is_view(), a.requires_grad

    agree(program)


def test_a_function_that_is_not_recorded_may_read_a_view_that_has_lost_its_history():
    def program(t):
        base = t.ones(2, requires_grad=True) * 1
        first, _ = base.unbind()
        base.mul_(2)
        with t.no_grad():
            return function(t, forward=lambda ctx, x: x * 3).apply(first)

    agree(program)
