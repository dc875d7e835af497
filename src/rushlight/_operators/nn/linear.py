"""The fully connected layer."""

from __future__ import annotations

import math

from rushlight._core import dtypes
from rushlight._core.layout import contiguous, strided
from rushlight._core.shapes import expands_to
from rushlight._dispatch.precision import widened
from rushlight._operators import aten
from rushlight._operators.declare import (
    NUMBERS,
    Array,
    Layout,
    NativeCall,
    Tensor,
    Values,
    composite,
    fused,
    primitive,
    require,
)


def _rows(layout: Layout) -> tuple[int, int]:
    return math.prod(layout.shape[:-1]), layout.shape[-1]


def _linear_rule(input: Layout, weight: Layout, bias: Layout | None) -> Layout:
    if not input.ndim or input.shape[-1] != weight.shape[1]:
        raise RuntimeError(
            f"shapes cannot be multiplied: the input is {list(input.shape)}, and the weight, "
            f"{list(weight.shape)}, expects a last dimension of {weight.shape[1]}"
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise RuntimeError(f"expected a bias of shape {list(weight.shape[:1])}, but got {list(bias.shape)}")
    return contiguous((*input.shape[:-1], weight.shape[0]), require(NUMBERS, input, weight, bias))


def _native_linear(input: Layout, weight: Layout, bias: Layout | None, result: Layout) -> NativeCall:
    call = NativeCall("matmul", result.dtype).read("input", input, _rows(input), "none")
    call.read("weight", weight.permuted((1, 0)), packing="none")
    call.read("bias", bias and strided(_rows(result), (0, *bias.strides), bias.dtype))
    return call.absent().absent().result(result, _rows(result))


@primitive(
    "_linear(Tensor input, Tensor weight, Tensor? bias) -> Tensor",
    rule=_linear_rule,
    native=_native_linear,
    derivative={
        "input": lambda grad, weight: aten._linear(grad, weight.t(), None),
        "weight": lambda grad, input: aten._sum_of_outer_products(grad, input),
        "bias": lambda grad: grad,
    },
    single_step=True,
    node="AddmmBackward0",
    contracts="...k,jk,+j->...j",
)
def _linear(input: Array, weight: Array, bias: Array | None) -> Values:
    """`linear` with a matrix of weights and a bias for each of its rows."""
    return input @ weight.T if bias is None else input @ weight.T + bias


def _native_outer(left: Layout, right: Layout, result: Layout) -> NativeCall:
    moved = left.permuted((left.ndim - 1, *range(left.ndim - 1)))
    call = NativeCall("matmul", result.dtype).read("left", moved, _rows(left)[::-1], "none")
    return call.read("right", right, _rows(right), "none").absent().absent().absent().result(result)


def _outer_rule(left: Layout, right: Layout) -> Layout:
    if not left.ndim or left.ndim != right.ndim or left.shape[:-1] != right.shape[:-1]:
        raise RuntimeError(
            f"expected shapes that differ in the last size alone, but got {list(left.shape)} and {list(right.shape)}"
        )
    return contiguous((left.shape[-1], right.shape[-1]), require(NUMBERS, left, right))


@fused(
    "_sum_of_outer_products(Tensor left, Tensor right) -> Tensor",
    rule=_outer_rule,
    native=_native_outer,
    contracts="...i,...j->ij",
)
def _sum_of_outer_products(left: Tensor, right: Tensor) -> Tensor:
    """The gradient of a linear layer's weight."""
    return left.reshape(_rows(left._layout_)).t().mm(right.reshape(_rows(right._layout_)))


@composite("linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor", expose="", out=True, autocast="lower")
def linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`input @ weight.T + bias`."""
    shape = weight._layout_.shape
    is_inexact = weight._layout_.dtype._category >= dtypes.FLOATING
    if len(shape) == 2 and (bias is None or bias._layout_.shape == shape[:1]) and is_inexact:
        return aten._linear(input, weight, bias)
    require(NUMBERS, input._layout_, weight._layout_)
    product = widened(input) @ widened(weight).t()
    if bias is not None and (bias.dtype is not input.dtype or not expands_to(bias.shape, product.shape)):
        raise RuntimeError(
            f"linear(): expected a bias of {input.dtype} that broadcasts to {list(product.shape)}, "
            f"but got one of {bias.dtype} and shape {list(bias.shape)}"
        )
    return (product if bias is None else product + bias).to(input.dtype)
