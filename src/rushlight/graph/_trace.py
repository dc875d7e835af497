"""`trace`: the operators of one call, as a graph that prints and runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._compiler.joint import Arguments
from rushlight._compiler.plans import Plans, TensorFacts, key_of
from rushlight._compiler.printing import listing
from rushlight._compiler.refusal import TraceError
from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import Operator


def trace(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Graph:
    """The graph of `f(*args, **kwargs)`, in which no operator writes to a tensor that another reads.

    No tensor is changed, and no random number drawn. Control flow that depends on data is a `TraceError`.
    """
    if not callable(f):
        raise TypeError(f"trace(): expected a function or a module, but got {type(f).__name__}")
    return Graph(f, Arguments.of(args, kwargs))


class Graph:
    """What `trace` gives. Call it as the function, with tensors of the same shapes and dtypes, or print it."""

    __module__ = "rushlight.graph"

    def __init__(self, function: Callable[..., Any], arguments: Arguments) -> None:
        self._function, self._plans = function, Plans(function, recomputes=False)
        self._entry, _ = self._plans.find(arguments)
        self._names = arguments.names(function)

    @property
    def operators(self) -> list[Operator]:
        """The operator of each step, in order."""
        return [step.operator for step in self._entry.plan.shown]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        arguments = Arguments.of(args, kwargs)
        self._check(arguments)
        if modes.keys & keys.TRANSFORMS:  # an outer transform must see the function itself
            return self._function(*args, **kwargs)
        # Other strides, or other tensors that require grad, take another trace of the same function.
        entry, inputs = self._plans.find(arguments)
        return entry.plan.run(inputs, records=not modes.keys & keys.NOT_RECORDING)

    def _check(self, arguments: Arguments) -> None:
        (_, expected, spec), (_, found, _) = self._entry.key, key_of(arguments)
        if arguments.spec != spec:
            raise TypeError(f"the graph takes {', '.join(self._names) or 'no arguments'}, passed as when it was traced")
        for name, leaf, was, now in zip(self._names, arguments.leaves, expected, found, strict=True):
            if type(was) is not TensorFacts:
                if was != now:
                    raise TraceError(f"the graph was traced with another value of {name} than {leaf!r}")
                continue
            if not isinstance(leaf, Tensor) or (leaf.shape, leaf.dtype) != (was.shape, was.dtype):
                given = f"{leaf.dtype} and {list(leaf.shape)}" if isinstance(leaf, Tensor) else type(leaf).__name__
                raise TraceError(
                    f"the graph was traced with {name} of {was.dtype} and {list(was.shape)}, but got {given}"
                )
        if changed := next(self._entry.plan.joint.guards.changes(), None):
            raise TraceError(f"{changed} has changed since the graph was traced; trace it again")

    def __repr__(self) -> str:
        return listing(self._entry.plan)
