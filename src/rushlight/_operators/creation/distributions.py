"""In-place fills with random numbers. Each draws from the generator exactly what PyTorch's CPU kernel does."""

from __future__ import annotations

import math
from collections.abc import Callable, Container

import numpy as np

from rushlight._backends.reference import store, widened
from rushlight._core import dtypes
from rushlight._core.generator import Generator
from rushlight._core.limits import check_fits, finfo, iinfo
from rushlight._core.shapes import expands_to
from rushlight._operators.creation import draws
from rushlight._operators.declare import (
    CONSTANT,
    FLOATS,
    INEXACT,
    ORDERED,
    REALS,
    Array,
    Layout,
    NativeCall,
    dtype,
    require,
    update,
)
from rushlight._operators.declare.computing import Body
from rushlight._operators.declare.forms import no_gradient

_INT64_MIN, _INT64_MAX = -(2**63), 2**63 - 1
_HOLD_INT64 = frozenset({dtypes.int64, dtypes.bfloat16, dtypes.float32, dtypes.float64})


def _fill(
    name: str, parameters: str, accepted: Container[dtype], native: Callable[..., NativeCall | None] | None = None
) -> Callable[[Body], Body]:
    """Declare a distribution. Only its in-place form is public."""

    def rule(self: Layout) -> None:
        require(accepted, self)

    schema = f"{name}(Tensor self, {parameters}{', ' if parameters else ''}*, Generator? generator=None) -> Tensor"
    return update(schema, rule=rule, native=native, derivative=CONSTANT, tags=draws.SEEDED, expose="")


def _fill_by_inverse(self: Array, generator: Generator | None, quantile: Callable[[Array], Array]) -> None:
    draws.fill(self, generator, lambda count: quantile(draws.uniforms(generator, count, is_double=True)))


def _check_positive(name: str, value: float) -> None:
    if not value > 0:
        raise RuntimeError(f"expected {name} > 0, but got {value}")


def _native_uniform(self: Layout) -> NativeCall | None:
    return draws.native_draw(f"uniform:{self.dtype._name}", self).number("from", "to") if self.is_dense else None


@_fill("uniform", "float from=0, float to=1", INEXACT, _native_uniform)
def uniform(self: Array, from_: float, to: float, generator: Generator | None) -> None:
    """Fill with numbers drawn evenly from [`from`, `to`)."""
    self = draws.as_real(self)
    if not (from_ <= to and math.isfinite(to - from_)):
        raise RuntimeError(f"expected a finite range [from, to), but got from={from_} and to={to}")
    for bound in (from_, to, to - from_):
        check_fits(bound, dtypes.from_numpy(self.dtype))

    def draw(count: int) -> Array:
        unit, values = draws.uniforms(generator, count, self.itemsize == 8), np.empty(count, self.dtype)
        low, high = unit.dtype.type(from_), unit.dtype.type(to)
        store(values, draws.rescaled(unit, high - low, low))
        values = widened(values)
        values[values == float(self.dtype.type(to))] = from_
        return values

    draws.fill(self, generator, draw)


def _native_normal(self: Layout) -> NativeCall | None:
    if self.numel < draws.NORMAL_BLOCK or not self.is_contiguous:
        return None
    return draws.native_draw(f"normal:{self.dtype._name}", self).number("mean", "std")


@_fill("normal_functional", "float mean=0, float std=1", INEXACT, _native_normal)
def normal(self: Array, mean: float, std: float, generator: Generator | None) -> None:
    """Fill with numbers drawn from a normal distribution."""
    if not std >= 0:
        raise RuntimeError(f"expected std >= 0, but got {std}")
    parts = draws.as_real(self)

    def standard(count: int) -> Array:
        if count >= draws.NORMAL_BLOCK and parts.flags.c_contiguous:
            return draws.normals_in_blocks(generator, count, parts.itemsize)
        return draws.normals_in_pairs(generator, count)

    scale = std if parts is self else std / math.sqrt(2)
    draws.fill(parts, generator, lambda count: draws.rescaled(standard(count), scale, mean))


@_fill("log_normal", "float mean=1, float std=2", FLOATS)
def log_normal(self: Array, mean: float, std: float, generator: Generator | None) -> None:
    """Fill with numbers whose logarithms have a normal distribution of this `mean` and `std`."""
    _check_positive("std", std)
    draws.fill(self, generator, lambda count: np.exp(draws.normals_in_pairs(generator, count) * std + mean))


@_fill("exponential", "float lambd=1", FLOATS)
def exponential(self: Array, lambd: float, generator: Generator | None) -> None:
    """Fill with numbers drawn from the exponential distribution of rate `lambd`."""
    _check_positive("lambd", lambd)
    _fill_by_inverse(self, generator, lambda unit: -1 / lambd * np.log1p(-unit))


@_fill("cauchy", "float median=0, float sigma=1", FLOATS)
def cauchy(self: Array, median: float, sigma: float, generator: Generator | None) -> None:
    """Fill with numbers drawn from a Cauchy distribution, of which half lie within `sigma` of `median`."""
    _check_positive("sigma", sigma)
    _fill_by_inverse(self, generator, lambda unit: median + sigma * np.tan(math.pi * (unit - 0.5)))


@_fill("geometric", "float p", REALS)
def geometric(self: Array, p: float, generator: Generator | None) -> None:
    """Fill with the numbers of trials up to the first success, which each has with probability `p`."""
    if not 0 < p < 1:
        raise RuntimeError(f"expected p to be in (0, 1), but got {p}")
    _fill_by_inverse(self, generator, lambda unit: np.ceil(np.log(unit) / math.log1p(-p)))


def _native_bernoulli(self: Layout) -> NativeCall | None:
    size = self.dtype.itemsize
    one = int(np.ones((), dtypes.to_numpy(self.dtype)).view(f"i{size}"))
    return draws.native_draw(f"bernoulli:{size}", self, one).number("p") if self.is_dense else None


@_fill("bernoulli_functional.float", "float p=0.5", ORDERED, _native_bernoulli)
def bernoulli(self: Array, p: float, generator: Generator | None) -> None:
    """Fill with zeros and ones, where a one has probability `p`: a number, or a tensor that broadcasts to this one."""
    if not 0 <= p <= 1:
        raise RuntimeError(f"expected p to be in [0, 1], but got {p}")
    _fill_by_inverse(self, generator, lambda unit: unit < p)


def _check_probabilities(self: Layout, p: Layout) -> None:
    require(ORDERED, self)
    if not expands_to(p.shape, self.shape):
        raise RuntimeError(f"p of shape {list(p.shape)} must match, or broadcast to, shape {list(self.shape)}")
    require(FLOATS, p)


@update(
    "bernoulli_functional.Tensor(Tensor self, Tensor p, *, Generator? generator=None) -> Tensor",
    rule=_check_probabilities,
    derivative={"self": no_gradient, "p": lambda grad, p_shape: grad.new_zeros(p_shape)},
    tags=draws.SEEDED,
    expose="",
)
def bernoulli_each(self: Array, p: Array, generator: Generator | None) -> None:
    """Fill with zeros and ones, where each element has its own probability of a one."""
    if p.size and not 0 <= p.min() <= p.max() <= 1:
        raise RuntimeError(f"expected every p to be in [0, 1], but got values from {p.min()} to {p.max()}")
    chances, drawn = np.broadcast_to(p, self.shape).transpose(draws.memory_order(self)).reshape(-1), 0

    def draw(count: int) -> Array:
        nonlocal drawn
        drawn += count
        return draws.uniforms(generator, count, p.itemsize == 8) < chances[drawn - count : drawn]

    draws.fill(self, generator, draw)


def _digits(element_type: dtype) -> int:
    """The binary digits of a floating-point dtype: it holds every integer up to two to this power."""
    return 1 - round(math.log2(finfo(element_type).eps))


def integer_range(element_type: dtype) -> tuple[int, int]:
    """The least and greatest of the unbroken run of integers that both the dtype and int64 hold."""
    if element_type.is_floating_point:
        return -(2 ** _digits(element_type)), 2 ** _digits(element_type)
    if element_type is dtypes.bool_:
        return 0, 1
    return iinfo(element_type).min, min(iinfo(element_type).max, _INT64_MAX)


def _inwards(low: int, high: int, element_type: dtype) -> tuple[int, int]:
    """The ends of [`low`, `high`), moved in where the numbers next to them would be rounded out of it."""

    def rounded(number: int) -> int:
        wide = np.int64(number).astype(dtypes.to_numpy(dtypes.arithmetic_type(element_type)))
        return int(wide.astype(dtypes.to_numpy(element_type)))

    def spacing(number: int) -> int:
        return 1 << number.bit_length() - _digits(element_type)

    if (first := rounded(low + 1)) < low:
        low = first + spacing(low + 1)
    if (last := rounded(high - 1)) >= high:
        high = last - spacing(high - 1)
    return low, high


def _store_integers(self: Array, low: int, span: int, bits: int, generator: Generator | None) -> None:
    draws.fill(self, generator, lambda count: (draws.words(generator, count, bits) % span).astype(np.int64) + low)


@_fill("random.from", "int from, int? to", ORDERED)
@_fill("random.to", "int to", ORDERED)
def random_between(self: Array, to: int | None, generator: Generator | None, from_: int = 0) -> None:
    """Fill with integers drawn evenly from [`from`, `to`), by default from 0 to the most the dtype holds exactly."""
    element_type = dtypes.from_numpy(self.dtype)
    if from_ == _INT64_MIN and to is None and element_type in _HOLD_INT64:
        draws.fill(self, generator, lambda count: draws.words(generator, count, 64).view(np.int64))
        return
    least, most = integer_range(element_type)
    low, high = from_, most + 1 if to is None else to
    if element_type.is_floating_point:
        most = min(int(finfo(element_type).max), _INT64_MAX)
        least = -most - (most == _INT64_MAX)
    if low < high and not least <= low <= high - 1 <= most:
        raise RuntimeError(f"the range [{low}, {high}) is out of bounds for {element_type}")
    if low < high and element_type.is_floating_point:
        low, high = _inwards(low, high, element_type)
    if low >= high:
        raise RuntimeError(f"expected 'from' to be less than 'to' in {element_type}, but got from={from_} and to={to}")
    _store_integers(self, low, high - low, 64 if high - low >= 2**28 else 32, generator)


@_fill("random", "", ORDERED)
def random(self: Array, generator: Generator | None) -> None:
    """Fill with integers drawn evenly from 0 up to the most that the dtype holds exactly."""
    _, most = integer_range(dtypes.from_numpy(self.dtype))
    _store_integers(self, 0, most + 1, 64 if self.itemsize == 8 else 32, generator)
