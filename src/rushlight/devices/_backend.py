"""What a device must provide."""

from __future__ import annotations

import abc
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rushlight.library import Library


class Backend(abc.ABC):
    """Memory, and a way in and out of it. Views, copies, autograd and every operator follow from that.

    A buffer is any object that you like. It is dropped when the last tensor on it is, so free it in its `__del__`.
    """

    __module__ = "rushlight.devices"

    @abc.abstractmethod
    def allocate(self, nbytes: int) -> Any:
        """A buffer of `nbytes`, which is at least 1. It may hold anything."""

    @abc.abstractmethod
    def read(self, buffer: Any, offset: int, into: memoryview) -> None:
        """Fill `into`, a flat view of bytes, from `offset` bytes into the buffer."""

    @abc.abstractmethod
    def write(self, buffer: Any, offset: int, data: memoryview) -> None:
        """Copy `data`, a flat view of bytes, to `offset` bytes into the buffer. It is not yours after the call."""

    def at_index(self, index: int) -> Backend:
        """The backend that serves the device "name:index". By default this one serves them all."""
        return self

    def register_kernels(self, library: Library) -> None:  # noqa: B027
        """Called by `register`, to add kernels with `library.impl(op, kernel)`. They last until `unregister`.

        A kernel that returns NotImplemented, before it writes anything, leaves that call to the CPU fallback.
        """
