"""Distances between vectors, and the losses that rank by a margin."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.aten import cosine_similarity, pairwise_distance
from rushlight.nn.functional._reduction import reduction_code

__all__ = [
    "cosine_embedding_loss",
    "cosine_similarity",
    "margin_ranking_loss",
    "pairwise_distance",
    "triplet_margin_loss",
]


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """1 less the cosine of each pair whose target is 1, and its excess over `margin` for each whose target is -1."""
    return aten.cosine_embedding_loss(input1, input2, target, margin, reduction_code(reduction, size_average, reduce))


def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far `input1` falls short of leading `input2` by `margin`, or of trailing it where the target is -1."""
    return aten.margin_ranking_loss(input1, input2, target, margin, reduction_code(reduction, size_average, reduce))


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far `negative` falls short of being `margin` further from `anchor` than `positive` is.

    With `swap`, the distance of `negative` is to the nearer of the other two.
    """
    code = reduction_code(reduction, size_average, reduce)
    if margin <= 0:
        raise ValueError(f"triplet_margin_loss(): expected margin > 0, but got {margin}")
    return aten.triplet_margin_loss(anchor, positive, negative, margin, p, eps, swap, code)
