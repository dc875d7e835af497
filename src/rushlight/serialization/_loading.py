"""From a file to the object in it."""

from __future__ import annotations

import contextlib
import io
import mmap as memory_maps
import os
import pickle
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.device import cpu, device, meta
from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor, array_of, make_tensor, share
from rushlight._operators import aten
from rushlight.serialization import _legacy, _names, _safetensors, _zip
from rushlight.serialization._errors import CorruptCheckpointError, quoted
from rushlight.serialization._files import Path, Reader
from rushlight.serialization._restricted import RestrictedUnpickler, Survey
from rushlight.serialization._storages import LoadedStorage, MapLocation, Reference, destination, relocated

_Container = _zip.ZipContainer | _legacy.LegacyContainer


def load(
    f: Path | IO[bytes],
    map_location: MapLocation = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """The object that `save`, here or in PyTorch, wrote to a path or a seekable binary file.

    Tensors return to the devices that they were saved from, unless `map_location` says otherwise: it is a device, a
    dict from one location to another, or a function `(storage, location)` that returns a storage or None.

    With `weights_only`, the default, no code from the file runs: it may hold only tensors, plain values and what
    `add_safe_globals` allows. Turn that off only for a file that you trust. With `mmap`, data is read from disk when
    it is first used, and writes to the tensors do not reach the file.
    """
    is_restricted = _is_restricted(weights_only, pickle_module)
    if not (isinstance(map_location, str | device | Mapping | None) or callable(map_location)):
        raise TypeError(f"load(): expected map_location to be a device, a dict or a function, but got {map_location!r}")
    if mmap and not isinstance(f, str | os.PathLike):
        raise ValueError("load(): f must be a file path in order to use mmap")
    if isinstance(f, str | os.PathLike) and os.fspath(f).endswith(".safetensors"):
        return {name: _relocated_tensor(each, map_location) for name, each in _safetensors.load_file(f).items()}
    options = {"encoding": "utf-8", **pickle_load_args}
    with _opened(f) as (file, container):
        mapping = memory_maps.mmap(file.fileno(), 0, access=memory_maps.ACCESS_COPY) if mmap else None
        storages, pickled = _Storages(container, map_location, mapping), io.BytesIO(container.pickled)
        if is_restricted:
            # Some of the data counts too, as a nested tensor's sizes are there.
            length = len(container.pickled) + container.end // 16
            return RestrictedUnpickler(pickled, length, storages.load, **options).load()
        return _trusting_unpickler(pickle_module or pickle, storages)(pickled, **options).load()


def get_unsafe_globals_in_checkpoint(f: Path | IO[bytes]) -> list[str]:
    """The classes and functions that a checkpoint names and `weights_only` would refuse. Nothing in it is run."""
    with _opened(f) as (_, container):
        survey = Survey(io.BytesIO(container.pickled), len(container.pickled))
        survey.load()
    return list(survey.unknown)


def _relocated_tensor(tensor: Tensor, map_location: MapLocation) -> Tensor:
    storage = relocated(LoadedStorage(tensor.untyped_storage(), tensor.dtype), "cpu", map_location)
    return make_tensor(storage._storage, tensor._offset, tensor._layout, storage._keys)


def _is_restricted(weights_only: bool | None, pickle_module: Any) -> bool:
    def is_set(variable: str) -> bool:
        return os.environ.get(variable, "").lower() in ("1", "y", "yes", "true")

    if is_set("TORCH_FORCE_WEIGHTS_ONLY_LOAD"):
        weights_only = True
    elif weights_only is None:
        weights_only = pickle_module is None and not is_set("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    if weights_only and pickle_module is not None:
        raise RuntimeError("load(): a pickle_module would run code from the file, which weights_only forbids")
    return weights_only


@contextlib.contextmanager
def _opened(f: Path | IO[bytes]) -> Iterator[tuple[IO[bytes], _Container]]:
    with open(f, "rb") if isinstance(f, str | os.PathLike) else contextlib.nullcontext(f) as file:
        if not (hasattr(file, "read") and hasattr(file, "seek")):
            raise AttributeError(f"load(): expected a path or a file that can seek, but got {type(file).__name__}")
        if isinstance(file, io.TextIOBase):
            raise TypeError("load(): the file is open as text; open it with mode 'rb'")
        if hasattr(file, "seekable") and not file.seekable():
            raise io.UnsupportedOperation("load(): the file cannot seek; read it into an io.BytesIO first")
        try:
            container = _container(Reader(file))
            yield file, container
        except CorruptCheckpointError as error:
            name = getattr(file, "name", None)
            error.args = (f"load(): {name if isinstance(name, str) else 'the file'} is cut short or corrupt: {error}",)
            raise
        file.seek(container.end)


def _container(reader: Reader) -> _Container:
    head = reader.read(32)
    reader.seek(reader.start)
    if head.startswith(_zip.MAGIC):
        return _zip.ZipContainer(reader)
    if _legacy.is_start(head):
        return _legacy.LegacyContainer(reader)
    if head[8:10] == b'{"':
        raise CorruptCheckpointError("it looks like a safetensors file, which rushlight.safetensors.load_file reads")
    if head[:1] == pickle.PROTO:
        raise CorruptCheckpointError("it looks like a plain pickle, which pickle.load reads")
    raise CorruptCheckpointError(f"no checkpoint begins with {quoted(head)}" if head else "it is empty")


class _Storages:
    """Brings each storage in once, when the pickle first refers to it, and straight to where it will stay."""

    def __init__(self, container: _Container, map_location: MapLocation, mapping: memory_maps.mmap | None) -> None:
        self._container, self._map_location, self._mapping = container, map_location, mapping
        self._loaded: dict[str, UntypedStorage] = {}

    def load(self, persistent_id: Any) -> Any:
        if _legacy.is_class_source(persistent_id):
            return persistent_id[1]
        reference = Reference.parse(persistent_id)
        key, present = reference.key, self._container.storage_size(reference.key)
        if reference.nbytes != present:
            raise CorruptCheckpointError(f"storage {quoted(key)} has {present} bytes and needs {reference.nbytes}")
        if key not in self._loaded:
            self._loaded[key] = self._place(reference)
        return LoadedStorage(self._loaded[key], reference.dtype)

    def _place(self, reference: Reference) -> UntypedStorage:
        location = reference.location
        if location is None:
            return self._read(reference)
        if not callable(self._map_location) and destination(location, self._map_location).type == meta.type:
            return aten.empty(reference.nbytes, dtype=dtypes.uint8, device=meta).untyped_storage()
        return relocated(self._read(reference), location, self._map_location)

    def _read(self, reference: Reference) -> LoadedStorage:
        position = None if self._mapping is None else self._container.storage_position(reference.key)
        if self._mapping is not None and position is not None:
            data = share(np.frombuffer(self._mapping, np.uint8, reference.nbytes, position))
        else:
            data = aten.empty(reference.nbytes, dtype=dtypes.uint8, device=cpu)
            self._container.read_storage(reference.key, array_of(data).data)
        return LoadedStorage(data.untyped_storage(), reference.dtype)


def _trusting_unpickler(pickle_module: Any, storages: _Storages) -> Any:
    class Unpickler(pickle_module.Unpickler):  # type: ignore[misc]
        def find_class(self, module: str, qualified: str) -> Any:
            name = _names.Name(module, qualified)
            if name.is_torch or name in _names.VOCABULARY:
                return _names.find_ours(module, qualified)
            return super().find_class(module, qualified)

        def persistent_load(self, persistent_id: Any) -> Any:
            return storages.load(persistent_id)

    return Unpickler
