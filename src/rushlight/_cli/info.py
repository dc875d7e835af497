"""`rushlight info`: what is installed, and how it will run."""

from __future__ import annotations

import argparse
import platform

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
    active = _native.active_instruction_set()
    kernels = f"{active}, {len(_native.kernels())} native" if active != _native.REFERENCE else "reference (NumPy)"
    facts = {
        "rushlight": rushlight.__version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "NumPy": np.__version__,
        "kernels": kernels + ("" if _native.is_built else "; the native ones were not built"),
        "available": ", ".join(_native.instruction_sets()),
        "threads": get_num_threads(),
        "operators": f"{len(all_packets())} names, {len(all_operators())} overloads",
    }
    return "\n".join(f"{name:<11}{value}" for name, value in facts.items())
