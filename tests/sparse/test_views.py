"""Indices and values are views: what a write through one reaches, and what it is checked for."""

import numpy as np
import pytest

import rushlight as rl
from rushlight.schema import Aliasing
from rushlight.testing import assert_close
from tests.support.sparse import FORMS, assert_twins, twins

INDEX_VIEWS = {
    "coo": ["indices", "_indices"],
    "csr": ["crow_indices", "col_indices"],
    "csc": ["ccol_indices", "row_indices"],
}


@pytest.mark.parametrize("form", INDEX_VIEWS)
def test_every_part_is_a_view_that_shares_the_version(form):
    x = twins(form).sparse.detach().clone()
    for count, name in enumerate([*INDEX_VIEWS[form], "_values", "values"], 1):
        part = getattr(x, name)()
        assert getattr(rl.ops.aten, name).default.aliasing is not Aliasing.NEVER
        assert part.data_ptr() == getattr(x.detach(), name)().data_ptr()
        part.add_(0)
        assert x._version == part._version == count
    x.requires_grad_()
    assert not any(getattr(x, name)().requires_grad for name in [*INDEX_VIEWS[form], "_values"])
    assert (x.values().requires_grad, x.values()._base is x) == (True, True)
    with pytest.raises(RuntimeError, match="leaf"):
        x.values().mul_(2)


@pytest.mark.parametrize("form", INDEX_VIEWS)
@pytest.mark.parametrize("base", ["sparse", "values", "no history"])
def test_a_write_through_values_reaches_the_gradient(form, base):
    sparse, _, leaf = twins(form)
    weight = rl.linspace(1, 2, len(leaf), dtype=rl.float64, requires_grad=True)
    pattern = rl.ops.aten._sparse_view
    values = leaf.detach().clone() if base == "no history" else leaf.clone()
    x = pattern(values, sparse._storage_.indices.pattern(), None, sparse.layout)
    x, plain = x if base == "values" else x.clone(), values.clone()
    earlier, transposed = x.values()[1:], x.t()
    for target in (x.values(), plain):
        target.view(1, -1)[0, 1] = weight[0] ** 2
        target[::2].mul_(weight[::2]).tanh_()
    assert_twins(earlier, plain[1:], [leaf, weight], 2)
    assert_twins(x.values(), plain, [leaf, weight], 2)
    assert_twins(transposed.square().sum(), plain.square().sum(), [leaf, weight], 2)


@pytest.mark.parametrize("form", FORMS)
def test_a_write_to_a_sparse_tensor_reaches_the_values_that_it_was_made_of(form):
    sparse, dense, leaf = twins(form)
    values, weight = leaf.clone(), rl.tensor(3.0, dtype=rl.float64, requires_grad=True)
    x = rl.ops.aten._sparse_view(values, sparse._storage_.indices.pattern(), None, sparse.layout)
    x.mul_(weight)
    assert_twins(values, leaf * weight, [leaf, weight], 2)
    values.add_(leaf)
    assert_twins(x, dense * (weight + 1), [leaf, weight], 2)
    assert_twins(sparse.clone().mul_(weight), dense * weight, [leaf, weight], 2)


def test_a_later_write_to_the_values_is_noticed():
    values = rl.tensor([3.0])
    x = rl.sparse_coo_tensor([[0]], values, (2,), requires_grad=True)
    total = (x * x).sum()
    values += 10
    assert (x._base is values, x.to_dense().tolist()) == (True, [13, 0])
    with pytest.raises(RuntimeError, match="inplace"):
        total.backward()


def test_a_tensor_that_is_made_once_follows_its_parameter():
    values = rl.nn.Parameter(rl.ones(2))
    matrix, optimizer = rl.sparse_coo_tensor([[0, 1], [1, 0]], values), rl.optim.SGD([values], lr=0.25)
    for _ in range(2):
        optimizer.zero_grad()
        (matrix @ rl.ones(2)).square().sum().backward()
        optimizer.step()
    assert values.tolist() == [0.25, 0.25]


def test_results_share_nothing_with_their_inputs():
    for form in FORMS:
        x = twins(form).sparse.detach()
        made = [
            x.clone(),
            x * 1,
            x.sparse_mask(x),
            x.sum(1, keepdim=True),
            rl.cat([x]),
            x.to_sparse().clone().coalesce(),
        ]
        made += [x.to_sparse_csr() if form == "coo" else x.float()]
        expected = [each.to_dense() for each in made]
        x._values().zero_()
        getattr(x, INDEX_VIEWS.get(form, ["_indices"])[-1])().zero_()
        assert_close([each.to_dense() for each in made], expected)


def test_a_write_to_the_indices_is_followed_however_it_is_made():
    indices = np.array([[0, 1], [0, 1]])
    x, vector = rl.sparse_coo_tensor(rl.from_numpy(indices), [1.0, 2.0], (2, 3)), rl.tensor([1.0, 10.0, 100.0])
    assert (x @ vector).tolist() == [1, 20]
    x._indices()[1, 0] = 2
    assert (x @ vector).tolist() == [100, 20]
    indices[0, 1] = 0
    assert (x @ vector).tolist() == [120, 0]


@pytest.mark.parametrize(
    ("form", "view", "place", "value", "words"),
    [
        ("coo", "indices", (0, -1), 5, "out of range"),
        ("coo", "indices", (1, 0), -1, "out of range"),
        ("coo", "indices", (1, 1), 0, "out of order"),
        ("duplicates", "_indices", (1, 3), 2**62, "out of range"),
        ("csr", "col_indices", 2, 4, "out of range"),
        ("csr", "col_indices", 2, 2**32 + 2, "out of range"),
        ("csr", "col_indices", 1, 0, "out of order"),
        ("csr", "crow_indices", 0, 1, "out of range"),
        ("csr", "crow_indices", -1, 99, "out of range"),
        ("csr", "crow_indices", 2, 99, "out of order"),
        ("csc", "row_indices", 0, -1, "out of range"),
        ("csc", "ccol_indices", 1, -3, "out of order"),
    ],
)
def test_wrong_indices_are_refused_until_they_are_mended(form, view, place, value, words):
    x, dense, _ = (each.detach() for each in twins(form))
    assert_close(x @ dense.t(), dense @ dense.t())
    indices = getattr(x, view)()
    old, indices[place] = indices[place].item(), value
    for use in (rl.Tensor.to_dense, lambda x: x @ dense.t(), rl.sum, rl.clone, lambda x: dense + x):
        with pytest.raises(RuntimeError, match=words):
            use(x)
    assert str(value) in repr(x)
    indices[place] = old
    assert_twins(x, dense)


def test_indices_that_change_after_their_use_leave_the_gradient_right():
    indices, values = rl.tensor([[0, 1]]), rl.ones(2, requires_grad=True)
    x = rl.sparse_coo_tensor(indices, values, (3,))
    total = x.to_dense() @ rl.tensor([1.0, 2.0, 3.0])
    indices += 1
    total.backward()
    assert values.grad.tolist() == [1, 2]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        x.to_dense()


def test_aliases_see_a_new_pattern_and_a_write_that_would_be_lost_is_refused():
    x, other = rl.eye(2).to_sparse(), rl.ones(2, 2).to_sparse()
    x.data.add_(other)
    x.t().mul_(2)
    assert x.to_dense().tolist() == [[4, 2], [2, 4]]
    x.detach().zero_()
    assert x._nnz() == 0
    with pytest.raises(RuntimeError, match="would not reach"):
        x.t().add_(other)
    for write in (lambda: other[0].mul_(2), lambda: other[0, 0].fill_(2), lambda: other[:1].zero_()):
        with pytest.raises(RuntimeError, match="would not reach"):
            write()
    assert other.to_dense().tolist() == [[1, 1], [1, 1]]


def test_a_new_pattern_is_a_write_like_any_other():
    values = rl.ones(1, requires_grad=True)
    x, other = rl.sparse_coo_tensor([[0]], values, (2,)), rl.ones(2).to_sparse()
    square = (values * values).sum()
    x += other
    (square + x.square().sum()).backward()
    assert (values.tolist(), values.grad.tolist()) == ([1], [6])
    y = rl.sparse_coo_tensor([[0]], values, (2,)) * 2
    total = y.square().sum()
    y.add_(other)
    with pytest.raises(RuntimeError, match="inplace"):
        total.backward()
    with pytest.raises(RuntimeError, match="leaf"):
        rl.sparse_coo_tensor([[0]], [1.0], (2,), requires_grad=True).add_(other)


def test_a_write_reaches_values_that_are_in_any_order():
    values = rl.tensor([-1.0, 2.0])
    rl.sparse_coo_tensor([[2, 0]], values, (3,)).relu_()
    assert values.tolist() == [0, 2]
    matrix = rl.tensor([[0, -1.0], [3, 0]]).to_sparse()
    matrix.t().relu_()
    assert matrix.to_dense().tolist() == [[0, 0], [3, 0]]


def test_a_tensor_made_without_gradients_has_none():
    values = rl.ones(2, requires_grad=True)
    with rl.no_grad():
        matrix = rl.sparse_coo_tensor([[0, 1], [1, 0]], values, (2, 2))
        values += 1
    assert (matrix @ rl.ones(2)).numpy().tolist() == [2, 2]


def test_a_product_with_a_broadcast_sparse_factor_costs_only_the_entries():
    matrix = rl.sparse_coo_tensor([[0, 0, 7], [1, 5, 7]], [1.0, 2.0, 3.0], (10**9, 10**9))
    assert (matrix * matrix.sum(1, keepdim=True)).coalesce().values().tolist() == [3, 6, 9]
    assert (matrix.sum(0) * matrix).coalesce().values().tolist() == [1, 4, 9]
