"""`gather` and `scatter`, whose index names a place along one dimension for each element."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes, formats
from rushlight._core.layout import contiguous, strided
from rushlight._core.shapes import broadcast, replaced, wrap_dim
from rushlight._dispatch.precision import wants_gradient, widened
from rushlight._operators import aten
from rushlight._operators.declare import (
    ALL,
    NUMBERS,
    ORDERED,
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
    combining_call,
    gather_call,
    grouped,
    scatter_call,
    unexpanded,
)
from rushlight._operators.indexing.places import (
    as_element,
    check_bounds,
    check_index_type,
    coordinates_along,
    reduce_into,
    write_into,
)

# The names that `scatter_reduce` takes, and the older ones of `scatter`.
_REDUCTIONS = {name: name for name in ("sum", "prod", "mean", "amax", "amin")} | {"max": "amax", "min": "amin"}
_OLD_REDUCTIONS = {"add": "sum", "multiply": "prod"}
_NATIVE_REDUCTIONS = ("sum", "prod", "amax", "amin")  # in the kernel's order


def _check_within(index: Layout, name: str, other: Layout, free_dim: int | None) -> None:
    wanted, available = index.shape or (1,), other.shape or (1,)
    if len(wanted) != len(available):
        raise RuntimeError(
            f"expected an index with the same number of dimensions as {name}, {other.ndim}, but got {index.ndim}"
        )
    for dim, (size, limit) in enumerate(zip(wanted, available, strict=True)):
        if size > limit and dim != free_dim:
            raise RuntimeError(
                f"expected an index no larger than {name} {list(other.shape)} in dimension {dim}, "
                f"but got {list(index.shape)}"
            )


def _check_scatter(self: Layout, dim: int, index: Layout, src: Layout | None = None) -> None:
    dim = wrap_dim(dim, self.ndim)
    require(ALL, self, src)
    if index.numel:
        check_index_type(index)
        _check_within(index, "the input", self, dim)
        if src is not None:
            _check_within(index, "src", src, None)


def _coordinates(self: Array, dim: int, index: Array) -> tuple[Array, ...]:
    """Where the index points in `np.atleast_1d(self)`."""
    # NumPy would walk a reversed index backwards, and the first of two writes to one place would win.
    dim, index = wrap_dim(dim, self.ndim), np.ascontiguousarray(index)
    check_bounds(index, dim, (self.shape or (1,))[dim], RuntimeError)
    return coordinates_along(dim, index, index.shape)


def _corner(shape: Shape) -> tuple[slice, ...]:
    """The part of `src` that an index of this shape uses."""
    return tuple(map(slice, shape or (1,)))


def _paired(self: Layout, dim: int, index: Layout) -> tuple[Grouped, Grouped]:
    """The part of `self` that the index can reach, and the index."""
    reached = strided(replaced(index.shape, dim, self.shape[dim]), self.strides, self.dtype)
    return grouped(reached, dim, dim + 1), unexpanded(index, dim, dim + 1)


def _native_gather(self: Layout, dim: int, index: Layout, result: Layout) -> NativeCall | None:
    if not (self.ndim and index.ndim and index.numel):
        return None
    dim = wrap_dim(dim, self.ndim)
    return gather_call(*_paired(self, dim, index), grouped(result, dim, dim + 1))


def _native_scatter(
    self: Layout, dim: int, index: Layout, src: Layout | None = None, reduce: str = "", include_self: bool = True
) -> NativeCall | None:
    if not (self.ndim and index.ndim and index.numel) or (src is not None and not src.ndim):
        return None
    dim = wrap_dim(dim, self.ndim)
    argument = "value" if src is None else "src"
    used = None if src is None else unexpanded(strided(index.shape, src.strides, src.dtype), dim, dim + 1)
    if not reduce:
        return scatter_call(*_paired(self, dim, index), argument, used)
    if (name := (_REDUCTIONS | _OLD_REDUCTIONS)[reduce]) not in _NATIVE_REDUCTIONS:
        return None
    if name == "sum" and include_self and used:
        return scatter_call(*_paired(self, dim, index), "src", used, adds=True)
    constants = _NATIVE_REDUCTIONS.index(name), include_self
    return combining_call("scatter_reduce", *_paired(self, dim, index), argument, used, *constants)


def _gather_rule(self: Layout, dim: int, index: Layout) -> Layout:
    _check_scatter(self, dim, index)
    return contiguous(index.shape, self.dtype)


@primitive(
    "gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor",
    rule=_gather_rule,
    native=_native_gather,
    widens=False,
    derivative={
        "self": lambda grad, self_shape, dim, index: grad.new_zeros(self_shape).scatter_add_(dim, index, grad),
        "index": None,
    },
    single_step=True,
    holomorphic=False,
    out=True,
    along="dim",
)
def gather(self: Array, dim: int, index: Array) -> Values:
    """The elements that `index` names along `dim`: for `dim=0`, `input[index[i][j]][j]`. The gradient is dense."""
    return np.atleast_1d(self)[_coordinates(self, dim, index)].reshape(index.shape) if index.size else None


@composite("take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor", out=True, dims="dim")
def take_along_dim(self: Tensor, indices: Tensor, dim: int | None) -> Tensor:
    """`gather`, with the other dimensions broadcast and with negative indices. Without `dim`, both are flattened."""
    if indices.dtype is not dtypes.int64:
        raise RuntimeError(f"take_along_dim(): expected indices of dtype int64, but got {indices.dtype}")
    if dim is None:
        return self.reshape(-1).gather(0, indices.reshape(-1))
    if indices.ndim != self.ndim:
        raise RuntimeError(f"take_along_dim(): expected indices with {self.ndim} dimensions, but got {indices.ndim}")
    size, dim = self.size(dim), wrap_dim(dim, self.ndim)
    others = broadcast(replaced(self.shape, dim, 1), replaced(indices.shape, dim, 1))
    indices = aten.where((indices < 0) & (indices >= -size), indices + size, indices)
    source = (widened(self) if wants_gradient(self) else self).expand(replaced(others, dim, size))
    return source.gather(dim, indices.expand(replaced(others, dim, indices.size(dim)))).to(self.dtype)


def _as_src(used: Tensor, src_shape: Shape) -> Tensor:
    """A gradient in the index's shape, with zeros for the rest of `src`."""
    if used.shape == src_shape:
        return used
    whole = used.new_zeros(src_shape or (1,))
    if used.numel():
        whole[_corner(used.shape)] = used
    return whole.view(src_shape)


def _src_backward(grad: Tensor, dim: int, index: Tensor, src_shape: Shape) -> Tensor:
    return _as_src(grad.gather(dim, index), src_shape)


def _outside_index(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    return grad.scatter(dim, index, 0)


@update(
    "scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor",
    rule=_check_scatter,
    native=_native_scatter,
    memory_format=formats.contiguous_format,
    derivative={"self": _outside_index, "index": None, "src": _src_backward},
    linear=True,
    holomorphic=False,
    out=True,
    along="dim",
)
def scatter(self: Array, dim: int, index: Array, src: Array) -> None:
    """Write `src`, or a number, where `index` says along `dim`: for `dim=0`, `input[index[i][j]][j] = src[i][j]`."""
    if index.size:
        write_into(np.atleast_1d(self), _coordinates(self, dim, index), np.atleast_1d(src)[_corner(index.shape)])


@update(
    "scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor",
    rule=_check_scatter,
    native=_native_scatter,
    memory_format=formats.contiguous_format,
    derivative={"self": _outside_index, "index": None},
    holomorphic=False,
    node="ScatterBackward1",
    out=True,
    along="dim",
)
def scatter_value(self: Array, dim: int, index: Array, value: Number) -> None:
    """Write `value` where `index` says along `dim`."""
    scatter(self, dim, index, np.broadcast_to(as_element(value, self), index.shape))


@update(
    "scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor",
    rule=_check_scatter,
    native=lambda self, dim, index, src: _native_scatter(self, dim, index, src, "sum"),
    memory_format=formats.contiguous_format,
    derivative={"self": lambda grad: grad, "index": None, "src": _src_backward},
    holomorphic=False,
    out=True,
    along="dim",
)
def scatter_add(self: Array, dim: int, index: Array, src: Array) -> None:
    """Add `src` where `index` says along `dim`. An index may repeat."""
    scatter_reduce(self, dim, index, src, "sum", include_self=True)


def _check_reduce(self: Layout, dim: int, index: Layout, src: Layout, reduce: str) -> None:
    if reduce not in _REDUCTIONS:
        raise RuntimeError(f"expected reduce to be sum, prod, mean, amax or amin, but got {reduce!r}")
    _check_scatter(self, dim, index, src)
    require({"mean": NUMBERS, "amax": ORDERED, "amin": ORDERED}.get(_REDUCTIONS[reduce], ALL), self)


def _check_old_reduce(self: Layout, dim: int, index: Layout, reduce: str, src: Layout | None = None) -> None:
    if reduce not in _OLD_REDUCTIONS:
        raise RuntimeError(f"expected reduce to be add or multiply, but got {reduce!r}")
    _check_scatter(self, dim, index, src)


def _product_of_others(start: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """For each factor, the product of the rest at its place. Zeros are kept out of the division."""

    def total_of_others(values: Tensor) -> Tensor:
        return values.new_zeros(start.shape).scatter_add_(dim, index, values).gather(dim, index) - values

    is_zero = src == 0
    factors = src.masked_fill(is_zero, 1)
    product = start.scatter_reduce(dim, index, factors, "prod").gather(dim, index) / factors
    # A lone zero among the others stays a factor, since the second derivative depends on it.
    zeros, lone_zero = total_of_others(is_zero.long()), total_of_others(aten.where(is_zero, src, 0))
    return product * lone_zero.masked_fill(zeros == 0, 1).masked_fill(zeros > 1, 0)


def _reduce_backward(
    grad: Tensor, self: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> tuple[Tensor, Tensor]:
    if not index.numel():
        return grad, grad.new_zeros(src.shape)
    reduce = (_REDUCTIONS | _OLD_REDUCTIONS)[reduce]
    used = src.reshape(src.shape or (1,))[_corner(index.shape)].reshape(index.shape)

    def kept(values: Tensor, otherwise: Number) -> Tensor:
        return values if include_self else values.scatter(dim, index, otherwise)

    if reduce == "sum":
        for_self, for_src = grad, grad.gather(dim, index)
    elif reduce == "prod":
        for_self = grad * self.new_ones(self.shape).scatter_reduce(dim, index, used, "prod")
        for_src = grad.gather(dim, index) * _product_of_others(kept(self, 1), dim, index, used)
    elif reduce == "mean":
        ones = index.new_ones((), dtype=dtypes.int64)
        for_self = grad / kept(ones.expand(self.shape), 0).scatter_add(dim, index, ones.expand(index.shape))
        for_src = for_self.gather(dim, index)
    else:
        # Worked out again, since a saved result would forbid later writes to a tensor that was reduced in place.
        best = self.detach().scatter_reduce(dim, index, used.detach(), reduce, include_self=include_self)
        self_wins, src_wins = kept(self == best, False), used == best.gather(dim, index)
        share = grad / self_wins.long().scatter_add(dim, index, src_wins.long())
        for_self, for_src = share * self_wins, share.gather(dim, index) * src_wins
    return kept(for_self, 0), _as_src(for_src, src.shape)


@update(
    "scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) "
    "-> Tensor",
    rule=_check_reduce,
    native=_native_scatter,
    memory_format=formats.contiguous_format,
    derivative={"self, src": _reduce_backward, "index": None},
    out=True,
    along="dim",
)
def scatter_reduce(self: Array, dim: int, index: Array, src: Array, reduce: str, include_self: bool) -> None:
    """Combine `src` into the places that `index` names along `dim`, by "sum", "prod", "mean", "amax" or "amin".

    Unless `include_self`, what such a place held takes no part. Ties share the gradient.
    """
    if index.size:
        used = np.atleast_1d(src)[_corner(index.shape)]
        reduce_into(np.atleast_1d(self), _coordinates(self, dim, index), used, _REDUCTIONS[reduce], include_self)


@update(
    "scatter.reduce(Tensor self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor",
    rule=_check_old_reduce,
    native=_native_scatter,
    memory_format=formats.contiguous_format,
    derivative={"self, src": _reduce_backward, "index": None},
    out=True,
    along="dim",
)
def scatter_combining(self: Array, dim: int, index: Array, src: Array, reduce: str) -> None:
    """`scatter_reduce` under its older name, with `reduce` as "add" or "multiply"."""
    scatter_reduce(self, dim, index, src, _OLD_REDUCTIONS[reduce], include_self=True)


@update(
    "scatter.value_reduce(Tensor self, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor",
    rule=_check_old_reduce,
    native=_native_scatter,
    memory_format=formats.contiguous_format,
    derivative={
        "self": lambda grad, dim, index, value, reduce: (
            grad if reduce == "add" else grad.scatter(dim, index, value, reduce=reduce)
        ),
        "index": None,
    },
    out=True,
    along="dim",
)
def scatter_combining_value(self: Array, dim: int, index: Array, value: Number, reduce: str) -> None:
    """Add or multiply by `value` wherever `index` says along `dim`."""
    scatter_combining(self, dim, index, np.broadcast_to(as_element(value, self), index.shape), reduce)
