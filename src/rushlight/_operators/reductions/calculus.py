"""Finite differences, and integration by the trapezoidal rule."""

from __future__ import annotations

from rushlight._core import dtypes
from rushlight._core.shapes import replaced, without, wrap_dim
from rushlight._operators import aten
from rushlight._operators.declare import INEXACT, Number, Tensor, composite, in_float32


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


def _areas(name: str, y: Tensor, spacing: Tensor | Number, dim: int) -> tuple[Tensor, int]:
    """The area of each trapezoid, and `dim` counted from the front. `spacing` is `x` or `dx`."""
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
    return (left + right) * widths / 2, dim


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
    areas, dim = _areas("trapezoid", y, spacing, dim)
    return areas.sum(dim)


@composite(
    "cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor",
    "cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor",
    dims="dim",
)
@in_float32
def cumulative_trapezoid(y: Tensor, spacing: Tensor | Number, dim: int) -> Tensor:
    """As `trapezoid`, up to each sample after the first."""
    areas, dim = _areas("cumulative_trapezoid", y, spacing, dim)
    return areas.cumsum(dim)
