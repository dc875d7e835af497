"""`recompute`: a function or module that saves less for its backward pass, and works the rest out again."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

from rushlight._compiler.joint import Arguments
from rushlight._compiler.plans import Plans
from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import is_lazy

_Callable = TypeVar("_Callable", bound=Callable[..., Any])

# Under these there is nothing to save, or an outer transform must see the function itself.


def recompute(f: _Callable) -> _Callable:
    """`f` with the same results and gradients, saving as few bytes for its backward pass as it can.

    Pointwise operators, reductions and views may run again in the backward pass. Random operators, matrix products
    and the rest never do. `f` is traced once for each kind of input, so its Python code does not run on every call.
    A module gives a module that shares all its state, and has the same state-dict keys.
    """
    if not callable(f):
        raise TypeError(f"recompute(): expected a function or a module, but got {type(f).__name__}")
    if not isinstance(f, Module):
        return cast("_Callable", _recomputing(f))
    if any(map(is_lazy, (*f.parameters(), *f.buffers()))):
        raise ValueError("recompute(): the module has uninitialized parameters; call it once first")
    twin = object.__new__(_twin_class(cast("Any", type(f))))
    object.__setattr__(twin, "__dict__", vars(f))
    object.__setattr__(twin, "_recomputed", (f, _recomputing(f.forward)))
    return cast("_Callable", twin)


def _recomputing(function: Callable[..., Any]) -> Callable[..., Any]:
    plans = Plans(function, recomputes=True)

    @functools.wraps(function, updated=())
    def recomputed(*args: Any, **kwargs: Any) -> Any:
        if modes.keys & (keys.NOT_RECORDING | keys.TRANSFORMS):
            return function(*args, **kwargs)
        entry, inputs = plans.find(Arguments.of(args, kwargs))
        return entry.plan.run(inputs, records=True)

    return recomputed


@functools.cache
def _twin_class(kind: Any) -> type[Module]:
    """A subclass with another `forward`, so that names, methods and `isinstance` stay as a wrapper's would not.

    An instance that `recompute` did not make, such as a slice of a Sequential, is an ordinary module.
    """

    @functools.wraps(kind.forward)
    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        if hasattr(self, "_recomputed"):
            return self._recomputed[1](*args, **kwargs)
        return kind.forward(self, *args, **kwargs)

    def reduce(self: Any, protocol: Any) -> Any:
        if hasattr(self, "_recomputed"):
            return recompute, self._recomputed[:1]
        return object.__new__, (kind,), vars(self)

    members = {"__slots__": ("_recomputed",), "__module__": __name__, "forward": forward, "__reduce_ex__": reduce}
    return types.new_class(f"Recomputed{kind.__name__}", (kind,), exec_body=lambda namespace: namespace.update(members))


recompute.__module__ = "rushlight.graph"
