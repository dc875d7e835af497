"""`rushlight info`: what is installed, and how it will run."""

from __future__ import annotations

import argparse
import platform
import warnings

import numpy as np

import rushlight
from rushlight import _native
from rushlight._cli import show
from rushlight._dispatch.table import all_operators, all_packets
from rushlight._native.threads import get_num_threads


def main(parser: argparse.ArgumentParser, arguments: list[str]) -> int:
    parser.parse_args(arguments)
    show(_info())
    return 0


def _info() -> str:
    try:
        kernels = _active_kernels()
    except ImportError:
        kernels = "none, since those that RUSHLIGHT_KERNELS names did not load"
    facts = {
        "rushlight": rushlight.__version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "NumPy": np.__version__,
        "kernels": kernels,
        "available": ", ".join(_native.instruction_sets()),
        "threads": get_num_threads(),
        "operators": f"{len(all_packets())} names, {len(all_operators())} overloads",
    }
    failures = [("not loaded", f"{part}: {reason}") for part, reason in _native.load_failures.items()]
    return "\n".join(f"{name:<11}{value}" for name, value in [*facts.items(), *failures])


def _active_kernels() -> str:
    active = _native.active_instruction_set()
    if active != _native.REFERENCE:
        with warnings.catch_warnings(action="ignore"):  # The report itself says what did not load.
            return f"{active}, {len(_native.kernels())} native"
    if _native.is_built or _native.load_failures:
        return "reference (NumPy)"
    return "reference (NumPy); the native ones were not built"
