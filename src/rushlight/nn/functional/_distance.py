"""Distances and products between vectors, and the losses that rank by a margin."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rushlight._core.subclasses import as_user_code
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.aten import bilinear, cosine_similarity, pairwise_distance, pdist
from rushlight._operators.nn.cross_entropy import reduced
from rushlight._operators.nn.distances import triplet_shortfalls
from rushlight.nn.functional._reduction import reduction_code

__all__ = [
    "bilinear",
    "cosine_embedding_loss",
    "cosine_similarity",
    "hinge_embedding_loss",
    "margin_ranking_loss",
    "multi_margin_loss",
    "pairwise_distance",
    "pdist",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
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


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_loss` with any distance, by default `pairwise_distance`."""
    code = reduction_code(reduction)
    if margin <= 0:
        raise ValueError(f"triplet_margin_with_distance_loss(): expected margin > 0, but got {margin}")
    if distance_function is None:
        return aten.triplet_margin_loss(anchor, positive, negative, margin, swap=swap, reduction=code)
    return reduced(
        triplet_shortfalls(partial(as_user_code, distance_function), anchor, positive, negative, margin, swap), code
    )


def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Each distance whose target is 1, and how far each whose target is -1 falls short of `margin`."""
    return aten.hinge_embedding_loss(input, target, margin, reduction_code(reduction, size_average, reduce))


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far the target's score falls short of leading each other by `margin`, to the power `p`, over the classes."""
    if p not in (1, 2):
        raise ValueError(f"multi_margin_loss(): expected p to be 1 or 2, but got {p}")
    if weight is not None and weight.ndim != 1:
        raise ValueError(f"multi_margin_loss(): expected a vector of weights, but got shape {list(weight.shape)}")
    return aten.multi_margin_loss(input, target, p, margin, weight, reduction_code(reduction, size_average, reduce))
