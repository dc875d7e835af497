"""The rule for views: whether each rank's part of the view is a view of its own shard.

No operator says so. It is taken of a contiguous tensor with no data, and the strides that come out tell where the
dimension that was cut has gone.
"""

from __future__ import annotations

import functools
from typing import Any

from rushlight._core import keys
from rushlight._core.layout import Layout, contiguous
from rushlight._core.shapes import Shape
from rushlight._core.storage import MetaStorage
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._dispatch.arguments import is_int_list
from rushlight._dispatch.call import tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator
from rushlight.distributed.tensor._moving import local_shape, shard_sizes
from rushlight.distributed.tensor.placement_types import Shard


@functools.lru_cache(1024)
def on_shards(
    operator: Operator, whole: Layout, dim: int, others: tuple[Any, ...], ranks: int
) -> tuple[list[Shard], list[tuple[Any, ...]]] | None:
    """The placement of each result, and the further arguments for each rank. None if it needs the whole tensor."""
    if (operator._traits.view and operator._traits.view.is_absolute) or not whole.numel:
        return None

    def probe(shape: Shape, arguments: tuple[Any, ...]) -> list[Tensor]:
        layout = contiguous(shape, whole.dtype)
        return tensors_in(dispatch(operator, make_tensor(MetaStorage(layout.high), 0, layout, keys.META), *arguments))

    try:
        views = probe(whole.shape, others)
        step = contiguous(whole.shape, whole.dtype).strides[dim] * whole.dtype.itemsize
        dims = [_follower(each, whole.shape[dim], step, ranks) for each in views]
        placements = [Shard(each) for each in dims if each is not None]
        if len(placements) < len(views):
            return None
        for_each_rank = []
        for rank in range(ranks):
            shapes = [
                local_shape(view._layout_.shape, cut, rank, ranks) for view, cut in zip(views, placements, strict=True)
            ]
            for_each_rank.append(_with_size(operator, others, shapes))
            found = probe(local_shape(whole.shape, Shard(dim), rank, ranks), for_each_rank[-1])
            if [each._layout_.shape for each in found] != shapes:
                return None
    except Exception:  # whatever it is, the view of the whole will raise it too if it matters
        return None
    return placements, for_each_rank


def _follower(view: Tensor, size: int, step: int, ranks: int) -> int | None:
    """The view's dimension whose shards are those of a dimension of `size`, whose elements are `step` bytes apart."""
    layout, period = view._layout_, size * step
    steps = [stride * layout.dtype.itemsize for stride in layout.strides]
    cuts = [count * step for count in shard_sizes(size, ranks)]
    for dim, (length, own) in enumerate(zip(layout.shape, steps, strict=True)):
        if [count * own for count in shard_sizes(length, ranks)] != cuts:
            continue
        # The other dimensions may step over whole periods, or else must stay within one of this one's steps.
        reaches = [
            (n - 1) * each
            for i, (n, each) in enumerate(zip(layout.shape, steps, strict=True))
            if i != dim and each % period
        ]
        low, high = (view._offset_ % period + sum(bound(each, 0) for each in reaches) for bound in (min, max))
        if low >= 0 and high + layout.dtype.itemsize <= own:
            return dim
    return None


def _with_size(operator: Operator, others: tuple[Any, ...], shapes: list[Shape]) -> tuple[Any, ...]:
    """An argument that spells out the result's shape gets the local one."""
    return tuple(
        shapes[0] if is_int_list(argument.type) and argument.name in ("size", "shape") and len(shapes) == 1 else value
        for argument, value in zip(operator.schema.arguments[1:], others, strict=True)
    )
