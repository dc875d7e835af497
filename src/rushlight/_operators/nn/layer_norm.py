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
    input: Layout, normalized_shape: Shape, weight: Layout | None, bias: Layout | None, result: Layout, centres: bool
) -> NativeCall:
    rows = _rows(input, normalized_shape)
    call = NativeCall("layer_norm", input.dtype, centres).read("input", input, rows)
    call.read("weight", weight, rows[1:], as_=call.wide).read("bias", bias, rows[1:], as_=call.wide)
    return call.number("eps").result(result, rows)


def _normalised(input: Tensor, dims: Shape, eps: float, centres: bool) -> tuple[Tensor, Tensor]:
    input = input.to(dtypes.arithmetic_type(input.dtype))
    centred = input - input.mean(dims, keepdim=True) if centres else input
    inverse_deviation = (centred.square().mean(dims, keepdim=True) + eps).rsqrt()
    return centred * inverse_deviation, inverse_deviation


@fused(
    "layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, "
    "bool cudnn_enable=True) -> Tensor",
    rule=_layer_norm_rule,
    native=lambda input, normalized_shape, weight, bias, result: _native_forward(
        input, normalized_shape, weight, bias, result, centres=True
    ),
    derivative={
        "input, weight, bias": lambda grad, input, normalized_shape, weight, eps: aten._layer_norm_backward(
            grad, input, normalized_shape, weight, eps, centres=True
        )
    },
    single_step=True,
    node="NativeLayerNormBackward0",
    leading="input",
)
def layer_norm(
    input: Tensor, normalized_shape: Shape, weight: Tensor | None, bias: Tensor | None, eps: float, cudnn_enable: bool
) -> Tensor:
    """Bring the last dimensions to mean 0 and variance 1, then scale by `weight` and shift by `bias`."""
    result, _ = _normalised(input, tuple(range(-len(normalized_shape), 0)), eps, centres=True)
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
    grad_output: Layout,
    input: Layout,
    normalized_shape: Shape,
    weight: Layout | None,
    centres: bool,
    result: tuple[Layout, ...],
) -> NativeCall:
    rows = _rows(input, normalized_shape)
    call = NativeCall("layer_norm_backward", input.dtype, centres).read("grad_output", grad_output, rows)
    call.read("input", input, rows).read("weight", weight, rows[1:], as_=call.wide).number("eps").result(
        result[0], rows
    )
    return call.result(result[1], rows[1:], as_=call.wide).result(result[2], rows[1:], as_=call.wide)


@fused(
    "_layer_norm_backward(Tensor grad_output, Tensor input, SymInt[] normalized_shape, Tensor? weight, "
    "float eps, bool centres=True) -> (Tensor, Tensor, Tensor)",
    rule=_backward_rule,
    native=_native_backward,
)
def _layer_norm_backward(
    grad_output: Tensor, input: Tensor, normalized_shape: Shape, weight: Tensor | None, eps: float, centres: bool
) -> tuple[Tensor, ...]:
    """The gradients of `layer_norm` for its input, weight and bias, or without `centres` those of `rms_norm`."""
    dims = tuple(range(-len(normalized_shape), 0))
    normalised, inverse_deviation = _normalised(input, dims, eps, centres)
    grad = grad_output.to(normalised.dtype)
    scaled = grad if weight is None else grad * weight
    centred = scaled - scaled.mean(dims, keepdim=True) if centres else scaled
    input_grad = ((centred - normalised * (scaled * normalised).mean(dims, keepdim=True)) * inverse_deviation).to(
        input.dtype
    )
    bias_grad = grad.clone() if grad.shape == normalized_shape else grad.sum_to_size(normalized_shape)  # never an alias
    return input_grad, (grad * normalised).sum_to_size(normalized_shape), bias_grad


@fused(
    "_rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight, float eps) -> Tensor",
    rule=lambda input, normalized_shape, weight: _layer_norm_rule(input, normalized_shape, weight),
    native=lambda input, normalized_shape, weight, result: _native_forward(
        input, normalized_shape, weight, None, result, centres=False
    ),
    derivative={
        "input, weight": lambda grad, input, normalized_shape, weight, eps: aten._layer_norm_backward(
            grad, input, normalized_shape, weight, eps, centres=False
        )[:2]
    },
    single_step=True,
    leading="input",
)
def _rms_norm(input: Tensor, normalized_shape: Shape, weight: Tensor | None, eps: float) -> Tensor:
    """`rms_norm`, where `layer_norm` would take the same dtypes."""
    result, _ = _normalised(input, tuple(range(-len(normalized_shape), 0)), eps, centres=False)
    return (result if weight is None else result * weight).to(input.dtype)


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
    wide = dtypes.arithmetic_type(input.dtype)
    eps = finfo(wide).eps if eps is None else eps
    if input.is_floating_point() and (weight is None or weight.dtype in (input.dtype, wide)):
        return aten._rms_norm(input, normalized_shape, weight, eps)
    return _rms_norm(input, normalized_shape, weight, eps).contiguous()
