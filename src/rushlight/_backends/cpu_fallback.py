"""Runs any operator for a plugged-in device: read what it touches, call the CPU's kernel, write back changes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, cast

from rushlight._core import keys
from rushlight._core.device import backend_key, canonical, cpu, device
from rushlight._core.device_storage import DeviceStorage, holding
from rushlight._core.keys import with_keys
from rushlight._core.layout import Layout
from rushlight._core.runs import runs_of
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._dispatch.call import map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator, ops


def run_on_cpu(operator: Operator, place: device, *arguments: object) -> Any:
    """The operator's results, on `place`. Nothing on a device changes until all that can fail but `write` is done."""
    written = written_tensors(operator, arguments)
    with turn_to_write(written), with_keys(off=keys.INTERCEPTORS), cpu:
        if operator._traits.only_moves and written and _copied_directly(*tensors_in(arguments)):
            return written[0]
        place = next((canonical(value) for value in arguments if isinstance(value, device)), place)
        return _through_stand_ins(operator, place, arguments, {id(each) for each in written})


def turn_to_write(tensors: list[Tensor]) -> contextlib.AbstractContextManager[None]:
    locks = [_remote(each).writing for each in tensors if each._keys_ & keys.DEVICES]
    return holding(locks) if locks else contextlib.nullcontext()


def upload(tensor: Tensor, place: device) -> Tensor:
    """A copy of a CPU tensor that lies as it does."""
    memory = _bytes_of(tensor)
    storage = DeviceStorage(len(memory), place)
    storage.write(0, memory)
    return make_tensor(
        storage, -tensor._layout_.low, tensor._layout_, backend_key(place) | tensor._keys_ & keys.LAZY_BITS
    )


def _remote(tensor: Tensor) -> DeviceStorage:
    return cast("DeviceStorage", tensor._storage_)


def _extent(tensor: Tensor) -> tuple[int, int]:
    return tensor._offset_ + tensor._layout_.low, tensor._offset_ + tensor._layout_.high


def _bytes_of(tensor: Tensor) -> memoryview:
    return memoryview(tensor._storage_.memory)[slice(*_extent(tensor))]


def _copied_directly(target: Tensor, source: Tensor | None = None) -> bool:
    """Make a copy to or from the CPU in one step, if the bytes need no change on the way."""
    if (
        source is None
        or not (target._keys_ | source._keys_) & keys.CPU
        or (target._keys_ ^ source._keys_) & keys.LAZY_BITS
    ):
        return False
    if not (target._layout_.is_dense and target._layout_.same_geometry(source._layout_)):
        return False
    if target.is_cpu:
        _remote(source).read(source._offset_, _bytes_of(target))
    else:
        _remote(target).write(target._offset_, _bytes_of(source))
    return True


class _StandIn:
    """A CPU tensor, `local`, in place of one on a device."""

    def __init__(self, tensor: Tensor, host: Storage, offset: int, layout: Layout) -> None:
        self.tensor, self.runs = tensor, runs_of(tensor._layout_)
        self.local = make_tensor(host, offset, layout, keys.CPU | tensor._keys_ & keys.LAZY_BITS)
        # These are kept as they were, since a kernel may change them.
        self.host, self.offset, self.layout = host, offset, layout

    def _pieces(self) -> Iterator[tuple[int, memoryview]]:
        memory, runs = memoryview(self.host.memory), self.runs
        there, here = runs.starts(self.tensor._layout_, self.tensor._offset_), runs.starts(self.layout, self.offset)
        return ((start, memory[at : at + runs.length]) for start, at in zip(there, here, strict=True))

    def read(self) -> None:
        for start, memory in self._pieces():
            _remote(self.tensor).read(start, memory)

    def write_back(self) -> None:
        for start, memory in self._pieces():
            _remote(self.tensor).write(start, memory)

    @property
    def has_moved(self) -> bool:
        return (self.local._storage_, self.local._offset_, self.local._layout_) != (self.host, self.offset, self.layout)

    def on_device(self, alias: Tensor) -> Tensor:
        """A tensor on the host's memory as one on the device's."""
        offset = alias._offset_ - self.offset + self.tensor._offset_
        bits = self.tensor._keys_ & keys.BACKENDS | alias._keys_ & keys.LAZY_BITS
        return make_tensor(self.tensor._storage_, offset, alias._layout_, bits)


def _overlapping(tensors: Iterable[Tensor], is_by_storage: bool) -> list[list[Tensor]]:
    groups: list[list[Tensor]] = []
    reach = 0
    for tensor in sorted(tensors, key=lambda each: (id(each._storage_), _extent(each))):
        start, end = _extent(tensor)
        if not groups or groups[-1][0]._storage_ is not tensor._storage_ or (start >= reach and not is_by_storage):
            groups.append([])
            reach = end
        groups[-1].append(tensor)
        reach = max(reach, end)
    return groups


def _stand_ins(group: list[Tensor], is_by_storage: bool) -> list[_StandIn]:
    """Tensors that overlap keep their distances, and so still alias each other. One alone is packed."""
    first = group[0]
    if is_by_storage:
        start, end = 0, first._storage_.nbytes
    elif len(group) > 1:
        start, end = _extent(first)[0], max(_extent(each)[1] for each in group)
        start -= start % max(each.itemsize for each in group)
    else:
        layout = runs_of(first._layout_).packed(first._layout_)
        return [_StandIn(first, Storage.allocate(layout.high - layout.low), -layout.low, layout)]
    host = Storage.allocate(end - start)
    return [_StandIn(each, host, each._offset_ - start, each._layout_) for each in group]


def _brought_to_host(operator: Operator, arguments: tuple[object, ...], written: set[int]) -> dict[int, _StandIn]:
    """A stand-in for each tensor on a device, by its id, with all that the operator may read."""
    pairs = zip(operator.schema.arguments, arguments, strict=True)
    read = {id(each) for each in tensors_in([value for argument, value in pairs if not argument.type.is_written])}
    overwritten = written - read if operator._traits.only_moves or operator._only_draws else set()
    remote = {id(each): each for each in tensors_in(arguments) if each._keys_ & keys.DEVICES}
    # The kernels of these operators may read `storage_offset`.
    is_by_storage = operator.is_view or operator._replaces_memory
    found = {}
    for group in _overlapping(remote.values(), is_by_storage):
        reach = 0  # The bytes up to here have been read, with no gap.
        for each in _stand_ins(group, is_by_storage):
            found[id(each.tensor)], end = each, _extent(each.tensor)[1]
            if end > reach and (id(each.tensor) not in overwritten or each.runs.has_gaps):
                each.read()
                reach = reach if each.runs.dims else end
    return found


def _through_stand_ins(operator: Operator, place: device, arguments: tuple[object, ...], written: set[int]) -> Any:
    stand_ins = _brought_to_host(operator, arguments, written)
    on_host = map_tensors(lambda each: stand_ins[id(each)].local if id(each) in stand_ins else each, arguments)
    result = dispatch(operator, *(cpu if isinstance(value, device) else value for value in on_host))

    owners = {id(each.host): each for each in stand_ins.values() if each.layout is each.tensor._layout_}
    returned = {id(each.local): each.tensor for key, each in stand_ins.items() if key in written}

    def on_device(made: Tensor) -> Tensor:
        if id(made._storage_) in owners:
            return owners[id(made._storage_)].on_device(made)
        return made if id(made) in written or not backend_key(place) & keys.DEVICES else upload(made, place)

    result = map_tensors(lambda made: returned[id(made)] if id(made) in returned else on_device(made), result)
    for each in (stand_ins[key] for key in written & stand_ins.keys()):
        if not each.has_moved:
            each.write_back()
        elif each.local._storage_ is not each.host:
            _point(each.tensor, on_device(each.local))
        else:  # The kernel has moved the tensor, as when it resizes its `out`.
            _point(each.tensor, each.on_device(each.local))
            if not operator._replaces_memory:
                run_on_cpu(ops.aten.copy_.default, place, each.tensor, each.local, False)
    return result


def _point(tensor: Tensor, at: Tensor) -> None:
    dispatch(ops.aten._set_.default, tensor, at.untyped_storage(), at.storage_offset(), tuple(at.shape), at.stride())
