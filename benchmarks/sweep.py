"""Every public operator in every dtype, beside PyTorch on one thread: CPU time, and the memory that a call adds.

    python -m benchmarks.sweep [PATTERN] [--dtypes ...]

A call has about a million elements, or a twenty-fifth of that where PyTorch would need over 0.1 s or a vast result.
Calls that touch no elements, such as views, are left out. Each operator has a process of its own.
"""

import argparse
import contextlib
import ctypes
import json
import multiprocessing
import os
import re
import signal
import statistics
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.sweep_calls import LEAST_SIDE, Making, arguments_of, call, find_recipe

BACKWARD = "backward"  # in float32, with the forward pass
DTYPES = f"float32 {BACKWARD} float64 float16 bfloat16 int64 int32 int16 int8 uint8 bool complex64 complex128".split()
MOST_SIDE, GROWTH = 1000, 5
MOST_SECONDS, MOST_ELEMENTS, LEAST_SECONDS = 0.1, 10**7, 50e-6
SLACK_MB = 16


class Row(NamedTuple):
    operator: str
    dtype: str
    side: int
    their_seconds: float
    our_seconds: float
    their_mb: float
    our_mb: float
    agrees: bool

    @property
    def ratio(self):
        return self.our_seconds / self.their_seconds

    @property
    def is_wasteful(self):
        return self.our_mb > 2 * self.their_mb + SLACK_MB

    def __str__(self):
        figures = f"{self.our_seconds * 1e3:8.2f} ms {self.ratio:7.1f}x {self.our_mb:6.0f} MB to {self.their_mb:4.0f}"
        return f"{self.operator:41} {self.dtype:11}{self.side:5}{figures}{'' if self.agrees else '  differs'}"


def swept_operators():
    """The public ones, but for `out=` and in-place forms, which share their kernels with the others."""
    import torch

    from rushlight._dispatch.table import all_operators

    for ours in all_operators():
        name, overload = ours._name, ours._overload or "default"
        is_public = ours.namespace == "aten" and not name.startswith("_") and "backward" not in name
        theirs = getattr(getattr(torch.ops.aten, name, None), overload, None)
        writes = any(each.type.is_written and not each.type.is_optional for each in ours.schema.arguments)
        if is_public and theirs and not (writes or ours._traits.only_allocates):
            yield ours, theirs


def tensors_in(value):
    if isinstance(value, tuple | list):
        return [tensor for each in value for tensor in tensors_in(each)]
    return [value] if hasattr(value, "requires_grad") else []


def prepared(operator, schema, recipe, making):
    """The call, as a function of no arguments."""
    arguments = arguments_of(recipe, making._replace(dtype=making.dtype.replace(BACKWARD, "float32")))
    for each in schema.arguments:
        if each.type.is_written and arguments[each.name] is not None:
            arguments[each.name] = arguments[each.name].clone()
    if making.dtype != BACKWARD:
        return lambda: call(operator, schema, arguments)
    name = next(name for name, each in arguments.items() if tensors_in([each]) and each.is_floating_point())
    arguments[name] = leaf = arguments[name].detach().requires_grad_()

    def both_ways():
        result = next(each for each in tensors_in(call(operator, schema, arguments)) if each.requires_grad)
        return making.library.autograd.grad(result, leaf, result.detach()), result

    return both_ways


def least_seconds(function):
    times = []
    while len(times) < 4 and sum(times) < MOST_SECONDS:
        began = time.process_time()
        function()
        times.append(time.process_time() - began)
    return min(times)


def added_megabytes(function, library):
    """The result, and the rise of the process's peak. Memory that is free for reuse is first given back."""

    def status(key):
        return int(Path("/proc/self/status").read_text().split(key)[1].split()[0]) / 1024

    getattr(library.cpu, "empty_cache", int)()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS:")
    return function(), status("VmHWM:") - before


def agree(ours, theirs):
    """On a sample of the first result. Sizes are compared, since a factorization's signs are free."""
    for pair in zip(tensors_in(ours)[:1], tensors_in(theirs)[:1], strict=True):
        if pair[0].shape != pair[1].shape:
            return False
        found, expected = (np.abs(each.detach().to_dense().flatten()[::97].clone().tolist()) * 1.0 for each in pair)
        scale = expected[np.isfinite(expected)].max(initial=0)
        return bool(np.isclose(found, expected, 0.05, 0.02 * scale, equal_nan=True).all())
    return True


def sweep_one(ours, theirs, dtypes, send):
    import torch

    import rushlight

    schema = ours.schema
    if (found := find_recipe(torch, theirs, schema)) is None:
        return send(f"{ours}: no call was found")
    form, recipe = found
    for dtype in dtypes:
        side, result = LEAST_SIDE, None
        try:
            while side < MOST_SIDE:
                function = prepared(theirs, schema, recipe, Making(torch, dtype, side, form))
                elements = sum(each.numel() for each in tensors_in(function()))
                if elements * GROWTH**2 > MOST_ELEMENTS or least_seconds(function) * GROWTH**2 > MOST_SECONDS:
                    break
                side *= GROWTH
            function = prepared(theirs, schema, recipe, Making(torch, dtype, side, form))
            expected, their_mb = added_megabytes(function, torch)
        except Exception:
            continue  # PyTorch lacks this dtype.
        their_seconds = least_seconds(function)
        try:
            function = prepared(ours, schema, recipe, Making(rushlight, dtype, side, form))
            function()  # This one imports, and generates code.
            result, our_mb = added_megabytes(function, rushlight)
        except StopIteration:
            continue  # We give it no gradient.
        except Exception as error:
            send(f"{ours}, {dtype}: {error!r:.120}")
            continue
        agrees = rushlight.Tag.nondeterministic_seeded in ours.tags or agree(result, expected)
        del result, expected
        row = Row(str(ours)[5:], dtype, side, their_seconds, least_seconds(function), their_mb, our_mb, agrees)
        if max(row.their_seconds, row.our_seconds / 2) > LEAST_SECONDS:
            send(row)
    return None


def in_own_process(ours, theirs, dtypes):
    """PyTorch may crash on arguments that are guesses."""

    def work():
        signal.alarm(60)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # PyTorch warns from C++.
        sweep_one(ours, theirs, dtypes, writer.send)

    reader, writer = multiprocessing.Pipe(duplex=False)
    (process := multiprocessing.get_context("fork").Process(target=work)).start()
    writer.close()
    with contextlib.suppress(EOFError):
        while True:
            yield reader.recv()
    process.join()
    if process.exitcode:
        yield f"{ours}: the process ended with {process.exitcode}"


def report(pattern="", dtypes=DTYPES, file=None):
    import torch

    import rushlight

    warnings.simplefilter("ignore")
    for library in (torch, rushlight):
        library.set_num_threads(1)
    torch.autograd.grad(leaf := torch.ones(1, requires_grad=True), leaf, leaf)  # It imports much, the first time.
    rows = []
    for ours, theirs in swept_operators():
        for found in in_own_process(ours, theirs, dtypes) if re.search(pattern, str(ours)[5:]) else ():
            rows += [found] if isinstance(found, Row) else []
            if isinstance(found, str) or found.ratio > 2 or found.is_wasteful or not found.agrees:
                print(found, flush=True)
    if file:
        Path(file).write_text(json.dumps([each._asdict() for each in rows]))
    ratios = [each.ratio for each in rows]
    print(
        f"{len(rows)} calls of {len({each.operator for each in rows})} operators: geometric mean "
        f"{statistics.geometric_mean(ratios):.2f}, {sum(each > 2 for each in ratios)} over twice, "
        f"{sum(each > 5 for each in ratios)} over five times, worst {max(ratios):.0f}; "
        f"{sum(each.is_wasteful for each in rows)} add over twice PyTorch's memory plus {SLACK_MB} MB"
    )


if __name__ == "__main__":
    if os.environ.get("OMP_NUM_THREADS") != "1":
        raise SystemExit("Set OMP_NUM_THREADS=1, so that LAPACK too runs on one thread.")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="sweep only the operators that match")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--json", metavar="FILE", help="write every row there")
    options = parser.parse_args()
    report(options.pattern, options.dtypes, options.json)
