"""The safetensors format, which its own package reads and writes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rushlight._core import dtypes
from rushlight._core.device import device as Device
from rushlight._core.tensor import Tensor, adopt, untracked_alias
from rushlight.serialization._files import Path, replacing
from rushlight.serialization._storages import host_bytes

_NARROW_FLOATS = ("F4", "F6_", "F8_")


def load_file(filename: Path, device: Device | str = "cpu", *, backend: str = "pread") -> dict[str, Tensor]:
    """All the tensors in a file, by name. `backend` is how the package reads it: "pread" or "mmap"."""
    tensors = {}
    with _package().safe_open(filename, framework="numpy", backend=backend) as file:
        for name in file.offset_keys():
            code = file.get_slice(name).get_dtype()
            if code.startswith(_NARROW_FLOATS):
                raise TypeError(f"load_file(): {name!r} has the dtype {code}, which rushlight does not have")
            if code == "BF16":
                dtypes.to_numpy(dtypes.bfloat16)  # the package asks NumPy for it by name
            tensors[name] = adopt(file.get_tensor(name)).to(device)
    return tensors


def save_file(tensors: Mapping[str, Tensor], filename: Path, metadata: dict[str, str] | None = None) -> None:
    """Write tensors by name. The format has no strides and no sharing, so each is written as its own values.

    If saving fails, the file that was there stays whole.
    """
    package = _package()
    if not isinstance(tensors, Mapping):
        raise ValueError(f"save_file(): expected a dict of tensors by name, but got {type(tensors).__name__}")
    specs, buffers = {}, []  # a spec holds only an address, so its buffer must be kept
    for name, tensor in tensors.items():
        if not isinstance(tensor, Tensor) or tensor.is_nested or not tensor._layout_.has_strides:
            raise ValueError(f"save_file(): expected {name!r} to be a dense tensor; rushlight.save takes other things")
        if tensor.is_meta:
            raise NotImplementedError(f"save_file(): {name!r} is on the meta device, and has no data")
        if name == "__metadata__":
            raise ValueError("save_file(): the format keeps the name '__metadata__' for itself")
        buffers.append(data := host_bytes(untracked_alias(tensor)))
        specs[name] = package.TensorSpec(
            dtype=tensor.dtype._name, shape=list(tensor.shape), data_ptr=data.ctypes.data, data_len=data.nbytes
        )
    with replacing(filename) as draft:
        package.serialize_file(specs, draft, metadata)


def _package() -> Any:
    try:
        import safetensors
        from safetensors import TensorSpec  # noqa: F401  (older releases lack it)
    except ImportError as error:
        raise ImportError("rushlight.safetensors needs a package: pip install 'safetensors>=0.8'") from error
    return safetensors
