"""Native convolution and pooling against their references."""

import itertools
import math
import random

import pytest

import rushlight as rl
from rushlight._operators import aten
from tests.native import test_kernels
from tests.native.test_kernels import FLOATS, layouts, with_gradients

F = rl.nn.functional
check = test_kernels.check


def channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1)


def convolve(shape, filters, kernel, dtype=rl.float32, arrange=rl.clone, transposed=False, groups=1, **options):
    """The result and its three gradients, scaled so that rounding errors are of one size whatever the sums' lengths."""
    taken, given = (filters, shape[1]) if transposed else (shape[1], filters)
    function = getattr(F, f"conv{'_transpose' * transposed}{len(kernel)}d")
    operands = arrange(rl.randn(shape).to(dtype)), arrange(rl.randn(given, taken // groups, *kernel).to(dtype))
    operands = [each.detach().requires_grad_() for each in (*operands, rl.randn(filters).to(dtype))]
    result = function(*operands, groups=groups, **options)
    gradients = rl.autograd.grad(result, operands, arrange(rl.randn(result.shape).to(dtype)))
    return [
        result.detach() / math.sqrt(operands[1].numel() / filters),
        *(each / each.abs().max().clamp(min=1) for each in gradients),
    ]


CONVOLUTIONS = {
    "plain": ((2, 32, 9, 9), 64, (3, 3), {"padding": 1}),
    "odd_channels": ((1, 83, 5, 4), 277, (3, 3), {"padding": 1}),
    "one_channel": ((5, 1, 28, 28), 32, (3, 3), {}),
    "stem": ((2, 3, 33, 40), 24, (7, 7), {"stride": 2, "padding": 3}),
    "few_filters": ((2, 20, 11, 75), 3, (3, 5), {"padding": (1, 2)}),
    "pointwise": ((3, 300, 7, 7), 48, (1, 1), {}),
    "pointwise_strided": ((2, 16, 9, 8), 16, (1, 1), {"stride": 2}),
    "grouped": ((2, 36, 8, 19), 12, (3, 3), {"groups": 3, "padding": 2, "dilation": 2}),
    "depthwise": ((2, 48, 30, 31), 48, (3, 3), {"groups": 48, "padding": 1}),
    "depthwise_strided": ((3, 21, 9, 10), 21, (5, 5), {"groups": 21, "padding": 2, "stride": 2}),
    "depthwise_wide": ((1, 288, 4, 4), 288, (3, 3), {"groups": 288, "padding": 1}),
    "blur": ((2, 3, 40, 70), 3, (5, 5), {"groups": 3, "padding": 2}),
    "narrow_groups": ((1, 140, 3, 150), 10, (3, 3), {"groups": 2, "padding": 1}),
    "transposed": ((2, 32, 6, 37), 3, (4, 4), {"transposed": True, "stride": 2, "padding": 1}),
    "long": ((1, 5, 5000), 17, (4,), {"dilation": 300, "padding": 100}),
    "long_kernel": ((1, 1, 2500), 1, (700,), {"padding": 30}),
    "volume": ((2, 4, 13, 14, 15), 8, (3, 2, 3), {"padding": 1, "stride": (1, 2, 1)}),
}


@pytest.mark.parametrize("case", CONVOLUTIONS.values(), ids=CONVOLUTIONS)
def test_convolutions_that_users_bring(check, case):
    *shapes, options = case

    def program():
        yield from convolve(*shapes, **options)
        yield from convolve(*shapes, arrange=channels_last, **options)
        yield from convolve(*shapes, rl.float64, **options)
        yield from convolve(*shapes, rl.bfloat16, **options)
        yield from convolve(*shapes, rl.float16, channels_last, **options)

    check(program, "convolution_weight:bfloat16")


def test_convolutions_of_any_geometry(check):
    def program():
        draw = random.Random(0)
        for _ in range(40):
            rank, groups, transposed = draw.randint(1, 3), draw.choice([1, 1, 2, 5]), draw.random() < 0.5
            kernel, stride, dilation, padding = ([draw.randint(low, 4) for _ in range(rank)] for low in (1, 1, 1, 0))
            options = {"stride": stride, "dilation": dilation, "padding": padding}
            spare = [(size - 1) * step - 2 * pad for size, step, pad in zip(kernel, dilation, padding, strict=True)]
            sizes = [max(-each if transposed else each, 0) + draw.randint(1, 6 // rank + 2) for each in spare]
            sizes[-1] += draw.choice([0, 40 // rank])
            if transposed:
                options["output_padding"] = [draw.randrange(max(pair)) for pair in zip(stride, dilation, strict=True)]
            channels, filters = (groups * draw.choice([1, 1, 3, 9]) for _ in range(2))
            arrange = draw.choice([rl.clone, channels_last])
            yield from convolve(
                (2, channels, *sizes), filters, kernel, rl.float64, arrange, transposed, groups, **options
            )

    check(program, "convolution_image")


def test_convolutions_of_any_layout_and_precision(check):
    def program():
        for index, groups in itertools.product(range(4), (1, 18)):
            yield from convolve(
                (2, 18, 5, 17), 18, (2, 3), arrange=lambda x, index=index: layouts(x)[index], groups=groups
            )
        yield from convolve((2, 4, 5, 6), 5, (3, 3), rl.bfloat16, padding=1)
        yield from with_gradients(
            F.conv2d, rl.randn(1, 16, 1, 5).expand(2, 16, 4, 5), rl.randn(1, 1, 2, 2).expand(16, 16, 2, 2)
        )

    check(program, "convolution_responses")


def test_a_nan_reaches_only_what_depends_on_it(check):
    def program():
        for filters, groups in (2, 1), (17, 1), (4, 4):
            image = rl.randn(2, 4, 6, 41)
            image[0, 1, 0, 40], image[1, 2, 5, 0] = math.nan, math.inf
            yield from with_gradients(
                lambda x, w, groups=groups: F.conv2d(x, w, padding=1, groups=groups),
                image,
                rl.randn(filters, 4 // groups, 3, 3),
            )

    check(program, "convolution")


def test_the_number_of_threads_changes_nothing():
    def results(threads):
        rl.set_num_threads(threads)
        rl.manual_seed(0)
        names = "plain", "one_channel", "stem", "depthwise", "blur", "few_filters"
        return [each for *shapes, options in map(CONVOLUTIONS.get, names) for each in convolve(*shapes, **options)]

    previous = rl.get_num_threads()
    try:
        assert all(map(rl.equal, results(1), results(3)))
    finally:
        rl.set_num_threads(previous)


def test_long_sums_are_accurate():
    image = rl.full((1, 1, 1000, 1000), 0.1)
    for filters in 1, 16:
        weight = rl.ones(filters, 1, 1, 1, requires_grad=True)
        F.conv2d(image, weight).sum().backward()
        assert weight.grad[0].item() == pytest.approx(1e5, rel=3e-5)
    assert F.avg_pool2d(image, 500)[0, 0, 0, 0].item() == pytest.approx(0.1, rel=3e-5)


def test_shapes_that_disagree_never_reach_a_kernel():
    geometry = (1,), (0,), (1,), False, (0,), 1
    with pytest.raises(RuntimeError):
        aten._convolution_input_backward(rl.ones(1, 4, 3), rl.ones(2, 5, 1), (1, 5, 3), *geometry)
    with pytest.raises((RuntimeError, IndexError)):
        aten._max_pool_backward(rl.ones(1, 2), rl.tensor([[0, 4]]), (4,))


POOLS = {
    "halving": ((3, 32, 50, 52), (2, 2, 0)),
    "overlapping": ((2, 21, 61, 47), (3, 2, 1)),
    "sliding": ((1, 3, 9, 40), (5, 1, 2)),
    "skipping": ((2, 16, 11, 7), (2, 3, 1)),
    "line": ((2, 5, 5000), (4, 3, 2)),
    "volume": ((2, 17, 5, 6, 7), (3, 2, 1)),
}


@pytest.mark.parametrize(("shape", "windows"), POOLS.values(), ids=POOLS)
def test_max_pooling(check, shape, windows):
    pool = getattr(F, f"max_pool{len(shape) - 2}d")

    def program():
        odd = rl.tensor([-math.inf] * 12 + [0.0] * 4 + [1.0, 1.0, math.inf, math.nan])
        image = odd[rl.randint(len(odd), shape)]
        for each, dilation in (
            (image, 1),
            (channels_last(image), 2),
            (image[0, ..., ::-1].double(), 1),
            (image[:1].half(), 1),
        ):
            yield from pool(each, *windows, dilation, ceil_mode=True, return_indices=True)
            yield pool(each, *windows, dilation)
            yield from with_gradients(lambda x, dilation=dilation: pool(x, *windows, dilation), each)

    check(program, "max_pool_backward")


@pytest.mark.parametrize(("shape", "windows"), POOLS.values(), ids=POOLS)
def test_average_pooling(check, shape, windows):
    pool = getattr(F, f"avg_pool{len(shape) - 2}d")

    def program():
        image = rl.randn(shape)
        yield from with_gradients(lambda x: pool(x, *windows, ceil_mode=True), image)
        yield from with_gradients(lambda x: pool(x, *windows, count_include_pad=False), channels_last(image))
        yield from with_gradients(lambda x: pool(x, *windows, True, False), image[0, ..., ::-1].double())
        if len(shape) > 3:
            yield from with_gradients(lambda x: pool(x, *windows, divisor_override=-3), image[:1])

    check(program, "avg_pool_backward")


@pytest.mark.parametrize(
    ("pool", "kernel"), [(F.adaptive_avg_pool2d, "avg_pool"), (F.adaptive_max_pool2d, "max_pool")], ids=["avg", "max"]
)
def test_adaptive_windows_that_tile_the_input(check, pool, kernel):
    def program():
        for dtype, size in itertools.product(FLOATS, [(1, 3), (6, 9), (2, 1)]):
            yield from with_gradients(lambda x, size=size: pool(x, size), rl.randn(2, 5, 6, 9, dtype=dtype))

    check(program, kernel + ":")
