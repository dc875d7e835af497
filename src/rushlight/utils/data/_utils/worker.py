"""What runs in a loader's worker process.

It answers each FETCH with exactly one reply, in order, and ends when the loader's end of the channel closes.
"""

from __future__ import annotations

import contextlib
import enum
import os
import pickle
import queue
import random
import signal
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rushlight._core.generator import default_generator
from rushlight._native.threads import set_num_threads
from rushlight.utils.data._utils import fetch
from rushlight.utils.data._utils.channel import Channel, Parcel, unpack
from rushlight.utils.data._utils.fetch import Fetcher, WorkerInfo, get_worker_info

__all__ = ["WorkerInfo", "get_worker_info"]

SECONDS_TO_FINISH = 2.0  # for a worker that is still busy when it is no longer wanted


class Request(enum.Enum):
    START_EPOCH = enum.auto()
    FETCH = enum.auto()


class Reply(enum.Enum):
    BATCH = enum.auto()
    FAILED = enum.auto()  # this batch did; the next may not
    BROKEN = enum.auto()  # the worker or its epoch could not start
    EXHAUSTED = enum.auto()


class Job(NamedTuple):
    fetcher: Fetcher
    worker_init_fn: Callable[[int], object] | None
    num_workers: int
    base_seed: int


class _Verbatim(str):
    """KeyError shows the `repr` of its message, which would put a traceback on one line."""

    __slots__ = ()
    __repr__ = str.__str__


class Failure:
    """An exception as its type and its traceback's text, since exceptions themselves often cannot be pickled."""

    def __init__(self, error: Exception, worker_id: int) -> None:
        trace = "".join(traceback.format_exception(error))
        self._message = f"Caught {type(error).__name__} in DataLoader worker process {worker_id}.\nOriginal {trace}"
        self._kind = b""
        with contextlib.suppress(Exception):
            self._kind = pickle.dumps(type(error))

    def exception(self) -> Exception:
        """One of the original type, if that can be made from a message and shows it."""
        with contextlib.suppress(Exception):
            kind = pickle.loads(self._kind)
            made: Exception = kind(_Verbatim(self._message) if issubclass(kind, KeyError) else self._message)
            if self._message not in str(made):
                made.add_note(self._message)
            return made
        return RuntimeError(self._message)


def serve(channel: Channel, parcel: Parcel, worker_id: int) -> None:
    # Ctrl-C reaches the whole process group, and is the loader's to act on. SIG_IGN would pass to subprocesses.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    channel.keep_from_children()
    inbox: queue.SimpleQueue[list[Any] | None] = queue.SimpleQueue()
    is_dismissed = threading.Event()
    threading.Thread(target=_listen, args=(channel, inbox, is_dismissed), daemon=True).start()

    fetcher = fault = None
    try:
        fetcher = _prepare(parcel.open(), worker_id)
    except Exception as error:
        fault = Failure(error, worker_id)
    while (message := inbox.get()) is not None and not is_dismissed.is_set():
        request = Request.FETCH
        try:
            request, indices = unpack(message)
            if fetcher is None or fault is not None:
                if request is Request.FETCH:
                    channel.send((Reply.BROKEN, fault))
            elif request is Request.START_EPOCH:
                fetcher.start_epoch()
            else:
                channel.send(_fetch(fetcher, indices))
        except Exception as error:
            if request is Request.FETCH:
                channel.send((Reply.FAILED, Failure(error, worker_id)))
            else:
                fault = Failure(error, worker_id)


def _listen(channel: Channel, inbox: queue.SimpleQueue[list[Any] | None], is_dismissed: threading.Event) -> None:
    """Always reading, so that the loader never waits to send, and its end is seen however busy the worker is."""
    try:
        while (message := channel.receive()) is not None:
            inbox.put(message)
    except Exception:
        traceback.print_exc()
    is_dismissed.set()
    inbox.put(None)
    time.sleep(SECONDS_TO_FINISH)
    os._exit(1)


def _prepare(job: Job, worker_id: int) -> Fetcher:
    seed = job.base_seed + worker_id
    set_num_threads(1)
    default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(np.random.SeedSequence([worker_id, job.base_seed]).generate_state(4))
    fetch.this_worker = WorkerInfo(worker_id, job.num_workers, seed, job.fetcher.dataset)
    if job.worker_init_fn is not None:
        job.worker_init_fn(worker_id)
    return job.fetcher


def _fetch(fetcher: Fetcher, indices: Any) -> tuple[Reply, Any]:
    try:
        return Reply.BATCH, fetcher(indices)
    except StopIteration:
        if not fetcher.is_stream:
            raise
        return Reply.EXHAUSTED, None
