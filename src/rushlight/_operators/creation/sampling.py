"""Indices drawn at random."""

from __future__ import annotations

import numpy as np

from rushlight._backends.reference import widened
from rushlight._core import dtypes, strides
from rushlight._core.generator import Generator
from rushlight._core.layout import contiguous
from rushlight._core.limits import check_fits
from rushlight._core.storage import Storage, as_array
from rushlight._core.tensor import share
from rushlight._operators.creation import distributions, draws
from rushlight._operators.creation.options import OPTIONS
from rushlight._operators.declare import CONSTANT, FLOATS, REALS, Array, Layout, Values, dtype, primitive, require
from rushlight._operators.ordering.sorting import top_places

_LEAST_LONG_ROW = 64  # From this length, a row's search costs more than a call to NumPy.


def _randperm_rule(n: int, dtype: dtype | None) -> Layout:
    layout = contiguous((n,), dtype or dtypes.int64)
    check_fits(max(n - 1, 0), require(REALS, layout))
    if layout.dtype.is_floating_point and n - 1 > distributions.integer_range(layout.dtype)[1]:
        raise RuntimeError(f"{layout.dtype} cannot hold all the integers below {n}")
    return layout


def _after_swaps(partners: Array) -> Array:
    """What 0, 1, 2, ... becomes if each place in turn is swapped with its partner, which is never before it.

    A place keeps what it takes from its partner. That is the partner's own number, unless an earlier
    place had the same partner and left there what it held; and what a place holds when its turn comes
    was left by the last place whose partner it was. Those chains are followed by doubling.
    """
    turns = np.argsort(partners, kind="stable")
    visited = partners[turns]
    is_last = np.append(visited[1:] != visited[:-1], True)
    held = np.arange(len(partners))
    held[visited[is_last]] = turns[is_last]
    while not np.array_equal(further := held[held], held):
        held = further
    followed = np.flatnonzero(~is_last)
    order = partners.copy()
    order[turns[followed + 1]] = held[turns[followed]]
    return order


@primitive(
    f"randperm.generator(SymInt n, *, Generator? generator, {OPTIONS}) -> Tensor",
    f"randperm(SymInt n, *, Generator? generator=None, {OPTIONS}) -> Tensor",
    rule=_randperm_rule,
    native=lambda result: draws.with_state("permutation").result(result, as_=dtypes.int64),
    derivative=CONSTANT,
    tags=draws.SEEDED,
    out=True,
    factory=True,
)
def randperm(n: int, generator: Generator | None) -> Values:
    """The integers from 0 to `n` - 1 in a random order."""
    if not n:
        return None
    partners = np.arange(n)
    partners[:-1] += draws.words(generator, n - 1, 32) % np.arange(n, 1, -1)
    return _after_swaps(partners)


def _multinomial_rule(self: Layout, num_samples: int, replacement: bool) -> Layout:
    if self.ndim not in (1, 2) or not self.shape[-1] or self.dtype not in FLOATS:
        raise RuntimeError(
            f"expected floating-point weights in 1 or 2 dimensions, the last not empty, "
            f"but got {self.dtype} of shape {list(self.shape)}"
        )
    if self.shape[-1] > 2**24:
        raise RuntimeError(f"expected at most 2^24 categories, but got {self.shape[-1]}")
    if num_samples <= 0 or (num_samples > self.shape[-1] and not replacement):
        raise RuntimeError(f"cannot draw {num_samples} samples of {self.shape[-1]} with replacement={replacement}")
    return contiguous((*self.shape[:-1], num_samples), dtypes.int64)


def _race(weights: Array, count: int, generator: Generator | None) -> Values:
    """The first `count` to finish, where each index takes an exponential time at the speed of its weight."""
    dense = strides.like(share(weights)._layout_)
    times = as_array(Storage.allocate(dense.high), 0, dense)
    distributions.exponential(times, 1, generator)
    scores = np.where(weights > 0, widened(weights / times), -1)
    if count == 1:
        return scores.argmax(-1, keepdims=True)
    return top_places(scores, count, largest=True)


def _search(weights: Array, count: int, generator: Generator | None) -> Values:
    """For each row, where `count` uniform numbers fall among its running totals."""
    totals = np.cumsum(weights, -1)
    if np.isinf(totals[:, -1]).any():
        totals = np.cumsum(weights / weights.max(-1, keepdims=True), -1)
    picks = draws.uniforms(generator, len(weights) * count, is_double=True).reshape(-1, count)
    totals /= totals[:, -1:].copy()
    if len(weights) and weights.shape[-1] >= _LEAST_LONG_ROW:
        return np.stack([row.searchsorted(each) for row, each in zip(totals, picks, strict=True)])
    # Complex numbers sort by their real parts first, so with the row there one search serves all rows.
    rows = np.arange(len(weights))[:, None]
    places = np.searchsorted((rows + 1j * totals).ravel(), rows + 1j * picks)
    return places - rows * weights.shape[-1]


@primitive(
    "multinomial(Tensor self, SymInt num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor",
    rule=_multinomial_rule,
    widens=False,
    derivative=CONSTANT,
    tags=draws.SEEDED,
    out=True,
)
def multinomial(self: Array, num_samples: int, replacement: bool, generator: Generator | None) -> Values:
    """Indices drawn with the probabilities, not necessarily normalised, in each row."""
    if not (np.isfinite(self) & (self >= 0)).all() or not self.any(-1).all():
        raise RuntimeError(
            "expected weights that are finite, at least 0 and not all 0, but got inf, nan, an element < 0 or a sum of 0"
        )
    if num_samples == 1 or not replacement:
        return _race(self, num_samples, generator)
    return _search(np.atleast_2d(widened(self)), num_samples, generator).reshape(*self.shape[:-1], num_samples)
