"""`vmap` over ragged batches. The function runs once for the components of each shape, which it sees as dense."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import slow_log
from rushlight._core.ragged import Integers, Ragged, longest
from rushlight._core.tensor import Tensor, adopt
from rushlight._operators.nested.views import joined, with_shape
from rushlight._operators.segments.offsets import alike


def over_components(
    run: Callable[[Sequence[Tensor]], list[Any]],
    batches: Sequence[Tensor],
    out_dims: Callable[[], Sequence[int | None]],
    chunk_size: int | None,
) -> list[Any]:
    count, sizes = (
        len(batches[0]),
        [size for each in batches for size in each._layout_.shape if isinstance(size, Ragged)],
    )
    if not count:
        raise RuntimeError("vmap(): an empty ragged batch has no component to run the function on")
    groups = [members for members, _ in alike(*(size._values for size in sizes))]
    groups = [
        members[start : start + (chunk_size or count)]
        for members in groups
        for start in range(0, len(members), chunk_size or count)
    ]
    slow_log.report("vmap", "runs its function once for each shape in a ragged batch", f"{len(groups)} shapes")
    # One gather puts the components in the groups' order, so that the time grows with the batch and no faster.
    order, counts = np.concatenate(groups), list(map(len, groups))
    picked, restoring = (adopt(each).to(batches[0].device) for each in (order, np.argsort(order)))
    copies = [each.index_select(0, picked) for each in batches]
    versions = [each._counter_ and each._version for each in copies]
    results = list(map(run, zip(*(_dense_parts(each, counts) for each in copies), strict=True)))
    for batch, copy, version in zip(batches, copies, versions, strict=True):
        if version is None or copy._version != version:  # Inference mode does not say whether it was written.
            batch.copy_(copy.index_select(0, restoring))
    return [
        parts[0]
        if dim is None
        else _joined(parts, [size._values[order] for size in sizes], sizes[0]).index_select(0, restoring)
        for dim, *parts in zip(out_dims(), *results, strict=True)
    ]


def _dense_parts(batch: Tensor, counts: list[int]) -> list[Tensor]:
    starts, parts = np.cumsum([0, *counts]).tolist(), []
    for start, count in zip(starts, counts, strict=False):
        part = batch.narrow(0, start, count)
        parts.append(with_shape(part, tuple(longest(size) for size in part._layout_.shape)))
    return parts


def _joined(parts: Sequence[Tensor], lengths: Sequence[Integers], like: Ragged) -> Tensor:
    """A dimension is ragged if it differs among the components, or has an input's lengths."""
    if len({each.ndim for each in parts}) > 1:
        raise RuntimeError("vmap(): the function gives results of different ranks for the components of a ragged batch")
    table = np.array([each.shape for each in parts], np.int64).repeat(list(map(len, parts)), 0)
    shape = [
        Ragged.of(sizes, like._kind)
        if (sizes != sizes[0]).any() or any((sizes == each).all() for each in lengths)
        else int(sizes[0])
        for sizes in table.T[1:]
    ]
    return joined([each.reshape(-1) for each in parts], (len(table), *shape))
