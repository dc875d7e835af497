"""The last resort, which serves every operator: run it on each example."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from rushlight._autograd.mapping import shared_edge, stacked
from rushlight._autograd.views import current_edge
from rushlight._core import slow_log
from rushlight._core.generator import Generator, default_generator
from rushlight._core.keys import modes
from rushlight._core.mapped import VmapLevel, levels_of, put_on, refuse_value, root_of
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.precision import wants_gradient
from rushlight._dispatch.table import Operator, Tag
from rushlight._operators import aten
from rushlight._operators.nested.views import untied
from rushlight._transforms.forward_mode.duals import alias_for


@contextlib.contextmanager
def unseen_by(level: VmapLevel) -> Iterator[None]:
    """For draws that serve all the level's examples already."""
    suspended = modes.suspended_levels
    modes.suspended_levels = (*suspended, level)
    try:
        yield
    finally:
        modes.suspended_levels = suspended


def on_each_example(operator: Operator, level: VmapLevel, arguments: Sequence[object]) -> Any:
    if not all(each.type.is_tensor for each in operator.schema.returns):
        refuse_value()
    slow_log.report(operator, "loops over the examples of a vmap", f"{level.size} examples")
    if not level.size:
        raise RuntimeError(f"{operator._name}(): under vmap it runs on each example, so it needs at least one")
    # A shared tensor that wants a gradient is taken apart too, since each example may want its own.
    wholes = {
        id(each): _taken_apart(each, level)
        for each in tensors_in(arguments)
        if level in levels_of(each) or wants_gradient(each)
    }
    generator = next((each for each in arguments if isinstance(each, Generator)), default_generator)
    state = (
        generator.get_state() if level.randomness == "same" and Tag.nondeterministic_seeded in operator.tags else None
    )

    def run(index: int) -> Any:
        if state is not None:
            generator.set_state(state)
        return dispatch(
            operator, *map_tensors(lambda each: wholes[id(each)][index] if id(each) in wholes else each, arguments)
        )

    with unseen_by(level):
        results = [run(index) for index in range(level.size)]
    if written_tensors(operator, arguments) and all(each.type.is_written for each in operator.schema.returns):
        return results[0]  # The caller returns the arguments that were written.
    columns = (_joined(operator, parts, level) for parts in zip(*map(tensors_in, results), strict=True))
    return map_tensors(lambda _: next(columns), results[0])


def _taken_apart(tensor: Tensor, level: VmapLevel) -> Tensor:
    if level not in levels_of(tensor):
        alias = alias_for(tensor, shared_edge(current_edge(tensor), tensor, [level]))
        tensor = put_on(alias, root_of(tensor), {**levels_of(tensor), level: 0})
    return stacked(tensor, level)


def _joined(operator: Operator, parts: Sequence[Tensor], level: VmapLevel) -> Tensor:
    if len(shapes := {each.shape for each in parts}) > 1:
        raise RuntimeError(
            f"{operator._name.lstrip('_')}(): under vmap its results differ in shape from example to example, such as "
            f"{' and '.join(str(list(each)) for each in sorted(shapes)[:2])}. Keep one shape: use torch.where()."
        )
    return untied(aten._examples_of(aten.stack(parts), level))
