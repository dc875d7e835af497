"""The default way: the function's Python runs at every call, and its launches are deferred and fused."""

import math
import threading
import traceback

import numpy as np
import pytest

import rushlight as rl
from rushlight.compiler import explain
from rushlight.testing import assert_close
from tests.support.processes import python

F = rl.nn.functional

pytestmark = pytest.mark.skipif(not rl._native.kernels(), reason="only the native kernels fuse")


def large(*shape, seed=0, dtype=rl.float32):
    return rl.randn(shape or (300, 400), generator=rl.Generator().manual_seed(seed)).to(dtype)


def warmed(function, *arguments):
    """Compiled, and called once, since shapes that are new do not fuse."""
    compiled = rl.compile(function)
    compiled(*(each.detach().clone().requires_grad_(each.requires_grad) for each in arguments))
    return compiled


def stencil(u):
    middle = u[1:-1, 1:-1]
    return middle + 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * middle) - middle**3


def momentum(p, m, g):
    p.mul_(0.999).sub_((m * 0.9 + g * 0.1).sign(), alpha=1e-4)
    m.lerp_(g, 0.01)


ONE_PASS = {
    "a stencil": lambda x, y, z: stencil(x),
    "writes": momentum,
    "a norm along rows": lambda x, y, z: x * (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt(),
    "a softmax by hand": lambda x, y, z: (e := (x - x.amax(1, True)).exp()) / e.sum(1, True),
    "views between": lambda x, y, z: F.silu((a := x * y).chunk(2, 1)[0]) * a[:, 200:].t().t(),
    "flattened between": lambda x, y, z: (x + y[0]).flatten() * z.flatten(),
    "masks": lambda x, y, z: rl.where((x > 0) & ~(y < 1), x, z).masked_fill(z > 1, -math.inf),
    "a count": lambda x, y, z: (x > y).sum(1),
    "several results": lambda x, y, z: (x + y, x - y, (x * y).relu()),
    "conversions": lambda x, y, z: ((x.bfloat16() * 3).double() + y).long(),
    "a fill": lambda x, y, z: rl.full_like(x, 2) * y,
}


@pytest.mark.parametrize("dtype", [rl.float32, rl.float64, rl.bfloat16, rl.float16])
@pytest.mark.parametrize("name", ONE_PASS)
def test_it_is_one_pass_with_the_plain_results(name, dtype):
    function, inputs = (
        ONE_PASS[name],
        [[large(600, 400, seed=seed, dtype=dtype) for seed in range(3)] for _ in range(3)],
    )
    explanation = explain(function, *inputs[0])
    stores_the_exponentials = "softmax" in name and dtype.itemsize == 2  # That costs less than computing them twice.
    assert (len(explanation.groups), explanation.unfused) == (1 + stores_the_exponentials, {})
    exactly = {} if "norm" in name or "softmax" in name else {"rtol": 0, "atol": 0}
    found = warmed(function, *inputs[1])(*inputs[1])
    assert_close([found, inputs[1]], [function(*inputs[2]), inputs[2]], **exactly)


@pytest.mark.parametrize("dim", [0, 1, 2, (0, 2), (0, 1), None])
@pytest.mark.parametrize("reduce", [rl.sum, rl.mean, rl.amax, rl.amin, rl.linalg.vector_norm])
@pytest.mark.parametrize("shape", [(3, 700, 130), (40_000, 2, 3)])
def test_reductions_are_as_precise_as_the_plain_ones(shape, reduce, dim):
    def function(x):
        return reduce(x.abs() + 1, dim=() if dim is None else dim)

    x = large(*shape)
    assert explain(function, x).groups
    assert_close(rl.compile(function)(x).double(), function(x.double()), rtol=5e-7, atol=0)


def test_nan_reaches_an_extreme():
    x = large()
    x[7, 9] = math.nan
    for dim in (0, 1):
        assert warmed(lambda x, dim=dim: (x * 2).amax(dim), x)(x).isnan().sum() == 1


def test_a_sum_equals_itself_wherever_it_is_read():
    def function(x):
        sums = (x * 1.1).sum(-1)
        return (sums == sums.amax(0)).sum(0), (sums.t() == sums.amax(1)).sum(0)

    x = large(90, 100, 17)
    assert all(each.min() >= 1 for each in warmed(function, x)(x))


def test_the_backward_pass_fuses_and_reads_what_was_never_stored():
    def function(x):
        return (x[:, None] - x).square().sum(-1).neg().exp().sum(1)

    x = large(200, 8).requires_grad_()
    compiled, expected = warmed(function, x), rl.autograd.grad(function(x).sum(), x)
    for _ in range(2):
        result = compiled(x)
        assert_close(rl.autograd.grad(result.sum(), x, retain_graph=True), expected)
        assert_close(rl.autograd.grad(result.sum(), x), expected)
    assert not rl._core.keys.modes.keys


def test_a_saved_value_that_is_pending_does_not_see_a_later_write():
    def function(x, w):
        return (x + 1) * w

    x, w = large(), large(seed=1).requires_grad_()
    expected = x + 1
    for write in (lambda: x.zero_(), lambda: x.numpy().fill(0)):
        x.copy_(expected - 1)
        expected, result = x + 1, warmed(function, x, w)(x, w)
        write()
        assert rl.equal(rl.autograd.grad(result.sum(), w)[0], expected)


def test_second_derivatives():
    def function(x):
        return (x * x.sin()).sum(1).square().sum()

    x, found = large(dtype=rl.float64).requires_grad_(), []
    for each in (function, warmed(function, x)):
        (first,) = rl.autograd.grad(each(x), x, create_graph=True)
        found.append(rl.autograd.grad(first.square().sum(), x))
    assert_close(*found)


@pytest.mark.parametrize("share", [lambda x: (x, x.numpy()), lambda x: (rl.from_numpy(a := x.numpy().copy()), a)])
def test_an_array_on_the_same_memory_sees_and_makes_writes_in_order(share):
    x, array = share(rl.ones(300, 400))

    def function():
        before = x * 2 + 1
        array[0, 0] = 5
        x.add_(1)
        return before[0, 0].item(), array[0, 0], (x * 2)[0, 0].item()

    compiled = rl.compile(function)
    for _ in range(3):
        x.fill_(1)
        assert compiled() == (3, 6, 12)


def test_a_function_that_can_reach_no_array_fuses_on_shared_memory():
    array = large().numpy()
    assert len(explain(stencil, rl.from_numpy(array)).groups) == 1
    assert "shares its memory" in str(explain(lambda u: stencil(u) + len(array), rl.from_numpy(array)))


def test_two_tensors_on_one_array():
    def function(a, b):
        a.mul_(2)
        return b + 0

    for _ in range(3):
        array = np.ones(100_000, np.float32)
        assert rl.compile(function)(rl.from_numpy(array), rl.from_numpy(array)).unique().tolist() == [2]


def test_another_thread_finds_a_pending_write():
    def function(x):
        x.mul_(2).add_(1)
        thread = threading.Thread(target=lambda: seen.append(x.sum().item()))
        thread.start(), thread.join()

    seen = []
    warmed(function, rl.ones(100_000))(rl.ones(100_000))
    assert seen == [300_000] * 2


def test_writes_before_an_error_are_made_and_the_error_has_its_line():
    def function(x):
        x.add_(1).mul_(2)
        return (x + 1)[rl.tensor([10**6])]

    for _ in range(3):
        with pytest.raises(IndexError) as caught:
            rl.compile(function)(x := rl.zeros(100_000))
        assert x.unique().tolist() == [2]
        assert "rl.tensor([10**6])" in "".join(traceback.format_tb(caught.tb))


def test_version_checks_fire():
    def function(x):
        y = x.exp()
        return y.add_(1)

    x = large().requires_grad_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        warmed(function, x)(x).sum().backward()


@pytest.mark.parametrize("number", [1e-60, 1e60, math.nan, -0.0, 2**70, True])
def test_odd_numbers(number):
    def function(x):
        return (x + 1) * float(number), x * 2 < number

    assert_close(warmed(function, large())(large()), function(large()), equal_nan=True, rtol=0, atol=0)


def test_a_subclass_and_a_ragged_batch():
    class Marked(rl.Tensor):
        pass

    def function(x):
        return (x * 2 + 1).tanh()

    marked, batch = large().as_subclass(Marked), rl.nested.nested_tensor([large(), large(7, 400)])
    assert type(found := warmed(function, marked)(marked)) is Marked
    assert rl.equal(found, function(marked))
    assert rl.equal(warmed(function, batch)(batch).values(), function(batch).values())


def test_a_long_loop_of_stencils():
    def function(u):
        for _ in range(40):
            u = F.pad(stencil(u), (1, 1, 1, 1)) if _ % 20 == 0 else stencil(u).tanh()
        return u

    assert rl.equal(warmed(function, large(400, 400) / 9)(large(400, 400) / 9), function(large(400, 400) / 9))


@pytest.mark.parametrize(
    "work",
    [
        "(x - x.t()).square().exp().sum(1)",
        "sum(rl.rand(2_000_000) for _ in range(60))",  # Each term is kept while the sum is pending.
    ],
)
def test_memory_stays_bounded(work):
    program = f"""
import rushlight as rl
megabytes = lambda key: int(open("/proc/self/status").read().split(key)[1].split()[0]) / 1024
x, before = rl.ones(8000, 1), megabytes("VmRSS:")
for _ in range(2):
    rl.compile(lambda x: {work})(x)
print(megabytes("VmHWM:") - before)
"""
    assert float(python("-c", program).stdout) < (40 if "exp" in work else 140)


def test_explain_says_why():
    text = str(explain(lambda x: rl.special.bessel_j0((x * 2 + 1) @ x.t())[:2].abs(), large()))
    assert text.splitlines() == [
        "Fused groups: 1",
        "  mul, add -> [300, 400]",
        "Calls that ran alone: 3",
        "  mm: it is neither pointwise nor a reduction",
        "  special_bessel_j0: it has no native loop for these dtypes",
        "  abs: its operands are small",
    ]


def test_an_alias_by_dlpack():
    def function(x):
        alias = rl.from_dlpack(x)
        x.add_(1)
        return alias * 2

    assert [rl.compile(function)(rl.ones(100_000)).max() for _ in range(3)] == [4] * 3


@pytest.mark.parametrize("options", [{}, {"fullgraph": True}])
def test_a_write_to_a_view_with_gaps_whose_base_is_dropped(options):
    def function(x):
        half = (x * 2).chunk(2, 2)[1].tanh_()
        return rl.nn.functional.gelu(half - half.mean(0, keepdim=True))

    def compared(x):
        return (x * 2)[:, :, :1].tanh_() <= x

    x = large(40, 41, 84)
    for each in (function, compared):
        compiled = rl.compile(each, **options)
        assert_close([compiled(x) for _ in range(3)], [each(x)] * 3)
