"""A traced call, parted into a forward and a backward pass, and run as one node of autograd."""

from __future__ import annotations

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rushlight._autograd.anomaly import note_origin
from rushlight._autograd.graph import Bundle, Edges, Node, attach_ports, set_edge
from rushlight._autograd.saved import already_freed, restore, save_carefully
from rushlight._autograd.views import Creation, current_edge, share_without_history, zeros_laid_out
from rushlight._autograd.writes import may_share
from rushlight._compiler.cut import cheapest_to_save
from rushlight._compiler.joint import Joint, Returned
from rushlight._compiler.refusal import TraceError
from rushlight._compiler.runner import Runner
from rushlight._compiler.steps import Value, needed_for, postponed
from rushlight._core import keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.tensor import Tensor, relaid, untracked_alias
from rushlight._operators import aten

if TYPE_CHECKING:
    from rushlight._autograd.engine import Run

# Gives a node's gradients in a way that can be differentiated again.
WithGraph = Callable[[Bundle, Edges], Sequence[Tensor | None]]


class Plan:
    """If it `recomputes`, it saves a minimum cut. Otherwise it saves whatever the backward pass reads."""

    def __init__(self, joint: Joint, recomputes: bool) -> None:
        self.joint = joint
        self.tangents = {each.tangent: index for index, each in enumerate(joint.results) if each.tangent}
        forward, gradients = joint.steps[: joint.forward_length], joint.gradients
        results = [each.value for each in joint.results]
        self.effects = {step for step in joint.steps if step.has_effect}
        self.shown = needed_for(results, forward, effects=self.effects)
        early = {*joint.inputs, *joint.literals}
        self._sharers = Counter(each.shares for each in joint.results)
        self._written = {joint.inputs[each.written] for each in joint.results if each.written is not None}

        backward = needed_for(gradients, joint.steps[joint.forward_length :], effects=self.effects)
        if recomputes and gradients:
            free = {*joint.inputs[joint.argument_count :], *joint.literals} - self._written
            available = cheapest_to_save(forward, backward, early, free, gradients, self.tangents)
        else:
            available = early | {value for step in forward for value in step.results}
        late = needed_for(gradients, forward + backward, available, self.effects.intersection(backward))
        # Otherwise every value that was not saved would be in memory at once after all.
        self._backward = postponed(late, set(forward))
        read = dict.fromkeys([*(each for step in self._backward for each in step.inputs), *gradients])
        self.saved = [each for each in read if each in available]

        wanted = {*results, *self.saved}
        steps = needed_for(wanted, forward + backward, effects=self.effects.intersection(forward))
        self._forward, self._forward_alone = Runner(steps, wanted), Runner(self.shown, set(results))
        self._backward_for: dict[frozenset[Value], tuple[Runner, set[Value]]] = {}
        placed = {step.inputs[0].owner for step in joint.steps if step.is_absolute}
        # A placed plan holds only for inputs that lie just where these did.
        self.is_placed = not placed.isdisjoint(joint.inputs)

    def run(self, inputs: Sequence[Tensor], records: bool, with_graph: WithGraph | None = None) -> Any:
        joint = self.joint
        if self._written:
            _check_unshared(inputs, joint)
        tensors = {value: _as_in_memory(each) for value, each in zip(joint.inputs, inputs, strict=True)}
        tensors.update(joint.literals)
        records = records and bool(self.tangents)
        with with_keys(off=keys.AUTOCAST):  # The casts are among the steps.
            (self._forward if records else self._forward_alone).run(tensors)

        results = [untracked_alias(tensors[each.value]) for each in joint.results]
        if records:
            edges = [current_edge(inputs[each]) if isinstance(each, int) else each for each in joint.differentiated]
            node = GraphBackward(edges, self, [self._save(each, tensors[each]) for each in self.saved], with_graph)
            attach_ports(
                node, [made if each.tangent else None for made, each in zip(results, joint.results, strict=True)]
            )
        for made, each in zip(results, joint.results, strict=True):
            if each.written is not None:
                with with_keys(on=0 if each.tangent else keys.NO_GRAD):
                    inputs[each.written].copy_(made)
            elif isinstance(each.shares, int):
                _tie(made, inputs[each.shares])
            elif self._sharers[each.shares] > 1:
                _tie(made, untracked_alias(made))
        return joint.output_spec.unflatten(
            (inputs if each.is_input else results)[each.place] if type(each) is Returned else each
            for each in joint.returned
        )

    def _save(self, value: Value, tensor: Tensor) -> Any:
        if value.owner in self._written:
            with with_keys(on=keys.IN_KERNEL):
                tensor = _laid_out(value, tensor, must_copy=True)
        return save_carefully(tensor)

    def gradients(self, saved: list[Tensor], grads: Bundle) -> list[Tensor | None]:
        given = {tangent: grads[index] for tangent, index in self.tangents.items() if index in grads}
        runner, zeros = self._backward_from(frozenset(given))
        with with_keys(on=keys.IN_KERNEL):
            pairs = [*zip(self.saved, saved, strict=True), *given.items()]
            inputs = set(self.joint.inputs)
            tensors = {
                value: _laid_out(value, each, value.owner not in inputs or self.is_placed) for value, each in pairs
            }
            tensors.update({value: _zeros(value) for value in zeros})
        del pairs
        saved.clear()
        runner.run(tensors)
        return [untracked_alias(tensors[each]) if each in tensors else None for each in self.joint.gradients]

    def _backward_from(self, given: frozenset[Value]) -> tuple[Runner, set[Value]]:
        """Steps that only absent gradients lead to are left out, since zero times their infinity would be NaN."""
        if given not in self._backward_for:
            absent, present = set(self.tangents) - given, set(given)
            for step in self.joint.steps[self.joint.forward_length :]:
                if not present.isdisjoint(step.causes):
                    present.update(step.results)
                elif not absent.isdisjoint(step.causes):
                    absent.update(step.results)
            for grads, error in self.joint.failures:
                if not absent.issuperset(grads):
                    raise copy.copy(error)
            wanted = set(self.joint.gradients) - absent
            steps = [step for step in self._backward if absent.isdisjoint(step.results)]
            steps = needed_for(wanted, steps, effects=self.effects)
            zeros = absent.intersection(each for step in steps for each in step.inputs)
            self._backward_for[given] = Runner(steps, wanted), zeros
        return self._backward_for[given]


class GraphBackward(Node):
    __slots__ = ("_plan", "_with_graph")

    def __init__(self, edges: Edges, plan: Plan, saved: list[Any], with_graph: WithGraph | None) -> None:
        super().__init__(edges, None)
        self._plan, self.saved, self._with_graph = plan, saved, with_graph
        if modes.keys & keys.ANOMALY:
            note_origin(self)

    def backward(self, grad: Bundle, edges: Edges, run: Run) -> Sequence[Any]:
        plan = self._plan
        if self.saved is None:
            raise already_freed(self)
        saved = [restore(kept, self, value.name or "value") for kept, value in zip(self.saved, plan.saved, strict=True)]
        with_graph = self._with_graph
        if self.saved and not run.keeps_graph:
            self.saved = self._with_graph = None
        if run.creates_graph and with_graph is not None:
            return with_graph(grad, self.edges)
        grads = plan.gradients(saved, grad)
        for each in grads if run.creates_graph else ():
            if each is not None:
                set_edge(each, _FirstOrderOnly([*self.edges, *map(current_edge, grad.values())], each._layout_))
        return grads


class _FirstOrderOnly(Node):
    __slots__ = ()

    def backward(self, grad: Any, edges: Edges, run: Run) -> Sequence[Any]:
        raise TraceError("a traced function can be differentiated only once; utils.checkpoint has no such limit")


def _as_in_memory(tensor: Tensor) -> Tensor:
    """The steps apply an input's lazy conjugate and negative bits themselves."""
    alias = untracked_alias(tensor)
    alias._keys_ &= ~keys.LAZY_BITS
    return alias


def _zeros(value: Value) -> Tensor:
    layout, start = value.layout, value.offset
    memory = aten.zeros((start + layout.high) // layout.dtype.itemsize, dtype=layout.dtype, device=value.device)
    return relaid(memory, layout, start)


def _laid_out(value: Value, tensor: Tensor, offset_matters: bool = True, must_copy: bool = False) -> Tensor:
    """Later steps rely on how the value lay, and a gradient, or what a hook gives back, may lie otherwise."""
    lies_alike = tensor._layout_.same_geometry(value.layout) and (tensor._offset_ == value.offset or not offset_matters)
    if lies_alike and not must_copy and not tensor._keys_ & keys.LAZY_BITS:
        return tensor
    window = made = _zeros(value) if offset_matters else zeros_laid_out(tensor, value.layout, value.offset, 0)
    for dim in value.layout.repeated_dims():
        window, tensor = window.narrow(dim, 0, 1), tensor.narrow(dim, 0, 1)
    window.copy_(tensor)
    return made


def _tie(result: Tensor, base: Tensor) -> None:
    # A write to a detached result is no concern of autograd.
    is_detached = result._edge_ is None and base.requires_grad
    if not is_detached:
        share_without_history(result, base, Creation.TRACED)


def _check_unshared(inputs: Sequence[Tensor], joint: Joint) -> None:
    """A tensor that comes twice was traced as one, unless it is both an argument and found by the guards."""
    neighbours = defaultdict(list)  # Memory from elsewhere may lie under several storages.
    for index, each in enumerate(inputs):
        neighbours[None if each._keys_ & keys.FOREIGN else each._storage_].append(index)
    for written in (each.written for each in joint.results if each.written is not None):
        target = inputs[written]
        for index in (
            range(len(inputs)) if target._keys_ & keys.FOREIGN else neighbours[target._storage_] + neighbours[None]
        ):
            is_same = inputs[index] is target and (index < joint.argument_count) == (written < joint.argument_count)
            if not is_same and may_share(inputs[index], target):
                raise TraceError("the function writes to an input that shares memory with another. Clone one of them.")
