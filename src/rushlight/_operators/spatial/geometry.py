"""What the spatial operators share: their `rank`, or number of spatial dimensions, and where windows lie."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar, Unpack

from rushlight._backends.native import NativeCall
from rushlight._core import strides
from rushlight._dispatch.table import Function
from rushlight._operators.declare import Layout, Shape, composite, dtype
from rushlight._operators.declare.forms import Options

Body = TypeVar("Body", bound=Function)

# Native kernels multiply a window's measures together, and hold places within a channel in 32 bits.
NATIVE_LIMIT = 2**31


def by_rank(schema: str, ranks: Sequence[int] = (1, 2, 3), **options: Unpack[Options]) -> Callable[[Body], Body]:
    """A composite for each rank, which replaces `#` in the schema and docstring, and is the body's first argument."""

    def declare(body: Body) -> Body:
        for rank in ranks:
            bound = functools.update_wrapper(functools.partial(body, rank), body)
            bound.__doc__ = (body.__doc__ or "").replace("#", str(rank))
            composite(schema.replace("#", str(rank)), **options)(bound)
        return body

    return declare


def per_dim(name: str, rank: int, **lists: Shape) -> list[Shape]:
    """Each list with an item for each spatial dimension. A single item serves them all."""
    for argument, values in lists.items():
        if len(values) not in (1, rank):
            raise RuntimeError(f"{name}(): expected {argument} to be one int or {rank}, but got {list(values)}")
    return [values * rank if len(values) == 1 else values for values in lists.values()]


def check_at_least(least: int, **lists: Shape) -> None:
    for argument, values in lists.items():
        if min(values, default=least) < least:
            raise RuntimeError(f"expected {argument} of at least {least}, but got {list(values)}")


def check_image(name: str, shape: Shape, rank: int, filled: int) -> None:
    """An image has channels, space, and perhaps a batch. Its last `filled` dimensions may not be empty."""
    if len(shape) not in (rank + 1, rank + 2):
        raise RuntimeError(
            f"{name}(): expected a {rank + 1}D (unbatched) or {rank + 2}D (batched) input, but got shape {list(shape)}"
        )
    if 0 in shape[len(shape) - filled :]:
        raise RuntimeError(f"{name}(): expected non-zero sizes in the last {filled} dimensions, but got {list(shape)}")


def resized(image: Layout, sizes: Sequence[int], element_type: dtype | None = None) -> Layout:
    """The layout of a result with these spatial sizes. It is channels-last if `image` is a batch that is."""
    memory_format = strides.suggested_format(image) if image.ndim == len(sizes) + 2 else None
    return strides.in_format((*image.shape[: -len(sizes)], *sizes), memory_format, element_type or image.dtype)


class Axis(NamedTuple):
    """Windows along one dimension. Tap `t` of window `w` is the element `w * stride + t * dilation - padding`."""

    size: int
    kernel: int
    stride: int
    padding: int
    dilation: int
    windows: int

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def runs(self) -> Iterator[tuple[int | slice, int | slice, slice]]:
        """All that is not padding, as `(taps, windows, elements)`. No run has an element twice.

        A run is one tap of many windows, or many taps of one window, whichever makes fewer.
        """
        if self.kernel <= self.windows:
            for tap in range(self.kernel):
                if found := self._inside(tap * self.dilation - self.padding, self.stride, self.windows):
                    yield tap, found[0], found[1]
        else:
            for window in range(self.windows):
                if found := self._inside(window * self.stride - self.padding, self.dilation, self.kernel):
                    yield found[0], window, found[1]

    def _inside(self, start: int, step: int, length: int) -> tuple[slice, slice] | None:
        """Which terms of a progression are elements, and which elements they are."""
        first, stop = max(0, -(start // step)), min(length, -((start - self.size) // step))
        if first >= stop:
            return None
        return slice(first, stop), slice(start + first * step, start + (stop - 1) * step + 1, step)

    def part(self, windows: slice) -> tuple[slice, Axis]:
        """The elements that some of the windows reach, and those windows as an axis over only these elements."""
        start, count = windows.start * self.stride - self.padding, windows.stop - windows.start
        low, high = (min(max(end, 0), self.size) for end in (start, start + (count - 1) * self.stride + self.span))
        return slice(low, high), self._replace(size=high - low, padding=low - start, windows=count)


def axes_of(*columns: Sequence[int]) -> list[Axis]:
    """Axes from a list for each of their fields."""
    return [Axis(*fields) for fields in zip(*columns, strict=True)]


def fit_windows(
    sizes: Shape, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil_mode: bool = False
) -> list[Axis]:
    """As many windows as fit the padded input. With `ceil_mode` the last may overhang, if it starts in the input."""
    check_at_least(1, kernel_size=kernel_size, stride=stride, dilation=dilation)
    check_at_least(0, padding=padding)
    axes = []
    for axis in axes_of(sizes, kernel_size, stride, padding, dilation, [0] * len(sizes)):
        last = (axis.size + 2 * axis.padding - axis.span + ceil_mode * (axis.stride - 1)) // axis.stride
        last -= ceil_mode and last * axis.stride >= axis.size + axis.padding
        if last < 0:
            raise RuntimeError(
                f"expected an input no smaller than the kernel, but got size {list(sizes)} with padding "
                f"{list(padding)} for kernel_size {list(kernel_size)} with dilation {list(dilation)}"
            )
        axes.append(axis._replace(windows=last + 1))
    return axes


def window_counts(axes: Sequence[Axis]) -> Shape:
    return tuple(axis.windows for axis in axes)


def native_windows(kernel: str, element_type: dtype, *constants: int, lists: Sequence[Shape]) -> NativeCall:
    """A call whose last constants are `lists`: the kernel's size, stride, padding and dilation, over three axes."""
    axes = [(1, 1, 0, 1)] * (3 - len(lists[0])) + list(zip(*lists, strict=True))
    numbers = [*constants, *itertools.chain(*axes)]
    is_sound = len(axes) == 3 and all(min(size, stride, dilation) > 0 for size, stride, _, dilation in axes)
    return NativeCall(kernel if is_sound and max(map(abs, numbers)) < NATIVE_LIMIT else "", element_type, *numbers)


def as_volumes(shape: Shape, rank: int) -> Shape:
    """The shape of an image or a batch as native kernels take it: a batch, channels, and three dimensions of space."""
    return (*[1] * (rank + 2 - len(shape)), *shape[:-rank], *[1] * (3 - rank), *shape[-rank:])


def along(dim: int, index: object) -> tuple[Any, ...]:
    """An index into one dimension, which is counted from the end."""
    return (..., index, *[slice(None)] * (-1 - dim))
