"""The `rushlight` command.

Each subcommand is a module here with a `main(parser, arguments) -> int`, which adds its options to the
parser and does its work. Only the one that is asked for is imported.
"""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

import rushlight

_COMMANDS = {
    "run": "run a PyTorch program, with rushlight as torch",
    "info": "show the version, the active kernels and the threads",
    "explain": "show an operator's schema, tags, dispatch table and generated code",
    "check-device": "check that a device's backend and kernels agree with the CPU",
    "ops": "list the operators",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="rushlight", description="PyTorch's tensor core, in Python on NumPy.")
    parser.add_argument("--version", action="version", version=rushlight.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    parsers = {name: commands.add_parser(name, help=text, description=text) for name, text in _COMMANDS.items()}
    name = parser.parse_args(arguments[:1]).command
    status: int = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").main(parsers[name], arguments[1:])
    return status


def show(text: str) -> None:
    """Print, and stay quiet if the reader has gone, as under `| head`."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
