"""From a pickle's persistent ids to storages in memory."""

from __future__ import annotations

import mmap
from typing import IO, Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.device import cpu, meta
from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor, array_of, share
from rushlight._operators import aten
from rushlight.serialization._errors import CorruptCheckpointError, quoted
from rushlight.serialization._opening import Container
from rushlight.serialization._rebuilding import tensor_v1
from rushlight.serialization._references import ClassSource, Reference, SavedTensor, StorageView
from rushlight.serialization._storages import LoadedStorage, MapLocation, destination, relocated


class FileMap:
    """A whole file in memory. Writes reach the file if the map `is_shared`."""

    def __init__(self, file: IO[bytes], is_shared: bool) -> None:
        self.memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_WRITE if is_shared else mmap.ACCESS_COPY)
        self.is_shared = is_shared


class Resolver:
    """Brings each storage in once, when the pickle first refers to it, and straight to where it will stay."""

    def __init__(self, container: Container, map_location: MapLocation, file_map: FileMap | None) -> None:
        self._container, self._map_location, self._file_map = container, map_location, file_map
        self._storages: dict[str, UntypedStorage] = {}
        self._views: dict[tuple[str, int, int], UntypedStorage] = {}
        self._tensors: dict[int, Tensor] = {}

    def resolve(self, persistent_id: object) -> Any:
        referent = self._container.referent(persistent_id)
        if isinstance(referent, ClassSource):
            return referent.kind
        return self._tensor(referent) if isinstance(referent, SavedTensor) else self._storage(referent)

    def _tensor(self, saved: SavedTensor) -> Tensor:
        if saved.key not in self._tensors:
            self._tensors[saved.key] = tensor_v1(self._storage(saved.storage), saved.offset, saved.shape, saved.strides)
        return self._tensors[saved.key]

    def _storage(self, reference: Reference | StorageView) -> LoadedStorage:
        if isinstance(reference, StorageView):
            return self._view(reference)
        key, present = reference.key, self._container.storage_size(reference.key)
        if reference.nbytes != present:
            raise CorruptCheckpointError(f"storage {quoted(key)} has {present} bytes and needs {reference.nbytes}")
        if key not in self._storages:
            self._storages[key] = self._place(reference)
        return LoadedStorage(self._storages[key], reference.dtype)

    def _view(self, view: StorageView) -> LoadedStorage:
        root = self._storage(view.root)
        start, end = view.offset * root.dtype.itemsize, (view.offset + view.count) * root.dtype.itemsize
        key = (view.root.key, start, end)
        if key not in self._views:
            self._views[key] = _slice(root, start, end)
        return LoadedStorage(self._views[key], root.dtype)

    def _place(self, reference: Reference) -> UntypedStorage:
        location = reference.location
        if location is None:
            return self._read(reference)
        if not callable(self._map_location) and destination(location, self._map_location).type == meta.type:
            return _on_meta(reference.nbytes)
        return relocated(self._read(reference), location, self._map_location)

    def _read(self, reference: Reference) -> LoadedStorage:
        data = self._mapped(reference)
        if data is None:
            data = aten.empty(reference.nbytes, dtype=dtypes.uint8, device=cpu)
            self._container.read_storage(reference, array_of(data).data)
        return LoadedStorage(data.untyped_storage(), reference.dtype)

    def _mapped(self, reference: Reference) -> Tensor | None:
        if self._file_map is None:
            return None
        position = self._container.storage_position(reference.key)
        if position is not None:
            return share(np.frombuffer(self._file_map.memory, np.uint8, reference.nbytes, position))
        if self._file_map.is_shared:
            raise RuntimeError(
                "load(): this file's data cannot be mapped, so writes would not reach it as MAP_SHARED promises; "
                "load it without mmap, and save it again"
            )
        return None


def _on_meta(nbytes: int) -> UntypedStorage:
    return aten.empty(nbytes, dtype=dtypes.uint8, device=meta).untyped_storage()


def _slice(root: UntypedStorage, start: int, end: int) -> UntypedStorage:
    if end - start == root.nbytes():
        return root
    if root.device == meta:
        return _on_meta(end - start)
    if root.device != cpu:
        raise NotImplementedError(
            f'load(): rushlight lacks views of a storage on {root.device}; pass map_location="cpu", and move them later'
        )
    part: UntypedStorage = root.untyped()[start:end]
    return part
