"""The rules of docs/interop.md for which class a result has, and how state comes with it."""

import copy
import gc
import inspect
import io
import pickle
import weakref

import numpy as np
import pytest

import rushlight as rl
from rushlight import nn
from rushlight._dispatch.call import tensors_in
from rushlight.autograd import forward_ad
from rushlight.nn import functional as F
from tests.support.subclasses import A, B, C, Tagged, tagged


class Slotted(rl.Tensor):
    __slots__ = ("label", "unset")


class Strict(rl.Tensor):
    """Its hook reads an attribute, and so fails if it is called before the instance has one."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        assert all(each.label for each in args if isinstance(each, cls))
        return super().__torch_function__(func, types, args, kwargs)


def operands():
    ones = rl.ones(2, 2)
    return {"a": A(ones), "b": B(ones), "c": C(ones), "t": ones, "p": nn.Parameter(ones), "rl": rl, "np": np, "F": F}


WINNERS = {
    A: "a + t; t + a; a + b; p + a; 2 - a; rl.add(t, other=a); rl.cat([t, a, b]); rl.add(other=a, input=b); "
    "a.where(t > 0, b); t[a > 0]; t[0, a.long()]; t[[a[0].long()]]; t[a.long()[0, 0]]; np.ones(2) * a; a * np.ones(2); "
    "t.type_as(a); a.new_zeros(2); rl.zeros_like(a); a.data; a.detach(); F.linear(p, a, b[0]); rl.as_tensor(a)",
    B: "b + a; rl.stack([b, a]); rl.where(b > 0, a, a); np.add(b, a)",
    C: "a + c; b + c; c + a; rl.cat([a, b, c]); rl.cat([b, a, c, a]); rl.addcmul(a, b, c)",
    rl.Tensor: "p + 1; p.T; p.data; p[0]; rl.cat([p, p]); np.sin(p); p.float() * t; rl.tensor(a); rl.Tensor(a)",
}


@pytest.mark.parametrize(
    ("expression", "kind"), [(each, kind) for kind, listed in WINNERS.items() for each in listed.split("; ")]
)
def test_who_wins(expression, kind):
    names = operands()
    assert {type(eval(expression, names)) for _ in range(10)} == {kind}  # the ninth call is compiled


CALLS = """
    rl.einsum("ij,jk", t, x); rl.tensordot(x, t, 1); rl.cdist(t, x); rl.unique(x, return_counts=True); x.unique();
    rl.unique_consecutive(x); rl.nonzero(x, as_tuple=True); x.nonzero(); rl.atleast_3d(t, x); rl.block_diag(t, x);
    rl.cartesian_prod(t[0], v); rl.meshgrid(t[0], v); rl.linalg.svd(x); rl.linalg.multi_dot([t, x, t]);
    rl.fft.rfft2(x); rl.special.ndtr(x); x.double(); x.type(rl.int64); x.new_tensor([1]); reversed(x); x[1:, None, 0];
    x[[0, 1], :1]; x.max(0); x.split(1); F.softmin(x, 0); F.cross_entropy(t, x); F.normalize(x); F.dropout(x);
    rl.nested.nested_tensor([t[0], v]); rl.nested.as_nested_tensor([v, t[0]]); rl.nested.masked_select(x, t > 0);
    np.sum(x); np.var(x, axis=0); np.clip(t, x, 3); np.nonzero(x); np.transpose(x); np.add.reduce(x);
    np.subtract.accumulate(x); np.multiply.outer(t, x); np.add(t, x, where=t > 0, out=None); np.cbrt(x)
"""


@pytest.mark.parametrize("expression", [each.strip() for each in CALLS.split(";")])
def test_a_function_that_is_many_operators_wraps_each_result_once(expression):
    names = operands()
    x, v = tagged(rl.tensor([[1.0, 2.0], [3.0, 5.0]])), tagged(rl.ones(2))
    v.notes = x.notes
    results = tensors_in(eval(expression, names | {"x": x, "v": v}))
    assert results
    assert [type(each) for each in results] == [Tagged] * len(x.notes)
    if expression.startswith(("rl.", "np.", "F.")):
        assert [context[0] for context in x.notes] == [eval(expression.partition("(")[0], names)] * len(results)


@pytest.mark.parametrize(
    "module", [F, rl.linalg, rl.fft, rl.special, rl.nested, nn.init], ids=lambda each: each.__name__
)
def test_every_public_function_of_a_module_can_be_overridden(module):
    class Taker:
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return func

    functions = [each for name in module.__all__ if inspect.isfunction(each := getattr(module, name))]
    functions = [each for each in functions if each is not nn.init.calculate_gain]
    assert [each(Taker()) for each in functions] == functions


def test_the_context_is_the_call_as_it_was_written():
    x, plain = tagged(rl.ones(2)), rl.ones(2)
    for _ in range(10):
        rl.add(plain, other=x, alpha=2)
        func, args, kwargs = x.notes.pop()
        assert (func, list(kwargs), kwargs["alpha"]) == (rl.add, ["other", "alpha"], 2)
        assert [id(each) for each in (*args, kwargs["other"])] == [id(plain), id(x)]


def test_named_results_keep_their_fields():
    found = A(rl.ones(2, 2)).sort()
    assert (type(found.values), type(found.indices), type(found)) == (A, A, type(rl.ones(2).sort()))


def test_what_is_written_is_returned_as_it_is():
    x, plain = tagged(rl.ones(2)), rl.zeros(2)
    assert x.add_(plain) is x.contiguous() is nn.init.ones_(x) is F.relu(x, inplace=True) is x
    assert plain.add_(x) is plain.__iadd__(x) is rl.neg(x, out=plain) is np.sin(x, out=plain) is plain
    assert np.cumsum(x, 0, None, plain) is plain
    plain[1:], plain[0] = x[1:], x[0]
    assert (type(plain), len(x.notes), plain.tolist()) == (rl.Tensor, 2, [1, 1])
    alias = x
    x += np.ones(2, np.float32)
    assert (x is alias, alias.tolist()) == (True, [2, 2])


@pytest.mark.parametrize("convert", [A, lambda tensor: tensor.as_subclass(A)], ids=["constructor", "as_subclass"])
def test_conversion_shares_storage_version_and_history(convert):
    leaf = rl.ones(2, dtype=rl.float64, requires_grad=True)
    source = leaf * 2
    a = convert(source)
    assert (type(a), a.dtype, a.data_ptr()) == (A, rl.float64, source.data_ptr())
    a.mul_(3)
    source.sum().backward()
    assert (source._version, leaf.grad.tolist()) == (1, [6, 6])


@pytest.mark.parametrize("convert", [A, tagged, Slotted])
def test_a_result_is_no_view_and_has_the_operators_own_node(convert):
    x = convert(rl.ones(2, requires_grad=True))
    assert ((x * 2)._base, (x * 2).grad_fn.name(), type(x * 2)) == (None, "MulBackward0", type(x))
    leaf = rl.zeros_like(x, requires_grad=True)
    (leaf * 3).sum().backward()
    assert (leaf.is_leaf, type(leaf), leaf.grad.tolist()) == (True, type(x), [3, 3])


def test_a_hook_may_keep_the_plain_result_or_compute_with_it():
    class Keeper(rl.Tensor):
        def __tensor_wrap__(self, result, context=None):
            wrapped = super().__tensor_wrap__(result, context)
            wrapped.plain, wrapped.square = result, result * result
            return wrapped

    leaf = rl.ones(2, requires_grad=True)
    doubled = Keeper(leaf) * 2
    assert (type(doubled.plain), type(doubled.square)) == (rl.Tensor, rl.Tensor)
    (doubled.square + doubled.plain + doubled).sum().backward()
    assert leaf.grad.tolist() == [12, 12]


def test_a_result_that_someone_else_holds_keeps_its_class_and_its_gradient():
    weight = rl.ones(2, requires_grad=True)
    held = (weight,)

    @rl.overrides.wrap_torch_function(lambda x, whole: (x,))
    def fetch(x, whole):
        return held if whole else weight

    for result in (fetch(A(rl.ones(1)), False), fetch(tagged(rl.ones(1)), True)[0]):
        result.sum().backward()
        assert type(result) in (A, Tagged)
    assert (type(weight), weight._base, weight.grad.tolist()) == (rl.Tensor, None, [2, 2])


def test_results_need_no_collector():
    gc.disable()
    try:
        result = weakref.ref(Slotted(rl.ones(2, requires_grad=True)).exp())
        assert result() is None
    finally:
        gc.enable()


def saved_and_loaded(value):
    rl.save(value, file := io.BytesIO())
    with rl.serialization.safe_globals([type(value)]):
        return rl.load(io.BytesIO(file.getvalue()))


COPIES = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value)), saved_and_loaded]


@pytest.mark.parametrize("kind", [A, Slotted, Strict])
@pytest.mark.parametrize("duplicate", COPIES, ids=["copy", "deepcopy", "pickle", "save"])
def test_a_copy_keeps_class_and_attributes(kind, duplicate):
    original = rl.Tensor._make_subclass(kind, rl.arange(3.0), True)
    original.label, original.extra = ["metres"], 3
    made = duplicate(original)
    assert (type(made), made.label, made.extra, made.requires_grad) == (kind, ["metres"], 3, True)
    assert (made.label is original.label) == (duplicate is copy.copy)
    assert made.tolist() == [0, 1, 2]
    assert not hasattr(made, "unset")


def test_constructors_show_a_hook_nothing():
    assert [Strict([1, 2]).shape, Strict(3).shape, Strict(rl.ones(1)).shape] == [(2,), (3,), (1,)]


def test_gradients_are_plain_and_backward_calls_no_hook():
    leaf = tagged(rl.ones(2)).requires_grad_()
    leaf.register_hook(lambda grad: A(grad * 2))
    result = (leaf * leaf).exp()
    count = len(leaf.notes)
    result.as_subclass(rl.Tensor).backward(B(rl.ones(2)))
    assert (type(leaf.grad), len(leaf.notes)) == (rl.Tensor, count)
    rl.testing.assert_close(leaf.grad, rl.full((2,), 4 * rl.e))


@pytest.mark.parametrize("creates_graph", [False, True])
def test_a_function_gets_back_the_subclass_that_it_saved(creates_graph):
    seen = []

    class Exp(rl.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            result = x.exp()
            ctx.save_for_backward(x, result)
            return result

        @staticmethod
        def backward(ctx, grad):
            seen.extend((type(each), each.notes is x.notes) for each in ctx.saved_tensors)
            return grad * ctx.saved_tensors[1]

    leaf = rl.zeros(2, requires_grad=True)
    x = tagged(leaf)
    result = Exp.apply(x)
    (grad,) = rl.autograd.grad(rl.Tensor(result).sum(), leaf, create_graph=creates_graph)
    assert (type(result), seen, type(grad), grad.tolist()) == (Tagged, [(Tagged, True)] * 2, rl.Tensor, [1, 1])


@pytest.mark.parametrize("convert", [A, tagged])
def test_forward_mode_and_the_transforms(convert):
    x = convert(rl.tensor([1.0, 2.0]))

    def cubes(value):
        assert type(value) is type(x)
        return (value * value * value).sum()

    with forward_ad.dual_level():
        primal, tangent = forward_ad.unpack_dual(cubes(forward_ad.make_dual(x, rl.ones(2))))
    assert (type(primal), tangent.item()) == (type(x), 15)
    assert rl.func.grad(cubes)(x).tolist() == [3, 12]
    assert rl.func.jvp(rl.func.grad(cubes), (x,), (rl.ones(2),))[1].tolist() == [6, 12]
    assert rl.func.functionalize(lambda value: cubes(value.clone().add_(1)))(x).item() == 35


@pytest.mark.parametrize("convert", [A, tagged])
def test_a_nested_tensor_can_have_a_subclass(convert):
    parts = [rl.ones(1, 2, requires_grad=True), rl.ones(3, 2, requires_grad=True)]
    batch = convert(rl.nested.as_nested_tensor(parts))
    results = [batch * 2, batch.softmax(1), batch.sum(1), batch.values(), batch[1], batch.to_padded_tensor(0)]
    assert {type(each) for each in results} == {type(batch)}
    assert len(getattr(batch, "notes", results)) == len(results)
    results[0].sum().backward()
    assert parts[0].grad.tolist() == [[2, 2]]


def test_a_parameter_keeps_the_class_of_its_data():
    layer, twin = nn.Linear(2, 1), nn.Linear(2, 1)
    twin.load_state_dict(layer.state_dict())
    weight = layer.weight = nn.Parameter(tagged(layer.weight.detach()))
    assert (type(weight), isinstance(weight, nn.Parameter), weight.is_leaf) == (Tagged, True, True)
    assert not any(isinstance(each, nn.Parameter) for each in (weight + 1, weight.data, A(weight)))
    assert repr(weight).startswith("Parameter(Tagged([[")
    for each in (layer, twin):
        optimizer = rl.optim.AdamW(each.double().parameters())
        each(rl.ones(3, 2).double()).sum().backward()
        optimizer.step()
    assert (layer.weight is weight, weight.tolist()) == (True, twin.weight.tolist())
    assert type(layer.state_dict()["weight"]) is Tagged
    weight.notes.clear()
    for made in (copy.deepcopy(layer).weight, saved_and_loaded(weight)):
        assert (type(made), isinstance(made, nn.Parameter), made.requires_grad) == (Tagged, True, True)


def test_a_parameter_refuses_data_whose_class_it_would_lose():
    class Fleeting(rl.Tensor):
        def __tensor_wrap__(self, result, context=None):
            return result

    with pytest.raises(RuntimeError, match="keep its class"):
        nn.Parameter(Fleeting(rl.ones(1)))


@pytest.mark.parametrize("kind", [nn.UninitializedParameter, nn.UninitializedBuffer])
def test_what_is_uninitialized_refuses_arithmetic_until_it_is_materialized(kind):
    lazy = kind()
    for use in (lambda: lazy + 1, lambda: A(rl.ones(1)) * lazy, lazy.sum, lambda: np.sin(lazy), lambda: F.relu(lazy)):
        with pytest.raises(ValueError, match="uninitialized"):
            use()
    assert lazy.to(rl.float64).dtype is rl.float64
    lazy.materialize((2,))
    assert type(lazy + 1) is rl.Tensor
