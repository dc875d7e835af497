"""Matrix products. All of them are one native kernel, which takes batches and adds a term as it stores."""

from __future__ import annotations

import math

from rushlight._core import strides
from rushlight._core.layout import contiguous, strided
from rushlight._core.shapes import broadcast, expands_to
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


def _product_rule(left: Layout, right: Layout, ndim: int, addend: Layout | None = None) -> Layout:
    if left.ndim != ndim or right.ndim != ndim:
        raise RuntimeError(
            f"expected two tensors of {ndim} dimensions, but got shapes {list(left.shape)} and {list(right.shape)}"
        )
    if left.shape[-1] != right.shape[-2] or left.shape[:-2] != right.shape[:-2]:
        raise RuntimeError(
            f"shapes cannot be multiplied ({'x'.join(map(str, left.shape))} and {'x'.join(map(str, right.shape))})"
        )
    shape = (*left.shape[:-1], right.shape[-1])
    if addend is not None and not expands_to(addend.shape, shape):
        raise RuntimeError(f"the term to add, of shape {list(addend.shape)}, does not broadcast to {list(shape)}")
    return contiguous(shape, require(NUMBERS, left, right, addend))


def product_call(
    left: tuple[str, Layout], right: tuple[str, Layout], addend: tuple[str, Layout | None], result: Layout, *scales: str
) -> NativeCall:
    """Each operand is an argument's name and the layout to read it with. `scales` name beta and alpha."""
    call = NativeCall("matmul", result.dtype).read(*left, packing="none").read(*right, packing="none")
    name, term = addend
    call.read(name, term and strided(result.shape, strides.broadcast_strides(term, result.shape), term.dtype))
    return (call.number(*scales) if scales else call.absent().absent()).result(result)


def _native_product(self: Layout, mat2: Layout, result: Layout) -> NativeCall:
    return product_call(("self", self), ("mat2", mat2), ("", None), result)


_PRODUCT_RULES = {"self": lambda grad, mat2: grad @ mat2.mT, "mat2": lambda grad, self: self.mT @ grad}


@primitive(
    "mm(Tensor self, Tensor mat2) -> Tensor",
    rule=lambda self, mat2: _product_rule(self, mat2, 2),
    native=_native_product,
    derivative=_PRODUCT_RULES,
    out=True,
)
def mm(self: Array, mat2: Array) -> Values:
    """The product of two matrices."""
    return self @ mat2


@primitive(
    "bmm(Tensor self, Tensor mat2) -> Tensor",
    rule=lambda self, mat2: _product_rule(self, mat2, 3),
    native=_native_product,
    derivative=_PRODUCT_RULES,
    out=True,
)
def bmm(self: Array, mat2: Array) -> Values:
    """The products of two batches of matrices."""
    return self @ mat2


def _scaled(grad: Tensor, factor: Number) -> Tensor:
    return grad if factor == 1 else grad * factor


@primitive(
    "addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    rule=lambda self, mat1, mat2: _product_rule(mat1, mat2, 2, self),
    native=lambda self, mat1, mat2, result: product_call(
        ("mat1", mat1), ("mat2", mat2), ("self", self), result, "beta", "alpha"
    ),
    derivative={
        "self": lambda grad, beta: _scaled(grad, beta),
        "mat1": lambda grad, mat2, alpha: _scaled(grad @ mat2.mT, alpha),
        "mat2": lambda grad, mat1, alpha: _scaled(mat1.mT @ grad, alpha),
    },
    inplace=True,
    out=True,
)
def addmm(self: Array, mat1: Array, mat2: Array, beta: Number, alpha: Number) -> Values:
    """`beta * input + alpha * mat1 @ mat2`. With a `beta` of 0, NaN in `input` does not reach the result."""
    product = mat1 @ mat2 * self.dtype.type(alpha)
    return product + self * self.dtype.type(beta) if beta else product


@composite("matmul(Tensor self, Tensor other) -> Tensor", out=True, aliases="__matmul__")
def matmul(self: Tensor, other: Tensor) -> Tensor:
    """The matrix product. Leading dimensions are batches, and broadcast; a vector is a row or a column as needed."""
    left, right = self._layout.shape, other._layout.shape
    if len(left) == len(right) == 2:
        return self.mm(other)
    if not left or not right or left[-1] != right[-min(2, len(right))]:
        raise RuntimeError(f"matmul(): shapes {list(left)} and {list(right)} cannot be multiplied")
    if len(right) == 1:
        return aten._unsafe_view(matmul(self, other.unsqueeze(1)), left[:-1])
    if len(right) == 2:  # all the batches are rows of one matrix
        return aten._unsafe_view(self.reshape(math.prod(left[:-1]), left[-1]).mm(other), (*left[:-1], right[1]))
    if len(left) == 1:
        return aten._unsafe_view(matmul(self.unsqueeze(0), other), (*right[:-2], right[-1]))
    batch = broadcast(left[:-2], right[:-2])
    return aten._unsafe_view(_as_batch(self, batch).bmm(_as_batch(other, batch)), (*batch, left[-2], right[-1]))


def _as_batch(tensor: Tensor, batch: Shape) -> Tensor:
    shape = tensor._layout.shape
    return (tensor if shape[:-2] == batch else tensor.expand(*batch, *shape[-2:])).reshape(
        math.prod(batch), *shape[-2:]
    )
