"""The default way to run a compiled function: its Python runs at every call, and its launches are deferred."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._autograd.engine import Run
from rushlight._autograd.graph import Node
from rushlight._compiler.fusion.deferral import Deferral
from rushlight._core.keys import DEFERRING, modes
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor, elements_of


def deferring(function: Callable[..., Any]) -> Callable[..., Any]:
    """A call on small tensors must cost next to nothing, so this is written out, and each thread keeps one Deferral."""

    def compiled(*args: Any, **kwargs: Any) -> Any:
        key_set = modes.keys
        if key_set & DEFERRING:
            return function(*args, **kwargs)
        deferral = modes.deferral or _new_deferral()
        modes.keys = key_set | DEFERRING
        deferral.call, result = (function, args, kwargs), None
        deferral.calls += 1
        try:
            result = function(*args, **kwargs)
        finally:
            modes.keys &= ~DEFERRING
            if deferral.is_used:
                finish(deferral, result)
            deferral.call = None
        return result

    return compiled


def _new_deferral() -> Deferral:
    modes.deferral = deferral = Deferral()
    return deferral


def finish(deferral: Deferral, result: object) -> None:
    """What was only saved for a backward pass may stay pending, and fuse into that, unless an array could change it."""
    tensors = _tensors_in(result, depth=3)
    may_wait = resume_in_backward(tensors) and deferral.call is not True
    storages = [elements_of(each)._storage_ for each in tensors]
    deferral.is_used, deferral.call = False, None
    deferral.finish([each for each in storages if type(each) is Storage] if may_wait else None)


def _tensors_in(result: object, depth: int) -> list[Tensor]:
    """One that this misses is computed all the same, or else when it is needed."""
    if isinstance(result, Tensor):
        return [result]
    items = dict.values(result) if isinstance(result, dict) else result if isinstance(result, tuple | list) else ()
    return [tensor for item in items for tensor in _tensors_in(item, depth - 1)] if depth else []


def known_edges(tensor: Tensor) -> list[Node]:
    """A view's own edge is made late after a write, and making it may raise, so its base's counts too."""
    return [each._edge_ for each in (tensor, tensor._base) if each is not None and each._edge_ is not None]


def resume_in_backward(results: Sequence[Tensor]) -> bool:
    """Have a backward pass defer once it reaches one of the results. False if none can."""
    edges = [edge for each in results for edge in known_edges(each) if edge.edges]
    for edge in edges:
        edge.extend().resumes = _BackwardDeferral.begin
    return bool(edges)


class _BackwardDeferral:
    """Defers from the first node of a compiled function until the backward pass ends."""

    @staticmethod
    def begin(run: Run) -> None:
        if not modes.keys & DEFERRING:
            modes.deferral = modes.deferral or _new_deferral()
            modes.keys |= DEFERRING
            run.resumed.append(_BackwardDeferral())

    def __exit__(self, *exception: object) -> None:
        modes.keys &= ~DEFERRING
        finish(modes.deferral, None)
