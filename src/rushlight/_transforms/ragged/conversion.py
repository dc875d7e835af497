"""A nested tensor's values, offsets and lengths, and its padded form."""

from __future__ import annotations

import numpy as np

from rushlight._core import keys
from rushlight._core.layout import Layout, strided
from rushlight._core.ragged import Ragged, longest, product_of, ragged_dims, running_total
from rushlight._core.shapes import Shape, Size, replaced, without
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import ops
from rushlight._operators.nested.conversion import Jagged, JaggedStarts
from rushlight._operators.nested.views import with_shape
from rushlight._transforms.ragged.elementwise import table_on
from rushlight._transforms.ragged.registration import nested_composite
from rushlight._transforms.ragged.rows import flat
from rushlight._transforms.ragged.views import window_of


def _source(self: Tensor) -> tuple[Jagged, Layout] | None:
    """What the batch was made from, and the layout of those values, if it still lies as it did then."""
    layout, ragged = self._layout_, ragged_dims(self.shape)
    starts = layout.strides[0]
    if not isinstance(starts, JaggedStarts) or len(ragged) != 1 or ragged_dims(layout.strides) != (0,):
        return None
    dim, source = ragged[0], starts.source
    if layout.strides[dim] != source.stride or layout.shape[dim] != source.size:
        return None
    whole = strided(replaced(layout.shape, dim, source.extent)[1:], layout.strides[1:], layout.dtype)
    # A tensor that was allocated with the batch's strides has room only for the components.
    fits = self._offset_ + whole.low >= 0 and self._offset_ + whole.high <= self._storage_.nbytes
    return (source, whole) if fits else None


@nested_composite(ops.aten.values.default)
def values(self: Tensor) -> Tensor:
    if not self.is_nested:
        raise RuntimeError("values(): expected a nested tensor, but got a dense one")
    if found := _source(self):
        return self.as_strided(found[1].shape, found[1].strides)
    dim, *others = ragged_dims(self.shape)
    if others:
        result = flat(self)
    else:
        total = Size((len(self), self.shape[dim])).numel()
        result = with_shape(self.movedim(dim, 1) if dim > 1 else self, (total, *without(self.shape, 0, dim)))
        result = result.movedim(0, dim - 1) if dim > 1 else result
    if result._storage_ is not self._storage_:
        result._keys_ |= keys.SNAPSHOT
    return result


@nested_composite(ops.aten.offsets.default)
def offsets(self: Tensor) -> Tensor:
    if found := _source(self):
        return table_on(self.device, found[0].offsets.copy())
    ragged = [size for size in self.shape if isinstance(size, Ragged)]
    return table_on(self.device, running_total(product_of(self.shape[1:] if ragged[1:] else ragged, len(self))))


@nested_composite(ops.aten.lengths.default)
def lengths(self: Tensor) -> Tensor | None:
    found = _source(self)
    return table_on(self.device, np.array(found[0].size._values)) if found and found[0].has_lengths else None


@nested_composite(ops.aten.to_padded_tensor.default)
def to_padded_tensor(self: Tensor, padding: float, output_size: Shape | None) -> Tensor:
    largest = tuple(map(longest, self.shape))
    shape = largest if output_size is None else output_size
    if len(shape) != len(largest) or any(size < least for size, least in zip(shape, largest, strict=True)):
        raise RuntimeError(f"expected an output_size of at least {list(largest)}, but got {list(shape)}")
    window = padded = self.new_full(shape, padding)
    for dim, size in enumerate(self._layout_.shape):
        if size != shape[dim]:
            window = window_of(window, dim, 0, size)
    window.copy_(self)
    return padded
