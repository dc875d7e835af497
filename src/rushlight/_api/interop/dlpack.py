"""DLPack, by which array libraries lend each other memory.

NumPy makes and consumes the capsules, so the deleters, which may run on any thread and at exit, are its own.
It does not know bfloat16, which therefore passes it as uint16, with the type code changed in the capsule.
"""

from __future__ import annotations

import ctypes
import enum
from types import SimpleNamespace
from typing import Any

import numpy as np

from rushlight._api.construction import obstacle_to_sharing, tensor
from rushlight._api.conversion import reason_to_copy, values_of
from rushlight._core import dtypes
from rushlight._core.device import device as Device
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, checked_tensor, share


class DLDeviceType(enum.IntEnum):
    """DLPack's codes for kinds of device."""

    __module__ = "rushlight.utils.dlpack"

    kDLCPU = 1
    kDLCUDA = 2
    kDLCUDAHost = 3
    kDLOpenCL = 4
    kDLVulkan = 7
    kDLMetal = 8
    kDLVPI = 9
    kDLROCM = 10
    kDLROCMHost = 11
    kDLExtDev = 12
    kDLCUDAManaged = 13
    kDLOneAPI = 14
    kDLWebGPU = 15
    kDLHexagon = 16
    kDLMAIA = 17


_HOST = (DLDeviceType.kDLCPU, 0)
_VERSION = (1, 0)
_UINT, _BFLOAT = 1, 4  # type codes
_READ_ONLY = 1  # a flag


class _Description(ctypes.Structure):
    """DLPack's `DLTensor`, as far as its dtype. A capsule without a version starts with one."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


class _Versioned(ctypes.Structure):
    """`DLManagedTensorVersioned`."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("description", _Description),
    )


# Prototypes of our own, since the attributes of `ctypes.pythonapi` are shared with every other library.
_is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_IsValid", ctypes.pythonapi))
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def is_capsule(value: object) -> bool:
    return type(value).__name__ == "PyCapsule"


def _open(capsule: object) -> tuple[_Description, int]:
    """What a capsule says of its tensor, in place, and its flags."""
    if is_capsule(capsule) and _is_valid(capsule, b"dltensor"):
        return _Description.from_address(_pointer(capsule, b"dltensor")), 0
    if not (is_capsule(capsule) and _is_valid(capsule, b"dltensor_versioned")):
        got = "a capsule that is used up or of another kind" if is_capsule(capsule) else type(capsule).__name__
        raise RuntimeError(f"from_dlpack(): expected an object with __dlpack__ or a DLPack capsule, but got {got}")
    managed = _Versioned.from_address(_pointer(capsule, b"dltensor_versioned"))
    if managed.version[0] != _VERSION[0]:
        raise BufferError(f"from_dlpack(): expected DLPack {_VERSION[0]}, but got version {managed.version[0]}")
    return managed.description, managed.flags


def device_of(source: Tensor) -> tuple[DLDeviceType, int]:
    if not source.is_cpu:
        raise ValueError(f"DLPack has no code for the device {source.device}; move the tensor with cpu() first")
    return _HOST


def export(
    source: Tensor, stream: Any, max_version: tuple[int, int] | None, dl_device: Any, copy: bool | None
) -> object:
    if not isinstance(stream, int | None):
        raise TypeError(f"__dlpack__(): expected stream to be an int or None, but got {type(stream).__name__}")
    if stream not in (None, -1):
        raise AssertionError(f"__dlpack__(): the CPU has no streams, but got stream={stream}")
    if source.requires_grad:
        raise BufferError("__dlpack__(): the tensor requires grad, which DLPack would lose. Use tensor.detach().")
    if dl_device is not None and tuple(dl_device) != _HOST:
        raise BufferError(f"__dlpack__(): a tensor can be exported only to the CPU, but got dl_device={dl_device}")
    if source.is_meta or not (source.is_cpu or (dl_device and copy is not False)):
        raise BufferError(f"__dlpack__(): the tensor is on {source.device}, whose memory cannot be lent")
    if (source.is_conj() or source.is_neg()) and not copy:
        raise BufferError(
            "__dlpack__(): the tensor's memory does not hold its values. Call resolve_conj() or resolve_neg() first."
        )

    array = values_of(source.cpu())
    is_versioned = max_version is not None and max_version[0] >= 1
    obstacle = reason_to_copy(source) or _obstacle_to_lending(array, is_versioned)
    if obstacle and copy is False:
        raise BufferError(f"__dlpack__(): the tensor has to be copied, because {obstacle}, but got copy=False")
    is_bfloat = source.dtype is dtypes.bfloat16
    lender = array.view(np.uint16) if is_bfloat else array
    capsule = lender.__dlpack__(max_version=max_version, copy=bool(copy or obstacle))
    if is_bfloat:
        _open(capsule)[0].code = _BFLOAT
    return capsule


def _obstacle_to_lending(array: Array, is_versioned: bool) -> str:
    if any(stride < 0 for stride in array.strides):
        return "it has negative strides, which PyTorch cannot take"
    return "" if array.flags.writeable or is_versioned else "it is read-only, which DLPack before 1.0 cannot say"


def to_dlpack(tensor: Tensor) -> object:
    """A DLPack capsule on the tensor's memory, which can be consumed once. The gradient does not follow it."""
    return export(checked_tensor("to_dlpack", tensor).detach(), None, None, None, None)


def from_dlpack(ext_tensor: object, *, device: Device | str | None = None, copy: bool | None = None) -> Tensor:
    """A tensor on the memory of another library's array, or of a DLPack capsule.

    If that memory is read-only, the first write moves the tensor to a copy. `copy=True` always copies, and
    `copy=False` raises where the memory cannot be shared.
    """
    place = Device(device or "cpu")
    if copy is False and place.type != "cpu":
        raise ValueError(f"from_dlpack(): the memory cannot move to {place} with copy=False")
    has_protocol = hasattr(ext_tensor, "__dlpack__")
    array = _consume(_ask(ext_tensor, device is not None, copy) if has_protocol else ext_tensor)
    obstacle = obstacle_to_sharing(array)
    if obstacle and copy is False:
        raise BufferError(f"from_dlpack(): the memory cannot be shared, because {obstacle}, but got copy=False")
    needs_copy = obstacle or (copy and not has_protocol)
    return tensor(array, device=place) if needs_copy else share(array).to(place)


def _ask(producer: Any, to_host: bool, copy: bool | None) -> object:
    try:
        return producer.__dlpack__(max_version=_VERSION, dl_device=_HOST if to_host else None, copy=copy)
    except TypeError:  # The producer is older than these keywords.
        capsule = producer.__dlpack__()
        return to_dlpack(from_dlpack(capsule, copy=True)) if copy else capsule


def _consume(capsule: object) -> Array:
    description, flags = _open(capsule)
    is_bfloat = (description.code, description.bits) == (_BFLOAT, 16)
    if is_bfloat:
        description.code = _UINT
    try:
        owner = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    except (BufferError, RuntimeError) as error:
        if is_bfloat:  # The capsule is unused, and may yet go to someone else.
            description.code = _BFLOAT
        raise BufferError(f"from_dlpack(): expected CPU memory of a dtype that rushlight has. {error}") from None
    # NumPy makes some writable memory read-only, so the flag is read here.
    interface = {**owner.__array_interface__, "data": (owner.ctypes.data, bool(flags & _READ_ONLY))}
    array = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)) if owner.size else owner.copy()
    return array.view(dtypes.to_numpy(dtypes.bfloat16)) if is_bfloat else array
