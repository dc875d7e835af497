"""What a graph is made of: values that never change, and the steps that make them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from rushlight._core.layout import Layout
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import Operator, Tag


class Value:
    """How a tensor lay when it was traced. A view has the `owner` of its memory, and any other is its own."""

    def __init__(self, like: Tensor, name: str = "", owner: Value | None = None) -> None:
        self.layout: Layout = like._layout_
        self.offset, self.device, self.name = like._offset_, like.device, name
        self.owner: Value = owner or self
        self.is_constant = False  # A constant value is the same in every run.

    @property
    def nbytes(self) -> int:
        return self.layout.numel * self.layout.dtype.itemsize


class Step:
    """One call. Its `arguments` are the schema's, with values for tensors.

    An operator that has no functional form writes copies that nothing else reads, and those are among its `results`.
    """

    def __init__(self, operator: Operator, arguments: tuple[Any, ...], results: Sequence[Value]) -> None:
        self.operator, self.arguments, self.results = operator, arguments, results
        self.inputs = values_in(arguments)
        self.causes = self.inputs  # for a factory in a backward pass, the gradients without which it would not run

    @property
    def has_effect(self) -> bool:
        """Whether it must run even if nothing reads its results: it draws numbers, or it only checks."""
        return Tag.nondeterministic_seeded in self.operator.tags or not self.results

    @property
    def is_absolute(self) -> bool:
        """Whether it names a place in its input's storage, and not in its input."""
        view = self.operator._declared_as._traits.view
        return view is not None and view.is_absolute


def values_in(arguments: object) -> list[Value]:
    if type(arguments) is Value:
        return [arguments]
    return [value for each in arguments for value in values_in(each)] if type(arguments) is tuple else []


def map_values(function: Callable[[Value], Any], arguments: tuple[object, ...]) -> tuple[Any, ...]:
    return tuple(
        [
            function(each) if type(each) is Value else map_values(function, each) if type(each) is tuple else each
            for each in arguments
        ]
    )


def needed_for(
    wanted: Iterable[Value], steps: Sequence[Step], given: Collection[Value] = (), effects: Collection[Step] = ()
) -> list[Step]:
    """The steps that lead from the `given` values to the `wanted` ones, and to those of `effects`."""
    missing, needed = {each for each in wanted if each not in given}, []
    for step in reversed(steps):
        if step in effects or not missing.isdisjoint(step.results):
            missing.update(each for each in step.inputs if each not in given)
            needed.append(step)
    return needed[::-1]


def postponed(steps: Sequence[Step], movable: Collection[Step]) -> list[Step]:
    """The same steps, with each that is `movable` just before the first that needs it."""
    due: dict[Value, int] = {}
    places: dict[Step, int] = {}
    for index, step in reversed(list(enumerate(steps))):
        places[step] = min(due.get(each, len(steps)) for each in step.results) if step in movable else index
        for each in step.inputs:
            due[each] = min(due.get(each, len(steps)), places[step])
    return sorted(steps, key=places.__getitem__)
