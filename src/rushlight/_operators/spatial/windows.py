"""Copying sliding windows out of an image, and its adjoint, which adds them back in."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.errors import name_error
from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import INEXACT, Array, Layout, Shape, Tensor, Values, composite, primitive
from rushlight._operators.spatial.geometry import Axis, axes_of, check_image, fit_windows, window_counts


def _matching_parts(image: Array, patches: Array, axes: Sequence[Axis]) -> Iterator[tuple[Array, Array]]:
    """Pairs of views, into an image and into its patches, that stand for the same elements."""
    rank, lead = len(axes), image.ndim - len(axes)
    paired = patches.transpose(*range(lead), *(lead + dim + half for dim in range(rank) for half in (0, rank)))
    for runs in itertools.product(*(axis.runs() for axis in axes)):
        elements: list[Any] = [run[2] for run in runs]
        places: list[Any] = [index for run in runs for index in run[:2]]
        yield image[..., *elements], paired[..., *places]


@primitive(
    "_take_windows(Tensor self, int[] kernel_size, int[] stride, int[] padding, int[] dilation, "
    "int[] windows) -> Tensor",
    rule=lambda self, kernel_size, windows: contiguous(
        (*self.shape[: -len(windows)], *kernel_size, *windows), self.dtype
    ),
    derivative={
        "self": lambda grad, self_shape, stride, padding, dilation: aten._add_windows(
            grad, self_shape[-len(stride) :], stride, padding, dilation
        )
    },
    node="Im2ColBackward0",
    leading="self",
)
def take_windows(
    self: Array, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, windows: Shape, result: Layout
) -> Values:
    """From `(..., *size)`, the patches `(..., *kernel_size, *windows)`. What lies outside the input is zero."""
    patches = np.zeros(result.shape, self.dtype)
    axes = axes_of(self.shape[-len(windows) :], kernel_size, stride, padding, dilation, windows)
    for elements, taps in _matching_parts(self, patches, axes):
        taps[...] = elements
    return patches


def _add_windows_backward(grad: Tensor, self_shape: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Tensor:
    rank = len(stride)
    return aten._take_windows(grad, self_shape[-2 * rank : -rank], stride, padding, dilation, self_shape[-rank:])


@primitive(
    "_add_windows(Tensor self, SymInt[] size, int[] stride, int[] padding, int[] dilation) -> Tensor",
    rule=lambda self, size: contiguous((*self.shape[: -2 * len(size)], *size), self.dtype),
    derivative={"self": _add_windows_backward},
    node="Col2ImBackward0",
    leading="self",
)
def add_windows(self: Array, size: Shape, stride: Shape, padding: Shape, dilation: Shape, result: Layout) -> Values:
    """From patches `(..., *kernel_size, *windows)`, the sum `(..., *size)` of each in its place."""
    image, rank = np.zeros(result.shape, self.dtype), len(size)
    axes = axes_of(size, self.shape[-2 * rank : -rank], stride, padding, dilation, self.shape[-rank:])
    for elements, taps in _matching_parts(image, self, axes):
        elements += taps
    return image


def _count_windows(
    name: str, self: Tensor, sizes: Shape, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape
) -> Shape:
    geometry = sizes, kernel_size, stride, padding, dilation
    if self.dtype not in INEXACT and self.dtype is not dtypes.bool_:
        raise NotImplementedError(f"{name}(): not implemented for {self.dtype}")
    if any(len(each) != 2 for each in geometry):
        raise RuntimeError(f"{name}(): expected each size to have 2 items, but got {[list(each) for each in geometry]}")
    try:
        return window_counts(fit_windows(*geometry))
    except RuntimeError as error:
        name_error(error, name)
        raise


@composite(
    "im2col(Tensor self, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor",
    out=True,
    expose="",
)
def im2col(self: Tensor, kernel_size: Shape, dilation: Shape, padding: Shape, stride: Shape) -> Tensor:
    """Each window of an image, with all its channels, as a column."""
    shape = self._layout_.shape
    check_image("im2col", shape, 2, filled=3)
    windows = _count_windows("im2col", self, shape[-2:], kernel_size, stride, padding, dilation)
    patches = aten._take_windows(self, kernel_size, stride, padding, dilation, windows)
    return aten._unsafe_view(patches, (*shape[:-3], shape[-3] * math.prod(kernel_size), math.prod(windows)))


@composite(
    "col2im(Tensor self, SymInt[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, "
    "int[2] stride) -> Tensor",
    out=True,
    expose="",
)
def col2im(
    self: Tensor, output_size: Shape, kernel_size: Shape, dilation: Shape, padding: Shape, stride: Shape
) -> Tensor:
    """The image whose windows are the given columns, added up where they overlap."""
    shape = self._layout_.shape
    check_image("col2im", shape, 1, filled=2)
    windows = _count_windows("col2im", self, output_size, kernel_size, stride, padding, dilation)
    channels, spare = divmod(shape[-2], math.prod(kernel_size))
    if spare or shape[-1] != math.prod(windows):
        raise RuntimeError(
            f"col2im(): expected {math.prod(windows)} columns whose length is a multiple of "
            f"{math.prod(kernel_size)}, but got shape {list(shape)}"
        )
    patches = self.reshape(*shape[:-2], channels, *kernel_size, *windows)
    return aten._add_windows(patches, output_size, stride, padding, dilation)
