"""Layer and root-mean-square normalisation, over the last dimensions."""

from __future__ import annotations

import math

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.limits import finfo
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, INEXACT, Layout, NativeCall, Shape, Tensor, composite, fused, require


def _check_shapes(
    name: str, input: Layout | Tensor, normalized_shape: Shape, **parameters: Layout | Tensor | None
) -> None:
    if not normalized_shape or input.shape[-len(normalized_shape) :] != normalized_shape:
        raise RuntimeError(
            f"{name}(): expected an input whose shape ends in normalized_shape {list(normalized_shape)}, "
            f"but got {list(input.shape)}"
        )
    for key, parameter in parameters.items():
        if parameter is not None and parameter.shape != normalized_shape:
            raise RuntimeError(
                f"{name}(): expected {key} of shape {list(normalized_shape)}, but got {list(parameter.shape)}"
            )


def _layer_norm_rule(
    input: Layout, normalized_shape: Shape, weight: Layout | None, bias: Layout | None = None
) -> Layout:
    _check_shapes("layer_norm", input, normalized_shape, weight=weight, bias=bias)
    parameters = require(FLOATS, weight or bias or input, bias)
    if parameters not in (require(FLOATS, input), dtypes.arithmetic_type(input.dtype)):
        raise RuntimeError(f"expected parameters of the input's dtype, {input.dtype}, but got {parameters}")
    return contiguous(input.shape, input.dtype)


def _rows(input: Layout, normalized_shape: Shape) -> Shape:
    return math.prod(input.shape[: -len(normalized_shape)]), math.prod(normalized_shape)


def _native_forward(
    input: Layout, normalized_shape: Shape, weight: Layout | None, bias: Layout | None, result: Layout
) -> NativeCall:
    rows = _rows(input, normalized_shape)
    call = NativeCall("layer_norm", input.dtype).read("input", input, rows)
    return call.read("weight", weight, rows[1:]).read("bias", bias, rows[1:]).number("eps").result(result, rows)


def _normalised(input: Tensor, dims: Shape, eps: float) -> tuple[Tensor, Tensor]:
    input = input.to(dtypes.arithmetic_type(input.dtype))
    centred = input - input.mean(dims, keepdim=True)
    inverse_deviation = (centred.square().mean(dims, keepdim=True) + eps).rsqrt()
    return centred * inverse_deviation, inverse_deviation


@fused(
    "layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, "
    "bool cudnn_enable=True) -> Tensor",
    rule=_layer_norm_rule,
    native=_native_forward,
    derivative={
        "input, weight, bias": lambda grad, input, normalized_shape, weight, eps: aten._layer_norm_backward(
            grad, input, normalized_shape, weight, eps
        )
    },
    single_step=True,
    node="NativeLayerNormBackward0",
)
def layer_norm(
    input: Tensor, normalized_shape: Shape, weight: Tensor | None, bias: Tensor | None, eps: float, cudnn_enable: bool
) -> Tensor:
    """Bring the last dimensions to mean 0 and variance 1, then scale by `weight` and shift by `bias`."""
    result, _ = _normalised(input, tuple(range(-len(normalized_shape), 0)), eps)
    if weight is not None:
        result = result * weight
    return (result if bias is None else result + bias).to(input.dtype)


def _backward_rule(
    grad_output: Layout, input: Layout, normalized_shape: Shape, weight: Layout | None
) -> tuple[Layout, ...]:
    if grad_output.shape != input.shape:
        raise RuntimeError(f"expected a gradient of shape {list(input.shape)}, but got {list(grad_output.shape)}")
    parameter = contiguous(normalized_shape, dtypes.arithmetic_type(input.dtype))
    return _layer_norm_rule(input, normalized_shape, weight), parameter, parameter


def _native_backward(
    grad_output: Layout, input: Layout, normalized_shape: Shape, weight: Layout | None, result: tuple[Layout, ...]
) -> NativeCall:
    rows = _rows(input, normalized_shape)
    call = (
        NativeCall("layer_norm_backward", input.dtype).read("grad_output", grad_output, rows).read("input", input, rows)
    )
    call.read("weight", weight, rows[1:]).number("eps")
    return call.result(result[0], rows).result(result[1], rows[1:]).result(result[2], rows[1:])


@fused(
    "_layer_norm_backward(Tensor grad_output, Tensor input, SymInt[] normalized_shape, Tensor? weight, "
    "float eps) -> (Tensor, Tensor, Tensor)",
    rule=_backward_rule,
    native=_native_backward,
)
def _layer_norm_backward(
    grad_output: Tensor, input: Tensor, normalized_shape: Shape, weight: Tensor | None, eps: float
) -> tuple[Tensor, ...]:
    """The gradients of `layer_norm` for its input, weight and bias."""
    dims = tuple(range(-len(normalized_shape), 0))
    normalised, inverse_deviation = _normalised(input, dims, eps)
    grad = grad_output.to(normalised.dtype)
    scaled = grad if weight is None else grad * weight
    centred = scaled - scaled.mean(dims, keepdim=True) - normalised * (scaled * normalised).mean(dims, keepdim=True)
    input_grad = (centred * inverse_deviation).to(input.dtype)
    bias_grad = grad.clone() if grad.shape == normalized_shape else grad.sum_to_size(normalized_shape)  # never an alias
    return input_grad, (grad * normalised).sum_to_size(normalized_shape), bias_grad


@composite("rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor")
def rms_norm(input: Tensor, normalized_shape: Shape, weight: Tensor | None, eps: float | None) -> Tensor:
    """Divide by the root of the last dimensions' mean square plus `eps`, then scale by `weight`.

    By default `eps` is the precision of the calculation: that of float32, for half precision too.
    """
    if input.ndim < len(normalized_shape):
        raise ValueError(f"rms_norm(): expected at least {len(normalized_shape)} dimensions, but got {input.ndim}")
    _check_shapes("rms_norm", input, normalized_shape, weight=weight)
    if input.dtype not in INEXACT:
        raise NotImplementedError(f"rms_norm(): not implemented for {input.dtype}")
    wide = input.to(dtypes.arithmetic_type(input.dtype))
    mean_square = wide.square().mean(tuple(range(-len(normalized_shape), 0)), keepdim=True)
    result = wide * (mean_square + (finfo(wide.dtype).eps if eps is None else eps)).rsqrt()
    return (result if weight is None else result * weight).to(input.dtype).contiguous()
