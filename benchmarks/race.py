"""Times two libraries on one workload. The ratio is the median over pairs of turns."""

import importlib
import statistics
import sys
import time

import numpy as np

from benchmarks import compiled, fresh, general, half, hub, indexing, jagged, sparse, spatial, subclasses, transforms  # noqa: F401  (they add workloads)
from benchmarks.workers import Workers, serve
from benchmarks.workloads import TOLERANCES, WORKLOADS

TURN_SECONDS = 0.05


class Race(Workers):
    def __init__(self, rival):
        super().__init__(__name__, (rival, "rushlight"))

    def run(self, name, rounds):
        """The rival's time, ours, and their ratio. The results must agree."""
        expected, found = map(np.array, self.ask_each(name))
        if not np.linalg.norm(found - expected) <= TOLERANCES[name] * np.linalg.norm(expected):
            raise RuntimeError(f"{name}: the results differ")
        return medians([self.ask_each("time") for _ in range(rounds)])


def medians(pairs):
    """Of the first of each pair, of the second, and of the second over the first."""
    first, second = np.array(pairs).T
    return np.median(first), np.median(second), np.median(second / first)


def seconds(step, calls=1):
    began = time.perf_counter()
    for _ in range(calls):
        step()
    return (time.perf_counter() - began) / calls


def one_turn(step):
    """The median time of a call. Quick ones are timed in batches."""
    calls, deadline = max(1, int(0.002 / seconds(step))), time.perf_counter() + TURN_SECONDS
    times = [seconds(step, calls)]
    while time.perf_counter() < deadline:
        times.append(seconds(step, calls))
    return statistics.median(times)


def fastest(ways):
    if not isinstance(ways, list):
        return ways
    return min(ways, key=lambda way: min(one_turn(way), one_turn(way)))


def compete(library):
    """Answer a workload's name with a sample of its result, and "time" with a turn of that workload."""
    step = None

    def answer(request):
        nonlocal step
        if request == "time":
            return one_turn(step)
        step = fastest(WORKLOADS[request][1](library))
        values = (step() if library is np else step().detach().numpy()).ravel()
        return values[:: max(1, values.size // 61)].tolist()

    serve(answer)


if __name__ == "__main__":
    compete(importlib.import_module(sys.argv[1]))
