"""Edges of the operators that pick and write elements, beyond PyTorch's samples."""

import tracemalloc

import numpy as np
import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, both_refuse

REDUCTIONS = ["sum", "prod", "mean", "amax", "amin"]

# Each writes `values` to a vector at `index`.
WRITES = {
    "scatter": lambda x, index, values: x.scatter_(0, index, values),
    "scatter a number": lambda x, index, values: x.scatter_(0, index, 7),
    "scatter multiplying": lambda x, index, values: x.scatter_(0, index, 7, reduce="multiply"),
    "scatter_add": lambda x, index, values: x.scatter_add_(0, index, values),
    "scatter_reduce mean": lambda x, index, values: x.scatter_reduce_(0, index, values, "mean"),
    "scatter_reduce amax": lambda x, index, values: x.scatter_reduce_(0, index, values, "amax", include_self=False),
    "index_add": lambda x, index, values: x.index_add_(0, index, values, alpha=2),
    "index_copy": lambda x, index, values: x.index_copy_(0, index, values),
    "index_fill": lambda x, index, values: x.index_fill_(0, index, 7),
    "index_put": lambda x, index, values: x.index_put_((index,), values),
    "index_put accumulating": lambda x, index, values: x.index_put_((index,), values, accumulate=True),
}
READS = {
    "gather": lambda x, index: x.gather(0, index),
    "index": lambda x, index: x[index],
    "index_select": lambda x, index: x.index_select(0, index),
    "take": lambda x, index: x.take(index),
    "embedding": lambda x, index: rl.nn.functional.embedding(index, x.unsqueeze(1)),
}


def grid(t):
    return t.arange(6.0).view(2, 3)


def peak_memory(function):
    for _ in range(10):  # the first calls generate code
        function()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_every_index_is_checked_before_any_is_written(write):
    both_refuse(lambda t: write(t.ones(4), t.tensor([0, 4]), t.zeros(2)))
    x = rl.ones(4)
    with pytest.raises((IndexError, RuntimeError), match="index 4 is out of bounds"):
        write(x, rl.tensor([0, 4]), rl.full((2,), 5.0))
    assert (x.tolist(), x._version) == ([1] * 4, 0)


@pytest.mark.parametrize("dtype", [rl.float32, rl.bfloat16], ids=str)
@pytest.mark.parametrize("step", [1, -2])
def test_the_cost_is_that_of_the_elements_named(dtype, step):
    x, index, values = rl.zeros(400_000, dtype=dtype)[::step], rl.tensor([5, 100_000]), rl.ones(2, dtype=dtype)
    costs = {name: peak_memory(lambda: write(x, index, values)) for name, write in WRITES.items()}  # noqa: B023
    costs |= {name: peak_memory(lambda: read(x, index)) for name, read in READS.items()}  # noqa: B023
    assert {name: cost for name, cost in costs.items() if cost > 50_000} == {}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("dtype", ["float64", "bfloat16", "int8"])
def test_writes_to_a_reversed_view_with_gaps(write, dtype):
    def program(t):
        base = t.arange(8).to(getattr(t, dtype))
        view = base[::-2] if t is rl else base.flip(0)[::2]
        return write(view, t.tensor([3, 0]), t.tensor([-4, 9]).to(base.dtype)), base[::2]

    agree(program)


def test_accumulating_places_values_as_indexing_picks_them():
    def program(t):
        rows, columns = t.tensor([[0], [-2], [1]]), t.tensor([-1, 3], dtype=t.int32)
        x, results = t.zeros(5, 4, 3, 2).permute(3, 2, 1, 0), []
        for indices in [(rows,), (None, rows, columns), (rows, None, columns), (None, rows, None, columns)]:
            shape = t.ops.aten.index(x, indices).shape
            results.append(t.ops.aten.index_put(x, indices, t.arange(float(shape.numel())).view(shape), True))
        return results

    agree(program, strides=True)


def test_half_precision_is_rounded_once():
    index, ones = rl.zeros(3000, dtype=rl.int64), rl.ones(3000, dtype=rl.float16)
    assert rl.zeros(1).half().scatter_add(0, index, ones).item() == 3000
    assert rl.zeros(1).half().index_add(0, index, ones).item() == 3000


@pytest.mark.parametrize(
    "program",
    [
        lambda t: grid(t).gather(0, t.zeros(0, 9)),
        lambda t: grid(t).t().scatter(0, t.tensor([[2]]), 1),
        lambda t: grid(t).t().index_add(0, t.tensor(0), t.ones(1, 2)),
        lambda t: grid(t).t().index_fill(0, t.tensor([-1]), t.tensor(7)),
        lambda t: grid(t).int().scatter(0, t.tensor([[1], [1]]), 2.5, reduce="multiply"),
        lambda t: grid(t).long().index_add(0, t.tensor([1]), t.ones(1, 3).long(), alpha=-2.5),
        lambda t: (-grid(t)).long().scatter_reduce(0, t.tensor([[1]]), grid(t).long(), "mean"),
        lambda t: grid(t).scatter_reduce(0, t.tensor([[1, 1]]), t.tensor([[t.nan, -t.inf]]), "amax"),
        lambda t: grid(t)[0].index_copy(0, t.tensor([2]), t.tensor(9.0)),
        lambda t: t.tensor(1.0).index_copy(0, t.tensor([0]), t.tensor([2.0])),
        lambda t: grid(t).t().take(t.tensor([[-1, 1]])),
        lambda t: t.zeros(3, 0).t().take(t.zeros(0).long()),
        lambda t: grid(t).take_along_dim(t.tensor([[-1]]), 1),
        lambda t: grid(t)[0].masked_scatter(grid(t) > 1, grid(t).t()),
        lambda t: t.tensor(2.0).masked_select(t.tensor(True)),
        lambda t: t.tensor([-0.0, t.nan, 1j]).nonzero(as_tuple=True),
        lambda t: t.tensor([-0.0, t.nan]).bfloat16().nonzero(),
        lambda t: t.tensor(3).nonzero(),
        lambda t: t.unravel_index(t.tensor([100], dtype=t.int8), (2, 300, 7)),
        lambda t: t.nn.functional.one_hot(t.tensor(2)),
        lambda t: t.nn.functional.one_hot(t.zeros(0, 2).long(), 3),
    ],
)
def test_edges(program):
    agree(program, strides=True)


@pytest.mark.parametrize(
    "program",
    [
        lambda t: grid(t).gather(0, t.tensor([[-1]])),
        lambda t: grid(t).gather(0, t.tensor([[1]], dtype=t.int16)),
        lambda t: grid(t).byte().scatter(0, t.tensor([[1]]), 300),
        lambda t: grid(t).scatter(0, t.tensor([[1]]), t.tensor(1.0)),
        lambda t: grid(t).scatter(0, t.tensor([[1]]), 1, reduce="sum"),
        lambda t: grid(t).scatter_reduce(0, t.tensor([[1]]), grid(t), "add"),
        lambda t: grid(t).bool().scatter_reduce(0, t.tensor([[1]]), grid(t).bool(), "mean"),
        lambda t: grid(t).index_select(0, t.tensor([-1])),
        lambda t: grid(t).index_select(1, t.tensor([3])),
        lambda t: grid(t).index_select(0, t.tensor([[1]])),
        lambda t: grid(t).index_add(0, t.tensor([1, 1]), t.ones(1, 3)),
        lambda t: grid(t).index_add(0, t.tensor([1]), t.ones(1, 1)),
        lambda t: grid(t).index_add(0, t.tensor([1]), t.ones(1, 3), alpha=1j),
        lambda t: grid(t).index_copy(0, t.tensor([1]), t.ones(3)),
        lambda t: grid(t).index_copy(0, t.tensor([1]).int(), t.ones(1, 3)),
        lambda t: grid(t).index_fill(0, t.tensor([1]), t.ones(1)),
        lambda t: grid(t).take(t.tensor([6])),
        lambda t: grid(t).masked_scatter(grid(t) > 1, t.ones(3)),
        lambda t: t.ones(3).masked_scatter_(grid(t) > 1, grid(t)),
        lambda t: grid(t).masked_select(grid(t).byte()),
        lambda t: t.unravel_index(t.tensor([1.0]), (2,)),
        lambda t: t.unravel_index(t.tensor([1]), (-1, 2)),
        lambda t: t.nn.functional.one_hot(t.tensor([-1])),
        lambda t: t.nn.functional.one_hot(t.tensor([3]), 3),
        lambda t: t.nn.functional.one_hot(t.zeros(0).long()),
    ],
)
def test_refusals(program):
    both_refuse(program)


def test_take_along_dim_does_not_wrap_an_index_that_is_out_of_bounds():
    for index in (3, -4):
        with pytest.raises(RuntimeError, match=f"index {index} is out of bounds"):
            grid(rl).take_along_dim(rl.tensor([[index]]), 1)


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("include_self", [True, False])
def test_the_part_of_src_that_is_not_used_has_no_gradient(reduce, include_self):
    def program(t):
        x, src = t.tensor([2.0, 3, 4], requires_grad=True), t.tensor([5.0, 0, 1, 6, 7], requires_grad=True)
        result = (x * 1).scatter_reduce_(
            0, t.tensor([0, 0, 2]), src if t is rl else src[:3], reduce, include_self=include_self
        )
        return result, t.autograd.grad(result, (x, src), t.tensor([1.0, 2, 3]))

    agree(program)


def test_an_excluded_element_takes_no_share_of_a_tie():
    src = rl.tensor([2.0, 2.0], requires_grad=True)
    rl.tensor([2.0]).scatter_reduce(0, rl.tensor([0, 0]), src, "amax", include_self=False).backward()
    assert src.grad.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("factors", [[2.0, 3, 4], [0.0, 3, 4], [0.0, 0, 4], [0.0, 0, 0]], ids=str)
def test_second_derivatives_of_a_product_with_zeros(factors):
    def program(t):
        x = t.tensor(factors, requires_grad=True)
        product = t.ones(1).scatter_reduce(0, t.zeros(3).long(), x, "prod") if t is rl else x[0] * x[1] * x[2]
        (grad,) = t.autograd.grad(product.sum(), x, create_graph=True)
        return grad, t.autograd.grad(grad, x, t.tensor([1.0, 10, 100]))

    agree(program)


def test_a_slice_that_is_filled_twice_counts_once():
    def program(t):
        value = t.tensor(1.0, requires_grad=True)
        return t.autograd.grad(grid(t).index_fill(1, t.tensor([0, 0, 2]), value), value, grid(t))

    agree(program)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_bags_that_are_empty_tied_or_all_padding(mode):
    def program(t):
        weight = t.tensor([[1.0, -2], [1, -3], [9, 9]], requires_grad=True)
        indices, offsets = t.tensor([1, 0, 2, 2, 0]), t.tensor([0, 3, 3, 4, 5])
        result = t.nn.functional.embedding_bag(indices, weight, offsets, mode=mode, padding_idx=-1)
        return result, t.autograd.grad(result, weight, t.arange(10.0).view(5, 2))

    agree(program)


def test_bags_scale_each_row_by_its_own_frequency():
    weight, indices = rl.ones(3, 1, requires_grad=True), rl.tensor([[1, 1, 1, 0, 0, 2]])
    rl.nn.functional.embedding_bag(indices, weight, mode="sum", scale_grad_by_freq=True).backward()
    np.testing.assert_allclose(weight.grad.numpy(), 1, 1e-6)


@pytest.mark.parametrize(
    ("indices", "offsets", "options"),
    [
        ([0, 1], None, {}),
        ([[0, 1]], [0], {}),
        ([0, 1], [1], {}),
        ([0, 1], [0, 3], {}),
        ([0, 2], [0], {}),
        ([0.0], [0], {}),
        ([0, 1], [0], {"mode": "min"}),
        ([0, 1], [0], {"padding_idx": 2}),
        ([0, 1], [0], {"mode": "max", "scale_grad_by_freq": True}),
    ],
)
def test_bad_bags(indices, offsets, options):
    both_refuse(
        lambda t: t.nn.functional.embedding_bag(t.tensor(indices), grid(t), offsets and t.tensor(offsets), **options)
    )


def test_a_bad_lookup_shrinks_no_row():
    weight = grid(rl)
    with pytest.raises(IndexError):
        rl.nn.functional.embedding(rl.tensor([1, -1]), weight, max_norm=1.0)
    with pytest.raises(RuntimeError, match="offsets that rise"):
        rl.nn.functional.embedding_bag(rl.tensor([1, 1]), weight, rl.tensor([0, 2, 1]), max_norm=1.0)
    assert weight.tolist() == grid(torch).tolist()


@pytest.mark.parametrize("shape", [(), (3,), (2, 3), (2, 1)])
@pytest.mark.parametrize("accumulate", [False, True])
def test_a_masked_write_needs_no_data(shape, accumulate):
    with rl.device("meta"):
        x, values = rl.ones(4, 3, requires_grad=True), rl.ones(shape, requires_grad=True)
        x.index_put((rl.ones(4, dtype=rl.bool),), values, accumulate).sum().backward()
    assert (x.grad.shape, values.grad.shape) == ((4, 3), shape)
