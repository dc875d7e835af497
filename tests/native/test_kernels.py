"""Every native kernel against its reference, on each instruction set that this machine can run."""

import itertools
import math
from contextlib import contextmanager

import numpy as np
import pytest

import rushlight as rl
from rushlight import _native
from rushlight._backends.schedule import Schedule
from rushlight._core.caches import clear_tables
from rushlight._dispatch.table import all_operators
from rushlight._operators import aten
from rushlight.schema import Kind
from rushlight.testing import assert_close, noncontiguous_like

F = rl.nn.functional
INSTRUCTION_SETS = _native.instruction_sets()[:-1]
FLOATS = [rl.float32, rl.float64]
HALVES = [rl.bfloat16, rl.float16]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -2.5, 1e-8, 30.0, -30.0, 1e4, -1e4, math.inf, -math.inf, math.nan]
TOLERANCES = {rl.float32: 3e-5, rl.float64: 1e-10, rl.float16: 4e-3, rl.bfloat16: 3e-2}


@contextmanager
def kernels(name, draws_normals=False):
    """Libraries round normal numbers differently, so those come from the reference and make the same inputs for all."""
    previous = _native.active_instruction_set()
    _native.activate(name)
    if not draws_normals:
        for kernel in ("normal:float32", "normal:float64"):
            _native.kernels().pop(kernel, None)
    clear_tables()
    try:
        yield
    finally:
        _native.activate(previous)
        clear_tables()


def replaced_by(extension):
    """The kernels that an extension has in place of those of the library that it extends."""
    return {name for name, _ in _native._load(extension).items() - _native._load(extension.rpartition("+")[0]).items()}


@pytest.fixture
def check(monkeypatch):
    """Asserts that `program()` gives the same on every library as on the reference, and that it reaches `kernel`."""
    launched, launch = set(), Schedule.launch

    def spy(schedule, positions, fallback):
        made = launch(schedule, positions, fallback)
        if made:
            launched.update(step.kernel for step in schedule.steps)
        return made

    monkeypatch.setattr(Schedule, "launch", spy)

    def run(program, kernel="", tolerance=None):
        with kernels("reference"):
            rl.manual_seed(0)
            expected = list(program())
        for name in reversed(INSTRUCTION_SETS):
            if "+" in name and not launched & replaced_by(name):
                continue
            launched.clear()
            with kernels(name, draws_normals=kernel == "normal"):
                rl.manual_seed(0)
                for index, (ours, reference) in enumerate(zip(program(), expected, strict=True)):
                    bound = TOLERANCES.get(reference.dtype, 0) if tolerance is None else tolerance
                    label = f"{name}, result {index}: {{}}".format
                    assert_close(ours, reference, rtol=bound, atol=bound, equal_nan=True, check_stride=True, msg=label)
            assert any(each.startswith(kernel) for each in launched), f"{kernel} did not run"

    if not INSTRUCTION_SETS:
        pytest.skip("the native kernels were not built")
    return run


def unaligned(tensor):
    """The same values at an odd address, as in a file whose header has an odd length."""
    memory = rl.empty(tensor.nbytes + 1, dtype=rl.uint8).untyped_storage()[1:]
    return rl.asarray(memory, dtype=rl.uint8).view(tensor.dtype).view(tensor.shape).copy_(tensor)


def layouts(tensor):
    """The same values: unaligned, with gaps, transposed in memory, and with the last stride negative."""
    reverse = list(reversed(range(tensor.ndim)))
    backwards = tensor[..., ::-1].contiguous()[..., ::-1]
    return [
        unaligned(tensor),
        noncontiguous_like(tensor),
        tensor.permute(reverse).contiguous().permute(reverse),
        backwards,
    ]


def poisoned(tensor, values=(math.nan, math.inf, -math.inf)):
    """With one special value in each of the first few rows, at a place that moves."""
    tensor = tensor.clone()
    for row, value in zip(tensor.flatten(0, -2), values, strict=False):
        row[len(row) * 2 // 3] = value
    return tensor


def with_gradients(function, *inputs):
    inputs = [each.detach().requires_grad_() for each in inputs]
    result = function(*inputs)
    return [
        result.detach(),
        *rl.autograd.grad(result, inputs, noncontiguous_like(rl.randn(result.shape).to(result.dtype))),
    ]


@pytest.mark.parametrize("dtype", [*FLOATS, rl.int64], ids=str)
def test_a_broadcast_operand_reaches_every_vector_of_a_row(dtype, check):
    def program():
        for length in (7, 32, 33, 63, 64, 65, 129, 1025):
            rows = rl.randint(-99, 99, (3, length)).to(dtype)
            for shape, stored in itertools.product([(length,), (3, 1), (1,)], [dtype, rl.int16]):
                other = rl.randint(-99, 99, shape).to(stored)
                yield from (rows * other, other < rows, rows.clone().mul_(other))

    check(program, tolerance=0)


def with_expressions():
    """But for the polynomials, which take a step for each degree. test_large_inputs.py has those."""
    found = [each for each in all_operators() if each._traits.scalar_expression and each.schema.kind is Kind.FUNCTIONAL]
    return [each for each in found if each._declared_as is each and "polynomial" not in each._name]


@pytest.mark.parametrize("operator", with_expressions(), ids=str)
def test_a_scalar_expression_agrees_with_its_reference(operator, check):
    arguments, expression = operator.schema.arguments, operator._traits.scalar_expression

    def calls(dtype, choice):
        values = SPECIAL if dtype.is_floating_point else [0, 1, -1, 2, 7, -9, 2**40]
        count = sum(each.type.is_tensor for each in arguments)
        grid = rl.tensor(list(itertools.product(values, repeat=min(count, 3))), dtype=dtype)
        grid = rl.cat([grid, grid.roll(1, 0).nan_to_num(1, 2, 3).clamp(-3, 3)], 1)[:, :count]  # more operands stay tame
        noise = (rl.randn(37, 5, count) * 3).to(dtype)
        for table, number in itertools.product(
            [grid, noise, noise.transpose(0, 1)], [1, 2, 0.5][: 2 + dtype.is_floating_point]
        ):
            columns, call = iter(table.unbind(-1)), {}
            for each in arguments:
                if each.type.is_tensor:
                    column = next(columns)
                    call[each.name] = (
                        column > 0
                        if each.name in ("mask", "condition")
                        else column.flatten()[3]
                        if each.name == "value"
                        else column
                    )
                elif each.type.base in ("Scalar", "float"):
                    call[each.name] = number
                elif each.type.base == "str":
                    call[each.name] = choice
                elif each.default is None:
                    call[each.name] = False
            yield call

    def program():
        for dtype, choice in itertools.product(
            [*FLOATS, *HALVES, rl.int64], expression if isinstance(expression, dict) else [None]
        ):
            for call in calls(dtype, choice):
                try:
                    yield operator(**call)
                except (RuntimeError, ZeroDivisionError):
                    yield rl.tensor(-1)  # refused, as it must then be by every library

    check(program)


def test_the_pointwise_engine_on_sizes_strides_and_mixed_dtypes(check):
    def program():
        for shape in [(1,), (7,), (1025,), (3, 5), (70, 33), (3, 1100), (5, 37, 3), (2, 3, 2, 3, 2), (300, 301)]:
            a, b = rl.randn(shape), rl.randn(shape)
            for left, right in zip(layouts(a), reversed(layouts(b)), strict=True):
                yield from (
                    left + right,
                    left * b[0],
                    left - b[..., :1],
                    left > right,
                    left.double() * right,
                    left.half() * 3,
                )
                yield from (
                    (left * 9).long() + (right > 0),
                    left.bfloat16() + right.bfloat16(),
                    left.clone().mul_(right.double()),
                )
            yield from (each.add_(b).clone() for each in layouts(a.clone()))

    check(program, "value/")


def test_copies_and_conversions(check):
    dtypes = [
        rl.bool,
        rl.uint8,
        rl.uint16,
        rl.uint32,
        rl.int8,
        rl.int16,
        rl.int32,
        rl.int64,
        rl.float16,
        rl.bfloat16,
        *FLOATS,
    ]

    def program():
        for dtype, shape in itertools.product([*dtypes, rl.complex64, rl.complex128], [(3,), (9, 17), (67, 5, 35)]):
            for source in layouts((rl.rand(shape) * 100).to(dtype)):
                yield from (
                    source.contiguous(),
                    rl.cat([source, source], -1),
                    rl.empty(2, *shape, dtype=dtype).copy_(source),
                )
        for source, target in itertools.product(dtypes, repeat=2):
            yield (rl.rand(41) * 120).to(source).to(target)
        halves = rl.arange(-(2**15), 2**15).to(rl.int16)
        for dtype in (rl.float16, rl.bfloat16):
            every = halves.view(dtype).float()
            yield from (every, every.to(dtype), ((every[1:] + every[:-1]) / 2).to(dtype), (every * 1.0003).to(dtype))

    check(program, "copy:", tolerance=0)


@pytest.mark.parametrize(
    ("kernel", "function"),
    [
        ("sum", rl.sum),
        ("mean", rl.mean),
        ("largest", rl.amax),
        ("smallest", rl.amin),
        ("norm", lambda x, dim: aten.linalg_vector_norm(x, 2, dim)),
    ],
)
def test_reductions(kernel, function, check):
    def program():
        for dtype, shape in itertools.product([*FLOATS, *HALVES], [(1, 1, 1), (3, 5, 7), (2, 67, 33), (1, 3, 1100)]):
            x = rl.randn(shape).to(dtype)
            for each, dims in itertools.product(
                [*layouts(x), poisoned(x)], [0, 1, 2, (0, 1), (0, 2), (1, 2), (0, 1, 2)]
            ):
                yield function(each, dims)
        large = rl.rand(70_001, 3) / 100
        yield from (
            function(large, 0),
            function(large, 1),
            function(large, (0, 1)),
            function(large[:1].expand(99, 3), 0),
        )

    check(program, kernel)


def test_long_sums_stay_accurate():
    x = rl.full((4_000_000,), 0.1)
    for total in (x.sum(), x.view(-1, 4).sum(0).sum(), x.mean() * len(x)):
        assert total.item() == pytest.approx(len(x) * float(np.float32(0.1)), rel=1e-6)


@pytest.mark.parametrize("dtype", [*FLOATS, *HALVES], ids=str)
def test_matrix_products(dtype, check):
    sizes = [
        (1, 1, 1),
        (1, 70, 33),
        (3, 19, 1),
        (5, 1, 9),
        (6, 8, 16),
        (7, 13, 17),
        (13, 300, 67),
        (67, 530, 290),
        (101, 7, 1100),
        (8, 777, 300),
        (23, 801, 35),
        (500, 790, 70),
    ]

    def program():
        for rows, depth, columns in sizes:
            a, b, bias = (
                rl.randn(rows, depth).to(dtype) / depth**0.5,
                rl.randn(depth, columns).to(dtype),
                rl.randn(columns).to(dtype),
            )
            yield from (left @ right for left, right in itertools.product(layouts(a), layouts(b)[:3]))
            yield from (
                rl.addmm(bias, a, b, beta=0.5, alpha=-2),
                rl.addmm(a[:, :1], a, b),
                rl.addmm(bias / 0, a, b, beta=0),
            )
            yield from (poisoned(a) @ b, a.expand(3, -1, -1).bmm(rl.stack([b, -b, b * 2])), a.half() @ b.half())
            yield from with_gradients(F.linear, rl.stack([a, -a]), b.t() / columns**0.5, bias)

    check(program, f"matmul:{dtype._name}")


@pytest.mark.parametrize("kernel", ["softmax", "log_softmax"])
def test_softmax(kernel, check):
    def program():
        for dtype, shape, dim in itertools.product(
            [*FLOATS, *HALVES], [(1, 1), (5, 3), (4, 67), (3, 9, 17), (70, 1031)], [0, -1]
        ):
            x = (rl.randn(shape) * 5).to(dtype)
            for each in (*layouts(x)[:3], poisoned(x), x + 1e4, rl.full_like(x, -math.inf)):
                yield from with_gradients(lambda x, dim=dim: getattr(x, kernel)(dim), each)

    check(program, f"{kernel}_backward:bfloat16")


def test_layer_norm(check):
    def program():
        for dtype, shape in itertools.product([*FLOATS, *HALVES], [(1, 1), (5, 7), (4, 67), (3, 9, 17), (90, 1031)]):
            x, weight, bias = rl.randn(shape).to(dtype), rl.randn(shape[-1]).to(dtype), rl.randn(shape[-1]).to(dtype)
            for each in (*layouts(x)[:3], poisoned(x)):
                yield from with_gradients(
                    lambda x, w, b: F.layer_norm(x, w.shape, w, b), each, layouts(weight)[1], bias
                )
            yield from with_gradients(lambda x: F.layer_norm(x, x.shape[-2:]), x)
            yield from with_gradients(lambda x, w: F.rms_norm(x, w.shape, w), poisoned(x), layouts(weight)[1])
            yield from with_gradients(lambda x: F.rms_norm(x, x.shape[-2:], eps=0.1), layouts(x)[2])

    check(program, "layer_norm_backward:bfloat16")


def test_cross_entropy(check):
    def program():
        for dtype, (rows, classes), reduction in itertools.product(
            [*FLOATS, *HALVES], [(1, 1), (5, 3), (9, 67), (70, 1031)], ["mean", "sum", "none"]
        ):
            x, target, weight = (
                (rl.randn(rows, classes) * 5).to(dtype),
                rl.randint(classes, (rows,)),
                rl.rand(classes).to(dtype),
            )
            for each, options in itertools.product(
                [*layouts(x)[:2], poisoned(x)], [{}, {"weight": weight, "ignore_index": 0}]
            ):
                options = {**options, "target": noncontiguous_like(target), "reduction": reduction}
                yield from with_gradients(lambda x, options=options: F.cross_entropy(x, **options), each)

    check(program, "cross_entropy_backward:bfloat16")


def test_attention(check):
    sizes = [(1, 1, 1, 1), (3, 5, 7, 2), (1, 67, 16, 16), (53, 9, 5, 33), (101, 101, 24, 24), (50, 300, 8, 9)]

    def program():
        for dtype, (queries, keys, depth, width) in itertools.product([*FLOATS, *HALVES], sizes):
            q, k, v = (rl.randn(2, 3, *shape).to(dtype) for shape in [(queries, depth), (keys, depth), (keys, width)])
            allowed = rl.rand(2, 1, queries, keys) > 0.3
            allowed[0, 0, 0] = False
            for options in (
                {},
                {"is_causal": True},
                {"attn_mask": allowed},
                {"attn_mask": rl.randn(keys).to(dtype)[None], "scale": 0.3},
                {"attn_mask": rl.randn(queries, keys)},
            ):
                yield from with_gradients(
                    lambda *qkv, options=options: F.scaled_dot_product_attention(*qkv, **options), q, k, v
                )
            yield from with_gradients(F.scaled_dot_product_attention, layouts(q)[1], layouts(k)[2], layouts(v)[3])
            yield from (
                F.scaled_dot_product_attention(poisoned(q, [math.nan]), k, v),
                F.scaled_dot_product_attention(q[0, 0], k[0, 0], poisoned(v)[0, 0]),
            )

    check(program, "attention_backward:bfloat16")


def test_embedding(check):
    def program():
        for dtype, (rows, width, count) in itertools.product(
            [*FLOATS, *HALVES], [(1, 1, 1), (5, 7, 9), (300, 67, 2000)]
        ):
            indices = rl.randint(rows, (count, 2))
            for table in (*layouts(rl.randn(rows, width).to(dtype))[:2], poisoned(rl.randn(rows, width).to(dtype))):
                yield from with_gradients(
                    lambda table, i=indices: F.embedding(i.t().int(), table, padding_idx=0), table
                )

    check(program, "sum_by_index:bfloat16")


def test_adam(check):
    def program():
        for dtype, shape in itertools.product([*FLOATS, rl.bfloat16], [(1, 1), (5, 7), (130, 257)]):
            for parameter in layouts(rl.randn(shape).to(dtype)):
                optimizer = rl.optim.AdamW([parameter], lr=0.1, weight_decay=0.2)
                for step in range(3):
                    parameter.grad = (poisoned if step == 2 else rl.clone)(rl.randn(shape).to(dtype))
                    optimizer.step()
                yield from (parameter, *optimizer.state[parameter].values())

    check(program, "adam:bfloat16")


def test_the_random_stream(check):
    check(lambda: [rl.randint(2**27, (count,)).clone() for count in (1, 622, 1, 2, 1300, 624)], tolerance=0)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_recurrent_cells(check, kind, dtype):
    def program():
        for width in (1, 16, 37):
            layer = getattr(rl.nn, kind)(3, width, bidirectional=True, bias=width > 1, dtype=dtype)
            x = (rl.randn(5, 4, 3, dtype=dtype) * rl.tensor([1, 1, 1, 300]).view(4, 1)).requires_grad_()
            for batch in (x, rl.nn.utils.rnn.pack_padded_sequence(x, [5, 3, 3, 1])):
                output, state = layer(batch)
                results = [output if batch is x else output.data, state[-1]]
                yield from results
                weights = [x, layer.weight_hh_l0, layer.weight_hh_l0_reverse]
                yield from rl.autograd.grad(results, weights, list(map(rl.randn_like, results)), retain_graph=True)

    check(program, f"{kind.lower()}_cell_backward")


@pytest.mark.parametrize("dtype", [*FLOATS, rl.bfloat16], ids=str)
def test_moments_extremes_and_running_sums(check, dtype):
    def program():
        for shape in [(3, 1, 5), (4, 37, 18), (2, 700, 3), (1, 1, 70_000), (3, 2, 600)]:
            for x in layouts(rl.randn(shape, dtype=dtype) + 100):
                for dims in [(0,), (1,), (2,), (0, 2), (1, 2), (0, 1, 2)]:
                    yield from rl.var_mean(x, dims, correction=0)
                ties = poisoned(x.round())
                for dim in range(3):
                    yield from (*ties.max(dim), *ties.min(dim, keepdim=True), ties.argmax(dim), x.cumsum(dim))
                yield from (ties.argmin(), ties[-1].argmax())

    check(program, "centred_sums")


def test_a_variance_survives_a_large_offset_and_an_outlier():
    for dtype, offset in ((rl.float32, 1e4), (rl.float64, 1e12)):
        x = rl.randn(100_000, dtype=dtype, generator=rl.Generator().manual_seed(0)) + offset
        x[0] = 0
        assert x.var().item() == pytest.approx(
            x.numpy().astype(np.longdouble).var(ddof=1), rel=4 * rl.finfo(dtype).eps * 100
        )
        assert rl.full((1000,), 0.1, dtype=dtype).var().item() == 0


@pytest.mark.parametrize("dtype", [*FLOATS, rl.bfloat16], ids=str)
def test_group_norm(check, dtype):
    def program():
        for shape, groups in [((2, 6), 2), ((3, 4, 37), 4), ((2, 6, 5, 4), 1)]:
            for x in layouts(rl.randn(shape, dtype=dtype) + 3)[:3]:
                inputs = [each.detach().requires_grad_() for each in (x, *rl.randn(2, shape[1], dtype=dtype))]
                for affine in (inputs[1:], []):
                    result = F.group_norm(inputs[0], groups, *affine)
                    yield result
                    yield from rl.autograd.grad(result, [inputs[0], *affine], rl.randn_like(result))

    check(program, "group_norm_backward", tolerance=10 * TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_the_mean_beside_a_variance_may_be_infinite(dtype):
    for values in ([math.inf], [1, math.inf], [math.inf, 1]):
        variance, mean = rl.var_mean(rl.tensor(values, dtype=dtype), correction=0)
        assert (math.isnan(variance), mean.item()) == (True, math.inf)


@pytest.mark.parametrize("dtype", [*FLOATS, *HALVES], ids=str)
@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("library", INSTRUCTION_SETS)
def test_a_product_is_exactly_the_same_on_any_number_of_threads(dtype, is_transposed, library):
    """Threads cut it into pieces, whose sizes would take other ways through the kernel."""
    rl.manual_seed(0)
    rows, bias = rl.randn(260, 601, dtype=dtype), rl.randn(715, dtype=dtype)
    weight = rl.randn(715, 601, dtype=dtype).T if is_transposed else rl.randn(601, 715, dtype=dtype)
    threads, results = rl.get_num_threads(), []
    with kernels(library):
        for count in (1, 2, 12):
            rl.set_num_threads(count)
            results.append([rl.addmm(bias, rows[:n], weight, beta=0.3, alpha=1.7) for n in (1, 5, 17, 64, 95, 260)])
        rl.set_num_threads(threads)
    assert all(rl.equal(one, other) for each in results[1:] for one, other in zip(results[0], each, strict=True))
    exact = 0.3 * bias.double() + 1.7 * rows.double() @ weight.double()
    for each in results[0]:
        assert_close(each.double(), exact[: len(each)], rtol=rl.finfo(dtype).eps * 0.51, atol=1e-3)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_a_number_beside_half_precision_means_what_it_does_to_the_reference(dtype, check):
    just_over_a_tie = 1 + rl.finfo(dtype).eps / 2 + 1e-10

    def program():
        x = rl.tensor([0, 0.1, 1, just_over_a_tie, 1 + rl.finfo(dtype).eps, 6e4, math.inf] * 3).to(dtype)
        for number in (0.1, 3, True, just_over_a_tie, 1e-10, 65504, 65519, 7e4, 3.4e38, 1e-50, math.inf, math.nan):
            for function in (x.eq, x.lt, x.mul, x.clamp_max, x.clone().fill_, lambda n, x=x: x.add(x, alpha=n)):
                try:
                    yield function(number)
                except RuntimeError:
                    yield rl.tensor(-1)

    check(program, "predicate", tolerance=0)


def test_integer_products_are_exact(check):
    def program():
        for rows, depth, columns in [(1, 1, 1), (3, 5, 17), (7, 64, 64), (13, 131, 70), (50, 300, 130), (300, 2050, 9)]:
            a, b = (rl.randint(-128, 128, shape, dtype=rl.int8) for shape in [(rows, depth), (depth, columns)])
            yield from (rl._int_mm(left, right) for left, right in itertools.product(layouts(a)[:3], layouts(b)))
            for left, right in itertools.product([-128, 127], repeat=2):
                yield rl._int_mm(rl.full_like(a, left), rl.full_like(b, right))

    check(program, "integer_matmul")


@pytest.mark.parametrize("dtype", [rl.float32, *HALVES], ids=str)
def test_quantized_linear(dtype, check):
    def program():
        for rows, depth, columns in [
            (1, 1, 1),
            (3, 5, 17),
            (1, 576, 200),
            (13, 131, 70),
            (50, 300, 130),
            (300, 2050, 9),
        ]:
            layer = rl.ao.nn.quantized.dynamic.Linear(depth, columns)
            layer.set_weight_bias(rl.randn(columns, depth) / depth**0.5, rl.randn(columns) if rows % 2 else None)
            layer.packed_weight = unaligned(layer.packed_weight)
            x = rl.randn(rows, depth).to(dtype)
            yield from map(layer, (*layouts(x), poisoned(x), x * 0, x * 1e-38, rl.stack([x, -x])))

    check(program, f"quantized_linear:{dtype._name}")
