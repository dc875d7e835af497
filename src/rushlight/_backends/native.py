"""Describes a call to a native kernel, and coerces the operands into the form that the kernel wants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from rushlight import _native
from rushlight._backends.schedule import Operand, Role, Schedule, Step
from rushlight._core import dtypes, strides
from rushlight._core.dtypes import dtype
from rushlight._core.layout import Layout, contiguous, strided
from rushlight._core.shapes import Shape

# How much of an operand the kernel needs contiguous.
Packing = Literal["none", "rows", "all"]

# As the name of what a kernel writes, it stands for a new result.
RESULT = ""


class _Request(NamedTuple):
    """An operand as it lies, and how the kernel wants it. With no dtype, it wants its own."""

    operand: Operand
    shape: Shape
    packing: Packing
    element_type: dtype | None


class NativeCall:
    """A kernel and its operands, added in the order that the kernel takes them.

    The kernel is `name` for operands of `element_type`, or just `name` if that is None. An operand that is of another
    dtype, or cannot be seen in the shape asked for, passes through a copy. So does half precision, as float32, unless
    the kernel is registered for it. `wide` is the dtype that the kernel calculates in, for operands that must have it.
    """

    def __init__(self, name: str, element_type: dtype | None, *constants: int) -> None:
        self._name, self._element_type, self._constants = name, element_type, constants
        self.wide = element_type and dtypes.arithmetic_type(element_type)
        self._requests: list[_Request] = []
        self._may_copy_back = False

    def read(
        self,
        name: str,
        layout: Layout | None,
        shape: Shape | None = None,
        packing: Packing = "rows",
        as_: dtype | None = None,
        item: int | None = None,
    ) -> Self:
        """The argument `name`, or an `item` of it, read with a layout that starts where it does. None is absent."""
        if layout is None:
            return self.absent()
        operand = Operand(Role.READ, name, layout) if item is None else Operand(Role.ITEM, name, layout, item)
        return self._request(operand, shape, packing, as_)

    def write(self, name: str, layout: Layout, shape: Shape | None = None, packing: Packing = "rows") -> Self:
        return self._request(Operand(Role.WRITE, name, layout), shape, packing, None)

    def update(self, name: str, layout: Layout, shape: Shape | None = None, packing: Packing = "rows") -> Self:
        """As `write`, but the argument may pass through a copy, which is then copied back."""
        self._may_copy_back = True
        return self.write(name, layout, shape, packing)

    def result(
        self, layout: Layout, shape: Shape | None = None, packing: Packing = "rows", as_: dtype | None = None
    ) -> Self:
        return self._request(Operand(Role.WRITE, RESULT, layout), shape, packing, as_)

    def number(self, *names: str, as_: dtype = dtypes.float64) -> Self:
        return self.add(*(Operand(Role.NUMBER, name, contiguous((), as_)) for name in names))

    def absent(self) -> Self:
        return self.add(Operand(Role.ABSENT, 0, contiguous((), dtypes.uint8)))

    def add(self, *operands: Operand) -> Self:
        """Operands that the kernel takes as they are."""
        self._requests += [_Request(each, each.layout.shape, "none", each.layout.dtype) for each in operands]
        return self

    def _request(self, operand: Operand, shape: Shape | None, packing: Packing, element_type: dtype | None) -> Self:
        self._requests.append(
            _Request(operand, operand.layout.shape if shape is None else shape, packing, element_type)
        )
        return self

    def _kernel_type(self) -> dtype | None:
        """Half precision only if nothing would have to be rounded to it on the way in or out."""
        stored = self._element_type
        if stored is None or stored is self.wide or f"{self._name}:{stored._name}" not in _native.kernels():
            return self.wide
        return (
            stored
            if all(each.element_type or each.operand.layout.dtype is stored for each in self._requests)
            else self.wide
        )

    def schedule(self, **produced: NativeCall) -> Schedule | None:
        """The kernel with the copies around it. The operands named in `produced` are those calls' results."""
        written = [each for each in self._requests if each.operand.role is Role.WRITE and each.operand.source != RESULT]
        if not self._may_copy_back and any(_coerced(each, self._kernel_type())[1] for each in written):
            return None
        schedule = Schedule()
        buffers = {name: call._append_to(schedule, {})[0] for name, call in produced.items()}
        schedule.results = self._append_to(schedule, buffers)
        return schedule

    def _append_to(self, schedule: Schedule, buffers: dict[str, Operand]) -> list[Operand]:
        operands, results, copies_out, kernel_type = [], [], [], self._kernel_type()
        for request in self._requests:
            operand, actual = _coerced(request, kernel_type)
            if operand.source in buffers:
                operand = buffers[str(operand.source)]._replace(layout=operand.layout)
            seen = schedule.new_buffer(operand.layout) if actual or operand.source == RESULT else operand
            packed = actual and seen._replace(layout=contiguous(actual.shape, seen.layout.dtype))
            if operand.source == RESULT:
                results.append(schedule.new_buffer(actual) if actual else seen)
                copies_out += [copy_step(packed, results[-1])] if packed else []
            elif actual and packed:
                schedule.steps.append(copy_step(operand._replace(layout=actual), packed))
                copies_out += [copy_step(packed, operand._replace(layout=actual))] if operand.role is Role.WRITE else []
            operands.append(seen)
        kernel = f"{self._name}:{kernel_type._name}" if kernel_type else self._name
        schedule.steps += [Step(kernel, self._constants, tuple(operands)), *copies_out]
        return results


def _coerced(request: _Request, kernel_type: dtype | None) -> tuple[Operand, Layout | None]:
    """The operand as the kernel sees it, and as it really lies if it must pass through a copy."""
    operand, shape, packing, element_type = request
    layout = operand.layout
    element_type = element_type or kernel_type or layout.dtype
    seen = layout if shape == layout.shape else strides.reshaped(layout, shape)
    if seen is not None and seen.dtype is element_type and _is_packed(seen, packing):
        return operand._replace(layout=seen), None
    return operand._replace(layout=contiguous(shape, element_type)), layout


def _is_packed(layout: Layout, packing: Packing) -> bool:
    if packing == "rows":
        return not layout.shape or layout.shape[-1] == 1 or layout.strides[-1] == 1
    return packing == "none" or layout.is_contiguous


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
    """The argument `name` to be written, or a new result."""
    return Operand(Role.WRITE, name, layout)


def copy_step(source: Operand, destination: Operand) -> Step:
    """Copy, broadcast and convert."""
    types = destination.layout.dtype, source.layout.dtype
    if types[0] is types[1]:
        kernel = f"copy:{types[0].itemsize}"
    elif any(each.is_complex for each in types):
        kernel = "convert:complex"  # No library has it.
    else:
        # Passing through the type of whichever side is floating rounds only once.
        through = next((each for each in types if each.is_floating_point), dtypes.int64)
        kernel = f"convert:{dtypes.arithmetic_type(through)._name}"
    return Step(kernel, (), tuple(elementwise(destination.layout.shape, [source, destination])))


def copy_call(source_name: str, source: Layout, destination_name: str, destination: Layout) -> NativeCall:
    """Copy one argument into another, or into a new result."""
    step = copy_step(Operand(Role.READ, source_name, source), destination_operand(destination_name, destination))
    return NativeCall(step.kernel, None).add(*step.operands)


def fill_call(value_name: str, value: object, destination_name: str, destination: Layout) -> NativeCall | None:
    """Fill with a number. Those that may not fit the dtype are left to the reference kernel, which checks."""
    element_type = destination.dtype
    holds_it = element_type.is_floating_point or (element_type is dtypes.int64 and isinstance(value, int))
    if not holds_it or isinstance(value, complex):
        return None
    operands = [
        Operand(Role.NUMBER, value_name, contiguous((), element_type)),
        destination_operand(destination_name, destination),
    ]
    call = NativeCall("copy:2", None) if destination.is_half else NativeCall("convert", element_type)
    return call.add(*elementwise(destination.shape, operands))
