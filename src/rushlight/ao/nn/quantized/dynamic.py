"""Layers that keep their weights in int8, and round their input to int8 at each call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from rushlight import nn
from rushlight._core import dtypes
from rushlight._core.limits import finfo
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.nn.quantized import pack, unpack
from rushlight.autograd.grad_mode import is_grad_enabled, no_grad

__all__ = ["Linear"]

_ELEMENTS_AT_A_TIME = 1 << 20  # A large weight is never held in float32 a second time.


class Linear(nn.Module):
    """`nn.Linear` for inference, with a byte for each weight and a scale for each output. `from_float` makes one."""

    packed_weight: Tensor
    scales: Tensor
    float_bias: Tensor | None

    def __init__(
        self, in_features: int, out_features: int, bias_: bool = True, dtype: dtypes.dtype = dtypes.qint8
    ) -> None:
        super().__init__()
        if dtype is not dtypes.qint8:
            raise NotImplementedError(
                f"expected the dtype qint8, but got {dtype}. For 16-bit weights, call model.to(dtype)."
            )
        self.in_features, self.out_features, self.training = in_features, out_features, False
        self.register_buffer("packed_weight", pack(aten.zeros((out_features, in_features), dtype=dtypes.int8)))
        self.register_buffer("scales", aten.ones((out_features,), dtype=dtypes.float32))
        self.register_buffer("float_bias", aten.zeros((out_features,), dtype=dtypes.float32) if bias_ else None)

    @classmethod
    def from_float(cls, mod: nn.Linear, use_precomputed_fake_quant: bool = False) -> Self:
        """The quantized twin of a linear layer."""
        layer = cls(mod.in_features, mod.out_features)
        layer.set_weight_bias(mod.weight, mod.bias)
        return layer

    @no_grad()
    def set_weight_bias(self, w: Tensor, b: Tensor | None) -> None:
        """Quantize a floating-point weight, and keep a copy of the bias."""
        shape = (self.out_features, self.in_features)
        if w.shape != shape or not w.is_floating_point() or (b is not None and b.shape != shape[:1]):
            raise ValueError(f"expected a floating-point weight of shape {list(shape)} and a bias for each of its rows")
        if w.is_meta:
            raise ValueError("a weight on the meta device has no values to quantize; load the model first")
        parts = [_quantized(rows) for rows in w.split(max(1, _ELEMENTS_AT_A_TIME // max(1, self.in_features)))]
        integers, scales = (aten.cat(each) for each in zip(*parts, strict=True))
        if not scales.isfinite().all():
            raise ValueError("a weight that has infinity or NaN cannot be quantized")
        self.packed_weight, self.scales = pack(integers), scales
        self.float_bias = None if b is None else b.detach().to(dtypes.float32, copy=True)

    def weight(self) -> Tensor:
        """The float32 values that the weights stand for, in a new tensor."""
        return unpack(self.packed_weight, self.out_features, self.in_features) * self.scales.unsqueeze(1)

    def bias(self) -> Tensor | None:
        """The bias, in float32."""
        return self.float_bias

    def forward(self, x: Tensor) -> Tensor:
        if self.training and is_grad_enabled():
            raise RuntimeError(
                "a quantized linear layer cannot be trained. Train the floating-point model and quantize it "
                "afterwards, or to train only the layers after this one, keep it in eval() or under no_grad()."
            )
        buffers: dict[str, Any] = self._buffers  # quicker than three failed searches for an attribute
        return aten._quantized_linear(
            x, buffers["packed_weight"], buffers["scales"], buffers["float_bias"], self.in_features
        )

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """`half()` and its kin would round the scales, and gain nothing."""
        return super()._apply(
            lambda tensor: moved if (moved := fn(tensor)).dtype is tensor.dtype else tensor.to(moved.device), recurse
        )

    def _get_name(self) -> str:
        return "DynamicQuantizedLinear"

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, dtype={dtypes.qint8}"


def _quantized(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each row as integers from -127 to 127, and its scale."""
    rows = rows.to(dtypes.float32)
    largest = rows.abs().amax(1) if rows.size(1) else rows.new_zeros(len(rows))
    scales = (largest / 127).clamp_min(finfo(dtypes.float32).tiny)
    return (rows / scales.unsqueeze(1)).round().to(dtypes.int8), scales
