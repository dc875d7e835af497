"""Normalisation."""

from __future__ import annotations

import math
from collections.abc import Sequence

from rushlight._core.dtypes import arithmetic_type
from rushlight._core.ragged import plain
from rushlight._core.tensor import Tensor
from rushlight._dispatch.precision import in_float32
from rushlight._operators import aten

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "local_response_norm", "normalize", "rms_norm"]


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Bring the last dimensions to mean 0 and variance 1, then scale by `weight` and shift by `bias`.

    - `normalized_shape`: the sizes of the last dimensions, which are normalized together.
    - `eps`: what is added to the variance before its root is taken.
    """
    return aten.layer_norm(input, normalized_shape, weight, bias, eps)


def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Divide by the root of the last dimensions' mean square plus `eps`, then scale by `weight`."""
    return aten.rms_norm(input, normalized_shape, weight, eps)


def _single_value(name: str, input: Tensor) -> ValueError:
    return ValueError(
        f"{name}(): expected more than 1 value per channel to take statistics of, but got shape {list(input.shape)}"
    )


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Bring each channel of an input [N, C, ...] to mean 0 and variance 1, then scale and shift it.

    If `training`, the statistics are the batch's, and the running ones move towards them by `momentum`.
    Otherwise the running ones are used, and nothing is written.
    """
    if training and 0 < input.numel() == plain(input.size(1)):
        raise _single_value("batch_norm", input)
    if eps < 0 or (training and not eps):
        raise ValueError(f"batch_norm(): expected eps {'>' if training else '>='} 0, but got {eps}")
    return aten.batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps, False)


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """As `batch_norm`, with statistics of its own for each sample. The running ones follow their mean."""
    if use_input_stats and math.prod(input._layout_.shape[2:]) == 1:
        raise _single_value("instance_norm", input)
    return aten.instance_norm(input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, False)


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Bring each sample's groups of channels to mean 0 and variance 1, then scale and shift each channel."""
    if input.ndim > 1 and input.numel() == num_groups == input.size(1) > 0:
        raise _single_value("group_norm", input)
    return aten.group_norm(input, num_groups, weight, bias, eps)


def normalize(input: Tensor, p: float = 2.0, dim: int = 1, eps: float = 1e-12, out: Tensor | None = None) -> Tensor:
    """The vectors along `dim`, each divided by its `p`-norm, or by `eps` if that is more."""
    if not (input.is_floating_point() or input.is_complex()):
        raise RuntimeError(f"normalize(): expected a floating-point or complex tensor, but got {input.dtype}")
    wide = input.to(arithmetic_type(input.dtype))  # in float16, `eps` would round to zero
    norms = aten.linalg_vector_norm(wide, p, dim, True).clamp_min(eps)
    return (wide / norms).to(input.dtype) if out is None else aten.div(wide, norms, out=out)


@in_float32
def local_response_norm(input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> Tensor:
    """Divide [N, C, ...] by `(k + alpha * m) ** beta`, where `m` is the mean square of the `size` nearest channels."""
    if input.ndim < 3:
        raise ValueError(f"local_response_norm(): expected 3 or more dimensions, but got shape {list(input.shape)}")
    if size < 1:
        raise RuntimeError(f"local_response_norm(): expected a size of at least 1, but got {size}")
    if not input.numel():
        return input
    squares = aten.constant_pad_nd(input.square(), (*[0, 0] * (input.ndim - 2), size // 2, (size - 1) // 2))
    return input / (k + alpha * squares.unfold(1, size, 1).mean(-1)).pow(beta)
