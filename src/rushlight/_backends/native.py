"""Describes a call to a native kernel, and bends the operands into the form that the kernel wants."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

from rushlight import _native
from rushlight._backends.planned import Launch
from rushlight._core import dtypes, strides
from rushlight._core.dtypes import dtype
from rushlight._core.layout import Layout, contiguous, strided
from rushlight._core.shapes import Shape

# How much of an operand the kernel needs contiguous.
Packing = Literal["none", "rows", "all"]

_DECLINED = object()


class Operand(NamedTuple):
    role: int
    name: str
    layout: Layout  # as the kernel sees it
    actual: Layout | None = None  # if it must pass through a contiguous copy, as it really lies


class NativeCall:
    """A kernel and its operands, added in the order that the kernel takes them.

    The kernel is `name` at the precision of `element_type`, or just `name` if that is None. An operand
    that is of another dtype, or cannot be seen in the shape asked for, passes through a copy.
    """

    def __init__(self, name: str, element_type: dtype | None, *constants: int) -> None:
        self.dtype = element_type and dtypes.arithmetic_type(element_type)
        self._kernel = _native.kernels().get(f"{name}:{self.dtype._name}" if self.dtype else name)
        self._constants = constants
        self._operands: list[Operand] = []

    def read(
        self,
        name: str,
        layout: Layout | None,
        shape: Shape | None = None,
        packing: Packing = "rows",
        as_: dtype | None = None,
    ) -> Self:
        """The argument `name`, read with `layout`, which starts where it does. None is an absent operand."""
        if layout is None:
            return self.absent()
        return self.add(_bent(_native.READ, name, layout, shape, packing, as_ or self.dtype or layout.dtype))

    def write(self, name: str, layout: Layout, shape: Shape | None = None, packing: Packing = "rows") -> Self:
        return self.add(_bent(_native.WRITE, name, layout, shape, packing, self.dtype or layout.dtype))

    def result(
        self, layout: Layout, shape: Shape | None = None, packing: Packing = "rows", as_: dtype | None = None
    ) -> Self:
        return self.add(_bent(_native.RESULT, "", layout, shape, packing, as_ or self.dtype or layout.dtype))

    def number(self, *names: str) -> Self:
        return self.add(*(Operand(_native.NUMBER, name, contiguous((), dtypes.float64)) for name in names))

    def absent(self) -> Self:
        return self.add(Operand(_native.ABSENT, "", contiguous((), dtypes.uint8)))

    def add(self, *operands: Operand) -> Self:
        self._operands += operands
        return self

    def launch(self, positions: Mapping[str, int], fallback: Launch) -> Launch:
        """The launch, or `fallback` if the kernel cannot take these operands."""
        operands = self._operands
        if self._kernel is None or any(
            not each.layout.numel or each.layout.ndim > _native.runtime.MAX_DIMS for each in operands
        ):
            return fallback
        if any(each.actual and each.role == _native.WRITE for each in operands):
            return fallback
        copied = [each for each in operands if each.actual and each.role == _native.READ]
        places = {id(each): positions[""] + 2 * index for index, each in enumerate(copied)}
        specs = [
            (
                each.role,
                places.get(id(each), positions[each.name]),
                each.layout.dtype._code,
                each.layout.shape,
                each.layout.strides,
            )
            for each in operands
        ]
        if not any(each.actual for each in operands):
            return _native.runtime.make_launch(self._kernel, specs, self._constants, fallback)

        inner = _native.runtime.make_launch(self._kernel, specs, self._constants, lambda *given: _DECLINED)
        before = [(positions[each.name], _copier(each)) for each in copied]
        after = [_copier(each) if each.actual else None for each in operands if each.role == _native.RESULT]
        if any(copy is _native.never_declined for copy in [*(copy for _, copy in before), *after]):
            return fallback

        def through_copies(*given: Any) -> Any:
            extra = [part for place, copy in before for part in (copy(given[place], given[place + 1]), 0)]
            results = inner(*given, *extra)
            if results is _DECLINED:
                return fallback(*given)
            if len(after) == 1:
                return after[0](results, 0) if after[0] else results
            return results and tuple(copy(each, 0) if copy else each for copy, each in zip(after, results, strict=True))

        return through_copies


def _bent(role: int, name: str, layout: Layout, shape: Shape | None, packing: Packing, element_type: dtype) -> Operand:
    shape = layout.shape if shape is None else shape
    seen = layout if shape == layout.shape else strides.reshaped(layout, shape)
    if seen is not None and seen.dtype is element_type:
        has_packed_rows = not shape or shape[-1] == 1 or seen.strides[-1] == 1
        if packing == "none" or (has_packed_rows if packing == "rows" else seen.is_contiguous):
            return Operand(role, name, seen)
    return Operand(role, name, contiguous(shape, element_type), layout)


def _copier(operand: Operand) -> Launch:
    """A launch from an operand's storage and offset to a new storage: into the kernel's form, or out of it."""
    assert operand.actual is not None
    packed = contiguous(operand.actual.shape, operand.layout.dtype)
    source, destination = (packed, operand.actual) if operand.role == _native.RESULT else (operand.actual, packed)
    return copy_call("source", source, "", destination).launch({"source": 0, "": 2}, _native.never_declined)


def elementwise(shape: Shape, operands: Sequence[Operand]) -> list[Operand]:
    """Operands broadcast to `shape`, in the fewest dimensions that walk the last of them in order, but at least two."""
    all_strides = [strides.broadcast_strides(each.layout, shape) for each in operands]
    dims = sorted((dim for dim, size in enumerate(shape) if size != 1), key=lambda dim: abs(all_strides[-1][dim]))
    merged: list[tuple[int, list[int]]] = []  # a size and each operand's stride, innermost first
    for dim in dims:
        steps = [each[dim] for each in all_strides]
        if merged and steps == [step * merged[-1][0] for step in merged[-1][1]]:
            merged[-1] = (merged[-1][0] * shape[dim], merged[-1][1])
        else:
            merged.append((shape[dim], steps))
    # Where a source is transposed, its own innermost dimension comes next, so that tiles serve both.
    for place, (_, steps) in enumerate(merged[2:], 2):
        if any(step == 1 and abs(inner) > 1 for step, inner in zip(steps, merged[0][1], strict=True)):
            merged.insert(1, merged.pop(place))
            break
    merged += [(1, [0] * len(operands))] * (2 - len(merged))
    sizes = tuple(size for size, _ in reversed(merged))
    return [
        each._replace(layout=strided(sizes, tuple(steps[index] for _, steps in reversed(merged)), each.layout.dtype))
        for index, each in enumerate(operands)
    ]


def destination_operand(name: str, layout: Layout) -> Operand:
    """The argument `name` to be written, or for "" a new result."""
    return Operand(_native.WRITE if name else _native.RESULT, name, layout)


def copy_call(source_name: str, source: Layout, destination_name: str, destination: Layout) -> NativeCall:
    """Copy, broadcast and convert one argument into another, or into a new result."""
    if source.dtype is destination.dtype:
        call = NativeCall(f"copy:{source.dtype.itemsize}", None)
    elif source.dtype.is_complex or destination.dtype.is_complex:
        call = NativeCall("", None)
    else:
        # Passing through the type of whichever side is floating rounds only once.
        floating = [each for each in (destination.dtype, source.dtype) if each.is_floating_point]
        call = NativeCall("convert", floating[0] if floating else dtypes.int64)
    operands = [Operand(_native.READ, source_name, source), destination_operand(destination_name, destination)]
    return call.add(*elementwise(destination.shape, operands))


def fill_call(value_name: str, value: object, destination_name: str, destination: Layout) -> NativeCall | None:
    """Fill with a number. Those that may not fit the dtype are left to the reference kernel, which checks."""
    element_type = destination.dtype
    holds_it = element_type in (dtypes.float32, dtypes.float64) or (
        element_type is dtypes.int64 and isinstance(value, int)
    )
    if not holds_it or isinstance(value, complex):
        return None
    operands = [
        Operand(_native.NUMBER, value_name, contiguous((), element_type)),
        destination_operand(destination_name, destination),
    ]
    return NativeCall("convert", element_type).add(*elementwise(destination.shape, operands))
