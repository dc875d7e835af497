"""`LongTensor` and its kin: the older way to make, convert and test for a tensor of one dtype."""

from __future__ import annotations

from typing import Any

from rushlight._api.construction import from_data_or_sizes
from rushlight._core import dtypes
from rushlight._core.tensor import Tensor

_OLD_NAMES = {
    dtypes.bool_: "Bool",
    dtypes.uint8: "Byte",
    dtypes.int8: "Char",
    dtypes.int16: "Short",
    dtypes.int32: "Int",
    dtypes.int64: "Long",
    dtypes.float16: "Half",
    dtypes.bfloat16: "BFloat16",
    dtypes.float32: "Float",
    dtypes.float64: "Double",
    dtypes.complex64: "ComplexFloat",
    dtypes.complex128: "ComplexDouble",
    dtypes.uint16: "UInt16",
    dtypes.uint32: "UInt32",
    dtypes.uint64: "UInt64",
}


def type_name(dtype: dtypes.dtype, device: str = "cpu") -> str:
    return f"torch.{'' if device == 'cpu' else f'{device}.'}{_OLD_NAMES[dtype]}Tensor"


def dtype_named(given: object, device: str = "cpu") -> dtypes.dtype:
    """The dtype that `Tensor.type` is asked for, by a tensor on a `device` of this type."""
    if isinstance(given, dtypes.dtype | TensorType):
        return given if isinstance(given, dtypes.dtype) else given.dtype
    if given is Tensor or given == "torch.Tensor":
        return dtypes.get_default_dtype()
    for dtype in _OLD_NAMES:
        if given in (type_name(dtype), type_name(dtype, device)):
            return dtype
    kind = ValueError if isinstance(given, str) else TypeError
    raise kind(f"type(): expected a dtype, a tensor type or the name of one, but got {given!r}")


class TensorType(type):
    """Its classes have no instances of their own: they make plain tensors, and claim those of their dtype."""

    dtype: dtypes.dtype

    def __call__(cls, *data_or_sizes: Any, device: Any = None) -> Tensor:
        return from_data_or_sizes(cls.__name__, data_or_sizes, cls.dtype, device or "cpu")

    def __instancecheck__(cls, instance: object) -> bool:
        return (
            isinstance(instance, Tensor) and instance.is_cpu and not instance.is_sparse and instance.dtype is cls.dtype
        )


def _make(dtype: dtypes.dtype) -> TensorType:
    return TensorType(f"{_OLD_NAMES[dtype]}Tensor", (), {"dtype": dtype, "__module__": "rushlight"})


BoolTensor, ByteTensor, CharTensor = _make(dtypes.bool_), _make(dtypes.uint8), _make(dtypes.int8)
ShortTensor, IntTensor, LongTensor = _make(dtypes.int16), _make(dtypes.int32), _make(dtypes.int64)
HalfTensor, BFloat16Tensor = _make(dtypes.float16), _make(dtypes.bfloat16)
FloatTensor, DoubleTensor = _make(dtypes.float32), _make(dtypes.float64)
