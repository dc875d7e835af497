"""Users' operators on nested tensors: their tags and schemas choose the rule."""

import contextlib

import pytest

import rushlight as rl
from tests.support.ragged import assert_close, assert_equals_loop, components, follows_the_rule, pattern, randn


@pytest.fixture(params=["with a meta kernel", "without one"])
def define(request):
    """Defines an operator from a function of dense tensors, and lists the shapes that it is called with."""
    library = rl.library.Library("ragged_tests", "DEF")

    def define(schema, function, tags=()):
        def kernel(x, *others):
            assert not any(each.is_nested for each in (x, *others) if isinstance(each, rl.Tensor))
            shapes.append(tuple(x.shape))
            return function(x, *others)

        name, shapes = library.define(schema, tags=tags), []
        library.impl(name, kernel, "CPU")
        if define.has_meta:
            library.impl(name, function, "Meta")
        return getattr(rl.ops.ragged_tests, name), shapes

    define.library, define.has_meta = library, request.param == "with a meta kernel"
    yield define
    library._destroy()


def derive(define, operator, backward):
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*(each for each in inputs if isinstance(each, rl.Tensor)))
        ctx.inputs = inputs

    rl.library.register_autograd(operator.default, backward, setup_context=setup_context, lib=define.library)


def test_a_pointwise_operator_runs_once(define, nest):
    operator, shapes = define("blend(Tensor x, Tensor y) -> Tensor", lambda x, y: x * y, [rl.Tag.pointwise])
    derive(define, operator, lambda ctx, grad: tuple(grad * each for each in ctx.saved_tensors[::-1]))
    operator(nest(components(4)), weight := randn(4).requires_grad_())
    assert len(shapes) == 1
    follows_the_rule(lambda x: operator(x, weight), nest, components(4, requires_grad=True), weight)


@pytest.mark.parametrize(("dim", "calls"), [(2, 1), (1, 2)])
def test_a_reduction_runs_once_for_each_length_at_most(dim, calls, define, nest):
    schema = "energy(Tensor x, int dim, bool keepdim=False) -> Tensor"
    operator, shapes = define(schema, lambda x, dim, keepdim=False: (x * x).sum(dim, keepdim), [rl.Tag.reduction])

    def backward(ctx, grad):
        x, dim, keepdim = ctx.inputs
        return 2 * x * (grad if keepdim else grad.unsqueeze(dim)), None, None

    derive(define, operator, backward)
    parts = components(4, lengths=(3, 2, 3, 3), requires_grad=True)
    operator(nest(parts), dim)
    assert len(shapes) == calls
    for keepdim in (False, True):
        follows_the_rule(lambda x, keepdim=keepdim: operator(x, dim, keepdim), nest, parts)


def test_a_reduction_may_have_another_name_for_its_dimension(define, nest):
    operator, _ = define("total(Tensor x, int axis) -> Tensor", lambda x, axis: x.sum(axis), [rl.Tag.reduction])
    # Without a meta kernel, the tag says that the result is a single number.
    with contextlib.nullcontext() if define.has_meta else pytest.raises(RuntimeError, match="dimension 0"):
        follows_the_rule(lambda x: operator(x, -1), nest, components(4))


def test_a_view_stays_a_view(define, nest):
    operator, _ = define("tail(Tensor(a) x) -> Tensor(a)", lambda x: x[:, 1:])
    parts = components(4, requires_grad=True)
    batch = nest(parts)
    operator(batch).mul_(2)
    assert_equals_loop(batch, [rl.cat([each[:1], each[1:] * 2])[None] for each in parts], parts)


@pytest.mark.parametrize("tags", [(), (rl.Tag.pointwise,)], ids=["untagged", "pointwise"])
def test_a_write_arrives_and_counts(tags, define, nest):
    operator, _ = define("bump(Tensor(a!) x, Tensor step) -> ()", lambda x, step: (x.add_(step), None)[1], tags)
    batch, step = nest(components(4)), randn(4)
    version = batch._version
    assert operator(batch, step) is None
    assert_close(batch.unbind(), [each + step for each in components(4)])
    assert batch._version > version


def test_any_other_operator_runs_on_each_component(define, nest):
    operator, shapes = define("gram(Tensor x) -> (Tensor, Tensor)", lambda x: (x @ x.mT, x.sum(1)))
    derive(define, operator, lambda ctx, grad, sums: (grad + grad.mT) @ ctx.saved_tensors[0] + sums.unsqueeze(1))
    assert list(map(pattern, operator(nest(components(4))))) == [(3, None, None), (3, 4)]
    assert shapes == [(1, 3, 4), (1, 5, 4), (1, 2, 4)]
    assert list(map(pattern, operator(nest(components(4, lengths=(2, 2)))))) == [(2, None, None), (2, 4)]
    for index in (0, 1):
        follows_the_rule(lambda x, index=index: operator(x)[index], nest, components(4, requires_grad=True))


def test_dense_arguments_are_batched_or_shared(define, nest):
    operator, _ = define("affine(Tensor x, Tensor weight, Tensor shift) -> Tensor", lambda x, w, shift: x @ w + shift)
    parts, weight, shifts = components(3), randn(3, 2), randn(3, 1, 2)  # the weight has as many rows as the batch
    expected = [(part @ weight + shift)[None] for part, shift in zip(parts, shifts, strict=True)]
    assert_equals_loop(operator(nest(parts), weight, shifts), expected)


def test_only_a_meta_kernel_shows_the_type_of_every_result(define, nest):
    operator, _ = define("twice(Tensor x) -> Tensor", lambda x: rl.cat([x, x], 1))
    equal = nest(components(4, lengths=(3, 3)))
    assert pattern(operator(equal)) == (2, None if define.has_meta else 6, 4)
    if define.has_meta:
        assert pattern(operator(equal[:0])) == (0, None, 4)
    else:
        with pytest.raises(RuntimeError, match="twice.*meta device"):
            operator(equal[:0])


def test_a_result_that_loses_the_batch_is_refused(define, nest):
    operator, _ = define("drop(Tensor x) -> Tensor", lambda x: x.sum(0))
    with pytest.raises(RuntimeError, match=r"^drop\(\): its result would not keep dimension 0"):
        operator(nest(components(4)))


def test_an_error_names_the_component_and_nothing_is_written(define, nest):
    operator, _ = define("clear(Tensor(a!) x) -> ()", lambda x: (x[:, 2].zero_(), None)[1])
    batch = nest(components(4))
    with pytest.raises(IndexError, match="in component 2 of a ragged batch"):
        operator(batch)
    assert_close(batch.unbind(), components(4))


@pytest.mark.parametrize("key", ["NestedTensor", "CompositeImplicitAutogradNestedTensor"])
def test_a_kernel_for_nested_tensors_comes_first(key, define, nest):
    operator, shapes = define("own(Tensor x) -> Tensor", rl.neg)
    define.library.impl("own", lambda x: x.offsets(), key)
    assert (operator(nest(components(4))).tolist(), shapes) == ([0, 3, 8, 10], [])
