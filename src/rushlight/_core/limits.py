"""The range of each dtype, and the check that a Python number lies within it."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core import dtypes

Number = bool | int | float | complex

# Bits of mantissa, whole decimal digits, the exponent of the smallest normal number, and the largest number.
_FLOAT_FORMATS = {
    dtypes.float8_e4m3fn: (3, 0, -6, 448.0),
    dtypes.float8_e4m3fnuz: (3, 0, -7, 240.0),
    dtypes.float8_e5m2: (2, 0, -14, 57344.0),
    dtypes.float8_e5m2fnuz: (2, 0, -15, 57344.0),
    dtypes.float8_e8m0fnu: (0, 0, -127, 2.0**127),
    dtypes.float16: (10, 3, -14, (2 - 2.0**-10) * 2.0**15),
    dtypes.bfloat16: (7, 2, -126, (2 - 2.0**-7) * 2.0**127),
    dtypes.float32: (23, 6, -126, (2 - 2.0**-23) * 2.0**127),
    dtypes.float64: (52, 15, -1022, (2 - 2.0**-52) * 2.0**1023),
}


class _Limits:
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        fields = (f"{name}={value if isinstance(value, str) else f'{value:g}'}" for name, value in self._shown())
        return f"{type(self).__name__}({', '.join(fields)})"

    def _shown(self) -> list[tuple[str, Any]]:
        return [(name, value) for name, value in vars(self).items() if name != "bits"]


class finfo(_Limits):
    """The limits of a floating-point dtype, by default of the default one."""

    def __init__(self, type: dtypes.dtype | type | None = None) -> None:
        given = dtypes.OF_PYTHON_TYPE.get(type, type) if type else dtypes.get_default_dtype()  # type: ignore[arg-type]
        if not isinstance(given, dtypes.dtype) or given._category < dtypes.FLOATING:
            raise TypeError(f"finfo(): expected a floating-point dtype, but got {type}; for integers use iinfo")
        real = given.to_real()
        mantissa, digits, least_exponent, largest = _FLOAT_FORMATS[real]
        self.resolution = 10.0**-digits
        self.min = -largest if real.is_signed else 2.0**least_exponent
        self.max, self.eps = largest, 2.0**-mantissa
        self.smallest_normal = self.tiny = 2.0**least_exponent
        self.dtype, self.bits = real._name, 8 * given.itemsize


class iinfo(_Limits):
    """The limits of an integer dtype."""

    def __init__(self, type: dtypes.dtype | type) -> None:
        given = dtypes.OF_PYTHON_TYPE.get(type, type)  # type: ignore[arg-type]
        if not isinstance(given, dtypes.dtype) or given._category != dtypes.INTEGRAL:
            raise TypeError(f"iinfo(): expected an integer dtype, but got {type}; for floating point use finfo")
        bits = 8 * given.itemsize
        self.min: int = -(1 << bits - 1) if given.is_signed else 0
        self.max: int = self.min + (1 << bits) - 1
        self.dtype, self.bits = given._name, bits


_LARGEST = {each: finfo(each).max for each in dtypes.ALL if each._category >= dtypes.FLOATING}
_RANGES = {each: (iinfo(each).min, iinfo(each).max) for each in dtypes.ALL if each._category == dtypes.INTEGRAL}


def check_fits(number: Number, element_type: dtypes.dtype) -> None:
    """Refuse a number that `element_type` cannot hold. Rounding, and negative unsigned integers, pass."""
    if element_type is dtypes.bool_:
        return
    if element_type in _RANGES:
        low, high = _RANGES[element_type]
        fits = (low or (-high if isinstance(number, int) else 0)) <= number.real <= high
    else:
        fits = not any(_LARGEST[element_type] < abs(part) < math.inf for part in (number.real, number.imag))
    if not fits or (number.imag and not element_type.is_complex):
        raise RuntimeError(f"value {number} cannot be converted to type {element_type} without overflow")
