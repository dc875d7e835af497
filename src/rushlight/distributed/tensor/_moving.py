"""Turns a rank's local tensor under one placement into its local tensor under another."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from rushlight._core import strides
from rushlight._core.layout import Layout
from rushlight._core.shapes import Shape, replaced
from rushlight._core.tensor import Tensor
from rushlight.distributed._collectives import all_gather, all_to_all
from rushlight.distributed._groups import ProcessGroup
from rushlight.distributed._reductions import ReduceOp, all_reduce, reduce_scatter
from rushlight.distributed.tensor.placement_types import Partial, Placement, Replicate, Shard

_IDENTITIES = {"sum": 0, "product": 1}  # the others give back what all ranks have alike


def shard_sizes(size: int, ranks: int) -> list[int]:
    full = -(-size // ranks)
    return [max(0, min(full, size - rank * full)) for rank in range(ranks)]


def local_shape(shape: Shape, placement: Placement, rank: int, ranks: int) -> Shape:
    if not isinstance(placement, Shard):
        return shape
    return replaced(shape, placement.dim, shard_sizes(shape[placement.dim], ranks)[rank])


@functools.lru_cache(1024)
def local_layout(whole: Layout, placement: Placement, group: ProcessGroup) -> Layout:
    """Dense, and in the whole's order in memory, so that a view of the whole is possible of the local tensor too."""
    if not isinstance(placement, Shard):
        return strides.like(whole)
    order = strides.memory_order(whole.shape, [whole.strides])
    return strides.packed(local_shape(whole.shape, placement, group.rank(), group.size()), order, whole.dtype)


def empty(like: Tensor, layout: Layout) -> Tensor:
    return like.new_empty_strided(layout.shape, layout.strides, dtype=layout.dtype)


def laid_out(local: Tensor, layout: Layout) -> Tensor:
    return local if local._layout_.same_geometry(layout) else empty(local, layout).copy_(local)


def shards(tensor: Tensor, dim: int, ranks: int) -> Sequence[Tensor]:
    return tensor.split_with_sizes(shard_sizes(tensor.shape[dim], ranks), dim)


def moved(local: Tensor, whole: Layout, source: Placement, target: Placement, group: ProcessGroup) -> Tensor:
    """It may be `local` itself, or a view of it. Whether it is must not depend on the rank."""
    if source == target:
        return local
    rank, ranks = group.rank(), group.size()
    match source, target:
        case Replicate(), Shard(dim):
            return shards(local, dim, ranks)[rank]
        case Replicate(), Partial(op):
            return local.new_full(local.shape, _IDENTITIES[op]) if rank and op in _IDENTITIES else local.clone()
        case _, Partial():
            return moved(moved(local, whole, source, Replicate(), group), whole, Replicate(), target, group)

    result = empty(local, local_layout(whole, target, group))
    match source, target:
        case Shard(dim), Replicate():
            all_gather(shards(result, dim, ranks), local, group)
        case Shard(dim), Shard(other):
            all_to_all(shards(result, dim, ranks), shards(local, other, ranks), group)
        case Partial(op), Replicate():
            all_reduce(result.copy_(local), ReduceOp[op.upper()], group)
        case Partial(op), Shard(dim):
            reduce_scatter(result, shards(local, dim, ranks), ReduceOp[op.upper()], group)
    return result
