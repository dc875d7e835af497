"""How much of a training step the profiler accounts for, and what it costs."""

import statistics
import time

from benchmarks.workloads import WORKLOADS


def report(rounds):
    import rushlight

    step, shares, costs = WORKLOADS["gpt_training"][1](rushlight), [], []

    def seconds():
        began = time.perf_counter()
        step()
        return time.perf_counter() - began

    for _ in range(rounds + 1):
        plain = seconds()
        with rushlight.profiler.profile() as profile:
            wall = seconds()
        shares.append(profile.key_averages().self_cpu_time_total / 1e6 / wall)
        costs.append(wall / plain)
    share, cost = statistics.median(shares[1:]), statistics.median(costs[1:])
    print(f"\nprofiler: its times add up to {share:.3f} of a GPT step, which takes {cost:.3f} times as long under it")
