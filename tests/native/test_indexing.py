"""The native kernels that index, sort and draw, against their references."""

import itertools
import math

import pytest

import rushlight as rl
from tests.native import test_kernels
from tests.native.test_kernels import FLOATS, SPECIAL, layouts

F = rl.nn.functional
check = test_kernels.check

EVERY_SIZE = [rl.bool, rl.bfloat16, rl.float32, rl.int64, rl.complex128]
ADDED = [*FLOATS, rl.int64]


def whole(*shape, dtype=rl.float32):
    """Small whole numbers, whose sums are exact."""
    return rl.randint(-9, 10, shape).to(dtype)


@pytest.fixture(params=[1, 3])
def threads(request):
    previous = rl.get_num_threads()
    rl.set_num_threads(request.param)
    yield
    rl.set_num_threads(previous)


def test_bernoulli_draws_the_same_stream(check):
    def program():
        for dtype, size in itertools.product([rl.bool, rl.float16, rl.bfloat16, rl.int32, *FLOATS], [1, 311, 2500]):
            rl.rand(1)  # so that pairs of words straddle a refill
            yield rl.empty(size, dtype=dtype).bernoulli_(0.3)
        for tensor, p in itertools.product(layouts(rl.zeros(5, 7, 3)), [0, 0.5, 1]):
            yield tensor.bernoulli_(p).clone()
        yield rl.get_rng_state()

    check(program, "bernoulli", tolerance=0)


def test_uniform_draws_the_same_stream(check):
    def program():
        generator = rl.Generator().manual_seed(5)
        for size in (1, 17, 624, 3001):
            yield from (rl.rand(size, dtype=dtype) for dtype in FLOATS)
            yield rl.empty(size).uniform_(-0.3, 1.7, generator=generator)
            yield rl.empty(size).uniform_(1, 1 + 2**-22)  # many are rounded up to the bound
        yield from (tensor.uniform_() for tensor in layouts(rl.zeros(5, 7, 3)))
        yield from (rl.get_rng_state(), generator.get_state())

    check(program, "uniform", tolerance=0)


@pytest.mark.parametrize(("dtype", "tolerance"), [(rl.float32, 2e-6), (rl.float64, 4e-15)], ids=["single", "double"])
def test_normal_draws_the_same_stream(check, dtype, tolerance):
    def program():
        for size in (15, 16, 17, 48, 513, 20011):
            yield rl.randn(size, dtype=dtype)
            yield rl.empty(size, dtype=dtype).normal_(2, 0.5)
        yield rl.rand(9, dtype=dtype)

    check(program, "normal", tolerance)


@pytest.mark.parametrize(
    ("method", "numbers"),
    [
        ("bernoulli_", [1.5]),
        ("bernoulli_", [math.nan]),
        ("uniform_", [2, 1]),
        ("uniform_", [-3e38, 3e38]),
        ("uniform_", [0, math.inf]),
        ("normal_", [0, -1]),
    ],
)
def test_a_refused_draw_changes_nothing(method, numbers):
    tensor, state = rl.zeros(40), rl.get_rng_state()
    with pytest.raises(RuntimeError):
        getattr(tensor, method)(*numbers)
    assert not tensor.any()
    assert rl.equal(state, rl.get_rng_state())


def test_whole_slices(check):
    def program():
        for dtype, dim in itertools.product([*EVERY_SIZE, rl.float64], range(3)):
            for table in layouts(whole(4, 5, 19, dtype=dtype)):
                index = rl.randint(4, (14,), dtype=rl.int32)[::2]
                yield (picked := table.index_select(dim, index))
                yield table.index_copy_(dim, rl.tensor([3, 0]), picked.narrow(dim, 0, 2)).clone()
                if dtype in ADDED:
                    yield table.index_add_(dim, index, picked, alpha=-2)

    check(program, "scatter_add", tolerance=0)


def test_gather_and_scatter(check):
    def program():
        for dtype, dim in itertools.product(EVERY_SIZE, range(3)):
            for table, source in zip(*(layouts(whole(4, 5, 19, dtype=dtype)) for _ in range(2)), strict=True):
                line = rl.randint(4, [3 if axis == dim else 1 for axis in range(3)])
                for index in (rl.randint(4, (4, 5, 19)), rl.randint(4, (3, 2, 7)), line.expand(3, 3, 3)):
                    yield table.gather(dim, index)
                    yield table.scatter_add_(dim, index, source).clone()
                    yield table.scatter(dim, index, 1)
                    yield table.scatter_(dim, index, source).clone()

    check(program, "scatter:", tolerance=0)


def test_indexing_by_tensors(check):
    def program():
        a, b, all_of = rl.randint(-4, 4, (6, 1)), rl.randint(-4, 4, (3,), dtype=rl.int32), slice(None)
        subscripts = [(a,), (a, b), (all_of, b), (a, all_of, b), (all_of, all_of, a), (b, b, a), (b[:0],)]
        for dtype, subscript in itertools.product([rl.bfloat16, rl.float32, rl.int64], subscripts):
            indices = [None if each is all_of else each for each in subscript]
            for table in layouts(whole(4, 5, 19, dtype=dtype)):
                yield (picked := table[subscript])
                for values in (picked + 1, whole(picked.shape[-1], dtype=dtype), whole(dtype=dtype)):
                    yield rl.ops.aten.index_put_(table, indices, values, True).clone()
                table[subscript] = 5
                yield table
            yield whole(19, dtype=dtype).expand(4, 5, 19)[subscript]

    check(program, "joint_index", tolerance=0)


def test_large_sums_are_split_without_changing_their_order(check, threads):
    def program():
        for rows, outers in [(200, 1), (3, 1), (70, 7)]:
            index, source = rl.randint(rows, (1500 // outers,)), rl.rand(outers, 1500 // outers, 101)
            yield (total := rl.zeros(outers, rows, 101).index_add_(1, index, source))
            yield total.index_select(1, index)
            yield total.scatter_add(1, rl.randint(rows, source.shape), source)
        tokens = rl.randint(300, (30, 50))
        table = rl.rand(300, 101, requires_grad=True)
        yield from rl.autograd.grad(F.embedding(tokens, table, padding_idx=7), table, rl.rand(30, 50, 101))

    check(program, "sum_by_index", tolerance=0)


@pytest.mark.parametrize("stray", [5, -6, 2**62, -(2**63)])
def test_a_stray_index_is_refused_before_anything_is_written(stray):
    table, index, ones = rl.zeros(5, 3), rl.tensor([0, 1, stray]), rl.ones(3, 3)
    for attempt in (
        lambda: table[index],
        lambda: table.index_select(0, index),
        lambda: table.gather(0, index[None]),
        lambda: table.index_add_(0, index, ones),
        lambda: table.scatter_(0, index[None], ones),
        lambda: table.index_put_((index,), ones),
        lambda: table.index_put_((rl.tensor(0), index), ones[0], accumulate=True),
    ):
        with pytest.raises((IndexError, RuntimeError), match="out of bounds"):
            attempt()
    assert not table.any()


def test_an_index_that_the_writes_change_is_read_first():
    index = rl.tensor([1, 2, 0, 3])
    assert index.scatter_(0, index, rl.full((4,), 10**12)).tolist() == [10**12] * 4


def rows_to_sort(length, dtype):
    """Scattered, with many ties, rising, falling, all equal, and with extremes."""
    noise, rising = rl.rand(length, dtype=rl.float64) - 0.5, rl.arange(length)
    if dtype.is_floating_point:
        extremes = rl.tensor([*SPECIAL, -math.nan], dtype=dtype)
    else:
        extremes = rl.tensor([rl.iinfo(dtype).min, 0, 1, rl.iinfo(dtype).max], dtype=dtype)
    rows = [
        noise * noise * noise * 1e9,
        whole(length),
        rising,
        -rising,
        rising * 0,
        extremes[rl.randint(len(extremes), (length,))],
    ]
    return rl.stack([(row if dtype.itemsize > 2 else row.clamp(-99, 99)).to(dtype) for row in rows])


@pytest.mark.parametrize("dtype", [*FLOATS, rl.bfloat16, rl.int8, rl.int32, rl.int64], ids=str)
def test_sort_and_topk(check, dtype):
    def program():
        for length, descending in itertools.product([1, 7, 33, 65, 150, 3001], [False, True]):
            rows = rows_to_sort(length, dtype)
            yield from rows.sort(descending=descending)
            for k in {1, min(5, length), length // 3, length}:
                yield from rows.topk(k, largest=descending)
        for tensor, dim in itertools.product(layouts(whole(4, 5, 19, dtype=dtype)), range(3)):
            yield from (*tensor.sort(dim=dim, stable=True), *tensor.topk(3, dim))

    check(program, "sort", tolerance=0)


def test_a_long_row_is_shared_among_threads(check, threads):
    def program():
        for row in rows_to_sort(80001, rl.float32)[:2]:
            yield from (*row.sort(), *row.topk(35000))

    check(program, "sort", tolerance=0)
