"""`rushlight explain`: all that is derived from one operator's declaration."""

from __future__ import annotations

import argparse
import difflib
import textwrap

from rushlight._cli import show
from rushlight._core import keys
from rushlight._dispatch.fusion import decomposition, fuse
from rushlight._dispatch.source import text_of
from rushlight._dispatch.table import DispatchKey, Operator, all_operators, all_packets, fallbacks
from rushlight.autograd._derivative import derivative_of

_SITUATIONS = {"on the CPU": keys.CPU, "on the CPU, recording gradients": keys.CPU | keys.AUTOGRAD}


def main(parser: argparse.ArgumentParser, arguments: list[str]) -> int:
    parser.add_argument("operator", help="such as aten.view, aten.add.Tensor or softmax")
    show("\n\n\n".join(map(_explanation, _find(parser.parse_args(arguments).operator, parser))))
    return 0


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
