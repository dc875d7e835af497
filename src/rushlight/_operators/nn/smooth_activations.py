"""Activations made of exponentials. Each has a backward operator, so that its gradient is one pass."""

from __future__ import annotations

import numpy as np

from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, INEXACT, Array, Tag, Tensor, Values, composite, pointwise
from rushlight._operators.nn.activations import sigmoid

_SIGMOID = "(1 / (1 + exp(-self)))"


@pointwise(
    "elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor",
    scalar="self > 0 ? self * scale : expm1(self * input_scale) * (alpha * scale)",
    derivative={"self": lambda grad, self, arguments: aten._elu_backward(grad, self, *arguments)},
    dtypes=FLOATS,
    expose="",
    single_step=True,
)
def elu(self: Array, alpha: Array, scale: Array, input_scale: Array) -> Values:
    """`alpha * expm1(input * input_scale)` in place of what is negative, and then all scaled by `scale`."""
    return np.where(self > 0, self * scale, np.expm1(self * input_scale) * (alpha * scale))


@pointwise(
    "_elu_backward(Tensor grad_output, Tensor self, Scalar alpha, Scalar scale, Scalar input_scale) -> Tensor",
    scalar="grad_output * scale * (self > 0 ? 1 : exp(self * input_scale) * (alpha * input_scale))",
    derivative={
        "grad_output": lambda grad, self, arguments: aten._elu_backward(grad, self, *arguments),
        "self": lambda grad, self, result, input_scale: (grad * result * input_scale).masked_fill(self >= 0, 0),
    },
    dtypes=FLOATS,
)
def elu_backward(grad_output: Array, self: Array, alpha: Array, scale: Array, input_scale: Array) -> Values:
    """The gradient of `elu`."""
    return grad_output * scale * np.where(self > 0, 1, np.exp(self * input_scale) * (alpha * input_scale))


@composite("selu(Tensor self) -> Tensor", tags=[Tag.pointwise], inplace=True, expose="function")
def selu(self: Tensor) -> Tensor:
    """The `elu` that keeps a standard normal input at mean 0 and variance 1."""
    return aten.elu(self, 1.6732632423543772, 1.0507009873554805)


@composite("celu(Tensor self, Scalar alpha=1.0) -> Tensor", tags=[Tag.pointwise], inplace=True, expose="function")
def celu(self: Tensor, alpha: float) -> Tensor:
    """`alpha * expm1(input / alpha)` in place of what is negative, so that the slope is continuous."""
    if not alpha:
        raise RuntimeError("celu(): expected an alpha other than 0")
    return aten.elu(self, alpha, 1, 1 / alpha)


@pointwise(
    "silu(Tensor self) -> Tensor",
    scalar="self / (1 + exp(-self))",
    derivative={"self": lambda grad, self: aten.silu_backward(grad, self)},
    single_step=True,
    dtypes=INEXACT,
    expose="",
)
def silu(self: Array) -> Values:
    """`input * sigmoid(input)`, also called swish."""
    return self / (1 + np.exp(-self))


def _silu_curvature(x: Tensor) -> Tensor:
    step = x.sigmoid()
    return step * (1 - step) * (2 + x * (1 - 2 * step))


@pointwise(
    "silu_backward(Tensor grad_output, Tensor self) -> Tensor",
    scalar=f"grad_output * {_SIGMOID} * (1 + self * (1 - {_SIGMOID}))",
    derivative={
        "grad_output": lambda grad, self: aten.silu_backward(grad, self),
        "self": lambda grad, grad_output, self: grad * grad_output * _silu_curvature(self),
    },
    dtypes=INEXACT,
)
def silu_backward(grad_output: Array, self: Array) -> Values:
    """The gradient of `silu`."""
    step = sigmoid(self)
    return grad_output * step * (1 + self * (1 - step))


# tanh(softplus(x)) is n / (n + 2), where n is exp(x) * (exp(x) + 2). Past 20 it is 1, and n would soon overflow.
_N = "(exp(self) * (exp(self) + 2))"


@pointwise(
    "mish(Tensor self) -> Tensor",
    scalar=f"self > 20 ? self : self * ({_N} / ({_N} + 2))",
    derivative={"self": lambda grad, self: aten.mish_backward(grad, self)},
    dtypes=FLOATS,
    expose="",
    single_step=True,
)
def mish(self: Array) -> Values:
    """`input * tanh(softplus(input))`."""
    return self * np.tanh(np.log1p(np.exp(self)))


def _mish_curvature(x: Tensor) -> Tensor:
    step, inner_slope = aten.softplus(x, 1, 40).tanh(), x.sigmoid()
    return (1 - step * step) * inner_slope * (2 + x * (1 - inner_slope * (1 + 2 * step)))


@pointwise(
    "mish_backward(Tensor grad_output, Tensor self) -> Tensor",
    scalar=f"grad_output * (self == INFINITY ? NAN : self > 20 ? 1 : "
    f"({_N} + 4 * self * exp(self) * (exp(self) + 1) / ({_N} + 2)) / ({_N} + 2))",
    derivative={
        "grad_output": lambda grad, self: aten.mish_backward(grad, self),
        "self": lambda grad, grad_output, self: grad * grad_output * _mish_curvature(self),
    },
    dtypes=FLOATS,
)
def mish_backward(grad_output: Array, self: Array) -> Values:
    """The gradient of `mish`."""
    step = np.tanh(np.log1p(np.exp(self)))
    return grad_output * (step + self * sigmoid(self) * (1 - step * step))


@pointwise(
    "softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor",
    scalar="self * beta > threshold ? self : log1p(exp(self * beta)) / beta",
    derivative={"self": lambda grad, self, arguments: aten.softplus_backward(grad, self, *arguments)},
    dtypes=FLOATS,
    inplace=False,
    expose="",
    single_step=True,
)
def softplus(self: Array, beta: Array, threshold: Array) -> Values:
    """`log1p(exp(beta * input)) / beta`, or the input itself where `beta * input` is above `threshold`."""
    return np.where(self * beta > threshold, self, np.log1p(np.exp(self * beta)) / beta)


def _softplus_curvature(x: Tensor, beta: float, threshold: float) -> Tensor:
    step = (x * beta).sigmoid()
    return (beta * step * (1 - step)).masked_fill(x * beta >= threshold, 0)


@pointwise(
    "softplus_backward(Tensor grad_output, Tensor self, Scalar beta, Scalar threshold) -> Tensor",
    scalar="self * beta > threshold ? grad_output : grad_output / (1 + exp(-self * beta))",
    derivative={
        "grad_output": lambda grad, self, arguments: aten.softplus_backward(grad, self, *arguments),
        "self": lambda grad, grad_output, self, arguments: grad * grad_output * _softplus_curvature(self, *arguments),
    },
    dtypes=FLOATS,
)
def softplus_backward(grad_output: Array, self: Array, beta: Array, threshold: Array) -> Values:
    """The gradient of `softplus`."""
    return np.where(self * beta > threshold, grad_output, gated(grad_output, self * beta))


@pointwise(
    "log_sigmoid(Tensor self) -> Tensor",
    scalar="(self < 0 ? self : 0) - log1p(exp(-fabs(self)))",
    derivative={"self": lambda grad, self: aten._log_sigmoid_backward(grad, self)},
    dtypes=FLOATS,
    keeps_order=False,
    inplace=False,
    expose="",
    single_step=True,
)
def log_sigmoid(self: Array) -> Values:
    """The logarithm of `sigmoid`, without its underflow."""
    return np.minimum(self, 0) - np.log1p(np.exp(-np.abs(self)))


@pointwise(
    "_log_sigmoid_backward(Tensor grad_output, Tensor self) -> Tensor",
    scalar="grad_output / (1 + exp(self))",
    derivative={
        "grad_output": lambda grad, self: aten._log_sigmoid_backward(grad, self),
        "self": lambda grad, self, result: -aten._gated(grad * result, self),
    },
    dtypes=FLOATS,
)
def log_sigmoid_backward(grad_output: Array, self: Array) -> Values:
    """The gradient of `log_sigmoid`."""
    return gated(grad_output, -self)


@pointwise(
    "_gated(Tensor self, Tensor gate) -> Tensor",
    scalar="self / (1 + exp(-gate))",
    derivative={
        "self": lambda grad, gate: aten._gated(grad, gate),
        "gate": lambda grad, self, gate: aten._sigmoid_backward(grad * self, gate.sigmoid()),
    },
    dtypes=FLOATS,
    node="GluBackward0",
)
def gated(self: Array, gate: Array) -> Values:
    """`input * sigmoid(gate)`."""
    return self / (1 + np.exp(-gate))


@composite("glu(Tensor self, int dim=-1) -> Tensor", out=True, expose="", dims="dim")
def glu(self: Tensor, dim: int) -> Tensor:
    """The gated linear unit: the first half along `dim`, times the `sigmoid` of the second."""
    if not self.ndim or self.size(dim) % 2:
        raise RuntimeError(f"glu(): expected an even size at dimension {dim}, but got shape {list(self.shape)}")
    return aten._gated(*self.chunk(2, dim))
