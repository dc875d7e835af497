"""A plan's forward pass as text that reads like Python."""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import Any

from rushlight._compiler.joint import Returned
from rushlight._compiler.plan import Plan
from rushlight._compiler.steps import Value
from rushlight._core.tensor import Tensor, array_of
from rushlight._dispatch.python_mode import as_written


class _Bare(str):
    __repr__ = str.__str__


def listing(plan: Plan) -> str:
    joint, numbers = plan.joint, defaultdict[Value, int](itertools.count().__next__)

    def shown(item: object) -> Any:
        if isinstance(item, Value):
            return _Bare(item.name or f"v{numbers[item]}")
        if isinstance(item, Tensor):  # The tensor is a wrapped Python number.
            return array_of(item).item()
        return [shown(each) for each in item] if isinstance(item, tuple | list) else item

    def typed(value: Value) -> str:
        return f"{shown(value)}: {str(value.layout.dtype).rpartition('.')[2]}{list(value.layout.shape)}"

    read = {each for step in plan.shown for each in step.inputs} | {each.value for each in joint.results}
    outer = [each for each in (*joint.inputs[joint.argument_count :], *joint.literals) if each in read]
    lines = [f"graph({', '.join(map(typed, joint.inputs[: joint.argument_count]))}):", *map(typed, outer)]
    for step in plan.shown:
        args, kwargs = as_written(step.operator, step.arguments)
        passed = [*map(repr, shown(args)), *(f"{name}={shown(value)!r}" for name, value in kwargs.items())]
        targets = ", ".join(map(typed, step.results))
        lines.append(f"{targets}{' = ' if targets else ''}{step.operator}({', '.join(passed)})")
    lines += [
        f"aten.copy_.default({shown(joint.inputs[each.written])}, {shown(each.value)})"
        for each in joint.results
        if each.written is not None
    ]
    sources = {True: joint.inputs, False: [each.value for each in joint.results]}
    returned = [
        shown(sources[each.is_input][each.place]) if type(each) is Returned else each for each in joint.returned
    ]
    return "\n    ".join([*lines, f"return {joint.output_spec.unflatten(returned)!r}"])
