"""What the plug-in API sees."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rushlight.devices import Backend
from rushlight.devices.opencl._queue import Queue, find_devices

if TYPE_CHECKING:
    from rushlight.library import Library


class OpenCLBackend(Backend):
    """One of the machine's OpenCL devices, or of those that PYOPENCL_CTX chooses. Buffers are pyopencl's."""

    __module__ = "rushlight.devices.opencl"

    def __init__(self, index: int = 0) -> None:
        devices = find_devices()
        if not 0 <= index < len(devices):
            listed = ", ".join(f"opencl:{place} ({each.name.strip()})" for place, each in enumerate(devices))
            raise RuntimeError(f"there is no device opencl:{index}; the OpenCL devices are {listed}")
        self.index, self.queue = index, Queue(devices[index])

    def allocate(self, nbytes: int) -> Any:
        return self.queue.allocate(nbytes)

    def read(self, buffer: Any, offset: int, into: memoryview) -> None:
        self.queue.read(buffer, offset, into)

    def write(self, buffer: Any, offset: int, data: memoryview) -> None:
        self.queue.write(buffer, offset, data)

    def at_index(self, index: int) -> OpenCLBackend:
        return self if index == self.index else type(self)(index)

    def register_kernels(self, library: Library) -> None:
        from rushlight.devices.opencl import _copies, _indexing, _layers, _pointwise, _products, _reductions

        for family in (_copies, _indexing, _layers, _pointwise, _products, _reductions):
            family.kernels.register(library)

    def __repr__(self) -> str:
        return f"<OpenCLBackend {self.index}: {self.queue.name}>"
