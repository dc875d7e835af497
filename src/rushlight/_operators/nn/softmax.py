"""Softmax and its logarithm."""

from __future__ import annotations

import numpy as np

from rushlight._core.layout import contiguous
from rushlight._core.shapes import wrap_dim
from rushlight._dispatch.table import Function
from rushlight._operators import aten
from rushlight._operators.declare import (
    FLOATS,
    Array,
    Layout,
    NativeCall,
    Tensor,
    Values,
    composite,
    dtype,
    fused,
    primitive,
    require,
)


def _softmax_rule(self: Layout, dim: int) -> Layout:
    wrap_dim(dim, self.ndim)
    return contiguous(self.shape, require(FLOATS, self))


def _backward_rule(grad_output: Layout, output: Layout, dim: int) -> Layout:
    if grad_output.shape != output.shape:
        raise RuntimeError(f"expected a gradient of shape {list(output.shape)}, but got {list(grad_output.shape)}")
    require(FLOATS, grad_output, output)
    return _softmax_rule(output, dim)


def _row_kernel(name: str, dim: int, result: Layout, **inputs: Layout) -> NativeCall | None:
    if not result.ndim or not result.numel:
        return None
    order = sorted(range(result.ndim), key=lambda each: each == dim % result.ndim)
    rows = (result.numel // result.shape[dim], result.shape[dim])
    call = NativeCall(name, result.dtype)
    for argument, layout in inputs.items():
        call.read(argument, layout.permuted(order), rows)
    return call.result(result.permuted(order), rows)


def _native_forward(name: str) -> Function:
    return lambda self, dim, result: _row_kernel(name, dim, result, self=self)


def _native_backward(name: str) -> Function:
    return lambda grad_output, output, dim, result: _row_kernel(
        name, dim, result, grad_output=grad_output, output=output
    )


def _shifted(values: Array, dim: int) -> Values:
    values = np.atleast_1d(values)
    return values - values.max(dim, keepdims=True, initial=-np.inf)


def _sum_of_exp(shifted: Array, dim: int) -> Values:
    return np.exp(shifted).sum(dim, np.float64, keepdims=True).astype(shifted.dtype)


@primitive(
    "_softmax(Tensor self, int dim) -> Tensor",
    rule=_softmax_rule,
    native=_native_forward("softmax"),
    derivative={"self": lambda grad, result, dim: aten._softmax_backward_data(grad, result, dim)},
    single_step=True,
    along="dim",
)
def _softmax(self: Array, dim: int) -> Values:
    """`softmax` in the input's own dtype."""
    shifted = _shifted(self, dim)
    return (np.exp(shifted) / _sum_of_exp(shifted, dim)).reshape(self.shape)


@primitive(
    "_log_softmax(Tensor self, int dim) -> Tensor",
    rule=_softmax_rule,
    native=_native_forward("log_softmax"),
    derivative={"self": lambda grad, result, dim: aten._log_softmax_backward_data(grad, result, dim)},
    single_step=True,
    along="dim",
)
def _log_softmax(self: Array, dim: int) -> Values:
    """`log_softmax` in the input's own dtype."""
    shifted = _shifted(self, dim)
    return (shifted - np.log(_sum_of_exp(shifted, dim))).reshape(self.shape)


@fused(
    "_softmax_backward_data(Tensor grad_output, Tensor output, int dim) -> Tensor",
    rule=_backward_rule,
    native=_native_backward("softmax_backward"),
    dims="dim",
)
def _softmax_backward(grad_output: Tensor, output: Tensor, dim: int) -> Tensor:
    """The gradient of `softmax`, from its result."""
    return output * (grad_output - (grad_output * output).sum(dim, keepdim=True))


@fused(
    "_log_softmax_backward_data(Tensor grad_output, Tensor output, int dim) -> Tensor",
    rule=_backward_rule,
    native=_native_backward("log_softmax_backward"),
    dims="dim",
)
def _log_softmax_backward(grad_output: Tensor, output: Tensor, dim: int) -> Tensor:
    """The gradient of `log_softmax`, from its result."""
    return grad_output - output.exp() * grad_output.sum(dim, keepdim=True)


@composite("softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor", out=True, dims="dim")
def softmax(self: Tensor, dim: int, dtype: dtype | None) -> Tensor:
    """Exponentials scaled to sum to 1 along `dim`."""
    return aten._softmax(self if dtype is None else self.to(dtype), dim)


@composite("log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor", out=True, dims="dim")
def log_softmax(self: Tensor, dim: int, dtype: dtype | None) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return aten._log_softmax(self if dtype is None else self.to(dtype), dim)
