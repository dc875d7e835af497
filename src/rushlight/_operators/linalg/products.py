"""Matrix products. All of them are one native call, which takes batches and adds a term as it stores."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from rushlight._backends.reference import store
from rushlight._core import dtypes, strides
from rushlight._core.layout import contiguous, strided
from rushlight._core.limits import check_fits, iinfo
from rushlight._core.shapes import broadcast, expands_to
from rushlight._dispatch.precision import all_widened, wants_gradient
from rushlight._operators import aten
from rushlight._operators.declare import (
    NUMBERS,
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
)


def _product_rule(left: Layout, right: Layout, ndims: tuple[int, int], addend: Layout | None = None) -> Layout:
    if (left.ndim, right.ndim) != ndims:
        raise RuntimeError(
            f"expected tensors of {ndims[0]} and {ndims[1]} dimensions, "
            f"but got shapes {list(left.shape)} and {list(right.shape)}"
        )
    *batch, depth, _ = _as_column(right).shape
    if left.shape[-1] != depth or left.shape[:-2] != tuple(batch):
        raise RuntimeError(
            f"shapes cannot be multiplied ({'x'.join(map(str, left.shape))} and {'x'.join(map(str, right.shape))})"
        )
    shape = (*left.shape[:-1], *right.shape[len(batch) + 1 :])
    if addend is not None and not expands_to(addend.shape, shape):
        raise RuntimeError(f"the term to add, of shape {list(addend.shape)}, does not broadcast to {list(shape)}")
    return contiguous(shape, require(NUMBERS, left, right, addend))


def _as_row(layout: Layout) -> Layout:
    return strided((1, *layout.shape), (0, *layout.strides), layout.dtype) if layout.ndim == 1 else layout


def _as_column(layout: Layout) -> Layout:
    return strided((*layout.shape, 1), (*layout.strides, 1), layout.dtype) if layout.ndim == 1 else layout


def _product_call(result: Layout, addend: Layout | None = None, **factors: Layout) -> NativeCall:
    """The two `factors` go by their arguments' names. The addend is `self`, and comes with `beta` and `alpha`."""
    (left_name, left), (right_name, right) = factors.items()
    left, right = _as_row(left), _as_column(right)
    is_exact = result.dtype._category == dtypes.INTEGRAL
    if is_exact:
        limits = iinfo(result.dtype)
        call = NativeCall(f"integer_matmul:{result.dtype.itemsize}", None, limits.min, min(limits.max, 2**63 - 1))
        call.read(left_name, left).read(right_name, right, packing="all" if right.shape[-1] == 1 else "none")
    else:
        call = NativeCall("matmul", result.dtype)
        call.read(left_name, left, packing="none").read(right_name, right, packing="none")
    if addend is None:
        call.absent().absent().absent()
    else:
        spread = strided(result.shape, strides.broadcast_strides(addend, result.shape), addend.dtype)
        call.read("self", _as_column(spread)).number("beta", "alpha", as_=dtypes.int64 if is_exact else dtypes.float64)
    return call.result(result, (*left.shape[:-1], right.shape[-1]))


_PRODUCT_RULES = {"self": lambda grad, mat2: grad @ mat2.mT, "mat2": lambda grad, self: self.mT @ grad}


@primitive(
    "mm(Tensor self, Tensor mat2) -> Tensor",
    rule=lambda self, mat2: _product_rule(self, mat2, (2, 2)),
    native=lambda self, mat2, result: _product_call(result, self=self, mat2=mat2),
    derivative=_PRODUCT_RULES,
    single_step=True,
    out=True,
    contracts="ik,kj->ij",
    autocast="lower",
    aliases="spmm dsmm",
)
def mm(self: Array, mat2: Array) -> Values:
    """The product of two matrices."""
    return self @ mat2


@primitive(
    "bmm(Tensor self, Tensor mat2) -> Tensor",
    rule=lambda self, mat2: _product_rule(self, mat2, (3, 3)),
    native=lambda self, mat2, result: _product_call(result, self=self, mat2=mat2),
    derivative=_PRODUCT_RULES,
    single_step=True,
    out=True,
    contracts="bik,bkj->bij",
    autocast="lower",
)
def bmm(self: Array, mat2: Array) -> Values:
    """The products of two batches of matrices."""
    return self @ mat2


@primitive(
    "mv(Tensor self, Tensor vec) -> Tensor",
    rule=lambda self, vec: _product_rule(self, vec, (2, 1)),
    native=lambda self, vec, result: _product_call(result, self=self, vec=vec),
    derivative={"self": lambda grad, vec: grad.outer(vec), "vec": lambda grad, self: self.mT @ grad},
    single_step=True,
    out=True,
    contracts="ik,k->i",
)
def mv(self: Array, vec: Array) -> Values:
    """The product of a matrix and a vector."""
    return self @ vec


@primitive(
    "dot(Tensor self, Tensor tensor) -> Tensor",
    rule=lambda self, tensor: _product_rule(self, tensor, (1, 1)),
    native=lambda self, tensor, result: _product_call(result, self=self, tensor=tensor),
    derivative={"self": lambda grad, tensor: grad * tensor, "tensor": lambda grad, self: grad * self},
    single_step=True,
    out=True,
    contracts="k,k->",
)
def dot(self: Array, tensor: Array) -> Values:
    """The sum of the products of two vectors' elements. Neither is conjugated."""
    return self @ tensor


def scaled(tensor: Tensor, factor: Number) -> Tensor:
    return tensor if factor == 1 else tensor * factor


def _weighted_sum(addend: Array, beta: Number, product: Array, alpha: Number) -> Values:
    total = product * _as_element(alpha, product)
    return total + addend * _as_element(beta, product) if beta else total


def _as_element(number: Number, like: Array) -> Array:
    check_fits(number, dtypes.from_numpy(like.dtype))
    element = np.empty((), like.dtype)
    store(element, number)
    return element


@primitive(
    "addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    rule=lambda self, mat1, mat2: _product_rule(mat1, mat2, (2, 2), self),
    native=lambda self, mat1, mat2, result: _product_call(result, self, mat1=mat1, mat2=mat2),
    derivative={
        "self": lambda grad, beta: scaled(grad, beta),
        "mat1": lambda grad, mat2, alpha: scaled(grad @ mat2.mT, alpha),
        "mat2": lambda grad, mat1, alpha: scaled(mat1.mT @ grad, alpha),
    },
    inplace=True,
    out=True,
    contracts="+ij,ik,kj->ij",
    autocast="lower",
)
def addmm(self: Array, mat1: Array, mat2: Array, beta: Number, alpha: Number) -> Values:
    """`beta * input + alpha * mat1 @ mat2`. With a `beta` of 0, NaN in `input` does not reach the result."""
    return _weighted_sum(self, beta, mat1 @ mat2, alpha)


@primitive(
    "baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    rule=lambda self, batch1, batch2: _product_rule(batch1, batch2, (3, 3), self),
    native=lambda self, batch1, batch2, result: _product_call(result, self, batch1=batch1, batch2=batch2),
    derivative={
        "self": lambda grad, beta: scaled(grad, beta),
        "batch1": lambda grad, batch2, alpha: scaled(grad @ batch2.mT, alpha),
        "batch2": lambda grad, batch1, alpha: scaled(batch1.mT @ grad, alpha),
    },
    inplace=True,
    out=True,
    contracts="+bij,bik,bkj->bij",
    autocast="lower",
)
def baddbmm(self: Array, batch1: Array, batch2: Array, beta: Number, alpha: Number) -> Values:
    """`addmm` for batches of matrices: `beta * input + alpha * batch1 @ batch2`."""
    return _weighted_sum(self, beta, batch1 @ batch2, alpha)


@composite(
    "addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    inplace=True,
    out=True,
    autocast="lower",
)
def addbmm(self: Tensor, batch1: Tensor, batch2: Tensor, beta: Number, alpha: Number) -> Tensor:
    """`addmm` with the sum of a batch of products: `beta * input + alpha * (batch1 @ batch2).sum(0)`."""
    if not batch1.ndim == batch2.ndim == 3 or batch1.shape[::2] != batch2.shape[:2]:
        raise RuntimeError(f"addbmm(): batches {list(batch1.shape)} and {list(batch2.shape)} cannot be multiplied")
    return self.addmm(batch1.transpose(0, 1).flatten(1), batch2.flatten(0, 1), beta=beta, alpha=alpha)


@primitive(
    "addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    rule=lambda self, mat, vec: _product_rule(mat, vec, (2, 1), self),
    native=lambda self, mat, vec, result: _product_call(result, self, mat=mat, vec=vec),
    derivative={
        "self": lambda grad, beta: scaled(grad, beta),
        "mat": lambda grad, vec, alpha: scaled(grad, alpha).outer(vec),
        "vec": lambda grad, mat, alpha: scaled(mat.mT @ grad, alpha),
    },
    inplace=True,
    out=True,
    contracts="+i,ik,k->i",
)
def addmv(self: Array, mat: Array, vec: Array, beta: Number, alpha: Number) -> Values:
    """`addmm` for a matrix and a vector: `beta * input + alpha * mat @ vec`."""
    return _weighted_sum(self, beta, mat @ vec, alpha)


@composite("linalg_matmul(Tensor self, Tensor other) -> Tensor", out=True, autocast="lower")
@composite("matmul(Tensor self, Tensor other) -> Tensor", out=True, aliases="__matmul__", autocast="lower")
def matmul(self: Tensor, other: Tensor) -> Tensor:
    """The matrix product. Leading dimensions are batches, and broadcast; a vector is a row or a column as needed."""
    left, right = self._layout_.shape, other._layout_.shape
    if len(left) == len(right) == 2:
        return self.mm(other)
    if not left or not right or left[-1] != right[-min(2, len(right))]:
        raise RuntimeError(f"matmul(): shapes {list(left)} and {list(right)} cannot be multiplied")
    if len(right) == 1 and len(left) <= 2:
        return self.dot(other) if len(left) == 1 else self.mv(other)
    if len(right) == 1:
        return aten._unsafe_view(matmul(self, other.unsqueeze(1)), left[:-1])
    if len(right) == 2:  # all the batches are rows of one matrix
        return aten._unsafe_view(self.reshape(math.prod(left[:-1]), left[-1]).mm(other), (*left[:-1], right[1]))
    if len(left) == 1:
        return aten._unsafe_view(matmul(self.unsqueeze(0), other), (*right[:-2], right[-1]))
    is_broadcast_half = self._layout_.is_half and left[:-2] != right[:-2] and other.dtype is self.dtype
    if is_broadcast_half and (wants_gradient(self) or wants_gradient(other)):
        return matmul(*all_widened((self, other))).to(self.dtype)
    batch = left[:-2]
    if batch != right[:-2]:
        batch = broadcast(batch, right[:-2])
        self, other = _spread(self, batch), _spread(other, batch)
    count, (rows, depth), columns = math.prod(batch), left[-2:], right[-1]
    product = self.reshape(count, rows, depth).bmm(other.reshape(count, depth, columns))
    return aten._unsafe_view(product, (*batch, rows, columns))


def _spread(tensor: Tensor, batch: Shape) -> Tensor:
    shape = tensor._layout_.shape
    return tensor if shape[:-2] == batch else tensor.expand(*batch, *shape[-2:])


@composite("linalg_multi_dot(Tensor[] tensors) -> Tensor", out=True, autocast="lower")
def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """The product of two or more matrices, in the order that needs least arithmetic. The ends may be vectors."""
    shapes = [list(each.shape) for each in tensors]
    if len(shapes) < 2 or {len(shapes[0]), len(shapes[-1])} - {1, 2} or any(len(each) != 2 for each in shapes[1:-1]):
        raise RuntimeError(
            f"multi_dot(): expected at least 2 matrices, of which the first and last may be vectors, but got {shapes}"
        )
    if any(left[-1] != right[0] for left, right in itertools.pairwise(shapes)):
        raise RuntimeError(f"multi_dot(): shapes {shapes} cannot be multiplied")
    sizes = [math.prod(shapes[0][:-1]), *(each[0] for each in shapes[1:]), math.prod(shapes[-1][1:])]
    cuts = _cheapest_cuts(sizes)

    def product(start: int, stop: int) -> Tensor:
        if stop - start == 1:
            return tensors[start]
        return product(start, cuts[start, stop]) @ product(cuts[start, stop], stop)

    result_type = require(NUMBERS, *(each._layout_ for each in tensors))
    tensors = all_widened(tensors)
    return product(0, len(tensors)).to(result_type)


@composite("chain_matmul(Tensor[] matrices) -> Tensor", out=True, expose="", autocast="lower")
def chain_matmul(matrices: Sequence[Tensor]) -> Tensor:
    """The older spelling of `linalg.multi_dot`, for one matrix or more."""
    return matrices[0].clone() if len(matrices) == 1 else multi_dot(matrices)


def _cheapest_cuts(sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """Where to part each run of a chain whose matrix `i` is `sizes[i]` by `sizes[i + 1]`."""
    costs = dict.fromkeys(itertools.pairwise(range(len(sizes))), 0)
    cuts = {}
    # Ties decide the rounding. PyTorch settles them from the left for three matrices, and from the right for more.
    direction = -1 if len(sizes) == 4 else 1
    for length in range(2, len(sizes)):
        for start, stop in enumerate(range(length, len(sizes))):
            choices = {
                cut: costs[start, cut] + costs[cut, stop] + sizes[start] * sizes[cut] * sizes[stop]
                for cut in range(start + 1, stop)[::direction]
            }
            cuts[start, stop], costs[start, stop] = min(choices.items(), key=lambda choice: choice[1])
    return cuts
