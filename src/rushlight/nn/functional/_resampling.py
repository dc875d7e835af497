"""Resizing and warping."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._core.ragged import scaled, shortest
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.aten import channel_shuffle, pixel_shuffle, pixel_unshuffle

__all__ = [
    "affine_grid",
    "channel_shuffle",
    "grid_sample",
    "interpolate",
    "native_channel_shuffle",
    "pixel_shuffle",
    "pixel_unshuffle",
    "upsample",
    "upsample_bilinear",
    "upsample_nearest",
]

# For each mode of `interpolate`: the method along one dimension, and how many dimensions it may have.
_MODES = {
    "nearest": ("nearest", (1, 2, 3)),
    "nearest-exact": ("nearest-exact", (1, 2, 3)),
    "area": ("area", (1, 2, 3)),
    "linear": ("linear", (1,)),
    "bilinear": ("linear", (2,)),
    "trilinear": ("linear", (3,)),
    "bicubic": ("cubic", (2,)),
    "lanczos": ("lanczos", (2,)),
}


def _for_each_dim(name: str, value: Any, input: Tensor) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        return [value] * (input.ndim - 2)
    if len(value) != input.ndim - 2:
        raise ValueError(
            f"interpolate(): expected a {name} for each spatial dimension of shape {list(input.shape)}, "
            f"but got {list(value)}"
        )
    return value


def _method(mode: str, rank: int, align_corners: bool | None, antialias: bool) -> str:
    method, ranks = _MODES.get(mode, ("", ()))
    if align_corners is not None and method in ("nearest", "nearest-exact", "area"):
        raise ValueError(f"interpolate(): expected no align_corners with mode {mode!r}, but got {align_corners}")
    if antialias and not ranks == (rank,) == (2,):
        raise ValueError(
            f"interpolate(): antialias expects mode 'bilinear', 'bicubic' or 'lanczos' and a 4D input, "
            f"but got {mode!r} and {rank + 2}D"
        )
    if rank not in ranks:
        fitting = [name for name, (_, ranks) in _MODES.items() if rank in ranks]
        raise NotImplementedError(
            f"interpolate(): expected a 3D, 4D or 5D input and a mode that fits it, "
            f"but got {mode!r} for a {rank + 2}D input, whose modes are {fitting}"
        )
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("interpolate(): mode 'lanczos' expects antialias=True and no align_corners")
    return method


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize `(N, C, *spatial)` to `size`, or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic" or "lanczos".
    With `align_corners` the centres of the corner pixels stay in place, and otherwise their outer edges do.
    With `recompute_scale_factor`, the scale is that between the sizes after rounding.
    """
    if (size is None) == (scale_factor is None):
        raise ValueError(f"interpolate(): expected either size or scale_factor, but got {size} and {scale_factor}")
    scales = None
    if size is None:
        scales = [float(scale) for scale in _for_each_dim("scale_factor", scale_factor, input)]
        if not all(map(math.isfinite, scales)):
            raise RuntimeError(f"interpolate(): expected a finite scale_factor, but got {scale_factor}")
        sizes: Sequence[int] = [scaled(old, scale) for old, scale in zip(input.shape[2:], scales, strict=True)]
    elif recompute_scale_factor:
        raise ValueError("interpolate(): recompute_scale_factor expects a scale_factor, but got a size")
    else:
        sizes = _for_each_dim("size", size, input)
    method = _method(mode, input.ndim - 2, align_corners, antialias)
    if method == "area":
        pooled: Tensor = getattr(aten, f"adaptive_avg_pool{len(sizes)}d")(input, sizes)
        return pooled
    if min(map(shortest, (*input.shape[1:], *sizes))) < 1:
        raise RuntimeError(
            f"interpolate(): expected channels and sizes greater than 0, "
            f"but got shape {list(input.shape)} and size {list(sizes)}"
        )
    return aten._interpolate(
        input, sizes, method, bool(align_corners), None if recompute_scale_factor else scales, bool(antialias)
    )


def upsample(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """The older name of `interpolate`."""
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(
    input: Tensor, size: int | Sequence[int] | None = None, scale_factor: float | Sequence[float] | None = None
) -> Tensor:
    """`interpolate` in mode "nearest"."""
    return interpolate(input, size, scale_factor)


def upsample_bilinear(
    input: Tensor, size: int | Sequence[int] | None = None, scale_factor: float | Sequence[float] | None = None
) -> Tensor:
    """`interpolate` in mode "bilinear", with `align_corners`."""
    return interpolate(input, size, scale_factor, "bilinear", align_corners=True)


def _choice(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"grid_sample(): expected {name} to be one of {list(choices)}, but got {value!r}")
    return choices.index(value)


def grid_sample(
    input: Tensor, grid: Tensor, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool | None = None
) -> Tensor:
    """Read `input`, `(N, C, H, W)`, at the points `(x, y)` in `grid`, `(N, H_out, W_out, 2)`; likewise for volumes.

    -1 and 1 are the image's edges, or with `align_corners` the centres of the pixels there. `mode` is "bilinear",
    "nearest" or "bicubic". `padding_mode` says what lies outside: "zeros", the "border", or a "reflection".
    """
    interpolation = _choice("mode", mode, ("bilinear", "nearest", "bicubic"))
    padding = _choice("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    return aten.grid_sampler(input, grid, interpolation, padding, bool(align_corners))


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """The grid with which `grid_sample` gives a result of `size`: each pixel's place, transformed by `theta`.

    `theta` is `(N, 2, 3)` for a size `(N, C, H, W)`, and `(N, 3, 4)` for `(N, C, D, H, W)`.
    """
    rank = len(size) - 2
    if rank not in (2, 3):
        raise NotImplementedError(f"affine_grid(): expected the size of images or volumes, but got {list(size)}")
    if not theta.is_floating_point() or theta.shape[1:] != (rank, rank + 1) or min(size) < 1:
        raise ValueError(
            f"affine_grid(): expected a floating-point theta [N, {rank}, {rank + 1}] and a positive size, "
            f"but got {theta.dtype} {list(theta.shape)} and {list(size)}"
        )
    return aten.affine_grid_generator(theta, size, bool(align_corners))


native_channel_shuffle = channel_shuffle
