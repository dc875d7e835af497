"""`__array_ufunc__`: decides whether a call is ours, NumPy's or someone else's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._api.interop import elementwise, folds
from rushlight._api.interop.counterparts import is_comparison
from rushlight._api.interop.fallback import on_arrays
from rushlight._api.interop.operands import as_operands, fits_a_tensor, numpy_dtype
from rushlight._core.tensor import Tensor
from rushlight._dispatch.overrides import is_overridden, override

_SEQUENCES = (list, tuple, range)
_KNOWN = (Tensor, int, float, complex, np.generic, *_SEQUENCES)


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    data = list(inputs)
    index = [data.pop(1)] if method in ("at", "reduceat") else []
    outs = options.get("out", ())
    given = [out for out in outs if out is not None]
    unknown = [each for each in (*data, *given, options.get("where", True)) if not _is_known(each)]
    # pandas would decline a tensor in its turn, so it is given an array.
    if not all(hasattr(type(each), "__pandas_priority__") for each in unknown):
        return NotImplemented
    for name in ("array", "indices"):  # NumPy repeats the inputs that were given by keyword
        options.pop(name, None)
    if is_overridden((*inputs, *options.values())):
        return override(ufunc if method == "__call__" else getattr(ufunc, method), tuple(inputs), options)
    data = [np.asarray(each) if isinstance(each, _SEQUENCES) else each for each in data]
    written = data[:1] if method == "at" else outs
    if "dtype" in options:
        options["dtype"] = numpy_dtype(options["dtype"])
    if not options.pop("subok", True) or unknown or _is_for_numpy(ufunc, method, data, written):
        return on_arrays(getattr(ufunc, method), inputs, options, written)

    if any(map(_is_0d_array, data)) and method == "__call__" and is_comparison(ufunc):
        # `scalar < tensor` hands its scalar over as one of these.
        data = [each[()] if _is_0d_array(each) else each for each in data]
    operands = as_operands(data, given)
    if method == "__call__":
        return elementwise.call(ufunc, *operands, **options)
    if method == "outer":
        return elementwise.outer(ufunc, *operands, **options)
    if outs:
        (options["out"],) = outs
    return getattr(folds, method)(ufunc, operands[0], *index, *operands[1:], **options)


def _is_0d_array(value: object) -> bool:
    return isinstance(value, np.ndarray) and not value.ndim


def _is_known(value: object) -> bool:
    """A subclass of ndarray with ufuncs of its own, such as one with units, is left to answer for itself."""
    return isinstance(value, _KNOWN) or getattr(type(value), "__array_ufunc__", None) is np.ndarray.__array_ufunc__


def _is_for_numpy(ufunc: np.ufunc, method: str, data: Sequence[object], written: Sequence[object]) -> bool:
    """Whether the results belong in arrays, or the call is one that NumPy will refuse in its own words."""
    if written and not any(each is None or isinstance(each, Tensor) for each in written):
        return True
    if not (any(isinstance(each, Tensor) for each in (*data, *written)) and all(map(fits_a_tensor, (*data, *written)))):
        return True
    if method == "outer":
        return ufunc.nin != 2 or ufunc.signature is not None
    return method != "__call__" and not isinstance(data[0], Tensor)
