"""Variance, standard deviation, covariance and correlation."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from rushlight._backends.reduction import Dims, reduced_axes
from rushlight._core import dtypes
from rushlight._core.promotion import promote_types
from rushlight._dispatch.table import Function
from rushlight._operators import aten
from rushlight._operators.declare import INEXACT, Number, Tag, Tensor, composite, in_float32
from rushlight._operators.reductions.centred import mean_and_squares
from rushlight._operators.reductions.sums import mean_backward, reduced_count, with_kept_dims


def _degrees_of_freedom(self: Tensor, dim: Dims, correction: float | None) -> float:
    return max(reduced_count(self.shape, dim) - (1 if correction is None else correction), 0)


def _moments(name: str, self: Tensor, dim: Dims, correction: Number | None, keepdim: bool) -> tuple[Tensor, Tensor]:
    """The variance and the mean, in double precision, where squares of single precision cannot overflow."""
    if self.dtype not in INEXACT:
        raise RuntimeError(f"{name}(): expected a floating-point or complex dtype, but got {self.dtype}")
    if isinstance(correction, complex):
        raise RuntimeError(f"{name}(): expected a real correction, but got {correction}")
    wide = dtypes.complex128 if self.is_complex() else dtypes.float64
    if not self.numel():
        mean = self.mean(dim, keepdim, dtype=wide)
        return mean.real.clone(), mean
    axes = reduced_axes(dim, self.ndim)
    if self.is_complex():
        (real, real_squares), (imag, imag_squares) = (mean_and_squares(part, axes) for part in (self.real, self.imag))
        mean, squares = aten.complex(real, imag), real_squares + imag_squares
    else:
        mean, squares = mean_and_squares(self, axes)
    variance = squares / _degrees_of_freedom(self, dim, correction)
    mean = mean.contiguous()
    return (variance, mean) if keepdim else (variance.squeeze(axes), mean.squeeze(axes))


def _var_backward(grad: Tensor, self: Tensor, dim: Dims, correction: float | None) -> Tensor:
    weighted = with_kept_dims(grad, self.shape, dim) * (self - self.mean(dim, keepdim=True))
    return weighted / (_degrees_of_freedom(self, dim, correction) / 2)


def _std_backward(grad: Tensor, self: Tensor, result: Tensor, dim: Dims, correction: float | None) -> Tensor:
    return _var_backward(grad / result.masked_fill(result == 0, math.inf) / 2, self, dim, correction)


def _var_mean_backward(grads: list[Tensor], self: Tensor, dim: Dims, correction: float | None) -> Tensor:
    return _var_backward(grads[0], self, dim, correction) + mean_backward(grads[1], self.shape, dim)


def _std_mean_backward(
    grads: list[Tensor], self: Tensor, result0: Tensor, dim: Dims, correction: float | None
) -> Tensor:
    return _std_backward(grads[0], self, result0, dim, correction) + mean_backward(grads[1], self.shape, dim)


def _spread(name: str, returns: str, backward: Function) -> Callable[[Function], Function]:
    """Declare the overload that takes a `correction`, and the two older ones that take `unbiased`."""

    def declare(body: Function) -> Function:
        def over_all(self: Tensor, unbiased: bool) -> Any:
            return over_dims(self, None, unbiased, False)

        def over_dims(self: Tensor, dim: Dims, unbiased: bool, keepdim: bool) -> Any:
            return getattr(aten, name)(self, dim, correction=int(unbiased), keepdim=keepdim)

        over_all.__doc__ = over_dims.__doc__ = f"`{name}` with a correction of 1 if `unbiased`, and otherwise of 0."
        has_out = returns == "Tensor"
        shared: Any = {"tags": [Tag.reduction], "casts_out": True, "dims": "dim"}
        shared["expose"] = "function method" if has_out else "function"
        arguments = "Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False"
        composite(
            f"{name}.correction({arguments}) -> {returns}",
            derivative={"self": backward},
            holomorphic=False,
            out=has_out,
            **shared,
        )(body)
        composite(f"{name}(Tensor self, bool unbiased=True) -> {returns}", **shared)(over_all)
        arguments = "Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False"
        composite(f"{name}.dim({arguments}) -> {returns}", out=has_out and "out", **shared)(over_dims)
        return body

    return declare


@_spread("var", "Tensor", _var_backward)
def var(self: Tensor, dim: Dims, correction: Number | None, keepdim: bool) -> Tensor:
    """The variance over `dim`, or of everything. The divisor is the count less `correction`, by default 1."""
    variance, _ = _moments("var", self, dim, correction, keepdim)
    return variance.to(self.dtype.to_real())


@_spread("std", "Tensor", _std_backward)
def std(self: Tensor, dim: Dims, correction: Number | None, keepdim: bool) -> Tensor:
    """The standard deviation: the square root of `var`."""
    variance, _ = _moments("std", self, dim, correction, keepdim)
    return variance.sqrt().to(self.dtype.to_real())


@_spread("var_mean", "(Tensor, Tensor)", _var_mean_backward)
def var_mean(self: Tensor, dim: Dims, correction: Number | None, keepdim: bool) -> tuple[Tensor, Tensor]:
    """`var` and `mean` at once."""
    variance, mean = _moments("var_mean", self, dim, correction, keepdim)
    return variance.to(self.dtype.to_real()), mean.to(self.dtype)


@_spread("std_mean", "(Tensor, Tensor)", _std_mean_backward)
def std_mean(self: Tensor, dim: Dims, correction: Number | None, keepdim: bool) -> tuple[Tensor, Tensor]:
    """`std` and `mean` at once."""
    variance, mean = _moments("std_mean", self, dim, correction, keepdim)
    return variance.sqrt().to(self.dtype.to_real()), mean.to(self.dtype)


def _observations(name: str, self: Tensor) -> Tensor:
    """The input as a matrix, with a row for each variable."""
    if self.ndim > 2:
        raise RuntimeError(f"{name}(): expected at most 2 dimensions, but got {self.ndim}")
    if self.dtype is dtypes.bool_:
        raise RuntimeError(f"{name}(): expected numbers, but got {self.dtype}")
    return self if self.ndim == 2 else self.reshape(1, -1)


def _weights(name: str, weights: Tensor, count: int, category: int) -> Tensor:
    if weights.ndim > 1 or weights.numel() != count:
        raise RuntimeError(
            f"cov(): expected {name} to be a vector with one element for each of {count} observations, "
            f"but got shape {list(weights.shape)}"
        )
    if weights.dtype._category != category:
        wanted = "an integer" if category == dtypes.INTEGRAL else "a floating-point"
        raise RuntimeError(f"cov(): expected {name} of {wanted} dtype, but got {weights.dtype}")
    return aten._checked(weights, weights >= 0, f"cov(): expected {name} of at least 0, but got some that are not")


@composite("cov(Tensor self, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor")
@in_float32
def cov(self: Tensor, correction: int, fweights: Tensor | None, aweights: Tensor | None) -> Tensor:
    """The covariance matrix of the variables in the rows.

    `fweights` counts how often each observation occurred, and `aweights` says how much each matters.
    """
    data = _observations("cov", self)
    count = data.shape[1]
    weights = None if fweights is None else _weights("fweights", fweights, count, dtypes.INTEGRAL)
    if aweights is not None:
        aweights = _weights("aweights", aweights, count, dtypes.FLOATING)
        aweights = aweights.to(promote_types(aweights.dtype, data.dtype.to_real()))
        weights = aweights if weights is None else weights * aweights
    if weights is None:
        centred = data - data.sum(1, keepdim=True) / count
        return (centred @ centred.mH / max(count - correction, 0)).squeeze()

    total = weights.sum()
    total = aten._checked(total, total != 0, "cov(): expected weights with a positive sum, but they sum to zero")
    centred = data - (data * weights).sum(1, keepdim=True) / total
    freedom = total - (correction if aweights is None else correction * (weights * aweights).sum() / total)
    return (centred @ (centred * weights).mH / freedom.masked_fill(freedom <= 0, 0)).squeeze()


@composite("corrcoef(Tensor self) -> Tensor")
@in_float32
def corrcoef(self: Tensor) -> Tensor:
    """Pearson's correlation coefficients of the variables in the rows."""
    covariance = _observations("corrcoef", self).cov()
    if not covariance.ndim:
        return covariance / covariance
    deviations = covariance.diagonal().real.sqrt()
    ratios = covariance / deviations.unsqueeze(1) / deviations
    # Rounding can take a coefficient just past 1.
    return (
        aten.complex(ratios.real.clamp(-1, 1), ratios.imag.clamp(-1, 1)) if self.is_complex() else ratios.clamp(-1, 1)
    )
