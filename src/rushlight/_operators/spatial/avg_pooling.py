"""Averages over windows. A window is a box, so the reference sums along one dimension at a time."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from rushlight._backends.native import NativeCall
from rushlight._core import dtypes
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Layout, Shape, Tensor, Values, primitive, require
from rushlight._operators.spatial.geometry import (
    Axis,
    along,
    by_rank,
    check_image,
    native_windows,
    resized,
    window_counts,
)
from rushlight._operators.spatial.pooling import (
    check_output_size,
    even_windows,
    native_pool,
    pooling_axes,
    window_lists,
)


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


def _native_average(
    self: Layout,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    count_include_pad: bool,
    divisor_override: int | None,
    result: Layout,
    kernel: str = "avg_pool",
    name: str = "self",
) -> NativeCall:
    rank = len(kernel_size)
    lists = kernel_size, stride, padding, (1,) * rank
    call = native_windows(kernel, self.dtype, int(count_include_pad), divisor_override or 0, lists=lists)
    return native_pool(call, name, self, result, rank)


def _native_spread(
    grad_output: Layout,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    count_include_pad: bool,
    divisor_override: int | None,
    result: Layout,
) -> NativeCall:
    arguments = kernel_size, stride, padding, count_include_pad, divisor_override
    return _native_average(grad_output, *arguments, result, "avg_pool_backward", "grad_output")


def _avg_pool_rule(
    self: Layout, kernel_size: Shape, stride: Shape, padding: Shape, ceil_mode: bool, divisor_override: int | None
) -> Layout:
    if divisor_override == 0:
        raise RuntimeError("expected a divisor_override that is not zero")
    axes = pooling_axes(self.shape, kernel_size, stride, padding, ceil_mode)
    return resized(self, window_counts(axes), require(FLOATS | {dtypes.int64}, self))


_AVERAGING = (
    "int[] kernel_size, int[] stride, int[] padding, bool ceil_mode, bool count_include_pad, int? divisor_override"
)


@primitive(
    f"_avg_pool(Tensor self, {_AVERAGING}) -> Tensor",
    rule=_avg_pool_rule,
    native=_native_average,
    derivative={"self": lambda grad, self_shape, arguments: aten._avg_pool_backward(grad, self_shape, *arguments)},
    samples="self",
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
    axes = pooling_axes(self.shape, kernel_size, stride, padding, ceil_mode)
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
    native=_native_spread,
    derivative={"grad_output": lambda grad, arguments: aten._avg_pool(grad, *arguments[1:])},
    samples="grad_output",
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
    axes = pooling_axes(input_size, kernel_size, stride, padding, ceil_mode)
    shares = grad_output / _divisors(axes, count_include_pad, divisor_override).astype(grad_output.dtype)
    for dim, axis in reversed(list(enumerate(axes, -len(axes)))):
        sums = _zeros_but_for(shares, dim, axis.size)
        for _, windows, elements in axis.runs():
            part = shares[along(dim, windows)]
            sums[along(dim, elements)] += part if isinstance(windows, slice) else np.expand_dims(part, dim)
        shares = sums
    return shares


_AVG_POOL = (
    "avg_pool#d(Tensor self, int[#] kernel_size, int[#] stride=[], int[#] padding=0, bool ceil_mode=False, "
    "bool count_include_pad=True"
)


@by_rank(f"{_AVG_POOL}) -> Tensor", [1], expose="function")
@by_rank(f"{_AVG_POOL}, int? divisor_override=None) -> Tensor", [2], out=True, expose="")
@by_rank(f"{_AVG_POOL}, int? divisor_override=None) -> Tensor", [3], out=True, expose="", autocast="float32")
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
    kernel_size, stride, padding = window_lists(f"avg_pool{rank}d", rank, self, kernel_size, stride, padding=padding)
    means = aten._avg_pool(self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
    return means.contiguous() if rank == 3 else means


@by_rank("adaptive_avg_pool#d(Tensor self, SymInt[#] output_size) -> Tensor", [1], expose="function")
@by_rank("adaptive_avg_pool#d(Tensor self, SymInt[#] output_size) -> Tensor", [2], expose="")
@by_rank("adaptive_avg_pool#d(Tensor self, SymInt[#] output_size) -> Tensor", [3], expose="", autocast="float32")
def adaptive_avg_pool(rank: int, self: Tensor, output_size: Shape) -> Tensor:
    """The means of `output_size` windows that cover # dimensions evenly."""
    name = f"adaptive_avg_pool{rank}d"
    check_output_size(name, rank, output_size)
    is_global = set(output_size) == {1}
    if rank == 1 or not is_global:
        check_image(name, self._layout_.shape, rank, filled=0 if is_global else rank)
    if is_global:
        return self.mean(tuple(range(-rank, 0)), keepdim=True)
    if self.dtype in FLOATS and (window := even_windows(self._layout_.shape, output_size)):
        means = aten._avg_pool(self, window, window, (0,) * rank, False, True, None)
    else:
        means = aten._interpolate(self, output_size, "area", False, None, False)
    return means.contiguous() if rank == 3 else means  # PyTorch has no channels-last form of that one
