"""Reading an image at arbitrary points."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from rushlight._core import dtypes, formats
from rushlight._dispatch.precision import wants_gradient
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Shape, Tensor, composite, in_float32
from rushlight._operators.spatial.interpolation import cubic_weights

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)
_BLOCK_ELEMENTS = 2**16


def _check(input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int) -> None:
    if (
        input.ndim not in (4, 5)
        or grid.ndim != input.ndim
        or (len(grid), grid.shape[-1]) != (len(input), grid.ndim - 2)
    ):
        raise RuntimeError(
            f"grid_sampler(): expected an input (N, C, *size) of 2 or 3 spatial dimensions and a grid "
            f"(N, *output_size, 2 or 3), but got shapes {list(input.shape)} and {list(grid.shape)}"
        )
    if 0 in input.shape[2:]:
        raise RuntimeError(f"grid_sampler(): expected non-empty spatial dimensions, but got shape {list(input.shape)}")
    if interpolation_mode not in range(3) or padding_mode not in range(3):
        raise RuntimeError(
            f"grid_sampler(): expected modes of 0, 1 or 2, but got {interpolation_mode} and {padding_mode}"
        )
    if interpolation_mode == _CUBIC and input.ndim != 4:
        raise RuntimeError(f"grid_sampler(): bicubic interpolation expects a 4D input, but got {input.ndim}D")
    if input.dtype not in FLOATS:
        raise NotImplementedError(f"grid_sampler(): not implemented for {input.dtype}")
    if grid.dtype is not input.dtype:
        raise RuntimeError(f"grid_sampler(): expected a grid of the input's dtype, {input.dtype}, but got {grid.dtype}")


def _padded(points: Tensor, size: int, padding_mode: int, align_corners: bool) -> Tensor:
    """Points outside the image moved to where the padding takes its values from."""
    if padding_mode == _ZEROS:
        return points
    if padding_mode == _REFLECTION and size > 1:
        edge, period = (0.0, 2 * size - 2) if align_corners else (-0.5, 2 * size)
        phase = (points - edge).abs().fmod(period)
        points = aten.where(phase < period / 2, phase, period - phase) + edge
    # Unlike `clamp`, this sends NaN to 0, and gives a point on the border no gradient.
    return aten.where(points > 0, aten.where(points < size - 1, points, size - 1), 0)


def _neighbours(
    coordinates: Tensor, size: int, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> list[tuple[Tensor, Tensor | None]]:
    """Along one dimension, the elements that each point reads, with their weights."""
    points = (coordinates + 1) * ((size - 1) / 2) if align_corners else (coordinates + 1) * (size / 2) - 0.5
    if interpolation_mode != _CUBIC:
        points = _padded(points, size, padding_mode, align_corners)
    if interpolation_mode == _NEAREST:
        return [(points.detach().round(), None)]
    below = points.detach().floor()
    fraction = points - below
    if interpolation_mode == _LINEAR:
        return [(below, 1 - fraction), (below + 1, fraction)]
    taps = enumerate(cubic_weights(fraction), -1)
    return [(_padded(below + tap, size, padding_mode, align_corners), weight) for tap, weight in taps]


@composite(
    "grid_sampler(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor",
    aliases="grid_sampler_2d grid_sampler_3d",
    autocast="float32",
)
def grid_sampler(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    """The input at the points in `grid`, whose coordinates run from -1 to 1, the last dimension's first.

    Interpolation is linear (0), nearest (1) or cubic (2). Padding is zeros (0), border (1) or reflection (2).
    """
    _check(input, grid, interpolation_mode, padding_mode)
    batch, channels, *sizes = input.shape
    real = dtypes.arithmetic_type(input.dtype)

    # A table with a row for each pixel, and a last row of zeros that stands for all that is outside.
    outside = batch * math.prod(sizes)
    pixels = input.to(real).movedim(1, -1).reshape(outside, channels)
    table = aten.cat([pixels, pixels.new_zeros((1, channels))])
    first_rows = (aten.arange(batch, device=input.device) * math.prod(sizes)).view(batch, *[1] * len(sizes))

    # Each point needs some dozens of temporaries. A backward pass keeps them anyway.
    is_whole = wants_gradient(input) or wants_gradient(grid) or grid._layout_.keys or grid.numel() <= _BLOCK_ELEMENTS
    rows = 0 if is_whole else max(1, grid.size(1) * _BLOCK_ELEMENTS // (grid.numel() * max(1, channels // 4)))
    parts = [
        _sampled(table, first_rows, part.to(real), sizes, interpolation_mode, padding_mode, align_corners)
        .movedim(-1, 1)
        .to(input.dtype, copy=True, memory_format=formats.contiguous_format)
        for part in (grid.split(rows, 1) if rows else [grid])
    ]
    return aten.cat(parts, 2).contiguous() if rows else parts[0]


def _sampled(
    table: Tensor,
    first_rows: Tensor,
    grid: Tensor,
    sizes: Sequence[int],
    interpolation_mode: int,
    padding_mode: int,
    align_corners: bool,
) -> Tensor:
    """With the channels last."""
    outside, step, choices = len(table) - 1, 1, []
    for coordinates, size in zip(grid.unbind(-1), reversed(sizes), strict=True):
        choices.append(
            [
                (aten.where((at >= 0) & (at < size), at.to(dtypes.int64) * step, outside), weight)
                for at, weight in _neighbours(coordinates, size, interpolation_mode, padding_mode, align_corners)
            ]
        )
        step *= size

    # Sampling the nearest pixel has a gradient for the grid too: zero.
    total = grid[..., :0].sum(-1, keepdim=True)
    for corner in itertools.product(*choices):
        rows = sum((offset for offset, _ in corner), first_rows)
        term = aten.embedding(table, rows.clamp(max=outside), outside)
        if weights := [weight for _, weight in corner if weight is not None]:
            term = term * math.prod(weights[1:], start=weights[0]).unsqueeze(-1)
        total = total + term
    return total


@composite("affine_grid_generator(Tensor theta, SymInt[] size, bool align_corners) -> Tensor")
@in_float32
def affine_grid_generator(theta: Tensor, size: Shape, align_corners: bool) -> Tensor:
    """The grid with which `grid_sampler` gives a result of `size`: each pixel's place, transformed by `theta`."""
    rank = len(size) - 2
    if rank not in (2, 3) or theta.shape != (size[0], rank, rank + 1):
        raise RuntimeError(
            "affine_grid(): expected theta [N, 2, 3] for a size [N, C, H, W], or [N, 3, 4] for [N, C, D, H, W], "
            f"but got {list(theta.shape)} and {list(size)}"
        )

    def centres(count: int) -> Tensor:
        last = 1.0 if align_corners and count > 1 else 1 - 1 / max(count, 1)
        return aten.linspace(-last, last, count, dtype=theta.dtype, device=theta.device)

    axes = aten.meshgrid([centres(count) for count in size[2:]], indexing="ij")
    places = aten.stack([*reversed(axes), aten.ones_like(axes[0])], -1)
    return (places.view(1, -1, rank + 1) @ theta.mT).view(size[0], *size[2:], rank)
