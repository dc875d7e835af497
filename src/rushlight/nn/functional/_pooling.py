"""Pooling."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.aten import adaptive_avg_pool1d, avg_pool1d, avg_pool2d, avg_pool3d

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
]

Sizes = int | Sequence[int]
OutputSize = int | Sequence[int | None]


def _named(function: Callable[..., Any], name: str) -> None:
    function.__name__ = function.__qualname__ = name  # so that `help` and `pickle` find it


def _max_pool(rank: int) -> Callable[..., Any]:
    def max_pool(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        """The maximum of each window, and with `return_indices` also its index in the flattened channel."""
        operator = getattr(aten, f"max_pool{rank}d_with_indices" if return_indices else f"max_pool{rank}d")
        return operator(input, kernel_size, stride, padding, dilation, ceil_mode)

    _named(max_pool, f"max_pool{rank}d")
    return max_pool


def _filled_in(name: str, output_size: OutputSize, input: Tensor) -> Sizes:
    """`output_size`, with the input's size for each None."""
    if not isinstance(output_size, Sequence):
        return output_size
    if input.ndim <= len(output_size):
        raise ValueError(
            f"{name}(): expected more than {len(output_size)} dimensions, but got shape {list(input.shape)}"
        )
    return [input.shape[dim] if size is None else size for dim, size in enumerate(output_size, -len(output_size))]


def _adaptive_max_pool(rank: int) -> Callable[..., Any]:
    name = f"adaptive_max_pool{rank}d"

    def adaptive_max_pool(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Any:
        """The maxima of `output_size` windows that cover the input evenly, and with `return_indices` their indices."""
        results = getattr(aten, name)(input, output_size if rank == 1 else _filled_in(name, output_size, input))
        return results if return_indices else results[0]

    _named(adaptive_max_pool, name)
    return adaptive_max_pool


max_pool1d, max_pool2d, max_pool3d = map(_max_pool, (1, 2, 3))
adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d = map(_adaptive_max_pool, (1, 2, 3))


def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """The means of `output_size` windows that cover an image evenly. A size of None is the input's."""
    return aten.adaptive_avg_pool2d(input, _filled_in("adaptive_avg_pool2d", output_size, input))


def adaptive_avg_pool3d(input: Tensor, output_size: OutputSize) -> Tensor:
    """The means of `output_size` windows that cover a volume evenly. A size of None is the input's."""
    return aten.adaptive_avg_pool3d(input, _filled_in("adaptive_avg_pool3d", output_size, input))
