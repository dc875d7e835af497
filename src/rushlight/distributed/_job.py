"""This process as one rank of an MPI job: how it joins, waits, fails and leaves.

Note [No hangs]
A rank that raises prints its traceback and aborts the job. One that exits tells the others how many collectives it
has begun in each group, so whoever waits for a later one raises instead. So that there is a place to notice this,
and a timeout or Ctrl-C, every operation is started without blocking and then polled.
"""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import functools
import importlib.util
import io
import os
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Hashable
from types import TracebackType
from typing import Any

from rushlight._core import launchers
from rushlight._core.locks import RLock
from rushlight._native import threads

_SECONDS_TO_SPIN = 0.05
_SECONDS_TO_POLL, _SECONDS_TO_SLEEP = 0.001, 0.004  # after that, by turns; data moves only while we poll
_SECONDS_TO_ABORT = 10

_yield_processor = getattr(os, "sched_yield", functools.partial(time.sleep, 0))


def is_available() -> bool:
    """Whether mpi4py is installed."""
    return importlib.util.find_spec("mpi4py") is not None


@functools.cache
def mpi() -> Any:
    """mpi4py's `MPI`. The first call joins the job."""
    try:
        import mpi4py

        if "mpi4py.MPI" not in sys.modules:
            mpi4py.rc.finalize = False  # a forked child must not, so `leave` does
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # the latter if it finds no MPI library
        raise ImportError("rushlight.distributed needs MPI: pip install mpi4py mpich") from error
    return MPI


class Job:
    def __init__(self) -> None:
        _abort_on_exceptions()
        _check_launcher(mpi().COMM_WORLD.size)
        self.comm = mpi().COMM_WORLD.Dup()
        self.rank, self.size = self.comm.rank, self.comm.size
        self.begun: Counter[Hashable] = Counter()  # collectives, by their group's serial number
        self.departed: dict[int, Counter[Hashable]] = {}  # what each rank that has left had begun
        self.unfinished: list[Any] = []  # works, whose buffers MPI may still use
        self.lock = RLock()  # Any thread that waits may complete any work.
        self._process = os.getpid()
        atexit.register(self._leave)
        self._share_processors()

    def _share_processors(self) -> None:
        host = self.comm.Split_type(mpi().COMM_TYPE_SHARED)
        own = threads.processors()
        rivals = sum(not own.isdisjoint(each) for each in host.allgather(own))
        threads.share_processors(rivals, host.size)
        host.Free()

    def is_own_process(self) -> bool:
        return os.getpid() == self._process

    def check_process(self, caller: str) -> None:
        if not self.is_own_process():
            raise RuntimeError(f"{caller}(): a forked process, such as a loader's worker, is no rank of the job")

    def poll(self, is_done: Callable[[], bool], check: Callable[[], None]) -> None:
        """Wait until `is_done`. `check` raises if that will never be."""
        turn_ends = time.monotonic() + _SECONDS_TO_SPIN
        while not is_done():
            _yield_processor()  # there may be more ranks than processors
            if time.monotonic() > turn_ends:
                self._read_notices()
                check()
                time.sleep(_SECONDS_TO_SLEEP)
                turn_ends = time.monotonic() + _SECONDS_TO_POLL

    def _read_notices(self) -> None:
        with self.lock:
            while message := self.comm.improbe():
                rank, self.departed[rank] = message.recv()

    def _leave(self) -> None:
        if not self.is_own_process() or mpi().Is_finalized():
            return
        _flush()
        notices = [self.comm.isend((self.rank, self.begun), rank) for rank in range(self.size) if rank != self.rank]
        try:
            for work in tuple(self.unfinished):
                work._abandon()
            self.poll(lambda: self._have_all_left() and mpi().Request.Testall(notices), lambda: None)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        mpi().Finalize()

    def _have_all_left(self) -> bool:
        self._read_notices()
        return bool(len(self.departed) == self.size - 1)


@functools.cache
def job() -> Job:
    return Job()


def _check_launcher(size: int) -> None:
    """Under the launcher of another MPI, each process would be a job of one, and would train alone."""
    if (launch := launchers.launch()) and launch.size != size and not launchers.is_spawned_worker():
        library = " ".join(mpi().Get_library_version().splitlines()[0].split(",")[0].split())
        raise RuntimeError(
            f"{launch.size} ranks were started, as {launch.variable} says, but MPI finds a job of {size}. The launcher "
            f"is not that of the library that mpi4py has loaded, {library}. Use that library's mpiexec, name another "
            "in MPI4PY_LIBMPI, or give srun the right --mpi."
        )


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


@functools.cache
def _abort_on_exceptions() -> None:
    report, process = sys.excepthook, os.getpid()

    def abort(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if os.getpid() != process or not is_available() or hasattr(sys, "ps1"):
            report(kind, error, trace)
            return
        try:
            with contextlib.redirect_stderr(io.StringIO()) as text:  # so that the ranks' lines are not mixed
                report(kind, error, trace)
            rank = launchers.launched_rank()
            sys.stderr.write(textwrap.indent(text.getvalue(), "" if rank is None else f"[rank{rank}]: "))
        finally:
            _abort()

    sys.excepthook = abort


def _abort() -> None:
    _flush()
    # Joining the job in order to end it waits for the others, who may never join. This timer needs no GIL.
    faulthandler.dump_traceback_later(_SECONDS_TO_ABORT, exit=True, file=os.open(os.devnull, os.O_WRONLY))
    if not mpi().Is_finalized() and mpi().COMM_WORLD.size > 1:
        time.sleep(0.1)  # for the launcher to pass on the traceback
        mpi().COMM_WORLD.Abort(1)
    faulthandler.cancel_dump_traceback_later()


if launchers.launched_rank() is not None and not launchers.is_spawned_worker():
    _abort_on_exceptions()  # the others may be waiting for this rank before it has joined
