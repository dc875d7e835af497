"""Sparse gradients of embedding tables, and the programs that treat them as dense."""

import copy
import pickle

import numpy as np
import pytest
import torch

import rushlight as rl
from rushlight import nn
from rushlight.testing import assert_close

IDS = [[1, 4, 1], [0, 2, 4]]


def table_with_gradient(sparse, library=rl, kind="Embedding", **options):
    library.manual_seed(0)
    table = getattr(library.nn, kind)(6, 3, sparse=sparse, **options)
    table(library.tensor(IDS)).square().sum().backward()
    return table


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("Embedding", {}),
        ("Embedding", {"padding_idx": 4}),
        ("Embedding", {"scale_grad_by_freq": True}),
        ("EmbeddingBag", {"mode": "sum"}),
        ("EmbeddingBag", {"mode": "mean", "padding_idx": 4}),
        ("EmbeddingBag", {"dtype": rl.bfloat16}),
    ],
)
def test_the_gradient_has_only_the_rows_that_were_read(kind, options):
    sparse, dense = (table_with_gradient(each, rl, kind, **options).weight.grad for each in (True, False))
    assert sparse.coalesce().indices().tolist() == [[0, 1, 2] + [4] * ("padding_idx" not in options)]
    assert_close(sparse.to_dense(), dense)


def train(library, make, sparse, between=lambda parameters: None, set_to_none=True):
    library.manual_seed(0)
    table = library.nn.Embedding(9, 3, sparse=sparse)
    optimizer = make(library.optim, table.parameters())
    for step in range(4):
        optimizer.zero_grad(set_to_none)
        for ids in ([step, 1, 1], [5, step + 2]):
            table(library.tensor(ids)).sin().sum().backward()
        between(list(table.parameters()))
        optimizer.step()
    return np.array(table.weight.tolist())


@pytest.mark.filterwarnings("ignore:.*invariant checks")
@pytest.mark.parametrize("set_to_none", [True, False])
@pytest.mark.parametrize(
    "optimizer",
    ["SparseAdam(p, 0.1, eps=0.01)", "SparseAdam(p, maximize=True)", "SGD(p, 0.1, 0.9)", "Adagrad(p, 0.1, 0.1)"],
)
def test_optimizers_agree_with_pytorch(optimizer, set_to_none):
    make = eval(f"lambda optim, p: optim.{optimizer}")
    np.testing.assert_allclose(*(train(each, make, True, set_to_none=set_to_none) for each in (rl, torch)), atol=1e-5)


BETWEEN = [
    "None",
    "nn.utils.clip_grad_norm_(parameters, 0.5)",
    "nn.utils.clip_grad_value_(parameters, 0.5)",
    "parameters[0].grad.data.add_(parameters[0].data, alpha=0.1)",
]


@pytest.mark.parametrize("between", BETWEEN)
@pytest.mark.parametrize(
    "optimizer",
    [
        "Adam(p)",
        "AdamW(p, amsgrad=True)",
        "RMSprop(p)",
        "SGD(p, 0.1, 0.9, weight_decay=0.1)",
        "SGD(p, 0.1, 0.9, nesterov=True)",
        "Adagrad(p)",
        "Adagrad(p, weight_decay=0.1)",
    ],
)
def test_optimizers_and_clipping_do_what_they_do_with_dense_gradients(optimizer, between):
    make, between = eval(f"lambda optim, p: optim.{optimizer}"), eval(f"lambda parameters: {between}")
    for set_to_none in (True, False):
        np.testing.assert_allclose(*(train(rl, make, each, between, set_to_none) for each in (True, False)), atol=1e-5)


@pytest.mark.parametrize(
    "code",
    [
        "g.view(-1).mul_(2)",
        "g.reshape(2, 9)[1].zero_()",
        "g[4].zero_()",
        "g.__setitem__(rl.tensor([3, 4]), 1.0)",
        "g.detach().add_(1)",
        "g.t().contiguous().clone().add_(1)",
        "g.data.normal_(generator=rl.Generator().manual_seed(1))",
        "rl.tensor(g.numpy().__imul__(2))",
        "rl.tensor(g.tolist())",
        "rl.tensor(np.linalg.matrix_rank(g))",
        "(g * 2 + 1).exp().std()",
        "g.isfinite().all() & (g.abs().argmax() > 0)",
        "g.t() @ g",
        "rl.cat([g, rl.ones(1, 3)]).cumsum(0)",
        "rl.zeros_like(g).addcmul_(g, g).sqrt().add_(1)",
        "copy.deepcopy(g).flatten().sort().values",
        "g.unsqueeze_(0)",
        "rl.add(g, 1, out=g)",
    ],
)
def test_the_gradient_does_all_that_a_dense_one_does(code):
    grads = [table_with_gradient(sparse).weight.grad for sparse in (True, False)]
    assert_close(*(eval(code, {"rl": rl, "np": np, "copy": copy, "g": each}) for each in grads))
    assert_close(*grads)


def test_a_look_at_the_gradient_does_not_change_sparse_adam():
    def make(optim, parameters):
        return optim.SparseAdam(parameters, 0.1)

    looked = train(rl, make, True, lambda parameters: parameters[0].grad[3].tolist(), set_to_none=False)
    np.testing.assert_allclose(looked, train(rl, make, True), atol=1e-6)
    with pytest.raises(RuntimeError, match="dense gradients"):
        train(rl, make, False)


def test_a_table_that_is_tied_or_no_leaf_has_a_dense_gradient():
    def loss(weight, sparse, case):
        rows = nn.functional.embedding(rl.tensor(IDS), weight.t().t() if case == "view" else weight, sparse=sparse)
        return (rows @ weight.t() if case == "tied" else rows).square().sum()

    weight = rl.randn(6, 3, requires_grad=True)
    for case in ("view", "tied"):
        found, expected = (rl.autograd.grad(loss(weight, each, case), weight)[0] for each in (True, False))
        assert found.layout is rl.strided
        assert_close(found, expected)
    assert_close(*(rl.func.grad(loss)(weight, each, "") for each in (True, False)))
    table = table_with_gradient(True)
    table.weight.sum().backward()
    assert table.weight.grad.layout is rl.strided
    assert_close(table.weight.grad, table_with_gradient(False).weight.grad + 1)


def test_second_derivatives_and_the_scaler_take_it():
    weight = rl.randn(6, 3, dtype=rl.float64, requires_grad=True)
    assert rl.autograd.gradgradcheck(lambda w: nn.functional.embedding(rl.tensor(IDS), w, sparse=True).sin(), weight)
    table, scaler = nn.Embedding(6, 3, sparse=True), rl.GradScaler("cpu")
    optimizer, before = rl.optim.SparseAdam(table.parameters()), table.weight.detach().clone()
    for factor in (rl.inf, 1):
        assert rl.equal(table.weight, before)
        optimizer.zero_grad()
        scaler.scale(table(rl.tensor(IDS)).sum() * factor).backward()
        scaler.step(optimizer)
        scaler.update()
    assert (table.weight != before).any(1).tolist() == [True, True, True, False, True, False]


@pytest.mark.parametrize("optimizer", ["SGD", "Adagrad", "SparseAdam"])
def test_a_step_makes_nothing_the_size_of_the_table(optimizer):
    class Sizes(rl.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            if isinstance(result, rl.Tensor) and result.layout is rl.strided and not result._version:
                sizes.append(result.numel())
            return result

    table, sizes = nn.Embedding(10_000, 4, sparse=True), []
    optimizer = getattr(rl.optim, optimizer)(table.parameters())
    for _ in range(2):
        sizes.clear()
        table(rl.tensor(IDS)).sum().backward()
        with Sizes():
            nn.utils.clip_grad_norm_(table.parameters(), 1)
            optimizer.step()
    assert table.weight.grad._nnz() <= 12
    assert max(sizes, default=0) < 100


def small_table():
    table = rl.nn.Embedding(5, 2, sparse=True)
    table(rl.tensor([1, 1, 3])).sum().backward()
    return table, table.weight.grad


def test_what_is_made_from_a_gradient_gets_a_gradient_in_every_row():
    table, grad = small_table()
    for leaf in (rl.zeros_like(grad, requires_grad=True), rl.nn.Parameter(grad.clone())):
        (leaf * 3).sum().backward()
        assert leaf.grad.eq(3).all()
    assert rl.func.grad(lambda x: (x * 3).sum())(grad).eq(3).all()
    (first,) = rl.autograd.grad(table(rl.tensor([1])).square().sum(), table.weight, create_graph=True)
    assert rl.autograd.grad((first * 3).sum(), first)[0].eq(3).all()


def test_a_held_gradient_follows_a_dense_accumulation():
    table, grad = small_table()
    table.weight.sum().backward()
    assert grad is table.weight.grad
    assert grad[:, 0].tolist() == [1, 3, 1, 2, 1]


def test_a_gradient_stands_for_a_dense_one_wherever_it_goes(tmp_path):
    table, grad = small_table()
    rl.save(grad, tmp_path / "grad.pt")
    moved = [
        rl.load(tmp_path / "grad.pt"),
        pickle.loads(pickle.dumps(grad)),
        rl.func.functionalize(rl.abs)(grad),
    ]
    for each in [*moved, table.share_memory().weight.grad]:
        assert (each + 1)[:, 0].tolist() == [1, 3, 1, 2, 1]
