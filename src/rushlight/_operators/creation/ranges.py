"""Tensors that count."""

from __future__ import annotations

import math

import numpy as np

from rushlight._backends.reference import store, widened
from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.limits import check_fits
from rushlight._operators.creation.options import OPTIONS
from rushlight._operators.declare import (
    CONSTANT,
    NUMBERS,
    REALS,
    Array,
    Layout,
    NativeCall,
    Number,
    Values,
    dtype,
    primitive,
    require,
)


def _arange_rule(end: float, dtype: dtype | None, start: float = 0, step: float = 1) -> Layout:
    bounds = (start, end, step)
    are_ints = all(isinstance(each, int) for each in bounds)
    dtype = dtype or (dtypes.int64 if are_ints else dtypes.get_default_dtype())
    if dtype not in REALS or any(isinstance(each, complex) for each in bounds):
        raise NotImplementedError(f"not implemented for {dtype} or complex bounds")
    are_finite = are_ints or all(map(math.isfinite, bounds))
    if dtype is dtypes.int64 and are_finite and not are_ints:
        start, end, step = map(int, bounds)
        if bounds[2] and not step:
            raise ValueError(f"expected a step that is nonzero as {dtype}, but got {bounds[2]}")
    if not are_finite or step == 0 or (end - start) * step < 0:
        raise RuntimeError(
            f"expected finite bounds and a nonzero step from one towards the other, but got {start}, {end} and {step}"
        )
    count = -((start - end) // step) if are_ints or dtype is dtypes.int64 else (end - start) / step
    if not count <= 2**63 - 1:
        raise RuntimeError(f"the size overflows for the range from {start} to {end} in steps of {step}")
    return contiguous((math.ceil(count),), dtype)


def _native_progression(result: Layout, start: float | None = None, step: float | None = None) -> NativeCall:
    exact = dtypes.float64 if result.dtype.is_floating_point else dtypes.int64
    call = NativeCall("progression", exact).result(result, as_=result.dtype)
    for name, given in (("start", start), ("step", step)):
        call.absent() if given is None else call.number(name, as_=exact)
    return call


@primitive(
    f"arange.start_step(Scalar start, Scalar end, Scalar step=1, *, {OPTIONS}) -> Tensor",
    rule=_arange_rule,
    native=_native_progression,
    derivative=CONSTANT,
    out="start_out",
    factory=True,
)
@primitive(
    f"arange.start(Scalar start, Scalar end, *, {OPTIONS}) -> Tensor",
    rule=_arange_rule,
    native=_native_progression,
    derivative=CONSTANT,
    factory=True,
)
@primitive(
    f"arange(Scalar end, *, {OPTIONS}) -> Tensor",
    rule=_arange_rule,
    native=_native_progression,
    derivative=CONSTANT,
    out=True,
    factory=True,
)
def arange(result: Layout, start: float = 0, step: float = 1) -> Values:
    """The numbers from `start` up to but not including `end`, `step` apart."""
    number = float if result.dtype.is_floating_point else int
    counts = np.arange(result.numel)
    return counts if (start, step, number) == (0, 1, int) else counts * number(step) + number(start)


def _range_rule(start: float, end: float, step: float, dtype: dtype | None) -> Layout:
    _arange_rule(float(end), dtypes.float64, start, step)
    return contiguous((int((end - start) / step) + 1,), dtype or dtypes.get_default_dtype())


@primitive(
    f"range.step(Scalar start, Scalar end, Scalar step=1, *, {OPTIONS}) -> Tensor",
    rule=_range_rule,
    native=lambda result, start, step: None if result.dtype.is_complex else _native_progression(result, start, step),
    derivative=CONSTANT,
    out="out",
    factory=True,
)
def range_(result: Layout, start: float, step: float) -> Values:
    """The older form of `arange`, which includes `end`, and by default gives floating-point numbers."""
    return arange(result, start, step)


def _spaced_schemas(name: str, more: str = "") -> list[str]:
    """Either end may be a number or a 0-d tensor. Tensors come first, since taking one as a number reads its data."""
    return [
        f"{name}{'' if start == end == 'Scalar' else f'.{start}_{end}'}"
        f"({start} start, {end} end, int steps{more}, *, {OPTIONS}) -> Tensor"
        for start in ("Tensor", "Scalar")
        for end in ("Tensor", "Scalar")
    ]


def _spaced_rule(start: Number | Layout, end: Number | Layout, steps: int, dtype: dtype | None) -> Layout:
    if steps < 0:
        raise RuntimeError(f"expected steps to be at least 0, but got {steps}")
    is_complex = False
    for bound in (start, end):
        if isinstance(bound, Layout) and bound.ndim:
            raise RuntimeError(f"expected numbers or 0-dimensional tensors as ends, but got shape {list(bound.shape)}")
        is_complex |= bound.dtype.is_complex if isinstance(bound, Layout) else isinstance(bound, complex)
    dtype = dtype or dtypes.of_number(complex if is_complex else float)
    if is_complex and not dtype.is_complex:
        raise RuntimeError(f"expected a complex dtype for complex ends, but got {dtype}")
    layout = contiguous((steps,), dtype)
    if steps > 1:
        require(NUMBERS, layout)
    return layout


def _rounded(bounds: list[Number | Array], element_type: dtype) -> Array:
    """The ends are converted to the dtype first, so integers are spaced between whole numbers."""
    rounded = np.empty(len(bounds), dtypes.to_numpy(element_type))
    for index, bound in enumerate(bounds):
        check_fits(np.asarray(bound).item(), element_type)
        store(rounded[index, ...], bound)
    return rounded


def _evenly(first: Number, last: Number, steps: int, step: Number) -> Array:
    """Each half is counted from its own end, so that both ends are exact and rounding is symmetric."""
    values = np.arange(steps, dtype=np.result_type(first, last, step, np.float64))
    values[steps // 2 :] -= steps - 1
    values *= step
    values[: steps // 2] += first
    values[steps // 2 :] += last
    return values


def _native_spaced(start: Number | Layout, end: Number | Layout, result: Layout) -> NativeCall | None:
    if result.numel < 2 or result.dtype.is_complex:
        return None
    call = NativeCall("evenly_spaced", dtypes.float64).result(result, as_=result.dtype)
    for name, bound in (("start", start), ("end", end)):
        call.read(name, bound, (1,)) if isinstance(bound, Layout) else call.number(name)
    return call


@primitive(
    *_spaced_schemas("linspace"), rule=_spaced_rule, native=_native_spaced, derivative=CONSTANT, out=True, factory=True
)
def linspace(start: Number | Array, end: Number | Array, steps: int, result: Layout) -> Values:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""
    if steps < 2:
        return _rounded([start][:steps], result.dtype)
    ends = _rounded([start, end], result.dtype)
    first, last = widened(ends) if result.is_differentiable else ends.astype(np.float64)
    return _evenly(first.item(), last.item(), steps, ((last - first) / (steps - 1)).item()).astype(first.dtype)


@primitive(
    *_spaced_schemas("logspace", ", float base=10.0"), rule=_spaced_rule, derivative=CONSTANT, out=True, factory=True
)
def logspace(start: Number | Array, end: Number | Array, steps: int, base: float, result: Layout) -> Values:
    """`base` to the power of `steps` evenly spaced numbers from `start` to `end`, both included."""
    if steps < 2:
        exponents = np.asarray(np.asarray(start).item())  # in double, whatever a tensor's dtype
    else:
        first, last = _rounded([start, end], result.dtype).tolist()
        exponents = _evenly(first, last, steps, (last - first) / (steps - 1))
    return np.power(complex(base) if result.dtype.is_complex else base, exponents)
