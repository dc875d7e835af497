"""Losses."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.nn.functional._reduction import reduction_code

__all__ = ["cross_entropy", "nll_loss"]


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross-entropy of logits [N, C, ...] with class indices [N, ...], or with probabilities [N, C, ...]."""
    return aten.cross_entropy_loss(
        input, target, weight, reduction_code(reduction, size_average, reduce), ignore_index, label_smoothing
    )


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The negative log-likelihood of class indices [N, ...], from log-probabilities [N, C, ...]."""
    return aten.nll_loss_nd(input, target, weight, reduction_code(reduction, size_average, reduce), ignore_index)
