"""The Vmap layer: what must be done above autograd when mapped tensors meet others.

Note [Filling unmapped tensors]
A tensor that the function has made itself may be written with mapped values. Its memory is then replaced by a copy for
each example, under all its views at once. For that, each level keeps track of the memory that was allocated within it.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

from rushlight._autograd.graph import set_edge
from rushlight._autograd.mapping import drawing_again, resume, shared_edge, stacked
from rushlight._core import dtypes, keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.layout import contiguous
from rushlight._core.mapped import MappedValueError, VmapLevel, all_levels, levels_of, open_levels, put_on, root_of
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._dispatch.call import Boxed, Stage, tensors_in, written_tensors
from rushlight._dispatch.fusion import decomposition, dispatch
from rushlight._dispatch.table import DispatchKey, Function, Operator, Tag, ops
from rushlight._transforms.vmap.loop import on_each_example
from rushlight.schema import Kind

_ALIGNMENT = 16


class _Layer(Stage):
    def select(self, operator: Operator, key_set: int) -> Stage | None:
        is_mapped = bool(key_set & keys.MAPPED)
        if decomposition(operator, key_set):
            may_loop = is_mapped and operator.namespace == "aten" and not (operator.is_view or operator._is_mutable)
            return (
                Boxed(_or_on_each_example)
                if may_loop and all(each.type.is_tensor for each in operator.schema.returns)
                else None
            )
        if Tag.nondeterministic_seeded in operator.tags:
            return Boxed(_drawing)
        if is_mapped and operator._is_mutable:
            return Boxed(_writing)
        if operator is ops.aten._whole_of.default:
            return Boxed(_leaving)
        return Boxed(_noting) if key_set & keys.VMAP else None


def _or_on_each_example(operator: Operator, rest: Function, *arguments: object) -> Any:
    """For a composite whose body may look at values."""
    try:
        return rest(*arguments)
    except MappedValueError:
        pass
    return on_each_example(operator, all_levels(tensors_in(arguments))[-1], arguments)


def _noting(operator: Operator, rest: Function, *arguments: object) -> Any:
    """Keeps track of what a later write may have to map."""
    result = rest(*arguments)
    if (operator._is_mutable and not operator._replaces_memory) or not modes.keys & keys.VMAP:
        return result
    for tensor in (result,) if type(result) is Tensor else tensors_in(result):
        steps = levels_of(tensor)
        for level in modes.levels:
            if type(level) is not VmapLevel or level in steps:
                continue
            if operator.is_view or operator._replaces_memory:
                level.after_alias(tensor)
            elif tensor._layout_.has_strides:
                level.own_memory.setdefault(root_of(tensor), []).append(weakref.ref(tensor))
    return result


def _leaving(operator: Operator, rest: Function, self: Tensor, level: VmapLevel) -> Any:
    """The tangent of a mapped tensor need not be mapped."""
    return _noting(operator, rest, self, level) if level in levels_of(self) else stacked(self, level)


def _writing(operator: Operator, rest: Function, *arguments: Any, drawing: Sequence[VmapLevel] = ()) -> Any:
    levels = [*all_levels(tensors_in(arguments)), *drawing]
    lacking = [
        (tensor, level)
        for tensor in written_tensors(operator, arguments)
        for level in levels
        if level not in levels_of(tensor)
    ]
    for level in levels:
        resume(level)
        for storage in list(level.deferred):
            storage.root  # noqa: B018  (the write may be to what it is calculated from)
    for tensor, level in lacking:
        _check_own(operator, tensor, level)
    # A built-in `out=` form first gives its tensor the right size, and then copies to it, which comes here again.
    if lacking and not (operator.schema.kind is Kind.OUT and operator.namespace == "aten"):
        for tensor, level in lacking:
            _map_memory(tensor, level)
        return dispatch(operator, *arguments)
    return _noting(operator, rest, *arguments)


def _check_own(operator: Operator, tensor: Tensor, level: VmapLevel) -> None:
    """The temporaries of a kernel are its own too."""
    if root_of(tensor) not in level.own_memory and not modes.keys & keys.IN_KERNEL:
        advice = (
            "For batch norm, use eval() or func.replace_all_batch_norm_modules_(), or map over its buffers."
            if "running_mean" in [each.name for each in operator.schema.arguments]
            else "Return the values, pass the tensor as a mapped input, or write to a clone of it."
        )
        raise RuntimeError(
            f"{operator._name.lstrip('_')}(): under vmap each example would write its own values to one tensor, which "
            f"was made outside the function or shares an array's memory. {advice}"
        )


def _map_memory(tensor: Tensor, level: VmapLevel) -> None:
    """See Note [Filling unmapped tensors]."""
    if level in levels_of(tensor):
        return
    known = level.own_memory.pop(old := root_of(tensor), None)
    step = -(-old.nbytes // _ALIGNMENT) * _ALIGNMENT
    with with_keys(on=keys.IN_KERNEL, off=keys.VMAP):
        memory = make_tensor(old, 0, contiguous((old.nbytes,), dtypes.uint8), tensor._keys_ & keys.BACKENDS)
        new = memory.new_empty((level.size, step))[:, : old.nbytes].copy_(memory)._storage_
    for other in open_levels():
        if (listed := other.own_memory.pop(old, None)) is not None:
            other.own_memory[new] = listed
    storages: dict[Any, Any] = {}
    for each in (tensor, tensor._base, *(reference() for reference in known or ())):
        if each is not None and level not in levels_of(each) and root_of(each) is old:
            if each._base is not None:
                each._synced_ = -1  # Its history is made again, from the base's.
            elif each._edge_ is not None and not each._edge_.is_leaf:
                set_edge(each, shared_edge(each._edge_, each, [level]))
            storage = each._storage_
            put_on(each, new, {**levels_of(each), level: step})
            each._storage_ = storages.setdefault(storage, each._storage_)


def _drawing(operator: Operator, rest: Function, *arguments: Any) -> Any:
    """A draw is for each example of the levels whose `randomness` is "different", whatever its operands."""
    tensors = tensors_in(arguments)
    if ended := [level for level in all_levels(tensors) if not level.draws]:
        with drawing_again(ended):
            return _drawing(operator, rest, *arguments)
    levels = [each for each in VmapLevel.active() if each.draws]
    if any(level.randomness == "error" for level in levels):
        raise RuntimeError(
            f"{operator._name}(): it draws random numbers under vmap. Pass randomness='different' to give each example "
            "its own, or randomness='same' to give all the same ones."
        )
    apart = [level for level in levels if level.randomness == "different"]
    if operator._is_mutable:
        return _writing(operator, rest, *arguments, drawing=apart)
    is_written_in_fills = operator.namespace == "aten" and callable(
        operator._kernels.get(DispatchKey.CompositeExplicitAutograd)
    )
    lacking = [level for level in apart if level not in all_levels(tensors)]
    if lacking and not is_written_in_fills:
        return on_each_example(operator, lacking[-1], arguments)
    return _noting(operator, rest, *arguments)


RULES = _Layer()
