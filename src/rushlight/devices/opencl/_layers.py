"""What training needs beyond the other families. Normalisation, attention and losses decompose into those."""

from __future__ import annotations

import math

from rushlight.devices.opencl._elementwise import evaluate
from rushlight.devices.opencl._kernels import Kernels, aten
from rushlight.devices.opencl._operands import Declined, Operand, real_type, replaced
from rushlight.devices.opencl._reductions import as_rows, extreme, total

kernels = Kernels()


def _normalise(self: Operand, dim: int, result: Operand, expression: str) -> None:
    """Write an expression in each element, its row's `peak`, its `power` exp(self - peak), and the row's `sum`."""
    self, result, real = self.at_least_1d(), result.at_least_1d(), real_type(self.dtype)
    if not self.numel:
        return
    one_each = replaced(self.shape, dim % len(self.shape), 1)
    peaks, powers, sums = self.new(one_each, real), self.new(self.shape, real), self.new(one_each, real)
    extreme(as_rows(self, dim), ">", peaks)
    evaluate(real, (powers, "exp(self - peak)"), self=self, peak=peaks)
    total(as_rows(powers, dim), sums, real)
    evaluate(real, (result, expression), self=self, peak=peaks, power=powers, sum=sums)


@kernels(aten._softmax.default)
def softmax(self: Operand, dim: int, result: Operand) -> None:
    _normalise(self, dim, result, "power / sum")


@kernels(aten._log_softmax.default)
def log_softmax(self: Operand, dim: int, result: Operand) -> None:
    _normalise(self, dim, result, "self - peak - log(sum)")


@kernels(aten._adamw_step_.default)
def adamw_step_(
    self: Operand,
    grad: Operand,
    exp_avg: Operand,
    exp_avg_sq: Operand,
    step: float,
    lr: float,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
) -> None:
    if not (step > 0 and 0 <= beta1 < 1 and 0 <= beta2 < 1):
        raise Declined
    mean, square = "(mean + (grad - mean) * news1)", "(square * beta2 + news2 * grad * grad)"
    evaluate(
        real_type(self.dtype),
        (self, f"self * decay - rate * {mean} / (sqrt({square}) / correction + eps)"),
        (exp_avg, mean),
        (exp_avg_sq, square),
        self=self,
        grad=grad,
        mean=exp_avg,
        square=exp_avg_sq,
        news1=1 - beta1,
        news2=1 - beta2,
        beta2=beta2,
        decay=1 - lr * weight_decay,
        rate=lr / (1 - beta1**step),
        correction=math.sqrt(1 - beta2**step),
        eps=eps,
    )
