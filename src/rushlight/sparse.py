"""Functions of sparse tensors, and their exchange with SciPy. See docs/sparse.md."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._api import sparse as _constructors
from rushlight._api import typed_tensors
from rushlight._api.construction import as_tensor
from rushlight._core import dtypes, extras, formats
from rushlight._core.limits import Number
from rushlight._core.tensor import Tensor, checked_tensor
from rushlight._dispatch.overrides import overridable
from rushlight._dispatch.precision import widened
from rushlight._operators import aten
from rushlight._operators.sparse.storage import storage_of
from rushlight._transforms.sparse import products, reductions

__all__ = [
    "BFloat16Tensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
    "addmm",
    "check_sparse_tensor_invariants",
    "from_scipy",
    "log_softmax",
    "mm",
    "sampled_addmm",
    "softmax",
    "sum",
    "to_scipy",
]

_REDUCTIONS = {"mean": "mean", "amax": "amax", "max": "amax", "amin": "amin", "min": "amin"}
_FORMATS = {formats.sparse_coo: "coo", formats.sparse_csr: "csr", formats.sparse_csc: "csc"}


@overridable
def mm(mat1: Tensor, mat2: Tensor, reduce: str = "sum") -> Tensor:
    """The matrix product, which is sparse if both factors are.

    For a sparse matrix times a dense one, `reduce` may be "mean", "amax" or "amin", over the terms of each row's
    entries.
    """
    if reduce == "sum":
        return aten.mm(mat1, mat2)
    if reduce not in _REDUCTIONS:
        raise RuntimeError(f"mm(): expected reduce to be 'sum', 'mean', 'amax' or 'amin', but got {reduce!r}")
    return products.reduced_terms(checked_tensor("mm", mat1), checked_tensor("mm", mat2), _REDUCTIONS[reduce])


@overridable
def addmm(mat: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * mat + alpha * mat1 @ mat2`."""
    return aten.addmm(mat, mat1, mat2, beta=beta, alpha=alpha)


@overridable
def sampled_addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1, out: Tensor | None = None
) -> Tensor:
    """`beta * input + alpha * mat1 @ mat2`, worked out only where the sparse `input` has entries."""
    input, mat1, mat2 = (checked_tensor("sampled_addmm", each) for each in (input, mat1, mat2))
    result = products.sampled_addmm(input, mat1, mat2, beta, alpha)
    return result if out is None else aten.mul(result, 1, out=out)


@overridable
def sum(input: Tensor, dim: int | Sequence[int] | None = None, dtype: dtypes.dtype | None = None) -> Tensor:
    """The sum over `dim`, or over everything. It is dense if no sparse dimension is left."""
    return aten.sum(input, dim, dtype=dtype)


@overridable
def softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """Softmax over the entries alone, as if the other elements were minus infinity."""
    return reductions.softmax(checked_tensor("softmax", input).to(dtype or input.dtype), dim, log=False)


@overridable
def log_softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """The logarithm of `softmax`, at the entries."""
    return reductions.softmax(checked_tensor("log_softmax", input).to(dtype or input.dtype), dim, log=True)


def from_scipy(matrix: Any) -> Tensor:
    """A SciPy array or matrix as a sparse tensor, on the same values. CSR and CSC share their indices too.

    Other formats become COO. A compressed matrix whose indices are out of order or repeat is copied.
    """
    if not hasattr(matrix, "tocoo"):
        raise TypeError(f"from_scipy(): expected a sparse array or matrix of SciPy, but got {type(matrix).__name__}")
    if matrix.format not in ("csr", "csc") or matrix.ndim != 2:
        matrix = matrix.tocoo()
        return _constructors.sparse_coo_tensor(np.stack(matrix.coords), as_tensor(matrix.data), matrix.shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    indices, values = matrix.indices[: matrix.nnz], as_tensor(matrix.data[: matrix.nnz])
    layout = formats.sparse_csr if matrix.format == "csr" else formats.sparse_csc
    return _constructors.sparse_compressed_tensor(matrix.indptr, indices, values, matrix.shape, layout=layout)


def to_scipy(tensor: Tensor) -> Any:
    """A SciPy array of the same format, on the same values and indices. Half precision becomes float32."""
    scipy_sparse = extras.scipy("sparse", "to_scipy()")
    indices = storage_of(checked_tensor("to_scipy", tensor)).indices
    if tensor.dense_dim() or tensor.requires_grad:
        raise RuntimeError("to_scipy(): SciPy has no dense dimensions, and no gradients. Use detach() or to_dense().")
    indices.pattern()  # SciPy's kernels trust their indices.
    values, arrays = widened(tensor._values()).numpy(force=True), [each.numpy() for each in indices.tensors()]
    parts = (values, tuple(arrays[0])) if tensor.layout is formats.sparse_coo else (values, *arrays[::-1])
    return getattr(scipy_sparse, f"{_FORMATS[tensor.layout]}_array")(parts, shape=tuple(tensor.shape))


class check_sparse_tensor_invariants(contextlib.ContextDecorator):
    """It has no effect: indices are always checked."""

    def __init__(self, enable: bool = True) -> None:
        pass

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass

    @staticmethod
    def is_enabled() -> bool:
        return True

    @staticmethod
    def enable() -> None:
        pass

    disable = enable


class _SparseType(typed_tensors.TensorType):
    """The older way to make, convert and test for a COO tensor of one dtype: from indices and values, or from sizes."""

    def __call__(cls, *parts: Any, device: Any = None) -> Tensor:
        if parts and isinstance(parts[0], Tensor):
            return _constructors.sparse_coo_tensor(*parts, dtype=cls.dtype, device=device)
        size = parts[0] if parts and isinstance(parts[0], Sequence) else parts or (0,)
        return _constructors.sparse_coo_tensor(size=size, dtype=cls.dtype, device=device)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and instance.layout is formats.sparse_coo and instance.dtype is cls.dtype


def _sparse_type(dense: typed_tensors.TensorType) -> _SparseType:
    return _SparseType(dense.__name__, (), {"dtype": dense.dtype, "__module__": __name__})


ByteTensor, CharTensor = _sparse_type(typed_tensors.ByteTensor), _sparse_type(typed_tensors.CharTensor)
ShortTensor, IntTensor = _sparse_type(typed_tensors.ShortTensor), _sparse_type(typed_tensors.IntTensor)
LongTensor, HalfTensor = _sparse_type(typed_tensors.LongTensor), _sparse_type(typed_tensors.HalfTensor)
FloatTensor, DoubleTensor = _sparse_type(typed_tensors.FloatTensor), _sparse_type(typed_tensors.DoubleTensor)
BFloat16Tensor = _sparse_type(typed_tensors.BFloat16Tensor)
