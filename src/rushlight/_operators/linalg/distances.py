"""The distances between all pairs of points from two sets."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.shapes import Shape, broadcast
from rushlight._operators import aten
from rushlight._operators.declare import (
    FLOATS,
    Array,
    Layout,
    NativeCall,
    Tensor,
    Values,
    composite,
    in_float32,
    primitive,
    require,
)

ALWAYS_MM, NEVER_MM = 1, 2
_MOST_POINTS_WITHOUT_MM = 25
_BLOCK_ELEMENTS = 1 << 20


def _table_shape(x1: Shape, x2: Shape) -> Shape:
    if len(x1) < 2 or len(x2) < 2 or x1[-1] != x2[-1]:
        raise RuntimeError(
            f"cdist(): expected matrices with the same number of columns, but got shapes {list(x1)} and {list(x2)}"
        )
    return (*broadcast(x1[:-2], x2[:-2]), x1[-2], x2[-2])


def _blocks(coordinates: int, pairs: int) -> list[slice]:
    """Runs of coordinates, so short that their differences for all pairs take little more room than the result."""
    step = max(1, _BLOCK_ELEMENTS // max(1, pairs))
    return [slice(start, start + step) for start in range(0, max(1, coordinates), step)]


def _norm_gradient(differences: Tensor, distances: Tensor, p: float) -> Tensor:
    """The derivative of a distance by each difference, taken as 0 where the difference is."""
    if p == 1:
        return differences.sgn()
    if p == math.inf:
        return differences.sgn() * (differences.abs() == distances)
    ratios = differences / distances.masked_fill(distances == 0, 1)
    if p == 2:
        return ratios
    return ratios.sgn() * ratios.abs().masked_fill(ratios == 0, 1).pow(p - 1)


def _direct_backward(grad: Tensor, x1: Tensor, x2: Tensor, p: float, result: Tensor) -> tuple[Tensor, Tensor]:
    if p == 0:
        return aten.zeros_like(x1), aten.zeros_like(x2)
    if p == 2 and result.dtype is dtypes.float32 and result.is_cpu and result.numel() * x1.shape[-1] > _BLOCK_ELEMENTS:
        # In double precision, and measured from one of the points, the products keep the digits that differences would.
        origin = x1[..., :1, :].detach().to(dtypes.float64)
        grads = _euclidean_backward(grad.to(origin.dtype), x1 - origin, x2 - origin, result.to(origin.dtype))
        return grads[0].to(result.dtype), grads[1].to(result.dtype)
    firsts, seconds = [], []
    for block in _blocks(x1.shape[-1], result.numel()):
        differences = x1[..., :, None, block] - x2[..., None, :, block]
        weighted = grad.unsqueeze(-1) * _norm_gradient(differences, result.unsqueeze(-1), p)
        firsts.append(weighted.sum(-2))
        seconds.append(weighted.sum(-3))
    return aten.cat(firsts, -1), -aten.cat(seconds, -1)


def _direct_rule(x1: Layout, x2: Layout, p: float) -> Layout:
    """It names `p`, so that each has a plan of its own."""
    return contiguous(_table_shape(x1.shape, x2.shape), require(FLOATS - dtypes.HALVES, x1, x2))


def _native_distances(x1: Layout, x2: Layout, p: float, result: Layout) -> NativeCall | None:
    if p != 2 or result.ndim != 2:
        return None
    return NativeCall("distances", x1.dtype).read("x1", x1).read("x2", x2.permuted((1, 0))).result(result)


@primitive(
    "_cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor",
    rule=_direct_rule,
    native=_native_distances,
    derivative={"x1, x2": _direct_backward},
    node="CdistBackward0",
    leading="x1 x2",
)
def _cdist_forward(x1: Array, x2: Array, p: float, result: Layout) -> Values:
    """`cdist` from the differences of the coordinates."""
    # With the points innermost, NumPy's loops are long however few coordinates a block has.
    left, right = x1.mT[..., :, None], np.ascontiguousarray(x2.mT)[..., None, :]
    combine = np.maximum if p == math.inf else np.add
    total = np.zeros(result.shape, x1.dtype)
    for block in _blocks(x1.shape[-1], result.numel):
        gaps = np.abs(left[..., block, :, :] - right[..., block, :, :])
        terms = np.sign(gaps) if p == 0 else gaps if p in (1, math.inf) else gaps**p
        combine(total, combine.reduce(terms, axis=-3, initial=0), out=total)
    return total if p in (0, 1, math.inf) else total ** (1 / p)


def _euclidean_backward(grad: Tensor, x1: Tensor, x2: Tensor, result: Tensor) -> tuple[Tensor, Tensor]:
    coincide = result == 0
    weights = (grad / result.masked_fill(coincide, 1)).masked_fill(coincide, 0)
    return x1 * weights.sum(-1, keepdim=True) - weights @ x2, x2 * weights.sum(-2).unsqueeze(-1) - weights.mT @ x1


@composite("_euclidean_dist(Tensor x1, Tensor x2) -> Tensor", derivative={"x1, x2": _euclidean_backward})
def _euclidean_dist(x1: Tensor, x2: Tensor) -> Tensor:
    """`cdist` by a matrix product, which is quick, but loses digits where points are close."""
    left, right = (each.to(dtypes.arithmetic_type(each.dtype)) for each in (x1, x2))
    left_squares, right_squares = (each.square().sum(-1, keepdim=True) for each in (left, right))
    # With two more coordinates, the product is all of -2xy + xx + yy.
    left = aten.cat([-2 * left, left_squares, aten.ones_like(left_squares)], -1)
    right = aten.cat([right, aten.ones_like(right_squares), right_squares], -1)
    return (left @ right.mT).relu_().sqrt_().to(x1.dtype)


@composite("cdist(Tensor x1, Tensor x2, float p=2, int? compute_mode=None) -> Tensor", expose="", autocast="float32")
def cdist(x1: Tensor, x2: Tensor, p: float, compute_mode: int | None) -> Tensor:
    """The `p`-norm distance from each row of `x1` to each row of `x2`. Leading dimensions broadcast.

    Euclidean distances among more than 25 points use a matrix product; a `compute_mode` of 1 makes
    that always so, and of 2 never.
    """
    *_, rows, columns = _table_shape(x1._layout_.shape, x2._layout_.shape)
    if x1.dtype is not x2.dtype or not x1.is_floating_point():
        raise RuntimeError(f"cdist(): expected one floating-point dtype, but got {x1.dtype} and {x2.dtype}")
    if not p >= 0:
        raise RuntimeError(f"cdist(): expected a non-negative p, but got {p}")
    if compute_mode not in (None, 0, ALWAYS_MM, NEVER_MM):
        raise RuntimeError(f"cdist(): expected a compute_mode of 0, 1 or 2, but got {compute_mode}")
    uses_mm = compute_mode == ALWAYS_MM if compute_mode else max(rows, columns) > _MOST_POINTS_WITHOUT_MM
    return aten._euclidean_dist(x1, x2) if p == 2 and uses_mm else aten._cdist_forward(x1, x2, p, compute_mode)


@composite("pdist(Tensor self, float p=2) -> Tensor", expose="function")
@in_float32
def pdist(self: Tensor, p: float) -> Tensor:
    """The `p`-norm distance between each row of a matrix and each later one, as a vector."""
    if self.ndim != 2:
        raise RuntimeError(f"pdist(): expected a matrix, but got shape {list(self.shape)}")
    rows, columns = aten.triu_indices(len(self), len(self), 1, device=self.device)
    distances = aten.cdist(self, self, p, 2)  # without the matrix product, which loses small distances
    return distances.flatten().gather(0, columns.add(rows, alpha=len(self)))
