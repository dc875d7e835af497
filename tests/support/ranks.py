"""Runs tests on the ranks of an MPI job on this machine. The job outlives a test, since starting one is slow."""

import atexit
import contextlib
import functools
import importlib
import inspect
import json
import os
import select
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from tests.support.depth import by_depth
from tests.support.processes import ROOT

# Neither job opens a socket beyond this machine's loopback.
OPEN_MPI = ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", "3000"]
if os.environ.get("RUSHLIGHT_TEST_MPI") == "openmpi":
    LAUNCHER, RANK_VARIABLE = OPEN_MPI, "OMPI_COMM_WORLD_RANK"
    TRANSPORTS = {
        "MPI4PY_LIBMPI": "libmpi.so.40",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
else:
    LAUNCHER, RANK_VARIABLE = [Path(sys.executable).with_name("mpiexec.gforker")], "PMI_RANK"
    TRANSPORTS = {"UCX_TLS": "self,sm"}
SECONDS_FOR_A_TEST = by_depth(300, 3000)


def launch(count, *arguments, **environment):
    """Run `count` new interpreters as one job, and return the finished launcher."""
    command = list(map(str, [*LAUNCHER, "-n", count, sys.executable, *arguments]))
    environment = os.environ | TRANSPORTS | {"MPIEXEC_TIMEOUT": "120"} | environment
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, cwd=ROOT, check=False)


class Job:
    """Each rank reads calls from a named pipe of its own, and the first one answers when all have returned."""

    def __init__(self, count):
        self._folder = tempfile.TemporaryDirectory()
        self._log, pipes = Path(self._folder.name, "log"), []
        for name in ("answers", *range(count)):
            os.mkfifo(path := Path(self._folder.name, str(name)))
            pipes.append(os.open(path, os.O_RDWR))
        self._answers, *self._requests = pipes
        command = [*LAUNCHER, "-n", str(count), sys.executable, "-m", __name__, self._folder.name]
        with self._log.open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._launcher = subprocess.Popen(command, env=os.environ | TRANSPORTS, cwd=ROOT, **streams)

    def call(self, function, arguments):
        for pipe in self._requests:
            os.write(pipe, f"{json.dumps([function.__module__, function.__name__, arguments])}\n".encode())
        deadline = time.monotonic() + SECONDS_FOR_A_TEST
        while not select.select([self._answers], [], [], 0.1)[0]:
            if self._launcher.poll() is not None or time.monotonic() > deadline:
                raise AssertionError(f"the ranks have ended or hang:\n{self._log.read_text()}")
        os.read(self._answers, 1)

    def close(self):
        for pipe in (self._answers, *self._requests):
            os.close(pipe)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._launcher.wait(5)
        self._launcher.terminate()
        self._folder.cleanup()


_jobs = {}
atexit.register(lambda: [each.close() for each in _jobs.values()])


def on_ranks(*counts):
    """The test's body runs on every rank of a job of each size, in the default group. Arguments go as JSON."""

    def decorate(function):
        @functools.wraps(function)
        def test(**arguments):
            for count in counts:
                job = _jobs.pop(count, None) or Job(count)
                with contextlib.ExitStack() as on_failure:
                    on_failure.callback(job.close)
                    job.call(function, arguments)
                    on_failure.pop_all()
                _jobs[count] = job

        return test

    return decorate


def serve(folder):
    import rushlight as rl

    rl.distributed.init_process_group()
    rank = rl.distributed.get_rank()
    warnings.simplefilter("error", RuntimeWarning)
    warnings.filterwarnings("ignore", ".*gathers the whole tensor")
    with Path(folder, str(rank)).open() as requests, Path(folder, "answers").open("wb", buffering=0) as answers:
        for module, name, arguments in map(json.loads, requests):
            rl.manual_seed(0)
            inspect.unwrap(getattr(importlib.import_module(module), name))(**arguments)
            rl.distributed.barrier()
            answers.write(b"." * (rank == 0))


if __name__ == "__main__":
    serve(sys.argv[1])
