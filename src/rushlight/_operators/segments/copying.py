"""Copies of strided blocks between flat buffers: padding, unpadding, packing and broadcasting."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes
from rushlight._operators.declare import ALL, Array, Layout, NativeCall, primitive, require
from rushlight._operators.segments.offsets import check_blocks, check_buffers, ranges, refuse_rows


def _copy_rule(self: Layout, src: Layout, table: Layout) -> None:
    require(ALL, self, src)
    check_buffers(self=self, src=src)
    if table.dtype is not dtypes.int64 or table.ndim != 2 or table.shape[1] % 3 != 2:
        raise RuntimeError(
            f"expected an int64 table of shape [B, 2 + 3 * n], but got {table.dtype} of shape {list(table.shape)}"
        )


def _native_copy(self: Layout, src: Layout, table: Layout) -> NativeCall:
    call = NativeCall(f"segment_copy:{self.dtype.itemsize}", None)
    return call.read("table", table).read("src", src).write("self", self)


@primitive(
    "_segment_copy_(Tensor(a!) self, Tensor src, Tensor table) -> Tensor(a!)",
    rule=_copy_rule,
    native=_native_copy,
    widens=False,
)
def _segment_copy_(self: Array, src: Array, table: Array) -> None:
    """Copy a strided block of `src` into `self` for each row of `table`.

    A row has the block's offsets in `self` and in `src`, its n sizes, its n strides in `self` and its
    n strides in `src`. Where blocks give one element different values, any of them may be kept.
    """
    sizes, self_strides, src_strides = np.split(table[:, 2:], 3, 1)
    check_blocks("self", self, table[:, 0], sizes, self_strides)
    check_blocks("src", src, table[:, 1], sizes, src_strides)
    sizes = np.where((self_strides == 0) & (src_strides == 0), sizes.clip(max=1), sizes)
    counts = sizes.prod(1)
    is_crowded = ((self_strides == 0) & (sizes > 1)).any(1) | (sizes.prod(1, np.float64) > len(self))
    refuse_rows(is_crowded & (sizes > 0).all(1), "writes several elements to a single memory location")

    self_places, src_places, rest = table[:, 0].repeat(counts), table[:, 1].repeat(counts), ranges(0, counts)
    for dim in reversed(range(sizes.shape[1])):
        rest, index = np.divmod(rest, sizes[:, dim].repeat(counts))
        self_places += index * self_strides[:, dim].repeat(counts)
        src_places += index * src_strides[:, dim].repeat(counts)
    self[self_places] = src[src_places]
