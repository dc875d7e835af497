"""`assert_close`."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rushlight._api.construction import tensor
from rushlight._core import dtypes, keys
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, is_wrapper

# Relative and absolute, by the dtype of the real part. Other dtypes must be equal.
_TOLERANCES = {
    dtypes.float16: (1e-3, 1e-5),
    dtypes.bfloat16: (1.6e-2, 1e-5),
    dtypes.float32: (1.3e-6, 1e-5),
    dtypes.float64: (1e-7, 1e-7),
}


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise AssertionError unless `|actual - expected| <= atol + rtol * |expected|` everywhere.

    Each may be a tensor, an array or a number, or sequences and mappings of those. The default
    tolerances depend on the dtype. `msg` replaces the message, or is a function of it.
    """
    if (rtol is None) != (atol is None):
        raise ValueError("assert_close(): expected both rtol and atol, or neither")
    checks = {
        "shape": True,
        "device": check_device,
        "dtype": check_dtype,
        "layout": check_layout,
        "stride": check_stride,
    }
    try:
        for place, first, second in _pairs(actual, expected, "", allow_subclasses):
            # The sparse gradient of a dense tensor stands for a dense one.
            if (first._keys_ | second._keys_) & keys.MAY_DENSIFY:
                first, second = first.to_dense(), second.to_dense()
            fault = _attribute_fault(first, second, checks) or _value_fault(first, second, rtol, atol, equal_nan)
            if fault:
                raise AssertionError(fault + (f"\n\nThe failure occurred for item {place}" if place else ""))
    except AssertionError as error:
        raise AssertionError(msg(str(error)) if callable(msg) else msg or str(error)) from None


def _pairs(actual: Any, expected: Any, place: str, allow_subclasses: bool) -> Iterator[tuple[str, Tensor, Tensor]]:
    both = (actual, expected)
    if all(isinstance(each, Mapping) for each in both):
        if actual.keys() != expected.keys():
            raise AssertionError(f"The keys of the mappings{place} differ: {list(actual)} != {list(expected)}")
        places = list(expected)
    elif all(isinstance(each, Sequence) and not isinstance(each, str) for each in both):
        if len(actual) != len(expected):
            raise AssertionError(f"The lengths of the sequences{place} differ: {len(actual)} != {len(expected)}")
        places = list(range(len(expected)))
    else:
        if actual is not None or expected is not None:
            yield place, *_as_tensors(actual, expected, allow_subclasses)
        return
    for key in places:
        yield from _pairs(actual[key], expected[key], f"{place}[{key!r}]", allow_subclasses)


def _as_tensors(actual: Any, expected: Any, allow_subclasses: bool) -> tuple[Tensor, Tensor]:
    for kind in (Tensor, np.ndarray, (numbers.Number, np.bool_)):
        if (
            isinstance(actual, kind)
            and isinstance(expected, kind)
            and (allow_subclasses or type(actual) is type(expected))
        ):
            break
    else:
        raise TypeError(f"assert_close(): cannot compare a {type(actual).__name__} with a {type(expected).__name__}")
    if isinstance(actual, Tensor) and isinstance(expected, Tensor):
        return actual, expected
    if isinstance(actual, np.ndarray):
        return tensor(actual), tensor(expected)
    first, second = tensor(np.array([actual, expected]))
    return first, second


def _attribute_fault(actual: Tensor, expected: Tensor, checks: dict[str, bool]) -> str:
    for name in filter(checks.get, checks):
        first, second = (each.stride() if name == "stride" else getattr(each, name) for each in (actual, expected))
        if first != second:
            return f"The values for attribute '{name}' do not match: {first} != {second}."
    return ""


def _comparable(actual: Tensor, expected: Tensor) -> tuple[Tensor, Tensor]:
    """Two sparse tensors are compared where either has an entry."""
    if not actual.sparse_dim() or actual.sparse_dim() != expected.sparse_dim():
        return actual.to_dense(), expected.to_dense()
    either = actual.bool() | expected.bool()
    return actual.sparse_mask(either).values(), expected.sparse_mask(either).values()


def _widest(values: Tensor) -> Array:
    wide = dtypes.complex128 if values.is_complex() else dtypes.float64 if values.is_floating_point() else None
    values = values.detach().to("cpu", wide)
    if is_wrapper(values):  # only its operators can reach its elements
        return np.array(values.tolist()).reshape(values.shape)
    return (values.flatten() if values.is_nested else values).numpy(force=True)


@np.errstate(all="ignore")
def _value_fault(actual: Tensor, expected: Tensor, rtol: float | None, atol: float | None, equal_nan: bool) -> str:
    if actual.is_meta or expected.is_meta:
        return ""
    if rtol is None or atol is None:
        rtol, atol = max(_TOLERANCES.get(each.dtype.to_real(), (0.0, 0.0)) for each in (actual, expected))
    first, second = map(_widest, _comparable(actual.detach(), expected.detach()))
    is_exact = not (rtol or atol) and first.dtype.kind not in "fc"
    differs = first != second if is_exact else ~np.isclose(first, second, rtol, atol, equal_nan)
    if not differs.any():
        return ""
    absolute = np.where(differs, np.abs(first * 1.0 - second * 1.0), -1)
    relative = np.where(differs, absolute / np.abs(second * 1.0), -1)

    def greatest(kind: str, sizes: Array, allowed: float) -> str:
        index = tuple(map(int, np.unravel_index(sizes.argmax(), sizes.shape)))
        return f"Greatest {kind} difference: {sizes[index]} at index {index} (up to {allowed} allowed)"

    return (
        f"Tensor-likes are not {'equal' if is_exact else 'close'}!\n\n"
        f"Mismatched elements: {differs.sum()} / {differs.size} ({differs.mean():.1%})\n"
        f"{greatest('absolute', absolute, atol)}\n{greatest('relative', relative, rtol)}"
    )
