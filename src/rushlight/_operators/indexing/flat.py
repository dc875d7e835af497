"""Indices that count through a whole tensor, or through classes, and the coordinates that they stand for."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import (
    ALL,
    CONSTANT,
    INTEGERS,
    Array,
    Layout,
    Shape,
    Tag,
    Tensor,
    Values,
    composite,
    primitive,
    require,
    update,
)
from rushlight._operators.indexing.places import check_bounds, check_index_type, reduce_into


def _take_rule(self: Layout, index: Layout) -> Layout:
    check_index_type(index, [dtypes.int64])
    return contiguous(index.shape, self.dtype)


def _take_backward(grad: Tensor, self_shape: Shape, index: Tensor) -> Tensor:
    return aten._index_put_(grad.new_zeros(math.prod(self_shape)), (index,), grad, True).view(self_shape)


@primitive(
    "take(Tensor self, Tensor index) -> Tensor",
    rule=_take_rule,
    widens=False,
    derivative={"self": _take_backward, "index": None},
    holomorphic=False,
    out=True,
)
def take(self: Array, index: Array) -> Values:
    """The elements at `index` of the flattened tensor. Negative indices count from the end."""
    check_bounds(index, 0, self.size, IndexError, wraps=True)
    if self.flags.c_contiguous:
        return self.take(index)
    return self[np.unravel_index(index.ravel() % self.size, self.shape)].reshape(index.shape)


def _check_put(self: Layout, index: Layout, source: Layout) -> None:
    check_index_type(index, [dtypes.int64])
    require(ALL, self, source)
    if source.numel != index.numel:
        raise IndexError(f"expected as many values as indices, {index.numel}, but got {source.numel}")


@update(
    "put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor",
    rule=_check_put,
    derivative={
        "self": lambda grad, index, accumulate: grad if accumulate else grad.put(index, grad.new_zeros(index.shape)),
        "index": None,
        "source": lambda grad, index, source_shape: grad.take(index).view(source_shape),
    },
    holomorphic=False,
)
def put(self: Array, index: Array, source: Array, accumulate: bool) -> None:
    """Write `source`, or with `accumulate` add it, at `index` of the flattened tensor: the inverse of `take`."""
    check_bounds(index, 0, self.size, IndexError, wraps=True)
    if index.size and self.flags.c_contiguous and not accumulate:
        self.reshape(-1)[index.ravel()] = source.ravel()
    elif index.size:
        self = np.atleast_1d(self)
        places = np.unravel_index(index.ravel() % self.size, self.shape)
        if accumulate:
            reduce_into(self, places, source.ravel())
        else:
            self[places] = source.ravel()


@composite("unravel_index(Tensor indices, int[1] shape) -> Tensor[]")
def unravel_index(indices: Tensor, shape: Shape) -> tuple[Tensor, ...]:
    """The coordinates in `shape` of flat indices, one tensor for each dimension."""
    if indices.dtype not in INTEGERS:
        raise TypeError(f"unravel_index(): expected indices of an integer dtype, but got {indices.dtype}")
    if min(shape, default=1) < 1:
        error = ValueError if min(shape) else RuntimeError
        raise error(f"unravel_index(): expected positive sizes, but got shape {list(shape)}")
    return tuple(indices.long() // math.prod(shape[dim + 1 :]) % size for dim, size in enumerate(shape))


def _one_hot_rule(self: Layout, num_classes: int) -> Layout:
    check_index_type(self, [dtypes.int64])
    if num_classes < 1:
        raise RuntimeError(f"expected at least one class, but got num_classes={num_classes}")
    return contiguous((*self.shape, num_classes), dtypes.int64)


@primitive("_one_hot(Tensor self, int num_classes) -> Tensor", rule=_one_hot_rule, derivative=CONSTANT, leading="self")
def _one_hot(self: Array, num_classes: int, result: Layout) -> Values:
    """`one_hot` with a known number of classes."""
    check_bounds(self, self.ndim, num_classes, RuntimeError)
    rows = np.zeros(result.shape, np.int64)
    np.put_along_axis(rows, self[..., None], 1, -1)
    return rows


@composite("one_hot(Tensor self, int num_classes=-1) -> Tensor", tags=[Tag.dynamic_output_shape], expose="")
def one_hot(self: Tensor, num_classes: int) -> Tensor:
    """For each class index, a row of zeros with a one at that place. By default the rows are as short as can be."""
    if num_classes == -1 and self.dtype is dtypes.int64:
        if not self.numel():
            raise RuntimeError("one_hot(): the number of classes cannot be told from an empty tensor; pass num_classes")
        num_classes = max(int(self.amax()), 0) + 1
    return aten._one_hot(self, num_classes)
