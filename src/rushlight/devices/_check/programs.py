"""Whole programs, forward and backward, whose results must be the CPU's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

from rushlight import autograd, nested, nn, optim
from rushlight._core import dtypes
from rushlight._core.device import cpu, device
from rushlight._core.generator import default_generator
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd import forward_ad
from rushlight.devices._check.findings import Finding, attempt, require_same
from rushlight.nn import functional as F

Program = Callable[[device], list[Tensor]]

_TOLERANCE = 1e-3


def check(place: device) -> Iterator[Finding]:
    for (section, name), program in ALL.items():
        yield attempt(section, name, functools.partial(_compare, program, place), dtypes.ALL)


def results_of(program: Program, place: device) -> list[Tensor]:
    """Random numbers are drawn on the CPU, as a device's kernels may have a stream of their own."""
    default_generator.manual_seed(0)
    with cpu, autograd.enable_grad():
        return [each.detach() for each in program(place)]


def _compare(program: Program, place: device) -> None:
    for index, pair in enumerate(zip(results_of(program, place), results_of(program, cpu), strict=True)):
        require_same(f"gradient {index - 1}" if index else "the result", *pair, place, _TOLERANCE)


def _differentiated(function: Callable[..., Tensor], *shapes: tuple[int, ...]) -> Program:
    def program(place: device) -> list[Tensor]:
        leaves = [aten.randn(shape).to(place).requires_grad_() for shape in shapes]
        result = function(*leaves)
        return [result, *autograd.grad(result, leaves, aten.randn(result.shape).to(place))]

    return program


def _indices(bound: int, shape: tuple[int, ...], beside: Tensor) -> Tensor:
    return aten.randint(bound, shape).to(beside.device)


def _pointwise(x: Tensor, y: Tensor) -> Tensor:
    smooth = (x * y - 1).tanh() + x.sigmoid() / (y.exp() + 1) + (x**2 + 1).log().sqrt()
    return smooth + F.gelu(x) + F.silu(y) + x.relu() + aten.where(x > y, x.abs(), y.clamp(-0.5, 0.5))


def _reductions(x: Tensor) -> Tensor:
    largest: Tensor = x.max(2).values
    return x.sum(0).mean(-1) + x.amax((0, 2)) + x.var((0, 2)) + x.norm() + largest.cumsum(1)[0]


def _indexing(table: Tensor, rows: Tensor) -> Tensor:
    picks = _indices(6, (4,), table)
    picked = table[picks] + table.index_select(0, picks) + table.gather(0, _indices(6, (4, 5), table))
    updated = table.index_add(0, picks, rows).masked_fill(table > 1, 0.5).scatter_add(0, picks.expand(5, 4).t(), rows)
    return aten.cat([picked, updated.tril(), F.embedding(picks, table), table.flip(0)])


def _writes(x: Tensor, y: Tensor) -> Tensor:
    base = x.clone()
    base.t()[1::2].mul_(y)
    base.diagonal().add_(y)
    base[0, ::-1] = base[1]
    return base


def _norms(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    normed = F.layer_norm(x, (6,), weight, bias) + F.rms_norm(x, (6,), weight) + F.group_norm(x, 2, weight, bias)
    return normed + F.batch_norm(x, x.new_zeros(6), x.new_ones(6), weight, bias, training=True)


def _losses(x: Tensor, y: Tensor) -> Tensor:
    classes = _indices(5, (4,), x)
    likelihoods = F.cross_entropy(x, classes) + F.nll_loss(y.log_softmax(1), classes, ignore_index=1)
    return likelihoods + F.mse_loss(x.softmax(1), y) + F.binary_cross_entropy_with_logits(x, y.sigmoid())


def _images(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    features = F.conv2d(x, weight, bias, padding=1)
    largest: Tensor = F.max_pool2d(features, 2)
    return largest + F.avg_pool2d(features, 2)


def _second_order(x: Tensor, y: Tensor) -> Tensor:
    slope: Tensor = autograd.grad((x @ y).sin().sum(), x, create_graph=True)[0]
    return slope


def _forward_mode(x: Tensor, y: Tensor) -> Tensor:
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual((forward_ad.make_dual(x, y) @ x).tanh()).tangent
    assert tangent is not None
    return tangent


def _ragged(short: Tensor, long: Tensor, weight: Tensor) -> Tensor:
    batch = nested.as_nested_tensor([short, long])
    return F.linear(batch, weight).softmax(1).square().sum(1)


def _trained(make: Callable[[], nn.Module], make_optimizer: Callable[..., optim.Optimizer]) -> Program:
    """The result is the losses of a few steps, in which each token is to be named."""

    def program(place: device) -> list[Tensor]:
        model, losses = make().to(place), []
        optimizer = make_optimizer(model.parameters())
        for tokens in aten.randint(11, (4, 3, 5)).to(place):
            loss = F.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            losses.append(loss.detach())
        return [aten.stack(losses)]

    return program


def _perceptron() -> nn.Module:
    return nn.Sequential(nn.Embedding(11, 8), nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 11))


def _transformer() -> nn.Module:
    layer = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True, norm_first=True)
    return nn.Sequential(nn.Embedding(11, 8), layer, nn.Linear(8, 11))


_GRADIENTS = {
    "pointwise operators": _differentiated(_pointwise, (3, 5), (5,)),
    "reductions": _differentiated(_reductions, (3, 4, 5)),
    "matrix products": _differentiated(lambda a, b, c: F.linear(a @ b @ b.mT, c, c[0]), (2, 3, 4), (2, 4, 5), (4, 4)),
    "indexing and joining": _differentiated(_indexing, (6, 5), (4, 5)),
    "writes through views": _differentiated(_writes, (4, 4), (4,)),
    "norms": _differentiated(_norms, (5, 6), (6,), (6,)),
    "softmax and losses": _differentiated(_losses, (4, 5), (4, 5)),
    "attention": _differentiated(
        functools.partial(F.scaled_dot_product_attention, is_causal=True), *[(2, 2, 5, 4)] * 3
    ),
    "convolution and pooling": _differentiated(_images, (2, 3, 6, 6), (4, 3, 3, 3), (4,)),
    "second derivatives": _differentiated(_second_order, (3, 4), (4, 2)),
    "forward mode": _differentiated(_forward_mode, (3, 3), (3, 3)),
    "nested tensors": _differentiated(_ragged, (2, 4), (5, 4), (3, 4)),
}
_TRAINING = {
    "a perceptron, with SGD": _trained(_perceptron, functools.partial(optim.SGD, lr=0.5, momentum=0.9)),
    "a transformer, with AdamW": _trained(_transformer, functools.partial(optim.AdamW, lr=0.02)),
}
ALL = {
    **{("gradients", name): each for name, each in _GRADIENTS.items()},
    **{("training", name): each for name, each in _TRAINING.items()},
}
