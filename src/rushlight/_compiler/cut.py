"""Chooses what a forward pass saves: the fewest bytes from which the backward pass can work out all that it needs.

That is a minimum cut. The source is tied to the inputs and to the steps that may not run again, and the sink to
the steps that need a gradient. Each value is an edge as wide as its bytes, and no other edge can be cut.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler.steps import Step, Value, values_in
from rushlight._core import extras
from rushlight._dispatch.table import Tag

_SOURCE, _SINK = 0, 1
_UNCUTTABLE = 2**30  # SciPy's flows are 32-bit


def may_recompute(step: Step) -> bool:
    """Views cost nothing, and the others about one pass over memory. With no inputs, it makes a constant."""
    operator = step.operator
    if step.has_effect or operator.schema.is_mutable:
        return False
    return (
        operator._traits.view is not None
        or not step.inputs
        or bool({Tag.pointwise, Tag.reduction} & set(operator.tags))
    )


def cheapest_to_save(
    forward: Sequence[Step],
    backward: Sequence[Step],
    inputs: Collection[Value],
    free: Collection[Value],
    gradients: Iterable[Value],
    tangents: Collection[Value],
) -> set[Value]:
    """`free` are the inputs that are kept anyway. Of the cuts that save least, it takes the one that repeats least."""

    def cost(value: Value) -> int:
        """An argument wins a tie, since its caller may well keep it."""
        return 0 if value in free else value.nbytes * 63 // 64 if value in inputs else value.nbytes

    vertex: defaultdict[Any, int] = defaultdict(itertools.count(2).__next__)
    edges: dict[tuple[int, int], int | None] = {}
    values = [*inputs, *tangents, *(each for step in (*forward, *backward) for each in step.results)]
    unsaveable = {each for each in values if each.owner is not each} | {*tangents}

    for step, is_forward in [*((each, True) for each in forward), *((each, False) for each in backward)]:
        edges.update({(vertex[each, "out"], vertex[step]): None for each in step.inputs})
        edges.update({(vertex[step], vertex[each, "in"]): None for each in step.results})
        if step.is_absolute and step.inputs[0].owner in inputs:  # A copy of the input would lack what it reaches.
            edges[_SOURCE, vertex[step]] = None
            unsaveable -= set(step.results)
        elif not may_recompute(step):
            edges[(_SOURCE, vertex[step]) if is_forward else (vertex[step], _SINK)] = None
        if step.operator.schema.is_mutable:
            named = zip(step.operator.schema.arguments, step.arguments, strict=True)
            unsaveable.update(values_in(tuple(value for each, value in named if each.type.is_written)))

    late = set(tangents)
    for step in backward:
        if not late.isdisjoint(step.causes) or not may_recompute(step):
            late.update(step.results)
            edges[vertex[step], _SINK] = None
    edges.update({(_SOURCE, vertex[each, "in"]): None for each in inputs})
    edges.update({(vertex[each, "out"], _SINK): None for each in gradients})
    for each in values:
        edges[vertex[each, "in"], vertex[each, "out"]] = None if each in unsaveable else cost(each)

    beyond = _sink_side(edges, len(vertex) + 2)
    early = (each for each in values if each not in late and not beyond[vertex[each, "in"]])
    return {each for each in early if beyond[vertex[each, "out"]]}


def _sink_side(edges: dict[tuple[int, int], int | None], count: int) -> Any:
    """For each vertex, whether more could still flow from it to the sink once the flow is greatest."""
    csgraph, csr_array = extras.scipy("sparse.csgraph", "recompute()"), extras.scipy("sparse", "recompute()").csr_array
    unit = 1 + 2 * sum(filter(None, edges.values())) // _UNCUTTABLE
    widths = [_UNCUTTABLE if nbytes is None else -(-nbytes // unit) for nbytes in edges.values()]
    ends = np.array(list(edges), np.int32).reshape(-1, 2).T
    capacity = csr_array((np.array(widths, np.int32), tuple(ends)), shape=(count, count))
    room = (capacity - csgraph.maximum_flow(capacity, _SOURCE, _SINK).flow) > 0
    return np.isin(np.arange(count), csgraph.breadth_first_order(room.T, _SINK, return_predecessors=False))
