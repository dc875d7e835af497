"""What the indexing kernels share: checking indices, and combining values at the places that they name."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rushlight._backends.reference import store, widened
from rushlight._core import dtypes
from rushlight._core.limits import check_fits
from rushlight._operators.declare import Array, Layout, Number, Shape

INDEX_TYPES = (dtypes.int64, dtypes.int32)

# An array of positions for each dimension. They broadcast together, and none is negative.
Coordinates = Sequence[Array]

_FEW_INDICES = 32  # Python finds the extremes of so few sooner than NumPy
_DENSE_ENOUGH = 8  # up to so many places for each write, counting is quicker than sorting


class OutOfBoundsError(IndexError, RuntimeError):
    """For the operators that raise either type in PyTorch, depending on the dimension and the strides."""


def check_index_type(
    index: Layout, accepted: Sequence[dtypes.dtype] = INDEX_TYPES, error: type[Exception] = RuntimeError
) -> None:
    if index.dtype not in accepted:
        raise error(f"expected indices of dtype {' or '.join(map(str, accepted))}, but got {index.dtype}")


def check_bounds(index: Array, dim: int, size: int, error: type[Exception], *, wraps: bool = False) -> None:
    """Refuse indices that a dimension of `size` does not have. If it `wraps`, they may count from the end."""
    if not index.size:
        return
    if index.size <= _FEW_INDICES:
        listed = index.ravel().tolist()
        extremes = min(listed), max(listed)
    else:
        extremes = int(index.min()), int(index.max())
    for extreme in extremes:
        if not (-size if wraps else 0) <= extreme < size:
            raise error(f"index {extreme} is out of bounds for dimension {dim} with size {size}")


def as_element(number: Number, like: Array) -> Array:
    """A number in the dtype of `like`, which must be able to hold it."""
    check_fits(number, dtypes.from_numpy(like.dtype))
    element = np.empty((), like.dtype)
    store(element, number)
    return element


def ramp(shape: Shape, axis: int) -> Array:
    """Each position along one axis, ready to broadcast to `shape`."""
    return np.arange(shape[axis]).reshape(shape[axis], *(1,) * (len(shape) - axis - 1))


def coordinates_along(dim: int, index: Array, shape: Shape) -> tuple[Array, ...]:
    """Every position in `shape`, but with `index` for the one along `dim`."""
    return tuple(index if axis == dim else ramp(shape, axis) for axis in range(len(shape)))


def write_into(destination: Array, coordinates: Coordinates, values: Array) -> None:
    """Where coordinates repeat, the last value stays."""
    memory, places = _as_flat(destination, coordinates)
    memory[places.ravel()] = np.broadcast_to(values, places.shape).reshape(-1)


def reduce_into(
    destination: Array, coordinates: Coordinates, values: Array, reduce: str = "sum", include_self: bool = True
) -> None:
    """Combine `values` with the elements at `coordinates`, which may repeat. No other element is visited."""
    if not destination.size:
        return
    memory, places = _as_flat(destination, coordinates)
    values = widened(np.broadcast_to(values, places.shape)).ravel()
    places = places.ravel()
    combine = {"sum": np.add, "mean": np.add, "prod": np.multiply, "amax": np.maximum, "amin": np.minimum}[reduce]
    if not include_self:
        memory[places] = values if combine.identity is None else combine.identity
    if values.dtype == memory.dtype == bool:  # Only one of the two values changes anything.
        deciding = reduce in ("sum", "amax")
        memory[places[values if deciding else ~values]] = deciding
        return
    if reduce != "mean" and values.dtype == memory.dtype:
        combine.at(memory, places, values)
        return
    # Totals are kept apart until they are complete, so that half precision is rounded only once.
    touched, slots, counts = _distinct(places, memory.size)
    totals = widened(memory[touched])
    combine.at(totals, slots, values)
    if reduce == "mean":
        totals = (np.floor_divide if totals.dtype.kind in "iu" else np.divide)(totals, counts + include_self)
    memory[touched] = totals


def _as_flat(array: Array, coordinates: Coordinates) -> tuple[Array, Array]:
    """The memory that an array spans, and the coordinates' places in it: `ufunc.at` is only fast in one dimension."""
    steps = [stride // array.itemsize for stride in array.strides]
    reaches = [(size - 1) * step for size, step in zip(array.shape, steps, strict=True)]
    places = np.asarray(-sum(min(reach, 0) for reach in reaches), np.int64)
    for positions, step in sorted(zip(coordinates, steps, strict=True), key=lambda pair: pair[0].size):
        places = places + positions.astype(np.int64, copy=False) * step
    if array.flags.c_contiguous:
        return array.reshape(-1), places
    rising = array[tuple(slice(None, None, -1 if step < 0 else 1) for step in steps)]
    # `as_strided` cannot describe bfloat16, so it is shown opaque items of the same size.
    items = rising.view(f"V{array.itemsize}")
    spanned = np.lib.stride_tricks.as_strided(items, (sum(map(abs, reaches)) + 1,), (array.itemsize,))
    return spanned.view(array.dtype), places


def _distinct(places: Array, bound: int) -> tuple[Array, Array, Array]:
    """The distinct places, which of them each place is, and how often each occurs."""
    if bound > _DENSE_ENOUGH * places.size:
        return np.unique(places, return_inverse=True, return_counts=True)
    counts = np.bincount(places)
    touched = np.flatnonzero(counts)
    return touched, np.cumsum(counts > 0)[places] - 1, counts[touched]
