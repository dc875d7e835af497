"""Distances between vectors, and the losses that rank by a margin."""

from __future__ import annotations

import functools
from collections.abc import Callable

from rushlight._core.promotion import common_type
from rushlight._core.shapes import broadcast
from rushlight._operators import aten
from rushlight._operators.declare import Tensor, composite, in_float32
from rushlight._operators.nn.cross_entropy import reduced


def _check_ranks(name: str, *tensors: Tensor) -> None:
    ranks = [each.ndim for each in tensors]
    if len(set(ranks)) > 1:
        raise RuntimeError(f"{name}(): expected tensors with the same number of dimensions, but got {ranks}")


@composite("pairwise_distance(Tensor x1, Tensor x2, float p=2, float eps=1e-06, bool keepdim=False) -> Tensor")
@in_float32
def pairwise_distance(x1: Tensor, x2: Tensor, p: float, eps: float, keepdim: bool) -> Tensor:
    """The `p`-norm of `x1 - x2 + eps` along the last dimension."""
    return aten.linalg_vector_norm(x1 - x2 + eps, p, -1, keepdim)


@composite("cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor", dims="dim")
@in_float32
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int, eps: float) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A length below `eps` counts as `eps`."""
    common, shape = common_type([x1._layout_, x2._layout_]), broadcast(x1.shape, x2.shape)
    if not common.is_floating_point:
        raise RuntimeError(f"cosine_similarity(): expected a floating-point tensor, but got {x1.dtype} and {x2.dtype}")
    if not eps >= 0:
        raise RuntimeError(f"cosine_similarity(): expected eps >= 0, but got {eps}")

    def direction(vectors: Tensor) -> Tensor:
        vectors = vectors.to(common).expand(shape)
        return vectors / aten._floored_spread(aten.linalg_vector_norm(vectors, 2, dim, True), eps)

    return (direction(x1) * direction(x2)).sum(dim)


@composite(
    "cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int reduction=Mean) "
    "-> Tensor",
    autocast="float32",
)
@in_float32
def cosine_embedding_loss(input1: Tensor, input2: Tensor, target: Tensor, margin: float, reduction: int) -> Tensor:
    """1 less the cosine of each pair whose target is 1, and its excess over `margin` for each whose target is -1."""
    dim = target.ndim
    if dim > 1 or not input1.ndim == input2.ndim == dim + 1:
        raise RuntimeError(
            "cosine_embedding_loss(): expected inputs [N, D] with a target [N], or inputs [D] with a 0-d target, "
            f"but got {list(input1.shape)}, {list(input2.shape)} and {list(target.shape)}"
        )
    first, second = ((each * each).sum(dim) + 1e-12 for each in (input1, input2))
    cosines = (input1 * input2).sum(dim) / (first * second).sqrt()
    apart = aten.where(target == -1, (cosines - margin).clamp_min(0), 0)
    return reduced(aten.where(target == 1, 1 - cosines, apart), reduction)


@composite(
    "margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int reduction=Mean) -> Tensor",
    autocast="float32",
)
@in_float32
def margin_ranking_loss(input1: Tensor, input2: Tensor, target: Tensor, margin: float, reduction: int) -> Tensor:
    """How far `input1` falls short of leading `input2` by `margin`, or of trailing it where the target is -1."""
    _check_ranks("margin_ranking_loss", input1, input2, target)
    return reduced((-target * (input1 - input2) + margin).clamp_min(0), reduction)


@composite(
    "triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1.0, float p=2, "
    "float eps=1e-06, bool swap=False, int reduction=Mean) -> Tensor",
    autocast="float32",
)
@in_float32
def triplet_margin_loss(
    anchor: Tensor, positive: Tensor, negative: Tensor, margin: float, p: float, eps: float, swap: bool, reduction: int
) -> Tensor:
    """How far `negative` falls short of being `margin` further from `anchor` than `positive` is.

    With `swap`, the distance of `negative` is to the nearer of the other two.
    """
    distance = functools.partial(aten.pairwise_distance, p=p, eps=eps)
    return reduced(triplet_shortfalls(distance, anchor, positive, negative, margin, swap), reduction)


def triplet_shortfalls(
    distance: Callable[[Tensor, Tensor], Tensor],
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float,
    swap: bool,
) -> Tensor:
    _check_ranks("triplet_margin_loss", anchor, positive, negative)
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = far.minimum(distance(positive, negative))
    return (margin + near - far).clamp_min(0)
