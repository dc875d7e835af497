"""Where values fall in a sorted sequence, and whether they are in a set."""

from __future__ import annotations

import bisect
import math

import numpy as np

from rushlight._backends.reference import store, widened
from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.promotion import common_type
from rushlight._core.tensor import wrap_number
from rushlight._operators import aten
from rushlight._operators.declare import (
    CONSTANT,
    REALS,
    Array,
    Layout,
    NativeCall,
    Number,
    Tensor,
    Values,
    composite,
    primitive,
)
from rushlight._operators.indexing.places import check_bounds, check_index_type

_PLACES_IN_INT32 = 2**31 - 1


def _layout_of(operand: Layout | Number) -> Layout:
    return operand if isinstance(operand, Layout) else wrap_number(operand)._layout_


def _comparable(*operands: Array | Number) -> list[Array]:
    """The operands, rounded as a comparison rounds them. NumPy compares integers exactly as they are."""
    common = common_type(
        contiguous(each.shape, dtypes.from_numpy(each.dtype)) if isinstance(each, np.ndarray) else each
        for each in operands
    )
    arrays = [np.asarray(each) for each in operands]
    for place, array in enumerate(arrays):
        if common.is_floating_point and array.dtype != dtypes.to_numpy(common):
            arrays[place] = np.empty(array.shape, dtypes.to_numpy(common))
            store(arrays[place], array)
    return [widened(array) for array in arrays]


def _search_rule(
    sorted_sequence: Layout,
    self: Layout | Number,
    out_int32: bool,
    right: bool,
    side: str | None,
    sorter: Layout | None,
) -> Layout:
    self, shape = _layout_of(self), list(sorted_sequence.shape)
    if side not in (None, "left", "right") or (side == "left" and right):
        raise RuntimeError(f"expected side to be 'left' or 'right' and to agree with right={right}, but got {side!r}")
    if not shape:
        raise RuntimeError("expected a sequence with at least one dimension, but got a 0-d tensor")
    if len(shape) > 1 and list(self.shape[:-1]) != shape[:-1]:
        raise RuntimeError(f"expected a row of values for each of {shape[:-1]} sequences, but got {list(self.shape)}")
    if sorter is not None:
        check_index_type(sorter, [dtypes.int64])
        if list(sorter.shape) != shape:
            raise RuntimeError(f"expected a sorter of the sequence's shape {shape}, but got {list(sorter.shape)}")
    if out_int32 and shape[-1] >= _PLACES_IN_INT32:
        raise RuntimeError(f"the places in a sequence of {shape[-1]} elements do not fit int32")
    if (common := common_type([sorted_sequence, self])) not in REALS:
        raise NotImplementedError(f"not implemented for {common}")
    return contiguous(self.shape, dtypes.int32 if out_int32 else dtypes.int64)


def _bisect(sequences: Array, values: Array, right: bool, sorter: Array | None) -> Array:
    """A binary search for all the values at once, each row of them in its own sequence."""
    length = sequences.shape[-1]
    low, high = np.zeros(values.shape, np.int64), np.full(values.shape, length)
    for _ in range(length.bit_length()):
        middle = (low + high) >> 1
        places = np.minimum(middle, length - 1)
        probes = np.take_along_axis(sequences, places if sorter is None else np.take_along_axis(sorter, places, -1), -1)
        is_before = (probes > values if right else probes >= values) | (low == high)
        low, high = np.where(is_before, low, middle + 1), np.where(is_before, middle, high)
    return low


def _native_search(
    sorted_sequence: Layout, self: Layout | Number, right: bool, side: str | None, sorter: Layout | None, result: Layout
) -> NativeCall | None:
    element_type = sorted_sequence.dtype
    if not isinstance(self, Layout) or self.dtype is not element_type or sorter or element_type is dtypes.uint64:
        return None
    rows = math.prod(sorted_sequence.shape[:-1])
    shape = (rows, self.numel // (rows or 1))
    call = NativeCall(
        "search", element_type if element_type.is_floating_point else dtypes.int64, right or side == "right"
    )
    call.read("sorted_sequence", sorted_sequence, (rows, sorted_sequence.shape[-1])).read("self", self, shape)
    return call.result(result, shape, as_=dtypes.int64)


@primitive(
    "searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool right=False, "
    "str? side=None, Tensor? sorter=None) -> Tensor",
    "searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, bool right=False, "
    "str? side=None, Tensor? sorter=None) -> Tensor",
    rule=_search_rule,
    native=_native_search,
    widens=False,
    derivative=CONSTANT,
    out="Tensor_out",
    expose="function",
)
def searchsorted(
    sorted_sequence: Array, self: Array | Number, right: bool, side: str | None, sorter: Array | None
) -> Values:
    """Where each value would be inserted in its row of `sorted_sequence`: before its equals, or if `right` after.

    A single sequence serves all the values. `sorter` gives the indices that sort a sequence that is not in order.
    """
    right = right or side == "right"
    is_exact = isinstance(self, int) or (isinstance(self, float) and sorted_sequence.dtype.kind not in "biu")
    if is_exact and sorted_sequence.ndim == 1 and sorter is None:  # NumPy would convert the whole sequence.
        value = _comparable(sorted_sequence[:0], self)[1].item()
        is_beyond = (lambda each: each.item() > value) if right else (lambda each: each.item() >= value)
        return bisect.bisect_left(sorted_sequence, True, key=is_beyond)
    sequences, values = _comparable(sorted_sequence, self)
    if sorter is not None:
        check_bounds(sorter, sorter.ndim - 1, sorter.shape[-1], RuntimeError)
    if sequences.ndim > 1:
        return _bisect(sequences, values, right, sorter)
    # A search steps past a NaN in the sequence, where NumPy's stops before it.
    if sorter is not None or np.isnan(sequences[-1:]).any():
        return _bisect(sequences, values.ravel(), right, sorter).reshape(values.shape)
    return sequences.searchsorted(values, "right" if right else "left")


@composite(
    "bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor",
    "bucketize.Scalar(Scalar self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor",
    out="Tensor_out",
    expose="function",
)
def bucketize(self: Tensor, boundaries: Tensor, out_int32: bool, right: bool) -> Tensor:
    """The bucket that each value falls in. A value on a boundary goes below it, or if `right` above."""
    if boundaries.ndim != 1:
        raise RuntimeError(f"bucketize(): expected a vector of boundaries, but got shape {list(boundaries.shape)}")
    return aten.searchsorted(boundaries, self, out_int32=out_int32, right=right)


def _isin_layout(elements: Layout | Number, tests: Layout | Number) -> Layout:
    for operand in map(_layout_of, (elements, tests)):
        if operand.dtype not in REALS:
            raise RuntimeError(f"expected integers or real floating-point numbers, but got {operand.dtype}")
    return contiguous(_layout_of(elements).shape, dtypes.bool_)


@primitive(
    "isin.Tensor_Tensor(Tensor elements, Tensor test_elements, *, bool assume_unique=False, bool invert=False) "
    "-> Tensor",
    rule=lambda elements, test_elements: _isin_layout(elements, test_elements),
    widens=False,
    derivative=CONSTANT,
    out=True,
    leading="elements",
)
def isin(elements: Array | Number, test_elements: Array | Number, invert: bool) -> Values:
    """Whether each of `elements` is among `test_elements`, or with `invert` is not. NaN never is."""
    elements, test_elements = _comparable(elements, test_elements)
    # Against a few values NumPy's default builds a table, where "sort" only compares with each.
    return np.isin(elements, test_elements, invert=invert, kind="sort" if np.size(test_elements) < 10 else None)


@primitive(
    "isin.Tensor_Scalar(Tensor elements, Scalar test_element, *, bool assume_unique=False, "
    "bool invert=False) -> Tensor",
    rule=lambda elements, test_element: _isin_layout(elements, test_element),
    widens=False,
    derivative=CONSTANT,
    out=True,
    leading="elements",
)
def isin_number(elements: Array, test_element: Number, invert: bool) -> Values:
    """Whether each of `elements` is `test_element`."""
    return isin(elements, test_element, invert)


@primitive(
    "isin.Scalar_Tensor(Scalar element, Tensor test_elements, *, bool assume_unique=False, "
    "bool invert=False) -> Tensor",
    rule=lambda element, test_elements: _isin_layout(element, test_elements),
    widens=False,
    derivative=CONSTANT,
    out=True,
)
def number_isin(element: Number, test_elements: Array, invert: bool) -> Values:
    """Whether `element` is among `test_elements`."""
    return isin(element, test_elements, invert)
