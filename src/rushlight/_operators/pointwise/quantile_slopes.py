"""How a gamma or beta sample moves with its distribution's shape, at a fixed quantile: the gradient of `rsample`.

Take a sample's logarithm or logit `u`, whose density `f` is log-concave. Then `du/da` is the integral, from `u`
to either end, of `f`'s score for `a` times `f(v) / f(u)`. Going downhill, the integrand decays at once, and one
double-exponential quadrature gives about seven digits at any shape.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from rushlight._operators.declare import FLOATS, Array, Values, pointwise
from rushlight._operators.pointwise.special import digamma

_STEP = 0.125
_TIMES = np.arange(-3.25, 3.75, _STEP)
_NODES = np.exp(_TIMES - np.exp(-_TIMES))
_WEIGHTS = _STEP * _NODES * (1 + np.exp(-_TIMES))

_CHUNK = 256  # elements at a time, so that their nodes stay in cache


def _in_chunks(slopes: Callable[..., Array], *operands: Array) -> Array:
    """`slopes` takes columns in float64."""
    operands = np.broadcast_arrays(*operands)
    columns = [each.astype(np.float64).reshape(-1, 1) for each in operands]
    parts = [slopes(*(each[at : at + _CHUNK] for each in columns)) for at in range(0, max(len(columns[0]), 1), _CHUNK)]
    return np.concatenate(parts).reshape(operands[0].shape)


def _gamma_slopes(a: Array, x: Array, mean_log: Array) -> Array:
    rate = np.abs(a - x) + np.sqrt(x)
    reach = np.where(x < np.maximum(a, 1), -1 / np.minimum(rate, a), 1 / rate)
    steps = reach * _NODES
    integrand = (np.log(x) - mean_log + steps) * np.exp(a * steps - x * np.expm1(steps))
    return np.where(x == 0, 0, x * reach * (integrand @ _WEIGHTS)[:, None])


@pointwise("_standard_gamma_grad(Tensor self, Tensor output) -> Tensor", dtypes=FLOATS, expose="function")
def _standard_gamma_grad(self: Array, output: Array) -> Values:
    """The derivative of the gamma sample `output` by its shape."""
    return _in_chunks(_gamma_slopes, self, output, digamma(self))


def _beta_slopes(x: Array, a: Array, total: Array, mean_log: Array) -> Array:
    rate = np.abs(a - total * x) + np.sqrt(total * x * (1 - x))
    reach = np.where(x < (a + 1) / (total + 2), -1 / np.minimum(rate, a), 1 / np.minimum(rate, total - a))
    steps = reach * _NODES
    # The logarithms of the factors by which `x` and `1 - x` change. One of them is small, and is found first.
    distances = np.abs(steps)
    growth = -np.log1p(np.where(reach < 0, x, 1 - x) * np.expm1(-distances))
    of_x, of_rest = growth - distances * (reach < 0), growth - distances * (reach > 0)
    integrand = (np.log(x) - mean_log + of_x) * np.exp(a * of_x + (total - a) * of_rest)
    return np.where(x == 0, 0, x * reach * (integrand @ _WEIGHTS)[:, None])


@pointwise("_dirichlet_grad(Tensor x, Tensor alpha, Tensor total) -> Tensor", dtypes=FLOATS, expose="function")
def _dirichlet_grad(x: Array, alpha: Array, total: Array) -> Values:
    """The derivative of the sample `x` of Beta(`alpha`, `total - alpha`) by `alpha` alone, over `1 - x`."""
    # The other concentration may have been lost in the sum's rounding.
    total = np.maximum(total, alpha.astype(np.float64) * (1 + np.finfo(x.dtype).eps))
    return _in_chunks(_beta_slopes, x, alpha, total, digamma(alpha) - digamma(total))
