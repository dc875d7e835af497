"""Backends to test with, and the device on which the comparisons with PyTorch run.

    RUSHLIGHT_TEST_DEVICE=bytes pytest tests/operators/test_opinfo.py tests/autograd/test_state_machine.py

runs both comparisons in full on the backend that has only the three methods. `opencl` is another choice.
"""

import contextlib
import os
import weakref

import rushlight as rl
from rushlight._core.device import plugins

_name = os.environ.get("RUSHLIGHT_TEST_DEVICE", "cpu")


class Buffer:
    """It starts as NaNs, so that memory which was never written shows."""

    def __init__(self, nbytes):
        self.bytes = memoryview(bytearray(b"\xff" * nbytes))


class BytesOnly(rl.devices.Backend):
    """The three methods and no kernel. A memoryview refuses a range that is not all within it."""

    def allocate(self, nbytes):
        return Buffer(nbytes)

    def read(self, buffer, offset, into):
        assert offset >= 0
        into[:] = buffer.bytes[offset : offset + len(into)]

    def write(self, buffer, offset, data):
        assert offset >= 0
        buffer.bytes[offset : offset + len(data)] = data


class Recording(BytesOnly):
    """It notes each call, and raises in the method that `failing` names."""

    def __init__(self):
        self.calls, self.live, self.failing = [], weakref.WeakSet(), None

    def _note(self, method, nbytes):
        if method == self.failing:
            raise OSError(f"{method} has failed")
        self.calls.append((method, nbytes))

    def allocate(self, nbytes):
        self._note("allocate", nbytes)
        self.live.add(buffer := super().allocate(nbytes))
        return buffer

    def read(self, buffer, offset, into):
        self._note("read", len(into))
        super().read(buffer, offset, into)

    def write(self, buffer, offset, data):
        self._note("write", len(data))
        super().write(buffer, offset, data)

    def moved_by(self, function):
        """How many bytes a call reads, and how many it writes."""
        self.calls.clear()
        function()
        return tuple(sum(size for method, size in self.calls if method == each) for each in ("read", "write"))


@contextlib.contextmanager
def registered(name, backend, fallback="silent"):
    rl.devices.register(name, backend)
    rl.devices.set_fallback(name, fallback)
    try:
        yield backend
    finally:
        if name in plugins:
            rl.devices.unregister(name)


def under_test():
    """The name of the device to put rushlight's tensors on."""
    if _name == "bytes" and _name not in plugins:
        rl.devices.register(_name, BytesOnly)
    return _name


@contextlib.contextmanager
def comparing_on(name):
    """Run the comparisons on this device, whatever the environment says."""
    global _name
    previous, _name = _name, name
    try:
        yield
    finally:
        _name = previous
