"""Sums, extremes and norms. See programs/reduce.cl."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import rushlight
from rushlight import dtype
from rushlight.devices.opencl._elementwise import converted, loadable_as
from rushlight.devices.opencl._kernels import Kernels, aten
from rushlight.devices.opencl._operands import Declined, Operand, longs, program, real_type, type_code, walking

Dims = int | Sequence[int] | None

kernels = Kernels()

# How many elements one work item takes in one pass.
_SHARE = 128


def as_rows(source: Operand, dim: Dims) -> Operand:
    """The operand with the dimensions to reduce last. None, and the empty list, name them all."""
    dims = [dim] if isinstance(dim, int) else dim
    return source.moved_last(sorted(each % len(source.shape) for each in dims)) if dims and source.shape else source


def _passes(source: Operand, result: Operand, real: dtype) -> Iterator[tuple[int, list[object]]]:
    """The work items and the arguments `PASS` of each pass. `result` has an element for each row, in order."""
    type_code(source.queue, real)
    rows, is_first, is_last = result.numel, True, not result.numel
    while not is_last:
        length = source.numel // rows
        parts = -(-length // _SHARE) or 1
        is_last = parts == 1
        values = result.strided((), ()) if is_last else source.new((rows * parts,), real)
        yield rows * parts, [*walking(source), *values.arguments(), *longs(rows, length, parts, is_first)]
        source, is_first = values, False


def total(source: Operand, result: Operand, real: dtype, term: str = "x", finish: str = "total") -> None:
    """Add up `term` over each row, and write `finish`. Both are OpenCL C."""
    kernel = program("reduce", "total", real, TERM=f"({term})", FINISH=f"({finish})")
    for items, arguments in _passes(source, result, real):
        source.queue.launch(kernel, items, [*arguments, *longs(source.numel // result.numel)])


def extreme(source: Operand, beats: str, values: Operand, indices: Operand | None = None, term: str = "x") -> None:
    """Write the largest `term` in each row if `beats` is ">", and the smallest if it is "<"."""
    real = real_type(source.dtype)
    kernel, found = program("reduce", "extreme", real, TERM=f"({term})", BEATS=beats), None
    for items, arguments in _passes(source, values, real):
        previous = found
        found = (indices if indices and items == values.numel else source.new((items,), rushlight.int64)).buffer
        source.queue.launch(kernel, items, [*arguments, previous, found])


@kernels(aten.sum.default, aten.sum.dim_IntList)
def sum_(self: Operand, result: Operand, dim: Dims = None) -> None:
    total(as_rows(loadable_as(self, result.dtype), dim), result, real_type(result.dtype))


@kernels(aten.mean.default, aten.mean.dim)
def mean(self: Operand, result: Operand, dim: Dims = None) -> None:
    total(as_rows(loadable_as(self, result.dtype), dim), result, real_type(result.dtype), finish="total / count")


def _count(self: Operand, dim: Dims, result: Operand, finish: str) -> None:
    total(as_rows(converted(self, rushlight.bool), dim), result, rushlight.int64, finish=finish)


@kernels(aten.count_nonzero.default, aten.count_nonzero.dim_IntList)
def count_nonzero(self: Operand, dim: Dims, result: Operand) -> None:
    _count(self, dim, result, "total")


@kernels(aten.any.default, aten.any.dim, aten.any.dims)
def any_(self: Operand, result: Operand, dim: Dims = None) -> None:
    _count(self, dim, result, "total != 0")


@kernels(aten.all.default, aten.all.dim, aten.all.dims)
def all_(self: Operand, result: Operand, dim: Dims = None) -> None:
    _count(self, dim, result, "total == count")


@kernels(aten.amax.default, aten.max.default)
def amax(self: Operand, result: Operand, dim: Dims = None) -> None:
    extreme(as_rows(self, dim), ">", result)


@kernels(aten.amin.default, aten.min.default)
def amin(self: Operand, result: Operand, dim: Dims = None) -> None:
    extreme(as_rows(self, dim), "<", result)


@kernels(aten.max.dim)
def max_along(self: Operand, dim: int, result: tuple[Operand, Operand]) -> None:
    extreme(as_rows(self, dim), ">", *result)


@kernels(aten.min.dim)
def min_along(self: Operand, dim: int, result: tuple[Operand, Operand]) -> None:
    extreme(as_rows(self, dim), "<", *result)


@kernels(aten.argmax.default)
def argmax(self: Operand, dim: Dims, result: Operand) -> None:
    extreme(as_rows(self, dim), ">", self.new(result.shape, self.dtype), result)


@kernels(aten.argmin.default)
def argmin(self: Operand, dim: Dims, result: Operand) -> None:
    extreme(as_rows(self, dim), "<", self.new(result.shape, self.dtype), result)


@kernels(aten.linalg_vector_norm.default)
def vector_norm(self: Operand, ord: float, dim: Dims, result: Operand) -> None:
    rows, real = as_rows(self, dim), real_type(result.dtype)
    if math.isinf(ord):
        extreme(rows, ">" if ord > 0 else "<", result, term="fabs(x)")
    elif ord == 1 or (ord == 2 and self.numel == result.numel):
        total(rows, result, real, "fabs(x)")
    elif ord == 2:
        total(rows, result, real, "x * x", "sqrt(total)")
    else:
        raise Declined
