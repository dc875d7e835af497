"""Finite differences, and integration by the trapezoidal rule."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.promotion import common_type
from rushlight._core.shapes import replaced, without, wrap_dim, wrap_dims
from rushlight._operators import aten
from rushlight._operators.declare import INEXACT, Number, Shape, Tensor, composite, in_float32


def _neighbours(values: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """All but the last element along `dim`, and all but the first."""
    return aten.slice(values, dim, 0, -1), aten.slice(values, dim, 1)


@composite(
    "diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor",
    out=True,
    casts_out=True,
    dims="dim",
)
def diff(self: Tensor, n: int, dim: int, prepend: Tensor | None, append: Tensor | None) -> Tensor:
    """The differences between neighbours along `dim`, taken `n` times, after joining on `prepend` and `append`."""
    if not self.ndim or n < 0:
        raise RuntimeError(f"diff(): expected at least 1 dimension and n >= 0, but got {self.ndim} and n={n}")
    dim = wrap_dim(dim, self.ndim)
    parts = [each for each in (prepend, self, append) if each is not None]
    for part in parts:
        if part.ndim != self.ndim or without(part.shape, dim) != without(self.shape, dim):
            raise RuntimeError(
                f"diff(): expected prepend and append to match shape {list(self.shape)} except in dimension {dim}, "
                f"but got {list(part.shape)}"
            )
    if n == 0:
        return self.clone()
    return _differences(aten.cat(parts, dim) if parts[1:] else self, n, dim)


@in_float32
def _differences(values: Tensor, n: int, dim: int) -> Tensor:
    for _ in range(min(n, values.shape[dim] or 1)):
        earlier, later = _neighbours(values, dim)
        values = later != earlier if values.dtype is dtypes.bool_ else later - earlier
    return values


def _slopes(values: Tensor, spacing: Any, dim: int, edge_order: int) -> Tensor:
    """At each point, the slope of the parabola through it and its neighbours."""
    if (size := values.shape[dim]) <= edge_order:
        raise RuntimeError(
            f"gradient(): expected at least {edge_order + 1} points along dimension {dim}, but got {size}"
        )
    if not (values.is_floating_point() or values.is_complex()):
        values = values.to(common_type([values._layout_, 1.0]))
    if not isinstance(spacing, Tensor):
        widths = values.new_full((size - 1,), spacing, dtype=common_type([values._layout_, spacing]))
    elif spacing.shape == (size,):
        widths = spacing.diff()
    else:
        raise RuntimeError(
            f"gradient(): expected {size} coordinates in 1 dimension, but got shape {list(spacing.shape)}"
        )
    widths = widths.view(replaced((1,) * values.ndim, dim, size - 1))
    chords = values.diff(dim=dim) / widths
    (left, right), (before, after) = _neighbours(chords, dim), _neighbours(widths, dim)
    bends = (right - left) / (before + after)
    first, last = chords.narrow(dim, 0, 1), chords.narrow(dim, -1, 1)
    if edge_order == 2:
        first, last = first - (bends * before).narrow(dim, 0, 1), last + (bends * after).narrow(dim, -1, 1)
    if isinstance(spacing, Tensor):
        return aten.cat([first, left + bends * before, last], dim)
    # At even spacing a point takes no part in its own slope, which matters if it is huge or not finite.
    central = (values.narrow(dim, 2, size - 2) - values.narrow(dim, 0, size - 2)) / (before + after)
    return aten.cat([first, central, last], dim)


@composite(
    "gradient.tensorarray(Tensor self, *, Tensor[] spacing, int[1]? dim=None, int edge_order=1) -> Tensor[]",
    "gradient.scalarint(Tensor self, *, Scalar? spacing=None, int[1]? dim=None, int edge_order=1) -> Tensor[]",
    "gradient.scalarrayarray(Tensor self, *, float[] spacing, int[1]? dim=None, int edge_order=1) -> Tensor[]",
    expose="function",
    dims="dim",
)
@in_float32
def gradient(self: Tensor, spacing: Any, dim: Shape | None, edge_order: int) -> Sequence[Tensor]:
    """Estimates of the derivative along each of `dim`, by central differences, and at the ends of order `edge_order`.

    `spacing` is the distance between samples, or has for each dimension that distance or the samples' coordinates.
    """
    dims = range(self.ndim) if dim is None else wrap_dims(dim, self.ndim)
    spacings = spacing if isinstance(spacing, Sequence) else [1 if spacing is None else spacing] * len(dims)
    if len(spacings) != len(dims) or edge_order not in (1, 2) or self.dtype in (dtypes.uint8, dtypes.bool_):
        raise RuntimeError(
            f"gradient(): expected signed values, {len(dims)} spacings and an edge_order of 1 or 2, "
            f"but got {self.dtype}, {len(spacings)} and {edge_order}"
        )
    return [_slopes(self, each, along, edge_order) for each, along in zip(spacings, dims, strict=True)]


def _trapezoids(
    name: str, y: Tensor, spacing: Tensor | Number, dim: int
) -> tuple[Tensor, Tensor, Tensor | Number, int]:
    """The two sides and the width of each, and `dim` counted from the front. `spacing` is `x` or `dx`."""
    if not y.ndim:
        raise IndexError(f"{name}(): expected y to have at least 1 dimension, but it has none")
    dim = wrap_dim(dim, y.ndim)
    if y.dtype is dtypes.bool_ or (isinstance(spacing, Tensor) and spacing.dtype is dtypes.bool_):
        raise RuntimeError(f"{name}(): expected numbers, but got {dtypes.bool_}")
    if isinstance(spacing, bool | complex):
        raise RuntimeError(f"{name}(): expected dx to be a real number, but got {spacing}")
    widths, float_type = spacing, dtypes.get_default_dtype()
    if isinstance(spacing, Tensor):
        if spacing.ndim != 1:
            points = spacing.view((1,) * (y.ndim - spacing.ndim) + spacing.shape)
        elif len(spacing) == y.shape[dim]:
            points = spacing.view(replaced((1,) * y.ndim, dim, len(spacing)))
        else:
            raise RuntimeError(f"{name}(): expected one x for each of {y.shape[dim]} samples, but got {len(spacing)}")
        widths = points.diff(dim=dim)
        float_type = spacing.dtype if spacing.dtype in INEXACT else float_type
    left, right = _neighbours(y if y.dtype in INEXACT else y.to(float_type), dim)
    return left, right, widths, dim


@composite(
    "trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor",
    "trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor",
    aliases="trapz",
    dims="dim",
)
@in_float32
def trapezoid(y: Tensor, spacing: Tensor | Number, dim: int) -> Tensor:
    """The integral of `y` along `dim` by the trapezoidal rule. The samples are at `x`, or `dx` apart."""
    if y.ndim and not y.size(dim):
        return y.sum(dim, dtype=y.dtype)
    left, right, widths, dim = _trapezoids("trapezoid", y, spacing, dim)
    if isinstance(widths, Tensor):
        return ((left + right) * widths).sum(dim) / 2
    return (left.sum(dim) + right.sum(dim)) * (widths / 2)


@composite(
    "cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor",
    "cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor",
    dims="dim",
)
@in_float32
def cumulative_trapezoid(y: Tensor, spacing: Tensor | Number, dim: int) -> Tensor:
    """As `trapezoid`, up to each sample after the first."""
    left, right, widths, dim = _trapezoids("cumulative_trapezoid", y, spacing, dim)
    return ((left + right) * widths / 2).cumsum(dim)
