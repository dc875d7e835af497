"""Two ways to run a dense operator on lines of different lengths. Each gives NotImplemented for a call that it cannot
take or that is wrong, and the components then run one by one, and word the error.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.ragged import Integers, Ragged, running_total
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.injection import call_with
from rushlight._dispatch.table import Operator
from rushlight._operators import aten
from rushlight._operators.segments.offsets import ranges
from rushlight._transforms.ragged.elementwise import table_on
from rushlight._transforms.ragged.rows import Lines

# Lines share a dense call until its padding would cost more than another call does.
_MOST_WASTE = 3
_ELEMENTS_OF_A_CALL = 1 << 12


def at_indices(operator: Operator, named: dict[str, Any], dim: int) -> Any:
    """For `gather`, `scatter`, `index_add` and their kin: one call on the lines end to end, with shifted indices."""
    self, index = named["self"], named["index"]
    lines, size = Lines(self, dim), self._layout_.shape[dim]
    is_shared = index.ndim == 1 and operator._name.startswith("index_")
    sources = {name: each for name, each in named.items() if isinstance(each, Tensor) and each.ndim}
    del sources["self"], sources["index"]
    if index.dtype not in (dtypes.int32, dtypes.int64) or not (is_shared or lines.fits(index)):
        return NotImplemented
    count = index._layout_.shape[0 if is_shared else dim]
    if not all(lines.fits(each) and each._layout_.shape[dim] == count for each in sources.values()):
        return NotImplemented
    lengths, counts = lines.lengths(size), lines.lengths(count)
    places = index.long().repeat(len(lengths)) if is_shared else lines.of(index).long()
    column = (-1, *[1] * (places.ndim - 1))
    starts, limits = (
        table_on(index.device, each.repeat(counts).reshape(column)) for each in (running_total(lengths)[:-1], lengths)
    )
    if places.is_meta or (places.numel() and (places.min() < 0 or (places - limits).max() >= 0)):
        return NotImplemented
    changed = {"self": lines.of(self), "dim": 0, "index": places + starts}
    changed |= {name: lines.of(each) for name, each in sources.items()}
    only_reads = len(sources) == 0 and "value" not in named
    return lines.restore(dispatch(operator, *(named | changed).values()), count if only_reads else size)


def with_padding(operator: Operator, named: dict[str, Any], dim: int) -> Any:
    """For an operator that declares a `padding`: a few dense calls, each on lines that are padded to one length."""
    self = named["self"]
    lines, size = Lines(self, dim), self._layout_.shape[dim]
    lengths, wanted = lines.lengths(size), named.get("k")
    if not isinstance(size, Ragged) or not self.numel() or (wanted is not None and not 0 <= wanted <= lengths.min()):
        return NotImplemented
    assert operator._traits.padding is not None
    rows, buckets = lines.of(self), list(_buckets(lengths, self.numel() // int(lengths.sum())))
    widths = [int(lengths[members].max()) for members in buckets]
    starts, sizes = _places(buckets, widths)
    padded = spread_out(rows, starts, lengths, sum(sizes), call_with(operator._traits.padding, named))
    results = [
        dispatch(
            operator,
            *(named | {"self": part.view(-1, width, *rows.shape[1:]) if width else part[None], "dim": 1}).values(),
        )
        for part, width in zip(padded.split_with_sizes(sizes) if sizes[1:] else [padded], widths, strict=True)
    ]
    if wanted is not None:
        starts, lengths, size = _places(buckets, [wanted] * len(buckets))[0], np.full_like(lengths, wanted), wanted
    picked = table_on(rows.device, ranges(starts, lengths))

    def unpadded(parts: tuple[Tensor, ...]) -> Tensor:
        whole = aten.cat([each.flatten(0, 1) for each in parts]) if parts[1:] else parts[0].flatten(0, 1)
        return lines.restore(whole.index_select(0, picked), size)

    columns = map(unpadded, zip(*map(tensors_in, results), strict=True))
    return map_tensors(lambda _: next(columns), results[0])


def _places(buckets: list[Integers], widths: list[int]) -> tuple[Integers, list[int]]:
    """Where each line starts, if the buckets follow each other and give their lines these widths, and their sizes."""
    counts = list(map(len, buckets))
    starts = np.empty(sum(counts), np.int64)
    starts[np.concatenate(buckets)] = running_total(np.repeat(widths, counts))[:-1]
    return starts, [count * width for count, width in zip(counts, widths, strict=True)]


def spread_out(rows: Tensor, starts: Integers, lengths: Integers, total: int, value: Any) -> Tensor:
    """`total` rows of `value`, among which each run of the given rows begins at its start."""
    places = table_on(rows.device, ranges(starts, lengths))
    return rows.new_full((int(total), *rows.shape[1:]), value).index_copy_(0, places, rows)


def _buckets(lengths: Integers, width: int) -> Iterator[Integers]:
    """The lines that are to be padded together, from the longest down."""
    left = np.arange(len(lengths))
    while len(left):
        own = lengths[left]
        longest = own.max()
        fits = len(own) * longest <= _MOST_WASTE * own.sum() + _ELEMENTS_OF_A_CALL // width
        is_taken = (own * _MOST_WASTE >= longest) | fits
        yield left[is_taken]
        left = left[~is_taken]
