"""Traces one call of a function: its forward pass, and then the backward pass from all its results."""

from __future__ import annotations

import inspect
import random
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rushlight._autograd.graph import Node, next_sequence, set_edge
from rushlight._autograd.views import current_edge, move
from rushlight._compiler.backward import TracedRun
from rushlight._compiler.refusal import TraceError
from rushlight._compiler.steps import Value
from rushlight._compiler.tracer import Tracer, check_plain, stand_in
from rushlight._core import keys, strides
from rushlight._core.errors import warn
from rushlight._core.keys import with_keys
from rushlight._core.pytree import TreeSpec, tree_flatten
from rushlight._core.tensor import Tensor, untracked_alias

if TYPE_CHECKING:
    from rushlight._compiler.guards import Guards, Slot


class Arguments(NamedTuple):
    """A call's arguments, taken apart."""

    leaves: list[Any]
    spec: TreeSpec

    @staticmethod
    def of(args: Sequence[object], kwargs: dict[str, Any]) -> Arguments:
        return Arguments(*tree_flatten((tuple(args), kwargs)))

    @property
    def tensors(self) -> list[Tensor]:
        return [each for each in self.leaves if isinstance(each, Tensor)]

    def names(self, function: Callable[..., Any]) -> list[str]:
        """One for each leaf, after the function's parameters."""
        args, kwargs = self.spec.unflatten(self.leaves)
        try:
            parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
            known = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        except (TypeError, ValueError):
            known = []
        named = {known[index] if index < len(known) else f"arg{index}": each for index, each in enumerate(args)}
        shapes = [(name, tree_flatten(value)[1]) for name, value in (*named.items(), *kwargs.items())]
        return [name if spec.is_leaf() else f"{name}_{i}" for name, spec in shapes for i in range(spec.num_leaves)]


class Result(NamedTuple):
    """A tensor that the function returned, or the new contents of an input that it wrote."""

    value: Value
    tangent: Value | None  # the output's gradient, if it can have one
    written: int | None  # the index of the input that it is, if the function wrote one
    shares: int | Value  # the index of the input in whose memory it lay, or else a value that all in that memory have


class Returned(NamedTuple):
    """Stands for a tensor among what the function returned: one of the inputs, or of the results."""

    is_input: bool
    place: int


class Joint:
    """The inputs are the tensors among the arguments, those that the guards found, and any that were `met`."""

    def __init__(self, function: Callable[..., Any], arguments: Arguments, guard: type[Guards]) -> None:
        self._function, self._tracer, self._guard = function, Tracer(), guard
        names = dict(zip(arguments.names(function), arguments.leaves, strict=True))
        self._roots = {name: each for name, each in names.items() if not isinstance(each, Tensor)}
        self._roots["self" if hasattr(function, "forward") else "function"] = function
        self.guards = guard(self._roots)
        self.results: list[Result] = []
        self.differentiated: list[int | Node]  # for each of the `gradients`: an input's index, or an edge that has none

        proxies = {id(each): _proxy(each) for each in arguments.tensors}
        leaves = [proxies.get(id(each), each) for each in arguments.leaves]
        named = [(name, proxies[id(each)]) for name, each in names.items() if isinstance(each, Tensor)]
        self.argument_count = len(named)
        named += [(slot.path, slot.read()) for slot in self.guards.tensors]
        for name, tensor in [*names.items(), *named]:
            if isinstance(tensor, Tensor):
                check_plain(name, tensor)
        self.found = [tensor for _, tensor in named[self.argument_count :]]  # The first run takes these tensors.
        self._inputs = [_Input(tensor, self._tracer.declare(tensor, name)) for name, tensor in named]

        streams = _python_streams()
        try:
            with with_keys(off=keys.SAVE_HOOKS | keys.PYTHON | keys.ANOMALY), self._tracer:  # Those are the caller's.
                self._trace(Arguments(leaves, arguments.spec))
            self._check_effects(streams)
        except BaseException:
            self.guards.restore()
            raise
        finally:
            self._meet()
            for each in reversed(self._inputs):
                each.restore()
        self._tracer.finish()
        self.guards.settle()
        self.steps, self.literals = self._tracer.steps, self._tracer.literals
        self.inputs = [each.value for each in self._inputs]
        self.met = [each.tensor for each in self._inputs[len(named) :]]
        del self._tracer, self._inputs

    def _meet(self) -> None:
        while self._tracer.met:
            tensor, value = self._tracer.met.pop(0)
            value.name = f"captured{len(self._inputs)}"
            self._inputs.append(_Input(tensor, value))

    def _trace(self, arguments: Arguments) -> None:
        since = next_sequence()
        args, kwargs = given = arguments.spec.unflatten(arguments.leaves)
        leaves, self.output_spec = tree_flatten(self._function(*args, **kwargs))
        after, spec = tree_flatten(given)
        if spec != arguments.spec or any(new is not old for new, old in zip(after, arguments.leaves, strict=True)):
            raise TraceError("the function changes a list or dict among its arguments. Return a new one instead.")

        tensors: dict[int, Tensor] = {}
        self.returned = [self._returned(each, tensors) for each in leaves]
        values = [self._tracer.current(each) for each in tensors.values()]
        self._meet()
        written = self._written()
        values += [self._tracer.current(self._inputs[index].tensor) for index in written]
        self.forward_length = len(self._tracer.steps)

        memories: dict[Any, int | Value] = {each.tensor._storage_: i for i, each in list(enumerate(self._inputs))[::-1]}
        roots, tangents = [], []
        ends = [(each, None) for each in tensors.values()] + [(self._inputs[i].tensor, i) for i in written]
        for value, (tensor, index) in zip(values, ends, strict=True):
            edge, tangent = _edge_of_result(tensor), None
            is_recorded = index is None or edge is not self._inputs[index].edge
            if edge is not None and edge.layout is not None and is_recorded:
                roots.append(edge)
                tangents.append(stand_in(tensor, layout=strides.like(tensor._layout_)))
                tangent = self._tracer.declare(tangents[-1], f"grad{len(self.results)}")
            self.results.append(Result(value, tangent, index, memories.setdefault(tensor._storage_, value)))
        self._trace_backward(roots, tangents, since)

    def _returned(self, leaf: object, tensors: dict[int, Tensor]) -> Any:
        if not isinstance(leaf, Tensor):
            if self._guard({"result": leaf}).tensors or callable(leaf):
                raise TraceError(
                    f"the function returns a {type(leaf).__name__}; expected tensors in tuples, lists or dicts"
                )
            return leaf
        for index, each in enumerate(self._inputs):
            if each.tensor is leaf:
                return Returned(True, index)
        tensors.setdefault(id(leaf), leaf)
        return Returned(False, list(tensors).index(id(leaf)))

    def _written(self) -> list[int]:
        """The inputs that the function wrote. Each can then be given its new contents by one copy."""
        first: dict[Any, int] = {}
        for index, each in enumerate(self._inputs):
            tensor, name = each.tensor, each.value.name
            if each.has_moved():
                raise TraceError(f"the function changes the shape or the memory of {name}. Take a view instead.")
            if each.has_other_autograd_state():
                raise TraceError(
                    f"the function changes the hooks, grad or requires_grad of {name}. Do that outside it."
                )
            if not self._tracer.is_written(tensor):
                continue
            other = self._inputs[first.setdefault(tensor._storage_, index)]
            is_whole = tensor._layout_.is_dense and tensor._layout_.high == tensor._storage_.nbytes
            if other.tensor is not tensor or (self._tracer.was_widened(tensor) and not is_whole):
                raise TraceError(f"the function writes to memory that {name} shares with another tensor. Clone it.")
        return list(first.values())

    def _trace_backward(self, roots: list[Node], tangents: list[Tensor], since: int) -> None:
        run = TracedRun(self._tracer, since)
        places = {each.edge: index for index, each in reversed(list(enumerate(self._inputs)))}
        written = [each for each in self._inputs if self._tracer.is_written(each.tensor)]
        run.start(roots, tangents)
        self.differentiated = [places.get(edge, edge) for edge in run.arrivals]
        self.gradients, self.failures = list(run.arrivals.values()), run.failures
        self._meet()
        if any(self._tracer.is_written(each.tensor) for each in self._inputs if each not in written):
            raise TraceError("the function's backward pass writes to a tensor from outside. Return a gradient instead.")

    def _check_effects(self, streams: list[Any]) -> None:
        """What the function does to Python objects happens only now."""
        held = list(zip(self.guards.tensors, self._inputs[self.argument_count :], strict=False))
        before, known = {slot.path: each.tensor for slot, each in held}, {id(each.tensor) for each in self._inputs}
        for slot in self._guard(self._roots).tensors:
            # A table that is made once may stay. State that each call would renew may not.
            tensor, old = slot.read(), before.get(slot.path)
            is_renewed = id(tensor) not in known and (
                tensor.requires_grad or (old is not None and old.shape == tensor.shape)
            )
            if self._tracer.lacks_values(tensor) or (is_renewed and not _is_made_by_a_hook(slot)):
                raise TraceError(
                    f"the function keeps a tensor in {slot.path}, which a graph cannot do. Return it instead."
                )
        changed = [*self.guards.changes(), *(slot.path for slot, each in held if slot.read() is not each.tensor)]
        self.guards.accept_changes()
        if _python_streams() != streams:
            changed.append("the state of Python's or NumPy's random numbers")
        if changed:
            warn(f"the function changes {', '.join(changed[:3])}, which happens only when it is traced")


class _Input:
    """A tensor from outside, and what a traced write would otherwise leave changed in it."""

    def __init__(self, tensor: Tensor, value: Value) -> None:
        self.tensor, self.value, self.edge = tensor, value, current_edge(tensor)
        self._was = untracked_alias(tensor)
        self._version = tensor._counter_[0] if tensor._counter_ else 0
        self._histories = [(each, each._edge_) for each in (tensor, tensor._base) if each is not None]
        self._grad, self._hooks = getattr(tensor, "_grad", None), self._hook_count()

    def _hook_count(self) -> int:
        extras = None if self.edge is None else self.edge.extras
        return 0 if extras is None else len(extras.on_gradient) + len(extras.after_accumulating)

    def has_other_autograd_state(self) -> bool:
        edge = current_edge(self.tensor)
        is_turned = (edge is None) != (self.edge is None) and (edge is None or edge.is_leaf)
        return is_turned or getattr(self.tensor, "_grad", None) is not self._grad or self._hook_count() != self._hooks

    def has_moved(self) -> bool:
        return not self.tensor.is_set_to(self._was) or self.tensor.dtype is not self._was.dtype

    def restore(self) -> None:
        tensor, was = self.tensor, self._was
        if self.has_moved():
            move(tensor, was._storage_, was._offset_, was._layout_)
        if getattr(tensor, "_grad", None) is not self._grad:
            tensor._grad = self._grad
        if tensor._counter_ and tensor._counter_[0] != self._version:
            tensor._counter_[0] = tensor._synced_ = self._version
            for each, edge in self._histories:
                set_edge(each, edge)


def _is_made_by_a_hook(slot: Slot) -> bool:
    """As by `weight_norm`, before each call reads it."""
    hooks = slot.holder.get("_forward_pre_hooks", {}) if isinstance(slot.holder, dict) else {}
    return any(getattr(each, "name", None) == slot.key for each in hooks.values())


def _proxy(argument: Tensor) -> Tensor:
    proxy, edge = stand_in(argument), current_edge(argument)
    if edge is not None and edge.layout is not None:
        proxy.requires_grad_() if edge.is_leaf else set_edge(proxy, Node((), proxy._layout_))
    return proxy


def _python_streams() -> list[Any]:
    numpy_state: Any = np.random.get_state(legacy=False)
    return [random.getstate(), repr(numpy_state)]


def _edge_of_result(tensor: Tensor) -> Node | None:
    try:
        return current_edge(tensor)
    except RuntimeError as error:  # Plainly, only a use of such a view raises.
        raise TraceError(f"it returns a tensor that has no valid history: {error}") from None
