"""Edges of sorting, searching and counting, beyond PyTorch's samples."""

import math

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse

NAN, INF = math.nan, math.inf
AWKWARD = [0.0, NAN, -INF, 1.0, -0.0, -NAN, INF, -1.0, 1e-40, 1.0, 0.0, -1e-40]


def awkward(t, dtype):
    dtype = getattr(t, dtype)
    if dtype.is_floating_point:
        return t.tensor(AWKWARD).to(dtype)
    low, high = t.iinfo(dtype).min, t.iinfo(dtype).max
    return t.tensor([0, high, low, 1, low, high - 1, 0, 1, high, low + 1, 2, 0], dtype=dtype)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "int64", "int32", "int8", "uint8"])
@pytest.mark.parametrize("descending", [False, True])
def test_sorting_is_stable_and_topk_is_its_beginning(dtype, descending):
    agree(lambda t: awkward(t, dtype).sort(stable=True, descending=descending))
    agree(lambda t: awkward(t, dtype).view(2, 6).t().sort(stable=True, dim=0, descending=descending), strides=True)
    rows = awkward(rl, dtype).view(2, 6)
    for x in (rows, rows[::-1, ::-1]):
        order = x.argsort(1, descending)
        for k in range(7):
            assert x.topk(k, 1, descending).indices.tolist() == order[:, :k].tolist()


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("sequence", [[-INF, -1, 0, 0, 1, INF], [0, 1, NAN], [NAN], []], ids=str)
def test_searching_among_nans_and_infinities(sequence, right):
    def program(t):
        one, values = t.tensor(sequence), t.tensor(AWKWARD)
        return (
            t.searchsorted(one, values, right=right),
            t.searchsorted(t.stack([one, one + 1]), values.view(2, 6), right=right),
            t.searchsorted(one.flip(0), values, right=right, sorter=t.arange(len(sequence)).flip(0)),
        )

    agree(program)


def test_an_integer_is_not_wrapped_to_be_compared():
    small = rl.tensor([44, 50], dtype=rl.uint8)
    assert rl.searchsorted(small, 300).item() == 2
    assert rl.isin(small, 300).tolist() == [False, False]


def test_bincount_has_a_gradient_for_its_weights():
    weights = rl.ones(3, requires_grad=True)
    rl.bincount(rl.tensor([2, 0, 2]), weights).backward(rl.tensor([1.0, 2, 3]))
    assert weights.grad.tolist() == [3, 1, 3]


def test_a_histogram_over_the_widest_range_loses_nothing():
    assert rl.tensor([-3e38, -1e38, 3e38]).histc(2).tolist() == [2, 1]
    assert rl.tensor([1e30, 1e30]).histc(3).tolist() == [0, 2, 0]


@pytest.mark.parametrize(
    "program",
    [
        lambda t: t.zeros(0, 3).sort(1),
        lambda t: t.zeros(0, 3).topk(2),
        lambda t: t.tensor(1.0).topk(0),
        lambda t: t.tensor([1, NAN, 1, NAN, 0]).unique(return_inverse=True, return_counts=True),
        lambda t: t.tensor([NAN, 1, -0.0, 0]).bfloat16().unique(return_counts=True),
        lambda t: t.tensor([[1, -2], [-1, 5], [1, -3], [-1, 5]]).t().unique(True, True, True, dim=-1),
        lambda t: t.tensor([NAN, NAN, 1, 1, 2, 1]).unique_consecutive(True, True),
        lambda t: t.tensor(1).unique(return_inverse=True),
        lambda t: t.zeros(0, 3).unique(return_inverse=True, return_counts=True, dim=0),
        lambda t: t.searchsorted(t.tensor([0.7]), 0.7),
        lambda t: t.searchsorted(t.tensor([1, 2]), 1.5, out_int32=True),
        lambda t: t.bucketize(0.1, t.tensor([0.1]).half(), right=True),
        lambda t: t.isin(t.tensor([0.1, NAN]), 0.1),
        lambda t: t.isin(NAN, t.tensor([NAN]), invert=True),
        lambda t: t.isin(t.tensor([1, 2]), t.tensor([1.5, 2])),
        lambda t: t.isin(t.tensor([-(2**63), 5]), t.tensor([2**63 - 1, -(2**63)])),
        lambda t: t.bincount(t.tensor([255], dtype=t.uint8), t.tensor([2])),
        lambda t: t.bincount(t.zeros(0).long(), minlength=2),
        lambda t: t.tensor([NAN, INF, 1, 0, 0.5]).histc(2, 0, 1),
        lambda t: t.tensor(1.0).histc(4),
        lambda t: t.zeros(0).histc(2),
    ],
)
def test_edges(program):
    agree(program)


@pytest.mark.parametrize(
    "program",
    [
        lambda t: t.tensor([1j]).sort(),
        lambda t: t.ones(3).sort(1),
        lambda t: t.ones(3).topk(4),
        lambda t: t.ones(3).topk(-1),
        lambda t: t.ones(3).bool().topk(1),
        lambda t: t.tensor([1j]).unique(),
        lambda t: t.tensor(1).unique(dim=0),
        lambda t: t.zeros(0, 3).unique(dim=1),
        lambda t: t.ones(2, requires_grad=True).unique().sum().backward(),
        lambda t: t.searchsorted(t.ones(2, 3), 1),
        lambda t: t.searchsorted(t.ones(3), 1, side="left", right=True),
        lambda t: t.searchsorted(t.ones(3), 1, sorter=t.tensor([0, 1, 3])),
        lambda t: t.isin(t.ones(2).bool(), t.ones(2)),
        lambda t: t.bincount(t.tensor([-1])),
        lambda t: t.bincount(t.tensor([1.0])),
        lambda t: t.bincount(t.tensor([2**62])),
        lambda t: t.bincount(t.tensor([1]), t.ones(2)),
        lambda t: t.ones(2).histc(0),
        lambda t: t.ones(2).histc(2, 3, 1),
        lambda t: t.tensor([NAN, 1]).histc(2),
        lambda t: t.ones(2).long().histc(2),
    ],
)
def test_refusals(program):
    both_refuse(program)
