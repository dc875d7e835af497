"""Decompositions, solvers and matrix norms, where PyTorch's samples do not go."""

import inspect
import math
import pickle

import pytest
import torch

import rushlight as rl
from tests.operators.test_opinfo import Comparison
from tests.support import opinfo
from tests.support.oracle import agree, assert_same, both_refuse, compare, flatten, to_rushlight

OF_ONE_MATRIX = [
    "cholesky", "det", "eigvalsh", "inv", "matrix_norm", "matrix_rank", "pinv", "qr", "slogdet", "svdvals",
]  # fmt: skip
SINGULAR = [[1.0, 2.0], [2.0, 4.0]]


def normal(t, *shape):
    return t.randn(shape, dtype=t.float64)


def definite(t, *batch, size=3, dtype=None):
    root = normal(t, *batch, size, size)
    return (root @ root.mT + t.eye(size)).to(dtype or t.float64)


def gradients(t, function, *inputs):
    inputs = [each.requires_grad_() for each in inputs]
    result = function(*inputs)
    return result, t.autograd.grad(result, inputs, t.randn(result.shape, dtype=t.float64).to(result.dtype))


def test_functions_have_their_public_names():
    for name in rl.linalg.__all__:
        member = getattr(rl.linalg, name)
        assert (member.__name__, member.__module__, bool(member.__doc__)) == (name, "rushlight.linalg", True)
    assert list(inspect.signature(rl.linalg.solve).parameters) == ["A", "B", "left", "out"]
    assert isinstance(pickle.loads(pickle.dumps(rl.linalg.LinAlgError("singular"))), RuntimeError)


@pytest.mark.parametrize("name", OF_ONE_MATRIX)
def test_layouts_and_refusals(name):
    agree(lambda t: getattr(t.linalg, name)(definite(t, 2)), strides=True)
    both_refuse(lambda t: getattr(t.linalg, name)(t.ones(3)))
    both_refuse(lambda t: getattr(t.linalg, name)(t.eye(2).long()))
    compare(lambda t: getattr(t.linalg, name)(t.eye(2).half()))
    compare(lambda t: getattr(t.linalg, name)(t.zeros(0, 3)))
    backwards = definite(rl)[::-1, ::-1]
    function = getattr(rl.linalg, name)
    assert all(map(rl.equal, flatten(function(backwards)), flatten(function(backwards.contiguous()))))


@pytest.mark.parametrize("name", [*OF_ONE_MATRIX, "eig", "eigh", "svd", "matrix_exp"])
def test_the_meta_device_gives_the_same_shapes(name):
    matrices = definite(rl, 2)
    real, meta = (flatten(getattr(rl.linalg, name)(each)) for each in (matrices, matrices.to("meta")))
    assert [(each.shape, each.dtype) for each in meta] == [(each.shape, each.dtype) for each in real]


@pytest.mark.parametrize(
    "program",
    [
        lambda t: t.linalg.inv(t.tensor(SINGULAR)),
        lambda t: t.linalg.solve(t.tensor(SINGULAR), t.ones(2)),
        lambda t: t.linalg.matrix_power(t.tensor(SINGULAR), -2),
        lambda t: t.linalg.cholesky(-t.eye(2)),
        lambda t: t.linalg.cholesky(t.full((2, 2), math.nan)),
        lambda t: t.linalg.svd(t.full((2, 2), math.nan)),
        lambda t: t.linalg.lstsq(t.tensor([[1.0, 0.0], [0.0, 0.0]]), t.ones(2), driver="gels"),
    ],
)
def test_unfit_matrices_raise_linalg_error(program):
    for library in (torch, rl):
        with pytest.raises(library.linalg.LinAlgError):
            program(library)


@pytest.mark.parametrize(
    "program",
    [
        lambda t: t.linalg.svd(t.eye(2), driver="gesvd"),
        lambda t: t.linalg.qr(t.eye(2), "economic"),
        lambda t: t.linalg.eigh(t.eye(2), "X"),
        lambda t: t.linalg.eig(t.full((2, 2), math.inf)),
        lambda t: t.linalg.solve(t.eye(2), t.ones(2), left=False),
        lambda t: t.linalg.solve(t.eye(2), t.ones(2).double()),
        lambda t: t.linalg.solve_triangular(t.eye(2), t.ones(2), upper=True),
        lambda t: t.linalg.lstsq(t.ones(3, 4, 2), t.ones(1, 4)),
        lambda t: t.linalg.matrix_rank(t.eye(2), atol=t.tensor(1j)),
        lambda t: t.linalg.matrix_norm(t.eye(2), 3),
        lambda t: t.linalg.matrix_norm(t.eye(2), 1, (0, -2)),
        lambda t: t.linalg.matrix_norm(t.eye(2).double(), 2, dtype=t.float32),
        lambda t: t.linalg.matrix_norm(t.zeros(0, 3), -2),
        lambda t: t.linalg.norm(t.ones(2, 2, 2), 2),
        lambda t: t.linalg.norm(t.ones(2), "fro"),
        lambda t: gradients(t, lambda A: t.linalg.qr(A, "r").R, t.eye(2)),
        lambda t: gradients(t, lambda A: t.linalg.qr(A, "complete").R, t.randn(3, 2)),
        lambda t: gradients(t, lambda A: t.linalg.svd(A).U.imag, definite(t, dtype=t.complex128)),
        lambda t: gradients(t, lambda A: t.linalg.eigh(A)[1].imag, definite(t, dtype=t.complex128)),
        lambda t: gradients(t, lambda A: t.linalg.eig(A)[1].imag, definite(t, dtype=t.complex128)),
    ],
)
def test_refusals(program):
    both_refuse(program)


@pytest.mark.parametrize(
    "program",
    [
        lambda t: (t.det(A := definite(t)), t.slogdet(A), A.inverse(), A.pinverse(), A.matrix_power(-3), A.logdet()),
        lambda t: t.logdet(t.tensor([[[0.0, 1.0], [1.0, 0.0]], SINGULAR])),
        lambda t: (t.linalg.inv(A := t.tensor([[math.nan, 1.0], [1.0, 2.0]])), t.linalg.solve(A, t.ones(2))),
        lambda t: t.svd(t.randn(4, 2), compute_uv=False),
        lambda t: t.linalg.qr(t.randn(4, 2), "r"),
        lambda t: t.linalg.qr(t.randn(3, 0), "complete"),
        lambda t: t.linalg.svd(t.zeros(0, 3)),
        lambda t: t.linalg.eigvals(t.tensor([[0.0, -1.0], [1.0, 0.0]])),
        lambda t: t.linalg.svdvals(t.tensor([[[math.inf, 1.0], [1.0, 2.0]], SINGULAR])),
        lambda t: t.linalg.eigvalsh(t.tensor([[2.0, math.nan], [1.0, 2.0]])),
        lambda t: t.linalg.cholesky(t.tensor([[2.0, 1.0], [math.nan, 2.0]]), upper=True),
        lambda t: t.linalg.matrix_power(t.tensor([[1, 1], [1, 0]]), 80),
        lambda t: t.linalg.matrix_power(t.ones(2, 2).bool(), 0),
        lambda t: t.linalg.matrix_exp(t.stack([definite(t) * scale for scale in (0, 1e-9, 1, -1e3, math.nan)])),
        lambda t: t.linalg.matrix_rank(definite(t, 4), atol=t.tensor([0.0, 1.5, 3.0, 100.0])),
        lambda t: (t.linalg.matrix_rank(A := definite(t), 2.0), t.linalg.matrix_rank(A, tol=t.tensor(2.0))),
        lambda t: (t.linalg.pinv(A := definite(t), rcond=0.5), t.linalg.pinv(A, t.tensor(0.5), hermitian=True)),
        lambda t: t.linalg.lstsq(t.tensor([*SINGULAR, [0.0, 0.0]]), t.ones(3), driver="gelsd"),
        lambda t: t.linalg.lstsq(t.randn(1, 4, 2), t.randn(3, 4, 5), driver="gelss"),
        lambda t: t.linalg.lstsq(t.zeros(0, 3), t.zeros(0, 2), driver="gelsd"),
        lambda t: t.linalg.lstsq(t.zeros(3, 0), t.zeros(3, 2)),
        lambda t: t.linalg.solve_triangular(t.tensor([[0.0, 1.0], [0.0, 2.0]]), t.ones(2, 1), upper=True),
        lambda t: t.linalg.solve_triangular(t.ones(3, 3), t.tensor([[1.0], [1.0], [math.inf]]), upper=False),
        lambda t: t.linalg.solve_triangular(definite(t, size=130), normal(t, 130, 3), upper=False),
        lambda t: [t.linalg.matrix_norm(t.zeros(2, 0, 3), ord) for ord in (2, 1, -1, math.inf, "nuc")],
        lambda t: gradients(t, t.linalg.solve, definite(t, 2, 1), normal(t, 1, 4, 3, 5)),
        lambda t: gradients(t, t.linalg.solve, definite(t, 2), normal(t, 3)),
        lambda t: gradients(t, lambda A, B: t.linalg.solve(A, B, left=False), definite(t), normal(t, 4, 2, 3)),
        lambda t: gradients(t, lambda A: t.linalg.svdvals(A).sum(), t.eye(3)),
        lambda t: gradients(t, lambda A: t.linalg.eigh(A)[0].sum(), t.eye(3)),
    ],
)
def test_edges(program):
    agree(program)


@pytest.mark.parametrize(
    "rows", [[[1, 2, 3], [4, 5, 6], [7, 8, 9]], [[1, 2, 3], [2, 4, 6], [1, 0, 1]], [[1, 1, 1]] * 3, [[0, 0, 0]] * 3]
)
@pytest.mark.parametrize("factor", [1.0, 1 + 2j])
def test_the_determinant_is_smooth_at_singular_matrices(rows, factor):
    def derivatives(t, determinant):
        A = (t.tensor(rows, dtype=t.float64) * factor).requires_grad_()
        (first,) = t.autograd.grad(determinant(A).real, A, create_graph=True)
        return first, t.autograd.grad(first, A, t.arange(9.0).reshape(3, 3).sqrt().double() * factor)

    assert_same(derivatives(rl, rl.det), derivatives(torch, triple_product))


def triple_product(A):
    return (A[0] * torch.linalg.cross(A[1], A[2])).sum()


def test_the_third_derivative_of_the_determinant():
    def third(t, determinant):
        t.manual_seed(0)
        result = determinant(A := t.randn(3, 3, dtype=t.float64, requires_grad=True))
        for _ in range(3):
            (result,) = t.autograd.grad(result, A, t.randn(result.shape, dtype=t.float64), create_graph=True)
        return result

    assert_same(third(rl, rl.det), third(torch, triple_product))


def test_a_singular_matrix_does_not_spoil_the_gradients_of_its_batch():
    agree(lambda t: gradients(t, t.logdet, t.tensor([SINGULAR, [[2.0, 1.0], [1.0, 3.0]]]))[1][0][1])


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_matrix_exp_in_double_precision(dtype):
    """Its OpInfo entry as a whole is expected to fail, for the sake of half precision."""
    comparison = Comparison("matrix_exp")
    for sample in opinfo.samples(comparison.entry, dtype, requires_grad=True):
        comparison.forward(sample)
        comparison.gradients(sample, order=2)
        comparison.tangents(sample)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_matrix_exp_in_lower_precision_is_the_rounded_exact_result(dtype):
    matrices = torch.randn(3, 4, 4, generator=torch.Generator().manual_seed(0)).to(dtype)
    assert_same(rl.matrix_exp(to_rushlight(matrices)), matrices.double().matrix_exp().to(dtype))


def test_a_huge_gradient_passes_through_matrix_exp_accurately():
    def gradient(t, factor):
        t.manual_seed(0)
        return gradients(t, lambda A: t.linalg.matrix_exp(A) * factor, normal(t, 3, 3))[1][0] / factor

    assert_same(gradient(rl, 1e30), gradient(torch, 1.0))
