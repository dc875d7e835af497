"""Runs reference kernels, which are plain functions of ndarrays, on storages."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._backends.native import copy_call
from rushlight._backends.planned import Facts, launch_positions, varies
from rushlight._backends.planner import planned
from rushlight._backends.schedule import Launch
from rushlight._core import dtypes, spans
from rushlight._core.errors import name_error
from rushlight._core.layout import Layout, contiguous
from rushlight._core.storage import Array, Storage, as_array
from rushlight._core.tensor import Tensor, array_of
from rushlight._dispatch.call import map_tensors
from rushlight._dispatch.table import Operator

# What a reference kernel returns for a result: an array, or anything that broadcasts to its shape.
Values = Any

_SMALL_ELEMENTS = 64  # Copying so few is quicker than examining them.
_LEAST_TO_CONVERT_NATIVELY = 2**13
BLOCK_ELEMENTS = 2**15


class Filled(NamedTuple):
    """A kernel's result that it has written to a storage of its own, in the result's layout."""

    storage: Storage


def widened(array: Array) -> Array:
    """Half precision as float32, in which it is calculated. It is rounded again when it is stored."""
    if array.itemsize != 2 or array.dtype.kind in "iu":
        return array
    if array.size > BLOCK_ELEMENTS and 0 in array.strides:  # Repeated elements stay repeated.
        distinct = array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]
        return np.broadcast_to(distinct.astype(np.float32), array.shape)
    store(result := np.empty_like(array, np.float32), array)
    return result


@planned
def _conversion(source: Layout, destination: Layout) -> Any:
    schedule = copy_call("source", source, "destination", destination).schedule()
    return schedule and schedule.launch({"source": 0, "destination": 2, "": 4}, lambda *arguments: None)


def _converts_natively(destination: Array, values: Array) -> bool:
    """Between float32 and half precision, where NumPy takes one element at a time."""
    arrays = (values, destination)
    narrow, wide = sorted(arrays, key=lambda each: each.itemsize)
    if narrow.itemsize != 2 or narrow.dtype.kind in "iu" or wide.dtype != np.float32 or not narrow.dtype.isnative:
        return False
    if values.shape != destination.shape or not all(each.flags.c_contiguous and each.flags.aligned for each in arrays):
        return False
    if np.may_share_memory(*arrays):
        return False
    launch = _conversion(*(contiguous((each.size,), dtypes.from_numpy(each.dtype)) for each in arrays))
    if launch:
        launch(Storage.borrow(values), 0, Storage.borrow(destination), 0)
    return bool(launch)


def in_blocks(function: Callable[[Facts], Values], values: Facts, names: Sequence[str], into: Array) -> None:
    """A pointwise function of the arrays with these names, a block at a time, so that its temporaries stay in cache."""
    order = sorted(range(into.ndim), key=lambda dim: -abs(into.strides[dim]))
    result = into.transpose(order)
    whole = {name: np.broadcast_to(values[name], into.shape).transpose(order) for name in names if values[name].ndim}
    widest = max(each.itemsize if each.dtype.kind in "biu" else 8 for each in (result, *whole.values()))
    elements = BLOCK_ELEMENTS * 8 // widest
    dim = next(dim for dim in range(result.ndim) if math.prod(result.shape[dim + 1 :]) <= elements)
    step = elements // math.prod(result.shape[dim + 1 :])
    for outer in np.ndindex(result.shape[:dim]):
        for start in range(0, result.shape[dim], step):
            block = (*outer, slice(start, start + step))
            part = function(values | {name: array[block] for name, array in whole.items()})
            if not np.ndim(part):  # It is the same everywhere, as `isinf` is on integers.
                return store(into, part)
            store(result[block], part)
    return None


def store(destination: Array, values: Values) -> None:
    """Write values of any dtype, as PyTorch converts them."""
    values = np.asarray(values)
    if values.size >= _LEAST_TO_CONVERT_NATIVELY and _converts_natively(destination, values):
        return
    if values.dtype.kind == "c" and destination.dtype.kind not in "cb":
        values = values.real
    if destination.dtype.kind in "iu" and destination.dtype != np.uint64 and values.dtype.kind in "fV":
        # What int64 cannot hold becomes its lowest value, and a narrower type then wraps, on every processor.
        values = widened(values)
        values = np.where(np.abs(values) < 2.0**63, values, -(2.0**63)).astype(np.int64)
    elif destination.dtype.kind in "iu" and destination.itemsize < 8 and values.dtype == object:
        values = values.astype(np.int64)
    np.copyto(destination, values, casting="unsafe")


def storage_of(values: Values, layout: Layout) -> Storage:
    """A storage that holds `values` in `layout`, or anything at all for None."""
    if type(values) is Filled:
        return values.storage
    if layout.numel > _SMALL_ELEMENTS and isinstance(values, np.ndarray) and values.flags.owndata:
        strides = tuple(stride * values.itemsize for stride in layout.strides)
        if (values.dtype, values.shape, values.strides) == (dtypes.to_numpy(layout.dtype), layout.shape, strides):
            return Storage.borrow(values)
    storage = Storage.allocate(layout.high)
    if values is not None and layout.numel:
        store(as_array(storage, 0, layout), values)
    return storage


@np.errstate(all="ignore")
def run_quietly(operator: Operator, function: Callable[..., Any], *arguments: object) -> Any:
    """Call `function` without NumPy's warnings, and with our own errors for its lack of memory."""
    if not operator._traits.only_allocates:
        spans.mark("reference kernel")
    try:
        return function(*arguments)
    except MemoryError:
        raise RuntimeError(f"{operator._name}(): can't allocate memory for a result of this size") from None
    except (RuntimeError, IndexError, ValueError, OverflowError) as error:
        name_error(error, operator._name)
        raise


def reference_launch(
    operator: Operator,
    facts: Facts,
    kernel: Callable[[Facts], Values],
    wrap: Callable[[Storage, int, Layout], Any] | None = None,
    widens: bool = True,
) -> Launch:
    """A launch that gives `kernel` the facts with arrays for layouts, and stores what it returns.

    With `wrap`, tensors are given as it makes them, and lists of tensors as they are.
    """
    positions, layouts = launch_positions(operator), facts["result"]
    inputs = [(each, positions[each.name]) for each in operator.schema.arguments if each.name in positions]

    def run(given: tuple[Any, ...]) -> Any:
        values = dict(facts)
        for argument, position in inputs:
            name, value = argument.name, given[position]
            if varies(argument) or value is None or (wrap and argument.type.is_list):
                values[name] = value
            elif argument.type.is_list:
                values[name] = map_tensors(array_of if argument.type.is_written else _widened_tensor, value)
            elif wrap:
                values[name] = wrap(value, given[position + 1], facts[name])
            else:
                array = as_array(value, given[position + 1], facts[name])
                values[name] = widened(array) if widens and not argument.type.is_written else array
        results = kernel(values)
        if isinstance(layouts, Layout):
            return storage_of(results, layouts)
        return layouts and tuple(storage_of(*pair) for pair in zip(results, layouts, strict=True))

    return lambda *given: run_quietly(operator, run, given)


def _widened_tensor(tensor: Tensor) -> Array:
    return widened(array_of(tensor))
