"""Random tensors. Each distribution is an in-place fill, and its factories are that fill on an empty tensor."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.generator import Generator
from rushlight._core.layout import contiguous
from rushlight._core.limits import check_fits
from rushlight._operators import aten
from rushlight._operators.creation import draws
from rushlight._operators.creation.options import OPTIONS, as_keywords
from rushlight._operators.declare import (
    CONSTANT,
    FLOATS,
    INEXACT,
    ORDERED,
    Array,
    Layout,
    Shape,
    Tag,
    Tensor,
    Values,
    composite,
    dtype,
    primitive,
    require,
    update,
)

RANDOM = (Tag.nondeterministic_seeded,)


def _inexact(self: Layout) -> None:
    require(INEXACT, self)


def _ordered(self: Layout) -> None:
    require(ORDERED, self)


@update(
    "uniform(Tensor self, float from=0, float to=1, *, Generator? generator=None) -> Tensor",
    rule=_inexact,
    derivative=CONSTANT,
    tags=RANDOM,
    expose="",
)
def uniform(self: Array, from_: float, to: float, generator: Generator | None) -> None:
    """Fill with numbers drawn evenly from [`from`, `to`)."""
    self = draws.as_real(self)
    if not (from_ <= to and math.isfinite(to - from_)):
        raise RuntimeError(f"expected a finite range [from, to), but got from={from_} and to={to}")
    for bound in (from_, to, to - from_):
        check_fits(bound, dtypes.from_numpy(self.dtype))
    unit = draws.uniforms(generator, self.size, self.itemsize == 8)
    low, high = unit.dtype.type(from_), unit.dtype.type(to)
    # Exact in float64 and then rounded once, as a fused multiply-add is.
    values = (unit.astype(np.float64) * (high - low) + low).astype(unit.dtype).astype(self.dtype)
    values[values == self.dtype.type(to)] = from_
    draws.store_in_memory_order(self, values)


@update(
    "normal_functional(Tensor self, float mean=0, float std=1, *, Generator? generator=None) -> Tensor",
    rule=_inexact,
    derivative=CONSTANT,
    tags=RANDOM,
    expose="",
)
def normal(self: Array, mean: float, std: float, generator: Generator | None) -> None:
    """Fill with numbers drawn from a normal distribution."""
    if not std >= 0:
        raise RuntimeError(f"expected std >= 0, but got {std}")
    parts = draws.as_real(self)
    draws.store_in_memory_order(
        parts, draws.normals(generator, parts) * (std if parts is self else std * math.sqrt(0.5)) + mean
    )


@update(
    "random.from(Tensor self, int from, int to, *, Generator? generator=None) -> Tensor",
    rule=_ordered,
    derivative=CONSTANT,
    tags=RANDOM,
    expose="",
)
def random_from(self: Array, from_: int, to: int, generator: Generator | None) -> None:
    """Fill with integers drawn evenly from [`from`, `to`)."""
    if from_ >= to:
        raise RuntimeError(f"expected 'from' to be less than 'to', but got from={from_} and to={to}")
    for bound in (from_, to - 1):
        check_fits(bound, dtypes.from_numpy(self.dtype))
    span = to - from_
    offsets = draws.words(generator, self.size, 64 if span >= 2**28 else 32) % span
    draws.store_in_memory_order(self, offsets.astype(np.int64) + from_)


@update(
    "bernoulli.p(Tensor self, float p, *, Generator? generator=None) -> Tensor",
    rule=_ordered,
    derivative=CONSTANT,
    tags=RANDOM,
    inplace="float",
)
def bernoulli(self: Array, p: float, generator: Generator | None) -> None:
    """Fill with ones, each with probability `p`, and zeros."""
    if not 0 <= p <= 1:
        raise RuntimeError(f"expected p to be in [0, 1], but got {p}")
    draws.store_in_memory_order(self, draws.uniforms(generator, self.size, is_double=True) < p)


@update(
    "exponential(Tensor self, float lambd=1, *, Generator? generator=None) -> Tensor",
    rule=lambda self: require(FLOATS, self) and None,
    derivative=CONSTANT,
    tags=RANDOM,
    expose="",
)
def exponential(self: Array, lambd: float, generator: Generator | None) -> None:
    """Fill with numbers drawn from the exponential distribution of rate `lambd`."""
    if not lambd > 0:
        raise RuntimeError(f"expected lambd > 0, but got {lambd}")
    draws.store_in_memory_order(self, -1 / lambd * np.log1p(-draws.uniforms(generator, self.size, is_double=True)))


@composite(
    f"rand(SymInt[] size, *, Generator? generator=None, {OPTIONS}) -> Tensor",
    derivative=CONSTANT,
    tags=RANDOM,
    out=True,
)
def rand(size: Shape, generator: Generator | None, *options: Any) -> Tensor:
    """Numbers drawn evenly from [0, 1)."""
    return aten.empty(size, **as_keywords(*options)).uniform_(generator=generator)


@composite(
    f"randn(SymInt[] size, *, Generator? generator=None, {OPTIONS}) -> Tensor",
    derivative=CONSTANT,
    tags=RANDOM,
    out=True,
)
def randn(size: Shape, generator: Generator | None, *options: Any) -> Tensor:
    """Numbers drawn from the standard normal distribution."""
    return aten.empty(size, **as_keywords(*options)).normal_(generator=generator)


@composite(
    f"randint.low(SymInt low, SymInt high, SymInt[] size, *, Generator? generator=None, {OPTIONS}) -> Tensor",
    derivative=CONSTANT,
    tags=RANDOM,
    out=True,
)
def randint(
    low: int, high: int, size: Shape, generator: Generator | None, dtype: dtype | None, *options: Any
) -> Tensor:
    """Integers drawn evenly from [`low`, `high`); `low` is 0 if it is left out."""
    return aten.empty(size, **as_keywords(dtype or dtypes.int64, *options)).random_(low, high, generator=generator)


@composite(
    f"randint(SymInt high, SymInt[] size, *, Generator? generator=None, {OPTIONS}) -> Tensor",
    derivative=CONSTANT,
    tags=RANDOM,
    out=True,
)
def randint_from_zero(*arguments: Any) -> Tensor:
    """Integers drawn evenly from [0, `high`)."""
    return randint(0, *arguments)


@primitive(
    f"randperm(SymInt n, *, Generator? generator=None, {OPTIONS}) -> Tensor",
    rule=lambda n, dtype: contiguous((n,), dtype or dtypes.int64),
    derivative=CONSTANT,
    tags=RANDOM,
    out=True,
)
def randperm(n: int, generator: Generator | None, result: Layout) -> Values:
    """The integers from 0 to `n` - 1 in a random order."""
    check_fits(max(n - 1, 0), result.dtype)
    jumps = draws.words(generator, max(n - 1, 0), 32) % np.arange(n, 1, -1)
    order = list(range(n))
    for place, jump in enumerate(jumps.tolist()):
        order[place], order[place + jump] = order[place + jump], order[place]
    return order


def _multinomial_rule(self: Layout, num_samples: int, replacement: bool) -> Layout:
    require(FLOATS, self)
    if self.ndim not in (1, 2) or not self.shape[-1]:
        raise RuntimeError(
            f"expected weights in 1 or 2 dimensions, the last not empty, but got shape {list(self.shape)}"
        )
    if num_samples <= 0 or (num_samples > self.shape[-1] and not replacement):
        raise RuntimeError(f"cannot draw {num_samples} samples of {self.shape[-1]} with replacement={replacement}")
    return contiguous((*self.shape[:-1], num_samples), dtypes.int64)


@primitive(
    "multinomial(Tensor self, SymInt num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor",
    rule=_multinomial_rule,
    derivative=CONSTANT,
    tags=RANDOM,
    out=True,
)
def multinomial(
    self: Array, num_samples: int, replacement: bool, generator: Generator | None, result: Layout
) -> Values:
    """Indices drawn with the probabilities, not necessarily normalised, in each row."""
    if not (np.isfinite(self) & (self >= 0)).all() or not self.any(-1).all():
        raise RuntimeError(
            "expected weights that are finite, at least 0 and not all 0, but got inf, nan or an element < 0"
        )
    if num_samples == 1 or not replacement:
        # Each index runs an exponential race, at the speed of its weight.
        times = np.empty_like(self)
        exponential(times, 1, generator)
        scores = self / times
        return (
            scores.argmax(-1, keepdims=True)
            if num_samples == 1
            else np.argsort(-scores, -1, kind="stable")[..., :num_samples]
        )
    bounds = np.cumsum(self.reshape(-1, self.shape[-1]), -1)
    picks = draws.uniforms(generator, result.numel, is_double=True).reshape(-1, num_samples)
    return np.reshape(
        [np.searchsorted(row / row[-1], pick) for row, pick in zip(bounds, picks, strict=True)], result.shape
    )
