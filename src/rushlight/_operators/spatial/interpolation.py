"""Resizing. Every mode is a sparse matrix for each dimension, and its gradient is that matrix transposed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rushlight._backends.planner import planned
from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.shapes import replaced
from rushlight._core.storage import Storage
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Layout, NativeCall, Shape, Tensor, Values, primitive, require
from rushlight._operators.spatial.geometry import along, resized

Distances = TypeVar("Distances", Array, Tensor)

# The bits after the point in a weight for bytes. Sums then fit in int32 if the weights' sizes add up to under 2.
_MOST_BITS = 22


@planned
def _resampling(source: Layout, size: int, entries: int) -> Any:
    """The launch that applies a matrix along the second of three dimensions, if there is a native one."""
    is_bytes = source.dtype is dtypes.uint8
    call = NativeCall("resample_bytes", dtypes.float32) if is_bytes else NativeCall("resample", source.dtype)
    call.read("values", source, packing="all")
    call.read("offsets", contiguous((size + 1,), dtypes.int64), as_=dtypes.int64)
    call.read("columns", contiguous((entries,), dtypes.int64), as_=dtypes.int64)
    weight_type = dtypes.int32 if is_bytes else source.dtype
    call.read("weights", contiguous((entries,), weight_type), as_=weight_type if is_bytes else None)
    schedule = call.result(contiguous(replaced(source.shape, 1, size), source.dtype)).schedule()
    positions = {"values": 0, "offsets": 2, "columns": 4, "weights": 6, "": 8}
    return schedule and schedule.launch(positions, lambda *arguments: None)


class _Matrix(NamedTuple):
    """A sparse matrix, by its entries in the order of their rows."""

    rows: Array
    columns: Array
    weights: Array

    @classmethod
    def from_table(cls, columns: Array, weights: Array, lengths: Array | None = None) -> _Matrix:
        """From a line of columns and weights for each row, of which only the first `lengths` may count."""
        count, width = columns.shape
        kept = np.arange(width) < (np.full(count, width) if lengths is None else lengths)[:, None]
        return cls(kept.nonzero()[0], columns[kept], np.broadcast_to(weights, columns.shape)[kept])

    def transposed(self) -> _Matrix:
        order = np.argsort(self.columns, kind="stable")
        return _Matrix(self.columns[order], self.rows[order], self.weights[order])

    def in_fixed_point(self) -> _Matrix:
        """With one entry for each place, rounded to the 16 bits with which images of bytes are resized."""
        firsts = np.flatnonzero(np.diff(self.rows, prepend=-1) | np.diff(self.columns, prepend=-1))
        weights = np.add.reduceat(self.weights, firsts)
        largest = weights.max()
        unit = 2 ** next((bits for bits in range(_MOST_BITS) if largest * 2 ** (bits + 1) + 0.5 >= 2**15), _MOST_BITS)
        rounded = np.trunc(weights * unit + np.copysign(0.5, weights)) / unit
        return _Matrix(self.rows[firsts], self.columns[firsts], rounded)

    def _apply_natively(self, values: Array, dim: int, size: int) -> Array | None:
        """The kernel takes the dimensions in the order of memory, so channels that are last stay there."""
        order = sorted(range(values.ndim), key=lambda each: -abs(values.strides[each]))
        ordered, place = np.ascontiguousarray(values.transpose(order)), order.index(dim % values.ndim)
        outer, inner = math.prod(ordered.shape[:place]), math.prod(ordered.shape[place + 1 :])
        offsets = np.searchsorted(self.rows, np.arange(size + 1))
        source = contiguous((outer, ordered.shape[place], inner), dtypes.from_numpy(values.dtype))
        is_bytes = values.dtype == np.uint8
        weights = (self.weights * 2**_MOST_BITS).astype(np.int32) if is_bytes else self.weights.astype(values.dtype)
        arrays = (ordered, offsets, np.ascontiguousarray(self.columns, np.int64), weights)
        launch = _resampling(source, size, len(self.rows))
        if launch is None or not (storage := launch(*(part for each in arrays for part in (Storage.borrow(each), 0)))):
            return None
        return np.ndarray(replaced(ordered.shape, place, size), values.dtype, storage).transpose(np.argsort(order))

    def apply_to_bytes(self, values: Array, dim: int, size: int) -> Array:
        """As `apply`, but in fixed point, and rounded to bytes."""
        matrix = self.in_fixed_point()
        sums_fit = np.bincount(matrix.rows, np.abs(matrix.weights)).max() < 2
        if sums_fit and (resampled := matrix._apply_natively(values, dim, size)) is not None:
            return resampled
        blended: Array = np.floor(matrix.apply(values.astype(np.float64), dim, size) + 0.5)
        return blended.clip(0, 255).astype(np.uint8)

    def apply(self, values: Array, dim: int, size: int) -> Array:
        """The product with each line of `values` along `dim`, which has `size` elements."""
        # Bytes are only picked here, which is quicker than converting them for the kernel.
        if values.dtype != np.uint8 and (resampled := self._apply_natively(values, dim, size)) is not None:
            return resampled
        lengths = np.bincount(self.rows, minlength=size)
        starts = np.cumsum(lengths) - lengths
        is_weighted = (self.weights != 1).any()

        def terms(entries: Array | slice) -> Array:
            taken = values.take(self.columns[entries], dim)
            if is_weighted:
                taken *= self.weights[entries].astype(values.dtype).reshape(-1, *[1] * (-1 - dim))
            return taken

        if lengths.max() > size:  # few long rows
            return np.stack([terms(slice(*ends)).sum(dim) for ends in zip(starts, starts + lengths, strict=True)], dim)

        def tap(index: int) -> Array:
            is_absent = lengths <= index
            taken = terms(np.where(is_absent, 0, starts + index))
            taken[along(dim, is_absent)] = 0  # a weight of zero would turn an infinity into NaN
            return taken

        total = tap(0)
        for index in range(1, lengths.max()):
            total += tap(index)
        return total


def adaptive_windows(size: int, count: int) -> tuple[Array, Array]:
    """The starts and lengths of `count` windows that cover `size` elements evenly."""
    edges = np.arange(count + 1) * size
    starts = edges[:-1] // count
    return starts, -(-edges[1:] // count) - starts


def _cubic_near(distance: Distances, slope: float) -> Distances:
    return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1


def _cubic_far(distance: Distances, slope: float) -> Distances:
    weight: Distances = (((distance - 5) * distance + 8) * distance - 4) * slope
    return weight


def cubic_weights(fraction: Distances) -> list[Distances]:
    """Keys's cubic filter, at the four elements around a point that is `fraction` past the second."""
    near, far = _cubic_near, _cubic_far
    return [far(fraction + 1, -0.75), near(fraction, -0.75), near(1 - fraction, -0.75), far(2 - fraction, -0.75)]


# The filters for antialiasing: how far each reaches, and its value at a distance within that.
_FILTERS: dict[str, tuple[int, Callable[[Array], Array]]] = {
    "linear": (1, lambda distance: 1 - distance),
    "cubic": (2, lambda distance: np.where(distance < 1, _cubic_near(distance, -0.5), _cubic_far(distance, -0.5))),
    "lanczos": (3, lambda distance: np.sinc(distance) * np.sinc(distance / 3)),
}


class _Resizing(NamedTuple):
    """One dimension. `step` is the distance between new elements, in old ones, rounded as PyTorch rounds it."""

    old: int
    new: int
    step: Any

    def _counting(self) -> Array:
        return np.arange(self.new, dtype=self.step.dtype)

    def area(self) -> _Matrix:
        starts, lengths = adaptive_windows(self.old, self.new)
        return _Matrix.from_table(starts[:, None] + np.arange(lengths.max()), 1 / lengths[:, None], lengths)

    def _points(self, align_corners: bool) -> Array:
        """Where each new element lies among the old ones. The multiplication and addition round only once."""
        offset = 0 if align_corners else 0.5
        points: Array = ((np.arange(self.new) + offset) * self.step - offset).astype(self.step.dtype)
        return points

    def nearest(self, is_exact: bool, is_small_image: bool) -> _Matrix:
        """Rounding decides which element is taken, so this follows PyTorch's, which differs for small images."""
        if not is_small_image:
            points = self._points(align_corners=not is_exact) + 0.5 * is_exact
        elif self.new in (self.old, 2 * self.old) and not is_exact:
            points = self._counting() * self.old / self.new
        else:
            points = (self._counting() + 0.5 * is_exact) * self.step
        sources = points.astype(np.float32).astype(np.int64)
        return _Matrix(np.arange(self.new), np.minimum(sources, self.old - 1), np.ones(self.new))

    def polynomial(self, is_cubic: bool, align_corners: bool) -> _Matrix:
        points = self._points(align_corners)
        points = points if is_cubic else np.maximum(points, 0)
        below = np.minimum(np.floor(points), self.old - 1)
        fraction = np.minimum(points - below, 1)
        weights = cubic_weights(fraction) if is_cubic else [1 - fraction, fraction]
        columns = below.astype(np.int64)[:, None] + np.arange(len(weights)) - is_cubic
        return _Matrix.from_table(columns.clip(0, self.old - 1), np.stack(weights, 1))

    def antialiased(self, mode: str) -> _Matrix:
        """The filter is stretched when shrinking, so that every old element counts."""
        (reach, curve), stretch = _FILTERS[mode], max(self.step, 1)
        centres = (self._counting() + 0.5) * self.step
        starts, stops = (
            (centres + side * reach * stretch + 0.5).astype(np.int64).clip(0, self.old) for side in (-1, 1)
        )
        columns = starts[:, None] + np.arange(max((stops - starts).max(), 1))
        distances = np.abs(columns - centres[:, None] + 0.5) / stretch
        weights = np.where((distances < reach) & (columns < stops[:, None]), curve(distances), 0)
        totals = weights.sum(1, keepdims=True)
        return _Matrix.from_table(columns, weights / np.where(totals, totals, 1), stops - starts)


def _matrices(
    old_sizes: Shape,
    new_sizes: Shape,
    mode: str,
    align_corners: bool,
    scales: tuple[float, ...] | None,
    antialias: bool,
    real: Any,
) -> Iterator[tuple[int, _Matrix]]:
    """Each dimension that changes, from the last, with its matrix. Coordinates are of the type `real`."""
    is_small_image = len(new_sizes) == 2 and sum(new_sizes) <= 128
    if is_small_image and mode.startswith("nearest"):
        real = np.float32
    for dim in range(-1, -len(new_sizes) - 1, -1):
        old, new = old_sizes[dim], new_sizes[dim]
        if old == new and (antialias or mode in ("area", "linear")):
            continue
        if align_corners:
            step = real(old - 1) / real(new - 1) if new > 1 else real(0)
        else:
            step = real(1 / scales[dim]) if scales else real(old) / real(new)
        resizing = _Resizing(old, new, step)
        if mode == "area":
            yield dim, resizing.area()
        elif mode.startswith("nearest"):
            yield dim, resizing.nearest(mode == "nearest-exact", is_small_image)
        else:
            yield dim, resizing.antialiased(mode) if antialias else resizing.polynomial(mode == "cubic", align_corners)


def _interpolate_rule(self: Layout, output_size: Shape, mode: str) -> Layout:
    takes_bytes = mode.startswith("nearest") or (mode != "area" and len(output_size) == 2)
    return resized(self, output_size, require(FLOATS | {dtypes.uint8} if takes_bytes else FLOATS, self))


_METHOD = "str mode, bool align_corners, float[]? scales, bool antialias"


@primitive(
    f"_interpolate(Tensor self, SymInt[] output_size, {_METHOD}) -> Tensor",
    rule=_interpolate_rule,
    derivative={
        "self": lambda grad, self_shape, output_size, arguments: aten._interpolate_backward(
            grad, self_shape[-len(output_size) :], *arguments[1:]
        )
    },
    samples="self",
)
def interpolate(
    self: Array,
    output_size: Shape,
    mode: str,
    align_corners: bool,
    scales: tuple[float, ...] | None,
    antialias: bool,
    result: Layout,
) -> Values:
    """Resize the last dimensions. `mode` is "nearest", "nearest-exact", "area", "linear", "cubic" or "lanczos"."""
    if not result.numel:
        return None
    blends_bytes = self.dtype == np.uint8 and not mode.startswith("nearest")
    real = np.float64 if blends_bytes or self.dtype == np.float64 else np.float32
    values = self
    for dim, matrix in _matrices(self.shape, output_size, mode, align_corners, scales, antialias, real):
        if not blends_bytes:
            values = matrix.apply(values, dim, output_size[dim])
        elif output_size[dim] != self.shape[dim]:
            values = matrix.apply_to_bytes(values, dim, output_size[dim])
    return values.copy() if values is self else values


@primitive(
    f"_interpolate_backward(Tensor grad_output, SymInt[] input_size, {_METHOD}) -> Tensor",
    rule=lambda grad_output, input_size: resized(grad_output, input_size, require(FLOATS, grad_output)),
    derivative={
        "grad_output": lambda grad, grad_output_shape, input_size, arguments: aten._interpolate(
            grad, grad_output_shape[-len(input_size) :], *arguments[1:]
        )
    },
    samples="grad_output",
)
def interpolate_backward(
    grad_output: Array,
    input_size: Shape,
    mode: str,
    align_corners: bool,
    scales: tuple[float, ...] | None,
    antialias: bool,
) -> Values:
    """The gradient of `_interpolate`."""
    if not grad_output.size:
        return 0
    values, sizes = grad_output, grad_output.shape[-len(input_size) :]
    for dim, matrix in _matrices(input_size, sizes, mode, align_corners, scales, antialias, values.dtype.type):
        values = matrix.transposed().apply(values, dim, input_size[dim])
    return values.copy() if values is grad_output else values
