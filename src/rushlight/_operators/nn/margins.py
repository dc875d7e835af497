"""Losses for labels of 1 and -1, for classes that must lead by a margin, and for counts."""

from __future__ import annotations

import math

from rushlight._core import dtypes
from rushlight._dispatch.precision import widened
from rushlight._operators import aten
from rushlight._operators.declare import Number, Tensor, composite, in_float32
from rushlight._operators.nn.cross_entropy import reduced


@composite("soft_margin_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor", expose="", autocast="float32")
def soft_margin_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    """The logistic loss for targets of 1 and -1: `log(1 + exp(-target * input))`."""
    return reduced(-aten.log_sigmoid(widened(self) * widened(target).expand_as(self)), reduction).to(self.dtype)


@composite(
    "hinge_embedding_loss(Tensor self, Tensor target, float margin=1.0, int reduction=Mean) -> Tensor",
    expose="function",
    autocast="float32",
)
@in_float32
def hinge_embedding_loss(self: Tensor, target: Tensor, margin: float, reduction: int) -> Tensor:
    """Each distance whose target is 1, and how far each whose target is -1 falls short of `margin`."""
    apart = aten.where(target != 1, (margin - self).clamp_min(0), 0)
    return reduced(apart + aten.where(target != -1, self, 0), reduction)


def _check_classes(self: Tensor, target: Tensor, weight: Tensor | None) -> None:
    classes = self.shape[-1] if self.ndim else 1
    if self.ndim > 2 or not classes or target.ndim > 1 or target.numel() * classes != self.numel():
        raise RuntimeError(
            "multi_margin_loss(): expected scores [N, C] and a target [N], or one sample of each, "
            f"but got {list(self.shape)} and {list(target.shape)}"
        )
    if target.dtype is not dtypes.int64 or not self.is_floating_point():
        raise RuntimeError(
            "multi_margin_loss(): expected floating-point scores and an int64 target, "
            f"but got {self.dtype} and {target.dtype}"
        )
    if weight is not None and (weight.ndim > 1 or weight.numel() != classes):
        raise RuntimeError(f"multi_margin_loss(): expected {classes} weights, but got shape {list(weight.shape)}")


@composite(
    "multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1, Tensor? weight=None, "
    "int reduction=Mean) -> Tensor",
    expose="",
    autocast="float32",
)
@in_float32
def multi_margin_loss(
    self: Tensor, target: Tensor, p: Number, margin: Number, weight: Tensor | None, reduction: int
) -> Tensor:
    """How far the target's score falls short of leading each other by `margin`, to the power `p`, over the classes."""
    if p not in (1, 2):
        raise RuntimeError(f"multi_margin_loss(): expected p to be 1 or 2, but got {p}")
    _check_classes(self, target, weight)
    scores, labels = self if self.ndim == 2 else self.reshape(1, -1), target.reshape(-1, 1)
    shortfalls = (margin - scores.gather(1, labels) + scores).relu().scatter(1, labels, 0)
    losses = (shortfalls.square() if p == 2 else shortfalls).mean(1)
    if weight is not None:
        losses = losses * weight.take(labels[:, 0])
    return reduced(losses if self.ndim == 2 else losses.view(target.shape), reduction)


@composite(
    "poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps, int reduction) -> Tensor",
    autocast="float32",
)
@in_float32
def poisson_nll_loss(input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int) -> Tensor:
    """The negative log-likelihood of counts, from Poisson rates or their logarithms.

    The term `log(target!)` is left out unless `full`, which adds Stirling's approximation of it.
    """
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        counts = target.clamp_min(1)
        stirling = counts * counts.log() - counts + 0.5 * (2 * math.pi * counts).log()
        losses = losses + stirling.masked_fill(target <= 1, 0)
    return reduced(losses, reduction)


@composite(
    "multilabel_margin_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor", expose="", autocast="float32"
)
@in_float32
def multilabel_margin_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    """How far each target's score falls short of leading each other class's by 1, summed, over the number of classes.

    Each row of `target` lists a sample's classes, up to the first -1.
    """
    if self.ndim > 2 or 0 in self.shape[-1:] or (target.shape or (1,)) != (self.shape or (1,)):
        raise RuntimeError(
            "multilabel_margin_loss(): expected scores [N, C] or [C], and a target of that shape, "
            f"but got {list(self.shape)} and {list(target.shape)}"
        )
    scores, labels = aten.atleast_1d(self), aten.atleast_1d(target)
    classes = scores.shape[-1]
    labels = aten._checked(
        labels, (labels >= -1) & (labels < classes), "multilabel_margin_loss(): a target is out of range"
    )
    is_listed = (labels < 0).cumsum(-1) == 0
    labels = labels * is_listed
    is_target = aten.zeros_like(labels).scatter_add(-1, labels, is_listed.long()) > 0
    # With the other classes in order, those that come within the margin are a prefix, so no pairs are formed.
    rivals = scores.masked_fill(is_target, -math.inf).sort(-1, descending=True)[0]
    bars = scores.gather(-1, labels) - 1
    counts = aten.searchsorted(-rivals.detach(), -bars.detach())
    sums = aten.constant_pad_nd(rivals.double().cumsum(-1), (1, 0)).gather(-1, counts)
    shortfalls = (sums - counts * bars.double()).masked_fill(~is_listed | (counts == 0), 0)
    return reduced(shortfalls.mean(-1).to(self.dtype), reduction)
