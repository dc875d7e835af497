"""The functions that a checkpoint calls to make nested tensors: ours, and PyTorch's two.

As in `_rebuilding`, no signature may change, and every argument may be hostile.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from rushlight._core import dtypes, formats
from rushlight._core.layout import MOST_DIMS
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, adopt, untracked_alias
from rushlight.serialization._errors import CorruptCheckpointError, expect, expect_counts


def from_parts(buffer: object, sizes: object, ragged_dims: object, layout: object, requires_grad: object) -> Tensor:
    """Ours: the elements end to end, and a row of sizes for each component."""
    ragged, kind = expect_counts(ragged_dims, "the ragged dimensions"), expect(layout, formats.layout, "a layout")
    return _assemble(_packed(buffer), _integers(sizes, 2), ragged, kind, requires_grad)


def from_strided(buffer: object, sizes: object, strides: object, starts: object) -> Tensor:
    """PyTorch's strided layout, in which each component has strides and a start of its own."""
    if _packed(sizes).shape[1:] in ((), (0,)):
        raise NotImplementedError("load(): rushlight lacks nested tensors of scalars, and those of no rank at all")
    elements, table, steps, places = _packed(buffer), _integers(sizes, 2), _integers(strides, 2), _integers(starts, 1)
    if steps.shape != table.shape or len(places) != len(table):
        raise CorruptCheckpointError("a nested tensor's sizes, strides and offsets do not agree")
    reaches = np.cumprod(table[:, ::-1], 1)[:, ::-1]
    counts, is_filled = reaches[:, 0], reaches[:, :1] > 0
    has_gaps = ((steps * table != reaches) & (table > 1) & is_filled).any() or counts.sum() != elements.numel()
    if has_gaps or ((places != np.cumsum(counts) - counts) & is_filled[:, 0]).any():
        raise _not_packed()
    ragged = (1 + np.flatnonzero((table != table[0]).any(0))).tolist() or [1]
    return _assemble(elements, table, ragged, formats.strided, elements.requires_grad)


def from_jagged(description: object) -> Tensor:
    """PyTorch's jagged layout: rows, and the offsets at which the components begin."""
    parts = expect(description, dict, "a nested tensor's description")
    rows, offsets = _packed(parts.get("values")), _integers(parts.get("offsets"), 1)
    is_first = expect(parts.get("_ragged_idx"), int, "the ragged dimension") == 1
    if not is_first or parts.get("lengths") is not None or (offsets[0], offsets[-1]) != (0, len(rows)):
        raise _not_packed()
    table = np.empty((len(offsets) - 1, rows.ndim), np.int64)
    table[:, 0], table[:, 1:] = np.diff(offsets), rows.shape[1:]
    return _assemble(rows, table, [1], formats.jagged, parts.get("requires_grad"))


class CompilerHint:
    """Stands for the notes to PyTorch's compiler that a jagged tensor is saved with. Nothing reads them."""

    def __setstate__(self, state: object) -> None:
        pass


def _assemble(
    elements: Tensor, table: Array, ragged: Sequence[int], layout: formats.layout, requires_grad: object
) -> Tensor:
    from rushlight._transforms.ragged import construction  # which loads operators that dense checkpoints do not need

    if table.shape[1] >= MOST_DIMS:
        raise CorruptCheckpointError(f"a nested tensor has more than {MOST_DIMS} dimensions")
    flat = elements.detach().view(math.prod(elements.shape))
    return construction.from_parts(flat, adopt(table), ragged, layout, expect(requires_grad, bool, "requires_grad"))


def _packed(value: object) -> Tensor:
    """A tensor with no attributes from the file, and with no more elements than the file has room for."""
    given = expect(value, Tensor, "a part of a nested tensor")
    tensor = untracked_alias(given)
    if tensor.is_nested or not tensor.is_contiguous():
        raise _not_packed()
    return tensor.requires_grad_(given.requires_grad)


def _integers(value: object, ndim: int) -> Array:
    tensor = _packed(value)
    if tensor.dtype is not dtypes.int64 or tensor.ndim != ndim or not tensor.numel():
        raise CorruptCheckpointError(f"a nested tensor's sizes are not a {ndim}-dimensional table of integers")
    if tensor.is_meta:
        raise NotImplementedError("load(): rushlight lacks a way to map PyTorch's nested tensors to the meta device")
    return tensor.cpu().numpy(force=True).copy()


def _not_packed() -> NotImplementedError:
    return NotImplementedError(
        "load(): a nested tensor is transposed or has gaps, and rushlight lacks a way to read that; "
        "call contiguous() on it before it is saved"
    )
