"""`rushlight check-device`: runs the conformance suite on a device, and reports as it goes."""

from __future__ import annotations

import argparse
import re
import textwrap
from collections import Counter

from rushlight._cli import show
from rushlight._cli._devices import plugged_in
from rushlight._core import dtypes
from rushlight.devices._check import Suite
from rushlight.devices._check.findings import Finding, Outcome

_DTYPES = {each._name: each for each in dtypes.ALL}
_MOST_RANKED = 10
_USUAL_DTYPES = ("float32", "int64", "bool", "float64", "float16", "uint8", "complex64")


def main(parser: argparse.ArgumentParser, arguments: list[str]) -> int:
    parser.add_argument("device", help="a device's name, or a backend as module:Class or file.py:Class")
    parser.add_argument("--only", default="", metavar="PATTERN", help="check only the kernels whose operators match")
    parser.add_argument(
        "--dtypes",
        nargs="+",
        choices=_DTYPES,
        default=_USUAL_DTYPES,
        metavar="DTYPE",
        help=f"by default {' '.join(_USUAL_DTYPES)}",
    )
    options = parser.parse_args(arguments)
    try:
        re.compile(options.only)
    except re.error as error:
        parser.error(f"--only: {options.only!r} is not a regular expression: {error}")
    with plugged_in(options.device, parser) as place:
        return _report(Suite(place, [_DTYPES[name] for name in options.dtypes], options.only))


def _report(suite: Suite) -> int:
    outcomes: Counter[Outcome] = Counter()
    failed, section = [], ""
    for finding in suite:
        if finding.section != section:
            show(section := finding.section)
        show(_line(finding))
        outcomes[finding.outcome] += 1
        if finding.outcome is Outcome.FAILED:
            failed.append(finding.name)
    if section == "memory":
        show("\nNothing more was checked, since all else rests on allocate, read and write.")
    elif suite.fell_back:
        show("\nThese ran on the CPU in the gradients and the training, and so are the kernels to write next:")
        show(_ranking(suite.fell_back))
    elif not failed:
        show("\nNothing ran on the CPU in the gradients and the training.")
    passed, skipped = outcomes[Outcome.PASSED], outcomes[Outcome.SKIPPED]
    summary = f"{suite.place}: {passed} passed, {skipped} skipped, {len(failed)} failed"
    show("\n" + summary + (f": {'; '.join(failed)}" if failed else ""))
    return int(bool(failed))


def _ranking(counts: Counter[str]) -> str:
    ranked = counts.most_common()
    lines = [f"  {count:>7}  {name}" for name, count in ranked[:_MOST_RANKED]]
    rest = ", ".join(name for name, _ in ranked[_MOST_RANKED:])
    return "\n".join(lines + textwrap.wrap(rest, 100, initial_indent="  and then ", subsequent_indent=" " * 11))


def _line(finding: Finding) -> str:
    head = f"  {finding.outcome.value:<9}{finding.name}"
    if finding.outcome is Outcome.FAILED:
        return f"{head}\n{textwrap.indent(finding.detail, ' ' * 13)}"
    return f"{head}  ({finding.detail})" if finding.detail else head
