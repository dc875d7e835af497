"""Helpers for writing distributions."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeVar, overload

from rushlight._api.construction import tensor
from rushlight._api.functions import result_type
from rushlight._core import dtypes
from rushlight._core.limits import finfo
from rushlight._core.shapes import broadcast
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import enable_grad
from rushlight.overrides import is_tensor_like

__all__ = [
    "broadcast_all",
    "clamp_probs",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
    "tril_matrix_to_vec",
    "vec_to_tril_matrix",
]

_Value = TypeVar("_Value")

euler_constant = _EULER = 0.57721566490153286


def broadcast_all(*values: Any) -> tuple[Tensor, ...]:
    """Tensors of one shape. Numbers take the first tensor's device, and its dtype if that can hold them."""
    if strays := [
        type(each).__name__ for each in values if not (is_tensor_like(each) or isinstance(each, numbers.Number))
    ]:
        raise ValueError(f"expected tensors or numbers, but got {', '.join(strays)}")
    first = next((each for each in values if isinstance(each, Tensor)), None)

    def as_tensor(number: float) -> Tensor:
        if first is None:
            return tensor(number, dtype=dtypes.get_default_dtype())
        return first.new_tensor(number, dtype=result_type(first, number))

    return aten.broadcast_tensors([each if is_tensor_like(each) else as_tensor(each) for each in values])


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """Probabilities from log-odds, or else from log-probabilities along the last dimension."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def clamp_probs(probs: Tensor) -> Tensor:
    """Probabilities kept just short of 0 and 1, so that their logarithms and their complements' are finite."""
    margin = finfo(probs.dtype).eps
    return probs.clamp(margin, 1 - margin)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """Finite log-odds, or else finite log-probabilities."""
    probs = clamp_probs(probs)
    return probs.log() - (-probs).log1p() if is_binary else probs.log()


class lazy_property(Generic[_Value]):
    """An attribute that is computed when it is first read, unless it has been set.

    It records gradients even under `no_grad`, since later readers get the same value.
    """

    def __init__(self, wrapped: Callable[[Any], _Value]) -> None:
        self.wrapped = wrapped
        functools.update_wrapper(self, wrapped)  # type: ignore[arg-type]

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> _Value: ...
    def __get__(self, instance: object, owner: type | None = None) -> Self | _Value:
        if instance is None:
            return self
        with enable_grad():
            value = self.wrapped(instance)
        setattr(instance, self.wrapped.__name__, value)
        return value


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """The elements of each square matrix up to its diagonal `diag`, row after row."""
    rows, columns = aten.tril_indices(mat.shape[-1], mat.shape[-1], diag, device=mat.device)
    return mat[..., rows, columns]


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """The inverse of `tril_matrix_to_vec`, for a `diag` of at most 0."""
    filled = (math.isqrt(8 * vec.shape[-1] + 1) - 1) // 2
    if filled * (filled + 1) // 2 != vec.shape[-1] or diag > 0:
        raise ValueError(f"{vec.shape[-1]} elements fill no lower triangle up to the diagonal {diag}")
    rows, columns = aten.tril_indices(filled - diag, filled - diag, diag, device=vec.device)
    matrices = vec.new_zeros((*vec.shape[:-1], filled - diag, filled - diag))
    matrices[..., rows, columns] = vec
    return matrices


def _standard_normal(shape: Sequence[int], dtype: dtypes.dtype, device: Any) -> Tensor:
    return aten.empty(shape, dtype=dtype, device=device).normal_()


def _uniform_like(parameter: Tensor, shape: Sequence[int]) -> Tensor:
    return aten.rand(shape, dtype=parameter.dtype, device=parameter.device)


def _log_beta(a: Tensor, b: Tensor) -> Tensor:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    """The sum over the last `dim` dimensions."""
    return value.flatten(-dim).sum(-1) if dim else value


def _only_one_given(**choices: Any) -> tuple[str, Any]:
    """The name and value of the one argument that is not None."""
    given = [(name, value) for name, value in choices.items() if value is not None]
    if len(given) != 1:
        raise ValueError(f"expected exactly one of {', '.join(choices)}, but got {len(given)}")
    return given[0]


def _expanded_odds(distribution: object, shape: Sequence[int]) -> dict[str, Tensor]:
    """Those of `probs` and `logits` that a distribution has by now, and its `_param`, in a larger shape."""
    known = vars(distribution)
    expanded = {name: known[name].expand(shape) for name in ("probs", "logits") if name in known}
    return expanded | {"_param": expanded["probs" if known.get("probs") is known["_param"] else "logits"]}


def _by_columns(apply: Callable[[Tensor, Tensor], Tensor], matrices: Tensor, vectors: Tensor) -> Tensor:
    """`apply(matrix, vector)` over a broadcast batch, where `apply` treats each column of its second argument alone.

    The vectors that share a matrix become the columns of one call, so that no matrix is ever repeated.
    """
    if matrices.shape[:-2] == vectors.shape[:-1]:
        return apply(matrices, vectors.unsqueeze(-1)).squeeze(-1)
    batch = broadcast(matrices.shape[:-2], vectors.shape[:-1])
    sizes = (*[1] * (len(batch) + 2 - matrices.ndim), *matrices.shape[:-2])
    shared = [dim for dim, size in enumerate(sizes) if size == 1]
    kept = [size for size in sizes if size != 1]
    last = list(range(-len(shared), 0))
    spread = vectors.expand(*batch, -1).movedim(shared, last)
    columns = spread.reshape(*kept, vectors.shape[-1], math.prod(batch[dim] for dim in shared))
    results = apply(matrices.reshape(*kept, *matrices.shape[-2:]), columns)
    return results.reshape(*results.shape[:-1], *(batch[dim] for dim in shared)).movedim(last, shared).contiguous()
