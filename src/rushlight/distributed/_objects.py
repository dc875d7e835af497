"""Collectives on pickled objects. Unpickling can run any code, so the ranks must trust each other."""

from __future__ import annotations

import pickle
from typing import Any

import numpy as np

from rushlight._core.tensor import Tensor, adopt, array_of
from rushlight.distributed._buffers import check_one_for_each, communicates
from rushlight.distributed._collectives import all_gather, all_gather_into_tensor, broadcast, gather


def _pickled(value: Any) -> Tensor:
    return adopt(np.frombuffer(pickle.dumps(value), np.uint8))


def _unpickled(tensor: Tensor) -> Any:
    return pickle.loads(array_of(tensor).data)


def _room_for_each(own: Tensor, group: Any) -> list[Tensor]:
    lengths = np.empty(group.size(), np.int64)
    all_gather_into_tensor(adopt(lengths), adopt(np.array([len(own)], np.int64)), group)
    return [adopt(np.empty(length, np.uint8)) for length in lengths]


@communicates
def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    """Fill `object_list` with each rank's `obj`."""
    check_one_for_each("object_list", object_list, group.size())
    own = _pickled(obj)
    all_gather(pickles := _room_for_each(own, group), own, group)
    object_list[:] = map(_unpickled, pickles)


@communicates
def gather_object(
    obj: Any,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: Any = None,
    group_dst: int | None = None,
) -> None:
    """Fill rank `dst`'s `object_gather_list` with each rank's `obj`. By default that is rank 0."""
    root, own = group._member("gather_object", "dst", 0 if dst is group_dst is None else dst, group_dst), _pickled(obj)
    if group.rank() == root:
        check_one_for_each("object_gather_list", object_gather_list, group.size())
    gather(own, pickles := _room_for_each(own, group), group=group, group_dst=root)
    if group.rank() == root and object_gather_list is not None:
        object_gather_list[:] = map(_unpickled, pickles)


@communicates
def broadcast_object_list(
    object_list: list[Any], src: int | None = None, group: Any = None, device: Any = None, group_src: int | None = None
) -> None:
    """Give every rank's `object_list` the items of rank `src`'s. By default that is rank 0."""
    root = group._member("broadcast_object_list", "src", 0 if src is group_src is None else src, group_src)
    own = _pickled(object_list if group.rank() == root else None)
    pickled = _room_for_each(own, group)[root]
    broadcast(own if group.rank() == root else pickled, group=group, group_src=root)
    if group.rank() != root:
        object_list[:] = _unpickled(pickled)
