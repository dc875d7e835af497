"""Cross-entropy, and the negative log-likelihood that it is made of."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous, strided
from rushlight._dispatch.precision import widened
from rushlight._operators import aten
from rushlight._operators.declare import (
    CONSTANT,
    FLOATS,
    INTEGERS,
    Array,
    Layout,
    NativeCall,
    Tensor,
    Values,
    composite,
    fused,
    in_float32,
    primitive,
    require,
)

NONE, MEAN, SUM = range(3)

_OPERANDS = "Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index"


def reduced(losses: Tensor, reduction: int) -> Tensor:
    if reduction not in (NONE, MEAN, SUM):
        raise RuntimeError(f"expected a reduction of 0 (none), 1 (mean) or 2 (sum), but got {reduction}")
    return losses if reduction == NONE else losses.mean() if reduction == MEAN else losses.sum()


def _labels_rule(target: Layout) -> Layout:
    require(INTEGERS, target)
    return contiguous(target.shape, dtypes.int64)


@primitive(
    "_class_indices(Tensor target, SymInt classes, SymInt ignore_index) -> Tensor",
    rule=_labels_rule,
    derivative=CONSTANT,
    leading="target",
)
def _class_indices(target: Array, classes: int, ignore_index: int) -> Values:
    """The targets, checked, with 0 in place of those to ignore."""
    labels = target.astype(np.int64)
    labels[labels == ignore_index] = 0
    strays = labels[(labels < 0) | (labels >= classes)]
    if strays.size:
        raise IndexError(f"nll_loss(): target {strays[0]} is out of bounds for {classes} classes")
    return labels


def _rows_rule(self: Layout, target: Layout, weight: Layout | None, reduction: int) -> Layout:
    if self.ndim != 2 or target.shape != self.shape[:1] or reduction not in (NONE, MEAN, SUM):
        raise RuntimeError(
            f"expected an input [N, C] and a target [N], but got {list(self.shape)} and {list(target.shape)}"
        )
    if target.dtype not in (dtypes.int64, dtypes.uint8):
        raise RuntimeError(f"expected class indices of dtype int64, but got {target.dtype}")
    if weight is not None and weight.shape != self.shape[1:]:
        raise RuntimeError(f"expected a weight for each of {self.shape[1]} classes, but got shape {list(weight.shape)}")
    return contiguous(target.shape if reduction == NONE else (), require(FLOATS, self, weight))


def _labels_and_weights(
    self: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int
) -> tuple[Tensor, Tensor, Tensor]:
    """For each row: its class, whether it is ignored, and its weight, which is then 0."""
    labels, is_ignored = (
        aten._class_indices(target, self.size(1), ignore_index),
        target.to(dtypes.int64) == ignore_index,
    )
    weights = self.new_ones(target.shape) if weight is None else aten.index(weight, (labels,))
    return labels, is_ignored, weights.masked_fill(is_ignored, 0)


def _nll_of_rows(
    self: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int, smoothing: float = 0
) -> Tensor:
    _rows_rule(self._layout_, target._layout_, None if weight is None else weight._layout_, reduction)
    weight = None if weight is None else widened(weight)
    labels, is_ignored, weights = _labels_and_weights(self, target, weight, ignore_index)
    losses = -widened(aten.index(self, (aten.arange(len(labels), device=self.device), labels))) * weights
    if smoothing:
        spread = -(self if weight is None else aten._weighted_log(weight, self)).sum(1)
        losses = (1 - smoothing) * losses + smoothing / (self.size(1) or 1) * spread
    losses = losses.masked_fill(is_ignored, 0)
    total = losses.sum() / weights.sum(dtype=losses.dtype) if reduction == MEAN else reduced(losses, reduction)
    return total.to(self.dtype)


def _read_rows(call: NativeCall, self: Layout, target: Layout, weight: Layout | None) -> NativeCall:
    return (
        call.read("self", self)
        .read("target", target, packing="none", as_=dtypes.int64)
        .read("weight", weight, packing="none", as_=call.wide)
    )


def _native_forward(
    self: Layout, target: Layout, weight: Layout | None, reduction: int, ignore_index: int, result: Layout
) -> NativeCall:
    call = NativeCall("cross_entropy", self.dtype, reduction, ignore_index)
    return _read_rows(call, self, target, weight).result(result, as_=call.wide)


@fused(
    f"_cross_entropy({_OPERANDS}) -> Tensor",
    rule=_rows_rule,
    native=_native_forward,
    derivative={
        "self": lambda grad, self, target, weight, reduction, ignore_index: aten._cross_entropy_backward(
            grad, self, target, weight, reduction, ignore_index
        ),
        "target": None,
    },
    single_step=True,
    node="NllLossBackward0",
)
def _cross_entropy(self: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int) -> Tensor:
    """Cross-entropy of rows of logits with class indices."""
    return _nll_of_rows(self.log_softmax(1), target, weight, reduction, ignore_index)


def _backward_rule(grad_output: Layout, self: Layout, target: Layout, weight: Layout | None, reduction: int) -> Layout:
    shape = _rows_rule(self, target, weight, reduction).shape
    if grad_output.shape != shape:
        raise RuntimeError(f"expected a gradient of shape {list(shape)}, but got {list(grad_output.shape)}")
    return contiguous(self.shape, self.dtype)


def _native_backward(
    grad_output: Layout,
    self: Layout,
    target: Layout,
    weight: Layout | None,
    reduction: int,
    ignore_index: int,
    result: Layout,
) -> NativeCall:
    call = NativeCall("cross_entropy_backward", self.dtype, reduction, ignore_index)
    for_each_row = strided(target.shape, grad_output.strides or (0,), grad_output.dtype)
    call.read("grad_output", for_each_row, packing="none", as_=call.wide)
    return _read_rows(call, self, target, weight).result(result)


@fused(
    f"_cross_entropy_backward(Tensor grad_output, {_OPERANDS}) -> Tensor", rule=_backward_rule, native=_native_backward
)
def _cross_entropy_backward(
    grad_output: Tensor, self: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int
) -> Tensor:
    """The gradient of `_cross_entropy`."""
    labels, is_ignored, weights = _labels_and_weights(self, target, weight, ignore_index)
    factors = (grad_output * (weights / weights.sum() if reduction == MEAN else weights)).masked_fill(is_ignored, 0)
    is_target = labels.unsqueeze(1) == aten.arange(self.size(1), device=self.device)
    return (self.softmax(1) - is_target.to(self.dtype)) * factors.unsqueeze(1)


def _as_rows(name: str, self: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Inputs [C], [N, C] or [N, C, ...] as [rows, C], with a target for each row."""
    shape, labels = self._layout_.shape, target._layout_.shape
    if len(shape) == 2 and labels == shape[:1]:
        return self, target
    if len(shape) == 1 and target.numel() == 1 and len(labels) <= 1:
        return self.unsqueeze(0), target.reshape(1)
    if len(shape) < 2 or labels != (shape[0], *shape[2:]):
        error = ValueError if not shape or (len(shape) > 1 and labels[:1] != shape[:1]) else RuntimeError
        raise error(
            f"{name}(): expected an input [N, C, ...] and a target [N, ...], but got {list(shape)} and {list(labels)}"
        )
    return self.movedim(1, -1).reshape(math.prod(labels), shape[1]), target.reshape(-1)


def _shaped_like(losses: Tensor, self: Tensor, target: Tensor, reduction: int) -> Tensor:
    return (
        losses
        if reduction != NONE or self.ndim == 2
        else aten._unsafe_view(losses, target.shape if self.ndim > 1 else ())
    )


@composite(
    "nll_loss_nd(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, "
    "SymInt ignore_index=-100) -> Tensor",
    expose="",
    autocast="float32",
)
def nll_loss_nd(self: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int) -> Tensor:
    """The negative log-likelihood of class indices, from log-probabilities."""
    return _shaped_like(
        _nll_of_rows(*_as_rows("nll_loss", self, target), weight, reduction, ignore_index), self, target, reduction
    )


@in_float32
def _with_probabilities(
    self: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int, smoothing: float
) -> Tensor:
    dim = 1 if self.ndim > 1 else 0
    classes = self.size(dim)
    if not target.is_floating_point() or ignore_index >= 0:
        raise RuntimeError(
            "cross_entropy(): a target of the input's shape holds probabilities, so it must be floating point, "
            "with no ignore_index"
        )
    if weight is not None and weight.shape != (classes,):
        raise RuntimeError(
            f"cross_entropy(): expected a weight for each of {classes} classes, but got shape {list(weight.shape)}"
        )
    shares = target * (1 - smoothing) + smoothing / (classes or 1) if smoothing else target
    if weight is not None:
        shares = shares * weight.view(classes, *[1] * (self.ndim - dim - 1))
    return reduced(-aten._weighted_log(shares, self.log_softmax(dim)).sum(dim), reduction)


@in_float32
def _smoothed(
    self: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int, smoothing: float
) -> Tensor:
    return _nll_of_rows(self.log_softmax(1), target, weight, reduction, ignore_index, smoothing)


@composite(
    "cross_entropy_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, "
    "SymInt ignore_index=-100, float label_smoothing=0.0) -> Tensor",
    expose="",
    autocast="float32",
)
def cross_entropy_loss(
    self: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int, label_smoothing: float
) -> Tensor:
    """The cross-entropy of logits with class indices, or with probabilities of the same shape."""
    if label_smoothing > 1:
        raise RuntimeError(f"cross_entropy(): expected label_smoothing between 0 and 1, but got {label_smoothing}")
    smoothing = max(label_smoothing, 0)
    if self._layout_.shape == target._layout_.shape:
        return _with_probabilities(self, target, weight, reduction, ignore_index, smoothing)
    rows, labels = _as_rows("cross_entropy", self, target)
    if smoothing:
        require(FLOATS, self._layout_, None if weight is None else weight._layout_)
        losses = _smoothed(rows, labels, weight, reduction, ignore_index, smoothing)
    else:
        losses = aten._cross_entropy(rows, labels, weight, reduction, ignore_index)
    return _shaped_like(losses, self, target, reduction)
