"""The update of the Adam optimizers."""

from __future__ import annotations

import math

import numpy as np

from rushlight._backends.reference import store, widened
from rushlight._core import strides
from rushlight._operators.declare import FLOATS, Array, Layout, NativeCall, Tag, primitive, require


def _adam_rule(self: Layout, grad: Layout, exp_avg: Layout, exp_avg_sq: Layout) -> None:
    require(FLOATS, self, grad, exp_avg, exp_avg_sq)
    if not self.shape == grad.shape == exp_avg.shape == exp_avg_sq.shape:
        shapes = ", ".join(str(list(each.shape)) for each in (self, grad, exp_avg, exp_avg_sq))
        raise RuntimeError(f"expected a parameter, gradient and averages of one shape, but got {shapes}")


def _native_adam(self: Layout, grad: Layout, exp_avg: Layout, exp_avg_sq: Layout) -> NativeCall:
    order, flat = strides.memory_order(self.shape, [self.strides])[::-1], (self.numel,)
    call = (
        NativeCall("adam", self.dtype)
        .write("self", self.permuted(order), flat)
        .read("grad", grad.permuted(order), flat)
    )
    call.write("exp_avg", exp_avg.permuted(order), flat).write("exp_avg_sq", exp_avg_sq.permuted(order), flat)
    return call.number("step", "lr", "beta1", "beta2", "weight_decay", "eps")


@primitive(
    "_adamw_step_(Tensor(a!) self, Tensor grad, Tensor(b!) exp_avg, Tensor(c!) exp_avg_sq, float step, float lr, "
    "float beta1, float beta2, float weight_decay, float eps) -> ()",
    rule=_adam_rule,
    native=_native_adam,
    tags=[Tag.pointwise],
)
def adamw_step(
    self: Array,
    grad: Array,
    exp_avg: Array,
    exp_avg_sq: Array,
    step: float,
    lr: float,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
) -> None:
    """Update a parameter and its two moving averages. `step` counts from 1."""
    mean = widened(exp_avg) + (grad - widened(exp_avg)) * (1 - beta1)
    mean_square = widened(exp_avg_sq) * beta2 + (1 - beta2) * grad * grad
    change = lr / (1 - beta1**step) * mean / (np.sqrt(mean_square) / math.sqrt(1 - beta2**step) + eps)
    store(self, widened(self) * (1 - lr * weight_decay) - change)
    store(exp_avg, mean)
    store(exp_avg_sq, mean_square)
