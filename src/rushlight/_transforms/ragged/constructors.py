"""The functions of `rushlight.nested`."""

from __future__ import annotations

import itertools
import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._api.construction import as_tensor
from rushlight._core import dtypes, formats, keys, strides
from rushlight._core.device import device as Device
from rushlight._core.keys import with_keys
from rushlight._core.ragged import Integers, Ragged, each_of, first_ragged, running_total, shapes_agree
from rushlight._core.shapes import wrap_dim
from rushlight._core.tensor import Tensor, checked_tensor
from rushlight._operators import aten
from rushlight._operators.nested.conversion import from_jagged, integers_of, shape_from
from rushlight._operators.nested.views import untied, with_shape
from rushlight._transforms.ragged.construction import checked_layout, checked_ragged_dims, from_components


def nested_tensor(
    tensor_list: Sequence[object],
    *,
    dtype: dtypes.dtype | None = None,
    layout: formats.layout | None = None,
    device: Device | str | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    ragged_dims: int | Sequence[int] | None = None,
) -> Tensor:
    """A new leaf that holds a copy of the components: tensors, arrays or lists, all of one rank.

    `ragged_dims` counts the batch as dimension 0. By default those that differ are ragged, or else dimension 1.
    """
    name = "nested_tensor"
    if not isinstance(tensor_list, list | tuple):
        raise TypeError(f"{name}(): expected a list or tuple of components, but got {type(tensor_list).__name__}")
    if (flat := _joined_lists(tensor_list, dtype, device)) is not None:
        sizes = np.empty((len(tensor_list), flat.ndim), np.int64)
        sizes[:, 0], sizes[:, 1:] = np.fromiter(map(len, tensor_list), np.int64), flat.shape[1:]
        dims = checked_ragged_dims(name, ragged_dims, flat.ndim + 1)
        if dims in (None, (1,)):
            made = with_shape(flat, shape_from(sizes, dims, checked_layout(name, layout)))
            return made.detach().requires_grad_(requires_grad)
    with with_keys(on=keys.NO_GRAD):
        components = [each if isinstance(each, Tensor) else as_tensor(each, dtype, device) for each in tensor_list]
        # An empty list has no dtype to insist on.
        typed = [each for each, given in zip(components, tensor_list, strict=True) if each.numel() or given is each]
        components = [each if each.numel() or not typed else each.to(typed[0].dtype) for each in components]
        made = from_components(name, components, checked_layout(name, layout), ragged_dims, dtype, device)
    return made.detach().requires_grad_(requires_grad)


def _joined_lists(components: Sequence[Any], dtype: dtypes.dtype | None, device: Device | str | None) -> Tensor | None:
    """Python lists end to end, read in one pass. None unless they make one tensor so."""
    if not components or not set(map(type, components)) <= {list, tuple}:
        return None
    try:
        return as_tensor(list(itertools.chain.from_iterable(components)), dtype, device)
    except ValueError:
        return None


def as_nested_tensor(
    ts: Tensor | Sequence[Tensor],
    dtype: dtypes.dtype | None = None,
    device: Device | str | None = None,
    layout: formats.layout | None = None,
    *,
    ragged_dims: int | Sequence[int] | None = None,
) -> Tensor:
    """A nested tensor that keeps the history of its components.

    A list of tensors is copied. A dense tensor is viewed as a batch whose lengths are equal, and a nested one is kept.
    """
    name = "as_nested_tensor"
    kind = checked_layout(name, layout)
    if isinstance(ts, list | tuple) and all(isinstance(each, Tensor) for each in ts):
        return from_components(name, ts, kind, ragged_dims, dtype, device)
    if not isinstance(ts, Tensor):
        raise TypeError(f"{name}(): expected a tensor, or a list or tuple of tensors")
    if ts.ndim < 2:
        raise RuntimeError(f"{name}(): expected a tensor with at least 2 dimensions, but got shape {list(ts.shape)}")
    result, dims = ts.to(device, dtype), checked_ragged_dims(name, ragged_dims, ts.ndim)
    if ts.is_nested and layout not in (None, ts.layout):
        shape: list[Any] = [Ragged.of(size._values, kind) if isinstance(size, Ragged) else size for size in ts.shape]
        result = aten.empty(shape, dtype=result.dtype, device=result.device).copy_(result)
    for dim in dims or (() if ts.is_nested else (1,)):
        if not isinstance(result.shape[dim], Ragged):
            whole: Any = Ragged.of(np.full(len(ts), ts.shape[dim]), result.layout if result.is_nested else kind)
            result = result.narrow(dim, 0, whole)
    return result


def nested_tensor_from_jagged(
    values: Tensor,
    offsets: Tensor | None = None,
    lengths: Tensor | None = None,
    jagged_dim: int | None = None,
    min_seqlen: int | None = None,
    max_seqlen: int | None = None,
) -> Tensor:
    """A view of `values`, in which the components lie along dimension `jagged_dim - 1`, by default the first.

    Component i starts at `offsets[i]`, and reaches to the next offset or for `lengths[i]`. With lengths alone
    the components follow each other. The two hints are not needed.
    """
    name = "nested_tensor_from_jagged"
    checked_tensor(name, values)
    sizes = None if lengths is None else integers_of(name, "lengths", checked_tensor(name, lengths), 1)
    if offsets is not None:
        starts = integers_of(name, "offsets", checked_tensor(name, offsets), 1)
    elif sizes is not None:
        if (sizes < 0).any():
            raise RuntimeError(f"{name}(): component {(sizes < 0).argmax()} has a negative length")
        starts, sizes = running_total(sizes), None
    else:
        raise RuntimeError(f"{name}(): at least one of offsets and lengths is required")
    return from_jagged(values, starts, sizes, 1 if jagged_dim is None else operator.index(jagged_dim), formats.jagged)


def _for_each(role: str, given: int | Tensor, count: int) -> Integers:
    if isinstance(given, numbers.Integral):  # A ragged size is Integral too.
        return each_of(given, count)
    if not isinstance(given, Tensor):
        raise RuntimeError(f"narrow(): expected {role} to be an int or a tensor, but got {type(given).__name__}")
    values = integers_of("narrow", role, aten.atleast_1d(given), 1)
    if len(values) not in (1, count):
        raise RuntimeError(f"narrow(): expected a {role} for each of {count} components, but got {len(values)}")
    return np.broadcast_to(values, count)


def narrow(
    tensor: Tensor, dim: int, start: int | Tensor, length: int | Tensor, layout: formats.layout = formats.strided
) -> Tensor:
    """A ragged view of a dense batch: along `dim`, component i has `length[i]` elements from `start[i]`."""
    kind, dim = checked_layout("narrow", layout), wrap_dim(dim, checked_tensor("narrow", tensor).ndim)
    if dim == 0:
        if not (isinstance(start, int) and isinstance(length, int)):
            raise RuntimeError("narrow(): dimension 0 lists the components, so expected an int start and length")
        return as_nested_tensor(tensor, layout=kind).narrow(0, start, length)
    count, size = len(tensor), tensor.shape[dim]
    starts, lengths = _for_each("start", start, count), _for_each("length", length, count)
    bounds: Any = Ragged.of(starts, kind), Ragged.of(lengths, kind)
    window = tensor.narrow(dim, *bounds)
    rows = (count * size, *tensor.shape[2:]) if dim == 1 and not tensor._layout_.keys else None
    if rows is None or not count or strides.reshaped(tensor._layout_, rows) is None:
        return window
    # The same view, made so that its `values()` are the whole tensor's rows.
    offsets = np.clip(starts, 0, size) + np.arange(count) * size
    return from_jagged(tensor.view(rows), np.append(offsets, offsets[-1] + lengths[-1]), lengths.copy(), 1, kind)


def masked_select(tensor: Tensor, mask: Tensor) -> Tensor:
    """A ragged batch with a component for each row of `tensor`, which holds the elements where `mask` is True.

    Of a ragged batch, each component keeps its rows where a mask [B, length] is True.
    """
    tensor, mask = checked_tensor("masked_select", tensor), checked_tensor("masked_select", mask)
    if tensor.is_nested:
        return _kept_rows(tensor, mask)
    if not 0 < tensor.ndim == mask.ndim:
        raise RuntimeError(
            f"masked_select(): expected a dense tensor and a mask of one rank, but got shapes {list(tensor.shape)} "
            f"and {list(mask.shape)}"
        )
    mask = mask.expand(tensor.shape)
    values = tensor.masked_select(mask)
    lengths = integers_of("masked_select", "counts", mask.sum(-1).reshape(math.prod(tensor.shape[:-1])), 1)
    return untied(from_jagged(values, running_total(lengths), None, 1, formats.jagged))


def _kept_rows(batch: Tensor, mask: Tensor) -> Tensor:
    if (
        mask.dtype is not dtypes.bool_
        or first_ragged(batch.shape[2:]) is not None
        or not shapes_agree(batch.shape[:2], mask.shape)
    ):
        raise RuntimeError(
            f"masked_select(): expected a batch that is ragged in dimension 1 alone, and a bool mask over its first "
            f"two dimensions, but got shapes {list(batch.shape)} and {list(mask.shape)} of {mask.dtype}"
        )
    counts = Ragged.of(integers_of("masked_select", "counts", mask.sum(1), 1), batch.layout)
    return untied(with_shape(batch[mask], (len(batch), counts, *batch.shape[2:])))


def to_padded_tensor(input: Tensor, padding: float, output_size: Sequence[int] | None = None) -> Tensor:
    """A dense copy, with each component padded at its end to the largest size, or to `output_size`."""
    return aten.to_padded_tensor(input, padding, output_size)
