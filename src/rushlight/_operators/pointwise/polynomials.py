"""The classical orthogonal polynomials. A degree `n` is rounded towards zero; below 0 it gives 0.

The derivative of each is a polynomial of one degree less, in Gegenbauer's family or in its own.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Promotion, Tensor, Values, pointwise
from rushlight._operators.declare.computing import Body
from rushlight._operators.pointwise.special import from_scipy

_Slope = Callable[[Tensor, Tensor], Tensor]


def _evaluated(name: str, x: Array, n: Array, *parameters: float) -> Values:
    degrees = np.where(np.isfinite(n), n, -1).astype(np.int64)
    values = from_scipy(f"eval_{name}", np.maximum(degrees, 0), *parameters, x.astype(np.float64))
    return np.where(degrees > 0, values, degrees == 0)


@pointwise(
    "_gegenbauer_polynomial(Tensor x, Tensor n, float alpha) -> Tensor",
    derivative={"x": lambda grad, x, n, alpha: grad * _gegenbauer_slope(x, n, alpha), "n": None},
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def _gegenbauer(x: Array, n: Array, alpha: float) -> Values:
    """Gegenbauer's polynomial, which is Legendre's at an `alpha` of 1/2, and Chebyshev's second at 1."""
    return _evaluated("gegenbauer", x, n, float(alpha))


def _gegenbauer_slope(x: Tensor, n: Tensor, alpha: float) -> Tensor:
    return 2 * alpha * aten._gegenbauer_polynomial(x, n.trunc() - 1, alpha + 1)


@pointwise(
    "_laguerre_polynomial(Tensor x, Tensor n, float alpha) -> Tensor",
    derivative={
        "x": lambda grad, x, n, alpha: -grad * aten._laguerre_polynomial(x, n.trunc() - 1, alpha + 1),
        "n": None,
    },
    promotion=Promotion.TO_FLOAT,
    dtypes=FLOATS,
)
def _laguerre(x: Array, n: Array, alpha: float) -> Values:
    """The generalized Laguerre polynomial."""
    return _evaluated("genlaguerre", x, n, float(alpha))


def _polynomial(name: str, scalar: str, slope: _Slope) -> Callable[[Body], Body]:
    def backward(grad: Tensor, x: Tensor, n: Tensor | float) -> Tensor:
        degrees = n.to(grad.dtype) if isinstance(n, Tensor) else grad.new_full((), n)
        return grad * slope(x.to(grad.dtype), degrees.trunc())

    return pointwise(
        f"special_{name}(Tensor x, Tensor n) -> Tensor",
        scalar=scalar,
        derivative={"x": backward, "n": None},
        numbers={"x_scalar": "x", "n_scalar": "n"},
        promotion=Promotion.TO_FLOAT,
        dtypes=FLOATS,
        inplace=False,
    )


def _shifted(slope: _Slope) -> _Slope:
    return lambda x, n: 2 * slope(2 * x - 1, n)


def _slope_of_t(x: Tensor, n: Tensor) -> Tensor:
    return n * aten.special_chebyshev_polynomial_u(x, n - 1)


def _slope_of_u(x: Tensor, n: Tensor) -> Tensor:
    return _gegenbauer_slope(x, n, 1.0)


def _slope_of_v(x: Tensor, n: Tensor) -> Tensor:
    return _slope_of_u(x, n) - _slope_of_u(x, n - 1)


def _slope_of_w(x: Tensor, n: Tensor) -> Tensor:
    return _slope_of_u(x, n) + _slope_of_u(x, n - 1)


@_polynomial("chebyshev_polynomial_t", "chebyshev(x, n, 1, 0)", _slope_of_t)
def chebyshev_polynomial_t(x: Array, n: Array) -> Values:
    """The Chebyshev polynomial of the first kind, of degree `n`."""
    return _evaluated("chebyt", x, n)


@_polynomial("chebyshev_polynomial_u", "chebyshev(x, n, 2, 0)", _slope_of_u)
def chebyshev_polynomial_u(x: Array, n: Array) -> Values:
    """The Chebyshev polynomial of the second kind, of degree `n`."""
    return _evaluated("chebyu", x, n)


@_polynomial("chebyshev_polynomial_v", "chebyshev(x, n, 2, -1)", _slope_of_v)
def chebyshev_polynomial_v(x: Array, n: Array) -> Values:
    """The Chebyshev polynomial of the third kind, of degree `n`."""
    return _evaluated("chebyu", x, n) - _evaluated("chebyu", x, np.trunc(n) - 1)


@_polynomial("chebyshev_polynomial_w", "chebyshev(x, n, 2, 1)", _slope_of_w)
def chebyshev_polynomial_w(x: Array, n: Array) -> Values:
    """The Chebyshev polynomial of the fourth kind, of degree `n`."""
    return _evaluated("chebyu", x, n) + _evaluated("chebyu", x, np.trunc(n) - 1)


@_polynomial("shifted_chebyshev_polynomial_t", "shifted_chebyshev(x, n, 1, 0)", _shifted(_slope_of_t))
def shifted_chebyshev_polynomial_t(x: Array, n: Array) -> Values:
    """`chebyshev_polynomial_t`, moved from [-1, 1] to [0, 1]."""
    return chebyshev_polynomial_t(2 * x.astype(np.float64) - 1, n)


@_polynomial("shifted_chebyshev_polynomial_u", "shifted_chebyshev(x, n, 2, 0)", _shifted(_slope_of_u))
def shifted_chebyshev_polynomial_u(x: Array, n: Array) -> Values:
    """`chebyshev_polynomial_u`, moved from [-1, 1] to [0, 1]."""
    return chebyshev_polynomial_u(2 * x.astype(np.float64) - 1, n)


@_polynomial("shifted_chebyshev_polynomial_v", "shifted_chebyshev(x, n, 2, -1)", _shifted(_slope_of_v))
def shifted_chebyshev_polynomial_v(x: Array, n: Array) -> Values:
    """`chebyshev_polynomial_v`, moved from [-1, 1] to [0, 1]."""
    return chebyshev_polynomial_v(2 * x.astype(np.float64) - 1, n)


@_polynomial("shifted_chebyshev_polynomial_w", "shifted_chebyshev(x, n, 2, 1)", _shifted(_slope_of_w))
def shifted_chebyshev_polynomial_w(x: Array, n: Array) -> Values:
    """`chebyshev_polynomial_w`, moved from [-1, 1] to [0, 1]."""
    return chebyshev_polynomial_w(2 * x.astype(np.float64) - 1, n)


@_polynomial(
    "hermite_polynomial_h", "hermite(x, n, 2)", lambda x, n: 2 * n * aten.special_hermite_polynomial_h(x, n - 1)
)
def hermite_polynomial_h(x: Array, n: Array) -> Values:
    """The physicists' Hermite polynomial of degree `n`."""
    return _evaluated("hermite", x, n)


@_polynomial("hermite_polynomial_he", "hermite(x, n, 1)", lambda x, n: n * aten.special_hermite_polynomial_he(x, n - 1))
def hermite_polynomial_he(x: Array, n: Array) -> Values:
    """The probabilists' Hermite polynomial of degree `n`."""
    return _evaluated("hermitenorm", x, n)


@_polynomial("laguerre_polynomial_l", "laguerre(x, n)", lambda x, n: -aten._laguerre_polynomial(x, n - 1, 1.0))
def laguerre_polynomial_l(x: Array, n: Array) -> Values:
    """The Laguerre polynomial of degree `n`."""
    return _evaluated("laguerre", x, n)


@_polynomial("legendre_polynomial_p", "legendre(x, n)", lambda x, n: _gegenbauer_slope(x, n, 0.5))
def legendre_polynomial_p(x: Array, n: Array) -> Values:
    """The Legendre polynomial of degree `n`."""
    return _evaluated("legendre", x, n)
