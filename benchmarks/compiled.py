"""Compiled functions, beside the faster of PyTorch's two ways, and beside running plainly.

PyTorch's compiler needs a C++ compiler, and some seconds for each function.
"""

import itertools
import subprocess
import sys
import time
from functools import partial

from benchmarks.workloads import floats, workload

JOBS = {}


def job(build, **options):
    """`build` gives a function and its arguments. If any requires grad, a step has the backward pass too."""

    def steps(torch, wrap):
        function, arguments = build(torch)
        function, leaves = wrap(function), [each for each in arguments if each.requires_grad]

        def step():
            result = function(*arguments)
            return torch.autograd.grad(result, leaves, result.detach())[0] if leaves else result

        return step

    def ways(torch):
        compiled = steps(torch, torch.compile)
        return [compiled, steps(torch, lambda function: function)] if torch.__name__ == "torch" else compiled

    JOBS[build.__name__] = steps
    workload("compiled", f"compiled_{build.__name__}", **options)(ways)


def oscillator(x, v):
    force = -x - 0.1 * v * (x * x - 1)
    return x + 0.01 * (v + 0.01 * force)


@job
def float64(torch):
    return oscillator, [floats(torch, 1_000_000, seed=seed).double() for seed in range(2)]


@partial(job, tolerance=2**-8)  # PyTorch's compiler differs from its own plain run by a rounding to bfloat16.
def bfloat16(torch):
    def norm(x, weight):
        wide = x.float()
        return ((wide * (wide.square().mean(-1, keepdim=True) + 1e-6).rsqrt()).to(x.dtype) * weight).float()

    return norm, [floats(torch, 1024, 2048).bfloat16(), torch.ones(2048).bfloat16()]


@job
def masks(torch):
    def huber(x, y):
        error = (x - y).abs()
        return torch.where((error < 1) & (y > -2), 0.5 * error * error, error - 0.5).masked_fill(y > 2, 0).mean(1)

    return huber, [floats(torch, 2000, 1000, seed=seed) for seed in range(2)]


@job
def columns(torch):
    def correlation(x, y):
        return ((x - x.mean(0)) * (y - y.mean(0))).mean(0)

    return correlation, [floats(torch, 8000, 256, seed=seed) for seed in range(2)]


@job
def distances(torch):
    def kernel(x, y):
        return (x[:, None] - y).square().sum(-1).mul(-0.1).exp().sum(1)

    return kernel, [floats(torch, 500, 24, seed=seed, grad=True) for seed in range(2)]


@job
def small(torch):
    return oscillator, [floats(torch, 16, seed=seed) for seed in range(2)]


def new_shapes(torch, wrap, elements):
    """Each call has a length that none had before."""
    x, v, lengths, function = (
        floats(torch, elements),
        floats(torch, elements, seed=1),
        itertools.count(),
        wrap(oscillator),
    )
    return lambda: function(x[(start := next(lengths)) :], v[start:])


def generation():
    """The seconds of 48 tokens from SmolLM2-135M in bfloat16 with a static cache, plain and replayed."""
    import rushlight

    rushlight.install_as_torch()
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct", dtype=rushlight.bfloat16)
    options = {"min_new_tokens": 48, "max_new_tokens": 48, "do_sample": False, "cache_implementation": "static"}
    times, texts = {}, set()
    for name, forward in [("plain", model.forward), ("replayed", rushlight.compile(model.forward, fullgraph=True))] * 6:
        model.forward, began = forward, time.perf_counter()
        texts.add(tuple(model.generate(rushlight.arange(500, 509)[None], **options)[0].tolist()))
        times.setdefault(name, []).append(time.perf_counter() - began)
    if len(texts) != 1:
        raise RuntimeError("generation: the texts differ")
    return times


def report(rounds):
    import rushlight
    from benchmarks.race import medians, one_turn, seconds

    builds = JOBS | {
        f"new shapes, {elements:,}": lambda torch, wrap, elements=elements: new_shapes(torch, wrap, elements)
        for elements in (100_000, 1_000_000, 4_000_000)
    }
    print(f"\n{'':24}{'plain':>14}{'compiled':>14}{'ratio':>8}{'slowest first call':>20}")
    for name, build in builds.items():
        steps = [build(rushlight, wrap) for wrap in (lambda function: function, rushlight.compile)]
        first = [max(seconds(step) for _ in range(3)) for step in steps][1]
        plain, compiled, ratio = medians([[*map(one_turn, steps)] for _ in range(rounds)])
        print(f"{name:24}{plain * 1e6:11.1f} us{compiled * 1e6:11.1f} us{ratio:8.2f}{first * 1e3:17.0f} ms", flush=True)
    subprocess.run([sys.executable, "-m", __name__], check=True)  # It installs rushlight as torch for good.


if __name__ == "__main__":
    for name, times in generation().items():
        print(f"generate, {name}: {times[0]:.2f} s the first time, and then {sorted(times[1:])[2]:.2f} s")
