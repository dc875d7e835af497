"""Products, contractions and distances, where PyTorch's samples do not reach."""

import math

import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, assert_same, both_refuse, to_rushlight


def with_gradients(function, *shapes, dtype="float64"):
    """A program that gives the function's result for random operands, and their gradients."""

    def program(torch):
        generator = torch.Generator().manual_seed(1)

        def random(shape):
            parts = torch.rand(*shape, 2, generator=generator, dtype=torch.float64) - 0.5
            return torch.view_as_complex(parts) if dtype == "complex128" else parts[..., 0].to(getattr(torch, dtype))

        operands = [random(shape).requires_grad_() for shape in shapes]
        result = function(torch, *operands)
        weights = random(result.shape)
        return result, torch.autograd.grad(result, operands, weights if result.is_complex() else weights.real)

    return program


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("iij,jkk->ki", [(2, 2, 3), (3, 4, 4)]),
        ("iii", [(3, 3, 3)]),
        ("a...b,...bc", [(2, 5, 1, 3), (4, 3, 2)]),
        ("...i,...i->i", [(2, 1, 3), (4, 3)]),
        ("ij,jk->ki", [(2, 1), (3, 4)]),
        ("bij,bjk->bik", [(1, 2, 3), (4, 3, 1)]),
        ("ij,jk,kl,l->i", [(2, 3), (3, 4), (4, 5), (5,)]),
        ("bn,anm,bm->ba", [(2, 3), (4, 3, 5), (2, 5)]),
        ("i,i,i->", [(3,), (1,), (3,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
        ("i,i", [(1,), (0,)]),
        (" , aA ", [(), (2, 3)]),
    ],
)
def test_einsum_and_its_gradients(equation, shapes):
    agree(with_gradients(lambda torch, *operands: torch.einsum(equation, *operands), *shapes, dtype="complex128"))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [("ij,jk->ki", [(2, 3), (3, 4)]), ("bhqd,bhkd->bhqk", [(2, 3, 4, 5)] * 2), ("ik,jl->ijkl", [(2, 3), (4, 5)])],
)
def test_einsum_lays_out_its_result_as_pytorch_does(equation, shapes):
    agree(lambda torch: torch.einsum(equation, [torch.rand(shape) for shape in shapes]), strides=True)


def test_einsum_takes_sublists():
    agree(lambda torch: torch.einsum(torch.rand(2, 3), [26, 0]))
    agree(lambda torch: torch.einsum(torch.rand(5, 2, 3), [..., 0, 1], torch.rand(3, 4), [1, 51], [51, ..., 0]))


def test_einsum_follows_a_path():
    def along(path):
        return lambda torch: torch.ops.aten.einsum("ij,jk,kl", [torch.rand(2, 2) for _ in range(3)], path=path)

    agree(along([1, 2, 0, 1]))
    both_refuse(along([0, 0, 0, 1]))
    both_refuse(along([0, 1]))


def test_long_products_take_the_cheap_order():
    """From the left, each would make a matrix of a million by a million."""
    column, row = rl.ones(10**6, 1), rl.ones(1, 10**6)
    assert rl.ops.aten.linalg_multi_dot([column, row, column])[0] == 10**6
    assert rl.einsum("ij,jk,kl->il", column, row, column)[0] == 10**6
    assert rl.einsum("i,j,j->i", row[0], row[0], row[0])[0] == 10**6


@pytest.mark.parametrize("p", [0, 0.5, 1, 1.5, 2, 3, math.inf])
def test_cdist_across_blocks_and_where_points_coincide(p):
    agree(with_gradients(lambda torch, x, y: torch.cdist(x, torch.cat([y, x[0]]), p), (2, 20, 1500), (5, 1500)))


@pytest.mark.parametrize("mode", ["use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"])
def test_cdist_has_second_derivatives(mode):
    def program(distances):
        def curvature(torch, x, y):
            (slope,) = torch.autograd.grad(distances(torch, x, y).square().sqrt().sum(), x, create_graph=True)
            return slope

        return with_gradients(curvature, (3, 2), (4, 2))

    expected = program(lambda torch, x, y: (x[:, None] - y).norm(dim=-1))(torch)
    assert_same(program(lambda torch, x, y: torch.cdist(x, y, 2, mode))(rl), expected)


def test_cdist_keeps_nan_in_the_largest_difference():
    assert math.isnan(rl.cdist(rl.tensor([[math.nan, 1]]), rl.zeros(1, 2), math.inf).item())


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_a_beta_of_zero_hides_nan(dtype):
    def program(torch):
        nan = torch.full((), math.nan, dtype=getattr(torch, dtype))
        matrix = torch.rand(3, 3).to(nan.dtype)
        return [
            nan.addmm(matrix, matrix, beta=0),
            nan.addmv(matrix, matrix[0], beta=0),
            nan.addr(matrix[0], matrix[1], beta=0),
            nan.baddbmm(matrix[None], matrix[None], beta=0),
        ]

    agree(program)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int32])
def test_products_of_negative_strides(dtype):
    theirs = (torch.rand(40, 40) * 9).to(dtype)
    ours = to_rushlight(theirs.flip(0, 1))[::-1, ::-1]

    def products(x):
        return [x[0].dot(x[:, 1]), x.mv(x[2]), x[:, 0].addmv(x.t(), x[3], beta=2, alpha=3), x.baddbmm(x[None], x[None])]

    assert_same(products(ours), products(theirs))


@pytest.mark.parametrize(
    "program",
    [
        lambda torch: torch.addmm(*[torch.ones(2, 2, dtype=torch.uint8)] * 3, alpha=-1),
        lambda torch: torch.addmm(*[torch.ones(2, 2, dtype=torch.int64)] * 3, alpha=1.5, beta=2.5),
        lambda torch: torch.addr(torch.ones((), dtype=torch.float64), torch.arange(2), torch.rand(3)),
        lambda torch: torch.kron(torch.ones((), dtype=torch.float64), torch.rand(2)),
        lambda torch: torch.kron(torch.rand(3, 2), torch.arange(4)),
        lambda torch: torch.tensordot(torch.ones(2, 1).int(), torch.ones(3, 2).int(), 1),
        lambda torch: torch.tensordot(torch.rand(2, 3), torch.rand(3, 2), torch.tensor([[0, -1], [1, 0]])),
        lambda torch: torch.einsum("i->", torch.ones(2, dtype=torch.bool)),
        lambda torch: torch.einsum("i,j->ij", torch.arange(2), torch.rand(2)),
        lambda torch: torch.dot(torch.ones(0), torch.ones(0)),
        lambda torch: torch.cdist(torch.ones(2, 0), torch.ones(3, 0), math.inf),
    ],
)
def test_edges(program):
    agree(program)


@pytest.mark.parametrize(
    "program",
    [
        lambda torch: torch.addmm(*[torch.ones(2, 2)] * 3, alpha=1j),
        lambda torch: torch.addmm(*[torch.ones(2, 2, dtype=torch.int8)] * 3, alpha=200),
        lambda torch: torch.addmv(torch.ones(2, 1), torch.ones(2, 2), torch.ones(2)),
        lambda torch: torch.addr(*[torch.arange(2)] * 3, alpha=1.5),
        lambda torch: torch.addr(*[torch.ones(2)] * 3, beta=True),
        lambda torch: torch.dot(*[torch.ones(2, dtype=torch.bool)] * 2),
        lambda torch: torch.inner(torch.ones(1), torch.ones(2)),
        lambda torch: torch.cross(torch.ones(2), torch.ones(2)),
        lambda torch: torch.tensordot(torch.ones(2), torch.ones(2), 2),
        lambda torch: torch.tensordot(torch.ones(2, 2), torch.ones(2, 2), ([0, 0], [0, 1])),
        lambda torch: torch.einsum("i,i", torch.ones(2), torch.ones(2).double()),
        lambda torch: torch.einsum("ii", torch.ones(1, 2)),
        lambda torch: torch.einsum(". ..i", torch.ones(2)),
        lambda torch: torch.cdist(torch.ones(2, 2), torch.ones(2, 2), math.nan),
        lambda torch: torch.cdist(torch.ones(2, 2), torch.ones(2, 2), 2, "sometimes"),
    ],
)
def test_refusals(program):
    both_refuse(program)


def test_shapes_are_known_without_data():
    def program(torch):
        x = torch.empty(3, 3, device="meta")
        results = [x.mv(x[0]), x[0].dot(x[1]), x.addr(x[0], x[1], beta=0), x.kron(x), x.cross(x, 1), x.inner(x)]
        return [*results, torch.einsum("ii,ij,jk->k", x, x, x), torch.cdist(x, x), torch.cdist(x.repeat(9, 1), x)]

    assert_same(program(rl), program(torch), values=False)
