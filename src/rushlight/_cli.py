"""The `rushlight` command."""

from __future__ import annotations

import argparse
import difflib
import json
import os
import platform
import sys
import textwrap
from collections.abc import Sequence

import numpy as np

import rushlight
from rushlight import _native
from rushlight._core import keys
from rushlight._dispatch.fusion import decomposition, fuse
from rushlight._dispatch.source import text_of
from rushlight._dispatch.table import DispatchKey, Operator, Tag, all_operators, all_packets, fallbacks
from rushlight._native.threads import get_num_threads
from rushlight.autograd._derivative import derivative_of

_SITUATIONS = {"on the CPU": keys.CPU, "on the CPU, recording gradients": keys.CPU | keys.AUTOGRAD}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="rushlight", description="PyTorch's tensor core, in Python on NumPy.")
    parser.add_argument("--version", action="version", version=rushlight.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the version, the active kernels and the threads")
    explain = commands.add_parser("explain", help="show an operator's schema, tags, dispatch table and generated code")
    explain.add_argument("operator", help="such as aten.view, aten.add.Tensor or softmax")
    listing = commands.add_parser("ops", help="list the operators")
    listing.add_argument("--tag", choices=[tag.name for tag in Tag], help="only those with this tag")
    listing.add_argument("--views", action="store_true", help="only those whose result is, or may be, a view")
    listing.add_argument("--json", action="store_true", help="print JSON")

    options = parser.parse_args(argv)
    if options.command == "info":
        text = _info()
    elif options.command == "ops":
        text = _listing(options.tag and Tag[options.tag], options.views, options.json)
    else:
        text = "\n\n\n".join(map(_explanation, _find(options.operator, explain)))
    try:
        print(text, flush=True)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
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


def _listing(tag: Tag | None, only_views: bool, as_json: bool) -> str:
    chosen = [
        each
        for each in sorted(all_operators(), key=str)
        if (not tag or tag in each.tags) and (each.is_view or not only_views)
    ]
    if not as_json:
        return "\n".join(f"{each.schema}" + "".join(f"  #{own.name}" for own in each.tags) for each in chosen)
    rows = [
        {
            "name": str(each),
            "schema": str(each.schema),
            "tags": [own.name for own in each.tags],
            "aliasing": each.aliasing.name,
        }
        for each in chosen
    ]
    return json.dumps(rows, indent=1)


def _find(name: str, parser: argparse.ArgumentParser) -> list[Operator]:
    wanted = name.replace("::", ".")
    spellings = {wanted, f"aten.{wanted}"}
    found = [each for each in all_operators() if spellings & {str(each), str(each.overloadpacket)}]
    if not found:
        close = difflib.get_close_matches(wanted.removeprefix("aten."), [each.__name__ for each in all_packets()])
        parser.error(f"there is no operator {name!r}" + (f"; did you mean {', '.join(close)}?" if close else ""))
    return found


def _explanation(operator: Operator) -> str:
    table = {key: f"{getattr(kernel, '__qualname__', kernel)}" for key, kernel in operator._kernels.items()}
    if decomposition(operator, keys.CPU) is None:
        table |= {
            key: f"{stage} (fallback)"
            for key, stage in fallbacks.items()
            if key not in table and stage.applies(operator, keys.CPU)
        }
    lines = [
        str(operator.schema),
        f"  kind: {operator.schema.kind.name}    aliasing: {operator.aliasing.name}",
        f"  tags: {', '.join(tag.name for tag in operator.tags) or 'none'}",
        *([f"  scalar expression: {operator.scalar_expression}"] if operator.scalar_expression else []),
        "  dispatch table:",
        *(f"    {key.name:<28}{table[key]}" for key in DispatchKey if key in table),
    ]
    for situation, key_set in _SITUATIONS.items():
        if composite := decomposition(operator, key_set):
            lines.append(
                f"\n  {situation}: calls {composite.__module__}.{composite.__name__}, and nothing is generated"
            )
        else:
            lines += [
                f"\n  generated code, {situation}:",
                textwrap.indent(text_of(fuse(operator, key_set)), "    ").rstrip(),
            ]
    if "node = new" in lines[-1]:
        lines += [
            "\n  generated code, backward:",
            textwrap.indent(text_of(derivative_of(operator).node_class.backward), "    ").rstrip(),
        ]
    return "\n".join(lines)
