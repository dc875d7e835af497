"""The operators that have a rule of their own, against dense twins, in values and in two orders of gradients."""

import itertools

import pytest

import rushlight as rl
from rushlight.testing import assert_close
from tests.support.processes import ROOT, python
from tests.support.sparse import FORMS, MATRIX_FORMS, assert_twins, twins

F = rl.nn.functional

UNARY = [
    "x.clone()",
    "x.float()",
    "x.to(rl.complex128).conj()",
    "x.long()",
    "x.bool()",
    "x * x - 2 * x",
    "sum([x, x])",
    "x / rl.arange(1.0, 5.0)",
    "x * rl.arange(5.0)[:, None]",
    "x * rl.ones(2, 1, 1).cumsum(0)",
    "x + rl.ones(5, 4)",
    "rl.ones(5, 4).double().sub_(x, alpha=2)",
    "rl.ones(2, 5, 4).double().add_(x)",
    "rl.ones(5, 4).double().mul_(x)",
    "rl.zeros(3, 5, 4).copy_(x)",
    "x.clone().add_(x.flip_rows)",
    "x.clone().mul_(x.flip_rows).sin_()",
    "x.clone().copy_(x.flip_rows)",
    "x.clone().zero_()",
    "x.unsqueeze(0)",
    "x.unsqueeze(-1).squeeze(-1)",
    "x.sum(0, keepdim=True).squeeze()",
    "x[2]",
    "x[1]",
    "x[-1, 2]",
    "x[:, 1]",
    "x[1:4]",
    "x[::-2, 1:]",
    "x[3:3]",
    "x.narrow_copy(1, 1, 2)",
    "x[rl.tensor([4, 0, 0, -2])]",
    "x.index_select(0, rl.tensor([3, 1, 0, 3]))",
    "x.index_select(1, rl.tensor([3, 0, 3], dtype=rl.int32))",
    "x.index_select(0, rl.tensor([], dtype=rl.long))",
    "rl.cat([x, x[:2] * 2, x[:0]])",
    "rl.cat([x, (9 * x).long()], 1)",
    "rl.stack([x, -x], 1)",
    "rl.stack(x.unbind()[::2])",
    "rl.cat(x.split(3, 1)[::-1], 1)",
    "rl.sparse.sum(x, 0)",
    "rl.sparse.sum(x, (0, 1))",
    "x.norm(dim=1)",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("density", [0.5, 0])
@pytest.mark.parametrize("code", UNARY)
def test_one_operand(code, form, density):
    sparse, dense, leaf = twins(form, density=density)
    code = code.replace("x.flip_rows", "x.index_select(0, rl.arange(5).flip(0))")
    results = [eval(code, {"rl": rl, "x": each}) for each in (sparse, dense)]
    assert_twins(*results, [leaf], order=1 if "norm" in code else 2)


@pytest.mark.parametrize("form", MATRIX_FORMS)
def test_transposes_and_conversions(form):
    sparse, dense, leaf = twins(form)
    for convert in (rl.Tensor.to_sparse, rl.Tensor.to_sparse_csr, rl.Tensor.to_sparse_csc):
        assert_twins(convert(sparse), dense, [leaf], 2)
        assert_twins(convert(sparse.t()).sin().T, dense.sin(), [leaf], 2)
        assert_twins(convert(dense), dense, [leaf], 2)
        assert_twins(convert(sparse).clone().t_(), dense.t(), [leaf], 2)
    assert sparse.t().layout is {"csr": rl.sparse_csc, "csc": rl.sparse_csr}.get(form, rl.sparse_coo)
    assert_twins(sparse.to(layout=rl.sparse_csc), dense)


def test_dense_dimensions_stay_behind_the_sparse_ones():
    dense = rl.randn(3, 4, 2, 5) * (rl.rand(3, 4, 1, 1) < 0.5)
    for sparse in (dense.to_sparse(2), dense.to_sparse_csr(dense_dim=2), dense.to_sparse_csc(dense_dim=2)):
        assert (sparse.sparse_dim(), sparse.dense_dim()) == (2, 2)
        assert_twins(sparse.permute(1, 0, 3, 2), dense.permute(1, 0, 3, 2))
        assert_twins(sparse.amax((0, 3)), dense.amax((0, 3)))
        with pytest.raises(NotImplementedError, match="change places"):
            sparse.transpose(1, 2)


@pytest.mark.parametrize(("first", "second"), list(itertools.product(MATRIX_FORMS, repeat=2)))
@pytest.mark.parametrize("dtype", [rl.float64, rl.complex128], ids=str)
def test_two_sparse_operands(first, second, dtype):
    a, b, row = twins(first, dtype=dtype), twins(second, seed=1, dtype=dtype), twins(second, (1, 4), dtype=dtype)
    for function in (rl.add, rl.mul, lambda x, y: x @ y.t(), lambda x, y: rl.cat([x, y])):
        for other in (b, row):
            result = function(a.sparse, other.sparse)
            assert result.layout is a.sparse.layout
            assert_twins(result, function(a.dense, other.dense), [a.leaf, other.leaf], 2)
    for source in a[:2]:
        assert_twins(source.sparse_mask(b.sparse), a.dense * (b.dense != 0), [a.leaf], 2)


PRODUCTS = [
    ("x @ d", (4, 3)),
    ("x @ d", (4,)),
    ("x @ d", (2, 3, 4, 2)),
    ("d @ x", (3, 5)),
    ("d @ x", (5,)),
    ("d @ x", (2, 3, 5)),
    ("x[0] @ d", (4,)),
    ("x[0] @ d", (4, 2)),
    ("d @ x[0]", (2, 4)),
    ("rl.stack([x, 2 * x]) @ d", (2, 4, 3)),
    ("rl.stack([x, 2 * x]) @ d", (4, 3)),
    ("d @ rl.stack([x, 2 * x])", (2, 3, 5)),
    ("rl.spmm(x, d.t())", (3, 4)),
    ("rl.sparse.addmm(d[0], x, d, beta=2, alpha=-3)", (4, 3)),
    ("rl.addmm(x, x, d, beta=0)", (4, 4)),
    ("rl.addmm(x, x, x[:4]) * d", (4,)),
    ("rl.addmm(d, x, x[:4])", (4,)),
    ("rl.addmv(d[:1], x, d)", (4,)),
    ("F.linear(x, d, d[:, 0])", (3, 4)),
    ("F.linear(d, x)", (2, 3, 4)),
]


@pytest.mark.parametrize("form", MATRIX_FORMS)
@pytest.mark.parametrize(("code", "shape"), PRODUCTS)
def test_products(code, shape, form):
    for density, dtype in [(0.5, rl.float64), (0, rl.float64), (0.5, rl.complex128), (0.5, rl.int64)]:
        sparse, dense, leaf = twins(form, density=density, dtype=dtype)
        factor = (rl.randn(shape, dtype=dtype) if leaf.requires_grad else rl.randint(9, shape)).requires_grad_(
            leaf.requires_grad
        )
        results = [eval(code, {"rl": rl, "F": F, "x": each, "d": factor}) for each in (sparse, dense)]
        assert_twins(*results, [leaf, factor], 2)


@pytest.mark.parametrize("form", MATRIX_FORMS)
@pytest.mark.parametrize("shapes", [((0, 4), (4, 3)), ((5, 0), (0, 3)), ((5, 4), (4, 0))])
def test_products_with_no_elements(form, shapes):
    a, b = (twins(form, shape) for shape in shapes)
    for left, right in [(a.sparse, b.dense), (a.dense, b.sparse), (a.sparse, b.sparse)]:
        assert_twins(left @ right, a.dense @ b.dense, [a.leaf, b.leaf])


@pytest.mark.parametrize("form", MATRIX_FORMS)
def test_sampled_addmm_and_reduced_products(form):
    sparse, dense, leaf = twins(form)
    left, right = (rl.randn(shape, dtype=rl.float64, requires_grad=True) for shape in ((5, 3), (3, 4)))
    found = rl.sparse.sampled_addmm(sparse, left, right, beta=2, alpha=3)
    assert_twins(found, (2 * dense + 3 * left @ right) * (dense != 0), [leaf, left, right], 2)
    terms, is_stored = dense[:, :, None] * right.t(), (dense != 0)[:, :, None]
    largest = terms.masked_fill(~is_stored, -rl.inf).amax(1).nan_to_num(neginf=0)
    assert_twins(rl.sparse.mm(sparse, right.t(), "amax"), largest, [leaf, right])
    assert_twins(rl.sparse.mm(sparse, right.t(), "mean"), terms.sum(1) / is_stored.sum(1).clamp(1), [leaf, right])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dim", [0, -1])
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_is_over_the_entries(form, dim, name):
    sparse, dense, leaf = twins(form)
    expected = getattr(dense.masked_fill(dense == 0, -1e30), name)(dim).masked_fill(dense == 0, 0)
    assert_twins(getattr(rl.sparse, name)(sparse, dim), expected, [leaf], 2)


@pytest.mark.parametrize("dtype", [rl.bfloat16, rl.float16])
def test_half_precision_is_rounded_once(dtype):
    sparse, x = (rl.rand(3, 3000) * (rl.rand(3, 3000) < 0.9)).to(dtype).to_sparse(), rl.rand(3000, 9).to(dtype)
    for function in (lambda a, b: a @ b, lambda a, b: a @ b[:, 0], lambda a, b: a.mean(1), lambda a, b: a @ a.t()):
        exact = function(sparse.to_dense().double(), x.double())
        assert_close(function(sparse, x).to_dense().double(), exact, rtol=rl.finfo(dtype).eps * 0.51, atol=0)
    repeated = rl.sparse_coo_tensor(rl.zeros(1, 4096), rl.ones(4096, dtype=dtype))
    assert repeated.to_dense().item() == repeated.coalesce().values().item() == 4096


@pytest.mark.parametrize(
    "code",
    ["x + 1", "x.cos()", "x == 0", "x ** 0", "x / x", "rl.ones_like(x)", "x + rl.ones(4)", "x.add_(x.to_dense())"],
)
def test_what_would_be_dense_says_so(code):
    with pytest.raises(NotImplementedError, match=r"\(\): the result would be dense.*to_dense"):
        eval(code, {"rl": rl, "x": twins("coo").sparse.detach()})


def test_a_gradient_that_needs_the_zeros_is_refused():
    x = twins("coo").sparse
    with pytest.raises(NotImplementedError, match="would be dense"):
        x + rl.zeros((), requires_grad=True)
    with pytest.raises(NotImplementedError, match="masked_grad"):
        x.to_dense(masked_grad=False)


def test_nothing_costs_the_size_of_a_huge_shape():
    size, values = 10**9, rl.tensor([2.0, 3.0, 4.0], requires_grad=True)
    x = rl.sparse_coo_tensor([[0, 5, size - 1], [5, size - 1, 7]], values, (size, size))
    scale = rl.ones(1, 1, requires_grad=True)
    square = (x @ x * scale + x.t().tanh())[: size - 1]
    assert square.indices().tolist() == [[0, 5, 5, 7], [size - 1, 0, 7, size - 1]]
    (square.sum(0).amax() + rl.sparse.softmax(x, 1).norm() + x[5, -1]).backward()
    assert_close(values.grad, rl.tensor([0.0, 5.0, 3.0]))
    assert scale.grad.item() == 12
    with pytest.raises(RuntimeError, match="overflows"):
        rl.sparse_coo_tensor([[0], [0]], [1.0], (2**40, 2**40))


@pytest.mark.parametrize("form", FORMS)
def test_gradcheck_and_forward_mode(form):
    x = twins(form).sparse.detach().requires_grad_()
    assert rl.autograd.gradcheck(lambda x: (x.sin() * x).sum(0), x, check_forward_ad=True)
    assert rl.autograd.gradgradcheck(lambda x: x.sin() * x, x, check_fwd_over_rev=True)
    if form != "hybrid":
        dense = rl.randn(4, 2, dtype=rl.float64, requires_grad=True)
        assert rl.autograd.gradcheck(lambda x, d: x @ x.t() @ (x @ d), (x, dense), check_forward_ad=True)


@pytest.mark.parametrize("form", FORMS)
def test_a_sparse_leaf_has_a_gradient_of_its_own_layout_and_trains(form):
    _, dense, _ = sparse = twins(form)
    weight = rl.nn.Parameter(sparse.sparse.detach().clone())
    for _ in range(2):
        (weight * weight).sum().backward()
    assert weight.grad.layout is weight.layout
    assert_twins(weight.grad, 4 * dense.detach())
    rl.optim.SGD([weight], lr=0.125, momentum=0.5).step()
    assert_twins(weight.detach(), dense.detach() / 2)


def test_it_passes_functions_checkpoints_autocast_and_func():
    class Doubled(rl.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * 2, x

        @staticmethod
        def backward(ctx, grad, unused):
            return grad * 2 + unused * ctx.saved_tensors[0]

    sparse, dense, leaf = twins("csr")
    x = rl.ones(4, 2, dtype=rl.float64)
    assert_twins(Doubled.apply(sparse)[0], dense * 2, [leaf])
    assert_twins(rl.utils.checkpoint.checkpoint(rl.mm, sparse.sin(), x, use_reentrant=False), dense.sin() @ x, [leaf])
    assert_close(rl.func.grad(lambda x: (sparse.detach() @ x).sum())(x), dense.detach().sum(0)[:, None].expand(4, 2))
    assert_twins(rl.func.grad(lambda s: s.square().sum())(sparse.detach()), 2 * dense.detach())
    with rl.autocast("cpu"):
        assert (sparse.float() @ x.float()).dtype is rl.bfloat16
    with rl.inference_mode():
        assert_close(sparse.t().clone().add_(sparse.t()).t() @ x, 2 * dense @ x)
    assert_twins(sparse.t().t() @ x, dense @ x, [leaf])
    with pytest.raises(NotImplementedError, match="sparse"):
        rl.func.functionalize(rl.neg)(sparse)
    with pytest.raises(NotImplementedError, match="CPU"):
        sparse.to("meta")


def test_users_operators_take_sparse_tensors():
    @rl.library.custom_op("sparse_tests::cube", mutates_args=(), tags=[rl.Tag.pointwise])
    def cube(x: rl.Tensor) -> rl.Tensor:
        return rl.from_numpy(x.numpy() ** 3)

    @rl.library.custom_op("sparse_tests::count", mutates_args=())
    def count(x: rl.Tensor) -> rl.Tensor:
        return rl.tensor(x._nnz())

    sparse, dense, _ = (each.detach() for each in twins("duplicates"))
    assert_twins(cube(sparse), dense**3)
    assert count(sparse) == sparse._nnz()
    rl.library.impl("sparse_tests::count", "SparseCPU", lambda x: rl.tensor(-1))
    assert count(sparse) == -1


def test_the_graph_network_learns():
    printed = python(ROOT / "examples/graph_network.py", "--nodes", 4000).stdout
    assert float(printed.split()[-1]) > 0.7
