"""Matrix products. See programs/matmul.cl."""

from __future__ import annotations

import math

from rushlight.devices.opencl._elementwise import copy, evaluate
from rushlight.devices.opencl._kernels import Kernels, aten
from rushlight.devices.opencl._operands import (
    Number,
    Operand,
    fitted,
    longs,
    program,
    real_argument,
    real_type,
    row_major,
)
from rushlight.devices.opencl._queue import WORK_GROUP
from rushlight.devices.opencl._reductions import total

kernels = Kernels()

_TILE = 32  # a group has a work item for each 4 x 4 block of a tile, and for each line of both factors


def _multiply(
    result: Operand, left: Operand, right: Operand, addend: Operand | None = None, beta: Number = 0, alpha: Number = 1
) -> None:
    """The operands are matrices or batches of them, but `right` and the result may both be vectors."""
    operands = [result, left, right, (addend or result).expanded(result.shape)]
    if len(right.shape) == 1:
        operands = [each.unsqueezed(1) if len(each.shape) == 1 else each for each in operands]
    *batch, rows, columns = operands[0].shape
    real, tiles = real_type(result.dtype), math.prod(batch) * -(-rows // _TILE) * -(-columns // _TILE)
    arguments = [part for each in operands for part in each.arguments()] + longs(rows, columns, left.shape[-1])
    arguments += [real_argument(fitted(each, result.dtype), real) for each in (alpha, beta)]
    result.queue.launch(program("matmul", "matmul", real, TILE=str(_TILE)), tiles * WORK_GROUP, arguments)


@kernels(aten.mm.default, aten.bmm.default)
def mm(self: Operand, mat2: Operand, result: Operand) -> None:
    _multiply(result, self, mat2)


@kernels(aten.mv.default)
def mv(self: Operand, vec: Operand, result: Operand) -> None:
    _multiply(result, self, vec)


@kernels(aten.addmm.default)
def addmm(self: Operand, mat1: Operand, mat2: Operand, beta: Number, alpha: Number, result: Operand) -> None:
    _multiply(result, mat1, mat2, self, beta, alpha)


@kernels(aten.baddbmm.default)
def baddbmm(self: Operand, batch1: Operand, batch2: Operand, beta: Number, alpha: Number, result: Operand) -> None:
    _multiply(result, batch1, batch2, self, beta, alpha)


@kernels(aten.addmv.default)
def addmv(self: Operand, mat: Operand, vec: Operand, beta: Number, alpha: Number, result: Operand) -> None:
    _multiply(result, mat, vec, self, beta, alpha)


@kernels(aten.dot.default)
def dot(self: Operand, tensor: Operand, result: Operand) -> None:
    """A single tile would leave all of it to one work item."""
    real = real_type(result.dtype)
    products = self.new(self.shape, real)
    evaluate(real, (products, "self * other"), self=self, other=tensor)
    total(products, result, real)


def _as_matrix(operand: Operand) -> Operand:
    """All the dimensions but the last as one, through a copy unless it is contiguous."""
    if len(operand.shape) == 2:
        return operand
    if operand.strides != row_major(operand.shape):
        source, operand = operand, operand.new(operand.shape, operand.dtype)
        copy(operand, source)
    shape = (math.prod(operand.shape[:-1]), operand.shape[-1])
    return operand.strided(shape, row_major(shape))


@kernels(aten._linear.default)
def linear(input: Operand, weight: Operand, bias: Operand | None, result: Operand) -> None:
    if result.numel:
        _multiply(_as_matrix(result), _as_matrix(input), weight.permuted((1, 0)), bias, bias is not None)
