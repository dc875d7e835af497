"""Runs any operator for a plugged-in device: read what it touches, call the CPU's kernel, write back changes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, cast

from rushlight._core import keys
from rushlight._core.device import backend_key, cpu, device
from rushlight._core.device_storage import DeviceStorage
from rushlight._core.keys import with_keys
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator


def _extent(tensor: Tensor) -> tuple[int, int]:
    return tensor._offset + tensor._layout.low, tensor._offset + tensor._layout.high


class _Span:
    """A stretch of a device's buffer, in host memory. Tensors that overlap share one, and so still alias each other."""

    def __init__(self, tensors: list[Tensor], is_overwritten: bool) -> None:
        self.source = cast("DeviceStorage", tensors[0]._storage)
        start, end = min(_extent(each)[0] for each in tensors), max(_extent(each)[1] for each in tensors)
        self.start = start - start % max(each.itemsize for each in tensors)
        self.host = Storage.allocate(end - self.start)
        if not is_overwritten:
            self.source.read(self.start, memoryview(self.host.memory)[: end - self.start])

    def on_host(self, tensor: Tensor) -> Tensor:
        return make_tensor(self.host, tensor._offset - self.start, tensor._layout)

    def write_back(self, tensor: Tensor) -> None:
        start, end = _extent(tensor)
        self.source.write(start, memoryview(self.host.memory)[start - self.start : end - self.start])


def _overlapping(tensors: Iterable[Tensor]) -> list[list[Tensor]]:
    groups: list[list[Tensor]] = []
    reach = 0
    for tensor in sorted(tensors, key=lambda each: (id(each._storage), _extent(each))):
        if not groups or groups[-1][0]._storage is not tensor._storage or _extent(tensor)[0] >= reach:
            groups.append([])
            reach = 0
        groups[-1].append(tensor)
        reach = max(reach, _extent(tensor)[1])
    return groups


def upload(tensor: Tensor, place: device) -> Tensor:
    """A copy of a CPU tensor that lies as it does."""
    start, end = _extent(tensor)
    storage = DeviceStorage(end - start, place)
    storage.write(0, memoryview(tensor._storage.memory)[start:end])
    return make_tensor(
        storage, tensor._offset - start, tensor._layout, backend_key(place) | tensor._keys & keys.LAZY_BITS
    )


def run_on_cpu(operator: Operator, place: device, *arguments: Any) -> Any:
    named = list(zip(operator.schema.arguments, arguments, strict=True))
    remote = {id(each): each for each in tensors_in(arguments) if each._keys & keys.DEVICES}
    written = {id(each) for each in tensors_in([value for argument, value in named if argument.type.is_written])}
    read = {id(each) for each in tensors_in([value for argument, value in named if not argument.type.is_written])}
    spans: dict[int, _Span] = {}
    for group in _overlapping(remote.values()):
        is_overwritten = (
            operator._only_moves and len(group) == 1 and id(group[0]) not in read and group[0]._layout.is_dense
        )
        spans |= dict.fromkeys(map(id, group), _Span(group, is_overwritten))
    local = {key: spans[key].on_host(tensor) for key, tensor in remote.items()}

    with with_keys(off=keys.PYTHON | keys.FUNCTIONALIZING), cpu:
        on_host = (cpu if isinstance(value, device) else value for value in arguments)
        result = dispatch(operator, *map_tensors(lambda each: local.get(id(each), each), tuple(on_host)))

    for key in written & remote.keys():
        tensor, changed = remote[key], local[key]
        if changed._layout is tensor._layout and changed._storage is spans[key].host:
            spans[key].write_back(tensor)
        else:  # the kernel has resized it
            moved = upload(changed, tensor.device)
            tensor._storage, tensor._offset, tensor._layout = moved._storage, moved._offset, moved._layout
    owners = {id(span.host): span for span in spans.values()}

    def on_device(made: Tensor) -> Tensor:
        span = owners.get(id(made._storage))
        if span is None:
            return made if id(made) in written else upload(made, place)
        bits = backend_key(span.source.device) | made._keys & keys.LAZY_BITS
        return make_tensor(span.source, made._offset + span.start, made._layout, bits)

    return map_tensors(on_device, result)
