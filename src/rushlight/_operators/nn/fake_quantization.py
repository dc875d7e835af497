"""Rounding to the values that a quantized tensor could hold, with a gradient as if there were no rounding."""

from __future__ import annotations

from typing import Any

from rushlight._core.shapes import replaced, wrap_dim
from rushlight._dispatch.precision import widened
from rushlight._operators import aten
from rushlight._operators.declare import Tensor, composite

_RANGE = "int quant_min, int quant_max"


def _levels(self: Tensor, scale: Any, zero_point: Any) -> Tensor:
    steps: Tensor = widened(self) * (1 / scale)
    if isinstance(zero_point, Tensor) and zero_point.is_floating_point():
        return (steps + zero_point).round()
    return steps.round().add(zero_point)


def _within_range(grad: Tensor, self: Tensor, scale: Any, zero_point: Any, quant_min: int, quant_max: int) -> Tensor:
    levels = _levels(self.detach(), scale, zero_point)
    return aten.where((levels >= quant_min) & (levels <= quant_max), grad, 0)


@composite(
    f"fake_quantize_per_tensor_affine.tensor_qparams(Tensor self, Tensor scale, Tensor zero_point, {_RANGE}) -> Tensor",
    f"fake_quantize_per_tensor_affine(Tensor self, float scale, int zero_point, {_RANGE}) -> Tensor",
    derivative={"self": _within_range, "scale": None, "zero_point": None},
    expose="function",
)
def fake_quantize_per_tensor_affine(
    self: Tensor, scale: Any, zero_point: Any, quant_min: int, quant_max: int
) -> Tensor:
    """The nearest `(level - zero_point) * scale` for a whole level in the range. Outside it the gradient is zero."""
    if quant_min > quant_max or not self.is_floating_point():
        raise RuntimeError(
            f"fake_quantize(): expected floating-point values and quant_min <= quant_max, "
            f"but got {self.dtype}, {quant_min} and {quant_max}"
        )
    if not isinstance(scale, Tensor) and not (scale and quant_min <= zero_point <= quant_max):
        raise RuntimeError(
            f"fake_quantize(): expected a scale other than 0, and a zero point from {quant_min} to {quant_max}, "
            f"but got {scale} and {zero_point}"
        )
    values: Tensor = (_levels(self, scale, zero_point).clamp(quant_min, quant_max) - zero_point) * scale
    return values.to(self.dtype).reshape(self.shape)


@composite(
    f"fake_quantize_per_channel_affine(Tensor self, Tensor scale, Tensor zero_point, int axis, {_RANGE}) -> Tensor",
    expose="function",
    dims="axis",
)
def fake_quantize_per_channel_affine(
    self: Tensor, scale: Tensor, zero_point: Tensor, axis: int, *levels: int
) -> Tensor:
    """`fake_quantize_per_tensor_affine`, with a scale and a zero point for each slice along `axis`."""
    shape = replaced((1,) * self.ndim, wrap_dim(axis, self.ndim), self.size(axis))
    return aten.fake_quantize_per_tensor_affine(self, scale.view(shape), zero_point.view(shape), *levels)
