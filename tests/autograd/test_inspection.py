"""What programs ask of the graph: saved values, edges and final callbacks."""

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse


def test_a_node_shows_what_it_saved():
    def program(t):
        x, y = t.randn(2, 3, requires_grad=True), t.randn(2, 3, requires_grad=True)
        product, exponential, total = x * y, x.exp(), x.sum(1, keepdim=True)
        assert product.grad_fn._saved_self is x
        assert "_saved_other" in dir(product.grad_fn)
        shown = exponential.grad_fn._saved_result
        return (
            product.grad_fn._saved_other,
            shown,
            shown.grad_fn.name(),
            tuple(total.grad_fn._saved_self_sym_sizes),
        )

    agree(program)


@pytest.mark.parametrize("spoil", [lambda y: y.sum().backward(), lambda y: y.add_(1)])
def test_a_saved_tensor_that_was_freed_or_written_raises(spoil):
    def program(t):
        node = (y := t.ones(2, requires_grad=True).exp()).grad_fn
        spoil(y)
        return node._saved_result

    both_refuse(program)


def test_an_edge_stands_for_a_tensor_as_it_was():
    def program(t):
        x = t.randn(4, requires_grad=True)
        _, second = (x * 2).split(2)
        y = second * 3
        edges = [t.autograd.graph.get_gradient_edge(each) for each in (x, second, y)]
        loss = y.mul_(5).square().sum()
        del second
        found = t.autograd.grad(loss, edges, retain_graph=True)
        rebuilt = t.autograd.graph.GradientEdge(*edges[1][:2])
        found += t.autograd.grad([edges[2]], [rebuilt, x], [t.ones(2)], retain_graph=True)
        t.autograd.backward(loss, inputs=edges[0])
        return found, x.grad, [(edge.node.name()[-9:], edge.output_nr) for edge in edges[1:]]

    agree(program)
    both_refuse(lambda t: t.autograd.graph.get_gradient_edge(t.ones(1)))


def test_a_queued_callback_runs_when_every_gradient_is_there():
    def program(t):
        x, seen = t.ones(2, requires_grad=True), []
        (y := x * 3).register_hook(
            lambda grad: t.autograd.Variable._execution_engine.queue_callback(lambda: seen.append(x.grad.clone()))
        )
        y.sum().backward()
        return seen

    agree(program)
    both_refuse(lambda t: t.autograd.Variable._execution_engine.queue_callback(print))


def test_saved_tensors_may_be_written_if_that_is_allowed():
    def program(t):
        x = t.randn(3, requires_grad=True)
        with t.autograd.graph.allow_mutation_on_saved_tensors():
            loss = (y := x.clone()).square().sum()
            y.sin_()
            loss.backward()
        return x.grad

    agree(program)


def test_saved_tensor_hooks_can_be_forbidden():
    with rl.autograd.graph.disable_saved_tensors_hooks("not here"), pytest.raises(RuntimeError, match="not here"):
        rl.autograd.graph.save_on_cpu().__enter__()


def test_swapping_exchanges_everything():
    def program(t):
        a, b = t.nn.Parameter(t.ones(2)), t.zeros(3, 1)
        a.grad, b.label = t.full((2,), 5.0), "b"
        t.utils.swap_tensors(a, b)
        (b * 2).sum().backward()
        return a, a.label, a.grad, type(a).__name__, b, b.grad, type(b).__name__, hasattr(b, "label")

    agree(program)


def test_swapping_refuses_views_and_spoils_what_was_saved():
    a, b = rl.ones(2, requires_grad=True), rl.zeros(2)
    view = b[0]
    with pytest.raises(RuntimeError, match="has views"):
        rl.utils.swap_tensors(a, b)
    del view
    loss = (a * a).sum()
    rl.utils.swap_tensors(a, b)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


def test_a_final_callback_may_write_to_a_leaf():
    x = rl.ones(2, requires_grad=True)
    x.register_hook(lambda _: rl.autograd.Variable._execution_engine.queue_callback(lambda: x.sub_(x.grad)))
    (3 * x).sum().backward()
    assert x.tolist() == [-2, -2]


def test_an_edge_takes_batched_gradients():
    x = rl.ones(2, requires_grad=True)
    edge = rl.autograd.graph.get_gradient_edge(3 * x)
    assert rl.autograd.grad(edge, x, rl.eye(2), is_grads_batched=True)[0].tolist() == [[3, 0], [0, 3]]
