"""Distributed tensors for tests that run on ranks."""

import rushlight as rl
import rushlight.distributed as dist
from rushlight.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor, init_device_mesh
from rushlight.utils._pytree import tree_map_only


def mesh():
    return init_device_mesh("cpu", (dist.get_world_size(),))


def placements_for(tensor):
    return [*map(Shard, range(tensor.ndim)), Replicate(), Partial()]


def spread(tensor, placement):
    """A leaf with its values. Under Partial, the ranks take its elements by turns, so none has them all."""
    if not placement.is_partial("sum"):
        return distribute_tensor(tensor.detach().requires_grad_(tensor.requires_grad), mesh(), [placement])
    is_own = rl.arange(tensor.numel()).view(tensor.shape) % dist.get_world_size() == dist.get_rank()
    local = rl.where(is_own, tensor.detach(), tensor.new_zeros(()))
    return DTensor.from_local(local, mesh(), [placement]).requires_grad_(tensor.requires_grad)


def gathered(value):
    return tree_map_only(DTensor, DTensor.full_tensor, value)
