"""Convolutions, and the windows and padding that go with them."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.aten import (
    conv1d,
    conv2d,
    conv3d,
    conv_tbc,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
)

__all__ = [
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_tbc",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "fold",
    "pad",
    "unfold",
]

Sizes = int | Sequence[int]


def unfold(input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1) -> Tensor:
    """The sliding windows of images `(N, C, H, W)`, as the columns of `(N, C * prod(kernel_size), windows)`."""
    return aten.im2col(input, kernel_size, dilation, padding, stride)


def fold(
    input: Tensor, output_size: Sizes, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """The adjoint of `unfold`: put each column back in its window, adding up where windows overlap."""
    return aten.col2im(input, output_size, kernel_size, dilation, padding, stride)


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """Add elements before and after each of the last dimensions, the last first. A negative size removes them.

    They are a "constant" `value`, or "reflect" the input about its edge, "replicate" the edge, or are "circular".
    """
    return aten.pad(input, pad, mode, value)
