"""The kernels of sparse tensors against their references, and with indices that are wrong."""

import pytest

import rushlight as rl
from rushlight._operators import aten
from tests.native import test_kernels

check = test_kernels.check


def graph(rows, columns, count, dtype=rl.float32):
    """Rows of very unequal length: the first holds a large share of the entries, and many hold none."""
    indices = rl.stack([(rl.rand(count) ** 6 * rows).long(), rl.randint(columns, (count,))])
    return rl.sparse_coo_tensor(indices, rl.randn(count).to(dtype) / 16, (rows, columns)).coalesce()


@pytest.mark.parametrize("dtype", test_kernels.FLOATS + test_kernels.HALVES, ids=str)
def test_products_with_dense_matrices(check, dtype):
    def program():
        for shape in [(1, 1, 1), (7, 5, 20), (900, 9000, 20_000), (1, 40_000, 30_000)]:
            matrix = graph(*shape, dtype).to_sparse_csr()
            for width in (1, 3, 8, 127) if shape[0] > 1 else (1, 17):
                left, right = rl.randn(shape[0], width).to(dtype), rl.randn(shape[1], width + 1).to(dtype)[:, 1:]
                yield matrix @ right
                yield matrix.t() @ left
                yield rl.sparse.sampled_addmm(matrix, left, right.t(), beta=0).values()

    check(program, "sparse_times_dense")


@pytest.mark.parametrize("dtype", test_kernels.FLOATS, ids=str)
def test_products_of_sparse_matrices(check, dtype):
    def program():
        for size, count in [(1, 1), (9, 30), (60, 2000), (3000, 9000)]:
            factors = [graph(size, size + 2, count, dtype), graph(size + 2, size, count, dtype)]
            product = rl.mm(*(each.requires_grad_() for each in factors))
            yield product.indices()
            yield product.values().detach()
            yield from (each.values() for each in rl.autograd.grad(product.square().sum(), factors))

    check(program, "product_values")


def test_keys(check):
    def program():
        for count in (2, 50, 20_000):
            first, second = graph(99, 300, count), graph(99, 300, 2 * count)
            yield from (each.indices() for each in (first, first + second, second + first, first * second))

    check(program, "merge_keys")


def test_the_number_of_threads_changes_nothing():
    matrix, dense, found = graph(500, 50_000, 100_000), rl.randn(50_000, 5), []
    previous = rl.get_num_threads()
    try:
        for threads in (1, 3):
            rl.set_num_threads(threads)
            found.append([matrix @ dense, matrix @ dense[:, 0], (matrix @ matrix.t()).values()])
    finally:
        rl.set_num_threads(previous)
    assert all(map(rl.equal, *found))


@pytest.mark.parametrize("name", test_kernels.INSTRUCTION_SETS)
@pytest.mark.parametrize(
    ("offsets", "columns"),
    [
        ([0, 1, 2], [0, 2]),
        ([0, 1, 2], [-1, 0]),
        ([0, 1, 3], [0, 1]),
        ([1, 1, 2], [0, 1]),
        ([0, 2**40, 2], [0, 1]),
        ([0, -1, 2], [0, 1]),
    ],
)
def test_no_kernel_follows_a_wrong_index(name, offsets, columns):
    wrong, right = [rl.tensor(offsets), rl.tensor(columns).int()], [rl.arange(3), rl.arange(2).int()]
    values = rl.ones(2)
    calls = [
        lambda: aten._csr_mm(wrong, values, rl.ones(2, 1)),
        lambda: aten._csr_mm(wrong, values, rl.ones(2, 9)),
        lambda: aten._csr_sampled_mm(wrong, rl.ones(2, 9), rl.ones(2, 9)),
        lambda: aten._csr_product_lengths(wrong + right, 2),
        lambda: aten._csr_product_lengths(right + wrong, 2),
        lambda: aten._csr_product_columns([*right, *right, rl.tensor([0, 0, 2])], 2, 2),
        lambda: aten._csr_term_sums(right + right + wrong, values, values, 2, 2),
        lambda: aten._key_runs(rl.arange(2), rl.tensor([0, 2])),
    ]
    with test_kernels.kernels(name):
        for call in calls:
            with pytest.raises((RuntimeError, IndexError)):
                call()
