"""`rushlight explain`: all that is derived from one operator's declaration."""

from __future__ import annotations

import argparse
import contextlib
import difflib
import importlib
import textwrap

from rushlight._autograd.derivative import derivative_of
from rushlight._backends.view import View
from rushlight._cli import show
from rushlight._cli._devices import plugged_in
from rushlight._core import keys
from rushlight._core.device import plugins
from rushlight._dispatch import layers
from rushlight._dispatch.call import name_of
from rushlight._dispatch.fusion import decomposition, fuse, own_kernel
from rushlight._dispatch.source import text_of
from rushlight._dispatch.table import DeviceKey, DispatchKey, Key, Operator, all_operators, all_packets, fallbacks

_SITUATIONS = {"on the CPU": keys.CPU, "on the CPU, recording gradients": keys.CPU | keys.AUTOGRAD}


def main(parser: argparse.ArgumentParser, arguments: list[str]) -> int:
    parser.add_argument("operator", help="such as aten.view, aten.add.Tensor or softmax")
    parser.add_argument("--device", help="also show this device's kernels: a name, module:Class or file.py:Class")
    options = parser.parse_args(arguments)
    importlib.import_module("rushlight._transforms.ragged.routing")  # which registers the kernels for nested tensors
    with plugged_in(options.device, parser) if options.device else contextlib.nullcontext():
        show("\n\n\n".join(map(_explanation, _find(options.operator, parser))))
    return 0


def _find(name: str, parser: argparse.ArgumentParser) -> list[Operator]:
    wanted = name.replace("::", ".")
    spellings = {wanted, f"aten.{wanted}"}
    found = [each for each in all_operators() if spellings & {str(each), str(each.overloadpacket)}]
    if not found:
        close = difflib.get_close_matches(wanted.removeprefix("aten."), [each.__name__ for each in all_packets()])
        parser.error(f"there is no operator {name!r}" + (f"; did you mean {', '.join(close)}?" if close else ""))
    return found


def _serving(operator: Operator, name: str) -> str:
    """What a plugged-in device does for an operator that it has no kernel for."""
    from rushlight._backends.plugin import needs_no_kernel

    if isinstance(own_kernel(operator, DispatchKey.CompositeExplicitAutograd), View):
        return "arithmetic on the layout"
    if any(key.name in ("CompositeExplicitAutograd", "CompositeImplicitAutograd") for key in operator._kernels):
        return "the composite"
    if needs_no_kernel(operator):
        return "allocate, read and write"
    fallback = fallbacks.get(DeviceKey(name))
    return str(fallback) if callable(fallback) else "the CPU fallback"


def _explanation(operator: Operator) -> str:
    table = {key: name_of(kernel) for key, kernel in operator._kernels.items()}
    if decomposition(operator, keys.CPU) is None:
        for layer in layers.installed.values():
            if layer.keys and table.keys().isdisjoint(layer.keys) and (found := layer.stage_for(operator, keys.CPU)):
                table[layer.keys[0]] = f"{found[1]} (fallback)"
    for name in plugins:
        table.setdefault(DeviceKey(name), f"{_serving(operator, name)} (no kernel of its own)")
    listed: list[Key] = [key for key in DispatchKey if key in table]
    listed += [key for key in table if isinstance(key, DeviceKey)]
    expression = operator._traits.scalar_expression
    width = max(26, *(len(key.name) for key in listed)) + 2
    lines = [
        str(operator.schema),
        f"  kind: {operator.schema.kind.name}    aliasing: {operator.aliasing.name}",
        f"  tags: {', '.join(tag.name for tag in operator.tags) or 'none'}",
        *([f"  scalar expression: {expression}"] if expression else []),
        "  dispatch table:",
        *(f"    {key.name:<{width}}{table[key]}" for key in listed),
    ]
    for situation, key_set in _SITUATIONS.items():
        function = fuse(operator, key_set)
        if text := text_of(function):
            lines += [f"\n  generated code, {situation}:", textwrap.indent(text, "    ").rstrip()]
        else:
            name = f"{function.__module__}.{name_of(function)}"
            lines.append(f"\n  {situation}: calls {name}, and nothing is generated")
    if "node = new" in lines[-1]:
        lines += [
            "\n  generated code, backward:",
            textwrap.indent(text_of(derivative_of(operator).node_class.backward), "    ").rstrip(),
        ]
    return "\n".join(lines)
