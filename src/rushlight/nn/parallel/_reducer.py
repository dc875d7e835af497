"""Averages gradients over the ranks, a bucket at a time, while the backward pass goes on."""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from rushlight import distributed
from rushlight._core import keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.tensor import Tensor
from rushlight._operators import aten

_FIRST_BUCKET_BYTES = 2**20  # small, so that there is something to send early


class Bucket:
    """One flat tensor: the gradients of some parameters, and then for each whether it has one."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters, sizes = parameters, [each.numel() for each in parameters]
        with with_keys(off=keys.INFERENCE_MODE):
            self._flat = aten.empty(sum(sizes) + len(sizes), dtype=parameters[0].dtype, device="cpu")
            *pieces, self._has_grad = self._flat.split_with_sizes([*sizes, len(sizes)])
            self._grads = [piece.view(each.shape) for piece, each in zip(pieces, parameters, strict=True)]
        self.missing = 0
        self.work: Any = None

    def send(self, group: Any) -> None:
        self._has_grad.fill_(1)
        for index, (parameter, slot) in enumerate(zip(self.parameters, self._grads, strict=True)):
            if parameter.grad is None:
                slot.zero_()
                self._has_grad[index] = 0
            else:
                slot.copy_(parameter.grad)
        self.work = distributed.all_reduce(self._flat, distributed.ReduceOp.AVG, group, async_op=True)

    def receive(self) -> None:
        """A parameter that has a gradient on no rank is left with none, so that optimizers pass it over."""
        self.work.wait()
        for parameter, slot, has_grad in zip(self.parameters, self._grads, self._has_grad.tolist(), strict=True):
            if parameter.grad is not None:
                parameter.grad.copy_(slot)
            elif has_grad:
                parameter.grad = aten.empty_like(parameter).copy_(slot)


def in_buckets(parameters: Sequence[Tensor], most_bytes: float) -> list[Bucket]:
    """From the last to the first, which is about the order in which gradients come."""
    groups: list[list[Tensor]] = []
    room = 0.0
    for parameter in reversed(parameters):
        if room <= 0 or parameter.dtype is not groups[-1][0].dtype:
            room = most_bytes if groups else min(most_bytes, _FIRST_BUCKET_BYTES)
            groups.append([])
        groups[-1].append(parameter)
        room -= parameter.nbytes
    return [Bucket(each) for each in groups]


class Reducer:
    """Every rank sends every bucket in the same order, whichever parameters its own backward pass reaches.

    A parameter is ready when its gradient comes. Backward passes within the backward pass may bring it several, so
    for a static graph the first pass counts them, and sends nothing until it ends.
    """

    def __init__(self, parameters: Sequence[Tensor], most_bytes: float, group: Any, is_static: bool) -> None:
        self._is_counting = is_static
        self._expected: Counter[int] = Counter()  # of gradients, by a parameter's id
        self.is_armed = self.stays_armed = False
        self._buckets, self._group = in_buckets(parameters, most_bytes), group
        self._pass: Any = None
        self._arrived: Counter[int] = Counter()
        self._sent = 0
        arrive = weakref.WeakMethod(self._arrive)
        hooks = contextlib.ExitStack()
        for index, bucket in enumerate(self._buckets):
            for each in bucket.parameters:
                hooks.enter_context(
                    each.register_post_accumulate_grad_hook(functools.partial(_if_alive, arrive, index))
                )
        self.retire = weakref.finalize(self, hooks.close)

    def arm(self, grad: Tensor) -> None:
        """A hook for the module's results. The other ranks wait for this one even if it reaches no parameter."""
        self.is_armed = True
        if modes.backward_pass.reaches_all_leaves:
            self._begin()

    def _arrive(self, index: int, parameter: Tensor) -> None:
        if not self.is_armed:
            return
        self._begin()
        self._arrived[id(parameter)] += 1
        awaited = max(self._expected[id(parameter)], 1) - self._arrived[id(parameter)]
        if self._is_counting or awaited > 0:
            return
        if awaited < 0:
            raise RuntimeError(
                "DistributedDataParallel: a parameter got a second gradient from a backward pass within the backward "
                "pass. Use utils.checkpoint with use_reentrant=False, or pass static_graph=True if every pass is alike."
            )
        self._buckets[index].missing -= 1
        self._send(lambda bucket: not bucket.missing)

    def _begin(self) -> None:
        if self._pass is modes.backward_pass.afterwards:
            return
        for bucket in self._buckets:
            if bucket.work is not None:
                bucket.work.wait()  # the last pass may have raised
            bucket.work, bucket.missing = None, len(bucket.parameters)
        self._pass, self._arrived, self._sent = modes.backward_pass.afterwards, Counter(), 0
        self._pass.append(self._send_the_rest)

    def _send(self, is_ready: Callable[[Bucket], bool]) -> None:
        with with_keys(on=keys.NO_GRAD):
            while self._sent < len(self._buckets) and is_ready(self._buckets[self._sent]):
                self._buckets[self._sent].send(self._group)
                self._sent += 1
        if self._sent:
            self._buckets[self._sent - 1].work.is_completed()  # MPI moves data only while it is called

    def _send_the_rest(self) -> None:
        """Every module's reducer does so before any waits, since their order may differ between ranks."""
        self._send(lambda bucket: True)
        self._pass.append(self._finish)

    def _finish(self) -> None:
        with with_keys(on=keys.NO_GRAD):
            for bucket in self._buckets:
                bucket.receive()
        if self._is_counting:
            self._expected, self._is_counting = self._arrived, False
        self._pass, self.is_armed = None, self.stays_armed


def _if_alive(method: weakref.WeakMethod[Callable[..., None]], *arguments: Any) -> None:
    if (bound := method()) is not None:
        bound(*arguments)
