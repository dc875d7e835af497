"""Nested tensors from their components, and from and to the parts in which they are saved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import formats
from rushlight._core.errors import name_error
from rushlight._core.ragged import ragged_dims
from rushlight._core.shapes import Shape, wrap_dims
from rushlight._core.tensor import Tensor, adopt
from rushlight._operators import aten
from rushlight._operators.nested.conversion import integers_of, shape_from
from rushlight._operators.nested.views import joined, untied, with_shape


def checked_layout(name: str, layout: object) -> formats.layout:
    if layout not in (None, formats.strided, formats.jagged):
        raise TypeError(f"{name}(): expected the layout strided or jagged, but got {layout!r}")
    return layout or formats.strided


def checked_ragged_dims(name: str, given: int | Sequence[int] | None, ndim: int) -> Shape | None:
    if given is None:
        return None
    listed = np.atleast_1d(given)
    if listed.ndim != 1 or (len(listed) and listed.dtype.kind not in "iu"):
        raise TypeError(f"{name}(): expected ragged_dims to be an int or a sequence of ints, but got {given!r}")
    dims = wrap_dims(listed.tolist(), ndim)
    if not dims or 0 in dims:
        raise RuntimeError(f"{name}(): expected ragged_dims to name dimensions after the batch, but got {given}")
    return dims


def from_components(
    name: str,
    components: Sequence[Tensor],
    kind: formats.layout,
    ragged: int | Sequence[int] | None,
    dtype: Any,
    device: Any,
) -> Tensor:
    """A copy of the components, with their history."""
    ndim = components[0].ndim if components else int(np.max(ragged or 1, initial=1))
    for index, each in enumerate(components):
        if each.is_nested or not each.ndim:
            raise RuntimeError(
                f"{name}(): expected dense components with at least one dimension, but component {index} "
                f"has shape {list(each.shape)}"
            )
        if each.ndim != ndim:
            raise RuntimeError(
                f"{name}(): expected components of one rank, but component 0 has {ndim} dimensions and "
                f"component {index} has {each.ndim}"
            )
    sizes = np.array([each._layout_.shape for each in components], np.int64).reshape(len(components), ndim)
    try:
        shape = shape_from(sizes, checked_ragged_dims(name, ragged, ndim + 1), kind)
    except RuntimeError as error:
        name_error(error, name)
        raise
    if dtype is not None or device is not None:
        components = [each.to(device, dtype) for each in components]
    return joined(components or [aten.empty(0, dtype=dtype, device=device)], shape)


def to_parts(tensor: Tensor) -> tuple[Tensor, Tensor, Shape, formats.layout, bool]:
    """The elements in one dimension, a row of sizes for each component, the ragged dimensions, and two attributes.

    An empty batch has one row all the same, which holds its regular sizes; a first ragged size of -1 marks it.
    """
    layout: Any = tensor._layout_
    ragged = ragged_dims(layout.shape)
    no_component = [[-1 if dim in ragged else size for dim, size in enumerate(layout.shape)][1:]]
    sizes = adopt(np.array(layout.sizes if layout.count else no_component, np.int64))
    buffer = with_shape(tensor.detach(), (layout.numel,)).contiguous()
    return buffer, sizes, ragged, tensor.layout, tensor.requires_grad


def from_parts(
    buffer: Tensor, sizes: Tensor, ragged: Sequence[int], layout: formats.layout, requires_grad: bool
) -> Tensor:
    """The inverse of `to_parts`, which trusts nothing that it is given."""
    name = "nested_tensor"
    table, kind = integers_of(name, "sizes", sizes, 2), checked_layout(name, layout)
    dims = checked_ragged_dims(name, tuple(ragged), table.shape[1] + 1)
    assert dims is not None
    is_empty = len(table) == 1 and table[0, dims[0] - 1] == -1
    shape: Any = shape_from(table[:0] if is_empty else table, dims, kind)
    if is_empty:
        shape = (0, *(size if dim in dims else int(table[0, dim - 1]) for dim, size in enumerate(shape[1:], 1)))
    elif (table < 0).any() or table.prod(1, np.float64).sum() != buffer.numel():
        raise RuntimeError(f"{name}(): the sizes of the components do not add up to the {buffer.numel()} elements")
    return untied(with_shape(buffer.detach(), shape)).requires_grad_(requires_grad)
