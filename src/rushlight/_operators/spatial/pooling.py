"""What average and max pooling share."""

from __future__ import annotations

from typing import Any

from rushlight._backends.native import NativeCall
from rushlight._operators.declare import Layout, Shape, Tensor
from rushlight._operators.spatial.geometry import (
    Axis,
    as_volumes,
    check_image,
    fit_windows,
    per_dim,
)


def pooling_axes(
    shape: Shape, kernel_size: Shape, stride: Shape, padding: Shape, ceil_mode: bool, dilation: Shape = ()
) -> list[Axis]:
    rank = len(kernel_size)
    axes = fit_windows(shape[-rank:], kernel_size, stride, padding, dilation or (1,) * rank, ceil_mode)
    if any(axis.padding > axis.kernel // 2 for axis in axes):
        raise RuntimeError(
            f"expected padding of at most half the kernel size, but got {list(padding)} and {list(kernel_size)}"
        )
    return axes


def seen_natively(layout: Layout, rank: int, *others: Layout) -> Shape:
    """Channels lie across a vector's lanes, so the samples count as more channels where all layouts allow."""
    batch, channels, *space = as_volumes(layout.shape, rank)
    if all(each.is_contiguous for each in (layout, *others)):
        return (1, batch * channels, *space)
    return (batch, channels, *space)


def native_pool(call: NativeCall, name: str, source: Layout, result: Layout, rank: int) -> NativeCall:
    call.read(name, source, seen_natively(source, rank, result), "none")
    return call.result(result, seen_natively(result, rank, source), "none")


def window_lists(name: str, rank: int, self: Tensor, kernel_size: Shape, stride: Shape, **others: Shape) -> list[Any]:
    check_image(name, self._layout_.shape, rank, filled=rank + 1)
    return per_dim(name, rank, kernel_size=kernel_size, stride=stride or kernel_size, **others)


def even_windows(shape: Shape, output_size: Shape) -> Shape | None:
    """The size of the windows of an adaptive pool, if they tile the input exactly."""
    pairs = list(zip(shape[-len(output_size) :], output_size, strict=True))
    if any(not 0 < count <= size or size % count for size, count in pairs):
        return None
    return tuple(size // count for size, count in pairs)


def check_output_size(name: str, rank: int, output_size: Shape) -> None:
    if len(output_size) != rank or min(output_size) < 0:
        raise RuntimeError(
            f"{name}(): expected an output_size of {rank} ints, none negative, but got {list(output_size)}"
        )
