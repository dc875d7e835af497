"""What a storage would hold by now, kept as a value that is replaced and never written."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from rushlight._core import dtypes, formats, keys
from rushlight._core.layout import Layout, contiguous
from rushlight._core.ragged import first_ragged
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator, ops


class Place(NamedTuple):
    """Which elements of its storage a tensor has. Tensors in one place have one value."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: dtypes.dtype
    offset: int

    @staticmethod
    def of(layout: Layout, offset: int) -> Place:
        return Place(layout.shape, layout.strides, layout.dtype, offset)

    @property
    def is_ragged(self) -> bool:
        return first_ragged((*self.shape, *self.strides)) is not None

    def as_strided_arguments(self) -> tuple[Any, ...]:
        return self.shape, self.strides, self.offset // self.dtype.itemsize


class Link(NamedTuple):
    """A view operator with one result, which leads from the place `parent` to another."""

    parent: Place
    operator: Operator
    arguments: tuple[Any, ...]


class Shadow:
    """The value of one place, the root, and how the other places in use derive from it.

    A read applies view operators to the root's value. A write goes back up through their inverses,
    and gives the root a new value. A place with no such path is reached by `as_strided`, after the
    root has been widened to the whole storage. A shadow must not keep its storage alive.
    """

    def __init__(self, layout: Layout, offset: int, is_input: bool) -> None:
        self.layout, self.root, self.is_input = layout, Place.of(layout, offset), is_input
        self.value: Tensor | None = None  # None while the memory itself is still right
        self._links: dict[Place, Link] = {}

    def note(self, view: Place, link: Link) -> None:
        rules = link.operator._traits.view
        is_known = link.parent == self.root or link.parent in self._links
        if rules is not None and not rules.is_absolute and is_known and view != self.root:
            self._links.setdefault(view, link)

    def memory(self, storage: object, backend: int) -> Tensor:
        """The root, on the real memory."""
        return make_tensor(storage, self.root.offset, self.layout, backend)

    def read(self, tensor: Tensor) -> Tensor:
        return self._descend(tensor, self._path(tensor, for_writing=False))[-1]

    def write(self, tensor: Tensor, value: Tensor) -> None:
        path = self._path(tensor, for_writing=True)
        parents = self._descend(tensor, path[:-1]) if any(_inverse(link) is None for link in path) else []
        for depth, link in reversed(list(enumerate(path))):
            if inverse := _inverse(link):
                value = inverse(value, contiguous(link.parent.shape, link.parent.dtype), link.arguments)
            else:
                value = _scatter(link)(parents[depth], value, *link.arguments)
        self.value = value

    def _descend(self, tensor: Tensor, path: list[Link]) -> list[Tensor]:
        values = [self.memory(tensor._storage_, tensor._keys_ & keys.BACKENDS) if self.value is None else self.value]
        for link in path:
            # A value need not lie as the memory does. Every view of the memory is possible of a contiguous one.
            parent = values[-1]
            lies_alike = (parent._layout_.strides, parent._offset_) == (link.parent.strides, link.parent.offset)
            rules = link.operator._traits.view
            assert rules is not None
            if (
                not lies_alike
                and rules.scatter is None
                and not (parent._layout_.is_contiguous and parent._offset_ == 0)
            ):
                parent = parent.clone(memory_format=formats.contiguous_format)
            values.append(dispatch(link.operator, parent, *link.arguments))
        return values

    def _path(self, tensor: Tensor, for_writing: bool) -> list[Link]:
        """The links from the root to the tensor's place."""
        place, path = Place.of(tensor._layout_, tensor._offset_), []
        while place != self.root and place in self._links:
            path.append(self._links[place])
            place = path[-1].parent
        can_write = not self.layout.may_overlap and all(_inverse(link) or _scatter(link) for link in path)
        if place == self.root and (can_write or not for_writing):
            return path[::-1]
        self._widen(tensor)
        return self._strided_path(Place.of(tensor._layout_, tensor._offset_))

    def _widen(self, tensor: Tensor) -> None:
        old, dtype = self.root, self.root.dtype
        whole = contiguous((tensor._storage_.nbytes // dtype.itemsize,), dtype)
        if Place.of(whole, 0) == old:
            return
        self.layout, self.root = whole, Place.of(whole, 0)
        self._links.pop(self.root, None)
        self._links[old] = Link(self.root, ops.aten.as_strided.default, old.as_strided_arguments())
        if self.value is not None:
            memory = self.memory(tensor._storage_, tensor._keys_ & keys.BACKENDS)
            self.value = _strided_scatter(memory, self.value, *old.as_strided_arguments())

    def _strided_path(self, place: Place) -> list[Link]:
        if place.dtype is self.root.dtype:
            return [Link(self.root, ops.aten.as_strided.default, place.as_strided_arguments())]
        nbytes, size = self.layout.high, place.dtype.itemsize

        def flat(length: int, dtype: dtypes.dtype) -> Place:
            return Place((length,), (1,), dtype, 0)

        return [
            Link(self.root, ops.aten.view.dtype, (dtypes.uint8,)),
            Link(flat(nbytes, dtypes.uint8), ops.aten.slice.Tensor, (0, 0, nbytes - nbytes % size, 1)),
            Link(flat(nbytes - nbytes % size, dtypes.uint8), ops.aten.view.dtype, (place.dtype,)),
            Link(flat(nbytes // size, place.dtype), ops.aten.as_strided.default, place.as_strided_arguments()),
        ]


def _inverse(link: Link) -> Any:
    return link.operator._traits.view and link.operator._traits.view.inverse


def _scatter(link: Link) -> Any:
    rules = link.operator._traits.view
    if rules is None or link.parent.is_ragged:  # A scatter takes components one by one, and a view need not.
        return None
    return _strided_scatter if rules.is_absolute else rules.scatter and functools.partial(dispatch, rules.scatter)


def _strided_scatter(whole: Tensor, value: Tensor, *place: Any) -> Tensor:
    """`as_strided_scatter` into a whole storage, where the sizes and strides may be ragged."""
    shape, strides, _ = place
    if first_ragged((*shape, *strides)) is None:
        return whole.as_strided_scatter(value, *place)
    positions = ops.aten.arange(whole.numel(), device=whole.device).as_strided(*place)
    return whole.scatter(0, positions.reshape(-1), value.reshape(-1))
