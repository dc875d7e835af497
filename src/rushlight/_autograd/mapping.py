"""Gradients through `vmap`.

Note [Gradients of shared tensors]
A graph that was recorded under `vmap` is that of one example, and its gradients are mapped. A pass that starts within
the level, as `grad` there does, wants each example's own gradient of a tensor that the examples share. A pass from
outside wants their sum. So wherever a shared tensor meets a mapped one, a `Sharing` node stands between, which sums in
a pass that has come in through the level's results.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rushlight._autograd.edges import GradientEdge, edge_of
from rushlight._autograd.engine import Run, schedule
from rushlight._autograd.graph import Edges, Node
from rushlight._autograd.views import Creation, share_without_history
from rushlight._core import formats, keys, slow_log
from rushlight._core.keys import modes, with_keys
from rushlight._core.mapped import VmapLevel, levels_of, mapped, root_of, whole_of
from rushlight._core.tensor import Tensor, lies_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import ops

_OnTensors = Callable[..., Sequence[Tensor | None]]


class Sharing(Node):
    __slots__ = ()

    def backward(self, grad: Tensor, edges: Edges, run: Run) -> Sequence[Any]:
        for level in self.saved:
            if level not in modes.levels:
                resume(level)
            if level.resumed_by is run:
                grad = dispatch(ops.aten._sum_of_examples.default, grad, level)
        return (grad,)


def shared_edge(edge: Node | None, tensor: Tensor, levels: Iterable[VmapLevel]) -> Node | None:
    """The edge by which a tensor takes part in a call that these levels map."""
    if (
        edge is None
        or edge.layout is None
        or not (lacking := [each for each in levels if each not in levels_of(tensor)])
    ):
        return edge
    node = Sharing((edge,), tensor._layout_)
    node.saved = lacking
    return node


def over_examples(function: _OnTensors, batches: Sequence[Tensor]) -> tuple[Any, ...]:
    """`vmap` over dimension 0, for a function that gives tensors and Nones. All examples draw the same numbers."""
    with VmapLevel(len(batches[0]), "same") as level:
        results = function(*(dispatch(ops.aten._examples_of.default, each, level) for each in batches))
        wholes = iter(gathered([each for each in results if each is not None], level))
    return tuple(each if each is None else next(wholes) for each in results)


def for_each_row(
    function: _OnTensors, batches: Sequence[Tensor], outputs: Sequence[Tensor | GradientEdge] = ()
) -> tuple[Any, ...]:
    """As `over_examples`, or by a loop if that cannot be, as when a derivative is written in NumPy.

    It loops too if the history of the `outputs` has hooks, which may keep the gradients that they are shown.
    """
    roots = [edge for each in outputs if (edge := edge_of(each))]
    is_hooked = any(node.extras is not None for node in schedule(roots, 0))
    if len(sizes := {each.shape[:1] for each in batches}) != 1 or not batches[0].ndim:
        raise RuntimeError(f"expected tensors with one batch size in dimension 0, but got {sorted(map(list, sizes))}")
    with contextlib.suppress(RuntimeError):
        if not (modes.is_tracing or is_hooked):
            copies = [each.clone() for each in batches]  # An attempt that fails may have written to them.
            return tuple(each if each is None else each.contiguous() for each in over_examples(function, copies))
    slow_log.report("a batch of derivatives", "cannot run under vmap, and loops", f"{len(batches[0])} rows")
    rows = [function(*row) for row in zip(*(each.unbind() for each in batches), strict=True)]
    return tuple(None if column[0] is None else ops.aten.stack(column) for column in zip(*rows, strict=True))


def stacked(tensor: Tensor, level: VmapLevel) -> Tensor:
    """A view with the level's examples along dimension 0."""
    if level not in levels_of(tensor):
        return tensor.expand(level.size, *tensor.shape)
    return dispatch(ops.aten._whole_of.default, tensor, level)  # type: ignore[no-any-return]


def gathered(results: Sequence[Tensor], level: VmapLevel) -> list[Tensor]:
    """A mapped function's results, with the examples along dimension 0. Only views of its inputs remain views."""
    wholes: list[Tensor] = []
    for result in results:
        if result._layout_.keys and level in levels_of(result):
            raise NotImplementedError("vmap: a mapped function cannot return a nested or sparse tensor")
        whole = stacked(result, level)
        if level not in levels_of(result) and root_of(result) in level.own_memory:
            whole = whole.clone(memory_format=formats.contiguous_format)  # Each example has made its own.
        if whole._base is not None and level in levels_of(whole._base):
            whole._base, whole._keys_ = None, whole._keys_ & ~keys.VIEW
            for earlier in wholes:
                if lies_in(whole, earlier):
                    share_without_history(whole, earlier, Creation.MULTIPLE)
        wholes.append(whole)
    return wholes


def resume(level: VmapLevel) -> None:
    """Open a level that has ended, until the running backward pass does. With none, a mapped tensor has escaped."""
    if level in modes.levels:
        return
    if (run := Run.current()) is None:
        raise RuntimeError(
            "vmap: a mapped tensor has escaped from its function, as through a list, an attribute or a cache, and "
            "there it stands for no example. Return it from the function instead."
        )
    level.__enter__().resumed_by = run
    run.resumed.append(level)


@contextlib.contextmanager
def drawing_again(levels: Iterable[VmapLevel]) -> Iterator[None]:
    """For code of a mapped function that runs in a backward pass, as that of a checkpoint does."""
    ended = [level for level in levels if not level.draws]
    for level in ended:
        resume(level)
        level.draws = True
    try:
        yield
    finally:
        for level in ended:
            level.draws = False


def mapped_by_all(levels: Iterable[VmapLevel], result: Tensor) -> Tensor:
    """A result of a call on mapped operands must be mapped, or its one gradient would count once for each example."""
    for level in levels:
        if level not in levels_of(result):
            with with_keys(on=keys.IN_KERNEL):
                result = mapped(whole_of(result, level).clone(memory_format=formats.contiguous_format), level)
    return result


class VmapInfo(NamedTuple):
    """What a user's batching rule is told of its level."""

    batch_size: int
    randomness: str


def call_users_rule(rule: Callable[..., Any], level: VmapLevel, args: Sequence[object], kwargs: dict[str, Any]) -> Any:
    """`rule(info, in_dims, *args)` takes whole tensors, and gives its results and where each has its examples."""
    from rushlight._core.pytree import tree_map  # which start-up does without

    def is_mapped(value: object) -> bool:
        return isinstance(value, Tensor) and level in levels_of(value)

    def result_of(value: Any, dim: int | None) -> Any:
        return (
            value
            if dim is None or not isinstance(value, Tensor)
            else dispatch(ops.aten._examples_of.default, value.movedim(dim, 0), level)
        )

    in_dims = tree_map(lambda each: 0 if is_mapped(each) else None, tuple(args))
    wholes = tree_map(lambda each: stacked(each, level) if is_mapped(each) else each, tuple(args))
    with level.beneath():
        returned = rule(VmapInfo(level.size, level.randomness), in_dims, *wholes, **kwargs)
    if not isinstance(returned, tuple) or len(returned) != 2:
        raise RuntimeError(
            "expected a batching rule to return a pair: its results, and the dimension of the examples in each"
        )
    results, dims = returned
    if not isinstance(results, tuple | list):
        return result_of(results, dims)
    dims = dims if isinstance(dims, tuple | list) else [dims] * len(results)
    return tuple(result_of(*pair) for pair in zip(results, dims, strict=True))
