"""Runs one function in several processes, and stops them all when one fails."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

_SECONDS_TO_TERMINATE = 5


class ProcessException(Exception):
    """The failure of the process with this index and id."""

    def __init__(self, msg: str, error_index: int, error_pid: int | None, *details: Any) -> None:
        super().__init__(msg, error_index, error_pid, *details)
        self.msg, self.error_index, self.error_pid = msg, error_index, error_pid

    def __str__(self) -> str:
        return self.msg


class ProcessRaisedException(ProcessException):
    """A process raised an exception. The message has its traceback."""


class ProcessExitedException(ProcessException):
    """A process exited with a status other than 0, or was killed."""

    def __init__(
        self, msg: str, error_index: int, error_pid: int | None, exit_code: int, signal_name: str | None = None
    ) -> None:
        super().__init__(msg, error_index, error_pid, exit_code, signal_name)
        self.exit_code, self.signal_name = exit_code, signal_name


def signal_of(exit_code: int) -> str | None:
    """The name of the signal that ended a process, if one did."""
    return next((each.name for each in signal.Signals if each == -exit_code), None)


def how_it_ended(exit_code: int) -> str:
    name = signal_of(exit_code)
    return f"was killed by signal {name}" if name else f"exited unexpectedly with exit code {exit_code}"


class ProcessContext:
    """The processes that `spawn` started."""

    def __init__(self, processes: list[BaseProcess], reports: list[Connection]) -> None:
        self.processes = processes
        self._running = {report: index for index, report in enumerate(reports)}

    def pids(self) -> list[int | None]:
        """The id of each process."""
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Wait for any process to end, and say whether all have.

        If it failed, the others get `grace_period` seconds to end and are then stopped, and its failure is raised.
        """
        ready: list[Any] = wait(self._running, timeout) if self._running else []
        for report in ready:
            index = self._running.pop(report)
            process = self.processes[index]
            with report:
                try:
                    trace = report.recv()
                except EOFError:
                    trace = None
            if trace is not None:
                self._stop(grace_period)
                raise ProcessRaisedException(f"process {index} raised an exception:\n{trace}", index, process.pid)
            process.join()
            if code := process.exitcode:
                self._stop(grace_period)
                message = f"process {index} {how_it_ended(code)}"
                raise ProcessExitedException(message, index, process.pid, code, signal_of(code))
        return not self._running

    def _stop(self, grace_period: float | None) -> None:
        for process in self.processes:
            process.join(grace_period or 0)
            process.terminate()
        for process in self.processes:
            process.join(_SECONDS_TO_TERMINATE)
            process.kill()
            process.join()
        self._running.clear()


def _run(fn: Callable[..., object], index: int, args: Sequence[Any], report: Connection) -> None:
    threading.Thread(target=_follow_parent, daemon=True).start()
    try:
        fn(index, *args)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)  # the parent has had it too, and one traceback is enough
    except Exception:
        report.send(traceback.format_exc())
        sys.exit(1)
    report.send(None)


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def start_processes(
    fn: Callable[..., object],
    args: Sequence[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Call `fn(index, *args)` in each of `nprocs` new processes, and wait for them unless `join` is false."""
    context: Any = multiprocessing.get_context(start_method)
    processes, reports = [], []
    for index in range(nprocs):
        report, their_end = context.Pipe(duplex=False)
        with their_end:
            process = context.Process(target=_run, args=(fn, index, args, their_end), daemon=daemon)
            process.start()
        processes.append(process)
        reports.append(report)
    started = ProcessContext(processes, reports)
    while join and not started.join():
        pass
    return None if join else started


spawn = start_processes
