"""Sparse tensors of every kind, each beside its dense twin."""

from typing import NamedTuple

import numpy as np

import rushlight as rl
from rushlight.testing import assert_close

# "duplicates" is COO in no order, and "hybrid" is too, with a dense last dimension.
FORMS = ["coo", "duplicates", "hybrid", "csr", "csc"]
MATRIX_FORMS = [form for form in FORMS if form != "hybrid"]


class Twins(NamedTuple):
    """Both are made from `leaf`, and the dense one with no sparse operator."""

    sparse: rl.Tensor
    dense: rl.Tensor
    leaf: rl.Tensor


def twins(form, shape=(5, 4), seed=0, density=0.5, dtype=rl.float64):
    """The second row is empty, and the first is full unless the density is 0."""
    draw = np.random.default_rng([seed, *shape])
    sparse_dim = len(shape) - (form == "hybrid")
    is_stored = draw.random(shape[:sparse_dim]) < density
    is_stored[:1], is_stored[1:2] = density > 0, False
    indices = np.argwhere(is_stored.T)[:, ::-1] if form == "csc" else np.argwhere(is_stored)
    if form in ("duplicates", "hybrid"):
        indices = draw.permutation(np.concatenate([indices, indices[::2], indices[:1]]))
    indices, size = rl.tensor(indices.T.copy()), (len(indices), *shape[sparse_dim:])
    numbers = draw.uniform(0.1, 0.3, size) * draw.choice([-1, 1], size)
    numbers = numbers + 1j * draw.uniform(-0.3, 0.3, size) if dtype.is_complex else numbers
    leaf = rl.tensor(numbers if dtype.is_floating_point or dtype.is_complex else numbers * 20).to(dtype)
    leaf.requires_grad_(dtype.is_floating_point or dtype.is_complex)
    dense = leaf.new_zeros(shape).index_put(tuple(indices), leaf, accumulate=True)
    if form in ("csr", "csc"):
        major = int(form == "csc")
        offsets = rl.searchsorted(indices[major].contiguous(), rl.arange(shape[major] + 1))
        return Twins(getattr(rl, f"sparse_{form}_tensor")(offsets, indices[1 - major], leaf, shape), dense, leaf)
    return Twins(rl.sparse_coo_tensor(indices, leaf, shape, is_coalesced=form == "coo"), dense, leaf)


def check_invariants(tensor):
    """Its index tensors pass the constructor's checks."""
    if tensor.is_sparse:
        rl.sparse_coo_tensor(tensor._indices(), tensor._values(), tensor.shape, is_coalesced=tensor.is_coalesced())
    elif tensor.layout is rl.sparse_csr:
        rl.sparse_csr_tensor(tensor.crow_indices(), tensor.col_indices(), tensor.values(), tensor.shape)
    elif tensor.layout is rl.sparse_csc:
        rl.sparse_csc_tensor(tensor.ccol_indices(), tensor.row_indices(), tensor.values(), tensor.shape)


def derivatives(result, leaves, order):
    """The result, and then the gradients of a weighted sum of it, of those, and so on."""
    found = [result]
    for step in range(order):
        outputs = [each for each in found[-len(leaves) if step else 0 :] if each.requires_grad]
        weights = [rl.linspace(-1, 2, each.numel(), dtype=rl.float64).view(each.shape) for each in outputs]
        total = sum(
            (each * each * weight + each * weight).real.sum() for each, weight in zip(outputs, weights, strict=True)
        )
        if not outputs:
            return found + [rl.zeros_like(each) for each in leaves * (order - step)]
        found += rl.autograd.grad(total, leaves, create_graph=True, materialize_grads=True)
    return found


def assert_twins(found, expected, leaves=(), order=1):
    """In values, and in gradients up to this order."""
    check_invariants(found)
    leaves = [each for each in leaves if each.requires_grad]
    ours, theirs = (derivatives(each, leaves, order if leaves else 0) for each in (found.to_dense(), expected))
    tolerances = {"rtol": 1e-5, "atol": 1e-5} if expected.dtype is rl.float32 else {}
    assert_close(ours, theirs, equal_nan=True, **tolerances)
