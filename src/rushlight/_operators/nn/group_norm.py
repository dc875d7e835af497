"""Group normalisation of inputs [N, C, ...]."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Layout, NativeCall, Shape, Tensor, composite, fused, require
from rushlight._operators.nn.channel_norms import affine, check_channels, in_format_of, scaled, widened


def _grouped(input: Layout, groups: int) -> Shape:
    return input.shape[0], groups, input.shape[1] // groups, math.prod(input.shape[2:])


def _rule(input: Layout, groups: int, weight: Layout | None, bias: Layout | None = None) -> Layout:
    if input.ndim < 2 or groups <= 0 or input.shape[1] % groups:
        raise RuntimeError(f"cannot divide the channels of shape {list(input.shape)} into {groups} groups")
    if any(each is not None and each.shape != input.shape[1:2] for each in (weight, bias)):
        raise RuntimeError(f"expected weight and bias of shape [{input.shape[1]}]")
    return contiguous(input.shape, require(FLOATS, input))


def _native_forward(
    input: Layout, groups: int, weight: Layout | None, bias: Layout | None, result: Layout
) -> NativeCall | None:
    if input.ndim == 2:  # The kernel's vectors run along one channel.
        return None
    call = NativeCall("group_norm", input.dtype).read("input", input, _grouped(input, groups), "all")
    call.read("weight", weight, as_=call.wide).read("bias", bias, as_=call.wide)
    return call.number("eps").result(result, (result.numel,))


def _as_rows(tensor: Tensor, groups: int) -> Tensor:
    return widened(tensor).reshape(tensor.size(0), groups, math.prod(tensor.shape[1:]) // groups)


def _backward(grad: Tensor, input: Tensor, groups: int, weight: Tensor | None, eps: float) -> tuple[Tensor, ...]:
    return aten._group_norm_backward(grad, input, groups, weight, eps)


@fused(
    "_group_norm(Tensor input, int groups, Tensor? weight, Tensor? bias, float eps) -> Tensor",
    rule=_rule,
    native=_native_forward,
    derivative={"input, weight, bias": _backward},
    node="NativeGroupNormBackward0",
    single_step=True,
    samples="input",
)
def normalise_groups(input: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    """`group_norm`, with a contiguous result."""
    rows = _as_rows(input, groups)
    normalised = aten._unsafe_view(aten.layer_norm(rows, rows.shape[2:], eps=eps), input.shape)
    return affine(normalised, weight, bias).to(input.dtype)


def _backward_rule(grad_output: Layout, input: Layout, groups: int, weight: Layout | None) -> tuple[Layout, ...]:
    if grad_output.shape != input.shape:
        raise RuntimeError(f"expected a gradient of shape {list(input.shape)}, but got {list(grad_output.shape)}")
    return _rule(input, groups, weight), *[contiguous(input.shape[:2], dtypes.arithmetic_type(input.dtype))] * 2


def _native_backward(
    grad_output: Layout, input: Layout, groups: int, weight: Layout | None, result: Any
) -> NativeCall | None:
    if input.ndim == 2:
        return None
    shape = _grouped(input, groups)
    call = NativeCall("group_norm_backward", input.dtype).read("grad_output", grad_output, shape, "all")
    call.read("input", input, shape, "all").read("weight", weight, as_=call.wide).number("eps").result(
        result[0], (input.numel,)
    )
    for each in result[1:]:
        call.result(each, (each.numel,), as_=call.wide)
    return call


@fused(
    "_group_norm_backward(Tensor grad_output, Tensor input, int groups, Tensor? weight, float eps) "
    "-> (Tensor, Tensor, Tensor)",
    rule=_backward_rule,
    native=_native_backward,
)
def _group_norm_backward(
    grad_output: Tensor, input: Tensor, groups: int, weight: Tensor | None, eps: float
) -> tuple[Tensor, ...]:
    """The gradient of `_group_norm` for its input, and each sample's share of those for its weight and bias."""
    grad, rows = widened(grad_output), _as_rows(input, groups)
    input_grad = aten._layer_norm_backward(_as_rows(scaled(grad, weight), groups), rows, rows.shape[2:], None, eps)[0]
    by_channel = (*input.shape[:2], math.prod(input.shape[2:]))
    normalised, grad = aten.layer_norm(rows, rows.shape[2:], eps=eps).view(by_channel), grad.reshape(by_channel)
    return aten._unsafe_view(input_grad, input.shape).to(input.dtype), (grad * normalised).sum(2), grad.sum(2)


@composite(
    "group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, "
    "bool cudnn_enabled=True) -> Tensor"
)
def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None, bias: Tensor | None, eps: float, cudnn_enabled: bool
) -> Tensor:
    """Bring each sample's groups of channels to mean 0 and variance 1, then scale and shift each channel."""
    check_channels("group_norm", input, weight=weight, bias=bias)
    if num_groups <= 0 or input.size(1) % num_groups:
        raise RuntimeError(f"group_norm(): cannot divide {input.size(1)} channels into {num_groups} groups")
    return in_format_of(input, aten._group_norm(input, num_groups, weight, bias, eps))
