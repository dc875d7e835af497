"""Distances between the points of each component, and searches in each component's own sequence."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.ragged import Ragged, RaggedError, each_of, product_of, running_total
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import ops
from rushlight._operators import aten
from rushlight._operators.linalg.distances import NEVER_MM
from rushlight._operators.nested.views import untied, with_shape
from rushlight._transforms.ragged.elementwise import table_on
from rushlight._transforms.ragged.registration import nested_composite
from rushlight._transforms.ragged.rows import flat

# With more coordinates than this, their differences would take far more memory than the distances.
_MOST_COORDINATES_TO_SUBTRACT = 8


@nested_composite(ops.aten.cdist.default)
def cdist(x1: Tensor, x2: Tensor, p: float, compute_mode: int | None) -> Tensor:
    width = x1._layout_.shape[-1]
    is_usual = x1.ndim == x2.ndim > 2 and x1.dtype is x2.dtype and x1.dtype in (dtypes.float32, dtypes.float64)
    if (
        not is_usual
        or isinstance(width, Ragged)
        or width != x2._layout_.shape[-1]
        or not p > 0
        or compute_mode not in (None, 0, 1, 2)
    ):
        raise RaggedError("expected batches of points with as many coordinates, and a positive p")
    is_wide = width > _MOST_COORDINATES_TO_SUBTRACT and x1.dtype is dtypes.float32
    if p == 2 and compute_mode != NEVER_MM and (compute_mode or is_wide):
        # A small component's dense call would subtract. In float64 the product comes close to that.
        left, right = (each if compute_mode else each.double() for each in (x1, x2))
        squares = left.square().sum(-1, keepdim=True) - 2 * (left @ right.mT) + right.square().sum(-1).unsqueeze(-2)
        coincide = squares <= 0
        return squares.masked_fill(coincide, 1).sqrt().masked_fill(coincide, 0).to(x1.dtype)
    if not 0 < width <= _MOST_COORDINATES_TO_SUBTRACT:
        raise RaggedError("the differences would take too much memory")
    return aten.linalg_vector_norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), p, -1)


@nested_composite(ops.aten.searchsorted.Tensor)
def searchsorted(
    sorted_sequence: Tensor, self: Tensor, out_int32: bool, right: bool, side: str | None, sorter: Tensor | None
) -> Tensor:
    """A bisection of all the sequences at once."""
    options: dict[str, Any] = {"out_int32": out_int32, "right": right, "side": side, "sorter": sorter}
    if sorted_sequence.ndim == 1 and self.is_nested:
        return untied(with_shape(aten.searchsorted(sorted_sequence, flat(self), **options), self._layout_.shape))
    shape, wanted = sorted_sequence._layout_.shape, self._layout_.shape
    if (
        sorter is not None
        or side not in (None, "right", None if right else "left")
        or len(shape) < 2
        or shape[:-1] != wanted[:-1]
        or not sorted_sequence.numel()
    ):
        raise RaggedError("expected a sequence for each row of values, and no sorter")
    rows = product_of(shape[1:-1], shape[0])
    lengths, counts = (each_of(each[-1], shape[0]).repeat(rows) for each in (shape, wanted))
    offsets, elements, values = running_total(lengths), flat(sorted_sequence.detach()), flat(self.detach())
    low = starts = table_on(self.device, offsets[:-1].repeat(counts))
    high = table_on(self.device, offsets[1:].repeat(counts))
    for _ in range(int(lengths.max()).bit_length()):
        middle = (low + high) >> 1
        found = elements.index_select(0, middle.clamp(max=len(elements) - 1))
        is_later = ~(found > values if right or side == "right" else found >= values) & (low < high)
        low, high = aten.where(is_later, middle + 1, low), aten.where(is_later, high, middle)
    return untied(with_shape((low - starts).to(dtypes.int32 if out_int32 else dtypes.int64), wanted))
