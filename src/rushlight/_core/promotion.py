"""PyTorch's type promotion, which differs from NumPy's: a higher category wins, whatever its width."""

from __future__ import annotations

from collections.abc import Iterable

from rushlight._core import dtypes
from rushlight._core.dtypes import dtype
from rushlight._core.layout import Layout
from rushlight._core.limits import Number

_WIDE_UNSIGNED = frozenset({dtypes.uint16, dtypes.uint32, dtypes.uint64})


def promote_types(type1: dtype, type2: dtype) -> dtype:
    """The smallest dtype that is of no lower category or size than either."""
    if not (isinstance(type1, dtype) and isinstance(type2, dtype)):
        raise TypeError(f"promote_types(): expected two dtypes, but got {type1!r} and {type2!r}")
    if type1 is type2:
        return type1
    low, high = sorted((type1, type2), key=lambda each: (each._category, each.itemsize))
    if (low in _WIDE_UNSIGNED or high in _WIDE_UNSIGNED) and not high.is_floating_point:
        raise RuntimeError(f"there is no promotion between {type1} and {type2}; convert one of them first")
    if high.is_complex and low is dtypes.float64:
        return dtypes.complex128
    if low._category == high._category and low.itemsize == high.itemsize:
        return dtypes.float32 if high.is_floating_point else dtypes.int16
    return high


def can_cast(from_: dtype, to: dtype) -> bool:
    """Whether a result of one dtype may be written to a tensor of the other."""
    return from_._category <= to._category


def common_type(operands: Iterable[Layout | Number]) -> dtype:
    """The dtype that operands are brought to.

    Tensors with dimensions outrank those without, which outrank Python numbers. A lower rank counts
    only where it is of a higher category.
    """
    ranks: list[dtype | None] = [None, None, None]
    for operand in operands:
        if not isinstance(operand, Layout):
            rank, found = 0, dtypes.of_number(type(operand))
        elif operand.number_type:
            rank, found = 0, dtypes.of_number(operand.number_type)
        else:
            rank, found = 2 if operand.shape else 1, operand.dtype
        ranks[rank] = promote_types(ranks[rank] or found, found)
    result, *higher_ranks = [each for each in ranks if each]
    for higher in higher_ranks:
        if result._category <= higher._category:
            result = higher
        elif higher.is_floating_point:
            result = higher.to_complex()
    return result
