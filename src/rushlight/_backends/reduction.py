"""The one rule for reductions: which dimensions go, and what shape is left."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np

from rushlight._backends.native import NativeCall
from rushlight._backends.planned import Facts
from rushlight._backends.primitive import Primitive
from rushlight._backends.reference import BLOCK_ELEMENTS, reference_launch, store, widened
from rushlight._backends.schedule import Launch
from rushlight._core import dtypes, strides
from rushlight._core.dtypes import dtype
from rushlight._core.layout import Layout, contiguous
from rushlight._core.shapes import Shape, without, wrap_dims
from rushlight._core.storage import Array
from rushlight._dispatch.injection import call_with, parameters_of
from rushlight._dispatch.table import Function, Operator

# These give indices, after the values if those are wanted.
_FINDING_KERNELS = ("argmax", "argmin")

_MOST_REPEATED_BYTES = 2**24

Dims = int | Sequence[int] | None


def reduced_axes(dim: Dims, ndim: int) -> Shape:
    """The dimensions that `dim` names, in order. None and the empty list name them all."""
    listed = (dim,) if isinstance(dim, int) else dim
    if not listed:
        return tuple(range(ndim))
    axes = tuple(sorted(wrap_dims(listed, ndim)))
    return axes if ndim else ()


def reduces_nothing(operator: Operator, dim: Dims) -> bool:
    """The exception to `reduced_axes`: for an `int[]? dim`, as `any` and `all` have, the empty list names none."""
    return dim == () and any(each.name == "dim" and str(each.type) == "int[]?" for each in operator.schema.arguments)


def reduced_shape(shape: Shape, dim: Dims, keepdim: bool) -> Shape:
    """The shape of each result of an operator tagged `reduction`, unless it `reduces_nothing`."""
    axes = reduced_axes(dim, len(shape))
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape)) if keepdim else without(shape, *axes)


def converted(array: Array, element_type: dtype | None) -> Array:
    """A reference kernel's input as its `dtype` argument would have it."""
    if element_type is None or array.dtype == dtypes.to_numpy(element_type):
        return array
    result = np.empty_like(array, dtypes.to_numpy(element_type))
    store(result, array)
    return widened(result)


class Reduction(Primitive):
    """The reference may ask for `axes`, and need not keep them. A `dtype` argument converts the input first.

    `result_type` takes the input's dtype after that. A result called `indices` is int64.
    """

    def __init__(
        self,
        reference: Function,
        result_type: Callable[[dtype], dtype],
        accepted: Container[dtype],
        has_identity: bool,
        check: Function | None,
        kernel_name: str | Function | None,
    ) -> None:
        self.reference, self.result_type, self.accepted = reference, result_type, accepted
        self.has_identity, self.check, self.kernel_name, self.native = has_identity, check, kernel_name, None

    def reads(self) -> Container[str]:
        return [
            name
            for function in (self.check, self.kernel_name)
            if callable(function)
            for name in parameters_of(function)
        ]

    def result_layouts(self, operator: Operator, facts: Facts) -> Any:
        layout, dim, asked = facts["self"], facts.get("dim"), facts.get("dtype")
        if (asked or layout.dtype) not in self.accepted:
            raise NotImplementedError(f"not implemented for {asked or layout.dtype}")
        facts["axes"] = axes = () if reduces_nothing(operator, dim) else reduced_axes(dim, layout.ndim)
        if self.check:
            call_with(self.check, facts)
        if not self.has_identity and any(layout.shape[axis] == 0 for axis in axes):
            takes_dim = "dim" in facts and (dim not in (None, ()) or isinstance(dim, int | None))
            error = IndexError if takes_dim else RuntimeError
            raise error(f"expected a non-zero size in each reduced dimension, but got shape {list(layout.shape)}")

        result_type = self.result_type(asked or layout.dtype)
        if asked and asked._category < dtypes.FLOATING:
            result_type = asked
        shape = reduced_shape(layout.shape, dim, facts.get("keepdim", False)) if axes else layout.shape
        layouts = [
            contiguous(shape, dtypes.int64 if each.name == "indices" else result_type)
            for each in operator.schema.returns
        ]
        return layouts[0] if len(layouts) == 1 else tuple(layouts)

    def reference_launch(self, operator: Operator, facts: Facts) -> Launch:
        asked, layouts = facts.get("dtype"), facts["result"]

        shape, axes = facts["self"].shape, facts["axes"]
        kept = [dim for dim, size in enumerate(shape) if dim not in axes and size > 1]
        is_one = isinstance(layouts, Layout)

        def reduced(values: Facts, part: Array) -> list[Any]:
            part = widened(part) if asked is facts["self"].dtype else converted(widened(part), asked)
            results = call_with(self.reference, values | {"self": part})
            return [results] if is_one else list(results)

        def run(values: Facts) -> Any:
            array = values["self"]
            # Blocks keep the temporaries small, where a dimension that stays lies outside those that go.
            is_outside = kept and all(abs(array.strides[kept[0]]) > abs(array.strides[axis]) for axis in axes)
            if is_outside and axes and array.size > 4 * BLOCK_ELEMENTS:
                parts = np.array_split(array, min(shape[kept[0]], array.size // (2 * BLOCK_ELEMENTS)), kept[0])
                columns = zip(*(reduced(values, part) for part in parts), strict=True)
                results = [np.concatenate([np.ravel(each) for each in column]) for column in columns]
            else:
                results = reduced(values, array)
            results = [np.reshape(each, (layouts if is_one else layouts[0]).shape) for each in results]
            return results[0] if is_one else results

        return reference_launch(operator, facts, run, widens=False)

    def native_call(self, operator: Operator, facts: Facts) -> NativeCall | None:
        name = call_with(self.kernel_name, facts) if callable(self.kernel_name) else self.kernel_name
        layout, result, axes = facts["self"], facts["result"], facts["axes"]
        results, wide = [result] if isinstance(result, Layout) else list(result), dtypes.arithmetic_type(layout.dtype)
        indices = results.pop() if name in _FINDING_KERNELS else None
        if name is None or any(each.dtype not in (layout.dtype, wide) for each in results):
            return None
        if layout.numel * layout.dtype.itemsize > _MOST_REPEATED_BYTES + layout.high - layout.low:
            return None  # The kernels would need a copy with every repeated element in it.
        if indices and len(axes) > 1 and not layout.is_contiguous:  # An index counts in the order of the dimensions.
            return None
        result = indices or result
        # Walk memory in order where the reduced dimensions lie together in it. Otherwise gather them last.
        order = sorted(range(layout.ndim), key=lambda dim: (layout.shape[dim] != 1, -abs(layout.strides[dim])))
        places = [place for place, dim in enumerate(order) if dim in axes and layout.shape[dim] != 1]
        if places and places[-1] - places[0] >= len(places):
            order.sort(key=lambda dim: dim in axes)
            places = [layout.ndim - 1]
        ordered = layout.permuted(order)
        inner = math.prod(ordered.shape[places[-1] + 1 :]) if places else 1
        shape = (result.numel // (inner or 1), math.prod(layout.shape[axis] for axis in axes), inner)
        kept = contiguous(reduced_shape(layout.shape, axes, keepdim=True), result.dtype).permuted(order)
        if layout.dtype.is_complex and name in ("sum", "mean"):  # The two parts are two more columns.
            call = NativeCall(name, layout.dtype.to_real()).read(
                "self", strides.as_parts(ordered), (*shape[:2], 2 * inner)
            )
            has_rows = ordered.is_contiguous or (
                ordered.strides[-1] == 1 and strides.reshaped(ordered, shape) is not None
            )
            return call.result(strides.as_parts(kept), (2 * result.numel,)) if has_rows else None
        call = NativeCall(name, layout.dtype).read("self", ordered, shape[: 2 if inner == 1 else 3])
        if indices:
            call.result(kept.with_dtype(layout.dtype), (result.numel,), as_=wide) if results else call.absent()
        return call.result(kept, (result.numel,), as_=dtypes.int64 if indices else wide)

    def __str__(self) -> str:
        return f"{self.reference.__module__}.{self.reference.__name__}, a reduction"
