"""From a file to the object in it."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Mapping
from typing import IO, Any

from rushlight._core.device import device
from rushlight._core.tensor import Tensor, make_tensor
from rushlight.serialization import _safetensors, _trusting
from rushlight.serialization._files import Path
from rushlight.serialization._opening import opened
from rushlight.serialization._options import MAP_SHARED, get_default_mmap_options
from rushlight.serialization._resolving import FileMap, Resolver
from rushlight.serialization._restricted import RestrictedUnpickler, Survey
from rushlight.serialization._storages import LoadedStorage, MapLocation, current_map_location, relocated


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
    it is first used, and writes to the tensors do not reach the file unless `set_default_mmap_options` says so.
    """
    is_restricted = _is_restricted(weights_only, pickle_module)
    if not (isinstance(map_location, str | device | Mapping | None) or callable(map_location)):
        raise TypeError(f"load(): expected map_location to be a device, a dict or a function, but got {map_location!r}")
    if mmap and not isinstance(f, str | os.PathLike):
        raise ValueError("load(): f must be a file path in order to use mmap")
    is_shared = bool(mmap) and get_default_mmap_options() == MAP_SHARED
    if isinstance(f, str | os.PathLike) and os.fspath(f).endswith(".safetensors"):
        if is_shared:
            raise NotImplementedError("load(): rushlight lacks a way to map a safetensors file with MAP_SHARED")
        return {name: _relocated_tensor(each, map_location) for name, each in _safetensors.load_file(f).items()}
    options = {"encoding": "utf-8", **pickle_load_args}
    with opened(f, not is_restricted, "r+b" if is_shared else "rb") as (file, container):
        resolver = Resolver(container, map_location, FileMap(file, is_shared) if mmap else None)
        token = current_map_location.set(map_location)
        try:
            if not is_restricted:
                return _trusting.unpickle(container.pickled, pickle_module or pickle, resolver.resolve, **options)
            # Some of the data counts too, as a nested tensor's sizes are there.
            length = len(container.pickled) + container.end // 16
            return RestrictedUnpickler(io.BytesIO(container.pickled), length, resolver.resolve, **options).load()
        finally:
            current_map_location.reset(token)


def get_unsafe_globals_in_checkpoint(f: Path | IO[bytes]) -> list[str]:
    """The classes and functions that a checkpoint names and `weights_only` would refuse. Nothing in it is run."""
    with opened(f, is_trusted=False) as (_, container):
        survey = Survey(io.BytesIO(container.pickled), len(container.pickled))
        survey.load()
    return list(survey.unknown)


def _relocated_tensor(tensor: Tensor, map_location: MapLocation) -> Tensor:
    storage = relocated(LoadedStorage(tensor.untyped_storage(), tensor.dtype), "cpu", map_location)
    return make_tensor(storage._storage_, tensor._offset_, tensor._layout_, storage._keys_)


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
