"""Storages on their way to and from a file."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np

from rushlight._api.typed_storage import TypedStorage
from rushlight._core import dtypes
from rushlight._core.device import cpu, device
from rushlight._core.layout import contiguous
from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._operators import aten
from rushlight.serialization._errors import PlacementError, quoted

MapLocation = Callable[[Any, str], Any] | device | str | Mapping[str, Any] | None

# The `map_location` of the running `load`, for the tensors that name their device and have no storage there.
current_map_location: ContextVar[MapLocation] = ContextVar("current_map_location", default=None)


class StorageKind:
    """What a file means by `torch.FloatStorage` and the like: the unit in which a storage is counted."""

    __slots__ = ("dtype",)

    def __init__(self, dtype: dtypes.dtype) -> None:
        self.dtype = dtype


# The unsigned types wider than a byte have no kind, and are counted in bytes.
KINDS = {each: StorageKind(each) for each in dtypes.ALL if each.is_signed or each.itemsize == 1}


class LoadedStorage(TypedStorage):
    """A storage that remembers the dtype that the file gave it, since most tensors there name none of their own."""

    __slots__ = ()

    def __init__(self, storage: UntypedStorage, dtype: dtypes.dtype) -> None:
        super().__init__(dtype=dtype, wrap_storage=storage)

    def to(self, *, device: device | str, non_blocking: bool = False) -> LoadedStorage:
        """The same bytes on a device."""
        return LoadedStorage(as_bytes(self).to(device).untyped_storage(), self.dtype)

    def cpu(self) -> LoadedStorage:
        """The same bytes on the CPU."""
        return self.to(device=cpu)

    def cuda(self, device: Any = None, non_blocking: bool = False) -> LoadedStorage:
        """The same bytes on a CUDA device, which raises, as there is none."""
        return LoadedStorage(as_bytes(self).cuda(device).untyped_storage(), self.dtype)


def as_bytes(storage: UntypedStorage) -> Tensor:
    """The whole of a storage as a tensor, which operators can move between devices."""
    return make_tensor(storage._storage_, 0, contiguous((storage.nbytes(),), dtypes.uint8), storage._keys_)


def host_bytes(tensor: Tensor) -> np.ndarray[Any, np.dtype[np.uint8]]:
    """The values in row-major order. They are copied only if they do not lie so already, on the CPU."""
    return np.ascontiguousarray(tensor.to(cpu).numpy(force=True)).reshape(-1).view(np.uint8)


def default_restore_location(storage: UntypedStorage, location: str) -> UntypedStorage:
    """A storage on the device that `location` names. It is for a `map_location` function to call."""
    return relocated(LoadedStorage(storage, getattr(storage, "dtype", dtypes.uint8)), location, None)


def relocated(on_host: LoadedStorage, location: str, map_location: MapLocation) -> UntypedStorage:
    """The bytes that were saved from `location`, where the user wants them."""
    if not callable(map_location):
        return on_host.to(device=destination(location, map_location))
    placed = map_location(on_host, location)
    if placed is None:
        return relocated(on_host, location, None)
    if not isinstance(placed, UntypedStorage) or placed.nbytes() != on_host.nbytes():
        raise TypeError("load(): expected map_location to give a storage or None, and a storage of the same size")
    return placed


def mapped_device(location: str) -> device:
    """Where the running `load` puts a tensor from `location` that has no storage. A function is shown an empty one."""
    map_location = current_map_location.get()
    try:
        if not callable(map_location):
            return destination(location, map_location)
        empty = LoadedStorage(aten.empty(0, device=cpu).untyped_storage(), dtypes.uint8)
        place: device = relocated(empty, location, map_location).device
    except Exception as error:
        raise PlacementError(str(error)) from error
    return place


def destination(location: str, map_location: device | str | Mapping[str, Any] | None) -> device:
    """The device for what was saved from `location`."""
    wanted = map_location.get(location) if isinstance(map_location, Mapping) else map_location
    try:
        return aten.empty(0, device=location if wanted is None else wanted).device
    except (RuntimeError, AssertionError) as error:
        if wanted is not None:
            raise
        kind = "a CUDA device" if location.startswith("cuda") else "a device"
        raise RuntimeError(
            f"load(): Attempting to deserialize object on {kind}, {quoted(location)}, that is not available here. "
            'Pass map_location="cpu" to load it on the CPU.'
        ) from error
