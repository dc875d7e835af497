"""An operation that has begun."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Sequence
from datetime import timedelta
from typing import Any

from rushlight.distributed._job import job, mpi

_SECONDS_IN_FLIGHT = 2  # how long a message may still take after its sender has left


class Work:
    """What an operation gives under `async_op=True`. Its tensors are not to be touched until it has completed."""

    __module__ = "rushlight.distributed"

    def __init__(
        self,
        name: str,
        request: Any,
        timeout: timedelta,
        peers: Sequence[int],
        turn: tuple[Hashable, int] | None = None,
        finish: Callable[[Any], None] | None = None,
        buffers: object = None,
    ) -> None:
        """A collective has a `turn`: its group's serial number, and its own in that group. `finish` gets the status."""
        self._name, self._request, self._timeout, self._peers, self._turn = name, request, timeout, peers, turn
        self._finish, self._buffers, self._status = finish, buffers, mpi().Status()
        self._is_done, self._deserted_at = False, float("inf")
        job().unfinished.append(self)

    def is_completed(self) -> bool:
        """Whether it is done. Asking moves it along."""
        with job().lock:
            return self._test()

    def _test(self) -> bool:
        try:
            if self._is_done or not self._request.Test(self._status):
                return self._is_done
        except mpi().Exception as error:
            self._end()
            if error.Get_error_class() != mpi().ERR_TRUNCATE:
                raise
            raise RuntimeError(f"{self._name}(): more was sent than the tensor holds") from None
        finish = self._finish
        self._end()
        if finish:
            finish(self._status)
        return True

    def _end(self) -> None:
        self._is_done, self._finish, self._buffers = True, None, None
        job().unfinished.remove(self)

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Wait until it is done, by default for as long as its group's timeout."""
        began, limit = time.monotonic(), (timeout or self._timeout).total_seconds()

        def check() -> None:
            if time.monotonic() - began > limit:
                raise RuntimeError(f"{self._name}(): timed out after {limit:g} s on rank {job().rank}")
            self._check_peers()

        job().poll(self.is_completed, check)
        for other in job().unfinished[:1] if self._turn is None else tuple(job().unfinished):
            other.is_completed()  # one that nobody waits for is still to deliver
        return True

    def _check_peers(self) -> None:
        """See Note [No hangs]."""
        departed = job().departed
        if self._turn is not None:
            serial, number = self._turn
            gone = [rank for rank in self._peers if rank in departed and departed[rank][serial] < number]
        else:
            if all(rank in departed for rank in self._peers):
                self._deserted_at = min(self._deserted_at, time.monotonic())
            gone = list(self._peers) if time.monotonic() > self._deserted_at + _SECONDS_IN_FLIGHT else []
        if gone:
            raise RuntimeError(f"{self._name}(): rank {job().rank} is waiting for rank {gone[0]}, which has exited")

    def _abandon(self) -> None:
        """The process is ending. Others may need this operation, unless it only receives."""
        if self._turn is None and self._finish is not None and not self._is_done:
            self._finish = None
            self._request.Cancel()
        self.wait()
