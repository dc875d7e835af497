"""What a rank holds of a distributed tensor.

Note [Gathered views]
Some views, such as a row of a tensor that is sharded by rows, are no views of the local tensors. They are taken of a
gathered copy. They behave as views all the same: a write through one goes on to the shards, and the copy is
gathered again whenever it is read, since any rank may have written to its own shard.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from rushlight._core.layout import Layout, strided
from rushlight._core.shapes import Shape
from rushlight._core.tensor import Tensor
from rushlight.distributed._groups import ProcessGroup, is_initialized
from rushlight.distributed.device_mesh import DeviceMesh
from rushlight.distributed.tensor._moving import moved
from rushlight.distributed.tensor.placement_types import Placement, Replicate


class Part(NamedTuple):
    local: Tensor
    whole: Layout
    placement: Placement
    mesh: DeviceMesh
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
        if self.gathered:
            values = values.clone()
            self.gathered.refresh()  # the operator may have written other elements too, through another view
        if values is not self.local:
            assign(self.local, moved(values, self.whole, source, self.placement, self.group))
        if self.gathered:
            self.gathered.parent.write(self.gathered.copy, Replicate())

    def __reduce__(self) -> tuple[Any, ...]:
        rank = None if self.placement.is_replicate() else self.mesh.get_local_rank()
        return _restored, (
            self.read(self.placement),
            self.whole.shape,
            self.whole.strides,
            self.placement,
            self.mesh,
            rank,
        )


def _restored(
    local: Tensor, shape: Shape, strides: Shape, placement: Placement, mesh: DeviceMesh, rank: int | None
) -> Part:
    """Saved files name this function. Outside a job any rank's part loads, so that `to_local` can give it."""
    if rank is not None and is_initialized() and rank != mesh.get_local_rank():
        raise RuntimeError(
            f"this is rank {rank}'s part of a distributed tensor, but rank {mesh.get_local_rank()} is loading it. "
            "Have each rank save its own file, or save full_tensor()."
        )
    return Part(local, strided(shape, strides, local.dtype), placement, mesh)


class Gathered(NamedTuple):
    parent: Part
    copy: Tensor

    def refresh(self) -> None:
        assign(self.copy, self.parent.read(Replicate()))


def assign(destination: Tensor, source: Tensor) -> None:
    """`copy_`, where the destination may be expanded."""
    for dim in destination._layout_.repeated_dims():
        destination, source = destination.narrow(dim, 0, 1), source.narrow(dim, 0, 1)
    destination.copy_(source)
