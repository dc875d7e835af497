"""The sums that variances, and the gradients of normalisations, are made of."""

from __future__ import annotations

import itertools
import math

from rushlight._backends.reduction import reduced_shape
from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Layout, NativeCall, Shape, Tensor, fused, require


def _rule(self: Layout, weights: Layout | None, origin: Layout, dim: Shape) -> tuple[Layout, Layout]:
    require(FLOATS, self, weights)
    kept = contiguous(reduced_shape(self.shape, dim, keepdim=True) if dim else self.shape, dtypes.float64)
    if origin.shape != kept.shape or (weights is not None and weights.shape != self.shape):
        raise RuntimeError(f"expected an origin of shape {list(kept.shape)}, and weights of shape {list(self.shape)}")
    return kept, kept


def _native(self: Layout, weights: Layout | None, origin: Layout, dim: Shape, result: tuple[Layout, ...]) -> NativeCall:
    """Memory is walked in order if the reduced dimensions lie in it as one run, or as two around the kept ones."""
    reduced = {each % (self.ndim or 1) for each in dim}

    def runs(order: list[int]) -> list[tuple[bool, int]]:
        grouped = itertools.groupby((each for each in order if self.shape[each] != 1), reduced.__contains__)
        return [(is_reduced, math.prod(self.shape[each] for each in dims)) for is_reduced, dims in grouped]

    order = sorted(range(self.ndim), key=lambda each: -abs(self.strides[each]))
    if len(runs(order)) > 3:
        order.sort(key=reduced.__contains__)
    found = runs(order) or [(True, 1)]
    shape, keeps_last = (*[1] * (3 - len(found)), *(size for _, size in found)), not found[-1][0]
    call = NativeCall("centred_sums", self.dtype, keeps_last).read("self", self.permuted(order), shape)
    call.read("weights", weights and weights.permuted(order), shape)
    call.read("origin", origin.permuted(order), (origin.numel,), as_=dtypes.float64)
    for each in result:
        call.result(each.permuted(order), (each.numel,), as_=dtypes.float64)
    return call


@fused(
    "_centred_sums(Tensor self, Tensor? weights, Tensor origin, int[] dim) -> (Tensor, Tensor)",
    rule=_rule,
    native=_native,
    dims="dim",
)
def _centred_sums(self: Tensor, weights: Tensor | None, origin: Tensor, dim: Shape) -> tuple[Tensor, Tensor]:
    """In double, over `dim`, which is kept: the sums of w and w * d, where d = input - origin. By default w is d."""
    centred = self.double() - origin
    weights = centred if weights is None else weights.double()
    return (weights.sum(dim, True), (weights * centred).sum(dim, True)) if dim else (weights.clone(), weights * centred)


def mean_and_squares(self: Tensor, dims: Shape) -> tuple[Tensor, Tensor]:
    """Of real numbers, in double: the mean over `dims`, which are kept, and the sum of squared distances from it.

    Measured from one of the elements, equal ones have a variance of exactly zero. Only doubles need a second look.
    """
    mean, count = self, 1
    for dim in dims:
        mean, count = aten.slice(mean, dim, 0, 1), count * self._layout_.shape[dim]
    for _ in range(2 if self.dtype is dtypes.float64 else 1):
        # An infinite origin would turn an infinite mean into NaN.
        origin = aten._nan_to_num(mean.detach().double(), 0.0, 0.0, 0.0)
        total, squares = aten._centred_sums(self, None, origin, dims)
        offset = total / count
        mean = origin + offset
    return mean, aten.addcmul(squares, total, offset, value=-1)
