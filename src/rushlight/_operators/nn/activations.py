"""The common activation functions. Each has a backward operator, so that its gradient is one pass."""

from __future__ import annotations

import math

import numpy as np

from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, REALS, Array, Promotion, Tensor, Values, pointwise


@pointwise(
    "relu(Tensor self) -> Tensor",
    scalar="self < 0 ? 0 : self",
    derivative={"self": lambda grad, result: aten.threshold_backward(grad, result, 0)},
    single_step=True,
    dtypes=REALS,
)
def relu(self: Array) -> Values:
    """Zero in place of what is negative."""
    return np.where(self < 0, 0, self)


@pointwise(
    "threshold_backward(Tensor grad_output, Tensor self, Scalar threshold) -> Tensor",
    scalar="self <= threshold ? 0 : grad_output",
    derivative={
        "grad_output": lambda grad, self, threshold: aten.threshold_backward(grad, self, threshold),
        "self": lambda grad: aten.zeros_like(grad),
    },
    dtypes=REALS,
)
def threshold_backward(grad_output: Array, self: Array, threshold: Array) -> Values:
    """The gradient where the input is above the threshold, and zero elsewhere."""
    return np.where(self <= threshold, 0, grad_output)


@pointwise(
    "tanh(Tensor self) -> Tensor",
    scalar="tanh(self)",
    derivative={"self": lambda grad, result: aten._tanh_backward(grad, result)},
    single_step=True,
    promotion=Promotion.TO_FLOAT,
)
def tanh(self: Array) -> Values:
    """The hyperbolic tangent."""
    return np.tanh(self)


@pointwise(
    "_tanh_backward(Tensor grad_output, Tensor output) -> Tensor",
    scalar="grad_output * (1 - output * output)",
    derivative={
        "grad_output": lambda grad, output: aten._tanh_backward(grad, output),
        "output": lambda grad, grad_output, output: grad * (-2 * output * grad_output),
    },
)
def tanh_backward(grad_output: Array, output: Array) -> Values:
    """The gradient of `tanh`, from its result."""
    return grad_output * (1 - output * output)


@pointwise(
    "sigmoid(Tensor self) -> Tensor",
    scalar="1 / (1 + exp(-self))",
    derivative={"self": lambda grad, result: aten._sigmoid_backward(grad, result)},
    single_step=True,
    promotion=Promotion.TO_FLOAT,
)
def sigmoid(self: Array) -> Values:
    """The logistic function, `1 / (1 + exp(-input))`."""
    return 1 / (1 + np.exp(-self))


@pointwise(
    "_sigmoid_backward(Tensor grad_output, Tensor output) -> Tensor",
    scalar="grad_output * (1 - output) * output",
    derivative={
        "grad_output": lambda grad, output: aten._sigmoid_backward(grad, output),
        "output": lambda grad, grad_output, output: grad * (grad_output * (1 - 2 * output)),
    },
)
def sigmoid_backward(grad_output: Array, output: Array) -> Values:
    """The gradient of `sigmoid`, from its result."""
    return grad_output * (1 - output) * output


@pointwise(
    "erf(Tensor self) -> Tensor",
    scalar="erf(self)",
    derivative={"self": lambda grad, self: grad * (2 / math.sqrt(math.pi) * (-self.square()).exp())},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def erf(self: Array) -> Values:
    """The error function."""
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(self), self.dtype)  # NumPy has none


# GELU is x times a smooth step: the normal distribution's CDF, or a tanh of this cubic that is close to it.
_ROOT_HALF, _BELL_HEIGHT = math.sqrt(0.5), 1 / math.sqrt(2 * math.pi)
_LINEAR = math.sqrt(2 / math.pi)
_CUBIC = 0.044715 * _LINEAR
_CDF = f"0.5 * (1 + erf({_ROOT_HALF} * self))"
_TANH = f"tanh(self * ({_LINEAR} + {_CUBIC} * self * self))"
_SLOPE = f"({_LINEAR} + {3 * _CUBIC} * self * self)"


def _check_approximation(approximate: str) -> None:
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f"expected approximate to be 'none' or 'tanh', but got {approximate!r}")


@pointwise(
    "gelu(Tensor self, *, str approximate='none') -> Tensor",
    scalar={"none": f"self * ({_CDF})", "tanh": f"0.5 * self * (1 + {_TANH})"},
    derivative={"self": lambda grad, self, approximate: aten.gelu_backward(grad, self, approximate=approximate)},
    single_step=True,
    dtypes=FLOATS,
    check=_check_approximation,
    expose="",
)
def gelu(self: Array, approximate: str) -> Values:
    """The Gaussian error linear unit, exactly or with `approximate="tanh"`."""
    step = erf(_ROOT_HALF * self) if approximate == "none" else np.tanh(self * (_LINEAR + _CUBIC * self * self))
    return 0.5 * self * (1 + step)


def _gelu_curvature(x: Tensor, approximate: str) -> Tensor:
    if approximate == "none":
        return _BELL_HEIGHT * (-0.5 * x * x).exp() * (2 - x * x)
    step, slope = (x * (_LINEAR + _CUBIC * x * x)).tanh(), _LINEAR + 3 * _CUBIC * x * x
    return (1 - step * step) * (slope + x * (3 * _CUBIC * x - step * slope * slope))


@pointwise(
    "gelu_backward(Tensor grad_output, Tensor self, *, str approximate='none') -> Tensor",
    scalar={
        "none": f"grad_output * ({_CDF} + {_BELL_HEIGHT} * self * exp(-0.5 * self * self))",
        "tanh": f"0.5 * grad_output * (1 + {_TANH}) * (1 + self * (1 - {_TANH}) * {_SLOPE})",
    },
    derivative={
        "grad_output": lambda grad, self, approximate: aten.gelu_backward(grad, self, approximate=approximate),
        "self": lambda grad, grad_output, self, approximate: grad * grad_output * _gelu_curvature(self, approximate),
    },
    dtypes=FLOATS,
    check=_check_approximation,
)
def gelu_backward(grad_output: Array, self: Array, approximate: str) -> Values:
    """The gradient of `gelu`."""
    if approximate == "none":
        return grad_output * (0.5 * (1 + erf(_ROOT_HALF * self)) + _BELL_HEIGHT * self * np.exp(-0.5 * self * self))
    step = np.tanh(self * (_LINEAR + _CUBIC * self * self))
    return 0.5 * grad_output * (1 + step) * (1 + self * (1 - step) * (_LINEAR + 3 * _CUBIC * self * self))
