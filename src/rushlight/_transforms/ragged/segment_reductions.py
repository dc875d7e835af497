"""Reductions along ragged dimensions, in terms of segment kernels.

Each form names what it needs of `rows`, their `offsets` and `lengths`, and the operator's arguments. It may give
NotImplemented, and then the dense operator runs once for each length, and words any error.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.ragged import Integers, running_total
from rushlight._core.tensor import Tensor
from rushlight._dispatch.injection import call_with
from rushlight._dispatch.table import Function, Operator, ops
from rushlight._operators import aten
from rushlight._transforms.ragged.elementwise import table_on

_forms: dict[Operator, Function] = {}


def reduce_segments(operator: Operator, rows: Tensor, lengths: Integers, arguments: dict[str, Any]) -> Any:
    if operator not in _forms:
        return NotImplemented
    offsets = table_on(rows.device, running_total(lengths))
    return call_with(_forms[operator], {**arguments, "rows": rows, "offsets": offsets, "lengths": lengths})


def _serves(*operators: Operator) -> Callable[[Function], Function]:
    def register(form: Function) -> Function:
        _forms.update(dict.fromkeys(operators, form))
        return form

    return register


@_serves(ops.aten.sum.dim_IntList)
def _sum(rows: Tensor, offsets: Tensor, dtype: dtypes.dtype | None = None) -> Tensor:
    return aten._reduce_segments(rows.to(dtype=dtype), offsets, "sum").to(dtype=dtype)


@_serves(ops.aten.mean.dim)
def _mean(rows: Tensor, offsets: Tensor, dtype: dtypes.dtype | None = None) -> Tensor:
    return aten._reduce_segments(rows.to(dtype=dtype), offsets, "mean")


@_serves(ops.aten.nansum.default)
def _nansum(rows: Tensor, offsets: Tensor, dtype: dtypes.dtype | None) -> Any:
    return NotImplemented if rows.is_complex() else _sum(rows.masked_fill(rows.isnan(), 0), offsets, dtype)


@_serves(ops.aten.count_nonzero.default, ops.aten.count_nonzero.dim_IntList)
def _count_nonzero(rows: Tensor, offsets: Tensor) -> Tensor:
    return aten._reduce_segments(rows != 0, offsets, "sum")


@_serves(ops.aten.any.dim, ops.aten.any.dims)
def _any(rows: Tensor, offsets: Tensor) -> Tensor:
    return _as_mask(_count_nonzero(rows, offsets) > 0, rows)


@_serves(ops.aten.all.dim, ops.aten.all.dims)
def _all(rows: Tensor, offsets: Tensor) -> Tensor:
    return _as_mask(_sum(rows == 0, offsets) == 0, rows)


def _as_mask(truth: Tensor, rows: Tensor) -> Tensor:
    return truth.to(rows.dtype) if rows.dtype in dtypes.MASK_TYPES else truth


_serves(ops.aten.amax.default)(lambda rows, offsets: aten._reduce_segments(rows, offsets, "amax"))
_serves(ops.aten.amin.default)(lambda rows, offsets: aten._reduce_segments(rows, offsets, "amin"))
_serves(ops.aten.max.dim)(lambda rows, offsets: tuple(aten._segment_extreme(rows, offsets, True)))
_serves(ops.aten.min.dim)(lambda rows, offsets: tuple(aten._segment_extreme(rows, offsets, False)))
_serves(ops.aten.argmax.default)(lambda rows, offsets: aten._segment_extreme(rows.detach(), offsets, True)[1])
_serves(ops.aten.argmin.default)(lambda rows, offsets: aten._segment_extreme(rows.detach(), offsets, False)[1])


@_serves(ops.aten.logsumexp.default)
def _logsumexp(rows: Tensor, offsets: Tensor, lengths: Integers) -> Any:
    if not rows.is_floating_point():
        return NotImplemented
    wide = rows.to(dtypes.arithmetic_type(rows.dtype))
    filled = np.flatnonzero(lengths)  # An empty segment has no maximum, and needs no shift.
    largest = aten._reduce_segments(wide.detach(), table_on(rows.device, running_total(lengths[filled])), "amax")
    shift = wide.new_zeros(len(lengths), *wide.shape[1:])
    shift[table_on(rows.device, filled)] = largest.masked_fill_(largest.abs() == math.inf, 0)
    powers = (wide - aten._segment_spread(shift, offsets, len(rows))).exp()
    total = _sum(powers, offsets)
    is_impossible = total == 0  # Its logarithm passes no gradient.
    return (total.masked_fill(is_impossible, 1).log() + shift).masked_fill(is_impossible, -math.inf).to(rows.dtype)


def _root(total: Tensor) -> Tensor:
    """As in the dense norms and deviations, its gradient at zero is zero."""
    is_zero = total == 0
    return total.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0)


@_serves(ops.aten.linalg_vector_norm.default)
def _vector_norm(rows: Tensor, offsets: Tensor, ord: object, dtype: dtypes.dtype | None) -> Any:
    if not rows.is_floating_point() or dtype is not None or ord not in (1, 2):
        return NotImplemented
    wide = rows.double()  # In double precision, squares of single precision cannot overflow.
    return (_sum(wide.abs(), offsets) if ord == 1 else _root(_sum(wide.square(), offsets))).to(rows.dtype)


def _moments(rows: Tensor, offsets: Tensor, correction: Any, takes_root: bool, with_mean: bool) -> Any:
    if not rows.is_floating_point() or isinstance(correction, complex):
        return NotImplemented
    wide = rows.double()
    mean, lengths = _mean(wide, offsets), offsets.diff().view(-1, *[1] * (rows.ndim - 1))
    freedom = (lengths.double() - (1 if correction is None else correction)).clamp(min=0)
    variance = _sum((wide - aten._segment_spread(mean, offsets, len(rows))).square(), offsets) / freedom
    spread = (_root(variance) if takes_root else variance).to(rows.dtype)
    return (spread, mean.to(rows.dtype)) if with_mean else spread


def _serve_moments(operator: Operator, *, takes_root: bool, with_mean: bool) -> None:
    _forms[operator] = lambda rows, offsets, correction: _moments(rows, offsets, correction, takes_root, with_mean)


_serve_moments(ops.aten.var.correction, takes_root=False, with_mean=False)
_serve_moments(ops.aten.std.correction, takes_root=True, with_mean=False)
_serve_moments(ops.aten.var_mean.correction, takes_root=False, with_mean=True)
_serve_moments(ops.aten.std_mean.correction, takes_root=True, with_mean=True)
