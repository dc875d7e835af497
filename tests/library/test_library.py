import gc
import keyword

import numpy as np
import pytest

import rushlight as rl
from rushlight import Tensor
from rushlight.autograd import gradcheck, gradgradcheck
from rushlight.library import Library, custom_op, fallthrough_kernel, infer_schema, register_autograd


@pytest.fixture
def library():
    with Library("demo", "DEF") as made:
        yield made


def declare(library, schema, kernel, key="CPU"):
    name = library.define(schema)
    library.impl(name, kernel, key)
    return getattr(rl.ops.demo, name)


def doubles(*shape):
    return rl.randn(shape, dtype=rl.float64, requires_grad=True)


def test_a_declared_write_counts_whatever_the_kernel_does(library):
    wipe = declare(library, "wipe(Tensor(a!) t) -> ()", lambda t: t.numpy().fill(0))
    x, c = doubles(2), rl.full((2,), 3.0)
    y = x * c
    assert (wipe(c[:1]), c.tolist(), c._version) == (None, [0, 3], 1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_write_with_no_derivative_runs_and_raises_at_backward(library):
    wipe = declare(library, "wipe(Tensor(a!)[] ts) -> ()", lambda ts: [t.zero_() for t in ts])
    y = doubles(2) * 1
    wipe([y[:1], rl.ones(1)])
    with pytest.raises(RuntimeError, match="demo.wipe"):
        y.sum().backward()
    with pytest.raises(RuntimeError, match="leaf"):
        wipe([doubles(1)])


def test_an_operator_with_no_derivative_runs_and_raises_at_backward(library):
    twice = declare(library, "twice(Tensor x, *, float by=2.) -> Tensor", lambda x, *, by: x * by)
    y = twice(rl.ones(1, requires_grad=True))
    assert (y.item(), twice(y, by=3).item()) == (2, 6)
    with pytest.raises(RuntimeError, match="demo.twice"):
        y.backward()


def test_a_view_gets_tracking_and_replay_from_its_schema(library):
    odd = declare(library, "odd(Tensor(a) x) -> Tensor(a)", lambda x: x[1::2], "CompositeExplicitAutograd")
    register_autograd(
        odd, lambda ctx, grad: grad.new_zeros(2 * len(grad)).slice_scatter(grad, 0, 1, None, 2), lib=library
    )

    def program(x):
        base = x * x
        view = odd(base)
        view.mul_(x[:2]), base.tanh_()
        assert view._base is base
        return base, view

    x = doubles(4)
    assert gradcheck(program, x, check_forward_ad=True)
    assert gradgradcheck(program, x)
    rl.testing.assert_close(rl.func.functionalize(program)(x), program(x))


def test_an_in_place_operator_can_have_a_derivative(library):
    exp_ = declare(library, "exp_(Tensor(a!) x) -> Tensor(a!)", lambda x: np.exp(x.numpy(), out=x.numpy()))
    saves = {"setup_context": lambda ctx, inputs, output: ctx.save_for_backward(output), "lib": library}
    register_autograd("demo::exp_", lambda ctx, grad: grad * ctx.saved_tensors[0], **saves)
    with rl.no_grad():
        assert exp_(rl.zeros(1)).item() == 1
    assert gradgradcheck(lambda x: exp_((x * 1)[1:])._base, doubles(3))


@pytest.mark.parametrize("derivative_first", [False, True])
@pytest.mark.parametrize("result", ["Tensor(a)", "Tensor(a?)"])
def test_a_derivative_for_a_sometimes_view_is_refused_in_either_order(library, result, derivative_first):
    library.define(f"flat(Tensor(a) x) -> {result}")
    steps = [
        lambda: library.impl("flat", lambda x: x.reshape(-1), "CompositeImplicitAutograd"),
        lambda: register_autograd("demo::flat", lambda ctx, grad: grad, lib=library),
    ]
    with pytest.raises(RuntimeError, match="only sometimes.*chooses between a true view and a copy"):
        [step() for step in steps[:: -1 if derivative_first else 1]]


def test_the_order_of_keys_and_that_registrations_take_effect_at_once(library):
    op, x = declare(library, "which(Tensor x) -> Tensor", lambda x: x * 1, "CompositeImplicitAutograd"), rl.ones(1)
    assert (op(x).item(), op(x.to("meta")).is_meta, op(doubles(1)).grad_fn.name()) == (1, True, "MulBackward0")
    library.impl("which", lambda x: x * 2, "CompositeExplicitAutograd")
    assert op(x).item() == 2
    with Library("demo", "IMPL", "CPU") as other:
        other.impl("which", lambda x: x * 3)
        assert op(x).item() == 3
        with pytest.raises(RuntimeError, match="already registered"):
            other.impl("which", lambda x: x)
    library.impl("which", lambda x: x * 4, "Autograd")
    assert (op(x).item(), op(rl.ones(1, requires_grad=True)).item()) == (2, 4)


def test_fallthroughs_fallbacks_and_missing_kernels(library):
    op = declare(library, "twice(Tensor x) -> Tensor", lambda x: x * 2)
    library.impl("twice", fallthrough_kernel, "Autograd")
    assert not op(doubles(1)).requires_grad
    with pytest.raises(NotImplementedError, match="no kernel for Meta.*CPU"):
        op(rl.ones(1, device="meta"))
    with Library("_", "IMPL") as everything:
        everything.fallback(lambda op, x: x.new_empty(len(op.name())), "Meta")
        assert op(rl.ones(1, device="meta")).shape == (len("demo::twice"),)
    with pytest.raises(NotImplementedError):
        op(rl.ones(1, device="meta"))


def test_a_built_in_can_be_overridden_until_the_library_is_collected():
    library = Library("aten", "IMPL")
    library.impl("neg", lambda x: x + 100, "CPU")
    library.impl(rl.ops.aten.exp.default, lambda x: 1 / 0, "CPU")
    assert (-rl.ones(1)).item() == 101
    with pytest.raises(ZeroDivisionError):
        rl.ones(1).exp()
    del library
    gc.collect()
    assert ((-rl.ones(1)).item(), rl.zeros(1).exp().item()) == (-1, 1)


def test_definitions_end_with_their_library():
    with Library("demo", "DEF") as library:
        library.define("gone() -> ()")
        with pytest.raises(RuntimeError, match="already defined"):
            library.define("gone(int x) -> ()")
    assert not hasattr(rl.ops.demo, "gone")


def test_no_name_or_default_in_a_schema_becomes_code(library):
    names = [
        *keyword.kwlist,
        "result",
        "node",
        "new",
        "save",
        "operator",
        "kernel",
        "x_edge",
        "type",
        "keys",
        "a0",
        "__debug__",
    ]
    text = "'\"); raise SystemExit(\"$x\\n#'"
    arguments = ", ".join(f"Tensor {name}" for name in names)
    op = declare(
        library,
        f"class(Tensor x, {arguments}, str s={text}) -> (Tensor, int)",
        lambda *all: (sum(all[:-1]), len(all[-1])),
    )
    total, length = op(rl.ones(1, requires_grad=True), **{name: rl.ones(1) for name in names})
    assert (total.item(), length, total.requires_grad) == (len(names) + 1, len(text) - 3, True)


def test_custom_op_with_lists_keywords_and_a_fake():
    @custom_op("custom::scaled_sines", mutates_args=())
    def scaled_sines(xs: list[Tensor], shift: Tensor | None = None, *, scale: float = 2.0) -> tuple[Tensor, Tensor]:
        """Sums of sines."""
        total = sum(np.sin(x.detach().numpy()) for x in xs) * scale
        return rl.from_numpy(total), rl.from_numpy(-total)

    def setup_context(ctx, inputs, keyword_only_inputs, output):
        ctx.save_for_backward(*inputs[0])
        ctx.scale = keyword_only_inputs["scale"]

    scaled_sines.register_autograd(
        lambda ctx, a, b: ([(a - b) * x.cos() * ctx.scale for x in ctx.saved_tensors], None),
        setup_context=setup_context,
    )
    scaled_sines.register_fake(lambda xs, shift, *, scale: (rl.empty_like(xs[0]), rl.empty_like(xs[0])))
    inputs = doubles(3), doubles(3)
    assert gradcheck(lambda *xs: scaled_sines(xs, scale=3), inputs, check_forward_ad=True)
    assert gradgradcheck(lambda *xs: rl.ops.custom.scaled_sines(xs)[1], inputs)
    assert scaled_sines([rl.ones(5, device="meta")])[0].shape == (5,)
    assert set(rl.library.opcheck(scaled_sines, (list(inputs),)).values()) == {"SUCCESS"}
    assert scaled_sines.__doc__ == "Sums of sines."


def test_custom_op_refuses_an_undeclared_alias_and_may_be_defined_again():
    for body, is_fine in ((lambda x: x[:1], False), (lambda x: x.clone(), True)):
        op = custom_op("custom::again", body, mutates_args=(), schema="(Tensor x) -> Tensor")
        if is_fine:
            assert op(rl.ones(1)).item() == 1
        else:
            with pytest.raises(RuntimeError, match="view"):
                op(rl.ones(1))


def test_infer_schema():
    def function(
        x: Tensor, out: Tensor, n: int, dims: list[int] | None = None, *, mode: str = "a", k: int | float = 1
    ) -> None: ...

    expected = "(Tensor x, Tensor(a1!) out, SymInt n, SymInt[]? dims=None, *, str mode='a', Scalar k=1) -> ()"
    assert infer_schema(function, mutates_args=["out"]) == expected
    for arguments in ((function, ["n"]), (function, ["missing"]), (function, "out"), (lambda x: x, ())):
        with pytest.raises(ValueError, match="infer_schema"):
            infer_schema(arguments[0], mutates_args=arguments[1])


def test_kernels_get_lists(library):
    op = declare(library, "pad(Tensor[] xs, int[] by) -> Tensor", lambda xs, by: xs.pop().new_ones(by + [1]))  # noqa: RUF005
    assert op((rl.ones(1),), (2,)).shape == (2, 1)


def test_tags_must_be_tags(library):
    with pytest.raises(TypeError, match="Tag"):
        library.define("op(Tensor x) -> Tensor", tags=["pointwise"])


def test_meta_kernels_follow_from_tags_and_schemas(library):
    library.define("above(Tensor x, Tensor y) -> Tensor", tags=rl.Tag.pointwise)
    library.impl("above", lambda x, y: rl.from_numpy(x.numpy() > y.numpy()), "CPU")
    library.define("total(Tensor x, int dim) -> Tensor", tags=rl.Tag.reduction)
    library.impl("total", lambda x, dim: rl.from_numpy(x.numpy().sum(dim)), "CPU")

    @custom_op("custom::wipe", mutates_args=["x"])
    def wipe(x: Tensor) -> None:
        x.numpy().fill(0)

    with rl.device("meta"):
        x = rl.ones(2, 3)
        found = [rl.ops.demo.above(x, rl.ones(4, 1, 1)), rl.ops.demo.total(x, 1)]
    assert [(each.shape, each.dtype, each.is_meta) for each in found] == [
        ((4, 2, 3), rl.bool, True),
        ((2,), rl.float32, True),
    ]
    assert (wipe(x), x._version) == (None, 1)


def test_a_fake_makes_meta_tensors_by_default(library):
    op = declare(library, "twice(Tensor x) -> Tensor", lambda x: x * 2)
    rl.library.register_fake(op, lambda x: rl.empty(x.shape), lib=library)
    assert op(rl.ones(2, device="meta")).is_meta


@pytest.mark.parametrize("body", [lambda x: (rl.from_numpy(x.numpy()), x * 1), lambda x: (x * 1,) * 2])
def test_custom_op_refuses_hidden_aliases(body):
    op = custom_op("custom::pair", body, mutates_args=(), schema="(Tensor x) -> (Tensor, Tensor)")
    with pytest.raises(RuntimeError, match="return a clone"):
        op(rl.ones(2))


def test_defaults_that_a_schema_spells_differently():
    @custom_op("custom::filled", mutates_args=())
    def filled(x: Tensor, value: float = -np.inf, dtype: rl.dtype = rl.float32) -> Tensor:
        return rl.full_like(x, value, dtype=dtype)

    rl.testing.assert_close(filled(rl.ones(1).double()), rl.tensor([-np.inf]))
