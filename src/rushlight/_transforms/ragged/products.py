"""Matrix products with ragged operands."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rushlight._core import formats
from rushlight._core.layout import contiguous
from rushlight._core.ragged import (
    Integers,
    Ragged,
    RaggedError,
    check_counts_agree,
    check_lengths_agree,
    first_ragged,
    running_total,
    shapes_agree,
)
from rushlight._core.ragged_layout import RaggedLayout
from rushlight._core.ragged_strides import as_batch
from rushlight._core.shapes import broadcast
from rushlight._core.tensor import Tensor, relaid
from rushlight._dispatch.table import ops
from rushlight._operators import aten
from rushlight._operators.nested.views import untied
from rushlight._transforms.ragged.elementwise import span_of, table_on
from rushlight._transforms.ragged.layers import on_rows
from rushlight._transforms.ragged.registration import nested_composite, nested_kernel
from rushlight._transforms.ragged.rows import Rows


@nested_composite(ops.aten.matmul.default)
def matmul(self: Tensor, other: Tensor) -> Tensor:
    if not other.is_nested and other.ndim in (1, 2):
        return on_rows(ops.aten.matmul.default, (self, other), 0, 1)
    if self.ndim == 1 and other.ndim > 2:
        return untied(matmul(self.unsqueeze(0), other).squeeze(-2))
    ndim = max(self.ndim, other.ndim)
    if ndim < 3 or any(each.ndim != ndim if each.is_nested else not each.ndim for each in (self, other)):
        raise RuntimeError(
            f"matmul(): shapes {list(self.shape)} and {list(other.shape)} cannot be multiplied, since dimension 0 of a "
            "ragged batch must be the first batch dimension"
        )
    depth, other_depth = self._layout_.shape[-1], other._layout_.shape[-2]
    if isinstance(depth, Ragged) and isinstance(other_depth, Ragged):
        check_lengths_agree(depth, other_depth, ndim - 1)
    elif depth != other_depth:
        error = RuntimeError if first_ragged((depth, other_depth)) is None else RaggedError
        raise error(f"matmul(): shapes {list(self.shape)} and {list(other.shape)} cannot be multiplied")
    if self.is_nested and other.is_nested:
        check_counts_agree(len(self), len(other))
        shapes_agree(self.shape[:-2], other.shape[:-2])
    batch = broadcast(self.shape[:-2], other.shape[:-2])
    self, other = (
        each if each.shape[:-2] == batch else each.expand(*batch, *each.shape[-2:]) for each in (self, other)
    )
    if first_ragged(batch) is None:
        return aten._nested_matmul(self, other)
    if first_ragged((*self.shape[-2:], *other.shape[-2:])) is not None:
        raise RaggedError("both the batch and the matrices are ragged")
    rows = Rows(self, apart=(ndim - 2, ndim - 1))
    return rows.restore(rows.of(self) @ rows.of(other))


@nested_composite(ops.aten.bmm.default)
def bmm(self: Tensor, mat2: Tensor) -> Tensor:
    if self.ndim != 3 or mat2.ndim != 3 or len(self) != len(mat2):
        raise RuntimeError(
            f"expected two batches of as many matrices, but got {list(self.shape)} and {list(mat2.shape)}"
        )
    return matmul(self, mat2)


@nested_composite(ops.aten.baddbmm.default)
def baddbmm(self: Tensor, batch1: Tensor, batch2: Tensor, beta: Any, alpha: Any) -> Tensor:
    product = bmm(batch1, batch2)
    if self.dtype is not product.dtype or product._layout_.is_half or not product.is_floating_point():
        raise RaggedError("expected one floating-point dtype, in which the steps are not rounded")
    scaled: Tensor = product * alpha
    return scaled if beta == 0 else scaled.add(self.expand_as(product), alpha=beta)


def _matrices(layout: RaggedLayout, first: int) -> tuple[Integers, Integers, Integers]:
    """For each matrix of each component: where it starts, its two sizes and its two strides."""
    inner = layout.shape[1:-2]
    places = np.indices(inner).reshape(len(inner), math.prod(inner))
    starts = (layout.starts._values + first)[:, None] + layout.steps[:, :-2] @ places
    sizes, steps = (each[:, -2:].repeat(places.shape[1], 0) for each in (layout.sizes, layout.steps))
    return starts.ravel(), sizes, steps


@nested_kernel(ops.aten._nested_matmul.default)
def _nested_matmul(self: Tensor, other: Tensor) -> Tensor:
    (left, left_first), (right, right_first) = span_of(self), span_of(other)
    left_starts, left_sizes, left_steps = _matrices(as_batch(self._layout_, formats.strided), left_first)
    right_starts, right_sizes, right_steps = _matrices(as_batch(other._layout_, formats.strided), right_first)
    ends = running_total(left_sizes[:, 0] * right_sizes[:, 1])
    table = np.column_stack(
        [left_sizes, right_sizes[:, 1], left_starts, left_steps, right_starts, right_steps, ends[:-1]]
    )
    products = aten._segment_matmul(left, right, table_on(self.device, table[np.diff(ends) > 0]), int(ends[-1]))
    return relaid(products, contiguous((*self.shape[:-1], other.shape[-1]), products.dtype))
