"""Distinct elements, and how many fall in each bin."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._backends.reference import BLOCK_ELEMENTS, widened
from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.shapes import without, wrap_dim
from rushlight._operators import aten
from rushlight._operators.declare import (
    CONSTANT,
    FLOATS,
    INTEGERS,
    ORDERED,
    Array,
    Layout,
    Number,
    Tag,
    Tensor,
    Values,
    composite,
    in_float32,
    primitive,
    require,
)
from rushlight._operators.ordering.sorting import sort_keys, stable_order


def _layout_of(array: Array) -> Layout:
    return contiguous(array.shape, dtypes.from_numpy(array.dtype))


def _as_items(self: Array, dim: int | None) -> Array:
    """The things to tell apart, along the first axis: the elements, or the slices along `dim`."""
    require(ORDERED, _layout_of(self))
    if dim is None:
        return self.ravel()
    if not self.ndim:
        raise IndexError(f"dimension {dim} was asked for, but the tensor has no dimensions")
    if 0 in without(self.shape, wrap_dim(dim, self.ndim)):
        raise RuntimeError(f"expected slices with elements along dimension {dim}, but got shape {list(self.shape)}")
    return np.moveaxis(self, dim, 0)


def _as_rows(items: Array) -> Array:
    return widened(items).reshape(len(items), math.prod(items.shape[1:]))


def _order_of_rows(keys: Array) -> Array:
    """The stable lexicographic order. The first few columns mostly settle it, so more are taken only while rows tie."""
    width = 4
    while True:
        order = np.lexsort(keys[:, :width].T[::-1])
        if width >= keys.shape[1] or ((rows := keys[order, :width])[1:] != rows[:-1]).any(1).all():
            return order
        width *= 8


def _distinct(
    self: Array, dim: int | None, return_inverse: bool, return_counts: bool, *, sorts: bool
) -> tuple[Array, Array, Array]:
    """The first of each run of equal items, the run of each item, and the runs' lengths. Those not wanted are empty."""
    items, order = _as_items(self, dim), None
    if sorts and dim is None and not return_inverse:
        items = np.sort(widened(items)).astype(items.dtype, copy=False)
    elif sorts:
        keys = sort_keys(_as_rows(items))
        order = stable_order(keys[:, 0]) if dim is None else _order_of_rows(keys)
        items = items[order]
    rows, is_first = _as_rows(items), np.ones(len(items), bool)
    is_first[1:] = (rows[1:] != rows[:-1]).any(1)

    inverse = np.cumsum(is_first) - 1 if return_inverse else np.empty(0, np.int64)
    if return_inverse and order is not None:
        inverse[order] = inverse.copy()
    if return_inverse and dim is None:
        inverse = inverse.reshape(self.shape)
    counts = np.diff(np.flatnonzero(is_first), append=len(items)) if return_counts else np.empty(0, np.int64)
    return np.moveaxis(items[is_first], 0, dim or 0), inverse, counts


@primitive(
    "_unique2(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False) "
    "-> (Tensor, Tensor, Tensor)",
    "unique_dim(Tensor self, int dim, bool sorted=True, bool return_inverse=False, bool return_counts=False) "
    "-> (Tensor, Tensor, Tensor)",
    rule=None,
    derivative={"self": lambda grad: _no_derivative("unique")},
    differentiable="result0",
    tags=[Tag.dynamic_output_shape],
    expose="",
    dims="dim",
)
def unique(self: Array, return_inverse: bool, return_counts: bool, dim: int | None = None) -> Values:
    """The distinct elements or slices in order, the place of each original among them, and their counts."""
    return _distinct(self, dim, return_inverse, return_counts, sorts=True)


@primitive(
    "unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? dim=None) "
    "-> (Tensor, Tensor, Tensor)",
    rule=None,
    derivative={"self": lambda grad: _no_derivative("unique_consecutive")},
    differentiable="result0",
    tags=[Tag.dynamic_output_shape],
    expose="",
    dims="dim",
)
def unique_consecutive(self: Array, return_inverse: bool, return_counts: bool, dim: int | None) -> Values:
    """One of each run of equal elements or slices, the run of each original, and the runs' lengths."""
    return _distinct(self, dim, return_inverse, return_counts, sorts=False)


def _no_derivative(name: str) -> None:
    raise NotImplementedError(f"the derivative of {name} is not implemented")


@primitive(
    "bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor",
    rule=None,
    derivative={"self": None, "weights": lambda grad, self: grad.index_select(0, self.long())},
    tags=[Tag.dynamic_output_shape],
)
def bincount(self: Array, weights: Array | None, minlength: int) -> Values:
    """How often each of 0, 1, 2, ... occurs in a vector, or the sum of its `weights`."""
    require(INTEGERS, _layout_of(self))
    if self.ndim != 1 or minlength < 0:
        raise RuntimeError(
            f"expected a vector and a minlength of at least 0, but got {list(self.shape)} and {minlength}"
        )
    length = max(int(self.max(initial=0)) + 1, minlength) if self.size else minlength
    contiguous((length,), dtypes.int64)  # refuses a length that overflows
    if not self.size:
        return np.zeros(length, np.int64)
    if self.min() < 0:
        raise RuntimeError(f"expected non-negative integers, but got {self.min()}")
    if weights is None:
        return np.bincount(self.astype(np.int64, copy=False), minlength=length)
    if weights.shape != self.shape:
        raise RuntimeError(f"expected a weight for each of {self.size} elements, but got shape {list(weights.shape)}")
    totals = np.bincount(self.astype(np.int64, copy=False), widened(weights).real, length)
    return totals.astype(np.float32) if weights.dtype == np.float32 else totals


def _histc_rule(self: Layout, bins: int) -> Layout:
    if bins < 1:
        raise RuntimeError(f"expected at least one bin, but got {bins}")
    return contiguous((bins,), require(FLOATS, self))


@primitive(
    "histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor",
    rule=_histc_rule,
    derivative=CONSTANT,
    out=True,
)
def histc(self: Array, bins: int, min: Number, max: Number) -> Values:
    """How many elements fall in each of `bins` equal bins from `min` to `max`.

    If those are equal, the bins span the data.
    """
    if min.imag or max.imag:
        raise RuntimeError(f"expected a real range, but got {min} to {max}")
    low, high = (float(self.min()), float(self.max())) if min == max and self.size else (min.real, max.real)
    if low == high:
        low, high = low - 1, high + 1
    if not -math.inf < low <= high < math.inf:
        raise RuntimeError(f"expected a finite range with min below max, but got {low} to {high}")
    low, high = np.array([low, high]).astype(self.dtype)
    blocks = np.array_split(self.ravel("K"), self.size // (BLOCK_ELEMENTS + bins) + 1)
    return sum(_counts_in_bins(block, bins, low, high) for block in blocks)


def _counts_in_bins(self: Array, bins: int, low: Array, high: Array) -> Array:
    inside = self[(self >= low) & (self <= high)]
    places = (inside - low) * np.array(bins).astype(self.dtype) / (high - low)
    if not np.isfinite(high - low) or not np.isfinite(places).all():  # a range too wide or too narrow for the dtype
        start, stop = float(low) / 2, float(high) / 2
        places = np.nan_to_num((inside.astype(np.float64) / 2 - start) / (stop - start) * bins, nan=bins // 2)
    return np.bincount(np.minimum(places.astype(np.int64), bins - 1), minlength=bins)


def _histogram_rule(self: Layout, bins: Layout | int, weight: Layout | None) -> tuple[Layout, Layout]:
    edges = bins if isinstance(bins, Layout) else contiguous((max(bins, 0) + 1,), self.dtype)
    if edges.ndim != 1 or edges.numel < 2:
        raise RuntimeError(f"expected at least one bin, but got edges of shape {list(edges.shape)}")
    if weight is not None and (weight.shape or (1,)) != (self.shape or (1,)):
        raise RuntimeError(f"expected weights of shape {list(self.shape)}, but got {list(weight.shape)}")
    element_type = require(FLOATS, self, edges, weight)
    return contiguous((edges.numel - 1,), element_type), contiguous(edges.shape, element_type)


@primitive(
    "histogram.bin_ct(Tensor self, int bins=100, *, float[]? range=None, Tensor? weight=None, bool density=False) "
    "-> (Tensor hist, Tensor bin_edges)",
    "histogram.bins_tensor(Tensor self, Tensor bins, *, Tensor? weight=None, bool density=False) "
    "-> (Tensor hist, Tensor bin_edges)",
    rule=_histogram_rule,
    derivative=CONSTANT,
    out=True,
)
def histogram(
    self: Array, bins: Array | int, weight: Array | None, density: bool, range: Sequence[float] | None = None
) -> Values:
    """The count or `weight` of the elements in each bin, or their `density`, and the bins' edges.

    `bins` is the edges, or a number of equal bins over `range`, which by default spans the data.
    """
    edges = _even_edges(self, bins, range) if isinstance(bins, int) else bins
    values = self.ravel()
    if weight is None and (edges[1:] >= edges[:-1]).all():  # Sorting is quicker than a search for each value.
        values = np.sort(values)
        totals = np.diff(values.searchsorted(edges[:-1]), append=values.searchsorted(edges[-1], "right"))
    else:
        inside = (values >= edges[0]) & (values <= edges[-1])
        places = np.searchsorted(edges[1:-1], values[inside], "right")
        totals = np.bincount(places, None if weight is None else weight.ravel()[inside], len(edges) - 1)
    return totals / totals.sum() / np.diff(edges) if density else totals, edges.copy()


def _even_edges(values: Array, bins: int, span: Sequence[float] | None) -> Array:
    if span is None:
        span = (float(values.min()), float(values.max())) if values.size else (0, 1)
    if len(span) != 2 or not -math.inf < span[0] <= span[1] < math.inf:
        raise RuntimeError(f"expected a finite range from low to high, but got {list(span)}")
    margin = 0.5 * (span[0] == span[1])
    return np.linspace(span[0] - margin, span[1] + margin, bins + 1).astype(values.dtype)


def _histogramdd_rule(self: Layout, edges: Sequence[Layout], weight: Layout | None) -> Layout:
    if self.ndim < 2 or len(edges) != self.shape[-1] or any(each.ndim != 1 or each.numel < 2 for each in edges):
        raise RuntimeError(
            f"expected points [..., N], and edges of at least one bin in each of N dimensions, "
            f"but got shapes {list(self.shape)} and {[list(each.shape) for each in edges]}"
        )
    if weight is not None and (weight.shape or (1,)) != self.shape[:-1]:
        raise RuntimeError(f"expected weights of shape {list(self.shape[:-1])}, but got {list(weight.shape)}")
    return contiguous(tuple(each.numel - 1 for each in edges), require(FLOATS, self, weight, *edges))


@primitive(
    "_histogramdd(Tensor self, Tensor[] edges, Tensor? weight, bool density) -> Tensor",
    rule=_histogramdd_rule,
    derivative=CONSTANT,
)
def _histogramdd(self: Array, edges: Sequence[Array], weight: Array | None, density: bool) -> Values:
    """`histogramdd` for known edges."""
    weights = None if weight is None else weight.ravel()
    return np.histogramdd(self.reshape(-1, len(edges)), edges, density=density, weights=weights)[0]


_POINTS = "float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)"


@composite(
    f"histogramdd.TensorList_bins(Tensor self, Tensor[] bins, {_POINTS}",
    f"histogramdd(Tensor self, int[1] bins, {_POINTS}",
    derivative=CONSTANT,
    expose="function",
)
@in_float32
def histogramdd(
    self: Tensor, bins: Sequence[Any], range: Sequence[float] | None, weight: Tensor | None, density: bool
) -> tuple[Tensor, Sequence[Tensor]]:
    """`histogram` of points [..., N]. Each dimension has its own `bins`, and two numbers in `range`."""
    coordinates = self.unbind(-1)
    if bins and isinstance(bins[0], Tensor):
        edges = tuple(each.clone() for each in bins)
    else:
        counts = [*bins] * len(coordinates) if len(bins) == 1 else bins
        spans = [None] * len(counts) if range is None else list(zip(range[::2], range[1::2], strict=False))
        if not len(counts) == len(spans) == len(coordinates) or len(range or ()) % 2:
            raise RuntimeError(f"histogramdd(): expected bins and ranges for {len(coordinates)} dimensions")
        edges = tuple(
            each.histogram(count, range=span)[1] for each, count, span in zip(coordinates, counts, spans, strict=True)
        )
    return aten._histogramdd(self, edges, weight, density), edges
