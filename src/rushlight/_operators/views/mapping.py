"""The ways into and out of a `vmap`. See Note [Mapped tensors]."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._autograd.engine import Run
from rushlight._autograd.mapping import resume, stacked
from rushlight._autograd.views import ViewRules
from rushlight._core.mapped import Deferred, VmapLevel, levels_of, mapped, put_on, whole_of
from rushlight._core.tensor import relaid
from rushlight._dispatch.call import Opaque
from rushlight._dispatch.table import DispatchKey, Function, declare_kernel, packets
from rushlight._operators import aten
from rushlight._operators.declare import Tensor, composite
from rushlight._operators.declare.computing import Body


def _reinterpreting(name: str, inverse: Function) -> Callable[[Body], Body]:
    """A view that gives its input another storage on the same memory."""

    def declare(body: Body) -> Body:
        schema = f"{name}(Tensor(a) self, Any level) -> Tensor(a)"
        composite(schema, derivative={"self": inverse}, holomorphic=False, single_step=True, expose="")(body)
        (operator,), rules = packets["aten", name]._operators, ViewRules()
        rules.reinterprets, rules.inverse = True, lambda view, layout, arguments: inverse(view, *arguments)
        declare_kernel(operator, DispatchKey.Functionalize, Opaque(body))  # It follows the memory beneath.
        operator._traits = operator._traits._replace(view=rules)
        return body

    return declare


def _back_within(grad: Tensor, level: VmapLevel) -> Tensor:
    if Run.current() is not None:
        resume(level)
    return aten._examples_of(grad, level)


@_reinterpreting("_examples_of", lambda grad, level: stacked(grad, level))
def _examples_of(self: Tensor, level: VmapLevel) -> Tensor:
    """A view that stands for each slice along dimension 0."""
    if self._layout_.shape[:1] != (level.size,) or level in levels_of(self) or self._layout_.keys:
        raise RuntimeError(
            f"expected a strided tensor with {level.size} examples in dimension 0, but got {list(self.shape)}"
        )
    return mapped(self, level)


@_reinterpreting("_whole_of", _back_within)
def _whole_of(self: Tensor, level: VmapLevel) -> Tensor:
    """A view with the level's examples along a new dimension 0."""
    return whole_of(self, level)


@composite(
    "_sum_of_examples(Tensor self, Any level) -> Tensor",
    derivative={"self": lambda grad, level: _back_within(grad.expand(level.size, *grad.shape), level)},
    holomorphic=False,
    single_step=True,
    linear=True,
    expose="",
)
def _sum_of_examples(self: Tensor, level: VmapLevel) -> Tensor:
    """The sum over the level's examples."""
    storage: Any = self._storage_
    if level in levels_of(self) and type(storage._root) is Deferred:
        return put_on(relaid(self, self._layout_), storage._root.total(), {}).clone()
    return whole_of(self, level).sum(0)
