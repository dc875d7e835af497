"""Limits on the size of gradients."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator

from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import no_grad


def _listed(tensors: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _beside(tensor: Tensor, number: Tensor) -> Tensor:
    return number if number.device == tensor.device else number.to(tensor.device)


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [grad for parameter in _listed(parameters) if (grad := parameter.grad) is not None]


@no_grad()
def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The norm of all the tensors' elements, taken as one vector. That of float16 ones is float32, to stay finite."""
    order = float(norm_type)
    norms = [
        aten.linalg_vector_norm(each, order, dtype=dtypes.float32 if each.dtype is dtypes.float16 else None)
        for each in _listed(tensors)
    ]
    norms = [_beside(norms[0], norm) for norm in norms]
    total = aten.linalg_vector_norm(aten.stack(norms), order) if norms else aten.zeros(())
    if error_if_nonfinite and not math.isfinite(total):
        raise RuntimeError(f"the total norm of order {order} is non-finite, so the gradients cannot be clipped")
    return total


@no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale the gradients, in place, so that together their norm is at most `max_norm`. Returns what it was."""
    listed = _listed(parameters)
    if not listed and isinstance(parameters, Iterator):
        warnings.warn("clip_grad_norm_(): the iterator of parameters is empty, perhaps used up already", stacklevel=3)
    total = get_total_norm(_gradients(listed), norm_type, error_if_nonfinite)
    clip_grads_with_norm_(listed, max_norm, total)
    return total


clip_grad_norm = clip_grad_norm_  # its older name


@no_grad()
def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """The second half of `clip_grad_norm_`, for a `total_norm` that is known already."""
    factor = aten.minimum(float(max_norm) / (total_norm + 1e-6), total_norm.new_ones(()))
    for grad in _gradients(parameters):
        grad.mul_(_beside(grad, factor))


@no_grad()
def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None) -> None:
    """Limit each element of the gradients to [-`clip_value`, `clip_value`], in place."""
    for grad in _gradients(parameters):
        grad.clamp_(-float(clip_value), float(clip_value))
