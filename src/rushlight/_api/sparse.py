"""Sparse tensors from indices and values, and back to those for a pickle or a checkpoint."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

from rushlight._api.construction import as_tensor
from rushlight._api.subclassing import leaf_of
from rushlight._core import dtypes, formats, keys
from rushlight._core.device import device as Device
from rushlight._core.dtypes import dtype as DType
from rushlight._core.shapes import Shape
from rushlight._core.sparse_layout import SparseError, sparse_layout
from rushlight._core.tensor import Tensor, adopt, lies_in, untracked_alias
from rushlight._dispatch.arguments import Mismatch, convert
from rushlight._dispatch.overrides import overridable
from rushlight._dispatch.precision import wants_gradient
from rushlight._operators import aten
from rushlight._operators.nested.views import untied
from rushlight._operators.sparse.conversion import check_plain
from rushlight._operators.sparse.storage import Indices, storage_of
from rushlight.schema import Type

_COO, _CSR, _CSC = formats.sparse_coo, formats.sparse_csr, formats.sparse_csc
Sizes = Sequence[int] | None


def _dense(name: str, data: object, dtype: DType | None, device: Device | str | None) -> Tensor:
    tensor = as_tensor(data, dtype, device)
    check_plain(name, tensor)
    if not tensor._layout_.has_strides:
        raise SparseError(f"{name}(): expected dense indices and values, but got a {tensor.layout} tensor")
    return (tensor.contiguous() if tensor._layout_.keys else tensor).resolve_conj().resolve_neg()


def _index_tensor(name: str, data: object, kind: formats.layout, device: Device | str | None) -> Tensor:
    """COO takes floats too, since programs have long built its indices with `Tensor(...)`."""
    index = _dense(name, data, None, device).detach()
    if kind is not _COO and index.numel() and index.dtype._category != dtypes.INTEGRAL:
        raise RuntimeError(f"{name}(): expected indices of int32 or int64, but got {index.dtype}")
    return index if kind is not _COO and index.dtype is dtypes.int32 else index.to(dtypes.int64)


def _sparse_shape(name: str, indices: Sequence[Tensor], values: Tensor, size: Sizes, kind: formats.layout) -> Shape:
    """The sizes of the sparse dimensions, which for CSC are those of the transpose."""
    shapes, count = [each.shape for each in indices], values.shape[:1]
    if kind is not _COO and any(len(each) > 1 for each in shapes):
        raise NotImplementedError(f"{name}(): there are no batches of compressed matrices. Use sparse_coo_tensor().")
    is_whole = (
        len(shapes[0]) == 2 and shapes[0][1:] == count if kind is _COO else shapes[0] > (0,) and shapes[1] == count
    )
    if not is_whole or not count or indices[0].dtype is not indices[-1].dtype:
        given = " and ".join(f"{list(each.shape)} of {each.dtype}" for each in indices)
        wanted = "[sparse_dim, nnz]" if kind is _COO else "[compressed size + 1] and [nnz], of one dtype,"
        raise RuntimeError(
            f"{name}(): expected indices of shape {wanted} and values of shape [nnz, ...], "
            f"but got {given}, and {list(values.shape)}"
        )
    sparse_dim = shapes[0][0] if kind is _COO else 2
    if size is None:
        rows = indices[0] if kind is _COO else indices[1:]
        inferred = tuple(max(int(each.max()) + 1, 0) if count[0] else 0 for each in rows)
        return inferred if kind is _COO else (shapes[0][0] - 1, *inferred)
    shape = _sizes(name, size)
    sparse_shape = shape[:sparse_dim][:: -1 if kind is _CSC else 1]
    fits = len(shape) >= sparse_dim and shape[sparse_dim:] == values.shape[1:]
    if not fits or (kind is not _COO and sparse_shape[0] + 1 != shapes[0][0]):
        raise RuntimeError(
            f"{name}(): the size {list(shape)} is inconsistent with indices of shape {list(shapes[0])} and values of "
            f"shape {list(values.shape)}"
        )
    return sparse_shape


def _sizes(name: str, size: object) -> Shape:
    try:
        return convert(size, Type("int", is_list=True))  # type: ignore[no-any-return]
    except Mismatch:
        raise TypeError(f"{name}(): expected size to be a sequence of ints, but got {size!r}") from None


def from_parts(
    name: str,
    kind: formats.layout,
    indices: Sequence[object],
    values: object,
    size: Sizes,
    is_coalesced: bool | None = None,
    dtype: DType | None = None,
    device: Device | str | None = None,
    check_invariants: bool | None = None,
) -> Tensor:
    dense = _dense(name, values, dtype, device)
    dense = dense.detach() if dense.requires_grad and not wants_gradient(dense) else dense
    dense = dense.unsqueeze(0) if not dense.ndim and kind is _COO else dense
    tensors = [_index_tensor(name, each, kind, device) for each in indices]
    shape = _sparse_shape(name, tensors, dense, size, kind)
    sparse_layout((*shape, *dense.shape[1:]), dense.dtype, kind)  # It refuses a shape whose keys would overflow.
    held, pattern = Indices.on(tensors, shape, kind is not _COO or bool(is_coalesced)), None
    with contextlib.suppress(*([RuntimeError] if check_invariants is False else [])):
        pattern = held.pattern()
    made = aten._sparse_view(dense, pattern, held, kind)
    return made if isinstance(values, Tensor) and lies_in(made, values) else untied(made)


@overridable
def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Sizes = None,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """A sparse tensor with a value for each column of `indices`, in any order. Duplicates add up.

    It is a view of `values`, and shares `indices` if they are int64. Given only a size, it has no entries.
    Wrong indices are refused now, or with `check_invariants=False` when they are first used.
    """
    if values is None:
        shape = _sizes("sparse_coo_tensor", indices if size is None else size)
        return aten.zeros(shape, dtype=dtype, layout=_COO, device=device, requires_grad=requires_grad)
    made = from_parts("sparse_coo_tensor", _COO, [indices], values, size, is_coalesced, dtype, device, check_invariants)
    return made.requires_grad_() if requires_grad else made


@overridable
def sparse_compressed_tensor(
    compressed_indices: Any,
    plain_indices: Any,
    values: Any,
    size: Sizes = None,
    *,
    dtype: DType | None = None,
    layout: formats.layout | None = None,
    device: Device | str | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """`sparse_csr_tensor` or `sparse_csc_tensor`, as `layout` says."""
    if layout is None or layout not in (_CSR, _CSC):
        error = NotImplementedError if layout in (formats.sparse_bsr, formats.sparse_bsc) else RuntimeError
        raise error(f"sparse_compressed_tensor(): expected the layout sparse_csr or sparse_csc, but got {layout}")
    indices = [compressed_indices, plain_indices]
    made = from_parts(f"{layout._name}_tensor", layout, indices, values, size, True, dtype, device, check_invariants)
    return made.requires_grad_() if requires_grad else made


def sparse_csr_tensor(crow_indices: Any, col_indices: Any, values: Any, size: Sizes = None, **options: Any) -> Tensor:
    """A matrix whose row `i` has the entries from `crow_indices[i]` up to the next, with their columns in order.

    It is a view of `values`, and shares indices of int32 or int64. The options are those of `sparse_coo_tensor`.
    """
    return sparse_compressed_tensor(crow_indices, col_indices, values, size, **{**options, "layout": _CSR})


def sparse_csc_tensor(ccol_indices: Any, row_indices: Any, values: Any, size: Sizes = None, **options: Any) -> Tensor:
    """As `sparse_csr_tensor`, with the columns compressed."""
    return sparse_compressed_tensor(ccol_indices, row_indices, values, size, **{**options, "layout": _CSC})


def parts_of(tensor: Tensor) -> tuple[list[Tensor], Tensor, bool]:
    """The checked indices and the values, to be read only, and whether they are coalesced."""
    storage = storage_of(tensor)
    storage.indices.pattern()
    indices = [adopt(each) for each in storage.indices.arrays()]
    return indices, untracked_alias(storage.values), storage.indices.is_coalesced


def rebuild(
    kind: type[Tensor],
    layout: formats.layout,
    parts: tuple[list[Tensor], Tensor, bool],
    shape: Shape,
    requires_grad: bool,
    may_densify: bool,
) -> Tensor:
    """What a pickled sparse tensor calls. Pickles hold this name and these arguments, so neither may change."""
    indices, values, is_coalesced = parts
    made = from_parts("load", layout, indices, values, shape, is_coalesced)
    made._keys_ |= keys.MAY_DENSIFY if may_densify else 0
    return leaf_of(made, kind, requires_grad)
