"""What happens to a step when a second process runs the same one on the same cores. Twice the time is a fair share."""

import importlib
import subprocess
import sys
import time

from benchmarks.workloads import WORKLOADS


def mean_seconds(library, name):
    step = WORKLOADS[name][1](importlib.import_module(library))
    step()
    print(flush=True)
    sys.stdin.readline()  # so that all start together
    began, steps = time.perf_counter(), 0
    while time.perf_counter() < began + 2:
        step()
        steps += 1
    return (time.perf_counter() - began) / steps


def together(library, name, count):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-m", __name__, library, name], **pipes) for _ in range(count)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    return max(float(process.communicate()[0]) for process in processes)


def report(name="lstm_training"):
    print(f"\n{name}, ms a step{'alone':>10}{'beside another':>16}{'ratio':>8}")
    for library in ("torch", "rushlight"):
        alone, shared = together(library, name, 1), together(library, name, 2)
        print(f"{library:24}{alone * 1e3:10.1f}{shared * 1e3:16.1f}{shared / alone:8.2f}", flush=True)


if __name__ == "__main__":
    print(mean_seconds(*sys.argv[1:]))
