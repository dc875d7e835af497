"""Every kind of hook, under each way to start a backward pass."""

import random
import weakref

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse, compare


def custom_functions(t, log):
    class Blocks(t.autograd.Function):
        """No gradient gets past it."""

        forward = staticmethod(lambda ctx, x: x * 1)
        backward = staticmethod(lambda ctx, grad: log.append(("Blocks", grad)))

    class Pair(t.autograd.Function):
        @staticmethod
        def forward(ctx, x, y):
            return x * 2, y * 3

        @staticmethod
        def backward(ctx, first, second):
            log.append(("Pair", first, second))
            return first * 2, second * 3

    return Blocks, Pair


def random_graph(t, pick, log):
    """Tensors of one shape, of which the first three are leaves."""
    blocks, pair = custom_functions(t, log)
    operations = [
        lambda x, y: [x + y],
        lambda x, y: [x - y],
        lambda x, y: [-x],
        lambda x, y: t.stack([x, y, x]).unbind(),
        lambda x, y: [blocks.apply(x)],
        pair.apply,
    ]
    tensors = [t.randn(2, requires_grad=True) for _ in range(3)]
    for _ in range(pick.randrange(2, 7)):
        tensors += pick.choice(operations)(pick.choice(tensors[-4:]), pick.choice(tensors))
    return tensors


def add_hooks(t, pick, tensors, log, unchanged):
    def tensor_hook(name, factor):
        return lambda grad: log.append((name, grad)) or (None if grad is None else grad * factor)

    for index, tensor in enumerate(tensors):
        if pick.random() < 0.5:
            tensor.register_hook(tensor_hook(index, 1 if index in unchanged else 2))
        if pick.random() < 0.3:
            tensor.retain_grad()
        if tensor.is_leaf and pick.random() < 0.5:
            tensor.register_post_accumulate_grad_hook(lambda leaf, i=index: log.append((i, "accumulated", leaf.grad)))
        node = tensor.view(2).grad_fn.next_functions[0][0]
        if pick.random() < 0.3:
            node.register_prehook(lambda outputs, index=index: log.append((index, "pre", outputs)))
        if pick.random() < 0.3:
            node.register_hook(lambda inputs, outputs, index=index: log.append((index, "post", inputs, outputs)))
        yield node  # PyTorch keeps a leaf's node only while something holds it


@pytest.mark.parametrize("way", ["backward", "backward with inputs", "grad"])
def test_hooks_on_random_graphs(way):
    def program(t):
        pick, log = random.Random(seed), []
        tensors = random_graph(t, pick, log)
        chosen = pick.sample(range(len(tensors)), pick.randrange(1, 4))
        _nodes = list(add_hooks(t, pick, tensors, log, unchanged=chosen if way == "grad" else ()))
        total, inputs = (tensors[-1] + pick.choice(tensors)).sum(), [tensors[index] for index in chosen]
        if way == "grad":
            found = t.autograd.grad(total, inputs, allow_unused=True)
        else:
            found = total.backward(inputs=None if way == "backward" else inputs)
        # Leaves that wait for the same node may run in any order.
        of_leaves = sorted((each for each in log if each[0] in range(3)), key=lambda each: each[0])
        of_others = [each for each in log if each[0] not in range(3)]
        return of_leaves, of_others, found, [each.grad for each in tensors if each.is_leaf or each.retains_grad]

    for seed in range(300):
        assert compare(program) is None, seed


def test_the_hook_of_an_unused_result_outlives_it_and_gets_none():
    def program(t):
        log, (first, second) = [], t.ones(2, requires_grad=True).unbind()
        second.register_hook(log.append)
        del second
        first.backward()
        return log

    agree(program)


def test_a_tensors_hook_cannot_make_up_a_gradient():
    def program(t):
        first, second = t.ones(2, requires_grad=True).unbind()
        second.register_hook(lambda grad: t.ones(()))
        first.backward()

    both_refuse(program)


def test_a_pre_hook_may_remove_every_gradient():
    def program(t):
        x = t.ones(2, requires_grad=True)
        first, _ = x.unbind()
        first.grad_fn.register_prehook(lambda grads: (None, None))
        first.backward()
        return x.grad

    agree(program)


def test_a_retained_gradient_is_contiguous():
    def program(t):
        y = t.ones(2, 3, requires_grad=True).t()
        y.retain_grad()
        y.backward(t.randn(2, 3).t())
        return y.grad

    agree(program, strides=True)


def test_grad_gives_what_a_hook_returned_whichever_other_inputs_it_has():
    x = rl.ones((), requires_grad=True)
    y = x * 2
    y.register_hook(lambda grad: grad * 10)
    assert [rl.autograd.grad(y + 1, inputs)[0].item() for inputs in ([y], [y, x])] == [10, 10]


def test_a_pass_that_ends_at_a_tensor_leaves_its_node_able_to_run():
    x = rl.tensor(3.0, requires_grad=True)
    y = x * x
    (y * 2).backward(inputs=[y])
    y.backward(y.grad.clone())
    assert x.grad.item() == 12


@pytest.mark.parametrize("mode", ["all", "any"])
def test_a_multi_grad_hook_is_called_once_in_each_pass(mode):
    def program(t):
        x, weight, unused = (t.randn(2, requires_grad=True) for _ in range(3))
        y, log = x * weight, []
        first, second = y.unbind()
        total = first * 2
        handle = t.autograd.graph.register_multi_grad_hook([x, weight, unused, y, first, second], log.append, mode=mode)
        total.backward(retain_graph=True)
        total.backward(inputs=[weight], retain_graph=True)
        total.backward(inputs=[y], retain_graph=True)
        t.autograd.grad(total, y, retain_graph=True)
        handle.remove()
        total.backward()
        return log

    agree(program)
    both_refuse(lambda t: t.autograd.graph.register_multi_grad_hook([], print, mode="some"))


def test_a_multi_grad_hook_tells_a_nested_pass_from_its_outer_one():
    a, b, log = rl.ones((), requires_grad=True), rl.ones((), requires_grad=True), []
    rl.autograd.graph.register_multi_grad_hook([a, b, rl.ones(())], lambda grads: log.append(str(grads)))
    middle, inner = a * 2, a * 7
    middle.register_hook(lambda grad: rl.autograd.grad(inner, a) and None)
    (middle + b * 3).backward()
    assert log == ["[tensor(7.), None, None]", "[tensor(2.), tensor(3.), None]"]


def test_hooks_make_no_cycle():
    first, second = (rl.ones(2, requires_grad=True) * 2).unbind()
    second.register_hook(print)
    rl.autograd.graph.register_multi_grad_hook([first, second], print)
    node = weakref.ref(first.grad_fn)
    del first, second
    assert node() is None


def test_a_hook_registered_after_a_change_of_layout_sees_the_new_one():
    x, shapes = rl.ones(2, 3, requires_grad=True).clone(), []
    x.register_hook(lambda grad: shapes.append(grad.shape))
    x.t_().register_hook(lambda grad: shapes.append(grad.shape))
    x.sum().backward()
    assert shapes == [(3, 2), (2, 3)]
