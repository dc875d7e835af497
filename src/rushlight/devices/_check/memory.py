"""The three methods, called directly."""

from __future__ import annotations

import functools
import random
from collections.abc import Iterator
from typing import Any

from rushlight.devices._backend import Backend
from rushlight.devices._check.findings import Finding, attempt, require

_SIZES = (1, 2, 3, 7, 64, 1000, 4099, 2**20 + 3)
_SIZE = 2**16 + 100
_STRETCHES = ((0, 1), (0, 8), (1, 1), (3, 5), (4, 4), (64, 64), (4095, 2), (1000, 5001), (2**16, 9), (_SIZE - 1, 1))
_GUARD = b"\xa5" * 9  # an odd number, so that host memory is not aligned either


def check(backend: Backend) -> Iterator[Finding]:
    checks = {
        "what is written is read back": _round_trip,
        "read starts at its offset": _reads_in_part,
        "write starts at its offset, and leaves its neighbours": _writes_in_part,
        "buffers are independent": _independence,
        "write does not keep its data": _data_is_copied,
        "read does not keep its destination": _destination_is_let_go,
    }
    for name, each in checks.items():
        yield attempt("memory", name, functools.partial(each, backend))


def _noise(size: int, seed: int = 0) -> bytes:
    return random.Random(size * 100 + seed).randbytes(size)


def _holding(backend: Backend, data: bytes) -> Any:
    buffer = backend.allocate(len(data))
    backend.write(buffer, 0, memoryview(data))
    return buffer


def _read(backend: Backend, buffer: Any, offset: int, size: int) -> bytes:
    memory, margin = bytearray(_GUARD + bytes(size) + _GUARD), len(_GUARD)
    backend.read(buffer, offset, memoryview(memory)[margin:-margin])
    require(memory[:margin] == _GUARD == memory[-margin:], f"a read of {size} bytes wrote outside `into`")
    return bytes(memory[margin:-margin])


def _require_bytes(found: bytes, expected: bytes, when: str) -> None:
    if found != expected:
        first = next(index for index, pair in enumerate(zip(found, expected, strict=True)) if pair[0] != pair[1])
        require(False, f"{when}, byte {first} is {found[first]:#04x} and should be {expected[first]:#04x}")


def _round_trip(backend: Backend) -> None:
    for size in _SIZES:
        buffer = _holding(backend, data := _noise(size))
        for time in ("first", "second"):
            _require_bytes(_read(backend, buffer, 0, size), data, f"in the {time} read of a buffer of {size} bytes")


def _reads_in_part(backend: Backend) -> None:
    buffer = _holding(backend, data := _noise(_SIZE))
    for offset, size in _STRETCHES:
        found = _read(backend, buffer, offset, size)
        _require_bytes(found, data[offset : offset + size], f"in a read of {size} bytes at offset {offset}")


def _writes_in_part(backend: Backend) -> None:
    expected = bytearray(_noise(_SIZE))
    buffer = _holding(backend, bytes(expected))
    for offset, size in _STRETCHES:
        expected[offset : offset + size] = data = bytes(255 - each for each in expected[offset : offset + size])
        backend.write(buffer, offset, memoryview(_GUARD + data + _GUARD)[len(_GUARD) : -len(_GUARD)])
        when = f"after a write of {size} bytes at offset {offset}"
        _require_bytes(_read(backend, buffer, 0, _SIZE), bytes(expected), when)


def _independence(backend: Backend) -> None:
    """Some buffers are dropped on the way, so that an allocator that reuses memory does."""
    live: list[tuple[Any, bytes]] = []
    for seed in range(3):
        del live[::2]
        live += [(_holding(backend, data), data) for data in (_noise(size, seed) for size in _SIZES[:-1])]
        live += [(_holding(backend, data), data) for data in (_noise(size, seed + 3) for size in _SIZES[:-1])]
        for buffer, data in live:
            when = f"in a buffer of {len(data)} bytes, after others were written"
            _require_bytes(_read(backend, buffer, 0, len(data)), data, when)


def _data_is_copied(backend: Backend) -> None:
    for size in _SIZES:
        buffer, source = backend.allocate(size), bytearray(data := _noise(size))
        backend.write(buffer, 0, memoryview(source).toreadonly())
        source[:] = bytes(size)
        _require_bytes(_read(backend, buffer, 0, size), data, "after the caller has reused `data`")


def _destination_is_let_go(backend: Backend) -> None:
    buffer, into = _holding(backend, data := _noise(1000)), bytearray(1000)
    backend.read(buffer, 0, memoryview(into))
    into[:] = bytes(1000)
    _require_bytes(_read(backend, buffer, 0, 1000), data, "after the caller has reused `into`")
    backend.write(buffer, 0, memoryview(_noise(1000, 1)))
    require(not any(into), "a later write changed the `into` of an earlier read")
