import dataclasses
from collections import defaultdict

import pytest

import rushlight as rl
from rushlight.utils._pytree import register_pytree_node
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


def test_dicts_are_paired_by_key():
    x, one, ten = rl.ones(()), rl.tensor(1.0), rl.tensor(10.0)
    _, pull_back = rl.func.vjp(lambda a: {"a": a * 2, "b": a * 3}, x)
    assert pull_back({"b": one, "a": ten})[0].item() == 23
    _, pushed = rl.func.jvp(lambda d: d["a"] * 2 + d["b"] * 3, ({"a": x, "b": x},), ({"b": one, "a": ten},))
    assert pushed.item() == 23
    both_refuse(lambda t: t.func.vjp(lambda a: {"a": a * 2}, t.ones(2))[1]({"b": t.ones(2)}))
    agree(lambda t: t.func.grad(lambda d: d["w"].sum())(defaultdict(list, w=t.ones(2)))["w"])


@pytest.mark.parametrize("write", [lambda a: a.mul_(a).sum(), lambda a: a[0].mul_(2)])
def test_a_differentiated_input_cannot_be_written(write):
    both_refuse(lambda t: t.func.grad(write)(t.ones(2, requires_grad=True) * 2))


@pytest.mark.parametrize("create_graph", [None, False, True])
@pytest.mark.parametrize("records", [False, True])
def test_a_pull_back_records_as_its_own_call_says(records, create_graph):
    def program(t):
        with t.set_grad_enabled(not records):
            _, pull_back = t.func.vjp(t.sin, t.randn(2))
        weight = t.randn(2, requires_grad=True)
        with t.set_grad_enabled(records):
            (found,) = pull_back(weight, create_graph=create_graph)
        return found, found.requires_grad

    agree(program)


def test_integer_outputs_have_zero_derivatives():
    agree(lambda t: t.func.jvp(lambda a: (a * 2, a.argmax()), (t.randn(3),), (t.randn(3),)))
    agree(lambda t: t.func.grad(lambda a: a.argmax())(t.randn(3)))


def test_detach_in_place_drops_the_tangent():
    agree(lambda t: t.func.jvp(lambda a: (a * 2).detach_() * a, (t.randn(3),), (t.randn(3),)))


def test_transforms_open_registered_containers_and_dataclasses():
    class Pair:
        def __init__(self, a, b):
            self.a, self.b = a, b

    register_pytree_node(Pair, lambda pair: ([pair.a, pair.b], None), lambda parts, _: Pair(*parts))
    for kind in (Pair, dataclasses.make_dataclass("Frozen", ["a", "b"], frozen=True)):
        point = kind(rl.tensor(2.0), rl.tensor(3.0))
        found = rl.func.grad(lambda pair: pair.a * pair.b)(point)
        assert (type(found), found.a.item(), found.b.item(), point.a.item()) == (kind, 3, 2, 2)
        assert rl.func.jvp(lambda pair: pair.a * pair.b, (point,), (found,))[1].item() == 13
