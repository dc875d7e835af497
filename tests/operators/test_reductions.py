"""Reductions and scans where PyTorch's samples do not go: NaN, ties, zeros, extreme values and bad arguments."""

from math import inf, nan

import numpy as np
import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse, compare, flatten

REDUCTIONS = {
    "all": lambda x, dim, keepdim: x.all(dim, keepdim),
    "amax": lambda x, dim, keepdim: x.amax(dim, keepdim),
    "aminmax": lambda x, dim, keepdim: x.aminmax(dim=dim, keepdim=keepdim),
    "argmin": lambda x, dim, keepdim: x.argmin(dim, keepdim),
    "kthvalue": lambda x, dim, keepdim: x.kthvalue(1, dim, keepdim)[0],
    "logsumexp": lambda x, dim, keepdim: x.logsumexp(dim, keepdim),
    "max": lambda x, dim, keepdim: x.max(dim, keepdim),
    "median": lambda x, dim, keepdim: x.median(dim, keepdim),
    "min": lambda x, dim, keepdim: x.min(dim, keepdim),
    "nanmean": lambda x, dim, keepdim: x.nanmean(dim, keepdim),
    "nanmedian": lambda x, dim, keepdim: x.nanmedian(dim, keepdim)[0],
    "nanquantile": lambda x, dim, keepdim: x.nanquantile(0.3, dim, keepdim),
    "nansum": lambda x, dim, keepdim: x.nansum(dim, keepdim),
    "norm": lambda x, dim, keepdim: x.norm(3, dim, keepdim),
    "prod": lambda x, dim, keepdim: x.prod(dim, keepdim),
    "quantile": lambda x, dim, keepdim: x.quantile(0.7, dim, keepdim, interpolation="nearest"),
    "std": lambda x, dim, keepdim: x.std(dim, False, keepdim),
    "var": lambda x, dim, keepdim: x.var(dim, keepdim=keepdim),
}
SCANS = ["cumsum", "cumprod", "cummax", "cummin"]
AWKWARD = [[1, nan, 2, nan], [inf, 1, -inf, 1], [0, 3, 3, 0], [-inf, -inf, -inf, -inf], [nan, nan, nan, nan]]

pytestmark = pytest.mark.filterwarnings("ignore:.*degrees of freedom")


def awkward_tensors(torch):
    floats = torch.tensor(AWKWARD)
    integers = torch.tensor([[100, 100, -7], [3, 100, 3]], dtype=torch.int8)
    return [floats, floats.half().T, integers, integers > 3, floats[2, 1], floats[:0], floats[:, :0]]


def with_gradients(torch, function, values, order=1):
    x = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    results = [flatten(function(x))[0]]
    for _ in range(order):
        weights = torch.rand(results[-1].shape, dtype=torch.float64)
        results += torch.autograd.grad(results[-1], x, weights, create_graph=True)
    return results


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions_of_awkward_tensors(name):
    for index in range(len(awkward_tensors(rl))):
        for options in [(0, False), (-1, True)]:
            compare(lambda torch, i=index, options=options: REDUCTIONS[name](awkward_tensors(torch)[i], *options))
    both_refuse(lambda torch: REDUCTIONS[name](torch.ones(2, 3), 2, False))


@pytest.mark.parametrize("name", ["max", "min", "median", "nanmedian", "prod", "var", "norm", "count_nonzero"])
def test_reductions_of_everything(name):
    for index in range(len(awkward_tensors(rl))):
        compare(lambda torch, index=index: getattr(awkward_tensors(torch)[index], name)())


@pytest.mark.parametrize("name", SCANS)
def test_scans_of_awkward_tensors(name):
    for dim in (0, -1):
        agree(lambda torch, dim=dim: [getattr(each, name)(dim) for each in awkward_tensors(torch)])


@pytest.mark.parametrize("name", REDUCTIONS)
def test_negative_strides_and_the_meta_device_change_nothing(name):
    x = rl.randn(3, 4, 5)
    expected = flatten(REDUCTIONS[name](x.flip(0, 2), 2, False))
    for ours, theirs in zip(flatten(REDUCTIONS[name](x[::-1, :, ::-1], 2, False)), expected, strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), 1e-5)
    on_meta = flatten(REDUCTIONS[name](x.to("meta"), 2, False))
    assert [(each.shape, each.dtype) for each in on_meta] == [(each.shape, each.dtype) for each in expected]


@pytest.mark.parametrize("name", [*REDUCTIONS, "sum", "mean", "any", "count_nonzero", "std_mean", "linalg_vector_norm"])
def test_every_overload_that_reduces_is_tagged(name):
    packet = getattr(rl.ops.aten, name)
    for overload in (getattr(packet, each) for each in packet.overloads()):
        inputs = [each for each in overload.schema.arguments if each.type.is_tensor and not each.is_out]
        assert (rl.Tag.reduction in overload.tags) == (len(inputs) == 1)


@pytest.mark.parametrize("values", [[2, 0, 3, 5, 7], [0, 2, 0, 3, 4, 0.5], [3, 2, 0], [0], 4])
def test_products_have_exact_derivatives_at_zeros(values):
    order = 2 if np.size(values) > 1 else 1
    agree(lambda torch: with_gradients(torch, torch.prod, values, order))
    agree(lambda torch: with_gradients(torch, lambda x: x.cumprod(0), values, order))


def test_a_zero_outweighs_a_partial_product_that_overflows():
    x = rl.tensor([0, 0] + [100.0] * 30, requires_grad=True)
    assert rl.autograd.grad(x.prod(), x)[0].tolist() == [0] * 32
    assert rl.autograd.grad(x.cumprod(0).sum(), x)[0].tolist() == [1] + [0] * 31


@pytest.mark.parametrize("name", ["max", "amin", "aminmax", "median", "nanmedian", "std", "norm", "nanmean"])
@pytest.mark.parametrize("values", [[1, 1, 2, 2, 1], [0, 0], [0.5, 0.5, 0.5], [1, nan, nan]])
def test_gradients_at_ties(name, values):
    agree(lambda torch: with_gradients(torch, getattr(torch, name), values))


@pytest.mark.parametrize("order", [-inf, -1, 0.5, 1, 2, 3, inf])
def test_gradients_of_norms_at_zeros(order):
    agree(lambda torch: with_gradients(torch, lambda x: x.norm(order, 1), [[0, 0, 0], [0, -2, 2], [1, 2, 3]]))


def test_kthvalue_ranks_ties_by_index_and_nan_last():
    x = rl.tensor([nan, 1, 0, 1, nan, 1])
    assert [x.kthvalue(k).indices.item() for k in range(1, 7)] == [2, 1, 3, 5, 0, 4]


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (1e30, 0), (1e-30, 0)])
def test_std_is_accurate_far_from_one(scale, offset):
    values = (np.random.default_rng(0).normal(size=(50_000, 3)) * scale + offset).astype(np.float32)
    np.testing.assert_allclose(rl.tensor(values).std(0).numpy(), values.astype(np.float64).std(0, ddof=1), 1e-6)


def test_long_sums_do_not_drift():
    agree(lambda torch: torch.full((300_000,), 0.1).cumsum(0)[-1])
    assert rl.zeros(100_000, dtype=rl.float16).logsumexp(0).item() == pytest.approx(np.log(100_000), 1e-3)
    agree(lambda torch: (torch.randn(100_000, 2) + 1000).logsumexp(0))
    assert rl.ones(100_000, dtype=rl.float16).nanmean().item() == 1


@pytest.mark.parametrize(
    "program",
    [
        lambda torch, x: [x.any(dim=()), x.all(dim=[], keepdim=True), x.count_nonzero(()), x.var(())],
        lambda torch, x: [x.var(False), x.var(0), x.var(correction=-1.5), x.var(correction=7), x.std(1, True, True)],
        lambda torch, x: [x.norm(dim=1), x.norm(None), x.norm("fro", (0, 1), True), x.norm(1, dtype=torch.float64)],
        lambda torch, x: [x.norm("nuc", keepdim=True), x.norm(p=0), x.norm(2, None, True), x.dist(x[0].long(), 1)],
        lambda torch, x: [x.cumsum(1, dtype=torch.int32), x.prod(dtype=torch.bool), x.int().cumprod_(1)],
        lambda torch, x: torch.sum(x, 1, out=torch.empty(0, dtype=torch.int64)),
        lambda torch, x: torch.cumsum(x, 1, out=torch.empty(0, dtype=torch.float64)),
        lambda torch, x: torch.var(x, 1, out=torch.empty(0, dtype=torch.float64)),
        lambda torch, x: torch.linalg.vector_norm(x * 1j, out=torch.empty(0)),
        lambda torch, x: [x.diff(n=9), x.diff(n=0), (x > 1).diff(), x.diff(append=x.double())],
        lambda torch, x: [torch.trapz(x.long()), torch.trapezoid(x.long(), x[0].double()), torch.trapezoid(x[:0].T)],
        lambda torch, x: [torch.cumulative_trapezoid(x, x * x, dim=0), torch.cumulative_trapezoid(x, dx=0.5)],
        lambda torch, x: [x.quantile(x[0] / 4, keepdim=True), x.quantile(x[0, :0]), x.nanquantile(x[0] / 4, 1)],
        lambda torch, x: [x.long().cov(), x[0].corrcoef(), x.cov(correction=5), x[:0].cov(), x[:, :0].cov()],
        lambda torch, x: x.cov(fweights=torch.tensor([1, 0, 2]), aweights=x[1].double()),
    ],
)
def test_forms_of_the_arguments(program):
    agree(lambda torch: program(torch, torch.arange(6.0).view(2, 3) + 0.5))


@pytest.mark.parametrize(
    "program",
    [
        lambda torch, x: x.var((0, -2)),
        lambda torch, x: x.var(0, correction=1j),
        lambda torch, x: x.kthvalue(0),
        lambda torch, x: x.cumsum(2),
        lambda torch, x: x.cumsum(0, dtype=torch.bool),
        lambda torch, x: x.norm("abc"),
        lambda torch, x: x[None].norm("nuc"),
        lambda torch, x: x[None].norm("fro", (0, 1, 2)),
        lambda torch, x: x.norm(dtype=torch.float16),
        lambda torch, x: x.norm(dtype=torch.complex64),
        lambda torch, x: x[:0].norm(inf),
        lambda torch, x: x.quantile(nan),
        lambda torch, x: x.quantile(x[1]),
        lambda torch, x: x.quantile(x / 9),
        lambda torch, x: x.quantile(0.5, interpolation="cubic"),
        lambda torch, x: x.cov(fweights=torch.tensor([1, -1, 2])),
        lambda torch, x: x.cov(aweights=x[0] * 0),
        lambda torch, x: x.diff(n=-1),
        lambda torch, x: x.diff(prepend=x[0]),
        lambda torch, x: torch.trapezoid(x, x[:, 0]),
        lambda torch, x: torch.trapezoid(x, dx=1j),
        lambda torch, x: torch.amax(x, 1, out=torch.empty(0, dtype=torch.float64)),
        lambda torch, x: torch.argmax(x, 1, out=torch.empty(0)),
        lambda torch, x: torch.sum(x, 1, dtype=torch.float32, out=torch.empty(0, dtype=torch.float64)),
    ],
)
def test_bad_arguments_are_refused(program):
    both_refuse(lambda torch: program(torch, torch.arange(6.0).view(2, 3)))


def test_the_median_of_no_integers_is_refused():
    with pytest.raises(RuntimeError, match="at least one element"):
        rl.empty(0, dtype=rl.int64).median()
