"""Replays a call that needs a backward pass, as a traced graph that is one node of autograd.

It is traced only after a real call has shown that its Python has no effects.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._autograd.engine import Run, schedule
from rushlight._autograd.graph import Bundle, Edges, next_sequence
from rushlight._autograd.views import current_edge
from rushlight._compiler.compiled import known_edges
from rushlight._compiler.guards import Guards
from rushlight._compiler.joint import Arguments, Returned
from rushlight._compiler.plan import Plan
from rushlight._compiler.plans import Plans
from rushlight._compiler.refusal import TraceError
from rushlight._compiler.replay.recording import Recorder
from rushlight._compiler.replay.results import Inputs
from rushlight._core import autocast_state
from rushlight._core.generator import Generator, default_generator
from rushlight._core.pytree import tree_leaves
from rushlight._core.tensor import Tensor

_MOST_TRACES = 4


def obstacle(results: Sequence[Tensor], since: int, writes: bool, recorder: Recorder, inputs: Inputs) -> str:
    """Why one node could not stand for the graph that the call has made, if it could not."""
    roots = [edge for each in results for edge in known_edges(each)]
    nodes = [node for node in schedule(roots, since) if node.sequence > since]
    if any(node.extras is not None or node.is_user_defined or node.is_leaf for node in nodes):
        return "its backward pass has hooks, a Function, or a leaf of its own"
    if len(set(results)) > 1:  # One may feed another, or have a backward pass of its own.
        return "it returns more than one tensor that requires grad"
    if writes or any(each._base is not None and each._storage_.serial < recorder.first_serial for each in results):
        return "it needs a backward pass, and also writes an input or returns a view of one"
    if recorder.outer.keys() - {each.serial for each in inputs.storages}:
        return "it reads a tensor that the guards cannot reach"
    return ""


class Traced:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._plans = function, Plans(function, recomputes=False)
        self._plan: Plan | None = None
        self._traces = 0

    def prepare(self, arguments: Arguments, tensors: Sequence[Tensor], guards: Guards) -> Callable[[], Any]:
        entry, inputs = self._plans.find(arguments)
        plan, self._traces, self._plan = entry.plan, self._traces + (entry.plan is not self._plan), entry.plan
        if self._traces > _MOST_TRACES:  # A graph knows an object by its identity.
            raise TraceError("it needs a backward pass, and its arguments keep being new objects")
        if any(isinstance(each, Generator) for step in plan.effects for each in step.arguments):
            raise TraceError("it needs a backward pass, and draws from a generator of its own")
        if plan.joint.met and not {id(each) for each in plan.joint.met} <= {id(each) for each in tensors}:
            raise TraceError("it reads a tensor that the guards cannot reach")
        again = _Again(self._function, arguments, tensors, guards, plan)
        return functools.partial(plan.run, inputs, records=True, with_graph=again.gradients)


class _Again:
    """A traced backward pass has no derivative. When one is wanted, the function itself runs again, as it first did."""

    def __init__(
        self, function: Callable[..., Any], arguments: Arguments, tensors: Sequence[Tensor], guards: Guards, plan: Plan
    ) -> None:
        self._function, self._arguments, self._tensors, self._guards, self._plan = (
            function,
            arguments,
            tensors,
            guards,
            plan,
        )
        self._versions, self._autocast = _versions(tensors), autocast_state.state.settings
        self._random_state = default_generator.get_state() if plan.effects else None

    def gradients(self, grads: Bundle, edges: Edges) -> list[Tensor | None]:
        found = [slot.read() for slot in self._guards.tensors]
        is_same = all(a is b for a, b in zip(found, self._tensors[len(self._tensors) - len(found) :], strict=True))
        if _versions(self._tensors) != self._versions or not (is_same and self._guards.are_unchanged()):
            raise RuntimeError(
                "create_graph=True runs a replayed function again, but one of its tensors has since been modified by "
                "an inplace operation, or its state has changed. Compile it in the default way."
            )
        args, kwargs = self._arguments.spec.unflatten(self._arguments.leaves)
        since, present = next_sequence(), default_generator.get_state()
        default_generator.set_state(present if self._random_state is None else self._random_state)
        try:
            with autocast_state.using(self._autocast):
                leaves = tree_leaves(self._function(*args, **kwargs))
        finally:
            default_generator.set_state(present)
        pairs = zip(self._plan.joint.returned, leaves, strict=True)
        results = {each.place: leaf for each, leaf in pairs if type(each) is Returned and not each.is_input}
        return _WithinCall(since).gradients(
            [current_edge(results[place]) for place in grads], list(grads.values()), edges
        )


class _WithinCall(Run):
    """A backward pass that stops at the nodes from before `since`."""

    def __init__(self, since: int) -> None:
        super().__init__(keeps_graph=True, creates_graph=True)
        self._since = since

    def gradients(self, roots: Sequence[Any], grads: Sequence[Tensor], edges: Edges) -> list[Tensor | None]:
        self._deliver(None, roots, grads)
        for node in schedule(roots, self._since):
            if node.sequence > self._since and node in self._pending:
                self._run_attended(node, node.edges, is_captured=False)
        return [self._pending.pop(edge, None) if edge else None for edge in edges]


def _versions(tensors: Sequence[Tensor]) -> list[Any]:
    return [each._counter_ and each._counter_[0] for each in tensors]
