"""A storage whose bytes are in a plugged-in backend's buffer."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from rushlight._core.device import device, plugin_for
from rushlight._core.locks import RLock

_ALIGNMENT = 64
_next_address = _ALIGNMENT


@contextlib.contextmanager
def holding(locks: Iterable[contextlib.AbstractContextManager[object]]) -> Iterator[None]:
    """What lies between a tensor's elements is written back with them, so threads that write a buffer take turns."""
    with contextlib.ExitStack() as stack:
        for lock in sorted(locks, key=id):
            stack.enter_context(lock)
        yield


class DeviceStorage:
    """It alone holds the buffer, so the buffer is released when the last tensor on it is."""

    __slots__ = ("__weakref__", "address", "backend", "buffer", "device", "nbytes", "writing")
    readonly = False

    def __init__(self, nbytes: int, place: device) -> None:
        self.device, self.backend = place, plugin_for(place.type).backend_at(place.index or 0)
        self.writing = RLock()
        self._hold(self.backend.allocate(nbytes or 1), nbytes)  # Few allocators take a size of 0.

    def _hold(self, buffer: object, nbytes: int) -> None:
        global _next_address
        self.buffer, self.nbytes = buffer, nbytes
        # Made up, so that `data_ptr` tells which tensors share memory, as it does elsewhere.
        self.address = _next_address
        _next_address += nbytes + _ALIGNMENT - nbytes % _ALIGNMENT

    def read(self, offset: int, into: memoryview) -> None:
        if into.nbytes:
            self.backend.read(self.buffer, offset, into.cast("B"))

    def write(self, offset: int, data: memoryview) -> None:
        if data.nbytes:
            self.backend.write(self.buffer, offset, data.cast("B").toreadonly())

    def grow(self, nbytes: int) -> None:
        if nbytes <= self.nbytes:
            return
        larger = self.backend.allocate(nbytes)
        if self.nbytes:
            self.read(0, old := memoryview(bytearray(self.nbytes)))
            self.backend.write(larger, 0, old.toreadonly())
        self._hold(larger, nbytes)

    @property
    def memory(self) -> Any:
        raise TypeError(f"the tensor's memory is on {self.device}; move it with cpu() first")
