"""Tensors that count."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators.creation.options import OPTIONS
from rushlight._operators.declare import CONSTANT, REALS, Layout, Values, dtype, primitive


def _arange_rule(end: float, dtype: dtype | None, start: float = 0, step: float = 1) -> Layout:
    bounds = (start, end, step)
    dtype = dtype or (dtypes.int64 if all(isinstance(each, int) for each in bounds) else dtypes.get_default_dtype())
    if dtype not in REALS or any(isinstance(each, complex) for each in bounds):
        raise NotImplementedError(f"not implemented for {dtype} or complex bounds")
    if dtype is dtypes.int64 and all(map(math.isfinite, bounds)):
        start, end, step = map(int, bounds)
    if not all(map(math.isfinite, bounds)) or step == 0 or (end - start) * step < 0:
        raise RuntimeError(
            f"expected finite bounds and a nonzero step from one towards the other, but got {start}, {end} and {step}"
        )
    count = -((start - end) // step) if dtype is dtypes.int64 else (end - start) / step
    if not count < 2**63:
        raise RuntimeError(f"the size overflows for the range from {start} to {end} in steps of {step}")
    return contiguous((math.ceil(count),), dtype)


@primitive(
    f"arange(Scalar end, *, {OPTIONS}) -> Tensor",
    f"arange.start_step(Scalar start, Scalar end, Scalar step=1, *, {OPTIONS}) -> Tensor",
    rule=_arange_rule,
    derivative=CONSTANT,
    out=True,
)
def arange(result: Layout, start: float = 0, step: float = 1) -> Values:
    """The numbers from `start` up to but not including `end`, `step` apart."""
    number = float if result.dtype.is_floating_point else int
    return np.arange(result.numel) * number(step) + number(start)
