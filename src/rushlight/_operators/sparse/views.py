"""The views between a sparse tensor and its parts, and the questions that only a sparse tensor answers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Unpack

from rushlight._autograd.views import ViewRules
from rushlight._core import formats
from rushlight._core.sparse_layout import KINDS
from rushlight._dispatch.table import DispatchKey, Function, declare_kernel, packets
from rushlight._operators.declare import CONSTANT, Layout, Tag, Tensor, composite
from rushlight._operators.declare.computing import Body
from rushlight._operators.declare.forms import Options, split_name
from rushlight._operators.sparse.entries import Entries, entries_of, is_sparse, rows_of, values_at
from rushlight._operators.sparse.pattern import Pattern
from rushlight._operators.sparse.storage import Indices, SparseStorage, storage_of, tensor_on


def _on_storage(schema: str, inverse: Function | None = None, **options: Unpack[Options]) -> Callable[[Body], Body]:
    """An operator whose body is its kernel for sparse tensors. It is given dense ones too, to refuse them."""

    def declare(body: Body) -> Body:
        composite(schema, **{"derivative": CONSTANT, "expose": "method", "holomorphic": False, **options})(body)  # type: ignore[arg-type]
        (operator,) = packets["aten", split_name(schema)[0]]._operators
        declare_kernel(operator, DispatchKey.SparseCPU, body)
        if inverse:
            rules = ViewRules()
            rules.reinterprets, rules.inverse = True, inverse
            operator._traits = operator._traits._replace(view=rules)
        return body

    return declare


def _indices_of(name: str, tensor: Tensor, *kinds: formats.layout) -> Indices:
    if tensor.layout not in kinds:
        wanted = " or ".join(map(str, kinds))
        error = RuntimeError if name[0] != "_" else NotImplementedError
        raise error(f"{name}(): expected a tensor with the layout {wanted}, but got {tensor.layout}")
    return storage_of(tensor).indices


def _gradient_of_values(grad: Tensor, pattern: Pattern, self_layout: Layout) -> Tensor:
    """Operators see only the sum of an element's duplicates, so each of those has the gradient of the element."""
    merged, _, firsts = pattern.merged()
    return Entries(merged, grad if firsts is None else rows_of(grad, firsts)).view(self_layout.kind)


@_on_storage(
    "_sparse_values(Tensor(a) self, Any pattern) -> Tensor(a)",
    inverse=lambda values, layout, arguments: Entries(arguments[0], values).view(layout.kind),
    derivative={"self": _gradient_of_values},
    single_step=True,
    node="ValuesBackward0",
    expose="",
)
def _sparse_values(self: Tensor, pattern: Pattern) -> Tensor:
    """The values of a sparse tensor that has this pattern."""
    return storage_of(self).values


def _gradient_at_entries(grad: Tensor, pattern: Pattern, layout: formats.layout) -> Tensor:
    if layout is formats.sparse_csc and is_sparse(grad):
        return entries_of(grad).along((1, 0)).at(pattern)
    grad = grad.transpose(0, 1) if layout is formats.sparse_csc else grad
    return values_at(grad, pattern, grad._layout_.shape)


@_on_storage(
    "_sparse_view(Tensor(a) self, Any pattern, Any indices, Layout layout) -> Tensor(a)",
    inverse=lambda view, layout, arguments: entries_of(view).values,
    derivative={"self": _gradient_at_entries},
    single_step=True,
    node="SparseViewBackward0",
    expose="",
)
def _sparse_view(self: Tensor, pattern: Pattern, indices: Indices | None, layout: formats.layout) -> Tensor:
    """A sparse tensor on these values. `indices` are those that the pattern came from, if a user has them."""
    return tensor_on(SparseStorage(indices or Indices.of(pattern, layout is not formats.sparse_coo), self), layout)


@_on_storage("_values(Tensor(a) self) -> Tensor(a)")
def _values(self: Tensor) -> Tensor:
    """A view of a sparse tensor's values, coalesced or not. No gradient passes it."""
    _indices_of("_values", self, *KINDS)
    return storage_of(self).values


@_on_storage("_indices(Tensor(a) self) -> Tensor(a)")
def _indices(self: Tensor) -> Tensor:
    """A view of a COO tensor's indices, coalesced or not: a row for each sparse dimension, a column for each entry."""
    return _indices_of("_indices", self, formats.sparse_coo).tensors()[0]


def check_coalesced(name: str, tensor: Tensor) -> None:
    if not storage_of(tensor).indices.is_coalesced:
        raise RuntimeError(f"{name}(): cannot get {name} on an uncoalesced tensor; call .coalesce() first")


@_on_storage("indices(Tensor(a) self) -> Tensor(a)")
def indices(self: Tensor) -> Tensor:
    """A view of a coalesced COO tensor's indices."""
    found = _indices_of("indices", self, formats.sparse_coo)
    check_coalesced("indices", self)
    return found.tensors()[0]


@_on_storage("crow_indices(Tensor(a) self) -> Tensor(a)")
def crow_indices(self: Tensor) -> Tensor:
    """A view of the entry at which each row of a CSR tensor starts, and then the number of entries."""
    return _indices_of("crow_indices", self, formats.sparse_csr).tensors()[0]


@_on_storage("col_indices(Tensor(a) self) -> Tensor(a)")
def col_indices(self: Tensor) -> Tensor:
    """A view of the column of each entry of a CSR tensor."""
    return _indices_of("col_indices", self, formats.sparse_csr).tensors()[1]


@_on_storage("ccol_indices(Tensor(a) self) -> Tensor(a)")
def ccol_indices(self: Tensor) -> Tensor:
    """A view of the entry at which each column of a CSC tensor starts, and then the number of entries."""
    return _indices_of("ccol_indices", self, formats.sparse_csc).tensors()[0]


@_on_storage("row_indices(Tensor(a) self) -> Tensor(a)")
def row_indices(self: Tensor) -> Tensor:
    """A view of the row of each entry of a CSC tensor."""
    return _indices_of("row_indices", self, formats.sparse_csc).tensors()[1]


@composite("_nnz(Tensor self) -> int", expose="method")
def _nnz(self: Tensor) -> int:
    """The number of a sparse tensor's entries, which counts duplicates and stored zeros."""
    _indices_of("_nnz", self, *KINDS)
    return len(storage_of(self).values)


@composite("sparse_dim(Tensor self) -> int", expose="method")
def sparse_dim(self: Tensor) -> int:
    """The number of leading dimensions that have indices."""
    return len(storage_of(self).indices.shape) if is_sparse(self) else 0


@composite("dense_dim(Tensor self) -> int", expose="method")
def dense_dim(self: Tensor) -> int:
    """The number of trailing dimensions that are stored in full."""
    return self.ndim - sparse_dim(self)


@composite("is_coalesced(Tensor self) -> bool", expose="method")
def is_coalesced(self: Tensor) -> bool:
    """Whether a COO tensor is known to have its entries in order, and no duplicates."""
    return _indices_of("is_coalesced", self, formats.sparse_coo).is_coalesced


@composite("_coalesced_(Tensor(a!) self, bool coalesced) -> Tensor(a!)", expose="method")
def _coalesced_(self: Tensor, coalesced: bool) -> Any:
    """Mark a COO tensor as coalesced, which is checked, or as not."""
    _indices_of("_coalesced_", self, formats.sparse_coo).claim(coalesced)
    return self


@composite(
    "sparse_resize_(Tensor(a!) self, int[] size, int sparse_dim, int dense_dim) -> Tensor(a!)",
    "sparse_resize_and_clear_(Tensor(a!) self, int[] size, int sparse_dim, int dense_dim) -> Tensor(a!)",
    tags=[Tag.inplace_view],
)
def sparse_resize_(self: Tensor, *sizes: object) -> Any:
    """Give a sparse tensor a larger shape. One that has no entries, or is cleared of them, may take any."""
    _indices_of("sparse_resize_", self, *KINDS)
