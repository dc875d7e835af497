"""A loader's side of its worker processes.

Each worker is asked for a few batches at first, and for one more whenever one of its own is taken. So the
workers take turns, the same one makes the same batch in every run, and no reply has to be put back in order.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import multiprocessing
import signal
import socket
import time
from collections import deque
from collections.abc import Iterator
from multiprocessing import resource_tracker
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from multiprocessing.util import Finalize
from typing import Any, NamedTuple, NoReturn

from rushlight.multiprocessing._spawning import how_it_ended
from rushlight.utils.data._utils.channel import Channel, Parcel, unpack
from rushlight.utils.data._utils.worker import SECONDS_TO_FINISH, Job, Reply, Request, serve

# A death is seen at once by its descriptors, unless a process that the worker forked in C holds them open.
_SECONDS_BETWEEN_CHECKS = 1.0


class _Worker(NamedTuple):
    process: BaseProcess
    channel: Channel


class Pool:
    """The workers, and the batches that they owe. They are stopped when it is closed or collected, or at exit."""

    def __init__(self, job: Job, context: Any, prefetch_factor: int, timeout: float, in_order: bool) -> None:
        self._prefetch_factor, self._timeout, self._in_order = prefetch_factor, timeout, in_order
        self._workers: list[_Worker] = []
        self._owing: deque[_Worker] = deque()  # once for each batch, in the order of asking
        self._indices: Iterator[Any] = iter(())
        self._stop = Finalize(self, _stop, (self._workers,), exitpriority=0)
        context = context or multiprocessing.get_context()
        with self._closing_on_failure():
            for worker_id in range(job.num_workers):
                self._start(context, job, worker_id)

    @property
    def is_open(self) -> bool:
        """False too in a child process, whose workers these are not."""
        return self._stop.still_active()

    def close(self) -> None:
        self._stop()

    def _start(self, context: Any, job: Job, worker_id: int) -> None:
        ours, theirs = map(Channel, socket.socketpair())
        theirs.leave_to_child()
        parcel = Parcel(job)
        process = context.Process(target=serve, args=(theirs, parcel, worker_id), daemon=True)
        with contextlib.closing(theirs), _holding_interrupts(context.get_start_method()):
            try:
                process.start()
            except BaseException:
                ours.close()
                raise
            self._workers.append(_Worker(process, ours))

    def start_epoch(self, indices: Iterator[Any]) -> None:
        while self._owing:  # from an epoch that was left early
            self._take()
        self._indices = indices
        with self._closing_on_failure():
            for worker in self._workers:
                worker.channel.send((Request.START_EPOCH, None))
        for worker in self._workers * self._prefetch_factor:
            self._ask(worker)

    def __next__(self) -> Any:
        while self._owing:
            worker, message = self._take()
            try:
                reply, contents = unpack(message)
            except Exception as error:
                self._ask(worker)
                raise RuntimeError("a batch from a DataLoader worker could not be unpickled") from error
            if reply is Reply.EXHAUSTED:
                continue
            if reply is Reply.BROKEN:
                self.close()
            else:
                self._ask(worker)
            if reply is not Reply.BATCH:
                raise contents.exception()
            return contents
        raise StopIteration

    def _ask(self, worker: _Worker) -> None:
        for indices in itertools.islice(self._indices, 1):
            with self._closing_on_failure():
                worker.channel.send((Request.FETCH, indices))
                self._owing.append(worker)

    def _take(self) -> tuple[_Worker, list[Any]]:
        if not self.is_open:
            raise RuntimeError("this DataLoader iterator's workers have been stopped; iterate over the loader anew")
        worker = self._first_ready()
        with self._closing_on_failure():
            message = worker.channel.receive()
            if message is None:
                self._report_death(worker)
            self._owing.remove(worker)
        return worker, message

    def _first_ready(self) -> _Worker:
        awaited = [self._owing[0]] if self._in_order else list(dict.fromkeys(self._owing))
        deadline = time.monotonic() + (self._timeout or math.inf)
        while (left := deadline - time.monotonic()) > 0:
            watched: list[Any] = [each.channel for each in awaited] + [each.process.sentinel for each in self._workers]
            ready: list[Any] = wait(watched, min(left, _SECONDS_BETWEEN_CHECKS))
            for worker in awaited:
                if worker.channel in ready:
                    return worker
            for worker in self._workers:
                if not worker.process.is_alive():
                    self._report_death(worker)
        raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")

    def _report_death(self, worker: _Worker) -> NoReturn:
        name = f"DataLoader worker {self._workers.index(worker)} (pid {worker.process.pid})"
        self.close()
        code = worker.process.exitcode or 0
        if code < 0:
            hint = ", as the system does when memory runs out" if code == -getattr(signal, "SIGKILL", 0) else ""
            raise RuntimeError(f"{name} exited unexpectedly: it {how_it_ended(code)}{hint}")
        raise RuntimeError(f"{name} {how_it_ended(code)}")

    @contextlib.contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        """For steps that, if cut short by Ctrl-C or an error, leave it unknown who owes what."""
        try:
            yield
        except BaseException:
            self.close()
            raise


@contextlib.contextmanager
def _holding_interrupts(start_method: str) -> Iterator[None]:
    """Block SIGINT, so that a worker starts with it blocked, and Ctrl-C cannot reach it before it is ready."""
    # A fork server might start now, and would block it for all its later children.
    if start_method == "forkserver" or not hasattr(signal, "pthread_sigmask"):
        yield
        return
    if start_method == "spawn":
        resource_tracker.ensure_running()  # starting it unblocks the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _stop(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.channel.close()
    deadline = time.monotonic() + SECONDS_TO_FINISH
    for worker in workers:
        worker.process.join(max(0, deadline - time.monotonic()))
        worker.process.kill()
        worker.process.join()
