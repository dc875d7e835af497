"""Carries objects between a loader and one of its workers.

A small message goes through the socket. A large one is written to a file in memory, straight from its
tensors and arrays, and only the descriptor is sent. The receiver maps the file and uses that memory as it
is. So the data is copied once, by the sender, who does not have to wait for the receiver. On Windows all goes
through the socket.
"""

from __future__ import annotations

import io
import os
import pickle
import socket
import struct
import weakref
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np

from rushlight._api.conversion import up_to_date
from rushlight._api.shared_memory import is_shared
from rushlight._core import forking, keys
from rushlight._core.dtypes import dtype as DType
from rushlight._core.layout import strided
from rushlight._core.mapped_files import CAN_PASS_DESCRIPTORS, handle_of, mapped, new_file
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor, make_tensor

_LARGE = 1 << 16  # bytes; below this a copy costs less than a mapping
_ALIGNMENT = 64
_NUMBER = struct.Struct("q")
_IN_A_FILE = -1  # in place of a message's length
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)
_HARMLESS_KEYS = (
    keys.VIEW | keys.FOREIGN | keys.INFERENCE | keys.RAGGED
)  # a layout's shape and strides carry raggedness


class _Pickler(ForkingPickler):
    """Leaves the memory of large tensors and arrays out of the pickle."""

    def __init__(self, keeps_sharing: bool) -> None:
        file, large = io.BytesIO(), list[memoryview]()

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _LARGE or not CAN_PASS_DESCRIPTORS:
                return True
            large.append(buffer.raw())
            return False

        super().__init__(file, 5, True, is_small)
        self._file, self._large, self._keeps_sharing = file, large, keeps_sharing

    def parts(self, message: object) -> list[memoryview]:
        self.dump(message)
        return [self._file.getbuffer(), *self._large]

    def reducer_override(self, value: Any) -> Any:
        is_plain = type(value) is Tensor and value._keys_ & ~_HARMLESS_KEYS == keys.CPU and not value.requires_grad
        if not is_plain or vars(value) or not value.numel() or (self._keeps_sharing and is_shared(value)):
            return NotImplemented
        dense = up_to_date(value if value.is_contiguous() else value.clone())
        layout = dense._layout_
        memory = memoryview(dense._storage_.memory)[dense._offset_ : dense._offset_ + layout.high]
        return _tensor_on, (pickle.PickleBuffer(memory), layout.shape, layout.strides, layout.dtype)


def _tensor_on(memory: Any, shape: tuple[int, ...], strides: tuple[int, ...], dtype: DType) -> Tensor:
    own = memory if isinstance(memory, np.ndarray) else np.frombuffer(memory, np.uint8).copy()
    return make_tensor(Storage.borrow(own), 0, strided(shape, strides, dtype))


def _to_file(parts: list[memoryview]) -> int:
    """The descriptor of a file in which each part follows its length, and is aligned."""
    descriptor = new_file()
    try:
        with open(descriptor, "wb", closefd=False) as file:
            for part in parts:
                file.write(_NUMBER.pack(part.nbytes).ljust(_ALIGNMENT, b"\0"))
                file.write(part)
                file.write(bytes(-part.nbytes % _ALIGNMENT))
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def _from_file(descriptor: int) -> list[Any]:
    try:
        rest, parts = mapped(descriptor, shared=False), []
    finally:
        os.close(descriptor)
    while rest.size:
        end = _ALIGNMENT + _NUMBER.unpack_from(rest.data)[0]
        parts.append(rest[_ALIGNMENT:end])
        rest = rest[end + -end % _ALIGNMENT :]
    return parts


def unpack(parts: list[Any]) -> Any:
    return pickle.loads(parts[0], buffers=parts[1:])


class Channel:
    """One end of a connection. Each end is open in one process only, so the other end sees that process die."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        end.setblocking(True)  # whatever default timeout the program has set
        self.keep_from_children()

    def __reduce__(self) -> tuple[Any, ...]:
        return Channel, (self._socket,)

    def keep_from_children(self) -> None:
        self._socket.set_inheritable(False)
        _closed_on_fork.add(self)

    def leave_to_child(self) -> None:
        _closed_on_fork.discard(self)

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def send(self, message: object) -> None:
        """If the other end has gone, the message is dropped: that is for `receive` to tell."""
        parts = _Pickler(keeps_sharing=False).parts(message)
        is_large = len(parts) > 1 or parts[0].nbytes >= _LARGE
        descriptors = [_to_file(parts)] if is_large and CAN_PASS_DESCRIPTORS else []
        try:
            if descriptors:
                rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", *descriptors))
                self._socket.sendmsg([_NUMBER.pack(_IN_A_FILE)], [rights], _NO_SIGPIPE)
            else:
                self._socket.sendall(_NUMBER.pack(parts[0].nbytes) + parts[0], _NO_SIGPIPE)
        except ConnectionError:
            pass
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def receive(self) -> list[Any] | None:
        """The next message, for `unpack`, or None once the other end has gone."""
        try:
            header, descriptors = b"", list[int]()
            if CAN_PASS_DESCRIPTORS:
                header, descriptors, _, _ = socket.recv_fds(self._socket, _NUMBER.size, 1)
            (length,) = _NUMBER.unpack(header + self._read(_NUMBER.size - len(header)))
            if length != _IN_A_FILE:
                return [self._read(length)]
        except (ConnectionError, EOFError):
            return None
        if not descriptors:
            raise RuntimeError("a DataLoader's message was lost, as this process has too many open files")
        return _from_file(descriptors[0])

    def _read(self, length: int) -> bytearray:
        data = bytearray()
        while len(data) < length:
            if not (more := self._socket.recv(length - len(data))):
                raise EOFError
            data += more
        return data


_closed_on_fork: weakref.WeakSet[Channel] = weakref.WeakSet()


def _close_inherited() -> None:
    for channel in _closed_on_fork:
        channel.close()


forking.call_in_child(_close_inherited)


class Parcel:
    """An argument for a new process. A forked one has it already, and any other gets it in a file.

    `multiprocessing` would write it into a pipe, and wait for ever if the process died before reading it all.
    """

    def __init__(self, contents: Any, handle: Any = None) -> None:
        self._contents, self._handle = contents, handle

    def __reduce__(self) -> tuple[Any, ...]:
        # Only now, while a process is being started, do locks and shared values let themselves be pickled.
        descriptor = _to_file(_Pickler(keeps_sharing=True).parts(self._contents))
        weakref.finalize(self, os.close, descriptor)
        return Parcel, (None, handle_of(descriptor))

    def open(self) -> Any:
        return self._contents if self._handle is None else unpack(_from_file(self._handle.detach()))
