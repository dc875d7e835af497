"""Indexing ragged batches by tensors, and searching them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.ragged import (
    Integers,
    Ragged,
    RaggedError,
    Sizes,
    first_ragged,
    product_of,
    running_total,
    shapes_agree,
)
from rushlight._core.ragged_layout import positions_within
from rushlight._core.ragged_strides import head_length, picked_from
from rushlight._core.shapes import wrap_dim, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import by_name, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator, ops
from rushlight._operators import aten
from rushlight._operators.nested.conversion import integers_of
from rushlight._operators.nested.views import joined, untied, with_shape
from rushlight._transforms.ragged.components import batches_of_one, refuse_batch_dim
from rushlight._transforms.ragged.elementwise import broadcast_shape, table_on
from rushlight._transforms.ragged.registration import nested_composite, only_rule
from rushlight._transforms.ragged.rows import flat

Indices = Sequence[Tensor | None]


def _packed(self: Tensor, head: int) -> Tensor:
    return with_shape(self, (self.shape[:head].numel(), *self.shape[head:]))


def _checked(indices: Integers, sizes: Any, dim: int, wraps: bool = True, owners: Integers | None = None) -> Integers:
    if (strays := (indices >= sizes) | (indices < -sizes * wraps)).any():
        at = np.unravel_index(strays.argmax(), strays.shape)
        size = np.broadcast_to(sizes, indices.shape)[at]
        where = "" if owners is None else f" in component {owners[at]}"
        raise IndexError(f"index {indices[at]} is out of bounds for dimension {dim} with size {size}{where}")
    return np.where(indices < 0, indices + sizes, indices)


def _components(self: Tensor, picked: Integers) -> tuple[Tensor, Sizes]:
    """Which of the packed rows the picked components hold, and the shape that they make."""
    head = head_length(self.shape)
    counts = product_of(self.shape[1:head], len(self))
    places = running_total(counts)[picked].repeat(counts[picked]) + positions_within(counts[picked])
    return table_on(self.device, places), (len(picked), *picked_from(self.shape[1:], picked))


def _on_rows(self: Tensor, indices: Indices) -> tuple[int, list[Tensor | None], Sizes | None]:
    """The same indexing of the packed rows: the dimensions that they merge, indices, and a ragged result's shape."""
    first, others = indices[0], list(indices[1:])
    if first is None:
        raise RaggedError("the indices stay within each component")
    if any(each.is_nested for each in tensors_in(others)):
        raise RuntimeError("a mask cannot stand beside a ragged index, nor a ragged mask after another index")
    if first.dtype in dtypes.MASK_TYPES and first.ndim > 1:
        if not shapes_agree(self.shape[: first.ndim], first.shape) or head_length(self.shape) > first.ndim:
            raise IndexError(
                f"expected a mask over the batch and every ragged dimension of {list(self.shape)}, "
                f"but got shape {list(first.shape)}"
            )
        return first.ndim, [flat(first), *others], None
    if first.dtype in dtypes.MASK_TYPES:
        if first.shape != self.shape[:1]:
            raise IndexError(f"the shape of the mask {list(first.shape)} does not match the {len(self)} components")
        first = aten.nonzero(first).view(-1)
    head = head_length(self.shape)
    if not others and first.ndim == 1:
        places, shape = _components(self, _checked(integers_of("index", "an index", first, 1), len(self), 0))
        return head, [places], shape
    leading = [each for each in (first, *others[: head - 1]) if each is not None]
    if len(leading) < head or any(each.dtype in dtypes.MASK_TYPES for each in leading):
        raise RuntimeError(
            "an index over dimension 0 of a ragged batch must be a vector that stands alone, or come with an index for "
            "each dimension up to the last ragged one. Index the batch first, and then the rest."
        )
    coordinates = np.broadcast_arrays(*(integers_of("index", "an index", each, each.ndim) for each in leading))
    owners = _checked(coordinates[0], len(self), 0)
    within = np.zeros_like(owners)
    for dim in range(1, head):
        sizes = product_of(self.shape[dim : dim + 1], len(self))[owners]
        within = within * sizes + _checked(coordinates[dim], sizes, dim, owners=owners)
    starts = running_total(product_of(self.shape[1:head], len(self)))
    return head, [table_on(self.device, np.asarray(starts[owners] + within)), *others[head - 1 :]], None


def _as_vectors(self: Tensor, indices: Indices) -> tuple[Indices, Sizes] | None:
    """Integer indices that start at dimension 0, and of which some are ragged: each as one run, and their shape.

    They name places in the whole of `self`, so they would mean something else to a single component.
    """
    given = tensors_in(indices)
    has_mask = any(each.dtype in dtypes.MASK_TYPES for each in given)
    if indices[0] is None or has_mask or not any(each.is_nested for each in given):
        return None
    if self.is_nested and len(indices) == 1:
        raise RuntimeError("a ragged batch cannot be indexed along dimension 0 alone by a ragged index")
    try:
        shape = broadcast_shape([each._layout_ for each in given])
    except RaggedError as error:
        if self.is_nested:
            raise IndexError(f"the indices do not broadcast: {error}") from None
        raise
    return [each if each is None else flat(each.expand(shape)) for each in indices], shape


@nested_composite(ops.aten.index.Tensor)
def index(self: Tensor, indices: Indices) -> Tensor:
    if found := _as_vectors(self, indices):
        picked = aten.index(self, found[0])
        return untied(with_shape(picked, (*found[1], *picked.shape[1:])))
    if not self.is_nested:
        raise RaggedError("a ragged index is a mask, or leaves dimension 0 as it is")
    last = indices[-1]
    dim = len(indices) - 1
    is_lone_vector = last is not None and last.ndim == 1 and all(each is None for each in indices[:-1])
    if dim and is_lone_vector and not isinstance(self.shape[dim], Ragged):
        return self.index_select(dim, aten.arange(self.shape[dim], device=self.device)[last])
    head, places, shape = _on_rows(self, indices)
    picked = aten.index(_packed(self, head), places)
    return picked if shape is None else untied(with_shape(picked, shape))


@nested_composite(ops.aten.index_put_.default)
def index_put_(self: Tensor, indices: Indices, values: Tensor, accumulate: bool) -> Tensor:
    if found := _as_vectors(self, indices):
        rest = [size for dim, size in enumerate(self.shape) if dim >= len(indices) or indices[dim] is None]
        if values.ndim and first_ragged(rest) is None:
            values = _packed(values.expand(*found[1], *rest), len(found[1]))
        return self.index_put_(found[0], values, accumulate)
    if not self.is_nested:
        raise RuntimeError(
            "expected ragged integer indices from dimension 0 on, to write a ragged batch to a dense tensor; "
            "or use values()"
        )
    head, places, shape = _on_rows(self, indices)
    if shape is not None and values.ndim:
        values = _packed(values.expand(shape), head)
    # The rows are a view if they can be, and then the write has arrived already.
    rows = _packed(self, head).index_put_(places, values, accumulate)
    return self if rows._storage_ is self._storage_ else self.copy_(with_shape(rows, self.shape))


@nested_composite(ops.aten.index_put.default)
def index_put(self: Tensor, *others: Any) -> Tensor:
    return self.clone().index_put_(*others)


@nested_composite(ops.aten.index_select.default)
def index_select(self: Tensor, dim: int, index: Tensor) -> Tensor:
    if wrap_dim(dim, self.ndim) or not self.is_nested:
        raise RaggedError("it does not pick components")
    picked = _checked(integers_of("index_select", "the index", aten.atleast_1d(index), 1), len(self), 0, wraps=False)
    places, shape = _components(self, picked)
    return untied(with_shape(_packed(self, head_length(self.shape)).index_select(0, places), shape))


@nested_composite(ops.aten.flip.default)
def flip(self: Tensor, dims: Sequence[int]) -> Tensor:
    for dim in wrap_dims(dims, self.ndim):
        self = aten.slice(self, dim, None, None, -1)
    return self.clone()


@nested_composite(ops.aten.masked_select.default)
def masked_select(self: Tensor, mask: Tensor) -> Tensor:
    return aten.masked_select(*map(flat, aten.broadcast_tensors((self, mask))))


@nested_composite(ops.aten._masked_scatter.default)
def _masked_scatter(self: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """A dense source is read on from one component to the next, as `masked_select` would have written it."""
    if source.is_nested or not self.is_nested:
        raise RaggedError("each component has a source of its own")
    return untied(with_shape(flat(self).masked_scatter(flat(mask.expand(self.shape)), source), self.shape))


@nested_composite(ops.aten.nonzero.default)
def nonzero(self: Tensor) -> Tensor:
    """The first coordinate is the component."""
    places = integers_of("nonzero", "places", aten.nonzero(flat(self)).view(-1), 1)
    starts = running_total(product_of(self.shape[1:], len(self)))
    owners = np.searchsorted(starts, places, "right") - 1
    coordinates, within = [], places - starts[owners]
    for size in reversed(self.shape[1:]):
        within, coordinate = np.divmod(within, product_of((size,), len(self))[owners])
        coordinates.append(coordinate)
    return table_on(self.device, np.column_stack([owners, *reversed(coordinates)]))


def _of_all_elements(operator: Operator, self: Tensor, *others: object) -> Any:
    """For operators that take their input as one run of elements, and give a result of another shape."""
    if not self.is_nested:
        raise RaggedError("the input is dense")
    return dispatch(operator, flat(self), *others)


for _operator in (ops.aten.item.default, ops.aten.histc.default):
    nested_composite(_operator)(functools.partial(_of_all_elements, _operator))


@nested_composite(ops.aten._unique2.default)
def _unique2(self: Tensor, sorted: bool, return_inverse: bool, return_counts: bool) -> tuple[Tensor, ...]:
    values, inverse, counts = aten._unique2(flat(self), sorted, return_inverse, return_counts)
    return values, untied(with_shape(inverse, self.shape)) if return_inverse else inverse, counts


def _distinct_slices(operator: Operator, self: Tensor, *others: object) -> tuple[Tensor, ...]:
    """Each component's own. Their number is ragged, and the inverse and the counts have a row for each component."""
    named = by_name(operator, (self, *others))
    if named["dim"] is None or not (dim := wrap_dim(named["dim"], self.ndim)):
        refuse_batch_dim(operator)
    results = [dispatch(operator, each, *others) for each in batches_of_one(self)]
    values, inverses, counts = zip(*results, strict=True) if results else [[flat(self)], *[[flat(self).long()]] * 2]
    found = Ragged.of([each[0].size(dim) for each in results], self.layout)
    return (
        joined(values, (*self.shape[:dim], found, *self.shape[dim + 1 :])),
        joined(inverses, (len(self), self.shape[dim])) if named["return_inverse"] else inverses[0],
        joined(counts, (len(self), found)) if named["return_counts"] else counts[0],
    )


for _operator in (ops.aten.unique_dim.default, ops.aten.unique_consecutive.default):
    only_rule(_operator)(functools.partial(_distinct_slices, _operator))
