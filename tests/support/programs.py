"""Runs whole programs under PyTorch, and compares what they print."""

import contextlib
import json
import re
import subprocess
import sys

import pytest

from tests.support.processes import ROOT

PROGRAMS = ROOT / "tests" / "programs"

# Importing PyTorch takes far longer than any of the programs. So one interpreter imports it, with the compiler that
# its optimizers load, and runs each program in a fork of itself, where nothing is left from an earlier one.
_SERVER = """
import contextlib, io, json, multiprocessing, os, runpy, sys, torch, torch._dynamo

def run(folder, arguments):
    os.chdir(folder)
    sys.argv[:] = arguments
    with contextlib.redirect_stdout(io.StringIO()) as output:
        runpy.run_path(arguments[0], run_name="__main__")
    print(json.dumps(output.getvalue()), flush=True)

for request in sys.stdin:
    child = multiprocessing.get_context("fork").Process(target=run, args=json.loads(request))
    child.start()
    child.join(300)
    if child.exitcode != 0:
        child.kill()
        print("null", flush=True)
"""


@contextlib.contextmanager
def pytorch_runner():
    """Gives `run(folder, script, *arguments)`, which returns what the script prints when it is run in that folder."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _SERVER], text=True, **pipes) as server:

        def run(folder, *arguments):
            print(json.dumps([str(folder), list(map(str, arguments))]), file=server.stdin, flush=True)
            output = json.loads(server.stdout.readline())
            assert output is not None, "the program fails under PyTorch"
            return output

        yield run


_DECIMAL = re.compile(r"-?\d+\.\d+")


def assert_same_output(ours, theirs):
    """Text and integers must be equal. Sums are taken in other orders, so a decimal may differ in its last place."""
    assert _DECIMAL.search(theirs), "the program prints no loss"
    assert _DECIMAL.sub("#", ours) == _DECIMAL.sub("#", theirs)
    for our_line, their_line in zip(ours.splitlines(), theirs.splitlines(), strict=True):
        for our, their in zip(_DECIMAL.findall(our_line), _DECIMAL.findall(their_line), strict=True):
            last_place = 10.0 ** -len(their.partition(".")[2])
            is_rounded = last_place <= 1e-3  # a short number, such as a dropout's 0.1, is exact
            assert float(our) == pytest.approx(float(their), abs=2.5 * last_place * is_rounded), (our_line, their_line)
