"""Runs of bytes that tensors share."""

from __future__ import annotations

import os
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.lib.array_utils import byte_bounds

from rushlight import _native
from rushlight._core import dtypes, keys
from rushlight._core.device import cpu, device, meta
from rushlight._core.errors import warn
from rushlight._core.layout import Layout

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = np.ndarray


class ArrayStorage:
    """Host memory held by NumPy. It stands in for the native storage where that was not built."""

    __slots__ = ("__weakref__", "memory", "nbytes", "readonly")

    def __init__(self, memory: Array) -> None:
        self.memory, self.nbytes, self.readonly = memory, memory.nbytes, not memory.flags.writeable

    @property
    def address(self) -> int:
        return byte_bounds(self.memory)[0]

    @staticmethod
    def allocate(nbytes: int) -> ArrayStorage:
        try:
            return ArrayStorage(np.empty(nbytes, np.uint8))
        except (MemoryError, ValueError):
            raise RuntimeError(f"can't allocate memory: {nbytes} bytes were asked for") from None

    @staticmethod
    def borrow(array: Array) -> ArrayStorage:
        low, high = byte_bounds(array) if array.size else (byte_bounds(array)[0],) * 2
        interface = {"data": (low, not array.flags.writeable), "shape": (high - low,), "typestr": "|u1", "version": 3}
        return ArrayStorage(np.asarray(SimpleNamespace(__array_interface__=interface, lender=array)))

    def grow(self, nbytes: int) -> None:
        if nbytes > self.memory.nbytes:
            self._move_to_new_block(max(nbytes, 2 * self.nbytes))
        self.nbytes = max(self.nbytes, nbytes)

    def make_writable(self) -> None:
        if self.readonly:
            self._move_to_new_block(self.nbytes)

    def _move_to_new_block(self, capacity: int) -> None:
        memory = self.allocate(capacity).memory
        memory[: self.nbytes] = self.memory[: self.nbytes]
        self.memory, self.readonly = memory, False


if TYPE_CHECKING:
    from rushlight._native._runtime import Storage as Storage
else:
    Storage = _native.runtime.Storage if _native.is_built else ArrayStorage

Storage.device = cpu


class MetaStorage:
    """A size with no memory behind it."""

    __slots__ = ("__weakref__", "nbytes")
    device, readonly, address = meta, False, 0

    def __init__(self, nbytes: int) -> None:
        self.nbytes = nbytes

    @property
    def memory(self) -> Any:
        raise NotImplementedError("a tensor on the meta device has no data")

    def grow(self, nbytes: int) -> None:
        self.nbytes = max(self.nbytes, nbytes)


class WrapperStorage:
    """What a wrapper subclass has in place of memory."""

    __slots__ = ("__weakref__", "device", "nbytes")
    readonly, address, pending = False, 0, None

    def __init__(self, nbytes: int, place: device) -> None:
        self.nbytes, self.device = nbytes, place

    @property
    def memory(self) -> Any:
        raise RuntimeError("a wrapper subclass has no memory of its own; ask the tensor that it wraps")

    def grow(self, nbytes: int) -> None:
        self.nbytes = max(self.nbytes, nbytes)


def as_array(storage: Storage, offset: int, layout: Layout) -> Array:
    """The elements as an ndarray on the same memory. NumPy checks that they lie within it."""
    element_type = dtypes.to_numpy(layout.dtype)
    if not layout.numel:
        return np.empty(layout.shape, element_type)
    if layout.is_contiguous:
        return np.ndarray(layout.shape, element_type, storage.memory, offset)
    strides = [
        stride * element_type.itemsize if n > 1 else 0 for n, stride in zip(layout.shape, layout.strides, strict=True)
    ]
    return np.ndarray(layout.shape, element_type, storage.memory, offset, strides)


def copy_on_write(storage: Storage) -> None:
    """Before a write: move a storage on read-only memory, and so all its views, to a private copy."""
    if storage.readonly:
        warn(
            "the tensor was on read-only memory, so it and its views have moved to a copy, and this write does not "
            "reach the original. To avoid this warning, make the tensor with tensor() or clone()."
        )
        storage.make_writable()


def check_within(layout: Layout, offset: int, nbytes: int) -> None:
    if layout.numel and not -layout.low <= offset <= nbytes - layout.high:
        raise RuntimeError(
            f"shape {list(layout.shape)}, strides {list(layout.strides)} and offset {offset // layout.dtype.itemsize} "
            f"are out of bounds for a storage of {nbytes // layout.dtype.itemsize} elements"
        )


class UntypedStorage:
    """The bytes behind a tensor, shared with its views."""

    __slots__ = ("_keys_", "_storage_")
    __module__ = "rushlight"

    def __init__(self, storage: Storage, key_set: int) -> None:
        self._storage_, self._keys_ = storage, key_set

    @property
    def device(self) -> Any:
        return self._storage_.device

    @property
    def buffer(self) -> Any:
        """On a plugged-in device, what its backend's `allocate` gave."""
        return self._on_device("buffer")

    @property
    def backend(self) -> Any:
        """On a plugged-in device, the backend that holds the buffer."""
        return self._on_device("backend")

    def _on_device(self, name: str) -> Any:
        if not hasattr(self._storage_, name):
            raise AttributeError(f"a storage on {self.device} has no {name}; only one on a plugged-in device does")
        return getattr(self._storage_, name)

    def data_ptr(self) -> int:
        """The address of the first byte."""
        if self._keys_ & keys.MAPPED or type(self._storage_) is Storage:
            self._storage_.memory  # noqa: B018  (it refuses, or does the work that was put off)
        return self._storage_.address if self._storage_.nbytes else 0

    def nbytes(self) -> int:
        return self._storage_.nbytes

    size = __len__ = nbytes

    def cpu(self) -> UntypedStorage:
        """The storage itself if it is on the CPU, and otherwise a copy there."""
        if self._keys_ & keys.CPU:
            return self
        copy, source = Storage.allocate(self.nbytes()), cast("Any", self._storage_)
        if not hasattr(source, "read"):
            raise NotImplementedError(f"this storage on {self.device} has no data to copy")
        source.read(0, memoryview(copy.memory)[: source.nbytes])
        return UntypedStorage(copy, keys.CPU)

    @staticmethod
    def from_file(filename: str | os.PathLike[str], shared: bool = False, nbytes: int = 0) -> UntypedStorage:
        """The first `nbytes` of a file, mapped into memory. Writes reach the file only if it is `shared`."""
        if (size := os.path.getsize(filename)) < nbytes:
            raise RuntimeError(f"from_file(): {os.fspath(filename)} has {size} bytes, and not {nbytes}")
        if not nbytes:
            return UntypedStorage(Storage.allocate(0), keys.CPU)
        return _borrowed(np.asarray(np.memmap(filename, np.uint8, "r+" if shared else "c", shape=nbytes)))

    @staticmethod
    def _new_shared(size: int, *, device: object = None) -> UntypedStorage:
        """Libraries collate into this in a loader's worker. Here any memory is sent as quickly."""
        return UntypedStorage(Storage.allocate(size), keys.CPU)

    def untyped(self) -> UntypedStorage:
        return self

    def _bytes(self) -> Array:
        return np.frombuffer(self.cpu()._storage_.memory, np.uint8, self.nbytes())

    def __getitem__(self, index: int | slice) -> Any:
        """One byte, or a storage on some of the same memory."""
        if not isinstance(index, slice):
            return int(self._bytes()[index])
        if index.step not in (None, 1) or not self._keys_ & keys.CPU:
            raise RuntimeError("only a storage on the CPU can be sliced, and only with a step of 1")
        return _borrowed(self._bytes()[index])

    def __copy__(self) -> UntypedStorage:
        """The same bytes in new memory."""
        if not self._keys_ & keys.CPU:
            raise NotImplementedError(f"a storage on {self.device} cannot be copied; clone its tensor")
        made = UntypedStorage(Storage.allocate(self.nbytes()), keys.CPU)
        made._bytes()[:] = self._bytes()
        return made

    clone = __copy__

    def __deepcopy__(self, memo: object) -> UntypedStorage:
        return self.clone()

    def tolist(self) -> list[int]:
        return list(self._bytes().data)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UntypedStorage) and other._storage_ is self._storage_

    def __hash__(self) -> int:
        return id(self._storage_)

    def __repr__(self) -> str:
        return f"[torch.storage.UntypedStorage(device={self.device}) of size {len(self)}]"


def _borrowed(memory: Array) -> UntypedStorage:
    return UntypedStorage(Storage.borrow(memory), keys.CPU | keys.FOREIGN)
