"""What Python values each schema type accepts, and the canonical form that the stages see.

Canonical values are hashable and immutable: lists become tuples, so nothing below can hold on to
a caller's list. Each type has an exact test, cheap enough to write into generated code, and a
lenient conversion for what people also pass: NumPy scalars, 0-d tensors, strings for devices.
"""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes, formats
from rushlight._core.device import device
from rushlight._core.generator import Generator
from rushlight._core.ragged import Ragged, plain
from rushlight._core.shapes import RaggedShape, Size
from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor
from rushlight.schema import Argument, Type

NUMBER_TYPES = frozenset({bool, int, float, complex})
_SEQUENCE_TYPES = frozenset({tuple, list, Size, RaggedShape})

_CLASSES: dict[str, type] = {
    "Tensor": Tensor,
    "int": int,
    "SymInt": int,
    "DeviceIndex": int,
    "float": float,
    "bool": bool,
    "SymBool": bool,
    "str": str,
    "ScalarType": dtypes.dtype,
    "Layout": formats.layout,
    "MemoryFormat": formats.memory_format,
    "Device": device,
    "Generator": Generator,
    "Storage": UntypedStorage,
    "Any": object,
}
_NAMED_DEFAULTS = {
    "Mean": 1,
    "long": dtypes.int64,
    "float": dtypes.float32,
    "strided": formats.strided,
    "contiguous_format": formats.contiguous_format,
}


class Mismatch(Exception):
    """A value is not of the type that an overload wants."""


def is_int_list(type_: Type) -> bool:
    return type_.is_list and _CLASSES.get(type_.base) is int


def default_value(argument: Argument) -> Any:
    assert argument.default is not None
    return convert(_NAMED_DEFAULTS.get(argument.default.text, argument.default.value), argument.type)


def exact_test(type_: Type, name: str, serial: int) -> tuple[str, str, dict[str, object]]:
    """Source that tests the variable `name`, source for its canonical value, and the objects they use."""
    value = name
    wanted = _CLASSES.get(type_.base)
    objects: dict[str, object]
    if type_.is_list:
        value = f"{name}_items"
        items = f"{name}_types{serial}"
        accepted = {*NUMBER_TYPES} if type_.base == "Scalar" else {wanted}
        if type_.has_optional_items:
            accepted.add(type(None))
        objects = {"exact_items": exact_items, items: frozenset(accepted)}
        test = f"({value} := exact_items({name}, {items}, {type_.length or 0})) is not None"
        if type_.is_optional:
            test = f"(({value} := {name}) is None or {test})"
        return test, value, objects
    if type_.base == "Scalar":
        test, objects = f"type({name}) in NUMBER_TYPES", {"NUMBER_TYPES": NUMBER_TYPES}
    elif wanted in (None, object):
        test, objects = str(wanted is object), {}
    elif wanted is Tensor:
        test, objects = f"isinstance({name}, Tensor)", {"Tensor": Tensor}
    else:
        test, objects = f"type({name}) is {wanted.__name__}", {wanted.__name__: wanted}
    return f"({name} is None or {test})" if type_.is_optional else test, value, objects


def exact_items(value: Any, item_types: frozenset[type], length: int) -> tuple[Any, ...] | None:
    if type(value) in _SEQUENCE_TYPES:
        for item in value:
            if type(item) not in item_types and not (Tensor in item_types and isinstance(item, Tensor)):
                return None
        return tuple(value)
    return (value,) * length if length and type(value) in item_types else None


def is_unconverted(given: Any, canonical: Any) -> bool:
    """Whether `given`, of which `convert` made `canonical`, passes the exact test."""
    if type(canonical) is not tuple:
        return type(given) is type(canonical)
    items = given if type(given) in _SEQUENCE_TYPES else [given] * (len(canonical) or 1)
    return len(items) == len(canonical) and all(map(is_unconverted, items, canonical))


def convert(value: object, type_: Type) -> Any:
    """The canonical form of `value`. Raises Mismatch."""
    if value is None and type_.is_optional:
        return None
    wanted = _CLASSES.get(type_.base, ())
    convert_item = _CONVERTERS.get(type_.base) or _CONVERTERS.get(wanted) or _instance_of(wanted)
    if not type_.is_list:
        return convert_item(value)
    if isinstance(value, tuple | list):
        return tuple(None if item is None and type_.has_optional_items else convert_item(item) for item in value)
    if type_.length is None:
        raise Mismatch
    return (convert_item(value),) * type_.length


def to_number(value: object) -> bool | int | float | complex:
    if isinstance(value, Tensor) and value.ndim == 0 and not (value.requires_grad or value.is_meta):
        return to_number(value.item())
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, np.timedelta64):  # NumPy counts a timedelta among the integers, whatever its unit.
        raise Mismatch
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, numbers.Complex):
        return complex(value)
    raise Mismatch


def _to_int(value: Any) -> int:
    if isinstance(value, bool) or (isinstance(value, Tensor) and value.dtype is dtypes.bool_):
        raise Mismatch
    try:
        return operator.index(value)
    except TypeError:
        raise Mismatch from None


def _to_float(value: object) -> float:
    number = to_number(value)
    if isinstance(number, complex):
        raise Mismatch
    return float(number)


def _to_bool(value: object) -> bool:
    return bool(_instance_of((bool, np.bool_))(value))


def _to_dtype(value: object) -> Any:
    return _instance_of(dtypes.dtype)(dtypes.OF_PYTHON_TYPE.get(value) if isinstance(value, type) else value)


def _to_device(value: object) -> device:
    return device(_instance_of((str, device))(value))


def _instance_of(wanted: Any) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, wanted):
            raise Mismatch
        return value

    return check


_CONVERTERS: dict[object, Callable[[Any], Any]] = {
    "Scalar": lambda value: plain(value) if isinstance(value, Ragged) else to_number(value),
    "SymInt": lambda value: plain(value) if isinstance(value, Ragged) else _to_int(value),
    int: _to_int,
    float: _to_float,
    bool: _to_bool,
    str: lambda value: str(_instance_of(str)(value)),
    dtypes.dtype: _to_dtype,
    device: _to_device,
}
