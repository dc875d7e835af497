"""The Mapped layer, which chooses an operator's rule from its declaration. The layers below see only whole tensors."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from rushlight._autograd.mapping import mapped_by_all, resume
from rushlight._backends.view import View
from rushlight._core import formats, keys
from rushlight._core.keys import modes
from rushlight._core.mapped import MappedValueError, VmapLevel, all_levels
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import Opaque, Stage, map_tensors, tensors_in
from rushlight._dispatch.contractions import factors_of
from rushlight._dispatch.fusion import keys_in
from rushlight._dispatch.table import DispatchKey, Function, Operator, Tag
from rushlight._transforms.vmap import rules
from rushlight._transforms.vmap.all_levels import at_all_levels
from rushlight._transforms.vmap.batch import Batch, Finished, Rule
from rushlight._transforms.vmap.contractions import contraction
from rushlight._transforms.vmap.loop import on_each_example
from rushlight._transforms.vmap.particular import RULES as PARTICULAR
from rushlight.schema import Kind


class _Router(Stage):
    def select(self, operator: Operator, key_set: int) -> Stage | None:
        if key_set & keys.DISPATCHER and not key_set & keys.NO_DISPATCH:
            return None  # The subclass calls the operator again, on the tensors that it wraps.
        if needs_no_rule(operator):
            kernel = operator._kernels[DispatchKey.CompositeExplicitAutograd]
            return kernel if isinstance(kernel, Stage) else Opaque(kernel)
        if callable(users := operator._kernels.get(DispatchKey.Vmap)):
            return Opaque(functools.partial(_run, [lambda batch: Finished(users(*batch.arguments))], operator))
        rule = rule_for(operator)
        if rule is rules.pointwise and operator.namespace == "aten":
            return Opaque(functools.partial(_pointwise, operator))
        keeps_rows = rule is contraction and factors_of(operator).result.startswith("...")
        return Opaque(functools.partial(_of_rows if keeps_rows else _run, candidates(operator), operator))


def needs_no_rule(operator: Operator) -> bool:
    """Views are arithmetic on one example's layout."""
    is_about_levels = any(each.name == "level" and each.type.base == "Any" for each in operator.schema.arguments)
    return isinstance(operator._kernels.get(DispatchKey.CompositeExplicitAutograd), View) or (
        operator.namespace == "aten" and is_about_levels
    )


def rule_for(operator: Operator) -> Rule | None:
    traits, kind = operator._traits, operator.schema.kind
    if operator in PARTICULAR:
        return PARTICULAR[operator]
    if (
        kind is Kind.OUT
        or operator.is_view
        or operator._replaces_memory
        or {Tag.dynamic_output_shape, Tag.view_copy} & set(operator.tags)
    ):
        return None
    if Tag.nondeterministic_seeded in operator.tags:
        return rules.draw if operator._only_draws and kind is Kind.INPLACE else None
    if Tag.pointwise in operator.tags:
        return rules.pointwise
    if kind is Kind.INPLACE and traits.functional:
        return functools.partial(rules.in_place, functional) if (functional := rule_for(traits.functional)) else None
    if traits.contracts:
        return contraction
    if Tag.reduction in operator.tags and operator.namespace == "aten":
        return rules.reduction
    if traits.leading:
        return rules.leading
    if traits.samples:
        return rules.samples
    if traits.columns:
        return rules.columns
    return rules.along_dims if operator._dim_arguments else None


def candidates(operator: Operator) -> list[Rule]:
    """What is tried before the loop: the operator's rule, and then its body, whose own calls have rules."""
    found = [rule] if (rule := rule_for(operator)) else []
    for key in (DispatchKey.CompositeImplicitAutograd, DispatchKey.CompositeExplicitAutograd):
        if callable(body := operator._kernels.get(key)) and (operator.namespace == "aten" or operator.is_view):
            return [*found, _Body(body)]
    return found


class _Body:
    """A composite's body as a rule. Unlike the others, it needs no inferred results."""

    def __init__(self, function: Function) -> None:
        self.function = function

    def __call__(self, batch: Batch) -> Any:
        modes.keys |= keys.VMAP
        try:
            return Finished(self.function(*batch.arguments))
        except MappedValueError:
            if batch.operator._is_mutable:
                raise
            return NotImplemented


def _enter(tensors: Sequence[Tensor], may_write: bool = True) -> list[VmapLevel]:
    """The levels that map the operands. The layers above have seen the call, and do not see those that serve it."""
    levels = all_levels(tensors)
    for level in levels:
        resume(level)
    modes.keys = modes.keys & ~keys.VMAP | (keys.VMAP if len(levels) > 1 and may_write else 0)
    return levels


def _pointwise(operator: Operator, *arguments: Any) -> Any:
    """The most frequent call needs no run on the meta device, unless one more dimension changes its meaning."""
    tensors = tensors_in(arguments)
    ndim = max([each._layout_.ndim for each in tensors])
    promotes_by_rank = (
        len(tensors) > 1
        and len({each._layout_.dtype for each in tensors}) > 1
        and any(each._keys_ & keys.MAPPED and not each._layout_.ndim for each in tensors)
    )
    is_channels_last = arguments[-1] is formats.channels_last or arguments[-1] is formats.channels_last_3d
    if promotes_by_rank or is_channels_last or (operator._is_mutable and tensors[0]._layout_.ndim < ndim):
        return _run([rules.pointwise], operator, *arguments)
    return at_all_levels(operator, arguments, _enter(tensors, may_write=False), ndim)


def _of_rows(tried: Sequence[Rule], operator: Operator, first: Tensor, *others: Any) -> Any:
    """For a product whose first factor may have any leading dimensions, such as a linear layer."""
    if not first._layout_.ndim or keys_in(others) & keys.MAPPED:
        return _run(tried, operator, first, *others)
    return at_all_levels(operator, (first, *others), _enter([first], may_write=False), first._layout_.ndim)


def _run(tried: Sequence[Rule], operator: Operator, *arguments: Any) -> Any:
    levels = _enter(tensors_in(arguments))
    batch = Batch(operator, levels[-1], arguments, infers=bool(tried) and not isinstance(tried[0], _Body))
    if Tag.nondeterministic_seeded in operator.tags:
        modes.keys |= keys.VMAP
    for rule in tried:
        if (result := rule(batch)) is not NotImplemented:
            break
    else:
        result = Finished(on_each_example(operator, batch.level, arguments))
    if operator.is_view or (operator._is_mutable and all(each.type.is_written for each in operator.schema.returns)):
        return result.results if type(result) is Finished else result
    return map_tensors(
        functools.partial(mapped_by_all, levels), result.results if type(result) is Finished else batch.finish(result)
    )


ROUTER = _Router()
