"""From one rank to another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rushlight._core.tensor import Tensor
from rushlight.distributed._buffers import communicates, incoming, outgoing
from rushlight.distributed._counts import Messages
from rushlight.distributed._job import job, mpi
from rushlight.distributed._work import Work


@communicates
def isend(
    tensor: Tensor, dst: int | None = None, group: Any = None, tag: int = 0, group_dst: int | None = None
) -> Work:
    """Begin to send `tensor` to rank `dst`."""
    peer, buffer = group._member("send", "dst", dst, group_dst), outgoing(tensor)
    with Messages() as messages:
        request = group._comm.Isend(messages.whole(buffer.array), peer, tag)
    return Work("send", request, group._timeout, [group._ranks[peer]], buffers=buffer)


@communicates
def irecv(
    tensor: Tensor, src: int | None = None, group: Any = None, tag: int = 0, group_src: int | None = None
) -> Work:
    """Begin to fill `tensor` with what rank `src`, or by default any rank, sends with this `tag`."""
    is_any, buffer = src is group_src is None, incoming(tensor)
    peer = mpi().ANY_SOURCE if is_any else group._member("recv", "src", src, group_src)
    peers = [each for each in group._ranks if each != job().rank] if is_any else [group._ranks[peer]]

    def finish(status: Any) -> None:
        if (count := status.Get_elements(mpi().BYTE)) != buffer.array.nbytes:
            raise RuntimeError(f"recv(): the tensor holds {buffer.array.nbytes} bytes, but {count} came")
        buffer.deliver()

    with Messages() as messages:
        request = group._comm.Irecv(messages.whole(buffer.array), peer, tag)
    return Work("recv", request, group._timeout, peers, finish=finish)


@communicates
def send(tensor: Tensor, dst: int | None = None, group: Any = None, tag: int = 0, group_dst: int | None = None) -> None:
    """Send `tensor` to rank `dst`."""
    if group._member("send", "dst", dst, group_dst) == group.rank():
        raise ValueError("a rank cannot wait for itself to receive; use isend()")
    isend(tensor, dst, group, tag, group_dst).wait()


@communicates
def recv(tensor: Tensor, src: int | None = None, group: Any = None, tag: int = 0, group_src: int | None = None) -> int:
    """Fill `tensor` with what rank `src`, or by default any rank, sends with this `tag`. It gives the sender."""
    work = irecv(tensor, src, group, tag, group_src)
    work.wait()
    return int(group._ranks[work._status.source])


class P2POp(NamedTuple):
    """A call of `isend` or `irecv`, for `batch_isend_irecv` to make."""

    op: Callable[..., Work]
    tensor: Tensor
    peer: int | None = None
    group: Any = None
    tag: int = 0
    group_peer: int | None = None


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Work]:
    """Begin them all, in order."""
    if not all(isinstance(each, P2POp) and each.op in (isend, irecv) for each in p2p_op_list):
        raise ValueError("batch_isend_irecv(): expected a list of P2POp, each with isend or irecv")
    return [op(*arguments) for op, *arguments in p2p_op_list]
