"""Fully connected layers."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn import init
from rushlight.nn.modules._layer import Layer, add_parameters, reset_by_fan_in
from rushlight.nn.modules.lazy import LazyModuleMixin
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import Parameter, is_lazy


class Identity(Module):
    """Returns its input, and ignores whatever it is constructed with."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        return input


class _Affine(Layer):
    weight: Parameter
    bias: Parameter | None

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, bias={self.bias is not None}"


class Linear(_Affine):
    """`input @ weight.T + bias`.

    - `in_features`, `out_features`: the last size of the input and of the result. Other dimensions are kept.
    - `bias`: whether there is one.
    """

    _printed = ("in_features", "out_features")

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        add_parameters(self, (out_features, in_features), device, dtype, weight=True)
        add_parameters(self, (out_features,), device, dtype, bias=bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if not is_lazy(self.weight):
            reset_by_fan_in(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)


class NonDynamicallyQuantizableLinear(Linear):
    """A `Linear`, under the name that it has as the last layer of `MultiheadAttention`."""


class LazyLinear(LazyModuleMixin, Linear):
    """A `Linear` that takes `in_features` from its first input."""

    cls_to_become = Linear

    def __init__(self, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None) -> None:
        super().__init__(0, 0, False)
        self.out_features = out_features
        self._defer(device, dtype, weight=True, bias=bias)

    def initialize_parameters(self, input: Tensor) -> None:
        self._materialize(weight=(self.out_features, input.size(-1)), bias=(self.out_features,))
        self.in_features = self.weight.size(1)


class Bilinear(_Affine):
    """For each output feature `k`, `input1 @ weight[k] @ input2 + bias[k]`."""

    _printed = ("in1_features", "in2_features", "out_features")

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if in1_features <= 0:
            raise ValueError(f"Bilinear(): expected in1_features > 0, but got {in1_features}")
        self.in1_features, self.in2_features, self.out_features = in1_features, in2_features, out_features
        add_parameters(self, (out_features, in1_features, in2_features), device, dtype, weight=True)
        add_parameters(self, (out_features,), device, dtype, bias=bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self.in1_features)
        init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            init.uniform_(self.bias, -bound, bound)

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)
