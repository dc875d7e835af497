"""Linear layers that are joined with something else: with groups of rows, or with the loss that follows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rushlight._core.dtypes import dtype
from rushlight._core.errors import naming
from rushlight._core.ragged import RaggedError
from rushlight._core.tensor import Tensor
from rushlight._dispatch.precision import all_widened, loss_in_float32, widened
from rushlight._operators import aten
from rushlight._operators.nn.cross_entropy import MEAN, NONE, reduced
from rushlight.autograd import Function, enable_grad, grad
from rushlight.autograd.function import once_differentiable
from rushlight.nn.functional._reduction import reduction_code

if TYPE_CHECKING:
    from rushlight.nn.modules.linear_cross_entropy_options import LinearCrossEntropyOptions

__all__ = ["grouped_mm", "linear_cross_entropy"]

# Unless the options give a number of rows, a chunk has about this many logits.
_LOGITS_IN_A_CHUNK = 2**23


def grouped_mm(
    mat_a: Tensor,
    mat_b: Tensor,
    *,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: dtype | None = None,
) -> Tensor:
    """A product for each group. A batch has a matrix for each, and a matrix is cut at the ends in `offs`."""
    return aten._grouped_mm(mat_a, mat_b, offs, bias, out_dtype)


class _InChunks(Function):
    """The losses of some rows at a time. The backward pass works out each chunk's logits again."""

    @staticmethod
    def forward(
        ctx: Any, losses_of: Callable[..., Tensor], rows: int, input: Tensor, target: Tensor, *layer: Tensor
    ) -> Tensor:
        ctx.save_for_backward(input, target, *layer)
        ctx.losses_of, ctx.rows, layer = losses_of, rows, all_widened(layer)
        chunks = zip(input.split(rows), target.split(rows), strict=True)
        return aten.cat([losses_of(widened(part), labels, *layer) for part, labels in chunks])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        input, target, *layer = (widened(each.detach()) for each in ctx.saved_tensors)
        layer = [each.requires_grad_() for each in layer]
        for_input, for_layer = [], [aten.zeros_like(each) for each in layer]
        for part, labels, weights in zip(*(each.split(ctx.rows) for each in (input, target, upstream)), strict=True):
            with enable_grad():
                losses = ctx.losses_of(part.requires_grad_(), labels, *layer)
            of_part, *of_layer = grad(losses, [part, *layer], weights)
            for_input.append(of_part)
            for total, term in zip(for_layer, of_layer, strict=True):
                total.add_(term)
        return None, None, aten.cat(for_input), None, *for_layer


@naming(RaggedError, "linear_cross_entropy")
def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: LinearCrossEntropyOptions | None = None,
) -> Tensor:
    """`cross_entropy` of the logits that a linear layer [C, ..., features] gives for an input [N, features].

    With `options`, and class indices as the target, the logits of only a chunk of rows exist at a time. There is
    then no second derivative.
    """
    if input.ndim not in (1, 2) or linear_weight.ndim < 2 or linear_weight.shape[-1] != input.shape[-1]:
        raise RuntimeError(
            "linear_cross_entropy(): expected an input [N, features] or [features], and a weight [C, ..., features], "
            f"but got {list(input.shape)} and {list(linear_weight.shape)}"
        )
    if target.is_floating_point() and ignore_index is not None:
        raise RuntimeError("linear_cross_entropy(): ignore_index does not apply to a target of probabilities")
    if (input.ndim == 1 and linear_weight.ndim > 2) or (
        linear_bias is not None and linear_bias.shape != linear_weight.shape[:-1]
    ):
        raise RuntimeError(
            f"linear_cross_entropy(): a weight of shape {list(linear_weight.shape)} needs a batch if it has more than "
            "2 dimensions, and a bias with all its dimensions but the last"
        )
    code, ignored, classes = (
        reduction_code(reduction),
        -100 if ignore_index is None else ignore_index,
        linear_weight.shape[:-1],
    )
    layer = [linear_weight.flatten(0, -2), *([] if linear_bias is None else [linear_bias.flatten()])]

    def losses_of(rows: Tensor, labels: Tensor, *layer: Tensor, code: int = NONE) -> Tensor:
        logits = aten.linear(rows, *layer).unflatten(-1, classes)
        weights = weight if weight is None else weight.to(logits.dtype)
        return aten.cross_entropy_loss(logits, labels, weights, code, ignored, label_smoothing)

    is_chunked = options is not None and input.ndim == 2 and not target.is_floating_point()
    if options is None or not is_chunked or (weight is not None and weight.requires_grad):
        return loss_in_float32(losses_of)(input, target, *layer, code=code)
    rows = options.batch_chunk_size or max(_LOGITS_IN_A_CHUNK // max(math.prod(classes), 1), 1)
    losses: Tensor = _InChunks.apply(losses_of, rows, input, target, *layer)
    if code != MEAN:
        return reduced(losses, code).to(input.dtype)
    is_counted = target != ignored
    shares = is_counted if weight is None else widened(weight)[target.long() * is_counted] * is_counted
    return (losses.sum() / shares.sum()).to(input.dtype)
