"""Tensors and numbers, as the programs take them."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import rushlight
from rushlight import Tensor, dtype
from rushlight.devices.opencl._queue import Program, Queue

Shape = tuple[int, ...]
Number = bool | int | float | complex

# How many dimensions a program can walk, once those that continue each other in memory are joined.
_MAX_RANK = 8

_BITS = {1: rushlight.uint8, 2: rushlight.int16, 4: rushlight.int32, 8: rushlight.int64}
_LOADABLE = "bool uint8 uint16 uint32 int8 int16 int32 int64 float16 bfloat16 float32 float64".split()  # noqa: SIM905
_TYPE_CODES: dict[dtype, int] = {getattr(rushlight, name): code for code, name in enumerate(_LOADABLE)}
_RAMP = -1

# The dtypes that programs calculate in, with their names in OpenCL C and in `struct`.
_REALS = {rushlight.float32: ("float", "f"), rushlight.float64: ("double", "d"), rushlight.int64: ("long", "q")}


class Declined(Exception):
    """The programs do not cover this call. It must be raised before any argument is written."""


class Operand(NamedTuple):
    """Elements in a buffer. Strides and the offset count elements. Without a buffer, each element is its position."""

    queue: Queue
    buffer: Any
    dtype: dtype
    shape: Shape
    strides: Shape
    offset: int = 0

    @classmethod
    def of(cls, tensor: Tensor) -> Operand:
        storage = tensor.untyped_storage()
        shape, strides = tuple(tensor.shape), tuple(tensor.stride())
        return cls(storage.backend.queue, storage.buffer, tensor.dtype, shape, strides, tensor.storage_offset())

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    def new(self, shape: Shape, element_type: rushlight.dtype) -> Operand:
        """Scratch memory on the same device."""
        buffer = self.queue.allocate(math.prod(shape) * element_type.itemsize or 1)
        return Operand(self.queue, buffer, element_type, shape, row_major(shape))

    def ramp(self, strides: Shape) -> Operand:
        """In the same shape, the sum of each element's coordinates times `strides`."""
        return Operand(self.queue, None, rushlight.int64, self.shape, strides)

    def strided(self, shape: Iterable[int], strides: Iterable[int]) -> Operand:
        return Operand(self.queue, self.buffer, self.dtype, tuple(shape), tuple(strides), self.offset)

    def expanded(self, shape: Shape) -> Operand:
        if shape == self.shape:
            return self
        own = (0 if size == 1 else stride for size, stride in zip(self.shape, self.strides, strict=True))
        return self.strided(shape, (*[0] * (len(shape) - len(self.shape)), *own))

    def permuted(self, order: Sequence[int]) -> Operand:
        return self.strided((self.shape[dim] for dim in order), (self.strides[dim] for dim in order))

    def moved_last(self, dims: Sequence[int]) -> Operand:
        return self.permuted([*(dim for dim in range(len(self.shape)) if dim not in dims), *dims])

    def narrowed(self, dim: int, start: int, length: int) -> Operand:
        return self._replace(shape=replaced(self.shape, dim, length), offset=self.offset + start * self.strides[dim])

    def unsqueezed(self, dim: int, count: int = 1) -> Operand:
        return self.strided(
            (*self.shape[:dim], *[1] * count, *self.shape[dim:]),
            (*self.strides[:dim], *[0] * count, *self.strides[dim:]),
        )

    def at_least_1d(self) -> Operand:
        return self if self.shape else self.unsqueezed(0)

    def as_bits(self) -> Operand:
        """The same memory as integers. Moving those is exact, and needs no arithmetic in the dtype."""
        return self._replace(dtype=bits_type(self.dtype))

    def arguments(self) -> tuple[Any, bytes]:
        """What a program's `TENSOR(name)` takes."""
        code = _RAMP if self.buffer is None else type_code(self.queue, self.dtype)
        return self.buffer, _packed(code, self.offset, self.strides)


def replaced(values: Shape, dim: int, value: int) -> Shape:
    return (*values[:dim], value, *values[dim + 1 :])


def row_major(shape: Shape) -> Shape:
    return tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape)))


def bits_type(element_type: dtype) -> dtype:
    if element_type.itemsize not in _BITS:
        raise Declined
    return _BITS[element_type.itemsize]


def real_type(element_type: dtype) -> dtype:
    """The dtype in which programs calculate on this one."""
    if element_type not in _TYPE_CODES:
        raise Declined
    if element_type.is_floating_point:
        return element_type if element_type is rushlight.float64 else rushlight.float32
    return rushlight.int64


def type_code(queue: Queue, element_type: dtype) -> int:
    """How programs name a dtype, unless the device cannot calculate in it."""
    if element_type is rushlight.float64 and not queue.has_double:
        queue.warn_of_no_double()
        raise Declined
    if element_type not in _TYPE_CODES:
        raise Declined
    return _TYPE_CODES[element_type]


def _packed(first: int, second: int, per_dimension: Shape) -> bytes:
    """A `Shape` or a `Layout` of programs/common.cl."""
    padding = [0] * (_MAX_RANK - len(per_dimension))
    return struct.pack(f"{2 + _MAX_RANK}q", first, second, *reversed(per_dimension), *padding)


def longs(*numbers: int) -> list[bytes]:
    return [struct.pack("q", number) for number in numbers]


def real_argument(number: Number, real: dtype) -> bytes:
    try:
        return struct.pack("=" + _REALS[real][1], number)
    except (struct.error, OverflowError):
        raise Declined from None


def fitted(number: Number, element_type: dtype) -> Number:
    """A number for a calculation in `element_type`. Whether one out of range wraps or raises is left to the CPU."""
    if isinstance(number, complex) or (isinstance(number, int) and not -(2**63) <= number < 2**63):
        raise Declined
    if element_type is rushlight.bool:
        return bool(number)
    low, high = _limits(element_type)
    if element_type.is_floating_point and isinstance(number, float) and not math.isfinite(number):
        return number
    if not low <= number <= high:
        raise Declined
    return number if element_type.is_floating_point else int(number)


@functools.cache
def _limits(element_type: dtype) -> tuple[float, float]:
    limits = rushlight.finfo(element_type) if element_type.is_floating_point else rushlight.iinfo(element_type)
    return limits.min, limits.max


def joined(*operands: Operand) -> list[Operand]:
    """Operands that broadcast to the first, in the fewest dimensions that keep the order of the elements."""
    whole = operands[0].shape
    dims: list[Shape] = []
    for size, *steps in zip(whole, *(each.expanded(whole).strides for each in operands), strict=True):
        if dims and dims[-1][1:] == tuple([size * step for step in steps]):
            dims[-1] = (dims[-1][0] * size, *steps)
        elif size != 1:
            dims.append((size, *steps))
    shape, *strides = zip(*dims, strict=True) if dims else ((),) * (1 + len(operands))
    return [operand.strided(shape, steps) for operand, steps in zip(operands, strides, strict=True)]


def walk_arguments(*operands: Operand) -> list[Any]:
    """The arguments `Shape shape, TENSOR(a), TENSOR(b), ...` for operands of one shape."""
    shape = operands[0].shape
    if len(shape) > _MAX_RANK:
        raise Declined
    return [_packed(math.prod(shape), len(shape), shape), *(part for each in operands for part in each.arguments())]


def walking(*operands: Operand) -> list[Any]:
    return walk_arguments(*joined(*operands))


@functools.cache
def program(file: str, name: str, real: dtype, **macros: str) -> Program:
    """The kernel `name` of programs/`file`.cl, calculating in `real`."""
    common = {f"TYPE_{each.upper()}": code for code, each in enumerate(_LOADABLE)} | {
        "MAX_RANK": _MAX_RANK,
        "REAL": _REALS[real][0],
        "REAL_TYPE": _TYPE_CODES[real],
        "IS_INTEGER": int(real is rushlight.int64),
    }
    return Program(file, name, tuple((key, str(value)) for key, value in {**common, **macros}.items()))
