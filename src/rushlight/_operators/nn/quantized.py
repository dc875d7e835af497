"""Products of 8-bit integers: the plain one, and a linear layer whose weights are quantized."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import CONSTANT, Array, Layout, NativeCall, Shape, Tensor, Values, primitive

# How many neighbours in a row of the input share a scale. A language model's activations have outliers that would take
# the precision of a whole row.
_BLOCK = 128

# See Note [Quads] in native/kernels/gemm_int8.h.
_PANEL, _QUAD, _BIAS = 16, 4, 128


def _int_mm_rule(self: Layout, mat2: Layout) -> Layout:
    if self.ndim != 2 or mat2.ndim != 2 or self.shape[1] != mat2.shape[0]:
        raise RuntimeError(
            f"expected matrices that can be multiplied, but got {list(self.shape)} and {list(mat2.shape)}"
        )
    if self.dtype not in (dtypes.int8, dtypes.uint8) or mat2.dtype is not dtypes.int8:
        raise RuntimeError(f"expected int8 or uint8 times int8, but got {self.dtype} and {mat2.dtype}")
    return contiguous((self.shape[0], mat2.shape[1]), dtypes.int32)


def _native_int_mm(self: Layout, mat2: Layout, result: Layout) -> NativeCall | None:
    if self.dtype is not dtypes.int8:
        return None
    call = NativeCall("integer_matmul", dtypes.int8).read("self", self, packing="none")
    return call.read("mat2", mat2, packing="none").result(result, as_=dtypes.int32)


@primitive(
    "_int_mm(Tensor self, Tensor mat2) -> Tensor",
    rule=_int_mm_rule,
    native=_native_int_mm,
    derivative=CONSTANT,
    out=True,
    expose="function",
    contracts="ik,kj->ij",
)
def _int_mm(self: Array, mat2: Array) -> Values:
    """The exact product of two int8 matrices, as int32."""
    return self.astype(np.float64) @ mat2.astype(np.float64)


def packed_shape(out_features: int, in_features: int) -> Shape:
    return (out_features + _PANEL - 1) // _PANEL, (in_features + _QUAD - 1) // _QUAD, _PANEL, _QUAD


def pack(weight: Tensor) -> Tensor:
    """An int8 matrix `[out_features, in_features]` as `_quantized_linear` takes it, on every processor."""
    panels, quads, *_ = packed_shape(*weight.shape)
    padded = aten.constant_pad_nd(weight, (0, quads * _QUAD - weight.shape[1], 0, panels * _PANEL - weight.shape[0]))
    return (padded.view(dtypes.uint8) ^ _BIAS).reshape(panels, _PANEL, quads, _QUAD).transpose(1, 2).contiguous()


def unpack(packed: Tensor, out_features: int, in_features: int) -> Tensor:
    rows = (packed ^ _BIAS).view(dtypes.int8).transpose(1, 2).flatten(2).flatten(0, 1)
    return rows[:out_features, :in_features].contiguous()


def _linear_rule(input: Layout, packed: Layout, scales: Layout, bias: Layout | None, in_features: int) -> Layout:
    if dtypes.arithmetic_type(input.dtype) is not dtypes.float32:
        raise RuntimeError(f"expected an input of float32, bfloat16 or float16, but got {input.dtype}")
    if scales.ndim != 1 or (bias and bias.shape != scales.shape):
        raise RuntimeError("expected a vector of scales, and a bias of the same shape")
    if packed.dtype is not dtypes.uint8 or not all(each.dtype.is_floating_point for each in (scales, bias) if each):
        raise RuntimeError("expected weights that are packed as uint8, and scales and a bias of a floating-point dtype")
    if packed.shape != packed_shape(scales.shape[0], in_features):
        raise RuntimeError(
            f"expected packed weights for {scales.shape[0]} x {in_features}, but got {list(packed.shape)}"
        )
    if input.shape[-1:] != (in_features,):
        raise RuntimeError(
            f"shapes cannot be multiplied: the input is {list(input.shape)}, and the weight expects a last dimension "
            f"of {in_features}"
        )
    return contiguous((*input.shape[:-1], scales.shape[0]), input.dtype)


def _native_linear(input: Layout, packed: Layout, scales: Layout, bias: Layout | None, result: Layout) -> NativeCall:
    rows, call = math.prod(input.shape[:-1]), NativeCall("quantized_linear", input.dtype, _BLOCK)
    call.read("input", input, (rows, input.shape[-1])).read("packed", packed, packing="all", as_=dtypes.uint8)
    call.read("scales", scales, as_=call.wide).read("bias", bias, as_=call.wide)
    return call.result(result, (rows, scales.shape[0]))


def _refuse_training(grad: Tensor) -> tuple[Tensor, ...]:
    raise RuntimeError(
        "a quantized linear layer has no gradient, so the model cannot be trained. "
        "Train the floating-point model, and call quantize_dynamic on it afterwards."
    )


@primitive(
    "_quantized_linear(Tensor input, Tensor packed, Tensor scales, Tensor? bias, int in_features) -> Tensor",
    rule=_linear_rule,
    native=_native_linear,
    flops=lambda result, in_features: 2 * result.numel() * in_features,
    derivative={"input, scales, bias": _refuse_training, "packed": None},
    leading="input",
)
def _quantized_linear(input: Array, packed: Array, scales: Array, bias: Array | None) -> Values:
    """`linear` with int8 weights that have a scale for each output. The input is rounded to int8, block by block."""
    panels, quads, *_ = packed.shape
    weight = packed.swapaxes(1, 2).reshape(panels * _PANEL, quads * _QUAD)[: len(scales), : input.shape[-1]]
    total = np.zeros((*input.shape[:-1], len(scales)), np.float32)
    for start in range(0, input.shape[-1], _BLOCK):
        block, factors = (
            input[..., start : start + _BLOCK],
            weight[:, start : start + _BLOCK].astype(np.float32) - _BIAS,
        )
        scale = np.maximum(np.abs(block).max(-1, keepdims=True) / 127, np.finfo(np.float32).tiny)
        total += np.rint(block / scale) @ factors.T * scale
    return total * scales if bias is None else total * scales + bias
