"""Nested tensors as leaves, parameters, and arguments of everything that autograd offers."""

import pytest

import rushlight as rl
from tests.support.ragged import assert_close, assert_equals_loop, components, follows_the_rule, randn


def small_model(x):
    return (x @ x.mT).softmax(-1) @ x.sin(), x.mean(1), x[:, -1]


def test_a_leaf_accumulates_a_nested_gradient(nest):
    leaf = nest(components(4)).requires_grad_()
    leaf.sin().sum().backward()
    leaf[1].sum().backward()
    leaf.mT.backward(rl.ones_like(leaf.mT))
    assert leaf.grad.shape == leaf.shape
    assert_close(leaf.grad.unbind(), [each.cos() + 1 + (index == 1) for index, each in enumerate(components(4))])
    with pytest.raises(RuntimeError, match="leaf"):
        leaf[0].zero_()


@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_dense_leaf_keeps_an_ordinary_gradient(is_transposed, nest):
    """What reaches it is cut from a ragged gradient, so no strides describe that."""
    leaf = (randn(3, 4).T if is_transposed else randn(3, 4)).requires_grad_()
    for _ in range(2):
        rows = leaf.T if is_transposed else leaf
        rl.cat([rows[:, None], nest(components(4)), rows.sin()[:, None]], 1).square().sum().backward()
    assert leaf.grad.stride() == leaf.stride()
    assert_close(leaf.grad.div_(2), 2 * leaf + (2 * leaf).sin())


def test_a_gradient_must_have_the_same_lengths(nest):
    leaf, other = nest(components(4)).requires_grad_(), nest(components(4, lengths=(5, 3, 2)))
    with pytest.raises(RuntimeError, match="scalar"):
        leaf.sin().backward()
    with pytest.raises(RuntimeError, match=r"ragged\(5, 3, 2\)"):
        leaf.sin().backward(other)
    with pytest.raises(RuntimeError, match=r"ragged\(5, 3, 2\)"):
        leaf.grad = other


@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW", "RMSprop"])
def test_an_optimizer_steps_a_nested_parameter(name, nest):
    nested, dense = [rl.nn.Parameter(nest(components(4)))], list(map(rl.nn.Parameter, components(4)))
    for parameters in (nested, dense):
        optimizer = getattr(rl.optim, name)(parameters, lr=0.1, weight_decay=0.1)
        for _ in range(3):
            optimizer.zero_grad()
            sum(each.sin().sum() for each in parameters).backward()
            rl.nn.utils.clip_grad_norm_(parameters, 1)
            optimizer.step()
    assert_close(nested[0].unbind(), dense)


def test_a_module_converts_and_loads_a_nested_parameter(nest):
    first, second = (rl.nn.ParameterList([nest(components(4, seed=seed))]).float() for seed in (0, 5))
    second.load_state_dict(first.state_dict())
    assert_close(second[0].unbind(), [each.float() for each in components(4)])


def test_hooks_see_and_replace_nested_gradients(nest):
    leaf = nest(components(4)).requires_grad_()
    hidden = leaf.softmax(1)
    hidden.retain_grad()
    leaf.register_hook(lambda grad: grad + 1)
    hidden.sum().backward()
    assert_close([*hidden.grad.unbind(), *leaf.grad.unbind()], [rl.ones_like(each) for each in components(4)] * 2)


def test_saved_tensors_pass_through_hooks(nest):
    def function(x):
        with rl.autograd.graph.saved_tensors_hooks(rl.clone, rl.clone):
            return small_model(x)[0]

    follows_the_rule(function, nest, components(4, requires_grad=True))


class Cube(rl.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3, x.sum(1)

    @staticmethod
    def backward(ctx, grad, sum_grad):
        return 3 * ctx.saved_tensors[0] ** 2 * grad + sum_grad.unsqueeze(1)


class DoubleInPlace(rl.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


@pytest.mark.parametrize("result", [0, 1])
def test_a_function_gets_nested_gradients_and_zeros_for_what_is_unused(result, nest):
    follows_the_rule(lambda x: Cube.apply(x)[result], nest, components(4, requires_grad=True))


def test_a_function_may_write_a_view(nest):
    parts = components(4, requires_grad=True)
    batch = nest(parts)
    DoubleInPlace.apply(batch[:, 1:])
    assert_equals_loop(batch, [rl.cat([each[:1], each[1:] * 2])[None] for each in parts], parts)


def test_gradcheck_takes_nested_inputs_and_results(nest):
    leaf = nest(components(2, lengths=(2, 1))).requires_grad_()
    assert rl.autograd.gradcheck(small_model, leaf, check_forward_ad=True)
    assert rl.autograd.gradgradcheck(small_model, leaf)
    assert not rl.autograd.gradcheck(lambda x: x * x.detach(), leaf, raise_exception=False)


def test_function_transforms(nest):
    batch = nest(components(4))
    assert rl.func.grad(lambda x: x.sin().sum())(batch).allclose(batch.cos())
    assert rl.func.jvp(rl.sin, (batch,), (batch,))[1].allclose(batch.cos() * batch)


def test_anomaly_detection_reads_nested_gradients(nest):
    leaf = nest([[1.0, 2], [-1.0]]).requires_grad_()
    with rl.autograd.set_detect_anomaly(True), pytest.warns(match="Sqrt"), pytest.raises(RuntimeError, match="(?i)nan"):
        leaf.sqrt().sum().backward()
