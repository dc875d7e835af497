"""Sorting. It is always stable, and NaN is larger than any number."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes, strides
from rushlight._core.layout import contiguous
from rushlight._core.limits import iinfo
from rushlight._core.shapes import replaced, wrap_dim
from rushlight._operators.declare import (
    ORDERED,
    REALS,
    Array,
    Layout,
    NativeCall,
    Shape,
    Tensor,
    Values,
    composite,
    primitive,
)

_HALF_BITS = 32  # of an int64


def sort_keys(values: Array, descending: bool = False) -> Array:
    """Integers that rise in the wanted order. Both zeros are one key, and so are all NaNs."""
    keys = values
    if values.dtype.kind == "f":
        signed = np.iinfo(f"i{values.itemsize}")
        keys = (values + 0).view(signed.dtype)
        keys ^= (keys >> signed.bits - 1) & signed.max
        keys[np.isnan(values)] = signed.max
    return ~keys if descending else keys


def stable_order(keys: Array) -> Array:
    """The indices that sort integer keys along their last axis, with equal ones in their old order."""
    count = keys.shape[-1]
    if keys.dtype != np.int32 or count >> _HALF_BITS:
        return keys.argsort(kind="stable")
    # With its position in the low half no key has an equal, so NumPy's much faster unstable sort will do.
    packed = keys.astype(np.int64, order="C")
    packed <<= _HALF_BITS
    packed |= np.arange(count)
    packed.sort()
    packed &= (1 << _HALF_BITS) - 1
    return packed


def _as_rows(self: Array, dim: int) -> Array:
    return np.atleast_1d(self).swapaxes(dim, -1)


def _picked(rows: Array, indices: Array, dim: int, shape: Shape) -> tuple[Array, Array]:
    """The values at `indices`, and those, with `dim` back in its place."""
    values = np.take_along_axis(rows, indices, -1)
    return values.swapaxes(dim, -1).reshape(shape), indices.swapaxes(dim, -1).reshape(shape)


def _to_where_they_were(grad: Tensor, self_shape: Shape, dim: int, indices: Tensor) -> Tensor:
    return grad.new_zeros(self_shape).scatter_(dim, indices, grad)


def _native_sort(self: Layout, dim: int, descending: bool, result: tuple[Layout, Layout]) -> NativeCall | None:
    """As many elements from the start of each sorted row as the results hold."""
    if not (self.ndim and result[0].numel) or self.dtype is dtypes.uint64:
        return None
    dim = wrap_dim(dim, self.ndim)
    order = [*range(dim), *range(dim + 1, self.ndim), dim]

    def rows(layout: Layout) -> tuple[Layout, Shape]:
        return layout.permuted(order), (layout.numel // layout.shape[dim], layout.shape[dim])

    is_compared_as_is = self.dtype.is_floating_point or self.dtype is dtypes.int32
    call = NativeCall("sort", self.dtype if is_compared_as_is else dtypes.int64, descending)
    return call.read("self", *rows(self)).result(*rows(result[0])).result(*rows(result[1]), as_=dtypes.int64)


def _sort_rule(self: Layout, dim: int) -> tuple[Layout, Layout]:
    wrap_dim(dim, self.ndim)
    if self.dtype not in ORDERED:
        raise RuntimeError(f"expected a dtype whose values have an order, but got {self.dtype}")
    return strides.like(self), strides.like(self, dtypes.int64)


def _last_in_order(self: Tensor, descending: bool) -> float:
    if self.dtype._category == dtypes.INTEGRAL:
        return iinfo(self.dtype).min if descending else iinfo(self.dtype).max
    return not descending if self.dtype is dtypes.bool_ else -math.inf if descending else math.nan


@primitive(
    "sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)",
    rule=_sort_rule,
    native=_native_sort,
    derivative={"self": _to_where_they_were},
    differentiable="values",
    node="SortBackward1",
    out="values_stable",
    along="dim",
    padding=_last_in_order,
)
@primitive(
    "sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)",
    rule=_sort_rule,
    native=_native_sort,
    derivative={"self": _to_where_they_were},
    differentiable="values",
    out="values",
    along="dim",
    padding=_last_in_order,
)
def sort(self: Array, dim: int, descending: bool) -> Values:
    """The elements in order along `dim`, and their indices. Equal ones keep their order, and NaN is the largest."""
    rows = _as_rows(self, dim)
    return _picked(rows, stable_order(sort_keys(rows, descending)), dim, self.shape)


@composite("argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor", dims="dim")
def argsort(self: Tensor, dim: int, descending: bool) -> Tensor:
    """The indices that would sort the tensor along `dim`. Equal elements keep their order."""
    indices: Tensor = self.detach().sort(dim, descending)[1]
    return indices


@composite(
    "argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor", out=True, dims="dim"
)
def argsort_stable(self: Tensor, stable: bool, dim: int, descending: bool) -> Tensor:
    """`argsort`, which is stable whatever `stable` says."""
    return argsort(self, dim, descending)


@composite("msort(Tensor self) -> Tensor", out=True)
def msort(self: Tensor) -> Tensor:
    """The elements in order along the first dimension."""
    values: Tensor = self.sort(0)[0]
    return values


def _topk_rule(self: Layout, k: int, dim: int) -> tuple[Layout, Layout]:
    dim = wrap_dim(dim, self.ndim)
    if self.dtype not in REALS:
        raise RuntimeError(f"expected integers or real floating-point numbers, but got {self.dtype}")
    size = (self.shape or (1,))[dim]
    if not 0 <= k <= size:
        raise RuntimeError(f"k is out of range: expected 0 to {size}, but got {k}")
    shape = replaced(self.shape, dim, k) if self.ndim else ()
    return contiguous(shape, self.dtype), contiguous(shape, dtypes.int64)


def _lowest(keys: Array, count: int) -> Array:
    """Where the `count` lowest keys of each row are, in linear time. Of equal keys, the first are taken."""
    limit = np.partition(keys, count - 1)[..., count - 1 : count]
    is_chosen = keys <= limit
    if np.count_nonzero(is_chosen) > count * limit.size:
        is_tied = keys == limit
        room = count - np.count_nonzero(keys < limit, -1, keepdims=True)
        is_chosen &= ~is_tied | (is_tied.cumsum(-1) <= room)
    places: Array = np.flatnonzero(is_chosen) % keys.shape[-1]
    return places.reshape(*keys.shape[:-1], count)


def top_places(rows: Array, count: int, largest: bool) -> Array:
    """The first `count` indices of each row's stable sort. The other elements are not sorted."""
    keys = sort_keys(rows, largest)
    chosen = _lowest(keys, count)
    return np.take_along_axis(chosen, stable_order(np.take_along_axis(keys, chosen, -1)), -1)


@primitive(
    "topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)",
    rule=_topk_rule,
    native=lambda self, dim, largest, result: _native_sort(self, dim, largest, result),
    derivative={"self": _to_where_they_were},
    differentiable="values",
    out="values",
    along="dim",
    padding=lambda self, largest: _last_in_order(self, largest),
)
def topk(self: Array, k: int, dim: int, largest: bool, result: tuple[Layout, Layout]) -> Values:
    """The `k` largest or smallest elements along `dim`, and their indices: the first `k` of a stable sort."""
    if not result[0].numel:
        return None, None
    rows = _as_rows(self, dim)
    return _picked(rows, top_places(rows, k if self.ndim else 1, largest), dim, result[0].shape)
