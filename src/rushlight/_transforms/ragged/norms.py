"""Normalisation by statistics that run along ragged dimensions. But for batch norm, each component has its own."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.ragged import RaggedError, Sizes, first_ragged, product_of, shapes_agree
from rushlight._core.tensor import Tensor
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import ops
from rushlight._operators.linalg.norms import linalg_matrix_norm
from rushlight._operators.nn.group_norm import normalise_groups
from rushlight._operators.nn.layer_norm import _rms_norm
from rushlight._transforms.ragged.elementwise import table_on
from rushlight._transforms.ragged.layers import on_rows
from rushlight._transforms.ragged.registration import nested_composite, special_case
from rushlight._transforms.ragged.rows import Rows


def _moments(input: Tensor, first_dim: int) -> tuple[Tensor, Tensor, Tensor]:
    """The centred input, and its mean and variance over the dimensions from `first_dim`, in full precision."""
    wide, dims = input.to(dtypes.arithmetic_type(input.dtype)), tuple(range(first_dim, input.ndim))
    mean = wide.mean(dims, keepdim=True)
    centred = wide - mean
    return centred, mean, centred.square().mean(dims, keepdim=True)


@nested_composite(ops.aten.layer_norm.default)
def layer_norm(
    input: Tensor, normalized_shape: Sizes, weight: Tensor | None, bias: Tensor | None, eps: float, *rest: object
) -> Tensor:
    kept = input.ndim - len(normalized_shape)
    is_plain = weight is None and bias is None and input.is_floating_point() and kept > 0
    if is_plain and first_ragged(normalized_shape) is not None and shapes_agree(input.shape[kept:], normalized_shape):
        centred, _, variance = _moments(input, kept)
        return (centred * (variance + eps).rsqrt()).to(input.dtype)
    return on_rows(
        ops.aten.layer_norm.default, (input, normalized_shape, weight, bias, eps, *rest), 0, input.ndim - kept
    )


@nested_composite(ops.aten._rms_norm.default)
def rms_norm(input: Tensor, normalized_shape: Sizes, weight: Tensor | None, eps: float) -> Tensor:
    if first_ragged(normalized_shape) is not None or len(normalized_shape) == input.ndim:
        return _rms_norm(input, normalized_shape, weight, eps)
    return on_rows(ops.aten._rms_norm.default, (input, normalized_shape, weight, eps), 0, len(normalized_shape))


@special_case(ops.aten.batch_norm.default)
def batch_norm(input: Tensor, *others: Any) -> Any:
    """In training the components must never run one by one, as they would if any step raised RaggedError."""
    *parameters, training, momentum, eps, _ = others
    if not (training and input.is_nested):
        return NotImplemented
    if first_ragged(input.shape[:2]) is not None:
        raise RuntimeError(
            f"batch_norm(): dimension 1 holds the channels, but is ragged in {list(input.shape)}. Transpose the batch, "
            "or name another dimension in ragged_dims when you make it."
        )
    rows = Rows(input, apart=(1,))
    values = rows.of(input)
    if 0 < values.numel() == values.size(1):
        raise ValueError(f"batch_norm(): expected more than 1 value per channel, but got shape {list(input.shape)}")
    return rows.restore(dispatch(ops.aten.batch_norm.default, values, *parameters, training, momentum, eps, False))


@nested_composite(ops.aten._batch_norm_training.default)
def _batch_norm_training(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    per_instance: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    """Only instance norm comes here."""
    if not input.is_nested or first_ragged(input.shape[:2]) is not None:
        raise RaggedError("expected a ragged input with a regular number of channels")
    centred, mean, variance = _moments(input, 2)
    if running_mean is not None and running_var is not None:
        counts = product_of(input.shape[2:], len(input))
        if (counts == 1).any():
            raise ValueError(
                f"expected more than 1 value per channel to take statistics of, but component {(counts == 1).argmax()} "
                "has one"
            )
        _follow(running_mean, mean, counts > 0, momentum)
        _follow(running_var, variance, counts > 0, momentum, counts / (counts - 1))
    inverse_deviation = (variance + eps).rsqrt()
    if not eps:
        inverse_deviation = inverse_deviation.masked_fill(variance == 0, 0)
    # The weight comes last: an empty component's statistics are NaN, and must not reach its gradient.
    result, channels = centred * inverse_deviation, (-1, *[1] * (input.ndim - 2))
    result = result if weight is None else result * weight.view(channels)
    return (result if bias is None else result + bias.view(channels)).to(input.dtype)


def _follow(running: Tensor, seen: Tensor, is_filled: Any, momentum: float, factors: Any = 1.0) -> None:
    """Move a running statistic towards that of each component in turn. An empty one has none."""
    filled = np.flatnonzero(is_filled)
    decays = (1.0 - momentum) ** np.arange(len(filled), -1, -1)
    shares = momentum * decays[1:] * np.broadcast_to(factors, is_filled.shape)[filled]
    rows = seen.detach().flatten(1).index_select(0, table_on(seen.device, filled))
    change = table_on(seen.device, shares).to(rows.dtype) @ rows
    running.copy_(running.to(rows.dtype) * decays.item(0) + change.view(running.shape))


nested_composite(ops.aten._group_norm.default)(normalise_groups)


@nested_composite(ops.aten.renorm.default)
def renorm(*arguments: object) -> Tensor:
    raise RaggedError("its dense body would take each norm across the components")


@nested_composite(ops.aten.linalg_matrix_norm.default, ops.aten.linalg_matrix_norm.str_ord)
def _matrix_norm(self: Tensor, ord: Any, dim: tuple[int, ...], *others: Any) -> Any:
    if ord in ("nuc", 2, -2) and {0, -self.ndim} & set(dim):
        raise RaggedError("rows of different lengths make no matrix, and have no singular values")
    return linalg_matrix_norm(self, ord, dim, *others)
