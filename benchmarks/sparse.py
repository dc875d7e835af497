"""Sparse tensors: a graph in which a few nodes have most of the edges, and a large embedding table.

What is worked out from a pattern is kept, so the `new_` workloads make their tensor again at each step.
`report` times a product beside SciPy, and at ten times the size.
"""

import subprocess
import sys
import warnings
from functools import partial

import numpy as np

from benchmarks.workloads import floats, labels, workload

NODES, EDGES = 20_000, 200_000

warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")


def edges(torch, scale=1, seed=0):
    """The ends and the weights, in no order and with duplicates."""
    ends = (np.random.default_rng(seed).random((2, scale * EDGES)) ** [[3], [1]] * scale * NODES).astype(np.int64)
    return ends if torch is np else torch.tensor(ends), floats(torch, scale * EDGES) * 0.1


def adjacency(torch, scale=1, seed=0):
    return torch.sparse_coo_tensor(*edges(torch, scale, seed), (scale * NODES,) * 2).coalesce()


@workload("sparse")
def sparse_new_coalesce(torch):
    ends, weights = edges(torch)
    return lambda: torch.sparse_coo_tensor(ends, weights, (NODES, NODES)).coalesce().values()


@workload("sparse")
def sparse_vector(torch):
    return partial(torch.mv, adjacency(torch).to_sparse_csr(), floats(torch, NODES))


@workload("sparse")
def sparse_vector_shared(torch):
    """The indices are the caller's, so we compare them with their copy at each use."""
    matrix = adjacency(torch).to_sparse_csr()
    parts = matrix.crow_indices().int(), matrix.col_indices().int(), matrix.values(), matrix.shape
    return partial(torch.mv, torch.sparse_csr_tensor(*parts), floats(torch, NODES))


@workload("sparse")
def sparse_matrix(torch):
    return partial(torch.mm, adjacency(torch).to_sparse_csr(), floats(torch, NODES, 64))


@workload("sparse")
def sparse_new_backward(torch):
    (ends, weights), x = edges(torch), floats(torch, NODES, 64, grad=True)

    def step():
        return torch.autograd.grad(
            torch.sparse.mm(torch.sparse_coo_tensor(ends, weights, (NODES, NODES)), x).square().sum(), x
        )[0]

    return step


@workload("sparse")
def sparse_sparse(torch):
    matrix = adjacency(torch)
    thinner = torch.sparse_coo_tensor(matrix.indices()[:, ::4], matrix.values()[::4], matrix.shape).coalesce()
    return lambda: torch.sparse.mm(thinner, thinner).values()


@workload("sparse")
def sparse_add(torch):
    first, second = adjacency(torch), adjacency(torch, seed=1)
    return lambda: (first + second).coalesce().values()


@workload("sparse")
def sparse_graph_network(torch):
    def way(matrix):
        torch.manual_seed(0)
        first, second = model = torch.nn.ModuleList([torch.nn.Linear(64, 64), torch.nn.Linear(64, 8)])
        spread = partial(torch.sparse.mm, matrix)
        return lambda: torch.autograd.grad(
            spread(second(spread(first(x)).relu())).square().mean(), [*model.parameters()]
        )[0]

    matrix, x = adjacency(torch), floats(torch, NODES, 64)
    return [way(matrix), way(matrix.to_sparse_csr())]


@workload("sparse")
def sparse_table(torch):
    torch.manual_seed(0)
    table, ids = torch.nn.Embedding(1_000_000, 32, sparse=True), labels(torch, 1_000_000, 256, 20)
    optimizer = torch.optim.SparseAdam(table.parameters())

    def step():
        optimizer.zero_grad()
        (loss := table(ids).mean(1).square().sum()).backward()
        optimizer.step()
        return loss

    return step


def jobs(library, scale):
    """Compressing the edges, and products with a vector and with 64 columns."""
    shape = (scale * NODES,) * 2
    if library == "scipy":
        from scipy import sparse

        module, (ends, weights) = np, edges(np, scale)

        def compress():
            return sparse.coo_array((weights, tuple(ends)), shape).tocsr()
    else:
        import rushlight as module

        ends, weights = edges(module, scale)

        def compress():
            return module.sparse_coo_tensor(ends, weights, shape).to_sparse_csr()

    matrix, vector, columns = compress(), floats(module, shape[0]), floats(module, shape[0], 64)
    return {
        "COO to CSR": compress,
        "times a vector": lambda: matrix @ vector,
        "times a matrix": lambda: matrix @ columns,
    }


def growth_of_peak(scale):
    import rushlight
    from benchmarks.scaling import peak_bytes

    rushlight.eye(2).to_sparse_csr() @ rushlight.ones(2)
    before = peak_bytes()
    for job in jobs("rushlight", scale).values():
        job()
    return peak_bytes() - before


def report(rounds, scale=5):
    from benchmarks.scaling import in_turns, show

    theirs, their_larger, ours, larger = (
        jobs(name, scale * each) for name in ("scipy", "rushlight") for each in (1, 10)
    )
    print(f"\n{f'{scale * EDGES:,} edges':54}{'first':>12}{'second':>12}{'ratio':>8}")
    for name, job in ours.items():
        show(f"{name}: SciPy, and ours", "ms", 1e3, *in_turns([theirs[name], job], rounds))
        show(f"{name}: ours, and at ten times the size", "ms", 1e3, *in_turns([job, larger[name]], rounds))
        show(f"{name}: SciPy, likewise", "ms", 1e3, *in_turns([theirs[name], their_larger[name]], rounds))
    small, large = (
        int(subprocess.check_output([sys.executable, "-m", __name__, str(each)])) for each in (scale, 10 * scale)
    )
    show("peak memory, and at ten times the size", "MB", 1e-6, small, large, large / small)


if __name__ == "__main__":
    print(growth_of_peak(int(sys.argv[1])))
