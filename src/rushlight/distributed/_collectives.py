"""The collectives that only move elements. Each gives a `Work` if `async_op`, and otherwise waits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.distributed._buffers import check_multiple, check_one_for_each, communicates, incoming, outgoing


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
    return group._begin("broadcast", group._comm.Ibcast(buffer.as_bytes, root), async_op, buffer.deliver)


@communicates
def all_gather(tensor_list: Sequence[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False) -> Any:
    """Fill `tensor_list` with each rank's `tensor`. Their sizes may differ."""
    check_one_for_each("tensor_list", tensor_list, group.size(), tensor, group.rank())
    whole = incoming(*tensor_list)
    part = outgoing(tensor).apart_from(whole)
    request = group._comm.Iallgatherv(part.as_bytes, whole.as_pieces)
    return group._begin("all_gather", request, async_op, whole.deliver, part)


@communicates
def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Any:
    """Fill `output_tensor` with each rank's `input_tensor`, concatenated or stacked along dimension 0."""
    whole = incoming(output_tensor)
    part = outgoing(input_tensor).apart_from(whole)
    check_multiple(output_tensor, input_tensor, group.size())
    request = group._comm.Iallgather(part.as_bytes, whole.as_bytes)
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
        return group._begin("gather", group._comm.Igatherv(part.as_bytes, None, root), async_op, None, part)
    check_one_for_each("gather_list", gather_list, group.size(), tensor, root)
    whole = incoming(*gather_list or ())
    request = group._comm.Igatherv(part.apart_from(whole).as_bytes, whole.as_pieces, root)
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
    request = group._comm.Iscatterv(whole and whole.as_pieces, part.as_bytes, root)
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
    request = group._comm.Ialltoallv(sent.as_pieces, received.as_pieces)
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
