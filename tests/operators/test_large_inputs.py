"""Kernels that take another way once their operands are large: in blocks, in vectors, or through SciPy's LAPACK."""

import math
import tracemalloc

import numpy as np
import pytest
import scipy.special
import torch

import rushlight as rl
from tests.native.test_kernels import INSTRUCTION_SETS, kernels
from tests.support.processes import python

INTEGERS = ["int64", "int32", "int16", "int8", "uint8"]


def numbers(t, shape, dtype="float32", seed=0):
    """Integers cover the whole range of a byte, so sums and products wrap."""
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    if "int" in dtype or dtype == "bool":
        return t.tensor(real > 0) if dtype == "bool" else t.tensor((real * 90).astype(int)).to(getattr(t, dtype))
    return t.tensor(real + 1j * imaginary if "complex" in dtype else real).to(getattr(t, dtype))


def check(program, tolerance=0.0):
    found, expected = (program(t) for t in (rl, torch))
    for place, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        assert (str(ours.dtype), ours.shape) == (str(theirs.dtype), theirs.shape), place
        ours, theirs = (each.detach().resolve_conj() for each in (ours, theirs))
        ours, theirs = ((each.float() if "float16" in str(each.dtype) else each).numpy() for each in (ours, theirs))
        if tolerance:
            scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(ours, theirs, 0, tolerance * scale, err_msg=str(place))
        else:
            np.testing.assert_array_equal(ours, theirs, str(place))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("driver", ["gelsy", "gelsd", "gelss"])
@pytest.mark.parametrize(
    ("shape", "batch"),
    [
        ((150, 70), ()),
        ((70, 150), ()),
        ((2, 90, 90), (2,)),
        ((1, 90, 90), (3,)),
    ],
)
def test_least_squares_without_full_rank(dtype, driver, shape, batch):
    A = numbers(rl, (*shape[:-1], 20), dtype) @ numbers(rl, (20, shape[-1]), dtype, 1)
    B, wide = numbers(rl, (*batch, shape[-2], 3), dtype, 2), rl.complex128
    found = rl.linalg.lstsq(A, B, driver=driver)
    expected = np.linalg.pinv(A.to(wide).numpy(), 1e-5) @ B.to(wide).numpy()
    np.testing.assert_allclose(found.solution.numpy(), expected, 0, 1e-4 * np.abs(expected).max())
    assert found.rank.tolist() == np.full(shape[:-2], 20).tolist()
    if driver != "gelsy":
        rl.testing.assert_close(found.singular_values, rl.linalg.svdvals(A), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("shape", [(5000,), (3, 5000), (500, 10)])
@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial(shape, replacement):
    def program(t):
        t.manual_seed(0)
        return [t.multinomial(numbers(t, shape).abs(), count, replacement) for count in (1, 7, shape[-1] // 2)]

    check(program)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_pointwise_on_integers(dtype):
    def program(t):
        x, y, mask = numbers(t, (301, 299), dtype), numbers(t, (299, 301), dtype, 1).t(), numbers(t, (299,), "bool")
        arithmetic = [x + y, x.sub(y, alpha=3), x * 7, -x, x.abs(), x.addcmul(y, y, value=2), x * t.tensor(5), x * mask]
        bits = [x & y, x ^ 5, ~x, x << y % 11, x >> y % 11, x << y, x >> y, x[:, ::2] >> 1]
        choices = [x.clamp(3, 90), x.maximum(y), x.relu(), x.sign(), t.where(mask, x, y), x.masked_fill(mask, 9)]
        tests = [x < y, x == 5, x.logical_and(y), x.signbit(), x.isinf(), x.isfinite(), x.isposinf(), x.isreal()]
        return [*arithmetic, *bits, *choices, *tests, x.clone().add_(y), x.clone().lt_(y), *x.cummax(1), x.flip(1)]

    check(program)


def test_a_number_that_a_narrow_integer_cannot_hold():
    x = rl.arange(200, dtype=rl.uint8).repeat(50)
    assert (x < 300).all()
    assert (x > rl.tensor(-1)).all()
    assert (x + 300)[:2].tolist() == [44, 45]


def test_masks_made_from_any_bytes():
    x = rl.tensor([0, 1, 2, 255] * 100, dtype=rl.uint8).view(rl.bool)
    y = rl.tensor([True] * 400)
    for found, expected in [(~x, 100), (x & y, 300), (x ^ y, 100), (x == y, 300), (x + y, 400)]:
        assert found.view(rl.uint8).sum() == expected


@pytest.mark.parametrize("dtype", INTEGERS)
def test_products_of_integers(dtype):
    def program(t):
        a, b, c = numbers(t, (3, 70, 45), dtype), numbers(t, (3, 131, 45), dtype, 1).mT, numbers(t, (131,), dtype, 2)
        return [a @ b, a[0] @ b[0, :, 0], c @ c, c[::2] @ c[::2], t.addmm(c, a[0], b[0], beta=2, alpha=3), a.mT @ a]

    check(program)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int32", "uint8", "bool"])
@pytest.mark.parametrize("include_self", [False, True])
def test_scattering_with_a_reduction(dtype, include_self):
    def program(t):
        table, values = numbers(t, (40, 70), dtype), numbers(t, (60, 70), dtype, 1)
        index = numbers(t, (60, 70), "int64", 2) % 40
        results = [
            table.scatter_reduce(0, chosen, values, how, include_self=include_self)
            for how in ("sum", "prod", "amax", "amin")
            for chosen in (index, index[:, :1].expand(60, 70))
        ]
        return [*results, table.index_add(0, index[:, 0], values, alpha=1), table.scatter_add(1, index[:40], values)]

    check(program, {"float32": 1e-6, "bfloat16": 2e-2}.get(dtype, 0))


@pytest.mark.parametrize("dtype", ["float32", "float16", "int16"])
@pytest.mark.parametrize("right", [False, True])
def test_searches(dtype, right):
    def program(t):
        rows, values = numbers(t, (5, 333), dtype), numbers(t, (5, 100), dtype, 1)
        if dtype != "int16":
            rows[:, 0] = values[:, 0] = math.nan
        rows = rows.sort().values
        chosen = [(rows, values), (rows[0], values), (rows, rows), (rows[0], rows[0, 40].item()), (rows[0], 0.1)]
        return [t.searchsorted(*each, right=right) for each in chosen]

    check(program)


FILLS = "uniform_(-1,2) normal_(1,2) log_normal_() exponential_(2) cauchy_() geometric_(.1) random_(3,90) random_()"


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "complex64"])
def test_a_long_stream_of_random_numbers(dtype):
    def program(t):
        t.manual_seed(0)
        fills = FILLS.split()[: 2 if dtype == "complex64" else None]
        filled = [eval(f"x.{fill}", {"x": t.empty(3, 33_335, dtype=getattr(t, dtype))}) for fill in fills]
        return [*(each if each.is_complex() else each.clamp(-99, 99) for each in filled), t.randperm(70_000).double()]

    check(program, 1e-2 if "16" in dtype else 1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("batch", [(), (2, 1)])
def test_linear_algebra(dtype, batch):
    def program(t):
        L, identity, tall = t.linalg, t.eye(70), numbers(t, (*batch, 150, 70), dtype)
        A, B = tall[..., :70, :] / 20 + identity, numbers(t, (*batch, 70, 3), dtype, 1)
        definite = A @ A.mH
        factor, (Q, R), (U, S, Vh), (w, V) = L.cholesky(definite), L.qr(tall), L.svd(tall, False), L.eigh(definite)
        values, vectors = L.eig(A)
        solved = [L.inv(A), L.solve(A, B), t.cholesky_solve(B, factor), t.cholesky_solve(B[..., :1], factor.mH, True)]
        solved += [L.lstsq(tall, tall[..., :2] + 1)[0], L.ldl_solve(*L.ldl_factor(A + A.mT + 2 * identity), B)]
        factored = [factor, L.cholesky(definite, upper=True), Q, R, L.qr(tall, "r")[1], *L.qr(tall, "complete")]
        factored += [*t.geqrf(tall), L.householder_product(*t.geqrf(tall)), t.ormqr(*t.geqrf(tall), tall, True, True)]
        spectra = [S, (U * S[..., None, :]) @ Vh, w, L.eigvalsh(definite, "U"), (V * w[..., None, :]) @ V.mH]
        spectra += [(vectors * values[..., None, :]) @ L.inv(vectors), L.matrix_exp(A)]
        return [*solved, *factored, *spectra, L.det(A), *L.slogdet(-A.flip(-1)), L.cholesky_ex(definite - identity)[1]]

    check(program, 1e-10 if dtype == "float64" else 1e-3)


def test_a_large_singular_matrix():
    singular = rl.eye(70).index_fill(0, rl.tensor([5]), 0)
    with pytest.raises(rl.linalg.LinAlgError, match="singular"):
        rl.linalg.solve(singular, rl.ones(70))
    assert rl.linalg.inv_ex(singular).info == 6
    assert (rl.det(singular), *rl.slogdet(singular)) == (0, 0, -math.inf)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_scans_bags_and_sampling(dtype):
    def program(t):
        F, x = t.nn.functional, (numbers(t, (300, 301), dtype) / 50 + 1).requires_grad_()
        bags, image = numbers(t, (40, 9), "int64") % 300, numbers(t, (2, 8, 150, 150), dtype)
        results = [x.prod(0), x.prod(1), x.cumprod(0), x.cumprod(1), F.pdist(x), x.tril(3), x.t().triu(-2)]
        results += [F.embedding_bag(bags, x, mode=mode, padding_idx=7) for mode in ("sum", "mean", "max")]
        results += [F.adaptive_max_pool2d(x[None], 7), F.group_norm(x, 7), t.stack(list(x), 1)]
        grads = [t.autograd.grad(each, x, numbers(t, each.shape, dtype, 3))[0] for each in results]
        grid = image[:, :2].permute(0, 2, 3, 1) / 2
        others = [
            F.grid_sample(image, grid, align_corners=False),
            image.histc(7, -2, 2),
            (image > 0).nonzero().double(),
        ]
        return [*results, *grads, *others, image.view(-1, 3).sum(0), image.view(-1, 5).amax(0)]

    check(program, 1e-11 if dtype == "float64" else 1e-4)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int16"])
def test_reductions_in_blocks(dtype):
    def program(t):
        x = numbers(t, (1, 70, 3, 1001), dtype)
        return [
            x.median(3)[0],
            x.nanmedian(2, True)[0],
            x.mode(3)[0],
            x.count_nonzero((2, 3)),
            (x > 0).any(2),
            x.amax(3),
        ]

    check(program)


def test_complex_sums_and_ranges():
    def program(t):
        x, y = numbers(t, (301, 299), "complex64"), numbers(t, (299,), "complex64", 1)
        sums = [x.sum(), x.mean(0), x.sum(1), x.t().sum(0), x.add(y, alpha=2), x.add(y, alpha=2j), -x, x * 3, x + 1]
        return [*sums, x.clone().sub_(y), t.arange(-3, 500, 0.01), t.arange(7, 9000, 3, dtype=t.int16)]

    check(program, 1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@np.errstate(all="ignore")
def test_special_functions_keep_their_digits(dtype):
    random, eps = np.random.default_rng(0), np.finfo(dtype).eps
    unit = np.concatenate([random.uniform(-1, 1, 9999), 1 - np.geomspace(eps, 1, 999), [0, 1, -1, 2, 1e-30, np.nan]])
    wide = np.concatenate([random.normal(0, 3, 9999), np.geomspace(1e-30, 1e30, 999), [np.inf, np.nan]])
    for name, x in [("erfinv", unit), ("erf", wide), ("erfc", wide.clip(-9, 4)), ("digamma", wide), ("gammaln", wide)]:
        found = getattr(rl.special, name)(rl.from_numpy(x := x.astype(dtype))).numpy()
        expected = getattr(scipy.special, name)(x.astype(np.float64))
        most = max(8 * eps, 1e-11 if name == "digamma" else 0)  # Near a pole SciPy loses digits.
        np.testing.assert_allclose(found, expected, most, 0 if "erf" in name else 300 * eps, err_msg=name)
    shapes, points = random.uniform(0.01, 9, (2, 9999)).astype(dtype)
    found = rl.igammac(rl.from_numpy(shapes), rl.from_numpy(points)).numpy()
    np.testing.assert_allclose(found, scipy.special.gammaincc(shapes.astype(float), points.astype(float)), 200 * eps)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.sinc(),
        lambda x: x.half().exponential_(),
        lambda x: x.histc(),
        lambda x: x[:1].expand(2**27).sum(),
    ],
)
def test_no_temporary_is_as_large_as_the_operand(call):
    x = rl.ones(2**22)
    call(x[:8])
    tracemalloc.start()
    call(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2 + (0 if rl._native.is_built else x.nbytes)


@pytest.mark.skipif(not rl._native.is_built, reason="only the runtime can set the processor's mode")
def test_denormal_numbers_are_flushed_on_every_thread():
    program = """
import rushlight as rl
rl.set_num_threads(4)
x = rl.full((2**22,), 1e-30)
for mode in (True, False):
    print(rl.set_flush_denormal(mode), int((x * 1e-10).view(rl.int32).count_nonzero()))
"""
    assert python("-c", program).stdout.split() == ["True", "0", "True", str(2**22)]


@pytest.mark.parametrize("name", [each for each in dir(rl.special) if "polynomial" in each])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_polynomials_of_mixed_degrees(name, dtype):
    check(lambda t: [getattr(t.special, name)(numbers(t, (999,), dtype).tanh(), t.arange(999) % 14 - 2)], 1e-5)


@pytest.mark.parametrize("scale", [1e-30, 1e-14, 1e13, 3e38])
def test_the_eigenvalues_of_a_very_large_or_small_matrix(scale):
    assert rl.linalg.eigvals(rl.eye(64) * scale).real.tolist() == pytest.approx([scale] * 64, rel=1e-6, abs=0)


def test_padding_has_no_gradient_whatever_its_weight():
    table, indices = rl.ones(3, 2, requires_grad=True), rl.tensor([[1, 2], [0, 0]])
    weights = (indices != 0) / (indices != 0).sum(1, keepdim=True)
    rl.nn.functional.embedding_bag(
        indices, table, mode="sum", per_sample_weights=weights, padding_idx=0
    ).sum().backward()
    assert table.grad[:, 0].tolist() == [0, 0.5, 0.5]


def test_what_vectors_and_wider_types_must_not_change():
    assert rl.tensor([0.125, 2, 2, 2] * 400).prod() == 1
    assert rl.special.legendre_polynomial_p(rl.tensor(10.0).double(), 400) == math.inf
    assert rl.special.shifted_chebyshev_polynomial_t(rl.tensor(1e-6), 3000).item() == pytest.approx(0.9602, abs=1e-4)
    with pytest.raises(RuntimeError, match="overflow"):
        rl.ones(3, 99).half().index_add_(0, rl.tensor([0]), rl.ones(1, 99).half(), alpha=1e6)


@pytest.mark.parametrize("dtype", [*INTEGERS, "bool"])
def test_scattering_integers(dtype):
    def program(t):
        table, values = numbers(t, (30, 70), dtype), numbers(t, (90, 70), dtype, 1)
        index = t.tensor(np.random.default_rng(2).integers(0, 30, (90, 70)))
        rows = index[:, 0].contiguous()
        sums = [table.scatter_add(0, index, values), table.index_put((rows,), values, accumulate=True)]
        slices = [table.index_add(0, rows, values, alpha=alpha) for alpha in (1, 3)]
        return [*sums, *slices, table.scatter(0, index, 1), table.t().scatter(1, index.t(), 1)]

    check(program)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_quotients_of_integers_are_exact(dtype):
    limits = np.iinfo(dtype)
    for top in (limits.max, min(limits.max, 2**53 - 1)):
        values = [top, top - 1, top // 3, 7, 1, *([-top, -7] if limits.min else [])]
        x = rl.tensor(values, dtype=getattr(rl, dtype))
        expected = [[abs(a) // abs(b) * (1 if a * b > 0 else -1) for b in values] for a in values]
        assert x[:, None].div(x, rounding_mode="trunc").tolist() == expected


def test_rows_that_differ_only_late_are_told_apart():
    def program(t):
        rows = t.zeros(60, 300)
        rows[:, [2, 40, 299]] = numbers(t, (60, 3), "bool").float()
        return [*rows.unique(dim=0, return_inverse=True, return_counts=True), rows[:, 36:].unique(dim=0)]

    check(program)


@pytest.mark.parametrize("with_replacement", [False, True])
@pytest.mark.parametrize(("count", "r"), [(9, 1), (9, 4), (4, 4), (3, 5), (1, 2)])
def test_combinations(count, r, with_replacement):
    check(lambda t: [t.combinations(t.arange(count), r, with_replacement)])


def test_a_long_product_keeps_its_sign_and_its_nan():
    x = rl.full((5000,), 0.01, dtype=rl.float64)
    x[4000] = -1
    assert (x.prod().item(), x.prod().signbit().item()) == (0, True)
    x[4500] = math.inf
    assert x.prod().isnan()


@pytest.mark.parametrize("dtype", [*INTEGERS, "float16", "bfloat16", "float32", "float64"])
def test_linspace_is_the_same_on_every_kernel(dtype):
    def spaced(name):
        ends = [(0, 100), (99, 3), (0.1, 7.7), (rl.tensor(2), rl.tensor(50.0)), (5, 5)]
        with kernels(name):
            return [rl.linspace(*each, steps, dtype=getattr(rl, dtype)) for each in ends for steps in (2, 7, 70_001)]

    for name in INSTRUCTION_SETS:
        assert all(map(rl.equal, spaced(name), spaced("reference")))


@pytest.mark.parametrize(("end", "dtype"), [(300, "int8"), (65505.0, "float16"), (1e39, "float32")])
def test_linspace_refuses_an_end_that_does_not_fit(end, dtype):
    with pytest.raises(RuntimeError, match="overflow"):
        rl.linspace(0, end, 5, dtype=getattr(rl, dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16", "int64", "int16"])
def test_scattering_a_number_with_a_reduction(dtype):
    def program(t):
        table, index = numbers(t, (40, 50), dtype).sign(), numbers(t, (40, 50), "int64", 1) % 40
        return [table.scatter(dim, index, 2, reduce=how) for dim in (0, 1) for how in ("add", "multiply")]

    check(program)


def test_sums_of_complex_slices():
    def program(t):
        x = numbers(t, (6, 50, 70), "complex64")
        return [each.sum(dim) for each in (x[..., 1:], x[:, 3:], x[::2], x[..., ::2]) for dim in (0, 1, 2, (1, 2), ())]

    check(program, 1e-5)


def test_bernoulli_in_blocks_reads_its_chances_before_it_writes():
    def program(t):
        t.manual_seed(0)
        x = t.rand(600, 600, dtype=t.float64)
        drawn = [x.bernoulli(), x.mT.bernoulli(), t.empty(600, 600).bernoulli_(x[0])]
        return [*drawn, x.bernoulli_(x.mT if t is rl else x.mT.clone())]

    check(program)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sums_that_skip_nan(dtype):
    def program(t):
        x = numbers(t, (600, 301), dtype)
        x = x.masked_fill(x > 1, math.nan)
        return [
            x.nansum(),
            x.nansum(0),
            x.nansum(1),
            x.view(-1, 3).nansum(0),
            x.view(-1, 3).nansum(1),
            x.t().nanmean(1),
        ]

    check(program, 1e-11 if dtype == "float64" else 1e-4)


@pytest.mark.parametrize("width", [16, 32, 64, 100, 200])
def test_bags_of_each_width(width):
    def program(t):
        bags = numbers(t, (40, 9), "int64") % 50
        return [t.nn.functional.embedding_bag(bags, numbers(t, (50, width), "float32"), mode="sum")]

    check(program, 1e-4)
