"""The layers of a transformer."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.aten import linear, scaled_dot_product_attention

__all__ = ["dropout", "layer_norm", "linear", "scaled_dot_product_attention"]


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """If `training`, zero each element with probability `p` and scale the others by 1 / (1 - p)."""
    if not 0 <= p <= 1:
        raise ValueError(f"dropout(): the probability has to be between 0 and 1, but got {p}")
    return aten.dropout_(input, p, training) if inplace else aten.dropout(input, p, training)


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Bring the last dimensions to mean 0 and variance 1, then scale by `weight` and shift by `bias`."""
    return aten.layer_norm(input, normalized_shape, weight, bias, eps)
