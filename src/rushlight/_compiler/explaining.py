"""Says which operators of a call were fused, and why the others were not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from rushlight._backends.schedule import Launch
from rushlight._compiler.compiled import finish
from rushlight._compiler.fusion.deferral import Deferral
from rushlight._compiler.fusion.grouping import Step
from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._transforms.deferring import Site


class Group(NamedTuple):
    """One pass over memory."""

    operators: tuple[str, ...]
    stored: tuple[tuple[int, ...], ...]  # the shape of each value that it stores


class Explanation:
    """What `explain` gives. Print it, or read its `groups`, and `unfused`, which counts (operator, reason) pairs."""

    __module__ = "rushlight.compiler"

    def __init__(self) -> None:
        self.groups: list[Group] = []
        self.unfused: Counter[tuple[str, str]] = Counter()

    def __repr__(self) -> str:
        lines = [f"Fused groups: {len(self.groups)}"]
        for group, count in Counter(self.groups).items():
            stored = ", ".join(str(list(shape)) for shape in group.stored)
            lines.append(f"  {_times(count)}{', '.join(group.operators)} -> {stored}")
        lines.append(f"Calls that ran alone: {self.unfused.total()}")
        return "\n".join(lines + [f"  {_times(count)}{name}: {why}" for (name, why), count in self.unfused.items()])


def _times(count: int) -> str:
    return f"{count} x " if count > 1 else ""


class _Explainer(Deferral):
    waits_for_repeats = False

    def __init__(self) -> None:
        super().__init__()
        self.explanation = Explanation()

    def launch_fused(self, step: Step, arguments: list[Any]) -> Any:
        names = tuple(each.operator._name.lstrip("_") for each in step.operations)
        if len(names) > 1:
            self.explanation.groups.append(Group(names, tuple(each.layout.shape for each in step.members)))
        else:
            self.explanation.unfused[names[0], "its inputs and its result all had to be in memory"] += 1
        return step.launch(*arguments)

    def launch_unfused(self, site: Site, launch: Launch, arguments: tuple[Any, ...], reason: str) -> Any:
        self.explanation.unfused[site.form.operator._name.lstrip("_"), reason] += 1
        return launch(*arguments)


def explanation_of(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Explanation:
    explainer, outside = _Explainer(), modes.deferral
    modes.deferral, explainer.call = explainer, (function, args, kwargs)
    try:
        with keys.with_keys(on=keys.DEFERRING | keys.RECORDING):
            result = function(*args, **kwargs)
        finish(explainer, result)
    finally:
        explainer.finish()
        modes.deferral = outside
    return explainer.explanation
