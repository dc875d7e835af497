"""Times two libraries on one workload, each in a process of its own.

A shared machine's speed drifts within seconds, so they take short turns, and the ratio is the median
over pairs of turns. The idle one is stopped, so that its threads cannot spin.
"""

import importlib
import json
import signal
import statistics
import subprocess
import sys
import time

import numpy as np

from benchmarks.workloads import WORKLOADS

TURN_SECONDS = 0.05


class Race:
    def __init__(self, rival):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._workers = [
            subprocess.Popen([sys.executable, "-m", __name__, name], **pipes) for name in (rival, "rushlight")
        ]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for worker in self._workers:
            worker.kill()
            worker.wait()

    def _ask_each(self, request):
        replies = []
        for worker in self._workers:
            worker.send_signal(signal.SIGCONT)
            print(request, file=worker.stdin, flush=True)
            replies.append(json.loads(worker.stdout.readline()))
            worker.send_signal(signal.SIGSTOP)
        return replies

    def run(self, name, rounds):
        """The rival's time, ours, and their ratio. The results must agree."""
        expected, found = map(np.array, self._ask_each(name))
        if not np.linalg.norm(found - expected) <= 1e-3 * np.linalg.norm(expected):
            raise RuntimeError(f"{name}: the results differ")
        theirs, ours = np.array([self._ask_each("time") for _ in range(rounds)]).T
        return np.median(theirs), np.median(ours), np.median(ours / theirs)


def one_turn(step):
    """The median time of a call. Quick ones are timed in batches."""

    def timed(calls):
        began = time.perf_counter()
        for _ in range(calls):
            step()
        return (time.perf_counter() - began) / calls

    calls, deadline = max(1, int(0.002 / timed(1))), time.perf_counter() + TURN_SECONDS
    times = [timed(calls)]
    while time.perf_counter() < deadline:
        times.append(timed(calls))
    return statistics.median(times)


def serve(library):
    """Answer a workload's name with a sample of its result, and "time" with a turn of that workload."""
    step = None
    for request in map(str.strip, sys.stdin):
        if request == "time":
            reply = one_turn(step)
        else:
            step = WORKLOADS[request][1](library)
            result = step()
            values = (result if library is np else result.detach().numpy()).ravel()
            reply = values[:: max(1, values.size // 61)].tolist()
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve(importlib.import_module(sys.argv[1]))
