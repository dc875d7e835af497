"""Activations made of straight pieces. Each has a backward operator, so that its gradient is one pass."""

from __future__ import annotations

import numpy as np

from rushlight._core.limits import finfo
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, REALS, Array, Tag, Tensor, Values, composite, pointwise
from rushlight._operators.declare.forms import no_gradient


@pointwise(
    "threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor",
    scalar="self <= threshold ? value : self",
    derivative={"self": lambda grad, self, threshold: aten.threshold_backward(grad, self, threshold)},
    dtypes=REALS,
    expose="function",
    single_step=True,
)
def threshold(self: Array, threshold: Array, value: Array) -> Values:
    """`value` in place of what is not above `threshold`."""
    return np.where(self <= threshold, value, self)


@pointwise(
    "leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor",
    scalar="self > 0 ? self : self * negative_slope",
    derivative={"self": lambda grad, self, negative_slope: aten._leaky_relu_backward(grad, self, negative_slope)},
    dtypes=FLOATS,
    expose="",
    single_step=True,
)
def leaky_relu(self: Array, negative_slope: Array) -> Values:
    """What is negative is scaled by `negative_slope`."""
    return leaky_relu_backward(self, self, negative_slope)


@pointwise(
    "_leaky_relu_backward.Tensor(Tensor grad_output, Tensor self, Tensor slope) -> Tensor",
    scalar="self > 0 ? grad_output : grad_output * slope",
    numbers={"Scalar": "slope"},
    derivative={
        "grad_output": lambda grad, self, slope: aten._leaky_relu_backward(grad, self, slope),
        "self": no_gradient,
        "slope": lambda grad, grad_output, self: (grad * grad_output).masked_fill(self > 0, 0),
    },
    dtypes=FLOATS,
)
def leaky_relu_backward(grad_output: Array, self: Array, slope: Array) -> Values:
    """The gradient of `leaky_relu`, and of `prelu` for its input."""
    return np.where(self > 0, grad_output, grad_output * slope)


@pointwise(
    "_prelu_kernel(Tensor self, Tensor weight) -> Tensor",
    scalar="self > 0 ? self : self * weight",
    derivative={
        "self": lambda grad, self, weight: aten._leaky_relu_backward(grad, self, weight),
        "weight": lambda grad, self: (grad * self).masked_fill(self > 0, 0),
    },
    dtypes=FLOATS,
)
def prelu_kernel(self: Array, weight: Array) -> Values:
    """`prelu` with a weight that broadcasts."""
    return leaky_relu(self, weight)


@composite("prelu(Tensor self, Tensor weight) -> Tensor", autocast="lower")
def prelu(self: Tensor, weight: Tensor) -> Tensor:
    """What is negative is scaled by `weight`, which has one element, or one for each channel (dimension 1)."""
    channels = self.size(1) if self.ndim > 1 else 1
    if weight.dtype is not self.dtype:
        raise RuntimeError(f"prelu(): expected a weight of the input's dtype, {self.dtype}, but got {weight.dtype}")
    if weight.shape not in ((), (1,), (channels,)):
        raise RuntimeError(
            f"prelu(): expected one weight, or one for each of {channels} channels, but got shape {list(weight.shape)}"
        )
    return aten._prelu_kernel(self, weight.reshape((weight.numel(), *[1] * (self.ndim - 2)) if self.ndim else ()))


_RAISED = "(self < min_val ? min_val : self)"


@pointwise(
    "hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor",
    scalar=f"min_val != min_val ? min_val : ({_RAISED} <= max_val) | (self != self) ? {_RAISED} : max_val",
    derivative={"self": lambda grad, self, arguments: aten.hardtanh_backward(grad, self, *arguments)},
    dtypes=REALS,
    expose="",
    single_step=True,
)
def hardtanh(self: Array, min_val: Array, max_val: Array) -> Values:
    """The input, kept between `min_val` and `max_val`. Unlike `clamp`, it has no gradient at the bounds."""
    return np.minimum(np.maximum(self, min_val), max_val)


@pointwise(
    "hardtanh_backward(Tensor grad_output, Tensor self, Scalar min_val, Scalar max_val) -> Tensor",
    scalar="(self > min_val) & (self < max_val) ? grad_output : 0",
    derivative={
        "grad_output": lambda grad, self, arguments: aten.hardtanh_backward(grad, self, *arguments),
        "self": no_gradient,
    },
    dtypes=FLOATS,
)
def hardtanh_backward(grad_output: Array, self: Array, min_val: Array, max_val: Array) -> Values:
    """The gradient where the input is strictly between the bounds, and zero elsewhere."""
    return np.where((self > min_val) & (self < max_val), grad_output, 0)


@composite("relu6(Tensor self) -> Tensor", tags=[Tag.pointwise], inplace=True, expose="")
def relu6(self: Tensor) -> Tensor:
    """The input, kept between 0 and 6."""
    return aten.hardtanh(self, 0, 6)


_RAMP = "(self <= -3 ? 0 : self >= 3 ? 1 : (self + 3) / 6)"


@pointwise(
    "hardsigmoid(Tensor self) -> Tensor",
    scalar=_RAMP,
    derivative={"self": lambda grad, self: aten.hardsigmoid_backward(grad, self)},
    dtypes=FLOATS,
    expose="",
    single_step=True,
)
def hardsigmoid(self: Array) -> Values:
    """A ramp from 0 to 1, between -3 and 3."""
    return np.clip(self + 3, 0, 6) / 6


@pointwise(
    "hardsigmoid_backward(Tensor grad_output, Tensor self) -> Tensor",
    scalar="fabs(self) < 3 ? grad_output / 6 : 0",
    derivative={"grad_output": lambda grad, self: aten.hardsigmoid_backward(grad, self), "self": no_gradient},
    dtypes=FLOATS,
)
def hardsigmoid_backward(grad_output: Array, self: Array) -> Values:
    """The gradient of `hardsigmoid`."""
    return np.where(np.abs(self) < 3, grad_output / 6, 0)


@pointwise(
    "hardswish(Tensor self) -> Tensor",
    scalar=f"self * {_RAMP}",
    derivative={"self": lambda grad, self: aten.hardswish_backward(grad, self)},
    dtypes=FLOATS,
    expose="",
    single_step=True,
)
def hardswish(self: Array) -> Values:
    """`input * hardsigmoid(input)`."""
    return self * hardsigmoid(self)


@pointwise(
    "hardswish_backward(Tensor grad_output, Tensor self) -> Tensor",
    scalar="self <= -3 ? 0 : self >= 3 ? grad_output : grad_output * (self / 3 + 0.5)",
    derivative={
        "grad_output": lambda grad, self: aten.hardswish_backward(grad, self),
        "self": lambda grad, grad_output, self: aten.hardsigmoid_backward(2 * grad * grad_output, self),
    },
    dtypes=FLOATS,
)
def hardswish_backward(grad_output: Array, self: Array) -> Values:
    """The gradient of `hardswish`."""
    return np.where(self <= -3, 0, grad_output * np.where(self >= 3, 1, self / 3 + 0.5))


def _outside(grad: Tensor, self: Tensor, lambd: float) -> Tensor:
    return aten.hardshrink_backward(grad, self, lambd)


@pointwise(
    "hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor",
    scalar="fabs(self) <= lambd ? 0 : self",
    derivative={"self": _outside},
    dtypes=FLOATS,
    inplace=False,
)
def hardshrink(self: Array, lambd: Array) -> Values:
    """Zero in place of what is within `lambd` of it."""
    return np.where(np.abs(self) <= lambd, 0, self)


@pointwise(
    "hardshrink_backward(Tensor grad_out, Tensor self, Scalar lambd) -> Tensor",
    scalar="fabs(self) > lambd ? grad_out : 0",
    derivative={"grad_out": _outside, "self": no_gradient},
    dtypes=FLOATS,
)
def hardshrink_backward(grad_out: Array, self: Array, lambd: Array) -> Values:
    """The gradient of `hardshrink` and of `softshrink`."""
    return np.where(np.abs(self) > lambd, grad_out, 0)


@pointwise(
    "_softshrink(Tensor self, Scalar lambd) -> Tensor",
    scalar="fabs(self) <= lambd ? 0 : self - copysign(lambd, self)",
    derivative={"self": _outside},
    dtypes=FLOATS,
)
def _softshrink(self: Array, lambd: Array) -> Values:
    """`softshrink` for a `lambd` that has been checked."""
    return np.where(np.abs(self) <= lambd, 0, self - np.copysign(lambd, self))


@composite("softshrink(Tensor self, Scalar lambd=0.5) -> Tensor", tags=[Tag.pointwise], out=True, expose="")
def softshrink(self: Tensor, lambd: float) -> Tensor:
    """The input moved towards zero by `lambd`, but not past it."""
    if self.is_floating_point() and not 0 <= lambd.real <= finfo(self.dtype).max:
        raise RuntimeError(f"softshrink(): expected lambd between 0 and the largest {self.dtype}, but got {lambd}")
    return aten._softshrink(self, lambd)
