"""One hook for the gradients of several tensors."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Literal

from rushlight._autograd.engine import Run
from rushlight._autograd.graph import Node, RemovableHandle, add_hook, producer
from rushlight._autograd.views import current_edge
from rushlight._core.tensor import Tensor, checked_tensor


class _Progress:
    """The gradients that one pass has found so far, and how many more it will."""

    def __init__(self, count: int, missing: int) -> None:
        self.grads: list[Tensor | None] = [None] * count
        self.missing = missing


class _MultiGradHook:
    """The nodes hold this object, so it holds them weakly."""

    def __init__(self, nodes: Sequence[Node | None], function: Callable[[Any], None], waits_for_all: bool) -> None:
        self._nodes = [None if node is None else weakref.ref(node) for node in nodes]
        self._function, self._waits_for_all = function, waits_for_all
        self._passes: weakref.WeakKeyDictionary[Run, _Progress] = weakref.WeakKeyDictionary()

    def arrive(self, index: int, grad: Tensor | None) -> None:
        run = Run.current()
        if run is None:
            raise RuntimeError("a multi-grad hook cannot be traced; register it outside the traced function")
        is_first = run not in self._passes
        if is_first:
            nodes = [None if reference is None else reference() for reference in self._nodes]
            reached = run.reached_among(set(nodes))
            self._passes[run] = _Progress(len(nodes), sum(node in reached for node in nodes))
        if not self._waits_for_all:
            if is_first:
                self._function(grad)
            return
        progress = self._passes[run]
        progress.grads[index] = grad
        progress.missing -= 1
        if not progress.missing:
            self._function(self._passes.pop(run).grads)


class _Handles(RemovableHandle):
    def __init__(self, handles: Sequence[RemovableHandle]) -> None:
        super().__init__({})
        self.handles = tuple(handles)

    def remove(self) -> None:
        for handle in self.handles:
            handle.remove()


def register_multi_grad_hook(
    tensors: Sequence[Tensor], fn: Callable[[Any], None], *, mode: Literal["all", "any"] = "all"
) -> RemovableHandle:
    """Call `fn` once in each backward pass that reaches any of `tensors`. It cannot change the gradients.

    With `mode="all"` it is given a list of their gradients, as soon as the pass has found all that it will, with None
    for the others. With `mode="any"` it is given the first one that is found.
    """
    if mode not in ("all", "any"):
        raise ValueError(f"register_multi_grad_hook(): expected mode to be 'all' or 'any', but got {mode!r}")
    edges = [current_edge(checked_tensor("register_multi_grad_hook", tensor)) for tensor in tensors]
    hook = _MultiGradHook([producer(edge)[0] for edge in edges], fn, waits_for_all=mode == "all")
    handles = [
        add_hook(edge.extend().on_gradient, functools.partial(hook.arrive, index))
        for index, edge in enumerate(edges)
        if edge is not None and edge.layout is not None
    ]
    return _Handles(handles)
