"""Tensors that a node keeps for its backward pass, and the check that nobody has written to them since.

A node keeps an alias and not the tensor itself. The tensor may yet be written in place, which gives
it a newer history, and that history may lead back to the node: a cycle. A leaf gets no history, so
it is kept as it is. A result is kept without its edge, which is the node, and given it back.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from rushlight._autograd.anomaly import explain_overwrite
from rushlight._autograd.graph import AccumulateGrad, Node, port_of, set_edge
from rushlight._core import keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.mapped import VmapLevel, all_levels, levels_of, put_on, root_of
from rushlight._core.subclasses import as_user_code
from rushlight._core.tensor import Tensor, alias_in_kind, alias_with_history, untracked_alias

Saved = tuple[Any, int]  # an alias, or a Packed with its counter; and the version that it must still have

# The key sets under which `save_carefully` must be used in place of `save`.
NEEDS_CARE = keys.INFERENCE | keys.SAVE_HOOKS | keys.FORWARD_AD | keys.OF_CLASS


class Tangents(dict[Any, Any]):
    """A tensor's tangent at each level of forward mode. Its saved aliases share this object."""

    __slots__ = ("__weakref__",)


def tangents_of(tensor: Tensor) -> Tangents:
    try:
        return tensor._tangents_
    except AttributeError:
        tensor._tangents_ = Tangents()
        return tensor._tangents_


class Packed(NamedTuple):
    """A tensor that was handed to a pack hook."""

    value: object
    unpack: Any
    edge: Node | None
    tangents: Tangents | None
    levels: list[VmapLevel]


def save(tensor: Tensor) -> Saved:
    if type(tensor._edge_) is AccumulateGrad:
        return tensor, tensor._counter_[0]
    return alias_with_history(tensor), tensor._counter_[0]


def save_carefully(tensor: Tensor, keeps_class: bool = False) -> Saved:
    """Built-in derivatives work on plain tensors. A user's may want the subclass that it saved."""
    if tensor._keys_ & keys.INFERENCE:
        raise RuntimeError(
            "an inference tensor cannot be saved for backward, because writes to it are not tracked. "
            "Clone it outside inference_mode, or make it under no_grad instead."
        )
    alias, version = save(tensor)
    if tensor._keys_ & keys.OF_CLASS and not (keeps_class and alias is tensor):
        alias = alias_in_kind(tensor) if keeps_class else untracked_alias(tensor)
        set_edge(alias, tensor._edge_)
    tangents = None
    if modes.keys & keys.FORWARD_AD:
        alias._tangents_ = tangents = tangents_of(tensor)
    if not modes.keys & keys.SAVE_HOOKS:
        return alias, version
    pack, unpack = modes.saved_tensor_hooks[-1]
    with with_keys(on=keys.NO_GRAD):
        value = as_user_code(pack, alias)
    if tensor._counter_[0] != version:
        raise RuntimeError("a saved-tensor pack hook has modified its input in place, which it must not")
    return (Packed(value, unpack, tensor._edge_, tangents, all_levels([tensor])), tensor._counter_), version


def copy_with_tangents(tensor: Tensor) -> Tensor:
    """A clone, made below the ForwardAD layer, that the levels above must see all the same."""
    suspended = modes.suspended_levels
    modes.suspended_levels = tuple(level for level in suspended if level not in tangents_of(tensor))
    try:
        return tensor.clone()
    finally:
        modes.suspended_levels = suspended


def restore(saved: Saved, node: Node, name: str) -> Tensor:
    tensor, version = saved
    if type(tensor) is tuple:
        return _unpack(tensor[0], tensor[1], version, node, name)
    if tensor._counter_[0] != version:
        raise _overwritten(tensor, tensor._counter_, version, node, name)
    return tensor  # type: ignore[no-any-return]


def restore_result(saved: Saved, node: Node, name: str, index: int | None = None, count: int = 1) -> Tensor:
    """`index` and `count` place the result among those of a node that has ports."""
    tensor = restore(saved, node, name)
    if modes.keys & keys.NO_GRAD or not tensor._layout_.is_differentiable:
        return tensor
    if node.extras is not None and node.extras.enclosing and (enclosing := node.extras.enclosing()) is not None:
        return with_edge(tensor, enclosing.edge_of_view(tensor))
    return with_edge(tensor, node if index is None else port_of(node, index, count, tensor._layout_))


def save_chosen(tensors: Sequence[Tensor | None], outputs: Sequence[object]) -> list[tuple[Saved | None, int | None]]:
    """Save what a user's code chose. Each that is among the node's differentiable `outputs` keeps its place there."""
    saved: list[tuple[Saved | None, int | None]] = []
    for tensor in tensors:
        place = None  # A tensor that is returned twice has the history of its last place.
        for index, output in enumerate(outputs):
            if output is tensor is not None:
                place = index
        if tensor is not None and place is None and tensor._base is not None:
            tensor.grad_fn  # noqa: B018  (it refreshes a stale view)
        saved.append(
            (
                None if tensor is None else save_carefully(tensor if place is None else with_edge(tensor, None), True),
                place,
            )
        )
    return saved


def restore_chosen(
    saved: Sequence[tuple[Saved | None, int | None]], node: Node, count: int
) -> tuple[Tensor | None, ...]:
    """`count` is the number of the node's outputs."""

    def one(name: str, kept: Saved, place: int | None) -> Tensor:
        if place is None:
            return restore(kept, node, name)
        return restore_result(kept, node, name, place if node.layout is None else None, count)

    return tuple(kept and one(f"saved_tensors[{index}]", kept, place) for index, (kept, place) in enumerate(saved))


def with_edge(tensor: Tensor, edge: Node | None) -> Tensor:
    alias = alias_in_kind(tensor) if tensor._keys_ & keys.SUBCLASS else untracked_alias(tensor)
    set_edge(alias, edge)
    if modes.keys & keys.FORWARD_AD:
        alias._tangents_ = tangents_of(tensor)
    return alias


def _unpack(packed: Packed, counter: list[Any], version: int, node: Node, name: str) -> Tensor:
    tensor = as_user_code(packed.unpack, packed.value)
    if not isinstance(tensor, Tensor):
        raise TypeError(f"a saved-tensor unpack hook must return a Tensor, but returned {type(tensor).__name__}")
    # What the hook kept may be a copy, which later writes cannot harm. If it is not, they still count.
    if tensor._counter_ is counter and counter[0] != version:
        raise _overwritten(tensor, counter, version, node, name)
    alias = with_edge(tensor, packed.edge)
    if packed.levels and (levels := all_levels([alias])) != packed.levels:  # A checkpoint has run its vmap again.
        put_on(
            alias, root_of(alias), {old: levels_of(tensor)[new] for old, new in zip(packed.levels, levels, strict=True)}
        )
    if packed.tangents is not None:
        alias._tangents_ = packed.tangents
    return alias


def _overwritten(tensor: Tensor, counter: list[Any], version: int, node: Node, name: str) -> RuntimeError:
    return RuntimeError(
        f"a tensor needed for gradient computation has been modified by an inplace operation: {node.name()} saved "
        f"its `{name}` ({tensor.dtype}, shape {list(tensor.shape)}) at version {version}, and it is now at version "
        f"{counter[0]}. Write to a clone, or use the out-of-place operator. {explain_overwrite(node, counter)}"
    )


def already_freed(node: Node) -> RuntimeError:
    return RuntimeError(
        f"trying to backward through the graph a second time, but {node.name()} has freed the tensors that it saved. "
        "Pass retain_graph=True to the first backward() or grad()."
    )
