"""The sets of dtypes that operators accept."""

from __future__ import annotations

from collections.abc import Container

from rushlight._core import dtypes
from rushlight._core.layout import Layout


def _of(*categories: int) -> frozenset[dtypes.dtype]:
    return frozenset(each for each in dtypes.ALL if each._category in categories)


ALL = frozenset(dtypes.ALL)
INTEGERS = _of(dtypes.INTEGRAL)
FLOATS = _of(dtypes.FLOATING)
BITS = _of(dtypes.BOOLEAN, dtypes.INTEGRAL)
REALS = _of(dtypes.INTEGRAL, dtypes.FLOATING)
ORDERED = _of(dtypes.BOOLEAN, dtypes.INTEGRAL, dtypes.FLOATING)
INEXACT = _of(dtypes.FLOATING, dtypes.COMPLEX)
NUMBERS = _of(dtypes.INTEGRAL, dtypes.FLOATING, dtypes.COMPLEX)


def require(accepted: Container[dtypes.dtype], *layouts: Layout | None) -> dtypes.dtype:
    """The dtype that all the given layouts must share, which must be an accepted one."""
    first, *others = (layout.dtype for layout in layouts if layout is not None)
    for other in others:
        if other is not first:
            raise RuntimeError(f"expected tensors of the same dtype, but got {first} and {other}")
    if first not in accepted:
        raise NotImplementedError(f"not implemented for {first}")
    return first
