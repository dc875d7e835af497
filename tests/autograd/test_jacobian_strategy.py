"""`jacobian` and `hessian` in forward mode."""

import pytest

import rushlight as rl
from rushlight.autograd.functional import hessian, jacobian
from rushlight.testing import assert_close
from tests.support.oracle import agree

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.script`")

FORWARD = {"vectorize": True, "strategy": "forward-mode"}


def doubling(**rules):
    methods = {name: staticmethod(rule) for name, rule in {"forward": lambda ctx, x: x * 2, **rules}.items()}
    return type("Double", (rl.autograd.Function,), methods).apply


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_forward_mode_gives_pytorchs_jacobians(dtype):
    def program(t):
        inputs = tuple(t.randn(shape, dtype=getattr(t, dtype)) for shape in [(2, 3), (3,), ()])
        several = t.autograd.functional.jacobian(lambda a, b, c: ((a * b).sin(), b.sum() * c), inputs, **FORWARD)
        return several, t.autograd.functional.jacobian(t.exp, inputs[1], **FORWARD)

    agree(program)


def test_forward_mode_gives_the_hessian():
    def scalar(a, b):
        return (a.exp() * b.square()).sum()

    inputs = rl.randn(2, 3), rl.randn(3)
    assert_close(hessian(scalar, inputs, outer_jacobian_strategy="forward-mode"), hessian(scalar, inputs))


@pytest.mark.parametrize("rule", ["jvp", "backward"])
def test_one_rule_is_enough_for_forward_mode(rule):
    assert_close(jacobian(doubling(**{rule: lambda ctx, x: x * 2}), rl.ones(2), **FORWARD), 2 * rl.eye(2))


def test_every_column_sees_the_same_random_numbers():
    def noisy(x):
        return x.sum() * rl.rand(2)

    found = []
    for options in ({}, FORWARD):
        rl.manual_seed(0)
        found.append((jacobian(noisy, rl.ones(3), **options), rl.rand(1)))
    assert_close(*found)


def test_create_graph_strict_and_empty_inputs():
    x = rl.randn(3, dtype=rl.float64, requires_grad=True)
    assert rl.autograd.gradcheck(lambda x: jacobian(rl.sin, x, create_graph=True, **FORWARD), x)
    assert not jacobian(rl.sin, x, **FORWARD).requires_grad
    assert jacobian(lambda x: x.sum().expand(2), rl.ones(0), **FORWARD).shape == (2, 0)
    with pytest.raises(RuntimeError, match="independent"):
        jacobian(lambda a, b: a * 2, (x, x), strict=True, **FORWARD)


def test_an_unknown_strategy_warns():
    with pytest.warns(UserWarning, match="neither"):
        jacobian(rl.sin, rl.ones(1), strategy="forward")
