"""How the cost of a ragged batch grows with its size, and what it costs that its lengths are new."""

import re
import resource
import subprocess
import sys
from pathlib import Path

import rushlight as torch
from benchmarks.race import medians, one_turn, seconds
from benchmarks.workloads import block, floats, sentence_lengths

WIDTH = 128


def ragged_batch(lengths, width=WIDTH):
    return torch.nested.nested_tensor_from_jagged(floats(torch, sum(lengths), width), lengths=torch.tensor(lengths))


def indexing(count):
    batch = ragged_batch(sentence_lengths(count), width=4)
    return lambda: batch[count // 2]


def forward_and_backward(layer, lengths):
    batch, parameters = ragged_batch(lengths), list(layer.parameters())
    return lambda: torch.autograd.grad(layer(batch).sum(1).square().mean(), parameters)


def in_turns(steps, rounds):
    return medians([[one_turn(step) for step in steps] for _ in range(rounds)])


def repeated_and_new(layer, count, rounds):
    """Each batch is run twice, so that the work is the same, and only the first time are its lengths new."""
    pairs = []
    for seed in range(1, 5 * rounds + 1):
        step = forward_and_backward(layer, sentence_lengths(count, seed))
        new, repeated = seconds(step), seconds(step)
        pairs.append((repeated, new))
    return medians(pairs)


def peak_bytes():
    if sys.platform == "linux":  # where ru_maxrss starts at the size of the parent
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def growth_of_peak(count, copies):
    """What a batch and three steps on it add to the peak of a process that has only run a tiny one."""
    layer = block(torch, WIDTH)
    forward_and_backward(layer, [2, 3])()
    before = peak_bytes()
    seconds(forward_and_backward(layer, sentence_lengths(count) * copies), calls=3)
    return peak_bytes() - before


def show(title, unit, scale, first, second, ratio):
    print(f"{title:54}{first * scale:9.1f} {unit}{second * scale:9.1f} {unit}{ratio:8.2f}", flush=True)


def report(rounds, count=128, most=100_000):
    print(f"\n{'scaling':54}{'first':>12}{'second':>12}{'ratio':>8}")
    show(f"x[i] of 10 components, and of {most:,}", "us", 1e6, *in_turns([indexing(10), indexing(most)], rounds))

    layer, sizes = block(torch, WIDTH), f"{count} sequences, and {10 * count:,}"
    steps = [forward_and_backward(layer, sentence_lengths(count) * copies) for copies in (1, 10)]
    show(f"a block with backward on {sizes}", "ms", 1e3, *in_turns(steps, rounds))
    commands = [[sys.executable, "-m", __name__, str(count), str(copies)] for copies in (1, 10)]
    small, large = (int(subprocess.check_output(command)) for command in commands)
    show("its peak memory", "MB", 1e-6, small, large, large / small)

    for size in (max(count // 16, 2), count):
        show(f"{size} sequences whose lengths repeat, and are new", "ms", 1e3, *repeated_and_new(layer, size, rounds))


if __name__ == "__main__":
    print(growth_of_peak(*map(int, sys.argv[1:])))
