"""The functions that a checkpoint calls for the tensors of devices that have no storages, such as XLA.

PyTorch saves a copy from the CPU, as a tensor or formerly as a NumPy array, with the name of the device. As in
`_rebuilding`, no signature may change, and every argument may be hostile.
"""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._core.device import device
from rushlight._core.tensor import Tensor, adopt, untracked_alias
from rushlight.serialization._errors import expect
from rushlight.serialization._storages import mapped_device


def from_cpu_tensor(data: object, dtype: object, place: object, requires_grad: object) -> Tensor:
    location = str(place) if isinstance(place, device) else expect(place, str, "a tensor's device")
    moved = _plain(data).to(mapped_device(location), expect(dtype, dtypes.dtype, "a tensor's dtype"))
    return moved.requires_grad_(expect(requires_grad, bool, "requires_grad"))


def from_array(data: object, dtype: object, place: object, requires_grad: object) -> Tensor:
    array = np.array(expect(data, np.ndarray, "a tensor's data"))  # an unpickled array may be read-only
    return from_cpu_tensor(adopt(array), dtype, place, requires_grad)


def most_bytes_copied(function: object, arguments: tuple[object, ...]) -> int:
    """What a call may cost if it is of one of these functions, which alone among the format's convert their data."""
    match arguments:
        case (data, dtypes.dtype(itemsize=itemsize), *_) if function is from_cpu_tensor:
            return _plain(data).numel() * itemsize
        case (np.ndarray() as array, dtypes.dtype(itemsize=itemsize), *_) if function is from_array:
            return array.nbytes + array.size * itemsize
    return 0


def _plain(data: object) -> Tensor:
    """The tensor without the attributes that the file gave it, which could hide its methods."""
    return untracked_alias(expect(data, Tensor, "a tensor's data"))
