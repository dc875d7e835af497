"""The ranks over which a tensor is spread, in one dimension."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.device import device
from rushlight.distributed._groups import ProcessGroup, get_world_size, group_of, init_process_group, is_initialized

__all__ = ["DeviceMesh", "init_device_mesh"]


class DeviceMesh:
    """All the ranks of the job, in order. It initializes the default process group if that is still to do."""

    ndim = 1

    def __init__(self, device_type: str, mesh: Any, *, mesh_dim_names: Sequence[str] | None = None) -> None:
        ranks = mesh.tolist() if hasattr(mesh, "tolist") else list(mesh)
        self.device_type = device(device_type).type
        self.mesh_dim_names = None if mesh_dim_names is None else tuple(mesh_dim_names)
        if self.mesh_dim_names is not None and len(self.mesh_dim_names) != 1:
            raise RuntimeError(f"DeviceMesh(): expected a name for its one dimension, but got {mesh_dim_names}")
        if not is_initialized():
            init_process_group()
        if ranks != list(range(get_world_size())):
            raise RuntimeError(
                f"DeviceMesh(): expected one dimension with all {get_world_size()} ranks in order, but got {ranks}"
            )
        self.shape = (len(ranks),)

    def _check(self, mesh_dim: int | str | None) -> None:
        if mesh_dim not in (None, 0, -1, *(self.mesh_dim_names or ())):
            raise KeyError(f"the mesh has one dimension, which is not {mesh_dim!r}")

    def size(self, mesh_dim: int | None = None) -> int:
        """The number of ranks."""
        self._check(mesh_dim)
        return self.shape[0]

    def get_group(self, mesh_dim: int | str | None = None) -> ProcessGroup:
        """The process group of its ranks."""
        self._check(mesh_dim)
        group = group_of("DeviceMesh", None)
        if group.size() != self.shape[0]:
            raise RuntimeError(f"the mesh was made for {self.shape[0]} ranks, but the job has {group.size()}")
        return group

    def get_local_rank(self, mesh_dim: int | str | None = None) -> int:
        """This process's place in the mesh."""
        return self.get_group(mesh_dim).rank()

    def get_rank(self) -> int:
        """This process's rank in the job."""
        return self.get_local_rank()

    def get_coordinate(self) -> tuple[int, ...]:
        """This process's place in each dimension."""
        return (self.get_local_rank(),)

    def __getitem__(self, name: str) -> DeviceMesh:
        self._check(name)
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeviceMesh) and (other.device_type, other.shape) == (self.device_type, self.shape)

    def __hash__(self) -> int:
        return hash((self.device_type, self.shape))

    def __repr__(self) -> str:
        return f"DeviceMesh({self.device_type!r}, {list(range(self.size()))})"


def init_device_mesh(
    device_type: str, mesh_shape: Sequence[int], *, mesh_dim_names: Sequence[str] | None = None
) -> DeviceMesh:
    """A mesh of shape `(get_world_size(),)`."""
    if len(mesh_shape) != 1:
        raise NotImplementedError(f"init_device_mesh(): expected one dimension, but got the shape {tuple(mesh_shape)}")
    return DeviceMesh(device_type, range(mesh_shape[0]), mesh_dim_names=mesh_dim_names)
