import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse, tensors_in


def writes_through_views(x, y):
    base = x.new_zeros(3, 3)
    early = base.t()
    base[1].add_(x[0] * y)
    base.diagonal().mul_(y.exp())
    part = (x * x).view(-1)[1::2]
    part[1:].copy_(early[:2, 1])
    return (early.tanh() + part).t_()


def test_forward_mode_through_views_and_writes():
    def program(t):
        forward_ad = t.autograd.forward_ad
        x, y, tangent = t.randn(2, 3), t.randn(3, requires_grad=True), t.randn(2, 3)
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x, tangent)
            result = writes_through_views(dual, y)
            primal, pushed = forward_ad.unpack_dual(result)
            over_reverse = forward_ad.unpack_dual(
                t.autograd.grad(result.square().sum(), y, retain_graph=True)[0]
            ).tangent
            plain = [forward_ad.unpack_dual(each).tangent for each in (primal[0], result.detach(), x, result > 0)]
            under_reverse = t.autograd.grad(pushed.sum(), y)
            dual[0].mul_(2)
        return primal, pushed, over_reverse, plain, tangent, forward_ad.unpack_dual(result).tangent, under_reverse

    agree(program)


def test_the_transforms_and_their_nesting():
    def program(t):
        grad, jvp, vjp = t.func.grad, t.func.jvp, t.func.vjp
        x, y, v = t.randn(2, 3), t.randn(3), t.randn(2, 3)

        def scalar(x, y=y):
            return writes_through_views(x, y).square().sum()

        output, pull = vjp(writes_through_views, x, y)
        results = [
            grad(scalar, argnums=(0, 1))(x, y),
            grad(lambda tree: (scalar(tree["x"], tree["y"][0]), tree["x"] * 2), has_aux=True)({"x": x, "y": [y]})[0][
                "y"
            ],
            t.func.grad_and_value(scalar)(x),
            (output, pull(t.ones(3, 3)), pull(t.eye(3))),
            jvp(writes_through_views, (x, y), (v, y)),
            grad(lambda x: grad(scalar)(x).square().sum())(x),
            jvp(grad(scalar), (x,), (v,)),
            grad(lambda x: jvp(scalar, (x,), (v,))[1])(x),
            jvp(lambda x: jvp(lambda z: (z * x).exp().sum(), (x,), (v,))[1], (x,), (v,)),
            grad(lambda x: x * grad(lambda z: x * z)(x))(t.tensor(3.0)),
            t.no_grad()(grad(scalar))(x),
        ]
        return results, str([each.requires_grad for each in tensors_in(results)])

    agree(program)


def test_of_two_writes_to_one_place_the_last_gives_the_tangent():
    def program(t):
        def overwrite(x):
            y = t.zeros(2)
            y[t.tensor([0, 0])] = x
            return y, t.zeros(2).scatter(0, t.tensor([1, 1]), x)

        return t.func.jvp(overwrite, (t.ones(2),), (t.tensor([1.0, 10.0]),))

    agree(program)


def test_ordinary_autograd_sees_through_a_transform():
    def program(t):
        weight = t.randn(3, requires_grad=True)
        inner = t.func.grad(lambda x: (x * weight).square().sum())(t.randn(3))
        return t.autograd.grad(inner.sum(), weight)

    agree(program)


def test_misuse_is_refused():
    both_refuse(lambda t: t.func.grad(lambda x: x * 2)(t.ones(2)))
    both_refuse(lambda t: t.func.grad(lambda x: x.sum())(t.arange(2)))
    both_refuse(lambda t: t.func.jvp(t.exp, t.ones(2), t.ones(2)))
    both_refuse(lambda t: t.func.jvp(t.exp, (t.ones(2),), (t.ones(3),)))
    both_refuse(lambda t: t.autograd.forward_ad.make_dual(t.ones(2), t.ones(2)))
    with pytest.raises(NotImplementedError, match="forward-mode"):
        rl.func.jvp(lambda x: rl.exp(x, out=rl.empty(2)), (rl.ones(2),), (rl.ones(2),))
