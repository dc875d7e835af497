"""Turns a generator's 32-bit words into PyTorch's uniform and normal numbers, bit for bit where it can."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._backends.planner import planned
from rushlight._backends.reference import BLOCK_ELEMENTS, store
from rushlight._core import dtypes
from rushlight._core.generator import _SPENT, _STATE_WORDS, _WORDS, Generator, default_generator
from rushlight._core.layout import contiguous
from rushlight._operators.declare import Array, Layout, NativeCall, Tag

SEEDED = (Tag.nondeterministic_seeded,)
NORMAL_BLOCK = 16


def with_state(name: str, *constants: int) -> NativeCall:
    return NativeCall(name, None, *constants).write("generator", contiguous((_STATE_WORDS,), dtypes.uint32))


def native_draw(name: str, filled: Layout, *constants: int) -> NativeCall:
    """A kernel that fills `self`, which has no gaps, in the order of memory, from the state of `generator`."""
    return with_state(name, *constants).write("self", contiguous((filled.numel,), filled.dtype))


@planned
def _twister(count: int) -> Any:
    """The launch from a generator to its next words, if there is a native one."""
    schedule = with_state("mersenne").result(contiguous((count,), dtypes.uint32)).schedule()
    return schedule and schedule.launch({"generator": 0, "": 1}, lambda *arguments: None)


def _draw(generator: Generator, count: int) -> Array:
    """The next `count` 32-bit words of the stream."""
    if not count:
        return np.empty(0, np.uint32)
    if (launch := _twister(count)) and (storage := launch(generator)):
        return np.ndarray(count, np.uint32, storage)
    with generator._lock:
        state, twister = generator._current_state(), np.random.MT19937(0)
        twister.state = {"bit_generator": "MT19937", "state": {"key": state[:_WORDS], "pos": int(state[_SPENT])}}
        drawn = twister.random_raw(count).astype(np.uint32)
        state[:_WORDS], state[_SPENT] = twister.state["state"]["key"], twister.state["state"]["pos"]
    return drawn


def words(generator: Generator | None, count: int, bits: int) -> Array:
    """`count` words of 32 bits, or of 64, each from two draws with the first on top."""
    if bits == 32:
        return _draw(generator or default_generator, count)
    pairs = _draw(generator or default_generator, 2 * count).astype(np.uint64)
    return pairs[::2] << 32 | pairs[1::2]


def uniforms(generator: Generator | None, count: int, is_double: bool) -> Array:
    """Numbers in [0, 1), each from the low bits of a word."""
    if is_double:
        return (words(generator, count, 64) & (2**53 - 1)).view(np.int64) * 2.0**-53
    return (words(generator, count, 32) & (2**24 - 1)).view(np.int32).astype(np.float32) * np.float32(2**-24)


def normals_in_blocks(generator: Generator | None, count: int, itemsize: int) -> Array:
    """Box-Muller on blocks of 16. If they do not come out even, the last 16 are drawn again."""

    def transformed(unit: Array) -> Array:
        first, second = np.moveaxis(unit.reshape(-1, 2, NORMAL_BLOCK // 2), 1, 0)
        radius, angle = np.sqrt(-2 * np.log(1 - first)), 2 * math.pi * second
        return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()

    spare = count % NORMAL_BLOCK
    if not spare:
        return transformed(uniforms(generator, count, itemsize == 8))
    # Numbers are drawn for the unfinished block too, and never used, except in half precision.
    unit = uniforms(generator, count + NORMAL_BLOCK - (spare if itemsize == 2 else 0), itemsize == 8)
    return np.concatenate(
        [transformed(unit[: count - spare])[: count - NORMAL_BLOCK], transformed(unit[-NORMAL_BLOCK:])]
    )


def normals_in_pairs(generator: Generator | None, count: int) -> Array:
    """Box-Muller pair by pair, in float64. The generator keeps a number that is left over for the next call."""
    generator = generator or default_generator
    with generator._lock:
        spare = [] if generator._spare_normal is None else [generator._spare_normal]
        unit = uniforms(generator, 2 * ((count - len(spare) + 1) // 2), is_double=True)
        radius, angle = np.sqrt(-2 * np.log1p(-unit[1::2])), 2 * math.pi * unit[::2]
        values = np.concatenate([spare, np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()])
        generator._spare_normal = float(values[-1]) if len(values) > count else None
    return values[:count]


def rescaled(values: Array, scale: float, shift: float) -> Array:
    """`values * scale + shift`. In float32 it is rounded once, as a fused multiply-add is."""
    if scale == 1 and shift == 0:
        return values
    number = values.dtype.type
    exact: Array = values.astype(np.float64, copy=False) * number(scale) + number(shift)
    return exact.astype(values.dtype, copy=False)


def memory_order(array: Array) -> list[int]:
    """Dimensions from the outermost to the innermost."""
    return sorted(range(array.ndim), key=lambda dim: -abs(array.strides[dim]))


def store_in_memory_order(destination: Array, values: Array) -> None:
    """PyTorch draws for the elements as they lie, so a transposed tensor gets transposed numbers."""
    walked = destination.transpose(memory_order(destination))
    if destination.itemsize == 2 and destination.dtype.kind not in "iu":
        values = values.astype(np.float32, copy=False)  # half precision is reached by two roundings
    store(walked, values.reshape(walked.shape))


def fill(destination: Array, generator: Generator | None, draw: Callable[[int], Array]) -> None:
    """Store what `draw(count)` gives, a block at a time if the memory has no gaps. The last block is the longest."""
    walked = destination.transpose(memory_order(destination))
    if walked.size < 2 * BLOCK_ELEMENTS or not walked.flags.c_contiguous:
        store_in_memory_order(destination, draw(destination.size))
        return
    with (generator or default_generator)._lock:
        for block in np.split(walked.reshape(-1), range(BLOCK_ELEMENTS, walked.size - BLOCK_ELEMENTS, BLOCK_ELEMENTS)):
            store_in_memory_order(block, draw(block.size))


def as_real(array: Array) -> Array:
    """A complex array as pairs of its parts, each of which gets a number of its own."""
    return array[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array
