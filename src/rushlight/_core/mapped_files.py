"""Files that processes share as memory, and how one is handed to another process.

On POSIX a file has no name and its descriptor is passed, so the system frees it however the processes end. On Windows
it is a temporary file, which goes when its last descriptor is closed.
"""

from __future__ import annotations

import ctypes
import functools
import mmap
import os
import weakref
from multiprocessing import reduction
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from rushlight._core.storage import Array

CAN_PASS_DESCRIPTORS = hasattr(reduction, "DupFd")

_names: dict[int, str] = {}  # by descriptor, where descriptors cannot be passed


class _ByName(NamedTuple):
    path: str

    def detach(self, flags: int = 0) -> int:
        descriptor = os.open(self.path, os.O_RDWR | getattr(os, "O_TEMPORARY", 0) | flags, 0o600)
        _names[descriptor] = self.path
        return descriptor


def new_file() -> int:
    """The descriptor of an empty file. On Linux it is in memory, and the size of /dev/shm does not limit it."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("rushlight")
    import tempfile

    if not CAN_PASS_DESCRIPTORS:
        path = os.path.join(tempfile.gettempdir(), f"rushlight-{os.urandom(16).hex()}")
        return _ByName(path).detach(os.O_CREAT | os.O_EXCL)
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def handle_of(descriptor: int) -> Any:
    """What to pickle for another process, where its `detach()` gives a descriptor of the file."""
    return reduction.DupFd(descriptor) if CAN_PASS_DESCRIPTORS else _ByName(_names[descriptor])


@functools.cache
def _libc() -> Any:
    """Python's own `mmap` keeps a descriptor open for each mapping, and on POSIX a process has few."""
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_int64]
    libc.mmap.restype = ctypes.c_ssize_t
    libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    return libc


def mapped(descriptor: int, *, shared: bool) -> Array:
    """A file's bytes, which outlast the descriptor. Unless they are `shared`, writes stay in this process."""
    if not hasattr(mmap, "MAP_SHARED"):
        return np.frombuffer(mmap.mmap(descriptor, 0, access=mmap.ACCESS_WRITE if shared else mmap.ACCESS_COPY), "u1")
    size = os.fstat(descriptor).st_size
    sharing = mmap.MAP_SHARED if shared else mmap.MAP_PRIVATE
    address = _libc().mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, sharing, descriptor, 0)
    if address == -1:
        raise RuntimeError(f"can't map {size} bytes of shared memory: {os.strerror(ctypes.get_errno())}")
    interface = {"data": (address, False), "shape": (size,), "typestr": "|u1", "version": 3}
    memory = np.asarray(SimpleNamespace(__array_interface__=interface))
    weakref.finalize(memory, _libc().munmap, address, size).atexit = False
    return memory
