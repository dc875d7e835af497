"""Each segment operator, on every library of kernels and on the reference, equals a loop of dense operators."""

import itertools
import math

import numpy as np
import pytest

import rushlight as rl
from rushlight import _native
from rushlight._backends import reference
from rushlight.autograd import gradcheck, gradgradcheck
from rushlight.testing import assert_close, noncontiguous_like
from tests.native.test_kernels import TOLERANCES, kernels

aten = rl.ops.aten
FLOATS = [rl.float32, rl.float64]
HALVES = [rl.float16, rl.bfloat16]
LENGTHS = [3, 1, 0, 16, 17, 0, 0, 70, 2, 8, 0]


@pytest.fixture(autouse=True)
def _seeded():
    rl.manual_seed(0)


@pytest.fixture(params=[name for name in _native.instruction_sets() if "+" not in name])
def library(request):
    with kernels(request.param):
        yield request.param


@pytest.fixture
def never_declined(library, monkeypatch):
    """With native kernels, no reference kernel of a segment operator may run."""
    run = reference.run_quietly

    def spy(operator, *arguments):
        assert library == "reference" or "_segment" not in operator._name, f"{operator} ran its reference"
        return run(operator, *arguments)

    monkeypatch.setattr(reference, "run_quietly", spy)


def offsets_of(lengths):
    return rl.tensor([0, *itertools.accumulate(lengths)])


def random(*shape, dtype=rl.float64):
    if dtype.is_floating_point or dtype.is_complex:
        return rl.randn(shape, dtype=rl.complex128 if dtype.is_complex else rl.float64).to(dtype)
    return rl.randint(0, 2 if dtype is rl.bool else 100, shape).to(dtype)


def assert_same(ours, expected):
    for mine, theirs in zip(*([each] if rl.is_tensor(each) else each for each in (ours, expected)), strict=True):
        bound = TOLERANCES.get(theirs.dtype.to_real(), 0)
        assert_close(mine, theirs, rtol=bound, atol=bound, equal_nan=True)
        assert mine.is_contiguous()


def with_gradients(function, *inputs):
    inputs = [each.detach().requires_grad_() for each in inputs]
    result = function(*inputs)
    first = result if rl.is_tensor(result) else result[0]
    upstream = rl.arange(first.numel()).view(first.shape).sin().to(first.dtype)
    return [*([result] if rl.is_tensor(result) else result), *rl.autograd.grad(first, inputs, upstream)]


# Operators down the rows: the segment operator and its last argument, and what it does to one segment.

DOWN_THE_ROWS = {
    "sum": (aten._reduce_segments, "sum", lambda x: x.sum(0, True)),
    "mean": (aten._reduce_segments, "mean", lambda x: x.mean(0, True)),
    "amax": (aten._reduce_segments, "amax", lambda x: x.amax(0, True)),
    "amin": (aten._reduce_segments, "amin", lambda x: x.amin(0, True)),
    "max": (aten._segment_extreme, True, lambda x: x.max(0, True)),
    "min": (aten._segment_extreme, False, lambda x: x.min(0, True)),
    "softmax": (aten._segment_softmax, False, lambda x: x.softmax(0)),
    "log_softmax": (aten._segment_softmax, True, lambda x: x.log_softmax(0)),
    "cumsum": (aten._segment_cumsum, False, lambda x: x.cumsum(0, dtype=x.dtype)),
    "reverse_cumsum": (aten._segment_cumsum, True, lambda x: x[::-1].cumsum(0, dtype=x.dtype)[::-1]),
}
EXTREMES = ["amax", "amin", "max", "min"]


def both_ways(name, lengths):
    """The number of rows, the segment operator and the loop. Extremes get no empty segments."""
    operator, option, dense = DOWN_THE_ROWS[name]
    lengths = [each for each in lengths if each or name not in EXTREMES]
    offsets = offsets_of(lengths)

    def looped(rows):
        results = [dense(each) for each in rows.split(lengths)]
        return rl.cat(results) if rl.is_tensor(results[0]) else [rl.cat(each) for each in zip(*results, strict=True)]

    return sum(lengths), lambda rows: operator(rows, offsets, option), looped


@pytest.mark.parametrize("name", DOWN_THE_ROWS)
def test_values_and_gradients_down_the_rows(name, never_declined):
    total, packed, looped = both_ways(name, LENGTHS)
    for dtype in FLOATS:
        wide = random(total, 600, dtype=dtype)
        cases = [wide, wide[:, 0].clone(), wide[:, 0], wide[:, 5:8], wide[::-1, :37], wide[:, :40:2].view(-1, 4, 5)]
        for rows in [*cases, wide[:1, :20].expand(total, 20), wide[:, :9].T.contiguous().T]:
            assert_same(with_gradients(packed, rows), with_gradients(looped, rows))


@pytest.mark.parametrize("name", DOWN_THE_ROWS)
def test_ties_infinities_and_nan_stay_in_their_segment(name, never_declined):
    total, packed, looped = both_ways(name, [2, 3, 1, 0, 4, 19] * 4)
    choices = rl.tensor([0.0, 1.0, -1.0] * 8 + [math.inf, -math.inf, -math.inf, math.nan])
    for shape in [(total,), (total, 19)]:
        rows = choices[rl.randint(len(choices), shape)]
        assert_same(with_gradients(packed, rows), with_gradients(looped, rows))


@pytest.mark.parametrize("name", DOWN_THE_ROWS)
def test_dtypes_are_those_of_the_dense_operator(name):
    total, packed, looped = both_ways(name, [3, 0, 9, 1])
    for dtype in [*HALVES, rl.bool, rl.uint8, rl.int8, rl.int32, rl.int64, rl.uint64, rl.complex64, rl.complex128]:
        rows = random(total, 3, dtype=dtype)
        try:
            expected = looped(rows)
        except NotImplementedError:
            with pytest.raises(NotImplementedError):
                packed(rows)
            continue
        assert_same(packed(rows), expected)
        if dtype.is_floating_point or dtype.is_complex:
            assert_same(with_gradients(packed, rows), with_gradients(looped, rows))


@pytest.mark.parametrize("name", DOWN_THE_ROWS)
def test_no_segments_no_rows_and_no_columns(name):
    operator, option, _ = DOWN_THE_ROWS[name]
    for shape in [(0,), (0, 3)]:
        results = with_gradients(lambda rows: operator(rows, rl.tensor([0]), option), rl.ones(shape))
        assert {each.shape for each in results} == {shape}
    for lengths, columns in [([2, 1], 0)] + [([0, 0], 3)] * (name not in EXTREMES):
        total, packed, looped = both_ways(name, lengths)
        assert_same(with_gradients(packed, rl.ones(total, columns)), with_gradients(looped, rl.ones(total, columns)))


@pytest.mark.parametrize("name", DOWN_THE_ROWS)
def test_second_derivatives_and_forward_mode_down_the_rows(name):
    total, packed, _ = both_ways(name, [2, 1, 3] if name == "mean" else [2, 0, 1, 3])
    for dtype in [rl.float64] + [rl.complex128] * ("sum" in name or name == "mean"):
        rows = random(total, 2, dtype=dtype).requires_grad_()
        assert gradcheck(packed, (rows,), check_forward_ad=True)
        assert gradgradcheck(packed, (rows,))


@pytest.mark.parametrize("name", EXTREMES)
def test_an_empty_segment_has_no_extreme(name, library):
    operator, option, _ = DOWN_THE_ROWS[name]
    with pytest.raises(IndexError, match="component 2 is empty"):
        operator(rl.ones(4), offsets_of([1, 2, 0, 1, 0]), option)


def test_long_sums_stay_accurate(never_declined):
    offsets = offsets_of([200_000, 3])
    for rows in [rl.full((200_003,), 0.1), rl.full((200_003, 2), 0.1)]:
        assert_close(aten._reduce_segments(rows, offsets, "mean"), rows[:2], rtol=1e-5, atol=0)
        assert_close(aten._segment_cumsum(rows, offsets, False)[-4:-2].flatten()[[0, -1]], rl.tensor([2e4, 0.1]))


def test_a_sum_saves_neither_its_input_nor_its_result():
    leaf = rl.ones(3, requires_grad=True)
    rows = leaf * 1
    sums = aten._reduce_segments(rows, offsets_of([1, 2]), "sum")
    rows.zero_()
    sums.mul_(2).sum().backward()
    assert leaf.grad.tolist() == [2, 2, 2]


@pytest.mark.parametrize("dtype", [rl.bool, rl.bfloat16, rl.float32, rl.int64, rl.complex128], ids=str)
def test_spread(dtype, never_declined):
    wide = random(len(LENGTHS), 80, dtype=dtype)
    for values in [wide, wide[:, 0], wide[::-1, :3], wide[:, ::2], wide[:, :1].expand(-1, 9), wide.view(-1, 8, 10).mT]:
        expected = values.repeat_interleave(rl.tensor(LENGTHS), 0)
        assert_same(aten._segment_spread(values, offsets_of(LENGTHS), sum(LENGTHS)), expected)


@pytest.mark.parametrize("dtype", [rl.float64, rl.complex128], ids=str)
def test_derivatives_of_spread(dtype):
    arguments = random(3, 2, dtype=dtype).requires_grad_(), offsets_of([2, 0, 1]), 3
    assert gradcheck(aten._segment_spread, arguments, check_forward_ad=True)
    assert gradgradcheck(aten._segment_spread, arguments)


BAD_OFFSETS = [[0, 5, 4], [0, -1, 4], [1, 2, 4], [-1, 2, 4], [0, 2, 5], [0, 2, 3], [0, 2**63 - 1, 4], [0, -(2**63), 4]]


@pytest.mark.parametrize("bad", BAD_OFFSETS, ids=str)
def test_bad_offsets_are_refused(bad, library):
    bad, good, rows = rl.tensor(bad), offsets_of([2, 2]), rl.ones(4, 1, 2)
    calls = [(operator, rows, bad, option) for operator, option, _ in DOWN_THE_ROWS.values()]
    calls += [(aten._segment_spread, rows[:2], bad, 4), (aten._segment_softmax_backward, rows, rows, bad, False)]
    for pair in [(bad, good), (good, bad)]:
        calls.append((aten._segment_attention, rows, rows, rows, *pair, 1.0, False))
        calls.append((aten._segment_attention_backward, rows, rows, rows, rows, *pair, 1.0, False))
    for operator, *arguments in calls:
        with pytest.raises(RuntimeError, match="expected offsets"):
            operator(*arguments)


def test_operands_of_the_wrong_form_are_refused():
    offsets, rows, flat = offsets_of([2, 2]), rl.ones(4, 2, 2), rl.ones(4)
    table = rl.zeros(1, 5, dtype=rl.int64)
    for words, operator, *arguments in [
        ("int64 offsets", aten._segment_cumsum, rows, offsets.int(), False),
        ("int64 offsets", aten._segment_cumsum, rows, offsets[:0], False),
        ("int64 offsets", aten._segment_softmax, rows, offsets[None], False),
        ("no dimensions", aten._reduce_segments, flat[0], offsets, "sum"),
        ("'prod'", aten._reduce_segments, flat, offsets, "prod"),
        ("each of 2 components", aten._segment_spread, rows, offsets, 4),
        ("multiple of G", aten._segment_attention, rl.ones(4, 3, 2), rows, rows, offsets, offsets, 1.0, False),
        ("as many components", aten._segment_attention, rows, rows, rows, offsets, offsets[::2], 1.0, False),
        ("same dtype", aten._segment_copy_, flat, flat.double(), table),
        ("1-D `src`", aten._segment_copy_, flat, rows, table),
        ("int64 table", aten._segment_copy_, flat, flat, table[:, :4]),
        ("int64 table", aten._segment_matmul, flat, flat, table, 0),
    ]:
        with pytest.raises((RuntimeError, ValueError), match=words):
            operator(*arguments)


# Tables.


def place(generator, start, shape, may_repeat):
    """A random arrangement of `shape` in memory from `start`: its offset, its strides, and where it ends."""
    strides, step, offset = [0] * len(shape), 1, start
    for dim in generator.permutation(len(shape)) if generator.random() < 0.6 else reversed(range(len(shape))):
        choice = generator.random()
        if may_repeat and choice < 0.1:
            continue
        step += choice > 0.85
        strides[dim] = -step if 0.1 < choice < 0.2 else step
        offset += step * max(shape[dim] - 1, 0) * (strides[dim] < 0)
        step *= shape[dim] or 1
    return offset, strides, start + step


def block(flat, offset, shape, strides):
    return flat.as_strided(shape, strides, offset)


def copy_case(shapes, dtype):
    """A destination, a source, a table, and what the destination should become."""
    generator, table, self_end, src_end = np.random.default_rng(0), [], 1, 1
    for shape in shapes:
        self_offset, self_strides, self_end = place(generator, self_end, shape, False)
        src_offset, src_strides, src_end = place(generator, src_end, shape, True)
        table.append([self_offset, src_offset, *shape, *self_strides, *src_strides])
    self, src, n = random(self_end + 1, dtype=dtype), random(src_end + 1, dtype=dtype), len(shapes[0])
    expected = self.clone()
    for row, shape in zip(table, shapes, strict=True):
        block(expected, row[0], shape, row[2 + n : 2 + 2 * n]).copy_(block(src, row[1], shape, row[2 + 2 * n :]))
    return self, src, rl.tensor(table), expected


@pytest.mark.parametrize("dtype", [rl.uint8, rl.float16, rl.float32, rl.int64, rl.complex128], ids=str)
def test_copy(dtype, never_declined):
    generator = np.random.default_rng(1)
    for n, longest in enumerate([1, 100, 90, 20, 6]):
        self, src, table, expected = copy_case(generator.integers(0, longest, (25, n)).tolist(), dtype)
        assert aten._segment_copy_(self, src, table) is self
        assert self.equal(expected)


def test_copy_in_unusual_cases(library):
    def copied(table, source=None):
        self = rl.arange(4.0)
        return aten._segment_copy_(self, self if source is None else source, rl.tensor(table)).tolist()

    assert copied([[1, 0, 3, 1, 1]]) == [0, 0, 1, 2], "the source is read before it is written"
    assert copied([[0, 3, 2**62, 2, 0, 1, 0, -1]]) == [3, 2, 2, 3], "a dimension that both sides repeat"
    assert copied([[99, -99, 0, 1, 1]], rl.ones(0)) == copied([[99, -99, 0, 1, 1]]) == [0, 1, 2, 3]
    assert copied([[0, 2, *[1] * 9, 2, *[1] * 20]]) == [2, 3, 2, 3], "more dimensions than native kernels take"
    assert aten._segment_copy_(rl.ones(2), rl.zeros(2), rl.zeros(0, 5, dtype=rl.int64)).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ([4, 0, 1, 3, 0, 1, 0, 1], "outside the 6 elements of `self`"),
        ([0, 6, 1, 3, 0, 1, 0, 1], "outside the 8 elements of `src`"),
        ([1, 0, 1, 3, 0, -1, 0, 1], "outside"),
        ([-1, 0, 1, 1, 0, 0, 0, 0], "outside"),
        ([0, 0, 1, 5, 0, 1, 0, 2**62], "outside"),
        ([0, 0, 2, 2, 1, 2, 2**63 - 1, -(2**63)], "outside"),
        ([0, 0, 0, -1, 1, 1, 1, 1], "negative size"),
        ([0, 0, 1, 2, 1, 0, 1, 1], "single memory location"),
        ([0, 0, 3, 3, 1, 1, 1, 1], "single memory location"),
    ],
    ids=str,
)
def test_a_bad_block_is_refused_before_any_is_copied(row, words, library):
    self = rl.zeros(6)
    with pytest.raises(RuntimeError, match=f"row 1 of the table .*{words}"):
        aten._segment_copy_(self, rl.ones(8), rl.tensor([[0, 0, 2, 3, 3, 1, 3, 1], row]))
    assert not self.any()


def matmul_case(sizes, dtype):
    """The arguments, with the table's rows shuffled, and the result."""
    generator, table, left_end, right_end, size = np.random.default_rng(0), [], 1, 1, 0
    for m, k, n in sizes:
        left_offset, left_strides, left_end = place(generator, left_end, (m, k), True)
        right_offset, right_strides, right_end = place(generator, right_end, (k, n), True)
        table.append([m, k, n, left_offset, *left_strides, right_offset, *right_strides, size])
        size += m * n
    left, right = random(left_end, dtype=dtype), random(right_end, dtype=dtype)
    products = [block(left, row[3], row[:2], row[4:6]) @ block(right, row[6], row[1:3], row[7:9]) for row in table]
    return (left, right, rl.tensor(table)[rl.randperm(len(table))], size), rl.cat([each.flatten() for each in products])


PRODUCTS = [*itertools.product([0, 1, 5, 7, 25], [0, 1, 32], [0, 1, 16, 21, 80]), (130, 40, 300), (3, 300, 32)]


@pytest.mark.parametrize("dtype", [*FLOATS, rl.bfloat16], ids=str)
def test_matmul(dtype, never_declined):
    arguments, expected = matmul_case(PRODUCTS, dtype)
    assert_same(aten._segment_matmul(*arguments), expected)


@pytest.mark.parametrize("dtype", [rl.int8, rl.int64, rl.complex64], ids=str)
def test_matmul_in_other_dtypes(dtype):
    arguments, expected = matmul_case([(2, 3, 4), (1, 0, 2), (2, 3, 4), (5, 1, 1)], dtype)
    assert_same(aten._segment_matmul(*arguments), expected)


def test_matmul_of_nothing():
    nothing, table = rl.ones(0), rl.tensor([[2, 0, 1, 0, 0, 0, 0, 0, 0, 0]])
    assert aten._segment_matmul(nothing, nothing, table, 2).tolist() == [0, 0]
    assert aten._segment_matmul(nothing, nothing, table[:0], 0).tolist() == []


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ([2, 2, 2, 1, 2, 1, 0, 2, 1, 4], "outside the 4 elements of `left`"),
        ([2, 2, 2, 0, 2, 1, 0, 2, -1, 4], "outside the 4 elements of `right`"),
        ([-2, 2, -2, 0, 0, 0, 0, 0, 0, 4], "negative size"),
        ([2, 2, 2, 0, 2, 1, 0, 2, 1, 0], "overlaps"),
        ([2, 2, 2, 0, 2, 1, 0, 2, 1, 5], "gap"),
        ([2, 2, 1, 0, 2, 1, 0, 2, 1, 4], "fill 8 elements"),
        ([2**62 + 1, 1, 4, 0, 0, 0, 0, 0, 0, 4], "fill 8 elements"),
    ],
    ids=str,
)
def test_a_bad_product_is_refused(row, words, library):
    with pytest.raises(RuntimeError, match=words):
        aten._segment_matmul(rl.ones(4), rl.ones(4), rl.tensor([[2, 2, 2, 0, 2, 1, 0, 2, 1, 0], row]), 8)


# Attention.

QUERIES, KEYS = [3, 0, 17, 4, 1, 100, 49, 16, 0, 3], [3, 2, 17, 0, 70, 100, 5, 300, 0, 3]


def attention_both_ways(queries, keys, is_causal):
    def looped(*inputs):
        pieces = [each.transpose(0, 1).split(n, 1) for each, n in zip(inputs, (queries, keys, keys), strict=True)]
        attend = rl.nn.functional.scaled_dot_product_attention
        outputs = [attend(*each, is_causal=is_causal, scale=0.3, enable_gqa=True) for each in zip(*pieces, strict=True)]
        return rl.cat(outputs, 1).transpose(0, 1)

    offsets = offsets_of(queries), offsets_of(keys)
    return lambda *inputs: aten._segment_attention(*inputs, *offsets, 0.3, is_causal), looped


def attention_inputs(queries, keys, heads, key_heads, features, value_features, dtype):
    """Keys and values are chunks of one wide row, and the queries have their heads outermost."""
    wide = random(sum(keys), key_heads, features + value_features, dtype=dtype)
    return random(heads, sum(queries), features, dtype=dtype).transpose(0, 1), *wide.split(
        [features, value_features], 2
    )


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("sizes", [(2, 2, 32, 32), (4, 2, 5, 19), (3, 1, 16, 80), (1, 1, 1, 1)], ids=str)
def test_attention(sizes, is_causal, never_declined):
    packed, looped = attention_both_ways(QUERIES, KEYS, is_causal)
    for dtype in FLOATS:
        inputs = attention_inputs(QUERIES, KEYS, *sizes, dtype)
        assert_same(with_gradients(packed, *inputs), with_gradients(looped, *inputs))


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_attention_in_half_precision_and_with_gaps(dtype, never_declined):
    packed, looped = attention_both_ways([3, 9], [4, 9], True)
    inputs = [noncontiguous_like(each) for each in attention_inputs([3, 9], [4, 9], 4, 2, 8, 8, dtype)]
    expected = with_gradients(looped, *(each.float() for each in inputs))
    assert_same(with_gradients(packed, *inputs), [each.to(dtype) for each in expected])


def test_attention_keeps_nan_in_its_segment(never_declined):
    packed, _ = attention_both_ways([3, 5, 3], [3, 5, 3], False)
    inputs = [random(11, 2, 16) for _ in range(3)]
    for each in inputs:
        each[3:8] = math.nan
    for result in with_gradients(packed, *inputs):
        assert result.isnan().flatten(1).any(1).tolist() == [False] * 3 + [True] * 5 + [False] * 3


@pytest.mark.parametrize(("queries", "keys"), [([], []), ([0, 0], [1, 2]), ([1, 2], [0, 0])], ids=str)
def test_attention_without_queries_or_keys_is_zero(queries, keys):
    packed, _ = attention_both_ways(queries, keys, False)
    inputs = attention_inputs(queries, keys, 4, 2, 3, 5, rl.float32)
    expected = [rl.zeros(sum(queries), 4, 5), *(rl.zeros(each.shape) for each in inputs)]
    assert_same(with_gradients(packed, *inputs), expected)


def test_second_derivatives_and_forward_mode_of_attention():
    queries, keys = [2, 0, 1, 2], [2, 1, 0, 2]
    packed, _ = attention_both_ways(queries, keys, True)
    inputs = [each.detach().requires_grad_() for each in attention_inputs(queries, keys, 2, 1, 2, 1, rl.float64)]
    assert gradcheck(packed, inputs, check_forward_ad=True)
    assert gradgradcheck(packed, inputs)


def test_results_do_not_depend_on_the_number_of_threads():
    def program():
        rl.manual_seed(0)
        attend, _ = attention_both_ways(QUERIES, KEYS, True)
        yield from with_gradients(attend, *attention_inputs(QUERIES, KEYS, 4, 2, 16, 16, rl.float32))
        for name, (lengths, columns) in itertools.product(DOWN_THE_ROWS, [([5, 900, 0], 200), ([1, 0, 9] * 900, 1)]):
            total, packed, _ = both_ways(name, lengths)
            yield from with_gradients(packed, rl.randn(total, columns))
        yield aten._segment_matmul(*matmul_case(PRODUCTS, rl.float32)[0])
        for shapes in [[(200_000,), (3,)], [(300, 301)] * 4, [(2, 3, 30_000), (1, 1, 1), (70, 40, 50)]]:
            yield aten._segment_copy_(*copy_case(shapes, rl.float32)[:3])

    results, before = [], rl.get_num_threads()
    try:
        for threads in (1, 3):
            rl.set_num_threads(threads)
            results.append(list(program()))
    finally:
        rl.set_num_threads(before)
    assert_close(*results, rtol=0, atol=0, equal_nan=True)
