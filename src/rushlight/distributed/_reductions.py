"""The collectives that combine elements. Each gives a `Work` if `async_op`, and otherwise waits."""

from __future__ import annotations

import enum
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, checked_tensor
from rushlight.distributed._buffers import Buffer, check_multiple, check_one_for_each, communicates
from rushlight.distributed._counts import Requests, parts_of
from rushlight.distributed._job import mpi


class ReduceOp(enum.Enum):
    """How the ranks' elements are combined. Half precision is combined in float32, and NaN wins a MIN or a MAX."""

    __module__ = "rushlight.distributed"

    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR = range(8)


# Libraries annotate with PyTorch's name for the members' type.
setattr(ReduceOp, "RedOpType", ReduceOp)  # noqa: B010  (the class's body would make it a member)


_BITWISE = (ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR)
_ON_MASKS = {ReduceOp.SUM: ReduceOp.MAX, ReduceOp.PRODUCT: ReduceOp.MIN}


class _Reduction:
    """The dtype that MPI is to work in, and its operation."""

    def __init__(self, caller: str, op: ReduceOp, tensor: Tensor) -> None:
        given, self._averages = checked_tensor(caller, tensor).dtype, op is ReduceOp.AVG
        if not isinstance(op, ReduceOp):
            raise TypeError(f"expected op to be a ReduceOp, but got {op!r}")
        is_exact, is_extreme = given._category < dtypes.FLOATING, op in (ReduceOp.MIN, ReduceOp.MAX)
        if (self._averages if is_exact else op in _BITWISE) or (is_extreme and given.is_complex):
            raise ValueError(f"cannot use {op} on {given}")
        self._dtype = dtypes.uint8 if given is dtypes.bool_ else dtypes.float32 if given in dtypes.HALVES else given
        name = (_ON_MASKS.get(op, op) if given is dtypes.bool_ else op).name
        if is_extreme and not is_exact:
            self.op = _operation(np.minimum if op is ReduceOp.MIN else np.maximum)
        else:
            self.op = getattr(mpi(), {"AVG": "SUM", "PRODUCT": "PROD"}.get(name, name))

    def buffer(self, *tensors: Tensor, reads: bool, writes: bool) -> Buffer:
        return Buffer(tensors, reads=reads, writes=writes, dtype=self._dtype)

    def begin(self, group: Any, terms: Array, totals: Array | None, root: int) -> Requests:
        """Reduce to one rank, which alone has `totals`."""
        pairs = itertools.zip_longest(parts_of(terms), () if totals is None else parts_of(totals))
        return Requests(group._comm.Ireduce(part, total, self.op, root) for part, total in pairs)

    def delivery(self, buffer: Buffer, count: int) -> Callable[[], None]:
        def deliver() -> None:
            if self._averages:
                with np.errstate(all="ignore"):
                    buffer.array /= count
            buffer.deliver()

        return deliver


@functools.cache
def _operation(ufunc: Any) -> Any:
    """MPI's own minimum and maximum may lose a NaN."""

    def combine(other: Any, total: Any, datatype: Any) -> None:
        first, second = (np.frombuffer(each, f"f{datatype.size}") for each in (other, total))
        ufunc(first, second, out=second)

    return mpi().Op.Create(combine, commute=True)


@communicates
def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False) -> Any:
    """Replace every rank's `tensor` by the reduction of them all."""
    reduction = _Reduction("all_reduce", op, tensor)
    buffer = reduction.buffer(tensor, reads=True, writes=True)
    request = Requests(group._comm.Iallreduce(mpi().IN_PLACE, part, reduction.op) for part in parts_of(buffer.array))
    return group._begin("all_reduce", request, async_op, reduction.delivery(buffer, group.size()))


@communicates
def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    """Replace rank `dst`'s `tensor` by the reduction of them all."""
    root, reduction = group._member("reduce", "dst", dst, group_dst), _Reduction("reduce", op, tensor)
    buffer = reduction.buffer(tensor, reads=True, writes=group.rank() == root)
    if group.rank() != root:
        return group._begin("reduce", reduction.begin(group, buffer.array, None, root), async_op, None, buffer)
    own = buffer.array.copy()
    request = reduction.begin(group, own, buffer.array, root)
    return group._begin("reduce", request, async_op, reduction.delivery(buffer, group.size()), own)


@communicates
def reduce_scatter(
    output: Tensor, input_list: Sequence[Tensor], op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Any:
    """Fill each rank's `output` with the reduction of the tensors at its place in `input_list`. Sizes may differ."""
    reduction = _Reduction("reduce_scatter", op, output)
    check_one_for_each("input_list", input_list, group.size(), output, group.rank())
    return _scatter(reduction, output, input_list, [each.numel() for each in input_list], group, async_op)


@communicates
def reduce_scatter_tensor(
    output: Tensor, input: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Any:
    """`reduce_scatter` on equal pieces of `input`, which are concatenated or stacked along dimension 0."""
    reduction = _Reduction("reduce_scatter_tensor", op, output)
    check_multiple(checked_tensor("reduce_scatter_tensor", input), output, group.size())
    return _scatter(reduction, output, [input], [output.numel()] * group.size(), group, async_op)


def _scatter(
    reduction: _Reduction, output: Tensor, inputs: Sequence[Tensor], counts: list[int], group: Any, async_op: bool
) -> Any:
    part = reduction.buffer(output, reads=False, writes=True)
    whole = reduction.buffer(*inputs, reads=True, writes=False).apart_from(part)
    if len(parts_of(whole.array)) == 1:
        request = group._comm.Ireduce_scatter(whole.array, part.array, counts, reduction.op)
    else:
        request = Requests()
        for root, terms in enumerate(np.split(whole.array, np.cumsum(counts[:-1], dtype=np.int64))):
            request += reduction.begin(group, terms, part.array if root == group.rank() else None, root)
    return group._begin("reduce_scatter", request, async_op, reduction.delivery(part, group.size()), whole)
