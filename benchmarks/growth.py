"""Time and peak memory of the models, at their usual size and at ten times it. Each runs in a new process."""

import importlib
import json
import subprocess
import sys

from benchmarks.race import one_turn
from benchmarks.scaling import peak_bytes
from benchmarks.workloads import WORKLOADS


def measure(library, name, scale):
    """The time of a step, the process's peak, and how much of that the workload added to a first tiny step."""
    torch = importlib.import_module(library)
    WORKLOADS["tiny_mlp"][1](torch)()
    before = peak_bytes()
    step = WORKLOADS[name][1](torch, scale=scale)
    return min(one_turn(step) for _ in range(3)), peak_bytes(), peak_bytes() - before


def report():
    print(
        f"\n{'growth':22}{'ms: torch':>12}{'ours':>8}{'peak MB: torch':>17}{'ours':>8}"
        f"{'added MB: torch':>18}{'ours':>8}"
    )
    for name in (name for name, (group, _) in WORKLOADS.items() if group == "models"):
        for scale in (1, 10):
            commands = [[sys.executable, "-m", __name__, each, name, str(scale)] for each in ("torch", "rushlight")]
            seconds, peaks, added = zip(*(json.loads(subprocess.check_output(each)) for each in commands), strict=True)
            print(
                f"{f'{name} x{scale}':22}{seconds[0] * 1e3:12.1f}{seconds[1] * 1e3:8.1f}{peaks[0] / 1e6:17.0f}"
                f"{peaks[1] / 1e6:8.0f}{added[0] / 1e6:18.0f}{added[1] / 1e6:8.0f}",
                flush=True,
            )


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:3], int(sys.argv[3]))))
