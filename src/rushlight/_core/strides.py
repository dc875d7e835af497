"""The strides that PyTorch gives to reshaped, broadcast and newly made tensors."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core import formats
from rushlight._core.dtypes import dtype
from rushlight._core.layout import Layout, contiguous, strided
from rushlight._core.shapes import Shape

# Dimensions from the innermost in memory to the outermost.
_CHANNELS_LAST_ORDERS = {formats.channels_last: (1, 3, 2, 0), formats.channels_last_3d: (1, 4, 3, 2, 0)}


def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """The same elements in another shape, or None if no strides can express that."""
    if not layout.numel and shape == layout.shape:
        return layout
    if not layout.numel or not layout.shape:
        return contiguous(shape, layout.dtype)
    # Old dimensions that nest form a run, and the new dimensions must cut each run exactly.
    strides, new = [0] * len(shape), len(shape) - 1
    step, run, covered = layout.strides[-1], 1, 1
    for old in reversed(range(layout.ndim)):
        run *= layout.shape[old]
        if old and (layout.shape[old - 1] == 1 or layout.strides[old - 1] == run * step):
            continue
        while new >= 0 and (covered < run or shape[new] == 1):
            strides[new] = covered * step
            covered *= shape[new]
            new -= 1
        if covered != run:
            return None
        step, run, covered = layout.strides[old - 1], 1, 1
    return strided(shape, tuple(strides), layout.dtype)


def broadcast_strides(layout: Layout, shape: Shape) -> Shape:
    """The strides that read `layout` as if it had the larger `shape`."""
    if layout.shape == shape:
        return layout.strides
    added = len(shape) - layout.ndim
    sizes = zip(layout.shape, shape[added:], layout.strides, strict=True)
    return (0,) * added + tuple(stride if size == wanted else 0 for size, wanted, stride in sizes)


def memory_order(shape: Shape, all_strides: Sequence[Shape]) -> list[int]:
    """Dimensions from innermost to outermost. The first operand with an opinion on a pair decides it."""

    def belongs_outside(inner: int, outer: int) -> bool | None:
        for strides in all_strides:
            first, second = abs(strides[inner]), abs(strides[outer])
            if first and second and (first != second or shape[inner] > shape[outer]):
                return first >= second
        return None

    # An insertion sort, since the comparison is not an order: broadcast dimensions are stepped over.
    order = list(reversed(range(len(shape))))
    for start in range(1, len(order)):
        moving = start
        for other in reversed(range(start)):
            verdict = belongs_outside(order[other], order[moving])
            if verdict:
                order[other], order[moving], moving = order[moving], order[other], other
            elif verdict is not None:
                break
    return order


def packed(shape: Shape, order: Sequence[int], element_type: dtype) -> Layout:
    """A dense layout with its dimensions in `order`, innermost first."""
    strides, step = [0] * len(shape), 1
    for dim in order:
        strides[dim] = step
        step *= shape[dim]
    return strided(shape, tuple(strides), element_type)


def elementwise(shape: Shape, operands: Sequence[Layout], element_type: dtype) -> Layout:
    """The layout of a pointwise result, which follows its operands' order in memory."""
    if all(operand.shape == shape for operand in operands):
        if all(operand.is_contiguous for operand in operands):
            return contiguous(shape, element_type)
        if all(has_format(operand, formats.channels_last) for operand in operands):
            return in_format(shape, formats.channels_last, element_type)
        if all(operand.is_dense and operand.strides == operands[0].strides for operand in operands):
            return operands[0].with_dtype(element_type)
    order = memory_order(shape, [broadcast_strides(operand, shape) for operand in operands])
    is_row_major = order == sorted(order, reverse=True)
    return contiguous(shape, element_type) if is_row_major else packed(shape, order, element_type)


def like(
    layout: Layout, element_type: dtype | None = None, memory_format: formats.memory_format | None = None
) -> Layout:
    """The layout of a copy: dense, and by default in the same order in memory."""
    element_type = element_type or layout.dtype
    if memory_format not in (None, formats.preserve_format):
        return in_format(layout.shape, memory_format, element_type)
    layout = layout.model()
    if layout.is_dense and (layout.keys or min(layout.strides, default=0) >= 0):  # A size of 1 may have any stride.
        return layout.with_dtype(element_type)
    return packed(layout.shape, memory_order(layout.shape, [layout.strides]), element_type)


def in_format(shape: Shape, memory_format: formats.memory_format | None, element_type: dtype) -> Layout:
    if memory_format in (None, formats.contiguous_format):
        return contiguous(shape, element_type)
    order = _CHANNELS_LAST_ORDERS.get(memory_format)
    if order is None or len(order) != len(shape):
        raise RuntimeError(f"a tensor of shape {list(shape)} cannot be made in the memory format {memory_format}")
    return packed(shape, order, element_type)


def has_format(layout: Layout, memory_format: formats.memory_format) -> bool:
    order = _CHANNELS_LAST_ORDERS.get(memory_format)
    if order is None:
        return layout.is_contiguous
    return len(order) == layout.ndim and layout.same_geometry(packed(layout.shape, order, layout.dtype))


def suggested_format(layout: Layout) -> formats.memory_format:
    """Channels-last if the strides rise in that order, gaps or not. A tie goes to the contiguous format."""
    for memory_format, order in _CHANNELS_LAST_ORDERS.items():
        if len(order) == layout.ndim and layout.numel and layout.strides[1]:
            reach = 0
            for dim in order:
                if layout.strides[dim] < reach or (dim == 0 and reach == layout.strides[1]):
                    break
                reach = layout.strides[dim] * layout.shape[dim]
            else:
                return memory_format
    return formats.contiguous_format


def as_parts(layout: Layout) -> Layout:
    """Complex elements as pairs of real ones, along a new last dimension."""
    return strided((*layout.shape, 2), (*(2 * each for each in layout.strides), 1), layout.dtype.to_real())
