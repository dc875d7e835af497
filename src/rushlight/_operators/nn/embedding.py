"""Rows of a table, by index."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import Array, Layout, NativeCall, Shape, Tensor, Values, primitive


def _check_index_type(indices: Layout) -> None:
    if indices.dtype not in (dtypes.int64, dtypes.int32):
        raise RuntimeError(f"expected indices of dtype int64 or int32, but got {indices.dtype}")


def _check_range(indices: Array, rows: int) -> None:
    strays = indices[(indices < 0) | (indices >= rows)]
    if strays.size:
        raise IndexError(f"index out of range: expected 0 to {rows - 1}, but got {strays[0]}")


def _embedding_rule(weight: Layout, indices: Layout, sparse: bool) -> Layout:
    if weight.ndim != 2:
        raise RuntimeError(f"expected a 2-D weight, but got shape {list(weight.shape)}")
    if sparse:
        raise NotImplementedError("rushlight has no sparse gradients; pass sparse=False")
    _check_index_type(indices)
    return contiguous((*indices.shape, weight.shape[1]), weight.dtype)


def _native_embedding(weight: Layout, indices: Layout, result: Layout) -> NativeCall | None:
    if weight.dtype in dtypes.HALVES:  # the whole table would be converted to pick a few rows
        return None
    call = NativeCall("embedding", weight.dtype).read("weight", weight)
    return call.read("indices", indices, (indices.numel,), as_=dtypes.int64).result(
        result, (indices.numel, weight.shape[1])
    )


def _embedding_backward(
    grad: Tensor, weight_shape: Shape, indices: Tensor, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    if scale_grad_by_freq:
        counts = grad.new_zeros(weight_shape[0]).index_put_((indices,), grad.new_ones(()), accumulate=True)
        grad = grad / aten.index(counts, (indices,)).unsqueeze(-1)
    return aten._embedding_backward(grad, indices, weight_shape[0], padding_idx)


@primitive(
    "embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, "
    "bool sparse=False) -> Tensor",
    rule=_embedding_rule,
    native=_native_embedding,
    derivative={"weight": _embedding_backward, "indices": None},
)
def embedding(weight: Array, indices: Array) -> Values:
    """The rows of `weight` that `indices` name. The row `padding_idx` gets no gradient."""
    _check_range(indices, len(weight))
    return weight[indices]


def _backward_rule(grad_output: Layout, indices: Layout, num_weights: int) -> Layout:
    if not grad_output.ndim or grad_output.shape[:-1] != indices.shape:
        raise RuntimeError(
            f"expected a row for each of {list(indices.shape)} indices, but got {list(grad_output.shape)}"
        )
    _check_index_type(indices)
    return contiguous((num_weights, grad_output.shape[-1]), grad_output.dtype)


def _native_backward(
    grad_output: Layout, indices: Layout, num_weights: int, padding_idx: int, result: Layout
) -> NativeCall:
    call = NativeCall("embedding_backward", result.dtype, padding_idx if 0 <= padding_idx < num_weights else -1)
    call.read("grad_output", grad_output, (indices.numel, result.shape[1]))
    return call.read("indices", indices, (indices.numel,), as_=dtypes.int64).result(result)


@primitive(
    "_embedding_backward(Tensor grad_output, Tensor indices, SymInt num_weights, SymInt padding_idx) -> Tensor",
    rule=_backward_rule,
    native=_native_backward,
    derivative={
        "grad_output": lambda grad, indices, padding_idx: aten.embedding(grad, indices).masked_fill(
            (indices == padding_idx).unsqueeze(-1), 0
        ),
        "indices": None,
    },
)
def sum_by_index(grad_output: Array, indices: Array, padding_idx: int, result: Layout) -> Values:
    """The gradient of an embedding's table."""
    _check_range(indices, result.shape[0])
    total = np.zeros(result.shape, grad_output.dtype)
    np.add.at(total, indices, grad_output)
    if 0 <= padding_idx < len(total):
        total[padding_idx] = 0
    return total
