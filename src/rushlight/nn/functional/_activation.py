"""Activation functions."""

from __future__ import annotations

import warnings

from rushlight._core.dtypes import dtype, uint8
from rushlight._core.tensor import Tensor
from rushlight._dispatch.precision import in_float32
from rushlight._operators import aten
from rushlight._operators.aten import (
    celu_,
    elu_,
    gelu,
    hardshrink,
    leaky_relu_,
    prelu,
    relu_,
    rrelu_,
    selu_,
    sigmoid,
    softplus,
    softshrink,
    tanh,
    threshold_,
)
from rushlight._operators.aten import log_sigmoid as logsigmoid

__all__ = [
    "celu",
    "celu_",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_softmax",
    "logsigmoid",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "rrelu_",
    "selu",
    "selu_",
    "sigmoid",
    "silu",
    "softmax",
    "softmin",
    "softplus",
    "softshrink",
    "softsign",
    "tanh",
    "tanhshrink",
    "threshold",
    "threshold_",
]


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Zero in place of what is negative."""
    return aten.relu_(input) if inplace else aten.relu(input)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """The input, kept between 0 and 6."""
    return aten.hardtanh_(input, 0, 6) if inplace else aten.relu6(input)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """What is negative is scaled by `negative_slope`."""
    return (aten.leaky_relu_ if inplace else aten.leaky_relu)(input, negative_slope)


def rrelu(
    input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False, inplace: bool = False
) -> Tensor:
    """`leaky_relu` with a slope from `lower` to `upper` drawn for each element, or if not `training` their mean."""
    return (aten.rrelu_ if inplace else aten.rrelu)(input, lower, upper, training)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """`value` in place of what is not above `threshold`."""
    return (aten.threshold_ if inplace else aten.threshold)(input, threshold, value)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """The input, kept between `min_val` and `max_val`."""
    if min_val > max_val:
        raise ValueError(f"hardtanh(): expected min_val <= max_val, but got {min_val} and {max_val}")
    if input.dtype is uint8 and min_val <= -1:
        raise RuntimeError(f"hardtanh(): expected no negative bound for {input.dtype}, but got {min_val}")
    return (aten.hardtanh_ if inplace else aten.hardtanh)(input, min_val, max_val)


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """In-place version of `hardtanh`."""
    return hardtanh(input, min_val, max_val, inplace=True)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """A ramp from 0 to 1, between -3 and 3."""
    return aten.hardsigmoid_(input) if inplace else aten.hardsigmoid(input)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * hardsigmoid(input)`."""
    return aten.hardswish_(input) if inplace else aten.hardswish(input)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`alpha * expm1(input)` in place of what is negative."""
    return (aten.elu_ if inplace else aten.elu)(input, alpha)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`alpha * expm1(input / alpha)` in place of what is negative."""
    return (aten.celu_ if inplace else aten.celu)(input, alpha)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """The scaled `elu` that keeps a standard normal input at mean 0 and variance 1."""
    return aten.selu_(input) if inplace else aten.selu(input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * sigmoid(input)`, also called swish."""
    return aten.silu_(input) if inplace else aten.silu(input)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * tanh(softplus(input))`."""
    return aten.mish_(input) if inplace else aten.mish(input)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The gated linear unit: the first half along `dim`, times the `sigmoid` of the second."""
    return aten.glu(input, dim)


@in_float32
def softsign(input: Tensor) -> Tensor:
    """`input / (1 + abs(input))`."""
    return input / (input.abs() + 1)


@in_float32
def tanhshrink(input: Tensor) -> Tensor:
    """`input - tanh(input)`."""
    return input - input.tanh()


def _guess_dim(name: str, input: Tensor, stacklevel: int) -> int:
    """With no `dim`, PyTorch takes the one that would hold the channels."""
    dim = int(input.ndim not in (0, 1, 3))
    warnings.warn(f"{name}(): no dim was given, so {dim} is taken. Pass dim=.", stacklevel=stacklevel)
    return dim


def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None) -> Tensor:
    """Exponentials scaled to sum to 1 along `dim`."""
    return aten.softmax(input, _guess_dim("softmax", input, _stacklevel) if dim is None else dim, dtype)


def softmin(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None) -> Tensor:
    """The `softmax` of the negated input."""
    return aten.softmax(-input, _guess_dim("softmin", input, _stacklevel) if dim is None else dim, dtype)


def log_softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return aten.log_softmax(input, _guess_dim("log_softmax", input, _stacklevel) if dim is None else dim, dtype)


@in_float32
def gumbel_softmax(logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1) -> Tensor:
    """A differentiable stand-in for a one-hot sample, nearer to one as `tau` falls. `eps` has no effect.

    If `hard`, the result is the one-hot sample, with the stand-in's gradient.
    """
    soft = ((logits - logits.new_empty(logits.shape).exponential_().log()) / tau).softmax(dim)
    if not hard:
        return soft
    return aten.zeros_like(soft).scatter_(dim, soft.argmax(dim, keepdim=True), 1) - soft.detach() + soft
