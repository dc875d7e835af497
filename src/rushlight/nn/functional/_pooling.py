"""Pooling."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import keys
from rushlight._core.dtypes import int64
from rushlight._core.errors import naming
from rushlight._core.keys import modes
from rushlight._core.ragged import RaggedError
from rushlight._core.tensor import Tensor
from rushlight._dispatch.precision import in_float32, widened
from rushlight._operators import aten
from rushlight._operators.aten import adaptive_avg_pool1d, avg_pool1d, avg_pool2d, avg_pool3d

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d",
    "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d",
    "adaptive_max_pool3d_with_indices",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "fractional_max_pool2d",
    "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool2d_with_indices",
    "max_pool3d",
    "max_pool3d_with_indices",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

Sizes = int | Sequence[int]
OutputSize = int | Sequence[int | None]


def _named(function: Callable[..., Any], name: str) -> None:
    function.__name__ = function.__qualname__ = name  # so that `help` and `pickle` find it


def _max_pool(rank: int, suffix: str = "") -> Callable[..., Any]:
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
        operator = getattr(aten, f"max_pool{rank}d_with_indices" if return_indices or suffix else f"max_pool{rank}d")
        return operator(input, kernel_size, stride, padding, dilation, ceil_mode)

    _named(max_pool, f"max_pool{rank}d{suffix}")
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


def _adaptive_max_pool(rank: int, suffix: str = "") -> Callable[..., Any]:
    name = f"adaptive_max_pool{rank}d"

    def adaptive_max_pool(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Any:
        """The maxima of `output_size` windows that cover the input evenly, and with `return_indices` their indices."""
        results = getattr(aten, name)(input, output_size if rank == 1 else _filled_in(name, output_size, input))
        return results if return_indices or suffix else results[0]

    _named(adaptive_max_pool, name + suffix)
    return adaptive_max_pool


max_pool1d, max_pool2d, max_pool3d = map(_max_pool, (1, 2, 3))
adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d = map(_adaptive_max_pool, (1, 2, 3))
max_pool1d_with_indices, max_pool2d_with_indices, max_pool3d_with_indices = (
    _max_pool(rank, "_with_indices") for rank in (1, 2, 3)
)
adaptive_max_pool1d_with_indices, adaptive_max_pool2d_with_indices, adaptive_max_pool3d_with_indices = (
    _adaptive_max_pool(rank, "_with_indices") for rank in (1, 2, 3)
)


def _fractional_max_pool(rank: int, suffix: str = "") -> Callable[..., Any]:
    name = f"fractional_max_pool{rank}d"

    @naming(RaggedError, name)
    def fractional_max_pool(
        input: Tensor,
        kernel_size: Sizes,
        output_size: Sizes | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> Any:
        """The maxima of windows at random steps: `output_size` of them, or `output_ratio` times the input's size."""
        if output_size is None:
            if output_ratio is None:
                raise ValueError(f"{name}(): expected an output_size or an output_ratio")
            ratios = _for_each_dim(name, output_ratio, rank)
            output_size = [int(size * ratio) for size, ratio in zip(input.shape[-rank:], ratios, strict=True)]
        if _random_samples is None:
            planes = (1, *input.shape[:-rank])[-2:]
            _random_samples = aten.rand((*planes, rank), dtype=input.dtype, device=input.device)
        results = getattr(aten, name)(input, kernel_size, output_size, _random_samples)
        return results if return_indices or suffix else results[0]

    _named(fractional_max_pool, name + suffix)
    return fractional_max_pool


fractional_max_pool2d, fractional_max_pool3d = map(_fractional_max_pool, (2, 3))
fractional_max_pool2d_with_indices, fractional_max_pool3d_with_indices = (
    _fractional_max_pool(rank, "_with_indices") for rank in (2, 3)
)


def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """The means of `output_size` windows that cover an image evenly. A size of None is the input's."""
    return aten.adaptive_avg_pool2d(input, _filled_in("adaptive_avg_pool2d", output_size, input))


def adaptive_avg_pool3d(input: Tensor, output_size: OutputSize) -> Tensor:
    """The means of `output_size` windows that cover a volume evenly. A size of None is the input's."""
    return aten.adaptive_avg_pool3d(input, _filled_in("adaptive_avg_pool3d", output_size, input))


def _for_each_dim(name: str, sizes: Any, rank: int) -> Sequence[Any]:
    listed = sizes if isinstance(sizes, Sequence) else [sizes]
    if len(listed) not in (1, rank):
        raise RuntimeError(f"{name}(): expected one size or {rank}, but got {list(listed)}")
    return [*listed] * (rank // len(listed))


def _lp_pool(rank: int) -> Callable[..., Tensor]:
    name = f"lp_pool{rank}d"

    @in_float32
    def lp_pool(
        input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
    ) -> Tensor:
        """For each window, the sum of its elements to the power `norm_type`, to the inverse of that power."""
        if not norm_type:
            raise ZeroDivisionError(f"{name}(): expected a norm_type that is not 0")
        if math.isinf(norm_type):
            sign = math.copysign(1, norm_type)
            extremes: Tensor = getattr(aten, f"max_pool{rank}d")(
                sign * input.abs(), kernel_size, stride, 0, 1, ceil_mode
            )
            return sign * extremes
        means: Tensor = getattr(aten, f"avg_pool{rank}d")(input.pow(norm_type), kernel_size, stride, 0, ceil_mode)
        sums = means * math.prod(_for_each_dim(name, kernel_size, rank))
        return sums.masked_fill(sums == 0, 0).pow(1 / norm_type)  # the root's infinite slope at 0 is not passed on

    _named(lp_pool, name)
    return lp_pool


def _unpooled_size(name: str, pooled: Sequence[int], window: Sequence[Sizes], asked: Sequence[int] | None) -> list[int]:
    """The least size that pools to `pooled`, or one that is `asked` for and is less than a stride from that."""
    kernel, stride, padding = (_for_each_dim(name, sizes, len(pooled)) for sizes in window)
    least = [
        (size - 1) * step + span - 2 * pad
        for size, span, step, pad in zip(pooled, kernel, stride, padding, strict=True)
    ]
    if asked is None:
        return least
    sizes = list(asked[2:] if len(asked) == len(pooled) + 2 else asked)
    if len(sizes) != len(least) or any(
        size < 0 or (size != usual and abs(size - usual) >= step)
        for size, usual, step in zip(sizes, least, stride, strict=True)
    ):
        raise ValueError(
            f"{name}(): expected an output_size less than {stride} from {least} and not negative, but got {sizes}"
        )
    return sizes


def _max_unpool(rank: int) -> Callable[..., Tensor]:
    name = f"max_unpool{rank}d"

    @naming(RaggedError, name)
    def max_unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        output_size: Sequence[int] | None = None,
    ) -> Tensor:
        """Put the maxima that pooling gave back at their `indices`, among zeros."""
        if input.ndim - rank not in (1, 2) or indices.shape != input.shape or indices.dtype is not int64:
            raise RuntimeError(
                f"{name}(): expected an input of {rank + 1} or {rank + 2} dimensions and int64 indices of its shape, "
                f"but got {list(input.shape)} and {indices.dtype} {list(indices.shape)}"
            )
        window = (kernel_size, kernel_size if stride is None else stride, padding)
        sizes = _unpooled_size(name, input.shape[-rank:], window, output_size)
        input = widened(input) if modes.keys & keys.AUTOCAST else input
        zeros = input.new_zeros((*input.shape[:-rank], math.prod(sizes)))
        return zeros.scatter(-1, indices.flatten(-rank), input.flatten(-rank)).unflatten(-1, sizes)

    _named(max_unpool, name)
    return max_unpool


lp_pool1d, lp_pool2d, lp_pool3d = map(_lp_pool, (1, 2, 3))
max_unpool1d, max_unpool2d, max_unpool3d = map(_max_unpool, (1, 2, 3))
