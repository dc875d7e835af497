"""Operators that programs meet now and then, whose OpInfo samples are too slow for each run, or do not exist."""

import math
import sys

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
    t.histogramdd(image.detach(), [2, 3, 2], weight=t.rand(2, 4, 5))
    t.histogramdd(x.detach().t(), 2, [-1, 1] * 4, density=True)
    t.histogramdd(x.detach()[:, :2], [t.tensor([-1.0, 0, 2]), t.tensor([-3.0, 3])])
    t.vander(x[0].detach()), t.vander(x[0].detach(), 3, True), t.vander(t.arange(3), 0)
    t.chain_matmul(x, x.t(), x), t.range(1, 2, 0.25)
    t.conv_tbc(image[0], image[1, :2, :3], x[0, :3], 1), F.native_channel_shuffle(image.detach(), 2)
    t.fake_quantize_per_tensor_affine(x, 0.3, 1, -4, 3)
    t.fake_quantize_per_tensor_affine(x, t.tensor(0.3), t.tensor(0).int(), 0, 9)
    t.fake_quantize_per_channel_affine(x, t.linspace(0.1, 1, 4), t.arange(4).int(), 0, -4, 3)
    t.fake_quantize_per_channel_affine(x.detach(), t.linspace(0.1, 1, 4), t.linspace(0.5, 2, 4), 0, -4, 3)
    t.binomial(t.tensor([10.0]), t.tensor([0.2, 0.3])).shape
    t.lstm_cell(x, (x[:, :1], x[:, 1:2]), x.flip(0), x[:, 2:3], x[:, 3]), t.gru_cell(x, x[:, :1], x[:3], x[:3, 2:3])
    t.segment_reduce(x, "max", lengths=t.tensor([1, 0, 3]))
    t.segment_reduce(x, "mean", offsets=t.tensor([[0, 2, 6]] * 4), axis=1)
    t.linalg.cholesky_ex(t.stack([t.eye(4), t.eye(4) * t.tensor([1, 1, -1, 1])])).info
    t.linalg.inv_ex(t.tensor([[[1.0, 2], [2, 4]], [[0, 1], [0, 1]], [[1, 0], [0, 1]]])).info
    t.linalg.solve_ex(t.ones(2, 2), t.ones(2)).info, t.linalg.lu_factor_ex(t.ones(3, 2)), t.linalg.cond(t.ones(2, 2), 1)
    t.ldexp(t.tensor([1e-30, 1e30, 0, 3]), t.tensor([200, -200, 999, 2])), t.tensor([0, 1e-42, -3e38, math.inf]).frexp()
    t.hspmm(x.detach().relu().to_sparse(), image[0, 0].repeat(2, 1)[:6].detach()).to_dense()
    t.smm(x.detach().relu().to_sparse(), x.detach().t()).to_dense()
    t.sspaddmm(t.eye(4).to_sparse(), x.detach().relu().to_sparse(), x.detach().t(), beta=2, alpha=3).to_dense()
    t._convert_indices_from_coo_to_csr(t.tensor([0, 0, 2]), 4)
    t._convert_indices_from_csr_to_coo(t.tensor([0, 2, 2, 3]), t.tensor([1, 2, 0]))
    t.arange(4.0).apply_(lambda a: a * a), t.ones(2, 2).map_(t.arange(2.0), lambda a, b: a - b)
    x.resize(3, 8), x.is_same_size(x), image.dim_order(), image.permute(2, 0, 3, 1).dim_order()
    image.contiguous(memory_format=t.channels_last).dim_order()
    x[1].storage().size(), x.storage()[7], x.detach().half().storage().tolist(), repr(t.arange(2).storage())
    x.new(x.storage()), t.FloatTensor(t.FloatStorage([1, 2])), t.ones(2).storage().fill_(3).tolist()
    x.storage_type().__name__
    t.quasirandom.SobolEngine(7).fast_forward(5).draw(9), t.quasirandom.SobolEngine(3, True, 1).draw_base2(4)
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
    t.linalg.lu_factor(t.ones(2, 2))
    t.linalg.lu_solve(t.eye(2), t.tensor([1, 3]).int(), t.eye(2))
    t.segment_reduce(x, "sum", lengths=t.tensor([1, 1]))
    x.apply_(abs)
    t.empty(0, dtype=t.int32).set_(x.storage())
    t.fake_quantize_per_tensor_affine(x, 0.1, 300, 0, 255)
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


SPECIAL_FUNCTIONS = """
    airy_ai bessel_j0 bessel_j1 bessel_y0 bessel_y1 modified_bessel_i0 modified_bessel_i1 modified_bessel_k0
    modified_bessel_k1 scaled_modified_bessel_k0 scaled_modified_bessel_k1 spherical_bessel_j0
"""


@pytest.mark.parametrize(
    "name", [*SPECIAL_FUNCTIONS.split(), *(name for name in rl.special.__all__ if "polynomial" in name)]
)
def test_special_functions_have_the_derivatives_that_pytorch_lacks(name):
    x, function = rl.tensor([0.2, 0.7, 3.1], dtype=rl.float64, requires_grad=True), getattr(rl.special, name)
    for degrees in [(rl.tensor([[-1], [0], [1], [4]]),), (3.5,)] if "polynomial" in name else [()]:
        assert rl.autograd.gradcheck(function, (x, *degrees))
        assert rl.autograd.gradgradcheck(function, (x, *degrees))


def test_the_incomplete_gamma_function_has_a_derivative_for_its_shape():
    shape, x = rl.tensor([0.3, 2, 30], dtype=rl.float64), rl.tensor([[0.1], [3], [28]], dtype=rl.float64)
    for function in (rl.igamma, rl.igammac):
        assert rl.autograd.gradcheck(function, (shape.requires_grad_(), x.requires_grad_()))


@pytest.mark.parametrize("hermitian", [False, True])
def test_the_gradient_of_an_ldl_solve(hermitian):
    rl.manual_seed(0)
    factors = rl.linalg.ldl_factor(rl.randn(4, 4, dtype=rl.complex128), hermitian=hermitian)
    B = rl.randn(4, 2, dtype=rl.complex128, requires_grad=True)
    assert rl.autograd.gradcheck(lambda B: rl.linalg.ldl_solve(*factors, B, hermitian=hermitian), B)
    with pytest.raises(RuntimeError, match="as ldl_factor gives"):
        rl.linalg.ldl_solve(factors.LD, rl.tensor([1, 2, 3, -1]), B)


def test_grouped_products():
    rl.manual_seed(0)
    a, b, ends = rl.randn(7, 3), rl.randn(3, 3, 4), rl.tensor([2, 2, 6], dtype=rl.int32)
    expected = rl.cat([a[:2] @ b[0], a[2:6] @ b[2], rl.zeros(1, 4)])
    grouped = rl.nn.functional.grouped_mm
    rl.testing.assert_close([grouped(a, b, offs=ends), grouped(b.mT, a.T, offs=ends).T], [expected] * 2)
    rl.testing.assert_close(grouped(a.T, a, offs=ends), rl.stack([each.T @ each for each in (a[:2], a[:0], a[2:6])]))
    with pytest.raises(RuntimeError, match="an offset for each group"):
        grouped(a, b, offs=ends.flip(0))


def test_control_flow_runs_as_python():
    x = rl.tensor(3.0, requires_grad=True)
    count, power = rl.while_loop(lambda count, power: power < 50, lambda count, power: (count + 1, power * x), (0, x))
    assert (count, rl.autograd.grad(rl.cond(power > 0, rl.neg, rl.sin, [power]), x)[0].item()) == (3, -4 * 27)


def test_a_function_that_rests_on_scipy_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.special", None)
    with pytest.raises(ImportError, match="j0 needs SciPy: pip install scipy"):
        rl.special.bessel_j0(rl.ones(1))


def test_check_errors_raises_what_info_would_say():
    with pytest.raises(rl.linalg.LinAlgError, match="minor of order 1"):
        rl.linalg.cholesky_ex(-rl.eye(2), check_errors=True)


def test_a_point_takes_no_part_in_its_own_central_difference():
    assert rl.gradient(rl.tensor([0, 1e8, 2]))[0][1] == 1
    assert rl.gradient(rl.tensor([1, 2, math.nan, 16, 20]))[0][2] == 7
    assert rl.gradient(rl.tensor([-100, 0, 100], dtype=rl.int8), spacing=400)[0].tolist() == [0.25] * 3


def test_nan_is_not_lost_in_lu_factors_nor_spread_from_outside_a_segment():
    assert rl.linalg.lu(rl.tensor([[math.nan, 1], [1, 1]])).U[1, 1].isnan()
    x = rl.tensor([math.nan, 1, 2], requires_grad=True)
    rl.segment_reduce(x, "max", offsets=rl.tensor([1, 3])).backward()
    assert x.grad.tolist() == [0, 0, 1]
