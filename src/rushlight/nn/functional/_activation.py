"""Activation functions."""

from __future__ import annotations

from rushlight._core.dtypes import dtype
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.aten import gelu, relu_, sigmoid, tanh

__all__ = ["gelu", "log_softmax", "relu", "relu_", "sigmoid", "softmax", "tanh"]


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Zero in place of what is negative."""
    return aten.relu_(input) if inplace else aten.relu(input)


def _dim_or_guess(input: Tensor, dim: int | None) -> int:
    """With no `dim`, PyTorch takes the one that would hold the channels."""
    return int(input.ndim not in (0, 1, 3)) if dim is None else dim


def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None) -> Tensor:
    """Exponentials scaled to sum to 1 along `dim`."""
    return aten.softmax(input, _dim_or_guess(input, dim), dtype)


def log_softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return aten.log_softmax(input, _dim_or_guess(input, dim), dtype)
