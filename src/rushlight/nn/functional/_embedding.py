"""Layers that look up rows by index."""

from __future__ import annotations

from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.aten import one_hot
from rushlight._operators.nn.embedding import BAG_MODES

__all__ = ["embedding", "embedding_bag", "one_hot"]


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The rows of `weight` that `input` names. With `max_norm`, those that are longer are first shrunk, in place.

    - `padding_idx`: a row that gets no gradient.
    - `scale_grad_by_freq`: whether a row's gradient is divided by how often the batch names it.
    - `sparse`: whether the gradient is a sparse tensor, which few optimizers take.
    """
    if padding_idx is not None and not -len(weight) <= padding_idx < len(weight):
        raise AssertionError(f"embedding(): padding_idx {padding_idx} is not within {len(weight)} embeddings")
    if max_norm is not None:
        aten.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    return aten.embedding(
        weight, input, -1 if padding_idx is None else padding_idx % len(weight), scale_grad_by_freq, sparse
    )


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The "sum", "mean" or "max" of the rows of `weight` in each bag of indices. An empty bag gives zeros.

    The bags are the rows of a 2-D `input`, or the parts of a 1-D one that start at `offsets`.
    """
    if weight.ndim != 2:
        raise ValueError(f"embedding_bag(): expected a 2-D weight, but got shape {list(weight.shape)}")
    if mode not in BAG_MODES:
        raise ValueError(f"embedding_bag(): expected mode to be sum, mean or max, but got {mode!r}")
    if mode == "max" and (scale_grad_by_freq or sparse):
        raise ValueError("embedding_bag(): mode 'max' takes neither scale_grad_by_freq nor sparse")
    if per_sample_weights is not None:
        if per_sample_weights.shape != input.shape:
            raise ValueError(
                f"embedding_bag(): expected per_sample_weights of the input's shape {list(input.shape)}, "
                f"but got {list(per_sample_weights.shape)}"
            )
        if mode != "sum":
            raise NotImplementedError(f"embedding_bag(): per_sample_weights need mode 'sum', but got {mode!r}")
        per_sample_weights = per_sample_weights.reshape(-1)
    if input.ndim == 2 and offsets is None:
        sizes = aten.ones_like(input, dtype=dtypes.int64).sum(1)  # which differ in a ragged batch
        offsets, include_last_offset = sizes.cumsum(0) - sizes, False
    elif input.ndim != 1 or offsets is None or offsets.ndim != 1:
        raise ValueError(
            "embedding_bag(): expected a 2-D input without offsets or a 1-D one with 1-D offsets, "
            f"but got shapes {list(input.shape)} and {None if offsets is None else list(offsets.shape)}"
        )
    flat, kind = input.reshape(-1), BAG_MODES.index(mode)
    bags = (flat, offsets, scale_grad_by_freq, kind, sparse, per_sample_weights, include_last_offset, padding_idx)
    if max_norm is not None:
        aten.embedding_bag(weight.detach()[:, :0], *bags)  # so that bad bags are refused before any row is changed
        aten.embedding_renorm_(weight.detach(), flat.long(), max_norm, norm_type)
    return aten.embedding_bag(weight, *bags)[0]
