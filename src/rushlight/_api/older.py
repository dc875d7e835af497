"""Older spellings that take other arguments than the operator behind them, and products whose result is sparse."""

from __future__ import annotations

from typing import Any

from rushlight._api.sparse import sparse_coo_tensor
from rushlight._core.limits import Number
from rushlight._core.tensor import Tensor
from rushlight._dispatch.overrides import overridable
from rushlight._operators import aten


@overridable
def lu(A: Tensor, pivot: bool = True, get_infos: bool = False, out: Any = None) -> Any:
    """The older spelling of `linalg.lu_factor_ex`. Its `info` is given only with `get_infos`."""
    factors = aten.linalg_lu_factor_ex(A, pivot=pivot)
    results: Any = factors if get_infos else factors[:2]
    if out is not None:
        results = type(results)(each.resize_(new.shape).copy_(new) for each, new in zip(out, results, strict=True))
    return results


@overridable
def chain_matmul(*matrices: Tensor, out: Tensor | None = None) -> Tensor:
    """The older spelling of `linalg.multi_dot`, which takes the matrices one by one."""
    return aten.chain_matmul(matrices, out=out)


def _rows_with_entries(sparse: Tensor, dense: Tensor) -> tuple[Tensor, Tensor]:
    """The rows in which a sparse matrix has entries, and those of its product with a dense one."""
    entries = sparse.to_sparse().coalesce()
    rows, places, _ = aten.unique_consecutive(entries.indices()[0], return_inverse=True)
    packed = sparse_coo_tensor(
        aten.stack([places, entries.indices()[1]]), entries.values(), (len(rows), sparse.size(1))
    )
    return rows, packed @ dense


@overridable
def hspmm(mat1: Tensor, mat2: Tensor) -> Tensor:
    """A sparse matrix times a dense one, as a COO tensor that has a dense row for each row with entries."""
    rows, values = _rows_with_entries(mat1, mat2)
    return sparse_coo_tensor(rows[None], values, (mat1.size(0), mat2.size(1)), is_coalesced=True)


@overridable
def smm(input: Tensor, mat2: Tensor) -> Tensor:
    """A sparse matrix times a dense one, as a COO matrix."""
    rows, values = _rows_with_entries(input, mat2)
    places = aten.cartesian_prod([rows, aten.arange(mat2.size(1), device=rows.device)])
    return sparse_coo_tensor(places.T, values.flatten(), (input.size(0), mat2.size(1)), is_coalesced=True)


@overridable
def sspaddmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * smm(mat1, mat2)`, for a sparse `input`."""
    return input * beta + smm(mat1, mat2) * alpha
