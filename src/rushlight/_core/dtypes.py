"""The element types, and the default floating-point one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rushlight._core.caches import clear_tables

# Categories, in the order of promotion.
BOOLEAN, INTEGRAL, FLOATING, COMPLEX = range(4)

ALL: list[dtype] = []
WITHOUT_TENSORS: list[dtype] = []


class dtype:
    """The type of a tensor's elements."""

    __slots__ = ("_category", "_code", "_name", "_numpy", "is_complex", "is_floating_point", "is_signed", "itemsize")
    __module__ = "rushlight"

    if TYPE_CHECKING:
        _numpy: np.dtype[Any]

    def __init__(self, name: str, category: int, itemsize: int, has_tensors: bool = True) -> None:
        self._name, self._category, self.itemsize = name, category, itemsize
        self.is_floating_point, self.is_complex = category == FLOATING, category == COMPLEX
        self.is_signed = category != BOOLEAN and not name.startswith("u")
        self._code = len(ALL) if has_tensors else -1  # the dtype's place in `DType` in native/abi.h
        (ALL if has_tensors else WITHOUT_TENSORS).append(self)

    def to_real(self) -> dtype:
        """The dtype of the real part."""
        return {complex32: float16, complex64: float32, complex128: float64}.get(self, self)

    def to_complex(self) -> dtype:
        """The complex dtype that holds this one."""
        if self._category < FLOATING:
            raise RuntimeError(f"to_complex(): expected a floating-point or complex dtype, but got {self}")
        return complex128 if self.to_real() is float64 else complex64

    def __repr__(self) -> str:
        return f"torch.{self._name}"

    def __reduce__(self) -> str:
        return self._name


bool_ = dtype("bool", BOOLEAN, 1)
uint8 = dtype("uint8", INTEGRAL, 1)
uint16 = dtype("uint16", INTEGRAL, 2)
uint32 = dtype("uint32", INTEGRAL, 4)
uint64 = dtype("uint64", INTEGRAL, 8)
int8 = dtype("int8", INTEGRAL, 1)
int16 = dtype("int16", INTEGRAL, 2)
int32 = dtype("int32", INTEGRAL, 4)
int64 = dtype("int64", INTEGRAL, 8)
float16 = dtype("float16", FLOATING, 2)
bfloat16 = dtype("bfloat16", FLOATING, 2)
float32 = dtype("float32", FLOATING, 4)
float64 = dtype("float64", FLOATING, 8)
complex64 = dtype("complex64", COMPLEX, 8)
complex128 = dtype("complex128", COMPLEX, 16)

# Libraries name these and ask for their limits, but no tensor can have them.
complex32 = dtype("complex32", COMPLEX, 4, has_tensors=False)
float8_e4m3fn = dtype("float8_e4m3fn", FLOATING, 1, has_tensors=False)
float8_e4m3fnuz = dtype("float8_e4m3fnuz", FLOATING, 1, has_tensors=False)
float8_e5m2 = dtype("float8_e5m2", FLOATING, 1, has_tensors=False)
float8_e5m2fnuz = dtype("float8_e5m2fnuz", FLOATING, 1, has_tensors=False)
float8_e8m0fnu = dtype("float8_e8m0fnu", FLOATING, 1, has_tensors=False)
float8_e8m0fnu.is_signed = False

# It only tells `quantize_dynamic` what to make.
qint8 = dtype("qint8", INTEGRAL, 1, has_tensors=False)

HALVES = frozenset({float16, bfloat16})
MASK_TYPES = (bool_, uint8)
OF_PYTHON_TYPE: dict[type, dtype] = {bool: bool_, int: int64, float: float64, complex: complex128}

_BY_NAME = {each._name: each for each in ALL}
_FROM_NUMPY = {np.dtype(each._name): each for each in ALL if each is not bfloat16}
_default = float32


def check_has_tensors(element_type: dtype) -> None:
    if element_type._code < 0:
        substitutes = {
            INTEGRAL: "int8, or quantize_dynamic for a model",
            FLOATING: "bfloat16 or float16",
            COMPLEX: "complex64",
        }
        instead = substitutes[element_type._category]
        raise NotImplementedError(f"there are no tensors of {element_type} in rushlight; use {instead}")


def to_numpy(element_type: dtype) -> np.dtype[Any]:
    try:
        return element_type._numpy
    except AttributeError:
        check_has_tensors(element_type)
        if element_type is bfloat16:
            import ml_dtypes  # noqa: F401  (it teaches NumPy the name, and is slow to import)
        element_type._numpy = np.dtype(element_type._name)
        return element_type._numpy


def from_numpy(numpy_type: np.dtype[Any]) -> dtype:
    found = _FROM_NUMPY.get(numpy_type) or _BY_NAME.get(numpy_type.name)
    if found is None:
        raise TypeError(
            f"can't convert NumPy's {numpy_type} to a tensor; the supported types are {', '.join(_BY_NAME)}"
        )
    return found


def arithmetic_type(element_type: dtype) -> dtype:
    """The dtype that calculations are done in: half precision is only a way to store numbers."""
    return float32 if element_type in HALVES else element_type


def get_default_dtype() -> dtype:
    """The dtype of Python floats, and of new tensors that name no other."""
    return _default


def set_default_dtype(d: dtype, /) -> None:
    """Set the dtype of Python floats, and of new tensors that name no other."""
    global _default
    if not isinstance(d, dtype) or not d.is_floating_point:
        raise TypeError(f"set_default_dtype(): expected a floating-point dtype, but got {d!r}")
    check_has_tensors(d)
    _default = d
    clear_tables()


def of_number(number_type: type) -> dtype:
    """The dtype that a tensor made from Python numbers of this type has."""
    if number_type is float:
        return _default
    return _default.to_complex() if number_type is complex else OF_PYTHON_TYPE[number_type]
