"""Tensors that stand for each example of a `vmap`.

Note [Mapped tensors]
A mapped tensor has the layout of one example. Only its storage knows of the others: for each level that maps it, how
many bytes lie between one example and the next. So views, writes, autograd and forward mode take it as any tensor, and
only the operators that calculate need a rule. That gets the *whole* tensor, which has the level's examples along
dimension 0, and may still be mapped by other levels.
"""

from __future__ import annotations

import itertools
import operator
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.layout import strided
from rushlight._core.levels import Level
from rushlight._core.storage import check_within
from rushlight._core.tensor import Tensor, relaid

_serials = itertools.count()
_BY_AGE = operator.attrgetter("serial")


class MappedValueError(RuntimeError):
    """One value was asked for, where each example has its own."""


def refuse_value() -> NoReturn:
    raise MappedValueError(
        "vmap: a mapped tensor has a value for each example, so it cannot become a Python number or an array, as by "
        "item(), tolist(), numpy() or `if`. In place of `if`, calculate both sides and choose with torch.where(). "
        "To look at values, return them."
    )


class VmapLevel(Level):
    """One call of a mapped function. A backward pass from outside it opens it again, and is then `resumed_by`."""

    bit = keys.VMAP

    def __init__(self, size: int, randomness: str) -> None:
        self.size, self.randomness, self.serial = size, randomness, next(_serials)
        self.resumed_by: object = None
        self.draws = (
            True  # Once it has ended, only the draws that are known to be of its function are for each example.
        )
        self.deferred: weakref.WeakSet[MappedStorage] = weakref.WeakSet()
        # The memory that the function has allocated and that this level does not map, with the tensors that lie in it.
        self.own_memory: weakref.WeakKeyDictionary[Any, list[weakref.ref[Tensor]]] = weakref.WeakKeyDictionary()

    def __exit__(self, *exception: object) -> None:
        super().__exit__()
        self.resumed_by, self.draws = None, False
        self.own_memory.clear()

    def after_literal(self, tensor: Tensor) -> None:
        self.own_memory[tensor._storage_] = [weakref.ref(tensor)]

    def after_alias(self, tensor: Tensor) -> None:
        if self not in levels_of(tensor) and (known := self.own_memory.get(root_of(tensor))) is not None:
            known.append(weakref.ref(tensor))


class Deferred(NamedTuple):
    """A result that has not been calculated, since only its sum over the examples may be wanted."""

    each: Callable[[], Any]  # gives the storage of them all
    total: Callable[[], Any]  # gives a storage for one, which holds their sum


class MappedStorage:
    """The bytes of one example, within a storage that has them all."""

    __slots__ = ("__weakref__", "_root", "device", "steps")

    def __init__(self, root: Any, steps: dict[VmapLevel, int], device: Any) -> None:
        self._root, self.steps, self.device = root, steps, device

    @property
    def root(self) -> Any:
        if type(self._root) is Deferred:
            self._root = self._root.each()
        return self._root

    @property
    def nbytes(self) -> int:
        """As far as the last example has room. With no example, any layout fits."""
        if not all(level.size for level in self.steps):
            return sys.maxsize // 2
        spare = sum(max(step, 0) * (level.size - 1) for level, step in self.steps.items())
        return int(self.root.nbytes) - spare

    @property
    def address(self) -> int:
        return self.root.address  # type: ignore[no-any-return]

    @property
    def readonly(self) -> bool:
        return self.root.readonly  # type: ignore[no-any-return]

    def make_writable(self) -> None:
        self.root.make_writable()

    @property
    def memory(self) -> NoReturn:
        refuse_value()

    def grow(self, nbytes: int) -> None:
        if nbytes > self.nbytes:
            raise RuntimeError("vmap: a mapped tensor cannot grow in place. Make a new one, as with cat().")


_NO_LEVELS: dict[VmapLevel, int] = {}


def levels_of(tensor: Tensor) -> dict[VmapLevel, int]:
    """The levels that map it, each with its step in bytes."""
    storage: Any = tensor._storage_
    return storage.steps if tensor._keys_ & keys.MAPPED else _NO_LEVELS


def all_levels(tensors: Iterable[Tensor]) -> list[VmapLevel]:
    """Those that map any of the tensors, from the outermost."""
    found: dict[VmapLevel, int] = {}
    for tensor in tensors:
        if tensor._keys_ & keys.MAPPED:
            found |= levels_of(tensor)
    return sorted(found, key=_BY_AGE) if len(found) > 1 else list(found)


def open_levels() -> list[VmapLevel]:
    return [level for level in modes.levels if type(level) is VmapLevel]


def root_of(tensor: Tensor) -> Any:
    storage: Any = tensor._storage_
    return storage.root if tensor._keys_ & keys.MAPPED else storage


def put_on(tensor: Tensor, root: Any, steps: dict[VmapLevel, int]) -> Tensor:
    """Point a tensor at this memory, mapped by these levels."""
    if not steps:
        tensor._storage_, tensor._keys_ = root, tensor._keys_ & ~keys.MAPPED
        return tensor
    storage: Any = MappedStorage(root, steps, root.device)
    tensor._storage_, tensor._keys_ = storage, tensor._keys_ | keys.MAPPED
    return tensor


def whole_of(tensor: Tensor, level: VmapLevel) -> Tensor:
    """An untracked alias with the level's examples along dimension 0. If the level does not map it, they are one."""
    layout, steps = tensor._layout_, levels_of(tensor)
    stride, spare = divmod(steps.get(level, 0), layout.dtype.itemsize)
    if spare:
        raise RuntimeError(f"vmap: the examples do not lie a whole number of {layout.dtype} elements apart")
    whole = relaid(tensor, strided((level.size, *layout.shape), (stride, *layout.strides), layout.dtype))
    if level not in steps:
        return whole
    root = root_of(tensor)
    if stride < 0:  # Otherwise the example's own bounds ensure this.
        check_within(whole._layout_, whole._offset_, root.nbytes)
    others = steps.copy()
    del others[level]
    return put_on(whole, root, others)


def mapped(whole: Tensor, level: VmapLevel) -> Tensor:
    """The inverse of `whole_of`."""
    layout = whole._layout_
    tensor = relaid(whole, strided(layout.shape[1:], layout.strides[1:], layout.dtype))
    return put_on(tensor, root_of(whole), {**levels_of(whole), level: layout.strides[0] * layout.dtype.itemsize})
