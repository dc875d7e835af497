"""Storages on their way to and from a file."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from rushlight._core import dtypes
from rushlight._core.device import cpu, device
from rushlight._core.layout import contiguous
from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._operators import aten
from rushlight.serialization._errors import CorruptCheckpointError, expect, expect_count, quoted

MapLocation = Callable[[Any, str], Any] | device | str | Mapping[str, Any] | None


class StorageKind:
    """What a file means by `torch.FloatStorage` and the like: the unit in which a storage is counted."""

    __slots__ = ("dtype",)

    def __init__(self, dtype: dtypes.dtype) -> None:
        self.dtype = dtype


# The unsigned types wider than a byte have no kind, and are counted in bytes.
KINDS = {each: StorageKind(each) for each in dtypes.ALL if each.is_signed or each.itemsize == 1}


class Reference(NamedTuple):
    """How the pickle speaks of a storage. One without a location describes a shape, and so stays on the CPU."""

    kind: StorageKind | type[UntypedStorage]
    key: str
    location: str | None
    count: int  # type: ignore[assignment]

    @property
    def dtype(self) -> dtypes.dtype:
        return self.kind.dtype if isinstance(self.kind, StorageKind) else dtypes.uint8

    @property
    def nbytes(self) -> int:
        return self.count * self.dtype.itemsize

    @staticmethod
    def parse(persistent_id: object) -> Reference:
        match persistent_id:
            case (str("storage"), kind, key, location, count) | (str("storage"), kind, key, location, count, None):
                return Reference(
                    kind if kind is UntypedStorage else expect(kind, StorageKind, "a storage's kind"),
                    expect(key, str, "a storage's key"),
                    None if location is None else expect(location, str, "a storage's location"),
                    expect_count(count, "a storage's length"),
                )
        raise CorruptCheckpointError("its pickle refers to something that is not a storage")


class LoadedStorage(UntypedStorage):
    """A storage that remembers the dtype that the file gave it, since most tensors there name none of their own."""

    __slots__ = ("dtype",)

    def __init__(self, storage: UntypedStorage, dtype: dtypes.dtype) -> None:
        super().__init__(storage._storage, storage._keys)
        self.dtype = dtype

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
    return make_tensor(storage._storage, 0, contiguous((storage.nbytes(),), dtypes.uint8), storage._keys)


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
