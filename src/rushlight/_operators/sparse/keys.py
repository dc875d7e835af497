"""Kernels for indices and keys. A result whose length depends on them is as long as it could be, and ends in zeros."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._operators.declare import CONSTANT, INTEGERS, Array, Layout, NativeCall, Values, primitive


def _vectors(*layouts: Layout) -> list[Layout]:
    if any(each.ndim != 1 or each.dtype is not dtypes.int64 for each in layouts):
        raise RuntimeError("expected vectors of int64")
    return [contiguous(each.shape, dtypes.int64) for each in layouts]


def _call(name: str, results: tuple[Layout, ...], **inputs: Layout) -> NativeCall:
    call = NativeCall(name, None)
    for argument, layout in inputs.items():
        call.read(argument, layout)
    for layout in results:
        call.result(layout)
    return call


def _padded(values: Array, length: int) -> Array:
    return np.pad(values, (0, length - len(values)))


def _runs_rule(keys: Layout, order: Layout) -> tuple[Layout, ...]:
    if keys.shape != order.shape:
        raise RuntimeError("expected a source for each key")
    return (_vectors(keys, order)[0],) * 3


@primitive(
    "_key_runs(Tensor keys, Tensor order) -> (Tensor, Tensor, Tensor)",
    rule=_runs_rule,
    native=lambda keys, order, result: _call("key_runs", result, keys=keys, order=order),
    derivative=CONSTANT,
)
def _key_runs(keys: Array, order: Array) -> Values:
    """From the results of a sort: the distinct keys, the first source of each, and each source's place among them."""
    is_first, places = np.diff(keys, prepend=keys[:1] - 1) != 0, np.zeros_like(order)
    places[order] = is_first.cumsum() - 1
    return _padded(keys[is_first], len(keys)), _padded(order[is_first], len(keys)), places


@primitive(
    "_merge_keys(Tensor first, Tensor second) -> (Tensor, Tensor)",
    rule=lambda first, second: (contiguous((first.numel + second.numel,), dtypes.int64), _vectors(first, second)[1]),
    native=lambda first, second, result: _call("merge_keys", result, first=first, second=second),
    derivative=CONSTANT,
)
def _merge_keys(first: Array, second: Array) -> Values:
    """The union of two runs of rising keys, and where each key of the second is in the first: see `places_in`."""
    return _padded(np.union1d(first, second), len(first) + len(second)), places_in(first, second)


def places_in(rising: Array, keys: Array) -> Array:
    """Where each key is among the rising ones, or their number if it is not there."""
    places = np.searchsorted(rising, keys)
    return np.where(rising.take(places, mode="clip") == keys, places, len(rising)) if len(rising) else places


def _same_rule(first: Layout, second: Layout) -> Layout:
    if first.shape != second.shape or first.dtype is not second.dtype or first.dtype not in INTEGERS:
        raise RuntimeError("expected integers of one shape and dtype")
    return contiguous((), dtypes.bool_)


def _native_same(first: Layout, second: Layout, result: Layout) -> NativeCall:
    call, flat = NativeCall("same_bytes", None), (first.numel,)
    return call.read("first", first, flat).read("second", second, flat).result(result)


@primitive(
    "_same_indices(Tensor first, Tensor second) -> Tensor", rule=_same_rule, native=_native_same, derivative=CONSTANT
)
def _same_indices(first: Array, second: Array) -> Values:
    """Whether two tensors of indices are equal, at the speed of the memory."""
    return np.array_equal(first, second)
