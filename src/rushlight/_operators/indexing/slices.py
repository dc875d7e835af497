"""Whole slices along one dimension, named by a vector of indices."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._backends.reference import widened
from rushlight._core import dtypes, formats
from rushlight._core.layout import contiguous
from rushlight._core.shapes import replaced, without, wrap_dim
from rushlight._operators import aten
from rushlight._operators.declare import (
    ALL,
    Array,
    Layout,
    NativeCall,
    Number,
    Shape,
    Tensor,
    Values,
    composite,
    primitive,
    require,
    update,
)
from rushlight._operators.indexing.pairing import (
    Grouped,
    gather_call,
    grouped,
    listed,
    number_operand,
    scatter_call,
    with_index,
)
from rushlight._operators.indexing.places import (
    OutOfBoundsError,
    as_element,
    check_bounds,
    check_index_type,
    coordinates_along,
    reduce_into,
)


def _check_vector(index: Layout, error: type[Exception] = IndexError) -> None:
    if index.ndim > 1:
        raise error(f"expected a vector of indices, but got shape {list(index.shape)}")


def _checked(
    self: Array, dim: int, index: Array, error: type[Exception], *, wraps: bool = False
) -> tuple[Array, int, Array]:
    """The arguments as a kernel wants them: with dimensions, and with every index in bounds."""
    self, dim = np.atleast_1d(self), wrap_dim(dim, self.ndim)
    check_bounds(index, dim, self.shape[dim], error, wraps=wraps)
    return self, dim, index.reshape(-1)


def _subscript(dim: int, index: Array) -> tuple[slice | Array, ...]:
    return (*(slice(None),) * dim, index)


def _select_rule(self: Layout, dim: int, index: Layout) -> Layout:
    dim = wrap_dim(dim, self.ndim)
    _check_vector(index)
    check_index_type(index)
    if not self.ndim and index.numel != 1:
        raise RuntimeError(f"expected one index for a 0-d tensor, but got {index.numel}")
    return contiguous(replaced(self.shape, dim, index.numel) if self.ndim else (), self.dtype)


def _around(layout: Layout, dim: int) -> Grouped:
    dim = wrap_dim(dim, layout.ndim)
    return grouped(layout, dim, dim + 1)


def _native_select(self: Layout, dim: int, index: Layout, result: Layout) -> NativeCall | None:
    return gather_call(_around(self, dim), listed(index), _around(result, dim))


@primitive(
    "index_select(Tensor self, int dim, Tensor index) -> Tensor",
    rule=_select_rule,
    native=_native_select,
    widens=False,
    derivative={
        "self": lambda grad, self_shape, dim, index: grad.new_zeros(self_shape).index_add_(dim, index, grad),
        "index": None,
    },
    single_step=True,
    holomorphic=False,
    out=True,
    along="dim",
)
def index_select(self: Array, dim: int, index: Array) -> Values:
    """The slices along `dim` that `index` names, in its order."""
    array, dim, index = _checked(self, dim, index, OutOfBoundsError)
    # `take` is the quicker, but it begins by copying an array that is not contiguous.
    picked = array.take(index, dim) if array.flags.c_contiguous else array[_subscript(dim, index)]
    return picked if self.ndim else picked[0]


def _check_source(self: Layout, dim: int, index: Layout, source: Layout, miscounted: type[Exception]) -> None:
    dim = wrap_dim(dim, self.ndim)
    _check_vector(index)
    require(ALL, self, source)
    if source.ndim != self.ndim and source.ndim and self.ndim:
        raise miscounted(f"expected a source with {self.ndim} dimensions, but got shape {list(source.shape)}")
    if without(source.shape, dim) != without(self.shape, dim) or (dim and not source.ndim):
        raise RuntimeError(
            f"expected a source of shape {list(self.shape)} apart from dimension {dim}, but got {list(source.shape)}"
        )
    if (count := (source.shape or (1,))[dim]) != index.numel:
        raise miscounted(f"expected an index for each of the source's {count} slices, but got {index.numel}")


def _source_backward(grad: Tensor, dim: int, index: Tensor, source_shape: Shape) -> Tensor:
    return grad.reshape(grad.shape or (1,)).index_select(dim, index).view(source_shape)


def _check_add(self: Layout, dim: int, index: Layout, source: Layout) -> None:
    _check_source(self, dim, index, source, RuntimeError)
    check_index_type(index)
    if source.ndim != self.ndim:
        raise RuntimeError(f"expected a source with {self.ndim} dimensions, but got shape {list(source.shape)}")


# Sorting the index, so that each row is rounded once, costs less than a copy in float32 if the rows are this long.
_LEAST_ROW_TO_SORT = 64


def _native_add(self: Layout, dim: int, index: Layout, source: Layout) -> NativeCall | None:
    table, values = _around(self, dim), _around(source, dim)
    call: NativeCall | None
    if self.dtype is dtypes.bool_:  # As an int64, a negative `alpha` could cancel a truth.
        return None
    if self.is_half and table.shape[0] == 1 and table.shape[2] >= _LEAST_ROW_TO_SORT:
        call = NativeCall(f"add_rows:{self.dtype._name}", None).write("self", *table)
        with_index(call, "index", listed(index)).read("source", *values)
    else:
        call = scatter_call(table, listed(index), "source", values, adds=True)
    return call and call.add(number_operand("alpha", self.dtype if self.dtype.is_floating_point else dtypes.int64))


@update(
    "index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor",
    rule=_check_add,
    native=_native_add,
    memory_format=formats.contiguous_format,
    derivative={
        "self": lambda grad: grad,
        "index": None,
        "source": lambda grad, dim, index, source_shape, alpha: _source_backward(
            grad if alpha == 1 else grad * alpha, dim, index, source_shape
        ),
    },
    out=True,
    along="dim",
)
def index_add(self: Array, dim: int, index: Array, source: Array, alpha: Number) -> None:
    """Add the slices of `source`, times `alpha`, to those that `index` names along `dim`. An index may repeat."""
    self, dim, index = _checked(self, dim, index, OutOfBoundsError)
    source = np.atleast_1d(source if alpha == 1 else source * widened(as_element(alpha, self)))
    positions = index.reshape(replaced((1,) * self.ndim, dim, index.size))
    reduce_into(self, coordinates_along(dim, positions, source.shape), source)


def _check_copy(self: Layout, dim: int, index: Layout, source: Layout) -> None:
    _check_source(self, dim, index, source, IndexError)
    check_index_type(index, [dtypes.int64])


def _native_copy(self: Layout, dim: int, index: Layout, source: Layout) -> NativeCall | None:
    return scatter_call(_around(self, dim), listed(index), "source", _around(source, dim))


def _outside_index(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    return grad.index_fill(dim, index, 0)


@update(
    "index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor",
    rule=_check_copy,
    native=_native_copy,
    memory_format=formats.contiguous_format,
    derivative={"self": _outside_index, "index": None, "source": _source_backward},
    linear=True,
    holomorphic=False,
    out=True,
    along="dim",
    autocast="widest",
)
def index_copy(self: Array, dim: int, index: Array, source: Array) -> None:
    """Write the slices of `source` over those that `index` names along `dim`."""
    self, dim, index = _checked(self, dim, index, IndexError)
    self[_subscript(dim, index)] = source


def _check_fill(self: Layout, dim: int, index: Layout) -> None:
    wrap_dim(dim, self.ndim)
    check_index_type(index, [dtypes.int64], IndexError)
    _check_vector(index, RuntimeError)


@update(
    "index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor",
    rule=_check_fill,
    derivative={"self": _outside_index, "index": None},
    holomorphic=False,
    along="dim",
)
def index_fill(self: Array, dim: int, index: Array, value: Number) -> None:
    """Fill the slices that `index` names along `dim` with `value`. Negative indices count from the end."""
    self, dim, index = _checked(self, dim, index, IndexError, wraps=True)
    self[_subscript(dim, index)] = as_element(value, self)


def _check_fill_with_tensor(self: Layout, dim: int, index: Layout, value: Layout) -> None:
    _check_fill(self, dim, index)
    if value.ndim:
        raise RuntimeError(f"expected a 0-dimensional value, but got shape {list(value.shape)}")


def _fill_value_backward(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    # Through a mask, so that a slice that is named twice counts once.
    is_filled = grad.new_zeros(grad.shape, dtype=dtypes.bool_).index_fill_(dim, index, True)
    return aten.where(is_filled, grad, 0).sum()


@update(
    "index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor",
    rule=_check_fill_with_tensor,
    derivative={"self": _outside_index, "index": None, "value": _fill_value_backward},
    holomorphic=False,
    node="IndexFillBackward1",
    along="dim",
)
def index_fill_with_tensor(self: Array, dim: int, index: Array, value: Array) -> None:
    """Fill the slices that `index` names along `dim` with `value`."""
    index_fill(self, dim, index, value.item())


@composite(
    "index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor",
    out=True,
    dims="dim",
)
def index_reduce(self: Tensor, *arguments: Any) -> Tensor:
    """As `index_add`, combining by "prod", "mean", "amax" or "amin". Unless `include_self`, old values take no part."""
    return index_reduce_(self.clone(memory_format=formats.contiguous_format), *arguments)


@composite(
    "index_reduce_(Tensor(a!) self, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) "
    "-> Tensor(a!)",
    dims="dim",
)
def index_reduce_(self: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool) -> Tensor:
    """In-place version of `index_reduce`."""
    _check_add(self._layout_, dim, index._layout_, source._layout_)
    places = index.view(replaced((1,) * self.ndim, wrap_dim(dim, self.ndim), index.numel()) if self.ndim else ())
    return self.scatter_reduce_(dim, places.expand_as(source), source, reduce, include_self=include_self)
