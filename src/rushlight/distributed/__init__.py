"""Process groups and collectives with PyTorch's interface, on MPI. See docs/scaling.md."""

from typing import TYPE_CHECKING

from rushlight._core.lazy import lazy_exports as _lazy_exports
from rushlight.distributed._collectives import (
    all_gather,
    all_gather_into_tensor,
    all_to_all,
    all_to_all_single,
    barrier,
    broadcast,
    gather,
    scatter,
)
from rushlight.distributed._groups import (
    Backend,
    GroupMember,
    ProcessGroup,
    destroy_process_group,
    get_backend,
    get_global_rank,
    get_group_rank,
    get_process_group_ranks,
    get_rank,
    get_world_size,
    group,
    init_process_group,
    is_initialized,
    new_group,
)
from rushlight.distributed._job import is_available
from rushlight.distributed._messages import P2POp, batch_isend_irecv, irecv, isend, recv, send
from rushlight.distributed._objects import all_gather_object, broadcast_object_list, gather_object
from rushlight.distributed._reductions import ReduceOp, all_reduce, reduce, reduce_scatter, reduce_scatter_tensor
from rushlight.distributed._work import Work
from rushlight.distributed.device_mesh import DeviceMesh, init_device_mesh

is_mpi_available = is_available

__all__ = [
    "Backend",
    "DeviceMesh",
    "GroupMember",
    "P2POp",
    "ProcessGroup",
    "ReduceOp",
    "Work",
    "all_gather",
    "all_gather_into_tensor",
    "all_gather_object",
    "all_reduce",
    "all_to_all",
    "all_to_all_single",
    "barrier",
    "batch_isend_irecv",
    "broadcast",
    "broadcast_object_list",
    "destroy_process_group",
    "gather",
    "gather_object",
    "get_backend",
    "get_global_rank",
    "get_group_rank",
    "get_process_group_ranks",
    "get_rank",
    "get_world_size",
    "group",
    "init_device_mesh",
    "init_process_group",
    "irecv",
    "is_available",
    "is_gloo_available",
    "is_initialized",
    "is_mpi_available",
    "is_nccl_available",
    "is_torchelastic_launched",
    "isend",
    "new_group",
    "recv",
    "reduce",
    "reduce_scatter",
    "reduce_scatter_tensor",
    "scatter",
    "send",
]


if not TYPE_CHECKING:
    __getattr__, __dir__ = _lazy_exports(__name__, {"tensor": ""})
