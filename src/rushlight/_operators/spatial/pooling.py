"""Averages and maxima over windows. A window is a box, so both are taken along one dimension at a time."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._core import dtypes
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, REALS, Array, Layout, Shape, Tensor, Values, primitive, require
from rushlight._operators.spatial.geometry import (
    Axis,
    along,
    by_rank,
    check_image,
    fit_windows,
    per_dim,
    resized,
    window_counts,
)
from rushlight._operators.spatial.interpolation import adaptive_windows


def _pooling_axes(
    shape: Shape, kernel_size: Shape, stride: Shape, padding: Shape, ceil_mode: bool, dilation: Shape = ()
) -> list[Axis]:
    rank = len(kernel_size)
    axes = fit_windows(shape[-rank:], kernel_size, stride, padding, dilation or (1,) * rank, ceil_mode)
    if any(axis.padding > axis.kernel // 2 for axis in axes):
        raise RuntimeError(
            f"expected padding of at most half the kernel size, but got {list(padding)} and {list(kernel_size)}"
        )
    return axes


def _divisors(axes: Sequence[Axis], count_include_pad: bool, divisor_override: int | None) -> Array:
    """What each window's sum is divided by. Any overhang beyond the padding never counts."""
    if divisor_override is not None:
        return np.array(divisor_override)
    lengths = []
    for axis in axes:
        starts, margin = np.arange(axis.windows) * axis.stride - axis.padding, axis.padding * count_include_pad
        lengths.append(np.minimum(starts + axis.kernel, axis.size + margin) - np.maximum(starts, -margin))
    return functools.reduce(np.multiply.outer, lengths)


def _zeros_but_for(like: Array, dim: int, size: int) -> Array:
    shape = list(like.shape)
    shape[dim] = size
    return np.zeros_like(like, shape=shape)


def _avg_pool_rule(
    self: Layout, kernel_size: Shape, stride: Shape, padding: Shape, ceil_mode: bool, divisor_override: int | None
) -> Layout:
    if divisor_override == 0:
        raise RuntimeError("expected a divisor_override that is not zero")
    axes = _pooling_axes(self.shape, kernel_size, stride, padding, ceil_mode)
    return resized(self, window_counts(axes), require(FLOATS | {dtypes.int64}, self))


_AVERAGING = (
    "int[] kernel_size, int[] stride, int[] padding, bool ceil_mode, bool count_include_pad, int? divisor_override"
)


@primitive(
    f"_avg_pool(Tensor self, {_AVERAGING}) -> Tensor",
    rule=_avg_pool_rule,
    derivative={"self": lambda grad, self_shape, arguments: aten._avg_pool_backward(grad, self_shape, *arguments)},
)
def average_windows(
    self: Array,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Values:
    """Average pooling over as many dimensions as `kernel_size` has."""
    axes = _pooling_axes(self.shape, kernel_size, stride, padding, ceil_mode)
    for dim, axis in enumerate(axes, -len(axes)):
        sums = _zeros_but_for(self, dim, axis.windows)
        for _, windows, elements in axis.runs():
            part = self[along(dim, elements)]
            sums[along(dim, windows)] += part if isinstance(windows, slice) else part.sum(dim)
        self = sums
    divisors = _divisors(axes, count_include_pad, divisor_override).astype(self.dtype)
    return self / divisors if self.dtype.kind == "f" else (self - np.fmod(self, divisors)) // divisors


@primitive(
    f"_avg_pool_backward(Tensor grad_output, SymInt[] input_size, {_AVERAGING}) -> Tensor",
    rule=lambda grad_output, input_size, stride: resized(grad_output, input_size[-len(stride) :]),
    derivative={"grad_output": lambda grad, arguments: aten._avg_pool(grad, *arguments[1:])},
)
def spread_averages(
    grad_output: Array,
    input_size: Shape,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Values:
    """The gradient of average pooling."""
    axes = _pooling_axes(input_size, kernel_size, stride, padding, ceil_mode)
    shares = grad_output / _divisors(axes, count_include_pad, divisor_override).astype(grad_output.dtype)
    for dim, axis in reversed(list(enumerate(axes, -len(axes)))):
        sums = _zeros_but_for(shares, dim, axis.size)
        for _, windows, elements in axis.runs():
            part = shares[along(dim, windows)]
            sums[along(dim, elements)] += part if isinstance(windows, slice) else np.expand_dims(part, dim)
        shares = sums
    return shares


def _window_lists(name: str, rank: int, self: Tensor, kernel_size: Shape, stride: Shape, **others: Shape) -> list[Any]:
    check_image(name, self._layout.shape, rank, filled=rank + 1)
    return per_dim(name, rank, kernel_size=kernel_size, stride=stride or kernel_size, **others)


_AVG_POOL = (
    "avg_pool#d(Tensor self, int[#] kernel_size, int[#] stride=[], int[#] padding=0, bool ceil_mode=False, "
    "bool count_include_pad=True"
)


@by_rank(f"{_AVG_POOL}) -> Tensor", [1], expose="function")
@by_rank(f"{_AVG_POOL}, int? divisor_override=None) -> Tensor", [2, 3], out=True, expose="")
def avg_pool(
    rank: int,
    self: Tensor,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window over # dimensions. The stride is by default the kernel's size."""
    kernel_size, stride, padding = _window_lists(f"avg_pool{rank}d", rank, self, kernel_size, stride, padding=padding)
    return aten._avg_pool(self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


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


def _to_the_maxima(grad: Tensor, self_shape: Shape, result1: Tensor, arguments: tuple[Any, ...]) -> Tensor:
    rank = len(arguments[0])
    # A spare first place takes the gradient of windows that held nothing, whose index is -1.
    sums = grad.new_zeros((*self_shape[:-rank], 1 + math.prod(self_shape[-rank:])))
    sums.scatter_add_(-1, result1.flatten(-rank) + 1, grad.flatten(-rank))
    return sums[..., 1:].reshape(self_shape)


def _max_pool_rule(
    self: Layout, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil_mode: bool
) -> tuple[Layout, Layout]:
    sizes = window_counts(_pooling_axes(self.shape, kernel_size, stride, padding, ceil_mode, dilation))
    return resized(self, sizes, require(REALS, self)), resized(self, sizes, dtypes.int64)


@primitive(
    "_max_pool(Tensor self, int[] kernel_size, int[] stride, int[] padding, int[] dilation, "
    "bool ceil_mode) -> (Tensor, Tensor)",
    rule=_max_pool_rule,
    derivative={"self": _to_the_maxima},
    differentiable="result0",
)
def maximise_windows(
    self: Array, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil_mode: bool
) -> Values:
    """Max pooling over as many dimensions as `kernel_size` has, with the indices."""
    axes = _pooling_axes(self.shape, kernel_size, stride, padding, ceil_mode, dilation)
    return _maxima(self, [_Ranges.of(axis) for axis in axes])


_MAX_POOL = (
    "(Tensor self, int[#] kernel_size, int[#] stride=[], int[#] padding=0, int[#] dilation=1, bool ceil_mode=False)"
)


@by_rank(f"max_pool#d_with_indices{_MAX_POOL} -> (Tensor, Tensor)", [1], expose="function")
@by_rank(f"max_pool#d_with_indices{_MAX_POOL} -> (Tensor, Tensor)", [2, 3], expose="")
def max_pool_with_indices(
    rank: int, self: Tensor, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil_mode: bool
) -> tuple[Tensor, Tensor]:
    """The maximum of each window over # dimensions, and its index in the flattened channel."""
    kernel_size, stride, padding, dilation = _window_lists(
        f"max_pool{rank}d", rank, self, kernel_size, stride, padding=padding, dilation=dilation
    )
    return aten._max_pool(self, kernel_size, stride, padding, dilation, ceil_mode)


@by_rank(f"max_pool#d{_MAX_POOL} -> Tensor", expose="function")
def max_pool(rank: int, self: Tensor, *windows: Any) -> Tensor:
    """The maximum of each window over # dimensions. The stride is by default the kernel's size."""
    return max_pool_with_indices(rank, self, *windows)[0]


def _adaptive_max_rule(self: Layout, output_size: Shape) -> tuple[Layout, Layout]:
    return resized(self, output_size, require(FLOATS, self)), resized(self, output_size, dtypes.int64)


@primitive(
    "_adaptive_max_pool(Tensor self, int[] output_size) -> (Tensor, Tensor)",
    rule=_adaptive_max_rule,
    derivative={"self": _to_the_maxima},
    differentiable="result0",
)
def maximise_adaptively(self: Array, output_size: Shape) -> Values:
    """Adaptive max pooling over as many dimensions as `output_size` has, with the indices."""
    if 0 in output_size:
        return None, None
    pairs = zip(self.shape[-len(output_size) :], output_size, strict=True)
    return _maxima(self, [_Ranges(*adaptive_windows(*pair)) for pair in pairs])


def _check_output_size(name: str, rank: int, output_size: Shape) -> None:
    if len(output_size) != rank or min(output_size) < 0:
        raise RuntimeError(
            f"{name}(): expected an output_size of {rank} ints, none negative, but got {list(output_size)}"
        )


@by_rank("adaptive_max_pool#d(Tensor self, int[#] output_size) -> (Tensor, Tensor)", [1], expose="function")
@by_rank("adaptive_max_pool#d(Tensor self, int[#] output_size) -> (Tensor, Tensor)", [2, 3], expose="")
def adaptive_max_pool(rank: int, self: Tensor, output_size: Shape) -> tuple[Tensor, Tensor]:
    """The maxima, and their indices, of `output_size` windows that cover # dimensions evenly."""
    name = f"adaptive_max_pool{rank}d"
    _check_output_size(name, rank, output_size)
    check_image(name, self._layout.shape, rank, filled=self.ndim - 1)
    return aten._adaptive_max_pool(self, output_size)


@by_rank("adaptive_avg_pool#d(Tensor self, int[#] output_size) -> Tensor", [1], expose="function")
@by_rank("adaptive_avg_pool#d(Tensor self, SymInt[#] output_size) -> Tensor", [2, 3], expose="")
def adaptive_avg_pool(rank: int, self: Tensor, output_size: Shape) -> Tensor:
    """The means of `output_size` windows that cover # dimensions evenly."""
    name = f"adaptive_avg_pool{rank}d"
    _check_output_size(name, rank, output_size)
    is_global = set(output_size) == {1}
    if rank == 1 or not is_global:
        check_image(name, self._layout.shape, rank, filled=0 if is_global else rank)
    if is_global:
        return self.mean(tuple(range(-rank, 0)), keepdim=True)
    return aten._interpolate(self, output_size, "area", False, None, False)
