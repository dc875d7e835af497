"""Operators that programs meet now and then, whose OpInfo samples are too slow for each run, or do not exist."""

import math

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse, flatten

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

# `x` is a matrix [4, 6] and `image` is [2, 4, 5, 3]. Both are compared again afterwards, with their gradients.
CALLS = """
    x.clone().fill_diagonal_(7)
    x.t().clone().fill_diagonal_(7, wrap=True), x.clone().t()[:, :2].fill_diagonal_(-1, True)
    image[:, :2, :2, :2].clone().fill_diagonal_(0)
    t.ones(3, 3, dtype=t.bool).fill_diagonal_(0), t.ones(0, 3).fill_diagonal_(0), t.ones(3, 0).fill_diagonal_(0, True)
    x[0, 0].is_nonzero(), t.is_nonzero(t.zeros(1, 1))
    x.round().mode(), t.mode(x.round().long(), 0, True), (x > 0).mode(), x[0, 0].mode(), x[:0].mode(1)
    x.logcumsumexp(0), (30 * x).logcumsumexp(-1), x[0, 0].logcumsumexp(0), x[:0].logcumsumexp(0)
    x.renorm(2, 0, 2.2), image.clone().renorm_(1, -2, 19), t.renorm(x, math.inf, 1, 1), (0 * x).renorm(2, 0, 0)
    t.histogram(x.detach(), 5), t.histogram(t.ones(3), 2), t.histogram(t.ones(0), 2)
    t.histogram(x.detach(), 4, range=(-1, 1), weight=t.rand(4, 6), density=True)
    t.histogram(t.arange(6.0), t.tensor([1.0, 2, 4]))
    t.cholesky_solve(x, factor), t.cholesky_solve(image[:, :, 0], factor.mT, upper=True)
    t.cholesky_inverse(factor), factor.mT.expand(2, 4, 4).cholesky_inverse(True)
    F.pdist(x), F.pdist(x, 1), F.pdist(x[:1]), F.pdist(x[[0, 0]])
    F.bilinear(x[:, :5], x[:, 3:], image[0], x[:, 0]), t.bilinear(x[0, :5], x[1, :3], image[1])
    F.alpha_dropout(x, 0.2, True), F.alpha_dropout(x) is x, F.alpha_dropout(x, 1.0, True)
    F.feature_alpha_dropout(image.clone(), 0.4, True, inplace=True)
    F.gumbel_softmax(x, 0.5), F.gumbel_softmax(x.t(), hard=True, dim=0)
    F.channel_shuffle(image, 2), F.local_response_norm(image, 5, 0.3), F.local_response_norm(image[:0], 2).shape
    F.lp_pool2d(image.relu(), 3, 2), F.lp_pool1d(x, 1, 4, 1), F.lp_pool1d(x, -math.inf, 2)
    F.max_unpool2d(*F.max_pool2d(image, 2, return_indices=True), 2, output_size=image.shape)
    F.upsample(image, 4, mode="bicubic"), F.upsample_nearest(image, scale_factor=2), F.upsample_bilinear(image, (2, 7))
    F.affine_grid(x.view(4, 2, 3), image.transpose(0, 1).shape), F.affine_grid(x.view(2, 3, 4), (2, 1, 1, 2, 3), True)
    F.multi_margin_loss(x[0], t.tensor(2), reduction="none"), F.multi_margin_loss(x, t.tensor([0, 5, 2, 2]))
    F.poisson_nll_loss(x.abs(), x.detach().abs().round(), False, True, eps=0.1, reduction="none")
    F.hinge_embedding_loss(x, x.detach().flip(0).sign(), 0.5, reduction="sum")
    t.istft(t.stft(x, 4, window=t.hann_window(4), return_complex=True), 4, window=t.hann_window(4))
    t.istft(t.complex(image[0], image[1]), 8, 3, 6, x[0].exp(), normalized=True, length=5)
    t.istft(t.complex(x, x), 6, length=12)
    t.istft(t.complex(x, -x), 4, 2, window=t.complex(x[:, 0].exp(), x[:, 1] / 9), center=False, return_complex=True)
    t.hamming_window(5, alpha=0.7, beta=0.2, periodic=False), t.kaiser_window(6, True, 3.0, dtype=t.float64)
    x.clone().add_(-0.1, x.flip(0)), t.add(x, 2, x), x.sub(3, x[0]), x.clone().sub_(0.5, x[0, 0])
    x.clone().addcmul_(0.5, x, x[0]), t.addcdiv(x, -2, x[0], x.exp())
"""
REFUSED = """
    t.ones(3).fill_diagonal_(0)
    t.ones(2, 2, 3).fill_diagonal_(0)
    x.fill_diagonal_(0)
    x.is_nonzero()
    x[:0].mode(0)
    x.long().logcumsumexp(0)
    x.logcumsumexp(2)
    x[0].renorm(2, 0, 1)
    x.renorm(0, 0, 1)
    x.renorm(2, 0, -1)
    t.histogram(t.ones(2), 0)
    t.histogram(t.tensor([math.nan]))
    t.histogram(t.ones(2), 2, range=(1, 0))
    t.histogram(t.ones(2), weight=t.ones(3))
    t.cholesky_inverse(x)
    F.pdist(image)
    F.bilinear(x, x, image[0])
    F.alpha_dropout(x, 2.0)
    F.affine_grid(x.view(2, 3, 4), image.shape)
    F.affine_grid(x.view(4, 2, 3), image.shape)
    F.affine_grid(x.view(4, 2, 3), (4, 1, 2))
    t.istft(x, 6)
    t.istft(x.cfloat(), 9)
    t.istft(x.cfloat(), 6, return_complex=True)
    t.istft(x.cfloat(), 6, window=t.zeros(6))
    t.hamming_window(-1)
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def program_for(code):
    def program(t):
        x, image = t.randn(4, 6, requires_grad=True), t.randn(2, 4, 5, 3, requires_grad=True)
        factor = x[:, :4].tril(-1) + x[:, 4].exp().add(1).diag()
        results = eval(code, {"t": t, "F": t.nn.functional, "math": math, "x": x, "image": image, "factor": factor})
        outputs = [each for each in flatten(results) if isinstance(each, t.Tensor) and each.requires_grad]
        t.autograd.backward(outputs, [t.randn(each.shape, dtype=each.dtype) for each in outputs])
        return results, x, image, x.grad, image.grad

    return program


@pytest.mark.parametrize("code", lines(CALLS))
def test_results_and_gradients(code):
    agree(program_for(code), slack=3)


@pytest.mark.parametrize("code", lines(REFUSED))
def test_bad_input_is_refused(code):
    both_refuse(program_for(code))


@pytest.mark.parametrize("name", ["hann", "hamming", "blackman", "bartlett", "kaiser"])
def test_windows(name):
    agree(lambda t: [getattr(t, f"{name}_window")(size, periodic) for size in range(7) for periodic in (False, True)])


def test_the_gradient_of_logcumsumexp_survives_masked_and_huge_elements():
    x = rl.tensor([-math.inf, -math.inf, 0, 1e4, -math.inf, 1e4], dtype=rl.float64, requires_grad=True)
    x.logcumsumexp(0)[2:].sum().backward()
    assert x.grad.tolist() == pytest.approx([0, 0, 1, 2.5, 0, 0.5])
    assert rl.autograd.gradgradcheck(lambda x: x.logcumsumexp(0), rl.linspace(-2, 1, 4).double().requires_grad_())


def test_one_step_of_logspace_is_as_precise_as_its_dtype():
    assert rl.logspace(rl.tensor(0.5), 1, 1, 3.0, dtype=rl.complex128).item() == pytest.approx(3**0.5, rel=1e-14)
