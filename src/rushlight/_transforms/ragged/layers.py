"""Layers and losses that treat each row alone, and so run once on the packed rows."""

from __future__ import annotations

import functools
from typing import Any

from rushlight._core import dtypes
from rushlight._core.ragged import Ragged, RaggedError, first_ragged, shapes_agree
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator, ops
from rushlight._operators import aten
from rushlight._operators.nested.views import untied, with_shape
from rushlight._operators.nn.cross_entropy import NONE
from rushlight._transforms.ragged.registration import nested_composite
from rushlight._transforms.ragged.rows import Rows, flat


def on_rows(operator: Operator, arguments: tuple[Any, ...], place: int, used: int) -> Tensor:
    """For an operator that reads only the last `used` dimensions of the argument at `place`."""
    tensor = arguments[place]
    others = tensors_in([*arguments[:place], *arguments[place + 1 :]])
    kept = tensor.ndim - used
    if any(each.is_nested for each in others) or not tensor.is_nested or kept < 1:
        raise RaggedError("only its input may be ragged")
    if first_ragged(tensor._layout_.shape[kept:]) is not None:
        raise RaggedError("it works along a ragged dimension")
    rows = Rows(tensor, apart=range(kept, tensor.ndim))
    return rows.restore(dispatch(operator, *arguments[:place], rows.of(tensor), *arguments[place + 1 :]))


@nested_composite(ops.aten._linear.default)
def _linear(*arguments: object) -> Tensor:
    return on_rows(ops.aten._linear.default, arguments, 0, 1)


@nested_composite(ops.aten._quantized_linear.default)
def _quantized_linear(*arguments: object) -> Tensor:
    return on_rows(ops.aten._quantized_linear.default, arguments, 0, 1)


@nested_composite(ops.aten.embedding.default)
def embedding(*arguments: object) -> Tensor:
    return on_rows(ops.aten.embedding.default, arguments, 1, 0)


@nested_composite(ops.aten.one_hot.default)
def one_hot(*arguments: object) -> Tensor:
    return on_rows(ops.aten.one_hot.default, arguments, 0, 0)


@nested_composite(ops.aten.embedding_renorm_.default)
def embedding_renorm_(self: Tensor, indices: Tensor, *others: Any) -> Any:
    return aten.embedding_renorm_(self, flat(indices), *others)


def _class_loss(operator: Operator, self: Tensor, target: Tensor, weight: Any, reduction: int, *others: Any) -> Any:
    """A loss covers the rows of all the components, whose classes are in dimension 1."""
    if not self.is_nested or (weight is not None and weight.is_nested):
        raise RuntimeError(f"expected a ragged input for a target of shape {list(target.shape)}, and dense weights")
    if isinstance(self.shape[1], Ragged):
        return _over_ragged_classes(operator, self, target, weight, reduction, *others)
    scores = self.movedim(1, -1)
    head, is_soft = scores.shape[:-1], target.ndim == self.ndim
    if not shapes_agree(self.shape if is_soft else head, target.shape):
        raise RuntimeError(
            f"expected an input [N, C, ...] and a target [N, ...], but got {list(self.shape)} and {list(target.shape)}"
        )
    rows = (head.numel(), scores.shape[-1])
    labels = with_shape(target.movedim(1, -1), rows) if is_soft else flat(target)
    losses = dispatch(operator, with_shape(scores, rows), labels, weight, reduction, *others)
    return untied(with_shape(losses, tuple(head))) if reduction == NONE else losses


def _over_ragged_classes(
    operator: Operator,
    self: Tensor,
    target: Tensor,
    weight: object,
    reduction: int,
    ignore_index: int,
    smoothing: float = 0,
) -> Tensor:
    """Each component has its own number of classes, as when one of its tokens is to be picked."""
    takes_logits = operator is ops.aten.cross_entropy_loss.default
    is_soft = takes_logits and shapes_agree(self.shape, target.shape)
    if self.ndim != 2 or not (is_soft or target.shape == self.shape[:1]) or weight is not None:
        raise RuntimeError(
            "dimension 1 holds the classes and is ragged, so expected an input [N, classes], a target [N] or "
            f"[N, classes] and no weights, but got {list(self.shape)} and {list(target.shape)}. "
            "For an input [N, tokens, classes], transpose it or view it as (-1, classes)."
        )
    if not is_soft and target.dtype not in (dtypes.int64, dtypes.uint8):
        raise RuntimeError(f"expected a target of class indices to be int64, but got {target.dtype}")
    if not 0 <= smoothing <= 1:
        raise RuntimeError(f"expected a label_smoothing between 0 and 1, but got {smoothing}")
    scores = self.log_softmax(1) if takes_logits else self
    is_ignored = self.new_zeros(len(self), dtype=dtypes.bool_) if is_soft else target == ignore_index
    picked = (scores * target).sum(1) if is_soft else _picked(scores, target, is_ignored)
    if smoothing:
        picked = picked * (1 - smoothing) + scores.mean(1) * smoothing
    return aten.nll_loss_nd(picked.unsqueeze(1), -is_ignored.long(), None, reduction, -1)


def _picked(scores: Tensor, target: Tensor, is_ignored: Tensor) -> Tensor:
    kept = aten.nonzero(~is_ignored).view(-1)
    classes = target[kept].long()
    if (classes < 0).any():
        raise IndexError(f"target {int(classes.min())} is out of bounds")
    return scores.new_zeros(target.shape).index_put((kept,), scores[kept, classes])


for _operator in (ops.aten.cross_entropy_loss.default, ops.aten.nll_loss_nd.default):
    nested_composite(_operator)(functools.partial(_class_loss, _operator))
