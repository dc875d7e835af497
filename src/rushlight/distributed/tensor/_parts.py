"""What a rank holds of a distributed tensor.

Note [Gathered views]
Some views, such as a row of a tensor that is sharded by rows, are no views of the local tensors. They are taken of a
gathered copy. They behave as views all the same: a write through one goes on to the shards, and the copy is
gathered again if it is read after the shards were written.
"""

from __future__ import annotations

from typing import NamedTuple

from rushlight._core.layout import Layout
from rushlight._core.tensor import Tensor
from rushlight.distributed._groups import ProcessGroup
from rushlight.distributed.device_mesh import DeviceMesh
from rushlight.distributed.tensor._moving import moved
from rushlight.distributed.tensor.placement_types import Placement, Replicate


class Part(NamedTuple):
    local: Tensor
    whole: Layout
    placement: Placement
    mesh: DeviceMesh
    writes: list[int]  # their count, in a cell that views share; unlike a version, it is the same on all ranks
    gathered: Gathered | None = None  # the copy of which `local` is a view

    @property
    def group(self) -> ProcessGroup:
        return self.mesh.get_group()

    def read(self, target: Placement) -> Tensor:
        if self.gathered:
            self.gathered.refresh()
        if target == self.placement:
            return self.local
        return moved(self.local, self.whole, self.placement, target, self.group)

    def write(self, values: Tensor, source: Placement) -> None:
        """`values` may be what `read(source)` gave, after a write to it."""
        if values is not self.local:
            assign(self.local, moved(values, self.whole, source, self.placement, self.group))
        self.writes[0] += 1
        if self.gathered:
            self.gathered.store()


class Gathered:
    def __init__(self, parent: Part, copy: Tensor) -> None:
        self._parent, self.copy, self._writes = parent, copy, -1

    def refresh(self) -> None:
        if self._writes != self._parent.writes[0]:
            assign(self.copy, self._parent.read(Replicate()))
            self._writes = self._parent.writes[0]

    def store(self) -> None:
        self._parent.write(self.copy, Replicate())
        self._writes = self._parent.writes[0]


def assign(destination: Tensor, source: Tensor) -> None:
    """`copy_`, where the destination may be expanded."""
    for dim in destination._layout.repeated_dims():
        destination, source = destination.narrow(dim, 0, 1), source.narrow(dim, 0, 1)
    destination.copy_(source)
