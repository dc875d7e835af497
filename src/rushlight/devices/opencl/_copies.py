"""Copies, fills, ranges, joins and triangles."""

from __future__ import annotations

from collections.abc import Sequence

import rushlight
from rushlight.devices.opencl._elementwise import copy, evaluate, fill
from rushlight.devices.opencl._kernels import Kernels, aten
from rushlight.devices.opencl._operands import Declined, Number, Operand

kernels = Kernels()


@kernels(aten.clone.default, aten._to_copy.default)
def clone(self: Operand, result: Operand) -> None:
    copy(result, self)


@kernels(aten.copy_.default)
def copy_(self: Operand, src: Operand) -> None:
    copy(self, src)


@kernels(aten.fill_.Tensor)
def fill_with_tensor(self: Operand, value: Operand) -> None:
    copy(self, value)


@kernels(aten.fill_.Scalar)
def fill_with_number(self: Operand, value: Number) -> None:
    fill(self, value)


@kernels(aten._filled.default)
def filled(value: Number, result: Operand) -> None:
    fill(result, value)


@kernels(aten.arange.default, aten.arange.start, aten.arange.start_step)
def arange(result: Operand, start: float = 0, step: float = 1) -> None:
    if not result.dtype.is_floating_point:
        real, start, step = rushlight.int64, int(start), int(step)
    elif result.queue.has_double:
        real = rushlight.float64
    else:
        raise Declined  # float32 would round the steps differently
    evaluate(real, (result, "count * step + start"), count=result.ramp((1,)), step=step, start=start)


@kernels(aten.cat.default)
def cat(tensors: Sequence[Operand], dim: int, result: Operand) -> None:
    start = 0
    for part in tensors:
        if part.numel:
            copy(result.narrowed(dim % len(part.shape), start, part.shape[dim]), part)
            start += part.shape[dim]


def _triangle(self: Operand, diagonal: int, result: Operand, comparison: str) -> None:
    diagonals = self.ramp((*[0] * (len(self.shape) - 2), -1, 1))
    assignment = result.as_bits(), f"diagonals {comparison} edge ? self : 0"
    evaluate(rushlight.int64, assignment, self=self.as_bits(), diagonals=diagonals, edge=diagonal)


@kernels(aten.tril.default)
def tril(self: Operand, diagonal: int, result: Operand) -> None:
    _triangle(self, diagonal, result, "<=")


@kernels(aten.triu.default)
def triu(self: Operand, diagonal: int, result: Operand) -> None:
    _triangle(self, diagonal, result, ">=")
