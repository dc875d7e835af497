"""What people do along a ragged dimension equals the loop over the components, and does not run as one."""

import pytest

import rushlight as rl
from rushlight._transforms.ragged import components as each_component
from tests.support.ragged import assert_close, components, follows_the_rule, randn

F = rl.nn.functional
SHAPES = [(6, 4), (4,), (2, 4, 3), (4, 2, 3), (3, 1, 2, 3), (2, 2, 3)]
SHARED = WEIGHT, VECTOR, KERNEL, TRANSPOSED, PLANAR, PER_HEAD = [
    randn(*each, seed=9).requires_grad_() for each in SHAPES
]


def order(x):
    return x.detach().argsort(1)


def coarse(x):
    """With ties, and with the values that serve as padding."""
    x = x.detach().round()
    return x.masked_fill(x == 2, float("nan")).masked_fill(x == -1, -float("inf"))


def heads(x):
    return x.unflatten(-1, (2, 2))


OPERATIONS = {
    "convolution": lambda x: F.conv1d(x.mT, KERNEL, VECTOR[:2], padding=1),
    "strided convolution": lambda x: F.conv1d(x.mT, KERNEL, stride=3, padding=2, dilation=2),
    "same convolution": lambda x: F.conv1d(x.mT, KERNEL[..., :2], padding="same"),
    "grouped convolution": lambda x: F.conv1d(x.mT, TRANSPOSED, VECTOR, groups=2),
    "transposed convolution": lambda x: F.conv_transpose1d(x.mT, TRANSPOSED, VECTOR[:2], 2, 1, 1),
    "sparse transposed convolution": lambda x: F.conv_transpose1d(x.mT, TRANSPOSED, stride=5),
    "convolution of ragged rows": lambda x: F.conv2d(x[:, None], PLANAR, stride=2, padding=(1, 2)),
    "convolution of ragged columns": lambda x: F.conv2d(x.mT[:, None], PLANAR, stride=(1, 2), padding=1),
    "max pooling": lambda x: F.max_pool1d(x.mT, 3, 2, 1, ceil_mode=True),
    "dilated max pooling": lambda x: F.max_pool1d(x.mT, 2, 1, dilation=2),
    "places of maxima in rows": lambda x: F.max_pool2d(x[:, None], 2, padding=1, return_indices=True)[1],
    "places of maxima in columns": lambda x: F.max_pool2d(x.mT[:, None], 2, ceil_mode=True, return_indices=True)[1],
    "average pooling": lambda x: F.avg_pool1d(x.mT, 3, 2, 1, ceil_mode=True),
    "average pooling of the inside": lambda x: F.avg_pool2d(x[:, None], 3, 2, 1, True, count_include_pad=False),
    "global pooling": lambda x: F.adaptive_max_pool1d(x.mT, 1) + F.adaptive_avg_pool1d(x.mT, 1),
    "pad": lambda x: F.pad(x, (1, -1, 2, 1), value=3),
    "crop": lambda x: F.pad(x, (0, 0, -1, 1)),
    "pad two ragged dimensions": lambda x: F.pad(x @ x.mT, (1, 0, 0, 2)),
    "reflect": lambda x: F.pad(x.mT, (2, 1), "reflect"),
    "replicate": lambda x: F.pad(x.mT, (2, 4), "replicate"),
    "wrap": lambda x: F.pad(x.mT, (2, 1), "circular"),
    "sort": lambda x: x.sort(1).values,
    "order of ties": lambda x: rl.stack([coarse(x).argsort(1, descending=each) for each in (False, True)], -1),
    "order of integers": lambda x: (x > 0).argsort(1) + x.to(rl.int8).argsort(1, descending=True),
    "sort of scores": lambda x: (x @ x.mT).sort(-1, descending=True).values,
    "topk": lambda x: x.topk(2, 1).values,
    "places of the top": lambda x: coarse(x).topk(3, 1).indices + coarse(x).topk(3, 1, largest=False).indices,
    "gather": lambda x: x.gather(1, order(x)),
    "gather a few": lambda x: x.gather(1, order(x).narrow(1, 0, 2)[..., :3]),
    "gather from a dense table": lambda x: WEIGHT.expand(len(x), 6, 4).gather(1, order(x) % 6),
    "gather among scores": lambda x: (x @ x.mT).gather(2, (x @ x.mT).topk(2).indices),
    "scatter": lambda x: x.scatter(1, order(x), x * 2) + x.scatter(1, order(x)[:, :2], 5.0),
    "scatter_add": lambda x: x.scatter_add(1, order(x) // 2, x.sin()),
    "scatter into bins": lambda x: x.new_zeros(len(x), 3, 4).scatter_reduce(1, order(x) % 3, x, "amax"),
    "index_select": lambda x: x.index_select(1, rl.tensor([2, 0, 2])),
    "index_add": lambda x: x.index_add(1, rl.tensor([2, 2]), x.narrow(1, 0, 2)).index_fill(1, rl.tensor([0]), 7),
    "diff": lambda x: x.diff(2, 1, prepend=x.narrow(1, 0, 1)),
    "roll": lambda x: x.roll((-7, 1), (1, 2)),
    "flip": lambda x: x.flip(1),
    "scans": lambda x: x.cumprod(1) + x.logcumsumexp(1) + x.cummax(1).values + x.cummin(1).indices,
    "einsum of scores": lambda x: rl.einsum("bihd,bjhd->bhij", heads(x), heads(x.cos())),
    "einsum over tokens": lambda x: rl.einsum("bij,bjhd->bihd", x @ x.mT, heads(x)),
    "einsum with a weight": lambda x: rl.einsum("kd,btd->bkt", WEIGHT, x),
    "einsum with a weight for each head": lambda x: rl.einsum("bthd,hdk->bthk", heads(x), PER_HEAD),
    "einsum of three": lambda x: rl.einsum("bid,kd,bjd->bij", x, WEIGHT, x),
    "einsum of rows": lambda x: rl.einsum("btd,btd->bt", x, x.cos()),
    "baddbmm": lambda x: rl.baddbmm(VECTOR, x @ x.mT, x, beta=2, alpha=3),
    "cdist": lambda x: rl.cdist(x, x[:, 1:] + 1) + rl.cdist(x, x[:, 1:], p=1),
    "cdist by a product": lambda x: rl.cdist(
        x.float().repeat(1, 1, 3), x.float()[:, 1:].cos().repeat(1, 1, 3)
    ).detach(),
    "searchsorted": lambda x: rl.searchsorted(x.mT.sort().values.round(), x.mT[..., 1:].round(), right=True),
    "searchsorted for a few": lambda x: rl.searchsorted(x[..., 0].sort().values.round(), x[:, 0].round()),
    "bucketize": lambda x: rl.bucketize(x, VECTOR.sort().values),
    "triangles": lambda x: (x @ x.mT).tril() + 2 * (x @ x.mT).triu(2),
    "repeat": lambda x: x.repeat(1, 2, 3),
    "repeat each": lambda x: x.repeat_interleave(2, 1),
}


@pytest.fixture
def without_a_loop(monkeypatch):
    monkeypatch.setattr(each_component._Batch, "run", lambda batch, parts: pytest.fail(f"{batch.operator} loops"))


@pytest.mark.usefixtures("without_a_loop")
@pytest.mark.parametrize("name", OPERATIONS)
def test_it_follows_the_rule_without_a_loop(name, nest):
    for lengths in [(4, 9, 3), (5, 5), (6,)]:
        follows_the_rule(OPERATIONS[name], nest, components(4, lengths=lengths, requires_grad=True), *SHARED)


@pytest.mark.usefixtures("without_a_loop")
@pytest.mark.parametrize(
    "name", ["convolution", "pad", "sort", "gather", "roll", "scans", "einsum of scores", "triangles"]
)
def test_a_length_of_one_among_others_is_nothing_special(name, nest):
    follows_the_rule(OPERATIONS[name], nest, components(4, lengths=(1, 3, 1), requires_grad=True), *SHARED)


@pytest.mark.usefixtures("without_a_loop")
@pytest.mark.parametrize("name", ["sort", "scans", "pad", "roll"])
def test_a_long_component_is_not_padded_with_the_short_and_the_empty(name, nest):
    parts = components(4, lengths=(2, 0, 3000, *[1] * 20, 40))
    follows_the_rule(OPERATIONS[name], nest, [each.tanh() for each in parts], *SHARED)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.topk(3, 1),
        lambda x: x.gather(1, rl.full((3, 1, 4), 2)),
        lambda x: x.scatter(1, rl.full((3, 1, 4), 2), 0.0),
        lambda x: F.conv1d(x.mT, KERNEL),
        lambda x: F.max_pool1d(x.mT, 3),
        lambda x: F.pad(x.mT, (2, 0), "reflect"),
    ],
)
def test_nothing_reaches_into_a_neighbour(call, nest):
    with pytest.raises((RuntimeError, IndexError), match="component 1"):
        call(nest(components(4, lengths=(3, 2, 5))))


def test_a_maximum_of_infinities_is_one_of_them(nest):
    parts = [rl.full((length, 1), -float("inf")) for length in (2, 3)]
    follows_the_rule(lambda x: F.max_pool1d(x.mT, 2, padding=1, return_indices=True)[1], nest, parts)


def test_batch_norm_takes_the_statistics_of_the_whole_batch(nest):
    ours, dense = (rl.nn.BatchNorm1d(4).double() for _ in range(2))
    parts = components(4, lengths=(3, 0, 1, 2), requires_grad=True)
    results = ours(nest(parts).mT).mT.values(), dense(rl.cat(parts))
    assert_close(*results)
    assert_close([ours.running_mean, ours.running_var], [dense.running_mean, dense.running_var])
    assert_close(*(rl.autograd.grad(each.sin().sum(), parts) for each in results))


def test_batch_norm_of_images_takes_the_whole_batch_once(nest):
    ours, dense = (rl.nn.BatchNorm2d(2).double() for _ in range(2))
    images = [randn(2, 3, 4), randn(2, 1, 5, seed=1)]
    result, expected = ours(nest(images)), dense(rl.cat([each.flatten(1) for each in images], 1)[None, :, None])
    assert_close(rl.cat([each.flatten(1) for each in result], 1), expected[0, :, 0])
    assert_close([ours.running_mean, ours.running_var], [dense.running_mean, dense.running_var])


def test_a_running_product_has_every_derivative_at_zeros_too(nest):
    parts = components(2, lengths=(5, 0, 1, 3))
    parts[0][2, 0] = 0
    parts = [each.requires_grad_() for each in parts]
    for check in (rl.autograd.gradcheck, rl.autograd.gradgradcheck):
        assert check(lambda *each: nest(each).cumprod(1).values(), parts)


@pytest.mark.parametrize("name", ["convolution", "max pooling", "average pooling", "sort of scores", "topk"])
def test_a_result_is_contiguous(name, nest):
    assert OPERATIONS[name](nest(components(4, lengths=(4, 5)))).is_contiguous()


def test_close_points_far_from_the_origin_keep_their_distance(nest):
    points = nest([[[1e6, 0.001], [1e6, 0.002]]])
    assert rl.cdist(points, points)[0][0, 1].item() == pytest.approx(0.001)


def test_what_has_no_clear_meaning_is_refused(nest):
    batch = nest(components(2, lengths=(2, 2)))
    for call in (
        lambda: rl.nn.BatchNorm1d(2).double()(batch),
        lambda: batch[..., 0].gather(1, rl.tensor([0])),
        lambda: batch[:, -1:].clone().squeeze_(1),
        lambda: rl.arange(batch.size(1))[:, None],
        lambda: rl.arange(batch.size(1))[1:],
        lambda: rl.arange(batch.size(1)).flip(0),
    ):
        with pytest.raises(RuntimeError, match="dimension"):
            call()
