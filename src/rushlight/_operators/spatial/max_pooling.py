"""Maxima over windows. A window is a box, so the reference searches along one dimension at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._backends.native import NativeCall, destination_operand
from rushlight._core import dtypes, strides
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, REALS, Array, Layout, Shape, Tensor, Values, fused, primitive, require
from rushlight._operators.spatial.geometry import (
    NATIVE_LIMIT,
    Axis,
    along,
    as_volumes,
    by_rank,
    check_image,
    native_windows,
    resized,
    window_counts,
)
from rushlight._operators.spatial.interpolation import adaptive_windows
from rushlight._operators.spatial.pooling import (
    check_output_size,
    even_windows,
    native_pool,
    pooling_axes,
    seen_natively,
    window_lists,
)


class _Ranges(NamedTuple):
    """The elements of each window along one dimension. A dilated window may step over all of them."""

    starts: Array
    lengths: Array
    step: int = 1

    @classmethod
    def of(cls, axis: Axis) -> _Ranges:
        starts, step = np.arange(axis.windows) * axis.stride - axis.padding, axis.dilation
        first, stop = np.maximum(0, -(starts // step)), np.minimum(axis.kernel, -((starts - axis.size) // step))
        return cls(starts + first * step, stop - first, step)


def _maxima(values: Array, all_ranges: Sequence[_Ranges]) -> tuple[Array, Array]:
    """Each window's maximum and its flat place in the channel: that of the first of equals, or of the last NaN."""
    sizes = values.shape[-len(all_ranges) :]
    places = np.arange(math.prod(sizes), dtype=np.min_scalar_type(-math.prod(sizes))).reshape(sizes)
    is_empty = np.zeros((), bool)
    for dim, (starts, lengths, step) in zip(range(-1, -len(sizes) - 1, -1), reversed(all_ranges), strict=True):
        ranges = _Ranges(np.where(lengths > 0, starts, 0), np.maximum(lengths, 1), step)
        search = _maxima_by_tap if lengths.max() <= len(lengths) else _maxima_by_window
        values, places = search(values, places, dim, ranges)
        is_empty = np.logical_or.outer(lengths <= 0, is_empty)
    if is_empty.any():
        lowest = -np.inf if values.dtype.kind == "f" else np.iinfo(values.dtype).min
        return np.where(is_empty, lowest, values), np.where(is_empty, -1, places)
    return values, places


def _maxima_by_tap(values: Array, places: Array, dim: int, ranges: _Ranges) -> tuple[Array, Array]:
    best, best_places = values.take(ranges.starts, dim), places.take(ranges.starts, dim)
    for tap in range(1, ranges.lengths.max()):
        elements = ranges.starts + np.minimum(tap, ranges.lengths - 1) * ranges.step  # a short window repeats its last
        rivals = values.take(elements, dim)
        wins = (rivals > best) | (rivals != rivals)
        # Later taps have greater places, so this selects, and much faster than `where` does.
        best_places = np.maximum(best_places, places.take(elements, dim) * wins)
        np.maximum(best, rivals, out=best)
    return best, best_places


def _maxima_by_window(values: Array, places: Array, dim: int, ranges: _Ranges) -> tuple[Array, Array]:
    winners = []
    for start, length in zip(ranges.starts, ranges.lengths, strict=True):
        window = values[along(dim, slice(start, start + length * ranges.step, ranges.step))]
        taps = window.argmax(dim)
        if (is_nan := window != window).any():
            taps = np.where(is_nan.any(dim), length - 1 - np.flip(is_nan, dim).argmax(dim), taps)
        winners.append(start + taps * ranges.step)
    elements = np.stack(winners, dim)
    places = np.broadcast_to(places, values.shape)
    return np.take_along_axis(values, elements, dim), np.take_along_axis(places, elements, dim)


def _max_pool_backward_rule(grad_output: Layout, indices: Layout, size: Shape) -> Layout:
    if grad_output.shape != indices.shape:
        raise RuntimeError(f"expected a gradient of shape {list(indices.shape)}, but got {list(grad_output.shape)}")
    return resized(indices, size, grad_output.dtype)


def _native_max_pool_backward(grad_output: Layout, indices: Layout, size: Shape, result: Layout) -> NativeCall:
    def by_channel(layout: Layout) -> Shape:
        batch, channels, *space = as_volumes(layout.shape, len(size))
        return batch, channels, math.prod(space)

    return (
        NativeCall("max_pool_backward", result.dtype)
        .read("grad_output", grad_output, by_channel(indices), "none")
        .read("indices", indices, by_channel(indices), "none", as_=dtypes.int64)
        .result(result, by_channel(result), "none")
    )


@fused(
    "_max_pool_backward(Tensor grad_output, Tensor indices, SymInt[] size) -> Tensor",
    rule=_max_pool_backward_rule,
    native=_native_max_pool_backward,
    samples="grad_output indices",
)
def max_pool_backward(grad_output: Tensor, indices: Tensor, size: Shape) -> Tensor:
    """The gradient of max pooling, for an input of this spatial `size`."""
    rank = len(size)
    # A spare first place takes the gradient of windows that held nothing, whose index is -1.
    sums = grad_output.new_zeros((*indices.shape[:-rank], 1 + math.prod(size)))
    sums.scatter_add_(-1, indices.flatten(-rank) + 1, grad_output.flatten(-rank))
    return sums[..., 1:].unflatten(-1, size)


def _to_the_maxima(grad: Tensor, self_shape: Shape, result1: Tensor, arguments: tuple[Any, ...]) -> Tensor:
    return aten._max_pool_backward(grad, result1, self_shape[-len(arguments[0]) :])


def _native_maxima(
    self: Layout,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    result: Layout | tuple[Layout, Layout],
) -> NativeCall | None:
    rank = len(kernel_size)
    if math.prod(self.shape[-rank:]) >= NATIVE_LIMIT:
        return None
    values, indices = (result, None) if isinstance(result, Layout) else result
    call = native_windows("max_pool", self.dtype, lists=(kernel_size, stride, padding, dilation))
    native_pool(call, "self", self, values, rank)
    if indices is None:
        return call.absent()
    seen = strides.reshaped(indices, seen_natively(indices, rank, self))
    return None if seen is None else call.add(destination_operand("", seen))


def _max_pool_rule(
    self: Layout, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil_mode: bool
) -> tuple[Layout, Layout]:
    sizes = window_counts(pooling_axes(self.shape, kernel_size, stride, padding, ceil_mode, dilation))
    return resized(self, sizes, require(REALS, self)), resized(self, sizes, dtypes.int64)


_MAXIMISING = "int[] kernel_size, int[] stride, int[] padding, int[] dilation, bool ceil_mode"


@primitive(
    f"_max_pool(Tensor self, {_MAXIMISING}) -> (Tensor, Tensor)",
    rule=_max_pool_rule,
    native=_native_maxima,
    derivative={"self": _to_the_maxima},
    differentiable="result0",
    samples="self",
)
def maximise_windows(
    self: Array, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil_mode: bool
) -> Values:
    """Max pooling over as many dimensions as `kernel_size` has, with the indices."""
    axes = pooling_axes(self.shape, kernel_size, stride, padding, ceil_mode, dilation)
    return _maxima(self, [_Ranges.of(axis) for axis in axes])


@fused(
    f"_max_pool_values(Tensor self, {_MAXIMISING}) -> Tensor",
    rule=lambda self, kernel_size, stride, padding, dilation, ceil_mode: _max_pool_rule(
        self, kernel_size, stride, padding, dilation, ceil_mode
    )[0],
    native=_native_maxima,
    samples="self",
)
def max_pool_values(self: Tensor, *windows: Any) -> Tensor:
    """Max pooling that finds the indices only if a derivative will need them."""
    return aten._max_pool(self, *windows)[0]


_MAX_POOL = (
    "(Tensor self, int[#] kernel_size, int[#] stride=[], int[#] padding=0, int[#] dilation=1, bool ceil_mode=False)"
)


@by_rank(f"max_pool#d_with_indices{_MAX_POOL} -> (Tensor, Tensor)", [1], expose="function")
@by_rank(f"max_pool#d_with_indices{_MAX_POOL} -> (Tensor, Tensor)", [2, 3], expose="")
def max_pool_with_indices(
    rank: int, self: Tensor, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil_mode: bool
) -> tuple[Tensor, Tensor]:
    """The maximum of each window over # dimensions, and its index in the flattened channel."""
    kernel_size, stride, padding, dilation = window_lists(
        f"max_pool{rank}d", rank, self, kernel_size, stride, padding=padding, dilation=dilation
    )
    return aten._max_pool(self, kernel_size, stride, padding, dilation, ceil_mode)


@by_rank(f"max_pool#d{_MAX_POOL} -> Tensor", [1, 2], expose="function")
@by_rank(f"max_pool#d{_MAX_POOL} -> Tensor", [3], expose="function", autocast="float32")
def max_pool(
    rank: int, self: Tensor, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil_mode: bool
) -> Tensor:
    """The maximum of each window over # dimensions. The stride is by default the kernel's size."""
    kernel_size, stride, padding, dilation = window_lists(
        f"max_pool{rank}d", rank, self, kernel_size, stride, padding=padding, dilation=dilation
    )
    return aten._max_pool_values(self, kernel_size, stride, padding, dilation, ceil_mode)


def _native_adaptive_maxima(self: Layout, output_size: Shape, result: tuple[Layout, Layout]) -> NativeCall | None:
    if window := even_windows(self.shape, output_size):
        return _native_maxima(self, window, window, (0,) * len(window), (1,) * len(window), result)

    def planes(layout: Layout) -> Shape:
        batch, channels, *space = as_volumes(layout.shape, len(output_size))
        return batch * channels, *space

    call = NativeCall("adaptive_max_pool", self.dtype).read("self", self, planes(self), "all")
    return call.result(result[0], planes(result[0]), "all").result(result[1], planes(result[1]), "all", dtypes.int64)


def _adaptive_max_rule(self: Layout, output_size: Shape) -> tuple[Layout, Layout]:
    return resized(self, output_size, require(FLOATS, self)), resized(self, output_size, dtypes.int64)


@primitive(
    "_adaptive_max_pool(Tensor self, int[] output_size) -> (Tensor, Tensor)",
    rule=_adaptive_max_rule,
    native=_native_adaptive_maxima,
    derivative={"self": _to_the_maxima},
    differentiable="result0",
    samples="self",
)
def maximise_adaptively(self: Array, output_size: Shape) -> Values:
    """Adaptive max pooling over as many dimensions as `output_size` has, with the indices."""
    if 0 in output_size:
        return None, None
    pairs = zip(self.shape[-len(output_size) :], output_size, strict=True)
    return _maxima(self, [_Ranges(*adaptive_windows(*pair)) for pair in pairs])


@by_rank("adaptive_max_pool#d(Tensor self, SymInt[#] output_size) -> (Tensor, Tensor)", [1], expose="function")
@by_rank("adaptive_max_pool#d(Tensor self, SymInt[#] output_size) -> (Tensor, Tensor)", [2], expose="")
@by_rank(
    "adaptive_max_pool#d(Tensor self, SymInt[#] output_size) -> (Tensor, Tensor)", [3], expose="", autocast="float32"
)
def adaptive_max_pool(rank: int, self: Tensor, output_size: Shape) -> tuple[Tensor, Tensor]:
    """The maxima, and their indices, of `output_size` windows that cover # dimensions evenly."""
    name = f"adaptive_max_pool{rank}d"
    check_output_size(name, rank, output_size)
    check_image(name, self._layout_.shape, rank, filled=self.ndim - 1)
    return aten._adaptive_max_pool(self.contiguous() if rank == 3 else self, output_size)
