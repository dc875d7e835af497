"""Runs reference kernels, which are plain functions of ndarrays, on storages."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._backends.planned import Facts, launch_positions, varies
from rushlight._backends.schedule import Launch
from rushlight._core import dtypes
from rushlight._core.errors import name_error
from rushlight._core.layout import Layout
from rushlight._core.storage import Array, Storage, as_array
from rushlight._core.tensor import Tensor, array_of
from rushlight._dispatch.call import map_tensors
from rushlight._dispatch.table import Operator

# What a reference kernel returns for a result: an array, or anything that broadcasts to its shape.
Values = Any

_SMALL_ELEMENTS = 64  # Copying so few is quicker than examining them.


def widened(array: Array) -> Array:
    """Half precision as float32, in which it is calculated. It is rounded again when it is stored."""
    return array.astype(np.float32) if array.itemsize == 2 and array.dtype.kind not in "iu" else array


def store(destination: Array, values: Values) -> None:
    """Write values of any dtype, as PyTorch converts them."""
    values = np.asarray(values)
    if values.dtype.kind == "c" and destination.dtype.kind not in "cb":
        values = values.real
    if destination.dtype.kind in "iu" and destination.itemsize < 8 and values.dtype.kind not in "iub":
        values = values.astype(np.int64)  # A value out of range then wraps, on every processor.
    np.copyto(destination, values, casting="unsafe")


def storage_of(values: Values, layout: Layout) -> Storage:
    """A storage that holds `values` in `layout`, or anything at all for None."""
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
