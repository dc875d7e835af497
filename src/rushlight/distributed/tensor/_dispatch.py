"""Runs an operator on distributed tensors: by a rule on the local tensors, or else on gathered ones."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from rushlight._autograd.views import zeros_laid_out
from rushlight._core import keys
from rushlight._core.errors import warn
from rushlight._core.layout import contiguous
from rushlight._core.tensor import Tensor, untracked_alias
from rushlight._dispatch.call import by_name, map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.inference import infer
from rushlight._dispatch.table import Operator, Tag
from rushlight.distributed._collectives import broadcast
from rushlight.distributed.device_mesh import DeviceMesh
from rushlight.distributed.tensor._moving import empty, laid_out, local_layout, moved
from rushlight.distributed.tensor._parts import Gathered, Part
from rushlight.distributed.tensor._rules import Choice, Operand, choose, has_rule
from rushlight.distributed.tensor._views import on_shards
from rushlight.distributed.tensor.placement_types import Placement, Replicate, Shard
from rushlight.schema import Kind

# Makes the tensor for a part, at an offset in its storage.
Wrap = Callable[[Part, int], Tensor]

_warned: set[Operator] = set()


def part_of(tensor: Tensor) -> Part | None:
    return vars(tensor).get("_part") if tensor._keys_ & keys.DISPATCHER else None


def run(operator: Operator, arguments: tuple[Any, ...], wrap: Wrap) -> Any:
    parts = [part for each in tensors_in(arguments) if (part := part_of(each))]
    if len({each.mesh for each in parts}) > 1:
        raise RuntimeError(f"{operator}: expected tensors on one mesh, but got {[each.mesh for each in parts]}")
    if operator._replaces_memory:
        return _rearrange(operator, arguments, wrap)
    if operator.is_view and len(tensors_in(arguments)) == 1:
        return _view(operator, arguments[0], arguments[1:], wrap)
    is_factory = operator._traits.is_factory and operator.schema.kind is Kind.FUNCTIONAL
    if is_factory and len(tensors_in(arguments)) == 1 and operator.schema.arguments[0].name == "self":
        return _make(operator, arguments, wrap)
    return _compute(operator, arguments, parts[0].mesh, wrap)


def _warn_of_gathering(operator: Operator) -> None:
    if operator not in _warned:
        _warned.add(operator)
        warn(f"{operator} cannot run on these shards, so every rank gathers the whole tensor")


def _compute(operator: Operator, arguments: tuple[Any, ...], mesh: DeviceMesh, wrap: Wrap) -> Any:
    tensors, group = tensors_in(arguments), mesh.get_group()
    written = {id(each) for each in written_tensors(operator, arguments)}
    # A plain tensor gets here from a composite or a derivative, which made it alike on all ranks.
    parts = [part_of(each) or Part(each, each._layout_, Replicate(), mesh) for each in tensors]
    is_sharded, choice, wholes = any(each.placement.is_shard() for each in parts), None, None
    if is_sharded and has_rule(operator):
        wholes = [each._layout_ for each in tensors_in(infer(operator, arguments))]
        operands = [
            Operand(part.whole, part.placement, id(each) in written) for each, part in zip(tensors, parts, strict=True)
        ]
        choice = choose(operator, operands, by_name(operator, arguments), wholes, group.size())
    if choice is None:
        choice, wholes = Choice([Replicate()] * len(parts), Replicate()), None
        if is_sharded and not operator._only_draws:
            _warn_of_gathering(operator)

    found: dict[tuple[int, Placement], Tensor] = {}
    for tensor, part, target in zip(tensors, parts, choice.operands, strict=True):
        if (id(tensor), target) not in found:
            is_unread = operator._only_draws and tensor is tensors[0] and not part.placement.is_replicate()
            local = empty(part.local, local_layout(part.whole, target, group)) if is_unread else part.read(target)
            found[id(tensor), target] = local
    given = [found[id(each), target] for each, target in zip(tensors, choice.operands, strict=True)]
    remaining = iter(given)
    result = dispatch(operator, *map_tensors(lambda _: next(remaining), arguments))

    changed = {id(local): index for index, local in enumerate(given) if id(tensors[index]) in written}
    if Tag.nondeterministic_seeded in operator.tags:  # the ranks may have other seeds
        for each in {id(each): each for each in (*tensors_in(result), *(given[i] for i in changed.values()))}.values():
            broadcast(each, group=group, group_src=0)
    for index in changed.values():
        parts[index].write(given[index], choice.operands[index])
    layouts = iter(wholes or [each._layout_ for each in tensors_in(result)])

    def distributed(local: Tensor) -> Tensor:
        whole = next(layouts)
        if id(local) in changed:
            return tensors[changed[id(local)]]
        if choice.weights:
            local = local * choice.weights[group.rank()]
        if wholes:
            local = laid_out(local, local_layout(whole, choice.result, group))
        return wrap(Part(local, whole, choice.result, mesh), 0 if wholes else local._offset_)

    return map_tensors(distributed, result)


def _make(operator: Operator, arguments: tuple[Any, ...], wrap: Wrap) -> Tensor:
    """`zeros_like`, `new_full` and their kind. The result is sharded as the model is, if it has that dimension."""
    model, (made,) = vars(arguments[0])["_part"], tensors_in(infer(operator, arguments))
    whole, placement, group = made._layout_, model.placement, model.group
    fits = isinstance(placement, Shard) and whole.ndim == model.whole.ndim and whole.is_dense
    if not (fits and whole.shape[placement.dim] == model.whole.shape[placement.dim]):
        placement = Replicate()
    layout = local_layout(whole, placement, group) if placement.is_shard() else whole
    if Tag.nondeterministic_seeded in operator.tags:
        drawn = dispatch(operator, empty(model.local, local_layout(model.whole, Replicate(), group)), *arguments[1:])
        broadcast(drawn, group=group, group_src=0)
        local = empty(drawn, layout).copy_(moved(drawn, whole, Replicate(), placement, group))
    else:
        named = by_name(operator, arguments)
        named |= {name: value for name, value in (("size", layout.shape), ("stride", layout.strides)) if name in named}
        named["self"] = empty(model.local, contiguous(layout.shape, model.whole.dtype))
        local = laid_out(dispatch(operator, *named.values()), layout)
    return wrap(Part(local, whole, placement, model.mesh), 0)


def _view(operator: Operator, source: Tensor, others: tuple[Any, ...], wrap: Wrap) -> Any:
    """A local tensor never has lazy bits. The distributed one does, and the layers above resolve them."""
    part: Part = vars(source)["_part"]
    group, placement, local = part.group, part.placement, part.local
    wholes = tensors_in(infer(operator, (source, *others))) if operator._traits.view else None
    placements: list[Any] | None = None
    if isinstance(placement, Shard):
        if found := on_shards(operator, part.whole, placement.dim, others, group.size()):
            wholes = wholes or tensors_in(infer(operator, (source, *others)))
            placements, others = found[0], found[1][group.rank()]
    elif operator._traits.view is None or not operator._traits.view.is_absolute:
        is_exact = isinstance(placement, Replicate) or (wholes and all(each.dtype is source.dtype for each in wholes))
        placements = [placement] if is_exact else None
    elif (local._layout_, local._offset_) == (source._layout_, source._offset_):
        placements = [placement]
    if placements is None:
        part = _gathered(operator, source, part)
        local, placements = part.local, [Replicate()]

    local = untracked_alias(local)
    local._keys_ |= source._keys_ & keys.LAZY_BITS
    result = dispatch(operator, local, *others)
    cuts, shapes = itertools.cycle(placements), iter(wholes or tensors_in(result))

    def distributed(view: Tensor) -> Tensor:
        whole, bits = next(shapes), view._keys_ & keys.LAZY_BITS
        view._keys_ &= ~bits
        made = wrap(part._replace(local=view, whole=whole._layout_, placement=next(cuts)), whole._offset_)
        made._keys_ |= bits
        return made

    return map_tensors(distributed, result)


def _gathered(operator: Operator, source: Tensor, part: Part) -> Part:
    """See Note [Gathered views]. The copy lies as the whole does, so that any view of that is possible of it."""
    layout = part.whole
    if (
        operator._traits.view
        and operator._traits.view.is_absolute
        and not (layout.is_dense and layout.high == source._storage_.nbytes)
    ):
        raise NotImplementedError(
            f"{operator} of a view of a distributed tensor could reach what it lacks; clone it first"
        )
    if part.placement.is_shard():
        _warn_of_gathering(operator)
    gathered = Gathered(part, zeros_laid_out(part.local, layout, source._offset_, 0))
    gathered.refresh()  # for printing, which does not communicate
    return Part(gathered.copy, layout, Replicate(), part.mesh, gathered)


def _rearrange(operator: Operator, arguments: tuple[Any, ...], wrap: Wrap) -> Tensor:
    """The dispatcher gives the tensor its new layout, and its part must follow."""
    tensor: Tensor = arguments[0]
    part = vars(tensor)["_part"]
    if operator._traits.view and operator._traits.functional:
        vars(tensor)["_part"] = vars(_view(operator._traits.functional, tensor, arguments[1:], wrap))["_part"]
        return tensor
    (resized,) = tensors_in(infer(operator, arguments))
    if tensor.numel() and resized._layout_ is not tensor._layout_:
        raise NotImplementedError(
            f"{operator._name}(): a distributed tensor with elements cannot be given other memory"
        )
    if not tensor.numel():
        vars(tensor)["_part"] = Part(empty(part.local, resized._layout_), resized._layout_, Replicate(), part.mesh)
    return tensor
