"""`cat` of ragged batches, along any dimension."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core.promotion import promote_types
from rushlight._core.ragged import Ragged, RaggedError, each_of, first_ragged, shapes_agree
from rushlight._core.shapes import replaced, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import ops
from rushlight._operators import aten
from rushlight._operators.nested.views import joined
from rushlight._transforms.ragged.registration import nested_composite
from rushlight._transforms.ragged.rows import Rows, flat
from rushlight._transforms.ragged.views import window_of


@nested_composite(ops.aten.cat.default)
def cat(tensors: Sequence[Tensor], dim: int) -> Tensor:
    parts = [each for each in tensors if each.shape != (0,)]
    first = next(each for each in parts if each.is_nested)
    dim = wrap_dim(dim, first.ndim)
    if any(each.ndim != first.ndim for each in parts):
        raise RuntimeError(f"expected tensors of one rank, but got shapes {[list(each.shape) for each in parts]}")
    if dim == 0:
        return _along_batch(parts)
    for part in parts:
        if not shapes_agree(replaced(first.shape, dim, 0), replaced(part.shape, dim, 0)):
            error = RuntimeError if part.is_nested else RaggedError
            raise error(
                f"sizes must match except in dimension {dim}, but got {list(first.shape)} and {list(part.shape)}"
            )
    lengths = [each._layout_.shape[dim] for each in parts]
    if first_ragged(lengths) is None:
        rows = Rows(first, apart=(dim,))
        return rows.restore(aten.cat([rows.of(each) for each in parts], rows.dim(dim)))
    element_type = functools.reduce(promote_types, (each.dtype for each in tensors))
    result, start = first.new_empty(replaced(first.shape, dim, sum(lengths)), dtype=element_type), 0
    for part, length in zip(parts, lengths, strict=True):
        window_of(result, dim, start, length).copy_(part)
        start += length
    return result


def _along_batch(parts: Sequence[Tensor]) -> Tensor:
    """A dimension is ragged in the result if it is in any part. A dense part adds components of its own sizes."""
    shape: list[Any] = [sum(map(len, parts))]
    for dim in range(1, parts[0].ndim):
        sizes = [each._layout_.shape[dim] for each in parts]
        some = first_ragged(sizes)
        if some is not None:
            lengths = [each_of(size, len(part)) for size, part in zip(sizes, parts, strict=True)]
            shape.append(Ragged.of(np.concatenate(lengths), some._kind))
        elif len(set(sizes)) == 1:
            shape.append(sizes[0])
        else:
            raise RuntimeError(f"the sizes of the regular dimension {dim} must match, but got {sizes}")
    return joined([flat(each) for each in parts], tuple(shape))
