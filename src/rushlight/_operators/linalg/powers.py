"""Powers and exponentials of square matrices."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import extras
from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import Array, Layout, Tensor, Values, composite, in_float32, primitive
from rushlight._operators.linalg.matrices import check_inexact, check_matrices, diagonal_of, in_double, where_finite

# Below this 1-norm, the Padé approximant of this degree to the exponential is exact in double precision.
_PADE_DEGREE, _PADE_NORM = 13, 4.0

# Each squaring doubles the error, so a larger norm needs double precision.
_MOST_NORM_IN_OWN_DTYPE = 32


@composite(
    "linalg_matrix_power(Tensor self, int n) -> Tensor",
    "matrix_power(Tensor self, int n) -> Tensor",
    out=True,
)
@in_float32
def matrix_power(self: Tensor, n: int) -> Tensor:
    """Each square matrix multiplied by itself `n` times. A negative `n` gives a power of the inverse."""
    check_matrices(self._layout_, square=True, name="matrix_power")
    if n in (0, 1):
        result = self.new_empty(self.shape).copy_(self)
        if n == 0:  # the identity still belongs to the graph, with a gradient of zero
            diagonal_of(result.zero_()).fill_(1)
        return result
    result = base = aten.linalg_inv(self) if n < 0 else self
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


def _exponential_rule(self: Layout) -> Layout:
    check_matrices(self, square=True)
    return contiguous(self.shape, check_inexact(self))


def _exponential_backward(grad: Tensor, self: Tensor) -> Tensor:
    """The exponential of [[X, E], [0, X]] has, in its corner, the derivative at X in the direction E."""
    if not self.numel():
        return grad
    # The corner is linear in E. A large E would only cost squarings, and so accuracy.
    scale = aten.maximum(grad.detach().abs().amax((-2, -1), keepdim=True), grad.real.new_ones(()))
    blocks = aten.cat([aten.cat([self.mT, grad / scale], -1), aten.cat([aten.zeros_like(self), self.mT], -1)], -2)
    size = self.shape[-1]
    return aten.linalg_matrix_exp(blocks)[..., :size, size:] * scale


def _pade(matrices: Array) -> Array:
    square, power = matrices @ matrices, np.eye(matrices.shape[-1])
    even, odd = np.zeros_like(matrices), np.zeros_like(matrices)
    for degree in range(0, _PADE_DEGREE, 2):
        power = power @ square if degree else power
        for terms, order in ((even, degree), (odd, degree + 1)):
            terms += math.comb(_PADE_DEGREE, order) / math.perm(2 * _PADE_DEGREE, order) * power
    odd = matrices @ odd
    return np.linalg.solve(even - odd, even + odd)


def _scale_and_square(matrices: Array) -> Array:
    """The exponential of A is that of A / 2^k, squared k times. Each matrix has its own k."""
    size = matrices.shape[-1]
    # Dividing by the size first keeps the norm finite.
    _, exponents = np.frexp(np.abs(matrices / (_PADE_NORM * size)).sum(-2).max(-1))
    halvings = np.maximum(exponents + (size - 1).bit_length(), 0) * matrices.any((-2, -1))
    result = _pade(matrices * np.ldexp(1.0, -halvings)[..., None, None])
    for step in range(halvings.max(initial=0)):
        is_pending = halvings > step
        result[is_pending] = result[is_pending] @ result[is_pending]
    return result


@primitive(
    "linalg_matrix_exp(Tensor self) -> Tensor",
    rule=_exponential_rule,
    derivative={"self": _exponential_backward},
    leading="self",
)
def linalg_matrix_exp(self: Array) -> Values:
    """The exponential of each square matrix: the sum of `A^k / k!`."""
    if self.shape[-1] <= 1:
        return np.exp(self)
    linalg = extras.quicker_scipy("linalg", self.shape[-1] ** 2)
    if linalg and self.size and np.abs(self).sum(-2).max() < _MOST_NORM_IN_OWN_DTYPE:
        return linalg.expm(self)
    return where_finite(_scale_and_square, in_double(self))


@composite("matrix_exp(Tensor self) -> Tensor")
def matrix_exp(self: Tensor) -> Tensor:
    """The exponential of each square matrix, as `linalg.matrix_exp`."""
    return aten.linalg_matrix_exp(self)


@in_float32
def _powers(x: Tensor, count: int) -> Tensor:
    repeated = x.unsqueeze(-1).expand(*x.shape, count)
    return aten.cat([aten.ones_like(repeated[..., :1]), repeated[..., 1:]], -1).cumprod(-1)


@composite("linalg_vander(Tensor x, *, SymInt? N=None) -> Tensor")
def linalg_vander(x: Tensor, N: int | None) -> Tensor:
    """The Vandermonde matrix of each vector: the powers of its elements from 0 to `N - 1`. By default it is square."""
    x = aten.atleast_1d(x)
    if (count := x.shape[-1] if N is None else N) < 2:
        raise RuntimeError(f"linalg_vander(): expected N to be greater than 1, but got {count}")
    return _powers(x, count)


@composite("vander(Tensor x, int? N=None, bool increasing=False) -> Tensor")
def vander(x: Tensor, N: int | None, increasing: bool) -> Tensor:
    """`linalg.vander` of one vector, with the highest power first unless `increasing`."""
    if x.ndim != 1 or (N or 0) < 0:
        raise RuntimeError(f"vander(): expected a vector and N >= 0, but got shape {list(x.shape)} and N={N}")
    powers = _powers(x, len(x) if N is None else N)
    return powers if increasing else powers.flip(1)
