"""The collectives that only move elements. Each gives a `Work` if `async_op`, and otherwise waits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core.tensor import Tensor
from rushlight.distributed import _counts
from rushlight.distributed._buffers import Buffer, check_multiple, check_one_for_each, communicates, incoming, outgoing
from rushlight.distributed._counts import Messages


def _exchange(
    group: Any, sent: Buffer | None, received: Buffer | None, to: int | None = None, from_: int | None = None
) -> Any:
    """Begin to pass each rank its tensor of a buffer, or else all of it `to` one rank, or `from_` one.

    No rank knows whether another's buffer is large, so all use the one operation that takes any size.
    """

    def described(buffer: Buffer | None, only: int | None) -> list[Any]:
        if buffer is None:
            return messages.pieces(np.empty(1, np.uint8), [0] * group.size())
        with_one = [buffer.array.size if rank == only else 0 for rank in range(group.size())]
        return messages.pieces(buffer.array, buffer.counts if only is None else with_one)

    with Messages() as messages:
        return group._comm.Ialltoallw(described(sent, to), described(received, from_))


@communicates
def barrier(group: Any = None, async_op: bool = False, device_ids: Any = None) -> Any:
    """Wait until every rank has come here."""
    return group._begin("barrier", group._comm.Ibarrier(), async_op)


@communicates
def broadcast(
    tensor: Tensor, src: int | None = None, group: Any = None, async_op: bool = False, group_src: int | None = None
) -> Any:
    """Give every rank's `tensor` the values of rank `src`'s."""
    root = group._member("broadcast", "src", src, group_src)
    buffer = (outgoing if group.rank() == root else incoming)(tensor)
    with Messages() as messages:
        request = group._comm.Ibcast(messages.whole(buffer.array), root)
    return group._begin("broadcast", request, async_op, buffer.deliver)


@communicates
def all_gather(tensor_list: Sequence[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False) -> Any:
    """Fill `tensor_list` with each rank's `tensor`. Their sizes may differ."""
    check_one_for_each("tensor_list", tensor_list, group.size(), tensor, group.rank())
    whole = incoming(*tensor_list)
    part = outgoing(tensor).apart_from(whole)
    with Messages() as messages:
        received = messages.pieces(whole.array, whole.counts)
        if whole.array.nbytes <= _counts.MOST_BYTES:
            request = group._comm.Iallgatherv(messages.whole(part.array), [*received[:3], received[3][0]])
        else:
            sent = messages.pieces(part.array, part.counts * group.size(), [0] * group.size())
            request = group._comm.Ialltoallw(sent, received)
    return group._begin("all_gather", request, async_op, whole.deliver, part)


@communicates
def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Any:
    """Fill `output_tensor` with each rank's `input_tensor`, concatenated or stacked along dimension 0."""
    whole = incoming(output_tensor)
    part = outgoing(input_tensor).apart_from(whole)
    check_multiple(output_tensor, input_tensor, group.size())
    with Messages() as messages:
        request = group._comm.Iallgather(messages.whole(part.array), messages.whole(whole.array, group.size()))
    return group._begin("all_gather_into_tensor", request, async_op, whole.deliver, part)


@communicates
def gather(
    tensor: Tensor,
    gather_list: Sequence[Tensor] | None = None,
    dst: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    """Fill rank `dst`'s `gather_list` with each rank's `tensor`. By default that is rank 0."""
    root = group._member("gather", "dst", 0 if dst is group_dst is None else dst, group_dst)
    part = outgoing(tensor)
    if group.rank() != root:
        return group._begin("gather", _exchange(group, part, None, to=root), async_op, None, part)
    check_one_for_each("gather_list", gather_list, group.size(), tensor, root)
    whole = incoming(*gather_list or ())
    request = _exchange(group, part.apart_from(whole), whole, to=root)
    return group._begin("gather", request, async_op, whole.deliver, part)


@communicates
def scatter(
    tensor: Tensor,
    scatter_list: Sequence[Tensor] | None = None,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    """Fill each rank's `tensor` from its place in rank `src`'s `scatter_list`. By default that is rank 0."""
    root = group._member("scatter", "src", 0 if src is group_src is None else src, group_src)
    part, whole = incoming(tensor), None
    if group.rank() == root:
        check_one_for_each("scatter_list", scatter_list, group.size(), tensor, root)
        whole = outgoing(*scatter_list or ()).apart_from(part)
    request = _exchange(group, whole, part, from_=root)
    return group._begin("scatter", request, async_op, part.deliver, whole)


@communicates
def all_to_all(
    output_tensor_list: Sequence[Tensor], input_tensor_list: Sequence[Tensor], group: Any = None, async_op: bool = False
) -> Any:
    """Send each rank its tensor of the inputs, and receive one of the outputs from each."""
    check_one_for_each("input_tensor_list", input_tensor_list, group.size())
    own = input_tensor_list[group.rank()]
    check_one_for_each("output_tensor_list", output_tensor_list, group.size(), own, group.rank())
    received = incoming(*output_tensor_list)
    sent = outgoing(*input_tensor_list).apart_from(received)
    request = _exchange(group, sent, received)
    return group._begin("all_to_all", request, async_op, received.deliver, sent)


@communicates
def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
    async_op: bool = False,
) -> Any:
    """`all_to_all` on pieces along dimension 0, which by default are equal."""
    outputs, inputs = (
        tensor.split_with_sizes(sizes or [len(tensor) // group.size()] * group.size())
        for tensor, sizes in ((output, output_split_sizes), (input, input_split_sizes))
    )
    return all_to_all(outputs, inputs, group, async_op)
