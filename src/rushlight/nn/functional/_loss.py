"""Losses."""

from __future__ import annotations

import math
from collections.abc import Sequence

from rushlight._api.construction import as_tensor
from rushlight._core.errors import warn
from rushlight._core.promotion import promote_types
from rushlight._core.ragged import shapes_agree
from rushlight._core.shapes import broadcast
from rushlight._core.tensor import Tensor
from rushlight._dispatch.precision import in_float32, loss_in_float32, widened
from rushlight._operators import aten
from rushlight._operators.nn.cross_entropy import MEAN, NONE, SUM, reduced
from rushlight.nn.functional._reduction import reduction_code, reduction_name

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "ctc_loss",
    "gaussian_nll_loss",
    "huber_loss",
    "kl_div",
    "l1_loss",
    "mse_loss",
    "multilabel_margin_loss",
    "multilabel_soft_margin_loss",
    "nll_loss",
    "poisson_nll_loss",
    "smooth_l1_loss",
    "soft_margin_loss",
]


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
    """The cross-entropy of logits [N, C, ...] with class indices [N, ...], or with probabilities [N, C, ...].

    - `weight`: a factor for each class. The mean is then the weighted one.
    - `ignore_index`: a target that adds nothing to the loss, the gradient or the mean's count.
    - `reduction`: "mean", "sum", or "none" for the loss of each target.
    - `label_smoothing`: the share of each target's probability that is spread evenly over the classes.
    """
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


def _check_shape(name: str, role: str, tensor: Tensor, input: Tensor) -> None:
    if not shapes_agree(input.shape, tensor.shape):
        raise ValueError(
            f"{name}(): expected a {role} of the input's shape, {list(input.shape)}, but got {list(tensor.shape)}"
        )


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross-entropy of two-way probabilities. Logarithms stop at -100, so the loss is finite."""
    _check_shape("binary_cross_entropy", "target", target, input)
    return aten.binary_cross_entropy(input, target, weight, reduction_code(reduction, size_average, reduce))


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of the input's `sigmoid`. `pos_weight` scales the term for positive targets."""
    _check_shape("binary_cross_entropy_with_logits", "target", target, input)
    code = reduction_code(reduction, size_average, reduce)
    return aten.binary_cross_entropy_with_logits(input, target, weight, pos_weight, code)


def soft_margin_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    """The logistic loss for targets of 1 and -1: `log(1 + exp(-target * input))`."""
    return aten.soft_margin_loss(input, target, reduction_code(reduction, size_average, reduce))


def multilabel_margin_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    """The hinge loss between a sample's classes, which its row of `target` lists up to a -1, and all the others."""
    return aten.multilabel_margin_loss(input, target, reduction_code(reduction, size_average, reduce))


@in_float32
def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The binary cross-entropy of logits [N, C] with targets of 0 and 1, as the mean over each sample's classes."""
    losses = aten._logistic_loss(input, target)
    return reduced(
        (losses if weight is None else losses * weight).mean(-1), reduction_code(reduction, size_average, reduce)
    )


@loss_in_float32
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """The Kullback-Leibler divergence of log-probabilities from the target's probabilities, or from their logarithms.

    The reduction "batchmean" gives the mean divergence of a sample; "mean" divides by every element.
    """
    if reduction == "mean" and size_average is None and reduce is None:
        warn("kl_div(): 'mean' divides by every element; 'batchmean' gives the divergence")
    if reduction_name(reduction, size_average, reduce) != "batchmean":
        return aten.kl_div(input, target, reduction_code(reduction, size_average, reduce), log_target=log_target)
    total = aten.kl_div(input, target, SUM, log_target=log_target)
    return total / input.size(0) if input.ndim else total


def _paired(name: str, input: Tensor, target: Tensor, weight: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Both in one shape. Broadcasting is allowed, but [N, 1] against [N] is a common mistake."""
    if weight is not None:
        _check_shape(name, "weight", weight, input)
    if input.shape == target.shape:
        return input, target
    shape = broadcast(input.shape, target.shape)
    warn(
        f"{name}(): the input, {list(input.shape)}, and the target, {list(target.shape)}, differ in shape. "
        f"They are broadcast to {list(shape)}, which is probably not what was meant.",
    )
    return input.expand(shape), target.expand(shape)


def _weighted(losses: Tensor, weight: Tensor, code: int) -> Tensor:
    return (losses * weight).sum() / weight.sum() if code == MEAN else reduced(losses * weight, code)


@loss_in_float32
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute error. With a `weight`, the mean is the weighted one."""
    code, pair = reduction_code(reduction, size_average, reduce), _paired("l1_loss", input, target, weight)
    return aten.l1_loss(*pair, code) if weight is None else _weighted(aten.l1_loss(*pair, NONE), weight, code)


@loss_in_float32
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared error. With a `weight`, the mean is the weighted one."""
    code, pair = reduction_code(reduction, size_average, reduce), _paired("mse_loss", input, target, weight)
    return aten.mse_loss(*pair, code) if weight is None else _weighted(aten.mse_loss(*pair, NONE), weight, code)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """Half the squared error up to `delta`, and straight from there. The mean divides by the count, `weight` or not."""
    code, pair = reduction_code(reduction), _paired("huber_loss", input, target, weight)
    if weight is None:
        return aten.huber_loss(*pair, code, delta)
    losses = aten.huber_loss(widened(pair[0]), widened(pair[1]), NONE, delta) * weight
    return reduced(losses, code).to(promote_types(input.dtype, weight.dtype))


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """`huber_loss` over its `delta`, here called `beta`, so that the straight part has slope 1."""
    code = reduction_code(reduction, size_average, reduce)
    return aten.smooth_l1_loss(*_paired("smooth_l1_loss", input, target), code, beta)


def _variance_for(input: Tensor, var: Tensor | float) -> Tensor:
    if not isinstance(var, Tensor):
        return var * aten.ones_like(input)
    if var.shape == input.shape[:-1] != input.shape:
        return var.unsqueeze(-1)
    differing = [own for own, wanted in zip(var.shape, input.shape, strict=False) if own != wanted]
    if var.ndim != input.ndim or differing not in ([], [1]):
        raise ValueError(
            f"gaussian_nll_loss(): expected a var of the input's shape, {list(input.shape)}, perhaps with one size "
            f"made 1 or the last left out, but got {list(var.shape)}"
        )
    return var


@in_float32
def gaussian_nll_loss(
    input: Tensor, target: Tensor, var: Tensor | float, full: bool = False, eps: float = 1e-6, reduction: str = "mean"
) -> Tensor:
    """The negative log-likelihood of the target under normal distributions of mean `input` and variance `var`.

    A variance below `eps` counts as `eps`. The constant term is left out unless `full`.
    """
    code, variance = reduction_code(reduction), aten._floored_spread(_variance_for(input, var), eps)
    losses = 0.5 * (variance.log() + (input - target).square() / variance)
    return reduced(losses + 0.5 * math.log(2 * math.pi) if full else losses, code)


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The negative log-likelihood of counts, from Poisson rates or their logarithms.

    The term `log(target!)` is left out unless `full`, which adds Stirling's approximation of it.
    """
    return aten.poisson_nll_loss(input, target, log_input, full, eps, reduction_code(reduction, size_average, reduce))


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int] | None = None,
    target_lengths: Tensor | Sequence[int] | None = None,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Minus the log-probability of each transcript, summed over its alignments with the frames.

    `log_probs` is [T, N, C], and `targets` is [N, S] or has the transcripts end to end. A ragged batch is [N, T, C],
    and ragged arguments need no lengths. The mean is of each loss over its transcript's length.
    """
    lengths = [each if each is None else as_tensor(each) for each in (input_lengths, target_lengths)]
    return aten.ctc_loss(
        log_probs, targets, lengths[0], lengths[1], blank, reduction_code(reduction, None, None), zero_infinity
    )
