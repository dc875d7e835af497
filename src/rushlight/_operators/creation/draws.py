"""Turns a generator's 32-bit words into PyTorch's uniform and normal numbers, bit for bit where it can."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core.generator import Generator, default_generator
from rushlight._kernels.reference import Values, store
from rushlight._operators.declare import Array

_NORMAL_BLOCK = 16


def words(generator: Generator | None, count: int, bits: int) -> Array:
    """`count` words of 32 bits, or of 64, each from two draws with the first on top."""
    if bits == 32:
        return (generator or default_generator)._draw(count)
    pairs = (generator or default_generator)._draw(2 * count).astype(np.uint64)
    return pairs[::2] << 32 | pairs[1::2]


def uniforms(generator: Generator | None, count: int, is_double: bool) -> Array:
    """Numbers in [0, 1), each from the low bits of a word."""
    if is_double:
        return (words(generator, count, 64) & (2**53 - 1)).view(np.int64) * 2.0**-53
    return (words(generator, count, 32) & (2**24 - 1)).view(np.int32).astype(np.float32) * np.float32(2**-24)


def normals_in_blocks(generator: Generator | None, count: int, is_double: bool) -> Array:
    """Box-Muller on blocks of 16. If they do not come out even, the last 16 are drawn again."""

    def transformed(block: Array) -> Array:
        first, second = np.moveaxis(block.reshape(-1, 2, _NORMAL_BLOCK // 2), 1, 0)
        radius, angle = np.sqrt(-2 * np.log(1 - first)), 2 * math.pi * second
        return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()

    values = uniforms(generator, count, is_double)
    whole = count - count % _NORMAL_BLOCK
    values[:whole] = transformed(values[:whole])
    if whole < count:
        values[-_NORMAL_BLOCK:] = transformed(uniforms(generator, _NORMAL_BLOCK, is_double))
    return values


def normals(generator: Generator | None, destination: Array) -> Array:
    """Standard normal numbers for `destination`. A short or strided one takes them pair by pair, in float64."""
    if destination.size >= _NORMAL_BLOCK and destination.flags.c_contiguous:
        return normals_in_blocks(generator, destination.size, destination.itemsize == 8)
    generator = generator or default_generator
    with generator._lock:
        spare = [] if generator._spare_normal is None else [generator._spare_normal]
        draws = uniforms(generator, 2 * ((destination.size - len(spare) + 1) // 2), is_double=True)
        radius, angle = np.sqrt(-2 * np.log1p(-draws[1::2])), 2 * math.pi * draws[::2]
        values = np.concatenate([spare, np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()])
        generator._spare_normal = float(values[-1]) if len(values) > destination.size else None
    return values[: destination.size]


def store_in_memory_order(destination: Array, values: Values) -> None:
    """PyTorch draws for the elements as they lie, so a transposed tensor gets transposed numbers."""
    walked = destination.transpose(sorted(range(destination.ndim), key=lambda dim: -abs(destination.strides[dim])))
    store(walked, values.reshape(walked.shape))


def as_real(array: Array) -> Array:
    """A complex array as pairs of its parts, each of which gets a number of its own."""
    return array[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array
