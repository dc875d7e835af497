"""Ragged batches from and to Arrow's list columns, which are also offsets into packed values."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._api.construction import from_numpy, obstacle_to_sharing
from rushlight._core import formats
from rushlight._core.ragged import Integers, Ragged, each_of, product_of, running_total
from rushlight._core.tensor import Tensor
from rushlight._operators.nested.views import untied, with_shape


def _pyarrow() -> Any:
    try:
        import pyarrow
    except ImportError as error:
        raise ImportError("exchange with Arrow needs pyarrow: pip install pyarrow") from error
    return pyarrow


def from_arrow(column: Any) -> Tensor:
    """A jagged batch with a component for each list of an Arrow column, or of a pandas or Polars series.

    A list of fixed size gives a regular dimension, so a column of those alone gives a dense tensor. The numbers of a
    single chunk are not copied until the tensor is written. Nulls are refused.
    """
    arrow = _pyarrow()
    if hasattr(column, "__arrow_c_stream__"):
        chunks = arrow.chunked_array(column)
        column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    elif hasattr(column, "__arrow_c_array__"):
        column = column if isinstance(column, arrow.Array) else arrow.array(column)
    else:
        raise TypeError(f"from_arrow(): expected an Arrow array or a series of lists, but got {type(column).__name__}")
    kind = column.type
    shape: list[Any] = [len(column)]
    while True:
        column = column.storage if isinstance(column, arrow.ExtensionArray) else column
        if column.null_count:
            place = _owner(shape, column.is_null().index(True).as_py())
            raise ValueError(
                f"from_arrow(): row {place} has a null, which a tensor cannot hold. Fill or drop the nulls first."
            )
        if not hasattr(column.type, "value_field") or arrow.types.is_map(column.type):
            break
        is_fixed = arrow.types.is_fixed_size_list(column.type)
        shape.append(column.type.list_size if is_fixed else _size(shape, column.value_lengths().to_numpy()))
        column = column.flatten()
    is_number = arrow.types.is_integer(column.type) or arrow.types.is_floating(column.type)
    if not shape[1:] or not (is_number or arrow.types.is_boolean(column.type)):
        raise TypeError(f"from_arrow(): expected a column of lists of numbers, but got one of {kind}")
    values = column.to_numpy(zero_copy_only=False)
    return untied(with_shape(from_numpy(values.copy() if obstacle_to_sharing(values) else values), tuple(shape)))


def _owner(shape: list[Any], place: int) -> int:
    return int(running_total(product_of(shape[1:], shape[0])).searchsorted(place, "right")) - 1


def _size(shape: list[Any], lengths: Integers) -> Ragged:
    """The size that lists of these lengths add to a shape. Those within one component must agree."""
    counts = product_of(shape[1:], shape[0])
    sizes = np.zeros_like(counts)
    sizes[counts > 0] = lengths[running_total(counts)[:-1][counts > 0]]
    if (strays := lengths != sizes.repeat(counts)).any():
        raise ValueError(f"from_arrow(): the lists within row {_owner(shape, strays.argmax())} differ in length")
    return Ragged.of(sizes, formats.jagged)


def to_capsules(batch: Tensor, requested_schema: object = None) -> Any:
    """Large lists for ragged dimensions and lists of fixed size for the others, on the memory of a packed batch."""
    arrow, shape = _pyarrow(), batch._layout_.shape
    column = arrow.array(with_shape(batch, (batch.numel(),)).contiguous().numpy())
    for dim in reversed(range(1, len(shape))):
        counts = product_of(shape[1:dim], shape[0])
        if isinstance(shape[dim], Ragged):
            column = arrow.LargeListArray.from_arrays(
                running_total(each_of(shape[dim], shape[0]).repeat(counts)), column
            )
        else:
            kind = arrow.list_(column.type, shape[dim])
            column = arrow.Array.from_buffers(kind, int(counts.sum()), [None], children=[column])
    return column.__arrow_c_array__(requested_schema)
