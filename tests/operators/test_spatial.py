"""Convolution, pooling, resizing and padding, beyond PyTorch's samples."""

import functools
import itertools
import math
import pickle
import tracemalloc

import pytest

import rushlight as rl
from rushlight._operators.spatial import convolution
from tests.native.test_kernels import kernels
from tests.support.oracle import agree, both_refuse, compare

F = rl.nn.functional


def noise(torch, *shape):
    return torch.rand(shape, dtype=torch.float64) * 2 - 1


def with_gradients(torch, function, *shapes):
    """The result on random operands, and their gradients."""
    operands = [noise(torch, *shape).requires_grad_() for shape in shapes]
    result = function(*operands)
    values = result[0] if isinstance(result, tuple) else result
    return result, torch.autograd.grad(values, operands, noise(torch, *values.shape))


def check(name, shapes, *args, run=agree, **kwargs):
    def program(torch):
        function = getattr(torch.nn.functional, name)
        return with_gradients(torch, lambda *operands: function(*operands, *args, **kwargs), *shapes)

    run(program)


@pytest.fixture
def composites():
    with kernels("reference"):
        yield


@pytest.mark.usefixtures("composites")
@pytest.mark.parametrize("block", [1, 100, 700, 3000])
def test_convolution_is_the_same_however_it_is_cut_into_blocks(block, monkeypatch):
    monkeypatch.setattr(convolution, "_BLOCK_ELEMENTS", block)
    check("conv2d", [(3, 4, 6, 5), (6, 2, 3, 2), (6,)], (2, 1), (5, 1), (1, 2), 2)
    check("conv_transpose2d", [(3, 4, 3, 4), (4, 3, 3, 2), (6,)], (2, 1), (1, 0), (1, 2), 2, (1, 3))
    check("conv_transpose3d", [(2, 2, 3, 2), (2, 1, 2, 3, 2), (1,)], 2, 1, 1)


@pytest.mark.usefixtures("composites")
def test_scratch_memory_of_convolution_is_bounded():
    image, weight = rl.ones(1, 1, 400, 400), rl.ones(1, 1, 15, 15)  # all its patches together are 134 MB
    tracemalloc.start()
    try:
        result = F.conv2d(image, weight)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20e6
    assert (result == 225).all()


CALLS = {
    "conv2d": lambda F, x: F.conv2d(x, x.detach()[:, :, :2, :2].contiguous(), padding="same"),
    "conv_transpose2d": lambda F, x: F.conv_transpose2d(x, x.new_ones(4, 2, 2, 2), stride=2),
    "max_pool2d": lambda F, x: F.max_pool2d(x, 2, return_indices=True),
    "avg_pool2d": lambda F, x: F.avg_pool2d(x, 3, None, 1),
    "adaptive_avg_pool2d": lambda F, x: F.adaptive_avg_pool2d(x, (3, None)),
    "adaptive_max_pool2d": lambda F, x: F.adaptive_max_pool2d(x, 3),
    "interpolate": lambda F, x: F.interpolate(x, scale_factor=1.5, mode="bicubic"),
    "reflect": lambda F, x: F.pad(x, (1, 2, -1, 1), "reflect"),
    "replicate": lambda F, x: F.pad(x, (1, 2, 0, 1), "replicate"),
    "circular": lambda F, x: F.pad(x, (1, 2, 0, 1), "circular"),
    "pixel_shuffle": lambda F, x: F.pixel_shuffle(x, 2),
    "pixel_unshuffle": lambda F, x: F.pixel_unshuffle(x, 2),
    "fold": lambda F, x: F.fold(F.unfold(x, 2, padding=1), (6, 4), 2, padding=1),
    "grid_sample": lambda F, x: F.grid_sample(x, x[..., :2], align_corners=False),
}


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_kind_of_layout(call):
    def on(make):
        return lambda torch: call(torch.nn.functional, make(torch, noise(torch, 2, 4, 6, 4)))

    agree(on(lambda torch, x: x), strides=True)
    agree(on(lambda torch, x: x.contiguous(memory_format=torch.channels_last)), strides=True)
    agree(on(lambda torch, x: x[:, :, ::-1, ::-1] if torch is rl else x.flip(2, 3)))

    def shapes(torch):
        result = on(lambda torch, x: x.to("meta"))(torch)
        return [(each.shape, each.device.type) for each in (result if isinstance(result, tuple) else [result])]

    agree(shapes)


@pytest.mark.parametrize("name", [name for name in CALLS if not name.startswith(("conv2d", "pixel"))])
def test_an_empty_batch(name):
    agree(lambda torch: with_gradients(torch, lambda x: CALLS[name](torch.nn.functional, x), (0, 4, 6, 4)))


def test_shuffling_an_empty_batch_gives_the_shape_that_any_batch_would():
    assert F.pixel_unshuffle(rl.ones(0, 1, 4, 6), 2).shape == (0, 4, 2, 3)
    assert F.pixel_shuffle(rl.ones(0, 4, 2, 3), 2).shape == (0, 1, 4, 6)


def test_convolution_of_nothing():
    check("conv2d", [(0, 2, 4, 4), (3, 2, 2, 2), (3,)])
    assert F.conv1d(rl.ones(1, 0, 3), rl.ones(2, 0, 2), rl.tensor([1.0, 2.0])).tolist() == [[[1, 1], [2, 2]]]


def test_pooling_windows_of_every_shape():
    for size, kernel, stride, padding, ceil_mode in itertools.product((1, 4, 7), (1, 2, 5), (1, 3), (0, 1, 2), (0, 1)):
        options = {"stride": (stride, 1), "padding": (padding, 1), "ceil_mode": bool(ceil_mode), "run": compare}
        check("max_pool2d", [(2, size, 3)], (kernel, 2), return_indices=True, **options)
        for count_include_pad in (False, True):
            check("avg_pool2d", [(2, size, 3)], (kernel, 2), count_include_pad=count_include_pad, **options)


def test_pooling_in_one_and_three_dimensions():
    volume = [(2, 2, 5, 4, 6)]
    check("max_pool3d", volume, (3, 2, 2), 2, 1, (2, 1, 2), True, True)
    check("avg_pool3d", volume, (3, 2, 2), 2, 1, True, False)
    check("adaptive_avg_pool3d", volume, (2, None, 11))
    check("adaptive_max_pool3d", volume, (2, None, 11), True)
    check("adaptive_max_pool1d", [(2, 23)], 3, True)


@pytest.mark.parametrize("kernel", [2, 3, 7])
def test_maxima_among_ties_infinities_and_nans(kernel):
    def program(torch):
        odd = torch.tensor([-math.inf] * 12 + [0.0] * 4 + [1.0, 1.0, math.inf, math.nan])
        x = odd[torch.randint(len(odd), (3, 9, 8))]
        pool = torch.nn.functional
        return pool.max_pool2d(x, kernel, 2, 1, return_indices=True), pool.adaptive_max_pool2d(x, kernel, True)

    agree(program)


def test_a_window_that_steps_over_the_whole_input():
    x = rl.ones(1, 2, requires_grad=True)
    values, indices = F.max_pool1d(x, 2, 1, 1, 3, return_indices=True)
    values.sum().backward()
    assert (values.tolist(), indices.tolist(), x.grad.tolist()) == ([[-math.inf]], [[-1]], [[0, 0]])


def test_an_infinity_stays_within_its_windows():
    def program(torch):
        x, functional = noise(torch, 1, 1, 11, 11), torch.nn.functional
        x[0, 0, 0, 0] = x[0, 0, 6, 7] = math.inf
        shrunk = functional.interpolate(x, (7, 5), mode="area")
        return shrunk, functional.avg_pool2d(x, 3, 2, 1), functional.interpolate(x, (7, 15))

    agree(program)


def test_integer_averages_round_towards_zero():
    agree(lambda torch: torch.nn.functional.avg_pool2d(torch.randint(-9, 9, (2, 5, 5)), 2, 1, 1))


METHODS = [
    *({"mode": mode} for mode in ("nearest", "nearest-exact", "area")),
    {"mode": "lanczos", "antialias": True},
    *(
        {"mode": mode, "antialias": antialias, "align_corners": align_corners}
        for mode, antialias, align_corners in itertools.product(("bilinear", "bicubic"), (False, True), (False, True))
    ),
]


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_resizing(method):
    for size in [(1, 1), (3, 40), (13, 9), (26, 2)]:
        check("interpolate", [(1, 2, 13, 19)], size, **method)
    for scale_factor in [0.37, (2.3, 0.5), 3]:
        check("interpolate", [(1, 2, 13, 19)], None, scale_factor, **method)


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_resizing_bytes(method):
    def program(torch):
        image = torch.randint(256, (1, 3, 13, 19), dtype=torch.uint8)
        stark = ((image > 127) * 255).byte().contiguous(memory_format=torch.channels_last)  # Cubics overshoot on it.
        cases = itertools.product((image, stark), [(5, 7), (13, 30), (29, 8)])
        return [torch.nn.functional.interpolate(each, size, **method) for each, size in cases]

    compare(program)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nearest_rounds_as_pytorch_does(mode, dtype):
    def program(torch):
        lines = [torch.arange(old, dtype=getattr(torch, dtype)).view(1, 1, -1) for old in (2, 6, 14, 26, 100)]
        resize = functools.partial(torch.nn.functional.interpolate, mode=mode)
        cases = itertools.product(lines, (37, 41, 47, 55, 61, 82, 83, 97, 107, 123, 141, 165))
        scaled = [resize(lines[1], scale_factor=scale) for scale in (1.1, 2.1)]
        scaled += [resize(lines[1][None], scale_factor=scale) for scale in (1.1, 2.1)]
        return scaled, [(resize(line, new), resize(line[None], (1, new))) for line, new in cases]

    agree(program)


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
def test_padding_that_also_crops(mode):
    for pad in [(-2, 1), (2, -1), (0, 0), (-1, -1), (3, 3), (5, 0), (-2, -2), (-3, -3)]:
        check("pad", [(2, 4)], pad, mode, run=compare)


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [False, True])
def test_sampling_on_edges_and_far_away(mode, padding_mode, align_corners):
    def program(torch):
        def sample(image, shift):
            points = torch.arange(-14, 14, dtype=torch.float64).view(1, 2, 7, 2) / 4
            return torch.nn.functional.grid_sample(
                image, points + (shift - shift.detach()), mode, padding_mode, align_corners
            )

        return [with_gradients(torch, sample, (1, 2, height, 4), (1, 2, 7, 2)) for height in (1, 5)]

    agree(program)


@pytest.mark.parametrize(
    "call",
    [
        lambda F, x: F.conv2d(x, x, padding="full"),
        lambda F, x: F.conv2d(x, x, stride=2, padding="same"),
        lambda F, x: F.conv2d(x, x.double()),
        lambda F, x: F.conv2d(x[..., :2], x),
        lambda F, x: F.conv2d(x, x, stride=(1, 1, 1)),
        lambda F, x: F.conv2d(x.bool(), x.bool()),
        lambda F, x: F.conv_transpose2d(x, x, output_padding=1),
        lambda F, x: F.conv_transpose2d(x, x, padding=4),
        lambda F, x: F.avg_pool2d(x.int(), 2),
        lambda F, x: F.max_pool2d(x, (2, 2, 2)),
        lambda F, x: F.unfold(x, 5),
        lambda F, x: F.fold(x[0], (4, 4), 2),
        lambda F, x: F.pad(x, (1, 1), "reflect"),
        lambda F, x: F.pad(x, (1, 1, 1, 1), "replicate", 1.0),
        lambda F, x: F.pad(x, (1, 1, 1)),
        lambda F, x: F.pixel_shuffle(x, 2),
        lambda F, x: F.pixel_unshuffle(x, 3),
        lambda F, x: F.interpolate(x),
        lambda F, x: F.interpolate(x, 0),
        lambda F, x: F.interpolate(x, 2.0),
        lambda F, x: F.interpolate(x, (2, 2, 2)),
        lambda F, x: F.interpolate(x, 2, mode="linear"),
        lambda F, x: F.interpolate(x, 2, align_corners=False),
        lambda F, x: F.interpolate(x, 2, antialias=True),
        lambda F, x: F.interpolate(x.long(), 2),
        lambda F, x: F.grid_sample(x, x, align_corners=True),
        lambda F, x: F.grid_sample(x, x[..., :2], "cubic"),
    ],
)
def test_refusals(call):
    both_refuse(lambda torch: call(torch.nn.functional, torch.ones(2, 2, 4, 4)))


def test_functions_made_for_each_rank_can_be_pickled():
    assert pickle.loads(pickle.dumps(F.max_pool3d)) is F.max_pool3d
