"""Random programs of views and writes give the same values and gradients from their graphs."""

import os
import re

import pytest

import rushlight as rl
from rushlight.graph import recompute, trace
from rushlight.testing import assert_close
from tests.support.depth import by_depth
from tests.support.view_programs import Interpreter, program_from

COUNT = int(os.environ.get("RUSHLIGHT_PROGRAMS", by_depth(100, 1000)))


def function_of(seed):
    """The lines that ran, as a function from the program's fresh tensors to all the others. And those tensors."""
    program, maker = program_from(seed), Interpreter(rl)
    ran = [line for line, _, seen in program.lines if not isinstance(seen, str) and "gradients(" not in line]
    fresh = [line for line in ran if "= values(" in line]
    body = [line.replace("inference_mode", "no_grad") for line in ran if line not in fresh]
    if any(re.search(rf"\b{line.split()[0]}\.(\w*squeeze|transpose|detach)_\(", " ".join(body)) for line in fresh):
        return None, None  # a graph does not rearrange its inputs

    def inputs():
        exec("\n".join(fresh), maker.names)
        return {line.split()[0]: maker.names[line.split()[0]] for line in fresh}

    def function(**given):
        names = {"torch": rl, **given}
        exec("\n".join(body), names)
        made = [each for name, each in names.items() if isinstance(each, rl.Tensor) and name not in given]
        return [each * each for each in made]

    return function, inputs


def outcome(function, given, seed):
    leaves = [each for each in given.values() if each.requires_grad]
    results = function(**given)
    ends = [each for each in [*results[seed % 2 :: 2], *given.values()] if each.requires_grad]
    rl.manual_seed(0)
    weights = [rl.randn(each.shape, dtype=each.dtype) for each in ends]
    grads = rl.autograd.grad(ends, leaves, weights, materialize_grads=True) if leaves else ()
    return results, [each.requires_grad for each in results], list(given.values()), grads


@pytest.mark.parametrize("first", range(0, COUNT, 50))
def test_programs(first):
    compared = 0
    for seed in range(first, first + 50):
        function, inputs = function_of(seed)
        try:
            expected = function and outcome(function, inputs(), seed)
        except RuntimeError:
            continue
        for transformed in (recompute(function), trace(function, **inputs())) if function else ():
            for _ in range(2):
                assert_close(outcome(transformed, inputs(), seed), expected, msg=f"seed {seed}")
            compared += 1
    assert compared > 50
