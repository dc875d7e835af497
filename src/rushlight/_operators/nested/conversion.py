"""Between nested tensors and the dense ones that hold their elements."""

from __future__ import annotations

from typing import NamedTuple, NoReturn

import numpy as np

from rushlight._core import dtypes, formats, keys
from rushlight._core.ragged import Integers, Ragged, Sizes, Starts
from rushlight._core.ragged_strides import strides_from
from rushlight._core.shapes import without
from rushlight._core.tensor import array_of
from rushlight._operators import aten
from rushlight._operators.declare import Shape, Tag, Tensor, composite
from rushlight._operators.nested.views import with_shape


class Jagged(NamedTuple):
    """What a batch was made from, where that says more than its layout does."""

    offsets: Integers
    has_lengths: bool
    extent: int  # of the values, along the ragged dimension
    stride: int
    size: Ragged


class JaggedStarts(Starts):
    """The starts of components that leave some of their values unused. Views that keep the starts keep these."""

    __slots__ = ("source",)
    source: Jagged


def integers_of(name: str, role: str, tensor: Tensor, ndim: int) -> Integers:
    if tensor.dtype._category != dtypes.INTEGRAL or tensor.ndim != ndim or tensor.is_nested:
        raise RuntimeError(
            f"{name}(): expected {role} to be a {ndim}-D tensor of integers, "
            f"but got {tensor.dtype} of shape {list(tensor.shape)}"
        )
    if tensor._keys_ & keys.DISPATCHER:  # A wrapper has no memory to read.
        return np.array(tensor.tolist(), np.int64)
    return array_of(tensor.to("cpu", dtypes.int64, copy=True))


def _check_jagged(offsets: Integers, lengths: Integers | None, extent: int) -> Integers:
    """The lengths, given or not."""
    gaps = offsets[1:] - offsets[:-1]
    if lengths is None and len(gaps) and min(offsets.min(), gaps.min()) >= 0 and offsets[-1] <= extent:
        return gaps
    faults = [
        (offsets < 0, "is below zero"),
        (offsets > extent, f"is past the {extent} values"),
        (np.diff(offsets, prepend=0) < 0, "is below the one before it"),
    ]
    for is_faulty, fault in faults:
        if is_faulty.any():
            at = is_faulty.argmax()
            raise RuntimeError(f"nested_tensor_from_jagged(): offsets[{at}] = {offsets[at]} {fault}")
    if not len(offsets) or (lengths is not None and len(lengths) != len(offsets) - 1):
        raise RuntimeError(
            f"nested_tensor_from_jagged(): expected one offset more than there are components, but got {len(offsets)}"
            + ("" if lengths is None else f" for {len(lengths)} lengths")
        )
    if lengths is not None and (is_faulty := (lengths < 0) | (lengths > extent - offsets[:-1])).any():
        at = is_faulty.argmax()
        raise RuntimeError(
            f"nested_tensor_from_jagged(): component {at}, of length {lengths[at]} from offset {offsets[at]}, "
            f"does not lie within the {extent} values"
        )
    return gaps if lengths is None else lengths


def from_jagged(values: Tensor, offsets: Integers, lengths: Integers | None, dim: int, kind: formats.layout) -> Tensor:
    """A view of `values`, whose dimension `dim - 1` becomes the batch and the ragged dimension `dim`."""
    if values.is_nested or not 1 <= dim <= values.ndim:
        raise RuntimeError(
            f"nested_tensor_from_jagged(): expected dense values, and a jagged_dim from 1 to their {values.ndim} "
            f"dimensions, but got shape {list(values.shape)} and {dim}"
        )
    if values._layout_.keys:  # no offsets can cut rows that lie unevenly
        values = values.contiguous()
        values._keys_ |= keys.SNAPSHOT
    extent, stride = values.shape[dim - 1], values.stride(dim - 1)
    size = Ragged.of(_check_jagged(offsets, lengths, extent), kind)
    count = len(offsets) - 1
    if lengths is None and offsets[0] == 0 and offsets[-1] == extent:
        rows = values if dim == 1 else values.movedim(dim - 1, 0)
        batch = with_shape(rows, (count, size, *without(values.shape, dim - 1)))
        return batch if dim == 1 else batch.movedim(1, dim)
    starts = JaggedStarts(offsets[:-1] * stride, kind, id(offsets))
    starts.source = Jagged(offsets, lengths is not None, extent, stride, size)
    shape: Sizes = (count, *values.shape[: dim - 1], size, *values.shape[dim:])
    strides: Sizes = (starts, *values.stride())
    return values.as_strided(shape, strides)


@composite(
    "_nested_view_from_jagged(Tensor(a) self, Tensor offsets, Tensor? dummy=None, Tensor? lengths=None, "
    "int ragged_idx=1, Tensor? min_seqlen=None, Tensor? max_seqlen=None) -> Tensor(a)",
    tags=[Tag.dynamic_output_shape],
    expose="function",
)
def _nested_view_from_jagged(
    self: Tensor, offsets: Tensor, dummy: Tensor | None, lengths: Tensor | None, ragged_idx: int, *hints: Tensor | None
) -> Tensor:
    """A ragged view in which component i is the values from `offsets[i]`, to the next offset or for `lengths[i]`."""
    name = "nested_tensor_from_jagged"
    given = None if lengths is None else integers_of(name, "lengths", lengths, 1)
    return from_jagged(self, integers_of(name, "offsets", offsets, 1), given, ragged_idx, formats.jagged)


def shape_from(sizes: Integers, ragged: Shape | None, kind: formats.layout) -> Sizes:
    """A batch's shape, from a row for each component. By default what differs is ragged, or else dimension 1."""
    differing = (1 + np.flatnonzero((sizes != sizes[:1]).any(0))).tolist()
    ragged = tuple(differing or [1]) if ragged is None else ragged
    for dim in differing:
        if dim not in ragged:
            at = (sizes[:, dim - 1] != sizes[0, dim - 1]).argmax()
            raise RuntimeError(
                f"dimension {dim} is not among ragged_dims={list(ragged)}, but it has size {sizes[0, dim - 1]} in "
                f"component 0 and {sizes[at, dim - 1]} in component {at}"
            )
    columns = enumerate(sizes.T, 1)
    return len(sizes), *(Ragged.of(each, kind) if dim in ragged else int(each.max(initial=0)) for dim, each in columns)


@composite(
    "_nested_view_from_buffer(Tensor(a) self, Tensor nested_size, Tensor nested_strides, Tensor offsets) -> Tensor(a)",
    tags=[Tag.dynamic_output_shape],
    expose="function",
)
def _nested_view_from_buffer(self: Tensor, nested_size: Tensor, nested_strides: Tensor, offsets: Tensor) -> Tensor:
    """A ragged view of a 1-D buffer, from a row of sizes, a row of strides and an offset for each component."""
    name, kind = "_nested_view_from_buffer", formats.strided
    sizes, steps = integers_of(name, "sizes", nested_size, 2), integers_of(name, "strides", nested_strides, 2)
    starts = integers_of(name, "offsets", offsets, 1)
    tables_fit = sizes.shape == steps.shape and len(starts) == len(sizes) and sizes.shape[1] > 0
    if self.ndim != 1 or self._layout_.keys or not tables_fit:
        raise RuntimeError(
            f"{name}(): expected a 1-D buffer, sizes and strides [B, n] and offsets [B], but got shapes "
            f"{list(self.shape)}, {list(sizes.shape)}, {list(steps.shape)} and {list(starts.shape)}"
        )
    reaches = (sizes - 1.0) * steps  # as floats, which cannot wrap
    first, last = starts + np.minimum(reaches, 0).sum(1), starts + np.maximum(reaches, 0).sum(1)
    if (is_faulty := (sizes < 0).any(1) | (sizes.all(1) & ((first < 0) | (last >= len(self))))).any():
        raise RuntimeError(f"{name}(): component {is_faulty.argmax()} does not lie within the {len(self)} elements")
    unit = self.stride(0)
    strides: Sizes = (Starts.of(starts * unit, kind), *strides_from(steps * unit, sizes, kind))
    return self.as_strided(shape_from(sizes, None, kind), strides)


def _needs_nested(name: str) -> NoReturn:
    raise RuntimeError(f"{name}(): expected a nested tensor, but got a dense one")


@composite("values(Tensor(a) self) -> Tensor(a?)", expose="method")
def values(self: Tensor) -> Tensor:
    """A nested tensor's components end to end along their ragged dimension, or with several, their elements in 1-D.

    It is a view where the components lie so. Otherwise it is a copy, which refuses writes.
    Of a sparse tensor that is coalesced, it is a view of the entries' values, through which gradients pass.
    """
    raise RuntimeError("values(): expected a nested or sparse tensor, but got a dense one")


@composite("_nested_get_values(Tensor(a) self) -> Tensor(a?)", expose="function")
def _nested_get_values(self: Tensor) -> Tensor:
    """`values`."""
    return aten.values(self)


@composite("offsets(Tensor self) -> Tensor", expose="method")
def offsets(self: Tensor) -> Tensor:
    """Where each component of a nested tensor starts in its `values`, and where the last ends."""
    _needs_nested("offsets")


@composite("lengths(Tensor self) -> Tensor?", expose="method")
def lengths(self: Tensor) -> Tensor | None:
    """The length of each component of a nested tensor, or None if each reaches to the next offset."""
    _needs_nested("lengths")


@composite("to_padded_tensor(Tensor self, float padding, SymInt[]? output_size=None) -> Tensor", expose="method")
def to_padded_tensor(self: Tensor, padding: float, output_size: Shape | None) -> Tensor:
    """A dense copy of a nested tensor, with each component padded to the largest size or to `output_size`."""
    _needs_nested("to_padded_tensor")
