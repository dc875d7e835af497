"""Tensors in memory that several processes map."""

from __future__ import annotations

import gc
import os
import pickle
import weakref
from collections.abc import Iterator
from multiprocessing.reduction import ForkingPickler
from typing import Any

from rushlight._api.conversion import up_to_date
from rushlight._api.subclassing import leaf_of
from rushlight._core import keys, subclasses
from rushlight._core.dtypes import dtype as DType
from rushlight._core.layout import strided
from rushlight._core.mapped_files import handle_of, mapped, new_file
from rushlight._core.storage import Storage, UntypedStorage
from rushlight._core.subclasses import state_of
from rushlight._core.tensor import Tensor, make_tensor


class _File:
    """The file under a shared storage. It pickles as that storage, once in a message however many views it has."""

    def __init__(self, descriptor: int, storage: Storage) -> None:
        self.descriptor, self.address, self.nbytes = descriptor, storage.address, storage.nbytes
        weakref.finalize(self, os.close, descriptor).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (handle_of(self.descriptor), self.nbytes)


_files: weakref.WeakKeyDictionary[Storage, _File] = weakref.WeakKeyDictionary()

# One storage for each file, since it is by their storage that tensors are seen to overlap.
_storages: weakref.WeakValueDictionary[tuple[int, int], Storage] = weakref.WeakValueDictionary()


def _received(handle: Any, nbytes: int) -> Storage:
    return _storage_on(handle.detach(), nbytes)


def _storage_on(descriptor: int, nbytes: int) -> Storage:
    """The storage of a file. It takes over the descriptor."""
    status = os.fstat(descriptor)
    storage = _storages.get((status.st_dev, status.st_ino))
    if storage is not None and _is_in_its_file(storage):
        os.close(descriptor)
        return storage
    storage = _storages[status.st_dev, status.st_ino] = Storage.borrow(mapped(descriptor, shared=True)[:nbytes])
    _files[storage] = _File(descriptor, storage)
    _teach_multiprocessing()
    return storage


def _is_in_its_file(storage: Storage) -> bool:
    """A storage that has grown has moved to memory of its own."""
    return storage in _files and _files[storage].address == storage.address


def is_shared(tensor: Tensor) -> bool:
    return isinstance(tensor._storage_, Storage) and _is_in_its_file(tensor._storage_)


def share(tensor: Tensor) -> None:
    old = up_to_date(tensor)._storage_
    if not isinstance(old, Storage):
        raise RuntimeError("share_memory_(): expected a tensor whose own memory is on the CPU")
    if _is_in_its_file(old):
        return
    descriptor = new_file()
    with open(descriptor, "wb", closefd=False) as file:
        file.write(memoryview(old.memory)[: old.nbytes] or b"\0")  # An empty file cannot be mapped.
    tensor._storage_ = new = _storage_on(descriptor, old.nbytes)
    # A storage cannot be given other memory, so its other holders, if any, are given the other storage.
    left_behind = weakref.ref(old)
    del old
    for holder in gc.get_referrers(left_behind()) if left_behind() else ():
        if isinstance(holder, Tensor | UntypedStorage):
            holder._storage_ = new


def _teach_multiprocessing() -> None:
    def family(kind: type[Tensor]) -> Iterator[type[Tensor]]:
        yield kind
        for child in kind.__subclasses__():
            yield from family(child)

    # Its pickler goes by exact type, and a shared tensor may yet become a parameter.
    subclasses.observers.add(_register)
    for kind in family(Tensor):
        _register(kind)


def _register(kind: type) -> None:
    ForkingPickler.register(kind, _reduce)


def _reduce(tensor: Tensor) -> Any:
    """How `multiprocessing` pickles a tensor: a shared one as its file, and any other as ever."""
    # A class that pickles in its own way knows more than a layout, and the tensors that it hands over come back here.
    if type(tensor).__reduce_ex__ is not Tensor.__reduce_ex__ or not is_shared(tensor):
        return tensor.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    layout = tensor._layout_
    geometry = (layout.shape, layout.strides, layout.dtype)
    state = (tensor._offset_, geometry, tensor._keys_ & keys.LAZY_BITS, tensor.requires_grad)
    return _attach, (type(tensor), _files[tensor._storage_], *state), state_of(tensor, Tensor)


def _attach(
    kind: type[Tensor],
    storage: Storage,
    offset: int,
    geometry: tuple[tuple[int, ...], tuple[int, ...], DType],
    bits: int,
    requires_grad: bool,
) -> Tensor:
    made = make_tensor(storage, offset, strided(*geometry), keys.CPU | bits)
    return leaf_of(made, kind, requires_grad)
